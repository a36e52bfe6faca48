//! Backends that a tenant brings are guarded wherever they reach.

use super::*;

fn with_own(allow_private: &[&str], tables: Value) -> Cordon {
    let cordon = Cordon::serve(format!(
        "[server]\nadmin_token = \"{ADMIN}\"\nallow_private = {}\n{}",
        json!(allow_private),
        tenant()
    ));
    for (name, table) in tables.as_object().unwrap() {
        cordon.with_token(ADMIN).put(&format!("/v1/admin/tenants/acme/backends/{name}"), table.clone()).success();
    }
    cordon
}

#[test]
fn private_addresses_need_the_operators_grant() {
    let spec = json!({"openapi": "3.1.0", "paths": {"/thing": {"get": {"operationId": "echo"}}}});
    let server = Fixture::default().behind(move |request| match request.path.as_str() {
        "/spec" => Some(Answer::json(spec.clone())),
        "/thing" => Some(Answer::json(json!({}))),
        "/token" => Some(Answer::json(json!({"access_token": "t"}))),
        _ => None,
    });
    let tables = json!({
        "literal": {"kind": "mcp", "url": server.url()},
        "named": {"kind": "mcp", "url": format!("http://localhost:{}/mcp", server.web.port())},
        "api": {"kind": "openapi", "spec": server.web.url("/spec")},
        "signed": {"kind": "mcp", "url": server.url(), "oauth": {"token_url": server.web.url("/token"), "client_id": "me"}},
    });
    let names = ["literal", "named", "api", "signed"];

    let closed = with_own(&[], tables.clone());
    for name in names {
        assert_contains(&failure(&closed, &format!("tools.{name}.echo()")).1, "allow_private");
    }
    assert!(server.web.seen().is_empty());

    let open = with_own(&["127.0.0.1/32"], tables);
    for name in names {
        assert_eq!(open.value(&format!("return tools.{name}.echo()")), json!({}));
    }
}

#[test]
fn a_missing_secret_is_named_and_nothing_is_sent() {
    let server = Fixture::default().over_http();
    let table = json!({"kind": "mcp", "url": server.url(), "headers": {"X-Key": "${secret:LATER}"}});
    let cordon = with_own(&["127.0.0.1/32"], json!({"own": table}));
    assert_fails(&cordon, "tools.own.echo()", "unavailable not_sent", "no secret LATER");
    assert!(server.web.seen().is_empty());
    cordon.with_token(ADMIN).put("/v1/admin/tenants/acme/secrets/LATER", json!({"value": KEY})).success();
    eventually(|| cordon.run("await tools.own.echo()")["status"] == "completed");
    assert_eq!(server.web.seen()[0].header("x-key"), KEY);
}
