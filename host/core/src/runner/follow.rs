//! A run as a stream of events.

use std::collections::HashSet;
use std::future::ready;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::OptionFuture;
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::active::ActiveRuns;
use super::read::{Found, Reader, SLOWEST_POLL};
use super::{RunHandle, Runner};
use crate::Refusal;
use crate::execution::{Execution, Exit};
use crate::journal::{EventCursor, Journal, RunView, SentEvents};
use crate::model::run::{CallId, CallStatus, RunEvent, RunId, RunStatus};
use crate::model::stop::Stop;
use crate::pool::{DocumentPermit, SMALL_EVENTS_BYTES};
use crate::ports::store::{DocumentForm, Ownership, StoreError, StoreResult, StoredRun};
use crate::tenants::Viewer;

/// How long a live run's changes are gathered, which keeps followers off its own path. A call that begins to wait
/// is passed on at once.
const GATHER: Duration = Duration::from_millis(30);

/// How soon a follower hears that another process has taken up a run that has long been still.
const IDLE_POLL: Duration = Duration::from_secs(1);

/// A follower that is given so many at once is catching up, and would keep its thread for as long as that takes.
const MANY_EVENTS: usize = 64;

impl Runner {
    /// All that has happened so far, and then each change until the run ends.
    pub async fn follow(&self, viewer: &Viewer, id: RunId) -> Result<BoxStream<'static, RunEvent>, Refusal> {
        Ok(self.follow_in_batches(viewer, id).await?.flat_map(stream::iter).boxed())
    }

    /// As [`Self::follow`], with the events that are ready together. Their memory counts until the next are asked for.
    pub async fn follow_in_batches(
        &self,
        viewer: &Viewer,
        id: RunId,
    ) -> Result<BoxStream<'static, Vec<RunEvent>>, Refusal> {
        let owner = self.reader.find(viewer, id).await?.owner();
        let batches = self.follower(viewer, id, owner.tenant.clone()).into_stream(self.clone(), owner);
        Ok(batches.filter_map(|batch| ready(batch.ok())).boxed())
    }

    /// For a viewer who may see the run.
    fn follower(&self, viewer: &Viewer, id: RunId, tenant: String) -> Follower {
        Follower {
            tenant,
            exit: None,
            _hang_up: None,
            arrival: self.reader.active.arrival(id),
            reader: self.reader.clone(),
            viewer: viewer.clone(),
            id,
            sent: SentEvents::default(),
            live: Default::default(),
            copy: JournalCopy::default(),
            unread: DocumentPermit::default(),
            poll: SLOWEST_POLL,
        }
    }
}

impl RunHandle {
    /// The run's events in batches, from its `queued` status on. A refusal takes the place of the end if it never starts.
    ///
    /// Dropping the stream cancels the run, unless that has an idempotency key, or has had to wait for an answer.
    pub fn events(mut self) -> BoxStream<'static, Result<Vec<RunEvent>, Refusal>> {
        let mut follower = self.runner.follower(&self.viewer, self.id, self.owner.tenant.clone());
        follower._hang_up = self.on_hang_up.take().map(|_| HangUp(self.runner.reader.active.clone(), self.id));
        // A large end is read from the store instead, so that a slow reader holds no memory that is not counted.
        let is_kept = |exit: &Exit| match exit {
            Exit::Ended(view) => view.size() as u64 <= SMALL_EVENTS_BYTES,
            exit => matches!(exit, Exit::Refused(_)),
        };
        follower.exit = self.exit.take().map(|exit| tokio::spawn(async move { exit.await.ok().filter(is_kept) }));
        let first = follower.sent.status(RunStatus::Queued);
        stream::iter(first.map(|event| Ok(vec![event])))
            .chain(follower.into_stream(self.runner.clone(), self.owner.clone()))
            .boxed()
    }
}

struct HangUp(Arc<ActiveRuns>, RunId);

impl Drop for HangUp {
    fn drop(&mut self) {
        if let Some(run) = self.0.get(self.1).filter(|run| !run.outlives_its_stream()) {
            run.stop.set(Stop::Cancelled);
        }
    }
}

struct Follower {
    reader: Arc<Reader>,
    viewer: Viewer,
    id: RunId,
    tenant: String,
    arrival: Arc<Notify>,
    sent: SentEvents,
    /// How the run first leaves this process, for the follower that started it.
    exit: Option<JoinHandle<Option<Exit>>>,
    _hang_up: Option<HangUp>,
    /// The `changed` of the live journal, which tells it from another copy.
    live: (Weak<Notify>, EventCursor),
    copy: JournalCopy,
    /// For the last events that were given out, or for what the copy holds. More are asked for once those are written.
    unread: DocumentPermit,
    poll: Duration,
}

/// As much of the stored journal as has been read.
#[derive(Default)]
struct JournalCopy {
    journal: Option<Journal>,
    cursor: EventCursor,
    chunks: u64,
    bytes: u64,
    signals: u64,
    answered: HashSet<CallId>,
    holds_content: bool,
}

impl Follower {
    fn into_stream(self, runner: Runner, owner: Ownership) -> impl Stream<Item = Result<Vec<RunEvent>, Refusal>> {
        let viewer = self.viewer.clone();
        let with_links = move |mut batch: Result<Vec<RunEvent>, Refusal>| {
            for event in batch.iter_mut().flatten() {
                if let RunEvent::Call(call) = event {
                    runner.add_links(&viewer, &owner, std::slice::from_mut(call));
                }
            }
            batch
        };
        let batches = stream::unfold(Some(self), async |follower| {
            let mut follower = follower?;
            let batch = follower.next_events().await?;
            if batch.as_ref().is_ok_and(|events| events.len() >= MANY_EVENTS) {
                follower.reader.resources.pool.documents.wait_to_catch_up(&follower.tenant).await;
            }
            let follower = batch.is_ok().then_some(follower);
            Some((batch, follower))
        });
        batches.map(with_links)
    }

    async fn next_events(&mut self) -> Option<Result<Vec<RunEvent>, Refusal>> {
        while !self.sent.status.is_some_and(RunStatus::has_ended) {
            if !self.copy.holds_content {
                self.unread = DocumentPermit::default();
            }
            let arrival = self.arrival.clone();
            let arrived = arrival.notified();
            let found = match self.reader.active.get(self.id).filter(|_| self.exit.is_some()) {
                Some(run) => Found::Live(run),
                None => match OptionFuture::from(self.exit.take()).await {
                    Some(Ok(Some(Exit::Ended(mut view)))) => {
                        self.reader.resources.downloads.add_to(&mut view.run);
                        return Some(Ok(self.end(view)));
                    }
                    Some(Ok(Some(Exit::Refused(refusal)))) => return Some(Err(refusal)),
                    _ => self.reader.find(&self.viewer, self.id).await.ok()?,
                },
            };
            let events = match found {
                Found::Live(run) => {
                    let events = self.follow_live(run).await;
                    self.wait_until_stored(&events).await.ok()?;
                    events
                }
                Found::Stored(stored) if stored.status.has_ended() => self.finish(stored).await.ok()?,
                Found::Stored(stored) => match self.follow_stored(&stored).await.ok()? {
                    Some(events) => events,
                    None => {
                        let _ = timeout(self.poll, arrived).await;
                        self.poll = IDLE_POLL.min(self.poll * 2);
                        continue;
                    }
                },
            };
            self.poll = SLOWEST_POLL;
            if !events.is_empty() {
                return Some(Ok(events));
            }
            tokio::task::yield_now().await;
        }
        None
    }

    async fn follow_live(&mut self, run: Arc<Execution>) -> Vec<RunEvent> {
        let ((changed, began_waiting), room) = (run.changes(), SMALL_EVENTS_BYTES as usize);
        if !self.live.0.ptr_eq(&Arc::downgrade(&changed)) {
            self.live = (Arc::downgrade(&changed), EventCursor::default());
        }
        let (has_changed, has_begun_waiting) = (changed.notified(), began_waiting.notified());
        let mut next = run.events(&mut self.live.1, &mut self.sent, room);
        if matches!(&next, Ok((events, true)) if events.is_empty()) {
            run.exited.run_until_cancelled(has_changed).await;
            let _ = timeout(GATHER, run.exited.run_until_cancelled(has_begun_waiting)).await;
            // Even if it has left, its last entries are cheaper to take from here than from the store.
            next = run.events(&mut self.live.1, &mut self.sent, room);
        }
        // A follower that waits for memory must not keep the run's from being freed.
        let left = Arc::downgrade(&run);
        drop(run);
        let bytes = match next {
            Ok((events, _)) => return events,
            Err(bytes) => bytes,
        };
        self.reserve_unread(bytes as u64).await;
        let next = left.upgrade().and_then(|run| run.events(&mut self.live.1, &mut self.sent, bytes).ok());
        next.map(|(events, _)| events).unwrap_or_default()
    }

    /// Nobody is shown a pending call that a crash could forget, or another replica not find, but for an offered read.
    async fn wait_until_stored(&self, events: &[RunEvent]) -> StoreResult<()> {
        let is_offered = |call| self.reader.active.get(self.id).is_some_and(|run| run.is_offered(call));
        let must_be_stored = |event: &RunEvent| matches!(event, RunEvent::Call(call) if call.status == CallStatus::Pending && !is_offered(call.id));
        if events.iter().any(must_be_stored) {
            self.reader.resources.recorder.flush_for(Some(&self.tenant)).await?;
        }
        Ok(())
    }

    /// `None` if nothing has happened.
    async fn follow_stored(&mut self, stored: &StoredRun) -> StoreResult<Option<Vec<RunEvent>>> {
        if !self.copy.holds_content && self.copy.chunks < stored.journal_chunks {
            match self.read_chunks(stored).await {
                // Its status and its end can still be told.
                Err(StoreError::Corrupt(_)) => self.copy = JournalCopy { chunks: u64::MAX, ..JournalCopy::default() },
                outcome => outcome?,
            }
        }
        let copy = &mut self.copy;
        if copy.signals != stored.signals {
            let answered = self.reader.resources.store.answered_after(self.id, copy.signals).await?;
            let answered = answered.into_iter().map(|(call, _)| call);
            copy.cursor.changed_calls.extend(answered.filter(|call| copy.answered.insert(*call)));
            copy.signals = stored.signals;
        }
        let Some(journal) = &mut copy.journal else {
            return Ok(self.sent.status(stored.status).map(|event| vec![event]));
        };
        let status = Some(stored.status).filter(|_| copy.chunks >= stored.journal_chunks);
        let next = journal
            .events((&mut copy.cursor, &mut self.sent), usize::MAX, status, |call| copy.answered.contains(&call));
        let (events, had_content) = (next.unwrap_or_default(), copy.holds_content);
        if had_content && journal.is_read_by(&copy.cursor) {
            journal.forget_content(&mut copy.cursor);
            copy.holds_content = false;
        }
        Ok((had_content || !events.is_empty()).then_some(events))
    }

    async fn read_chunks(&mut self, stored: &StoredRun) -> StoreResult<()> {
        // One chunk may be all that is left.
        let most = stored.bytes.saturating_sub(self.copy.bytes);
        self.reserve_unread(most).await;
        let (resources, copy) = (&self.reader.resources, &mut self.copy);
        let permit = resources.pool.documents.reserve(&self.tenant, most).await;
        let chunks = resources.store.journal_from(self.id, copy.chunks, SMALL_EVENTS_BYTES).await?;
        copy.chunks += chunks.len() as u64;
        copy.bytes += chunks.iter().map(|chunk| chunk.len() as u64).sum::<u64>();
        let journal = copy.journal.take();
        copy.journal = permit.run(move || Journal::read_more(journal, &chunks)).await?;
        copy.holds_content = copy.journal.is_some();
        Ok(())
    }

    async fn finish(&mut self, stored: StoredRun) -> Result<Vec<RunEvent>, Refusal> {
        self.copy = JournalCopy::default();
        self.reserve_unread(stored.whole_bytes.unwrap_or(0)).await;
        let view = self.reader.view(self.id, Found::Stored(stored), DocumentForm::Whole).await?;
        Ok(self.end(view))
    }

    fn end(&mut self, view: RunView) -> Vec<RunEvent> {
        let mut events = self.sent.rest_of(&view.run);
        events.push(RunEvent::Ended(Box::new(view.into_cut())));
        events
    }

    /// What was held is let go first, or two followers could wait for each other.
    async fn reserve_unread(&mut self, bytes: u64) {
        self.unread = DocumentPermit::default();
        self.unread = self.reader.resources.pool.documents.reserve_unread(&self.tenant, bytes).await;
    }
}
