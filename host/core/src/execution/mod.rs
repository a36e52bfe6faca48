//! One run on this process, from when it is accepted or adopted until it ends, pauses or is handed over.
//!
//! The [`Ledger`] holds the run's state. The guest reaches it through its imports, each call through the broker's
//! context, and the supervisor watches from outside the guest's thread.

mod apply;
mod audit;
mod caller;
mod check;
mod check_state;
mod clock;
mod connections;
mod context;
mod decisions;
mod finish;
mod guest;
mod imports;
mod known;
mod ledger;
mod offers;
mod output;
mod phase;
mod replay;
mod session;
mod signals;
mod store_end;
mod supervisor;
#[cfg(test)]
mod tests;
mod writer;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use self::audit::RunAudit;
pub use self::caller::current as current_caller;
use self::context::RunCalls;
use self::finish::Finisher;
pub use self::guest::{Guest, SuspendedGuest};
use self::ledger::Ledger;
pub use self::offers::Taken;
pub use self::phase::Exit;
use self::phase::Phase;
pub use self::replay::{Replay, replay};
use self::signals::SignalReader;
pub use self::supervisor::Admission;
use self::supervisor::{Supervised, Supervisor};
pub use self::writer::Claim;
use self::writer::JournalWriter;
use crate::artifacts::DownloadLinks;
use crate::audit::{EntryQuota, EntryReservation};
use crate::journal::{EventCursor, Journal, RunHeader, RunView, SentEvents};
use crate::keyring::Keyring;
use crate::model::actor::Actor;
use crate::model::run::{Answer, Call, CallId, RunEvent, RunId};
use crate::model::stop::StopSignal;
use crate::pool::{Pool, audit_quota_of};
use crate::ports::hooks::HookSender;
use crate::ports::observer::Observer;
use crate::ports::sandbox::Sandbox;
use crate::ports::store::{Step, Store, StoreResult, StoredRun};
use crate::recorder::{Receipt, Recorder};
use crate::tenants::{Caller, Directory, Tenant};

/// What executions use of their process.
pub struct Resources {
    pub sandbox: Arc<dyn Sandbox>,
    pub store: Arc<dyn Store>,
    pub keyring: Arc<Keyring>,
    pub downloads: DownloadLinks,
    pub recorder: Recorder,
    pub directory: Arc<Directory>,
    pub hooks: Arc<dyn HookSender>,
    pub observer: Arc<dyn Observer>,
    pub pool: Pool,
    /// Raised when queued runs should be left to another process.
    pub handing_over: CancellationToken,
}

impl Resources {
    pub fn audit_quota(&self, tenant: &Tenant) -> EntryQuota {
        audit_quota_of(tenant, self.directory.has_several_tenants(), &self.recorder)
    }

    /// `None` if the run kept no journal. A large one waits for memory.
    pub async fn load_journal(&self, id: RunId, stored: &StoredRun) -> StoreResult<Option<Journal>> {
        let permit = self.pool.documents.reserve(&stored.owner.tenant, stored.bytes).await;
        let chunks = self.store.journal(id).await?;
        Ok(permit.run(move || Journal::read(&chunks)).await?)
    }
}

/// The runner's handle on a run.
pub struct Execution {
    pub header: Arc<RunHeader>,
    pub tenant: Arc<Tenant>,
    pub stop: Arc<StopSignal>,
    /// Raised once the run is no longer this process's to answer for.
    pub exited: CancellationToken,
    pub signals: SignalReader,
    resources: Arc<Resources>,
    ledger: Arc<Ledger>,
    calls: Arc<RunCalls>,
    suspended: Mutex<Option<SuspendedGuest>>,
}

impl Execution {
    /// `claim` is for a run that was stored before.
    pub fn new(
        resources: Arc<Resources>,
        caller: &Caller,
        journal: Journal,
        claim: Option<Claim>,
        reservation: Option<EntryReservation>,
    ) -> Arc<Self> {
        let (header, tenant, stop) = (journal.header.clone(), caller.tenant.clone(), Arc::<StopSignal>::default());
        let (memory, meter) = resources.pool.open_run(&tenant.name, header.principal.subject.as_deref(), stop.clone());
        let reservation = reservation.unwrap_or_else(|| {
            let open_calls = journal.calls().iter().filter(|call| call.settlement.is_none()).count() as u64;
            let has_ended = claim.is_some_and(|claim| claim.billed.is_some());
            resources.audit_quota(&tenant).reserved_earlier(open_calls + u64::from(!has_ended))
        });
        let audit = RunAudit::new(header.clone(), resources.recorder.clone(), reservation);
        let writer = JournalWriter::new(
            journal,
            claim,
            resources.recorder.clone(),
            memory.clone(),
            stop.clone(),
            tenant.clone(),
        );
        let ledger = Arc::new(Ledger::new(writer, audit, memory, stop.clone(), resources.keyring.clone()));
        Self::of(Arc::new(RunCalls::new(ledger, caller, resources, meter)), claim.is_some())
    }

    /// For a paused run that has been claimed again. `None` if its guest cannot go on, and it must be replayed.
    pub fn reclaim(suspended: SuspendedGuest, fence: u64, caller: &Caller) -> Option<(Arc<Self>, Guest)> {
        suspended.reclaim(fence, caller).map(|(calls, guest)| (Self::of(calls, true), guest))
    }

    fn of(calls: Arc<RunCalls>, may_have_signals: bool) -> Arc<Self> {
        let (ledger, resources) = (calls.ledger.clone(), calls.resources.clone());
        Arc::new(Self {
            signals: SignalReader::new(ledger.clone(), resources.clone(), may_have_signals),
            exited: CancellationToken::new(),
            header: ledger.header.clone(),
            tenant: calls.tenant.clone(),
            stop: ledger.stop.clone(),
            suspended: Mutex::default(),
            resources,
            ledger,
            calls,
        })
    }

    /// Takes the run through the queue and the sandbox, and to its end if it gets that far.
    pub async fn run(&self, admission: Admission) -> Exit {
        self.finish_after(self.supervisor().supervise(admission)).await
    }

    /// As [`Self::run`], with the guest that [`Self::reclaim`] gave.
    pub async fn resume(&self, guest: Guest) -> Exit {
        self.finish_after(self.supervisor().resume(guest)).await
    }

    /// The guest of a run that has just paused.
    pub fn take_suspended(&self) -> Option<SuspendedGuest> {
        self.suspended.lock().take()
    }

    fn supervisor(&self) -> Supervisor<'_> {
        Supervisor::new(&self.resources, &self.calls, &self.signals, &self.suspended)
    }

    async fn finish_after(&self, script: impl Future<Output = Supervised>) -> Exit {
        let finisher = Finisher::new(&self.calls, &*self.resources.observer);
        match script.await {
            Ok(script) => finisher.finish(script).await,
            Err(exit) => *exit,
        }
    }

    /// Undoes the writes of a run that ended earlier.
    pub async fn undo(&self, actor: &Actor) -> Exit {
        Finisher::new(&self.calls, &*self.resources.observer).undo_ended(actor).await
    }

    /// The run as it stands, uncut.
    pub fn view(&self) -> RunView {
        self.ledger.lock().view()
    }

    pub fn whole_call(&self, id: CallId) -> Option<Call> {
        self.ledger.lock().writer.journal.whole_call(id)
    }

    /// Stores the run if its script has been going for this long, and nothing else has stored it.
    pub fn store_if_older(&self, age: Duration) {
        let state = &mut *self.ledger.lock();
        if state.phase == Phase::Running && !state.writer.journal.is_stored() && state.writer.clock.elapsed() >= age {
            state.writer.save_header();
        }
    }

    /// Raised whenever there may be new events, and when a call begins to wait. They last as long as the journal does.
    pub fn changes(&self) -> (Arc<Notify>, Arc<Notify>) {
        let journal = &self.ledger.lock().writer.journal;
        (journal.changed.clone(), journal.began_waiting.clone())
    }

    /// Whether the call waits in memory, and not in the store.
    pub fn is_offered(&self, call: CallId) -> bool {
        self.ledger.lock().is_offered(call)
    }

    /// Gives a call that waits in memory its result.
    pub fn take_result(&self, call: CallId, answer: &Answer) -> Taken {
        self.ledger.take_result(call, answer)
    }

    /// Hands the store the calls that wait in memory.
    pub fn store_offers(&self) {
        let mut state = self.ledger.lock();
        if state.phase.is_in_script() {
            state.store_offers();
        }
    }

    /// Whether the caller of a streamed run has reason to come back for it.
    pub fn outlives_its_stream(&self) -> bool {
        let state = self.ledger.lock();
        self.header.request.idempotency.is_some()
            || state.writer.journal.was_acknowledged()
            || state.open.values().any(|tracked| tracked.offer.is_some())
    }

    /// As [`Journal::events`], with whether the cursor has reached the end. A run's end is read from the store.
    pub fn events(
        &self,
        cursor: &mut EventCursor,
        sent: &mut SentEvents,
        room: usize,
    ) -> Result<(Vec<RunEvent>, bool), usize> {
        let state = self.ledger.lock();
        let (journal, status) =
            (&state.writer.journal, Some(state.phase.status()).filter(|status| !status.has_ended()));
        let events = journal.events((cursor, sent), room, status, |call| state.answers.contains_key(&call))?;
        Ok((events, journal.is_read_by(cursor)))
    }

    pub fn was_acknowledged(&self) -> bool {
        self.ledger.lock().writer.journal.was_acknowledged()
    }

    /// Stores a run whose caller is about to be told to come back for it.
    pub fn acknowledge(&self) -> Option<Receipt> {
        self.ledger.lock().acknowledge()
    }

    /// Hands the store all of the journal that it lacks.
    pub fn save(&self, step: Step) -> Receipt {
        self.ledger.lock().writer.save(step)
    }
}
