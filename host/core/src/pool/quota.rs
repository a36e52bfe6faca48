//! The rate of runs, the fuel for the day and the storage of a tenant and of each of its subjects, and the tenant's
//! audit entries for the day.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use governor::{DefaultDirectRateLimiter, RateLimiter};
use jiff::civil::Date;
use parking_lot::Mutex;

use crate::audit::EntryQuota;
use crate::catalog::rate_quota;
use crate::config::SubjectQuotas;
use crate::keyring::Keyring;
use crate::model::limits::MIB;
use crate::model::time::{day_of, now_ms};
use crate::ports::store::{Ownership, Quota as StoreQuota, Scope, Store, UsageQuery};
use crate::recorder::Recorder;
use crate::tenants::Tenant;
use crate::{Refusal, RefusalCode};

/// How stale the count of what other replicas have used may be.
const FUEL_REFRESH: Duration = Duration::from_secs(1);

/// How long a subject that starts no run is remembered. By then the store knows what its ended runs used.
const SUBJECT_MEMORY: Duration = Duration::from_secs(60);

/// About 3 GB.
const USUAL_AUDIT_ENTRIES: u64 = 10_000_000;

/// What a tenant and its subjects have used.
#[derive(Default)]
pub struct Quotas {
    of_tenant: Arc<Used>,
    /// With when each may be forgotten.
    of_subjects: Mutex<HashMap<String, (Arc<Used>, Instant)>>,
}

#[derive(Default)]
struct Used {
    rate: Mutex<Option<(f64, DefaultDirectRateLimiter)>>,
    today: Mutex<Today>,
    /// Of a subject's ended runs.
    next_eviction: Mutex<Option<Instant>>,
}

#[derive(Default)]
struct Today {
    day: Date,
    fuel: u64,
    refreshed: Option<Instant>,
}

/// The quotas of a tenant or of one subject, with what it has used of them.
struct Allotment<'a> {
    subject: Option<&'a str>,
    runs_per_second: Option<f64>,
    fuel_per_day: Option<u64>,
    used: Arc<Used>,
}

/// The quotas that a run's fuel counts against, each with the word for whose it is.
pub struct DailyFuel(Vec<(&'static str, u64, Arc<Used>)>);

impl Quotas {
    /// Whether the caller may start a run now. One with no quota, and room on disk, costs the store nothing.
    pub async fn admit(
        &self,
        tenant: &Tenant,
        subject: Option<&str>,
        store: &dyn Store,
        recorder: &Recorder,
        keyring: &Keyring,
    ) -> Result<(), Refusal> {
        for allotment in self.allotments(tenant, subject) {
            allotment.check_rate(&tenant.name, store, keyring).await?;
            allotment.check_fuel(&tenant.name, store).await?;
            if let Some((subject, quota)) = allotment.subject.zip(quota_of(tenant).subject_storage_bytes) {
                allotment.used.evict(&tenant.name, subject, quota, store).await?;
                check_subject_storage(tenant, Some(subject), store).await?;
            }
        }
        make_room_for_tenant(tenant, subject, store, recorder).await
    }

    pub fn daily_fuel(&self, tenant: &Tenant, subject: Option<&str>) -> DailyFuel {
        let quota = |it: Allotment<'_>| Some((it.holder(), it.fuel_per_day?, it.used));
        DailyFuel(self.allotments(tenant, subject).filter_map(quota).collect())
    }

    /// The subject's comes first, so that what it is refused costs its tenant nothing.
    fn allotments<'a>(
        &self,
        tenant: &Tenant,
        subject: Option<&'a str>,
    ) -> impl Iterator<Item = Allotment<'a>> + use<'a> {
        let SubjectQuotas { runs_per_second, fuel_per_day, storage_mb, .. } = tenant.config.subjects;
        let is_counted = runs_per_second.is_some() || fuel_per_day.is_some() || storage_mb.is_some();
        let of_subject = subject.filter(|_| is_counted).map(|name| {
            let refill = runs_per_second.map_or(Duration::ZERO, |rate| rate_quota(rate).burst_size_replenished_in());
            Allotment { subject, runs_per_second, fuel_per_day, used: self.used_by(name, SUBJECT_MEMORY + refill) }
        });
        let (runs_per_second, fuel_per_day) = (tenant.config.runs_per_second, tenant.config.fuel_per_day);
        let of_tenant = Allotment { subject: None, runs_per_second, fuel_per_day, used: self.of_tenant.clone() };
        of_subject.into_iter().chain([of_tenant])
    }

    fn used_by(&self, subject: &str, kept_for: Duration) -> Arc<Used> {
        let (mut subjects, now) = (self.of_subjects.lock(), Instant::now());
        // Only when the map would have to grow, so that it costs no more than growing does.
        if subjects.len() == subjects.capacity() {
            subjects.retain(|_, (used, until)| now < *until || Arc::strong_count(used) > 1);
            let kept = subjects.len();
            subjects.reserve(kept);
        }
        let (used, until) = subjects.entry(subject.to_owned()).or_insert_with(|| (Arc::default(), now));
        *until = now + kept_for;
        used.clone()
    }
}

impl DailyFuel {
    /// Counts fuel that a run has used. The error says whose quota that has used up.
    pub fn draw(&self, fuel: u64) -> Result<(), String> {
        let draw = |(holder, quota, used): &(&str, u64, Arc<Used>)| match used.draw_fuel(fuel, *quota) {
            0 => Err(fuel_spent(holder, *quota)),
            _ => Ok(()),
        };
        let mut outcome = Ok(());
        for quota in &self.0 {
            outcome = outcome.and(draw(quota));
        }
        outcome
    }

    pub fn left(&self) -> u64 {
        self.0.iter().map(|(_, quota, used)| used.draw_fuel(0, *quota)).min().unwrap_or(u64::MAX)
    }
}

impl Allotment<'_> {
    fn holder(&self) -> &'static str {
        if self.subject.is_some() { "subject" } else { "tenant" }
    }

    async fn check_rate(&self, tenant: &str, store: &dyn Store, keyring: &Keyring) -> Result<(), Refusal> {
        let Some(rate) = self.runs_per_second else { return Ok(()) };
        // The count outlives an erasure, so it must not hold the subject's id.
        let of_subject = |subject: &str| format!("{tenant}/{}", keyring.digest_for_tenant(tenant, subject.as_bytes()));
        let counter = self.subject.map_or_else(|| tenant.to_owned(), of_subject);
        if self.used.is_within_local_rate(rate) && is_within_shared_rate(&counter, rate, store).await? {
            return Ok(());
        }
        Err(RefusalCode::RateLimited.because(format!("this {} may start {rate} runs a second", self.holder())))
    }

    /// The store knows the runs that have ended, on any replica, and this process knows its own. Both are lower bounds.
    async fn check_fuel(&self, tenant: &str, store: &dyn Store) -> Result<(), Refusal> {
        let Some(quota) = self.fuel_per_day else { return Ok(()) };
        let (day, refreshed) = self.used.today(|today| (today.day, today.refreshed));
        if refreshed.is_none_or(|at| at.elapsed() >= FUEL_REFRESH) {
            let query = UsageQuery {
                scope: Scope { tenant: Some(tenant.to_owned()), subject: self.subject.map(str::to_owned) },
                from: Some(day),
                to: Some(day),
                limit: 1,
                without_deleted: true,
                ..UsageQuery::default()
            };
            let stored = store.usage(&query).await?.first().map_or(0, |row| row.fuel);
            self.used.today(|today| {
                if today.day == day {
                    *today = Today { fuel: today.fuel.max(stored), refreshed: Some(Instant::now()), ..*today };
                }
            });
        }
        match self.used.draw_fuel(0, quota) {
            0 => Err(RefusalCode::QuotaExceeded.because(fuel_spent(self.holder(), quota))),
            _ => Ok(()),
        }
    }
}

impl Used {
    /// Returns what is left of `quota`.
    fn draw_fuel(&self, fuel: u64, quota: u64) -> u64 {
        self.today(|today| {
            today.fuel = today.fuel.saturating_add(fuel);
            quota.saturating_sub(today.fuel)
        })
    }

    fn is_within_local_rate(&self, rate: f64) -> bool {
        let mut limiter = self.rate.lock();
        limiter.take_if(|(known, _)| *known != rate);
        let (_, limiter) = limiter.get_or_insert_with(|| (rate, RateLimiter::direct(rate_quota(rate))));
        limiter.check().is_ok()
    }

    /// Adding up a subject's runs takes longer the more it has, so that may take only a tenth of the time.
    async fn evict(&self, tenant: &str, subject: &str, quota: u64, store: &dyn Store) -> Result<(), Refusal> {
        let began = Instant::now();
        if self.next_eviction.lock().is_some_and(|next| began < next) {
            return Ok(());
        }
        let owner = Ownership { tenant: tenant.to_owned(), subject: Some(subject.to_owned()) };
        let (kept, ended) = (store.kept_bytes(&owner).await?, store.evictable_bytes(&owner).await?);
        *self.next_eviction.lock() = Some(began + (began.elapsed() * 10).min(SUBJECT_MEMORY));
        if ended > 0 && kept + ended > quota {
            store.evict_of_subject(&owner, kept + ended - quota / 10 * 9).await?;
        }
        Ok(())
    }

    fn today<T>(&self, with: impl FnOnce(&mut Today) -> T) -> T {
        let (day, mut today) = (day_of(now_ms()), self.today.lock());
        if today.day != day {
            *today = Today { day, ..Today::default() };
        }
        with(&mut today)
    }
}

/// The audit log cannot be trimmed to make room, so its growth is bounded instead.
pub fn audit_quota_of(tenant: &Tenant, has_neighbours: bool, recorder: &Recorder) -> EntryQuota {
    let usual = if has_neighbours { USUAL_AUDIT_ENTRIES } else { u64::MAX };
    recorder.audit_counts().quota(&tenant.name, tenant.config.audit_entries_per_day.unwrap_or(usual))
}

fn fuel_spent(holder: &str, quota: u64) -> String {
    format!("this {holder} has used its {quota} fuel for the day, which ends at midnight UTC")
}

async fn is_within_shared_rate(counter: &str, rate: f64, store: &dyn Store) -> Result<bool, Refusal> {
    if !store.is_shared() {
        return Ok(true);
    }
    // The shortest window in which a whole number of runs may start.
    let runs = rate.ceil();
    let window_ms = ((runs / rate * 1000.0) as i64).max(1);
    Ok(store.count_start(counter, now_ms() / window_ms * window_ms).await? <= runs as u64)
}

pub fn quota_of(tenant: &Tenant) -> StoreQuota {
    StoreQuota {
        storage_bytes: tenant.config.storage_mb.saturating_mul(MIB as u64),
        max_paused: tenant.config.max_paused,
        subject_storage_bytes: tenant.config.subjects.storage_mb.map(|mb| mb.saturating_mul(MIB as u64)),
        subject_max_paused: tenant.config.subjects.max_paused,
    }
}

pub async fn make_room_on_disk(
    tenant: &Tenant,
    subject: Option<&str>,
    store: &dyn Store,
    recorder: &Recorder,
) -> Result<(), Refusal> {
    check_subject_storage(tenant, subject, store).await?;
    make_room_for_tenant(tenant, subject, store, recorder).await
}

async fn check_subject_storage(tenant: &Tenant, subject: Option<&str>, store: &dyn Store) -> Result<(), Refusal> {
    let Some((subject, megabytes)) = subject.zip(tenant.config.subjects.storage_mb) else { return Ok(()) };
    let owner = Ownership { tenant: tenant.name.clone(), subject: Some(subject.to_owned()) };
    if store.kept_bytes(&owner).await? <= megabytes.saturating_mul(MIB as u64) {
        return Ok(());
    }
    Err(RefusalCode::QuotaExceeded.because(format!("what this subject keeps fills its {megabytes} MB")))
}

/// Once nothing more can be evicted, it refuses all but the subjects who store little.
async fn make_room_for_tenant(
    tenant: &Tenant,
    subject: Option<&str>,
    store: &dyn Store,
    recorder: &Recorder,
) -> Result<(), Refusal> {
    if store.is_full() {
        return Err(RefusalCode::StoreUnavailable.because("the service's store is full"));
    }
    let quota = quota_of(tenant);
    if recorder.stored_bytes(&tenant.name) <= quota.storage_bytes {
        return Ok(());
    }
    // Going a tenth under spares the next runs from evicting again.
    let stored = store.evict(&tenant.name, quota.storage_bytes / 10 * 9).await?;
    recorder.set_stored_bytes(&tenant.name, stored);
    let owner = Ownership { tenant: tenant.name.clone(), subject: subject.map(str::to_owned) };
    let has_spare_room = stored.saturating_add(quota.small_share()) <= quota.ceiling_for_small_shares();
    if stored <= quota.storage_bytes || (has_spare_room && store.stores_at_most(&owner, quota.small_share()).await?) {
        return Ok(());
    }
    let megabytes = tenant.config.storage_mb;
    Err(RefusalCode::QuotaExceeded
        .because(format!("this tenant's sessions, artifacts and unfinished runs fill its {megabytes} MB")))
}
