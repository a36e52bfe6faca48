//! What a transaction that fills the disk leaves on it.
//!
//! Its rows keep their room until they are vacuumed, so no other table could grow. Vacuuming needs a few pages itself,
//! and a table that holds nothing of use keeps room for those.

use std::time::Instant;

use cordon_core::model::backoff::Backoff;
use cordon_core::ports::store::{StoreError, StoreResult};
use deadpool_postgres::Pool;
use parking_lot::Mutex;

use super::transaction::{ANSWER_TIMEOUT, in_time};
use super::{CheckedOut, failed};

const MAKE_SPARE: &str = "SET LOCAL client_min_messages = warning;
    CREATE TABLE IF NOT EXISTS cordon_spare AS SELECT repeat(' ', 1000) AS room FROM generate_series(1, 1000)";

/// A dump keeps the table locked for as long as it takes.
const DROP_SPARE: &str =
    "SET LOCAL client_min_messages = warning; SET LOCAL lock_timeout = 1000; DROP TABLE IF EXISTS cordon_spare";

/// The tables that one transaction can add much to.
const VACUUM: &str = "VACUUM (SKIP_LOCKED, INDEX_CLEANUP ON) documents, journals, runs, pending_calls, answer_pieces,
    session_values, artifact_chunks";

/// All of this takes a role that owns the tables. Without one, it is left to the operator.
pub struct SpareRoom {
    /// When to try to make it, and how long to wait if that fails. `None` while there is nothing to try.
    due: Mutex<Option<(Instant, Backoff)>>,
}

impl Default for SpareRoom {
    fn default() -> Self {
        Self { due: Mutex::new(Some((Instant::now(), Backoff::default()))) }
    }
}

impl SpareRoom {
    /// Call after a write has succeeded.
    pub async fn keep(&self, pool: &Pool) {
        let Some((_, mut backoff)) = self.due.lock().take_if(|(at, _)| *at <= Instant::now()) else { return };
        let Err(error) = execute(pool, MAKE_SPARE).await else { return };
        tracing::debug!(%error, "cannot keep spare room in the database");
        if matches!(error, StoreError::Full(_)) {
            give_back(pool, VACUUM).await;
        }
        if !matches!(error, StoreError::Misconfigured(_)) {
            *self.due.lock() = Some((Instant::now() + backoff.next_delay(), backoff));
        }
    }

    /// Call after a write has failed for a full disk.
    pub async fn reclaim(&self, pool: &Pool) {
        give_back(pool, DROP_SPARE).await;
        give_back(pool, VACUUM).await;
        *self.due.lock() = Self::default().due.into_inner();
    }
}

async fn give_back(pool: &Pool, statement: &str) {
    if let Err(error) = execute(pool, statement).await {
        tracing::debug!(%error, "cannot give back the room that a failed transaction took");
    }
}

async fn execute(pool: &Pool, statements: &str) -> StoreResult<()> {
    let mut client = CheckedOut(Some(pool.get().await.map_err(|error| failed(&error))?));
    in_time(ANSWER_TIMEOUT, client.0.as_ref().expect("it was just checked out").batch_execute(statements)).await?;
    drop(client.0.take());
    Ok(())
}
