use std::sync::LazyLock;

use crate::support::*;

/// Each mock tool answers with its own id.
fn mock(name: &str, flat: bool, tools: &[&str]) -> String {
    let tools: String = tools.iter().map(|tool| format!("tools.{tool:?}.result = \"{name}.{tool}\"\n")).collect();
    format!("[backends.{name}]\nkind = \"mock\"\nflat = {flat}\n{tools}")
}

static SERVICE: LazyLock<Cordon> = LazyLock::new(|| {
    let config = [
        mock(
            "crm",
            false,
            &["seat-map.get", "get-user", "get_user", "order", "order.pay", "then", "2fa", "天气", "book", "wipe"],
        ),
        "tools.book.rename = \"order.create\"\ntools.wipe.exposure = \"hidden\"\n".into(),
        mock("dev-radius", true, &["list-all", "ping", "crm"]),
        mock("dev_radius", true, &["list_all", "ping", "deep.one"]),
        mock("a-b", false, &["c__d"]),
        mock("unseen", false, &["x"]) + "exposure = \"hidden\"\n",
    ];
    Cordon::serve(config.concat() + &tenant())
});

#[track_caller]
fn assert_reach(id: &str, spellings: &[&str]) {
    for spelling in spellings {
        assert_eq!(SERVICE.value(&format!("{spelling}()")), id, "{spelling}");
    }
}

#[test]
fn every_spelling_reaches_the_tool() {
    let spellings = ["tools.crm.seat_map.get", "tools.crm.seat_map_get", "crm['seat-map.get']", "crm['seat-map'].get"];
    assert_reach("crm.seat-map.get", &spellings);
    assert_reach(
        "crm.seat-map.get",
        &["tools.mcp__crm__seat_map_get", "tools.mcp__crm.seat_map.get", "tools.mcp.crm.seat_map_get"],
    );
    assert_reach("crm.天气", &["crm.天气", "tools.mcp__crm__天气"]);
    assert_reach("a-b.c__d", &["tools.a_b.c__d", "tools['a-b'].c__d", "tools.mcp__a_b__c__d"]);
    assert_reach("crm.then", &["crm.then_"]);
}

#[test]
fn an_exact_name_wins_a_clash_and_the_other_keeps_its_own() {
    assert_reach("crm.get_user", &["crm.get_user", "tools.mcp__crm__get_user"]);
    assert_reach("crm.get-user", &["crm['get-user']"]);
    assert_reach("dev_radius.ping", &["tools.dev_radius.ping"]);
    assert_reach("dev-radius.ping", &["tools['dev-radius'].ping", "tools.ping"]);
    assert_reach("dev_radius.list_all", &["tools.list_all"]);
    assert_reach("dev_radius.deep.one", &["tools.deep.one", "tools.deep_one"]);
}

#[test]
fn each_name_in_all_tools_reaches_a_different_tool() {
    let code =
        "const ids = await Promise.all(ALL_TOOLS.map(({ name }) => tools[name]())); [ids.length, new Set(ids).size]";
    assert_eq!(SERVICE.value(code), json!([16, 16]));
}

#[test]
fn a_group_lists_one_key_for_each_member_and_may_be_a_tool_too() {
    let keys = SERVICE.value("[tools, await crm, crm.order].map(Object.keys)");
    assert_eq!(keys[0], json!(["crm", "dev-radius", "dev_radius", "a_b", "list_all", "ping", "deep"]));
    assert_eq!(keys[1], json!(["seat_map", "get-user", "get_user", "order", "then_", "2fa", "天气"]));
    assert_eq!(keys[2], json!(["pay", "create"]));
    assert_reach("crm.order", &["crm.order"]);
}

#[test]
fn renamed_and_hidden_tools_lose_their_names_but_not_their_ids() {
    let run =
        SERVICE.run("await crm.order.create(); [typeof crm.book, typeof crm.wipe, typeof tools.unseen, typeof unseen]");
    assert_eq!(run["value"], json!(["undefined", "undefined", "undefined", "undefined"]));
    assert_eq!(run["calls"][0]["tool"], "crm.book");
}

#[test]
fn a_misspelt_call_names_the_nearest_tools() {
    for (call, hint) in [
        ("crm.seatMap.get()", "crm.seat_map.get"),
        ("crm.order.crate()", "crm.order.create"),
        ("tools.crn.order.pay()", "crm.order.pay"),
    ] {
        assert_contains(text(&SERVICE.error(call)["message"]), hint);
    }
}
