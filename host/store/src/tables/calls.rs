//! Calls that wait, and the signals that reach a run from outside.

use cordon_core::Json;
use cordon_core::keyring::Keyring;
use cordon_core::model::run::{Answer, CallId, RunId, RunStatus, WaitsFor};
use cordon_core::model::time::{UnixMs, now_ms};
use cordon_core::ports::store::{
    AnswerOutcome, ApprovalPage, OverdueCall, Ownership, PendingApproval, PendingCall, PendingDetails, Scope, Signals,
    StoreResult,
};

use super::answers::{self, NewAnswer};
use super::encryption::encrypted;
use super::leases::UNOWNED;
use super::runs::IS_VISIBLE;
use super::tags::{self, Tagged};
use super::{count_until, index_key, storage};
use crate::sql::{Cell, Filter, Sql, params};

/// A page of approvals ends with the call whose arguments take it past this.
const PAGE_BYTES: i64 = 8 << 20;

pub fn add(
    sql: &mut dyn Sql,
    keyring: &Keyring,
    run: RunId,
    owner: &Ownership,
    pending: &PendingCall,
) -> StoreResult<()> {
    let PendingCall { call, waits_for, tool, arguments, reason, details, created, expires } = pending;
    let details = (*details != PendingDetails::default()).then(|| Json::of(details));
    let Ownership { tenant, subject } = owner;
    let subject_key = index_key::of_subject(subject);
    let covered = params![run, call, tenant, subject, waits_for, tool, arguments, reason, created, expires, details];
    let tag = tags::CALL.tag(keyring, covered);
    let (arguments, reason, details) = (
        encrypted(keyring, tenant, arguments),
        encrypted(keyring, tenant, reason),
        encrypted(keyring, tenant, &details),
    );
    // It may have waited before, for a connection or a decision. What came of that is in the journal by now.
    sql.execute(
        "DELETE FROM pending_calls WHERE run = $1 AND id = $2 AND (waits_for <> $3 OR waits_for = $4)",
        params![run, call, waits_for, WaitsFor::Connection],
    )?;
    sql.execute(
        "INSERT INTO pending_calls
         (run, id, tenant, subject, waits_for, tool, arguments, reason, created, expires, details, subject_key, tag)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13) ON CONFLICT DO NOTHING",
        params![
            run,
            call,
            tenant,
            subject,
            waits_for,
            tool,
            arguments,
            reason,
            created,
            expires,
            details,
            subject_key,
            tag
        ],
    )
}

pub fn drop_unanswered(sql: &mut dyn Sql, run: RunId) -> StoreResult<()> {
    sql.execute("DELETE FROM pending_calls WHERE run = $1 AND answered IS NULL", params![run])
}

pub fn signals(sql: &mut dyn Sql, keyring: &Keyring, run: RunId, seen: u64) -> StoreResult<Signals> {
    let counted: Option<(u64, u64)> =
        sql.optional("SELECT signals, cancelled FROM runs WHERE id = $1", params![run])?;
    let Some((count, cancelled)) = counted else { return Ok(Signals::default()) };
    let select = format!("{} WHERE run = $1 AND answered > $2 ORDER BY answered", tags::ANSWER.select);
    let rows = sql.rows(&select, params![run, seen])?;
    let answers = rows.into_iter().filter_map(|row| answers::read(sql, keyring, row).transpose());
    Ok(Signals { count, cancel: cancelled != 0, answers: answers.collect::<StoreResult<_>>()? })
}

fn read_call(keyring: &Keyring, row: Vec<Cell>) -> Option<PendingApproval> {
    let (run, call, tenant, subject, waits_for, tool, arguments, reason, created, expires, details) =
        tags::CALL.verify(keyring, row)?;
    let details = Option::<Json>::and_then(details, |details| details.decode().ok()).unwrap_or_default();
    let call = PendingCall { call, waits_for, tool, arguments, reason, details, created, expires };
    Some(PendingApproval { run, owner: Ownership { tenant, subject }, call })
}

/// The claim is among the details, which the row's tag covers.
pub fn claim(sql: &mut dyn Sql, keyring: &Keyring, run: RunId, call: CallId) -> StoreResult<Option<(String, String)>> {
    lock(sql, run)?;
    let select = format!("{} WHERE run = $1 AND id = $2 AND waits_for = $3 AND answered IS NULL", tags::CALL.select);
    let found = sql.optional(&select, params![run, call, WaitsFor::Result])?.and_then(|row| read_call(keyring, row));
    let Some(PendingApproval { owner, call: mut pending, .. }) =
        found.filter(|it| !it.call.details.claimed && it.call.expires > now_ms())
    else {
        return Ok(None);
    };
    pending.details.claimed = true;
    sql.execute("DELETE FROM pending_calls WHERE run = $1 AND id = $2", params![run, call])?;
    add(sql, keyring, run, &owner, &pending)?;
    Ok(Some((pending.tool, keyring.digest(pending.arguments.as_str().as_bytes()))))
}

pub fn preview_answer(
    sql: &mut dyn Sql,
    keyring: &Keyring,
    run: RunId,
    call: CallId,
    expected: WaitsFor,
) -> StoreResult<AnswerOutcome> {
    let select =
        |tagged: Tagged, state| format!("{} WHERE run = $1 AND id = $2 AND waits_for = $3 AND {state}", tagged.select);
    if let Some(row) = sql.optional(&select(tags::ANSWER, "answered IS NOT NULL"), params![run, call, expected])? {
        return Ok(
            answers::read(sql, keyring, row)?.map_or(AnswerOutcome::NotWaiting, |(_, it)| AnswerOutcome::Already(it))
        );
    }
    let row = sql.optional(&select(tags::CALL, "answered IS NULL"), params![run, call, expected])?;
    let Some(PendingApproval { call, .. }) = row.and_then(|row| read_call(keyring, row)) else {
        return Ok(AnswerOutcome::NotWaiting);
    };
    if call.expires <= now_ms() {
        return Ok(AnswerOutcome::Already(Answer::Expired));
    }
    Ok(AnswerOutcome::Now { tool: call.tool, digest: keyring.digest(call.arguments.as_str().as_bytes()) })
}

pub fn answer(
    sql: &mut dyn Sql,
    keyring: &Keyring,
    run: RunId,
    call: CallId,
    expected: WaitsFor,
    new: &NewAnswer,
) -> StoreResult<AnswerOutcome> {
    lock(sql, run)?;
    let mut answered = preview_answer(sql, keyring, run, call, expected)?;
    // A call that is overdue or forged takes no other answer, but it must expire.
    if new.answer == Answer::Expired && !matches!(answered, AnswerOutcome::Now { .. }) {
        let waits = "SELECT id FROM pending_calls WHERE run = $1 AND id = $2 AND answered IS NULL AND waits_for = $3";
        if sql.count(waits, params![run, call, expected])? > 0 {
            answered = AnswerOutcome::Now { tool: String::new(), digest: String::new() };
        }
    }
    if let AnswerOutcome::Now { .. } = answered {
        record_answer(sql, keyring, run, call, new)?;
    }
    Ok(answered)
}

pub fn answer_all(
    sql: &mut dyn Sql,
    keyring: &Keyring,
    run: RunId,
    calls: &[CallId],
    expected: WaitsFor,
    new: &NewAnswer,
) -> StoreResult<Vec<AnswerOutcome>> {
    lock(sql, run)?;
    let outcomes =
        calls.iter().map(|call| preview_answer(sql, keyring, run, *call, expected)).collect::<StoreResult<Vec<_>>>()?;
    let accepts = |outcome: &AnswerOutcome| match outcome {
        AnswerOutcome::Now { .. } => true,
        AnswerOutcome::Already(earlier) => new.answer.repeats(earlier),
        AnswerOutcome::NotWaiting => false,
    };
    if outcomes.iter().all(accepts) {
        let waiting = calls.iter().zip(&outcomes).filter(|(_, outcome)| matches!(outcome, AnswerOutcome::Now { .. }));
        waiting.map(|(call, _)| *call).try_for_each(|call| record_answer(sql, keyring, run, call, new))?;
    }
    Ok(outcomes)
}

/// Answers the calls that wait for an owner's connection to a backend, and returns their runs. A tenant's connection
/// serves all its subjects. The caller holds the tenant's lock.
pub fn answer_connected(
    sql: &mut dyn Sql,
    keyring: &Keyring,
    owner: &Ownership,
    backend: &str,
) -> StoreResult<Vec<RunId>> {
    let subject = index_key::of_subject(&owner.subject);
    let waiting: Vec<(RunId, CallId, String)> = Filter::new("SELECT run, id, tool FROM pending_calls")
        .bind("WHERE answered IS NULL AND waits_for =", &WaitsFor::Connection)
        .bind("AND tenant =", &owner.tenant)
        .bind_some("AND subject_key =", &subject)
        .then("ORDER BY run, id")
        .all(sql)?;
    let mut runs = Vec::new();
    for (run, call, _) in waiting.iter().filter(|(.., tool)| tool.split('.').next() == Some(backend)) {
        answer(sql, keyring, *run, *call, WaitsFor::Connection, &NewAnswer::of(Answer::Connected))?;
        runs.push(*run);
    }
    runs.dedup();
    Ok(runs)
}

/// Takes the locks of the run's tenant and of the run, in the order that a commit does.
fn lock(sql: &mut dyn Sql, run: RunId) -> StoreResult<()> {
    if let Some(tenant) = sql.optional::<String>("SELECT tenant FROM runs WHERE id = $1", params![run])? {
        storage::lock(sql, &tenant)?;
        sql.count("SELECT id FROM runs WHERE id = $1 FOR UPDATE", params![run])?;
    }
    Ok(())
}

fn record_answer(
    sql: &mut dyn Sql,
    keyring: &Keyring,
    run: RunId,
    call: CallId,
    answer: &NewAnswer,
) -> StoreResult<()> {
    let (count, tenant) = signal(sql, run)?;
    let bytes = answer.set(sql, keyring, &tenant, (run, call), count)?;
    sql.execute(
        "UPDATE runs SET bytes = bytes + $2, waiting = CASE
         WHEN EXISTS (SELECT 1 FROM pending_calls WHERE run = $1 AND answered IS NULL) THEN 1 ELSE 0 END
         WHERE id = $1",
        params![run, bytes],
    )?;
    storage::add(sql, &tenant, bytes).map(drop)
}

pub fn request_cancel(sql: &mut dyn Sql, run: RunId) -> StoreResult<()> {
    let status: Option<RunStatus> =
        sql.optional(&format!("SELECT status FROM runs WHERE id = $1 AND {IS_VISIBLE} FOR UPDATE"), params![run])?;
    if status.is_some_and(|status| !status.has_ended()) {
        sql.execute("UPDATE runs SET cancelled = 1 WHERE id = $1", params![run])?;
        signal(sql, run)?;
    }
    Ok(())
}

/// Counts a signal and wakes the run if it is paused. Returns the new count, and the run's tenant.
fn signal(sql: &mut dyn Sql, run: RunId) -> StoreResult<(u64, String)> {
    sql.one(
        "UPDATE runs SET signals = signals + 1, node = COALESCE(node, $2),
         status = CASE status WHEN 'paused' THEN 'queued' ELSE status END WHERE id = $1 RETURNING signals, tenant",
        params![run, UNOWNED],
    )
}

pub fn approvals(
    sql: &mut dyn Sql,
    keyring: &Keyring,
    scope: &Scope,
    after: Option<(RunId, CallId)>,
    limit: usize,
) -> StoreResult<ApprovalPage> {
    let subject = index_key::of_subject(&scope.subject);
    let (after_run, after_call) = after.unwrap_or_default();
    let first = |select, limit| {
        Filter::new(select)
            .bind("WHERE answered IS NULL AND waits_for =", &WaitsFor::Decision)
            .bind_some("AND tenant =", &scope.tenant)
            .bind_some("AND subject_key =", &subject)
            .bind("AND (run, id) > (", &after_run)
            .bind(",", &after_call)
            .bind(") ORDER BY run, id LIMIT", limit)
    };
    let one_more = limit.saturating_add(1);
    let sizes: Vec<(RunId, CallId, i64)> =
        first("SELECT run, id, length(arguments) FROM pending_calls", &one_more).all(sql)?;
    let fewer = count_until(sizes.iter().map(|(.., size)| *size), PAGE_BYTES).min(limit);
    let next = sizes[..fewer].last().filter(|_| sizes.len() > fewer).map(|(run, call, _)| (*run, *call));
    let rows = first(tags::CALL.select, &fewer).all(sql)?;
    Ok(ApprovalPage { items: rows.into_iter().filter_map(|row| read_call(keyring, row)).collect(), next })
}

pub fn overdue(sql: &mut dyn Sql, now: UnixMs, limit: usize) -> StoreResult<Vec<OverdueCall>> {
    let rows = sql.all(
        "SELECT run, tenant, id, waits_for, tool FROM pending_calls
         WHERE answered IS NULL AND expires <= $1 ORDER BY expires LIMIT $2",
        params![now, limit],
    )?;
    Ok(rows
        .into_iter()
        .map(|(run, tenant, call, waits_for, tool)| OverdueCall { run, tenant, call, waits_for, tool })
        .collect())
}
