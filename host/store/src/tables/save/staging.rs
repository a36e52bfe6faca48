//! The pieces that are stored ahead of a large save.
//!
//! They lie where they belong already. Readers pass them by, since the run's row does not count the journal's new chunk,
//! and the document has no piece 0. Those of a first save hang on a placeholder: a row in the status `staging`, which
//! is no run to any reader.

use cordon_core::model::run::RunId;
use cordon_core::ports::store::{
    DocumentForm, NewRun, PIECE_BYTES, Piece, PieceKind, Save, Saved, Shortage, Step, StoreResult,
};

use super::{RunRow, Saver, find_key};
use crate::sql::{Sql, params};
use crate::tables::allowance::Allowance;
use crate::tables::{documents, index_key, journals, tags};

pub fn has_pieces(save: &Save) -> bool {
    save.staged_bytes > 0 || matches!(save.step, Step::Stage(_))
}

impl Saver<'_> {
    pub(super) fn stage(
        &mut self,
        sql: &mut dyn Sql,
        save: &Save,
        piece: &Piece,
        old: RunRow,
        allowance: &mut Allowance,
    ) -> StoreResult<Saved> {
        let follows_the_last = old.staged_bytes == save.staged_bytes as i64 && !old.status.has_ended();
        // The save itself then writes every piece.
        let Some(part) = old.journal_parts.filter(|_| follows_the_last && sql.can_stage()) else {
            return Ok(Saved::Lost);
        };
        let (is_first, key) =
            (!self.rows.contains_key(&save.run), save.new.as_ref().and_then(|new| new.idempotency.as_ref()));
        if let Some(key) = key.filter(|_| is_first)
            && find_key(sql, &save.owner, key)?.is_some()
        {
            return Ok(Saved::Lost);
        }
        let (content, whole) = (piece.content(), piece.whole.len());
        let (bytes, tenant) = (content.len() as i64, &save.owner.tenant);
        // With the pieces to come, so that no disk is filled, and nothing evicted, for what could never fit.
        let rest = whole.saturating_sub(piece.index * PIECE_BYTES) as u64;
        if rest > self.room {
            return Ok(Saved::Refused(Shortage::Disk));
        }
        let held = old.bytes + rest.cast_signed() - bytes;
        if let Some(shortage) = self.take_room(sql, save, None, held, bytes, allowance)? {
            return Ok(Saved::Refused(shortage));
        }
        let old = if is_first { self.add_placeholder(sql, save, old)? } else { old };
        match piece.kind {
            PieceKind::Journal => {
                journals::add_piece(sql, self.keyring, tenant, save.run, (part, piece.index), content)?
            }
            PieceKind::Document => {
                let place = (DocumentForm::Whole, whole, piece.index);
                documents::add_piece(sql, self.keyring, tenant, save.run, place, content)?
            }
        }
        self.add_staged(sql, save.run, old, bytes, allowance).map(|_| Saved::Done)
    }

    fn add_placeholder(&self, sql: &mut dyn Sql, save: &Save, row: RunRow) -> StoreResult<RunRow> {
        let (run, tenant, subject) = (save.run, &save.owner.tenant, &save.owner.subject);
        let tag = tags::RUN.tag(self.keyring, params![run, tenant, subject, 0_u64]);
        sql.execute(
            "INSERT INTO runs (id, tenant, subject, subject_key, fence, tag, summary, status, bytes, journal_parts)
             VALUES ($1, $2, $3, $4, $5, $6, $7, 'staging', 0, 0)",
            params![run, tenant, subject, index_key::of_subject(subject), row.fence, tag, ""],
        )?;
        Ok(RunRow { is_placeholder: true, ..row })
    }

    pub(super) fn replace_placeholder(
        &self,
        sql: &mut dyn Sql,
        save: &Save,
        new: &NewRun,
        old: &RunRow,
        row: &RunRow,
    ) -> StoreResult<()> {
        let (key, fingerprint, session) = super::keys_of(&save.owner, new);
        let update = "UPDATE runs SET idempotency_key = $2, fingerprint = $3, session_key = $4 WHERE id = $1";
        sql.execute(update, params![save.run, key, fingerprint, session])?;
        self.update(sql, save, old, row)
    }

    /// Deletes what was staged for a first save other than this one, which must have been refused.
    pub(super) fn drop_stale_placeholder(
        &mut self,
        sql: &mut dyn Sql,
        save: &Save,
        allowance: &mut Allowance,
    ) -> StoreResult<()> {
        let is_own = |row: &RunRow| save.new.is_some() && row.staged_bytes == save.staged_bytes as i64;
        if let Some(row) = self.rows.get(&save.run).filter(|row| row.is_placeholder && !is_own(row)) {
            allowance.grown -= row.bytes;
            self.forget(save.run);
            sql.execute("DELETE FROM runs WHERE id = $1", params![save.run])?;
        }
        Ok(())
    }

    /// Deletes what was staged for a later save other than this one, which was refused, or whose node died.
    pub(super) fn drop_stale_pieces(
        &mut self,
        sql: &mut dyn Sql,
        save: &Save,
        old: RunRow,
        allowance: &mut Allowance,
    ) -> StoreResult<RunRow> {
        if [0, save.staged_bytes as i64].contains(&old.staged_bytes) {
            return Ok(old);
        }
        sql.execute("DELETE FROM journals WHERE run = $1 AND part >= $2", params![save.run, old.journal_parts])?;
        sql.execute("DELETE FROM documents WHERE run = $1 AND form = 'whole'", params![save.run])?;
        self.add_staged(sql, save.run, old, -old.staged_bytes, allowance)
    }

    fn add_staged(
        &mut self,
        sql: &mut dyn Sql,
        run: RunId,
        old: RunRow,
        bytes: i64,
        allowance: &mut Allowance,
    ) -> StoreResult<RunRow> {
        let row = RunRow { bytes: old.bytes + bytes, staged_bytes: old.staged_bytes + bytes, ..old };
        sql.execute(
            "UPDATE runs SET bytes = $2, staged = $3 WHERE id = $1",
            params![run, row.bytes, row.staged_bytes],
        )?;
        allowance.grown += bytes;
        self.rows.insert(run, row);
        Ok(row)
    }
}
