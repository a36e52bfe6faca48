//! `console`.

use super::*;

#[test]
fn arguments_become_one_line() {
    let cases = [
        ("", ""),
        ("'a', 1, NaN, 2n, null, undefined, Symbol('s')", "a 1 NaN 2 null undefined Symbol(s)"),
        ("{ a: ['b'], m: new Map([[1, 2]]) }", r#"{"a":["b"],"m":{"1":2}}"#),
        (
            "new TypeError('t'), /x/g, new Date(0), function f() {}",
            "TypeError: t /x/g 1970-01-01T00:00:00.000Z [Function: f]",
        ),
        ("'%s is %d, %j %o', 'n', '4', { a: 1 }, 'q', 'more'", r#"n is 4, {"a":1} "q" more"#),
        ("'%i%% of %f%c, %s %x', 12.7, '1.5kg', 'color: red'", "12% of 1.5, %s %x"),
        ("'100%% %s'", "100%% %s"),
        ("'lone \\ud800'", "lone \u{fffd}"),
        ("[Promise.resolve()]", r#"["[Promise: await it]"]"#),
        ("{ get a() { throw new Error('no') } }", "[Unprintable: no]"),
    ];
    let run = shared().run(&cases.map(|(arguments, _)| format!("console.log({arguments})\n")).concat());
    assert_eq!(messages(&run), cases.map(|(_, line)| line));
}

#[test]
fn nothing_makes_it_throw() {
    let code = "const { proxy, revoke } = Proxy.revocable({}, {}); revoke()
        let deep = []; for (let i = 0; i < 1e5; i++) deep = [deep]
        const rethrows = { toJSON() { throw proxy } }
        for (const method of Object.values(console))
            for (const value of [proxy, rethrows, Object.create(null), Symbol()]) { method(value); method('%d %s', value, value) }
        console.log(deep)
        'survived'";
    assert_eq!(shared().value(code), "survived");
}

#[test]
fn each_method_has_its_level() {
    let run = shared().run(
        "for (const name of ['log', 'info', 'warn', 'error', 'debug']) console[name](name)
        console.table([{ a: 1 }]); console.assert(true, 'no'); console.assert(false, 'yes')
        console.group('g'); console.count(); console.count(); console.groupEnd(); console.dir({})",
    );
    let lines: Vec<_> =
        items(&run["logs"]).iter().map(|log| format!("{}|{}", text(&log["level"]), text(&log["message"]))).collect();
    let expected = r#"log|log info|info warn|warn error|error debug|debug log|[{"a":1}] error|Assertion failed: yes log|g log|  default: 1 log|  default: 2 log|{}"#;
    assert_eq!(lines.join(" "), expected);
}
