//! Decides whether an artifact that is being written may grow.

use cordon_core::keyring::Keyring;
use cordon_core::ports::store::{Appended, Draft, Shortage, StoreResult};

use super::erasure::RecentErasures;
use super::{artifacts, retention, storage};
use crate::sql::Sql;

/// An artifact gets none of the grace that runs get past a quota, or it could keep its owner from starting any.
pub fn append(
    sql: &mut dyn Sql,
    keyring: &Keyring,
    draft: &Draft,
    number: u64,
    content: &[u8],
) -> StoreResult<Appended> {
    let (Draft { owner, since, quota, .. }, bytes) = (draft, artifacts::bytes_of(number, content));
    let mut excess = (storage::lock(sql, &owner.tenant)? + bytes).saturating_sub_unsigned(quota.storage_bytes);
    if number == 0 && RecentErasures::since(sql, &owner.tenant, *since)?.cover(owner, *since).is_some() {
        return Ok(Appended::Erased);
    }
    if sql.room() < bytes.cast_unsigned() {
        return Ok(Appended::Refused(Shortage::Disk));
    }
    if let Some(most) = quota.subject_storage_bytes.filter(|_| owner.subject.is_some())
        && storage::kept_by_subject(sql, owner)? + bytes.cast_unsigned() > most
    {
        return Ok(Appended::Refused(Shortage::Quota));
    }
    while excess > 0 {
        match retention::evict(sql, &owner.tenant, None, excess)? {
            0 => return Ok(Appended::Refused(Shortage::Quota)),
            freed => excess -= freed,
        }
    }
    let was_added = artifacts::add_chunk(sql, keyring, draft, number, content)?;
    Ok(if was_added { Appended::Done } else { Appended::Erased })
}
