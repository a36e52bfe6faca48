//! Erasing a run, a session, a subject and a tenant.

use super::{Account, assert_unknown, platform};
use crate::support::*;

/// Leaves a run and a session behind, and returns the run's path.
fn leave_traces(client: &Client) -> String {
    format!("/v1/runs/{}", text(&client.run_with("store('note', 1)", json!({"session": "a/b c"}))["id"]))
}

fn has_note(client: &Client) -> bool {
    client.value_with("return load('note')", json!({"session": "a/b c"})) == 1
}

#[test]
fn a_run_and_a_session_are_erased_apart() {
    let user = Account::open(platform(), "tidy").user(json!({"subject": "u1"}));
    let run = leave_traces(&user);
    assert_eq!(user.delete(&run).status, 204);
    for gone in [user.get(&run), user.get(&format!("{run}/output")), user.delete(&run)] {
        gone.refused(404, "not_found");
    }
    assert!(has_note(&user));
    assert_eq!(user.delete("/v1/sessions/a%2Fb%20c").status, 204);
    assert!(!has_note(&user));
}

#[test]
fn erasing_a_subject_takes_its_runs_sessions_and_keys_and_no_others() {
    let account = Account::open(platform(), "forgets");
    let [all, gone, kept] =
        [json!({}), json!({"subject": "u1"}), json!({"subject": "u2"})].map(|scope| account.user(scope));
    let runs = [&gone, &kept].map(leave_traces);
    account.admin.delete("/v1/subjects/u1").refused(400, "invalid_request");
    account.admin.delete("/v1/subjects/u1?tenant=forgets").success();

    assert_unknown(&gone);
    assert_eq!(runs.map(|run| all.get(&run).status), [404, 200]);
    assert_eq!([&all.with_header("cordon-subject", "u1"), &kept].map(has_note), [false, true]);
}

#[test]
fn a_deleted_tenant_leaves_its_usage_and_nothing_for_its_successor() {
    let cordon = platform();
    let account = Account::open(cordon, "departs");
    let user = account.user(json!({}));
    account.put("/secrets/KEY", json!({"value": "x"})).success();
    let remote = Fixture::default().over_http();
    account.put("/backends/own", json!({"kind": "mcp", "url": remote.url()})).success();
    leave_traces(&user);
    let pid = user.value("return (await fx.process()).pid");
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| user.run("await fx.sleep({ until: 'never', by: 'departs' })"));
        eventually(|| cordon.received("sleep").iter().any(|arguments| arguments["by"] == "departs"));
        assert_eq!(account.delete("").status, 204);
        assert_eq!(waiting.join().unwrap()["status"], "cancelled");
    });
    account.get("").refused(404, "not_found");
    account.delete("").refused(404, "not_found");
    eventually(|| !std::path::Path::new(&format!("/proc/{pid}/cwd")).exists());
    eventually(|| {
        let usage = account.admin.get("/v1/admin/usage?tenant=departs").json();
        items(&usage["items"]).iter().flat_map(|row| row["runs"].as_u64()).sum::<u64>() == 3
    });

    let successor = Account::open(cordon, "departs");
    assert_unknown(&user);
    let view = successor.get("").json();
    let user = successor.user(json!({}));
    assert_eq!([&view["secret_names"], &view["backends"], &user.get("/v1/runs").json()["items"]], [&json!([]); 3]);
    assert!(!has_note(&user));
}
