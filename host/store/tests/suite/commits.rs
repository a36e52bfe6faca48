use futures_util::future::join_all;

use crate::*;

on_both_engines!(
    a_run_is_saved_in_steps_and_read_by_any_node,
    a_batch_that_is_sent_again_is_applied_once,
    an_idempotency_key_belongs_to_one_run_of_its_owner,
    a_run_that_a_repeat_was_given_is_adopted_and_not_discarded,
    of_racing_nodes_one_wins_an_idempotency_key,
    lists_are_filtered_and_paged_newest_first,
    sessions_commit_key_by_key,
    no_text_or_number_fails_a_batch,
    nodes_that_write_at_once_lose_nothing,
    processes_that_start_at_once_migrate_once,
    a_newer_schema_is_refused,
);

async fn a_run_is_saved_in_steps_and_read_by_any_node(database: Database) {
    let (node, other) = (database.node().await, database.node().await);
    let run = node.keep(start("acme/ann").journalled("one")).await;
    let stored = other.run(run).await.unwrap().unwrap();
    assert_eq!((stored.owner, stored.status, stored.whole_bytes), (owner("acme/ann"), RunStatus::Running, None));

    let next = || step("acme/ann", run, FIRST_FENCE);
    let saves = [next().journalled(""), next(), next().journalled("three").ended(), next().journalled("late")];
    assert_eq!(node.save_all(saves).await.saved, [Saved::Done, Saved::Done, Saved::Done, Saved::Lost]);
    let stored = other.run(run).await.unwrap().unwrap();
    assert_eq!((stored.status, other.whole(run).await), (RunStatus::Completed, b"document".to_vec()));
    assert_eq!(other.journal(run).await.unwrap(), [&b"one"[..], b"", b"three"]);
    assert_eq!(other.status(RunId::now_v7()).await, None);
}

async fn a_batch_that_is_sent_again_is_applied_once(database: Database) {
    let node = database.node().await;
    let run = node.keep(start("acme")).await;
    let lost = step("acme", RunId::now_v7(), FIRST_FENCE);
    let batch = node.batch([step("acme", run, FIRST_FENCE).journalled("part").ended(), lost], None);
    let answers = join_all([node.commit(&batch), node.commit(&batch), node.commit(&batch)]).await;
    let bytes = node.stored_bytes("acme").await;
    for answer in answers.into_iter().map(Result::unwrap) {
        assert_eq!(answer.saved, [Saved::Done, Saved::Lost]);
        assert_eq!(answer.stored_bytes, [("acme".to_owned(), bytes)]);
    }
    assert_eq!((node.journal(run).await.unwrap().len(), node.billed_runs().await), (1, 1));

    node.keep(start("acme")).await;
    assert!(node.commit(&batch).await.is_err());
}

async fn an_idempotency_key_belongs_to_one_run_of_its_owner(database: Database) {
    let node = database.node().await;
    let (first, second) = (start("acme").keyed("k", "a"), start("acme").keyed("k", "b").ended());
    let (run, duplicate) = (first.run, second.run);
    let saves = [first, second, start("acme/ann").keyed("k", "a"), start("globex").keyed("k", "a")];
    let held = Saved::Duplicate { run, fingerprint: "a".to_owned() };
    assert_eq!(node.save_all(saves).await.saved, [Saved::Done, held, Saved::Done, Saved::Done]);
    assert_eq!((node.status(duplicate).await, node.billed_runs().await), (None, 0));

    node.keep(Save { step: Step::Discard, ..step("acme", run, FIRST_FENCE) }).await;
    assert_eq!(node.status(run).await, None);
    node.keep(start("acme").keyed("k", "b")).await;
}

async fn a_run_that_a_repeat_was_given_is_adopted_and_not_discarded(database: Database) {
    let (refusing, other) = (database.node().await, database.node().await);
    let run = refusing.keep(start("acme").keyed("k", "a")).await;
    let held = Saved::Duplicate { run, fingerprint: "a".to_owned() };
    assert_eq!(other.save(Save { step: Step::Discard, ..start("acme").keyed("k", "a") }).await, held);
    assert_eq!(refusing.save(Save { step: Step::Discard, ..step("acme", run, FIRST_FENCE) }).await, Saved::Signalled);
    assert_eq!(
        (other.status(run).await, other.orphans(&[], None, 9).await.unwrap()),
        (Some(RunStatus::Queued), vec![run])
    );
}

async fn of_racing_nodes_one_wins_an_idempotency_key(database: Database) {
    let nodes = join_all((0..3).map(|_| database.node())).await;
    for key in 0..10 {
        let saved = join_all(nodes.iter().map(|node| node.save(start("acme").keyed(&key.to_string(), "")))).await;
        assert_eq!(saved.iter().filter(|saved| **saved == Saved::Done).count(), 1, "{saved:?}");
    }
}

async fn lists_are_filtered_and_paged_newest_first(database: Database) {
    let node = database.node().await;
    let failed = start("acme/bob").ending(|end| end.status = RunStatus::Failed);
    let saves = [failed, start("acme").ended(), start("acme/ann").pausing(&[1]), start("globex/ann").ended()];
    let ids = saves.each_ref().map(|save| save.run);
    node.save_all(saves).await;

    let list = async |scope, status, before, limit| -> Vec<usize> {
        let runs = node.runs(&RunQuery { scope, status, before, limit, ..RunQuery::default() }).await.unwrap();
        runs.iter().map(|(_, summary)| ids.iter().position(|id| Json::of(id) == *summary).unwrap()).collect()
    };
    assert_eq!(list(Scope::default(), None, None, usize::MAX).await, [3, 2, 1, 0]);
    assert_eq!(list(scope("acme"), None, None, 2).await, [2, 1]);
    assert_eq!(list(scope("acme"), None, Some(ids[1]), 2).await, [0]);
    assert_eq!(list(scope("acme/ann"), None, None, 9).await, [2]);
    assert_eq!(list(scope("acme"), Some(RunStatus::Failed), None, 9).await, [0]);
    assert_eq!(list(Scope::default(), Some(RunStatus::Completed), None, 9).await, [3, 1]);
}

async fn sessions_commit_key_by_key(database: Database) {
    let node = database.node().await;
    let write = |path, writes| start(path).ending(|end| end.session = session("chat", writes));
    node.keep(write("acme/ann", &[("a", Some(1)), ("b", Some(1)), ("c", Some(1))])).await;
    node.keep(write("acme/ann", &[("b", Some(2)), ("c", None), ("never", None)])).await;
    node.keep(write("acme", &[("a", Some(9))])).await;

    let expected = [("a".to_owned(), Json::of(&1)), ("b".to_owned(), Json::of(&2))];
    assert_eq!(node.session(&owner("acme/ann"), "chat").await.unwrap(), expected);
    for (path, name) in [("acme/ann", "other"), ("acme/bob", "chat"), ("acme/", "chat"), ("globex/ann", "chat")] {
        assert_eq!(node.session(&owner(path), name).await.unwrap(), [], "{path} {name}");
    }
}

async fn no_text_or_number_fails_a_batch(database: Database) {
    let node = database.node().await;
    let incompressible: String = (0..600).map(|_| RunId::new_v4().to_string()).collect();
    for text in ["", "\0", "'; DROP TABLE runs; -- $1 FOR UPDATE", "日本語\u{10ffff}", &incompressible] {
        let path = format!("acme/{text}");
        let longer = format!("{text}+");
        let call =
            PendingCall { tool: text.into(), reason: Some(text.into()), ..pending(u32::MAX, WaitsFor::Decision) };
        let run = node.keep(Save { pending: vec![call.clone()], ..start(&path).keyed(text, text) }).await;
        assert_eq!(node.approvals(&scope(&path), None, 9).await.unwrap().items[0].call, call);
        node.keep(step(&path, run, FIRST_FENCE).ending(|end| {
            end.session = session(text, &[(text, Some(1)), (&longer, Some(2))]);
            end.bill = Bill { runs: u64::MAX, fuel: u64::MAX, tool_calls: u64::MAX, sent_calls: u64::MAX };
        }))
        .await;
        assert_eq!(node.run(run).await.unwrap().unwrap().owner, owner(&path));
        let values = node.session(&owner(&path), text).await.unwrap();
        assert!(values.contains(&(text.into(), Json::of(&1))) && values.contains(&(longer, Json::of(&2))));
        assert!(node.use_nonce(text, text, 1).await.unwrap());
        assert_eq!(node.key(text).await.unwrap(), None);
    }
    let usage = node.usage(&UsageQuery { limit: 1, ..Default::default() }).await.unwrap();
    assert_eq!(usage[0].fuel, i64::MAX.cast_unsigned());

    let large: Vec<u8> = (0..=250).collect::<Vec<u8>>().repeat(40_000);
    let run =
        node.keep(start("acme").journalled(large.clone()).ending(|end| end.document = large.clone().into())).await;
    assert!(node.whole(run).await == large);
    assert!(node.journal(run).await.unwrap() == [large]);
}

async fn nodes_that_write_at_once_lose_nothing(database: Database) {
    let nodes = join_all((0..3).map(|_| database.node())).await;
    let work = async |(index, node): (usize, &Node)| {
        for round in 0..10 {
            let mut tenants = ["a", "b", "c"];
            tenants.rotate_left(index);
            let key = format!("{index}.{round}");
            let saves = tenants.map(|path| start(path).ending(|end| end.session = session("s", &[(&key, Some(1))])));
            node.save_all(saves).await;
        }
    };
    join_all(nodes.iter().enumerate().map(work)).await;
    assert_eq!(nodes[0].billed_runs().await, 90);
    assert_eq!(nodes[0].session(&owner("b"), "s").await.unwrap().len(), 30);
    nodes[0].erase(&Erasure::Tenant("b".into())).await.unwrap();
    assert_eq!(nodes[0].stored_bytes("b").await, 0);
}

async fn processes_that_start_at_once_migrate_once(database: Database) {
    let nodes = join_all((0..6).map(|_| database.node())).await;
    let run = nodes[0].keep(start("acme")).await;
    assert_eq!(nodes[5].status(run).await, Some(RunStatus::Running));
}

async fn a_newer_schema_is_refused(database: Database) {
    database.node().await;
    database.execute("INSERT INTO migrations (version) VALUES (999)").await;
    let error = database.open().await.err().unwrap().to_string();
    assert!(error.contains("schema version 999") && error.contains("newer cordon"), "{error}");
}
