//! What each tenant has used, and the owners that meters count the host's work against.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;

use super::cache_budget::CacheBudget;
use super::memory::{Memory, MemoryReservation};
use super::queue::Party;
use super::quota::Quotas;
use super::scheduler::TenantCpuTime;
use crate::limiter::KeyedLimiter;
use crate::ports::meter::{Guard, MeterOwner, TenantMetering};

/// What a tenant has used. It outlives reloads of the tenant's config.
#[derive(Default)]
pub struct Account {
    pub cpu: Arc<TenantCpuTime>,
    pub quotas: Quotas,
}

pub struct Accounts {
    pub memory: Arc<Memory>,
    caches: Arc<CacheBudget>,
    threads: Arc<HostThreads>,
    by_tenant: Mutex<HashMap<String, Arc<Account>>>,
}

/// How many threads do long work at once. One subject can take only half of its tenant's.
struct HostThreads {
    of_tenant: KeyedLimiter,
    of_subject: KeyedLimiter,
}

/// Counts for one run, or for one piece of a tenant's other work.
struct WorkOwner {
    party: Party,
    /// `false` for the tenant's other work, which so never waits behind runs that have no subject.
    is_run: bool,
    memory: Arc<MemoryReservation>,
    cpu: Arc<TenantCpuTime>,
    threads: Arc<HostThreads>,
}

impl Accounts {
    pub fn new(memory_bytes: u64, threads: usize) -> Self {
        let threads = threads.max(2);
        let threads = HostThreads { of_tenant: KeyedLimiter::new(2 * threads), of_subject: KeyedLimiter::new(threads) };
        Self {
            memory: Arc::new(Memory::new(memory_bytes)),
            caches: Arc::new(CacheBudget::new(memory_bytes / 2)),
            threads: Arc::new(threads),
            by_tenant: Mutex::default(),
        }
    }

    pub fn of(&self, tenant: &str) -> Arc<Account> {
        let mut accounts = self.by_tenant.lock();
        match accounts.get(tenant) {
            Some(account) => account.clone(),
            None => accounts.entry(tenant.to_owned()).or_default().clone(),
        }
    }

    pub fn forget(&self, tenant: &str) {
        self.by_tenant.lock().remove(tenant);
    }

    pub fn owner_of_run(&self, party: Party, memory: Arc<MemoryReservation>) -> Arc<dyn MeterOwner> {
        self.owner(party, true, memory)
    }

    fn owner(&self, party: Party, is_run: bool, memory: Arc<MemoryReservation>) -> Arc<dyn MeterOwner> {
        let (cpu, threads) = (self.of(&party.tenant).cpu.clone(), self.threads.clone());
        Arc::new(WorkOwner { party, is_run, memory, cpu, threads })
    }
}

impl TenantMetering for Accounts {
    fn open(&self, tenant: &str) -> Arc<dyn MeterOwner> {
        let party = Party::new(tenant, None);
        self.owner(party.clone(), false, Arc::new(self.memory.hold_outside_runs(party)))
    }

    fn cache(&self, tenant: &str, bytes: u64) -> Option<Guard> {
        Some(Box::new(self.caches.reserve(tenant, bytes)?))
    }
}

#[async_trait]
impl MeterOwner for WorkOwner {
    fn add_bytes(&self, bytes: u64) {
        self.memory.add(bytes);
    }

    fn release_bytes(&self, bytes: u64) {
        self.memory.release(bytes);
    }

    fn is_stopped(&self) -> bool {
        self.memory.is_stopped()
    }

    async fn reserve_thread(&self) -> Guard {
        let Party { tenant, subject } = &self.party;
        let of_subject = self.threads.of_subject.of(&format!("{tenant} {} {subject:?}", self.is_run));
        Box::new((of_subject.acquire_owned().await, self.threads.of_tenant.of(tenant).acquire_owned().await))
    }

    fn add_cpu_time(&self, ns: u64) {
        self.cpu.add_host_work(ns);
    }
}
