//! Tenants' secrets, and the backends that they bring.

use super::{Account, platform, server};
use crate::support::*;

/// The value of a header on each call that arrived.
fn sent(remote: &RemoteFixture, header: &str) -> Vec<String> {
    let calls = remote.web.seen().into_iter().filter(|request| request.text().contains("tools/call"));
    calls.map(|request| request.header(header).to_owned()).collect()
}

#[test]
fn a_changed_secret_reconnects_only_the_backends_that_use_it() {
    let remote = Fixture::default().over_http();
    let backends = remote.table("crm") + "headers = { X-Key = \"${secret:KEY}\" }\n" + &fixture();
    let cordon = Cordon::serve(server() + &backends + &tenant() + "secrets = { KEY = \"of-the-file\" }\n");
    let account = Account::of(&cordon, "acme");
    let call = || cordon.value("await crm.echo({}); return (await fx.process()).pid");

    let pid = call();
    account.put("/secrets/KEY", json!({"value": "of-the-api"})).success();
    assert_eq!(call(), pid);
    account.delete("/secrets/KEY").success();
    assert_eq!(call(), pid);
    assert_eq!(sent(&remote, "x-key"), ["of-the-file", "of-the-api", "of-the-file"]);

    account.delete("/secrets/KEY").refused(409, "conflict");
    account.delete("/secrets/OTHER").refused(404, "not_found");
    account.put("/secrets/a%7Db", json!({"value": "x"})).refused(400, "invalid_request");
    Account::of(&cordon, "nobody").put("/secrets/KEY", json!({"value": "x"})).refused(404, "not_found");
}

#[test]
fn each_tenant_has_its_own_process_unless_the_backend_is_shared() {
    let backends = fixture() + &Fixture::default().table("common") + "shared = true\n";
    let cordon = Cordon::serve(backends + &tenant() + &tenant_with("rival", RIVAL, &["*"]));
    let code = "return [(await fx.process()).pid, (await common.process()).pid]";
    let [acme, rival] = [ACME, RIVAL].map(|token| cordon.with_token(token).value(code));
    assert_ne!(acme[0], rival[0]);
    assert_eq!(acme[1], rival[1]);
}

#[test]
fn a_tenants_own_backend_is_its_alone_and_reads_no_environment() {
    let remote = Fixture::default().over_http();
    let account = Account::open(platform(), "brings");
    let user = account.user(json!({"subject": "u1"}));
    let headers = json!({"X-Key": "${secret:KEY}", "X-Who": "${run:tenant}/${run:subject}", "X-Path": "${PATH}"});
    account.put("/secrets/KEY", json!({"value": "own-key"})).success();
    assert_eq!(
        account.put("/backends/own", json!({"kind": "mcp", "url": remote.url(), "headers": headers})).status,
        201
    );

    let run = user.run("await tools.own.echo({})");
    assert_eq!(
        ["x-key", "x-who", "x-path"].map(|name| sent(&remote, name).concat()),
        ["own-key", "brings/u1", "${PATH}"]
    );
    assert_eq!(run["calls"][0]["write"], true, "its hints are not believed");
    assert_eq!(account.get("/backends/own").json()["headers"]["X-Key"], "${secret:KEY}");
    assert_eq!(platform().value("return typeof tools.own"), "undefined");

    account.delete("/backends/own").success();
    assert_eq!(user.value("return typeof tools.own"), "undefined");
    account.get("/backends/own").refused(404, "not_found");
}

#[test]
fn a_tenant_brings_nothing_local_and_takes_no_name_of_the_service() {
    let account = Account::open(platform(), "overreaches");
    for table in [
        json!({"kind": "mcp", "command": ["true"]}),
        json!({"kind": "files", "root": "."}),
        json!({"kind": "openapi", "spec": "cordon.toml"}),
        json!({"kind": "mcp", "url": "https://crm.example/mcp", "ca_file": "cordon.toml"}),
        json!({"kind": "mcp", "url": "https://crm.example/mcp", "shared": true}),
    ] {
        account.put("/backends/own", table).refused(400, "invalid_request");
    }
    let remote = json!({"kind": "mcp", "url": "https://crm.example/mcp"});
    account.put("/backends/fx", remote.clone()).refused(409, "conflict");
    account.put("/backends/client", remote).refused(400, "invalid_request");
}

#[test]
fn a_tenants_own_openapi_backend_takes_the_path_of_any_other() {
    let label = json!({"type": "object", "properties": {"label": {"type": "string"}}, "required": ["label"]});
    let put = json!({"operationId": "putItem", "requestBody": {"content": {"application/json": {"schema": label}}}});
    let paths =
        json!({"/items/{id}": {"get": {"operationId": "getItem"}, "put": put, "delete": {"operationId": "drop"}}});
    let spec = json!({"openapi": "3.0.3", "servers": [{"url": "/v2"}], "paths": paths});
    let web = Web::start(move |request| match request.path.as_str() {
        "/spec" => Answer::json(spec.clone()),
        _ => Answer::json(json!({"key": request.header("x-key"), "body": request.text()})),
    });
    let account = Account::of(platform(), "describes");
    let secrets = json!({"KEY": "a-key-long-enough-to-hide"});
    account.put("", json!({"allow": ["*"], "deny": ["shop.drop"], "secrets": secrets})).success();
    let headers = json!({"X-Key": "${secret:KEY}", "X-Call": "${run:subject}/${run:id}/${run:call}"});
    account.put("/backends/shop", json!({"kind": "openapi", "spec": web.url("/spec"), "headers": headers})).success();
    assert!(web.seen().is_empty(), "nothing is contacted before a script needs it");

    let run = account.user(json!({"subject": "u1"})).run(
        "const path = { id: 7 };
         return [
           (await tools.shop.getItem({ path })).key,
           (await tools.shop.putItem({ path, body: { label: 'Lamp' } })).body,
           await tools.shop.putItem({ path, body: {} }).catch((error) => error.code),
           typeof tools.shop.drop,
         ]",
    );
    assert_eq!(run["value"], json!(["[redacted]", r#"{"label":"Lamp"}"#, "invalid_arguments", "undefined"]), "{run}");
    assert_eq!([0, 1].map(|call| run["calls"][call]["write"] == true), [false, true]);
    let [read, write] = &web.seen_at("/v2/items/7")[..] else { panic!("{:?}", web.seen()) };
    assert_eq!((read.header("x-key"), write.method.as_str()), (text(&secrets["KEY"]), "PUT"));
    assert_eq!(write.header("x-call"), format!("u1/{}/2", text(&run["id"])));
    assert_eq!(platform().value("return typeof tools.shop"), "undefined");
}
