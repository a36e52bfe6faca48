//! Appends to a run's journal, and hands it to the store.

use std::sync::Arc;

use super::clock::{RunClock, millis};
use crate::Json;
use crate::journal::{Entry, Journal};
use crate::model::limits::{MAX_JOURNAL_BYTES, MIB};
use crate::model::run::{ErrorKind, RunStatus};
use crate::model::stop::{Stop, StopSignal};
use crate::pool::{MemoryReservation, quota_of};
use crate::ports::store::{Bill, FIRST_FENCE, Learned, NewRun, Save, Shortage, Step};
use crate::recorder::{Receipt, Recorder};
use crate::tenants::Tenant;

/// A run that only reads, and is no larger than this, is stored whatever its tenant's quota. So it need not wait to hear.
pub const ALWAYS_STORED_BYTES: usize = 256 << 10;

/// This process's right to save a run.
#[derive(Clone, Copy)]
pub struct Claim {
    pub fence: u64,
    /// What was billed when the run ended before, if it has been taken up again to be undone.
    pub billed: Option<Bill>,
}

/// It lives under the ledger's lock, which keeps the journal's chunks in order on their way to the recorder.
pub struct JournalWriter {
    pub journal: Journal,
    pub clock: RunClock,
    pub claim: Claim,
    /// What the journal holds in memory.
    pub bytes: usize,
    tenant: Arc<Tenant>,
    recorder: Recorder,
    memory: Arc<MemoryReservation>,
    stop: Arc<StopSignal>,
}

impl JournalWriter {
    pub fn new(
        journal: Journal,
        claim: Option<Claim>,
        recorder: Recorder,
        memory: Arc<MemoryReservation>,
        stop: Arc<StopSignal>,
        tenant: Arc<Tenant>,
    ) -> Self {
        let bytes = journal.header.size() + journal.entries().iter().map(Entry::size).sum::<usize>();
        memory.add(bytes as u64);
        let claim = claim.unwrap_or(Claim { fence: FIRST_FENCE, billed: None });
        Self { clock: RunClock::new(journal.usage.wall_ms), journal, claim, bytes, tenant, recorder, memory, stop }
    }

    /// Adds to the journal, and counts it against the memory budget.
    pub fn append(&mut self, entry: Entry) {
        let size = entry.size();
        self.memory.add(size as u64);
        self.bytes += size;
        self.journal.push(entry);
        if self.bytes > MAX_JOURNAL_BYTES {
            let why = format!("a run's writes, results and output may come to {} MiB", MAX_JOURNAL_BYTES / MIB);
            self.stop.set(Stop::Failed(ErrorKind::Memory.because(why)));
        }
    }

    /// The journal, with the time that the run has used until now.
    pub fn current(&mut self) -> &Journal {
        self.journal.usage.wall_ms = millis(self.clock.elapsed());
        &self.journal
    }

    /// Hands the store all of the journal that it lacks.
    pub fn save(&mut self, step: Step) -> Receipt {
        self.save_with(step, |_| {})
    }

    pub fn save_with(&mut self, step: Step, complete: impl FnOnce(&mut Save)) -> Receipt {
        let mut save = self.describe(step);
        save.journal = Some(self.journal.take_chunk().into());
        complete(&mut save);
        self.recorder.save(save)
    }

    /// Stores a run that has had no need to be, so that every replica lists it.
    pub fn save_header(&mut self) {
        let save = self.describe(Step::Continue(RunStatus::Running));
        let quota = save.quota.filter(|_| self.journal.header.size() > ALWAYS_STORED_BYTES);
        self.recorder.save_later(Save {
            journal: Some(self.journal.take_header().into()),
            learned: None,
            quota,
            ..save
        });
    }

    pub fn new_run(&self) -> NewRun {
        let (created, request) = (self.journal.header.created, &self.journal.header.request);
        NewRun {
            created,
            idempotency: request.idempotency.clone(),
            session: request.session.clone(),
            applies: self.journal.header.applies.as_ref().map(|plan| plan.preview),
        }
    }

    /// A save with no part of the journal. It stores what the run has learned for its session, unless it is a preview.
    pub fn describe(&mut self, step: Step) -> Save {
        let status = match &step {
            Step::Continue(status) => *status,
            Step::Pause { .. } => RunStatus::Paused,
            Step::End(end) => end.status,
            Step::Discard => RunStatus::Queued,
            Step::Stage(_) => RunStatus::Running,
        };
        let summary = Json::of(&self.current().summary(status));
        let header = &self.journal.header;
        // Neither freeing an idempotency key nor undoing a write may fail for want of room.
        let has_quota = self.claim.billed.is_none() && !matches!(step, Step::Discard);
        let session = header.request.session.clone().filter(|_| !header.request.preview);
        let learned = session.map(|session| Learned { session, digests: self.journal.newly_learned() });
        Save {
            learned: learned.filter(|learned| !learned.digests.is_empty()),
            terms: self.journal.terms(matches!(step, Step::End(_))),
            run: header.id,
            owner: header.owner(),
            new: (!self.journal.is_stored()).then(|| self.new_run()),
            cut: None,
            quota: has_quota.then(|| quota_of(&self.tenant)),
            fence: self.claim.fence,
            summary,
            journal: None,
            staged_bytes: 0,
            pending: Vec::new(),
            step,
            // An end is news only the first time, and to someone who was told to come back for it.
            calls_webhook: self.tenant.config.webhook.is_some()
                && self.claim.billed.is_none()
                && self.journal.was_acknowledged(),
        }
    }
}

/// Why a run whose journal cannot be stored must end.
pub fn out_of_room(shortage: Shortage) -> Stop {
    let kind = if shortage == Shortage::Disk { ErrorKind::Overloaded } else { ErrorKind::OutputLimit };
    Stop::Failed(kind.because(format!("the run cannot be stored: {shortage}")))
}
