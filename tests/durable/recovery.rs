//! What is left after SIGKILL.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{decide, guarded, route};
use crate::support::*;

#[test]
fn a_background_run_goes_on_and_repeats_only_the_read_that_was_cut_off() {
    let cordon = Cordon::serve(guarded(""));
    let code = "const mark = crypto.randomUUID(); console.log(mark);
                const { id } = await fx.book({ item: mark }); await fx.sleep({ until: 'go' }); return [id, mark]";
    let run = cordon.run_with(code, json!({"wait": false}));
    eventually(|| !cordon.received("sleep").is_empty());
    cordon.restart();
    cordon.write("go", "");
    let ended = cordon.wait(&run);
    assert_eq!(ended["value"], json!(["b1", cordon.received("book")[0]["item"]]));
    assert_eq!(
        (cordon.received("book").len(), items(&ended["logs"]).len(), statuses(&ended)),
        (1, 1, vec!["ok", "ok"])
    );
}

#[test]
fn a_write_that_was_cut_off_is_unknown_and_earlier_ones_can_be_undone() {
    let undo = "tools.book.undo = { tool = 'cancel', arguments = { id = '/result/id' } }\n";
    let cordon = Cordon::serve(fixture() + undo + &tenant());
    let code = "await fx.book({}); await fx.book({ until: 'never' }); await fx.book({})";
    let run = cordon.run_with(code, json!({"wait": false, "on_failure": "undo"}));
    eventually(|| cordon.received("book").len() == 2);
    cordon.restart();
    let ended = cordon.wait(&run);
    assert_eq!((&ended["error"]["kind"], statuses(&ended)), (&json!("interrupted"), vec!["ok", "unknown", "ok"]));
    assert_contains(text(&ended["warnings"][0]), "call 2 to fx.book was not undone");
    assert_eq!((cordon.received("book").len(), cordon.received("cancel")), (2, vec![json!({"id": "b1"})]));
}

#[test]
fn a_run_whose_caller_is_gone_ends_with_its_writes_on_record() {
    let cordon = Cordon::serve(guarded(""));
    let code = "await fx.book({ item: 'tea' }); await fx.sleep({ until: 'never' }); await fx.book({})";
    let _waiting = cordon.request("POST", "/v1/runs").json(json!({"code": code})).connect();
    eventually(|| !cordon.received("sleep").is_empty());
    cordon.restart();
    let ended = cordon.wait(&cordon.get("/v1/runs").json()["items"][0]);
    assert_eq!((&ended["error"]["kind"], &ended["calls"][0]["result"]["item"]), (&json!("interrupted"), &json!("tea")));
    assert_eq!(cordon.received("book").len(), 1);
}

#[test]
fn a_decision_that_was_acknowledged_is_not_lost() {
    let cordon = Cordon::serve("[pool]\nworkers = 1\n".to_owned() + &guarded(""));
    let run =
        cordon.run_with("store('seen', 1); return (await fx.cancel({ id: 7 })).cancelled", json!({"session": "s"}));
    cordon.run_with("await fx.sleep({ until: 'go' })", json!({"wait": false}));
    eventually(|| !cordon.received("sleep").is_empty());
    let decided = decide(&cordon, &run, 1, true).success().json();
    assert_eq!((&decided["status"], statuses(&decided)), (&json!("queued"), vec!["running"]));
    cordon.restart();
    cordon.write("go", "");
    assert_eq!(cordon.wait(&run)["value"], 7);
    assert_eq!(cordon.value_with("return load('seen')", json!({"session": "s"})), 1);
}

#[test]
fn a_webhook_that_was_down_is_told_after_a_restart() {
    let is_up = Arc::new(AtomicBool::new(false));
    let answers = is_up.clone();
    let web = Web::start(move |_| Answer::status(if answers.load(Ordering::SeqCst) { 204 } else { 503 }));
    let with_webhook = |path| guarded(&format!("webhook = '{}'\n", web.url(path)));
    let cordon = Cordon::serve(with_webhook("/before"));
    let run = cordon.run("await fx.cancel({})");
    decide(&cordon, &run, 1, true).success();
    cordon.wait(&run);
    cordon.kill();
    is_up.store(true, Ordering::SeqCst);
    cordon.configure(with_webhook("/after"));
    cordon.start();
    let was_told = |event| web.seen_at("/after").iter().any(|told| told.json()["event"] == event);
    eventually(|| was_told("run.paused") && was_told("run.ended"));
}

#[test]
fn an_idempotency_key_runs_once_whoever_races_or_hangs_up() {
    let cordon = Cordon::serve(guarded(""));
    let (keyed, body) =
        (cordon.with_header("idempotency-key", "once"), json!({"code": "return fx.book({ until: 'go' })"}));
    let impatient = keyed.request("POST", "/v1/runs").json(body.clone()).connect();
    eventually(|| !cordon.received("book").is_empty());
    drop(impatient);
    let runs = std::thread::scope(|scope| {
        let racers = [0; 4].map(|_| scope.spawn(|| keyed.post("/v1/runs", body.clone()).success().json()));
        cordon.write("go", "");
        racers.map(|racer| racer.join().unwrap())
    });
    cordon.restart();
    let again = keyed.post("/v1/runs", body.clone()).json();
    assert!(runs.iter().all(|run| run["id"] == again["id"] && run["value"]["id"] == "b1"), "{runs:?}");
    keyed.post("/v1/runs", json!({"code": "2"})).refused(422, "idempotency_mismatch");
    assert_eq!(cordon.received("book").len(), 1);
    assert_ne!(keyed.with_header("cordon-subject", "other").post("/v1/runs", body).json()["id"], again["id"]);
}

#[test]
fn an_erased_run_cannot_be_resumed() {
    let cordon = Cordon::serve(guarded(""));
    let run = cordon.run("await fx.cancel({})");
    cordon.delete(&route(&run, "")).success();
    decide(&cordon, &run, 1, true).refused(404, "not_found");
    assert_eq!((cordon.received("cancel").len(), &cordon.get("/v1/usage").json()["items"][0]["runs"]), (0, &json!(1)));
}
