//! The fast paths of `guest/engine` against the stock QuickJS code beside them, in the shipped guest. Each script makes
//! seeded inputs, reaches the stock code by a route that the fast path declines, and throws at the first difference.

use crate::support::*;

fn compare(script: &str) {
    let code = format!("{}\n{script}\nreturn compared;", include_str!("harness.js"));
    let compared = shared().value_with(&code, json!({"limits": {"timeout_ms": 120_000}}));
    assert!(compared.as_u64().unwrap() >= 1000, "only {compared} comparisons");
}

#[test]
fn hot_functions_do_what_cold_ones_do() {
    compare(include_str!("interpreter.js"));
}

#[test]
fn json_is_read_and_written_as_the_stock_code_does() {
    compare(include_str!("json.js"));
}

#[test]
fn built_ins_agree_with_their_general_forms() {
    compare(include_str!("built-ins.js"));
}

#[test]
fn hot_patterns_match_what_cold_ones_do() {
    compare(include_str!("regexps.js"));
}

#[test]
fn promises_settle_as_those_of_a_subclass_do() {
    compare(include_str!("promises.js"));
}

#[test]
fn an_error_in_a_hot_function_keeps_its_place() {
    let error =
        shared().error("const read = (row) =>\n  row.a.b;\nfor (let i = 0; ; i++) read(i < 500 ? { a: {} } : {});");
    assert_eq!((&error["name"], &error["line"]), (&json!("TypeError"), &json!(2)));
    assert_contains(text(&error["stack"]), ":3:");
}

#[test]
fn a_hot_condition_is_right_for_values_that_only_the_stock_interpreter_can_test() {
    let code = "function or(s, a, b, c) { if (s || a < b + c * 2) return 1; return 0; }
                function and(s, a, b, c) { if (s && a < b + c * 2) return 1; return 0; }
                for (let i = 0; i < 1000; i++) or(0, 5, 1, 1), and(1, 5, 1, 1);
                return [1n, Symbol(), 0n].map((s) => [or(s, 5, 1, 1), and(s, 0, 1, 1)])";
    assert_eq!(shared().value(code), json!([[1, 1], [1, 1], [0, 0]]));
}

#[test]
fn hot_recursion_through_any_kind_of_call_overflows_catchably() {
    let code = "const kinds = [(f) => f(), (f) => [1].map(f), (f) => f.call(), (f) => ({ get a() { return f(); } }).a];
                return kinds.map((kind) => { const f = () => kind(f); try { f(); } catch (error) { return error.name; } })";
    assert_eq!(shared().value(code), json!(vec!["RangeError"; 4]));
}
