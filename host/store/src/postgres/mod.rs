//! The engine that replicas share.

mod certificate;
mod parameters;
mod space;
mod target;
mod tls;
mod transaction;

use std::error::Error;
use std::iter;
use std::time::Duration;

use async_trait::async_trait;
use cordon_core::ports::store::{StoreError, StoreResult};
use deadpool_postgres::{ConfigConnectImpl, Connect, Manager, ManagerConfig, Object, Pool, PoolError, Runtime};
use futures_util::future::BoxFuture;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use tokio_postgres::config::SslMode;
use tokio_postgres::error::{DbError, SqlState};
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use self::space::SpareRoom;
use self::target::Target;
use self::transaction::Transaction;
use crate::sql::{Engine, Mode, Priority, Work, run_blocking};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const POOL_TIMEOUT: Duration = Duration::from_secs(10);

/// Writers may wait for one another's locks, so they get no chance to take the readers' connections.
pub struct Postgres {
    readers: Pool,
    writers: Pool,
    high_priority: Pool,
    spare: SpareRoom,
}

impl Postgres {
    /// Connections are made as they are needed, and again after they break.
    pub fn new(url: &str) -> StoreResult<Self> {
        let Target { config, tls } = Target::new(url, &|name| std::env::var(name).ok())?;
        let tls = tls::connector(&tls)?;
        let pool = |size| {
            let connector = Connector(ConfigConnectImpl { tls: tls.clone() });
            Pool::builder(Manager::from_connect(config.clone(), connector, ManagerConfig::default()))
                .runtime(Runtime::Tokio1)
                .max_size(size)
                .create_timeout(Some(config.get_connect_timeout().map_or(CONNECT_TIMEOUT, |timeout| *timeout) * 2))
                .wait_timeout(Some(POOL_TIMEOUT))
                .build()
                .map_err(|error| failed(&error))
        };
        Ok(Self { readers: pool(6)?, writers: pool(4)?, high_priority: pool(2)?, spare: SpareRoom::default() })
    }
}

#[async_trait]
impl Engine for Postgres {
    async fn transact(&self, mode: Mode, priority: Priority, work: Work) -> StoreResult<()> {
        let pool = match (priority, mode) {
            (Priority::High, _) => &self.high_priority,
            (Priority::Normal, Mode::Read) => &self.readers,
            (Priority::Normal, _) => &self.writers,
        };
        let client = pool.get().await.map_err(|error| match error {
            PoolError::Backend(error) => failed(&error),
            PoolError::Timeout(_) => StoreError::unavailable("PostgreSQL: no connection could be had in time"),
            error => failed(&error),
        })?;
        let runtime = Handle::current();
        let outcome = run_blocking(move || {
            let mut checked_out = CheckedOut(Some(client));
            let mut transaction =
                Transaction::begin(checked_out.0.as_ref().expect("it was just checked out"), runtime, mode);
            work(&mut transaction)?;
            transaction.commit()?;
            drop(checked_out.0.take());
            Ok(())
        })
        .await;
        match outcome {
            Ok(()) if mode != Mode::Read => self.spare.keep(pool).await,
            Err(StoreError::Full(_)) => self.spare.reclaim(pool).await,
            _ => {}
        }
        outcome
    }

    fn is_shared(&self) -> bool {
        true
    }
}

/// Under `prefer`, tries again without TLS if the handshake fails or `pg_hba.conf` refuses it, as libpq does.
struct Connector(ConfigConnectImpl<MakeRustlsConnect>);

impl Connect for Connector {
    fn connect(&self, config: &Config) -> BoxFuture<'_, Result<(Client, JoinHandle<()>), tokio_postgres::Error>> {
        let mut config = config.clone();
        Box::pin(async move {
            match self.0.connect(&config).await {
                Err(error) if config.get_ssl_mode() == SslMode::Prefer && may_be_due_to_tls(&error) => {
                    self.0.connect(config.ssl_mode(SslMode::Disable)).await.map_err(|_| error)
                }
                connected => connected,
            }
        })
    }
}

fn may_be_due_to_tls(error: &tokio_postgres::Error) -> bool {
    let cause = error.source().and_then(|cause| cause.downcast_ref::<std::io::Error>()?.get_ref());
    cause.is_some_and(|cause| cause.is::<rustls::Error>())
        || error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
}

/// Closes a connection that was not handed back. That rolls back its transaction, in whatever state it was left.
struct CheckedOut(Option<Object>);

impl Drop for CheckedOut {
    fn drop(&mut self) {
        drop(self.0.take().map(Object::take));
    }
}

/// Leaves out the server's detail, which may quote a row.
fn failed(error: &(dyn Error + 'static)) -> StoreError {
    let causes = || iter::successors(Some(error), |error| (*error).source());
    let texts = causes().map(|error| {
        error.downcast_ref::<DbError>().map_or_else(|| error.to_string(), |error| error.message().to_owned())
    });
    let text = format!("PostgreSQL: {}", texts.collect::<Vec<_>>().join(": "));
    // The first two characters of an SQLSTATE are its class.
    match causes().find_map(|error| error.downcast_ref::<DbError>()).map(|error| error.code().code().as_bytes()) {
        Some(b"53100" | [b'5', b'4', ..]) => StoreError::Full(text),
        Some([b'2', b'2' | b'3', ..] | b"XX001" | b"XX002") => StoreError::Corrupt(text),
        Some([b'2', b'8', ..] | [b'3', b'D' | b'F', ..] | [b'4', b'2', ..]) => StoreError::Misconfigured(text),
        _ => StoreError::Unavailable(text),
    }
}
