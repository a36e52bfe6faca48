use super::{export, lines, serve};
use crate::support::*;

/// These members of each entry of a kind.
fn recorded(cordon: &Cordon, event: &str, members: &[&str]) -> Vec<String> {
    let show = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let entries = lines(&export(cordon)).into_iter().filter(|entry| entry["event"] == event);
    entries.map(|entry| members.iter().map(|member| show(&entry[member])).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn each_run_call_and_decision_names_who_caused_it() {
    let cordon = serve();
    let key = cordon.with_token(ADMIN).post("/v1/admin/tenants/acme/keys", json!({"subject": "ann"})).success().json();
    let ann = cordon.with_token(text(&key["token"]));
    let code = "await fx.echo({}); await fx.book({ item: 'seat' }); await fx.add({}).catch(() => {}); await fx.cancel({ id: '1' })";
    let run = ann.run_with(code, json!({"parent_call_id": "turn-7"}));
    let id = text(&run["id"]);
    cordon.with_token(APPROVER).post(&format!("/v1/runs/{id}/calls/4/decision"), json!({"approve": false})).success();
    ann.wait(&run);
    cordon.stop();

    let calls = [
        "1 fx.echo ok",
        "2 fx.book running",
        "2 fx.book ok",
        "3 fx.add invalid",
        "4 fx.cancel pending",
        "4 fx.cancel denied",
    ];
    assert_eq!(recorded(&cordon, "call", &["call", "tool", "status"]), calls);
    assert_eq!(recorded(&cordon, "run", &["status", "error"]), ["failed exception"]);
    let by_ann = format!("acme key:{} ann {id} turn-7", text(&key["id"]));
    for event in ["call", "run"] {
        let causes = recorded(&cordon, event, &["tenant", "actor", "subject", "run", "parent_call_id"]);
        assert!(causes.iter().all(|cause| *cause == by_ann), "{causes:?}");
    }
    assert_eq!(recorded(&cordon, "decision", &["run", "call", "decision"]), [format!("{id} 4 denied")]);
    assert_ne!(recorded(&cordon, "decision", &["actor"]), recorded(&cordon, "run", &["actor"]));
}

#[test]
fn changes_are_recorded_whichever_process_makes_them() {
    let cordon = serve();
    let admin = cordon.with_token(ADMIN);
    admin.put("/v1/admin/tenants/globex", json!({})).success();
    admin.put("/v1/admin/tenants/globex/secrets/TOKEN", json!({"value": "swordfish"})).success();
    cordon.cli(&["keys", "issue", "--tenant", "acme"]).success();
    admin.delete("/v1/admin/tenants/globex").success();
    cordon.stop();

    let changes = recorded(&cordon, "change", &["actor", "tenant", "change"]);
    for change in
        ["admin globex tenant.put", "admin globex secret.put", "admin globex tenant.erase", "cli acme key.issue"]
    {
        assert!(changes.iter().any(|recorded| recorded == change), "no {change} in {changes:?}");
    }
    assert!(!export(&cordon).contains("swordfish"));
    assert_contains(&cordon.cli(&["audit", "verify"]).success().stdout, "in 2 chains");
}

#[test]
fn content_appears_only_as_keyed_hashes_and_so_outlives_erasure() {
    let code = "console.log('confidential'); return await fx.echo({ note: 'confidential' })";
    let hashes_of_a_service = || {
        let cordon = serve();
        let ann = cordon.with_header("cordon-subject", "ann");
        ann.value(code);
        ann.value(code);
        cordon.delete("/v1/subjects/ann").success();
        for file in ["data/cordon.db", "data/cordon.db-wal"] {
            assert!(
                !String::from_utf8_lossy(&std::fs::read(cordon.path(file)).unwrap()).contains("confidential"),
                "{file}"
            );
        }
        let export = export(&cordon);
        assert!(!export.contains("confidential") && !export.contains(ACME));
        cordon.cli(&["audit", "verify"]).success();
        [
            recorded(&cordon, "run", &["code"]),
            recorded(&cordon, "call", &["arguments"]),
            recorded(&cordon, "call", &["result"]),
        ]
    };
    for (ours, theirs) in hashes_of_a_service().into_iter().zip(hashes_of_a_service()) {
        assert_eq!((ours.len(), &ours[0]), (2, &ours[1]));
        assert_ne!(ours[0], theirs[0]);
    }
}

#[test]
fn the_same_content_has_another_hash_for_each_tenant() {
    let cordon = Cordon::serve(fixture() + &tenant() + &tenant_with("rival", RIVAL, &["*"]));
    for token in [ACME, RIVAL] {
        let client = cordon.with_token(token);
        client.value_with("store('salary', await fx.echo({ salary: 91000 }))", json!({"session": "chat"}));
        client.delete("/v1/sessions/chat").success();
    }
    for (event, member) in [("run", "code"), ("call", "arguments"), ("call", "result"), ("change", "target")] {
        let hashes = recorded(&cordon, event, &[member]);
        assert!(hashes.len() == 2 && hashes[0] != hashes[1], "{member}: {hashes:?}");
    }
}

#[test]
fn the_log_says_what_a_key_or_a_reloaded_tenant_may_do() {
    let cordon = serve();
    let scope = json!({"role": "approve", "allow": ["fx.add"], "subject": "ann"});
    cordon.with_token(ADMIN).post("/v1/admin/tenants/acme/keys", scope).success();
    let config = std::fs::read_to_string(cordon.path("cordon.toml")).unwrap();
    for (reloads, config) in [(1, config.clone()), (2, config.replace(ACME, RIVAL) + "deny = ['fx.book']")] {
        cordon.configure(config);
        cordon.signal(Signal::HUP);
        eventually(|| cordon.stderr().matches("reloaded the config").count() == reloads);
    }

    let export = export(&cordon);
    let changes: Vec<_> = lines(&export).into_iter().filter(|entry| entry["event"] == "change").collect();
    let [issued, reloaded] = &changes[..] else { panic!("{changes:?}") };
    assert_eq!(issued["grants"], json!({"role": "approve", "subject": "ann", "expires_at": null, "allow": ["fx.add"]}));
    assert_eq!([&reloaded["actor"], &reloaded["change"], &reloaded["tenant"]], ["config", "config.reload", "acme"]);
    assert_eq!(reloaded["grants"]["changed"], json!(["deny", "tokens"]));
    assert_eq!(reloaded["grants"]["policy"]["deny"], json!(["fx.book"]));
    assert!(!export.contains(RIVAL));
}

#[test]
fn refusals_are_counted_and_folded() {
    let cordon = serve();
    let actor = cordon.get("/v1/whoami").json()["actor"].take();
    for n in 0..50 {
        cordon.get(&format!("/v1/admin/tenants/guess{n}")).refused(403, "forbidden");
    }
    cordon.stop();
    let entries: Vec<_> = lines(&export(&cordon)).into_iter().filter(|entry| entry["event"] == "refusal").collect();
    assert!(entries.iter().all(|entry| entry["actor"] == actor && entry["request"] == "GET /v1/admin/tenants/{name}"));
    assert_eq!(entries.iter().flat_map(|entry| entry["count"].as_u64()).sum::<u64>(), 50);
    assert!(entries.len() < 10, "{entries:?}");
}

#[test]
fn a_decision_has_the_hash_of_what_is_then_sent() {
    let cordon = serve();
    let run = cordon.run("await fx.cancel({ id: '1' })");
    let path = format!("/v1/runs/{}/calls/1/decision", text(&run["id"]));
    cordon.with_token(APPROVER).post(&path, json!({"approve": true})).success();
    cordon.wait(&run);
    let [approved] = &recorded(&cordon, "decision", &["arguments"])[..] else { panic!("not one decision") };
    assert!(recorded(&cordon, "call", &["status", "arguments"]).contains(&format!("running {approved}")));
}

#[test]
fn a_run_that_ends_on_a_tool_that_is_not_granted_names_it() {
    let backends = fixture() + &Fixture::default().table("pay-roll");
    let cordon = Cordon::serve(backends + &tenant_with("acme", ACME, &["fx.echo"]));
    let cases = [
        ("await fx.book({})", "fx.book"),
        ("await tools['pay-roll'].cancel({})", "pay-roll.cancel"),
        ("await pay_roll.cancel({ id: 'private' })", "pay_roll.cancel"),
        ("if (!fx.book) null.x", "null"),
        ("privateName.length", "null"),
    ];
    cases.iter().for_each(|(code, _)| drop(cordon.error(code)));
    cordon.stop();
    assert_eq!(recorded(&cordon, "run", &["unknown_tool"]), cases.map(|(_, tool)| tool));
}

#[test]
fn whatever_a_tenant_causes_counts_against_its_quota_and_nothing_that_the_admin_does() {
    let config = format!("[server]\nadmin_token = '{ADMIN}'\n{}{}audit_entries_per_day = 8\n", fixture(), tenant());
    let cordon = Cordon::serve(config);
    for _ in 0..10 {
        cordon.with_token(ADMIN).post("/v1/admin/tenants/acme/keys", json!({})).success();
    }
    let undo = format!("/v1/runs/{}/undo", text(&cordon.run("await fx.book({})")["id"]));
    cordon.get("/v1/admin/tenants").refused(403, "forbidden");
    cordon.delete("/v1/subjects/ann").success();
    let statuses = [(); 5].map(|()| cordon.post(&undo, json!({})).status);
    assert_eq!(statuses, [200, 200, 200, 429, 429]);
    cordon.post("/v1/runs", json!({"code": "1"})).refused(429, "quota_exceeded");
}

#[test]
fn a_run_counts_against_the_quota_from_when_it_is_accepted() {
    let cordon = Cordon::serve(tenant() + "audit_entries_per_day = 3\n[limits]\ntimeout_ms = 600_000\n");
    let request = json!({"code": "await new Promise((resolve) => setTimeout(resolve, 500_000))", "wait": false});
    assert_eq!([(); 4].map(|()| cordon.post("/v1/runs", request.clone()).status), [202, 202, 202, 429]);
}

fn with_quota(entries: usize, rest: &str) -> Cordon {
    let policy = format!("approve = ['fx.cancel']\napprover_tokens = ['{APPROVER}']\n");
    Cordon::serve(format!("{}{}{policy}audit_entries_per_day = {entries}\n{rest}", fixture(), tenant()))
}

fn entries_of_tenant(cordon: &Cordon) -> usize {
    cordon.stop();
    lines(&export(cordon)).iter().filter(|entry| entry["tenant"] == "acme" && entry["actor"] != "config").count()
}

#[test]
fn no_kind_of_call_takes_a_run_past_the_quota() {
    for call in ["fx.echo({})", "fx.book({})", "fx.add({})", "artifacts.put('a.txt', 'a')"] {
        let cordon = with_quota(10, "");
        let error = cordon.error(&format!("for (let n = 0; n < 50; n++) await {call}.catch(() => {{}})"));
        assert_eq!(error["kind"], "output_limit", "{call}");
        assert_contains(text(&error["message"]), "10 audit entries");
        assert_eq!(entries_of_tenant(&cordon), 10, "{call}");
    }
    let cordon = with_quota(10, "[limits]\ntool_calls = 1\n");
    cordon.value("for (let n = 0; n < 50; n++) await fx.echo({}).catch(() => {})");
    assert_eq!(entries_of_tenant(&cordon), 10);
}

#[test]
fn a_paused_run_keeps_its_entries_and_one_for_its_answer() {
    let cordon = with_quota(6, "");
    let paused = cordon.run("await fx.cancel({ id: '1' })");
    assert_eq!([(); 3].map(|()| cordon.post("/v1/runs", json!({"code": "1"})).status), [200, 200, 429]);
    let decision = format!("/v1/runs/{}/calls/1/decision", text(&paused["id"]));
    cordon.with_token(APPROVER).post(&decision, json!({"approve": true})).success();
    assert_eq!(statuses(&cordon.wait(&paused)), ["not_sent"]);
    assert_eq!((cordon.received("cancel").len(), entries_of_tenant(&cordon)), (0, 6));
}

#[test]
fn a_run_that_the_quota_stops_is_still_undone_and_recorded() {
    let undo = "[backends.fx.tools.book]\nundo = { tool = 'cancel', arguments = { id = '/result/id' } }\n";
    let cordon = with_quota(3, undo);
    let run = cordon.run_with("await fx.book({}); await fx.echo({})", json!({"on_failure": "undo"}));
    assert_eq!((&run["error"]["kind"], statuses(&run)), (&json!("output_limit"), vec!["ok", "ok"]));
    assert_eq!((cordon.received("cancel").len(), entries_of_tenant(&cordon)), (1, 5));
}

#[test]
fn applying_a_plan_past_the_quota_records_nothing() {
    let cordon = with_quota(2, "");
    let apply =
        format!("/v1/runs/{}/apply", text(&cordon.run_with("await fx.book({})", json!({"preview": true}))["id"]));
    (0..3).for_each(|_| drop(cordon.post(&apply, json!({})).refused(429, "quota_exceeded")));
    assert_eq!(entries_of_tenant(&cordon), 2);
}

#[test]
fn a_large_result_is_hashed_as_any_other_content() {
    let cordon = serve();
    cordon.value("await fx.echo({ text: 'x'.repeat(2e6) }); return 1");
    cordon.stop();
    assert_eq!(recorded(&cordon, "call", &["result"]), recorded(&cordon, "call", &["arguments"]));
}
