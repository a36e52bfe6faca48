//! Each limit ends one run with its own error, and costs the next run nothing.

use crate::support::*;

#[track_caller]
fn fails_as(kind: &str, code: &str, limits: Value) -> Value {
    let run = shared().run_with(&format!("console.log('kept'); {code}"), json!({"limits": limits}));
    assert_eq!((&run["status"], &run["error"]["kind"]), (&json!("failed"), &json!(kind)), "{:.600}", run.to_string());
    assert_eq!(shared().value("return 1"), 1);
    run
}

#[test]
fn the_deadline_stops_whatever_the_script_is_doing() {
    for code in [
        "for (;;) try { for (;;); } catch {}",
        "for (;;) await 0",
        "/^(x+x+)+y/.test('x'.repeat(80))",
        "await new Promise((done) => setTimeout(done, 1e9))",
        "await fx.sleep({ ms: 60000 })",
    ] {
        assert_contains(text(&fails_as("timeout", code, json!({"timeout_ms": 200}))["error"]["message"]), "200 ms");
    }
}

#[test]
fn fuel_cannot_be_caught() {
    let run = fails_as("fuel", "try { for (;;); } finally { return 1 }", json!({"fuel": 30_000_000}));
    assert_eq!((&run["usage"]["fuel"], &run["logs"][0]["message"]), (&json!(30_000_000), &json!("kept")));
}

#[test]
fn memory_stops_at_the_cap() {
    let run = fails_as("memory", "const all = []; for (;;) all.push(new ArrayBuffer(4 << 20))", json!({}));
    let peak = run["usage"]["peak_memory_bytes"].as_u64().unwrap();
    assert!((200 << 20..=256 << 20).contains(&peak), "{peak}");
    fails_as("memory", "new ArrayBuffer(64 << 20)", json!({"memory_mb": 48}));
}

#[test]
fn endless_recursion_and_endless_waits_say_what_they_are() {
    fails_as("stack", "(function dive() { return 1 + dive() })()", json!({}));
    fails_as("stalled", "await new Promise(() => {})", json!({}));
}

#[test]
fn output_has_a_limit_in_items_and_in_characters() {
    let run = fails_as("output_limit", "for (;;) text('')", json!({}));
    assert_eq!(items(&run["output"]).len(), 99_999);
    fails_as("output_limit", "text('x'.repeat(9e6)); return 'x'.repeat(9e6)", json!({}));
    fails_as("output_limit", "let deep = []; for (let i = 0; i < 200; i++) deep = [deep]; return deep", json!({}));
}

#[test]
fn a_call_past_the_limit_is_neither_listed_nor_sent() {
    let cordon = Cordon::serve(fixture() + &tenant());
    let code = "return (await Promise.allSettled([1, 2, 3].map((n) => fx.echo({ n })))).map((end) => end.reason?.code)";
    let run = cordon.run_with(code, json!({"limits": {"tool_calls": 2}}));
    assert_eq!((&run["value"], statuses(&run)), (&json!([null, null, "call_limit"]), vec!["ok", "ok"]));
    assert_eq!(cordon.received("echo").len(), 2);
}

#[test]
fn arguments_may_nest_128_deep() {
    let cordon = Cordon::serve("[backends.m]\nkind = 'mock'\ntools.take.result = 1\n".to_owned() + &tenant());
    let code = "const nested = (depth) => (depth ? { in: nested(depth - 1) } : 0);
                for (const depth of [128, 129]) await m.take(nested(depth)).catch(() => {})";
    assert_eq!(statuses(&cordon.run(code)), ["ok", "invalid"]);
}

#[test]
fn results_have_a_limit_each_and_in_all_and_so_has_the_journal() {
    let mock =
        "[backends.m]\nkind = 'mock'\ntools.large.result_file = 'large.json'\ntools.huge.result_file = 'huge.json'\n";
    let cordon = Cordon::new("[pool]\nmemory_mb = 1024\n".to_owned() + mock + &fixture() + &tenant());
    // Space costs the guest nothing to hold, and counts like any other byte.
    cordon.write("large.json", format!("[{}]", " ".repeat((16 << 20) - 2)));
    cordon.write("huge.json", format!("[{}]", " ".repeat((16 << 20) - 1)));
    cordon.start();
    // The arguments of a write are journalled even if they are invalid, and then nothing goes to disk.
    let code = "const code = (call) => call.then(() => null, (error) => error.code);
                text(await code(m.huge()));
                let n = 0;
                while (n < 20 && !(await code(m.large()))) n++;
                text(`${n} ${await code(m.large())}`);
                for (const filler = 'x'.repeat((4 << 20) - 4); ; ) await code(fx.book([filler]))";
    let run = cordon.run_with(code, json!({"limits": {"timeout_ms": 120_000, "tool_calls": 60}}));
    assert_eq!([&run["output"][0]["text"], &run["output"][1]["text"]], ["too_large", "16 too_large"]);
    assert_eq!((&run["error"]["kind"], items(&run["calls"]).len()), (&json!("memory"), 19 + 32));
    assert_contains(text(&run["error"]["message"]), "384 MiB");
}

#[test]
fn a_request_cannot_raise_what_the_operator_set() {
    let cordon = Cordon::serve(fixture() + &tenant() + "limits = { tool_calls = 1 }\n");
    let run = cordon.run_with("await fx.echo(); await fx.echo()", json!({"limits": {"tool_calls": 50}}));
    assert_eq!(run["error"]["code"], "call_limit");
    assert_contains(text(&run["warnings"][0]), "tool_calls was lowered from 50 to 1");
}

#[test]
fn the_options_line_sets_limits_and_a_bad_one_runs_nothing() {
    assert_eq!(shared().error("// @options: {\"timeout_ms\": 100}\nfor (;;);")["kind"], "timeout");
    let run = shared().run("// @options: {\"fuel\": 1}\nawait fx.echo()");
    assert_eq!((&run["error"]["kind"], &run["error"]["line"], statuses(&run).len()), (&json!("syntax"), &json!(1), 0));
}

#[test]
fn code_has_a_limit_in_bytes() {
    assert_eq!(shared().value(&format!("return 1{}", " ".repeat((1 << 20) - 8))), 1);
    shared().post("/v1/runs", json!({"code": " ".repeat((1 << 20) + 1)})).refused(413, "too_large");
}
