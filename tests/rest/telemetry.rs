//! Metrics and traces.

use std::collections::BTreeSet;

use crate::support::*;

#[test]
fn metrics_add_up_to_the_runs() {
    let cordon = Cordon::serve(format!("[server]\nadmin_token = \"{ADMIN}\"\n{}{}", fixture(), tenant()));
    let runs = [cordon.run("await fx.echo({}); await fx.echo({})"), cordon.run("await fx.fail({})")];
    let fuel: u64 = runs.iter().map(|run| run["usage"]["fuel"].as_u64().unwrap()).sum();
    cordon.anonymous().get("/v1/runs");

    let reply = cordon.with_token(ADMIN).get("/metrics").success();
    assert!(reply.header("content-type").starts_with("text/plain; version=0.0.4"));
    for line in [
        r#"cordon_runs_total{tenant="acme",status="completed"} 1"#,
        r#"cordon_run_failures_total{tenant="acme",kind="exception"} 1"#,
        r#"cordon_tool_calls_total{tenant="acme",status="ok"} 2"#,
        r#"cordon_run_duration_seconds_count{tenant="acme"} 2"#,
        &format!(r#"cordon_fuel_total{{tenant="acme"}} {fuel}"#),
        "cordon_unauthenticated_total 1",
    ] {
        assert_contains(&reply.text, &format!("\n{line}\n"));
    }
}

/// The length-delimited fields of one number in a protobuf message.
fn fields(mut message: &[u8], number: u64) -> Vec<&[u8]> {
    fn varint(bytes: &mut &[u8]) -> u64 {
        let length = bytes.iter().position(|byte| byte & 0x80 == 0).unwrap() + 1;
        bytes.split_off(..length).unwrap().iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f))
    }
    let mut found = Vec::new();
    while !message.is_empty() {
        let tag = varint(&mut message);
        let length = match tag & 7 {
            0 => message.iter().position(|byte| byte & 0x80 == 0).unwrap() + 1,
            1 => 8,
            2 => varint(&mut message) as usize,
            _ => 4,
        };
        let content = message.split_off(..length).unwrap();
        found.extend((tag >> 3 == number).then_some(content));
    }
    found
}

#[test]
fn a_run_and_its_calls_continue_the_callers_trace() {
    const TRACE: &str = "7d0b3f5a1c9e4d2b8a6f0e1c3b5d7f90";
    const CALLER: &str = "1a2b3c4d5e6f7081";
    let collector = Web::start(|_| Answer::status(200));
    let cordon = Cordon::new(fixture() + &tenant()).env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url(""));
    cordon.start();
    let code = "await fx.echo({ card: 'not-for-traces' }); await fx.add({ a: 1, b: 2 })";
    cordon.with_header("traceparent", &format!("00-{TRACE}-{CALLER}-01")).value(code);
    cordon.with_header("traceparent", &format!("00-{TRACE}-{CALLER}-00")).value("'not sampled'");
    cordon.stop();

    let exports = collector.seen_at("/v1/traces");
    assert!(exports.iter().all(|export| !export.text().contains("not-for-traces")));
    // In OTLP, a request's field 1 holds resources, their field 2 scopes, and their field 2 spans.
    let resources = exports.iter().flat_map(|export| fields(&export.body, 1));
    let spans: Vec<_> = resources.flat_map(|resource| fields(resource, 2)).flat_map(|scope| fields(scope, 2)).collect();
    let [trace, id, parent] = [1, 2, 4].map(|number| move |span: &[u8]| hex::encode(fields(span, number)[0]));
    let name = |span: &[u8]| String::from_utf8_lossy(fields(span, 5)[0]).into_owned();

    assert_eq!(spans.len(), 3);
    assert!(spans.iter().all(|span| trace(span) == TRACE));
    let run = id(spans.iter().find(|span| name(span) == "run").unwrap());
    let tree: BTreeSet<_> = spans.iter().map(|span| (name(span), parent(span))).collect();
    let expected = [("run", CALLER), ("call fx.echo", &run), ("call fx.add", &run)];
    assert_eq!(tree, expected.map(|(name, parent)| (name.to_owned(), parent.to_owned())).into());
}
