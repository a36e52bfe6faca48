//! The forms in which models send a script.

use super::*;

#[test]
fn the_value_is_what_is_returned_or_else_the_last_expression() {
    assert_values(&[
        ("", json!(null)),
        ("// nothing but a comment", json!(null)),
        ("const n = 2", json!(null)),
        ("const n = 2\nn * 21 // the answer", json!(42)),
        ("const n = 2; n * 21;;", json!(42)),
        ("if (true) return 'early'\n'late'", json!("early")),
        ("if (true) { 'in a block' }", json!(null)),
        ("'a string alone'", json!("a string alone")),
        ("1, 2", json!(2)),
        ("({ a: 1 })", json!({"a": 1})),
        ("fx.add({ a: 1, b: 1 })", json!({"sum": 2})),
        ("return Promise.resolve(7)", json!(7)),
    ]);
}

#[test]
fn a_fence_is_removed() {
    for code in [
        "```\n6 * 7\n```",
        "\n  ```JavaScript\r\n6 * 7\r\n```  \r\n",
        "````js\nconst s = '```'; 6 * 7\n````",
        "~~~ts\n(6 as number) * 7\n~~~",
        "```js 6 * 7```",
        "```js\n6 * 7",
        "```js\n// @options: {\"timeout_ms\": 60000}\n6 * 7\n```",
        "\u{feff}```js\n6 * 7\n```",
        "#!/usr/bin/env node\n6 * 7",
    ] {
        assert_eq!(shared().value(code), 42, "for:\n{code}");
    }
    assert_values(&[("~~~5", json!(-6)), ("```js\n`text`\n```", json!("text"))]);
}

#[test]
fn a_lone_or_default_function_is_called_once() {
    for code in [
        "async () => console.log('ran') ?? 1",
        "(function () { console.log('ran'); return 1 })",
        "// Does it.\nasync function () { console.log('ran'); return 1 }",
        "async function main() { console.log('ran'); return 1 }",
        "const main = async () => { console.log('ran'); return 1 }",
        "export async function main() { console.log('ran'); return 1 }",
        "import _ from 'lodash'\nfunction main() { console.log('ran'); return _.size([0]) }",
        "function main() { console.log('ran'); return 1 }\nmain()",
        "(async () => { console.log('ran'); return 1 })()",
        "export default async () => { console.log('ran'); return one }\nconst one = 1",
        "export default function main() { console.log('ran'); return 1 }\nawait main()",
        "const main = () => { console.log('ran'); return 1 }\nexport default main",
        "const main = () => { console.log('ran'); return 1 }\nexport { main as default }",
    ] {
        let run = shared().run(code);
        assert_eq!((&run["value"], messages(&run)), (&json!(1), vec!["ran"]), "{run} for:\n{code}");
    }
    assert_values(&[
        ("export default { a: 1 }", json!({"a": 1})),
        ("function a() { throw 1 }\nfunction b() { throw 2 }", json!(null)),
    ]);
}

#[test]
fn imports_are_hoisted_and_take_every_form() {
    assert_values(&[
        ("const n = size([1, 2])\nimport { size } from 'lodash'\nn", json!(2)),
        ("import _, { max as most } from 'lodash'; [_.min([1, 2]), most([1, 2])]", json!([1, 2])),
        ("import * as path from 'node:path'; path.basename('/a/b')", json!("b")),
        ("import 'lodash'\n1", json!(1)),
        ("const name = 'lodash'; (await import(name)).default.sum([1, 2])", json!(3)),
        ("await import('nothing').catch((e) => e instanceof Error)", json!(true)),
        ("'import(1)'.length", json!(9)),
        ("export const a = 1\na", json!(1)),
    ]);
    let error = assert_fails("const a = 1\nimport { nothing } from 'lodash'", "exception", "\"nothing\"");
    assert_eq!(position(&error), (2, 1));
}

#[test]
fn the_mode_is_sloppy_unless_the_script_says_otherwise() {
    assert_values(&[
        ("undeclared = 1; var package = 010; with ({ a: 2 }) return [undeclared, package, a]", json!([1, 8, 2])),
        ("const a = 1, b = 2, c = 3; a<b>(c)", json!(false)),
        ("const { length } = 'a\0b'; length", json!(3)),
    ]);
    assert_fails("'use strict'\nimport 'lodash'\nundeclared = 1", "exception", "undeclared");
}

#[test]
fn declarations_shadow_globals() {
    let code = "const { echo } = fx; { const tools = 1 }
        let text = 1, console = 2, variables = 3; class URL {} function store() { return 4 } var require = 5
        await echo({ all: [text, console, variables, store(), require, URL.name] })";
    assert_eq!(shared().value(code), json!({"all": [1, 2, 3, 4, 5, "URL"]}));
}

#[test]
fn code_cannot_close_its_wrapper() {
    for code in ["}); (async function () {", "return 1 }, function () {", "1 /*", "`"] {
        assert_eq!(shared().error(code)["kind"], "syntax", "for:\n{code}");
    }
}

#[test]
fn options_count_only_as_a_real_comment_on_the_first_line() {
    let error = assert_fails("// A note.\n// @options: {\"timeout_ms\": 5}\n1", "syntax", "first line");
    assert_eq!(position(&error), (2, 1));
    assert_fails("const n: number = 1 // @options: {}", "syntax", "first line");
    assert_values(&[("`\n// @options: {}`.length", json!(16)), ("/*\n// @options: {}\n*/ 1", json!(1))]);
}
