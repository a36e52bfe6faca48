//! Erasing a run, a session, a subject or a tenant.

use std::collections::HashMap;

use cordon_core::model::run::RunId;
use cordon_core::model::time::{UnixMs, now_ms};
use cordon_core::ports::store::{Erasure, Ownership, StoreResult, UnfinishedRun, erased_name};

use super::index_key::{self, WHOLE_TENANT};
use super::usage::{self, ErasedOwner};
use super::{DELETE_AT_ONCE, artifacts, deletable, deletion, directory, storage};
use crate::sql::{Deferred, Filter, Sql, params};

/// The `session_key` of a run whose session was erased under it, and which must not write that again.
pub const ERASED_SESSION: &[u8] = b"erased";

pub struct Progress {
    pub found: bool,
    pub more: bool,
}

pub fn unfinished_runs(
    sql: &mut dyn Sql,
    target: &Erasure,
    after: Option<RunId>,
    limit: usize,
) -> StoreResult<Vec<UnfinishedRun>> {
    let (run, tenant, subject, session) = match target {
        Erasure::Run(run) => (Some(run), None, None, None),
        Erasure::Session { owner, name } => {
            (None, Some(&owner.tenant), owner.subject.as_ref(), Some(index_key::of_private(owner, name)))
        }
        Erasure::Subject { tenant, subject } => (None, Some(tenant), Some(subject), None),
        Erasure::Tenant(tenant) => (None, Some(tenant), None, None),
    };
    let subject = subject.map(|subject| index_key::of_text(subject));
    let rows: Vec<(RunId, Option<Vec<u8>>)> = Filter::new("SELECT id, session_key FROM runs WHERE")
        .then("status IN ('queued', 'running', 'paused')")
        .bind_some("AND id =", &run)
        .bind_some("AND tenant =", &tenant)
        .bind_some("AND subject_key =", &subject)
        .bind_some("AND (session_key IS NULL OR session_key =", &session)
        .then(if session.is_some() { ")" } else { "" })
        .bind_some("AND id >", &after)
        .bind("ORDER BY id LIMIT", &limit)
        .all(sql)?;
    Ok(rows
        .into_iter()
        .map(|(run, key)| UnfinishedRun { run, is_covered: session.is_none() || key.is_some() })
        .collect())
}

pub fn holds(sql: &mut dyn Sql, target: &Erasure) -> StoreResult<bool> {
    let found = match target {
        Erasure::Run(run) => sql.count("SELECT 1 FROM runs WHERE id = $1", params![run])?,
        Erasure::Session { owner, name } => {
            sql.count("SELECT 1 FROM sessions WHERE id = $1", params![index_key::of_private(owner, name)])?
        }
        Erasure::Subject { tenant, subject } => sql.count(
            "SELECT 1 FROM runs WHERE tenant = $1 AND subject_key = $2
             UNION ALL SELECT 1 FROM sessions WHERE tenant = $1 AND subject_key = $2
             UNION ALL SELECT 1 FROM account_items WHERE tenant = $1 AND subject_key = $2
             UNION ALL SELECT 1 FROM notes WHERE tenant = $1 AND subject_key = $2
             UNION ALL SELECT 1 FROM artifacts WHERE tenant = $1 AND subject_key = $2
             UNION ALL SELECT 1 FROM usage_totals WHERE tenant = $1 AND subject_key = $2
             UNION ALL SELECT 1 FROM issued_keys WHERE tenant = $1 AND subject = $3 LIMIT 1",
            params![tenant, index_key::of_text(subject), subject],
        )?,
        Erasure::Tenant(_) => 1,
    };
    Ok(found > 0)
}

/// Erases a bounded part. Keys and settings go last, so an erasure that was cut off can be asked for again.
pub fn erase_some(sql: &mut dyn Sql, target: &Erasure) -> StoreResult<Progress> {
    if let Erasure::Run(run) = target
        && let Some(artifact) = sql.optional("SELECT id FROM artifacts WHERE run = $1 LIMIT 1", params![run])?
    {
        return artifacts::delete_some(sql, artifact).map(|_| Progress { found: true, more: true });
    }
    let deleted = match target {
        Erasure::Run(run) => {
            match sql.optional::<(String, _)>("SELECT tenant, bytes FROM runs WHERE id = $1", params![run])? {
                Some((tenant, bytes)) => {
                    if deletion::delete_some(sql, &tenant, *run, bytes)? > 0 {
                        // A sweep that took the last step would keep the key, as it does for an evicted run.
                        let forget = "UPDATE runs SET idempotency_key = NULL, fingerprint = NULL WHERE id = $1";
                        sql.execute(forget, params![run])?;
                        return Ok(Progress { found: true, more: true });
                    }
                    storage::free(sql, &tenant, "DELETE FROM runs WHERE id = $1 RETURNING bytes", params![run])?
                }
                None => 0,
            }
        }
        Erasure::Session { owner, name } => {
            let id = index_key::of_private(owner, name);
            storage::lock(sql, &owner.tenant)?;
            sql.execute(
                "UPDATE runs SET session_key = $3
                 WHERE tenant = $1 AND status IN ('queued', 'running', 'paused') AND session_key = $2",
                params![owner.tenant, id, ERASED_SESSION],
            )?;
            storage::free(sql, &owner.tenant, "DELETE FROM sessions WHERE id = $1 RETURNING bytes", params![id])?
        }
        Erasure::Subject { tenant, subject } => return erase_owner(sql, tenant, Some(subject)),
        Erasure::Tenant(tenant) => return erase_owner(sql, tenant, None),
    };
    Ok(Progress { found: deleted > 0, more: false })
}

fn erase_owner(sql: &mut dyn Sql, tenant: &str, subject: Option<&str>) -> StoreResult<Progress> {
    let subject_key = subject.map(index_key::of_text);
    storage::lock(sql, tenant)?;
    sql.execute(
        "INSERT INTO erasures (tenant, subject_key, erased) VALUES ($1, $2, $3)
         ON CONFLICT (tenant, subject_key) DO UPDATE SET erased = excluded.erased",
        params![tenant, subject.map_or_else(|| WHOLE_TENANT.to_vec(), |it| erased_name(it).into()), now_ms()],
    )?;
    let (owned, given) = if subject.is_some() { ("tenant = $1 AND subject_key = $3", 3) } else { ("tenant = $1", 2) };
    let first = format!("SELECT id, bytes FROM runs WHERE {owned} LIMIT $2");
    let runs: Vec<(RunId, i64)> = sql.all(&first, &params![tenant, DELETE_AT_ONCE, subject_key][..given])?;
    if let Some(&(run, bytes)) = runs[..deletable(runs.iter().map(|(_, bytes)| *bytes))].last()
        && deletion::delete_some(sql, tenant, run, bytes)? > 0
    {
        return Ok(Progress { found: true, more: true });
    }
    let (mut deleted, mut more) = (0, false);
    for (table, id, bytes) in [
        ("runs", "id", "bytes"),
        ("sessions", "id", "bytes"),
        ("notes", "id", "bytes"),
        ("artifacts", "id", "bytes"),
        ("evicted_keys", "idempotency_key", "0"),
    ] {
        let some = format!("FROM {table} WHERE {owned} LIMIT $2");
        let sizes: Vec<i64> =
            sql.all(&format!("SELECT {bytes} {some}"), &params![tenant, DELETE_AT_ONCE, subject_key][..given])?;
        let count = deletable(sizes.iter().copied());
        let delete = format!("DELETE FROM {table} WHERE {id} IN (SELECT {id} {some}) RETURNING {bytes}");
        deleted += storage::free(sql, tenant, &delete, &params![tenant, count, subject_key][..given])?;
        more |= count < sizes.len() || count == DELETE_AT_ONCE;
    }
    if !more {
        let items = format!("DELETE FROM account_items WHERE {} RETURNING bytes", owned.replace("$3", "$2"));
        deleted += storage::free(sql, tenant, &items, &params![tenant, subject_key][..given - 1])?;
        usage::anonymize(sql, tenant, subject_key.as_deref())?;
    }
    let had_entries = !more && directory::erase(sql, tenant, subject)?;
    Ok(Progress { found: deleted > 0 || had_entries, more })
}

pub fn subjects_since(sql: &mut dyn Sql, time: UnixMs) -> StoreResult<Vec<(String, String, UnixMs)>> {
    let select = "SELECT tenant, subject_key, erased FROM erasures WHERE erased >= $1 AND subject_key <> $2";
    sql.all(select, params![time, WHOLE_TENANT])
}

/// When a tenant, or any of its subjects, was last erased.
pub struct RecentErasures(HashMap<Vec<u8>, UnixMs>);

impl RecentErasures {
    pub fn since(sql: &mut dyn Sql, tenant: &str, time: UnixMs) -> StoreResult<Self> {
        Self::defer(sql, tenant, time).and_then(|deferred| Self::take(sql, deferred))
    }

    pub fn defer(sql: &mut dyn Sql, tenant: &str, since: UnixMs) -> StoreResult<Deferred> {
        sql.defer("SELECT subject_key, erased FROM erasures WHERE tenant = $1 AND erased >= $2", params![tenant, since])
    }

    pub fn take(sql: &mut dyn Sql, deferred: Deferred) -> StoreResult<Self> {
        Ok(Self(sql.take(deferred)?.into_iter().collect()))
    }

    /// Which owner of a run that was made at this time has been erased, and the run with it.
    pub fn cover(&self, owner: &Ownership, created: UnixMs) -> Option<ErasedOwner> {
        let erased_since = |key: &[u8]| self.0.get(key).is_some_and(|erased| *erased >= created);
        if erased_since(WHOLE_TENANT) {
            return Some(ErasedOwner::Tenant);
        }
        let subject = owner.subject.as_deref().filter(|_| !self.0.is_empty())?;
        erased_since(erased_name(subject).as_bytes()).then_some(ErasedOwner::Subject)
    }
}
