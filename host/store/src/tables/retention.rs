//! Deleting what has expired, and what a tenant has no room for.

use std::collections::BTreeMap;

use cordon_core::model::run::{RunId, RunStatus};
use cordon_core::model::time::{DAY_MS, UnixMs, first_id_at};
use cordon_core::ports::store::{Ownership, Retention, StoreResult};

use super::{
    DELETE_AT_ONCE, DELETE_BYTES_AT_ONCE, artifacts, audit, count_until, deletable, deletion, index_key, leases,
    storage,
};
use crate::sql::{Filter, Param, Sql, Value, params};

/// How long a process may be frozen and still find its receipt, and the erasures that it missed.
const MEMORY_MS: i64 = 7 * DAY_MS;

/// How long the pieces of a first save wait for it. One that comes later writes them again.
const STAGING_MS: i64 = 60_000;

/// A transaction of its own, which returns whether more remains.
type Sweep = fn(&mut dyn Sql, &Retention) -> StoreResult<bool>;

pub const SWEEPS: [Sweep; 10] = [
    expire_runs,
    finish_deletions,
    expire_placeholders,
    expire_evicted_keys,
    expire_sessions,
    expire_logins,
    expire_notes,
    artifacts::expire,
    audit::expire,
    expire_bookkeeping,
];

/// A run ends after it is made, so its id finds the old ones with no index on `ended` for every run to pay for.
fn expire_runs(sql: &mut dyn Sql, retention: &Retention) -> StoreResult<bool> {
    let before = retention.runs_before;
    let mut expired: Vec<(String, RunId, i64)> = sql.all(
        "SELECT tenant, id, bytes FROM runs WHERE id < $1 AND ended < $2 AND node IS NULL ORDER BY id LIMIT $3",
        params![first_id_at(before), before, DELETE_AT_ONCE],
    )?;
    // A large run gets transactions of its own, or its tenant's lock could be taken out of order.
    let large = expired.iter().position(|(.., bytes)| *bytes > DELETE_BYTES_AT_ONCE);
    expired.truncate(large.map_or(usize::MAX, |at| at.max(1)));
    if let [(tenant, run, bytes)] = &expired[..]
        && deletion::delete_some(sql, tenant, *run, *bytes)? > 0
    {
        return Ok(true);
    }
    let delete = "DELETE FROM runs WHERE tenant = $1 AND id <= $2 AND ended < $3 AND node IS NULL RETURNING bytes";
    free_by_tenant::<RunId>(sql, expired, |sql, tenant, last| {
        storage::free(sql, tenant, delete, params![tenant, last, before])
    })
    .map(|more| more || large.is_some())
}

/// Eviction stops once it has freed enough, and a crash can cut an erasure short.
fn finish_deletions(sql: &mut dyn Sql, _: &Retention) -> StoreResult<bool> {
    let begun =
        "SELECT tenant, id, bytes FROM runs WHERE status = 'deleting' AND ended IS NOT NULL AND node IS NULL LIMIT 1";
    let Some((tenant, run, bytes)) = sql.optional::<(String, RunId, i64)>(begun, &[])? else { return Ok(false) };
    storage::lock(sql, &tenant)?;
    evict_runs(sql, &tenant, vec![(run, bytes)]).map(|_| true)
}

fn expire_placeholders(sql: &mut dyn Sql, retention: &Retention) -> StoreResult<bool> {
    let oldest = "SELECT tenant, id, bytes FROM runs WHERE status = 'staging' AND id < $1 ORDER BY id LIMIT $2";
    let expired = sql.all(oldest, params![first_id_at(retention.now.saturating_sub(STAGING_MS)), DELETE_AT_ONCE])?;
    let delete = "DELETE FROM runs WHERE tenant = $1 AND status = 'staging' AND id <= $2 RETURNING bytes";
    free_by_tenant::<RunId>(sql, expired, |sql, tenant, last| storage::free(sql, tenant, delete, params![tenant, last]))
}

fn expire_evicted_keys(sql: &mut dyn Sql, retention: &Retention) -> StoreResult<bool> {
    let delete = "DELETE FROM evicted_keys WHERE idempotency_key IN
        (SELECT idempotency_key FROM evicted_keys WHERE ended < $1 LIMIT $2) RETURNING ended";
    Ok(sql.count(delete, params![retention.runs_before, DELETE_AT_ONCE])? == DELETE_AT_ONCE)
}

fn expire_sessions(sql: &mut dyn Sql, retention: &Retention) -> StoreResult<bool> {
    let expired = sql.all(
        "SELECT tenant, used, bytes FROM sessions WHERE used < $1 ORDER BY used LIMIT $2",
        params![retention.runs_before, DELETE_AT_ONCE],
    )?;
    let delete = "DELETE FROM sessions WHERE tenant = $1 AND used <= $2 RETURNING bytes";
    free_by_tenant::<UnixMs>(sql, expired, |sql, tenant, last| {
        storage::free(sql, tenant, delete, params![tenant, last])
    })
}

fn expire_logins(sql: &mut dyn Sql, retention: &Retention) -> StoreResult<bool> {
    let expired = sql.all(
        "SELECT tenant, expires, bytes FROM account_items WHERE expires < $1 ORDER BY expires LIMIT $2",
        params![retention.now, DELETE_AT_ONCE],
    )?;
    let delete = "DELETE FROM account_items WHERE tenant = $1 AND expires <= $2 RETURNING bytes";
    free_by_tenant::<UnixMs>(sql, expired, |sql, tenant, last| {
        storage::free(sql, tenant, delete, params![tenant, last])
    })
}

fn expire_notes(sql: &mut dyn Sql, retention: &Retention) -> StoreResult<bool> {
    let oldest = "SELECT tenant, seen, bytes FROM notes WHERE seen < $1 ORDER BY seen LIMIT $2";
    let expired = sql.all(oldest, params![retention.runs_before, DELETE_AT_ONCE])?;
    let delete = "DELETE FROM notes WHERE tenant = $1 AND seen <= $2 RETURNING bytes";
    free_by_tenant::<UnixMs>(sql, expired, |sql, tenant, last| {
        storage::free(sql, tenant, delete, params![tenant, last])
    })
}

/// Calls `free` with each tenant, in the order of their locks, and the last of its rows that was found.
fn free_by_tenant<T>(
    sql: &mut dyn Sql,
    expired: Vec<(String, T, i64)>,
    free: impl Fn(&mut dyn Sql, &str, T) -> StoreResult<usize>,
) -> StoreResult<bool> {
    let count = deletable(expired.iter().map(|(.., bytes)| *bytes));
    let more = count < expired.len() || count == DELETE_AT_ONCE;
    let lasts: BTreeMap<_, _> = expired.into_iter().take(count).map(|(tenant, last, _)| (tenant, last)).collect();
    for (tenant, last) in lasts {
        free(sql, &tenant, last)?;
    }
    Ok(more)
}

fn expire_bookkeeping(sql: &mut dyn Sql, retention: &Retention) -> StoreResult<bool> {
    let forgotten = retention.now.saturating_sub(MEMORY_MS);
    leases::forget_dead(sql, forgotten)?;
    sql.execute("DELETE FROM erasures WHERE erased < $1", params![forgotten])?;
    sql.execute("DELETE FROM rate_windows WHERE opened < $1", params![forgotten])?;
    let nonces = sql.count(
        "DELETE FROM nonces WHERE nonce_key IN (SELECT nonce_key FROM nonces WHERE expires < $1 LIMIT $2) RETURNING expires",
        params![retention.now, DELETE_AT_ONCE],
    )?;
    Ok(nonces == DELETE_AT_ONCE)
}

/// Deletes a bounded part of the excess. Returns what the tenant then stores, and whether to go on.
pub fn evict_some(sql: &mut dyn Sql, tenant: &str, allowed: u64) -> StoreResult<(u64, bool)> {
    let before = storage::lock(sql, tenant)?;
    let freed = evict(sql, tenant, None, before.saturating_sub_unsigned(allowed).min(DELETE_BYTES_AT_ONCE))?;
    let stored = (before - freed).max(0).cast_unsigned();
    Ok((stored, stored > allowed && freed > 0))
}

/// Deletes a bounded part of a subject's excess, and returns how many bytes that freed.
pub fn evict_some_of_subject(sql: &mut dyn Sql, owner: &Ownership, excess: u64) -> StoreResult<u64> {
    storage::lock(sql, &owner.tenant)?;
    let bytes = excess.min(DELETE_BYTES_AT_ONCE.cast_unsigned()).cast_signed();
    evict(sql, &owner.tenant, index_key::of_subject(&owner.subject), bytes).map(i64::cast_unsigned)
}

/// False only if the tenant's ended runs are few, and come to less than `bytes`.
pub fn may_free(sql: &mut dyn Sql, tenant: &str, bytes: i64) -> StoreResult<bool> {
    let select = "SELECT bytes FROM runs WHERE tenant = $1 AND ended IS NOT NULL AND node IS NULL LIMIT $2";
    let sizes: Vec<i64> = sql.all(select, params![tenant, DELETE_AT_ONCE])?;
    Ok(sizes.len() == DELETE_AT_ONCE || sizes.iter().sum::<i64>() >= bytes)
}

/// Deletes the runs that ended first, up to a bounded number, until `bytes` are free. Returns how many are.
pub fn evict(sql: &mut dyn Sql, tenant: &str, of_subject: Option<Vec<u8>>, bytes: i64) -> StoreResult<i64> {
    let mut oldest: Vec<(UnixMs, RunId, i64)> = Vec::new();
    let ended = RunStatus::ALL.iter().filter(|status| status.has_ended()).map(Param::value);
    for status in ended.chain([Value::Name("deleting")]).filter(|_| bytes > 0) {
        let first = Filter::new("SELECT ended, id, bytes FROM runs WHERE ended IS NOT NULL AND node IS NULL")
            .bind("AND tenant =", tenant)
            .bind_some("AND subject_key =", &of_subject)
            .bind("AND status =", &status)
            .bind("ORDER BY id LIMIT", &DELETE_AT_ONCE);
        oldest.extend(first.all::<(UnixMs, RunId, i64)>(sql)?);
    }
    // An old run may have only just ended. The half that ended last stays, to be compared with the next runs.
    oldest.sort_unstable();
    oldest.truncate(count_until(oldest.iter().map(|(.., bytes)| *bytes), bytes).min(DELETE_AT_ONCE / 2));
    evict_runs(sql, tenant, oldest.into_iter().map(|(_, run, bytes)| (run, bytes)).collect())
}

/// Each comes with its size. Of the last, which may be large, it may delete only a part.
fn evict_runs(sql: &mut dyn Sql, tenant: &str, mut runs: Vec<(RunId, i64)>) -> StoreResult<i64> {
    let part = runs.last().map_or(Ok(0), |&(run, bytes)| deletion::delete_some(sql, tenant, run, bytes))?;
    runs.pop_if(|_| part > 0);
    let runs: Vec<_> = runs.iter().map(|(run, _)| run.value()).collect();
    let delete = "DELETE FROM runs WHERE id = $1 AND node IS NULL
        RETURNING bytes, idempotency_key, subject_key, fingerprint, ended";
    let mut freed = 0;
    for deleted in sql.all_of_each(delete, &runs)? {
        let (bytes, key, subject_key, fingerprint, ended): (i64, Stored, Stored, Stored, UnixMs) = deleted;
        freed += bytes;
        if key.is_some() {
            sql.execute(
                "INSERT INTO evicted_keys (idempotency_key, tenant, subject_key, fingerprint, ended)
                 VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
                params![key, tenant, subject_key, fingerprint, ended],
            )?;
        }
    }
    storage::add(sql, tenant, -freed).map(|_| freed + part)
}

type Stored = Option<Vec<u8>>;
