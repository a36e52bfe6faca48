//! A run's state, under one lock: its phase, its journal, and the calls that have no outcome yet.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;

use super::audit::{AuditedCall, AuditedResult, RunAudit};
use super::check_state::CheckState;
use super::clock::millis;
use super::decisions::Allowances;
use super::known::KnownTargets;
use super::phase::Phase;
use super::writer::JournalWriter;
use crate::broker::{CallOutcome, OpenCall, Purpose};
use crate::journal::{CallRecord, Entry, Playback, RunHeader, RunView, Settlement};
use crate::keyring::Keyring;
use crate::model::policy::{Decision, Target};
use crate::model::reference;
use crate::model::run::{Answer, CallId, CallStatus, FailureCode, Payload, RunError, WaitsFor};
use crate::model::stop::{Stop, StopSignal};
use crate::pool::MemoryReservation;
use crate::ports::backend::{Dispatch, Progress};
use crate::ports::sandbox::Halt;
use crate::ports::store::{PendingCall, Step};
use crate::recorder::Receipt;

pub struct Ledger {
    pub header: Arc<RunHeader>,
    pub stop: Arc<StopSignal>,
    pub memory: Arc<MemoryReservation>,
    pub wake_script: Notify,
    pub wake_supervisor: Notify,
    /// For calls that wait for the check, or for earlier ones to be judged.
    pub wake_calls: Notify,
    state: Mutex<LedgerState>,
}

pub struct LedgerState {
    pub phase: Phase,
    /// When it last became [`Phase::Blocked`].
    pub blocked_at: tokio::time::Instant,
    pub check: CheckState,
    pub writer: JournalWriter,
    pub audit: RunAudit,
    pub open: HashMap<CallId, TrackedCall>,
    /// Calls that have settled, and that the script has not been told of.
    pub undelivered: VecDeque<CallId>,
    pub answers: HashMap<CallId, Answer>,
    /// How many signals the store had counted when they were last read.
    pub signals_seen: u64,
    /// Of the answers that did not pass through the store.
    pub offered_bytes: usize,
    pub result_bytes: usize,
    pub known: Arc<KnownTargets>,
    pub allowances: Allowances,
    /// How many approved calls are in flight, and the run's time when the first of them began.
    excused: (usize, Duration),
}

pub struct TrackedCall {
    pub call: Arc<OpenCall>,
    /// It waits, and has no answer.
    pub is_pending: bool,
    pub answered: Arc<Notify>,
    /// What the store has not been told, of a call that waits in memory.
    pub offer: Option<Box<PendingCall>>,
    pub is_judged: bool,
    pub has_reached_check: bool,
    /// In this process. The first wait of a call that was resumed is the one that it paused in.
    pub has_waited_for_connection: bool,
    /// Of a large result.
    pub digest: Option<String>,
    is_excused: bool,
    opened: Instant,
}

impl Ledger {
    pub fn new(
        writer: JournalWriter,
        audit: RunAudit,
        memory: Arc<MemoryReservation>,
        stop: Arc<StopSignal>,
        keyring: Arc<Keyring>,
    ) -> Self {
        let journal = &writer.journal;
        let results = journal.calls().iter().filter_map(|record| record.settlement.as_ref()?.outcome.as_ref().ok());
        Self {
            header: journal.header.clone(),
            stop,
            memory,
            wake_script: Notify::new(),
            wake_supervisor: Notify::new(),
            wake_calls: Notify::new(),
            state: Mutex::new(LedgerState {
                phase: if journal.ending().is_some() { Phase::Finishing } else { Phase::Queued },
                blocked_at: tokio::time::Instant::now(),
                signals_seen: 0,
                offered_bytes: 0,
                check: CheckState::of(journal),
                open: HashMap::new(),
                undelivered: Playback::undelivered(journal),
                answers: HashMap::new(),
                result_bytes: results.map(Payload::size).sum(),
                known: Arc::new(KnownTargets::of(journal, keyring)),
                allowances: Allowances::default(),
                excused: (0, Duration::ZERO),
                writer,
                audit,
            }),
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, LedgerState> {
        self.state.lock()
    }

    /// A blocked run's clock stands still. If it may linger, its memory is the first to be taken back.
    pub fn set_blocked(&self, state: &mut LedgerState, is_blocked: bool) {
        let before = state.phase;
        state.phase.set_blocked(is_blocked);
        if state.phase == before {
            return;
        }
        if is_blocked {
            state.writer.clock.stop();
            state.blocked_at = tokio::time::Instant::now();
        } else {
            state.writer.clock.start();
        }
        if self.header.request.streamed {
            self.memory.set_expendable(is_blocked);
        }
        self.wake_supervisor.notify_one();
    }

    /// Stops the run with this error, unless it has been stopped already.
    pub fn fail(&self, error: RunError) -> Halt {
        self.stop.set(Stop::Failed(error));
        Halt
    }
}

impl LedgerState {
    pub fn view(&mut self) -> RunView {
        self.writer.current().view(self.phase.status(), |call| self.answers.contains_key(&call))
    }

    /// `None` if there is nothing to store.
    pub fn acknowledge(&mut self) -> Option<Receipt> {
        let journal = &mut self.writer.journal;
        if journal.was_acknowledged() || journal.ending().is_some() {
            return None;
        }
        journal.push(Entry::Acknowledged);
        Some(self.writer.save(Step::Continue(self.phase.status())))
    }

    /// Gives a new call its id.
    pub fn open_call(&mut self, tool: String, digest: String, purpose: Purpose) -> Arc<OpenCall> {
        let undoes = if let Purpose::Undo { of, .. } = purpose { Some(of) } else { None };
        let started_ms = millis(self.writer.clock.elapsed());
        self.writer.append(Entry::Called { tool: tool.clone(), digest, started_ms, undoes });
        let id = self.writer.journal.calls().len() as CallId;
        if let Purpose::Artifact { name } = &purpose {
            self.writer.append(Entry::BoundForArtifact { call: id, name: name.clone() });
        }
        self.track(id, tool, purpose)
    }

    /// Opens a call that the journal already has.
    pub fn track(&mut self, id: CallId, tool: String, purpose: Purpose) -> Arc<OpenCall> {
        let tool = self.unsettled(id).filter(|record| record.called_as.is_some()).map_or(tool, |it| it.tool.clone());
        let call = Arc::new(OpenCall { id, tool, purpose, dispatch: Dispatch::default() });
        let is_judged = self.unsettled(id).is_some_and(|record| record.waits_for.is_some());
        let tracked = TrackedCall {
            call: call.clone(),
            is_pending: false,
            answered: Arc::default(),
            offer: None,
            is_judged,
            has_reached_check: false,
            has_waited_for_connection: false,
            digest: None,
            is_excused: false,
            opened: Instant::now(),
        };
        self.open.insert(id, tracked);
        call
    }

    pub fn unsettled(&self, id: CallId) -> Option<&CallRecord> {
        self.writer.journal.call(id).filter(|record| record.settlement.is_none())
    }

    /// The writes that have left, and that the script has not been told of.
    pub fn sent_writes(&self) -> impl Iterator<Item = CallId> {
        let sent = self.open.values().filter(|tracked| tracked.call.dispatch.progress() != Progress::NotSent);
        sent.map(|tracked| tracked.call.id)
            .filter(|id| self.writer.journal.call(*id).is_some_and(|record| record.sending))
    }

    /// A call is pending and none is in flight.
    pub fn waits_only_for_answers(&self) -> bool {
        !self.open.is_empty() && self.undelivered.is_empty() && self.open.values().all(|tracked| tracked.is_pending)
    }

    /// When the run's time is up. `None` while its clock stands still, or an approved call is in flight.
    pub fn deadline(&self) -> Option<tokio::time::Instant> {
        let journal = &self.writer.journal;
        self.writer
            .clock
            .instant_of(journal.header.limits.timeout_ms + journal.excused_ms)
            .filter(|_| !self.is_excused())
    }

    pub fn is_excused(&self) -> bool {
        self.excused.0 > 0
    }

    pub fn excuse(&mut self, id: CallId) {
        let Some(tracked) = self.open.get_mut(&id) else { return };
        tracked.is_excused = true;
        let (calls, since) = self.excused;
        self.excused = (calls + 1, if calls == 0 { self.writer.clock.elapsed() } else { since });
    }

    /// Whether that moves the deadline.
    pub fn end_excuse(&mut self, id: CallId) -> bool {
        if !self.open.get_mut(&id).is_some_and(|tracked| std::mem::take(&mut tracked.is_excused)) {
            return false;
        }
        self.excused.0 -= 1;
        if self.excused.0 == 0 {
            let ms = self.writer.clock.elapsed().saturating_sub(self.excused.1).as_millis() as u64;
            self.writer.append(Entry::Excused { ms });
        }
        self.excused.0 == 0
    }

    pub fn learn(&mut self, targets: &[Target]) {
        let digests = self.known.learn(targets);
        if !digests.is_empty() {
            self.writer.append(Entry::Learned(digests));
        }
    }

    /// Takes in an answer from the store, unless its call has gone on to wait for something else.
    pub fn receive(&mut self, id: CallId, answer: Answer) {
        let is_stale = match self.writer.journal.call(id).and_then(|record| record.waits_for) {
            Some(WaitsFor::Connection) => answer.approves().is_some() || self.answers.contains_key(&id),
            Some(WaitsFor::Result) => answer.approves().is_some(),
            Some(WaitsFor::Decision) | None => answer == Answer::Connected,
        };
        if !is_stale {
            self.accept(id, answer);
        }
    }

    /// A decision goes into the journal, and an approval makes the targets that it saw known.
    pub fn accept(&mut self, id: CallId, answer: Answer) {
        let Some(record) = self.writer.journal.call(id) else { return };
        if let (Answer::Decided(decision), None) = (&answer, &record.decision) {
            let plan =
                self.writer.journal.header.applies.as_ref().filter(|_| record.waits_for != Some(WaitsFor::Decision));
            let was_hidden = plan
                .and_then(|plan| Some((plan, plan.steps.get(id as usize - 1)?)))
                .is_some_and(|(plan, step)| reference::find(&plan.marker, step.arguments.as_str()).next().is_some());
            if decision.approve && !was_hidden {
                self.learn(&record.judgement.unknown_targets.clone());
            }
            self.writer.append(Entry::Decided { call: id, decision: Box::new(decision.clone()) });
        }
        self.answers.insert(id, answer);
        if let Some(tracked) = self.open.get_mut(&id) {
            tracked.is_pending = false;
            tracked.answered.notify_one();
        }
    }

    /// An approval that was given before the call was held: by applying its plan, or by an earlier decision's `also`.
    pub fn standing_approval(&mut self, id: CallId) -> Option<Decision> {
        let journal = &self.writer.journal;
        let record = journal.call(id)?;
        let of_plan = || journal.header.applies.as_ref()?.steps.get(id as usize - 1)?.approval.clone();
        record.decision.as_deref().cloned().or_else(of_plan).or_else(|| self.allowances.take(journal, record))
    }

    /// Does nothing if the call has an outcome already.
    pub fn record_outcome(&mut self, id: CallId, CallOutcome { status, result, model_usage }: CallOutcome) {
        let Some(record) = self.unsettled(id) else { return };
        self.audit_call(record, status, result.as_ref().ok().cloned());
        let duration_ms = self.open.get(&id).map_or(0.0, |tracked| millis(tracked.opened.elapsed()));
        self.writer.append(Entry::Settled(Settlement { call: id, status, outcome: result, duration_ms, model_usage }));
    }

    /// Settles every call that has no outcome, by how far it got, and returns their tools.
    pub fn abandon_calls(&mut self) -> Vec<String> {
        let calls = self.writer.journal.calls().iter();
        let unsettled: Vec<_> = calls.filter(|record| record.settlement.is_none()).cloned().collect();
        for record in &unsettled {
            let status = match self.open.get(&record.id).map(|tracked| tracked.call.dispatch.close()) {
                // The caller was offered it, and may have done it.
                _ if record.write && record.waits_for == Some(WaitsFor::Result) => CallStatus::Unknown,
                Some(progress) => progress.status(Some(FailureCode::Unavailable)),
                // A call that is not open was made by a process that is gone, which may have sent any read.
                None if record.sending || record.arguments.is_none() => CallStatus::Unknown,
                None => CallStatus::NotSent,
            };
            let failure = FailureCode::Unavailable.because("the run ended before this call did");
            self.record_outcome(record.id, CallOutcome::new(status, Err(failure)));
        }
        self.open.clear();
        unsettled.into_iter().map(|record| record.tool).collect()
    }

    /// For an approval that no request brought.
    pub fn audit_decision(&self, id: CallId, decision: &Decision) {
        self.writer.journal.call(id).inspect(|record| self.audit.approval(record, decision));
    }

    pub fn audit_call(&self, record: &CallRecord, status: CallStatus, result: Option<Payload>) {
        let actor = match self.open.get(&record.id).map(|tracked| &tracked.call.purpose) {
            Some(Purpose::Undo { actor, .. }) => Some(actor.clone()),
            Some(Purpose::Script { .. } | Purpose::Artifact { .. }) | None => None,
        };
        let (tool, digest) = (record.tool.clone(), record.digest.clone());
        let sent = record.arguments.clone().filter(|_| record.sending);
        let hashed = || self.open.get(&record.id)?.digest.clone();
        let result = result.map(|result| hashed().map_or(AuditedResult::Content(result), AuditedResult::Digest));
        self.audit.call(AuditedCall { id: Some(record.id), actor, tool, status, digest, sent, result });
    }
}
