use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::Json;
use crate::model::artifact::ArtifactId;
use crate::model::audit::*;
use crate::model::plan::PlanSummary;
use crate::model::run::{Answer, CallId, RunId, RunStatus, WaitsFor};
use crate::model::time::UnixMs;
use crate::ports::store::*;

/// Keeps one run. A test can hold its commits back, fail them, or take the run away. What no test needs panics.
#[derive(Default)]
pub struct FakeStore {
    /// Those that were applied.
    pub batches: watch::Sender<Vec<Arc<Batch>>>,
    /// Every try, applied or not.
    pub tries: watch::Sender<usize>,
    /// While true, commits wait.
    pub is_held: watch::Sender<bool>,
    /// While set, commits fail with it.
    pub fault: Mutex<Option<StoreError>>,
    /// While true, saves are refused as another node's would be.
    pub is_taken_over: Mutex<bool>,
    /// While set, saves that have a quota are refused for it.
    pub shortage: Mutex<Option<Shortage>>,
    signals: Mutex<Signals>,
}

impl FakeStore {
    /// All that a crash would leave of the journal now.
    pub fn chunks(&self) -> Vec<Vec<u8>> {
        self.batches
            .borrow()
            .iter()
            .flat_map(|batch| &batch.saves)
            .filter_map(|save| save.journal.clone().map(Vec::from))
            .collect()
    }

    /// As another process would, which tells this one nothing.
    pub fn leave_answer(&self, call: CallId, answer: Answer) {
        let mut signals = self.signals.lock();
        signals.count += 1;
        signals.answers.push((call, answer));
    }
}

impl Store for FakeStore {
    fn node(&self) -> NodeId {
        NodeId::nil()
    }

    fn is_shared(&self) -> bool {
        false
    }
}

#[async_trait]
impl RunStore for FakeStore {
    async fn commit(&self, batch: &Arc<Batch>) -> StoreResult<Committed> {
        self.tries.send_modify(|tries| *tries += 1);
        self.is_held.subscribe().wait_for(|is_held| !is_held).await.unwrap();
        self.fault.lock().clone().map_or(Ok(()), Err)?;
        let shortage = *self.shortage.lock();
        let saved = |save: &Save| match save.step {
            _ if save.quota.is_some() && shortage.is_some() => shortage.map_or(Saved::Done, Saved::Refused),
            _ if *self.is_taken_over.lock() => Saved::Lost,
            Step::Pause { signals_seen } if signals_seen < self.signals.lock().count => Saved::Signalled,
            _ => Saved::Done,
        };
        let saved = batch.saves.iter().map(saved).collect();
        self.batches.send_modify(|batches| batches.push(batch.clone()));
        Ok(Committed { saved, ..Committed::default() })
    }

    async fn signals_after(&self, _: RunId, _: u64) -> StoreResult<Signals> {
        Ok(self.signals.lock().clone())
    }

    async fn journal_from(&self, _: RunId, _: u64, _: u64) -> StoreResult<Vec<Vec<u8>>> {
        Ok(self.chunks())
    }

    async fn heartbeat(&self, _: Duration) -> StoreResult<Vec<(RunId, u64)>> {
        unreachable!()
    }

    async fn retire(&self) -> StoreResult<()> {
        unreachable!()
    }

    async fn orphans(&self, _: &[String], _: Option<RunId>, _: usize) -> StoreResult<Vec<RunId>> {
        unreachable!()
    }

    async fn claim(&self, _: RunId) -> StoreResult<Option<u64>> {
        unreachable!()
    }

    async fn claim_ended(&self, _: RunId) -> StoreResult<Option<u64>> {
        unreachable!()
    }

    async fn run(&self, _: RunId) -> StoreResult<Option<StoredRun>> {
        unreachable!()
    }

    async fn runs(&self, _: &RunQuery) -> StoreResult<Vec<(RunStatus, Json)>> {
        unreachable!()
    }

    async fn unfinished_runs(&self, _: &Erasure, _: Option<RunId>, _: usize) -> StoreResult<Vec<UnfinishedRun>> {
        unreachable!()
    }

    async fn claim_call(&self, _: RunId, _: CallId) -> StoreResult<Option<(String, String)>> {
        unreachable!()
    }

    async fn mark_unreported(&self, _: RunId, _: &Ownership, _: &str) -> StoreResult<()> {
        unreachable!()
    }

    async fn take_unreported(&self, _: &Ownership, _: &str, _: usize) -> StoreResult<Vec<RunId>> {
        unreachable!()
    }

    async fn answered_after(&self, _: RunId, _: u64) -> StoreResult<Vec<(CallId, usize)>> {
        unreachable!()
    }

    async fn answer(&self, _: RunId, _: CallId, _: WaitsFor, _: &Answer) -> StoreResult<AnswerOutcome> {
        unreachable!()
    }

    async fn preview_answer(&self, _: RunId, _: CallId, _: WaitsFor) -> StoreResult<AnswerOutcome> {
        unreachable!()
    }

    async fn request_cancel(&self, _: RunId) -> StoreResult<()> {
        unreachable!()
    }

    async fn approvals(&self, _: &Scope, _: Option<(RunId, CallId)>, _: usize) -> StoreResult<ApprovalPage> {
        unreachable!()
    }

    async fn overdue(&self, _: UnixMs, _: usize) -> StoreResult<Vec<OverdueCall>> {
        unreachable!()
    }

    async fn erased_subjects(&self, _: UnixMs) -> StoreResult<Vec<(String, String, UnixMs)>> {
        Ok(Vec::new())
    }

    async fn kept_bytes(&self, _: &Ownership) -> StoreResult<u64> {
        unreachable!()
    }

    async fn evictable_bytes(&self, _: &Ownership) -> StoreResult<u64> {
        unreachable!()
    }

    async fn evict_of_subject(&self, _: &Ownership, _: u64) -> StoreResult<()> {
        unreachable!()
    }

    async fn stores_at_most(&self, _: &Ownership, _: u64) -> StoreResult<bool> {
        unreachable!()
    }

    async fn release(&self, _: RunId) -> StoreResult<()> {
        unreachable!()
    }

    async fn delete_dropped_journal(&self, _: RunId) -> StoreResult<()> {
        Ok(())
    }

    async fn owner_of_partly_deleted(&self, _: RunId) -> StoreResult<Option<Ownership>> {
        Ok(None)
    }

    async fn holds(&self, _: &Erasure) -> StoreResult<bool> {
        unreachable!()
    }

    async fn document(&self, _: RunId, _: DocumentForm) -> StoreResult<Option<Vec<u8>>> {
        unreachable!()
    }

    async fn session(&self, _: &Ownership, _: &str) -> StoreResult<Vec<(String, Json)>> {
        Ok(Default::default())
    }

    async fn usage(&self, _: &UsageQuery) -> StoreResult<Vec<UsageRow>> {
        unreachable!()
    }

    async fn count_start(&self, _: &str, _: UnixMs) -> StoreResult<u64> {
        unreachable!()
    }

    async fn evict(&self, _: &str, _: u64) -> StoreResult<u64> {
        unreachable!()
    }

    async fn erase(&self, _: &Erasure) -> StoreResult<bool> {
        unreachable!()
    }

    async fn sweep(&self, _: &Retention) -> StoreResult<bool> {
        unreachable!()
    }

    async fn answer_all(&self, _: RunId, _: &[CallId], _: WaitsFor, _: &Answer) -> StoreResult<Vec<AnswerOutcome>> {
        unreachable!()
    }

    async fn known_targets(&self, _: &Ownership, _: &str) -> StoreResult<Vec<String>> {
        unreachable!()
    }
}

#[async_trait]
impl AuditStore for FakeStore {
    async fn audit_heads(&self) -> StoreResult<Vec<ChainHead>> {
        Ok(Default::default())
    }

    async fn unwitnessed_heads(&self, _: usize) -> StoreResult<Vec<ChainHead>> {
        Ok(Default::default())
    }

    async fn audit_segments(&self, _: NodeId, _: RangeInclusive<u64>) -> StoreResult<Vec<(u64, Vec<u8>)>> {
        unreachable!()
    }

    async fn audit_feed(&self, _: u64) -> StoreResult<Vec<(u64, Vec<u8>)>> {
        unreachable!()
    }

    async fn audit_horizon(&self) -> StoreResult<Option<Vec<u8>>> {
        unreachable!()
    }
}

#[async_trait]
impl DirectoryStore for FakeStore {
    async fn settings_since(&self, _: u64) -> StoreResult<SettingChanges> {
        Ok(Default::default())
    }

    async fn put_setting(&self, _: Setting) -> StoreResult<bool> {
        unreachable!()
    }

    async fn delete_setting(&self, _: &str, _: SettingKind, _: &str) -> StoreResult<bool> {
        unreachable!()
    }

    async fn put_key(&self, _: StoredKey) -> StoreResult<()> {
        unreachable!()
    }

    async fn key(&self, _: &str) -> StoreResult<Option<StoredKey>> {
        unreachable!()
    }

    async fn keys(&self, _: &str, _: Option<&str>, _: usize) -> StoreResult<Vec<StoredKey>> {
        unreachable!()
    }

    async fn delete_key(&self, _: &str, _: &str) -> StoreResult<bool> {
        unreachable!()
    }

    async fn take_renewal_lease(&self, _: &str, _: Duration) -> StoreResult<bool> {
        unreachable!()
    }

    async fn release_renewal_lease(&self, _: &str) -> StoreResult<()> {
        unreachable!()
    }

    async fn use_nonce(&self, _: &str, _: &str, _: UnixMs) -> StoreResult<bool> {
        unreachable!()
    }
}

#[async_trait]
impl WebhookStore for FakeStore {
    async fn due_deliveries(&self, _: UnixMs, _: &[String], _: usize) -> StoreResult<Vec<WebhookDelivery>> {
        unreachable!()
    }

    async fn postpone_delivery(&self, _: &WebhookDelivery, _: UnixMs) -> StoreResult<bool> {
        unreachable!()
    }

    async fn delete_delivery(&self, _: &WebhookDelivery) -> StoreResult<()> {
        unreachable!()
    }
}

/// Nobody else can write it, so it has no use for tags.
#[async_trait]
impl KeyringStore for FakeStore {
    fn use_keyring(&self, _: Arc<crate::keyring::Keyring>) {}

    async fn public_key(&self) -> StoreResult<Option<String>> {
        Ok(None)
    }

    async fn set_public_key(&self, key: &str) -> StoreResult<String> {
        Ok(key.to_owned())
    }

    async fn wrapped_keys(&self) -> StoreResult<Option<Vec<u8>>> {
        Ok(None)
    }

    async fn replace_wrapped_keys(&self, _: Option<Vec<u8>>, _: Vec<u8>) -> StoreResult<Vec<u8>> {
        unreachable!()
    }

    async fn encrypt_clear_rows(&self) -> StoreResult<()> {
        unreachable!()
    }

    async fn has_untagged_rows(&self) -> StoreResult<bool> {
        Ok(false)
    }

    async fn tag_untagged_rows(&self) -> StoreResult<u64> {
        Ok(0)
    }
}

#[async_trait]
impl ItemStore for FakeStore {
    async fn items(&self, _: Vec<ItemKey>) -> StoreResult<Vec<Option<Vec<u8>>>> {
        unreachable!()
    }

    async fn item_names(&self, _: &Ownership, _: ItemKind) -> StoreResult<Vec<String>> {
        Ok(Vec::new())
    }

    async fn put_item(&self, _: Item, _: Put) -> StoreResult<PutOutcome> {
        unreachable!()
    }

    async fn take_item(&self, _: ItemKey) -> StoreResult<Option<Vec<u8>>> {
        unreachable!()
    }

    async fn delete_grants(&self, _: &str, _: &str) -> StoreResult<()> {
        Ok(())
    }
}

#[async_trait]
impl PlanStore for FakeStore {
    async fn plan(&self, _: RunId) -> StoreResult<Option<PlanState>> {
        unreachable!()
    }

    async fn discard_plan(&self, _: RunId) -> StoreResult<Option<PlanState>> {
        unreachable!()
    }

    async fn open_plans(&self, _: &Scope, _: Option<RunId>, _: usize) -> StoreResult<Vec<PlanSummary>> {
        unreachable!()
    }
}

#[async_trait]
impl NoteStore for FakeStore {
    async fn notes(&self, _: &str, _: NoteKind, _: Vec<String>) -> StoreResult<Vec<Note>> {
        Ok(Vec::new())
    }

    async fn put_notes(&self, _: &str, _: NoteKind, _: Vec<Note>, _: NoteRoom) -> StoreResult<()> {
        Ok(())
    }
}

#[async_trait]
impl ArtifactStore for FakeStore {
    async fn append_chunk(&self, _: &Draft, _: u64, _: Bytes) -> StoreResult<Appended> {
        unreachable!()
    }

    async fn publish_artifact(&self, _: StoredArtifact) -> StoreResult<bool> {
        unreachable!()
    }

    async fn artifacts(&self, _: &[ArtifactId]) -> StoreResult<Vec<StoredArtifact>> {
        unreachable!()
    }

    async fn artifacts_of(&self, _: &Ownership, _: usize) -> StoreResult<Vec<StoredArtifact>> {
        unreachable!()
    }

    async fn artifact_chunk(&self, _: ArtifactId, _: u64) -> StoreResult<Option<Bytes>> {
        unreachable!()
    }

    async fn delete_artifact(&self, _: ArtifactId) -> StoreResult<()> {
        unreachable!()
    }

    async fn purge_deleted(&self) -> StoreResult<()> {
        unreachable!()
    }
}
