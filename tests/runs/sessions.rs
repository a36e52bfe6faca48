//! `store` and `load` across runs.

use crate::support::*;

#[test]
fn only_a_completed_run_changes_its_session() {
    let session = || json!({"session": "only-completed"});
    shared().value_with("store('a', 1); store('b\\0', [2])", session());
    shared().run_with("store('a', 'lost'); throw 1", session());
    assert_eq!(
        shared().value_with("const seen = [load('a'), load('b\\0')]; store('a', undefined); return seen", session()),
        json!([1, [2]])
    );
    assert_eq!(shared().value_with("return load('a') === undefined", session()), true);
}

#[test]
fn overlapping_runs_commit_key_by_key() {
    let cordon = Cordon::serve(fixture() + &tenant());
    let code = "store('slow', 1); store('both', 'slow'); await fx.sleep({ until: 'go' })";
    let slow = cordon.run_with(code, json!({"session": "s", "wait": false}));
    eventually(|| !cordon.received("sleep").is_empty());
    cordon.value_with("store('quick', 2); store('both', 'quick')", json!({"session": "s"}));
    cordon.write("go", "");
    cordon.wait(&slow);
    cordon.restart();
    assert_eq!(
        cordon.value_with("return ['slow', 'quick', 'both'].map((key) => load(key))", json!({"session": "s"})),
        json!([1, 2, "slow"])
    );
}

#[test]
fn with_no_session_a_warning_says_that_nothing_is_kept() {
    let run = shared().run("store('a', 1); return load('a')");
    assert_eq!(run["value"], 1);
    assert_contains(text(&run["warnings"][0]), "no session");
}

#[test]
fn a_session_has_a_limit_in_characters_and_in_keys() {
    let stored = |most: u32, value: &str| {
        let code = format!("let n = 0; try {{ for (; n < {most}; n++) store('k' + n, {value}) }} catch {{}} return n");
        shared().value(&code)
    };
    assert_eq!([stored(6, "'x'.repeat(250000)"), stored(10_002, "0")], [4, 10_000]);
}

#[test]
fn a_value_past_the_limit_is_refused_where_it_is_stored() {
    let error = shared().error("\nstore('big', 'x'.repeat(300000))");
    assert_eq!(error["line"], 2);
    assert_contains(text(&error["message"]), "262144");
}
