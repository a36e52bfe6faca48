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
