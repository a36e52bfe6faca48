use serde_json::json;

use super::*;

fn schema(value: &Value, definitions: Option<Value>) -> Schema {
    Schema { text: Json::of(value), definitions: definitions.map(Arc::new) }
}

fn check(schema_value: &Value, arguments: &Value) -> Result<(), String> {
    Checker::new(&schema(schema_value, None)).unwrap().check(&Json::of(arguments))
}

fn fault(schema_value: &Value) -> String {
    Checker::new(&schema(schema_value, None)).err().expect("it compiled")
}

/// `count` definitions, each made by `link` from a reference to the next.
fn chain(count: usize, link: impl Fn(Value) -> Value) -> Value {
    let links = (0..count).map(|n| (n.to_string(), link(json!({"$ref": format!("#/$defs/{}", n + 1)}))));
    json!({"$ref": "#/$defs/0", "$defs": links.chain([(count.to_string(), json!({"type": "object"}))]).collect::<Map<_, _>>()})
}

#[test]
fn older_drafts_and_openapi_keep_their_meaning() {
    for (schema, good, bad) in [
        (json!({"minimum": 1, "exclusiveMinimum": true}), json!(2), json!(1)),
        (json!({"type": "string", "nullable": true}), json!(null), json!(1)),
        (json!({"items": [{"type": "string"}], "additionalItems": false}), json!(["a"]), json!(["a", "b"])),
        (json!({"dependencies": {"a": ["b"]}}), json!({"b": 1}), json!({"a": 1})),
        (json!({"$ref": "#/definitions/a%20b", "definitions": {"a b": {"const": 1}}}), json!(1), json!(2)),
        (json!({"$schema": "urn:other", "items": {"$ref": "#"}, "type": "array"}), json!([[[]]]), json!([[1]])),
        (json!({"type": "string", "format": "email", "pattern": "^(a+)+$"}), json!("aa"), json!("a".repeat(99) + "!")),
        (json!({"type": "object", "title": "Any"}), json!({"a": 1}), json!([])),
    ] {
        assert_eq!(check(&schema, &good), Ok(()), "{schema}");
        assert!(check(&schema, &bad).is_err(), "{schema}");
    }
}

#[test]
fn a_message_names_the_place_and_stays_short() {
    let schema = json!({"properties": {"rows": {"items": {"anyOf": [{"type": "null"}, {"properties": {"state": {"enum": ["on", "off"]}}}]}}}});
    let rows = json!({"rows": [{"state": "x".repeat(10_000)}]});
    assert_eq!(check(&schema, &rows).unwrap_err(), r#"`rows.0.state` must be one of ["on","off"]"#);
    assert!(check(&schema, &json!({"rows": vec![json!({"state": 1}); 20_000]})).unwrap_err().len() < 300);
}

#[test]
fn a_schema_that_is_broken_or_explosive_is_not_used() {
    assert!(fault(&json!({"type": "text"})).contains("does not compile"));
    assert!(fault(&json!({"pattern": "(?=a)"})).contains("does not compile"));
    assert!(fault(&json!({"$ref": "https://schemas.invalid/a.json"})).contains("leads nowhere"));
    assert!(fault(&json!({"allOf": [{"$ref": "#"}]})).contains("without end"));
    assert!(fault(&chain(60, |next| json!({"allOf": [next, next]}))).contains("multiplies"));
    assert!(fault(&chain(5000, |next| json!({"items": next}))).contains("nest too deeply"));
    assert!(fault(&json!({"enum": vec!["x".repeat(100); 20_000]})).contains("too large"));
}

#[test]
fn the_longest_chain_that_is_allowed_compiles() {
    assert_eq!(check(&chain(490, |next| json!({"items": next})), &json!([[[]]])), Ok(()));
}

#[test]
fn work_that_doubles_with_the_depth_of_the_arguments_is_refused() {
    let branch = json!({"items": {"$ref": "#"}});
    let nested = |depth| (0..depth).fold(json!([]), |inner, _| json!([inner]));
    assert_eq!(check(&json!({"allOf": [branch, branch]}), &nested(8)), Ok(()));
    assert!(check(&json!({"allOf": [branch, branch]}), &nested(100)).unwrap_err().contains("too deeply nested"));
    assert_eq!(check(&branch, &nested(100)), Ok(()));
}

#[test]
fn shared_definitions_are_followed_and_copied_only_as_needed() {
    let reference = json!({"$ref": "#/components/node"});
    let definitions = json!({"components": {"node": {"type": "array", "items": reference}, "other": {}}});
    let shared = schema(&json!({"properties": {"a": reference}}), Some(definitions));
    let alone = shared.standalone();
    assert_eq!(
        alone.to_value().unwrap()["$defs"],
        json!({"node_0": {"type": "array", "items": {"$ref": "#/$defs/node_0"}}})
    );
    for schema in [shared, Schema { text: alone, definitions: None }] {
        let fits = |value| Checker::new(&schema).unwrap().check(&Json::of(&value)).is_ok();
        assert!(fits(json!({"a": [[]]})) && !fits(json!({"a": [[1]]})));
    }
}
