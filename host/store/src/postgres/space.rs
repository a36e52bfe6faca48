//! What a transaction that fills the disk leaves on it.
//!
//! Its rows keep their room until they are vacuumed, so no other table could grow. Vacuuming needs a few pages itself,
//! and a table that holds nothing of use keeps room for those.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use cordon_core::ports::store::StoreResult;
use deadpool_postgres::Pool;

use super::transaction::{ANSWER_TIMEOUT, in_time};
use super::{CheckedOut, failed};

const MAKE_SPARE: &str = "SET LOCAL client_min_messages = warning;
    CREATE TABLE IF NOT EXISTS cordon_spare AS SELECT repeat(' ', 1000) AS room FROM generate_series(1, 1000)";

/// A dump keeps the table locked for as long as it takes.
const DROP_SPARE: &str =
    "SET LOCAL client_min_messages = warning; SET LOCAL lock_timeout = 1000; DROP TABLE IF EXISTS cordon_spare";

/// The tables that one transaction can add much to.
const VACUUM: &str =
    "VACUUM (SKIP_LOCKED, INDEX_CLEANUP ON) documents, journals, runs, pending_calls, session_values, artifact_chunks";

/// All of this takes a role that owns the tables. Without one, it is left to the operator.
#[derive(Default)]
pub struct SpareRoom {
    was_asked_for: AtomicBool,
}

impl SpareRoom {
    /// Call after a write has succeeded.
    pub async fn keep(&self, pool: &Pool) {
        if !self.was_asked_for.swap(true, SeqCst)
            && let Err(error) = execute(pool, MAKE_SPARE).await
        {
            tracing::debug!(%error, "cannot keep spare room in the database");
        }
    }

    /// Call after a write has failed for a full disk.
    pub async fn reclaim(&self, pool: &Pool) {
        for statement in [DROP_SPARE, VACUUM] {
            if let Err(error) = execute(pool, statement).await {
                tracing::debug!(%error, "cannot give back the room that a failed transaction took");
            }
        }
        self.was_asked_for.store(false, SeqCst);
    }
}

async fn execute(pool: &Pool, statements: &str) -> StoreResult<()> {
    let mut client = CheckedOut(Some(pool.get().await.map_err(|error| failed(&error))?));
    in_time(ANSWER_TIMEOUT, client.0.as_ref().expect("it was just checked out").batch_execute(statements)).await?;
    drop(client.0.take());
    Ok(())
}
