//! Which nodes are alive, and who owns a run.

use std::time::Duration;

use cordon_core::model::run::{RunId, RunStatus};
use cordon_core::model::time::UnixMs;
use cordon_core::ports::store::{NodeId, StoreResult};

use super::runs::IS_VISIBLE;
use crate::sql::{Filter, Sql, params};

/// The owner of the runs that wait to be adopted. It is never alive, so they are found as any dead node's are.
pub const UNOWNED: NodeId = NodeId::nil();

pub fn renew(sql: &mut dyn Sql, node: NodeId, lease: Duration) -> StoreResult<Vec<(RunId, u64)>> {
    let until = sql.now()?.saturating_add(lease.as_millis().try_into().unwrap_or(UnixMs::MAX));
    sql.execute(
        "INSERT INTO nodes (id, alive_until) VALUES ($1, $2)
         ON CONFLICT (id) DO UPDATE SET alive_until = excluded.alive_until",
        params![node, until],
    )?;
    sql.all("SELECT id, signals FROM runs WHERE node = $1 ORDER BY id", params![node])
}

pub fn retire(sql: &mut dyn Sql, node: NodeId) -> StoreResult<()> {
    let now = sql.now()?;
    sql.execute("UPDATE runs SET node = $2, fence = fence + 1 WHERE node = $1", params![node, UNOWNED])?;
    sql.execute("UPDATE nodes SET alive_until = $2 WHERE id = $1", params![node, now])
}

pub fn release(sql: &mut dyn Sql, node: NodeId, run: RunId) -> StoreResult<()> {
    sql.execute("UPDATE runs SET node = $3, fence = fence + 1 WHERE id = $1 AND node = $2", params![run, node, UNOWNED])
}

/// A node whose lease ran out while the database was away is still at work, so its own runs are never among them.
pub fn orphans(
    sql: &mut dyn Sql,
    this: NodeId,
    except: &[String],
    after: Option<RunId>,
    limit: usize,
) -> StoreResult<Vec<RunId>> {
    let now = sql.now()?;
    let owners: Vec<(NodeId, UnixMs)> = sql.all(
        "SELECT id, alive_until FROM nodes WHERE id <> $1 AND EXISTS (SELECT 1 FROM runs WHERE node = nodes.id)",
        params![this],
    )?;
    let mut orphans = Vec::new();
    for (owner, alive_until) in owners.into_iter().chain([(UNOWNED, now)]) {
        if alive_until <= now || sql.has_exited(owner) {
            let owned = Filter::new("SELECT id FROM runs WHERE")
                .bind("node =", &owner)
                .bind_some("AND id >", &after)
                .then("AND (cancelled = 1 OR TRUE")
                .bind_each("AND tenant <>", except)
                .then(")")
                .bind("ORDER BY id LIMIT", &limit);
            orphans.extend(owned.all::<RunId>(sql)?);
        }
    }
    orphans.sort_unstable();
    orphans.truncate(limit);
    Ok(orphans)
}

/// A run with no owner at all has paused or ended since it was found to be an orphan.
pub fn claim(sql: &mut dyn Sql, this: NodeId, run: RunId) -> StoreResult<Option<u64>> {
    claim_if(sql, this, run, |_, owner| owner.is_some())
}

pub fn claim_ended(sql: &mut dyn Sql, this: NodeId, run: RunId) -> StoreResult<Option<u64>> {
    claim_if(sql, this, run, |status, _| status.has_ended())
}

fn claim_if(
    sql: &mut dyn Sql,
    this: NodeId,
    run: RunId,
    is_wanted: fn(RunStatus, Option<NodeId>) -> bool,
) -> StoreResult<Option<u64>> {
    let found = sql
        .optional(&format!("SELECT status, node FROM runs WHERE id = $1 AND {IS_VISIBLE} FOR UPDATE"), params![run])?;
    match found.filter(|(status, owner)| is_wanted(*status, *owner)) {
        None => Ok(None),
        Some((_, Some(owner))) if owner != this && is_alive(sql, owner)? => Ok(None),
        Some((status, owner)) => {
            if status == RunStatus::Running && owner.is_some_and(|owner| owner != this && owner != UNOWNED) {
                sql.execute("UPDATE runs SET status = 'queued', crashes = crashes + 1 WHERE id = $1", params![run])?;
            }
            sql.optional(
                "UPDATE runs SET node = $2, fence = fence + 1 WHERE id = $1 RETURNING fence",
                params![run, this],
            )
        }
    }
}

fn is_alive(sql: &mut dyn Sql, node: NodeId) -> StoreResult<bool> {
    let alive_until: Option<UnixMs> = sql.optional("SELECT alive_until FROM nodes WHERE id = $1", params![node])?;
    Ok(alive_until > Some(sql.now()?) && !sql.has_exited(node))
}

/// In a restored database no node is alive, and no call waits. Whoever adopts an unfinished run ends it.
pub fn interrupt_all(sql: &mut dyn Sql) -> StoreResult<()> {
    sql.script("DELETE FROM nodes; DELETE FROM receipts; DELETE FROM renewal_leases")?;
    sql.execute("DELETE FROM pending_calls WHERE answered IS NULL", &[])?;
    sql.execute("UPDATE runs SET node = $1 WHERE node IS NOT NULL", params![UNOWNED])?;
    sql.execute(
        "UPDATE runs SET status = 'queued', node = $1, waiting = 0, restored = 1
         WHERE status IN ('queued', 'running', 'paused')",
        params![UNOWNED],
    )
}

/// Forgets nodes that have been dead since `before`, with their receipts.
pub fn forget_dead(sql: &mut dyn Sql, before: UnixMs) -> StoreResult<()> {
    let dead: Vec<NodeId> = sql.all(
        "DELETE FROM nodes WHERE alive_until < $1 AND NOT EXISTS (SELECT 1 FROM runs WHERE node = nodes.id) RETURNING id",
        params![before],
    )?;
    dead.iter().try_for_each(|node| sql.execute("DELETE FROM receipts WHERE node = $1", params![node]))
}
