//! Runs, their journals and leases, sessions and usage.
//!
//! A run that has not ended is owned by one live node, or by none while it is paused or waits to be adopted. Each
//! change of owner raises its fence, and a save with an older fence does nothing.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use jiff::civil::Date;
use serde::Serialize;

use super::StoreResult;
use crate::Json;
use crate::model::audit::{Horizon, Segment};
use crate::model::limits::MIB;
use crate::model::policy::Target;
use crate::model::request::Idempotency;
use crate::model::run::{Answer, CallId, ErrorKind, Run, RunId, RunStatus, WaitsFor};
use crate::model::time::UnixMs;
use crate::signature::sha256_hex;

/// The fence of a run that has never changed hands.
pub const FIRST_FENCE: u64 = 1;

#[async_trait]
pub trait RunStore: Send + Sync {
    /// Applies a batch in order, and returns once it is on disk. A batch that failed is sent again unchanged before any
    /// other. If it turns out to have been applied, it is not applied twice, and the first answer is given again.
    async fn commit(&self, batch: &Arc<Batch>) -> StoreResult<Committed>;

    /// Keeps this node alive for `lease` from now, by the database's clock.
    /// Returns each run that it owns, with the count of its signals.
    async fn heartbeat(&self, lease: Duration) -> StoreResult<Vec<(RunId, u64)>>;

    /// Gives up this node's runs at once.
    async fn retire(&self) -> StoreResult<()>;

    /// The runs that need an owner, in order of id: queued or running with none, or in any status with a dead one.
    /// Those of the tenants in `except` are left out, unless they have been cancelled.
    async fn orphans(&self, except: &[String], after: Option<RunId>, limit: usize) -> StoreResult<Vec<RunId>>;

    /// Takes a run that needs an owner, or is this node's already, and returns its new fence.
    async fn claim(&self, run: RunId) -> StoreResult<Option<u64>>;

    /// As [`claim`](Self::claim), for a run that has ended and that no other live node is undoing.
    async fn claim_ended(&self, run: RunId) -> StoreResult<Option<u64>>;

    /// Leaves a run that this node has claimed for another to adopt.
    async fn release(&self, run: RunId) -> StoreResult<()>;

    /// It costs the same however large the run is.
    async fn run(&self, run: RunId) -> StoreResult<Option<StoredRun>>;

    /// What [`RunEnd::document`] or [`Save::cut`] gave.
    async fn document(&self, run: RunId, form: DocumentForm) -> StoreResult<Option<Vec<u8>>>;

    /// Its chunks, in the order that they were saved. Empty for a run that kept none.
    async fn journal(&self, run: RunId) -> StoreResult<Vec<Vec<u8>>> {
        self.journal_from(run, 0, u64::MAX).await
    }

    /// The chunks from number `first` on, up to the one that takes them past `bytes`.
    async fn journal_from(&self, run: RunId, first: u64, bytes: u64) -> StoreResult<Vec<Vec<u8>>>;

    /// The current status and the summary of each run, newest id first.
    async fn runs(&self, query: &RunQuery) -> StoreResult<Vec<(RunStatus, Json)>>;

    /// The runs that have not ended and that an erasure may cover, in order of id.
    async fn unfinished_runs(
        &self,
        target: &Erasure,
        after: Option<RunId>,
        limit: usize,
    ) -> StoreResult<Vec<UnfinishedRun>>;

    /// Reads the count and what it counts in one snapshot.
    async fn signals(&self, run: RunId) -> StoreResult<Signals> {
        self.signals_after(run, 0).await
    }

    /// As [`signals`](Self::signals), without the answers among the first `seen`.
    async fn signals_after(&self, run: RunId, seen: u64) -> StoreResult<Signals>;

    /// The calls that have their answers, with the size of each.
    async fn answered(&self, run: RunId) -> StoreResult<Vec<(CallId, usize)>> {
        self.answered_after(run, 0).await
    }

    /// As [`answered`](Self::answered), without those among the run's first `seen` signals.
    async fn answered_after(&self, run: RunId, seen: u64) -> StoreResult<Vec<(CallId, usize)>>;

    /// Marks a call that waits for its result as claimed, and returns its tool and the digest of its arguments.
    /// `None` if it does not wait, or was claimed before.
    async fn claim_call(&self, run: RunId, call: CallId) -> StoreResult<Option<(String, String)>>;

    /// Leaves a run for whoever next asks [`take_unreported`](Self::take_unreported) with this owner and name.
    async fn mark_unreported(&self, run: RunId, owner: &Ownership, name: &str) -> StoreResult<()>;

    /// Unmarks up to `limit` runs, and returns them, oldest first. Where there are none, it only reads.
    async fn take_unreported(&self, owner: &Ownership, name: &str, limit: usize) -> StoreResult<Vec<RunId>>;

    /// Gives a pending call its answer, unless it has one. That is a signal, and a paused run becomes queued.
    /// A call whose time is up takes only [`Answer::Expired`], and counts as having that.
    async fn answer(&self, run: RunId, call: CallId, expected: WaitsFor, answer: &Answer)
    -> StoreResult<AnswerOutcome>;

    /// As [`answer`](Self::answer) for each call. If one does not wait, or has an answer that this one does not
    /// [repeat](Answer::repeats), nothing changes.
    async fn answer_all(
        &self,
        run: RunId,
        calls: &[CallId],
        expected: WaitsFor,
        answer: &Answer,
    ) -> StoreResult<Vec<AnswerOutcome>>;

    /// What [`answer`](Self::answer) would return now. It changes nothing, so the answer can be audited first.
    async fn preview_answer(&self, run: RunId, call: CallId, expected: WaitsFor) -> StoreResult<AnswerOutcome>;

    /// Marks a run that has not ended as cancelled by its caller. That is a signal, and a paused run becomes queued.
    async fn request_cancel(&self, run: RunId) -> StoreResult<()>;

    /// Calls that wait for a decision, by run and call id. A page of large calls has fewer than `limit`.
    async fn approvals(&self, scope: &Scope, after: Option<(RunId, CallId)>, limit: usize)
    -> StoreResult<ApprovalPage>;

    /// Calls with no answer whose time is up.
    async fn overdue(&self, now: UnixMs, limit: usize) -> StoreResult<Vec<OverdueCall>>;

    /// Whether an owner's sessions, artifacts and unfinished runs come to at most `bytes`.
    async fn stores_at_most(&self, owner: &Ownership, bytes: u64) -> StoreResult<bool>;

    /// What a subject stores that cannot be evicted.
    async fn kept_bytes(&self, owner: &Ownership) -> StoreResult<u64>;

    /// What a subject's ended runs come to. It reads a row for each.
    async fn evictable_bytes(&self, owner: &Ownership) -> StoreResult<u64>;

    /// As [`evict`](Self::evict) for one subject's runs, until `excess` bytes are free or none is left.
    async fn evict_of_subject(&self, owner: &Ownership, excess: u64) -> StoreResult<()>;

    async fn session(&self, owner: &Ownership, name: &str) -> StoreResult<Vec<(String, Json)>>;

    /// The digests of the targets that a session knows.
    async fn known_targets(&self, owner: &Ownership, session: &str) -> StoreResult<Vec<String>>;

    /// In order of day, tenant and subject.
    async fn usage(&self, query: &UsageQuery) -> StoreResult<Vec<UsageRow>>;

    /// Counts a run against a rate on all replicas, and returns the count in this window. Need not be durable.
    async fn count_start(&self, counter: &str, window: UnixMs) -> StoreResult<u64>;

    /// Deletes a tenant's oldest ended runs until it stores at most `bytes`, and returns what it stores then.
    /// Their idempotency keys stay until the runs would have expired.
    async fn evict(&self, tenant: &str, bytes: u64) -> StoreResult<u64>;

    /// Deletes what an end that [dropped its journal](RunEnd::drops_journal) has left of it.
    async fn delete_dropped_journal(&self, run: RunId) -> StoreResult<()>;

    /// For a large run that is gone to readers, but still has something to erase.
    async fn owner_of_partly_deleted(&self, run: RunId) -> StoreResult<Option<Ownership>>;

    /// Whether there is anything to erase.
    async fn holds(&self, target: &Erasure) -> StoreResult<bool>;

    /// Whether there was anything to erase. The audit log and usage totals stay. A run of an erased tenant or subject that
    /// was made before the erasure and is saved after it is billed and not kept.
    async fn erase(&self, target: &Erasure) -> StoreResult<bool>;

    /// The tenant and the [`erased_name`] of each subject that has been erased since a time, with when.
    async fn erased_subjects(&self, since: UnixMs) -> StoreResult<Vec<(String, String, UnixMs)>>;

    /// Deletes a bounded part of what has expired, and returns whether more remains.
    async fn sweep(&self, retention: &Retention) -> StoreResult<bool>;
}

/// One group commit.
#[derive(Debug)]
pub struct Batch {
    /// Counts from 1 for each node.
    pub number: u64,
    pub saves: Vec<Save>,
    pub audit: Option<Segment>,
}

#[derive(Clone, Debug, Default)]
pub struct Committed {
    /// One for each save.
    pub saved: Vec<Saved>,
    /// The bytes of runs, journals and sessions that each tenant of the batch now stores.
    pub stored_bytes: Vec<(String, u64)>,
}

/// One step of one run. It is applied whole or not at all, but for [`Step::Pause`].
#[derive(Debug)]
pub struct Save {
    pub run: RunId,
    pub owner: Ownership,
    /// For the first save of a run, which makes this node its owner.
    pub new: Option<NewRun>,
    pub fence: u64,
    /// Replaces the summary.
    pub summary: Json,
    /// Appended to the journal.
    pub journal: Option<Bytes>,
    /// What the [`Step::Stage`] saves straight before this one carry. If the store lacks any, this one writes it all.
    pub staged_bytes: usize,
    /// Calls that began to wait.
    pub pending: Vec<PendingCall>,
    pub learned: Option<Learned>,
    /// Added to those that the run has.
    pub terms: Vec<Term>,
    pub step: Step,
    /// If the run pauses or ends, that leaves a [`WebhookDelivery`](super::WebhookDelivery).
    pub calls_webhook: bool,
    /// The run as `GET` shows it, where that is much smaller than what it is made from. It lasts until the next save.
    pub cut: Option<Vec<u8>>,
    /// `None` for a save that is small and must not be refused.
    pub quota: Option<Quota>,
}

impl Save {
    /// Gives the saves that are to go before this one, with all but the first piece of its journal and its document.
    ///
    /// One with no quota has none: it must not be refused, and may replace a document that is still being read.
    pub fn stage(&mut self) -> Vec<Self> {
        if self.quota.is_none() {
            return Vec::new();
        }
        let document = if let Step::End(end) = &self.step { Some(&end.document) } else { None };
        let wholes = [(PieceKind::Journal, self.journal.as_ref()), (PieceKind::Document, document)];
        let save_bytes = wholes.iter().map(|(_, whole)| whole.map_or(0, Bytes::len)).sum();
        let mut saves = Vec::new();
        for (kind, whole) in wholes.into_iter().filter_map(|(kind, whole)| Some((kind, whole?))) {
            for index in 1..whole.len().div_ceil(PIECE_BYTES) {
                let piece = Piece { kind, whole: whole.clone(), index, save_bytes };
                let staged_bytes = self.staged_bytes;
                self.staged_bytes += piece.content().len();
                saves.push(Self {
                    run: self.run,
                    owner: self.owner.clone(),
                    new: self.new.clone(),
                    fence: self.fence,
                    summary: Json::null(),
                    journal: None,
                    staged_bytes,
                    pending: Vec::new(),
                    learned: None,
                    terms: Vec::new(),
                    step: Step::Stage(piece),
                    calls_webhook: false,
                    cut: None,
                    quota: self.quota,
                });
            }
        }
        saves
    }
}

/// What a tenant may have in the store.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quota {
    pub storage_bytes: u64,
    /// Past this many runs with a pending call, another run's is stored with [`Answer::TooManyPaused`].
    pub max_paused: u64,
    /// The same two, for each subject.
    pub subject_storage_bytes: Option<u64>,
    pub subject_max_paused: Option<u64>,
}

impl Quota {
    /// Enough for a run that was admitted under the quota to store a session and a short journal.
    const GRACE_BYTES: u64 = 2 << 20;

    /// Past this, saves are refused.
    pub fn ceiling(self) -> u64 {
        self.storage_bytes.saturating_add(Self::GRACE_BYTES)
    }

    /// As [`Self::ceiling`], for what one subject [keeps](RunStore::kept_bytes).
    pub fn subject_ceiling(self) -> Option<u64> {
        self.subject_storage_bytes.map(|bytes| bytes.saturating_add(Self::GRACE_BYTES))
    }

    /// An owner who stores no more than this is not the one who filled the quota.
    pub fn small_share(self) -> u64 {
        (self.storage_bytes / 100).max(64 << 10)
    }

    /// Past this, even the saves of such an owner are refused.
    pub fn ceiling_for_small_shares(self) -> u64 {
        self.ceiling().saturating_add((self.storage_bytes / 10).max(Self::GRACE_BYTES))
    }
}

/// Where there was no room for a save.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, serde::Deserialize, thiserror::Error)]
pub enum Shortage {
    #[error("the service's store has no room for it")]
    Disk,
    #[error("it does not fit in the tenant's storage_mb, or in the subject's")]
    Quota,
    #[error("with what other runs have stored meanwhile, the session would pass its limits")]
    Session,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DocumentForm {
    Whole,
    Cut,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Ownership {
    pub tenant: String,
    pub subject: Option<String>,
}

/// What stands for a subject in the record of its erasure, which must not keep its id.
pub fn erased_name(subject: &str) -> String {
    sha256_hex(subject.as_bytes())
}

#[derive(Clone, Debug)]
pub struct NewRun {
    pub created: UnixMs,
    /// Private to the tenant and subject. It lasts until the run is erased or expires.
    pub idempotency: Option<Idempotency>,
    pub session: Option<String>,
    /// The preview whose plan it applies. Unless that is open, the save is [`Saved::Lost`].
    pub applies: Option<RunId>,
}

#[derive(Debug)]
pub enum Step {
    /// The node keeps the run, in this status.
    Continue(RunStatus),
    /// The run pauses and has no owner, unless it has had more signals than these.
    Pause { signals_seen: u64 },
    /// The run has no owner, and its unanswered calls no longer wait.
    End(Box<RunEnd>),
    /// The run's request was refused, and it is deleted with its idempotency key. If it has had a signal, somebody knows
    /// of it, and it is left for adoption instead. As a first save, this only looks the key up.
    Discard,
    /// Stores a piece of a later save, and nothing else, so that no one transaction is long. Readers see none of it
    /// until that save is in, and any other save deletes it.
    Stage(Piece),
}

/// Journals and documents are stored in pieces of this size. Those of older stores may be larger.
pub const PIECE_BYTES: usize = MIB;

#[derive(Debug)]
pub struct Piece {
    pub kind: PieceKind,
    /// The chunk or document that it is a piece of.
    pub whole: Bytes,
    /// Never 0: the first piece comes with the save itself.
    pub index: usize,
    /// What the save's journal and document come to together.
    pub save_bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PieceKind {
    Journal,
    Document,
}

impl Piece {
    pub fn content(&self) -> &[u8] {
        self.whole.chunks(PIECE_BYTES).nth(self.index).unwrap_or_default()
    }
}

/// A run that was claimed after its end, to undo it, ends again.
#[derive(Debug)]
pub struct RunEnd {
    pub status: RunStatus,
    pub ended: UnixMs,
    pub document: Bytes,
    pub session: Option<SessionCommit>,
    /// Added to the usage of the day of `ended`.
    pub bill: Bill,
    pub plan: Option<super::NewPlan>,
    /// Drops the journal, whose end could not be stored. A large one still takes its room until it is
    /// [deleted](RunStore::delete_dropped_journal). Such a save may be `new` for a run that is stored already.
    pub drops_journal: bool,
}

/// Something that a run can be found by.
#[derive(Clone, Debug)]
pub enum Term {
    Session(String),
    Label(String, String),
    Tool(String),
    Error(ErrorKind),
}

/// Targets that a session knows from now on.
#[derive(Debug)]
pub struct Learned {
    pub session: String,
    pub digests: Vec<String>,
}

/// What is kept of a pending call beside its reason.
#[derive(Clone, Debug, Default, PartialEq, Serialize, serde::Deserialize)]
#[serde(default)]
pub struct PendingDetails {
    pub unknown_targets: Vec<Target>,
    pub undo_on_failure: bool,
    /// A client has taken it on to make the call.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub claimed: bool,
}

/// It also keeps the session from expiring.
#[derive(Debug)]
pub struct SessionCommit {
    pub name: String,
    /// `None` removes the key. A key may hold any character, NUL included.
    pub writes: Vec<(String, Option<Json>)>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Bill {
    pub runs: u64,
    pub fuel: u64,
    pub tool_calls: u64,
    /// The calls that left the service.
    pub sent_calls: u64,
}

impl Bill {
    pub fn of(run: &Run) -> Self {
        let sent_calls = run.calls.iter().filter(|call| call.status.was_sent()).count() as u64;
        Self { runs: 1, fuel: run.usage.fuel, tool_calls: run.usage.tool_calls, sent_calls }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, serde::Deserialize)]
pub enum Saved {
    Done,
    /// The run was not paused or discarded, because of a signal. The rest was applied.
    Signalled,
    /// The fence is stale, or the run was erased. Nothing was applied.
    Lost,
    /// The idempotency key belongs to another run. Nothing was applied, but a repeat of its request is a signal to it.
    Duplicate {
        run: RunId,
        fingerprint: String,
    },
    /// The idempotency key belongs to a run that was evicted. Nothing was applied.
    Evicted {
        fingerprint: String,
    },
    /// Nothing was applied. Unless it is for its session, the run can store no more of its journal.
    Refused(Shortage),
}

#[derive(Clone, Debug)]
pub struct StoredRun {
    pub owner: Ownership,
    pub status: RunStatus,
    /// False if the row was changed in the database. Nothing of such a run may be shown or obeyed.
    pub is_authentic: bool,
    pub is_cancelled: bool,
    /// It comes from a backup that was taken before it ended.
    pub is_restored: bool,
    pub journal_chunks: u64,
    pub signals: u64,
    /// How many processes died while they were running it.
    pub crashes: u64,
    /// `None` if it is damaged.
    pub summary: Option<Json>,
    /// Of all that is stored for the run.
    pub bytes: u64,
    /// Of its documents, where it has them.
    pub whole_bytes: Option<u64>,
    pub cut_bytes: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnfinishedRun {
    pub run: RunId,
    /// False if only its journal can tell: earlier builds did not store a run's session on its row.
    pub is_covered: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PendingCall {
    pub call: CallId,
    pub waits_for: WaitsFor,
    pub tool: String,
    pub arguments: Json,
    pub reason: Option<String>,
    pub details: PendingDetails,
    pub created: UnixMs,
    pub expires: UnixMs,
}

#[derive(Clone, Debug)]
pub struct PendingApproval {
    pub run: RunId,
    pub owner: Ownership,
    pub call: PendingCall,
}

#[derive(Clone, Debug, Default)]
pub struct ApprovalPage {
    pub items: Vec<PendingApproval>,
    /// The `after` of the next page, if more follows.
    pub next: Option<(RunId, CallId)>,
}

#[derive(Clone, Debug)]
pub struct OverdueCall {
    pub run: RunId,
    pub tenant: String,
    pub call: CallId,
    pub waits_for: WaitsFor,
    pub tool: String,
}

/// What others have told a run.
#[derive(Clone, Debug, Default)]
pub struct Signals {
    pub count: u64,
    pub cancel: bool,
    /// In the order that they were given.
    pub answers: Vec<(CallId, Answer)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum AnswerOutcome {
    Now {
        tool: String,
        /// The [digest](crate::keyring::Keyring::digest) of the arguments that the call waits with.
        digest: String,
    },
    /// With this answer, which stands. Answers outlive the end of their run.
    Already(Answer),
    /// The run has no such call that waits for this kind of answer.
    NotWaiting,
}

/// Whose data a query covers. `None` is everyone's.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub tenant: Option<String>,
    pub subject: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct RunQuery {
    pub scope: Scope,
    pub status: Option<RunStatus>,
    /// When the run was made. Both ends are included.
    pub from: Option<UnixMs>,
    pub to: Option<UnixMs>,
    /// A run must have them all. The search starts from the first, so that should be the rarest.
    pub terms: Vec<Term>,
    pub before: Option<RunId>,
    pub limit: usize,
}

#[derive(Clone, Debug, Default)]
pub struct UsageQuery {
    pub scope: Scope,
    /// Both ends are included.
    pub from: Option<Date>,
    pub to: Option<Date>,
    pub by_subject: bool,
    /// Leaves out what deleted tenants used, which only the operator may see.
    pub without_deleted: bool,
    pub offset: usize,
    pub limit: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, utoipa::ToSchema)]
pub struct UsageRow {
    pub day: Date,
    pub tenant: String,
    /// Only when grouped by subject.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    pub runs: u64,
    pub fuel: u64,
    pub tool_calls: u64,
    /// The calls that left the service.
    pub sent_calls: u64,
}

#[derive(Clone, Debug)]
pub enum Erasure {
    Run(RunId),
    Session {
        owner: Ownership,
        name: String,
    },
    /// Its runs, sessions, artifacts and keys.
    Subject {
        tenant: String,
        subject: String,
    },
    /// Its runs, sessions, keys and settings.
    Tenant(String),
}

#[derive(Clone, Debug)]
pub struct Retention {
    /// For nonces, rate windows and dead nodes.
    pub now: UnixMs,
    /// Runs that ended, and sessions that were last used, before this.
    pub runs_before: UnixMs,
    pub audit_before: Horizon,
}
