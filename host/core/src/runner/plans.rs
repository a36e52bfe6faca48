//! Listing, applying and discarding plans.

use std::collections::HashSet;
use std::time::Duration;

use super::Runner;
use super::access::no_such_run;
use super::decide::{check_by, may_decide_own};
use crate::execution::current_caller;
use crate::journal::{CallRecord, Entry, Journal, RunHeader};
use crate::model::actor::Role;
use crate::model::limits::Limits;
use crate::model::plan::{AppliedPlan, ApplyRequest, PlanStatus, PlanStep, PlanSummary};
use crate::model::policy::{Decision, Verdict};
use crate::model::reference;
use crate::model::refusal::conflict;
use crate::model::request::{Idempotency, RunRequest};
use crate::model::run::{Page, Run, RunId};
use crate::model::time::{iso, now_ms, time_of};
use crate::ports::store::{PlanState, Scope};
use crate::tenants::Viewer;
use crate::{Refusal, RefusalCode};

impl Runner {
    /// The open ones, oldest first. The cursor is the next query's `after`.
    pub async fn plans(
        &self,
        viewer: &Viewer,
        scope: Scope,
        after: Option<RunId>,
        limit: usize,
    ) -> Result<Page<PlanSummary>, Refusal> {
        let Some(scope) = viewer.narrow(scope) else { return Ok(Page::default()) };
        let mut plans = self.resources.store.open_plans(&scope, after, limit + 1).await?;
        plans.retain(|plan| viewer.sees(&plan.tenant, plan.subject.as_deref()));
        Ok(Page::of(plans, limit, |last| last.run_id.to_string()))
    }

    pub async fn discard_plan(&self, viewer: &Viewer, id: RunId) -> Result<(), Refusal> {
        let tenant = self.reader.find(viewer, id).await?.owner().tenant;
        viewer.check_role(&[Role::Run, Role::Approve], "discard plans")?;
        if self.plan_state(id).await?.status == PlanStatus::Open {
            self.audit_change(viewer, &tenant, "plan.discard", id.to_string());
            self.resources.recorder.flush_for(Some(&tenant)).await?;
        }
        match self.resources.store.discard_plan(id).await?.map(|state| state.status) {
            Some(PlanStatus::Applied) => Err(conflict("the plan has been applied")),
            _ => Ok(()),
        }
    }

    /// Starts the run that sends a preview's planned calls, unless there is one, and waits for it to end or pause.
    ///
    /// `may_approve` is false where the request may be a model's, which must not approve its own calls.
    pub async fn apply(
        &self,
        viewer: &Viewer,
        id: RunId,
        how: ApplyRequest,
        may_approve: bool,
    ) -> Result<Run, Refusal> {
        let tenant = self.reader.find(viewer, id).await?.owner().tenant;
        viewer.check_role(&[Role::Run, Role::Approve], "apply plans")?;
        check_by(how.by.as_deref())?;
        let state = self.plan_state(id).await?;
        if state.status != PlanStatus::Open {
            return self.closed_plan(viewer, id, state).await;
        }
        let stored = self.resources.store.run(id).await?.ok_or_else(no_such_run)?;
        let preview = self.resources.load_journal(id, &stored).await?.ok_or_else(no_such_run)?;
        let plan = steps_to_apply(&preview, &how, viewer)?;
        if !plan.steps.iter().all(|step| viewer.could_have_called(&step.tool)) {
            return Err(RefusalCode::Forbidden.because("this key may not make all of the plan's calls"));
        }
        let held: Vec<_> = plan.steps.iter().filter(|step| step.approval.is_some()).map(|step| &*step.tool).collect();
        if !held.is_empty() && !may_approve {
            return Err(RefusalCode::Forbidden.because("the plan needs approval, so a person must apply it"));
        }
        if !held.is_empty() && !may_decide_own(viewer, &preview.header, &held) {
            viewer.check_role(&[Role::Approve], "apply a plan that needs approval: that takes an approver's token")?;
        }

        if self.resources.directory.tenant(&tenant).is_none() {
            return Err(conflict("this process does not know the run's tenant"));
        }
        let caller = current_caller(&self.resources.directory, &preview.header).await?;
        self.reserve_audit_entry(viewer)
            .map(|_entry| self.audit_change(viewer, &tenant, "plan.apply", id.to_string()))?;
        match self.accept(caller, journal_to_apply(&preview, plan, &how), None).await {
            Ok(handle) => handle.settled().await,
            Err(refusal) if refusal.code == RefusalCode::Conflict => {
                self.closed_plan(viewer, id, self.plan_state(id).await?).await
            }
            Err(refusal) => Err(refusal),
        }
    }

    async fn plan_state(&self, id: RunId) -> Result<PlanState, Refusal> {
        let none = || conflict("the run has no plan: that takes a preview which completed with planned calls");
        self.resources.store.plan(id).await?.ok_or_else(none)
    }

    async fn closed_plan(&self, viewer: &Viewer, id: RunId, state: PlanState) -> Result<Run, Refusal> {
        // A run that could not be stored in time is withdrawn, and that opens its plan again.
        let withdrawn = || {
            RefusalCode::StoreUnavailable
                .because("an attempt to apply the plan failed before it sent anything: try again")
        };
        match (state.applied_as, state.status) {
            (Some(run), _) => match self.get(viewer, run, Duration::MAX).await {
                Err(refusal) if refusal.code == RefusalCode::NotFound => {
                    let stands = self.plan_state(id).await?.applied_as == Some(run);
                    Err(if stands {
                        conflict("the plan has been applied, and that run is no longer kept")
                    } else {
                        withdrawn()
                    })
                }
                found => found,
            },
            (None, PlanStatus::Open) => Err(withdrawn()),
            (None, PlanStatus::Discarded) => Err(conflict("the plan was discarded")),
            (None, _) => Err(conflict("the plan has lapsed")),
        }
    }
}

/// Leaves out the skipped calls, and those that refer to one.
fn steps_to_apply(preview: &Journal, how: &ApplyRequest, viewer: &Viewer) -> Result<AppliedPlan, Refusal> {
    let marker = preview.header.marker().unwrap_or_default();
    let planned: HashSet<_> = preview.planned().map(|record| record.id).collect();
    let mut skipped: HashSet<_> = how.skip.iter().flatten().copied().collect();
    if let Some(call) = skipped.difference(&planned).next() {
        return Err(RefusalCode::InvalidRequest.because(format!("call {call} is not in the plan")));
    }
    let approval = Decision {
        approve: true,
        actor: viewer.actor().clone(),
        by: how.by.clone(),
        reason: None,
        at: iso(now_ms()),
        also: None,
        via: None,
        undo: None,
    };
    let step = |record: &CallRecord| {
        let arguments = record.arguments.clone()?;
        if skipped.contains(&record.id)
            || reference::find(&marker, arguments.as_str()).any(|it| skipped.contains(&it.call))
        {
            skipped.insert(record.id);
            return None;
        }
        let approval = (record.judgement.verdict == Verdict::Hold).then(|| approval.clone());
        Some(PlanStep {
            call: record.id,
            tool: record.tool.clone(),
            arguments,
            approval,
            artifact: record.artifact.clone(),
        })
    };
    let steps = preview.planned().filter_map(step).collect();
    Ok(AppliedPlan { preview: preview.header.id, marker, steps })
}

/// The new run is the preview's own, and knows what that knew.
fn journal_to_apply(preview: &Journal, plan: AppliedPlan, how: &ApplyRequest) -> Journal {
    let header = &*preview.header;
    // No caller's key has a control character, so this one only makes requests that race share one run.
    let idempotency = Idempotency { key: format!("\u{1}{}", header.id), fingerprint: String::new() };
    let request = RunRequest {
        code: String::new(),
        variables: None,
        preview: false,
        check: None,
        background: false,
        streamed: false,
        on_failure: how.on_failure,
        idempotency: Some(idempotency),
        ..header.request.clone()
    };
    let id = RunId::now_v7();
    let mut journal = Journal::new(RunHeader {
        id,
        created: time_of(id),
        tenant: header.tenant.clone(),
        principal: header.principal.clone(),
        request,
        // Calls that a script would have made at once are now made in turn.
        limits: Limits { timeout_ms: header.limits.max_timeout_ms, ..header.limits },
        applies: Some(plan),
        ..RunHeader::default()
    });
    journal.push(Entry::Known(preview.known().cloned().collect()));
    journal
}
