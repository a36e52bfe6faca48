//! Authenticates whatever grants power or is shown to an approver, so that the database alone cannot forge it.
//!
//! A tag is an HMAC, under the key file, of some columns of one row. They begin with the row's primary key, so a tag
//! holds for no other row.

use std::borrow::Cow;

use cordon_core::keyring::Keyring;

use super::encryption;
use crate::sql::{Cell, Row, Value};

/// The columns that one tag covers. A new one goes last, and while it is NULL it leaves older tags valid.
pub struct Tagged {
    pub table: &'static str,
    pub primary_key: &'static str,
    pub tag_column: &'static str,
    /// Selects the covered columns, and then the tag.
    pub select: &'static str,
}

macro_rules! tagged {
    ($table:literal, $tag:literal, $key:literal, $columns:literal) => {
        Tagged {
            table: $table,
            primary_key: $key,
            tag_column: $tag,
            select: concat!("SELECT ", $key, ", ", $columns, ", ", $tag, " FROM ", $table),
        }
    };
}

pub const KEY: Tagged = tagged!("issued_keys", "tag", "id", "tenant, subject, token_hash, scope, created");
/// With the length of the journal, so that its end cannot be cut off to have a write sent again.
pub const RUN: Tagged = tagged!("runs", "tag", "id", "tenant, subject, journal_parts");
pub const SUMMARY: Tagged = tagged!("runs", "summary_tag", "id", "summary");
pub const DOCUMENT: Tagged = tagged!("runs", "document_tag", "id", "document");
pub const DOCUMENT_PIECE: Tagged = tagged!("documents", "tag", "run, form, piece", "bytes, content");
pub const JOURNAL: Tagged = tagged!("journals", "tag", "run, part, piece", "content");
pub const CALL: Tagged = tagged!(
    "pending_calls",
    "tag",
    "run, id",
    "tenant, subject, waits_for, tool, arguments, reason, created, expires, details"
);
pub const PLAN: Tagged = tagged!("plans", "tag", "run", "status, applied_as, expires, summary");
pub const ANSWER: Tagged = tagged!("pending_calls", "answer_tag", "run, id", "answer, answer_attempt");

impl Tagged {
    /// `values` are in the order of [`Self::select`].
    pub fn tag(&self, keyring: &Keyring, values: &[Value]) -> Vec<u8> {
        keyring.row_tag(self.message(values))
    }

    /// Decrypts and decodes a row of [`Self::select`]. One that does not match its tag is logged, and gives `None`.
    pub fn verify<R: Row>(&self, keyring: &Keyring, mut cells: Vec<Cell>) -> Option<R> {
        let tag = cells.pop()?;
        encryption::decrypt_tagged(keyring, &mut cells);
        let values: Vec<_> = cells.iter().map(Cell::value).collect();
        if matches!(&tag, Cell::Bytes(tag) if keyring.is_row_tag(self.message(&values), tag)) {
            return R::from_cells(cells);
        }
        let (table, tag, row) = (self.table, self.tag_column, cells.first().map(describe));
        tracing::error!(table, tag, row, "a forged or damaged row is refused: it was not written with this key file");
        None
    }

    fn message<'a>(&self, values: &[Value<'a>]) -> impl Iterator<Item = Cow<'a, [u8]>> {
        let columns = values.iter().zip(0..).filter_map(|(value, position)| {
            let (kind, bytes) = match *value {
                Value::Null => return None,
                Value::Integer(number) => (b'i', Cow::Owned(number.to_be_bytes().into())),
                Value::Name(name) => (b'b', name.as_bytes().into()),
                Value::Bytes(bytes) => (b'b', bytes.into()),
            };
            Some([Cow::Owned(vec![position, kind]), bytes])
        });
        [self.table, self.tag_column].map(|name| name.as_bytes().into()).into_iter().chain(columns.flatten())
    }
}

/// A run's or a key's id, for the log.
fn describe(id: &Cell) -> String {
    let Cell::Bytes(bytes) = id else { return String::new() };
    uuid::Uuid::from_slice(bytes).map_or_else(|_| bytes.escape_ascii().take(64).map(char::from).collect(), String::from)
}
