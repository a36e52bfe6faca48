//! `tools`, the backends' globals, discovery and `models`.

use std::sync::LazyLock;

use super::*;

static MOCKED: LazyLock<Cordon> = LazyLock::new(|| {
    let backends = r#"
        [backends.my-shop]
        kind = "mock"
        tools.order = { result = "the tool" }
        tools."order.list" = { result = "in the group" }
        tools."order.name" = { result = "not the function's" }
        tools.constructor = { result = "built" }
        [backends.console]
        kind = "mock"
        tools.ping = { result = "pong" }
        [backends.down]
        kind = "mcp"
        command = ["false"]
    "#;
    Cordon::serve(backends.to_owned() + &tenant())
});

#[test]
fn a_namespace_is_like_an_object() {
    assert_values(&[
        ("[fx === tools.fx, fx.add === fx.add, fx.add.name, await fx === fx]", json!([true, true, "add", true])),
        (
            "['add' in fx, 'absent' in fx, Object.hasOwn(fx, 'add'), typeof fx.absent]",
            json!([true, false, true, "undefined"]),
        ),
        ("Object.keys(fx.seat_map)", json!(["get"])),
        ("Object.values({ ...fx.seat_map }).map((tool) => typeof tool)", json!(["function"])),
        ("const names = []; for (const name in tools) names.push(name); names", json!(["fx"])),
        ("[String(fx), JSON.stringify(fx.seat_map)]", json!(["[object Object]", "{}"])),
        ("fx.add = () => 'mine'; tools.fx.add()", json!("mine")),
        ("await fx.echo()", json!({})),
        ("Promise.all([{ n: 1 }].map(fx.echo))", json!([{"n": 1}])),
    ]);
    assert_eq!(messages(&shared().run("console.log(fx.seat_map)")), ["[Tools: get]"]);
}

#[test]
fn a_name_may_be_a_tool_and_a_group() {
    let code = "const { order } = my_shop
        Promise.all([order(), order.call(null), order.list(), order.name(), my_shop.constructor(), Object.keys(order)])";
    let expected = json!(["the tool", "the tool", "in the group", "not the function's", "built", ["list", "name"]]);
    assert_eq!(MOCKED.value(code), expected);
}

#[test]
fn a_backend_hides_no_global() {
    assert_eq!(MOCKED.value("[typeof console.log, await tools.console.ping()]"), json!(["function", "pong"]));
}

#[test]
fn a_backend_that_is_down_has_every_name_but_is_not_thenable() {
    let run = MOCKED.run("const group = await down.any; `${group}`; group.thing().catch((error) => error.code)");
    assert_eq!((&run["value"], items(&run["calls"]).len()), (&json!("unavailable"), 1), "{run}");
}

#[test]
fn a_tool_error_says_what_failed() {
    let code = "await fx.fail().catch((e) => [e instanceof Error, e instanceof ToolError, `${e}`.startsWith('ToolError: '), { ...e }])";
    let details = json!({"tool": "fx.fail", "code": "tool_error", "data": {"status": 409}});
    assert_eq!(shared().value(code), json!([true, true, true, details]));
}

#[test]
fn discovery_gives_names_that_can_be_called() {
    assert_values(&[
        (
            "const [best] = await searchTools('sum of numbers', { limit: 1 }); tools[best.name]({ a: 1, b: 2 })",
            json!({"sum": 3}),
        ),
        ("ALL_TOOLS.length > 10 && ALL_TOOLS.every(({ name }) => typeof tools[name] === 'function')", json!(true)),
        ("searchTools('sum', { namespace: 'fx' }).then((found) => found[0].name)", json!("mcp__fx__add")),
        (
            "[typeof await describeTool('absent'), typeof await describeNamespace('absent')]",
            json!(["undefined", "undefined"]),
        ),
        ("(await describeNamespace('fx')).tools.includes('mcp__fx__add')", json!(true)),
    ]);
    let declarations = shared().value("api('fx.add', { query: 'currencies', limit: 1 })");
    assert_contains(text(&declarations), "a: number");
    assert_contains(text(&declarations), "getExchangeRate");
    assert_fails("await searchTools({ query: 'sum' })", "exception", "must be a string");
}

#[test]
fn models_run_four_at_once_and_report_errors_in_their_results() {
    let provider = Web::start(|_| Answer::json(json!({"unexpected": true})));
    let listed = r#"[{ id = "judge", type = "classifier" }, { id = "painter", type = "image" }]"#;
    let backend =
        format!("[backends.lab]\nkind = \"models\"\nbase_url = \"{}\"\nmodels = {listed}\n", provider.url("/v1"));
    let cordon = Cordon::serve(backend + &tenant());
    let start = "const judge = await models.getModelOfType('classifier', 'lab', 'judge')
        const questions = { ok: { type: 'bool', instructions: 'Is it?', criteria: { true: 'yes', false: 'no' } } }
        const all = Array.from({ length: 6 }, (_, n) => models.classify(judge, { state: { n }, questions }));\n";

    let results =
        cordon.value(&format!("{start}(await Promise.all(all)).map((r) => [r.stopReason, r.model, !!r.errorMessage])"));
    assert_eq!((results, provider.seen().len()), (json!(vec![json!(["error", "judge", true]); 6]), 6));
    assert_eq!(items(&cordon.run(&format!("{start}return"))["calls"]).len(), 4);

    let code =
        "[(await models.getAvailableOfType('image')).map((m) => m.id), await models.getModelsOfType('image', 'other')]";
    assert_eq!(cordon.value(code), json!([["painter"], []]));
}
