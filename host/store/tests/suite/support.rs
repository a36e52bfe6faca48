//! A fresh database, nodes on it, and saves to give them.

use std::cell::Cell;
use std::ops::Deref;
use std::path::PathBuf;
pub use std::sync::Arc;
use std::sync::LazyLock;
pub use std::time::Duration;

pub use cordon_core::Json;
use cordon_core::keyring::Keyring;
use cordon_core::model::audit::{Horizon, Segment};
use cordon_core::model::request::Idempotency;
pub use cordon_core::model::run::{Answer, CallId, RunId, RunStatus, WaitsFor};
pub use cordon_core::model::time::{DAY_MS, UnixMs, now_ms};
pub use cordon_core::ports::store::*;
use cordon_store::Location;
use tempfile::TempDir;
use tokio_postgres::{Client, NoTls};

pub const LEASE: Duration = Duration::from_secs(600);

/// All nodes have the one key file.
pub static KEYRING: LazyLock<Arc<Keyring>> = LazyLock::new(|| Arc::new(Keyring::ephemeral()));

/// A call expires as many milliseconds after this as its id says.
pub const EXPIRY: UnixMs = 100_000_000_000_000;

pub enum Database {
    Sqlite(TempDir),
    Postgres(String),
}

impl Database {
    pub fn sqlite() -> Self {
        Self::Sqlite(tempfile::tempdir().unwrap())
    }

    /// A schema of its own on the server of `$CORDON_TEST_DATABASE_URL`.
    pub async fn postgres() -> Self {
        let server = std::env::var("CORDON_TEST_DATABASE_URL").expect("CORDON_TEST_DATABASE_URL is not set");
        let schema = format!("suite_{}", RunId::new_v4().simple());
        let separator = if server.contains('?') { '&' } else { '?' };
        let database = Self::Postgres(format!("{server}{separator}options=-c%20search_path%3D{schema}"));
        database.execute(&format!("CREATE SCHEMA {schema}")).await;
        database
    }

    pub fn folder(&self) -> PathBuf {
        let Self::Sqlite(parent) = self else { panic!("only SQLite has a folder") };
        parent.path().join("data")
    }

    pub async fn open(&self) -> StoreResult<Arc<dyn Store>> {
        match self {
            Self::Sqlite(_) => cordon_store::open(Location::Folder(&self.folder())).await,
            Self::Postgres(url) => cordon_store::open(Location::Url(url)).await,
        }
    }

    pub async fn node(&self) -> Node {
        let store = self.open().await.unwrap();
        store.use_keyring(KEYRING.clone());
        store.heartbeat(LEASE).await.unwrap();
        Node { store, batches: Cell::new(0) }
    }

    /// Goes around the store, as an operator could.
    pub async fn execute(&self, statements: &str) {
        match self {
            Self::Sqlite(_) => {
                rusqlite::Connection::open(self.folder().join("cordon.db")).unwrap().execute_batch(statements).unwrap();
            }
            Self::Postgres(url) => connect(url).await.batch_execute(statements).await.unwrap(),
        }
    }
}

pub async fn connect(url: &str) -> Client {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}

pub struct Node {
    store: Arc<dyn Store>,
    batches: Cell<u64>,
}

impl Deref for Node {
    type Target = dyn Store;

    fn deref(&self) -> &Self::Target {
        &*self.store
    }
}

impl Node {
    pub fn batch(&self, saves: impl IntoIterator<Item = Save>, audit: Option<Segment>) -> Arc<Batch> {
        self.batches.set(self.batches.get() + 1);
        Arc::new(Batch { number: self.batches.get(), saves: saves.into_iter().collect(), audit })
    }

    pub async fn save_all(&self, saves: impl IntoIterator<Item = Save>) -> Committed {
        self.commit(&self.batch(saves, None)).await.unwrap()
    }

    pub async fn save(&self, save: Save) -> Saved {
        self.save_all([save]).await.saved.remove(0)
    }

    /// Saves what must succeed.
    pub async fn keep(&self, save: Save) -> RunId {
        let run = save.run;
        assert_eq!(self.save(save).await, Saved::Done);
        run
    }

    pub async fn status(&self, run: RunId) -> Option<RunStatus> {
        self.run(run).await.unwrap().map(|run| run.status)
    }

    pub async fn whole(&self, run: RunId) -> Vec<u8> {
        self.document(run, DocumentForm::Whole).await.unwrap().unwrap()
    }

    pub async fn stored_bytes(&self, tenant: &str) -> u64 {
        self.evict(tenant, u64::MAX).await.unwrap()
    }

    pub async fn billed_runs(&self) -> u64 {
        self.usage(&UsageQuery { limit: 100, ..Default::default() }).await.unwrap().iter().map(|row| row.runs).sum()
    }

    pub async fn sweep_before(&self, keyring: &Keyring, time: UnixMs) {
        let retention = Retention { now: now_ms(), runs_before: time, audit_before: Horizon::new(keyring, time) };
        while self.sweep(&retention).await.unwrap() {}
    }
}

/// `acme`, or `acme/ann` with a subject.
pub fn owner(path: &str) -> Ownership {
    let (tenant, subject) = path.split_once('/').map_or((path, None), |(tenant, subject)| (tenant, Some(subject)));
    Ownership { tenant: tenant.to_owned(), subject: subject.map(str::to_owned) }
}

pub fn scope(path: &str) -> Scope {
    let Ownership { tenant, subject } = owner(path);
    Scope { tenant: Some(tenant), subject }
}

/// The first save of a run that goes on. Its summary is its id.
pub fn start(path: &str) -> Save {
    Save {
        new: Some(NewRun { created: now_ms(), idempotency: None, session: None, applies: None }),
        ..step(path, RunId::now_v7(), FIRST_FENCE)
    }
}

/// A run that was made, and ended, at some time.
pub fn ended_at(path: &str, time: UnixMs) -> Save {
    let run = uuid::Builder::from_unix_timestamp_millis(time.cast_unsigned(), &rand::random()).into_uuid();
    let new = Some(NewRun { created: time, idempotency: None, session: None, applies: None });
    Save { new, ..step(path, run, FIRST_FENCE) }.ending(|end| end.ended = time)
}

/// A later save of a run that goes on.
pub fn step(path: &str, run: RunId, fence: u64) -> Save {
    let step = Step::Continue(RunStatus::Running);
    Save {
        run,
        owner: owner(path),
        new: None,
        fence,
        summary: Json::of(&run),
        journal: None,
        staged_bytes: 0,
        pending: vec![],
        step,
        calls_webhook: false,
        cut: None,
        quota: None,
        learned: Default::default(),
        terms: vec![],
    }
}

pub fn pending(call: CallId, waits_for: WaitsFor) -> PendingCall {
    let (tool, arguments, reason) = ("crm.book".to_owned(), Json::of(&[call]), Some("costly".to_owned()));
    PendingCall {
        call,
        waits_for,
        tool,
        arguments,
        reason,
        details: Default::default(),
        created: 1,
        expires: EXPIRY + UnixMs::from(call),
    }
}

pub fn decision(approve: bool) -> Answer {
    Answer::Decision { approve, reason: None }
}

pub fn session(name: &str, writes: &[(&str, Option<u32>)]) -> Option<SessionCommit> {
    let writes = writes.iter().map(|(key, value)| ((*key).to_owned(), value.as_ref().map(Json::of))).collect();
    Some(SessionCommit { name: name.to_owned(), writes })
}

pub fn issued_key(id: &str, path: &str) -> StoredKey {
    let Ownership { tenant, subject } = owner(path);
    StoredKey { id: id.to_owned(), tenant, subject, token_hash: "ab".repeat(32), scope: "{}".to_owned(), created: 7 }
}

pub trait Steps {
    fn ended(self) -> Save;
    fn ending(self, change: impl FnOnce(&mut RunEnd)) -> Save;
    /// Pauses, with these calls waiting for decisions.
    fn pausing(self, calls: &[CallId]) -> Save;
    fn journalled(self, part: impl Into<Vec<u8>>) -> Save;
    fn keyed(self, key: &str, fingerprint: &str) -> Save;
}

impl Steps for Save {
    fn ended(self) -> Save {
        self.ending(|_| {})
    }

    fn ending(self, change: impl FnOnce(&mut RunEnd)) -> Save {
        let mut end = match self.step {
            Step::End(end) => end,
            _ => Box::new(RunEnd {
                plan: None,
                status: RunStatus::Completed,
                ended: now_ms(),
                document: "document".into(),
                session: None,
                bill: Bill { runs: 1, fuel: 10, tool_calls: 2, sent_calls: 2 },
                drops_journal: false,
            }),
        };
        change(&mut end);
        Save { step: Step::End(end), ..self }
    }

    fn pausing(self, calls: &[CallId]) -> Save {
        let pending = calls.iter().map(|call| pending(*call, WaitsFor::Decision)).collect();
        Save { pending, step: Step::Pause { signals_seen: 0 }, ..self }
    }

    fn journalled(self, part: impl Into<Vec<u8>>) -> Save {
        Save { journal: Some(part.into().into()), ..self }
    }

    fn keyed(mut self, key: &str, fingerprint: &str) -> Save {
        self.new.as_mut().unwrap().idempotency = Some(Idempotency { key: key.into(), fingerprint: fingerprint.into() });
        self
    }
}
