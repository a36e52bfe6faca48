use crate::support::*;

#[test]
fn with_no_config_it_prints_tokens_that_outlast_a_reload() {
    let cordon = Cordon::unconfigured();
    cordon.start();
    let after = |label: &str| eventually_some(|| Some(cordon.stdout().split_once(label)?.1.get(..48)?.to_owned()));
    let (user, admin) = (cordon.with_token(&after("Bearer ")), cordon.with_token(&after("admin token  ")));
    cordon.anonymous().get("/v1/tools").refused(401, "unauthenticated");
    admin.get("/metrics").success();
    cordon.signal(Signal::HUP);
    eventually(|| cordon.stderr().contains("reloaded the config"));
    assert_eq!(user.value("typeof rideclaw.flight.search"), "function");
}

#[test]
fn logs_are_json_lines_and_an_ordinary_run_adds_none() {
    let cordon = Cordon::serve(tenant());
    let before = cordon.stderr();
    cordon.value("console.log('x')");
    cordon.error("null.x");
    assert_eq!(cordon.stderr(), before);
    assert!(cordon.stop().success());
    let last: Value = serde_json::from_str(cordon.stderr().lines().last().unwrap()).unwrap();
    assert_eq!((text(&last["level"]), text(&last["message"])), ("INFO", "stopped"));
}

#[test]
fn a_bad_reload_is_logged_without_its_secrets_and_changes_nothing() {
    let cordon = Cordon::serve(tenant());
    cordon.configure(format!("[tenants.rival]\ntokens = \"{RIVAL}\"\n"));
    cordon.signal(Signal::HUP);
    eventually(|| cordon.stderr().contains("cordon.toml:2: `tenants.rival.tokens`: must be a list"));
    assert!(!cordon.stderr().contains(RIVAL));
    assert_eq!(cordon.value("1"), 1);
}

#[test]
fn a_port_that_is_taken_is_named() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let failed = Cordon::unconfigured().cli(&["serve", "--listen", &address]);
    assert_eq!(failed.code, 1);
    assert_contains(&failed.stderr, &format!("cannot listen on {address}"));
}
