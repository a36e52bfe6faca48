//! Reading and listing runs.

use cordon_core::Json;
use cordon_core::keyring::Keyring;
use cordon_core::model::run::{RunId, RunStatus};
use cordon_core::model::time::first_id_at;
use cordon_core::ports::store::{Ownership, RunQuery, StoreError, StoreResult, StoredRun, Term};

use super::encryption::OVERHEAD;
use super::{index_key, tags};
use crate::sql::{Cell, Filter, Row, Sql, params};

/// Other rows only hold pieces, of a run's first save or of a run that is being deleted.
pub const IS_VISIBLE: &str = "status NOT IN ('staging', 'deleting')";

/// A run's owner and the number of parts in its journal, which everything that acts on the run relies on.
pub fn verified(sql: &mut dyn Sql, keyring: &Keyring, run: RunId) -> StoreResult<Option<(Ownership, u64)>> {
    let Some(row) = sql.optional(&format!("{} WHERE id = $1 AND {IS_VISIBLE}", tags::RUN.select), params![run])? else {
        return Ok(None);
    };
    let (_, tenant, subject, journal_parts): (RunId, _, _, _) =
        tags::RUN.verify(keyring, row).ok_or_else(|| forged(run))?;
    Ok(Some((Ownership { tenant, subject }, journal_parts)))
}

pub fn forged(run: RunId) -> StoreError {
    StoreError::corrupt(format!("run {run} was changed in the database, or is damaged"))
}

/// It is polled, so it is one statement.
pub fn get(sql: &mut dyn Sql, keyring: &Keyring, run: RunId) -> StoreResult<Option<StoredRun>> {
    let select = "SELECT id, tenant, subject, journal_parts, tag, id, summary, summary_tag,
        status, cancelled, signals, crashes, bytes,
        COALESCE(length(document) - $2, (SELECT bytes FROM documents WHERE run = $1 AND form = 'whole' AND piece = 0)),
        (SELECT bytes FROM documents WHERE run = $1 AND form = 'cut' AND piece = 0),
        tenant, subject, journal_parts, restored FROM runs WHERE id = $1";
    let Some(mut tagged) = sql.optional::<Vec<Cell>>(&format!("{select} AND {IS_VISIBLE}"), params![run, OVERHEAD])?
    else {
        return Ok(None);
    };
    let is_restored = matches!(tagged.pop(), Some(Cell::Integer(1)));
    let (rest, summary) = (tagged.split_off(8), tagged.split_off(5));
    let (status, cancelled, signals, crashes, bytes, whole_bytes, cut_bytes, tenant, subject, journal_chunks) =
        Row::from_cells(rest).ok_or_else(|| forged(run))?;
    let is_authentic = tags::RUN.verify::<RunId>(keyring, tagged).is_some();
    Ok(Some(StoredRun {
        owner: Ownership { tenant, subject },
        status,
        is_authentic,
        is_cancelled: u64::ne(&cancelled, &0),
        is_restored,
        journal_chunks,
        signals,
        crashes,
        summary: tags::SUMMARY.verify(keyring, summary).map(|(_, summary): (RunId, _)| summary),
        bytes,
        whole_bytes,
        cut_bytes,
    }))
}

pub fn list(sql: &mut dyn Sql, keyring: &Keyring, query: &RunQuery) -> StoreResult<Vec<(RunStatus, Json)>> {
    let rows: Vec<Vec<Cell>> = select_runs(sql, keyring, "SELECT id, summary, summary_tag, status", query)?;
    let verify = |mut row: Vec<Cell>| {
        let status = RunStatus::from_cells(vec![row.pop()?])?;
        tags::SUMMARY.verify(keyring, row).map(|(_, summary): (RunId, Json)| (status, summary))
    };
    Ok(rows.into_iter().filter_map(verify).collect())
}

fn select_runs<R: Row>(
    sql: &mut dyn Sql,
    keyring: &Keyring,
    select: &'static str,
    query: &RunQuery,
) -> StoreResult<Vec<R>> {
    let (subject, tenant) = (index_key::of_subject(&query.scope.subject), &query.scope.tenant);
    let terms: Vec<_> = query.terms.iter().map(|term| index_key::of_term(keyring, term)).collect();
    let from = query.from.map(first_id_at);
    let before = query.to.map(|to| first_id_at(to.saturating_add(1))).into_iter().chain(query.before).min();
    // One subject has few runs, so with a subject the search starts from those.
    let by_term = terms.split_first().filter(|_| subject.is_none());
    let mut filter = match by_term {
        Some((first, _)) => Filter::new(select)
            .bind("FROM run_terms t CROSS JOIN runs WHERE id = t.run AND t.term =", first)
            .bind_some("AND t.tenant =", tenant)
            .bind_some("AND t.run >=", &from)
            .bind_some("AND t.run <", &before),
        None => Filter::new(select)
            .then("FROM runs WHERE")
            .then(IS_VISIBLE)
            .bind_some("AND id >=", &from)
            .bind_some("AND id <", &before),
    };
    for term in by_term.map_or(&terms[..], |(_, others)| others) {
        filter =
            filter.bind("AND EXISTS (SELECT 1 FROM run_terms o WHERE o.run = runs.id AND o.term =", term).then(")");
    }
    filter
        .bind_some("AND status =", &query.status)
        .bind_some("AND runs.tenant =", tenant)
        .bind_some("AND subject_key =", &subject)
        .bind(if by_term.is_some() { "ORDER BY t.run DESC LIMIT" } else { "ORDER BY id DESC LIMIT" }, &query.limit)
        .all(sql)
}

pub fn add_terms(sql: &mut dyn Sql, keyring: &Keyring, run: RunId, tenant: &str, terms: &[Term]) -> StoreResult<()> {
    let insert = "INSERT INTO run_terms (run, term, tenant) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
    terms.iter().try_for_each(|term| sql.execute(insert, params![run, index_key::of_term(keyring, term), tenant]))
}

#[cfg(test)]
mod tests {
    use cordon_core::ports::store::Scope;

    use super::*;
    use crate::sql::{Engine, Mode, Priority};
    use crate::sqlite::Sqlite;

    #[tokio::test]
    async fn each_filter_of_the_list_is_served_by_an_index() {
        let check = |sql: &mut dyn Sql| -> StoreResult<()> {
            crate::schema::migrate(sql)?;
            for given in 1..8 {
                let [tenant, subject, status] = [1, 2, 4].map(|bit| given & bit != 0);
                let scope = Scope { tenant: tenant.then(|| "t".into()), subject: subject.then(|| "s".into()) };
                let query =
                    RunQuery { scope, status: status.then_some(RunStatus::Completed), limit: 9, ..RunQuery::default() };
                let mut explain = |query| {
                    select_runs::<(i64, i64, i64, String)>(
                        sql,
                        &Keyring::ephemeral(),
                        "EXPLAIN QUERY PLAN SELECT summary",
                        query,
                    )
                };
                let with_terms = RunQuery { terms: vec![Term::Tool("a.b".into()); 2], from: Some(1), ..query.clone() };
                let steps = explain(&with_terms)?;
                assert!(steps.iter().all(|(.., step)| !step.contains("SCAN") && !step.contains("TEMP")), "{steps:?}");
                let (.., plan) = explain(&query)?.remove(0);
                for (is_given, column) in [(tenant, "tenant=?"), (subject, "subject_key=?"), (status, "status=?")] {
                    assert_eq!(plan.contains(column), is_given, "{plan}");
                }
            }
            Ok(())
        };
        Sqlite::in_memory().unwrap().transact(Mode::Write, Priority::Normal, Box::new(check)).await.unwrap();
    }
}
