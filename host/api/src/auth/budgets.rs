//! Bytes in transit, counted for each tenant apart so that one cannot use up another's.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::Semaphore;

/// A body up to this size costs no more than its connection does, and is not counted.
pub const UNCOUNTED_BYTES: usize = 64 << 10;

/// The admin's name here. No tenant can have it.
pub const ADMIN: &str = "";

pub struct Budgets {
    bytes_each: usize,
    /// A budget exists while some request uses it.
    in_use: Mutex<HashMap<String, Weak<Semaphore>>>,
}

impl Budgets {
    pub fn new(bytes_each: usize) -> Self {
        Self { bytes_each, in_use: Mutex::default() }
    }

    /// It has a permit for each byte.
    pub fn of(&self, tenant: &str) -> Arc<Semaphore> {
        let mut in_use = self.in_use.lock();
        in_use.get(tenant).and_then(Weak::upgrade).unwrap_or_else(|| {
            in_use.retain(|_, budget| budget.strong_count() > 0);
            let budget = Arc::new(Semaphore::new(self.bytes_each));
            in_use.insert(tenant.to_owned(), Arc::downgrade(&budget));
            budget
        })
    }
}
