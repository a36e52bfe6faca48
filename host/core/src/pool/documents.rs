//! Memory for runs on their way into the store and out of it, which no run holds. Whoever needs it waits for it.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::limiter::KeyedLimiter;
use crate::model::limits::MIB;

/// Smaller work takes about a millisecond, so there is never much of it at once.
const LARGE_BYTES: u64 = MIB as u64;

/// As much as a connection buffers anyway.
pub const SMALL_EVENTS_BYTES: u64 = 64 << 10;

/// A document is in memory as the store has it, as values, and as an answer.
const COPIES: u64 = 3;

/// Its semaphores count kibibytes.
pub struct DocumentBudget {
    size: u32,
    all: Arc<Semaphore>,
    turns: KeyedLimiter,
    unread: KeyedLimiter,
    catching_up: KeyedLimiter,
}

/// Empty for a small document.
#[derive(Clone, Default)]
pub struct DocumentPermit(Option<Arc<Vec<OwnedSemaphorePermit>>>);

impl DocumentBudget {
    pub fn new(bytes: u64) -> Self {
        let size = (bytes >> 10).clamp(1, 1 << 28) as u32;
        let (all, unread) = (Arc::new(Semaphore::new(size as usize)), KeyedLimiter::new(size as usize));
        Self { size, all, turns: KeyedLimiter::new(1), unread, catching_up: KeyedLimiter::new(1) }
    }

    /// A tenant encodes or decodes one large document at a time, so tenants take turns. One that is larger than the
    /// budget goes alone.
    pub async fn reserve(&self, tenant: &str, bytes: u64) -> DocumentPermit {
        if bytes < LARGE_BYTES {
            return DocumentPermit::default();
        }
        let turn = self.turns.of(tenant).acquire_owned().await;
        let memory = self.all.clone().acquire_many_owned(self.weight(bytes)).await;
        DocumentPermit(Some(Arc::new([turn, memory].into_iter().flatten().collect())))
    }

    /// For events that a client may be slow to read. It can keep only its own tenant's waiting.
    pub async fn reserve_unread(&self, tenant: &str, bytes: u64) -> DocumentPermit {
        if bytes <= SMALL_EVENTS_BYTES {
            return DocumentPermit::default();
        }
        let memory = self.unread.of(tenant).acquire_many_owned(self.weight(bytes)).await;
        DocumentPermit(Some(Arc::new(memory.into_iter().collect())))
    }

    /// Lets all other tasks run. However many of a tenant's streams ask, one goes on each time that they have.
    pub async fn wait_to_catch_up(&self, tenant: &str) {
        let _turn = self.catching_up.of(tenant).acquire_owned().await;
        tokio::task::yield_now().await;
    }

    fn weight(&self, bytes: u64) -> u32 {
        (bytes.saturating_mul(COPIES) >> 10).min(self.size.into()) as u32
    }
}

impl DocumentPermit {
    /// Work on a large document leaves the threads that serve requests, and keeps its memory until it is done.
    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let Some(permits) = self.0.clone() else { return work() };
        let done = tokio::task::spawn_blocking(move || (work(), permits)).await;
        done.expect("encoding and decoding do not panic").0
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_large_document_waits_for_its_tenants_turn_and_for_memory_and_a_small_one_for_nothing() {
        let budget = DocumentBudget::new(30 * LARGE_BYTES);
        let fits = |tenant, bytes| budget.reserve(tenant, bytes).now_or_never().is_some();
        let held = budget.reserve("a", 5 * LARGE_BYTES).await;
        assert_eq!([fits("a", LARGE_BYTES), fits("a", 1), fits("b", 5 * LARGE_BYTES)], [false, true, true]);
        assert!(!fits("b", 99 * LARGE_BYTES));
        drop(held);
        let _unread = budget.reserve_unread("b", 99 * LARGE_BYTES).await;
        assert!(fits("b", 99 * LARGE_BYTES));
    }
}
