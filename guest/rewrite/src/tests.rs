//! The text that comes out. What it does when it runs is tested through the service.

use super::*;

/// The body of the function.
fn body(sent: &str, options: &Options) -> String {
    let code = rewrite(sent, options).unwrap().code;
    code.strip_prefix("(async function(__cordon){").and_then(|code| code.strip_suffix("})")).unwrap().trim().into()
}

fn with_variables(json: &str, default_member: bool) -> Options<'_> {
    Options { variables: Variables::parse(json, default_member), ..Options::default() }
}

#[test]
fn plain_javascript_is_copied_untouched() {
    let sent = "const  a = 1 ,b=2 // note\r\nreturn a<b>(a)";
    assert_eq!(body(sent, &Options::default()), sent);
}

#[test]
fn only_a_call_of_an_own_function_is_returned_in_that_mode() {
    let options = Options { last_expression: LastExpression::OwnCall, ..Options::default() };
    let declarations = "function f() {} const g = async () => {}, tool = tools.a; ";
    for (last, is_returned) in [
        ("f()", true),
        ("await g(1)", true),
        ("g().then(text).catch(text)", true),
        ("(async () => {})()", true),
        ("tool()", false),
        ("text(f())", false),
        ("tools.a().then(f)", false),
        ("f", false),
    ] {
        assert_eq!(body(&format!("{declarations}{last}"), &options).contains("return"), is_returned, "for {last}");
    }
    assert_eq!(body("'text'", &options), "'text'");
}

#[test]
fn a_value_reaches_the_code_only_as_escapes_letters_and_digits() {
    let script = rewrite("f({{v}}, `{{v}}`, '{{v}}', {{v}})", &with_variables(r#"{"v":"a'`${b}"}"#, false)).unwrap();
    let call =
        r"f( __cordon.value(0), `${__cordon.value(1)}`, '\u{61}\u{27}\u{60}\u{24}\u{7b}b\u{7d}',  __cordon.value(0))";
    assert!(script.code.contains(call), "{}", script.code);
    assert_eq!(script.values, [r#""a'`${b}""#; 2]);
}

#[test]
fn the_text_of_a_value_is_compact_and_keeps_its_digits() {
    let sent = "{ \"a b\" :\n [1.50, \"\\u4e2d \\\"\", 18446744073709551617] }";
    assert_eq!(variables::text_of(sent), r#"{"a b":[1.50,"中 \"",18446744073709551617]}"#);
}

#[test]
fn the_default_member_stands_for_its_object_only_when_asked() {
    let json = r#"{"g":{"__default__":{"n":1},"logs":[]}}"#;
    let values =
        |sent, default_member| rewrite(sent, &with_variables(json, default_member)).map(|script| script.values);
    assert_eq!(values("[{{g}}, {{g.logs}}, {{g.n}}]", true).unwrap(), [r#"{"n":1}"#, "[]", "1"]);
    assert_eq!(values("[{{g}}]", false).unwrap(), [r#"{"__default__":{"n":1},"logs":[]}"#]);
    assert!(values("[{{g.n}}]", false).is_err());
}

#[test]
fn a_position_survives_every_stage() {
    let sent =
        "\u{feff}```ts\r\nimport _ from 'lodash'\r\nenum E { A }\r\nconst s: string = '😀{{v}}' + marker + _\r\n```";
    let script = rewrite(sent, &with_variables(r#"{"v":"a\nlong\nvalue"}"#, false)).unwrap();
    let locate = |word| {
        let (line, column) = script.code.lines().enumerate().find_map(|(n, line)| Some((n, line.find(word)?))).unwrap();
        script.locate(sent, line + 1, column + 1)
    };
    assert_eq!(locate("marker"), Position { line: 4, column: 31 });
    assert_eq!(locate("importNow"), Position { line: 2, column: 1 });
}

#[test]
fn of_two_syntax_errors_the_later_is_reported() {
    let error = rewrite("let a: number\nlet b = ;", &Options::default()).unwrap_err();
    assert_eq!(
        error,
        SyntaxError { message: "Unexpected token ';'".into(), position: Position { line: 2, column: 9 } }
    );
}

#[test]
fn no_prefix_of_a_script_panics() {
    let sent = "\u{feff}// @options: {}\r```TS\nimport é, * as b from '{{v}}'; export default class<T> { x = `${{v}}` }\n\
        export { é as default }; import('a')/*{{ v.é[0] }}*/~~~\n```";
    let options = with_variables(r#"{"v":1}"#, true);
    let cuts = sent.char_indices().flat_map(|(at, _)| [&sent[..at], &sent[at..]]);
    let accepted = cuts.filter_map(|sent| Some(rewrite(sent, &options).ok()?.locate(sent, 2, 999))).count();
    assert!(accepted > 0);
}
