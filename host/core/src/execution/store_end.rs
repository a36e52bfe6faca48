//! Stores, bills and audits the end of a run. What the store has no room for is left out, with a warning.

use super::context::RunCalls;
use super::ledger::Ledger;
use super::session::Session;
use super::writer::ALWAYS_STORED_BYTES;
use crate::journal::RunView;
use crate::model::plan::{Plan, PlanSummary};
use crate::model::run::{Call, Output, Run, RunStatus};
use crate::model::time::{iso, now_ms};
use crate::ports::store::{Bill, NewPlan, RunEnd, Save, Saved, SessionCommit, Shortage, Step, StoreResult};
use crate::recorder::Receipt;
use crate::tenants::Tenant;

/// What is kept of the value, output and logs of a run that there is no room for.
const KEPT_TOKENS: u64 = 2000;

/// Returns the run as its caller is to see it, and what the store said.
pub async fn store_end(calls: &RunCalls, status: RunStatus, mut session: Session) -> (RunView, StoreResult<Saved>) {
    let (ledger, tenant, resources) = (calls.ledger.clone(), calls.tenant.clone(), &calls.resources);
    let writes = if status == RunStatus::Completed && !ledger.header.request.preview {
        session.take_writes()
    } else {
        Vec::new()
    };
    let changes_session = !writes.is_empty() && ledger.header.request.session.is_some();
    let session = ledger.header.request.session.clone().map(|name| SessionCommit { name, writes });
    let is_recorded = ledger.header.request.record || tenant.config.record.covers(status);
    let (keeps_journal, is_stored, can_go_on, bytes) = {
        let journal = &ledger.lock().writer.journal;
        let keeps_journal = journal.has_stored_entries() || is_recorded || journal.plan().is_some();
        let bytes = journal.view_bytes() + if keeps_journal { journal.unsaved_bytes() } else { 0 };
        (keeps_journal, journal.is_stored(), journal.outlives_its_request(), bytes)
    };
    // Until its end is stored, a crash would let a run go on, and send what its caller was told had not been sent.
    let outcome =
        async |mut receipt: Receipt| if can_go_on { Ok(receipt.eventually().await) } else { receipt.first_try().await };

    let permit = resources.pool.documents.reserve(&ledger.header.tenant, bytes as u64).await;
    let encode = move || {
        let (view, bill) = close(&ledger, &tenant, status);
        let mut save = describe(&ledger, &view, bill, session);
        save.journal = keeps_journal.then(|| ledger.lock().writer.journal.take_chunk().into());
        if is_stored && !keeps_journal {
            drop_journal(&ledger, &mut save);
        }
        (view, bill, save)
    };
    let (mut view, bill, save) = permit.run(encode).await;
    let is_small = matches!(&save.step, Step::End(end) if end.document.len() <= ALWAYS_STORED_BYTES);
    if is_small && !keeps_journal && !changes_session && save.learned.is_none() {
        let save = Save { quota: None, ..save };
        if is_stored {
            // Or the store would still show it as running once it has been answered.
            let saved = outcome(resources.recorder.save(save)).await;
            delete_dropped_journal(calls, &saved).await;
            return (view, saved);
        }
        resources.recorder.save_later(save);
        return (view, resources.recorder.check_health().map(|()| Saved::Done));
    }

    let ledger = &calls.ledger;
    let again = changes_session.then(|| (save.new.clone(), save.journal.clone()));
    let mut saved = outcome(resources.recorder.save(save)).await;
    if let (Ok(Saved::Refused(shortage)), Some((new, journal))) = (&saved, again) {
        view.run.warnings.push(format!("what store() was given is not kept: {shortage}"));
        if *shortage == Shortage::Session {
            let mut save = Save { new, journal, ..describe(ledger, &view, bill, None) };
            if !keeps_journal {
                drop_journal(ledger, &mut save);
            }
            saved = outcome(resources.recorder.save(save)).await;
        }
    }
    if let Ok(Saved::Refused(shortage)) = saved {
        let warning = "the run is stored without its journal and most of its output, and cannot be undone or replayed";
        view.run.warnings.push(format!("{warning}: {shortage}"));
        let mut save = describe(ledger, &RunView { run: shorten(&view.run), max_output_tokens: None }, bill, None);
        save.quota = None;
        drop_journal(ledger, &mut save);
        saved = outcome(resources.recorder.save(save)).await;
        delete_dropped_journal(calls, &saved).await;
    }
    (view, saved)
}

/// An end that has no quota deletes only a short journal itself. What this leaves goes with the run.
async fn delete_dropped_journal(RunCalls { ledger, resources, .. }: &RunCalls, saved: &StoreResult<Saved>) {
    let is_long = ledger.lock().writer.bytes > ALWAYS_STORED_BYTES;
    if is_long
        && saved.is_ok()
        && let Err(error) = resources.store.delete_dropped_journal(ledger.header.id).await
    {
        tracing::warn!(run = %ledger.header.id, %error, "a journal that was dropped still takes its room");
    }
}

/// Has an end take the place of whatever the store has of its run.
fn drop_journal(ledger: &Ledger, save: &mut Save) {
    save.new = Some(ledger.lock().writer.new_run());
    if let Step::End(end) = &mut save.step {
        (end.drops_journal, end.plan) = (true, None);
    }
}

/// Audits the run, unless it has ended before.
fn close(ledger: &Ledger, tenant: &Tenant, status: RunStatus) -> (RunView, Bill) {
    let state = &mut *ledger.lock();
    let view = state.writer.current().view(status, |_| false);
    let (whole, billed) = (Bill::of(&view.run), state.writer.claim.billed);
    let Some(billed) = billed else {
        state.audit.run_ended(&view.run, state.writer.journal.entries(), tenant);
        return (view, whole);
    };
    let tool_calls = whole.tool_calls.saturating_sub(billed.tool_calls);
    let bill = Bill { tool_calls, sent_calls: whole.sent_calls.saturating_sub(billed.sent_calls), ..Bill::default() };
    (view, bill)
}

fn describe(ledger: &Ledger, view: &RunView, bill: Bill, session: Option<SessionCommit>) -> Save {
    let document = view.to_bytes();
    let cut = view.to_cut_bytes(document.len());
    let end = RunEnd {
        status: view.run.status,
        ended: now_ms(),
        document: document.into(),
        session,
        bill,
        plan: new_plan(ledger, &view.run),
        drops_journal: false,
    };
    Save { cut, ..ledger.lock().writer.describe(Step::End(Box::new(end))) }
}

fn new_plan(ledger: &Ledger, run: &Run) -> Option<NewPlan> {
    let Plan { calls, needs_approval, .. } = run.plan.clone()?;
    let expires = now_ms().saturating_add_unsigned(ledger.header.limits.pause_timeout_ms);
    let (tenant, subject, created_at) = (run.tenant.clone(), run.subject.clone(), run.created_at.clone());
    let summary =
        PlanSummary { run_id: run.id, tenant, subject, calls, needs_approval, created_at, expires_at: iso(expires) };
    Some(NewPlan { summary, expires })
}

/// Every call keeps its status, which is what tells whether a write took effect.
fn shorten(run: &Run) -> Run {
    let mut run = Run { code: None, ..run.clone() }.cut_to(KEPT_TOKENS);
    run.output.retain(|item| matches!(item, Output::Text { .. }));
    for Call { arguments, result, result_shape, .. } in &mut run.calls {
        (*arguments, *result, *result_shape) = (None, None, None);
    }
    Run { truncated: true, ..run }
}
