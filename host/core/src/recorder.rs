//! The group commit: one task writes runs and audit entries, in order, many to a transaction.

use std::sync::Arc;

use crate::audit::AuditEvent;
use crate::keyring::Keyring;
use crate::store::{Store, StoreResult};

#[derive(Clone)]
pub struct Recorder {}

impl Recorder {
    pub fn start(_store: Arc<dyn Store>, _keyring: Arc<Keyring>) -> Self {
        unimplemented!()
    }

    /// Queues an entry. It is written within moments.
    pub fn audit(&self, _event: AuditEvent) {
        unimplemented!()
    }

    /// Waits until all that was queued is on disk.
    pub async fn flush(&self) -> StoreResult<()> {
        unimplemented!()
    }

    /// False from a failed commit until the next good one.
    pub fn is_healthy(&self) -> bool {
        unimplemented!()
    }
}
