//! What a caller is shown of a journal.

use std::collections::HashSet;

use super::format::{self, FormatError};
use super::{CallRecord, Ending, Entry, Journal, RunHeader};
use crate::Json;
use crate::discovery::shape_of;
use crate::model::plan::{Plan, PlanStatus};
use crate::model::policy::Verdict;
use crate::model::reference;
use crate::model::request::OnFailure;
use crate::model::run::{Call, CallId, CallStatus, Output, Run, RunStatus, RunSummary, TextFormat};
use crate::model::text::clip;
use crate::model::time::iso;
use crate::ports::store::Term;

const MAX_SHOWN_CHARS: usize = 2000;
const SHAPES_SHOWN: usize = 3;
const PREVIEW_CHARS: usize = 120;

/// A cut copy is stored only for a run that is this large, and this many times larger than the copy. Otherwise a run
/// that pauses often would store its whole ledger each time.
const WORTH_CUTTING_BYTES: usize = 256 << 10;
const WORTH_CUTTING_RATIO: usize = 16;
const USUAL_CALL_BYTES: usize = 256;

/// A run, with the budget of tokens that its answer must fit.
pub struct RunView {
    /// Uncut.
    pub run: Run,
    pub max_output_tokens: Option<u64>,
}

impl RunView {
    /// An ended run, as the store has it.
    pub fn read(stored: &[u8]) -> Result<Self, FormatError> {
        format::read_run(stored).map(|(run, max_output_tokens)| Self { run, max_output_tokens })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        format::write_run(&self.run, self.max_output_tokens)
    }

    /// The run within its budget, for the store, if that is much smaller than the bytes that it is otherwise read from.
    pub fn to_cut_bytes(&self, read_from: usize) -> Option<Vec<u8>> {
        if read_from < WORTH_CUTTING_BYTES {
            return None;
        }
        let cut = self.max_output_tokens.map(|tokens| self.run.clone().cut_to(tokens));
        let cut = cut.as_ref().unwrap_or(&self.run);
        let bytes = (cut.content_bytes() < read_from / WORTH_CUTTING_RATIO).then(|| format::write_run(cut, None))?;
        (bytes.len() < read_from / WORTH_CUTTING_RATIO).then_some(bytes)
    }

    /// Roughly what it holds in memory.
    pub fn size(&self) -> usize {
        self.run.content_bytes() + self.run.code.as_ref().map_or(0, String::len)
    }

    /// The run within its budget.
    pub fn into_cut(self) -> Run {
        match self.max_output_tokens {
            Some(tokens) => self.run.cut_to(tokens),
            None => self.run,
        }
    }
}

impl Journal {
    /// `answered` tells which pending calls have an answer that the journal does not show yet.
    pub fn view(&self, status: RunStatus, answered: impl Fn(CallId) -> bool) -> RunView {
        let (value, error) =
            self.ending.clone().filter(|_| status.has_ended()).map(Ending::into_parts).unwrap_or_default();
        let logs =
            self.entries.iter().filter_map(|entry| if let Entry::Logged(log) = entry { Some(log) } else { None });
        let output =
            self.entries.iter().filter_map(|entry| if let Entry::Output(item) = entry { Some(item) } else { None });
        let artifacts = self
            .entries
            .iter()
            .filter_map(|entry| if let Entry::MadeArtifact(made) = entry { Some(made) } else { None });
        let mut run = Run {
            id: self.header.id,
            status,
            value,
            error,
            logs: logs.cloned().collect(),
            output: output.cloned().collect(),
            calls: self.ledger(status, answered),
            artifacts: artifacts.cloned().map(Into::into).collect(),
            warnings: self.warnings.clone(),
            findings: self.checked().map(|checked| checked.findings.clone()).unwrap_or_default(),
            usage: self.billed_usage(),
            truncated: false,
            created_at: iso(self.header.created),
            tenant: self.header.tenant.clone(),
            subject: self.header.principal.subject.clone(),
            session: self.header.request.session.clone(),
            labels: self.header.request.labels.clone(),
            parent_call_id: self.header.request.parent_call_id.clone(),
            code: Some(self.header.request.code.clone()),
            plan: self.plan().filter(|_| status == RunStatus::Completed),
            applies: self.header.applies.as_ref().map(|plan| plan.preview),
            text: None,
            text_format: (self.header.request.text_origin.clone())
                .map(|origin| TextFormat { origin, has_budget: self.header.request.max_output_tokens.is_some() }),
        };
        self.header.marker().inspect(|marker| show_references(&mut run, marker));
        RunView { run, max_output_tokens: self.header.request.max_output_tokens }
    }

    /// One call, with its arguments, result and error uncut.
    pub fn whole_call(&self, id: CallId) -> Option<Call> {
        let record = self.call(id)?;
        let mut arguments = record.arguments.clone().or_else(|| record.given.clone());
        if let Some(marker) = self.header.marker() {
            arguments = arguments.map(|json| reference::show_in_json(&marker, &json));
        }
        let call = show(record, false, &self.header);
        let failure = record.settlement.as_ref().and_then(|settlement| settlement.outcome.as_ref().err());
        let error = call.error.as_ref().and(failure).map(|failure| failure.message.clone());
        Some(Call { arguments, result: record.result(), error, ..call })
    }

    /// What the run can be found by, from the entries that the store does not have yet, or from all.
    pub fn terms(&self, of_all: bool) -> Vec<Term> {
        let (request, saved) = (&self.header.request, self.saved.filter(|_| !of_all));
        let labels = request.labels.iter().map(|(name, value)| Term::Label(name.clone(), value.clone()));
        let of_header = request.session.clone().map(Term::Session).into_iter().chain(labels);
        let mut tools = HashSet::new();
        let of_entries = self.entries[saved.unwrap_or(0)..].iter().filter_map(|entry| match entry {
            Entry::Called { tool, .. } | Entry::Renamed { tool, .. } if tools.insert(tool) => {
                Some(Term::Tool(tool.clone()))
            }
            Entry::Ended(Ending::Failed(error)) => Some(Term::Error(error.kind)),
            _ => None,
        });
        of_header.filter(|_| saved.is_none()).chain(of_entries).collect()
    }

    /// About how large a view is, but for its ledger.
    pub fn view_bytes(&self) -> usize {
        let is_shown = |entry: &&Entry| entry.emitted().is_some() || matches!(entry, Entry::Ended(_));
        self.entries.iter().filter(is_shown).map(Entry::size).sum()
    }

    pub fn summary(&self, status: RunStatus) -> RunSummary {
        RunSummary {
            id: self.header.id,
            status,
            created_at: iso(self.header.created),
            tenant: self.header.tenant.clone(),
            subject: self.header.principal.subject.clone(),
            session: self.header.request.session.clone(),
            labels: self.header.request.labels.clone(),
            parent_call_id: self.header.request.parent_call_id.clone(),
            preview: match &self.header.applies {
                Some(plan) => format!("Applies the plan of run {}", plan.preview),
                None => clip(self.header.request.code.trim(), PREVIEW_CHARS),
            },
            error_kind: if let Some(Ending::Failed(error)) = &self.ending { Some(error.kind) } else { None },
            usage: self.billed_usage(),
        }
    }

    /// As it stands when its preview ends.
    pub fn plan(&self) -> Option<Plan> {
        let calls: Vec<_> = self.planned().map(|record| record.id).collect();
        let needs_approval = self.planned().any(|record| record.judgement.verdict == Verdict::Hold);
        (!calls.is_empty()).then_some(Plan { status: PlanStatus::Open, calls, needs_approval, applied_as: None })
    }

    pub fn planned(&self) -> impl Iterator<Item = &CallRecord> {
        self.calls.iter().filter(|record| record.status() == CallStatus::Planned)
    }

    fn ledger(&self, status: RunStatus, answered: impl Fn(CallId) -> bool) -> Vec<Call> {
        let mut calls: Vec<Call> =
            self.calls.iter().map(|record| show(record, answered(record.id), &self.header)).collect();
        if matches!(status, RunStatus::Failed | RunStatus::Cancelled | RunStatus::Paused) {
            // An agent needs these to recover without writing twice.
            let mut shapes_left = SHAPES_SHOWN;
            for (call, record) in calls.iter_mut().zip(&self.calls).rev() {
                if record.write && !matches!(call.status, CallStatus::Pending | CallStatus::Planned) {
                    call.arguments = record.arguments.clone().map(cut);
                    call.result = record.result().map(cut);
                }
                if let Some(result) = (shapes_left > 0 && record.undoes.is_none()).then(|| record.result()).flatten() {
                    call.result_shape = Some(shape_of(&result));
                    shapes_left -= 1;
                }
            }
        }
        calls
    }
}

pub(super) fn show(record: &CallRecord, answered: bool, header: &RunHeader) -> Call {
    let status = match record.status() {
        CallStatus::Pending if answered => CallStatus::Running,
        status => status,
    };
    let (is_pending, is_planned) = (status == CallStatus::Pending, status == CallStatus::Planned);
    let failure = record.settlement.as_ref().and_then(|settlement| settlement.outcome.as_ref().err());
    Call {
        id: record.id,
        tool: record.tool.clone(),
        status,
        duration_ms: record.settlement.as_ref().map_or(0.0, |settlement| settlement.duration_ms),
        started_ms: record.started_ms,
        write: record.write,
        arguments: record.arguments.clone().filter(|_| is_pending || is_planned),
        result: None,
        result_shape: None,
        error: failure.filter(|_| !is_planned).map(|failure| clip(&failure.message, MAX_SHOWN_CHARS / 4)),
        waits_for: record.waits_for.filter(|_| is_pending),
        url: None,
        undoes: record.undoes,
        reason: record.judgement.reason(),
        unknown_targets: record.judgement.unknown_targets.clone(),
        needs_approval: is_planned.then_some(record.judgement.verdict == Verdict::Hold),
        decision: record.decision.as_deref().cloned(),
        undo_on_failure: is_pending && record.write && header.request.on_failure == Some(OnFailure::Undo),
    }
}

impl Run {
    /// About the size of its value, output, logs and calls.
    pub fn content_bytes(&self) -> usize {
        let logs = self.logs.iter().map(|log| log.message.len());
        let output = self.output.iter().map(|item| item.content().len());
        let calls = self.calls.iter().map(|call| USUAL_CALL_BYTES + call.arguments.as_ref().map_or(0, Json::size));
        self.value.size() + logs.chain(output).chain(calls).sum::<usize>()
    }
}

fn show_references(run: &mut Run, marker: &str) {
    let arguments = run.calls.iter_mut().filter_map(|call| call.arguments.as_mut());
    arguments.chain([&mut run.value]).for_each(|json| *json = reference::show_in_json(marker, json));
    let logs = run.logs.iter_mut().map(|log| &mut log.message);
    let output =
        run.output.iter_mut().filter_map(|item| if let Output::Text { text } = item { Some(text) } else { None });
    let error = run.error.iter_mut().flat_map(|error| error.stack.iter_mut().chain([&mut error.message]));
    logs.chain(output).chain(error).for_each(|text| *text = reference::show(marker, text));
}

fn cut(value: Json) -> Json {
    match value.as_str().chars().nth(MAX_SHOWN_CHARS) {
        Some(_) => Json::of(&clip(value.as_str(), MAX_SHOWN_CHARS - 1)),
        None => value,
    }
}
