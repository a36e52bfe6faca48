//! `/open/v1/mcp/code`.

use std::sync::LazyLock;

use crate::support::*;

const PATH: &str = "/api/open/v1/mcp/code";
const SAMPLE: &str = "[backends.rideclaw]\nkind = \"sample\"\n";

static CHINESE: LazyLock<Cordon> = LazyLock::new(|| {
    let dialect = "[dialects.run_code]\nlocale = \"zh\"\nlimits.tool_calls = 25\n";
    Cordon::serve(
        [
            dialect,
            SAMPLE,
            &fixture(),
            &tenant(),
            &tenant_with("rival", RIVAL, &["rideclaw.*"]),
            "limits.tool_calls = 2",
        ]
        .concat(),
    )
});

#[track_caller]
pub fn run(client: &Client, code: &str) -> Value {
    let result = client.call_tool(PATH, "run_code", json!({"code": code}));
    let body: Value = text_of(&result).parse().unwrap();
    assert_eq!(result["isError"], body.get("error").is_some());
    body
}

#[test]
fn the_result_is_the_value_the_number_of_calls_and_the_log() {
    let code = "const [x, y] = await parallel([() => fx.add({a: 1, b: 1}), () => fx.add({a: 2, b: 2})]);
                console.log('sums', x, y.sum); return x.sum + y.sum";
    assert_eq!(run(shared(), code), json!({"value": 6, "tool_calls": 2, "log": [r#"sums {"sum":2} 4"#]}));
    assert_eq!(run(shared(), "let unused"), json!({"value": null, "tool_calls": 0, "log": []}));
}

#[test]
fn errors_name_the_line_or_the_tool() {
    let broken = run(shared(), "1;\nconst = 2");
    assert!(
        text(&broken["error"]).starts_with("SyntaxError: ") && text(&broken["error"]).ends_with(" at line 2"),
        "{broken}"
    );
    let failed = run(shared(), "console.log('first'); await fx.fail()");
    assert_eq!(failed, json!({"error": "fail failed: out of stock", "tool_calls": 1, "log": ["first"]}));
}

#[test]
fn a_script_has_twenty_calls_and_no_modules_or_fetch() {
    let endless = run(shared(), "for (;;) await fx.echo()");
    assert_eq!(endless["tool_calls"], 20);
    assert_contains(text(&endless["error"]), "20");
    for code in ["require('lodash')", "import dayjs from 'dayjs'; dayjs()", "fetch.name"] {
        assert!(run(shared(), code)["error"].is_string(), "{code}");
    }
}

#[test]
fn the_chinese_locale_words_the_three_common_errors() {
    assert_eq!(run(&CHINESE, "await fx.fail({message: '无效'})")["error"], "fail 调用失败: 无效");
    assert_eq!(run(&CHINESE, "for (;;) await fx.echo()")["error"], "超过单次最大能力调用数 25");
    assert_eq!(run(&CHINESE, "// @options: {\"timeout_ms\": 50}\nfor (;;);")["error"], "执行超时(0.05s)");
}

#[test]
fn the_limits_of_the_dialect_never_exceed_the_tenant() {
    let endless = "for (;;) await rideclaw.flight.order_list({})";
    assert_eq!(run(&CHINESE.with_token(RIVAL), endless)["error"], "超过单次最大能力调用数 2");
}

#[test]
fn its_one_tool_declares_the_whole_sample() {
    let tools = CHINESE.with_token(RIVAL).list_tools(PATH);
    let [tool] = tools.as_slice() else { panic!("{tools:?}") };
    let description = text(&tool["description"]);
    assert_contains(description, "airport_search");
    assert!(!description.contains("not declared") && !description.contains("getExchangeRate"), "{description}");
}
