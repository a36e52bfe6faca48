//! Assembles the registry, the authenticator, the admin and the token vault, and runs their one background task.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::admin::TenantAdmin;
use super::authenticator::Authenticator;
use super::backends::SharedBackends;
use super::caller::{Tenant, Viewer};
use super::registry::Registry;
use super::state::TenantState;
use super::vault::TokenVault;
use super::{reload, store_key};
use crate::audit::{RefusalCounts, RefusalKind};
use crate::catalog::{BackendHandle, NoteWriter};
use crate::config::{Config, DEFAULT_TENANT, ServerConfig, TenantConfig};
use crate::keyring::Keyring;
use crate::ports::Downloader;
use crate::ports::backend::Connector;
use crate::ports::meter::TenantMeters;
use crate::ports::store::{Store, StoreResult};
use crate::recorder::Recorder;

/// How often the store is asked what other processes changed.
const POLL: Duration = Duration::from_millis(400);
const TIDY_EVERY: Duration = Duration::from_secs(60);

/// The tenants of the config file and of the store.
pub struct Directory {
    registry: Arc<Registry>,
    authenticator: Authenticator,
    admin: TenantAdmin,
    vault: TokenVault,
    recorder: Recorder,
    refusals: Mutex<RefusalCounts>,
    meters: TenantMeters,
    notes: NoteWriter,
    downloader: Option<Arc<dyn Downloader>>,
    closing: CancellationToken,
    /// The polling task, and the renewals of refresh tokens that are under way.
    tasks: TaskTracker,
}

impl Directory {
    /// It also gives the store its keyring, and fails if the store was written with another.
    pub async fn open(
        config: &Config,
        store: Arc<dyn Store>,
        keyring: Arc<Keyring>,
        connector: Arc<dyn Connector>,
        recorder: Recorder,
    ) -> StoreResult<Arc<Self>> {
        store_key::bind(&*store, &keyring).await?;
        let (tasks, meters) = (TaskTracker::new(), TenantMeters::default());
        let downloader = connector.downloader();
        let notes = NoteWriter::new(store.clone());
        let mut made = None;
        let registry = Arc::new_cyclic(|registry| {
            let vault = made.insert(TokenVault::new(registry.clone(), tasks.clone(), recorder.clone())).clone();
            Registry::new(
                store,
                keyring,
                SharedBackends::empty(connector, Arc::new(vault), meters.clone(), notes.clone()),
            )
        });
        registry.load(&mut *registry.lock().await, config);
        drop(registry.current().await?);
        let directory = Arc::new(Self {
            authenticator: Authenticator::new(registry.clone()),
            admin: TenantAdmin::new(registry.clone(), recorder.clone()),
            vault: made.expect("it was made with the registry"),
            registry,
            recorder,
            refusals: Mutex::default(),
            meters,
            notes,
            downloader,
            closing: CancellationToken::new(),
            tasks,
        });
        directory.tasks.spawn(directory.closing.clone().run_until_cancelled_owned(poll(Arc::downgrade(&directory))));
        Ok(directory)
    }

    pub fn authenticator(&self) -> &Authenticator {
        &self.authenticator
    }

    /// Counts the work that is done for tenants outside their runs.
    pub fn meters(&self) -> &TenantMeters {
        &self.meters
    }

    pub fn downloader(&self) -> Option<Arc<dyn Downloader>> {
        self.downloader.clone()
    }

    pub(crate) fn vault(&self) -> &TokenVault {
        &self.vault
    }

    pub fn admin(&self) -> &TenantAdmin {
        &self.admin
    }

    /// Takes the tenants, backends and limits of a new config. A backend that did not change keeps its connection.
    pub async fn reload(&self, config: &Config) {
        let mut inputs = self.registry.lock().await;
        for event in reload::changes(&inputs, &self.registry.server_config(), config) {
            self.recorder.audit(event);
        }
        // A revocation must not wait out an outage of the store. The entries are written once that is over.
        let _ = self.recorder.flush().await;
        self.registry.load(&mut inputs, config);
        drop(inputs);
        self.handles().await.iter().for_each(|handle| handle.backend.expire_listing());
    }

    /// The `[server]` table as it was last loaded.
    pub fn server_config(&self) -> Arc<ServerConfig> {
        self.registry.server_config()
    }

    /// Records in the audit log that a viewer was refused. `request` names the method and the route.
    pub fn audit_refusal(&self, viewer: &Viewer, request: String) {
        let (tenant, actor) = match viewer {
            Viewer::Admin { actor } => (None, actor),
            Viewer::Caller(caller) => (Some(caller.tenant.name.as_str()), &caller.principal.actor),
        };
        let first = self.refusals.lock().add(tenant, RefusalKind { actor: actor.clone(), request });
        first.into_iter().for_each(|event| self.recorder.audit(event));
    }

    /// It happens each minute, and must once more before the recorder stops.
    pub(crate) fn audit_repeated_refusals(&self) {
        let events = self.refusals.lock().drain();
        events.into_iter().for_each(|event| self.recorder.audit(event));
    }

    /// Stores what has been learned of tools. It must happen before the process leaves the store.
    pub(crate) async fn close_notes(&self) {
        self.notes.close().await;
    }

    /// A disabled tenant is found too.
    pub fn tenant(&self, name: &str) -> Option<Arc<Tenant>> {
        self.registry.state(name).ok().map(|state| state.tenant())
    }

    /// In order.
    pub fn tenant_names(&self) -> Vec<String> {
        self.registry.index().tenants.keys().cloned().collect()
    }

    /// Cheap, since every run asks.
    pub fn has_several_tenants(&self) -> bool {
        self.registry.index().tenants.len() > 1
    }

    /// A backend of the config, as a tenant with no secrets would have it.
    pub async fn trial_source(&self, backend: &str) -> Option<Arc<BackendHandle>> {
        let (inputs, config) = (self.registry.lock().await, TenantConfig::default());
        let state =
            TenantState::new(DEFAULT_TENANT, Some(&config), Arc::default(), inputs.shared.clone(), inputs.limits)?;
        state.tenant().backend(backend).cloned()
    }

    /// Ends every backend's connections and processes, and leaves no task behind.
    pub async fn close(&self) {
        self.closing.cancel();
        self.notes.stop();
        join_all(self.handles().await.iter().map(|handle| handle.backend.close())).await;
        self.tasks.close();
        self.tasks.wait().await;
    }

    /// Every backend that has been made so far, once.
    async fn handles(&self) -> Vec<Arc<BackendHandle>> {
        let mut handles: Vec<_> = self.registry.lock().await.shared.instances.values().cloned().collect();
        for state in self.registry.index().tenants.values() {
            handles.extend(state.backends().iter().filter(|handle| !handle.config.shared).cloned());
        }
        handles.extend(handles.iter().flat_map(|handle| handle.subject_instances()).collect::<Vec<_>>());
        handles
    }
}

async fn poll(directory: Weak<Directory>) {
    let (mut failing, mut drained) = (false, Instant::now());
    loop {
        tokio::time::sleep(POLL).await;
        let Some(directory) = directory.upgrade() else { return };
        if drained.elapsed() >= TIDY_EVERY {
            directory.audit_repeated_refusals();
            let states: Vec<_> = directory.registry.index().tenants.values().cloned().collect();
            states.iter().flat_map(|state| state.backends()).for_each(|handle| handle.drop_idle_instances());
            drained = Instant::now();
        }
        let error = directory.registry.current().await.err();
        if let (Some(error), false) = (&error, failing) {
            tracing::warn!(%error, "cannot read changes to tenants; serving those last seen");
        }
        failing = error.is_some();
    }
}
