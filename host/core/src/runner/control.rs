//! Cancelling a run, and recording what callers do to runs.

use std::time::Duration;

use super::Runner;
use super::read::Found;
use crate::Refusal;
use crate::audit::EntryReservation;
use crate::model::actor::Role;
use crate::model::audit::Action;
use crate::model::run::{Run, RunId, RunStatus};
use crate::tenants::Viewer;

/// How long a request waits for the runs that it cancelled to end.
pub(super) const CANCEL_TIMEOUT: Duration = Duration::from_secs(5);

impl Runner {
    pub async fn cancel(&self, viewer: &Viewer, id: RunId) -> Result<Run, Refusal> {
        let found = self.reader.find_even_forged(viewer, id).await?;
        viewer.check_role(&[Role::Run], "cancel runs")?;
        if !matches!(&found, Found::Stored(stored) if stored.status.has_ended()) {
            // Cancelling must always work. Past the quota, only the run's own entry says that it was cancelled.
            if let Ok(_entry) = self.reserve_audit_entry(viewer) {
                self.audit_change(viewer, &found.owner().tenant, "run.cancel", id.to_string());
            }
            self.launcher.cancel(id).await?;
        }
        Ok(self.reader.wait_until(viewer, id, CANCEL_TIMEOUT, RunStatus::has_ended).await?.into_cut())
    }

    /// For what a tenant can repeat at will, with an entry each time. Keep it until that entry is queued, which counts
    /// in its place. The admin has no quota.
    pub(super) fn reserve_audit_entry(&self, viewer: &Viewer) -> Result<Option<EntryReservation>, Refusal> {
        let Viewer::Caller(caller) = viewer else { return Ok(None) };
        self.resources.audit_quota(&caller.tenant).reserve().map(Some)
    }

    pub(super) fn audit_change(&self, viewer: &Viewer, tenant: &str, change: &'static str, target: String) {
        self.resources.recorder.audit(viewer.did(tenant, Action::Change { change, target }));
    }
}
