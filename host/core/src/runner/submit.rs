//! Accepting a run.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;

use super::launcher::Launcher;
use super::read::Found;
use super::{RunHandle, Runner, options, validation};
use crate::execution::{Admission, Execution, Exit, Resources};
use crate::journal::{Journal, RunHeader};
use crate::model::actor::Role;
use crate::model::request::RunRequest;
use crate::model::run::{Run, RunError, RunId, RunStatus};
use crate::model::stop::Stop;
use crate::model::time::time_of;
use crate::ports::store::{Saved, Shortage, Step};
use crate::tenants::{Caller, Viewer};
use crate::{Refusal, RefusalCode};

impl Runner {
    /// Validates and admits a request. A queue timeout comes later, from the handle.
    pub async fn submit(&self, caller: Caller, request: RunRequest) -> Result<RunHandle, Refusal> {
        let tenant = caller.tenant.clone();
        let submitted = self.try_to_submit(caller, request).await;
        submitted.inspect_err(|refusal| self.resources.observer.run_refused(&tenant.name, refusal.code))
    }

    /// As [`get`](Self::get), for a caller who will wait no longer. The run then outlives this process.
    pub async fn leave_running(&self, viewer: &Viewer, id: RunId) -> Result<Run, Refusal> {
        if let Found::Live(run) = self.reader.find(viewer, id).await?
            && let Some(mut receipt) = run.acknowledge()
        {
            // The run goes on even if the store is away, so that is no reason to refuse.
            let _ = receipt.first_try().await;
        }
        self.get(viewer, id, Duration::ZERO).await
    }

    async fn try_to_submit(&self, caller: Caller, mut request: RunRequest) -> Result<RunHandle, Refusal> {
        Viewer::Caller(caller.clone()).check_role(&[Role::Run], "start runs")?;
        validation::check(&request)?;
        request.check.get_or_insert(caller.tenant.config.check);
        let fault = options::apply(&mut request).err();
        let journal = begin_journal(&caller, request);
        self.accept(caller, journal, fault).await
    }

    /// With a `fault`, the run fails as soon as it starts.
    pub(super) async fn accept(
        &self,
        caller: Caller,
        journal: Journal,
        fault: Option<Box<RunError>>,
    ) -> Result<RunHandle, Refusal> {
        let (resources, launcher, request) = (&self.resources, &self.launcher, &journal.header.request);
        let viewer = Viewer::Caller(caller.clone());
        if launcher.draining.is_cancelled() {
            return Err(draining());
        }
        if resources.recorder.is_behind(&caller.tenant.name) {
            resources.recorder.flush_for(Some(&caller.tenant.name)).await?;
        }
        let (reservation, admitted) = match resources.audit_quota(&caller.tenant).reserve() {
            Ok(reservation) => (Some(reservation), admit(resources, &caller, request).await),
            Err(refusal) => (None, Err(refusal)),
        };
        // A repeated request gets its run back even when a new one would be refused.
        if let (Err(refusal), None) = (&admitted, &request.idempotency) {
            return Err(refusal.clone());
        }
        let is_stored_first = journal.outlives_its_request();
        let run = Execution::new(resources.clone(), &caller, journal, None, reservation);
        if let Some(fault) = fault {
            run.stop.set(Stop::Failed(*fault));
        }
        let mut handle = RunHandle {
            runner: self.clone(),
            viewer,
            id: run.header.id,
            owner: run.header.owner(),
            limits: run.header.limits,
            is_background: run.header.request.background,
            exit: None,
            accepted: run.header.request.background.then(|| Box::new(run.view().run)),
            on_hang_up: (!is_stored_first).then(|| run.stop.clone()),
        };
        if !is_stored_first {
            handle.exit = Some(launcher.launch(run, admitted?));
            return Ok(handle);
        }
        // In a task, so that a caller who hangs up cannot leave the run stored and never started.
        match launcher
            .tasks
            .spawn(store_and_launch(launcher.clone(), run, admitted))
            .await
            .map_err(|_| draining())??
        {
            Accepted::New(exit) => handle.exit = Some(exit),
            Accepted::Before(id) => (handle.id, handle.accepted) = (id, None),
        }
        Ok(handle)
    }
}

enum Accepted {
    New(oneshot::Receiver<Exit>),
    Before(RunId),
}

async fn admit(resources: &Resources, caller: &Caller, request: &RunRequest) -> Result<Admission, Refusal> {
    let (tenant, pool) = (&caller.tenant, &resources.pool);
    let (account, has_neighbours) = (pool.account(&tenant.name), resources.directory.has_several_tenants());
    let subject = caller.principal.subject.as_deref();
    account.quotas.admit(tenant, subject, &*resources.store, &resources.recorder, &resources.keyring).await?;
    let full = || RefusalCode::QueueFull.because(format!("this tenant already has {} runs waiting", pool.config.queue));
    let ticket = pool.enter(tenant, subject, has_neighbours).ok_or_else(full)?;
    let timeout_ms = pool.config.queue_timeout_ms.min(request.limits.timeout_ms.unwrap_or(u64::MAX));
    Ok(Admission { ticket, timeout: (!request.background).then(|| Duration::from_millis(timeout_ms)) })
}

async fn store_and_launch(
    launcher: Arc<Launcher>,
    run: Arc<Execution>,
    admitted: Result<Admission, Refusal>,
) -> Result<Accepted, Refusal> {
    // A save that is queued now would be made later, and a crash before its discard would start a refused run.
    launcher.resources.recorder.check_health()?;
    let _guard = launcher.active.begin_claim(run.header.id);
    let step = if admitted.is_ok() { Step::Continue(RunStatus::Queued) } else { Step::Discard };
    let is_repeat =
        |earlier: &str| run.header.request.idempotency.as_ref().is_some_and(|own| own.fingerprint == earlier);
    match run.save(step).first_try().await {
        Ok(Saved::Duplicate { run: earlier, fingerprint }) if is_repeat(&fingerprint) => Ok(Accepted::Before(earlier)),
        Ok(Saved::Evicted { fingerprint }) if is_repeat(&fingerprint) => Err(RefusalCode::Conflict
            .because("this request has been run before, and its run was deleted to keep the tenant within storage_mb")),
        Ok(Saved::Duplicate { .. } | Saved::Evicted { .. }) => {
            Err(RefusalCode::IdempotencyMismatch.because("this Idempotency-Key was used with another body"))
        }
        Ok(Saved::Refused(shortage)) => {
            run.save(Step::Discard);
            let code =
                if shortage == Shortage::Disk { RefusalCode::StoreUnavailable } else { RefusalCode::QuotaExceeded };
            Err(code.because(format!("the run cannot be stored: {shortage}")))
        }
        Ok(Saved::Lost) => Err(RefusalCode::Conflict.because("the tenant or subject has just been erased")),
        Ok(Saved::Done | Saved::Signalled) => Ok(Accepted::New(launcher.launch(run, admitted?))),
        Err(error) => {
            run.save(Step::Discard);
            Err(error.into())
        }
    }
}

/// Settles the run's limits.
fn begin_journal(caller: &Caller, request: RunRequest) -> Journal {
    let (id, mut warnings) = (RunId::now_v7(), Vec::new());
    let mut journal = Journal::new(RunHeader {
        id,
        created: time_of(id),
        tenant: caller.tenant.name.clone(),
        principal: caller.principal.clone(),
        limits: caller.tenant.limits.lowered(&request.profile.limits).requested(&request.limits, &mut warnings),
        seed: rand::random(),
        backends: caller.catalog(request.allow.as_ref()).sources().map(|source| source.name.clone()).collect(),
        request,
        applies: None,
        first_release: false,
    });
    warnings.into_iter().for_each(|warning| journal.warn(warning));
    journal
}

fn draining() -> Refusal {
    RefusalCode::Draining.because("the service is stopping")
}
