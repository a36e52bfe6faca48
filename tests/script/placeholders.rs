//! `{{name}}` and `variables`.

use super::*;

fn variables() -> Value {
    json!({"variables": {
        "n": 5, "who": "Ann \"A\"", "none": null, "价格": 9.5, "step-1": true, "full name": "Ann Lee", "empty": "",
        "order": {"lines": [{"sku": "a"}, {"sku": "b"}], "ship to": "here"}, "id": 9_007_199_254_740_993_u64,
    }})
}

#[test]
fn each_place_gets_the_value_or_its_text() {
    for (code, expected) in [
        ("return{{n}}-{{ n }}", json!(0)),
        ("const a = 1\n{{n}}.toFixed(1)", json!("5.0")),
        ("[{{none}}, {{价格}}, {{step-1}}, {{full name}}]", json!([null, 9.5, true, "Ann Lee"])),
        ("[{{order.lines[1].sku}}, {{ order['ship to'] }}, {{order.lines.0.sku}}]", json!(["b", "here", "a"])),
        ("[typeof {{id}}, '{{id}}', variables.id === {{id}}]", json!(["bigint", "9007199254740993", true])),
        ("'{{who}}'", json!("Ann \"A\"")),
        ("\"{{n}}{{none}} {{order.lines[0]}}\"", json!("5null {\"sku\":\"a\"}")),
        ("`${{价格}} ${ {{n}} + 1} ${{{n}}} ${`{{n}}`}`", json!("$9.5 6 5 5")),
        ("`${{empty}}{n}`", json!("${n}")),
        ("String.raw`\\d{{who}}`", json!("\\dAnn \"A\"")),
        ("({ {{n}}: 1, '{{full name}}': 2, k: {{n}}})", json!({"5": 1, "Ann Lee": 2, "k": 5})),
        ("const n: number = {{n}} as number; `{{n}}:${n}`", json!("5:5")),
        ("{{order}}.lines.pop(); variables.order.lines.pop(); {{order}}.lines.length", json!(2)),
    ] {
        assert_eq!(shared().value_with(code, variables()), expected, "for:\n{code}");
    }
}

#[test]
fn what_is_no_placeholder_is_left_alone() {
    for (code, expected) in [
        ("/* {{absent}} */ 1 // {{who}}", json!(1)),
        (
            "['{{absent}}', `{{order.absent}}`, '{{ a + b }}', '\\{{n}}']",
            json!(["{{absent}}", "{{order.absent}}", "{{ a + b }}", "{{n}}"]),
        ),
        ("/'{{n}}/.source + 6 / {{n}} / 2", json!("'{{n}}0.6")),
        ("if (true) {{ return 3 }}", json!(3)),
    ] {
        assert_eq!(shared().value_with(code, variables()), expected, "for:\n{code}");
    }
    assert_values(&[("const n = 1; {{n}}\n['{{n}}', variables]", json!(["{{n}}", {}]))]);
}

#[test]
fn a_placeholder_that_cannot_be_filled_is_a_syntax_error() {
    for (code, part, expected) in [
        ("console.log(1)\nconst a = {{absent}}", "{{absent}} names no variable", (2, 11)),
        ("{{order.lines[7]}}", "{{order.lines[7]}} names no variable", (1, 1)),
        ("Math.{{who}}", "{{who}}", (1, 6)),
        ("const {{who}} = 1", "{{who}}", (1, 7)),
    ] {
        let run = shared().run_with(code, variables());
        assert_eq!((&run["error"]["kind"], position(&run["error"])), (&json!("syntax"), expected), "{run}");
        assert_contains(text(&run["error"]["message"]), part);
    }
}

#[test]
fn values_move_no_position() {
    let run = shared().run_with("const a = ['{{order}}', `{{who}}`, {{n}}]; null.x", variables());
    assert_eq!(position(&run["error"]), (1, 49));
}
