//! All that the tables ask of an engine.
//!
//! Statements are written in what the two engines share, with `$1` for parameters. `FOR UPDATE` may be used too: SQLite
//! has one writer at a time, and leaves it out.

mod filter;
mod value;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use cordon_core::model::time::UnixMs;
use cordon_core::ports::store::{NodeId, StoreError, StoreResult};
use parking_lot::Mutex;

pub use self::filter::Filter;
pub(crate) use self::value::params;
pub use self::value::{Cell, Param, Row, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// One snapshot. It waits for no writer.
    Read,
    /// On disk before it returns.
    Write,
    /// Survives this process, and reaches the disk no later than the next write does.
    LazyWrite,
}

/// Keeps a flood of requests from taking the connections that leases and commits need.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    Normal,
    High,
}

pub type Work = Box<dyn FnOnce(&mut dyn Sql) -> StoreResult<()> + Send>;

#[async_trait]
pub trait Engine: Send + Sync {
    /// Does the work in one transaction, on a thread that may block. Dropping the future does not stop it.
    async fn transact(&self, mode: Mode, priority: Priority, work: Work) -> StoreResult<()>;

    fn is_shared(&self) -> bool;

    /// Whether all that is left of the disk is the room that is kept for erasing, as far as the engine can tell.
    fn is_full(&self) -> bool {
        false
    }

    /// Where the engine lets a client do that: afterwards no file holds what was deleted, and one holds all the rest.
    /// It waits for readers until `timeout`, and then leaves that to a later [`shrink`](Self::shrink).
    async fn empty_log(&self, _timeout: Duration) -> StoreResult<()> {
        Ok(())
    }

    /// Gives a bounded part of the unused space back, and returns whether more remains.
    async fn shrink(&self) -> StoreResult<bool> {
        Ok(false)
    }
}

/// A statement that may not have been answered yet.
pub struct Deferred {
    pub statement: &'static str,
    pub rows: DeferredRows,
}

pub type DeferredRows = Arc<Mutex<Option<Vec<Vec<Cell>>>>>;

/// An open transaction.
pub trait Sql {
    fn rows(&mut self, statement: &str, params: &[Value]) -> StoreResult<Vec<Vec<Cell>>>;

    /// It may be held back to share a round trip with the next statement, which then gives its error.
    fn execute(&mut self, statement: &str, params: &[Value]) -> StoreResult<()>;

    /// As [`execute`](Self::execute), for a statement whose rows are wanted later. It still runs in its turn.
    fn defer(&mut self, statement: &'static str, params: &[Value]) -> StoreResult<Deferred> {
        Ok(Deferred { statement, rows: Arc::new(Mutex::new(Some(self.rows(statement, params)?))) })
    }

    /// Sends whatever has been held back.
    fn flush(&mut self) -> StoreResult<()> {
        Ok(())
    }

    /// Several statements with no parameters.
    fn script(&mut self, statements: &str) -> StoreResult<()>;

    /// The clock that all nodes share.
    fn now(&mut self) -> StoreResult<UnixMs>;

    /// Keeps other processes from migrating until this transaction ends.
    fn lock_schema(&mut self) -> StoreResult<()>;

    /// Lets this transaction take any time between statements, as when it waits for a file.
    fn allow_pauses(&mut self) -> StoreResult<()> {
        Ok(())
    }

    fn has_table(&mut self, name: &'static str) -> StoreResult<bool>;

    /// How many bytes runs may still add to the disk, as far as the engine can tell.
    fn room(&self) -> u64 {
        u64::MAX
    }

    /// False if staged pieces could reach a limit that [`Self::room`] does not see, and at which none can be deleted.
    fn can_stage(&self) -> bool {
        true
    }

    /// Whether a node's process is known to be gone, whatever its lease says.
    fn has_exited(&self, node: NodeId) -> bool;
}

impl dyn Sql + '_ {
    pub fn all<R: Row>(&mut self, statement: &str, params: &[Value]) -> StoreResult<Vec<R>> {
        decode(statement, self.rows(statement, params)?)
    }

    pub fn take<R: Row>(&mut self, deferred: Deferred) -> StoreResult<Vec<R>> {
        if deferred.rows.lock().is_none() {
            self.flush()?;
        }
        let rows = deferred.rows.lock().take();
        decode(deferred.statement, rows.ok_or_else(|| unexpected(deferred.statement))?)
    }

    pub fn take_one<R: Row>(&mut self, deferred: Deferred) -> StoreResult<R> {
        let statement = deferred.statement;
        self.take(deferred)?.pop().ok_or_else(|| unexpected(statement))
    }

    pub fn take_all<R: Row>(&mut self, each: Vec<Deferred>) -> StoreResult<Vec<R>> {
        let rows = each.into_iter().map(|deferred| self.take(deferred));
        Ok(rows.collect::<StoreResult<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// The rows of one statement for each of several values, in one round trip.
    pub fn all_of_each<R: Row>(&mut self, statement: &'static str, values: &[Value]) -> StoreResult<Vec<R>> {
        let each = values.iter().map(|value| self.defer(statement, &[*value])).collect::<StoreResult<_>>()?;
        self.take_all(each)
    }

    pub fn optional<R: Row>(&mut self, statement: &str, params: &[Value]) -> StoreResult<Option<R>> {
        Ok(self.all(statement, params)?.pop())
    }

    pub fn one<R: Row>(&mut self, statement: &str, params: &[Value]) -> StoreResult<R> {
        self.optional(statement, params)?.ok_or_else(|| unexpected(statement))
    }

    /// How many rows it gives.
    pub fn count(&mut self, statement: &str, params: &[Value]) -> StoreResult<usize> {
        Ok(self.rows(statement, params)?.len())
    }
}

fn decode<R: Row>(statement: &str, rows: Vec<Vec<Cell>>) -> StoreResult<Vec<R>> {
    rows.into_iter().map(|cells| R::from_cells(cells).ok_or_else(|| unexpected(statement))).collect()
}

fn unexpected(statement: &str) -> StoreError {
    StoreError::corrupt(format!("the database holds something that cordon did not write, found by: {statement}"))
}

/// Runs blocking work off the async threads.
pub async fn run_blocking<T: Send + 'static>(work: impl FnOnce() -> StoreResult<T> + Send + 'static) -> StoreResult<T> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| StoreError::unavailable(format!("a transaction was cut off: {error}")))?
}
