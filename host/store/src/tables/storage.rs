//! How much each tenant stores.

use cordon_core::model::run::RunId;
use cordon_core::ports::store::{Ownership, StoreResult};

use super::index_key;
use crate::sql::{Deferred, Filter, Sql, Value, params};

/// An owner with this many sessions, or unfinished runs, stores much whatever their size.
const MANY_ROWS: usize = 1000;

/// The rows that cannot be evicted.
const KEPT: &[&str] = &[
    "SELECT bytes FROM sessions WHERE",
    "SELECT bytes FROM account_items WHERE",
    "SELECT bytes FROM artifacts WHERE",
    "SELECT bytes FROM runs WHERE status IN ('staging', 'queued', 'running', 'paused') AND",
];

const ADD: &str = "INSERT INTO storage (tenant, bytes) VALUES ($1, $2)
    ON CONFLICT (tenant) DO UPDATE SET bytes = storage.bytes + excluded.bytes RETURNING bytes";

/// Keeps other nodes from adding or deleting the tenant's runs and sessions, and returns its stored bytes.
pub fn lock(sql: &mut dyn Sql, tenant: &str) -> StoreResult<i64> {
    add(sql, tenant, 0)
}

pub fn defer_lock(sql: &mut dyn Sql, tenant: &str) -> StoreResult<Deferred> {
    sql.defer(ADD, params![tenant, 0_i64])
}

/// Returns the new total.
pub fn add(sql: &mut dyn Sql, tenant: &str, bytes: i64) -> StoreResult<i64> {
    sql.one(ADD, params![tenant, bytes])
}

/// Counts bytes for a run and its tenant, whose lock is held.
pub fn add_to_run(sql: &mut dyn Sql, tenant: &str, run: RunId, bytes: i64) -> StoreResult<()> {
    sql.execute("UPDATE runs SET bytes = bytes + $2 WHERE id = $1", params![run, bytes])?;
    add(sql, tenant, bytes).map(drop)
}

/// Runs a `DELETE … RETURNING bytes` over a tenant's runs or sessions, and returns how many went.
pub fn free(sql: &mut dyn Sql, tenant: &str, delete: &str, params: &[Value]) -> StoreResult<usize> {
    lock(sql, tenant)?;
    let freed: Vec<i64> = sql.all(delete, params)?;
    add(sql, tenant, -freed.iter().sum::<i64>())?;
    Ok(freed.len())
}

/// Whether an owner's sessions, artifacts and unfinished runs, which cannot be evicted, come to at most `bytes`.
pub fn is_at_most(sql: &mut dyn Sql, owner: &Ownership, bytes: u64) -> StoreResult<bool> {
    let (subject, mut total) = (index_key::of_subject(&owner.subject), 0);
    for &select in KEPT {
        let sizes: Vec<u64> = Filter::new(select)
            .bind("tenant =", &owner.tenant)
            .bind_some("AND subject_key =", &subject)
            .then(if subject.is_none() { "AND subject_key IS NULL" } else { "" })
            .bind("LIMIT", &MANY_ROWS)
            .all(sql)?;
        total += sizes.iter().sum::<u64>();
        if sizes.len() == MANY_ROWS || total > bytes {
            return Ok(false);
        }
    }
    Ok(true)
}

pub fn kept_by_subject(sql: &mut dyn Sql, owner: &Ownership) -> StoreResult<u64> {
    KEPT.iter().map(|select| sum_of_subject(sql, select, owner)).sum()
}

pub fn evictable_of_subject(sql: &mut dyn Sql, owner: &Ownership) -> StoreResult<u64> {
    sum_of_subject(sql, "SELECT bytes FROM runs WHERE ended IS NOT NULL AND", owner)
}

fn sum_of_subject(sql: &mut dyn Sql, select: &str, owner: &Ownership) -> StoreResult<u64> {
    sql.one(
        &format!(
            "SELECT CAST(COALESCE(SUM(bytes), 0) AS BIGINT) FROM ({select} tenant = $1 AND subject_key = $2) AS own"
        ),
        params![owner.tenant, index_key::of_subject(&owner.subject)],
    )
}
