//! Output is cut to its budget, and the whole stays within reach.

use crate::support::*;

fn whole(run: &Value) -> Value {
    shared().get(&format!("/v1/runs/{}/output", text(&run["id"]))).success().json()
}

#[test]
fn the_value_is_served_first_then_text_then_logs() {
    let code = "console.log('log '.repeat(50)); text('<' + '🦀'.repeat(400) + '>'); return { small: true }";
    let run = shared().run_with(code, json!({"max_output_tokens": 20}));
    assert_eq!((&run["value"], &run["truncated"]), (&json!({"small": true}), &json!(true)));
    let shown = text(&run["output"][0]["text"]);
    assert!(shown.starts_with("<🦀") && shown.ends_with("🦀>") && shown.matches('🦀').count() == 64, "{shown}");
    assert_contains(shown, &format!("…84 tokens truncated… (whole at /v1/runs/{}/output)", text(&run["id"])));
    assert!(!text(&run["logs"][0]["message"]).contains("log "));
    assert_eq!(text(&whole(&run)["output"][0]["text"]).chars().count(), 402);
}

#[test]
fn a_value_that_does_not_fit_becomes_text() {
    let run = shared().run("// @options: {\"max_output_tokens\": 5}\nreturn Array.from({ length: 100 }, (_, i) => i)");
    assert!(text(&run["value"]).starts_with("[0,1,2") && text(&run["value"]).ends_with("98,99]"), "{run}");
    assert_eq!(items(&whole(&run)["value"]).len(), 100);
    assert_eq!(shared().wait(&run)["value"], run["value"]);
}

#[test]
fn what_fits_is_not_marked() {
    let run = shared().run_with("text('abcd'); return 'efgh'", json!({"max_output_tokens": 2}));
    assert_eq!((&run["value"], run.get("truncated")), (&json!("efgh"), None));
}
