//! Taking back the writes of a run that has ended.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use utoipa::ToSchema;

use super::Runner;
use crate::execution::Exit;
use crate::journal::{CallRecord, Journal};
use crate::model::actor::Role;
use crate::model::refusal::conflict;
use crate::model::run::{CallId, CallStatus, Run, RunId, WaitsFor};
use crate::tenants::{Tenant, Viewer};
use crate::{Refusal, RefusalCode, broker};

/// A call that would take back a write.
#[derive(Serialize, ToSchema)]
pub struct UndoCall {
    /// The write's id.
    #[schema(value_type = u32)]
    pub undoes: CallId,
    pub tool: String,
}

impl Runner {
    pub async fn undo(&self, viewer: &Viewer, id: RunId) -> Result<Run, Refusal> {
        let tenant = self.reader.find(viewer, id).await?.owner().tenant;
        if self.undoable(viewer, id, &tenant).await?.is_none() {
            return self.get(viewer, id, Duration::ZERO).await;
        }
        self.reserve_audit_entry(viewer)
            .map(|_entry| self.audit_change(viewer, &tenant, "run.undo", id.to_string()))?;
        let claimed = self.launcher.claim(id, &tenant, self.resources.store.claim_ended(id)).await?;
        let (run, _guard) = claimed.ok_or_else(|| conflict("the run is being undone already"))?;
        let actor = viewer.actor().clone();
        match self.launcher.spawn_tracked(run, async move |run| run.undo(&actor).await).await {
            Ok(Exit::Ended(mut view)) => {
                self.resources.downloads.add_to(&mut view.run);
                Ok(view.into_cut())
            }
            _ => self.get(viewer, id, Duration::ZERO).await,
        }
    }

    /// What [`Self::undo`] would send for this viewer.
    pub async fn preview_undo(&self, viewer: &Viewer, id: RunId) -> Result<Vec<UndoCall>, Refusal> {
        let tenant = self.reader.find(viewer, id).await?.owner().tenant;
        let (tenant, journal) = match self.undoable(viewer, id, &tenant).await {
            Ok(Some(undoable)) => undoable,
            Err(refusal) if !matches!(refusal.code, RefusalCode::Forbidden | RefusalCode::Conflict) => {
                return Err(refusal);
            }
            _ => return Ok(Vec::new()),
        };
        let calls = tenant
            .meter
            .clone()
            .offload(move |_| {
                let call = |write: &CallRecord| {
                    Some(UndoCall { undoes: write.id, tool: broker::compensation(&tenant, write).ok()?.0 })
                };
                journal.writes_in_effect().rev().filter_map(call).collect()
            })
            .await;
        Ok(calls?)
    }

    /// `None` if the run has neither a journal nor a write.
    async fn undoable(
        &self,
        viewer: &Viewer,
        id: RunId,
        tenant: &str,
    ) -> Result<Option<(Arc<Tenant>, Journal)>, Refusal> {
        viewer.check_role(&[Role::Run, Role::Approve], "undo runs")?;
        let journal = match self.resources.store.run(id).await? {
            Some(stored) if stored.status.has_ended() => self.resources.load_journal(id, &stored).await?,
            _ => return Err(conflict("the run has not ended")),
        };
        let Some(journal) = journal.filter(|journal| journal.ending().is_some()) else {
            let run = self.get(viewer, id, Duration::ZERO).await?;
            let has_written = run.calls.iter().any(|call| call.write && call.status == CallStatus::Ok);
            return if has_written { Err(conflict("the run's journal was not kept")) } else { Ok(None) };
        };
        let tenant = self.resources.directory.tenant(tenant);
        let tenant = tenant.ok_or_else(|| conflict("this process does not know the run's tenant"))?;
        if journal
            .writes_in_effect()
            .any(|write| write.waits_for == Some(WaitsFor::Decision) || write.decision.is_some())
        {
            viewer.check_role(&[Role::Approve], "undo a write that needed approval: that takes an approver's token")?;
        }
        if let Some(write) = journal.writes_in_effect().find(|write| !viewer.could_have_called(&write.tool)) {
            return Err(RefusalCode::Forbidden.because(format!("this key may not undo a call to {}", write.tool)));
        }
        Ok(Some((tenant, journal)))
    }
}
