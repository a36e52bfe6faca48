//! The core's store traits, over either engine.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use cordon_core::Json;
use cordon_core::keyring::Keyring;
use cordon_core::model::artifact::ArtifactId;
use cordon_core::model::audit::ChainHead;
use cordon_core::model::plan::PlanSummary;
use cordon_core::model::run::{Answer, CallId, RunId, RunStatus, WaitsFor};
use cordon_core::model::time::UnixMs;
use cordon_core::ports::store::*;
use parking_lot::RwLock;
use tokio::sync::oneshot;

use crate::schema;
use crate::sql::{Engine, Mode, Priority, Sql, run_blocking};
use crate::tables::answers::NewAnswer;
use crate::tables::batch::Attempt;
use crate::tables::{
    accounts, answers, artifacts, audit, batch, calls, deletion, directory, documents, drafts, erasure, journals,
    key_file, leases, notes, plans, renewals, retention, runs, sessions, storage, unreported, upgrade, usage, webhooks,
};

/// How long a node counts as alive before its first heartbeat.
const FIRST_LEASE: Duration = Duration::from_secs(30);

/// How long an erasure waits for a reader, such as a backup, that keeps what was erased in the log.
const READER_TIMEOUT: Duration = Duration::from_secs(10);

pub struct SqlStore {
    engine: Box<dyn Engine>,
    node: NodeId,
    /// Until it is given one, the store tags rows with a key that ends with it.
    keyring: RwLock<Arc<Keyring>>,
}

trait Transaction<T>: FnOnce(&mut dyn Sql) -> StoreResult<T> + Send + 'static {}
impl<T, F: FnOnce(&mut dyn Sql) -> StoreResult<T> + Send + 'static> Transaction<T> for F {}

impl SqlStore {
    pub async fn start(engine: Box<dyn Engine>, node: NodeId) -> StoreResult<Arc<dyn Store>> {
        let store = Self { keyring: RwLock::new(Arc::new(Keyring::ephemeral())), engine, node };
        store.transact(Mode::LazyWrite, Priority::High, schema::migrate).await?;
        store.heartbeat(FIRST_LEASE).await?;
        Ok(Arc::new(store))
    }

    async fn transact<T: Send + 'static>(
        &self,
        mode: Mode,
        priority: Priority,
        work: impl Transaction<T>,
    ) -> StoreResult<T> {
        let (sender, receiver) = oneshot::channel();
        self.engine.transact(mode, priority, Box::new(|sql| work(sql).map(|value| drop(sender.send(value))))).await?;
        Ok(receiver.await.expect("a transaction that committed has sent its value"))
    }

    fn keyring(&self) -> Arc<Keyring> {
        self.keyring.read().clone()
    }

    async fn read<T: Send + 'static>(&self, work: impl Transaction<T>) -> StoreResult<T> {
        self.transact(Mode::Read, Priority::Normal, work).await
    }

    async fn write<T: Send + 'static>(&self, work: impl Transaction<T>) -> StoreResult<T> {
        self.transact(Mode::Write, Priority::Normal, work).await
    }

    /// Stages a long answer, has `give` set it, and deletes its pieces if no call took it.
    async fn write_answer<T: Send + 'static>(
        &self,
        run: RunId,
        answer: &Answer,
        give: impl FnOnce(&mut dyn Sql, &Keyring, &NewAnswer) -> StoreResult<T> + Send + 'static,
    ) -> StoreResult<T> {
        let answer = answer.clone();
        let new = Arc::new(run_blocking(|| Ok(NewAnswer::of(answer))).await?);
        let shared = || (self.keyring(), new.clone());
        let stage_and_give = async {
            for _ in 0..new.pieces_to_stage() {
                let (keyring, staged) = shared();
                if !self.write(move |sql| staged.stage(sql, &keyring, run)).await? {
                    break;
                }
                new.note_staged();
            }
            let (keyring, new) = shared();
            self.write(move |sql| give(sql, &keyring, &new)).await
        };
        let given = stage_and_give.await;
        for _ in 0..new.pieces_to_stage() {
            let new = new.clone();
            if self.write(move |sql| new.unstage(sql, run)).await != Ok(true) {
                break;
            }
        }
        given
    }
}

impl Store for SqlStore {
    fn node(&self) -> NodeId {
        self.node
    }

    fn is_shared(&self) -> bool {
        self.engine.is_shared()
    }

    fn is_full(&self) -> bool {
        self.engine.is_full()
    }
}

#[async_trait]
impl RunStore for SqlStore {
    async fn commit(&self, batch: &Arc<Batch>) -> StoreResult<Committed> {
        let attempt = |attempt| {
            let (node, batch, keyring) = (self.node, batch.clone(), self.keyring());
            self.transact(Mode::Write, Priority::High, move |sql| batch::commit(sql, &keyring, node, &batch, attempt))
        };
        let outcome = match attempt(Attempt::Whole).await {
            // PostgreSQL has now been vacuumed, which gives back what deleted pieces held.
            Err(StoreError::Full(_)) if self.is_shared() => attempt(Attempt::Whole).await,
            outcome => outcome,
        };
        match outcome {
            Err(StoreError::Full(_)) => attempt(Attempt::SmallSaves).await,
            Err(StoreError::Corrupt(_)) => attempt(Attempt::SoundSaves).await,
            outcome => outcome,
        }
    }

    async fn heartbeat(&self, lease: Duration) -> StoreResult<Vec<(RunId, u64)>> {
        let node = self.node;
        self.transact(Mode::LazyWrite, Priority::High, move |sql| leases::renew(sql, node, lease)).await
    }

    async fn retire(&self) -> StoreResult<()> {
        let node = self.node;
        self.transact(Mode::LazyWrite, Priority::High, move |sql| leases::retire(sql, node)).await?;
        self.engine.empty_log(Duration::ZERO).await
    }

    async fn orphans(&self, except: &[String], after: Option<RunId>, limit: usize) -> StoreResult<Vec<RunId>> {
        let (node, except) = (self.node, except.to_vec());
        self.read(move |sql| leases::orphans(sql, node, &except, after, limit)).await
    }

    async fn claim(&self, run: RunId) -> StoreResult<Option<u64>> {
        let node = self.node;
        self.write(move |sql| leases::claim(sql, node, run)).await
    }

    async fn claim_ended(&self, run: RunId) -> StoreResult<Option<u64>> {
        let node = self.node;
        self.write(move |sql| leases::claim_ended(sql, node, run)).await
    }

    async fn release(&self, run: RunId) -> StoreResult<()> {
        let node = self.node;
        self.write(move |sql| leases::release(sql, node, run)).await
    }

    async fn document(&self, run: RunId, form: DocumentForm) -> StoreResult<Option<Vec<u8>>> {
        let keyring = self.keyring();
        self.read(move |sql| documents::get(sql, &keyring, run, form)).await
    }

    async fn run(&self, run: RunId) -> StoreResult<Option<StoredRun>> {
        let keyring = self.keyring();
        self.read(move |sql| runs::get(sql, &keyring, run)).await
    }

    async fn journal_from(&self, run: RunId, first: u64, bytes: u64) -> StoreResult<Vec<Vec<u8>>> {
        let keyring = self.keyring();
        self.read(move |sql| journals::read(sql, &keyring, run, first, bytes)).await
    }

    async fn runs(&self, query: &RunQuery) -> StoreResult<Vec<(RunStatus, Json)>> {
        let query = query.clone();
        let keyring = self.keyring();
        self.read(move |sql| runs::list(sql, &keyring, &query)).await
    }

    async fn unfinished_runs(
        &self,
        target: &Erasure,
        after: Option<RunId>,
        limit: usize,
    ) -> StoreResult<Vec<UnfinishedRun>> {
        let target = target.clone();
        self.read(move |sql| erasure::unfinished_runs(sql, &target, after, limit)).await
    }

    async fn signals_after(&self, run: RunId, seen: u64) -> StoreResult<Signals> {
        let keyring = self.keyring();
        self.read(move |sql| calls::signals(sql, &keyring, run, seen)).await
    }

    async fn answered_after(&self, run: RunId, seen: u64) -> StoreResult<Vec<(CallId, usize)>> {
        self.read(move |sql| answers::sizes(sql, run, seen)).await
    }

    async fn claim_call(&self, run: RunId, call: CallId) -> StoreResult<Option<(String, String)>> {
        let keyring = self.keyring();
        self.write(move |sql| calls::claim(sql, &keyring, run, call)).await
    }

    async fn mark_unreported(&self, run: RunId, owner: &Ownership, name: &str) -> StoreResult<()> {
        let (owner, name) = (owner.clone(), name.to_owned());
        self.write(move |sql| unreported::mark(sql, run, &owner, &name)).await
    }

    async fn take_unreported(&self, owner: &Ownership, name: &str, limit: usize) -> StoreResult<Vec<RunId>> {
        let (owner, name) = (owner.clone(), name.to_owned());
        let runs = self.read(move |sql| unreported::find(sql, &owner, &name, limit)).await?;
        if runs.is_empty() { Ok(runs) } else { self.write(move |sql| unreported::take(sql, &runs)).await }
    }

    async fn answer(
        &self,
        run: RunId,
        call: CallId,
        expected: WaitsFor,
        answer: &Answer,
    ) -> StoreResult<AnswerOutcome> {
        self.write_answer(run, answer, move |sql, keyring, new| calls::answer(sql, keyring, run, call, expected, new))
            .await
    }

    async fn answer_all(
        &self,
        run: RunId,
        calls: &[CallId],
        expected: WaitsFor,
        answer: &Answer,
    ) -> StoreResult<Vec<AnswerOutcome>> {
        let calls = calls.to_vec();
        self.write_answer(run, answer, move |sql, keyring, new| {
            calls::answer_all(sql, keyring, run, &calls, expected, new)
        })
        .await
    }

    async fn known_targets(&self, owner: &Ownership, session: &str) -> StoreResult<Vec<String>> {
        let (owner, session) = (owner.clone(), session.to_owned());
        self.read(move |sql| sessions::known(sql, &owner, &session)).await
    }

    async fn preview_answer(&self, run: RunId, call: CallId, expected: WaitsFor) -> StoreResult<AnswerOutcome> {
        let keyring = self.keyring();
        self.read(move |sql| calls::preview_answer(sql, &keyring, run, call, expected)).await
    }

    async fn request_cancel(&self, run: RunId) -> StoreResult<()> {
        self.write(move |sql| calls::request_cancel(sql, run)).await
    }

    async fn approvals(
        &self,
        scope: &Scope,
        after: Option<(RunId, CallId)>,
        limit: usize,
    ) -> StoreResult<ApprovalPage> {
        let scope = scope.clone();
        let keyring = self.keyring();
        self.read(move |sql| calls::approvals(sql, &keyring, &scope, after, limit)).await
    }

    async fn overdue(&self, now: UnixMs, limit: usize) -> StoreResult<Vec<OverdueCall>> {
        self.read(move |sql| calls::overdue(sql, now, limit)).await
    }

    async fn stores_at_most(&self, owner: &Ownership, bytes: u64) -> StoreResult<bool> {
        let owner = owner.clone();
        self.read(move |sql| storage::is_at_most(sql, &owner, bytes)).await
    }

    async fn kept_bytes(&self, owner: &Ownership) -> StoreResult<u64> {
        let owner = owner.clone();
        self.read(move |sql| storage::kept_by_subject(sql, &owner)).await
    }

    async fn evictable_bytes(&self, owner: &Ownership) -> StoreResult<u64> {
        let owner = owner.clone();
        self.read(move |sql| storage::evictable_of_subject(sql, &owner)).await
    }

    async fn evict_of_subject(&self, owner: &Ownership, mut excess: u64) -> StoreResult<()> {
        while excess > 0 {
            let owner = owner.clone();
            let evict = move |sql: &mut dyn Sql| retention::evict_some_of_subject(sql, &owner, excess);
            match self.transact(Mode::LazyWrite, Priority::Normal, evict).await? {
                0 => break,
                freed => excess = excess.saturating_sub(freed),
            }
        }
        Ok(())
    }

    async fn session(&self, owner: &Ownership, name: &str) -> StoreResult<Vec<(String, Json)>> {
        let (owner, name, keyring) = (owner.clone(), name.to_owned(), self.keyring());
        self.read(move |sql| sessions::load(sql, &keyring, &owner, &name)).await
    }

    async fn usage(&self, query: &UsageQuery) -> StoreResult<Vec<UsageRow>> {
        let query = query.clone();
        self.read(move |sql| usage::report(sql, &query)).await
    }

    async fn count_start(&self, counter: &str, window: UnixMs) -> StoreResult<u64> {
        let counter = counter.to_owned();
        self.transact(Mode::LazyWrite, Priority::Normal, move |sql| usage::count_start(sql, &counter, window)).await
    }

    async fn evict(&self, tenant: &str, bytes: u64) -> StoreResult<u64> {
        loop {
            let tenant = tenant.to_owned();
            let evict = move |sql: &mut dyn Sql| retention::evict_some(sql, &tenant, bytes);
            if let (stored, false) = self.transact(Mode::LazyWrite, Priority::Normal, evict).await? {
                return Ok(stored);
            }
        }
    }

    async fn delete_dropped_journal(&self, run: RunId) -> StoreResult<()> {
        let delete = move |sql: &mut dyn Sql| deletion::delete_some_of_dropped_journal(sql, run);
        while self.transact(Mode::LazyWrite, Priority::Normal, delete).await? {}
        Ok(())
    }

    async fn owner_of_partly_deleted(&self, run: RunId) -> StoreResult<Option<Ownership>> {
        self.read(move |sql| deletion::owner_of_partly_deleted(sql, run)).await
    }

    async fn holds(&self, target: &Erasure) -> StoreResult<bool> {
        let target = target.clone();
        self.read(move |sql| erasure::holds(sql, &target)).await
    }

    async fn erase(&self, target: &Erasure) -> StoreResult<bool> {
        let mut found = false;
        loop {
            let target = target.clone();
            let progress = self.write(move |sql| erasure::erase_some(sql, &target)).await?;
            found |= progress.found;
            if !progress.more {
                break;
            }
        }
        if found {
            self.engine.empty_log(READER_TIMEOUT).await?;
        }
        Ok(found)
    }

    async fn erased_subjects(&self, since: UnixMs) -> StoreResult<Vec<(String, String, UnixMs)>> {
        self.read(move |sql| erasure::subjects_since(sql, since)).await
    }

    async fn sweep(&self, retention: &Retention) -> StoreResult<bool> {
        let mut more = false;
        for sweep in retention::SWEEPS {
            let retention = retention.clone();
            more |= self.transact(Mode::LazyWrite, Priority::Normal, move |sql| sweep(sql, &retention)).await?;
        }
        Ok(more || self.engine.shrink().await?)
    }
}

#[async_trait]
impl DirectoryStore for SqlStore {
    async fn settings_since(&self, version: u64) -> StoreResult<SettingChanges> {
        self.read(move |sql| directory::settings_since(sql, version)).await
    }

    async fn put_setting(&self, setting: Setting) -> StoreResult<bool> {
        self.write(move |sql| directory::put_setting(sql, &setting)).await
    }

    async fn delete_setting(&self, tenant: &str, kind: SettingKind, name: &str) -> StoreResult<bool> {
        let (tenant, name) = (tenant.to_owned(), name.to_owned());
        self.write(move |sql| directory::delete_setting(sql, &tenant, kind, &name)).await
    }

    async fn put_key(&self, key: StoredKey) -> StoreResult<()> {
        let keyring = self.keyring();
        self.write(move |sql| directory::put_key(sql, &keyring, &key)).await
    }

    async fn key(&self, id: &str) -> StoreResult<Option<StoredKey>> {
        let id = id.to_owned();
        let keyring = self.keyring();
        self.read(move |sql| directory::key(sql, &keyring, &id)).await
    }

    async fn keys(&self, tenant: &str, after: Option<&str>, limit: usize) -> StoreResult<Vec<StoredKey>> {
        let (tenant, after) = (tenant.to_owned(), after.map(str::to_owned));
        let keyring = self.keyring();
        self.read(move |sql| directory::keys(sql, &keyring, &tenant, after.as_deref(), limit)).await
    }

    async fn delete_key(&self, tenant: &str, id: &str) -> StoreResult<bool> {
        let (tenant, id) = (tenant.to_owned(), id.to_owned());
        self.write(move |sql| directory::delete_key(sql, &tenant, &id)).await
    }

    async fn take_renewal_lease(&self, name: &str, duration: Duration) -> StoreResult<bool> {
        let (node, name) = (self.node, name.to_owned());
        self.transact(Mode::LazyWrite, Priority::Normal, move |sql| renewals::take(sql, node, &name, duration)).await
    }

    async fn release_renewal_lease(&self, name: &str) -> StoreResult<()> {
        let (node, name) = (self.node, name.to_owned());
        self.transact(Mode::LazyWrite, Priority::Normal, move |sql| renewals::release(sql, node, &name)).await
    }

    /// No request waits for the disk here: before it causes a write, a commit takes the nonce to disk too.
    async fn use_nonce(&self, key_id: &str, nonce: &str, expires: UnixMs) -> StoreResult<bool> {
        let (key_id, nonce) = (key_id.to_owned(), nonce.to_owned());
        self.transact(Mode::LazyWrite, Priority::Normal, move |sql| directory::use_nonce(sql, &key_id, &nonce, expires))
            .await
    }
}

/// None of these waits for the disk. At worst, a webhook is told twice.
#[async_trait]
impl WebhookStore for SqlStore {
    async fn due_deliveries(&self, now: UnixMs, except: &[String], limit: usize) -> StoreResult<Vec<WebhookDelivery>> {
        let except = except.to_vec();
        self.read(move |sql| webhooks::due(sql, now, &except, limit)).await
    }

    async fn postpone_delivery(&self, delivery: &WebhookDelivery, until: UnixMs) -> StoreResult<bool> {
        let delivery = delivery.clone();
        self.transact(Mode::LazyWrite, Priority::Normal, move |sql| webhooks::postpone(sql, &delivery, until)).await
    }

    async fn delete_delivery(&self, delivery: &WebhookDelivery) -> StoreResult<()> {
        let delivery = delivery.clone();
        self.transact(Mode::LazyWrite, Priority::Normal, move |sql| webhooks::delete(sql, &delivery)).await
    }
}

#[async_trait]
impl AuditStore for SqlStore {
    async fn audit_heads(&self) -> StoreResult<Vec<ChainHead>> {
        self.read(audit::heads).await
    }

    async fn unwitnessed_heads(&self, limit: usize) -> StoreResult<Vec<ChainHead>> {
        let node = self.node;
        self.transact(Mode::Read, Priority::High, move |sql| audit::unwitnessed_heads(sql, node, limit)).await
    }

    async fn audit_segments(&self, chain: NodeId, numbers: RangeInclusive<u64>) -> StoreResult<Vec<(u64, Vec<u8>)>> {
        self.read(move |sql| audit::segments(sql, chain, numbers)).await
    }

    async fn audit_feed(&self, place: u64) -> StoreResult<Vec<(u64, Vec<u8>)>> {
        loop {
            // In one snapshot, or another reader could place the last segments between the two.
            let read = move |sql: &mut dyn Sql| {
                let segments = audit::feed(sql, place)?;
                Ok((!segments.is_empty() || audit::unplaced_chains(sql)?.is_empty()).then_some(segments))
            };
            match self.read(read).await? {
                Some(segments) => return Ok(segments),
                None => self.write(audit::extend_feed).await?,
            }
        }
    }

    async fn audit_horizon(&self) -> StoreResult<Option<Vec<u8>>> {
        self.read(audit::horizon).await
    }
}

#[async_trait]
impl KeyringStore for SqlStore {
    fn use_keyring(&self, keyring: Arc<Keyring>) {
        *self.keyring.write() = keyring;
    }

    async fn public_key(&self) -> StoreResult<Option<String>> {
        self.read(key_file::public_key).await
    }

    async fn set_public_key(&self, key: &str) -> StoreResult<String> {
        let key = key.to_owned();
        self.write(move |sql| key_file::set_public_key(sql, &key)).await
    }

    async fn wrapped_keys(&self) -> StoreResult<Option<Vec<u8>>> {
        self.read(key_file::wrapped_keys).await
    }

    async fn replace_wrapped_keys(&self, old: Option<Vec<u8>>, new: Vec<u8>) -> StoreResult<Vec<u8>> {
        let is_rotation = old.is_some();
        let stored = self.write(move |sql| key_file::replace_wrapped_keys(sql, old, new)).await?;
        if is_rotation {
            self.engine.empty_log(READER_TIMEOUT).await?;
        }
        Ok(stored)
    }

    async fn encrypt_clear_rows(&self) -> StoreResult<()> {
        if self.read(upgrade::is_all_encrypted).await? {
            return Ok(());
        }
        for migration in upgrade::ONCE_IN_CLEAR {
            let mut last = Some(Vec::new());
            while let Some(after) = last {
                let keyring = self.keyring();
                last = self
                    .transact(Mode::LazyWrite, Priority::Normal, move |sql| migration(sql, &keyring, &after))
                    .await?;
            }
        }
        self.write(upgrade::set_all_encrypted).await?;
        self.engine.empty_log(Duration::ZERO).await
    }

    async fn has_untagged_rows(&self) -> StoreResult<bool> {
        self.read(upgrade::has_untagged_rows).await
    }

    async fn tag_untagged_rows(&self) -> StoreResult<u64> {
        let mut count = 0;
        for tagged in &upgrade::ONCE_UNTAGGED {
            let mut last = Some(Vec::new());
            while let Some(after) = last {
                let keyring = self.keyring();
                let tag_some = move |sql: &mut dyn Sql| upgrade::tag_some(sql, &keyring, tagged, &after);
                let mut keys = self.transact(Mode::LazyWrite, Priority::Normal, tag_some).await?;
                count += keys.len() as u64;
                last = keys.pop();
            }
        }
        Ok(count)
    }
}

#[async_trait]
impl ItemStore for SqlStore {
    async fn items(&self, keys: Vec<ItemKey>) -> StoreResult<Vec<Option<Vec<u8>>>> {
        self.read(move |sql| keys.iter().map(|key| accounts::get(sql, key)).collect()).await
    }

    async fn item_names(&self, owner: &Ownership, kind: ItemKind) -> StoreResult<Vec<String>> {
        let owner = owner.clone();
        self.read(move |sql| accounts::names(sql, &owner, kind)).await
    }

    async fn put_item(&self, item: Item, how: Put) -> StoreResult<PutOutcome> {
        let keyring = self.keyring();
        self.write(move |sql| accounts::put(sql, &keyring, &item, how)).await
    }

    async fn take_item(&self, key: ItemKey) -> StoreResult<Option<Vec<u8>>> {
        self.write(move |sql| accounts::take(sql, &key)).await
    }

    async fn delete_grants(&self, tenant: &str, backend: &str) -> StoreResult<()> {
        let (tenant, backend) = (tenant.to_owned(), backend.to_owned());
        self.write(move |sql| accounts::delete_grants(sql, &tenant, &backend)).await
    }
}

#[async_trait]
impl ArtifactStore for SqlStore {
    /// Publishing takes the chunks to disk.
    async fn append_chunk(&self, draft: &Draft, number: u64, content: Bytes) -> StoreResult<Appended> {
        let (draft, keyring) = (draft.clone(), self.keyring());
        let append = move |sql: &mut dyn Sql| drafts::append(sql, &keyring, &draft, number, &content);
        self.transact(Mode::LazyWrite, Priority::Normal, append).await
    }

    async fn publish_artifact(&self, artifact: StoredArtifact) -> StoreResult<bool> {
        let keyring = self.keyring();
        self.write(move |sql| artifacts::publish(sql, &keyring, &artifact)).await
    }

    async fn artifacts(&self, ids: &[ArtifactId]) -> StoreResult<Vec<StoredArtifact>> {
        let (ids, keyring) = (ids.to_vec(), self.keyring());
        self.read(move |sql| artifacts::find(sql, &keyring, &ids)).await
    }

    async fn artifacts_of(&self, owner: &Ownership, limit: usize) -> StoreResult<Vec<StoredArtifact>> {
        let (owner, keyring) = (owner.clone(), self.keyring());
        self.read(move |sql| artifacts::list(sql, &keyring, &owner, limit)).await
    }

    async fn artifact_chunk(&self, id: ArtifactId, number: u64) -> StoreResult<Option<Bytes>> {
        let keyring = self.keyring();
        Ok(self.read(move |sql| artifacts::chunk(sql, &keyring, id, number)).await?.map(Bytes::from))
    }

    async fn delete_artifact(&self, id: ArtifactId) -> StoreResult<()> {
        while self.write(move |sql| artifacts::delete_some(sql, id.0)).await? {}
        Ok(())
    }

    async fn purge_deleted(&self) -> StoreResult<()> {
        self.engine.empty_log(READER_TIMEOUT).await
    }
}

#[async_trait]
impl PlanStore for SqlStore {
    async fn plan(&self, preview: RunId) -> StoreResult<Option<PlanState>> {
        let keyring = self.keyring();
        self.read(move |sql| plans::state(sql, &keyring, preview)).await
    }

    async fn discard_plan(&self, preview: RunId) -> StoreResult<Option<PlanState>> {
        let keyring = self.keyring();
        self.write(move |sql| plans::discard(sql, &keyring, preview)).await
    }

    async fn open_plans(&self, scope: &Scope, after: Option<RunId>, limit: usize) -> StoreResult<Vec<PlanSummary>> {
        let (scope, keyring) = (scope.clone(), self.keyring());
        self.read(move |sql| plans::open(sql, &keyring, &scope, after, limit)).await
    }
}

#[async_trait]
impl NoteStore for SqlStore {
    async fn notes(&self, tenant: &str, kind: NoteKind, names: Vec<String>) -> StoreResult<Vec<Note>> {
        let (tenant, keyring) = (tenant.to_owned(), self.keyring());
        self.read(move |sql| notes::load(sql, &keyring, &tenant, kind, &names)).await
    }

    async fn put_notes(&self, tenant: &str, kind: NoteKind, notes: Vec<Note>, room: NoteRoom) -> StoreResult<()> {
        let (tenant, keyring) = (tenant.to_owned(), self.keyring());
        let put = move |sql: &mut dyn Sql| notes::put(sql, &keyring, &tenant, kind, &notes, room);
        self.transact(Mode::LazyWrite, Priority::Normal, put).await
    }
}
