//! Discovery over REST.

use crate::support::*;

fn names(path: &str) -> Vec<String> {
    items(&shared().get(path).success().json()["tools"]).iter().map(|tool| text(&tool["name"]).into()).collect()
}

#[test]
fn tools_are_listed_under_the_names_that_calls_have() {
    let all = names("/v1/tools");
    assert_eq!(json!(all.len()), shared().value("return ALL_TOOLS.length"));
    assert!(all.contains(&"fx.seat-map.get".to_owned()), "{all:?}");
    assert_eq!(names("/v1/tools?query=&limit=3"), all[..3]);
}

#[test]
fn a_search_gives_the_best_match_with_its_schema_and_declaration() {
    let found = shared().get("/v1/tools?query=sum+of+numbers&limit=1").json();
    let [tool] = items(&found["tools"]) else { panic!("{found}") };
    assert_eq!((&tool["name"], &tool["input_schema"]["required"]), (&json!("fx.add"), &json!(["a", "b"])));
    assert_contains(text(&tool["declaration"]), "sum: number");
    assert_eq!(names("/v1/tools?query=高铁")[0], "fx.trains");
}

#[test]
fn declarations_are_one_text_file() {
    let reply = shared().get("/v1/tools.d.ts").success();
    assert_eq!(reply.header("content-type"), "text/plain; charset=utf-8");
    assert_contains(&reply.text, "getExchangeRate");
}
