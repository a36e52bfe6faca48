//! A run's routes: its statuses, lists, output and answers.

use super::{path_of, with_ask};
use crate::support::*;

#[test]
fn a_run_is_202_until_it_ends_and_then_200() {
    let cordon = shared();
    let run = cordon.run_with("return tools.client.ask({})", with_ask());
    let paused = cordon.get(&path_of(&run, ""));
    assert_eq!((paused.status, &paused.json()["status"]), (202, &json!("paused")));

    cordon.post(&path_of(&run, "/calls/1/result"), json!({"value": "yes"})).success();
    let ended = cordon.get(&path_of(&run, "?wait_ms=18446744073709551615"));
    assert_eq!((ended.status, &ended.json()["value"]), (200, &json!("yes")));
    assert_eq!(ended.header("content-length"), ended.text.len().to_string());
}

#[test]
fn a_result_is_a_value_or_an_error_and_null_is_a_value() {
    let cordon = shared();
    let code = "return Promise.all([1, 2].map(() => tools.client.ask({}).catch((error) => error.message)))";
    let run = cordon.run_with(code, with_ask());
    let answer = |call: u32, body| cordon.post(&path_of(&run, &format!("/calls/{call}/result")), body);
    answer(1, json!({})).refused(400, "invalid_request");
    answer(1, json!({"value": 1, "error": "both"})).refused(400, "invalid_request");
    answer(1, json!({"value": null})).success();
    answer(2, json!({"error": "nobody is home"})).success();
    let value = cordon.wait(&run)["value"].take();
    assert_eq!(value[0], Value::Null);
    assert_contains(text(&value[1]), "nobody is home");
}

#[test]
fn runs_are_listed_newest_first_in_pages() {
    let user = shared().with_header("cordon-subject", "lists-runs");
    let mut made: Vec<_> = ["1", "null.x", "3", "4", "5"].iter().map(|code| user.run(code)["id"].take()).collect();
    made.reverse();

    let (mut listed, mut cursor) = (Vec::new(), json!(""));
    while let Some(from) = cursor.as_str() {
        let mut page = user.get(&format!("/v1/runs?limit=2&cursor={from}")).success().json();
        assert!(items(&page["items"]).len() <= 2);
        listed.extend(items(&page["items"]).iter().map(|run| run["id"].clone()));
        cursor = page["next_cursor"].take();
    }
    assert_eq!(listed, made);

    let failed = user.get("/v1/runs?status=failed").json();
    assert_eq!(items(&failed["items"]).iter().map(|run| &run["id"]).collect::<Vec<_>>(), [&made[3]]);
}

#[test]
fn the_output_route_has_what_the_budget_cut() {
    let cordon = shared();
    let run = cordon.run_with("console.log('l'); text('t'); return 'v'.repeat(5000)", json!({"max_output_tokens": 50}));
    assert_eq!(run["truncated"], true);
    let whole = cordon.get(&path_of(&run, "/output")).success().json();
    assert_eq!(whole["value"], "v".repeat(5000));
    assert_eq!((&whole["logs"][0]["message"], &whole["output"][0]["text"]), (&json!("l"), &json!("t")));
}

#[test]
fn cancelling_needs_no_body() {
    let cordon = shared();
    let run = cordon.run_with("await new Promise((done) => setTimeout(done, 25_000))", json!({"wait": false}));
    cordon.request("POST", &path_of(&run, "/cancel")).send().success();
    assert_eq!(cordon.wait(&run)["status"], "cancelled");
}

#[test]
fn an_idempotency_key_stands_for_one_body_of_one_subject() {
    let keyed = shared().with_header("idempotency-key", "rest-order-17");
    let first = keyed.run("return Math.random()");
    assert_eq!(keyed.run("return Math.random()")["id"], first["id"]);
    keyed.post("/v1/runs", json!({"code": "return 2"})).refused(422, "idempotency_mismatch");
    assert_ne!(keyed.with_header("cordon-subject", "other").run("return Math.random()")["id"], first["id"]);
}

#[test]
fn a_refusal_for_load_says_when_to_come_back() {
    let cordon = Cordon::serve(tenant() + "runs_per_second = 0.001\n");
    cordon.value("1");
    let reply = cordon.post("/v1/runs", json!({"code": "1"}));
    reply.refused(429, "rate_limited");
    assert!(reply.header("retry-after").parse::<u32>().is_ok());
}

#[test]
fn the_boundary_is_what_the_command_prints() {
    assert_eq!(shared().get("/v1/boundary").json(), shared().cli(&["boundary", "--json"]).json());
}
