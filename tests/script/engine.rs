//! Memory, the stack, randomness, and what a script cannot reach.

use super::*;

fn with_memory(megabytes: u32, code: &str) -> Value {
    shared().run_with(code, json!({"limits": {"memory_mb": megabytes}}))
}

#[test]
fn running_out_among_small_objects_is_a_real_error_each_time() {
    let code = "return [1, 2, 3].map(() => {
        let list = null
        try { for (;;) list = { list } } catch (error) { return `${error}` }
    })";
    assert_eq!(with_memory(20, code)["value"], json!(vec!["InternalError: out of memory"; 3]));
}

#[test]
fn uncaught_it_is_memory_and_has_its_line() {
    for code in ["let list\nfor (;;) list = { list }", "globalThis.rows = []\nfor (;;) rows.push(new ArrayBuffer(999))"]
    {
        let run = with_memory(20, code);
        assert_eq!((&run["error"]["kind"], &run["error"]["line"]), (&json!("memory"), &json!(2)), "{run}");
    }
    assert_fails("try { new ArrayBuffer(1e9) } catch {}\nthrow new Error('another')", "exception", "another");
}

#[test]
fn cycles_are_collected_under_any_limit() {
    for (megabytes, code) in [
        (16, "for (let i = 0; i < 2e5; i++) { const a = { pad: [i, i, i, i] }; a.a = a }"),
        (
            64,
            "const live = new Uint8Array(40 << 20)\nfor (let i = 0; i < 200; i++) { const a = { b: new ArrayBuffer(1 << 20) }; a.a = a }",
        ),
        (64, "const waste = () => { const a = { b: new Uint8Array(35 << 20) }; a.a = a }\nwaste(); waste(); waste()"),
    ] {
        let run = with_memory(megabytes, code);
        assert_eq!(run["status"], "completed", "{run} for:\n{code}");
    }
}

#[test]
fn a_stack_overflow_can_be_caught_wherever_it_happens() {
    for overflow in [
        "(function f() { f() })()",
        "({ get a() { return this.a } }).a",
        "JSON.parse('['.repeat(1e6))",
        "eval('('.repeat(1e6))",
    ] {
        let code = format!("try {{ {overflow} }} catch (error) {{ return error instanceof RangeError }}");
        assert_eq!(shared().value(&code), true, "for {overflow}");
    }
    assert_values(&[("const sum = (n) => n && n + sum(n - 1); sum(4000)", json!(8_002_000))]);
    assert_eq!(assert_fails("1\nconst f = () => f(); f()", "stack", "")["line"], 2);
}

#[test]
fn source_or_a_value_nested_too_deeply_is_the_stack() {
    for code in
        ["[".repeat(300_000), "!".repeat(300_000) + "1", "let a = []; for (let i = 0; i < 1e5; i++) a = [a]; a".into()]
    {
        assert_eq!(shared().error(&code)["kind"], "stack");
    }
}

#[test]
fn randomness_and_time_differ_between_runs_and_repeat_in_a_replay() {
    let cordon = Cordon::serve(tenant());
    let code = "await new Promise((done) => setTimeout(done, 2))
        return [Math.random(), crypto.randomUUID(), Date.now(), performance.now(), performance.timeOrigin]";
    let [first, second] = [(); 2].map(|()| cordon.run_with(code, json!({"record": true})));
    for index in 0..3 {
        assert_ne!(first["value"][index], second["value"][index]);
    }
    assert_eq!(cordon.cli(&["replay", text(&first["id"]), "--json"]).json()["value"], first["value"]);
}

#[test]
fn the_prelude_is_out_of_reach() {
    let code = "const names = ['prelude/native.js', './native.js', 'prelude/main.js']
        const attempts = names.flatMap((name) => [import(name), eval('import(name)')])
        return (await Promise.allSettled(attempts)).filter(({ status }) => status === 'fulfilled').length";
    assert_values(&[(code, json!(0)), ("Object.keys(globalThis)", json!([]))]);
}
