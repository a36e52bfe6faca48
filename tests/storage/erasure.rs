//! Erasing much, and erasing nothing.

use super::*;

/// They are more than one page of the erasure's.
#[test]
fn erasing_a_session_ends_and_bills_all_its_paused_runs() {
    let cordon = Cordon::serve(config("", ""));
    let in_session = || json!({"session": "chat"});
    cordon.value_with("store('note', 'secret')", in_session());
    let code = "const note = load('note'); await fx.cancel({}).catch(() => {}); store('note', note)";
    at_once(10, |_| (0..30).for_each(|_| drop(cordon.run_with(code, in_session()))));
    cordon.delete("/v1/sessions/chat").success();
    assert_eq!(
        (count(&cordon, "SELECT COUNT(*) FROM runs WHERE status = 'cancelled'"), billed_runs(&cordon)),
        (300, 301)
    );
    assert_eq!(cordon.cli(&["audit", "export"]).stdout.matches(r#""status":"cancelled""#).count(), 300);
    assert_eq!(cordon.value_with("load('note')", in_session()), Value::Null);
}

#[test]
fn past_the_audit_quota_only_what_exists_is_erased_and_recorded() {
    let cordon = Cordon::serve(config("", "audit_entries_per_day = 4"));
    cordon.value_with("store('k', 1)", json!({"session": "kept"}));
    let admitted = at_once(12, |_| cordon.post("/v1/runs", json!({"code": "1"})));
    assert!((1..=3).contains(&admitted.iter().filter(|reply| reply.status == 200).count()));
    eventually(|| cordon.post("/v1/runs", json!({"code": "1"})).status == 429);
    for name in 0..20 {
        cordon.delete(&format!("/v1/sessions/{name}")).refused(404, "not_found");
        cordon.delete(&format!("/v1/subjects/{name}")).refused(429, "quota_exceeded");
    }
    cordon.delete("/v1/sessions/kept").success();
    assert_eq!(cordon.cli(&["audit", "export"]).stdout.matches(".erase").count(), 1);
}

#[test]
fn an_erasure_that_stopped_halfway_is_finished_by_its_owner_alone() {
    let cordon = Cordon::serve(config("", "") + &rival());
    let run = cordon.run("await fx.book({})");
    // No sweep takes a run that has a node.
    database(&cordon).execute_batch("UPDATE runs SET status = 'deleting', node = randomblob(16)").unwrap();
    cordon.get(&route(&run, "")).refused(404, "not_found");
    cordon.with_token(RIVAL).delete(&route(&run, "")).refused(404, "not_found");
    cordon.delete(&route(&run, "")).success();
    assert_eq!(count(&cordon, "SELECT COUNT(*) FROM runs"), 0);
}

#[test]
fn the_long_request_of_a_run_that_only_read_is_not_kept() {
    let cordon = Cordon::serve(config("", ""));
    let fields = json!({"variables": {"text": "x".repeat(3 << 20)}});
    let stored = || count(&cordon, "SELECT COALESCE(SUM(bytes), 0) FROM runs");
    thread::scope(|scope| {
        scope.spawn(|| cordon.value_with("await fx.sleep({ until: 'go' })", fields));
        eventually(|| stored() > 3 << 20);
        cordon.write("go", "");
    });
    assert_eq!((count(&cordon, "SELECT COUNT(*) FROM journals"), stored() < 10_000), (0, true));
}
