//! Clients that are slow, idle or gone.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::LazyLock;
use std::time::Duration;

use crate::support::*;

static IMPATIENT: LazyLock<Cordon> =
    LazyLock::new(|| Cordon::serve("[server]\nconnection_timeout_ms = 1500\n".to_owned() + &tenant()));

fn send(cordon: &Cordon, bytes: &str) -> TcpStream {
    let mut stream = TcpStream::connect(("127.0.0.1", cordon.port())).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(bytes.as_bytes()).unwrap();
    stream
}

fn head(token: &str, rest: &str) -> String {
    format!("POST /v1/runs HTTP/1.1\r\nhost: cordon\r\nauthorization: Bearer {token}\r\n{rest}\r\n\r\n")
}

/// All that the service says before it closes the connection.
fn until_closed(mut stream: TcpStream) -> String {
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

#[test]
fn silent_unfinished_and_idle_connections_are_closed() {
    let openings = ["", "POST /v1/runs HTTP/1.1\r\nhost: cor", "GET /healthz HTTP/1.1\r\nhost: cordon\r\n\r\n"];
    let [silent, unfinished, idle] = openings.map(|opening| send(&IMPATIENT, opening)).map(until_closed);
    assert_eq!((silent.as_str(), unfinished.as_str()), ("", ""));
    assert_contains(&idle, "200 OK");
}

#[test]
fn a_body_that_trickles_is_408() {
    let stream = send(&IMPATIENT, &head(ACME, "content-length: 1000000"));
    let mut writer = stream.try_clone().unwrap();
    std::thread::spawn(move || eventually(|| writer.write_all(b" ").is_err()));
    assert_contains(&until_closed(stream), "request_timeout");
}

#[test]
fn a_run_may_outlast_the_connection_timeout() {
    assert_eq!(IMPATIENT.value("await new Promise((done) => setTimeout(done, 2000)); return 1"), 1);
}

#[test]
fn a_client_that_does_not_read_is_dropped() {
    let body = json!({"code": "return 'x'.repeat(16_000_000)"});
    let mut stream = IMPATIENT.request("POST", "/v1/runs").json(body).connect();
    stream.peek(&mut [0]).unwrap();
    // Writing is the only way to learn of the close without reading. It fails once the service has let go.
    stream.set_write_timeout(Some(Duration::from_secs(1))).unwrap();
    eventually(|| stream.write_all(b"\r\n").is_err());
}

#[test]
fn a_refusal_does_not_wait_for_the_body() {
    let answer = |token, length| until_closed(send(shared(), &head(token, &format!("content-length: {length}"))));
    assert_contains(&answer("wrong", 1000), "401 Unauthorized");
    assert_contains(&answer(ACME, 1_u64 << 40), "413 Payload Too Large");
}

#[test]
fn a_chunked_body_is_read_up_to_the_limit() {
    let chunked = |chunks: &[&str]| {
        let body: String =
            chunks.iter().chain(&[""]).map(|chunk| format!("{:x}\r\n{chunk}\r\n", chunk.len())).collect();
        until_closed(send(shared(), &(head(ACME, "connection: close\r\ntransfer-encoding: chunked") + &body)))
    };
    assert_contains(&chunked(&[r#"{"code": "#, &" ".repeat(100_000), r#""return 41 + 1"}"#]), r#""value":42"#);
    assert_contains(&chunked(&[&" ".repeat(16 << 20), "{}"]), "too_large");
}

#[test]
fn draining_closes_idle_connections_and_lets_answers_finish() {
    let cordon = Cordon::serve("[server]\nconnection_timeout_ms = 600_000\n".to_owned() + &fixture() + &tenant());
    let idle = send(&cordon, "");
    let busy =
        cordon.request("POST", "/v1/runs").json(json!({"code": "await fx.sleep({ until: 'go' }); 42"})).connect();
    eventually(|| !cordon.received("sleep").is_empty());

    cordon.signal(Signal::TERM);
    eventually(|| cordon.get("/readyz").status == 503);
    cordon.post("/v1/runs", json!({"code": "1"})).refused(503, "draining");
    cordon.get("/healthz").success();

    cordon.write("go", "");
    assert_contains(&until_closed(busy), r#""value":42"#);
    assert_eq!(until_closed(idle), "");
    assert!(cordon.exited().success());
}
