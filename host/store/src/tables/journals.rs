//! Runs' journals. Each save adds a chunk, which the table calls a part and keeps in pieces.

use cordon_core::keyring::Keyring;
use cordon_core::model::run::RunId;
use cordon_core::ports::store::StoreResult;

use super::encryption::{OVERHEAD, encrypted};
use super::runs::{forged, verified};
use super::{DELETE_AT_ONCE, DELETE_BYTES_AT_ONCE, count_until, deletable, plans, storage, tags};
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

/// For an ended run of `bytes` that is about to be deleted. If that would take long, this deletes a bounded part of its
/// journal or answered calls instead, and returns what that freed. From then on the run is one that kept no journal.
pub fn delete_some(sql: &mut dyn Sql, keyring: &Keyring, tenant: &str, run: RunId, bytes: i64) -> StoreResult<i64> {
    if bytes <= DELETE_BYTES_AT_ONCE {
        return Ok(0);
    }
    storage::lock(sql, tenant)?;
    let select = format!("{} WHERE id = $1 AND ended IS NOT NULL AND node IS NULL FOR UPDATE", tags::RUN.select);
    let Some(row) = sql.optional(&select, params![run])? else { return Ok(0) };
    for (table, key, size) in [
        ("journals", "part, piece", "length(content)"),
        ("answer_pieces", "attempt, piece", "length(content)"),
        ("pending_calls", "id, created", "length(arguments) + COALESCE(length(answer), 0)"),
    ] {
        let first =
            format!("SELECT {key}, CAST({size} - $2 AS BIGINT) FROM {table} WHERE run = $1 ORDER BY {key} LIMIT $3");
        let rows: Vec<(i64, i64, i64)> = sql.all(&first, params![run, OVERHEAD, DELETE_AT_ONCE])?;
        let count = deletable(rows.iter().map(|(.., bytes)| *bytes));
        if count == rows.len() && count < DELETE_AT_ONCE {
            continue;
        }
        let ((major, minor, _), freed) = (rows[count - 1], rows[..count].iter().map(|(.., bytes)| bytes).sum::<i64>());
        sql.execute(
            &format!("DELETE FROM {table} WHERE run = $1 AND ({key}) <= ($2, $3)"),
            params![run, major, minor],
        )?;
        plans::lapse(sql, keyring, run)?;
        // A row that is not authentic must not get a tag that is.
        if let Some((_, tenant, subject, _)) = tags::RUN.verify::<(RunId, String, Option<String>, u64)>(keyring, row) {
            let tag = tags::RUN.tag(keyring, params![run, tenant, subject, 0_u64]);
            sql.execute("UPDATE runs SET journal_parts = 0, tag = $2 WHERE id = $1", params![run, tag])?;
        }
        return storage::add_to_run(sql, tenant, run, -freed).map(|()| freed);
    }
    Ok(0)
}
