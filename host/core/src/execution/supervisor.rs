//! Takes a run through the queue and the sandbox, and watches it from outside the guest's thread.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::Resources;
use super::clock::{millis, sleep_until};
use super::context::RunCalls;
use super::guest::{Guest, SuspendedGuest};
use super::ledger::Ledger;
use super::output::present_error;
use super::phase::{Exit, Phase};
use super::session::Session;
use super::signals::{STORE_RETRY, SignalReader};
use super::writer::out_of_room;
use crate::journal::{Ending, Entry, RunView};
use crate::model::run::{CallStatus, ErrorKind, RunStatus};
use crate::model::stop::Stop;
use crate::pool::{QueueTicket, Running, Worker};
use crate::ports::sandbox::Outcome;
use crate::ports::store::{Saved, Step, StoreResult};
use crate::{Refusal, RefusalCode};

/// Replay is bounded by the fuel in the journal. This only catches one that has gone astray, or is starved.
const REPLAY_GRACE: Duration = Duration::from_secs(60);

/// A run's place in the queue, and how long it may wait there.
pub struct Admission {
    pub ticket: QueueTicket,
    pub timeout: Option<Duration>,
}

/// A script that is over.
pub struct ScriptEnd {
    pub ending: Ending,
    pub session: Session,
}

impl From<Ending> for ScriptEnd {
    fn from(ending: Ending) -> Self {
        Self { ending, session: Session::default() }
    }
}

/// The error is how the run left this process before its script was over.
pub type Supervised = Result<ScriptEnd, Box<Exit>>;

enum Watched {
    /// The guest is gone. It has an outcome unless it was stopped.
    Ended(Option<Outcome>),
    Paused(Box<RunView>),
}

pub struct Supervisor<'a> {
    resources: &'a Resources,
    ledger: &'a Ledger,
    calls: &'a Arc<RunCalls>,
    signals: &'a SignalReader,
    /// Where the guest is left if the run pauses.
    suspended: &'a Mutex<Option<SuspendedGuest>>,
}

impl<'a> Supervisor<'a> {
    pub fn new(
        resources: &'a Resources,
        calls: &'a Arc<RunCalls>,
        signals: &'a SignalReader,
        suspended: &'a Mutex<Option<SuspendedGuest>>,
    ) -> Self {
        Self { resources, ledger: &calls.ledger, calls, signals, suspended }
    }

    pub async fn supervise(&self, admission: Admission) -> Supervised {
        if let Some(ending) = self.ending_in_journal() {
            return Ok(ending.into());
        }
        let worker = match self.wait_for_worker(admission).await {
            Ok(Some(worker)) => worker,
            Ok(None) => return self.stopped(),
            Err(refusal) => return Err(Box::new(self.withdraw(refusal).await)),
        };
        while let Err(error) = self.load_session().await {
            // A run that has been acknowledged waits for the store to come back.
            if !self.is_stored() {
                return Err(Box::new(Exit::Refused(error.into())));
            }
            if self.ledger.stop.is_set() {
                return self.stopped();
            }
            tokio::time::sleep(STORE_RETRY).await;
        }
        self.execute(Guest::start(self.calls, worker)).await
    }

    /// A run that a dead process left may have ended already, or be unable to go on.
    fn ending_in_journal(&self) -> Option<Ending> {
        let journal = &self.ledger.lock().writer.journal;
        let interrupted = |why: String| Some(Ending::Failed(ErrorKind::Interrupted.because(why)));
        if let Some(ending) = journal.ending() {
            return Some(ending.clone());
        }
        if let Some(write) = journal.calls().iter().find(|call| call.sending && call.status() == CallStatus::Running) {
            let (id, tool) = (write.id, &write.tool);
            return interrupted(format!("the service stopped during call {id} to {tool}, which may have taken effect"));
        }
        if journal.is_stored() && !journal.outlives_its_request() {
            return interrupted("the service stopped while the run was going on".into());
        }
        None
    }

    /// `None` if the run was stopped first.
    async fn wait_for_worker(&self, admission: Admission) -> Result<Option<Worker>, Refusal> {
        let (ledger, entered) = (self.ledger, Instant::now());
        let deadline = admission.timeout.and_then(|timeout| entered.checked_add(timeout));
        let can_move = ledger.lock().writer.journal.was_acknowledged();
        let mut granted = std::pin::pin!(admission.ticket.worker(ledger.stop.clone()));
        let worker = loop {
            self.signals.read().await;
            tokio::select! {
                biased;
                () = ledger.stop.raised() => return Ok(None),
                worker = &mut granted => break worker,
                () = ledger.wake_supervisor.notified() => {}
                () = self.resources.handing_over.cancelled(), if can_move => ledger.stop.set(Stop::HandOver),
                () = sleep_until(deadline) => {
                    let waited = entered.elapsed().as_millis();
                    return Err(RefusalCode::QueueTimeout.because(format!("no worker came free in {waited} ms")));
                }
            }
        };
        let mut state = ledger.lock();
        state.phase = Phase::Running;
        state.writer.journal.usage.queue_ms += millis(entered.elapsed());
        if state.writer.journal.is_stored() {
            state.writer.save(Step::Continue(RunStatus::Running));
        }
        Ok(Some(worker))
    }

    /// Frees the idempotency key of a run that never started, unless somebody has been given the run.
    async fn withdraw(&self, refusal: Refusal) -> Exit {
        if self.ledger.lock().writer.journal.was_acknowledged() {
            return Exit::Gone;
        }
        if self.is_stored() {
            let mut discarded = self.ledger.lock().writer.save(Step::Discard);
            if let Ok(Saved::Signalled | Saved::Lost) = discarded.first_try().await {
                return Exit::Gone;
            }
        }
        Exit::Refused(refusal)
    }

    /// Puts the session into the journal, unless it is there from before a pause.
    async fn load_session(&self) -> StoreResult<()> {
        let header = &self.ledger.header;
        let Some(name) = &header.request.session else { return Ok(()) };
        let is_session = |entry: &Entry| matches!(entry, Entry::Session(_));
        if !self.ledger.lock().writer.journal.entries().iter().any(is_session) {
            let values = self.resources.store.session(&header.owner(), name).await?;
            let has_targets = self.calls.tenant.sources.iter().any(|backend| backend.config.has_targets());
            let known =
                if has_targets { self.resources.store.known_targets(&header.owner(), name).await? } else { Vec::new() };
            let state = &mut *self.ledger.lock();
            state.writer.append(Entry::Session(values));
            if !known.is_empty() {
                state.writer.append(state.known.inherit(known));
            }
        }
        Ok(())
    }

    /// Goes on with the guest that was kept when the run paused.
    pub async fn resume(&self, guest: Guest) -> Supervised {
        {
            let state = &mut *self.ledger.lock();
            state.phase = Phase::Running;
            state.writer.clock.start();
            state.writer.save(Step::Continue(RunStatus::Running));
        }
        self.signals.notify();
        self.execute(guest).await
    }

    async fn execute(&self, mut guest: Guest) -> Supervised {
        let ledger = self.ledger;
        let outcome = match self.watch(&mut guest.running).await {
            Watched::Ended(outcome) => outcome,
            Watched::Paused(view) => {
                *self.suspended.lock() = guest.suspend();
                return Err(Box::new(Exit::Paused(*view)));
            }
        };
        // The sandbox reports running out of the day's fuel as it would the run's own.
        let outcome = outcome.filter(|outcome| !(ledger.stop.is_set() && matches!(outcome, Outcome::Failed(_))));
        let has_ended = !matches!(outcome, None | Some(Outcome::Halted));
        let end_calls = async {
            if has_ended {
                self.calls.settle_writes().await;
            }
            self.calls.cancel();
        };
        // No call may be sent while a long value waits to be read.
        let ((ending, session), ()) = tokio::join!(guest.host.close(outcome), end_calls);
        match ending {
            Some(ending) => Ok(ScriptEnd { ending, session }),
            None => self.stopped(),
        }
    }

    async fn watch(&self, guest: &mut Running<Outcome>) -> Watched {
        let (ledger, timeout_ms) = (self.ledger, self.ledger.header.limits.timeout_ms);
        let replay_deadline = Instant::now().checked_add(Duration::from_millis(timeout_ms) + REPLAY_GRACE);
        let deadline = || {
            let state = ledger.lock();
            state.deadline().or(replay_deadline.filter(|_| !state.is_excused() && state.phase != Phase::Blocked))
        };
        while !ledger.stop.is_set() {
            tokio::select! {
                biased;
                outcome = guest.output() => return Watched::Ended(outcome),
                () = ledger.stop.raised() => {}
                () = sleep_until(deadline()) => {
                    // An approved call may have moved it meanwhile.
                    if deadline().is_some_and(|deadline| deadline <= Instant::now()) {
                        ledger.fail(ErrorKind::Timeout.because(format!("the run took longer than its {timeout_ms} ms")));
                    }
                }
                () = ledger.wake_supervisor.notified() => {
                    tokio::select! {
                        biased;
                        () = self.signals.read() => {}
                        () = ledger.stop.raised() => {}
                    }
                }
                () = self.pause_is_due() => {
                    if let Some(view) = self.try_to_pause().await {
                        return Watched::Paused(Box::new(view));
                    }
                }
            }
        }
        if matches!(ledger.stop.reason(), Some(Stop::HandOver))
            && let Some(view) = self.try_to_pause().await
        {
            return Watched::Paused(Box::new(view));
        }
        guest.abort();
        Watched::Ended(guest.output().await)
    }

    /// A streamed run's results tend to come sooner than a pause could be stored, so it lingers for them.
    async fn pause_is_due(&self) {
        let (header, pool) = (&self.ledger.header, &self.resources.pool);
        let blocked = {
            let state = self.ledger.lock();
            let lingers = || header.request.streamed && state.waits_only_for_results();
            (state.phase == Phase::Blocked).then(|| (state.blocked_at, lingers()))
        };
        let linger = Duration::from_millis(pool.config.linger_ms.min(header.limits.pause_timeout_ms));
        match blocked {
            None => std::future::pending().await,
            Some((_, false)) => {}
            Some((since, true)) => tokio::select! {
                () = tokio::time::sleep_until(since + linger) => {}
                () = pool.wants_worker_of(&header.tenant, header.principal.subject.as_deref()) => {}
                () = self.resources.handing_over.cancelled() => {}
            },
        }
    }

    /// The store pauses the run only if no answer has come that this process has not seen.
    async fn try_to_pause(&self) -> Option<RunView> {
        let (ledger, signals_seen) = (self.calls.ledger.clone(), self.signals.seen());
        let bytes = {
            let state = ledger.lock();
            (state.phase == Phase::Blocked)
                .then(|| state.writer.journal.unsaved_bytes() + state.writer.journal.view_bytes())?
        };
        let permit = self.resources.pool.documents.reserve(&ledger.header.tenant, bytes as u64).await;
        let pause = move || {
            let state = &mut *ledger.lock();
            (state.phase == Phase::Blocked && matches!(ledger.stop.reason(), None | Some(Stop::HandOver))).then(|| {
                state.store_offers();
                state.writer.journal.push(Entry::Paused);
                let view = state.writer.current().view(RunStatus::Paused, |_| false);
                let cut = view.to_cut_bytes(state.writer.bytes);
                (view, state.writer.save_with(Step::Pause { signals_seen }, |save| save.cut = cut))
            })
        };
        let (view, receipt) = permit.run(pause).await?;
        match receipt.eventually().await {
            Saved::Done => return Some(view),
            Saved::Signalled => self.signals.notify(),
            Saved::Refused(shortage) => self.ledger.stop.set(out_of_room(shortage)),
            Saved::Lost | Saved::Duplicate { .. } | Saved::Evicted { .. } => self.ledger.stop.set(Stop::Lost),
        }
        None
    }

    fn stopped(&self) -> Supervised {
        let failed = |kind: ErrorKind, why| Ending::Failed(kind.because(why));
        let state = &mut *self.ledger.lock();
        if let Some(Stop::HandOver) = self.ledger.stop.reason() {
            state.store_offers();
        }
        let writer = &mut state.writer;
        let ending = match self.ledger.stop.reason() {
            Some(Stop::Failed(error)) => Ending::Failed(present_error(error.clone(), &self.ledger.header.request.code)),
            Some(Stop::Cancelled) => Ending::Cancelled,
            Some(Stop::HandOver) if writer.journal.outlives_its_request() => {
                writer.journal.push(Entry::Acknowledged);
                writer.save(Step::Continue(RunStatus::Queued));
                return Err(Box::new(Exit::Gone));
            }
            Some(Stop::HandOver) => failed(ErrorKind::Interrupted, "the service stopped before the run ended"),
            // Ending it changes nothing in the store, but for the bill of a run that was erased.
            Some(Stop::Lost) => failed(ErrorKind::Interrupted, "the run was erased, or taken over by another replica"),
            None => failed(ErrorKind::Internal, "the host panicked; the service's log has the cause"),
        };
        Ok(ending.into())
    }

    fn is_stored(&self) -> bool {
        self.ledger.lock().writer.journal.is_stored()
    }
}
