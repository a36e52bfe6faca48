//! Bounds the connections that a tenant holds open with requests which the workers and the queue do not bound.

use std::sync::Arc;

use cordon_core::tenants::{Caller, Viewer};
use cordon_core::{Refusal, RefusalCode};
use tokio::sync::OwnedSemaphorePermit;

use super::budgets::{Budgets, account};

#[derive(Clone)]
pub struct Waits(Arc<Budgets>);

/// One request's place, given up on drop.
pub struct Wait {
    _permit: OwnedSemaphorePermit,
}

impl Waits {
    /// Each tenant gets a quarter.
    pub fn among(connections: usize) -> Self {
        Self(Arc::new(Budgets::new(connections.div_ceil(4))))
    }

    pub fn enter(&self, viewer: &Viewer) -> Result<Wait, Refusal> {
        self.enter_as(account(viewer))
    }

    /// For a request that starts a run, and counts only if `may_linger`. Most do not, and take no lock.
    pub fn enter_if(&self, may_linger: bool, caller: &Caller) -> Result<Option<Wait>, Refusal> {
        may_linger.then(|| self.enter_as(&caller.tenant.name)).transpose()
    }

    fn enter_as(&self, tenant: &str) -> Result<Wait, Refusal> {
        let too_many =
            |_| RefusalCode::RateLimited.because("too many streams and waiting requests of this tenant are open");
        self.0.of(tenant).try_acquire_owned().map(|_permit| Wait { _permit }).map_err(too_many)
    }
}
