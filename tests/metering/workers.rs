//! Those who sleep or flood leave room for those who use nothing.

use super::*;

const SLEEP: &str = "await new Promise((done) => setTimeout(done, 1e6))";

#[test]
fn sleeping_tenants_leave_a_worker_for_one_that_has_none() {
    let sleepers = [("a", RIVAL), ("b", APPROVER), ("c", ADMIN)];
    let tables: String = sleepers.iter().map(|(name, token)| tenant_with(name, token, &[])).collect();
    let cordon = Cordon::serve(format!("[pool]\nworkers = 16\n{}{tables}", tenant()));
    for (_, token) in sleepers {
        (0..10).for_each(|_| drop(background(&cordon.with_token(token), SLEEP, json!({}))));
    }
    assert_eq!(cordon.value("return 1"), 1);
}

#[test]
fn a_subject_that_sleeps_and_fills_the_queue_is_refused_alone() {
    let cordon = Cordon::serve(format!("[pool]\nworkers = 4\nqueue = 4\n{}", tenant()));
    let [greedy, modest] = ["greedy", "modest"].map(|subject| cordon.with_header("cordon-subject", subject));
    let request = json!({"code": SLEEP, "wait": false, "limits": {"timeout_ms": 600_000}});
    let refusal = (0..9).map(|_| greedy.post("/v1/runs", request.clone())).find(|reply| reply.status != 202);
    refusal.expect("a refusal").refused(503, "queue_full");
    assert_eq!(modest.value("return 1"), 1);
}

/// Starts two sleeping runs for each client, and then a short one for `idle`. Gives how the sleepers that ended did.
fn ended_for(idle: &Client, sleepers: &[Client]) -> Vec<(usize, Value)> {
    let start = |(at, client)| [at; 2].map(|at| (at, background(client, SLEEP, json!({}))));
    let runs: Vec<_> = sleepers.iter().enumerate().flat_map(start).collect();
    assert_eq!(idle.value("return 1"), 1);
    let failed = || runs.iter().filter(|(at, run)| status(&sleepers[*at], run) == "failed");
    eventually(|| failed().count() > 0);
    failed().map(|(at, run)| (*at, sleepers[*at].wait(run)["error"]["kind"].take())).collect()
}

#[test]
fn once_sleeping_tenants_have_every_worker_the_one_with_most_loses_a_run() {
    let token = |n: usize| format!("{RIVAL}-{n}");
    let tables: String = (0..3).map(|n| tenant_with(&format!("t{n}"), &token(n), &[])).collect();
    let cordon = Cordon::serve(format!("[pool]\nworkers = 4\n{}{tables}", tenant()));
    let sleepers: Vec<_> = (0..3).map(|n| cordon.with_token(&token(n))).collect();
    assert_eq!(ended_for(&cordon, &sleepers), [(0, json!("overloaded"))]);
}

#[test]
fn once_sleeping_subjects_have_every_worker_the_one_with_most_loses_a_run() {
    let cordon = Cordon::serve(format!("[pool]\nworkers = 3\n{}", tenant()));
    let [idle, sleepers @ ..] = ["idle", "a", "b"].map(|subject| cordon.with_header("cordon-subject", subject));
    assert_eq!(ended_for(&idle, &sleepers), [(0, json!("overloaded"))]);
}
