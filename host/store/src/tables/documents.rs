//! Runs as they are read. An ended run's own row holds it if it is small.

use cordon_core::keyring::Keyring;
use cordon_core::model::run::RunId;
use cordon_core::ports::store::{DocumentForm, StoreResult};

use super::encryption::encrypted;
use super::{runs, tags};
use crate::sql::{Sql, params};

/// Past this, a document would slow every read of its run's row.
pub const MAX_INLINE_BYTES: usize = 256 << 10;

/// `bytes` is the size of the whole document, which is there once its piece 0 is.
pub fn add_piece(
    sql: &mut dyn Sql,
    keyring: &Keyring,
    tenant: &str,
    run: RunId,
    (form, bytes, piece): (DocumentForm, usize, usize),
    content: &[u8],
) -> StoreResult<()> {
    let tag = tags::DOCUMENT_PIECE.tag(keyring, params![run, form, piece, bytes, content]);
    sql.execute(
        "INSERT INTO documents (run, form, piece, bytes, content, tag) VALUES ($1, $2, $3, $4, $5, $6)",
        params![run, form, piece, bytes, encrypted(keyring, tenant, content), tag],
    )
}

pub fn get(sql: &mut dyn Sql, keyring: &Keyring, run: RunId, form: DocumentForm) -> StoreResult<Option<Vec<u8>>> {
    if runs::verified(sql, keyring, run)?.is_none() {
        return Ok(None);
    }
    let inline = format!("{} WHERE id = $1 AND document IS NOT NULL", tags::DOCUMENT.select);
    if form == DocumentForm::Whole
        && let Some(row) = sql.optional(&inline, params![run])?
    {
        let (_, document): (RunId, _) = tags::DOCUMENT.verify(keyring, row).ok_or_else(|| runs::forged(run))?;
        return Ok(Some(document));
    }
    let select = format!("{} WHERE run = $1 AND form = $2 AND piece = $3", tags::DOCUMENT_PIECE.select);
    let mut document = Vec::new();
    for piece in 0_u64.. {
        let Some(row) = sql.optional(&select, params![run, form, piece])? else { break };
        let (_, _, _, bytes, content): (RunId, DocumentForm, u64, usize, Vec<u8>) =
            tags::DOCUMENT_PIECE.verify(keyring, row).ok_or_else(|| runs::forged(run))?;
        document.reserve_exact(bytes.saturating_sub(document.len()));
        document.extend(content);
        if document.len() == bytes {
            return Ok(Some(document));
        }
    }
    if document.is_empty() { Ok(None) } else { Err(runs::forged(run)) }
}
