//! Bytes in transit and open requests, counted for each tenant apart so that one cannot use up another's.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use cordon_core::tenants::Viewer;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

/// A body up to this size costs no more than its connection does, and is not counted.
pub const UNCOUNTED_BYTES: usize = 64 << 10;

/// The admin's name here. No tenant can have it.
const ADMIN: &str = "";

/// Whose budgets a request draws on.
pub fn account(viewer: &Viewer) -> &str {
    match viewer {
        Viewer::Admin { .. } => ADMIN,
        Viewer::Caller(caller) => &caller.tenant.name,
    }
}

pub struct Budgets {
    permits_each: usize,
    /// A budget exists while some request uses it.
    in_use: Mutex<HashMap<String, Weak<Semaphore>>>,
}

impl Budgets {
    pub fn new(permits_each: usize) -> Self {
        Self { permits_each, in_use: Mutex::default() }
    }

    pub fn of(&self, tenant: &str) -> Arc<Semaphore> {
        let mut in_use = self.in_use.lock();
        in_use.get(tenant).and_then(Weak::upgrade).unwrap_or_else(|| {
            in_use.retain(|_, budget| budget.strong_count() > 0);
            let budget = Arc::new(Semaphore::new(self.permits_each));
            in_use.insert(tenant.to_owned(), Arc::downgrade(&budget));
            budget
        })
    }
}
