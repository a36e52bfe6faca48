//! The imports of a live run. Each is replayed from the journal as far as that goes, and journalled from there on.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::{Mutex, MutexGuard};

use super::audit::AuditedCall;
use super::check_state::CheckState;
use super::clock::sleep_until;
use super::context::{RunCalls, WaitingCall};
use super::ledger::{Ledger, LedgerState};
use super::output::{OutputLimit, check_item};
use super::phase::Phase;
use super::session::Session;
use crate::broker::{CallContext, Purpose};
use crate::journal::{Ending, Entry, Playback};
use crate::keyring::Keyring;
use crate::mistakes::BRIEF_WAIT;
use crate::model::check::Check;
use crate::model::limits::{MAX_ARGUMENT_BYTES, MIB};
use crate::model::question::Question;
use crate::model::run::{
    CallId, CallStatus, Checked, ErrorKind, FailureCode, Finding, Level, Log, Output, RunError, ToolFailure,
};
use crate::model::text::{clip, head};
use crate::model::time::{iso, now_ms};
use crate::pool::{DailyFuel, SchedulerHandle};
use crate::ports::sandbox::{ClockReading, Event, Halt, Host, Outcome};
use crate::{Json, Refusal};

/// Filling this much memory in one instruction takes long enough to delay other runs.
const LARGE_GUEST_BYTES: u64 = 16 * MIB as u64;
/// A shallow stack and the pages of the snapshot that any run dirties.
const INSTANCE_BYTES: u64 = MIB as u64 / 2;
const MAX_WARNING_CHARS: usize = 1000;
/// After a tool's id, it asks for the result in its protocol's envelope.
const WHOLE: &str = "#whole";
/// After a tool's id and before a name, it asks for the result as an artifact.
pub const AS_ARTIFACT: &str = "#artifact=";
const MAX_TOOL_ID_CHARS: usize = 1024;
/// A loop that swallows `call_limit` errors must not be able to fill the audit log.
const MAX_AUDITED_PAST_LIMIT: usize = 100;

pub struct LiveHost {
    ledger: Arc<Ledger>,
    calls: Arc<RunCalls>,
    daily_fuel: DailyFuel,
    scheduler: Arc<SchedulerHandle>,
    /// Locked before the ledger, where both are.
    guest: Mutex<GuestState>,
}

/// What lasts only as long as one instance of the guest.
#[derive(Default)]
struct GuestState {
    playback: Playback,
    session: Session,
    output: OutputLimit,
    /// Calls that the journal left unsettled. They go on once the replay has caught up.
    resumable_calls: Vec<(CallId, String, Purpose, Vec<u8>)>,
    /// The first write, while the script is checked. In a task of its own, the next call could overtake it.
    first_write: Option<WaitingCall>,
    calls_past_limit: usize,
    memory_bytes: u64,
    stack_bytes: u64,
}

#[async_trait]
impl Host for LiveHost {
    async fn ask(&self, question: Question) -> Result<Result<Json, String>, Halt> {
        if let Some(answer) = self.enter()?.playback.answer(&question) {
            return Ok(answer);
        }
        // The script itself may ask the same later, and get another answer.
        if matches!(self.ledger.lock().check, CheckState::Asked) {
            let answer = tokio::time::timeout(BRIEF_WAIT, self.calls.broker.catalog.answer(&question)).await;
            return Ok(answer.unwrap_or_else(|_| Err("a backend has not listed its tools yet".into())));
        }
        // A question that the journal lacks may have to wait for a backend, and the deadline must cover that.
        self.start_clock(&mut self.ledger.lock());
        let answer = self.calls.broker.catalog.answer(&question).await;
        self.enter()?.playback.remember(question.clone(), answer.clone());
        self.ledger.lock().writer.append(Entry::Answered { question, answer: answer.clone() });
        Ok(answer)
    }

    async fn start_call(&self, tool: String, mut arguments: Vec<u8>) -> Result<Result<CallId, ToolFailure>, Halt> {
        let (_, purpose) = split_purpose(&tool);
        let (tool, digest) = identify(&self.calls.resources.keyring, &tool, &mut arguments);
        let call = {
            let (guest, state) = (&mut *self.enter()?, &mut *self.ledger.lock());
            let (journal, limit) = (&state.writer.journal, self.ledger.header.limits.tool_calls);
            if guest.playback.has_made_all_calls() && journal.usage.tool_calls >= limit {
                guest.calls_past_limit += 1;
                if guest.calls_past_limit <= MAX_AUDITED_PAST_LIMIT
                    && !guest.playback.is_replaying()
                    && state.audit.reservation.extend(1).is_ok()
                {
                    let status = CallStatus::NotSent;
                    state.audit.call(AuditedCall {
                        id: None,
                        actor: None,
                        tool,
                        status,
                        digest,
                        sent: None,
                        result: None,
                    });
                }
                return Ok(Err(past_call_limit(limit)));
            }
            if let Some(id) = guest.playback.call(journal, &tool, &digest).map_err(|how| self.diverge(&how))? {
                guest.resumable_calls.extend(state.unsettled(id).map(|_| (id, tool, purpose, arguments)));
                return Ok(Ok(id));
            }
            // Even a refused call takes an entry, so the run cannot go on.
            let spent = |refusal: Refusal| self.ledger.fail(ErrorKind::OutputLimit.because(refusal.detail));
            state.audit.reservation.extend(1).map_err(spent)?;
            state.open_call(tool, digest, purpose)
        };
        let id = call.id;
        self.catch_up();
        if let Some(call) = self.calls.begin(call, arguments) {
            // One that waits for anything else must go on: it may be compiling a schema that the check needs.
            let waits_for_check = {
                let state = self.ledger.lock();
                matches!(state.check, CheckState::Due) && state.open.get(&id).is_some_and(|it| it.has_reached_check)
            };
            let not_kept = if waits_for_check { self.guest.lock().first_write.replace(call) } else { Some(call) };
            not_kept.into_iter().for_each(|call| self.calls.go_on(call));
        }
        Ok(Ok(id))
    }

    async fn next_event(&self, timer_due: Option<u64>) -> Result<Event, Halt> {
        let replayed = self.enter()?.playback.event(&self.ledger.lock().writer.journal);
        if let Some(event) = replayed.map_err(|how| self.diverge(&how))? {
            return Ok(event);
        }
        self.catch_up();
        // A guest that waits has reported all that it is going to.
        if matches!(self.ledger.lock().check, CheckState::Asked) {
            self.ledger.end_check(None);
            self.release_first_write();
        }
        loop {
            let timer = {
                let (_guest, state) = (self.enter()?, &mut *self.ledger.lock());
                let event = if state.phase == Phase::Paused { None } else { take_event(state, timer_due) };
                self.ledger.set_blocked(state, event.is_none() && state.waits_only_for_answers());
                match (event, state.phase) {
                    (Some(event), _) => return Ok(event),
                    (None, _) => timer_due.and_then(|due| state.writer.clock.instant_of(due)),
                }
            };
            tokio::select! {
                () = self.ledger.wake_script.notified() => {}
                () = sleep_until(timer) => {}
            }
        }
    }

    fn read_clock(&self) -> Result<ClockReading, Halt> {
        if let Some(reading) = self.enter()?.playback.reading() {
            return Ok(reading);
        }
        let state = &mut *self.ledger.lock();
        self.start_clock(state);
        let reading @ ClockReading { unix_ms, running_ms } = state.writer.clock.read();
        if !state.writer.journal.repeats(reading) {
            state.writer.append(Entry::Clock { unix_ms, running_ms, times: 1 });
        }
        Ok(reading)
    }

    fn log(&self, level: Level, message: String) -> Result<(), Halt> {
        self.emit(Entry::Logged(Log { level, message, timestamp: iso(now_ms()) }))
    }

    fn output(&self, item: Output) -> Result<Result<(), String>, Halt> {
        match check_item(&item) {
            Ok(()) => self.emit(Entry::Output(item)).map(Ok),
            refused => Ok(refused),
        }
    }

    fn warn(&self, message: String) -> Result<(), Halt> {
        let _guest = self.enter()?;
        self.calls.warn_of_script(clip(&message, MAX_WARNING_CHARS));
        Ok(())
    }

    fn load(&self, key: String) -> Result<Option<Json>, Halt> {
        Ok(self.enter()?.session.load(&key))
    }

    fn store(&self, key: String, value: Option<String>) -> Result<Result<(), String>, Halt> {
        Ok(self.enter()?.session.store(key, value))
    }

    fn is_check_due(&self) -> bool {
        self.ledger.lock().check.ask()
    }

    async fn report(&self, suspects: String) -> Result<bool, Halt> {
        let goes_on = self.calls.take_report(suspects).await?;
        self.release_first_write();
        self.enter().map(|_| goes_on)
    }

    async fn grow(&self, total: u64, shared: u64) -> Result<(), Halt> {
        let own = total.saturating_sub(shared) + INSTANCE_BYTES;
        if own > LARGE_GUEST_BYTES {
            self.scheduler.move_to_slow_lane().await;
        }
        let more = raise(&mut self.enter()?.memory_bytes, own);
        self.ledger.memory.reserve(more).await;
        let (_guest, usage) = (self.enter()?, &mut self.ledger.lock().writer.journal.usage);
        raise(&mut usage.peak_memory_bytes, total);
        Ok(())
    }

    fn stack_reached(&self, bytes: u64) {
        self.ledger.memory.add(raise(&mut self.guest.lock().stack_bytes, bytes));
    }

    fn burn(&self, total: u64) -> Result<(), Halt> {
        let state = &mut *self.ledger.lock();
        // Up to the fuel that the journal shows, this is replayed work, which is neither billed nor timed again.
        if let new @ 1.. = raise(&mut state.writer.journal.usage.fuel, total) {
            self.start_clock(state);
            self.daily_fuel.draw(new).map_err(|spent| self.ledger.fail(ErrorKind::Fuel.because(spent)))?;
        }
        if self.ledger.stop.is_set() { Err(Halt) } else { Ok(()) }
    }

    fn add_cpu_time(&self, ns: u64) {
        self.scheduler.charge_for_other_process(ns);
    }

    fn should_yield(&self) -> bool {
        self.scheduler.should_yield()
    }
}

impl LiveHost {
    pub fn new(calls: Arc<RunCalls>, daily_fuel: DailyFuel, scheduler: Arc<SchedulerHandle>) -> Self {
        let ledger = calls.ledger.clone();
        let mut playback = Playback::of(&ledger.lock().writer.journal);
        let session = Session::new(playback.session.take().unwrap_or_default());
        Self {
            ledger,
            calls,
            daily_fuel,
            scheduler,
            guest: Mutex::new(GuestState { playback, session, ..Default::default() }),
        }
    }

    /// Lets go of what the guest held, and gives how the script ended by itself, if it did, with its session.
    pub async fn close(&self, outcome: Option<Outcome>) -> (Option<Ending>, Session) {
        let GuestState { playback, session, mut output, memory_bytes, stack_bytes, .. } =
            std::mem::take(&mut *self.guest.lock());
        self.ledger.memory.release(memory_bytes + stack_bytes);
        let (header, bytes) =
            (self.ledger.header.clone(), if let Some(Outcome::Returned(text)) = &outcome { text.len() } else { 0 });
        let read = move || outcome.and_then(|outcome| output.take_outcome(outcome, &header.request.code));
        let unread =
            |why| Some(Ending::Failed(ErrorKind::Overloaded.because(format!("the value was not read: {why}"))));
        let ending = self.calls.tenant.meter.run_on_text(bytes, read).await.unwrap_or_else(unread);
        let checked =
            |ending| playback.check_finished().map_or_else(|how| Ending::Failed(divergence(&how)), |()| ending);
        (ending.map(checked).map(|ending| self.as_finding(ending)), session)
    }

    /// The guest's state, unless the run has been stopped.
    fn enter(&self) -> Result<MutexGuard<'_, GuestState>, Halt> {
        if self.ledger.stop.is_set() { Err(Halt) } else { Ok(self.guest.lock()) }
    }

    fn diverge(&self, how: &str) -> Halt {
        self.ledger.fail(divergence(how))
    }

    fn start_clock(&self, state: &mut LedgerState) {
        if !matches!(state.phase, Phase::Blocked | Phase::Paused) && state.writer.clock.start() {
            self.ledger.wake_supervisor.notify_one();
        }
    }

    /// The replay has reached the end of the journal, so time runs and the calls that were cut short go on.
    fn catch_up(&self) {
        let resumable = std::mem::take(&mut self.guest.lock().resumable_calls).into_iter();
        let mut state = self.ledger.lock();
        self.start_clock(&mut state);
        let reopened: Vec<_> =
            resumable.map(|(id, tool, purpose, arguments)| (state.track(id, tool, purpose), arguments)).collect();
        drop(state);
        for (call, arguments) in reopened {
            self.calls.begin(call, arguments).into_iter().for_each(|call| self.calls.go_on(call));
        }
    }

    fn release_first_write(&self) {
        let first_write = self.guest.lock().first_write.take();
        first_write.into_iter().for_each(|call| self.calls.go_on(call));
    }

    /// For a run that only checks its script, a syntax error is one more finding.
    fn as_finding(&self, ending: Ending) -> Ending {
        match ending {
            Ending::Failed(error) if error.kind == ErrorKind::Syntax && self.ledger.header.check() == Check::Only => {
                self.ledger.end_check(Some(Checked { findings: vec![Finding::of(&error)], ..Checked::default() }));
                Ending::Completed(Json::null())
            }
            ending => ending,
        }
    }

    fn emit(&self, entry: Entry) -> Result<(), Halt> {
        let mut guest = self.enter()?;
        guest.output.count_item(entry.emitted().unwrap_or_default()).map_err(|error| self.ledger.fail(*error))?;
        if !guest.playback.has_emission() {
            self.ledger.lock().writer.append(entry);
        }
        Ok(())
    }
}

/// A timer that is due comes first, or a script that keeps making quick calls would never see it. Timers and calls then
/// take turns, so that a busy interval cannot hold back a result either.
fn take_event(state: &mut LedgerState, timer_due: Option<u64>) -> Option<Event> {
    let LedgerState { writer, undelivered, open, check, .. } = state;
    if check.ask() {
        return Some(Event::Check);
    }
    let woke = |entry: &Entry| if let Entry::Delivered(call) = entry { Some(*call) } else { None };
    let is_turn_of_calls =
        || !undelivered.is_empty() && writer.journal.entries().iter().rev().find_map(woke) == Some(None);
    if timer_due.is_some_and(|due| writer.clock.read().running_ms >= due) && !is_turn_of_calls() {
        writer.append(Entry::Delivered(None));
        return Some(Event::Timer);
    }
    let Some(call) = undelivered.pop_front() else {
        return (timer_due.is_none() && open.is_empty()).then_some(Event::Idle);
    };
    writer.append(Entry::Delivered(Some(call)));
    let settlement = writer.journal.call(call).and_then(|record| record.settlement.as_ref());
    let lost = || Err(FailureCode::Unavailable.because("the call was lost"));
    Some(Event::Settled(call, settlement.map_or_else(lost, |settlement| settlement.outcome.clone())))
}

/// Raises a high-water mark, and returns by how much.
fn raise(mark: &mut u64, to: u64) -> u64 {
    let more = to.saturating_sub(*mark);
    *mark += more;
    more
}

/// Bounds what a guest says about a call, and gives the tool's id and the digest of the arguments.
pub fn identify(keyring: &Keyring, tool: &str, arguments: &mut Vec<u8>) -> (String, String) {
    let (id, _) = split_purpose(tool);
    // One byte over is enough for the broker to refuse them.
    arguments.truncate(MAX_ARGUMENT_BYTES + 1);
    (head(id, MAX_TOOL_ID_CHARS).to_owned(), keyring.digest(arguments))
}

/// A tool's id, and what follows it says in which form the result is wanted.
fn split_purpose(tool: &str) -> (&str, Purpose) {
    match (tool.split_once(AS_ARTIFACT), tool.strip_suffix(WHOLE)) {
        (Some((id, name)), _) => (id, Purpose::Artifact { name: head(name, MAX_TOOL_ID_CHARS).to_owned() }),
        (None, id) => (id.unwrap_or(tool), Purpose::Script { whole: id.is_some() }),
    }
}

pub fn past_call_limit(limit: u64) -> ToolFailure {
    FailureCode::CallLimit.because(format!("a run may make {limit} tool calls"))
}

fn divergence(how: &str) -> RunError {
    ErrorKind::Interrupted.because(format!("the script could not be resumed, because {how}"))
}
