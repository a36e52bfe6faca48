//! What one tenant may still add in a batch. Its lock is held, so no other node can use up the same room.

use cordon_core::ports::store::{Ownership, Quota, StoreResult};

use super::{index_key, retention, storage};
use crate::sql::{Sql, params};

#[derive(Clone, Copy)]
pub struct Allowance<'a> {
    tenant: &'a str,
    /// As the `storage` table has it.
    stored: i64,
    /// What the batch has added to that so far.
    pub grown: i64,
    /// The runs that have a pending call, once they have been counted.
    waiting: Option<u64>,
}

impl<'a> Allowance<'a> {
    pub fn new(tenant: &'a str, stored: i64) -> Self {
        Self { tenant, stored, grown: 0, waiting: None }
    }

    /// Whether a run that stores `held` bytes may add `bytes`. Ended runs are evicted for it.
    pub fn make_room(
        &mut self,
        sql: &mut dyn Sql,
        owner: &Ownership,
        quota: Quota,
        held: i64,
        bytes: i64,
    ) -> StoreResult<bool> {
        if !fits_subject(sql, owner, quota, bytes)? {
            return Ok(false);
        }
        let mut excess = self.excess_with(quota, bytes);
        let could_fit = (held + bytes).cast_unsigned() <= quota.ceiling();
        while excess > 0 && could_fit {
            let freed = retention::evict(sql, self.tenant, None, excess)?;
            if freed == 0 {
                break;
            }
            (self.stored, excess) = (self.stored - freed, excess - freed);
        }
        Ok(excess <= 0 || self.spares(sql, owner, quota, bytes)?)
    }

    /// What [`Self::make_room`] would say, as far as can be told with nothing evicted.
    pub fn could_make_room(
        &self,
        sql: &mut dyn Sql,
        owner: &Ownership,
        quota: Quota,
        held: i64,
        bytes: i64,
    ) -> StoreResult<bool> {
        if (held + bytes).cast_unsigned() > quota.ceiling() || !fits_subject(sql, owner, quota, bytes)? {
            return Ok(false);
        }
        let excess = self.excess_with(quota, bytes);
        Ok(excess <= 0 || retention::may_free(sql, self.tenant, excess)? || self.spares(sql, owner, quota, bytes)?)
    }

    /// A tenant that is past its ceiling already, because its quota was lowered, need only not grow.
    fn excess_with(&self, quota: Quota, bytes: i64) -> i64 {
        self.total_with(bytes).saturating_sub_unsigned(quota.ceiling()).min(bytes)
    }

    /// Whether the owner stores so little that it may pass the ceiling.
    fn spares(&self, sql: &mut dyn Sql, owner: &Ownership, quota: Quota, bytes: i64) -> StoreResult<bool> {
        let Some(left) = quota.small_share().checked_sub(bytes.cast_unsigned()) else { return Ok(false) };
        Ok(self.total_with(bytes).cast_unsigned() <= quota.ceiling_for_small_shares()
            && storage::is_at_most(sql, owner, left)?)
    }

    /// Whether one more run may have a pending call. If so, it is counted.
    pub fn begin_wait(&mut self, sql: &mut dyn Sql, owner: &Ownership, quota: Option<Quota>) -> StoreResult<bool> {
        if let Some((most, subject)) =
            quota.and_then(|it| it.subject_max_paused).zip(index_key::of_subject(&owner.subject))
        {
            let count = "SELECT COUNT(*) FROM runs
                WHERE tenant = $1 AND subject_key = $2 AND status IN ('queued', 'running', 'paused') AND waiting = 1";
            if sql.one::<u64>(count, params![self.tenant, subject])? >= most {
                return Ok(false);
            }
        }
        let max_paused = quota.map_or(u64::MAX, |quota| quota.max_paused);
        let count = "SELECT COUNT(*) FROM runs WHERE tenant = $1 AND waiting = 1";
        let waiting = self.waiting.map_or_else(|| sql.one(count, params![self.tenant]), Ok)?;
        self.waiting = Some(waiting + u64::from(waiting < max_paused));
        Ok(waiting < max_paused)
    }

    pub fn end_wait(&mut self) {
        self.waiting = self.waiting.map(|waiting| waiting.saturating_sub(1));
    }

    /// Returns the tenant's total.
    pub fn write(self, sql: &mut dyn Sql) -> StoreResult<u64> {
        sql.execute("UPDATE storage SET bytes = bytes + $2 WHERE tenant = $1", params![self.tenant, self.grown])?;
        Ok(self.total_with(0).max(0).cast_unsigned())
    }

    fn total_with(&self, bytes: i64) -> i64 {
        self.stored + self.grown + bytes
    }
}

fn fits_subject(sql: &mut dyn Sql, owner: &Ownership, quota: Quota, bytes: i64) -> StoreResult<bool> {
    let Some(ceiling) = quota.subject_ceiling().filter(|_| owner.subject.is_some() && bytes > 0) else {
        return Ok(true);
    };
    Ok(storage::kept_by_subject(sql, owner)? + bytes.cast_unsigned() <= ceiling)
}
