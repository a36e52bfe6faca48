//! What deleted rows leave in the files.

use cordon_core::ports::store::StoreResult;

use super::connection::Connection;
use crate::sql::{Mode, Sql, Work};

const PAGES_FREED_AT_ONCE: i64 = 2048;
const PAGES_FREED_ON_A_SHORT_DISK: i64 = 128;
const PAGES_NOT_WORTH_FREEING: i64 = 256;

/// Zeroing a deleted page takes a page of the log, for which there may be no room. So on a disk that is short, freed
/// pages are cut off the file instead, and the log is kept empty.
pub fn write_on_a_short_disk(connection: &mut Connection, mode: Mode, work: Work) -> StoreResult<()> {
    connection.pragma("PRAGMA secure_delete = FAST")?;
    let written = connection.transact(mode, work);
    connection.pragma("PRAGMA secure_delete = ON")?;
    if let Err(error) = give_back_free_pages(connection) {
        tracing::debug!(%error, "cannot give the database's free pages back");
    }
    written
}

fn give_back_free_pages(connection: &mut Connection) -> StoreResult<()> {
    while connection.try_to_empty_log()? && cut(connection, PAGES_FREED_ON_A_SHORT_DISK)? {}
    Ok(())
}

/// Free pages are reused, so the file is cut only while over a quarter of it is free. Returns whether to go on.
pub fn shrink(connection: &mut Connection) -> StoreResult<bool> {
    let free = connection.pragma("PRAGMA freelist_count")?;
    if free < PAGES_NOT_WORTH_FREEING.max(connection.pragma("PRAGMA page_count")? / 4) {
        return Ok(false);
    }
    let has_shrunk = cut(connection, PAGES_FREED_AT_ONCE)?;
    connection.checkpoint();
    Ok(has_shrunk)
}

/// Whether any free page went.
fn cut(connection: &mut Connection, pages: i64) -> StoreResult<bool> {
    let free = connection.pragma("PRAGMA freelist_count")?;
    if free > 0 {
        connection.rows(&format!("PRAGMA incremental_vacuum({pages})"), &[])?;
    }
    Ok(connection.pragma("PRAGMA freelist_count")? < free)
}
