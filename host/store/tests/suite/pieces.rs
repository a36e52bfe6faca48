//! Large runs, which are stored and deleted over several transactions.

use cordon_core::keyring::Keyring;

use crate::*;

on_both_engines!(
    a_staged_save_shows_only_once_it_is_whole,
    a_save_is_whole_whichever_of_its_pieces_were_stored,
    pieces_of_a_dead_node_leave_no_trace,
    a_run_whose_first_save_is_staged_does_not_exist_until_then,
    pieces_of_a_first_save_that_never_comes_are_deleted,
    a_piece_past_the_quota_is_refused_and_evicts_nothing,
    a_save_that_is_refused_halfway_holds_no_room,
    a_large_run_is_gone_with_its_first_part_and_a_sweep_takes_the_rest,
    a_dropped_journal_is_gone_at_once_and_deleted_later,
    a_large_run_is_erased_and_expires_whole,
    an_erased_run_leaves_no_key_whoever_takes_the_last_step,
    of_two_long_answers_one_is_kept_whole_and_the_other_leaves_nothing,
    a_long_answer_with_a_piece_moved_or_missing_grants_nothing,
);

/// No two of its pieces are alike.
fn content(pieces: usize, salt: u8) -> Vec<u8> {
    (0..pieces * PIECE_BYTES - 7).map(|at| (at / 1000) as u8 ^ salt).collect()
}

/// The end of a run with a journal and a document of three pieces each, and the saves that go before it.
fn staged_end(run: RunId, fence: u64, salt: u8) -> (Vec<Save>, Save) {
    staged(step("acme", run, fence).journalled(content(3, salt)).ending(|end| end.document = content(3, !salt).into()))
}

async fn assert_holds(node: &Node, run: RunId, salt: u8) {
    assert!(node.journal(run).await.unwrap() == [b"first".to_vec(), content(3, salt)]);
    assert!(node.whole(run).await == content(3, !salt));
}

async fn a_staged_save_shows_only_once_it_is_whole(database: Database) {
    let node = database.node().await;
    let run = node.keep(Save { cut: Some(b"cut".into()), ..start("acme").journalled("first") }).await;
    let (pieces, end) = staged_end(run, FIRST_FENCE, 1);
    assert_eq!(pieces.len(), 4);
    for piece in pieces {
        node.keep(piece).await;
        let stored = node.run(run).await.unwrap().unwrap();
        assert_eq!((stored.status, stored.whole_bytes), (RunStatus::Running, None));
        assert_eq!(node.journal(run).await.unwrap(), [b"first"]);
        assert_eq!(node.document(run, DocumentForm::Whole).await.unwrap(), None);
    }
    assert!(node.stored_bytes("acme").await > 3 * PIECE_BYTES as u64, "pieces count from the start");
    node.keep(end).await;
    assert_holds(&node, run, 1).await;
    assert_eq!(node.document(run, DocumentForm::Cut).await.unwrap(), None);
}

async fn a_save_is_whole_whichever_of_its_pieces_were_stored(database: Database) {
    let node = database.node().await;
    let mut sizes = Vec::new();
    for stored in [0b0000, 0b0001, 0b0110, 0b1101, 0b1111] {
        let run = node.keep(start("acme").journalled("first")).await;
        let (pieces, end) = staged_end(run, FIRST_FENCE, 1);
        node.save_all(pieces.into_iter().zip(0..).filter(|(_, at)| stored >> at & 1 == 1).map(|(piece, _)| piece))
            .await;
        node.keep(end).await;
        assert_holds(&node, run, 1).await;
        sizes.push(node.run(run).await.unwrap().unwrap().bytes);
    }
    assert_eq!((&sizes, node.stored_bytes("acme").await), (&vec![sizes[0]; 5], 5 * sizes[0]));
}

async fn pieces_of_a_dead_node_leave_no_trace(database: Database) {
    let (node, other) = (database.node().await, database.node().await);
    let [run, small] = [(); 2].map(|()| start("acme").journalled("first"));
    let [run, small] = [node.keep(run).await, node.keep(small).await];
    let ((pieces, late), (more, _)) = (staged_end(run, FIRST_FENCE, 1), staged_end(small, FIRST_FENCE, 1));
    node.save_all(pieces.into_iter().chain(more)).await;
    node.heartbeat(Duration::ZERO).await.unwrap();

    let (pieces, end) = staged_end(run, other.claim(run).await.unwrap().unwrap(), 2);
    other.save_all(pieces).await;
    assert_eq!([node.save(late).await, other.save(end).await], [Saved::Lost, Saved::Done]);
    assert_holds(&other, run, 2).await;

    other.keep(step("acme", small, other.claim(small).await.unwrap().unwrap()).journalled("other").ended()).await;
    assert_eq!(other.journal(small).await.unwrap(), [b"first", b"other"]);
    other.erase(&Erasure::Run(run)).await.unwrap();
    assert!(other.stored_bytes("acme").await < 1000);
}

fn staged(save: Save) -> (Vec<Save>, Save) {
    let mut save = Save { quota: Some(Quota { storage_bytes: 1 << 30, ..Quota::default() }), ..save };
    (save.stage(), save)
}

async fn a_run_whose_first_save_is_staged_does_not_exist_until_then(database: Database) {
    let node = database.node().await;
    let request = || staged(start("acme/ann").keyed("k", "a").journalled(content(3, 1)));
    let ((pieces, first), (racing_pieces, racing)) = (request(), request());
    let (run, listed) = (first.run, async || node.runs(&RunQuery { limit: 1, ..RunQuery::default() }).await.unwrap());
    let older = node.keep(ended_at("acme", 1)).await;
    assert_eq!(node.save_all(pieces.into_iter().chain(racing_pieces)).await.saved, vec![Saved::Done; 4]);
    node.request_cancel(run).await.unwrap();
    assert_eq!((node.status(run).await, node.claim(run).await.unwrap()), (None, None));
    assert_eq!(listed().await, [(RunStatus::Completed, Json::of(&older))]);

    node.keep(first).await;
    assert!(node.journal(run).await.unwrap() == [content(3, 1)]);
    assert_eq!(listed().await, [(RunStatus::Running, Json::of(&run))]);
    assert_eq!(node.save(racing).await, Saved::Duplicate { run, fingerprint: "a".into() });
    assert!(node.stored_bytes("acme").await < 4 * PIECE_BYTES as u64, "the loser's pieces are gone");
    let (before, (pieces, repeat)) = (node.stored_bytes("acme").await, request());
    let saved = node.save_all(pieces.into_iter().chain([repeat])).await.saved;
    assert!(matches!(saved[2], Saved::Duplicate { .. }) && node.stored_bytes("acme").await == before);
}

async fn pieces_of_a_first_save_that_never_comes_are_deleted(database: Database) {
    let node = database.node().await;
    let (pieces, refused) = staged(start("acme").journalled(content(3, 1)));
    node.save_all(pieces).await;
    assert_eq!(node.save(step("acme", refused.run, FIRST_FENCE).journalled("later")).await, Saved::Lost);
    assert_eq!(node.stored_bytes("acme").await, 0);

    let (pieces, late) = staged(ended_at("acme", 1).journalled(content(3, 1)));
    node.save_all(pieces).await;
    node.sweep_before(&Keyring::ephemeral(), 0).await;
    assert_eq!(node.stored_bytes("acme").await, 0);
    assert!(node.journal(node.keep(late).await).await.unwrap() == [content(3, 1)]);
}

async fn a_piece_past_the_quota_is_refused_and_evicts_nothing(database: Database) {
    let node = database.node().await;
    let old = node.keep(ended_at("acme", 1).journalled(content(2, 0))).await;
    let run = node.keep(start("acme")).await;
    let quota = Some(Quota { storage_bytes: PIECE_BYTES as u64, ..Quota::default() });
    let mut save = Save { quota, ..step("acme", run, FIRST_FENCE) }.journalled(content(2, 0));
    save = save.ending(|end| end.document = content(2, 1).into());
    let saved = node.save_all(save.stage().into_iter().chain([save])).await.saved;
    assert_eq!((saved, node.status(old).await), (vec![Saved::Refused(Shortage::Quota); 3], Some(RunStatus::Completed)));
}

async fn a_save_that_is_refused_halfway_holds_no_room(database: Database) {
    let node = database.node().await;
    let run = node.keep(start("later")).await;
    for (tenant, save) in [("later", step("later", run, FIRST_FENCE)), ("first", start("first"))] {
        let quota = Some(Quota { storage_bytes: 4 << 20, ..Quota::default() });
        let mut save = Save { quota, ..save }.journalled(content(4, 0));
        let mut pieces = save.stage().into_iter();
        node.keep(pieces.next().unwrap()).await;
        node.keep(start(tenant).journalled(content(3, 0))).await;
        let before = node.stored_bytes(tenant).await;
        assert_eq!(node.save_all(pieces.chain([save])).await.saved, vec![Saved::Refused(Shortage::Quota); 3]);
        assert_eq!(before - node.stored_bytes(tenant).await, PIECE_BYTES as u64);
    }
}

async fn a_large_run_is_gone_with_its_first_part_and_a_sweep_takes_the_rest(database: Database) {
    let node = database.node().await;
    let term = Term::Tool("a.b".into());
    let save = Save { terms: vec![term.clone()], ..ended_at("acme", 1000).keyed("k", "a").journalled(content(5, 0)) };
    let run = node.keep(save.ending(|end| end.document = content(5, 1).into())).await;
    let before = node.stored_bytes("acme").await;
    for step in 1..=2 {
        let left = before - step * 2 * PIECE_BYTES as u64;
        assert_eq!(node.evict("acme", left + 1).await.unwrap(), left);
    }
    assert_eq!((node.status(run).await, node.claim_ended(run).await.unwrap()), (None, None));
    assert_eq!((node.journal(run).await.unwrap().len(), node.document(run, DocumentForm::Whole).await), (0, Ok(None)));
    for terms in [vec![], vec![term]] {
        assert_eq!(node.runs(&RunQuery { terms, limit: 9, ..RunQuery::default() }).await.unwrap(), []);
    }
    let repeat = async || node.save(start("acme").keyed("k", "a")).await;
    assert_eq!(repeat().await, Saved::Evicted { fingerprint: "a".into() });
    node.sweep_before(&Keyring::ephemeral(), 0).await;
    assert_eq!((node.stored_bytes("acme").await, repeat().await), (0, Saved::Evicted { fingerprint: "a".into() }));
}

async fn a_dropped_journal_is_gone_at_once_and_deleted_later(database: Database) {
    let node = database.node().await;
    let [run, other] = [(); 2].map(|()| start("acme").journalled(content(5, 0)));
    let [run, other] = [node.keep(run).await, node.keep(other.ended()).await];
    let before = node.stored_bytes("acme").await;
    node.keep(Save { run, ..start("acme") }.ending(|end| end.drops_journal = true)).await;
    assert!(node.journal(run).await.unwrap().is_empty() && node.stored_bytes("acme").await >= before);
    for run in [run, other] {
        node.delete_dropped_journal(run).await.unwrap();
    }
    assert!(node.run(run).await.unwrap().unwrap().bytes < 1000 && node.whole(run).await == b"document");
    assert!(node.journal(other).await.unwrap() == [content(5, 0)]);
}

async fn a_large_run_is_erased_and_expires_whole(database: Database) {
    let node = database.node().await;
    let large = async |path| {
        let call =
            |id| PendingCall { arguments: Json::of(&"x".repeat(PIECE_BYTES)), ..pending(id, WaitsFor::Decision) };
        let run =
            node.keep(Save { pending: (1..=4).map(call).collect(), ..start(path).journalled(content(5, 0)) }).await;
        node.answer_all(run, &[1, 2, 3, 4], WaitsFor::Decision, &decision(true)).await.unwrap();
        node.keep(step(path, run, FIRST_FENCE).ended()).await
    };
    let runs = [large("acme").await, large("acme/ann").await, large("acme/bob").await];
    let left = async || futures_util::future::join_all(runs.map(async |run| node.status(run).await.is_some())).await;
    assert!(node.erase(&Erasure::Run(runs[0])).await.unwrap());
    assert!(node.erase(&Erasure::Subject { tenant: "acme".into(), subject: "ann".into() }).await.unwrap());
    assert_eq!(left().await, [false, false, true]);
    node.sweep_before(&Keyring::ephemeral(), now_ms() + 1000).await;
    assert_eq!((left().await, node.stored_bytes("acme").await), (vec![false; 3], 0));
}

async fn an_erased_run_leaves_no_key_whoever_takes_the_last_step(database: Database) {
    let (node, keyring) = (database.node().await, Keyring::ephemeral());
    let run = node.keep(ended_at("acme", 1000).keyed("k", "a").journalled(content(9, 0))).await;
    node.evict("acme", 8 * PIECE_BYTES as u64).await.unwrap();
    assert_eq!(node.owner_of_partly_deleted(run).await.unwrap().unwrap().tenant, "acme");
    let (erasure, before) = (Erasure::Run(run), node.stored_bytes("acme").await);
    // The erasure is cut off once it has deleted anything.
    tokio::select! {
        erased = node.erase(&erasure) => assert!(erased.unwrap()),
        () = async { while node.stored_bytes("acme").await == before {} } => {}
    }
    node.sweep_before(&keyring, 0).await;
    assert_eq!((node.stored_bytes("acme").await, node.save(start("acme").keyed("k", "a")).await), (0, Saved::Done));
}

fn long_answer(salt: u8) -> Answer {
    Answer::Value(Json::of(&content(1, salt)))
}

async fn of_two_long_answers_one_is_kept_whole_and_the_other_leaves_nothing(database: Database) {
    let (node, other) = (database.node().await, database.node().await);
    let run = node.keep(Save { pending: vec![pending(1, WaitsFor::Result)], ..start("acme") }).await;
    let (before, answers) = (node.stored_bytes("acme").await, [long_answer(1), long_answer(2)]);
    let (first, second) = tokio::join!(
        node.answer(run, 1, WaitsFor::Result, &answers[0]),
        other.answer(run, 1, WaitsFor::Result, &answers[1])
    );
    let (kept, refusal) = match (first.unwrap(), second.unwrap()) {
        (AnswerOutcome::Now { .. }, refusal) => (&answers[0], refusal),
        (refusal, _) => (&answers[1], refusal),
    };
    assert!(refusal == AnswerOutcome::Already(kept.clone()));
    assert!(node.signals(run).await.unwrap().answers == [(1, kept.clone())]);
    let size = Json::of(kept).size();
    assert!(size > 3 * PIECE_BYTES);
    assert_eq!(
        (node.answered(run).await.unwrap(), node.stored_bytes("acme").await),
        (vec![(1, size)], before + size as u64)
    );
    node.keep(step("acme", run, FIRST_FENCE).ended()).await;
    assert_eq!(node.evict("acme", 0).await.unwrap(), 0);
}

async fn a_long_answer_with_a_piece_moved_or_missing_grants_nothing(database: Database) {
    let node = database.node().await;
    for change in [
        "DELETE FROM answer_pieces WHERE piece = 2",
        "DELETE FROM answer_pieces WHERE piece = 3",
        "UPDATE answer_pieces SET piece = 9 WHERE piece = 1",
        "UPDATE pending_calls SET answer_attempt = NULL",
    ] {
        let run = node.keep(Save { pending: vec![pending(1, WaitsFor::Result)], ..start("acme") }).await;
        node.answer(run, 1, WaitsFor::Result, &long_answer(1)).await.unwrap();
        database.execute(change).await;
        assert!(node.signals(run).await.unwrap().answers == [(1, Answer::Expired)], "{change}");
    }
}
