use futures_util::future::join_all;

use crate::*;

on_both_engines!(
    a_stalled_node_is_fenced_off_once_another_takes_over,
    a_node_whose_lease_ran_out_keeps_what_nobody_took,
    a_node_that_retires_gives_up_its_runs_at_once,
    of_racing_claims_one_wins,
    only_a_run_that_a_dead_node_was_running_counts_a_crash,
    a_run_that_paused_or_ended_meanwhile_is_not_adopted,
    an_ended_run_is_claimed_and_ends_again,
);

async fn a_stalled_node_is_fenced_off_once_another_takes_over(database: Database) {
    let (stalled, other) = (database.node().await, database.node().await);
    let run = stalled.keep(start("acme")).await;
    stalled.keep(start("acme").pausing(&[1])).await;
    assert_eq!((other.orphans(&[], None, 9).await.unwrap(), other.claim(run).await.unwrap()), (vec![], None));

    assert_eq!(stalled.heartbeat(Duration::ZERO).await.unwrap(), [(run, 0)]);
    assert_eq!(other.orphans(&[], None, 9).await.unwrap(), [run]);
    let fence = other.claim(run).await.unwrap().unwrap();
    assert_eq!(stalled.heartbeat(LEASE).await.unwrap(), []);
    assert_eq!(stalled.save(step("acme", run, FIRST_FENCE).journalled("stale").ended()).await, Saved::Lost);
    assert_eq!((other.journal(run).await.unwrap().len(), other.billed_runs().await), (0, 0));
    other.keep(step("acme", run, fence).ended()).await;
}

async fn a_node_whose_lease_ran_out_keeps_what_nobody_took(database: Database) {
    let node = database.node().await;
    let run = node.keep(start("acme")).await;
    node.heartbeat(Duration::ZERO).await.unwrap();
    assert!(node.orphans(&[], None, 9).await.unwrap().is_empty());
    node.keep(step("acme", run, FIRST_FENCE)).await;
    assert_eq!(node.claim(run).await.unwrap(), Some(FIRST_FENCE + 1));
}

async fn a_node_that_retires_gives_up_its_runs_at_once(database: Database) {
    let (leaving, other) = (database.node().await, database.node().await);
    let runs = [leaving.keep(start("acme")).await, leaving.keep(start("globex")).await];
    leaving.retire().await.unwrap();
    assert_eq!(leaving.heartbeat(LEASE).await.unwrap(), []);
    assert_eq!(other.orphans(&[], None, 9).await.unwrap(), runs);
    assert_eq!(other.orphans(&[], None, 1).await.unwrap(), runs[..1]);
    assert_eq!(leaving.save(step("acme", runs[0], FIRST_FENCE)).await, Saved::Lost);
}

async fn of_racing_claims_one_wins(database: Database) {
    let nodes = join_all((0..3).map(|_| database.node())).await;
    for _ in 0..10 {
        let run = nodes[0].keep(start("acme").pausing(&[1])).await;
        nodes[0].request_cancel(run).await.unwrap();
        let fences = join_all(nodes.iter().map(|node| node.claim(run))).await;
        assert_eq!(fences.into_iter().filter_map(Result::unwrap).count(), 1);
        assert_eq!(nodes[0].status(run).await, Some(RunStatus::Queued));
    }
    assert_eq!(nodes[0].claim(RunId::now_v7()).await.unwrap(), None);
}

async fn a_run_that_paused_or_ended_meanwhile_is_not_adopted(database: Database) {
    let node = database.node().await;
    let (paused, ended) = (node.keep(start("acme").pausing(&[1])).await, node.keep(start("acme").ended()).await);
    assert_eq!((node.claim(paused).await.unwrap(), node.claim(ended).await.unwrap()), (None, None));
    assert_eq!((node.claim_ended(paused).await.unwrap(), node.status(paused).await), (None, Some(RunStatus::Paused)));
}

async fn an_ended_run_is_claimed_and_ends_again(database: Database) {
    let (node, other) = (database.node().await, database.node().await);
    let run = node.keep(start("acme").ended()).await;
    let bytes = node.stored_bytes("acme").await;
    node.claim_ended(run).await.unwrap().unwrap();
    assert_eq!(other.claim_ended(run).await.unwrap(), None);
    assert_eq!(node.evict("acme", 0).await.unwrap(), bytes);

    node.heartbeat(Duration::ZERO).await.unwrap();
    assert_eq!(other.orphans(&[], None, 9).await.unwrap(), [run]);
    let fence = other.claim(run).await.unwrap().unwrap();
    assert_eq!(other.status(run).await, Some(RunStatus::Completed));
    other.keep(step("acme", run, fence).ending(|end| end.document = "document, undone".into())).await;
    assert_eq!(node.whole(run).await, b"document, undone");
    assert_eq!(node.stored_bytes("acme").await, bytes + 8);
}

async fn only_a_run_that_a_dead_node_was_running_counts_a_crash(database: Database) {
    let (dead, next, last) = (database.node().await, database.node().await, database.node().await);
    let queued = Save { step: Step::Continue(RunStatus::Queued), ..start("acme") };
    let runs = [(dead.keep(start("acme")).await, 1), (dead.keep(queued).await, 0)];
    dead.heartbeat(Duration::ZERO).await.unwrap();
    for (run, crashes) in runs {
        let fence = next.claim(run).await.unwrap().unwrap();
        next.keep(step("acme", run, fence)).await;
        next.release(run).await.unwrap();
        last.claim(run).await.unwrap().unwrap();
        assert_eq!(last.run(run).await.unwrap().unwrap().crashes, crashes);
    }
}
