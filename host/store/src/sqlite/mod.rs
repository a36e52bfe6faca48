//! The embedded engine: one writer and a few readers over a write-ahead log, which other processes may share.

mod connection;
mod disk;
mod folder;
mod space;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use cordon_core::ports::store::{NodeId, StoreResult};
use tokio::sync::{Mutex, Semaphore};

pub use self::connection::Connection;
pub use self::folder::DATABASE_FILE;
use self::folder::Folder;
use crate::sql::{Engine, Mode, Priority, Work, run_blocking};

const READERS: usize = 4;
const LOG_RETRY: Duration = Duration::from_millis(50);

/// With less room than this, a run could not store what it does.
const LEAST_ROOM: u64 = 256 << 10;

/// A transaction that writes this many pages, 1 MiB, has them copied into the database beside the writer.
const MANY_PAGES: i64 = 256;

pub struct Sqlite {
    idle_readers: Arc<parking_lot::Mutex<Vec<Connection>>>,
    reader_turns: Arc<Semaphore>,
    writer: Arc<Mutex<Connection>>,
    /// Work of normal priority queues here first, so that work of high priority waits behind at most one transaction.
    normal_turn: Mutex<()>,
    /// Held while a large transaction is copied into the database.
    copying: Arc<Mutex<()>>,
    /// A reader kept the log from being emptied after an erasure.
    log_holds_erased: AtomicBool,
    /// `None` in memory, where the writer also reads.
    folder: Option<Arc<Folder>>,
}

impl Sqlite {
    pub async fn open(path: &Path, node: NodeId) -> StoreResult<Self> {
        let path = path.to_owned();
        run_blocking(move || {
            let folder = Arc::new(Folder::enter(&path, node)?);
            Ok(Self::new(Connection::writer(&folder)?, Some(folder)))
        })
        .await
    }

    pub fn in_memory() -> StoreResult<Self> {
        Ok(Self::new(Connection::in_memory()?, None))
    }

    fn new(writer: Connection, folder: Option<Arc<Folder>>) -> Self {
        Self {
            idle_readers: Arc::default(),
            reader_turns: Arc::new(Semaphore::new(READERS)),
            writer: Arc::new(Mutex::new(writer)),
            normal_turn: Mutex::new(()),
            copying: Arc::default(),
            log_holds_erased: AtomicBool::new(false),
            folder,
        }
    }

    async fn with_writer<T: Send + 'static>(
        &self,
        priority: Priority,
        work: impl FnOnce(&mut Connection) -> StoreResult<T> + Send + 'static,
    ) -> StoreResult<T> {
        let _turn = match priority {
            Priority::Normal => Some(self.normal_turn.lock().await),
            Priority::High => None,
        };
        let mut writer = self.writer.clone().lock_owned().await;
        // Straight after a large transaction, it would double the wait of whatever has gathered behind that.
        if priority == Priority::Normal && self.copying.try_lock().is_err() {
            drop(writer);
            drop(self.copying.lock().await);
            writer = self.writer.clone().lock_owned().await;
        }
        run_blocking(move || work(&mut writer)).await
    }

    /// Left to itself, SQLite would copy several large transactions at once within some commit, which all others wait for.
    async fn write(&self, folder: Arc<Folder>, mode: Mode, priority: Priority, work: Work) -> StoreResult<()> {
        let (copying, shared_writer) = (self.copying.clone(), self.writer.clone());
        let write = move |writer: &mut Connection| {
            if folder.prepare_to_write() {
                return space::write_on_a_short_disk(writer, mode, work);
            }
            let before = writer.pages_to_copy().unwrap_or(0);
            writer.transact(mode, work)?;
            if writer.pages_to_copy().is_ok_and(|pages| pages - before >= MANY_PAGES)
                && let Ok(copying) = copying.try_lock_owned()
            {
                tokio::task::spawn_blocking(move || {
                    copy_log(&folder, &shared_writer);
                    drop(copying);
                });
            }
            Ok(())
        };
        self.with_writer(priority, write).await
    }

    async fn read(&self, folder: Arc<Folder>, work: Work) -> StoreResult<()> {
        let turn = self.reader_turns.clone().acquire_owned().await.expect("the semaphore is never closed");
        let idle_readers = self.idle_readers.clone();
        run_blocking(move || {
            let idle = idle_readers.lock().pop();
            let mut reader = idle.map_or_else(|| Connection::reader(&folder), Ok)?;
            reader.transact(Mode::Read, work)?;
            idle_readers.lock().push(reader);
            drop(turn);
            Ok(())
        })
        .await
    }
}

/// The log starts again only once all of it is copied, so the writer has to stand still for the last part. That is put
/// off a few times, while a large transaction has come in meanwhile.
fn copy_log(folder: &Arc<Folder>, writer: &Mutex<Connection>) {
    let Ok(beside) = Connection::reader(folder) else { return };
    for tries_left in (0..4).rev() {
        beside.checkpoint();
        let writer = writer.blocking_lock();
        if tries_left == 0 || writer.pages_to_copy().is_ok_and(|pages| pages < MANY_PAGES) {
            return writer.checkpoint();
        }
    }
}

#[async_trait]
impl Engine for Sqlite {
    async fn transact(&self, mode: Mode, priority: Priority, work: Work) -> StoreResult<()> {
        match (&self.folder, mode, priority) {
            (Some(folder), Mode::Read, Priority::Normal) => self.read(folder.clone(), work).await,
            (Some(folder), Mode::Write | Mode::LazyWrite, _) => self.write(folder.clone(), mode, priority, work).await,
            _ => self.with_writer(priority, move |writer| writer.transact(mode, work)).await,
        }
    }

    fn is_shared(&self) -> bool {
        false
    }

    fn is_full(&self) -> bool {
        self.folder.as_ref().is_some_and(|folder| folder.disk().room() < LEAST_ROOM)
    }

    /// The writer is let go between tries, so that a backup holds up only the erasure.
    async fn empty_log(&self, timeout: Duration) -> StoreResult<()> {
        let deadline = Instant::now() + timeout;
        while !self.with_writer(Priority::Normal, Connection::try_to_empty_log).await? {
            if Instant::now() >= deadline {
                if !timeout.is_zero() {
                    tracing::warn!("another process is reading the database, so its log still holds what was deleted");
                }
                self.log_holds_erased.store(true, SeqCst);
                break;
            }
            tokio::time::sleep(LOG_RETRY).await;
        }
        Ok(())
    }

    async fn shrink(&self) -> StoreResult<bool> {
        if self.log_holds_erased.swap(false, SeqCst) {
            self.empty_log(Duration::ZERO).await?;
        }
        self.with_writer(Priority::Normal, space::shrink).await
    }
}
