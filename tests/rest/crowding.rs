//! More connections, or more waiting requests of one tenant, than the service takes.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::{path_of, with_ask};
use crate::support::*;

#[test]
fn a_connection_past_the_cap_is_served_once_another_closes() {
    let cordon =
        Cordon::serve("[server]\nmax_connections = 2\nconnection_timeout_ms = 600_000\n".to_owned() + &tenant());
    let connect = || TcpStream::connect(("127.0.0.1", cordon.port())).unwrap();
    let (mut open, idle) = (connect(), connect());
    let mut late = cordon.request("POST", "/v1/runs").json(json!({"code": "return 'late'"})).connect();
    eventually(|| cordon.stderr().contains("max_connections are open"));

    let mut listed = String::new();
    write!(open, "GET /v1/runs HTTP/1.1\r\nhost: c\r\nauthorization: Bearer {ACME}\r\nconnection: close\r\n\r\n")
        .unwrap();
    open.read_to_string(&mut listed).unwrap();
    assert_contains(&listed, r#""items":[]"#);

    drop((open, idle));
    let mut answer = String::new();
    late.read_to_string(&mut answer).unwrap();
    assert_contains(&answer, r#""value":"late""#);
}

#[test]
fn a_tenant_that_holds_its_share_of_streams_may_wait_no_more_and_stops_nobody() {
    let tenants = tenant() + "approve = [\"fx.book\"]\n" + &tenant_with("rival", RIVAL, &["*"]);
    let cordon = Cordon::serve("[server]\nmax_connections = 8\n".to_owned() + &fixture() + &tenants);
    let paused = cordon.run_with("await tools.client.ask({})", with_ask());
    let streams = [(); 2].map(|()| cordon.request("GET", &path_of(&paused, "/events")).open().unwrap());
    assert!(streams.iter().all(|stream| stream.status() == 200));

    let (poll, one) = (path_of(&paused, "?wait_ms=1"), json!({"code": "1"}));
    for reply in [
        cordon.request("GET", &path_of(&paused, "/events")).send(),
        cordon.get(&poll),
        cordon.with_header("idempotency-key", "k").post("/v1/runs", one.clone()),
        cordon.post("/v1/blocks/run", one.clone()),
    ] {
        reply.refused(429, "rate_limited");
    }
    assert_contains(&text_of(&cordon.call_tool("/mcp", "get_run", json!({"id": paused["id"]}))), "rate_limited");
    assert_contains(&text_of(&cordon.call_tool("/mcp/codemode", "codemode", one)), "rate_limited");

    cordon.get(&path_of(&paused, "")).success();
    assert_eq!(cordon.value("return 1"), 1);
    let rival = cordon.with_token(RIVAL);
    rival.get(&path_of(&rival.run("1"), "/events")).success();

    drop(streams);
    eventually(|| cordon.get(&poll).status == 202);
}
