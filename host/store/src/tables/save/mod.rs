//! One step of one run.

mod staging;

use std::collections::{BTreeSet, HashMap};

use cordon_core::keyring::Keyring;
use cordon_core::model::plan::PlanStatus;
use cordon_core::model::request::Idempotency;
use cordon_core::model::run::{Answer, RunId, RunStatus};
use cordon_core::ports::store::{
    DocumentForm, FIRST_FENCE, NewRun, NodeId, Ownership, PIECE_BYTES, PlanState, RunEnd, Save, Saved, SessionCommit,
    Shortage, Step, StoreResult,
};

use super::allowance::Allowance;
use super::answers::NewAnswer;
use super::documents::{self, MAX_INLINE_BYTES};
use super::encryption::{OVERHEAD, encrypted};
use super::erasure::ERASED_SESSION;
use super::leases::UNOWNED;
use super::{DELETE_BYTES_AT_ONCE, calls, deletion, index_key, journals, plans, runs, sessions, tags, webhooks};
use crate::sql::{Cell, Deferred, Row, Sql, params};

/// About what a run's row and index entries take beside its texts.
const ROW_BYTES: i64 = 200;
const TERM_BYTES: i64 = 150;

/// Applies the saves of one batch. It reads all their runs' rows at once, since each read is a round trip.
pub struct Saver<'a> {
    keyring: &'a Keyring,
    node: NodeId,
    rows: HashMap<RunId, RunRow>,
    /// What is left of the disk's room.
    room: u64,
}

#[derive(Clone, Copy)]
struct RunRow {
    status: RunStatus,
    node: Option<NodeId>,
    fence: u64,
    signals: u64,
    is_waiting: bool,
    is_session_erased: bool,
    /// `None` if the row is not authentic. A new tag must not vouch for a journal that was cut since the last save.
    journal_parts: Option<u64>,
    bytes: i64,
    /// The parts of `bytes` that a save may replace.
    summary_bytes: i64,
    document_bytes: i64,
    /// The part of `bytes` that is pieces of a save that is not in yet.
    staged_bytes: i64,
    /// It only holds the pieces of a first save.
    is_placeholder: bool,
}

impl<'a> Saver<'a> {
    /// Locks and reads the rows for [`Self::new`]. The caller has asked for the locks of the saves' tenants.
    pub fn defer_rows(sql: &mut dyn Sql, saves: &[Save]) -> StoreResult<Vec<Deferred>> {
        let may_be_stored =
            saves.iter().filter(|save| save.new.is_none() || drops_journal(save) || staging::has_pieces(save));
        let runs: BTreeSet<_> = may_be_stored.map(|save| &save.run).collect();
        let select =
            "SELECT id, tenant, subject, journal_parts, tag, id, NULLIF(status, 'staging'), fence, signals, waiting, session_key, bytes, staged,
            length(summary), length(document),
            (SELECT CAST(COALESCE(SUM(bytes), 0) AS BIGINT) FROM documents WHERE run = $1 AND piece = 0)
            FROM runs WHERE id = $1 FOR UPDATE";
        runs.into_iter().map(|run| sql.defer(select, params![run])).collect()
    }

    pub fn new(keyring: &'a Keyring, node: NodeId, rows: Vec<Vec<Cell>>, room: u64) -> Self {
        Self { keyring, node, rows: rows.into_iter().filter_map(|row| RunRow::read(keyring, row)).collect(), room }
    }

    /// The run's later saves are lost.
    pub fn forget(&mut self, run: RunId) {
        self.rows.remove(&run);
    }

    pub fn apply(&mut self, sql: &mut dyn Sql, save: &Save, allowance: &mut Allowance) -> StoreResult<Saved> {
        if self.rows.get(&save.run).is_some_and(|row| !row.has_staged_for(save)) {
            self.unstage(sql, save, allowance)?;
        }
        let saved = self.try_to_apply(sql, save, allowance)?;
        if !matches!(saved, Saved::Done | Saved::Signalled) {
            self.unstage(sql, save, allowance)?;
        }
        Ok(saved)
    }

    fn try_to_apply(&mut self, sql: &mut dyn Sql, save: &Save, allowance: &mut Allowance) -> StoreResult<Saved> {
        let found = self.rows.get(&save.run).copied();
        let new = save.new.as_ref().filter(|_| found.is_none_or(|row| row.is_placeholder));
        let old = match found {
            None if new.is_some() => RunRow::new(save.fence),
            Some(row) if row.fence == save.fence && (row.journal_parts.is_some() || drops_journal(save)) => row,
            _ => return Ok(Saved::Lost),
        };
        if let Step::Stage(piece) = &save.step {
            return self.stage(sql, save, piece, old, allowance);
        }
        if let Some(given) = new.and_then(|new| new.idempotency.as_ref())
            && let Some(taken) = find_key(sql, &save.owner, given)?
        {
            if let Saved::Duplicate { run, fingerprint } = &taken
                && *fingerprint == given.fingerprint
            {
                self.keep_from_discard(sql, *run)?;
            }
            return Ok(taken);
        }
        let applies = new.and_then(|new| new.applies);
        if let Some(preview) = applies
            && plans::state(sql, self.keyring, preview)?.is_none_or(|plan| plan.status != PlanStatus::Open)
        {
            return Ok(Saved::Lost);
        }
        if matches!(save.step, Step::Discard) && old.signals == 0 {
            plans::reopen(sql, self.keyring, save.run)?;
            sql.execute("DELETE FROM runs WHERE id = $1", params![save.run])?;
            allowance.grown -= old.bytes;
            self.forget(save.run);
            return Ok(Saved::Done);
        }
        let session = end_of(save).and_then(|end| end.session.as_ref()).filter(|_| !old.is_session_erased);
        let mut row = old.with_sizes_of(save, new.is_some());
        if let Some(shortage) = self.take_room(sql, save, session, old.bytes, row.bytes - old.bytes, allowance)? {
            return Ok(Saved::Refused(shortage));
        }

        let pending = if end_of(save).is_some() { &[] } else { &save.pending[..] };
        row.is_waiting |=
            !pending.is_empty() && !old.is_waiting && allowance.begin_wait(sql, &save.owner, save.quota)?;
        row.signals += if row.is_waiting { 0 } else { pending.len() as u64 };
        let saved = row.take_step(&save.step, self.node);
        if old.is_waiting && !row.is_waiting {
            allowance.end_wait();
        }
        match new {
            Some(new) if old.is_placeholder => self.replace_placeholder(sql, save, new, &old, &row)?,
            Some(new) => self.insert(sql, save, new, &row)?,
            None => self.update(sql, save, &old, &row)?,
        }
        self.attach(sql, save, &row, old.staged_bytes > 0)?;
        if let Some(preview) = applies {
            plans::set_state(
                sql,
                self.keyring,
                preview,
                PlanState { status: PlanStatus::Applied, applied_as: Some(save.run) },
            )?;
        }
        if let Some(learned) = save.learned.as_ref().filter(|_| !old.is_session_erased) {
            allowance.grown += sessions::learn(sql, &save.owner, learned)?;
        }
        for (call, signal) in pending.iter().zip(old.signals + 1..) {
            calls::add(sql, self.keyring, save.run, &save.owner, call)?;
            if !row.is_waiting {
                NewAnswer::of(Answer::TooManyPaused).set(
                    sql,
                    self.keyring,
                    &save.owner.tenant,
                    (save.run, call.call),
                    signal,
                )?;
            }
        }
        if let Some((session, end)) = session.zip(end_of(save)) {
            allowance.grown += sessions::commit(sql, self.keyring, &save.owner, session, end.ended)?;
        }
        allowance.grown += row.bytes - old.bytes;
        self.rows.insert(save.run, row);
        Ok(saved)
    }

    /// A repeated request is about to be given this run, though the first one may yet be refused, or has been.
    fn keep_from_discard(&mut self, sql: &mut dyn Sql, run: RunId) -> StoreResult<()> {
        if let Some(row) = self.rows.get_mut(&run).filter(|row| row.fence == FIRST_FENCE) {
            row.signals = row.signals.max(1);
        }
        sql.execute(
            "UPDATE runs SET signals = 1 WHERE id = $1 AND fence = $2 AND signals = 0",
            params![run, FIRST_FENCE],
        )
    }

    /// For a run that stores `held` bytes and would add `bytes`, beside its session.
    fn take_room(
        &mut self,
        sql: &mut dyn Sql,
        save: &Save,
        session: Option<&SessionCommit>,
        held: i64,
        bytes: i64,
        allowance: &mut Allowance,
    ) -> StoreResult<Option<Shortage>> {
        let Some(quota) = save.quota else { return Ok(None) };
        if !session.map_or(Ok(true), |session| sessions::has_room(sql, self.keyring, &save.owner, session))? {
            return Ok(Some(Shortage::Session));
        }
        let bytes = (bytes + session.map_or(0, sessions::bytes_of)).max(0);
        let Some(room) = self.room.checked_sub(bytes.cast_unsigned()) else { return Ok(Some(Shortage::Disk)) };
        if !allowance.make_room(sql, &save.owner, quota, held, bytes)? {
            return Ok(Some(Shortage::Quota));
        }
        self.room = room;
        Ok(None)
    }

    fn insert(&self, sql: &mut dyn Sql, save: &Save, new: &NewRun, row: &RunRow) -> StoreResult<()> {
        let (owner, [tag, summary_tag, document_tag]) = (&save.owner, self.tags(save, row));
        let (key, fingerprint, session) = keys_of(owner, new);
        sql.execute(
            "INSERT INTO runs (id, tenant, subject_key, status, node, fence, ended, bytes, journal_parts, idempotency_key,
             fingerprint, subject, summary, document, session_key, tag, summary_tag, document_tag, signals, waiting)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20)",
            params![
                save.run,
                owner.tenant,
                index_key::of_subject(&owner.subject),
                row.status,
                row.node,
                row.fence,
                end_of(save).map(|end| end.ended),
                row.bytes,
                row.journal_parts,
                key,
                fingerprint,
                owner.subject,
                encrypted(self.keyring, &owner.tenant, &save.summary),
                encrypted(self.keyring, &owner.tenant, inline_document(save)),
                session,
                tag,
                summary_tag,
                document_tag,
                row.signals,
                u64::from(row.is_waiting),
            ],
        )
    }

    fn update(&self, sql: &mut dyn Sql, save: &Save, old: &RunRow, row: &RunRow) -> StoreResult<()> {
        let [tag, summary_tag, document_tag] = self.tags(save, row);
        sql.execute(
            "UPDATE runs SET status = $2, node = $3, fence = $4, bytes = $5, journal_parts = $6, summary = $7, tag = $8,
             summary_tag = $9, signals = $10, waiting = $11, staged = 0 WHERE id = $1",
            params![
                save.run,
                row.status,
                row.node,
                row.fence,
                row.bytes,
                row.journal_parts,
                encrypted(self.keyring, &save.owner.tenant, &save.summary),
                tag,
                summary_tag,
                row.signals,
                u64::from(row.is_waiting),
            ],
        )?;
        if old.document_bytes > 0 && old.loses_documents_to(save) {
            // Staged pieces are the only `whole` ones of a run that has not ended.
            let delete = "DELETE FROM documents WHERE run = $1 AND (form = 'cut' OR $2 = CAST(0 AS BIGINT))";
            sql.execute(delete, params![save.run, old.staged_bytes])?;
        }
        let Some(end) = end_of(save) else { return Ok(()) };
        sql.execute(
            "UPDATE runs SET ended = $2, document = $3, document_tag = $4 WHERE id = $1",
            params![
                save.run,
                end.ended,
                encrypted(self.keyring, &save.owner.tenant, inline_document(save)),
                document_tag
            ],
        )?;
        if end.drops_journal && !old.leaves_dropped_journal(save) {
            for (table, ..) in deletion::JOURNAL {
                sql.execute(&format!("DELETE FROM {table} WHERE run = $1"), params![save.run])?;
            }
            return Ok(());
        }
        calls::drop_unanswered(sql, save.run)
    }

    /// Writes the large parts of the save, and its webhook delivery.
    fn attach(&self, sql: &mut dyn Sql, save: &Save, row: &RunRow, is_staged: bool) -> StoreResult<()> {
        let (keyring, tenant) = (self.keyring, &save.owner.tenant);
        if let Some((chunk, parts)) = save.journal.as_ref().zip(row.journal_parts) {
            for (index, content) in pieces(chunk, is_staged) {
                journals::add_piece(sql, keyring, tenant, save.run, (parts - 1, index), content)?;
            }
        }
        runs::add_terms(sql, self.keyring, save.run, &save.owner.tenant, &save.terms)?;
        let whole = end_of(save).map(|end| &end.document[..]).filter(|_| inline_document(save).is_none());
        for (form, document) in [(DocumentForm::Whole, whole), (DocumentForm::Cut, save.cut.as_deref())] {
            let Some(document) = document else { continue };
            for (index, content) in pieces(document, is_staged && form == DocumentForm::Whole) {
                documents::add_piece(sql, keyring, tenant, save.run, (form, document.len(), index), content)?;
            }
        }
        if let Some(plan) = end_of(save).and_then(|end| end.plan.as_ref()) {
            plans::add(sql, self.keyring, save.run, &save.owner, plan)?;
        }
        if save.calls_webhook && row.node.is_none() {
            webhooks::add(sql, save.run, save.fence, row.status)?;
        }
        Ok(())
    }

    /// For the columns `tag`, `summary_tag` and `document_tag`.
    fn tags(&self, save: &Save, row: &RunRow) -> [Option<Vec<u8>>; 3] {
        let (keyring, Ownership { tenant, subject }) = (self.keyring, &save.owner);
        [
            Some(tags::RUN.tag(keyring, params![save.run, tenant, subject, row.journal_parts])),
            Some(tags::SUMMARY.tag(keyring, params![save.run, save.summary])),
            inline_document(save).map(|document| tags::DOCUMENT.tag(keyring, params![save.run, document])),
        ]
    }
}

impl RunRow {
    fn new(fence: u64) -> Self {
        Self {
            status: RunStatus::Running,
            node: None,
            fence,
            signals: 0,
            is_waiting: false,
            is_session_erased: false,
            journal_parts: Some(0),
            bytes: 0,
            summary_bytes: 0,
            document_bytes: 0,
            staged_bytes: 0,
            is_placeholder: false,
        }
    }

    /// `None` if it is damaged, so that the run's saves are lost and no others.
    fn read(keyring: &Keyring, mut tagged: Vec<Cell>) -> Option<(RunId, Self)> {
        let (run, status, fence, signals, waiting, session_key, bytes, staged_bytes, summary, inline, in_pieces) =
            <(_, Option<_>, _, _, u64, Option<Vec<u8>>, _, _, i64, Option<i64>, i64)>::from_cells(tagged.split_off(5))?;
        let (summary_bytes, document_bytes) = (summary - OVERHEAD, inline.map_or(0, |it| it - OVERHEAD) + in_pieces);
        let verified: Option<(RunId, String, Option<String>, u64)> = tags::RUN.verify(keyring, tagged);
        let (is_waiting, is_session_erased) = (waiting == 1, session_key.as_deref() == Some(ERASED_SESSION));
        let journal_parts = verified.map(|(.., parts)| parts);
        let (status, is_placeholder) = (status.unwrap_or(RunStatus::Running), status.is_none());
        let row =
            Self { status, is_placeholder, signals, is_waiting, is_session_erased, journal_parts, ..Self::new(fence) };
        Some((run, Self { bytes, summary_bytes, document_bytes, staged_bytes, ..row }))
    }

    /// A run that is being undone keeps its documents until it ends again.
    fn loses_documents_to(&self, save: &Save) -> bool {
        end_of(save).is_some() || !self.status.has_ended() || save.cut.is_some()
    }

    /// Only an end that has no quota is followed by a deletion in parts.
    fn leaves_dropped_journal(&self, save: &Save) -> bool {
        save.quota.is_none() && self.journal_parts.is_some() && self.kept_bytes() > DELETE_BYTES_AT_ONCE
    }

    /// What no save replaces.
    fn kept_bytes(&self) -> i64 {
        self.bytes - self.summary_bytes - self.document_bytes - self.staged_bytes
    }

    fn with_sizes_of(self, save: &Save, is_new: bool) -> Self {
        let size = |blob: Option<&[u8]>| blob.map_or(0, |blob| blob.len() as i64);
        let kept_documents = if self.loses_documents_to(save) { 0 } else { self.document_bytes };
        let document_bytes =
            kept_documents + size(end_of(save).map(|end| &end.document[..])) + size(save.cut.as_deref());
        let (kept, parts) = match is_new || drops_journal(save) {
            true if self.leaves_dropped_journal(save) => (self.kept_bytes(), 0),
            true => (ROW_BYTES, 0),
            false => (self.kept_bytes(), self.journal_parts.unwrap_or(0)),
        };
        let arguments: i64 = save.pending.iter().map(|call| call.arguments.size() as i64).sum();
        let summary_bytes = save.summary.size() as i64;
        // An end repeats all the terms, so they are counted then.
        let terms = end_of(save).map_or(0, |_| TERM_BYTES * save.terms.len() as i64);
        let bytes = kept + terms + summary_bytes + document_bytes + size(save.journal.as_deref()) + arguments;
        Self {
            bytes,
            summary_bytes,
            document_bytes,
            staged_bytes: 0,
            is_placeholder: false,
            journal_parts: Some(parts + u64::from(save.journal.is_some())),
            ..self
        }
    }

    fn take_step(&mut self, step: &Step, this: NodeId) -> Saved {
        let saved;
        (self.status, self.node, saved) = match step {
            Step::Continue(status) => (*status, Some(this), Saved::Done),
            Step::Pause { signals_seen } if self.signals > *signals_seen => (self.status, Some(this), Saved::Signalled),
            Step::Pause { .. } => (RunStatus::Paused, None, Saved::Done),
            Step::End(end) => (end.status, None, Saved::Done),
            Step::Stage(_) => (self.status, Some(this), Saved::Done),
            Step::Discard => (RunStatus::Queued, Some(UNOWNED), Saved::Signalled),
        };
        self.fence = self.fence.saturating_add(u64::from(self.node != Some(this)));
        self.is_waiting &= !matches!(step, Step::End(_));
        saved
    }
}

/// Those that a save writes itself, with their numbers. Even nothing is one piece.
fn pieces(whole: &[u8], is_staged: bool) -> impl Iterator<Item = (usize, &[u8])> {
    let all = whole.chunks(PIECE_BYTES).chain(whole.is_empty().then_some(whole));
    all.enumerate().take(if is_staged { 1 } else { usize::MAX })
}

fn end_of(save: &Save) -> Option<&RunEnd> {
    if let Step::End(end) = &save.step { Some(end) } else { None }
}

fn drops_journal(save: &Save) -> bool {
    end_of(save).is_some_and(|end| end.drops_journal)
}

fn inline_document(save: &Save) -> Option<&[u8]> {
    end_of(save).map(|end| &end.document[..]).filter(|document| document.len() <= MAX_INLINE_BYTES)
}

/// For the columns `idempotency_key`, `fingerprint` and `session_key`.
fn keys_of<'a>(owner: &Ownership, new: &'a NewRun) -> (Option<Vec<u8>>, Option<&'a String>, Vec<u8>) {
    (
        new.idempotency.as_ref().map(|given| index_key::of_private(owner, &given.key)),
        new.idempotency.as_ref().map(|given| &given.fingerprint),
        new.session.as_ref().map_or_else(Vec::new, |name| index_key::of_private(owner, name)),
    )
}

/// What to answer if the key is taken.
fn find_key(sql: &mut dyn Sql, owner: &Ownership, given: &Idempotency) -> StoreResult<Option<Saved>> {
    let select = "SELECT CASE WHEN status <> 'deleting' THEN id END, fingerprint FROM runs WHERE idempotency_key = $1
        UNION ALL SELECT NULL, fingerprint FROM evicted_keys WHERE idempotency_key = $1";
    let holder = sql.optional(select, params![index_key::of_private(owner, &given.key)])?;
    Ok(holder.map(|(run, fingerprint)| match run {
        Some(run) => Saved::Duplicate { run, fingerprint },
        None => Saved::Evicted { fingerprint },
    }))
}
