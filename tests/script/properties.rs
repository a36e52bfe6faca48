//! What must hold for any value.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::*;

/// Rich in what ends a literal, starts an escape or looks like a placeholder.
fn any_text() -> impl Strategy<Value = String> {
    let awkward =
        ["\"", "'", "`", "\\", "${", "}", "{{v}}", "\n", "\r", "\0", "\u{2028}", "*/", "$&", "😀", "__proto__"];
    let part = prop_oneof![
        prop::sample::select(awkward.to_vec()).prop_map(String::from),
        any::<char>().prop_map(String::from)
    ];
    prop::collection::vec(part, 0..8).prop_map(|parts| parts.concat())
}

fn any_json() -> impl Strategy<Value = Value> {
    // A whole float would come back as an integer, which is the same number and another `Value`.
    let float = any::<f64>()
        .prop_filter("finite and not a small whole", |n| n.is_finite() && (n.fract() != 0.0 || n.abs() > 1e16));
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i16>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<u64>().prop_map(Value::from),
        float.prop_map(Value::from),
        any_text().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 40, 6, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
            prop::collection::vec((any_text(), inner), 0..6).prop_map(Value::from_iter),
        ]
    })
}

fn for_any_json(check: impl Fn(Value)) {
    let config = Config {
        cases: 128,
        max_shrink_iters: 64,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&any_json(), |value| {
        check(value);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn any_json_survives_the_way_to_a_tool_and_back() {
    // A Set makes the second call take the writer for values that are not plain.
    let code = "const plain = await fx.echo({ v: variables.v })
        const other = await fx.echo({ v: new Set([plain.v]) })
        return [plain.v, other.v[0]]";
    for_any_json(|value| {
        assert_eq!(shared().value_with(code, json!({"variables": {"v": value}})), json!([value, value]));
    });
}

#[test]
fn any_variable_comes_back_through_each_kind_of_placeholder() {
    let body = r#"[{{v}}, {{o.a[0]}}, "<{{v}}>", '<{{v}}>', `<{{v}}>`, `${"<"}{{v}}>`] /* {{v}} */ // {{v}}"#;
    for_any_json(|value| {
        let shown = format!("<{}>", value.as_str().map_or_else(|| value.to_string(), String::from));
        let fields = json!({"variables": {"v": value, "o": {"a": [value]}}});
        for code in [format!("return {body}"), format!("const typed: unknown = {body}\ntyped")] {
            assert_eq!(shared().value_with(&code, fields.clone()), json!([value, value, shown, shown, shown, shown]));
        }
    });
}
