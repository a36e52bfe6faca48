use crate::support::*;

#[test]
fn any_name_on_a_dead_backend_rejects_as_unavailable_and_the_others_work() {
    let dead = "[backends.dead]\nkind = \"mcp\"\ncommand = [\"false\"]\nflat = true\n";
    let cordon = Cordon::serve(dead.to_owned() + &fixture() + "flat = true\n" + &tenant());
    let code = "const calls = [dead.x(), tools.dead.a.b(), tools.mcp__dead__x(), tools.anything()];
        Promise.all(calls.map((call) => call.catch((e) => e.code === 'unavailable' && e.message.includes('dead'))))";
    assert_eq!(cordon.value(code), json!([true, true, true, true]));
    assert_eq!(cordon.value("await dead; [await tools.echo({}), ALL_TOOLS.length]"), json!([{}, 20]));
    assert_contains(text(&cordon.value("api('dead')")), "dead (unavailable: ");
    assert_contains(text(&cordon.value("api('a sum')")), "Not searched: dead");
    assert_contains(&cordon.cli(&["tools"]).success().stderr, "`dead` are missing");
}

#[test]
fn a_changed_list_is_searched_anew() {
    let cordon = Cordon::serve(fixture() + &tenant());
    let finds = || cordon.value("(await searchTools('grown')).some((tool) => tool.name === 'mcp__fx__grown')") == true;
    assert!(!finds());
    cordon.value("fx.grow()");
    eventually(finds);
}
