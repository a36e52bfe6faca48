//! What pending calls were answered with. A long answer is staged: all its pieces but the first go ahead of it, in a
//! transaction each.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use cordon_core::Json;
use cordon_core::keyring::Keyring;
use cordon_core::model::run::{Answer, CallId, RunId};
use cordon_core::ports::store::{PIECE_BYTES, StoreResult};
use uuid::Uuid;

use super::encryption::{OVERHEAD, encrypted};
use super::{from_json, storage, tags};
use crate::sql::{Cell, Sql, params};

/// An answer on its way into the store.
pub struct NewAnswer {
    pub answer: Answer,
    text: Json,
    /// Keeps the pieces of a long one apart from those of a rival's.
    attempt: Option<i64>,
    /// How many pieces are known to be stored.
    staged: AtomicUsize,
}

impl NewAnswer {
    pub fn of(answer: Answer) -> Self {
        let text = Json::of(&answer);
        let attempt = (text.size() > PIECE_BYTES).then(|| Uuid::new_v4().as_u64_pair().1.cast_signed());
        Self { answer, text, attempt, staged: AtomicUsize::new(0) }
    }

    pub fn pieces_to_stage(&self) -> usize {
        self.pieces().count().saturating_sub(1)
    }

    /// Says that the transaction of [`Self::stage`] has committed.
    pub fn note_staged(&self) {
        self.staged.fetch_add(1, SeqCst);
    }

    /// Stores one more piece, unless the run has ended or the disk has no room for all. Says whether it did.
    pub fn stage(&self, sql: &mut dyn Sql, keyring: &Keyring, run: RunId) -> StoreResult<bool> {
        let has_room = sql.can_stage() && sql.room() >= self.text.size() as u64;
        let Some((tenant, _)) = lock(sql, run)?.filter(|(_, has_ended)| has_room && !has_ended) else {
            return Ok(false);
        };
        let bytes = self.add_pieces(sql, keyring, &tenant, run, 1)?;
        storage::add_to_run(sql, &tenant, run, bytes).map(|()| true)
    }

    /// Deletes one piece of an answer that was not taken, and says whether there was one.
    pub fn unstage(&self, sql: &mut dyn Sql, run: RunId) -> StoreResult<bool> {
        let Some((tenant, _)) = lock(sql, run)? else { return Ok(false) };
        let delete = "DELETE FROM answer_pieces WHERE run = $1 AND attempt = $2
            AND piece = (SELECT MAX(piece) FROM answer_pieces WHERE run = $1 AND attempt = $2)
            AND NOT EXISTS (SELECT 1 FROM pending_calls WHERE run = $1 AND answer_attempt = $2)
            RETURNING CAST(length(content) - $3 AS BIGINT)";
        let Some(bytes) = sql.optional::<i64>(delete, params![run, self.attempt, OVERHEAD])? else { return Ok(false) };
        storage::add_to_run(sql, &tenant, run, -bytes).map(|()| true)
    }

    /// `signal` is the run's count of signals with this one. Returns the bytes that it adds.
    pub fn set(
        &self,
        sql: &mut dyn Sql,
        keyring: &Keyring,
        tenant: &str,
        (run, call): (RunId, CallId),
        signal: u64,
    ) -> StoreResult<i64> {
        let first = self.pieces().next().unwrap_or_default();
        let tag = tags::ANSWER.tag(keyring, params![run, call, first, self.attempt]);
        sql.execute(
            "UPDATE pending_calls SET answered = $3, answer = $4, answer_attempt = $5, answer_tag = $6
             WHERE run = $1 AND id = $2",
            params![run, call, signal, encrypted(keyring, tenant, first), self.attempt, tag],
        )?;
        Ok(first.len() as i64 + self.add_pieces(sql, keyring, tenant, run, usize::MAX)?)
    }

    fn add_pieces(
        &self,
        sql: &mut dyn Sql,
        keyring: &Keyring,
        tenant: &str,
        run: RunId,
        most: usize,
    ) -> StoreResult<i64> {
        let Some(attempt) = self.attempt else { return Ok(0) };
        let mut bytes = 0;
        for (piece, content) in self.pieces().enumerate().skip(self.staged.load(SeqCst) + 1).take(most) {
            sql.execute(
                "INSERT INTO answer_pieces (run, attempt, piece, content) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
                params![run, attempt, piece, keyring.encrypt_for(tenant, &place(run, attempt, piece), content)],
            )?;
            bytes += content.len() as i64;
        }
        Ok(bytes)
    }

    fn pieces(&self) -> impl Iterator<Item = &[u8]> {
        self.text.as_str().as_bytes().chunks(PIECE_BYTES)
    }
}

/// Reads a row of [`tags::ANSWER`]. A forged answer counts as the one that grants nothing, so that its run neither
/// obeys it nor waits for ever.
pub fn read(sql: &mut dyn Sql, keyring: &Keyring, row: Vec<Cell>) -> StoreResult<Option<(CallId, Answer)>> {
    let Some(&Cell::Integer(id)) = row.get(1) else { return Ok(None) };
    let answer = match tags::ANSWER.verify::<(RunId, CallId, Vec<u8>, Option<i64>)>(keyring, row) {
        None => Answer::Expired,
        Some((.., text, None)) => from_json(&text)?,
        Some((run, _, first, Some(attempt))) => {
            let select = "SELECT content FROM answer_pieces WHERE run = $1 AND attempt = $2 ORDER BY piece";
            let rest = sql.all::<Vec<u8>>(select, params![run, attempt])?.into_iter().zip(1..);
            let rest = rest.map_while(|(content, piece)| keyring.decrypt(&place(run, attempt, piece), &content));
            // An answer's text is one object, so no part of it parses.
            from_json(&[first].into_iter().chain(rest).collect::<Vec<_>>().concat()).unwrap_or(Answer::Expired)
        }
    };
    Ok(id.try_into().ok().map(|call| (call, answer)))
}

/// Of the answers that came after so many signals.
pub fn sizes(sql: &mut dyn Sql, run: RunId, seen: u64) -> StoreResult<Vec<(CallId, usize)>> {
    let select = "SELECT id, length(answer) - $3 + (SELECT CAST(COALESCE(SUM(length(content) - $3), 0) AS BIGINT)
        FROM answer_pieces WHERE run = $1 AND attempt = answer_attempt)
        FROM pending_calls WHERE run = $1 AND answered > $2";
    sql.all(select, params![run, seen, OVERHEAD])
}

/// Takes the lock of the run's tenant. Returns that tenant, and whether the run has ended.
fn lock(sql: &mut dyn Sql, run: RunId) -> StoreResult<Option<(String, bool)>> {
    let select = "SELECT tenant, ended FROM runs WHERE id = $1";
    let Some((tenant, _)) = sql.optional::<(String, Option<i64>)>(select, params![run])? else { return Ok(None) };
    storage::lock(sql, &tenant)?;
    Ok(sql.optional::<(String, Option<i64>)>(select, params![run])?.map(|(tenant, ended)| (tenant, ended.is_some())))
}

fn place(run: RunId, attempt: i64, piece: usize) -> String {
    format!("answer {run} {attempt} {piece}")
}
