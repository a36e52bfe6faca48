//! Erasing a run, a session, a subject or a tenant.

use std::collections::HashSet;

use futures_util::future::join_all;
use futures_util::{TryStreamExt, stream};
use tokio::time::{Instant, timeout};

use super::Runner;
use super::control::CANCEL_TIMEOUT;
use super::read::{QUICKEST_POLL, SLOWEST_POLL};
use crate::journal::RunHeader;
use crate::model::actor::Role;
use crate::model::run::RunId;
use crate::model::stop::Stop;
use crate::ports::store::{Erasure, Ownership, StoreError, StoreResult, UnfinishedRun};
use crate::tenants::Viewer;
use crate::{Refusal, RefusalCode};

/// How many runs are cancelled, and waited for, at a time.
const RUNS_AT_ONCE: usize = 256;
const CANCELS_AT_ONCE: usize = 2;

impl Runner {
    /// Cancels the target's runs, erases it and audits that. For a tenant, call `TenantAdmin::begin_deletion` first.
    pub async fn erase(&self, viewer: &Viewer, target: Erasure) -> Result<(), Refusal> {
        let (tenant, subject, change, name) = match &target {
            Erasure::Run(id) => {
                let owner = self.owner_of_erasable(viewer, *id).await?;
                (owner.tenant, owner.subject, "run.erase", id.to_string())
            }
            Erasure::Session { owner, name } => (
                owner.tenant.clone(),
                owner.subject.clone(),
                "session.erase",
                self.resources.keyring.digest(name.as_bytes()),
            ),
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
        // What exists can always be erased, since making it took an audit entry too.
        let entry = self.reserve_audit_entry(viewer);
        if let Err(refusal) = &entry
            && !self.exists(&target, &tenant).await?
        {
            return Err(if matches!(target, Erasure::Session { .. }) { nothing() } else { refusal.clone() });
        }
        self.end_runs_of(&target, &tenant).await?;
        // Audited first, so that a crash cannot leave an erasure that no entry records.
        self.audit_change(viewer, &tenant, change, name);
        drop(entry);
        self.resources.recorder.flush_for(Some(&tenant)).await?;
        if matches!(target, Erasure::Tenant(_) | Erasure::Subject { .. }) {
            self.resources.directory.admin().erase_folders(&tenant, subject.as_deref()).await?;
        }
        if let Erasure::Subject { tenant, subject } = &target {
            self.revoke_grants(tenant, subject).await?;
        }
        let was_there = self.resources.store.erase(&target).await?;
        if let Erasure::Tenant(tenant) = &target {
            self.resources.pool.forget(tenant);
            self.resources.recorder.audit_counts().forget(tenant);
            self.resources.recorder.set_stored_bytes(tenant, 0);
        }
        if was_there || !matches!(target, Erasure::Session { .. }) { Ok(()) } else { Err(nothing()) }
    }

    async fn owner_of_erasable(&self, viewer: &Viewer, id: RunId) -> Result<Ownership, Refusal> {
        match self.reader.find_even_forged(viewer, id).await {
            Err(absent) if absent.code == RefusalCode::NotFound => {
                let owner = self.resources.store.owner_of_partly_deleted(id).await?.ok_or(absent)?;
                viewer.check_owner(&owner).map(|()| owner)
            }
            found => found.map(|found| found.owner()),
        }
    }

    async fn exists(&self, target: &Erasure, tenant: &str) -> StoreResult<bool> {
        let store = &self.resources.store;
        let is_live = self.launcher.active.all().iter().any(|run| covers(target, &run.header));
        self.resources.recorder.flush_for(Some(tenant)).await?;
        Ok(is_live || store.holds(target).await? || !store.unfinished_runs(target, None, 1).await?.is_empty())
    }

    /// Ending them first bills and audits them, and keeps them from storing again what is about to be erased.
    async fn end_runs_of(&self, target: &Erasure, tenant: &str) -> StoreResult<()> {
        let live = self.launcher.active.all().into_iter().filter(|run| covers(target, &run.header));
        let exits: Vec<_> = live.inspect(|run| run.stop.set(Stop::Cancelled)).map(|run| run.exited.clone()).collect();
        let _ = timeout(CANCEL_TIMEOUT, join_all(exits.iter().map(|exited| exited.cancelled()))).await;
        self.resources.recorder.flush_for(Some(tenant)).await?;
        let mut after = None;
        loop {
            let page = self.resources.store.unfinished_runs(target, after, RUNS_AT_ONCE).await?;
            let Some(last) = page.last().map(|found| found.run) else { return Ok(()) };
            let mut covered = HashSet::new();
            for found in page {
                covered.extend(self.is_covered(target, found).await?.then_some(found.run));
            }
            let cancels = stream::iter(covered.clone().into_iter().map(Ok));
            cancels.try_for_each_concurrent(CANCELS_AT_ONCE, |id| self.launcher.cancel(id)).await?;
            self.wait_for_ends(target, after, covered).await?;
            after = Some(last);
        }
    }

    /// A run whose journal cannot be read is left alone, since it may belong to any session.
    async fn is_covered(&self, target: &Erasure, found: UnfinishedRun) -> StoreResult<bool> {
        if found.is_covered {
            return Ok(true);
        }
        let Some(stored) = self.resources.store.run(found.run).await? else { return Ok(false) };
        match self.resources.load_journal(found.run, &stored).await {
            Err(StoreError::Corrupt(_)) => Ok(false),
            journal => Ok(journal?.is_some_and(|journal| covers(target, &journal.header))),
        }
    }

    /// It gives up once none has ended for a while, as when their replica is frozen.
    async fn wait_for_ends(&self, target: &Erasure, after: Option<RunId>, mut runs: HashSet<RunId>) -> StoreResult<()> {
        let (mut progress, mut poll) = (Instant::now(), QUICKEST_POLL);
        while !runs.is_empty() && progress.elapsed() < CANCEL_TIMEOUT {
            tokio::time::sleep(poll).await;
            poll = SLOWEST_POLL.min(poll * 2);
            let page = self.resources.store.unfinished_runs(target, after, RUNS_AT_ONCE).await?;
            let left: HashSet<_> = page.into_iter().map(|found| found.run).filter(|run| runs.contains(run)).collect();
            if left.len() < runs.len() {
                (runs, progress) = (left, Instant::now());
            }
        }
        Ok(())
    }
}

fn covers(target: &Erasure, header: &RunHeader) -> bool {
    match target {
        Erasure::Run(id) => header.id == *id,
        Erasure::Session { owner, name } => header.owner() == *owner && header.request.session.as_ref() == Some(name),
        Erasure::Subject { tenant, subject } => {
            header.tenant == *tenant && header.principal.subject.as_ref() == Some(subject)
        }
        Erasure::Tenant(tenant) => header.tenant == *tenant,
    }
}
