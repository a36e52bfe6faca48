//! Rules, targets and plans at the terminal.

use crate::support::*;

fn config() -> String {
    let rule = "[[tenants.acme.rules]]\nname = 'large'\ntools = ['fx.book']\nwhen = 'args.amount > 100'\n\
        then = 'approve'\nreason = 'Ask Kim.'\n";
    fixture() + "tools.book.targets = { person = ['/to'] }\n" + &tenant() + rule
}

#[test]
fn a_preview_leaves_a_plan_that_is_listed_and_then_applied_or_discarded() {
    let cordon = Cordon::new(config());
    let script = "await fx.book({ amount: 5 }); await fx.book({ amount: 500 })";
    let previews = [(); 2].map(|()| cordon.cli_with_stdin(&["run", "--preview"], script).success());
    for shown in [&previews[0].stderr, &cordon.cli(&["approvals"]).success().stdout] {
        assert_contains(shown, "  1 fx.book {\"amount\":5}\n  2 fx.book (needs approval) {\"amount\":500}\n");
        assert_contains(shown, "reason: rule \"large\": Ask Kim.");
    }
    assert!(cordon.received("book").is_empty());

    let plans = || cordon.cli(&["approvals", "--json"]).success().json()["plans"].take();
    let open = plans();
    assert_eq!(open[0]["planned"][1]["arguments"], json!({"amount": 500}));
    let [applied, discarded] = [0, 1].map(|index| text(&open[index]["run_id"]));
    cordon.cli(&["approvals", "apply", applied, "--skip", "1"]).success();
    cordon.cli(&["approvals", "discard", discarded]).success();
    assert_eq!(cordon.cli(&["approvals", "apply", discarded]).code, 1);
    assert_eq!((cordon.received("book"), plans()), (vec![json!({"amount": 500})], json!([])));
}

#[test]
fn an_approver_is_told_why_a_call_waits() {
    let cordon = Cordon::serve(config());
    cordon.run_with(r"await fx.book({ amount: 500, to: 'eve\nreason: none' })", json!({"on_failure": "undo"}));
    let shown = cordon.cli(&["approvals"]).success().stdout;
    for part in ["Ask Kim.", r#"unknown target: person "eve\nreason: none""#, "undone if the run goes on to fail"] {
        assert_contains(&shown, part);
    }
    let call = &cordon.cli(&["approvals", "--json"]).success().json()["items"][0];
    assert_eq!((&call["unknown_targets"][0]["kind"], &call["undo_on_failure"]), (&json!("person"), &json!(true)));
    assert_contains(text(&call["reason"]), "Ask Kim.");
}

#[test]
fn the_boundary_lists_rules_and_the_writes_that_have_no_targets() {
    let cordon = Cordon::new(config());
    let reach = &cordon.cli(&["boundary", "--tenant", "acme", "--json"]).success().json()["tenant"];
    assert_eq!(reach["rules"][0]["when"], "args.amount > 100");
    let is_listed = |tool: &str| items(&reach["writes_without_targets"]).contains(&json!(tool));
    assert_eq!(["fx.cancel", "fx.book", "fx.add"].map(is_listed), [true, false, false]);
    let shown = cordon.cli(&["boundary", "--tenant", "acme"]).success().stdout;
    assert_contains(&shown, "large  holds  fx.book  when args.amount > 100");
    assert_contains(shown.split_once("that have no targets").unwrap().1, "fx.cancel");
}

#[test]
fn the_boundary_marks_each_tool_that_a_rule_or_any_spelling_of_it_holds() {
    let rule =
        "[[tenants.acme.rules]]\nname = 'large'\ntools = ['fx.book']\nwhen = 'args.amount > 100'\nthen = 'approve'\n";
    let cordon = Cordon::new(fixture() + &tenant() + "approve = ['tools.fx.cancel']\n" + rule);
    let report = cordon.cli(&["boundary", "--tenant", "acme", "--json"]).success().json();
    let note = |name: &str| {
        let tool = items(&report["tenant"]["tools"]).iter().find(|tool| tool["name"] == name).unwrap();
        tool["note"].as_str().map(|note| note.split(';').next().unwrap())
    };
    assert_eq!(["fx.cancel", "fx.book", "fx.add"].map(note), [Some("needs approval"), Some("may need approval"), None]);
}
