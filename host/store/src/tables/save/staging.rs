//! The pieces that are stored ahead of a large save.
//!
//! They lie where they belong already. Readers pass them by, since the run's row does not count the journal's new chunk,
//! and the document has no piece 0.

use cordon_core::model::run::RunId;
use cordon_core::ports::store::{DocumentForm, PIECE_BYTES, Piece, PieceKind, Save, Saved, Shortage, StoreResult};

use super::{RunRow, Saver};
use crate::sql::{Sql, params};
use crate::tables::allowance::Allowance;
use crate::tables::{documents, journals};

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

    /// Deletes the pieces of a save that was refused, or whose node died.
    pub(super) fn unstage(
        &mut self,
        sql: &mut dyn Sql,
        run: RunId,
        old: RunRow,
        allowance: &mut Allowance,
    ) -> StoreResult<RunRow> {
        if old.staged_bytes == 0 {
            return Ok(old);
        }
        sql.execute("DELETE FROM journals WHERE run = $1 AND part >= $2", params![run, old.journal_parts])?;
        sql.execute("DELETE FROM documents WHERE run = $1 AND form = 'whole'", params![run])?;
        self.add_staged(sql, run, old, -old.staged_bytes, allowance)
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
