//! Hands out workers. Each tenant has a queue of its own, and the tenants take turns by weight. Within a tenant, the
//! subject with the fewest runs alive goes first.
//!
//! A run keeps its worker while it sleeps, so some are left for those who have none. Once those are gone too, whoever
//! holds most loses a run.

mod preemption;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};

use crate::model::stop::StopSignal;

/// What one turn costs a tenant of weight 1.
const TURN: u64 = 1 << 20;

/// How long someone with no worker waits for one to come free, before a run is ended for it.
const PREEMPT_AFTER: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug)]
pub struct QueuePolicy {
    pub weight: u32,
    pub max_running: usize,
    /// As `max_running`, for each subject.
    pub max_of_subject: usize,
    /// The tenant takes fewer workers as they get scarce.
    pub leaves_room: bool,
    /// The tenant's runs may be ended for those who have no worker.
    pub gives_way: bool,
}

/// Whose run it is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Party {
    pub tenant: Arc<str>,
    pub subject: Option<Arc<str>>,
}

pub struct Queue {
    workers: usize,
    state: Mutex<State>,
    wanted: watch::Sender<HashSet<Wanted>>,
}

/// Whose worker would help a run that waits.
#[derive(PartialEq, Eq, Hash)]
enum Wanted {
    Anyones,
    /// The tenant is at its maximum.
    OfTenant(Arc<str>),
    /// The subject is at its maximum.
    OfSubject(Party),
}

#[derive(Default)]
struct State {
    /// Only those with a run that is running or waiting.
    tenants: HashMap<Arc<str>, TenantQueue>,
    /// Counts arrivals and starts, to put them in order.
    clock: u64,
    /// The `turns` of the tenant that was served last. One that begins to wait starts here, with no credit saved up.
    floor: u64,
    /// The workers in use, by when they were handed out.
    holders: BTreeMap<u64, Holder>,
    /// That of the worker which has just come free.
    heir: Option<Party>,
}

struct Holder {
    party: Party,
    /// `None` until the run has taken the worker.
    stop: Option<Arc<StopSignal>>,
    /// Whom the run was ended for.
    heir: Option<Party>,
}

struct TenantQueue {
    policy: QueuePolicy,
    running: usize,
    waiting: usize,
    turns: u64,
    /// Only those with a run that is running or waiting.
    subjects: HashMap<Option<Arc<str>>, SubjectQueue>,
}

struct SubjectQueue {
    running: usize,
    /// When it arrived, or last started a run.
    since: u64,
    waiting: BTreeMap<u64, oneshot::Sender<Worker>>,
}

/// The right to hold an instance. Dropping it lets the next run in.
pub struct Worker {
    queue: Arc<Queue>,
    party: Party,
    number: u64,
}

/// A run's place in the queue. Dropping it leaves the queue.
pub struct QueueTicket {
    queue: Arc<Queue>,
    party: Party,
    number: u64,
    worker: oneshot::Receiver<Worker>,
}

impl Party {
    pub fn new(tenant: &str, subject: Option<&str>) -> Self {
        Self { tenant: tenant.into(), subject: subject.map(Into::into) }
    }
}

impl Queue {
    pub fn new(workers: usize) -> Self {
        Self { workers, state: Mutex::default(), wanted: watch::Sender::default() }
    }

    pub fn enter(self: &Arc<Self>, party: Party, policy: QueuePolicy) -> QueueTicket {
        self.enter_within(party, policy, usize::MAX).expect("no queue is that long")
    }

    /// `None` if the run would have to wait, its tenant has `room` runs waiting, and its subject has its part of those.
    pub fn enter_within(self: &Arc<Self>, party: Party, policy: QueuePolicy, room: usize) -> Option<QueueTicket> {
        let (sender, worker) = oneshot::channel();
        let number = self.change(&party, |state| {
            state.clock += 1;
            let new = || TenantQueue { policy, running: 0, waiting: 0, turns: 0, subjects: HashMap::new() };
            let tenant = state.tenants.entry(party.tenant.clone()).or_insert_with(new);
            tenant.policy = policy;
            let (running, waiting) =
                tenant.subjects.get(&party.subject).map_or((0, 0), |it| (it.running, it.waiting.len()));
            let starts_now =
                tenant.may_start(party.subject.is_some(), running, self.workers - state.holders.len(), self.workers);
            if !starts_now && tenant.is_full_for(waiting, room) {
                return None;
            }
            tenant.turns = tenant.turns.max(state.floor);
            tenant.waiting += 1;
            let new = || SubjectQueue { running: 0, since: state.clock, waiting: BTreeMap::new() };
            tenant.subjects.entry(party.subject.clone()).or_insert_with(new).waiting.insert(state.clock, sender);
            Some(state.clock)
        })?;
        Some(QueueTicket { queue: self.clone(), party, number, worker })
    }

    /// How many runs have a worker, and how many wait for one.
    pub fn occupancy(&self) -> (usize, usize) {
        let state = self.state.lock();
        (state.holders.len(), state.tenants.values().map(|tenant| tenant.waiting).sum())
    }

    /// Ready once a run waits that a worker of this party's could help.
    pub fn wants_worker_of(&self, party: Party) -> impl Future<Output = ()> + use<> {
        let mut wanted = self.wanted.subscribe();
        let own = [Wanted::Anyones, Wanted::OfTenant(party.tenant.clone()), Wanted::OfSubject(party)];
        async move { drop(wanted.wait_for(|wanted| own.iter().any(|own| wanted.contains(own))).await) }
    }

    /// The tenants with at least so many runs waiting.
    pub fn tenants_with_waiting(&self, runs: usize) -> Vec<String> {
        let tenants = &self.state.lock().tenants;
        tenants.iter().filter(|(_, tenant)| tenant.waiting >= runs).map(|(name, _)| name.to_string()).collect()
    }

    /// Changes one party's queue, then gives every free worker to the run whose turn it is.
    fn change<T>(self: &Arc<Self>, party: &Party, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let result = change(&mut state);
        state.forget_if_idle(party);
        let served: Vec<_> = std::iter::from_fn(|| state.serve_next(self.workers)).collect();
        self.wanted.send_if_modified(|wanted| std::mem::replace(wanted, state.wanted()) != *wanted);
        // A worker that nobody takes is dropped, and dropping one takes the lock.
        drop(state);
        for (party, number, waiter) in served {
            let _ = waiter.send(Worker { queue: self.clone(), party, number });
        }
        result
    }
}

impl State {
    fn serve_next(&mut self, workers: usize) -> Option<(Party, u64, oneshot::Sender<Worker>)> {
        let heir = self.heir.take().filter(|heir| self.waits_with_none(heir));
        let party = heir.or_else(|| self.whose_turn(workers))?;
        let tenant = self.tenants.get_mut(&party.tenant)?;
        let subject = tenant.subjects.get_mut(&party.subject)?;
        let (_, waiter) = subject.waiting.pop_first()?;
        self.clock += 1;
        (subject.running, subject.since) = (subject.running + 1, self.clock);
        self.floor = self.floor.max(tenant.turns);
        tenant.turns = self.floor + TURN / u64::from(tenant.policy.weight.max(1));
        tenant.waiting -= 1;
        tenant.running += 1;
        self.holders.insert(self.clock, Holder { party: party.clone(), stop: None, heir: None });
        Some((party, self.clock, waiter))
    }

    fn whose_turn(&self, workers: usize) -> Option<Party> {
        let free = workers - self.holders.len();
        let ready = self.tenants.iter().filter_map(|(name, tenant)| {
            let (subject, since) = tenant.next_subject(free, workers)?;
            Some(((tenant.turns, since), name, subject))
        });
        let (_, tenant, subject) = ready.min_by_key(|(rank, ..)| *rank)?;
        Some(Party { tenant: tenant.clone(), subject: subject.clone() })
    }

    /// Whether the party has a run waiting and none running, in a tenant that is below its maximum.
    fn waits_with_none(&self, party: &Party) -> bool {
        let tenant = self.tenants.get(&party.tenant).filter(|tenant| tenant.running < tenant.policy.max_running);
        tenant.and_then(|tenant| tenant.subjects.get(&party.subject)).is_some_and(|subject| subject.running == 0)
    }

    fn wanted(&self) -> HashSet<Wanted> {
        let mut wanted = HashSet::new();
        for (name, tenant) in self.tenants.iter().filter(|(_, tenant)| tenant.waiting > 0) {
            let mut is_any_below_maximum = false;
            for (subject, queue) in tenant.subjects.iter().filter(|(_, queue)| !queue.waiting.is_empty()) {
                if subject.is_some() && queue.running >= tenant.policy.max_of_subject {
                    wanted.insert(Wanted::OfSubject(Party { tenant: name.clone(), subject: subject.clone() }));
                } else {
                    is_any_below_maximum = true;
                }
            }
            if is_any_below_maximum {
                let is_at_maximum = tenant.running >= tenant.policy.max_running;
                wanted.insert(if is_at_maximum { Wanted::OfTenant(name.clone()) } else { Wanted::Anyones });
            }
        }
        wanted
    }

    fn forget_if_idle(&mut self, party: &Party) {
        let Some(tenant) = self.tenants.get_mut(&party.tenant) else { return };
        if tenant.subjects.get(&party.subject).is_some_and(|it| it.running == 0 && it.waiting.is_empty()) {
            tenant.subjects.remove(&party.subject);
        }
        if tenant.subjects.is_empty() {
            self.tenants.remove(&party.tenant);
        }
    }
}

impl TenantQueue {
    /// Whether a run may start, given how many its subject has alive.
    fn may_start(&self, has_subject: bool, of_subject: usize, free: usize, workers: usize) -> bool {
        let QueuePolicy { max_running, max_of_subject, leaves_room, .. } = self.policy;
        if free == 0 || self.running >= max_running || (has_subject && of_subject >= max_of_subject) {
            return false;
        }
        if self.running == 0 {
            return true;
        }
        if of_subject == 0 {
            return !leaves_room || free > workers / 16;
        }
        let left_to_tenant = (max_running - self.running).min(free);
        let is_for_other_subjects = has_subject && left_to_tenant <= max_running.min(workers).div_ceil(8);
        let is_for_other_tenants = leaves_room && free <= self.running.max(workers / 8);
        !is_for_other_subjects && !is_for_other_tenants
    }

    fn next_subject(&self, free: usize, workers: usize) -> Option<(&Option<Arc<str>>, u64)> {
        if self.waiting == 0 || !self.may_start(false, 0, free, workers) {
            return None;
        }
        let waiting = self.subjects.iter().filter(|(_, queue)| !queue.waiting.is_empty());
        let ready = waiting.filter(|(subject, queue)| self.may_start(subject.is_some(), queue.running, free, workers));
        ready.min_by_key(|(_, queue)| (queue.running, queue.since)).map(|(subject, queue)| (subject, queue.since))
    }

    /// A full queue still takes a subject with less than an equal part of it, up to twice its length. The last
    /// quarter of that is for those with no run waiting.
    fn is_full_for(&self, waiting_of_subject: usize, room: usize) -> bool {
        if self.waiting < room {
            return false;
        }
        let subjects = self.subjects.values().filter(|queue| !queue.waiting.is_empty()).count();
        let most = room.saturating_add(if waiting_of_subject == 0 { room } else { room / 2 });
        self.waiting >= most || waiting_of_subject >= (room / subjects.max(1)).max(1)
    }
}

impl QueueTicket {
    /// The run is ended through `stop` if it has to give the worker up.
    pub async fn worker(mut self, stop: Arc<StopSignal>) -> Worker {
        let worker = loop {
            match tokio::time::timeout(PREEMPT_AFTER, &mut self.worker).await {
                Ok(worker) => break worker.expect("the queue keeps the sender for as long as the ticket lives"),
                Err(_) => self.queue.state.lock().take_back_for(&self.party),
            }
        };
        self.queue.state.lock().holders.entry(worker.number).and_modify(|holder| holder.stop = Some(stop));
        worker
    }
}

impl Drop for QueueTicket {
    fn drop(&mut self) {
        self.queue.change(&self.party, |state| {
            if let Some(tenant) = state.tenants.get_mut(&self.party.tenant)
                && let Some(subject) = tenant.subjects.get_mut(&self.party.subject)
                && subject.waiting.remove(&self.number).is_some()
            {
                tenant.waiting -= 1;
            }
        });
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.queue.change(&self.party, |state| {
            state.heir = state.holders.remove(&self.number).and_then(|holder| holder.heir);
            if let Some(tenant) = state.tenants.get_mut(&self.party.tenant)
                && let Some(subject) = tenant.subjects.get_mut(&self.party.subject)
            {
                tenant.running -= 1;
                subject.running -= 1;
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tenant(name: &str) -> Party {
        Party::new(name, None)
    }

    fn policy(weight: u32, max_running: usize) -> QueuePolicy {
        QueuePolicy { weight, max_running, max_of_subject: usize::MAX, leaves_room: false, gives_way: true }
    }

    /// Takes the one worker that has been handed out, and says to whom.
    fn take_served(tickets: &mut Vec<QueueTicket>) -> Worker {
        let mut handed = tickets.iter_mut().enumerate().filter_map(|(at, p)| Some((at, p.worker.try_recv().ok()?)));
        let (at, worker) = handed.next().expect("a ticket was served");
        tickets.remove(at);
        worker
    }

    #[test]
    fn tenants_take_turns_by_weight() {
        let queue = Arc::new(Queue::new(1));
        let mut tickets: Vec<_> = (0..40).map(|_| queue.enter(tenant("light"), policy(1, 9))).collect();
        tickets.extend((0..40).map(|_| queue.enter(tenant("heavy"), policy(3, 9))));
        let heavy = (0..40).filter(|_| &*take_served(&mut tickets).party.tenant == "heavy").count();
        assert!((29..=31).contains(&heavy), "{heavy}");
    }

    #[test]
    fn a_full_queue_refuses_only_its_own_tenant() {
        let queue = Arc::new(Queue::new(1));
        let _held = [
            queue.enter_within(tenant("a"), policy(1, 1), 1).unwrap(),
            queue.enter_within(tenant("a"), policy(1, 1), 1).unwrap(),
        ];
        assert!(queue.enter_within(tenant("a"), policy(1, 1), 1).is_none());
        assert!(queue.enter_within(tenant("b"), policy(1, 1), 1).is_some());
        assert_eq!((queue.tenants_with_waiting(1), queue.tenants_with_waiting(2)), (vec!["a".to_owned()], vec![]));
    }

    #[test]
    fn a_tenant_at_its_maximum_leaves_workers_for_others() {
        let queue = Arc::new(Queue::new(4));
        let _greedy: Vec<_> = (0..9).map(|_| queue.enter(tenant("greedy"), policy(1, 2))).collect();
        assert_eq!(queue.occupancy(), (2, 7));
        assert!(queue.enter(tenant("other"), policy(1, 2)).worker.try_recv().is_ok());
    }

    #[test]
    fn a_worker_is_wanted_only_where_it_would_help() {
        use futures_util::FutureExt;

        let (queue, limits) = (Arc::new(Queue::new(3)), QueuePolicy { max_of_subject: 1, ..policy(1, 2) });
        let parties = [("a", "ann"), ("a", "bob"), ("b", "ann")].map(|(tenant, it)| Party::new(tenant, Some(it)));
        let _running = parties.clone().map(|party| queue.enter(party, limits));
        let wanted_by = |tenant, subject| {
            let _waiting = queue.enter(Party::new(tenant, Some(subject)), limits);
            parties.clone().map(|party| queue.wants_worker_of(party).now_or_never().is_some())
        };
        assert_eq!(wanted_by("a", "ann"), [true, false, false]);
        assert_eq!(wanted_by("a", "eve"), [true, true, false]);
        assert_eq!(wanted_by("c", "eve"), [true, true, true]);
    }

    #[test]
    fn leaving_frees_everything() {
        let queue = Arc::new(Queue::new(2));
        drop((0..5).map(|_| queue.enter(tenant("a"), policy(1, 2))).collect::<Vec<_>>());
        assert_eq!(queue.occupancy(), (0, 0));
        assert!(queue.state.lock().tenants.is_empty());
    }

    #[test]
    fn sleepers_leave_a_worker_for_each_tenant_and_subject_that_has_none() {
        let queue = Arc::new(Queue::new(256));
        let usual = QueuePolicy { leaves_room: true, ..policy(1, 128) };
        let mut sleepers = Vec::new();
        for name in ["a", "b", "c", "d", "e", "f", "g", "h"] {
            sleepers.extend((0..300).map(|_| queue.enter(Party::new(name, Some("greedy")), usual)));
            for party in [Party::new(name, Some("modest")), tenant("other")] {
                assert!(queue.enter(party.clone(), usual).worker.try_recv().is_ok(), "{party:?}");
            }
        }
        sleepers.extend((0..300).map(|n| queue.enter(Party::new("many", Some(&n.to_string())), usual)));
        assert!(queue.enter(tenant("other"), usual).worker.try_recv().is_ok());
    }

    #[tokio::test]
    async fn a_run_is_ended_only_for_one_with_no_worker_and_of_one_who_holds_twice_as_many() {
        // A word is a tenant and a subject. The result lists the runs that are ended, by position.
        let losers = async |holders: &str, asker: &str, gives_way| {
            let party = |word: &str| Party::new(&word[..1], Some(&word[1..]).filter(|it| !it.is_empty()));
            let holders: Vec<_> = holders.split(' ').map(party).collect();
            let (queue, policy) = (Arc::new(Queue::new(holders.len())), QueuePolicy { gives_way, ..policy(1, 9) });
            let mut runs = Vec::new();
            for holder in holders {
                let stop = Arc::<StopSignal>::default();
                runs.push((queue.enter(holder, policy).worker(stop.clone()).await, stop));
            }
            let (_earlier, mut asking) = (queue.enter(tenant("z"), policy), queue.enter(party(asker), policy));
            (0..2).for_each(|_| queue.state.lock().take_back_for(&party(asker)));
            let losers: Vec<_> = (0..runs.len()).filter(|at| runs[*at].1.is_set()).collect();
            runs.retain(|(_, stop)| !stop.is_set());
            assert_eq!(asking.worker.try_recv().is_ok(), !losers.is_empty());
            losers
        };
        assert_eq!(losers("a1 a1 a2 b b", "c", true).await, [1]);
        assert_eq!(losers("a a a a b1", "b2", true).await, [3]);
        assert_eq!(losers("a a a b1 b1 c", "b2", true).await, [4]);
        for (holders, asker, gives_way) in
            [("a a a b1", "b2", true), ("a b c", "d", true), ("a a a a b", "b", true), ("a a a", "b", false)]
        {
            assert!(losers(holders, asker, gives_way).await.is_empty(), "{holders} for {asker}");
        }
    }

    #[test]
    fn a_queue_that_a_few_subjects_have_filled_takes_one_with_no_run_waiting() {
        let queue = Arc::new(Queue::new(1));
        let enter = |subject: u32| queue.enter_within(Party::new("a", Some(&subject.to_string())), policy(1, 1), 64);
        let _waiting: Vec<_> = (0..16).flat_map(|subject| std::iter::from_fn(move || enter(subject))).collect();
        assert!(enter(16).is_some());
    }

    #[test]
    fn subjects_take_turns_and_the_one_that_fills_the_queue_is_refused() {
        let queue = Arc::new(Queue::new(1));
        let enter = |subject| queue.enter_within(Party::new("a", Some(subject)), policy(1, 1), 4);
        let mut tickets: Vec<_> = std::iter::from_fn(|| enter("greedy")).collect();
        assert_eq!(tickets.len(), 5);
        tickets.extend(std::iter::from_fn(|| enter("modest")));
        assert_eq!(tickets.len(), 7);
        let order: Vec<_> = (0..5).map(|_| take_served(&mut tickets).party.subject.clone().unwrap()).collect();
        assert_eq!(order, ["greedy", "greedy", "modest", "greedy", "modest"].map(Arc::<str>::from));
    }
}
