//! One connection to SQLite.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use cordon_core::model::time::{UnixMs, now_ms};
use cordon_core::ports::store::{NodeId, StoreError, StoreResult};
use rusqlite::types::ValueRef;
use rusqlite::{ErrorCode, OpenFlags, ffi, params_from_iter};
use rustix::process::{Resource, getrlimit};

use super::folder::Folder;
use crate::sql::{Cell, Mode, Sql, Value, Work};

/// How long to wait for another process's transaction.
pub const BUSY_TIMEOUT: Duration = Duration::from_secs(10);
const BUSY_RETRY: Duration = Duration::from_millis(10);
/// How long emptying the log waits for readers. Every write waits with it.
const READER_TIMEOUT: Duration = Duration::from_millis(3);
const CACHED_STATEMENTS: usize = 128;

/// The first two are kept in the file, and must come before its first table. Checkpoints come every 16 MB of log.
const WRITER_SETTINGS: &str = "
    PRAGMA auto_vacuum = INCREMENTAL;
    PRAGMA journal_mode = WAL;
    PRAGMA wal_autocheckpoint = 4096;
    PRAGMA journal_size_limit = 33554432;
    PRAGMA secure_delete = ON;
    PRAGMA foreign_keys = ON;
    PRAGMA temp_store = MEMORY;
    PRAGMA fullfsync = ON;";

const READER_SETTINGS: &str =
    "PRAGMA query_only = ON; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -512; PRAGMA fullfsync = ON;";

pub struct Connection {
    inner: rusqlite::Connection,
    folder: Option<Arc<Folder>>,
}

impl Connection {
    pub fn writer(folder: &Arc<Folder>) -> StoreResult<Self> {
        Self::open(folder, WRITER_SETTINGS)
    }

    pub fn reader(folder: &Arc<Folder>) -> StoreResult<Self> {
        Self::open(folder, READER_SETTINGS)
    }

    pub fn in_memory() -> StoreResult<Self> {
        let opened = rusqlite::Connection::open_in_memory().and_then(|inner| configure(inner, WRITER_SETTINGS));
        Ok(Self { inner: opened.map_err(failed)?, folder: None })
    }

    fn open(folder: &Arc<Folder>, settings: &str) -> StoreResult<Self> {
        let path = folder.database();
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let inner = rusqlite::Connection::open_with_flags(&path, flags)
            .and_then(|inner| configure(inner, settings))
            .map_err(|error| classify(&error, format!("cannot open {}: {error}", path.display())))?;
        Ok(Self { inner, folder: Some(folder.clone()) })
    }

    pub fn transact(&mut self, mode: Mode, work: Work) -> StoreResult<()> {
        // Work that panicked leaves its transaction open.
        self.roll_back();
        match mode {
            Mode::Read => self.execute("BEGIN", &[])?,
            Mode::Write => self.script("PRAGMA synchronous = FULL; BEGIN IMMEDIATE")?,
            Mode::LazyWrite => self.script("PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE")?,
        }
        work(self).and_then(|()| self.execute("COMMIT", &[])).inspect_err(|_| self.roll_back())
    }

    fn roll_back(&self) {
        if !self.inner.is_autocommit()
            && let Err(error) = self.inner.execute_batch("ROLLBACK")
        {
            tracing::warn!(%error, "cannot roll back a transaction");
        }
    }

    /// False if somebody is reading. `secure_delete` zeroes a row in its page, but the log holds that page as it was.
    /// This counts on the bundled SQLite: 3.40 also leaves copies in the pages that a row has moved out of.
    pub fn try_to_empty_log(&mut self) -> StoreResult<bool> {
        self.inner.busy_timeout(READER_TIMEOUT).map_err(failed)?;
        let is_busy = self.pragma("PRAGMA wal_checkpoint(TRUNCATE)");
        self.inner.busy_timeout(BUSY_TIMEOUT).map_err(failed)?;
        Ok(is_busy? == 0)
    }

    /// How many pages of the log the database lacks.
    pub fn pages_to_copy(&self) -> StoreResult<i64> {
        let mut statement = self.inner.prepare_cached("PRAGMA wal_checkpoint(NOOP)").map_err(failed)?;
        statement.query_row([], |row| Ok(row.get::<_, i64>(1)? - row.get::<_, i64>(2)?)).map_err(failed)
    }

    /// Copies what it can of the log into the database, and waits for nobody. A later one makes up for a failure.
    pub fn checkpoint(&self) {
        if let Err(error) = self.pragma("PRAGMA wal_checkpoint(PASSIVE)") {
            tracing::debug!(%error, "cannot copy the log into the database");
        }
    }

    pub fn pragma(&self, statement: &str) -> StoreResult<i64> {
        self.inner.query_row(statement, [], |row| row.get(0)).map_err(failed)
    }

    fn run(&self, statement: &str, params: &[Value]) -> rusqlite::Result<Vec<Vec<Cell>>> {
        let mut prepared = self.inner.prepare_cached(&statement.replace('$', "?").replace(" FOR UPDATE", ""))?;
        let columns = prepared.column_count();
        let rows = prepared.query(params_from_iter(params.iter().map(to_sqlite)))?;
        rows.mapped(|row| (0..columns).map(|column| row.get_ref(column).map(from_sqlite)).collect()).collect()
    }
}

impl Sql for Connection {
    fn rows(&mut self, statement: &str, params: &[Value]) -> StoreResult<Vec<Vec<Cell>>> {
        self.run(statement, params).map_err(failed)
    }

    fn execute(&mut self, statement: &str, params: &[Value]) -> StoreResult<()> {
        self.rows(statement, params).map(drop)
    }

    fn script(&mut self, statements: &str) -> StoreResult<()> {
        self.inner.execute_batch(statements).map_err(failed)
    }

    fn now(&mut self) -> StoreResult<UnixMs> {
        Ok(now_ms())
    }

    /// A transaction that writes already has the database to itself.
    fn lock_schema(&mut self) -> StoreResult<()> {
        Ok(())
    }

    fn has_table(&mut self, name: &'static str) -> StoreResult<bool> {
        Ok(!self.rows("SELECT 1 FROM sqlite_schema WHERE name = $1", &[Value::Name(name)])?.is_empty())
    }

    fn room(&self) -> u64 {
        self.folder.as_ref().map_or(u64::MAX, |folder| folder.disk().room())
    }

    fn can_stage(&self) -> bool {
        getrlimit(Resource::Fsize).current.is_none()
    }

    fn has_exited(&self, node: NodeId) -> bool {
        self.folder.as_ref().is_some_and(|folder| folder.has_exited(node))
    }
}

fn configure(connection: rusqlite::Connection, settings: &str) -> rusqlite::Result<rusqlite::Connection> {
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
    // When two processes turn a new database to WAL at once, SQLite fails one of them without waiting.
    let deadline = Instant::now() + BUSY_TIMEOUT;
    loop {
        match connection.execute_batch(settings) {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && Instant::now() < deadline => {
                thread::sleep(BUSY_RETRY);
            }
            configured => return configured.map(|()| connection),
        }
    }
}

fn to_sqlite<'a>(value: &Value<'a>) -> ValueRef<'a> {
    match *value {
        Value::Null => ValueRef::Null,
        Value::Integer(number) => ValueRef::Integer(number),
        Value::Name(name) => ValueRef::Text(name.as_bytes()),
        Value::Bytes(bytes) => ValueRef::Blob(bytes),
    }
}

fn from_sqlite(value: ValueRef) -> Cell {
    match value {
        ValueRef::Null | ValueRef::Real(_) => Cell::Null,
        ValueRef::Integer(number) => Cell::Integer(number),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Cell::Bytes(bytes.to_vec()),
    }
}

fn failed(error: rusqlite::Error) -> StoreError {
    classify(&error, format!("SQLite: {error}"))
}

fn classify(error: &rusqlite::Error, text: String) -> StoreError {
    match error.sqlite_error().map(|error| (error.code, error.extended_code.get())) {
        // A quota, or a limit on the size of files, shows as a failed write.
        Some((ErrorCode::DiskFull | ErrorCode::TooBig, _) | (_, ffi::SQLITE_IOERR_WRITE)) => StoreError::Full(text),
        Some((ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::ConstraintViolation, _)) => {
            StoreError::Corrupt(text)
        }
        _ => StoreError::Unavailable(text),
    }
}
