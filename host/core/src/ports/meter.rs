//! Counts the host's own work for a stranger, as fuel counts the guest's.
//!
//! Work whose size a stranger chooses takes a [`Meter`], and tells it of each step and each large allocation before
//! making it. The meter refuses once a limit is passed or its owner has stopped. Short work stays on the calling
//! thread. Long work gets a thread of low priority, and its time is the tenant's CPU time.

use std::cell::Cell;
use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use futures_util::FutureExt;
use tokio::runtime::Handle;
use tokio::sync::{Notify, oneshot};

use crate::model::run::{FailureCode, ToolFailure};
use crate::model::time::thread_cpu_ns;
use crate::{Refusal, RefusalCode};

/// About a millisecond. Work of more steps than this leaves the thread that asked for it.
const SHORT_STEPS: usize = 20_000;
/// A text of up to this size is read or written in about as long.
const SHORT_TEXT_BYTES: usize = 256 << 10;
/// Work that is [driven](Meter::drive) has normal priority for this long, and then takes turns of [`LONG_TURN`].
const SHORT_TURN: Duration = Duration::from_millis(2);
const LONG_TURN: Duration = Duration::from_millis(20);
/// Long work reports its CPU time each time it has taken this many steps.
const STEPS_BETWEEN_REPORTS: usize = 1 << 16;
/// The schema compiler recurses through references. Only the pages that are touched take memory.
pub(crate) const STACK_BYTES: usize = 64 << 20;

thread_local! {
    /// On a thread that does long work, the CPU time that it has reported so far.
    static REPORTED_NS: Cell<Option<u64>> = const { Cell::new(None) };
}

/// Something that is in use until this is dropped.
pub type Guard = Box<dyn Send + Sync>;

/// The run, or the piece of a tenant's work, that a meter counts for.
#[async_trait]
pub trait MeterOwner: Send + Sync {
    /// Counts memory against the pool's budget. Past it, some owner is stopped.
    fn add_bytes(&self, bytes: u64);

    fn release_bytes(&self, bytes: u64);

    fn is_stopped(&self) -> bool;

    /// Waits until the owner may have one more thread for long work.
    async fn reserve_thread(&self) -> Guard {
        Box::new(())
    }

    fn add_cpu_time(&self, _ns: u64) {}
}

/// Where a tenant's work is counted when no run owns it.
pub trait TenantMetering: Send + Sync {
    /// An owner for one piece of work, which can be stopped without stopping the rest.
    fn open(&self, tenant: &str) -> Arc<dyn MeterOwner>;

    /// `None` if the tenant has no room for so many more bytes in caches.
    fn cache(&self, tenant: &str, bytes: u64) -> Option<Guard>;
}

/// Hands out tenants' meters. Tenants are loaded before the pool is made, so their accounts are attached later.
#[derive(Clone, Default)]
pub struct TenantMeters(Arc<OnceLock<Arc<dyn TenantMetering>>>);

impl TenantMeters {
    /// Only the first call has an effect.
    pub fn attach(&self, accounts: Arc<dyn TenantMetering>) {
        self.0.get_or_init(|| accounts);
    }

    /// A meter that lives as long as its tenant. It holds no memory itself: take [`Meter::limited`] for each piece
    /// of work.
    pub fn of(&self, tenant: &str) -> Meter {
        Meter::with(Payer::Tenant(self.clone(), tenant.into()), None, usize::MAX, usize::MAX)
    }
}

/// Why metered work must stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Exhausted {
    #[error("it takes more than {0} steps")]
    Steps(usize),
    #[error("it takes more than {0} bytes")]
    Bytes(usize),
    #[error("it was stopped, because the service ran short of memory or nobody waits for it")]
    Stopped,
}

impl From<Exhausted> for Refusal {
    fn from(exhausted: Exhausted) -> Self {
        RefusalCode::RateLimited.because(format!("the answer was not made: {exhausted}"))
    }
}

impl From<Exhausted> for ToolFailure {
    fn from(exhausted: Exhausted) -> Self {
        FailureCode::Unavailable.because(exhausted.to_string())
    }
}

/// Counts the steps and bytes of one piece of work. Clones count together, and the last one gives the bytes back.
///
/// The default has no owner and no limit, for input that the operator chose.
#[derive(Clone)]
pub struct Meter(Arc<Counts>);

struct Counts {
    payer: Payer,
    /// The work that this is a part of. It counts these steps too, and stops this work when it stops.
    whole: Option<Meter>,
    max_steps: usize,
    max_bytes: usize,
    steps: AtomicUsize,
    bytes: AtomicUsize,
    abandoned: AtomicBool,
}

#[derive(Clone)]
enum Payer {
    Nobody,
    Owner(Arc<dyn MeterOwner>),
    Tenant(TenantMeters, Arc<str>),
}

impl Default for Meter {
    fn default() -> Self {
        Self::with(Payer::Nobody, None, usize::MAX, usize::MAX)
    }
}

impl Meter {
    pub fn new(owner: Arc<dyn MeterOwner>) -> Self {
        Self::with(Payer::Owner(owner), None, usize::MAX, usize::MAX)
    }

    /// A meter for a part of this one's work, which refuses past these limits and gives back its own bytes.
    pub fn limited(&self, max_steps: usize, max_bytes: usize) -> Self {
        let Payer::Tenant(meters, tenant) = &self.0.payer else {
            return Self::with(self.0.payer.clone(), Some(self.clone()), max_steps, max_bytes);
        };
        let payer = meters.0.get().map_or(Payer::Nobody, |accounts| Payer::Owner(accounts.open(tenant)));
        Self::with(payer, None, max_steps, max_bytes)
    }

    /// As [`Self::limited`], with no limits of its own.
    pub fn part(&self) -> Self {
        self.limited(usize::MAX, usize::MAX)
    }

    fn with(payer: Payer, whole: Option<Self>, max_steps: usize, max_bytes: usize) -> Self {
        let (steps, bytes, abandoned) = Default::default();
        Self(Arc::new(Counts { payer, whole, max_steps, max_bytes, steps, bytes, abandoned }))
    }

    /// Counts work that is about to be done. A step is about one JSON value visited. Once it has refused, it always
    /// does, so a loop may just end, and leave the error to whoever calls [`Self::check`].
    pub fn step(&self, steps: usize) -> Result<(), Exhausted> {
        let before = self.steps();
        for counts in self.and_wholes() {
            let _ = counts.steps.fetch_update(Relaxed, Relaxed, |total| Some(total.saturating_add(steps)));
        }
        if before / STEPS_BETWEEN_REPORTS != self.steps() / STEPS_BETWEEN_REPORTS {
            self.report_cpu_time();
        }
        self.check()
    }

    /// Counts memory that is about to be taken, until the meter is dropped.
    pub fn hold(&self, bytes: usize) -> Result<(), Exhausted> {
        if self.bytes().saturating_add(bytes) > self.0.max_bytes {
            return Err(Exhausted::Bytes(self.0.max_bytes));
        }
        self.0.bytes.fetch_add(bytes, Relaxed);
        self.owner().inspect(|owner| owner.add_bytes(bytes as u64));
        self.check()
    }

    /// Counts memory that outlives the work which made it, such as a backend's index. `None` if there is no room.
    pub fn cache(&self, bytes: usize) -> Option<Guard> {
        if let Payer::Tenant(meters, tenant) = &self.0.payer
            && let Some(accounts) = meters.0.get()
        {
            return accounts.cache(tenant, bytes as u64);
        }
        let cached = Self::with(self.0.payer.clone(), None, usize::MAX, usize::MAX);
        cached.hold(bytes).ok()?;
        Some(Box::new(cached))
    }

    /// Whether the work may go on.
    pub fn check(&self) -> Result<(), Exhausted> {
        for counts in self.and_wholes() {
            if counts.steps.load(Relaxed) > counts.max_steps {
                return Err(Exhausted::Steps(counts.max_steps));
            }
            if counts.abandoned.load(Relaxed) {
                return Err(Exhausted::Stopped);
            }
        }
        if self.owner().is_some_and(|owner| owner.is_stopped()) { Err(Exhausted::Stopped) } else { Ok(()) }
    }

    pub fn steps(&self) -> usize {
        self.0.steps.load(Relaxed)
    }

    pub fn bytes(&self) -> usize {
        self.0.bytes.load(Relaxed)
    }

    /// Does work whose size is not known, and that has no effect but its result. It is tried on this thread, and
    /// begun again on another if it proves not to be short. A result is discarded if the meter refused on the way.
    pub async fn run<T: Send + 'static>(&self, work: impl Fn(&Self) -> T + Send + 'static) -> Result<T, Exhausted> {
        {
            let trial = self.limited(SHORT_STEPS, usize::MAX);
            let output = work(&trial);
            if trial.check().is_ok() {
                return Ok(output);
            }
        }
        let meter = self.part();
        let output = meter.offload(work).await?;
        meter.check().map(|()| output)
    }

    /// Reads or writes a text of a known size: on this thread if it is short, and otherwise on another.
    pub async fn run_on_text<T: Send + 'static>(
        &self,
        bytes: usize,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Exhausted> {
        if bytes <= SHORT_TEXT_BYTES { Ok(work()) } else { self.part().offload(|_| work()).await }
    }

    /// As [`Self::run`], for work that also waits. It holds no thread while it does.
    pub async fn run_async<F>(&self, work: impl FnOnce(Self) -> F + Clone) -> Result<F::Output, Exhausted>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        {
            let trial = self.limited(SHORT_STEPS, usize::MAX);
            let first = work.clone()(trial.clone());
            let output = first.await;
            if trial.check().is_ok() {
                return Ok(output);
            }
        }
        let (meter, woken) = (self.part(), Arc::new(Woken::default()));
        let mut future = Box::pin(work(meter.clone()));
        loop {
            let waker = Waker::from(woken.clone());
            let poll = move |_: &Self| (future.as_mut().poll(&mut Context::from_waker(&waker)), future);
            match meter.offload(poll).await? {
                (Poll::Ready(output), _) => return meter.check().map(|()| output),
                (Poll::Pending, rest) => future = rest,
            }
            woken.0.notified().await;
        }
    }

    /// Does work that has effects, computes for any length of time and also waits, such as a WebAssembly instance. It
    /// must yield often. None of it runs on this thread, and it holds no thread while it waits.
    pub async fn drive<F>(&self, work: F) -> Result<F::Output, Exhausted>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        let (meter, woken) = (self.part(), Arc::new(Woken::default()));
        let (mut work, mut used) = (Box::pin(work), Duration::ZERO);
        loop {
            let (is_short, wakes) = (used < SHORT_TURN, woken.clone());
            let turn = move |meter: &Self| {
                let (started, waker) = (Instant::now(), Waker::from(wakes.clone()));
                let length = if is_short { SHORT_TURN } else { LONG_TURN };
                loop {
                    let poll = work.as_mut().poll(&mut Context::from_waker(&waker));
                    let is_over = poll.is_ready() || started.elapsed() >= length || meter.check().is_err();
                    if is_over || wakes.0.notified().now_or_never().is_none() {
                        return (poll, work, started.elapsed());
                    }
                }
            };
            match if is_short { meter.offload_briefly(turn).await? } else { meter.offload(turn).await? } {
                (Poll::Ready(output), ..) => return Ok(output),
                (Poll::Pending, rest, taken) => (work, used) = (rest, used + taken),
            }
            woken.0.notified().await;
        }
    }

    /// Starting a thread would take longer than the work, so it borrows one of the runtime's.
    async fn offload_briefly<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Result<T, Exhausted> {
        let (thread, meter) = (self.reserve_thread().await?, self.clone());
        let body = move || {
            let before = thread_cpu_ns();
            let output = work(&meter);
            meter.owner().inspect(|owner| owner.add_cpu_time(thread_cpu_ns().saturating_sub(before)));
            drop(thread);
            output
        };
        tokio::task::spawn_blocking(body).await.map_err(|_| Exhausted::Stopped)
    }

    async fn reserve_thread(&self) -> Result<Option<Guard>, Exhausted> {
        let thread = match self.owner() {
            Some(owner) => Some(owner.reserve_thread().await),
            None => None,
        };
        self.check().map(|()| thread)
    }

    /// Inside [`Self::run`], refuses unless the work has a thread of its own, with its large stack.
    pub fn require_thread(&self) -> Result<(), Exhausted> {
        self.step(SHORT_STEPS + 1)
    }

    /// Does long work on another thread. Once the future is dropped unfinished, the meter refuses every step.
    pub async fn offload<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Result<T, Exhausted> {
        let meter = if matches!(self.0.payer, Payer::Tenant(..)) { self.part() } else { self.clone() };
        let thread = meter.reserve_thread().await?;
        let (sender, output) = oneshot::channel();
        let (metered, runtime) = (meter.clone(), Handle::try_current().ok());
        let body = move || {
            let _context = runtime.as_ref().map(Handle::enter);
            // Only Linux gives each thread a priority of its own. It fails only if the priority is lower already.
            if cfg!(target_os = "linux") && thread.is_some() {
                let _ = rustix::process::setpriority_process(None, 10);
            }
            REPORTED_NS.set(Some(0));
            let output = work(&metered);
            metered.report_cpu_time();
            drop((metered, thread));
            let _ = sender.send(output);
        };
        if let Err(error) = std::thread::Builder::new().name("host-work".into()).stack_size(STACK_BYTES).spawn(body) {
            tracing::error!(%error, "cannot start a thread");
        }
        let mut waiting = Waiting(Some(&meter.0));
        let output = output.await.map_err(|_| Exhausted::Stopped);
        waiting.0 = None;
        output
    }

    fn owner(&self) -> Option<&Arc<dyn MeterOwner>> {
        if let Payer::Owner(owner) = &self.0.payer { Some(owner) } else { None }
    }

    fn and_wholes(&self) -> impl Iterator<Item = &Counts> {
        std::iter::successors(Some(&*self.0), |counts| counts.whole.as_ref().map(|whole| &*whole.0))
    }

    /// The scheduler measures its own threads, so this does nothing on them.
    fn report_cpu_time(&self) {
        if let (Some(owner), Some(reported)) = (self.owner(), REPORTED_NS.get()) {
            let total = thread_cpu_ns();
            REPORTED_NS.set(Some(total));
            owner.add_cpu_time(total.saturating_sub(reported));
        }
    }
}

/// Marks the work as abandoned if whoever waits for it goes away.
struct Waiting<'a>(Option<&'a Counts>);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.inspect(|counts| counts.abandoned.store(true, Relaxed));
    }
}

#[derive(Default)]
struct Woken(Notify);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}

impl Drop for Counts {
    fn drop(&mut self) {
        if let (Payer::Owner(owner), bytes @ 1..) = (&self.payer, *self.bytes.get_mut()) {
            owner.release_bytes(bytes as u64);
        }
    }
}

impl fmt::Debug for Meter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Meter").field("steps", &self.steps()).field("bytes", &self.bytes()).finish()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicU64;
    use std::thread;

    use super::*;

    #[derive(Default)]
    struct Recorded {
        bytes: AtomicU64,
        cpu_ns: AtomicU64,
        is_stopped: AtomicBool,
    }

    impl MeterOwner for Recorded {
        fn add_bytes(&self, bytes: u64) {
            self.bytes.fetch_add(bytes, Relaxed);
        }

        fn release_bytes(&self, bytes: u64) {
            self.bytes.fetch_sub(bytes, Relaxed);
        }

        fn is_stopped(&self) -> bool {
            self.is_stopped.load(Relaxed)
        }

        fn add_cpu_time(&self, ns: u64) {
            self.cpu_ns.fetch_add(ns, Relaxed);
        }
    }

    #[test]
    fn a_part_keeps_to_its_own_limits_and_to_those_of_the_whole() {
        let owner = Arc::new(Recorded::default());
        let whole = Meter::new(owner.clone()).limited(10, usize::MAX);
        let part = whole.limited(100, 8);
        assert_eq!((part.hold(8), part.hold(1)), (Ok(()), Err(Exhausted::Bytes(8))));
        assert_eq!((part.step(10), part.step(1)), (Ok(()), Err(Exhausted::Steps(10))));
        assert_eq!((whole.check(), owner.bytes.load(Relaxed)), (Err(Exhausted::Steps(10)), 8));
        drop(part);
        assert_eq!(owner.bytes.load(Relaxed), 0);
    }

    #[tokio::test]
    async fn only_long_work_leaves_the_thread_and_its_time_is_its_owners() {
        let owner = Arc::new(Recorded::default());
        let meter = Meter::new(owner.clone());
        let thread_of = async |steps| meter.run(move |meter| meter.step(steps).map(|()| thread::current().id())).await;
        assert_eq!(thread_of(SHORT_STEPS).await, Ok(Ok(thread::current().id())));
        assert_eq!(owner.cpu_ns.load(Relaxed), 0);
        assert_ne!(thread_of(SHORT_STEPS + 1).await.unwrap().unwrap(), thread::current().id());
        assert_ne!(owner.cpu_ns.load(Relaxed), 0);
    }

    #[tokio::test]
    async fn only_a_long_text_leaves_the_thread() {
        let stays = async |bytes| {
            Meter::default().run_on_text(bytes, || thread::current().id()).await == Ok(thread::current().id())
        };
        assert_eq!([stays(SHORT_TEXT_BYTES).await, stays(SHORT_TEXT_BYTES + 1).await], [true, false]);
    }

    #[tokio::test]
    async fn long_work_that_waits_goes_on_when_it_is_woken() {
        let work = |meter: Meter| async move {
            let is_long = meter.require_thread().is_ok();
            tokio::time::sleep(std::time::Duration::from_millis(1)).await;
            (is_long, thread::current().name().map(str::to_owned))
        };
        assert_eq!(Meter::default().run_async(work).await, Ok((true, Some("host-work".into()))));
    }

    #[tokio::test]
    async fn driven_work_never_runs_on_this_thread_and_moves_to_its_own_as_it_goes_on() {
        let owner = Arc::new(Recorded::default());
        let asker = thread::current().id();
        let work = async move {
            while thread::current().name() != Some("host-work") {
                assert_ne!(thread::current().id(), asker);
                tokio::task::yield_now().await;
            }
            tokio::time::sleep(Duration::from_millis(1)).await;
        };
        assert_eq!(Meter::new(owner.clone()).drive(work).await, Ok(()));
        assert_ne!(owner.cpu_ns.load(Relaxed), 0);
    }

    #[tokio::test]
    async fn endless_work_ends_with_its_owner_or_when_nobody_waits() {
        for stops_owner in [true, false] {
            let owner = Arc::new(Recorded::default());
            let meter = Meter::new(owner.clone());
            let ((started, has_started), (ended, has_ended)) = (oneshot::channel(), oneshot::channel());
            let waiter = tokio::spawn(async move {
                let endless = |meter: &Meter| {
                    let part = meter.part();
                    started.send(()).unwrap();
                    while part.step(1).is_ok() {}
                    ended.send(part.check()).unwrap();
                };
                meter.offload(endless).await
            });
            has_started.await.unwrap();
            if stops_owner {
                owner.is_stopped.store(true, Relaxed)
            } else {
                waiter.abort()
            }
            assert_eq!(has_ended.await.unwrap(), Err(Exhausted::Stopped));
        }
    }
}
