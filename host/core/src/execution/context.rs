//! Joins a run's ledger to its broker.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::Semaphore;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Resources;
use super::check_state::CheckState;
use super::ledger::{Ledger, LedgerState};
use super::phase::Phase;
use super::writer::out_of_room;
use crate::Json;
use crate::artifacts::OwnedArtifacts;
use crate::broker::{Broker, CallContext, CallOutcome, OpenCall, Purpose};
use crate::catalog::Catalog;
use crate::config::Rule;
use crate::journal::{CallRecord, Entry, RunHeader};
use crate::model::artifact::Artifact;
use crate::model::limits::MAX_RUN_RESULT_BYTES;
use crate::model::policy::{Judgement, Target, Verdict};
use crate::model::request::{OnFailure, RunRequest};
use crate::model::run::{Answer, CallId, CallStatus, FailureCode, Payload, RunStatus, ToolFailure, WaitsFor};
use crate::model::stop::Stop;
use crate::model::time::now_ms;
use crate::pool::quota_of;
use crate::ports::meter::Meter;
use crate::ports::sandbox::Halt;
use crate::ports::store::{PendingCall, PendingDetails, Saved, Step};
use crate::recorder::Receipt;
use crate::tenants::{Caller, Tenant};

/// Past this, the arguments of a run's reads are not kept, so that they cannot make it run out of memory.
const MAX_GIVEN_BYTES: usize = 8 << 20;

/// Every tenant's writes wait for the recorder, so a larger result is hashed for the audit log by its own run.
const MAX_HASHED_BY_RECORDER: usize = 1 << 20;

const RUNNING: Step = Step::Continue(RunStatus::Running);

/// Makes one run's calls.
pub struct RunCalls {
    pub ledger: Arc<Ledger>,
    pub broker: Broker,
    pub tenant: Arc<Tenant>,
    pub resources: Arc<Resources>,
    slots: Semaphore,
    /// Raised when the script is over, which drops its calls but for the writes that have been sent.
    script_over: CancellationToken,
    /// Raised when those are dropped too.
    cancelled: CancellationToken,
}

/// A call that has come to its first wait.
pub struct WaitingCall {
    id: CallId,
    /// The size of its arguments.
    held: u64,
    performing: BoxFuture<'static, ()>,
}

impl RunCalls {
    pub fn new(ledger: Arc<Ledger>, caller: &Caller, resources: Arc<Resources>, meter: Meter) -> Self {
        let tenant = caller.tenant.clone();
        let broker = Broker {
            catalog: catalog_of(caller, &ledger.header).with_meter(meter),
            tenant: tenant.clone(),
            hooks: resources.hooks.clone(),
            artifacts: OwnedArtifacts {
                store: resources.store.clone(),
                recorder: resources.recorder.clone(),
                owner: ledger.header.owner(),
                actor: ledger.header.principal.actor.clone(),
                quota: quota_of(&tenant),
                audit_quota: ledger.lock().audit.reservation.quota().clone(),
                run: Some(ledger.header.id),
                since: ledger.header.created,
            },
            marker: ledger.header.marker(),
        };
        let slots = Semaphore::new(ledger.header.limits.concurrent_calls.clamp(1, 1 << 20) as usize);
        Self {
            ledger,
            broker,
            tenant,
            resources,
            slots,
            script_over: CancellationToken::new(),
            cancelled: CancellationToken::new(),
        }
    }

    /// A call that needs no waiting settles right here, and gives `None`.
    pub fn begin(self: &Arc<Self>, call: Arc<OpenCall>, arguments: Vec<u8>) -> Option<WaitingCall> {
        let (calls, id, held) = (self.clone(), call.id, arguments.len() as u64);
        let mut performing = async move { calls.broker.perform(&*calls, &call, arguments).await }.boxed();
        performing.as_mut().now_or_never().is_none().then_some(WaitingCall { id, held, performing })
    }

    /// Only a call that still has to wait gets a task, and costs a thread switch.
    pub fn go_on(self: &Arc<Self>, WaitingCall { id, held, mut performing }: WaitingCall) {
        if performing.as_mut().now_or_never().is_none() {
            let calls = self.clone();
            calls.ledger.memory.add(held);
            tokio::spawn(async move {
                let is_cut_short = calls.script_over.run_until_cancelled(&mut performing).await.is_none();
                if is_cut_short && calls.ledger.lock().sent_writes().any(|write| write == id) {
                    calls.cancelled.run_until_cancelled(&mut performing).await;
                }
                drop(performing);
                calls.ledger.memory.release(held);
            });
        }
    }

    /// Drops the script's calls, but gives the writes that have been sent up to `settle_ms` to be answered.
    pub async fn settle_writes(&self) {
        let until = {
            let mut state = self.ledger.lock();
            state.phase = Phase::Finishing;
            state.open.values().for_each(|tracked| tracked.call.dispatch.close_if_unsent());
            let settled_by = Instant::now() + Duration::from_millis(self.header().limits.settle_ms);
            state.deadline().map_or(settled_by, |deadline| deadline.min(settled_by))
        };
        self.script_over.cancel();
        while self.ledger.lock().sent_writes().next().is_some() {
            tokio::select! {
                () = self.ledger.wake_script.notified() => {}
                () = self.ledger.stop.raised() => break,
                () = tokio::time::sleep_until(until) => break,
            }
        }
    }

    /// From here on no call of the script can be sent.
    pub fn cancel(&self) {
        self.script_over.cancel();
        self.cancelled.cancel();
        let mut state = self.ledger.lock();
        state.phase = Phase::Finishing;
        state.writer.clock.stop();
        for tracked in state.open.values() {
            tracked.call.dispatch.close();
        }
    }

    /// Stores the call where those who can answer it will find it, unless it has been approved beforehand.
    pub(super) fn make_pending(&self, call: &OpenCall, waits_for: WaitsFor) -> Result<Option<Receipt>, ToolFailure> {
        let (state, header) = (&mut *self.ledger.lock(), self.header());
        if let Some(decision) = (waits_for == WaitsFor::Decision).then(|| state.standing_approval(call.id)).flatten() {
            reserve_entries(state, call, 1)?;
            state.audit_decision(call.id, &decision);
            state.accept(call.id, Answer::Decided(decision));
            return Ok(None);
        }
        let Some(record) = state.unsettled(call.id) else { return Ok(None) };
        // The second is for its answer, which any replica may record.
        reserve_entries(state, call, 2)?;
        state.audit.reservation.spend();
        state.audit_call(record, CallStatus::Pending, None);
        let created = now_ms();
        let pending = PendingCall {
            call: call.id,
            waits_for,
            tool: call.tool.clone(),
            arguments: record.arguments.clone().unwrap_or_default(),
            reason: record.judgement.reason(),
            details: PendingDetails {
                unknown_targets: record.judgement.unknown_targets.clone(),
                undo_on_failure: record.write && header.request.on_failure == Some(OnFailure::Undo),
                ..PendingDetails::default()
            },
            created,
            expires: created.saturating_add_unsigned(header.limits.pause_timeout_ms),
        };
        let is_first_wait = record.waits_for.is_none();
        state.answers.remove(&call.id);
        if waits_for == WaitsFor::Result && is_first_wait && self.may_offer(call) {
            state.offer(pending);
            return Ok(None);
        }
        Ok(Some(state.store_pending(vec![pending])))
    }

    /// Among replicas, a result may reach one that can find the call only in the store.
    fn may_offer(&self, call: &OpenCall) -> bool {
        let tool = call.tool.split_once('.').and_then(|(_, name)| self.broker.catalog.client_tool(name));
        self.header().request.streamed && tool.is_some_and(|tool| tool.read_only) && !self.resources.store.is_shared()
    }

    /// Marks the call as pending for as long as it has no answer.
    fn answer_of(&self, call: &OpenCall) -> Option<Answer> {
        let state = &mut *self.ledger.lock();
        let answer = state.answers.get(&call.id).cloned();
        state.open.entry(call.id).and_modify(|tracked| tracked.is_pending = answer.is_none());
        answer
    }
}

impl CallContext for RunCalls {
    fn header(&self) -> &Arc<RunHeader> {
        &self.ledger.header
    }

    fn meter(&self) -> Meter {
        // Undo goes on after the run has been stopped, which its own meter would refuse.
        if self.ledger.lock().phase == Phase::Finishing {
            return self.tenant.meter.part();
        }
        self.broker.catalog.meter().part()
    }

    fn time_left(&self, call: &OpenCall) -> Duration {
        let (state, whole) = (self.ledger.lock(), Duration::from_millis(self.header().limits.timeout_ms));
        if state.phase == Phase::Finishing && !matches!(call.purpose, Purpose::Undo { .. }) {
            return Duration::ZERO;
        }
        state.deadline().map_or(whole, |deadline| deadline.saturating_duration_since(Instant::now()))
    }

    fn resumed(&self, call: &OpenCall) -> Option<(WaitsFor, Json)> {
        let state = self.ledger.lock();
        let record = state.unsettled(call.id)?;
        Some((record.waits_for?, record.arguments.clone()?))
    }

    fn prepare(&self, call: &OpenCall, write: bool, arguments: &Json) {
        let mut state = self.ledger.lock();
        if state
            .unsettled(call.id)
            .is_some_and(|record| (record.write, record.arguments.as_ref()) != (write, Some(arguments)))
        {
            state.writer.append(Entry::Prepared { call: call.id, write, arguments: arguments.clone() });
        }
        if write && matches!(state.check, CheckState::Idle) {
            state.check = CheckState::Due;
            self.ledger.wake_script.notify_one();
        }
    }

    async fn pass_check(&self, call: &OpenCall) -> Vec<String> {
        self.ledger.lock().open.entry(call.id).and_modify(|tracked| tracked.has_reached_check = true);
        match self.ledger.pass_check().await {
            Ok(quoted) => quoted,
            Err(Halt) => std::future::pending().await,
        }
    }

    fn note_arguments(&self, call: &OpenCall, arguments: &Json) {
        let mut state = self.ledger.lock();
        let is_new =
            state.unsettled(call.id).is_some_and(|record| record.arguments.is_none() && record.given.is_none());
        if is_new && state.writer.journal.given_bytes + arguments.size() <= MAX_GIVEN_BYTES {
            state.writer.append(Entry::Given { call: call.id, arguments: arguments.clone() });
        }
    }

    async fn earlier(&self, call: &OpenCall, rule: &Rule) -> Vec<Json> {
        loop {
            let judged = self.ledger.wake_calls.notified();
            {
                let state = self.ledger.lock();
                if state.open.iter().all(|(id, tracked)| *id >= call.id || tracked.is_judged) {
                    let before = state.writer.journal.calls().iter().take_while(|record| record.id < call.id);
                    // By its pattern too, for a rule that was added while the run was paused.
                    let of_rule = before.filter(|it| it.rules.contains(&rule.name) || rule.tools.matches(&it.tool));
                    let counted = of_rule.filter(|record| {
                        record.judgement.verdict != Verdict::Deny
                            && !matches!(
                                record.status(),
                                CallStatus::Denied | CallStatus::Invalid | CallStatus::NotSent
                            )
                    });
                    return counted.filter_map(|record| record.arguments.clone()).collect();
                }
            }
            judged.await;
        }
    }

    fn record_judgement(&self, call: &OpenCall, judgement: &Judgement, rules: Vec<String>) {
        let mut state = self.ledger.lock();
        if state.unsettled(call.id).is_some_and(|record| (&record.judgement, &record.rules) != (judgement, &rules)) {
            state.writer.append(Entry::Judged { call: call.id, judgement: judgement.clone(), rules });
        }
        state.open.entry(call.id).and_modify(|tracked| tracked.is_judged = true);
        self.ledger.wake_calls.notify_waiters();
    }

    fn results(&self) -> Vec<(String, Payload)> {
        let state = self.ledger.lock();
        let result =
            |record: &CallRecord| Some((record.tool.clone(), record.settlement.as_ref()?.outcome.clone().ok()?));
        state.writer.journal.calls().iter().filter_map(result).collect()
    }

    fn learned(&self) -> impl Fn(&Target) -> bool + Send + 'static {
        let known = self.ledger.lock().known.clone();
        move |target| known.contains(target)
    }

    fn learn(&self, targets: &[Target]) {
        self.ledger.lock().learn(targets);
    }

    fn excuse(&self, call: &OpenCall) {
        self.ledger.lock().excuse(call.id);
    }

    async fn wait(&self, call: &OpenCall, waits_for: WaitsFor) -> Result<Answer, ToolFailure> {
        if self.resumed(call).is_none_or(|(waited_for, _)| waited_for != waits_for) {
            if !self.resources.recorder.is_healthy() {
                return Err(FailureCode::Unavailable.because("cannot wait: the service cannot record it"));
            }
            self.make_pending(call, waits_for)?;
        }
        let answered =
            self.ledger.lock().open.get(&call.id).map(|tracked| tracked.answered.clone()).unwrap_or_default();
        loop {
            match self.answer_of(call) {
                Some(Answer::TooManyPaused) => {
                    let config = &self.tenant.config;
                    let of_subject = config.subjects.max_paused.map(|most| format!(", or the subject {most}"));
                    let (most, of_subject) = (config.max_paused, of_subject.unwrap_or_default());
                    let why = format!("cannot wait: the tenant already has {most} paused runs{of_subject}");
                    return Err(FailureCode::Denied.because(why));
                }
                Some(answer) => return Ok(answer),
                // The script may have nothing else to wait for now.
                None => self.ledger.wake_script.notify_one(),
            }
            answered.notified().await;
        }
    }

    async fn current_catalog(&self) -> Result<Catalog, ToolFailure> {
        let caller = super::caller::current(&self.resources.directory, self.header()).await;
        Ok(catalog_of(&caller.map_err(|_| not_sent("its grant could not be checked"))?, self.header()))
    }

    async fn acquire_slot(&self) -> impl Send {
        self.slots.acquire().await
    }

    async fn declare_intent(&self, call: &OpenCall, is_write: bool) -> Result<(), ToolFailure> {
        if !self.resources.recorder.is_healthy() {
            return Err(not_sent("the audit log cannot be written"));
        }
        if !is_write {
            return Ok(());
        }
        let mut receipt = {
            let state = &mut *self.ledger.lock();
            state.unsettled(call.id).ok_or_else(|| not_sent("the run has ended"))?;
            reserve_entries(state, call, 1)?;
            state.writer.append(Entry::Sending(call.id));
            state.unsettled(call.id).inspect(|record| state.audit_call(record, CallStatus::Running, None));
            state.writer.save(RUNNING)
        };
        match receipt.first_try().await {
            Ok(Saved::Done) => Ok(()),
            Ok(Saved::Refused(shortage)) => {
                self.ledger.stop.set(out_of_room(shortage));
                Err(not_sent("the service cannot record it"))
            }
            Ok(_) => {
                self.ledger.stop.set(Stop::Lost);
                Err(not_sent("the run is no longer this process's"))
            }
            Err(_) => Err(not_sent("the service cannot record it")),
        }
    }

    fn count_result(&self, bytes: usize) -> bool {
        let total = &mut self.ledger.lock().result_bytes;
        let fits = *total + bytes <= MAX_RUN_RESULT_BYTES;
        *total += if fits { bytes } else { 0 };
        fits
    }

    fn record_artifact(&self, artifact: &Artifact) {
        self.ledger.lock().writer.append(Entry::MadeArtifact(artifact.clone()));
    }

    fn warn(&self, warning: String) {
        self.ledger.lock().writer.journal.warn(warning);
    }

    fn warn_of_script(&self, warning: String) {
        let journal = &mut self.ledger.lock().writer.journal;
        if journal.has_room_for_warning() {
            journal.warn(warning);
        }
    }

    /// A write's outcome is stored before the script sees it, so that a crash afterwards does not leave it unknown.
    async fn settle(&self, call: &OpenCall, outcome: CallOutcome) {
        if let Some(result) = outcome.result.as_ref().ok().filter(|result| result.size() > MAX_HASHED_BY_RECORDER) {
            let (result, keyring) = (result.clone(), self.resources.keyring.clone());
            let digest = self.meter().offload(move |_| keyring.digest(result.as_bytes())).await.ok();
            self.ledger.lock().open.entry(call.id).and_modify(|tracked| tracked.digest = digest);
        }
        let receipt = {
            let mut state = self.ledger.lock();
            let was_declared = state.unsettled(call.id).is_some_and(|record| record.sending);
            state.record_outcome(call.id, outcome);
            if state.end_excuse(call.id) {
                self.ledger.wake_supervisor.notify_one();
            }
            was_declared.then(|| state.writer.save(RUNNING))
        };
        if let Some(mut receipt) = receipt {
            match receipt.first_try().await {
                Ok(Saved::Lost) => self.ledger.stop.set(Stop::Lost),
                Ok(Saved::Refused(shortage)) => self.ledger.stop.set(out_of_room(shortage)),
                _ => {}
            }
        }
        let mut state = self.ledger.lock();
        state.open.remove(&call.id);
        state.undelivered.push_back(call.id);
        self.ledger.wake_script.notify_one();
        self.ledger.wake_calls.notify_waiters();
    }
}

fn catalog_of(caller: &Caller, header: &RunHeader) -> Catalog {
    let RunRequest { allow, client_tools, profile, .. } = &header.request;
    caller
        .catalog(allow.as_ref())
        .with_client_tools(client_tools)
        .with_loose_names(profile.loose_names)
        .with_run_timeout(Duration::from_millis(header.limits.timeout_ms))
}

/// An undo is recorded whatever the quota.
fn reserve_entries(state: &LedgerState, call: &OpenCall, entries: u64) -> Result<(), ToolFailure> {
    match call.purpose {
        Purpose::Undo { .. } => Ok(()),
        _ => state.audit.reservation.extend(entries).map_err(|spent| not_sent(&spent.detail)),
    }
}

fn not_sent(why: &str) -> ToolFailure {
    FailureCode::Unavailable.because(format!("was not sent: {why}"))
}
