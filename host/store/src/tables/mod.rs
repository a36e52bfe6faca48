//! The rules of the store, each written once for both engines.
//!
//! On PostgreSQL transactions overlap, so they take their locks in one order: a node's receipt, then tenants' `storage`
//! rows by name, then anything else.

pub mod accounts;
mod allowance;
pub mod answers;
pub mod artifacts;
pub mod audit;
pub mod batch;
pub mod calls;
pub mod deletion;
pub mod directory;
pub mod documents;
pub mod drafts;
mod encryption;
pub mod erasure;
mod index_key;
pub mod journals;
pub mod key_file;
pub mod leases;
pub mod notes;
pub mod plans;
pub mod renewals;
pub mod retention;
pub mod runs;
mod save;
pub mod sessions;
pub mod storage;
mod tags;
pub mod unreported;
pub mod upgrade;
pub mod usage;
pub mod webhooks;

use cordon_core::ports::store::{StoreError, StoreResult};
use serde::de::DeserializeOwned;

/// How many rows one transaction deletes, so that it never holds its locks for long.
const DELETE_AT_ONCE: usize = 500;

/// Deleting a row takes about as long as writing it did.
const DELETE_BYTES_AT_ONCE: i64 = 2 << 20;

/// How many of the first rows one transaction deletes, given their sizes.
fn deletable(sizes: impl IntoIterator<Item = i64>) -> usize {
    count_until(sizes, DELETE_BYTES_AT_ONCE)
}

/// How many of the first sizes it takes to reach a total, or all of them.
pub fn count_until(sizes: impl IntoIterator<Item = i64>, total: i64) -> usize {
    let starts =
        sizes.into_iter().scan(0, |sum: &mut i64, size| Some(std::mem::replace(sum, sum.saturating_add(size))));
    starts.take_while(|start| *start < total).count()
}

fn from_json<T: DeserializeOwned>(stored: &[u8]) -> StoreResult<T> {
    serde_json::from_slice(stored)
        .map_err(|error| StoreError::corrupt(format!("stored JSON is damaged: {:?}", error.classify())))
}
