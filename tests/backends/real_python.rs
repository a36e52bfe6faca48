//! A server on the official Python SDK. `tests/suites/mcp-python/run` installs it and runs these tests.

use std::process::Command;

use super::*;

const PYTHON: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suites/mcp-python/.venv/bin/python");
const SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suites/mcp-python/server.py");

fn exercise(cordon: &Cordon, revision: &str) {
    let code = "return [await py.revision(), await py.forecast({ city: '深圳' }), String((await py.double({ n: 10n ** 25n })).result),
                        await py.rows(), await py.nothing(), (await py.picture())[0].mimeType]";
    let forecast = json!({"city": "深圳", "degrees": 21.5});
    let expected = json!([revision, forecast, "20000000000000000000000000", [{"n": 0}, {"n": 1}], null, "image/png"]);
    assert_eq!(cordon.value(code), expected);
    assert_fails(cordon, "py.fail()", "tool_error error", "sold out");

    assert_eq!(cordon.value("const wait = py.linger(); while (await py.lingering() !== 'yes'); return 1"), 1);
    eventually(|| cordon.value("return py.lingering()") == "no");
    eventually(|| cordon.run("await py.grow(); await py.grown()")["status"] == "completed");
}

fn over_http(options: &[&str], revision: &str) {
    let server = Served::start(Command::new(PYTHON).args([SERVER, "--http"]).args(options));
    exercise(
        &Cordon::serve(mcp_table("py", "url", json!(format!("http://127.0.0.1:{}/mcp", server.port))) + &tenant()),
        revision,
    );
}

#[test]
#[ignore = "needs Python"]
fn over_stdio_with_a_handshake() {
    exercise(&Cordon::serve(mcp_table("py", "command", json!([PYTHON, SERVER])) + &tenant()), "2025-11-25");
}

#[test]
#[ignore = "needs Python"]
fn over_stdio_with_no_handshake() {
    exercise(
        &Cordon::serve(mcp_table("py", "command", json!([PYTHON, SERVER, "--no-handshake"])) + &tenant()),
        "2026-07-28",
    );
}

#[test]
#[ignore = "needs Python"]
fn over_http_with_a_handshake() {
    over_http(&[], "2025-11-25");
}

#[test]
#[ignore = "needs Python"]
fn over_http_with_no_handshake() {
    over_http(&["--no-handshake"], "2026-07-28");
}

#[test]
#[ignore = "needs Python"]
fn over_tls_only_with_its_authority() {
    let cordon = Cordon::new("");
    let server = Served::start(Command::new(PYTHON).args([SERVER, "--http", "--tls"]).arg(cordon.dir()));
    let table = |name| mcp_table(name, "url", json!(format!("https://127.0.0.1:{}/mcp", server.port)));
    cordon.configure(table("stranger") + &table("py") + "ca_file = \"certificate.pem\"\n" + &tenant());
    cordon.start();
    assert_eq!(cordon.value("return py.double({ n: 2 })"), json!({"result": 4}));
    assert_fails(&cordon, "tools.stranger.double({ n: 2 })", "unavailable not_sent", "certificate");
}
