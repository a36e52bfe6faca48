//! What the core needs of a database. Each method is one transaction.

mod audit;
mod directory;
mod notices;
mod runs;

pub use self::audit::*;
pub use self::directory::*;
pub use self::notices::*;
pub use self::runs::*;

/// Names one process for as long as it lives.
pub type NodeId = uuid::Uuid;

pub type StoreResult<T> = Result<T, StoreError>;

/// The text is for operators. It may name a path or a host, never a password.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(pub String);

/// One process's handle on the database.
pub trait Store: RunStore + DirectoryStore + NoticeStore + AuditStore {
    /// The process that owns what is written through this handle.
    fn node(&self) -> NodeId;

    /// Whether replicas may be serving from the same database.
    fn is_shared(&self) -> bool;
}
