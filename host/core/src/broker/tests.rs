use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use secrecy::SecretString;
use url::Url;

use std::time::Duration;

use super::*;
use crate::config::Rule;
use crate::config::{BackendKind, TenantConfig};
use crate::journal::RunHeader;
use crate::keyring::Keyring;
use crate::model::actor::Actor;
use crate::model::artifact::Artifact;
use crate::model::connection::ConnectionState;
use crate::model::grants::{Globs, Grants};
use crate::model::limits::Limits;
use crate::model::policy::{Judgement, Target};
use crate::model::request::RunRequest;
use crate::model::run::{Answer, Payload};
use crate::pool::quota_of;
use crate::ports::backend::Dispatch;
use crate::recorder::Recorder;
use crate::testing::{FakeBackend, FakeStore, TENANT, header, json};

const APPROVED: Answer = Answer::Decision { approve: true, reason: None };

/// A run with one call. Its notes go into the backend's own list, so that the order of all of them shows.
struct FakeRun {
    header: Arc<RunHeader>,
    arguments: Mutex<Json>,
    backend: FakeBackend,
    tenant: TenantConfig,
    hook_answer: &'static str,
    answer: Answer,
    resumed: Option<(WaitsFor, Json)>,
    allowed_after_wait: &'static str,
    can_store: bool,
    purpose: Mutex<Option<Purpose>>,
}

struct FakeHook(FakeBackend, &'static str);

fn globs(pattern: &str) -> Globs {
    [pattern].into_iter().collect()
}

impl FakeRun {
    fn new() -> Self {
        Self {
            header: Arc::new(header(RunRequest::default())),
            arguments: Mutex::default(),
            backend: FakeBackend::default(),
            tenant: TenantConfig { allow: globs("*"), ..TenantConfig::default() },
            hook_answer: "",
            answer: APPROVED,
            resumed: None,
            allowed_after_wait: "*",
            can_store: true,
            purpose: Mutex::default(),
        }
    }

    fn with_approval(mut self) -> Self {
        self.tenant.approve = globs("fx.*");
        self
    }

    fn with_hook(mut self, hook_answer: &'static str) -> Self {
        self.tenant.before_call = "http://hook.invalid".parse().ok();
        Self { hook_answer, ..self }
    }

    fn catalog(&self, grants: Grants) -> Catalog {
        let config = Arc::new(BackendKind::Sample.into());
        Catalog::new([Arc::new(BackendHandle::new("fx".into(), config, Arc::new(self.backend.clone())))].into(), grants)
    }

    async fn call(&self, tool: &str, arguments: &str) -> Vec<String> {
        let config = self.tenant.clone();
        let tenant = Tenant {
            name: TENANT.into(),
            incarnation: None,
            config,
            limits: Limits::default(),
            sources: Arc::new([]),
            meter: Meter::default(),
            notes: Default::default(),
            approvals: Arc::default(),
        };
        let store = Arc::<FakeStore>::default();
        let artifacts = OwnedArtifacts {
            recorder: Recorder::start(store.clone(), Arc::new(Keyring::ephemeral())),
            store,
            owner: self.header.owner(),
            actor: Actor::Cli,
            quota: quota_of(&tenant),
            audit_quota: crate::audit::EntryCounts::default().quota(&tenant.name, u64::MAX),
            run: None,
            since: 0,
        };
        let broker = Broker {
            artifacts,
            catalog: self.catalog(self.tenant.grants()),
            tenant: Arc::new(tenant),
            hooks: Arc::new(FakeHook(self.backend.clone(), self.hook_answer)),
            marker: self.header.marker(),
        };
        let purpose = self.purpose.lock().take().unwrap_or(Purpose::Script { whole: false });
        let call = OpenCall { id: 1, tool: format!("fx.{tool}"), purpose, dispatch: Dispatch::default() };
        broker.perform(self, &call, arguments.into()).await;
        self.backend.received.send_replace(Vec::new())
    }
}

fn note(backend: &FakeBackend, what: impl Into<String>) {
    backend.received.send_modify(|notes| notes.push(what.into()));
}

#[async_trait]
impl HookSender for FakeHook {
    async fn post(&self, _: &Url, _: Option<&SecretString>, _: Vec<u8>) -> Result<Bytes, String> {
        note(&self.0, "hook");
        if self.1.is_empty() { std::future::pending().await } else { Ok(self.1.into()) }
    }
}

/// No backend here has a login.
impl ConnectionContext for FakeRun {
    async fn connection(&self, _: &BackendHandle) -> Result<ConnectionState, ToolFailure> {
        unreachable!()
    }

    async fn wait_for_connection(&self, _: &OpenCall, _: &BackendHandle, _: bool) -> Result<Answer, ToolFailure> {
        unreachable!()
    }

    fn is_screened(&self, _: &OpenCall) -> bool {
        unreachable!()
    }

    fn approved(&self, _: &OpenCall) -> Option<Json> {
        unreachable!()
    }

    fn rename(&self, _: &OpenCall, _: String) -> Option<Arc<OpenCall>> {
        unreachable!()
    }
}

impl CallContext for FakeRun {
    fn header(&self) -> &Arc<RunHeader> {
        &self.header
    }

    fn meter(&self) -> Meter {
        Meter::default()
    }

    fn resumed(&self, _: &OpenCall) -> Option<(WaitsFor, Json)> {
        self.resumed.clone()
    }

    fn note_arguments(&self, _: &OpenCall, _: &Json) {}

    fn prepare(&self, _: &OpenCall, _: bool, arguments: &Json) {
        *self.arguments.lock() = arguments.clone();
    }

    fn time_left(&self, _: &OpenCall) -> Duration {
        Duration::MAX
    }

    async fn earlier(&self, _: &OpenCall, _: &Rule) -> Vec<Json> {
        Vec::new()
    }

    fn record_judgement(&self, _: &OpenCall, _: &Judgement, _: Vec<String>) {}

    fn results(&self) -> Vec<(String, Payload)> {
        Vec::new()
    }

    fn learned(&self) -> impl Fn(&Target) -> bool + Send + 'static {
        |_| false
    }

    fn learn(&self, _: &[Target]) {}

    fn record_artifact(&self, _: &Artifact) {}

    fn excuse(&self, _: &OpenCall) {}

    async fn wait(&self, _: &OpenCall, _: WaitsFor) -> Step<Answer> {
        let shown = self.resumed.clone().map_or_else(|| self.arguments.lock().clone(), |(_, arguments)| arguments);
        note(&self.backend, format!("wait {shown}"));
        Ok(self.answer.clone())
    }

    async fn current_catalog(&self) -> Step<Catalog> {
        Ok(self.catalog(Grants::new(globs(self.allowed_after_wait), Globs::default())))
    }

    async fn acquire_slot(&self) -> impl Send {}

    async fn declare_intent(&self, _: &OpenCall, is_write: bool) -> Step<()> {
        if is_write {
            note(&self.backend, "intent");
        }
        if self.can_store { Ok(()) } else { Err(FailureCode::Unavailable.because("was not sent")) }
    }

    fn count_result(&self, _: usize) -> bool {
        true
    }

    fn warn(&self, _: String) {}

    fn warn_of_script(&self, _: String) {}

    async fn pass_check(&self, _: &OpenCall) -> Vec<String> {
        Vec::new()
    }

    async fn settle(&self, _: &OpenCall, outcome: CallOutcome) {
        note(&self.backend, outcome.status.as_str());
    }
}

#[tokio::test]
async fn what_the_hook_put_in_place_is_what_is_approved_and_sent_after_its_intent() {
    let run = FakeRun::new().with_hook(r#"{"decision": "approve", "arguments": {"n":2}}"#);
    assert_eq!(run.call("write", r#"{"n":1}"#).await, ["hook", r#"wait {"n":2}"#, "intent", r#"write {"n":2}"#, "ok"]);
}

#[tokio::test]
async fn a_call_that_fails_a_step_takes_no_later_one() {
    let run = FakeRun::new().with_approval().with_hook(r#"{"decision": "deny"}"#);
    assert_eq!(run.call("absent", "{}").await, ["denied"]);
    assert_eq!(run.call("write", "[]").await, ["invalid"]);
    assert_eq!(run.call("write", r#"{"n":1,"n":2}"#).await, ["invalid"]);
    assert_eq!(run.call("write", "{}").await, ["hook", "denied"]);
    let run = run.with_hook(r#"{"decision": "allow", "arguments": []}"#);
    assert_eq!(run.call("write", "{}").await, ["hook", "invalid"]);
}

#[tokio::test]
async fn only_an_approval_that_todays_grants_still_allow_sends_the_call() {
    let run = || FakeRun::new().with_approval();
    for answer in [Answer::Decision { approve: false, reason: None }, Answer::Expired, Answer::Value(json("true"))] {
        assert_eq!(FakeRun { answer, ..run() }.call("write", "{}").await, ["wait {}", "denied"]);
    }
    assert_eq!(FakeRun { allowed_after_wait: "fx.read", ..run() }.call("write", "{}").await, ["wait {}", "denied"]);
}

#[tokio::test]
async fn a_resumed_call_sends_what_the_approver_saw_and_asks_no_hook_again() {
    let resumed = Some((WaitsFor::Decision, json(r#"{"n":2}"#)));
    let run = FakeRun { resumed, ..FakeRun::new().with_hook(r#"{"decision": "deny"}"#) };
    assert_eq!(run.call("write", r#"{"n":1}"#).await, [r#"wait {"n":2}"#, "intent", r#"write {"n":2}"#, "ok"]);
}

#[tokio::test]
async fn a_write_whose_intent_is_not_stored_is_not_sent() {
    assert_eq!(FakeRun { can_store: false, ..FakeRun::new() }.call("write", "{}").await, ["intent", "not_sent"]);
}

/// Tools are indexed on a thread that tokio does not see, so time may skip ahead only once the call is past that.
async fn call_without_waiting(run: FakeRun, tool: &str) -> Vec<String> {
    let mut notes = run.backend.received.subscribe();
    let skip_ahead = async {
        notes.wait_for(|notes| !notes.is_empty()).await.unwrap();
        tokio::time::pause();
    };
    let (notes, ()) = tokio::join!(run.call(tool, "{}"), skip_ahead);
    tokio::time::resume();
    notes
}

#[tokio::test]
async fn silence_from_a_backend_is_unknown_and_from_a_hook_is_a_denial() {
    assert_eq!(call_without_waiting(FakeRun::new(), "hang").await, ["intent", "hang {}", "unknown"]);
    assert_eq!(FakeRun::new().call("refuse", "{}").await, ["intent", "refuse {}", "error"]);
    assert_eq!(call_without_waiting(FakeRun::new().with_hook(""), "write").await, ["hook", "denied"]);
}

#[tokio::test]
async fn an_undo_needs_no_grant_or_approval_but_deny_binds_it() {
    let mut run = FakeRun::new().with_approval();
    (run.tenant.allow, run.tenant.deny) = (Globs::default(), globs("fx.refuse"));
    for (tool, expected) in [("write", &["intent", "write {}", "ok"][..]), ("refuse", &["denied"])] {
        *run.purpose.lock() = Some(Purpose::Undo { of: 1, actor: Actor::Cli });
        assert_eq!(run.call(tool, "{}").await, expected);
    }
}

#[tokio::test]
async fn a_preview_sends_no_write_and_no_read_with_a_reference() {
    let header = Arc::new(header(RunRequest { preview: true, ..RunRequest::default() }));
    let reference = format!(r#"{{"id":"{}1vz"}}"#, header.marker().unwrap());
    let run = FakeRun { header, ..FakeRun::new().with_hook(r#"{"decision": "allow"}"#) };
    assert_eq!(run.call("write", "{}").await, ["planned"]);
    assert_eq!(run.call("read", &reference).await, ["planned"]);
    assert_eq!(run.call("read", "{}").await, ["hook", "read {}", "ok"]);
}
