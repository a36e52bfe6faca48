//! Keeping, renewing and ending grants.

use std::thread;

use super::*;
use crate::crash::Cluster;

#[test]
fn each_account_has_an_mcp_session_of_its_own_which_ends_with_it() {
    let provider = Provider::start();
    let cordon = Cordon::serve(provider.discovered("cal", "subject") + &tenant());
    let (ann, bob) = (subject(&cordon, "ann"), subject(&cordon, "bob"));
    for (user, person) in [(&ann, "anna"), (&bob, "robert"), (&ann, "annie")] {
        connect(user, &provider, "cal", person);
        user.value("await cal.echo({}); await cal.echo({})");
    }
    let calls = provider.mcp.web.seen().into_iter().filter(|request| request.text().contains("tools/call"));
    let mut sessions: Vec<_> = calls.map(|call| call.header("mcp-session-id").to_owned()).collect();
    sessions.dedup();
    assert_eq!(sessions, ["session-0", "session-1", "session-2"]);
    assert_eq!(provider.state().callers, ["anna", "anna", "robert", "robert", "annie", "annie"]);
    ann.delete("/v1/connections/cal").success();
    let count = |user: &Client| items(&user.get("/v1/tools").json()["tools"]).len();
    assert_eq!([count(&ann), count(&cordon), count(&bob).min(1)], [0, 0, 1]);
}

#[test]
fn no_token_reaches_a_script_the_log_or_the_disk_and_each_change_is_audited() {
    let provider = Provider::start();
    let cordon = Cordon::serve(provider.configured("crm", "subject") + &tenant());
    let ann = subject(&cordon, "ann");
    connect(&ann, &provider, "crm", "anna");
    for _ in 0..2 {
        assert_eq!(ann.value_with("return crm.mirror({})", json!({"record": true})), "Bearer [redacted]");
        provider.state().access_tokens.clear();
    }
    provider.state().revoke_all();
    assert_eq!(waits_for(&ann.run(WHOAMI)), ["connection"]);
    let files = std::fs::read_dir(cordon.path("data")).unwrap().map(|entry| entry.unwrap().path());
    for file in files.filter(|path| path.is_file()).chain([cordon.path("stderr")]) {
        assert!(!String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains(Provider::TOKEN_PREFIX), "{file:?}");
    }
    ann.delete("/v1/connections/crm").success();
    let log = cordon.cli(&["audit", "export"]).success().stdout;
    ["connection.put", "connection.expire", "connection.delete"].iter().for_each(|it| assert_contains(&log, it));
}

#[test]
fn a_provider_that_is_down_fails_calls_and_costs_no_grant() {
    let provider = Provider::start();
    let cordon = Cordon::serve(provider.configured("crm", "tenant") + &tenant());
    cordon.put("/v1/connections/crm", provider.issue("anna")).success();
    provider.state().access_tokens.clear();
    provider.state().outage = Some(503);
    assert_contains(text(&cordon.error(WHOAMI)["message"]), "no OAuth token from its provider: it answered 503");
    provider.state().outage = None;
    assert_eq!((status(&cordon), cordon.value(WHOAMI)), ("connected".into(), json!("anna")));
}

#[test]
fn a_grant_does_not_follow_its_backends_name_to_another_server() {
    let (first, second) = (Provider::start(), Provider::start());
    let cordon = Cordon::serve(first.discovered("cal", "tenant") + &tenant());
    connect(&cordon, &first, "cal", "anna");
    cordon.configure(second.discovered("cal", "tenant") + &tenant());
    cordon.restart();
    assert_eq!((waits_for(&cordon.run("await cal.echo({})")), status(&cordon)), (vec!["connection"], "missing".into()));
    cordon.delete("/v1/connections/cal").success();
    assert!(second.mcp.web.seen().is_empty());
}

#[test]
fn a_grant_does_not_follow_an_http_backend_to_other_hosts() {
    let provider = Provider::start();
    let (authorize, token) = (provider.mcp.web.url("/authorize"), provider.mcp.web.url("/token"));
    let config = |hosts: &str| {
        let oauth = format!("per = 'tenant', authorize_url = '{authorize}', token_url = '{token}', client_id = 'app'");
        format!(
            "[backends.web]\nkind = 'http'\nhosts = [{hosts}]\nallow_private = ['127.0.0.1/32']\noauth = {{ {oauth} }}\n"
        ) + &tenant()
    };
    let cordon = Cordon::serve(config("'a.example', 'b.example'"));
    connect(&cordon, &provider, "web", "anna");
    for (hosts, expected) in [("'b.example', 'a.example'", "connected"), ("'a.example', 'c.example'", "missing")] {
        cordon.configure(config(hosts));
        cordon.restart();
        assert_eq!(status(&cordon), expected, "{hosts}");
    }
}

#[test]
fn given_tokens_are_checked_and_one_that_cannot_be_renewed_expires() {
    let provider = Provider::start();
    let cordon = Cordon::serve(provider.configured("crm", "tenant") + &tenant());
    let put = |tokens: Value| cordon.put("/v1/connections/crm", tokens).status;
    let bad = [
        json!({}),
        json!({"access_token": " "}),
        json!({"access_token": "a\r\nb"}),
        json!({"access_token": "a", "expires_in": -1}),
    ];
    assert_eq!((bad.map(put), put(json!({"access_token": "a".repeat(1 << 20)}))), ([400; 4], 413));
    for (expires_in, expected) in [(u64::MAX, "connected"), (0, "expired")] {
        assert_eq!(
            (put(json!({"access_token": "a", "expires_in": expires_in})), status(&cordon)),
            (204, expected.into())
        );
    }
}

/// Each replica makes its share of 1,000 calls at once, with an access token that has just ended. That is done twice.
fn renew_under_load(provider: &Provider, replicas: &[Cordon]) {
    const RUNS: usize = 20;
    let user = |index: usize| subject(&replicas[index % replicas.len()], "ann");
    browse(&provider.consent(&link(&user(0), "crm"), "anna")).success();
    let code = "return [...new Set(await Promise.all(Array.from({ length: 50 }, () => crm.whoami({}))))]";
    for _ in 0..2 {
        provider.state().access_tokens.clear();
        thread::scope(|scope| {
            for user in (0..RUNS).map(user) {
                scope.spawn(move || assert_eq!(user.value(code), json!(["anna"])));
            }
        });
    }
    let state = provider.state();
    assert_eq!((state.callers.len(), state.renewals, state.reuses), (2000, 2, 0));
}

fn under_load(provider: &Provider, server: &str) -> String {
    let limits = "[pool]\nworkers = 32\n[limits]\ntimeout_ms = 600_000\nconcurrent_calls = 50";
    format!("[server]\n{server}\n{limits}{}{}", provider.configured("crm", "subject"), tenant())
}

#[test]
fn a_thousand_calls_at_once_renew_a_token_once() {
    let provider = Provider::start();
    renew_under_load(&provider, &[Cordon::serve(under_load(&provider, ""))]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn three_replicas_on_postgres_reuse_no_refresh_token_and_share_links_and_waiting_runs() {
    let (provider, cluster) = (Provider::start(), Cluster::new());
    let server = format!("database_url = {:?}\nkey_file = {:?}", cluster.url, cluster.file("key"));
    let replicas = [(); 3].map(|()| Cordon::serve(under_load(&provider, &server)));
    renew_under_load(&provider, &replicas);

    let [first, second, third] = replicas.each_ref().map(|replica| subject(replica, "bob"));
    let run = first.run(WHOAMI);
    let callback = provider.consent(&link(&second, "crm"), "robert");
    browse(&callback.replace(&second.url(""), &third.url(""))).success();
    assert_eq!(first.wait(&run)["value"], "robert");
    second.delete("/v1/connections/crm").success();
    assert_eq!(waits_for(&third.run(WHOAMI)), ["connection"]);
}
