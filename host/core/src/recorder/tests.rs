//! The order, the timing and the failures of commits.

use futures_util::FutureExt;

use super::*;
use crate::Json;
use crate::model::audit::Action;
use crate::model::run::RunStatus;
use crate::ports::store::{FIRST_FENCE, Ownership, Quota, Step};
use crate::testing::FakeStore;

fn start() -> (Recorder, Arc<FakeStore>) {
    let store = Arc::<FakeStore>::default();
    (Recorder::start(store.clone(), Arc::new(Keyring::ephemeral())), store)
}

fn save(tenant: &str, run: u128, bytes: usize) -> Save {
    Save {
        learned: None,
        terms: Vec::new(),
        run: RunId::from_u128(run),
        owner: Ownership { tenant: tenant.into(), subject: None },
        new: None,
        fence: FIRST_FENCE,
        summary: Json::null(),
        journal: None,
        staged_bytes: 0,
        pending: Vec::new(),
        step: Step::Continue(RunStatus::Running),
        calls_webhook: false,
        cut: Some(vec![0; bytes]),
        quota: Some(Quota { storage_bytes: u64::MAX, max_paused: u64::MAX, ..Quota::default() }),
    }
}

fn event() -> AuditEvent {
    let action = Action::Change { change: "run.cancel", target: String::new() };
    AuditEvent::now(None, &Actor::Admin, None, action)
}

/// The runs of each batch that was applied.
fn batches(store: &FakeStore) -> Vec<Vec<u128>> {
    store.batches.borrow().iter().map(|batch| batch.saves.iter().map(|save| save.run.as_u128()).collect()).collect()
}

#[tokio::test(start_paused = true)]
async fn what_nobody_waits_for_lingers_and_goes_with_what_somebody_does() {
    let (recorder, store) = start();
    let began = Instant::now();
    recorder.save_later(save("a", 1, 0));
    recorder.audit(event());
    assert_eq!(recorder.save(save("a", 2, 0)).eventually().await, Saved::Done);
    assert_eq!((began.elapsed(), store.batches.borrow()[0].audit.is_some()), (Duration::ZERO, true));

    recorder.save_later(save("a", 3, 0));
    store.batches.subscribe().wait_for(|batches| batches.len() == 2).await.unwrap();
    assert_eq!((began.elapsed(), batches(&store)), (LINGER, vec![vec![1, 2], vec![3]]));
}

#[tokio::test(start_paused = true)]
async fn a_failed_batch_is_sent_again_unchanged_before_any_other() {
    let (recorder, store) = start();
    let fault = StoreError::unavailable("away");
    *store.fault.lock() = Some(fault.clone());
    let mut first = recorder.save(save("a", 1, 0));
    assert_eq!(first.first_try().await, Err(fault.clone()));
    assert_eq!((recorder.is_healthy(), recorder.flush().await), (false, Err(fault)));

    let second = recorder.save(save("a", 2, 0));
    store.tries.subscribe().wait_for(|tries| *tries == 3).await.unwrap();
    *store.fault.lock() = None;
    assert_eq!([first.eventually().await, second.eventually().await], [Saved::Done, Saved::Done]);
    let numbers: Vec<_> = store.batches.borrow().iter().map(|batch| batch.number).collect();
    assert_eq!((recorder.is_healthy(), numbers, batches(&store)), (true, vec![1, 2], vec![vec![1], vec![2]]));
}

#[tokio::test(start_paused = true)]
async fn large_saves_take_turns_and_small_ones_pass_all_but_their_own_run() {
    let (recorder, store) = start();
    let large = 9 * MIB;
    for (tenant, run, bytes) in
        [("a", 1, large), ("a", 2, large), ("a", 2, 0), ("a", 3, 0), ("b", 4, large), ("c", 5, 0)]
    {
        recorder.save_later(save(tenant, run, bytes));
    }
    assert_eq!([recorder.is_behind("a"), recorder.is_behind("c")], [true, false]);
    recorder.flush().await.unwrap();
    assert_eq!(batches(&store), [vec![1, 3, 5], vec![4], vec![2, 2]]);
    assert!(!recorder.is_behind("a"));
}

#[tokio::test(start_paused = true)]
async fn after_a_large_save_small_ones_have_the_store_for_as_long() {
    let (recorder, store) = start();
    let (began, taken) = (Instant::now(), Duration::from_millis(20));
    store.is_held.send_replace(true);
    let [_, second] = [1, 2].map(|run| recorder.save(save("a", run, 9 * MIB)));
    tokio::time::sleep(taken).await;
    let small = recorder.save(save("b", 3, 0));
    store.is_held.send_replace(false);
    assert_eq!((small.eventually().await, began.elapsed()), (Saved::Done, taken));
    assert_eq!((second.eventually().await, began.elapsed()), (Saved::Done, 2 * taken));
    assert_eq!(batches(&store), [[1], [3], [2]]);
}

#[tokio::test(start_paused = true)]
async fn a_long_journal_goes_in_pieces_that_others_pass_and_its_receipt_waits_for_all() {
    let (recorder, store) = start();
    let long = recorder.save(Save { journal: Some(vec![0; 3 * MIB].into()), ..save("a", 1, 0) });
    recorder.save_later(save("b", 2, 0));
    assert_eq!(long.eventually().await, Saved::Done);
    assert_eq!(batches(&store), [vec![1, 2], vec![1], vec![1]]);
    assert_eq!(recorder.0.queue.lock().backlog(None), 0);
}

#[test]
fn a_tenant_waits_behind_one_turn_of_another_and_not_behind_its_backlog() {
    let mut queue = Queue::default();
    (0..1000).for_each(|_| queue.push_save(save("a", 1, 0), None));
    queue.push_save(save("b", 2, 0), None);
    for tenant in [Some("a"), Some("b"), None] {
        queue.push_flush(tenant, oneshot::channel().0);
    }
    let turns: Vec<_> = std::iter::from_fn(|| (!queue.is_empty()).then(|| queue.take_turn(true))).collect();
    assert!(turns[0].saves.iter().any(|(save, _)| save.owner.tenant == "b"));
    assert_eq!(turns.iter().map(|turn| turn.flushes.len()).collect::<Vec<_>>(), [1, 0, 0, 0, 2]);
}

#[tokio::test(start_paused = true)]
async fn after_a_refused_chunk_only_the_runs_last_save_is_sent() {
    let (recorder, store) = start();
    let refused = Saved::Refused(Shortage::Disk);
    *store.shortage.lock() = Some(Shortage::Disk);
    assert_eq!(recorder.save(save("a", 1, 0)).eventually().await, refused);
    *store.shortage.lock() = None;
    assert_eq!(recorder.save(save("a", 1, 0)).eventually().await, refused);
    assert_eq!(recorder.save(save("a", 2, 0)).eventually().await, Saved::Done);
    assert_eq!(recorder.save(Save { quota: None, ..save("a", 1, 0) }).eventually().await, Saved::Done);
    assert_eq!(batches(&store), [[1], [2], [1]]);
}

#[tokio::test(start_paused = true)]
async fn stopping_writes_what_is_queued_and_ends_the_task() {
    let (recorder, store) = start();
    recorder.save_later(save("a", 1, 0));
    recorder.stop().await;
    assert_eq!((batches(&store), Arc::strong_count(&store)), (vec![vec![1]], 1));
    assert!(recorder.save(save("a", 2, 0)).first_try().now_or_never().unwrap().is_err());
}

#[tokio::test(start_paused = true)]
async fn stopping_gives_up_on_a_store_that_hangs() {
    let (recorder, store) = start();
    store.is_held.send_replace(true);
    let receipt = recorder.save(save("a", 1, 0));
    recorder.stop().await;
    assert_eq!((receipt.eventually().await, Arc::strong_count(&store)), (Saved::Lost, 1));
}
