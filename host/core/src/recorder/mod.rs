//! The group commit: one task writes runs and audit entries, in order, many to a transaction.

mod queue;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot, watch};
use tokio::task::JoinHandle;
use tokio::time::Instant;

use self::queue::{DescribeEvent, Queue, Turn};
use crate::audit::{Chain, EntryCounts};
use crate::keyring::Keyring;
use crate::model::actor::Actor;
use crate::model::audit::{Action, AuditEvent};
use crate::model::limits::MIB;
use crate::model::run::RunId;
use crate::ports::store::{Batch, Committed, Save, Saved, Shortage, Store, StoreError, StoreResult};

/// How long something that nobody waits for may stay in memory.
pub const LINGER: Duration = Duration::from_millis(25);
/// The longest pause between two large saves.
const MAX_REST: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_millis(250);
const STOP_TIMEOUT: Duration = Duration::from_secs(5);
/// Past this, a tenant's new runs wait for the store to catch up.
const MAX_BACKLOG_BYTES: usize = 16 * MIB;

#[derive(Clone)]
pub struct Recorder(Arc<Shared>);

struct Shared {
    queue: Mutex<Queue>,
    has_work: Notify,
    is_awaited: Notify,
    /// Why the last commit failed.
    fault: watch::Sender<Option<StoreError>>,
    stored_bytes: Mutex<HashMap<String, u64>>,
    audit_counts: EntryCounts,
    task: Mutex<Option<JoinHandle<()>>>,
}

/// A save on its way to the store. It gets there whether or not anyone waits.
pub(crate) struct Receipt {
    saved: oneshot::Receiver<Saved>,
    fault: watch::Receiver<Option<StoreError>>,
}

impl Recorder {
    pub fn start(store: Arc<dyn Store>, keyring: Arc<Keyring>) -> Self {
        let shared = Arc::new(Shared {
            queue: Mutex::default(),
            has_work: Notify::new(),
            is_awaited: Notify::new(),
            fault: watch::Sender::new(None),
            stored_bytes: Mutex::default(),
            audit_counts: EntryCounts::default(),
            task: Mutex::default(),
        });
        *shared.task.lock() = Some(tokio::spawn(shared.clone().write_batches(store, keyring)));
        Self(shared)
    }

    /// Writes what is queued, if the store takes it soon, and ends the recorder's task. Later saves fail.
    pub async fn stop(&self) {
        let Some(task) = self.0.task.lock().take() else { return };
        let _ = tokio::time::timeout(STOP_TIMEOUT, self.flush()).await;
        task.abort();
        let _ = task.await;
        self.0.fault.send_replace(Some(StoreError::unavailable("the service is stopping")));
        *self.0.queue.lock() = Queue::default();
    }

    /// Queues an entry, which is written within moments. It counts against its tenant, unless the operator caused it,
    /// or it answers a call, which counted it when it began to wait.
    pub fn audit(&self, event: AuditEvent) {
        let is_answer = matches!(event.action, Action::Decision { decision, .. } if decision != "claimed");
        let payer =
            event.tenant.as_ref().filter(|_| !is_answer && !matches!(event.actor, Actor::Admin | Actor::Config));
        payer.into_iter().for_each(|tenant| self.0.audit_counts.add(tenant));
        self.audit_content(0, move |_| event);
    }

    pub(crate) fn audit_counts(&self) -> &EntryCounts {
        &self.0.audit_counts
    }

    /// Queues an entry about `bytes` of content, which is hashed off the run's path. The caller has counted it.
    pub(crate) fn audit_content(&self, bytes: usize, describe: impl FnOnce(&Keyring) -> AuditEvent + Send + 'static) {
        self.push(|queue| queue.push_event(bytes, Box::new(describe)));
    }

    /// Queues a save that nobody waits for.
    pub(crate) fn save_later(&self, save: Save) {
        self.push(|queue| queue.push_save(save, None));
    }

    pub(crate) fn save(&self, save: Save) -> Receipt {
        self.push_awaited(|queue, waiter| queue.push_save(save, Some(waiter)))
    }

    /// Waits until all that was queued is on disk. While the store is away it fails at once, and queues nothing.
    pub async fn flush(&self) -> StoreResult<()> {
        self.flush_for(None).await
    }

    /// As [`flush`](Self::flush), but for one tenant it waits only for that tenant's saves and the audit log.
    pub(crate) async fn flush_for(&self, tenant: Option<&str>) -> StoreResult<()> {
        self.check_health()?;
        if self.0.queue.lock().backlog(tenant) > 0 {
            self.push_awaited(|queue, waiter| queue.push_flush(tenant, waiter)).first_try().await?;
        }
        Ok(())
    }

    /// False from a failed commit until the next good one.
    pub fn is_healthy(&self) -> bool {
        self.check_health().is_ok()
    }

    pub(crate) fn check_health(&self) -> StoreResult<()> {
        self.0.fault.borrow().clone().map_or(Ok(()), Err)
    }

    /// While the store is away nothing is written, so everyone's backlog counts.
    pub(crate) fn is_behind(&self, tenant: &str) -> bool {
        self.0.queue.lock().backlog(self.is_healthy().then_some(tenant)) > MAX_BACKLOG_BYTES
    }

    /// As of the tenant's last commit from this process.
    pub(crate) fn stored_bytes(&self, tenant: &str) -> u64 {
        self.0.stored_bytes.lock().get(tenant).copied().unwrap_or(0)
    }

    pub(crate) fn set_stored_bytes(&self, tenant: &str, bytes: u64) {
        self.0.stored_bytes.lock().insert(tenant.to_owned(), bytes);
    }

    fn push_awaited(&self, add: impl FnOnce(&mut Queue, oneshot::Sender<Saved>)) -> Receipt {
        let (waiter, saved) = oneshot::channel();
        self.push(|queue| add(queue, waiter));
        self.0.is_awaited.notify_one();
        Receipt { saved, fault: self.0.fault.subscribe() }
    }

    fn push(&self, add: impl FnOnce(&mut Queue)) {
        let mut queue = self.0.queue.lock();
        if queue.is_empty() {
            self.0.has_work.notify_one();
        }
        add(&mut queue);
    }
}

impl Receipt {
    /// Fails as soon as the store does. The save is still made if the store comes back.
    pub async fn first_try(&mut self) -> StoreResult<Saved> {
        let stopped = || StoreError::unavailable("the service is stopping");
        tokio::select! {
            biased;
            saved = &mut self.saved => saved.map_err(|_| stopped()),
            fault = self.fault.wait_for(Option::is_some) => Err(fault.ok().and_then(|f| f.clone()).unwrap_or_else(stopped)),
        }
    }

    /// Waits through any outage.
    pub async fn eventually(self) -> Saved {
        self.saved.await.unwrap_or(Saved::Lost)
    }
}

impl Shared {
    async fn write_batches(self: Arc<Self>, store: Arc<dyn Store>, keyring: Arc<Keyring>) {
        let mut chain = Chain::new(store.node(), keyring.clone());
        let (mut number, mut is_behind, mut refused) = (0, false, RefusedRuns::default());
        let mut next_large = Instant::now();
        loop {
            if !is_behind {
                self.has_work.notified().await;
                let _ = tokio::time::timeout(LINGER, self.is_awaited.notified()).await;
            }
            let (turn, began);
            (turn, began, is_behind) = {
                let (mut queue, now) = (self.queue.lock(), Instant::now());
                (queue.take_turn(now >= next_large), now, !queue.is_empty())
            };
            let Turn { saves, events, flushes, size, has_large } = turn;
            let only_large_are_left = is_behind && saves.is_empty();
            let (saves, waiters): (Vec<_>, Vec<_>) = saves.into_iter().filter_map(|save| refused.pass(save)).unzip();
            let mut saved = Vec::new();
            if !saves.is_empty() || !events.is_empty() {
                chain.witness(&*store).await;
                let keyring = keyring.clone();
                let seal = move || {
                    let events: Vec<_> = events.into_iter().map(|describe: DescribeEvent| describe(&keyring)).collect();
                    ((!events.is_empty()).then(|| chain.seal(events)), chain)
                };
                let Ok((audit, advanced)) = tokio::task::spawn_blocking(seal).await else {
                    self.fault.send_replace(Some(StoreError::unavailable("the audit log has stopped")));
                    return;
                };
                (chain, number) = (advanced, number + 1);
                let batch = Arc::new(Batch { number, saves, audit });
                let committed = self.commit(&*store, &batch).await;
                self.stored_bytes.lock().extend(committed.stored_bytes);
                saved = committed.saved;
                batch.saves.iter().zip(&saved).for_each(|(save, saved)| refused.note(save, saved));
            }
            self.queue.lock().finish(size);
            let flushes = flushes.into_iter().map(|waiter| (Some(waiter), Saved::Done));
            for (waiter, saved) in waiters.into_iter().zip(saved).chain(flushes) {
                let _ = waiter.map(|waiter| waiter.send(saved));
            }
            // Others' saves wait while a large one is written, so those get at most half of the time.
            if has_large {
                next_large = Instant::now() + began.elapsed().min(MAX_REST);
            } else if only_large_are_left {
                let _ = tokio::time::timeout_at(next_large.min(began + LINGER), self.is_awaited.notified()).await;
            }
        }
    }

    /// Dropping a batch would break the audit chain and the journals, so it is tried until it is in.
    async fn commit(&self, store: &dyn Store, batch: &Arc<Batch>) -> Committed {
        loop {
            match store.commit(batch).await {
                Ok(committed) => {
                    if self.fault.send_if_modified(|fault| fault.take().is_some()) {
                        tracing::info!("the store takes writes again");
                    }
                    return committed;
                }
                Err(error) => {
                    if self.fault.send_replace(Some(error.clone())).is_none() {
                        tracing::error!(%error, "the store takes no writes, so tool calls are refused until it does");
                    }
                    tokio::time::sleep(RETRY).await;
                }
            }
        }
    }
}

/// Runs that lack a chunk of their journal. Another chunk would leave a gap, so only a save with no quota is sent.
#[derive(Default)]
struct RefusedRuns(HashMap<RunId, Shortage>);

type AwaitedSave = (Save, Option<oneshot::Sender<Saved>>);

impl RefusedRuns {
    fn pass(&self, (save, waiter): AwaitedSave) -> Option<AwaitedSave> {
        let Some(shortage) = self.0.get(&save.run).filter(|_| save.quota.is_some()) else {
            return Some((save, waiter));
        };
        let _ = waiter?.send(Saved::Refused(*shortage));
        None
    }

    fn note(&mut self, save: &Save, saved: &Saved) {
        match saved {
            Saved::Refused(shortage @ (Shortage::Disk | Shortage::Quota)) => self.0.insert(save.run, *shortage),
            _ => self.0.remove(&save.run),
        };
    }
}
