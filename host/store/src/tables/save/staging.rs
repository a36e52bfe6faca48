//! The pieces that are stored ahead of a large save.
//!
//! They lie where they belong already. Readers pass them by, since the run's row does not count the journal's new chunk,
//! and the document has no piece 0. Those of a first save hang on a placeholder: a row in the status `staging`, which
//! is no run to any reader.

use cordon_core::model::run::RunId;
use cordon_core::ports::store::{DocumentForm, NewRun, Piece, PieceKind, Save, Saved, Shortage, Step, StoreResult};

use super::{RunRow, Saver, find_key};
use crate::sql::{Sql, params};
use crate::tables::allowance::Allowance;
use crate::tables::{documents, index_key, journals, tags};

pub fn has_pieces(save: &Save) -> bool {
    save.staged_bytes > 0 || matches!(save.step, Step::Stage(_))
}

impl RunRow {
    /// Whether what it has staged is what this save follows.
    pub(super) fn has_staged_for(&self, save: &Save) -> bool {
        self.staged_bytes == save.staged_bytes as i64 && (save.new.is_some() || !self.is_placeholder)
    }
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
        let follows_the_last = old.has_staged_for(save) && !old.status.has_ended();
        // The save itself then writes every piece.
        let Some(part) = old.journal_parts.filter(|_| follows_the_last && sql.can_stage()) else {
            return Ok(Saved::Lost);
        };
        let is_first = self.rows.get(&save.run).is_none_or(|row| row.is_placeholder);
        if let Some(key) = save.new.as_ref().and_then(|new| new.idempotency.as_ref()).filter(|_| is_first)
            && find_key(sql, &save.owner, key)?.is_some()
        {
            return Ok(Saved::Lost);
        }
        // No disk is filled, and nothing is evicted, for what could never fit.
        let rest = piece.save_bytes as i64 - old.staged_bytes;
        if rest.cast_unsigned() > self.room {
            return Ok(Saved::Refused(Shortage::Disk));
        }
        if !save.quota.map_or(Ok(true), |quota| allowance.could_make_room(sql, &save.owner, quota, old.bytes, rest))? {
            return Ok(Saved::Refused(Shortage::Quota));
        }
        let (content, tenant) = (piece.content(), &save.owner.tenant);
        if let Some(shortage) = self.take_room(sql, save, None, old.bytes, content.len() as i64, allowance)? {
            return Ok(Saved::Refused(shortage));
        }
        let old = if self.rows.contains_key(&save.run) { old } else { self.add_placeholder(sql, save, old)? };
        match piece.kind {
            PieceKind::Journal => {
                journals::add_piece(sql, self.keyring, tenant, save.run, (part, piece.index), content)?
            }
            PieceKind::Document => {
                let place = (DocumentForm::Whole, piece.whole.len(), piece.index);
                documents::add_piece(sql, self.keyring, tenant, save.run, place, content)?
            }
        }
        self.add_staged(sql, save.run, old, content.len() as i64, allowance).map(|()| Saved::Done)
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

    /// Deletes the pieces of a save that was turned down, or whose node died.
    pub(super) fn unstage(&mut self, sql: &mut dyn Sql, save: &Save, allowance: &mut Allowance) -> StoreResult<()> {
        let found = self.rows.get(&save.run).filter(|row| row.fence == save.fence && row.staged_bytes > 0);
        let Some(&row) = found else { return Ok(()) };
        if row.is_placeholder {
            allowance.grown -= row.bytes;
            self.forget(save.run);
            return sql.execute("DELETE FROM runs WHERE id = $1", params![save.run]);
        }
        sql.execute("DELETE FROM journals WHERE run = $1 AND part >= $2", params![save.run, row.journal_parts])?;
        sql.execute("DELETE FROM documents WHERE run = $1 AND form = 'whole'", params![save.run])?;
        self.add_staged(sql, save.run, row, -row.staged_bytes, allowance)
    }

    fn add_staged(
        &mut self,
        sql: &mut dyn Sql,
        run: RunId,
        old: RunRow,
        bytes: i64,
        allowance: &mut Allowance,
    ) -> StoreResult<()> {
        let row = RunRow { bytes: old.bytes + bytes, staged_bytes: old.staged_bytes + bytes, ..old };
        sql.execute(
            "UPDATE runs SET bytes = $2, staged = $3 WHERE id = $1",
            params![run, row.bytes, row.staged_bytes],
        )?;
        allowance.grown += bytes;
        self.rows.insert(run, row);
        Ok(())
    }
}
