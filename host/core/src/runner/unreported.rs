//! Runs whose callers left before they were answered, kept for the next request of the same credential and session.

use std::time::Duration;

use super::Runner;
use crate::model::run::{Run, RunId};
use crate::ports::store::Ownership;
use crate::tenants::{Caller, Viewer};
use crate::{Json, Refusal};

const RUNS_AT_ONCE: usize = 10;

impl Runner {
    /// For a run that is stored, as any is that has written or paused.
    pub async fn mark_unreported(&self, caller: &Caller, session: Option<&str>, id: RunId) -> Result<(), Refusal> {
        self.reader.find(&Viewer::Caller(caller.clone()), id).await?;
        let (owner, name) = mailbox(caller, session);
        Ok(self.resources.store.mark_unreported(id, &owner, &name).await?)
    }

    /// Each run that was [marked](Self::mark_unreported) is given out once, with its `code`.
    pub async fn take_unreported(&self, caller: &Caller, session: Option<&str>) -> Result<Vec<Run>, Refusal> {
        let ((owner, name), store, mut runs) = (mailbox(caller, session), &self.resources.store, Vec::new());
        for id in store.take_unreported(&owner, &name, RUNS_AT_ONCE).await? {
            // One that cannot be read has been erased since, or is damaged.
            runs.extend(self.get(&Viewer::Caller(caller.clone()), id, Duration::ZERO).await.ok());
        }
        Ok(runs)
    }
}

fn mailbox(caller: &Caller, session: Option<&str>) -> (Ownership, String) {
    (caller.owner(), Json::of(&(&caller.principal.actor, session)).to_string())
}
