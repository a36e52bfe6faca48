//! Deleting a large run a part at a time, so that no one transaction is long.

use cordon_core::model::run::RunId;
use cordon_core::ports::store::{Ownership, StoreResult};

use super::encryption::OVERHEAD;
use super::{DELETE_AT_ONCE, DELETE_BYTES_AT_ONCE, deletable, storage};
use crate::sql::{Sql, params};

/// A table with large rows of a run: its name, two integer columns that order them, and a row's size.
type Parts = (&'static str, &'static str, &'static str);

/// What a run that keeps no journal has none of.
pub const JOURNAL: [Parts; 3] = [
    ("journals", "part, piece", "length(content)"),
    ("answer_pieces", "attempt, piece", "length(content)"),
    ("pending_calls", "id, created", "length(arguments) + COALESCE(length(answer), 0)"),
];
const DOCUMENTS: Parts = ("documents", "piece, bytes", "length(content)");

/// For an ended run of `bytes` that is about to be deleted. If that would take long, this deletes a part instead, and
/// returns what that freed. The run is then in the status `deleting`, and gone to every reader.
pub fn delete_some(sql: &mut dyn Sql, tenant: &str, run: RunId, bytes: i64) -> StoreResult<i64> {
    if bytes <= DELETE_BYTES_AT_ONCE {
        return Ok(0);
    }
    storage::lock(sql, tenant)?;
    let hide = "UPDATE runs SET status = 'deleting', unreported_key = NULL
        WHERE id = $1 AND ended IS NOT NULL AND node IS NULL RETURNING id";
    if sql.count(hide, params![run])? == 0 {
        return Ok(0);
    }
    for table in ["plans", "notices", "run_terms"] {
        sql.execute(&format!("DELETE FROM {table} WHERE run = $1"), params![run])?;
    }
    Ok(delete_parts(sql, tenant, run, JOURNAL.into_iter().chain([DOCUMENTS]))?.unwrap_or(0))
}

pub fn owner_of_partly_deleted(sql: &mut dyn Sql, run: RunId) -> StoreResult<Option<Ownership>> {
    let select = "SELECT tenant, subject FROM runs WHERE id = $1 AND status = 'deleting'";
    Ok(sql.optional(select, params![run])?.map(|(tenant, subject)| Ownership { tenant, subject }))
}

/// Deletes a part of the journal that a run has dropped, and says whether there was any.
pub fn delete_some_of_dropped_journal(sql: &mut dyn Sql, run: RunId) -> StoreResult<bool> {
    let select = "SELECT tenant FROM runs WHERE id = $1 AND ended IS NOT NULL AND journal_parts = 0";
    let Some(tenant) = sql.optional::<String>(select, params![run])? else { return Ok(false) };
    storage::lock(sql, &tenant)?;
    Ok(delete_parts(sql, &tenant, run, JOURNAL)?.is_some())
}

/// From the first table that has any. Returns what that freed.
fn delete_parts(
    sql: &mut dyn Sql,
    tenant: &str,
    run: RunId,
    tables: impl IntoIterator<Item = Parts>,
) -> StoreResult<Option<i64>> {
    for (table, key, size) in tables {
        let first =
            format!("SELECT {key}, CAST({size} - $2 AS BIGINT) FROM {table} WHERE run = $1 ORDER BY {key} LIMIT $3");
        let mut rows: Vec<(i64, i64, i64)> = sql.all(&first, params![run, OVERHEAD, DELETE_AT_ONCE])?;
        rows.truncate(deletable(rows.iter().map(|(.., bytes)| *bytes)));
        let Some((major, minor, _)) = rows.last() else { continue };
        sql.execute(
            &format!("DELETE FROM {table} WHERE run = $1 AND ({key}) <= ($2, $3)"),
            params![run, major, minor],
        )?;
        let freed: i64 = rows.iter().map(|(.., bytes)| bytes).sum();
        return storage::add_to_run(sql, tenant, run, -freed).map(|()| Some(freed));
    }
    Ok(None)
}
