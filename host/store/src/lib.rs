//! SQLite and PostgreSQL storage for cordon.

use std::path::Path;
use std::sync::Arc;

use cordon_core::store::{Store, StoreResult};

/// Where the database is.
#[derive(Clone, Copy)]
pub enum Location<'a> {
    /// A data folder, for SQLite. It is made if it is absent.
    Folder(&'a Path),
    /// A PostgreSQL URL.
    Url(&'a str),
}

/// Connects, migrates the schema, and registers this process as a live node.
pub async fn open(_location: Location<'_>) -> StoreResult<Arc<dyn Store>> {
    unimplemented!()
}

/// A store that touches no file and ends with the process.
pub async fn in_memory() -> StoreResult<Arc<dyn Store>> {
    unimplemented!()
}

/// Whether [`open`] has been used on this data folder.
pub fn holds_database(folder: &Path) -> bool {
    folder.join("cordon.db").is_file()
}
