//! A run's entries in the audit log.

use std::sync::Arc;

use crate::Json;
use crate::audit::EntryReservation;
use crate::journal::{CallRecord, Entry, RunHeader};
use crate::keyring::Keyring;
use crate::model::actor::Actor;
use crate::model::audit::{Action, AuditEvent};
use crate::model::policy::Decision;
use crate::model::question::Question;
use crate::model::run::{CallId, CallStatus, Payload, Run, RunError};
use crate::model::time::now_ms;
use crate::recorder::Recorder;
use crate::tenants::Tenant;

pub struct RunAudit {
    header: Arc<RunHeader>,
    recorder: Recorder,
    /// For the entries that are sure to come: that of the run's end, and the outcome of each open call.
    pub reservation: EntryReservation,
}

pub struct AuditedCall {
    /// A call past the limit has none.
    pub id: Option<CallId>,
    /// Unless it is whoever started the run.
    pub actor: Option<Actor>,
    pub tool: String,
    pub status: CallStatus,
    /// Of the arguments that the script gave.
    pub digest: String,
    /// What a write really carried, which a hook may have changed.
    pub sent: Option<Json>,
    pub result: Option<AuditedResult>,
}

pub enum AuditedResult {
    Content(Payload),
    Digest(String),
}

impl RunAudit {
    pub fn new(header: Arc<RunHeader>, recorder: Recorder, reservation: EntryReservation) -> Self {
        Self { header, recorder, reservation }
    }

    pub fn call(&self, call: AuditedCall) {
        let AuditedCall { id, actor, tool, status, digest, sent, result } = call;
        let unhashed = if let Some(AuditedResult::Content(result)) = &result { result.size() } else { 0 };
        let bytes = sent.as_ref().map_or(0, Json::size) + unhashed;
        self.record(actor, bytes, move |header, keyring| Action::Call {
            run: header.id,
            parent_call_id: header.request.parent_call_id.clone(),
            call: id,
            tool,
            status,
            arguments: sent.map_or(digest, |sent| keyring.digest(sent.as_str().as_bytes())),
            result: result.map(|result| match result {
                AuditedResult::Content(result) => keyring.digest(result.as_bytes()),
                AuditedResult::Digest(digest) => digest,
            }),
        });
    }

    pub fn approval(&self, record: &CallRecord, decision: &Decision) {
        let (call, tool, arguments) = (record.id, record.tool.clone(), record.arguments.clone().unwrap_or_default());
        self.record(Some(decision.actor.clone()), arguments.size(), move |header, keyring| Action::Decision {
            run: header.id,
            call,
            tool,
            decision: "approved",
            arguments: Some(keyring.digest(arguments.as_str().as_bytes())),
        });
    }

    /// `entries` are those of the run's journal.
    pub fn run_ended(&self, run: &Run, entries: &[Entry], tenant: &Tenant) {
        let unknown_tool = run.error.as_ref().and_then(|error| unknown_tool(error, entries, tenant));
        let (status, error) = (run.status, run.error.as_ref().map(|error| error.kind));
        self.record(None, self.header.request.size(), move |header, keyring| Action::Run {
            run: header.id,
            parent_call_id: header.request.parent_call_id.clone(),
            code: keyring.digest(header.request.code.as_bytes()),
            status,
            error,
            unknown_tool,
        });
    }

    /// `action` hashes `bytes` of content, off the run's path.
    fn record(
        &self,
        actor: Option<Actor>,
        bytes: usize,
        action: impl FnOnce(&RunHeader, &Keyring) -> Action + Send + 'static,
    ) {
        let (header, at) = (self.header.clone(), now_ms());
        self.reservation.spend();
        self.recorder.audit_content(bytes, move |keyring| AuditEvent {
            at,
            tenant: Some(header.tenant.clone()),
            actor: actor.unwrap_or_else(|| header.principal.actor.clone()),
            subject: header.principal.subject.clone(),
            action: action(&header, keyring),
        });
    }
}

/// A tool that is not granted does not exist in the guest, so its call never reaches the broker. But when such a call ends
/// the run, the guest's last question is for names that are near the one that it missed.
fn unknown_tool(error: &RunError, entries: &[Entry], tenant: &Tenant) -> Option<String> {
    let last_question = entries.iter().rev().find_map(|entry| match entry {
        Entry::Answered { question, .. } => Some(question),
        _ => None,
    });
    let Question::Nearest(path) = last_question? else { return None };
    let name = path.join(".");
    match error.name.as_str() {
        "TypeError" => error.message.contains(&format!("tools.{name}")).then_some(name),
        // A backend with no granted tool has no global, and then only the script's line has the rest of the name.
        "ReferenceError" if tenant.sources.iter().any(|backend| backend.name.replace('-', "_") == name) => {
            let rest = error.source.as_deref().and_then(|line| Some(&line[line.find(&format!("{name}."))?..]));
            let chain = rest.and_then(|rest| rest.split(|c: char| !c.is_alphanumeric() && !"._$".contains(c)).next());
            Some(chain.map_or(name, str::to_owned))
        }
        _ => None,
    }
}
