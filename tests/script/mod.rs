//! What a script sees, through the real executable.

mod console;
mod engine;
mod errors;
mod globals;
mod placeholders;
mod properties;
mod shapes;
mod tools;
mod typescript;
mod values;

use crate::support::*;

/// Each script must complete with its value.
#[track_caller]
fn assert_values(cases: &[(&str, Value)]) {
    for (code, expected) in cases {
        assert_eq!(&shared().value(code), expected, "for:\n{code}");
    }
}

/// The script must fail with this kind, and a message that has `part`.
#[track_caller]
fn assert_fails(code: &str, kind: &str, part: &str) -> Value {
    let error = shared().error(code);
    assert_eq!(error["kind"], kind, "{error} for:\n{code:.400}");
    assert_contains(text(&error["message"]), part);
    error
}

/// The line and column of an error.
fn position(error: &Value) -> (u64, u64) {
    (error["line"].as_u64().unwrap_or(0), error["column"].as_u64().unwrap_or(0))
}

fn messages(run: &Value) -> Vec<&str> {
    items(&run["logs"]).iter().map(|entry| text(&entry["message"])).collect()
}
