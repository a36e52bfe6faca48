//! Whether each preview's plan is still open. Whoever changes that holds the tenant's lock.

use cordon_core::Json;
use cordon_core::keyring::Keyring;
use cordon_core::model::plan::{PlanStatus, PlanSummary};
use cordon_core::model::run::RunId;
use cordon_core::model::time::{UnixMs, now_ms};
use cordon_core::ports::store::{NewPlan, Ownership, PlanState, Scope, StoreResult};

use super::encryption::encrypted;
use super::{from_json, index_key, storage, tags};
use crate::sql::{Filter, Sql, params};

pub fn add(sql: &mut dyn Sql, keyring: &Keyring, run: RunId, owner: &Ownership, plan: &NewPlan) -> StoreResult<()> {
    let (subject_key, summary) = (index_key::of_subject(&owner.subject), Json::of(&plan.summary));
    let tag = tags::PLAN.tag(keyring, params![run, PlanStatus::Open, None::<RunId>, plan.expires, summary]);
    let summary = encrypted(keyring, &owner.tenant, summary);
    sql.execute(
        "INSERT INTO plans (run, status, applied_as, expires, summary, tenant, subject_key, tag)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING",
        params![run, PlanStatus::Open, None::<RunId>, plan.expires, summary, owner.tenant, subject_key, tag],
    )
}

type PlanRow = (RunId, PlanStatus, Option<RunId>, UnixMs, Json);

fn read(sql: &mut dyn Sql, keyring: &Keyring, column: &str, run: RunId) -> StoreResult<Option<PlanRow>> {
    let row = sql.optional(&format!("{} WHERE {column} = $1", tags::PLAN.select), params![run])?;
    Ok(row.and_then(|row| tags::PLAN.verify(keyring, row)))
}

fn state_of((_, status, applied_as, expires, _): &PlanRow) -> PlanState {
    let has_lapsed = *status == PlanStatus::Open && *expires <= now_ms();
    PlanState { status: if has_lapsed { PlanStatus::Lapsed } else { *status }, applied_as: *applied_as }
}

pub fn state(sql: &mut dyn Sql, keyring: &Keyring, run: RunId) -> StoreResult<Option<PlanState>> {
    Ok(read(sql, keyring, "run", run)?.as_ref().map(state_of))
}

pub fn set_state(sql: &mut dyn Sql, keyring: &Keyring, run: RunId, to: PlanState) -> StoreResult<()> {
    read(sql, keyring, "run", run)?.map_or(Ok(()), |row| set(sql, keyring, row, to))
}

/// For a plan whose run was withdrawn before it started.
pub fn reopen(sql: &mut dyn Sql, keyring: &Keyring, applied_as: RunId) -> StoreResult<()> {
    let open = PlanState { status: PlanStatus::Open, applied_as: None };
    read(sql, keyring, "applied_as", applied_as)?.map_or(Ok(()), |row| set(sql, keyring, row, open))
}

fn set(sql: &mut dyn Sql, keyring: &Keyring, (run, .., expires, summary): PlanRow, to: PlanState) -> StoreResult<()> {
    let tag = tags::PLAN.tag(keyring, params![run, to.status, to.applied_as, expires, summary]);
    sql.execute(
        "UPDATE plans SET status = $2, applied_as = $3, tag = $4 WHERE run = $1",
        params![run, to.status, to.applied_as, tag],
    )
}

pub fn lapse_all(sql: &mut dyn Sql, keyring: &Keyring) -> StoreResult<()> {
    let open: Vec<RunId> = sql.all("SELECT run FROM plans WHERE status = 'open'", &[])?;
    let lapsed = PlanState { status: PlanStatus::Lapsed, applied_as: None };
    open.into_iter().try_for_each(|run| set_state(sql, keyring, run, lapsed))
}

pub fn discard(sql: &mut dyn Sql, keyring: &Keyring, run: RunId) -> StoreResult<Option<PlanState>> {
    let Some(tenant) = sql.optional::<String>("SELECT tenant FROM plans WHERE run = $1", params![run])? else {
        return Ok(None);
    };
    storage::lock(sql, &tenant)?;
    if state(sql, keyring, run)?.is_some_and(|plan| plan.status == PlanStatus::Open) {
        set_state(sql, keyring, run, PlanState { status: PlanStatus::Discarded, applied_as: None })?;
    }
    state(sql, keyring, run)
}

pub fn open(
    sql: &mut dyn Sql,
    keyring: &Keyring,
    scope: &Scope,
    after: Option<RunId>,
    limit: usize,
) -> StoreResult<Vec<PlanSummary>> {
    let (subject, now) = (index_key::of_subject(&scope.subject), now_ms());
    let rows = Filter::new(tags::PLAN.select)
        .bind("WHERE status = 'open' AND expires >", &now)
        .bind_some("AND tenant =", &scope.tenant)
        .bind_some("AND subject_key =", &subject)
        .bind_some("AND run >", &after)
        .bind("ORDER BY run LIMIT", &limit)
        .all(sql)?;
    let verified = rows.into_iter().filter_map(|row| tags::PLAN.verify::<PlanRow>(keyring, row));
    verified.map(|(.., summary)| from_json(summary.as_str().as_bytes())).collect()
}
