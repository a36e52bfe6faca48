//! Runs that this process leaves to another, because it does not know their tenant or cannot read their journal.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::Json;
use crate::execution::Resources;
use crate::journal::RunView;
use crate::model::actor::Actor;
use crate::model::audit::Action;
use crate::model::run::{Run, RunId, RunStatus, RunSummary, Usage};
use crate::model::time::now_ms;
use crate::ports::store::{Bill, RunEnd, Save, Step, StoreError, StoreResult, StoredRun};
use crate::tenants::Viewer;

/// How often an unreadable run is looked at, in case it has been cancelled through another process.
const RECHECK: Duration = Duration::from_secs(5);

/// How long a replica that can read a cancelled run has to end it, with its ledger, before one that cannot does.
const OTHERS_FIRST: Duration = Duration::from_secs(1);

pub struct Unhandled {
    has_replicas: bool,
    tenants: Mutex<HashSet<String>>,
    /// Each with when to look at it again.
    runs: Mutex<HashMap<RunId, Instant>>,
}

impl Unhandled {
    pub fn new(has_replicas: bool) -> Self {
        Self { has_replicas, tenants: Mutex::default(), runs: Mutex::default() }
    }

    pub fn note_unknown(&self, tenant: &str) {
        if self.tenants.lock().insert(tenant.to_owned()) {
            tracing::warn!(tenant, "the runs of a tenant that this process does not know are left to one that does");
        }
    }

    /// Those that were noted and are still unknown.
    pub fn unknown_tenants(&self, resources: &Resources) -> Vec<String> {
        let mut tenants = self.tenants.lock();
        tenants.retain(|tenant| resources.directory.tenant(tenant).is_none());
        tenants.iter().cloned().collect()
    }

    pub fn note_unreadable(&self, run: RunId, error: &StoreError) {
        if self.runs.lock().insert(run, Instant::now() + RECHECK).is_none() {
            tracing::error!(%run, %error, "a run that this process cannot read is left to one that can; it can be cancelled");
        }
    }

    pub fn note_cancelled(&self, run: RunId) {
        let due = Instant::now() + if self.has_replicas { OTHERS_FIRST } else { Duration::ZERO };
        self.runs.lock().entry(run).and_modify(|next| *next = due);
    }

    /// `None` unless the run is unreadable, and then whether it is time to look at it again.
    pub fn is_due(&self, run: RunId) -> Option<bool> {
        let (mut runs, now) = (self.runs.lock(), Instant::now());
        let next = runs.get_mut(&run)?;
        let is_due = *next <= now;
        *next = if is_due { now + RECHECK } else { *next };
        Some(is_due)
    }

    pub fn forget(&self, run: RunId) {
        self.runs.lock().remove(&run);
    }
}

pub fn summary_of(stored: &StoredRun) -> Option<RunSummary> {
    stored.summary.as_ref()?.decode().ok()
}

/// As much of a run as its row tells.
pub fn outline(id: RunId, stored: &StoredRun) -> RunView {
    let summary = summary_of(stored);
    let warning =
        "the run's journal cannot be read, so its calls are not shown; the audit log has those that were made";
    let run = Run {
        id,
        status: stored.status,
        value: Json::null(),
        error: None,
        logs: Vec::new(),
        output: Vec::new(),
        calls: Vec::new(),
        artifacts: Vec::new(),
        warnings: vec![warning.into()],
        findings: Vec::new(),
        usage: summary.as_ref().map_or_else(Usage::default, |summary| summary.usage),
        truncated: false,
        session: summary.as_ref().and_then(|summary| summary.session.clone()),
        labels: summary.as_ref().map(|summary| summary.labels.clone()).unwrap_or_default(),
        parent_call_id: summary.as_ref().and_then(|summary| summary.parent_call_id.clone()),
        created_at: summary.map(|summary| summary.created_at).unwrap_or_default(),
        tenant: stored.owner.tenant.clone(),
        subject: stored.owner.subject.clone(),
        code: None,
        ..Run::default()
    };
    RunView { run, max_output_tokens: None }
}

/// Ends, bills and audits a cancelled run without reading its journal.
pub async fn end_cancelled(resources: &Resources, id: RunId, stored: StoredRun) -> StoreResult<()> {
    resources.recorder.check_health()?;
    let Some(fence) = resources.store.claim(id).await? else { return Ok(()) };
    let (status, tenant) = (RunStatus::Cancelled, resources.directory.tenant(&stored.owner.tenant));
    let view = outline(id, &StoredRun { status, ..stored.clone() });
    let action =
        Action::Run { run: id, parent_call_id: None, code: String::new(), status, error: None, unknown_tool: None };
    resources.recorder.audit(Viewer::Admin { actor: Actor::Admin }.did(&stored.owner.tenant, action));
    let bill = Bill::of(&view.run);
    let drops_journal = !stored.is_authentic;
    let end = RunEnd {
        status,
        ended: now_ms(),
        document: view.to_bytes().into(),
        session: None,
        bill,
        plan: None,
        drops_journal,
    };
    let save = Save {
        learned: None,
        terms: Vec::new(),
        run: id,
        owner: stored.owner,
        new: None,
        fence,
        summary: stored.summary.unwrap_or_default(),
        journal: None,
        staged_bytes: 0,
        pending: Vec::new(),
        step: Step::End(Box::new(end)),
        calls_webhook: tenant.is_some_and(|tenant| tenant.config.webhook.is_some()),
        cut: None,
        quota: None,
    };
    resources.recorder.save(save).first_try().await.map(drop)
}
