//! Runs' journals. Each save adds a chunk, which the table calls a part and keeps in pieces.

use cordon_core::keyring::Keyring;
use cordon_core::model::run::RunId;
use cordon_core::ports::store::StoreResult;

use super::encryption::{OVERHEAD, encrypted};
use super::runs::{forged, verified};
use super::{count_until, tags};
use crate::sql::{Sql, params};

/// How many chunks one read of part of a journal looks at.
const CHUNKS_AT_ONCE: u64 = 1024;

pub fn add_piece(
    sql: &mut dyn Sql,
    keyring: &Keyring,
    tenant: &str,
    run: RunId,
    (part, piece): (u64, usize),
    content: &[u8],
) -> StoreResult<()> {
    let tag = tags::JOURNAL.tag(keyring, params![run, part, piece, content]);
    sql.execute(
        "INSERT INTO journals (run, part, piece, content, tag) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
        params![run, part, piece, encrypted(keyring, tenant, content), tag],
    )
}

pub fn read(sql: &mut dyn Sql, keyring: &Keyring, run: RunId, first: u64, bytes: u64) -> StoreResult<Vec<Vec<u8>>> {
    let Some((_, mut end)) = verified(sql, keyring, run)? else { return Ok(Vec::new()) };
    if let Ok(bytes) = i64::try_from(bytes) {
        let sizes = "SELECT CAST(SUM(length(content) - $4) AS BIGINT) FROM journals
            WHERE run = $1 AND part >= $2 AND part < $3 GROUP BY part ORDER BY part";
        let sizes = sql.all(sizes, params![run, first, first.saturating_add(CHUNKS_AT_ONCE), OVERHEAD])?;
        end = end.min(first.saturating_add(count_until(sizes, bytes).max(1) as u64));
    }
    let select = format!("{} WHERE run = $1 AND part >= $2 AND part < $3 ORDER BY part, piece", tags::JOURNAL.select);
    let (mut chunks, mut last_piece): (Vec<Vec<u8>>, _) = (Vec::new(), 0);
    for row in sql.rows(&select, params![run, first, end])? {
        let (_, part, piece, content): (RunId, u64, usize, Vec<u8>) =
            tags::JOURNAL.verify(keyring, row).ok_or_else(|| forged(run))?;
        let next = first + chunks.len() as u64;
        match chunks.last_mut() {
            _ if (part, piece) == (next, 0) => chunks.push(content),
            Some(last) if part + 1 == next && piece == last_piece + 1 => last.extend(content),
            _ => return Err(forged(run)),
        }
        last_piece = piece;
    }
    if chunks.len() as u64 == end.saturating_sub(first) { Ok(chunks) } else { Err(forged(run)) }
}
