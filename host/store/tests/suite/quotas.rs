use cordon_core::keyring::Keyring;
use futures_util::future::join_all;

use crate::*;

on_both_engines!(
    an_evicted_runs_key_stays_until_it_expires_or_its_owner_is_erased,
    racing_nodes_let_no_more_runs_wait_than_the_quota,
    a_save_past_the_quota_fails_alone_and_leaves_no_gap,
    an_owner_who_stores_little_is_not_refused_for_another,
    overlapping_runs_cannot_take_a_session_past_its_limits,
    a_session_that_was_erased_under_a_run_stays_erased,
    a_save_that_meets_damaged_data_fails_alone,
    a_cut_run_lasts_until_the_next_save_and_journals_are_read_in_parts,
);

const MIB: usize = 1 << 20;

fn limited(save: Save) -> Save {
    Save { quota: Some(Quota { storage_bytes: MIB as u64, max_paused: 2, ..Quota::default() }), ..save }
}

async fn an_evicted_runs_key_stays_until_it_expires_or_its_owner_is_erased(database: Database) {
    let node = database.node().await;
    let repeat = async |path| node.save(ended_at(path, now_ms() + 1).keyed("k", "b")).await;
    node.save_all(["acme/ann", "acme/bob"].map(|path| ended_at(path, 1000).keyed("k", "a"))).await;
    assert_eq!(node.evict("acme", 0).await.unwrap(), 0);
    node.sweep_before(&Keyring::ephemeral(), 1000).await;
    let evicted = Saved::Evicted { fingerprint: "a".into() };
    assert_eq!(repeat("acme/ann").await, evicted);

    node.erase(&Erasure::Subject { tenant: "acme".into(), subject: "ann".into() }).await.unwrap();
    assert_eq!([repeat("acme/ann").await, repeat("acme/bob").await], [Saved::Done, evicted]);
    node.sweep_before(&Keyring::ephemeral(), 1001).await;
    assert_eq!(repeat("acme/bob").await, Saved::Done);
}

async fn racing_nodes_let_no_more_runs_wait_than_the_quota(database: Database) {
    let nodes = join_all((0..3).map(|_| database.node())).await;
    let pause = || limited(start("acme").pausing(&[1]));
    let saves = [(); 3].map(|()| [pause(), pause()]);
    let runs: Vec<_> = saves.iter().flatten().map(|save| save.run).collect();
    let committed = join_all(nodes.iter().zip(saves).map(|(node, saves)| node.save_all(saves))).await;
    let mut paused = Vec::new();
    for (run, saved) in runs.into_iter().zip(committed.into_iter().flat_map(|committed| committed.saved)) {
        match saved {
            Saved::Done => paused.push(run),
            _ => assert_eq!(nodes[0].signals(run).await.unwrap().answers, [(1, Answer::TooManyPaused)]),
        }
    }
    assert_eq!((paused.len(), nodes[0].approvals(&Scope::default(), None, 9).await.unwrap().items.len()), (2, 2));
    nodes[0].answer(paused[0], 1, WaitsFor::Decision, &decision(true)).await.unwrap();
    assert_eq!(nodes[0].save_all([pause(), pause()]).await.saved, [Saved::Done, Saved::Signalled]);
}

async fn a_save_past_the_quota_fails_alone_and_leaves_no_gap(database: Database) {
    let node = database.node().await;
    let old = node.keep(ended_at("acme", 1).journalled(vec![0; 2 * MIB])).await;
    let run = node.keep(limited(start("acme").journalled("first"))).await;
    let next = |bytes| limited(step("acme", run, FIRST_FENCE).journalled(vec![0; bytes]));
    let refused = || Saved::Refused(Shortage::Quota);
    let saves = [next(4 * MIB), next(1), limited(start("acme").ended())];
    assert_eq!(node.save_all(saves).await.saved, [refused(), refused(), Saved::Done]);
    assert!(node.status(old).await.is_some(), "nothing is evicted for what could never fit");

    assert_eq!(node.save(next(2 * MIB)).await, Saved::Done);
    assert_eq!(node.status(old).await, None);
    node.keep(Save { run, ..start("acme") }.ending(|end| end.drops_journal = true)).await;
    node.delete_dropped_journal(run).await.unwrap();
    assert_eq!((node.journal(run).await.unwrap().len(), node.status(run).await), (0, Some(RunStatus::Completed)));
    assert!(node.stored_bytes("acme").await < 1000);
}

async fn an_owner_who_stores_little_is_not_refused_for_another(database: Database) {
    let node = database.node().await;
    node.keep(start("acme/greedy").journalled(vec![0; 3 * MIB])).await;
    let saves = ["acme/greedy", "acme/ann", "acme"].map(|path| limited(start(path).journalled("intent")));
    assert_eq!(node.save_all(saves).await.saved, [Saved::Refused(Shortage::Quota), Saved::Done, Saved::Done]);
}

async fn overlapping_runs_cannot_take_a_session_past_its_limits(database: Database) {
    let node = database.node().await;
    let write = async |name: &str, writes: Vec<(String, Option<Json>)>| {
        let save = start("acme").ending(|end| end.session = Some(SessionCommit { name: name.into(), writes }));
        node.save(Save { quota: Some(Quota { storage_bytes: u64::MAX, max_paused: 0, ..Quota::default() }), ..save })
            .await
    };
    let text = |key: &str| (key.to_owned(), Some(Json::of(&"好".repeat(250_000))));
    let refused = Saved::Refused(Shortage::Session);
    assert_eq!(write("text", ["a", "b", "c", "d"].map(text).into()).await, Saved::Done);
    assert_eq!(write("text", vec![text("e")]).await, refused);
    assert_eq!(write("text", vec![("a".into(), None), text("e")]).await, Saved::Done);

    let keys = |range: std::ops::Range<u32>| range.map(|key| (key.to_string(), Some(Json::null()))).collect();
    assert_eq!(write("keys", keys(0..10_000)).await, Saved::Done);
    assert_eq!([write("keys", keys(9_999..10_001)).await, write("keys", keys(5..6)).await], [refused, Saved::Done]);
}

async fn a_session_that_was_erased_under_a_run_stays_erased(database: Database) {
    let node = database.node().await;
    let new = Some(NewRun { created: now_ms(), idempotency: None, session: Some("chat".into()), applies: None });
    let run = node.keep(Save { new, ..start("acme") }).await;
    let chat = Erasure::Session { owner: owner("acme"), name: "chat".into() };
    node.erase(&chat).await.unwrap();
    node.keep(step("acme", run, FIRST_FENCE).ending(|end| end.session = session("chat", &[("k", Some(1))]))).await;
    assert!(!node.holds(&chat).await.unwrap());
}

async fn a_save_that_meets_damaged_data_fails_alone(database: Database) {
    let node = database.node().await;
    let run = node.keep(start("acme").ended()).await;
    let same_id = Save { run, ..start("acme") };
    let saves = [start("acme").ended(), same_id, start("globex").ended()];
    assert_eq!(node.save_all(saves).await.saved, [Saved::Done, Saved::Lost, Saved::Done]);
    assert_eq!((node.billed_runs().await, node.evict("acme", 0).await.unwrap()), (3, 0));
}

async fn a_cut_run_lasts_until_the_next_save_and_journals_are_read_in_parts(database: Database) {
    let node = database.node().await;
    let run = node.keep(Save { cut: Some(b"cut".into()), ..start("acme").journalled("one") }).await;
    assert_eq!(node.document(run, DocumentForm::Cut).await.unwrap().unwrap(), b"cut");
    assert_eq!(node.run(run).await.unwrap().unwrap().cut_bytes, Some(3));
    node.save_all(["two", "three", "four"].map(|chunk| step("acme", run, FIRST_FENCE).journalled(chunk))).await;
    assert_eq!(node.document(run, DocumentForm::Cut).await.unwrap(), None);
    assert_eq!(node.journal_from(run, 1, 4).await.unwrap(), [&b"two"[..], b"three"]);
    assert!(node.journal_from(run, 4, 4).await.unwrap().is_empty());
}
