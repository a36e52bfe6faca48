//! How many entries each tenant has caused today, on this process. An entry counts from when it is reserved.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::model::time::{DAY_MS, now_ms};
use crate::{Refusal, RefusalCode};

#[derive(Default)]
pub struct EntryCounts(Mutex<HashMap<String, Arc<Count>>>);

/// The number of the day, and a tenant's entries in it.
type Count = Mutex<(i64, u64)>;

/// A tenant's count, and how far it may go.
#[derive(Clone)]
pub struct EntryQuota {
    count: Arc<Count>,
    most: u64,
}

/// Entries that are counted and not yet made. They are given back only if none is ever made, since a run that pauses
/// makes the rest of its own later.
pub struct EntryReservation {
    quota: EntryQuota,
    left: Cell<u64>,
    is_used: Cell<bool>,
}

impl EntryCounts {
    pub fn quota(&self, tenant: &str, most: u64) -> EntryQuota {
        let mut counts = self.0.lock();
        let count = counts.get(tenant).cloned().unwrap_or_else(|| counts.entry(tenant.to_owned()).or_default().clone());
        EntryQuota { count, most }
    }

    /// For an entry that is made whatever the quota.
    pub fn add(&self, tenant: &str) {
        self.quota(tenant, u64::MAX).today(|count| *count += 1);
    }

    pub fn forget(&self, tenant: &str) {
        self.0.lock().remove(tenant);
    }
}

impl EntryQuota {
    pub fn reserve(&self) -> Result<EntryReservation, Refusal> {
        self.take(1).map(|()| EntryReservation { quota: self.clone(), left: 1.into(), is_used: false.into() })
    }

    /// For a run that reserved so many before it left a process.
    pub fn reserved_earlier(self, entries: u64) -> EntryReservation {
        EntryReservation { quota: self, left: entries.into(), is_used: true.into() }
    }

    fn take(&self, entries: u64) -> Result<(), Refusal> {
        self.today(|count| (*count + entries <= self.most).then(|| *count += entries)).ok_or_else(|| {
            let most = self.most;
            RefusalCode::QuotaExceeded.because(format!(
                "this tenant has made its {most} audit entries for the day, which ends at midnight UTC"
            ))
        })
    }

    fn today<T>(&self, with: impl FnOnce(&mut u64) -> T) -> T {
        let (today, (day, count)) = (now_ms() / DAY_MS, &mut *self.count.lock());
        if *day < today {
            (*day, *count) = (today, 0);
        }
        with(count)
    }
}

impl EntryReservation {
    pub fn quota(&self) -> &EntryQuota {
        &self.quota
    }

    pub fn extend(&self, entries: u64) -> Result<(), Refusal> {
        self.quota.take(entries).map(|()| self.left.set(self.left.get() + entries))
    }

    /// For an entry that is being made. One that was not reserved is counted now, whatever the quota.
    pub fn spend(&self) {
        self.is_used.set(true);
        match self.left.get().checked_sub(1) {
            Some(left) => self.left.set(left),
            None => self.quota.today(|count| *count += 1),
        }
    }
}

impl Drop for EntryReservation {
    fn drop(&mut self) {
        if !self.is_used.get() {
            self.quota.today(|count| *count = count.saturating_sub(self.left.get()));
        }
    }
}
