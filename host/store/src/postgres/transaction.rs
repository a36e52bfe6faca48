//! A transaction that blocks its thread, and sends statements together until a result is needed.

use std::mem;
use std::pin::pin;
use std::time::Duration;

use cordon_core::model::time::UnixMs;
use cordon_core::ports::store::{NodeId, StoreError, StoreResult};
use deadpool_postgres::ClientWrapper;
use futures_util::future::maybe_done;
use futures_util::{TryStreamExt, poll};
use tokio::runtime::Handle;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Error, Row, RowStream, Statement};

use super::failed;
use crate::sql::{Cell, Deferred, DeferredRows, Mode, Sql, Value};

/// The server ends a transaction that is left idle for this long, so that a frozen replica cannot keep its locks.
const IDLE_TIMEOUT: Duration = Duration::from_secs(5);

/// How long to wait for any sign of the server. It outlasts a frozen replica's locks.
pub const ANSWER_TIMEOUT: Duration = Duration::from_secs(15);

/// A migration may index a large table, or wait for a replica that does.
const MIGRATION_TIMEOUT: Duration = Duration::from_secs(3600);

/// The timeouts grow by a second for each of these in a statement.
const BYTES_A_SECOND: usize = 1 << 20;

const MAX_BUFFERED_BYTES: usize = 4 << 20;
const MAX_BUFFERED_STATEMENTS: usize = 1024;

/// Any number that other users of advisory locks are unlikely to pick.
const SCHEMA_LOCK: i64 = i64::from_be_bytes(*b"\0\0cordon");

enum Buffered {
    Script(String),
    /// With the place for its rows, if they are wanted.
    Statement(Statement, Vec<Box<dyn ToSql + Sync>>, Option<DeferredRows>),
}

pub struct Transaction<'a> {
    client: &'a ClientWrapper,
    runtime: Handle,
    timeout: Duration,
    may_pause: bool,
    buffered: Vec<Buffered>,
    buffered_bytes: usize,
}

impl<'a> Transaction<'a> {
    /// Settings are local to the transaction, and override whatever defaults the database was given.
    pub fn begin(client: &'a ClientWrapper, runtime: Handle, mode: Mode) -> Self {
        let begin = match mode {
            Mode::Read => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
            Mode::LazyWrite => "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL synchronous_commit = off",
            Mode::Write => {
                "BEGIN ISOLATION LEVEL READ COMMITTED;
                 SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"
            }
        };
        let begin = format!("{begin}; SET LOCAL lock_timeout = {}; {}", ANSWER_TIMEOUT.as_millis(), idle_timeout(0));
        Self {
            client,
            runtime,
            timeout: ANSWER_TIMEOUT,
            may_pause: false,
            buffered: vec![Buffered::Script(begin)],
            buffered_bytes: 0,
        }
    }

    pub fn commit(mut self) -> StoreResult<()> {
        self.script("COMMIT")
    }

    fn buffer(&mut self, statement: &str, params: &[Value], rows: Option<DeferredRows>) -> StoreResult<()> {
        let prepared = self.runtime.block_on(in_time(ANSWER_TIMEOUT, self.client.prepare_cached(statement)))?;
        let bytes = params.iter().map(|value| if let Value::Bytes(bytes) = value { bytes.len() } else { 8 }).sum();
        if bytes >= BYTES_A_SECOND && !self.may_pause {
            self.buffered.push(Buffered::Script(idle_timeout(bytes)));
        }
        let params = params.iter().zip(prepared.params()).map(|(value, wanted)| to_postgres(value, wanted)).collect();
        self.buffered.push(Buffered::Statement(prepared, params, rows));
        self.buffered_bytes += bytes;
        Ok(())
    }
}

impl Sql for Transaction<'_> {
    fn rows(&mut self, statement: &str, params: &[Value]) -> StoreResult<Vec<Vec<Cell>>> {
        let rows = DeferredRows::default();
        self.buffer(statement, params, Some(rows.clone()))?;
        self.flush()?;
        Ok(rows.lock().take().unwrap_or_default())
    }

    fn execute(&mut self, statement: &str, params: &[Value]) -> StoreResult<()> {
        self.buffer(statement, params, None)?;
        if self.buffered_bytes >= MAX_BUFFERED_BYTES || self.buffered.len() >= MAX_BUFFERED_STATEMENTS {
            self.flush()?;
        }
        Ok(())
    }

    fn defer(&mut self, statement: &'static str, params: &[Value]) -> StoreResult<Deferred> {
        let deferred = Deferred { statement, rows: DeferredRows::default() };
        self.buffer(statement, params, Some(deferred.rows.clone())).map(|()| deferred)
    }

    fn flush(&mut self) -> StoreResult<()> {
        let buffered = mem::take(&mut self.buffered);
        let timeout = self.timeout + time_to_send(mem::take(&mut self.buffered_bytes));
        self.runtime.block_on(async {
            // A request is sent when its future is first polled.
            let mut requests = Vec::with_capacity(buffered.len());
            for buffered in &buffered {
                let mut request = Box::pin(maybe_done(send(self.client, buffered)));
                let _ = poll!(request.as_mut());
                // One that fails in the client does not abort the transaction, so a COMMIT must not follow it.
                let has_failed = matches!(request.as_mut().output_mut(), Some(Err(_)));
                requests.push(request);
                if has_failed {
                    break;
                }
            }
            for (buffered, mut request) in buffered.iter().zip(requests) {
                let answer = async {
                    request.as_mut().await;
                    request.as_mut().take_output().expect("the request is done")
                };
                let Some(stream) = in_time(timeout, answer).await? else { continue };
                let (mut stream, mut rows) = (pin!(stream), Vec::new());
                while let Some(row) = in_time(timeout, stream.try_next()).await? {
                    rows.push(from_postgres(&row).map_err(|error| failed(&error))?);
                }
                if let Buffered::Statement(.., Some(wanted)) = buffered {
                    *wanted.lock() = Some(rows);
                }
            }
            Ok(())
        })
    }

    fn script(&mut self, statements: &str) -> StoreResult<()> {
        self.buffered.push(Buffered::Script(statements.to_owned()));
        self.flush()
    }

    fn now(&mut self) -> StoreResult<UnixMs> {
        <dyn Sql>::one(self, "SELECT CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)", &[])
    }

    fn lock_schema(&mut self) -> StoreResult<()> {
        self.timeout = MIGRATION_TIMEOUT;
        let settings =
            "SET LOCAL client_min_messages = warning; SET LOCAL lock_timeout = 0; SET LOCAL statement_timeout = 0";
        self.script(&format!("{settings}; SELECT pg_advisory_xact_lock({SCHEMA_LOCK})"))
    }

    fn allow_pauses(&mut self) -> StoreResult<()> {
        self.may_pause = true;
        self.script("SET LOCAL idle_in_transaction_session_timeout = 0")
    }

    fn has_table(&mut self, name: &'static str) -> StoreResult<bool> {
        Ok(!self.rows("SELECT 1 WHERE to_regclass($1) IS NOT NULL", &[Value::Name(name)])?.is_empty())
    }

    fn has_exited(&self, _: NodeId) -> bool {
        false
    }
}

async fn send(client: &ClientWrapper, buffered: &Buffered) -> Result<Option<RowStream>, Error> {
    match buffered {
        Buffered::Script(statements) => client.batch_execute(statements).await.map(|()| None),
        Buffered::Statement(statement, params, _) => {
            client.query_raw(statement, params.iter().map(|param| &**param as &dyn ToSql)).await.map(Some)
        }
    }
}

pub async fn in_time<T>(timeout: Duration, answer: impl Future<Output = Result<T, Error>>) -> StoreResult<T> {
    match tokio::time::timeout(timeout, answer).await {
        Ok(answer) => answer.map_err(|error| failed(&error)),
        Err(_) => Err(StoreError::unavailable(format!("PostgreSQL: no answer in {} s", timeout.as_secs()))),
    }
}

fn time_to_send(bytes: usize) -> Duration {
    Duration::from_secs((bytes / BYTES_A_SECOND) as u64)
}

/// The server counts the time that a statement takes to arrive as idle.
fn idle_timeout(bytes: usize) -> String {
    format!("SET LOCAL idle_in_transaction_session_timeout = {}", (IDLE_TIMEOUT + time_to_send(bytes)).as_millis())
}

fn to_postgres(value: &Value, wanted: &Type) -> Box<dyn ToSql + Sync> {
    match *value {
        Value::Null if *wanted == Type::INT8 => Box::new(None::<i64>),
        Value::Null if *wanted == Type::TEXT => Box::new(None::<String>),
        Value::Null => Box::new(None::<Vec<u8>>),
        // Beside `length(…)`, the server takes a parameter for a 32-bit one.
        Value::Integer(number) if *wanted == Type::INT4 && i32::try_from(number).is_ok() => Box::new(number as i32),
        Value::Integer(number) => Box::new(number),
        Value::Name(name) => Box::new(name.to_owned()),
        Value::Bytes(bytes) => Box::new(bytes.to_vec()),
    }
}

fn from_postgres(row: &Row) -> Result<Vec<Cell>, Error> {
    let cell = |(index, column): (usize, &tokio_postgres::Column)| {
        let cell = match *column.type_() {
            Type::INT8 => row.try_get::<_, Option<i64>>(index)?.map(Cell::Integer),
            Type::INT4 => row.try_get::<_, Option<i32>>(index)?.map(|number| Cell::Integer(number.into())),
            Type::TEXT => row.try_get::<_, Option<String>>(index)?.map(|name| Cell::Bytes(name.into_bytes())),
            _ => row.try_get::<_, Option<Vec<u8>>>(index)?.map(Cell::Bytes),
        };
        Ok(cell.unwrap_or(Cell::Null))
    };
    row.columns().iter().enumerate().map(cell).collect()
}
