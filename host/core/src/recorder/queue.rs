//! What waits for the store, and which part of it goes into the next batch.

use std::collections::{HashMap, HashSet};
use std::mem;

use tokio::sync::oneshot;

use crate::keyring::Keyring;
use crate::model::audit::AuditEvent;
use crate::model::limits::MIB;
use crate::ports::store::{Save, Saved, Step};

/// How much of one tenant's saves a batch takes. Of saves that are larger by themselves, it takes one in all.
const TURN_COST: usize = MIB;
/// A save's statements, and its lookup of a session or an idempotency key, in bytes that take as long to write.
const SAVE_COST: usize = 4 << 10;
const LOOKUP_COST: usize = 16 << 10;
/// What an item holds in memory beside its content.
const OVERHEAD_BYTES: usize = 1024;

pub type DescribeEvent = Box<dyn FnOnce(&Keyring) -> AuditEvent + Send>;
pub type Waiter = oneshot::Sender<Saved>;

#[derive(Default)]
pub struct Queue {
    items: Vec<Item>,
    events: Vec<DescribeEvent>,
    queued_event_bytes: usize,
    /// These two also count the batch that is being written.
    event_bytes: usize,
    tenants: HashMap<String, Backlog>,
    batches: u64,
}

#[derive(Default)]
struct Backlog {
    bytes: usize,
    /// The last batch that took a large save of the tenant.
    last_large: u64,
}

enum Item {
    Save(Box<Save>, Option<Waiter>),
    /// Waits for the earlier saves of one tenant, or of all.
    Flush(Option<String>, Waiter),
}

/// The content of one batch. Every audit entry goes at once, so none is stored later than the save that it tells of.
#[derive(Default)]
pub struct Turn {
    pub saves: Vec<(Save, Option<Waiter>)>,
    pub events: Vec<DescribeEvent>,
    pub flushes: Vec<Waiter>,
    pub size: TurnSize,
    pub has_large: bool,
}

#[derive(Default)]
pub struct TurnSize {
    events: usize,
    tenants: HashMap<String, usize>,
}

impl Queue {
    pub fn is_empty(&self) -> bool {
        self.items.is_empty() && self.events.is_empty()
    }

    pub fn push_event(&mut self, bytes: usize, describe: DescribeEvent) {
        self.events.push(describe);
        self.queued_event_bytes += bytes + OVERHEAD_BYTES;
        self.event_bytes += bytes + OVERHEAD_BYTES;
    }

    pub fn push_save(&mut self, mut save: Save, waiter: Option<Waiter>) {
        save.stage().into_iter().for_each(|piece| self.push_whole(piece, None));
        self.push_whole(save, waiter);
    }

    fn push_whole(&mut self, save: Save, waiter: Option<Waiter>) {
        self.tenants.entry(save.owner.tenant.clone()).or_default().bytes += bytes_of(&save);
        self.items.push(Item::Save(Box::new(save), waiter));
    }

    pub fn push_flush(&mut self, tenant: Option<&str>, waiter: Waiter) {
        self.items.push(Item::Flush(tenant.map(str::to_owned), waiter));
    }

    /// The bytes that are not on disk yet: of audit entries, and of one tenant's saves or of all.
    pub fn backlog(&self, tenant: Option<&str>) -> usize {
        self.event_bytes
            + match tenant {
                Some(tenant) => self.tenants.get(tenant).map_or(0, |backlog| backlog.bytes),
                None => self.tenants.values().map(|backlog| backlog.bytes).sum(),
            }
    }

    /// A save may pass those of other runs, but never one of its own run.
    pub fn take_turn(&mut self, takes_large: bool) -> Turn {
        self.batches += 1;
        let mut large = takes_large.then(|| self.next_large()).flatten();
        let mut turn = Turn { events: mem::take(&mut self.events), ..Turn::default() };
        turn.size.events = mem::take(&mut self.queued_event_bytes);
        let (mut spent, mut left_runs, mut left_tenants) = (HashMap::new(), HashSet::new(), HashSet::new());
        for item in mem::take(&mut self.items) {
            match item {
                Item::Save(save, waiter) => {
                    let (tenant, cost) = (&save.owner.tenant, cost_of(&save));
                    let spent = spent.entry(tenant.clone()).or_insert(0);
                    let goes = !left_runs.contains(&save.run)
                        && match cost > TURN_COST {
                            true => large.take_if(|large| large == tenant).is_some(),
                            false => *spent + cost <= TURN_COST,
                        };
                    if goes {
                        turn.has_large |= cost > TURN_COST;
                        *spent += if cost > TURN_COST { 0 } else { cost };
                        *turn.size.tenants.entry(tenant.clone()).or_default() += bytes_of(&save);
                        turn.saves.push((*save, waiter));
                    } else {
                        left_runs.insert(save.run);
                        left_tenants.insert(tenant.clone());
                        self.items.push(Item::Save(save, waiter));
                    }
                }
                Item::Flush(Some(tenant), waiter) if !left_tenants.contains(&tenant) => turn.flushes.push(waiter),
                Item::Flush(None, waiter) if left_tenants.is_empty() => turn.flushes.push(waiter),
                flush @ Item::Flush(..) => self.items.push(flush),
            }
        }
        turn
    }

    /// Says that a turn is on disk.
    pub fn finish(&mut self, size: TurnSize) {
        self.event_bytes -= size.events;
        for (tenant, bytes) in size.tenants {
            self.tenants.entry(tenant).and_modify(|backlog| backlog.bytes -= bytes);
        }
        self.tenants.retain(|_, backlog| backlog.bytes > 0);
    }

    /// Of the tenants with a large save, the one whose last was taken longest ago.
    fn next_large(&mut self) -> Option<String> {
        let tenants = self.items.iter().filter_map(|item| match item {
            Item::Save(save, _) if cost_of(save) > TURN_COST => Some(&save.owner.tenant),
            _ => None,
        });
        let tenant = tenants.min_by_key(|tenant| self.tenants.get(*tenant).map(|backlog| backlog.last_large))?;
        self.tenants.get_mut(tenant)?.last_large = self.batches;
        Some(tenant.clone())
    }
}

fn bytes_of(save: &Save) -> usize {
    if let Step::Stage(piece) = &save.step {
        return OVERHEAD_BYTES + piece.content().len();
    }
    let blobs = [save.journal.as_deref(), save.cut.as_deref()].into_iter().flatten().map(<[u8]>::len);
    let mut bytes = OVERHEAD_BYTES + blobs.chain(save.pending.iter().map(|call| call.arguments.size())).sum::<usize>();
    if let Step::End(end) = &save.step {
        let writes = end.session.iter().flat_map(|session| &session.writes);
        bytes += end.document.len();
        bytes +=
            writes.map(|(_, value)| OVERHEAD_BYTES + value.as_ref().map_or(0, |value| value.size())).sum::<usize>();
    }
    bytes - save.staged_bytes
}

fn cost_of(save: &Save) -> usize {
    let has_key = save.new.as_ref().is_some_and(|new| new.idempotency.is_some());
    let changes_session =
        matches!(&save.step, Step::End(end) if end.session.as_ref().is_some_and(|session| !session.writes.is_empty()));
    bytes_of(save) + SAVE_COST + LOOKUP_COST * usize::from(has_key || changes_session)
}
