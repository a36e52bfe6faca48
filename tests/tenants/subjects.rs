//! A tenant's end users.

use super::{Account, platform};
use crate::support::*;

#[test]
fn the_header_names_a_subject_only_for_a_credential_that_has_none() {
    let account = Account::open(platform(), "naming");
    let subject = |client: Client| client.with_header("cordon-subject", "张三").run("1")["subject"].take();
    assert_eq!(subject(account.user(json!({}))), "张三");
    assert_eq!(subject(account.user(json!({"subject": "u1"}))), "u1");
}

#[test]
fn a_session_is_private_to_its_tenant_and_subject() {
    let [one, other] = ["sessions-1", "sessions-2"].map(|name| Account::open(platform(), name));
    let session = || json!({"session": "notes"});
    one.user(json!({"subject": "u1"})).value_with("store('note', 'mine')", session());
    let note = |client: Client| client.value_with("return load('note')", session());
    assert_eq!(note(one.user(json!({})).with_header("cordon-subject", "u1")), "mine");
    for client in [one.user(json!({"subject": "u2"})), one.user(json!({})), other.user(json!({"subject": "u1"}))] {
        assert_eq!(note(client), Value::Null);
    }
}

#[test]
fn usage_adds_up_to_the_runs_by_tenant_and_by_subject() {
    let account = Account::open(platform(), "billed");
    let [all, u1, u2] =
        [json!({}), json!({"subject": "u1"}), json!({"subject": "u2"})].map(|scope| account.user(scope));
    let fuel = |run: Value| run["usage"]["fuel"].as_u64().unwrap();
    let (of_u1, of_u2) = (fuel(u1.run("await fx.echo({})")) + fuel(u1.run("null.x")), fuel(u2.run("1")));
    // Summed, since midnight may fall between two runs.
    let totals = |client: &Client, path: &str| {
        let page = client.get(path).success().json();
        ["runs", "fuel", "tool_calls"]
            .map(|name| items(&page["items"]).iter().flat_map(|row| row[name].as_u64()).sum::<u64>())
    };
    assert_eq!(totals(&all, "/v1/usage"), [3, of_u1 + of_u2, 1]);
    assert_eq!(totals(&u1, "/v1/usage"), [2, of_u1, 1]);
    assert_eq!(totals(&account.admin, "/v1/admin/usage?tenant=billed&subject=u2&from=2000-01-01"), [1, of_u2, 0]);
    assert_eq!(totals(&all, "/v1/usage?to=2000-01-01"), [0; 3]);

    let first = all.get("/v1/usage?group_by=subject&limit=1").json();
    assert_eq!(first["items"][0]["subject"], "u1");
    let rest = all.get(&format!("/v1/usage?group_by=subject&cursor={}", text(&first["next_cursor"]))).json();
    assert_eq!(items(&rest["items"]).last().unwrap()["subject"], "u2");
}
