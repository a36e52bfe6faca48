//! What runs share, and how tenants are kept from taking each other's part of it.

mod accounts;
mod cache_budget;
mod documents;
mod memory;
mod queue;
mod quota;
mod resumption;
mod scheduler;

use std::sync::Arc;

pub use self::accounts::Account;
use self::accounts::Accounts;
pub use self::documents::{DocumentBudget, DocumentPermit, SMALL_EVENTS_BYTES};
pub use self::memory::MemoryReservation;
use self::queue::{Party, Queue, QueuePolicy};
pub use self::queue::{QueueTicket, Worker};
pub use self::quota::{DailyFuel, audit_quota_of, make_room_on_disk, quota_of};
use self::resumption::ResumptionBudget;
pub use self::resumption::ResumptionPermit;
pub use self::scheduler::{Running, Scheduler, SchedulerHandle};
use crate::config::{Isolation, PoolConfig};
use crate::model::limits::MIB;
use crate::model::stop::StopSignal;
use crate::ports::meter::{Meter, TenantMetering};
use crate::ports::observer::Load;
use crate::tenants::Tenant;

pub struct Pool {
    pub config: PoolConfig,
    pub scheduler: Scheduler,
    pub documents: DocumentBudget,
    resumptions: Arc<ResumptionBudget>,
    queue: Arc<Queue>,
    accounts: Arc<Accounts>,
}

impl Pool {
    pub fn new(config: &PoolConfig) -> Self {
        let threads = config.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        let memory = config.memory_mb.map_or_else(memory::half_of_the_machine, |mb| mb.saturating_mul(MIB as u64));
        Self {
            config: config.clone(),
            scheduler: Scheduler::start(threads.min(config.workers)),
            documents: DocumentBudget::new(memory / 4),
            resumptions: Arc::new(ResumptionBudget::new(memory)),
            queue: Arc::new(Queue::new(config.workers)),
            accounts: Arc::new(Accounts::new(memory, threads)),
        }
    }

    pub fn account(&self, tenant: &str) -> Arc<Account> {
        self.accounts.of(tenant)
    }

    /// For the meters of work that no run owns.
    pub fn tenant_accounts(&self) -> Arc<dyn TenantMetering> {
        self.accounts.clone()
    }

    /// `None` if the tenant's guests run in this process. A later tenant of the same name gets another.
    pub fn worker_process_of(&self, tenant: &Tenant) -> Option<String> {
        let is_isolated = self.config.isolation_of(&tenant.config) == Isolation::Process;
        let incarnation = || tenant.incarnation.map(|id| format!("/{id}")).unwrap_or_default();
        is_isolated.then(|| tenant.name.clone() + &incarnation())
    }

    pub fn forget(&self, tenant: &str) {
        self.accounts.forget(tenant);
    }

    /// A place in the queue for a new run, unless the queue is full for this tenant and subject.
    pub fn enter(&self, tenant: &Tenant, subject: Option<&str>, has_neighbours: bool) -> Option<QueueTicket> {
        let party = Party::new(&tenant.name, subject);
        self.queue.enter_within(party, self.policy(tenant, has_neighbours), self.config.queue)
    }

    /// A place for a run that was acknowledged earlier, and so cannot be refused.
    pub fn reenter(&self, tenant: &Tenant, subject: Option<&str>, has_neighbours: bool) -> QueueTicket {
        self.queue.enter(Party::new(&tenant.name, subject), self.policy(tenant, has_neighbours))
    }

    /// Opens a run's part of the memory budget, and the meter of the host's work for it. The run is stopped through
    /// `stop` if it has to make room.
    pub fn open_run(
        &self,
        tenant: &str,
        subject: Option<&str>,
        stop: Arc<StopSignal>,
    ) -> (Arc<MemoryReservation>, Meter) {
        let party = Party::new(tenant, subject);
        let memory = Arc::new(self.accounts.memory.hold(party.clone(), stop));
        (memory.clone(), Meter::new(self.accounts.owner_of_run(party, memory)))
    }

    /// Ready once a run waits that a worker of this tenant and subject could help.
    pub fn wants_worker_of(&self, tenant: &str, subject: Option<&str>) -> impl Future<Output = ()> + use<> {
        self.queue.wants_worker_of(Party::new(tenant, subject))
    }

    /// `None` while there is no memory for a stored run that needs about `bytes`.
    pub fn try_to_resume(&self, tenant: &str, bytes: u64) -> Option<ResumptionPermit> {
        self.resumptions.try_reserve(tenant, bytes, self.load().memory_bytes)
    }

    /// Those with more runs waiting than new requests alone could have put there.
    pub fn backlogged_tenants(&self) -> Vec<String> {
        self.queue.tenants_with_waiting(self.config.queue + self.config.workers)
    }

    pub fn load(&self) -> Load {
        let (running, queued) = self.queue.occupancy();
        Load { running, queued, memory_bytes: self.accounts.memory.used() }
    }

    fn policy(&self, tenant: &Tenant, has_neighbours: bool) -> QueuePolicy {
        let usual = if has_neighbours { self.config.workers.div_ceil(2) } else { self.config.workers };
        let (weight, max_running) = (tenant.config.weight, tenant.config.max_running);
        let (leaves_room, gives_way) = (has_neighbours && max_running.is_none(), max_running.is_none());
        let max_of_subject = tenant.config.subjects.max_running.unwrap_or(usize::MAX);
        QueuePolicy { weight, max_running: max_running.unwrap_or(usual), max_of_subject, leaves_room, gives_way }
    }
}
