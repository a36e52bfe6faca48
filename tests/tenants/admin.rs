//! Tenants that are made while the service runs.

use super::signatures::{SECRET, Signature};
use super::{Account, assert_unknown, is_on_disk, platform, server};
use crate::support::*;

#[test]
fn put_makes_a_tenant_and_then_replaces_it() {
    let (account, token) = (Account::of(platform(), "replaced"), "first-token-of-replaced-0123456789");
    account.get("").refused(404, "not_found");
    let made = account.put("", json!({"tokens": [token], "allow": ["fx.echo"], "limits": {"tool_calls": 1}}));
    assert_eq!((made.status, &made.json()["allow"]), (201, &json!(["fx.echo"])));
    let user = account.user(json!({}));
    let twice = "await fx.echo({}); return fx.echo({}).then(() => 'ok', (error) => error.code)";
    assert_eq!(platform().with_token(token).value(twice), "call_limit");

    assert_eq!(account.put("", json!({"allow": ["fx.*"]})).status, 200);
    assert_unknown(&platform().with_token(token));
    assert_eq!(user.value(twice), "ok");
}

#[test]
fn a_bad_table_changes_nothing_and_its_secrets_are_not_quoted() {
    let account = Account::open(platform(), "kept");
    for (table, cause) in [
        (json!({"alow": []}), "allow"),
        (json!({"weight": 0}), "weight"),
        (json!({"tokens": "hush-hush"}), "tokens"),
        (json!({"secrets": {"A": "hush-hush"}, "webhook": "file:///etc"}), "webhook"),
    ] {
        let detail = account.put("", table).refused(400, "invalid_request");
        assert!(detail.contains(cause) && !detail.contains("hush"), "{detail}");
    }
    let kept = account.get("").json();
    assert_eq!((&kept["allow"], &kept["secret_names"]), (&json!(["*"]), &json!([])));
    Account::of(platform(), "no.dots").put("", json!({})).refused(400, "invalid_request");
}

#[test]
fn a_credential_belongs_to_one_tenant() {
    let thief = Account::of(platform(), "thief");
    thief.put("", json!({"approver_tokens": [ACME]})).refused(409, "conflict");
    assert_eq!(platform().get("/v1/whoami").json()["tenant"], "acme");
    let keyed = json!({"hmac_keys": {"taken": "a-long-secret-0123456789abcdef"}});
    Account::of(platform(), "first-comer").put("", keyed.clone()).success();
    thief.put("", keyed).refused(409, "conflict");
}

#[test]
fn a_tenant_of_the_file_takes_keys_and_is_not_replaced() {
    let account = Account::of(platform(), "acme");
    account.put("", json!({})).refused(409, "conflict");
    account.delete("").refused(409, "conflict");
    assert_eq!(account.get("").json()["origin"], "file");
    assert_eq!(account.user(json!({})).run("1")["tenant"], "acme");
}

#[test]
fn a_disabled_tenant_is_shut_out_and_loses_nothing() {
    let account = Account::open(platform(), "suspended");
    let user = account.user(json!({}));
    user.value_with("store('n', 1)", json!({"session": "s"}));
    account.put("", json!({"disabled": true})).success();
    assert_contains(&user.post("/v1/runs", json!({"code": "1"})).refused(403, "forbidden"), "disabled");
    account.put("", json!({})).success();
    assert_eq!(user.value_with("return load('n')", json!({"session": "s"})), 1);
}

#[test]
fn tenants_are_listed_by_name_in_pages_and_start_no_process() {
    let cordon = Cordon::serve(
        server() + "[backends.fx]\nkind = \"mcp\"\ncommand = [\"touch\", \"@DIR@/started\"]\n" + &tenant(),
    );
    for name in ["c", "b"] {
        Account::open(&cordon, name).user(json!({})).value("return 1");
    }
    let page = |query| cordon.with_token(ADMIN).get(&format!("/v1/admin/tenants?{query}")).json();
    let (first, second) = (page("limit=2"), page("limit=2&cursor=b"));
    assert_eq!([&first["items"][0]["name"], &first["next_cursor"], &second["items"][0]["name"]], ["acme", "b", "c"]);
    assert_eq!(second["next_cursor"], Value::Null);
    assert!(!cordon.path("started").exists());
}

#[test]
fn secrets_survive_a_crash_and_show_nowhere() {
    let cordon = Cordon::serve(server());
    let account = Account::of(&cordon, "private");
    let table = json!({
        "tokens": ["hush-token-0123456789abcdef"],
        "hmac_keys": {"app": SECRET},
        "secrets": {"A": "hush-a"},
        "hook_secret": "hush-hook",
        "webhook": "http://127.0.0.1:1/events?key=hush-url",
    });
    let backend = json!({"kind": "mcp", "url": "https://crm.example/mcp", "headers": {"X-Key": "hush-header"}});
    let mut shown = [account.put("", table), account.put("/secrets/B", json!({"value": "hush-b"}))]
        .map(|reply| reply.success().text)
        .concat();
    shown += &account.put("/backends/crm", backend).success().text;
    let key = account.issue(json!({})).json();
    cordon.restart();

    assert_eq!(account.get("").json()["secret_names"], json!(["A", "B"]));
    let signer = Signature::of("app", "GET", "/v1/whoami", "").on(&cordon);
    for client in [cordon.with_token("hush-token-0123456789abcdef"), cordon.with_token(text(&key["token"])), signer] {
        assert_eq!(client.get("/v1/whoami").json()["tenant"], "private");
    }
    let audit = cordon.cli(&["audit", "export"]).success().stdout;
    for change in ["tenant.put", "secret.put", "backend.put", "key.issue"] {
        assert_contains(&audit, change);
    }
    shown += &[account.get("").text, account.get("/backends/crm").text, audit, cordon.stderr()].concat();
    for secret in ["hush-", SECRET, text(&key["token"])] {
        assert!(!shown.contains(secret) && !is_on_disk(&cordon.path("data"), secret), "{secret}");
    }
}
