//! Starts runs and answers for them.
#![allow(unused_variables)]

use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::BoxStream;

use crate::Refusal;
use crate::config::Config;
use crate::hooks::HookSender;
use crate::keyring::Keyring;
use crate::observer::{Load, Observer};
use crate::recorder::Recorder;
use crate::request::RunRequest;
use crate::run::{Answer, Approval, CallId, Page, Run, RunEvent, RunId, RunSummary};
use crate::sandbox::Sandbox;
use crate::store::{Erasure, RunQuery, Scope, Store, StoreError, UsageQuery, UsageRow};
use crate::tenants::{Caller, Directory, Viewer};

/// What a [`Runner`] is made of.
pub struct Parts {
    pub sandbox: Arc<dyn Sandbox>,
    pub store: Arc<dyn Store>,
    pub keyring: Arc<Keyring>,
    pub recorder: Recorder,
    pub directory: Arc<Directory>,
    pub hooks: Arc<dyn HookSender>,
    pub observer: Arc<dyn Observer>,
    /// Whether this process resumes runs that others left, and applies retention. Only a server does.
    pub keeps_house: bool,
}

/// Every method checks the role and the ownership itself.
#[derive(Clone)]
pub struct Runner {}

/// Dropping it cancels the run, unless that is in the background, has an idempotency key or was answered as paused.
pub struct RunHandle {}

impl RunHandle {
    pub fn id(&self) -> RunId { unimplemented!() }
    /// Waits until the run ends or pauses. A background run is returned at once. Output is cut to its budget.
    pub async fn settled(self) -> Result<Run, Refusal> { unimplemented!() }
    /// Waits through any pause until the run ends.
    pub async fn ended(self) -> Result<Run, Refusal> { unimplemented!() }
}

pub struct Replay {
    pub run: Run,
    /// How it differs from the record.
    pub divergence: Option<String>,
}

impl Runner {
    pub async fn start(config: &Config, parts: Parts) -> Result<Self, StoreError> { unimplemented!() }
    /// Validates and admits a request. A queue timeout comes later, from the handle.
    pub async fn submit(&self, caller: Caller, request: RunRequest) -> Result<RunHandle, Refusal> { unimplemented!() }
    /// The run, cut to its budget, after waiting up to `wait` for it to end or pause.
    pub async fn get(&self, viewer: &Viewer, id: RunId, wait: Duration) -> Result<Run, Refusal> { unimplemented!() }
    /// The run, uncut.
    pub async fn get_whole(&self, viewer: &Viewer, id: RunId) -> Result<Run, Refusal> { unimplemented!() }
    /// All that has happened so far, and then each change until the run ends.
    pub async fn follow(&self, viewer: &Viewer, id: RunId) -> Result<BoxStream<'static, RunEvent>, Refusal> { unimplemented!() }
    /// The query's scope is narrowed to the viewer's. The cursor is the next query's `before`.
    pub async fn list(&self, viewer: &Viewer, query: RunQuery) -> Result<Page<RunSummary>, Refusal> { unimplemented!() }
    pub async fn cancel(&self, viewer: &Viewer, id: RunId) -> Result<Run, Refusal> { unimplemented!() }
    pub async fn undo(&self, viewer: &Viewer, id: RunId) -> Result<Run, Refusal> { unimplemented!() }
    /// Decides a call, or gives a client tool its result.
    pub async fn answer(&self, viewer: &Viewer, id: RunId, call: CallId, answer: Answer) -> Result<Run, Refusal> { unimplemented!() }
    pub async fn approvals(&self, viewer: &Viewer, scope: Scope, cursor: Option<&str>, limit: usize) -> Result<Page<Approval>, Refusal> { unimplemented!() }
    /// The cursor is the next query's `offset`.
    pub async fn usage(&self, viewer: &Viewer, query: UsageQuery) -> Result<Page<UsageRow>, Refusal> { unimplemented!() }
    /// Cancels the target's runs, erases it and audits that. For a tenant, shut it out in the directory first.
    pub async fn erase(&self, viewer: &Viewer, target: Erasure) -> Result<(), Refusal> { unimplemented!() }
    /// Runs a recorded run again from its journal, contacting no backend.
    pub async fn replay(&self, id: RunId) -> Result<Replay, Refusal> { unimplemented!() }
    pub fn load(&self) -> Load { unimplemented!() }
    /// Not draining, and the store takes writes.
    pub fn is_ready(&self) -> bool { unimplemented!() }
    /// Refuses new runs, lets the others end or hands them over, and flushes the store.
    pub async fn drain(&self) { unimplemented!() }
}
