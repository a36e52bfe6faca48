//! Acting on runs that exist: cancelling, answering, undoing and erasing.

use std::time::Duration;

use super::Runner;
use super::read::Found;
use crate::audit::Action;
use crate::execution::{Departure, Stop};
use crate::run::{Answer, CallId, Run, RunId, RunStatus, WaitsFor};
use crate::store::{Answered, Erasure, RunQuery, Scope};
use crate::tenants::{Role, Viewer};
use crate::text::clip;
use crate::{Refusal, RefusalCode};

/// How long a request waits for the runs that it cancelled to end.
const PATIENCE: Duration = Duration::from_secs(5);
const MAX_REASON_CHARS: usize = 2000;
/// Runs past this many are erased without being ended first, and so are not billed.
const MAX_ENDED_BEFORE_ERASURE: usize = 1000;

impl Runner {
    pub async fn cancel(&self, viewer: &Viewer, id: RunId) -> Result<Run, Refusal> {
        let found = self.find(viewer, id).await?;
        viewer.check_role(&[Role::Run], "cancel runs")?;
        if !matches!(&found, Found::Stored(stored) if stored.status.has_ended()) {
            self.audit_change(viewer, &found.owner().tenant, "run.cancel", id.to_string());
            self.0.cancel(id).await?;
        }
        Ok(self.wait_until(viewer, id, PATIENCE, RunStatus::has_ended).await?.into_cut())
    }

    /// Decides a call, or gives a client tool its result.
    pub async fn answer(&self, viewer: &Viewer, id: RunId, call: CallId, mut answer: Answer) -> Result<Run, Refusal> {
        let tenant = self.find(viewer, id).await?.owner().tenant;
        let (waits_for, decision) = match &mut answer {
            Answer::Decision { approve, reason } => {
                viewer.check_role(&[Role::Approve], "decide calls: that takes an approver's token")?;
                *reason = reason.as_deref().map(|reason| clip(reason, MAX_REASON_CHARS));
                (WaitsFor::Decision, if *approve { "approved" } else { "denied" })
            }
            _ => {
                viewer.check_role(&[Role::Run], "answer client tools")?;
                (WaitsFor::Result, "answered")
            }
        };
        // The call may have been seen as pending before the store had it. This also refuses what could not be audited.
        self.0.recorder.flush().await?;
        // The entry goes first, so that no crash leaves a decision in force and unrecorded.
        if let Answered::Now { tool } = self.0.store.foresee_answer(id, call, waits_for).await? {
            self.0.recorder.audit(viewer.did(&tenant, Action::Decision { run: id, call, tool, decision }));
            self.0.recorder.flush().await?;
        }
        match self.0.store.answer(id, call, waits_for, &answer).await? {
            Answered::Now { .. } => self.0.wake(id),
            Answered::Already(earlier) if is_repeat(&earlier, &answer) => {}
            Answered::Already(Answer::Expired) => {
                return Err(conflict(format!("call {call} waited too long, and was denied")));
            }
            Answered::Already(_) => return Err(conflict(format!("call {call} already has another answer"))),
            Answered::NotWaiting => {
                let made = self.get_whole(viewer, id).await?.calls.iter().any(|made| made.id == call);
                let code = if made { RefusalCode::Conflict } else { RefusalCode::NotFound };
                return Err(code.because(format!("the run has no call {call} that waits for this")));
            }
        }
        self.get(viewer, id, Duration::ZERO).await
    }

    pub async fn undo(&self, viewer: &Viewer, id: RunId) -> Result<Run, Refusal> {
        let tenant = self.find(viewer, id).await?.owner().tenant;
        viewer.check_role(&[Role::Run, Role::Approve], "undo runs")?;
        let Some(journal) = self.0.journal(id).await?.filter(|journal| journal.ending().is_some()) else {
            let run = self.get(viewer, id, Duration::ZERO).await?;
            return if run.status.has_ended() { Ok(run) } else { Err(conflict("the run has not ended".into())) };
        };
        if journal.writes_in_effect().any(|write| write.waits_for.is_some()) {
            viewer.check_role(&[Role::Approve], "undo a write that needed approval: that takes an approver's token")?;
        }
        self.audit_change(viewer, &tenant, "run.undo", id.to_string());
        let claimed = self.0.claim(id, self.0.store.claim_ended(id)).await?;
        let (run, _claiming) = claimed.ok_or_else(|| conflict("the run is being undone already".into()))?;
        let actor = viewer.actor().to_owned();
        match self.0.attend(run, async move |run| run.undo(&actor).await).await {
            Ok(Departure::Ended(document)) => Ok(document.into_cut()),
            _ => self.get(viewer, id, Duration::ZERO).await,
        }
    }

    /// Cancels the target's runs, erases it and audits that. For a tenant, shut it out in the directory first.
    pub async fn erase(&self, viewer: &Viewer, target: Erasure) -> Result<(), Refusal> {
        let (tenant, subject, change, name) = match &target {
            Erasure::Run(id) => {
                let owner = self.find(viewer, *id).await?.owner();
                (owner.tenant, owner.subject, "run.erase", id.to_string())
            }
            Erasure::Session { owner, name } => {
                (owner.tenant.clone(), owner.subject.clone(), "session.erase", self.0.keyring.digest(name.as_bytes()))
            }
            Erasure::Subject { tenant, subject } => {
                (tenant.clone(), Some(subject.clone()), "subject.erase", subject.clone())
            }
            Erasure::Tenant(tenant) => (tenant.clone(), None, "tenant.erase", tenant.clone()),
        };
        let nothing = || RefusalCode::NotFound.because("there is nothing by that name to erase");
        if !viewer.sees(&tenant, subject.as_deref()) {
            return Err(nothing());
        }
        viewer.check_role(if matches!(target, Erasure::Tenant(_)) { &[] } else { &[Role::Run] }, "erase this")?;
        self.end_runs_of(&target, Scope { tenant: Some(tenant.clone()), subject }).await?;
        // Audited first, so that a crash cannot leave an erasure that no entry records.
        self.audit_change(viewer, &tenant, change, name);
        self.0.recorder.flush().await?;
        let was_there = self.0.store.erase(&target).await?;
        if let Erasure::Tenant(tenant) = &target {
            self.0.pool.forget(tenant);
            self.0.recorder.set_stored_bytes(tenant, 0);
        }
        if was_there || !matches!(target, Erasure::Session { .. }) { Ok(()) } else { Err(nothing()) }
    }

    /// Ending them first bills them, and keeps them from storing again what is about to be erased.
    async fn end_runs_of(&self, target: &Erasure, scope: Scope) -> Result<(), Refusal> {
        let mut ids = Vec::new();
        for run in self.0.live_runs() {
            let head = &run.head;
            let is_covered = match target {
                Erasure::Run(_) => false,
                Erasure::Session { owner, name } => {
                    head.owner() == *owner && head.request.session.as_ref() == Some(name)
                }
                Erasure::Subject { tenant, subject } => {
                    head.tenant == *tenant && head.principal.subject.as_ref() == Some(subject)
                }
                Erasure::Tenant(tenant) => head.tenant == *tenant,
            };
            if is_covered {
                run.stop.set(Stop::Cancelled);
                ids.push(head.id);
            }
        }
        match target {
            Erasure::Run(id) => ids.push(*id),
            Erasure::Session { .. } => {}
            Erasure::Subject { .. } | Erasure::Tenant(_) => {
                for status in RunStatus::ALL.into_iter().filter(|status| !status.has_ended()) {
                    let query = RunQuery {
                        scope: scope.clone(),
                        status: Some(status),
                        before: None,
                        limit: MAX_ENDED_BEFORE_ERASURE,
                    };
                    ids.extend(self.list(&everyone(), query).await?.items.iter().map(|summary| summary.id));
                }
            }
        }
        for id in &ids {
            self.0.cancel(*id).await?;
        }
        let all_ended = async {
            for id in ids {
                let _ = self.wait_until(&everyone(), id, PATIENCE, RunStatus::has_ended).await;
            }
        };
        let _ = tokio::time::timeout(PATIENCE, all_ended).await;
        Ok(())
    }

    fn audit_change(&self, viewer: &Viewer, tenant: &str, change: &'static str, target: String) {
        self.0.recorder.audit(viewer.did(tenant, Action::Change { change, target }));
    }
}

fn everyone() -> Viewer {
    Viewer::Admin { actor: String::new() }
}

fn is_repeat(earlier: &Answer, answer: &Answer) -> bool {
    match (earlier, answer) {
        (Answer::Decision { approve: before, .. }, Answer::Decision { approve, .. }) => before == approve,
        (Answer::Expired, Answer::Decision { approve, .. }) => !approve,
        _ => earlier == answer,
    }
}

fn conflict(detail: String) -> Refusal {
    RefusalCode::Conflict.because(detail)
}
