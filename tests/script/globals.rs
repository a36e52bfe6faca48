//! Output, state, `parallel` and timers.

use super::*;

#[test]
fn text_and_images_are_output_in_order() {
    let code = format!(
        "text('a'); text(undefined); text({{ ids: new Set([1n]) }})
        image((await fx.picture())[1]); image({{ image_url: 'data:image/jpeg;base64,\\n{PIXEL}' }})"
    );
    let words = |text| json!({"type": "text", "text": text});
    let pixel = json!({"type": "image", "data": PIXEL, "mimeType": "image/png"});
    assert_eq!(
        shared().run(&code)["output"],
        json!([words("a"), words("undefined"), words(r#"{"ids":[1]}"#), pixel, pixel])
    );
}

#[test]
fn what_is_no_image_is_a_type_error() {
    for argument in [
        "",
        "'https://example.com/a.png'",
        "'data:text/html;base64,AAAA'",
        "'data:image/png;base64,!'",
        "{ type: 'text' }",
    ] {
        assert_eq!(shared().error(&format!("image({argument})"))["name"], "TypeError", "for {argument}");
    }
}

#[test]
fn exit_cannot_be_caught() {
    let run = shared()
        .run("console.log('before'); try { [1].forEach(() => exit()) } finally { console.log('after') }\nthrow 1");
    assert_eq!((&run["status"], &run["value"], messages(&run)), (&json!("completed"), &json!(null), vec!["before"]));
}

#[test]
fn state_is_copied_and_can_be_removed() {
    let in_session = |code| shared().value_with(code, json!({"session": "script-globals"}));
    in_session("const kept = { id: 2n ** 60n }; store('a', kept); kept.id = 0; store('b', null); store('c', 1)");
    let code = "store('c', undefined); [load('a').id === 2n ** 60n, load('b') === null, typeof load('c')]";
    assert_eq!(in_session(code), json!([true, true, "undefined"]));
    let code = "[() => store(1, 1), () => store('f', () => {}), () => store('big', 'x'.repeat(5e6)), () => load()]
        .map((attempt) => { try { attempt() } catch (error) { return error.name } })";
    assert_eq!(in_session(code), json!(["TypeError", "TypeError", "RangeError", "TypeError"]));
}

#[test]
fn parallel_starts_everything_before_it_waits() {
    assert_values(&[
        (
            "let open; const gate = new Promise((resolve) => (open = resolve))\nparallel([() => gate, () => (open(1), 2), fx.echo({})])",
            json!([1, 2, {}]),
        ),
        ("parallel([() => { throw 'first' }]).catch((thrown) => thrown)", json!("first")),
    ]);
    assert_fails("parallel(() => 1)", "exception", "array of functions");
}

#[test]
fn timers_fire_in_order_and_never_early() {
    // Delays only grow, or are far apart, so that a slow machine cannot change the order.
    let code = "const fired = [], started = Date.now()
        const handles = Array.from({ length: 60 }, (_, n) => (setTimeout(() => fired.push('far'), 1e8 - n), setTimeout((n) => fired.push(n), n >> 2, n)))
        handles.forEach((handle, n) => n % 3 && clearTimeout(n % 2 ? handle : +handle))
        await new Promise((done) => setTimeout(done, 30).unref())
        return [fired, Date.now() - started >= 30, performance.now() >= 30]";
    assert_eq!(shared().value(code), json!([(0..60).step_by(3).collect::<Vec<_>>(), true, true]));
}

#[test]
fn microtasks_run_between_timers_and_an_interval_can_stop_itself() {
    let code = "const seen = []
        setTimeout(() => { seen.push('a'); Promise.resolve().then(() => seen.push('b')) })
        setImmediate(() => seen.push('c'))
        await new Promise((done) => { const id = setInterval(() => seen.push('i') === 6 && (clearInterval(id), done()), 1) })
        await new Promise((done) => setTimeout(done, 10))
        seen.join('')";
    assert_eq!(shared().value(code), "abciii");
    assert_fails("setTimeout('code', 1)", "exception", "function");
}

#[test]
fn a_wait_for_nothing_is_stalled() {
    assert_fails("await new Promise((done) => clearTimeout(setTimeout(done, 1e6)))", "stalled", "never");
    assert_fails("await fx.echo({}); await Promise.race([])", "stalled", "never");
}
