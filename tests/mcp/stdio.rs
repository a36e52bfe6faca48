//! `cordon mcp`.

use std::fmt::Display;
use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use super::*;

/// Dropping it closes the server's stdin, which ends it.
struct Session {
    server: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Session {
    fn open(cordon: &Cordon) -> Self {
        let mut server = cordon.command(&["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { lines: BufReader::new(server.stdout.take().unwrap()).lines(), server }
    }

    fn send(&mut self, message: impl Display) {
        self.server.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    fn receive(&mut self) -> Value {
        self.lines.next().expect("the server is alive").unwrap().parse().expect("stdout holds only the protocol")
    }

    fn ask(&mut self, message: impl Display) -> Value {
        self.send(message);
        self.receive()
    }
}

#[test]
fn it_serves_the_sample_with_no_config_and_ends_with_its_input() {
    let cordon = Cordon::unconfigured();
    let mut session = Session::open(&cordon);
    assert_eq!(session.ask(initialize("2025-06-18"))["result"]["protocolVersion"], "2025-06-18");
    session.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    assert_contains(&session.ask(request("tools/list", json!({}))).to_string(), "Namespaces: rideclaw");
    let ran = session.ask(tool_call("run_code", json!({"code": "console.log('noise'); 'x'.repeat(50_000)"})));
    let page =
        session.ask(tool_call("get_run", json!({"id": ran["result"]["structuredContent"]["id"], "offset": 49_998})));
    assert_eq!(page["result"]["content"][0]["text"], "xx\n\nLogs:\nnoise");
    assert!(session.server.wait().unwrap().success());
    assert!(session.lines.next().is_none());
}

#[test]
fn a_bad_line_is_answered_and_the_next_one_is_served() {
    let cordon = Cordon::unconfigured();
    let mut session = Session::open(&cordon);
    assert_eq!(session.ask("{oops")["error"]["code"], -32700);
    assert_eq!(session.ask(r#"{"jsonrpc":"2.0","id":9}"#)["id"], 9);
    assert_contains(text(&session.ask(" ".repeat(17 << 20))["error"]["message"]), "16 MiB");
    session.send("\r");
    assert_eq!(session.ask(tool_call("run_code", json!({"code": "1 + 1"})))["result"]["structuredContent"]["value"], 2);
}

#[test]
fn it_reports_progress_and_takes_a_cancellation() {
    let cordon = Cordon::new(fixture() + &tenant());
    let mut session = Session::open(&cordon);
    let mut message = tool_call("run_code", json!({"code": "await fx.sleep({until: 'never'})"}));
    message["params"]["_meta"] = json!({"progressToken": 5});
    assert_eq!(session.ask(message)["params"]["progressToken"], 5);
    eventually(|| cordon.received("sleep").len() == 1);
    session.send(cancellation(1));
    eventually(|| cordon.received("notifications/cancelled").len() == 1);
}
