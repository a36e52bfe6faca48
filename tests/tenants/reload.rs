//! SIGHUP, as tenants see it.

use std::path::Path;

use super::{Account, assert_unknown, server};
use crate::support::*;

#[test]
fn a_reload_keeps_what_did_not_change_and_ends_what_did() {
    let backends =
        |edition: u32| fixture() + &Fixture::default().table("edited") + &format!("env = {{ N = \"{edition}\" }}\n");
    let cordon = Cordon::serve(server() + &backends(1) + &tenant());
    let stored = Account::open(&cordon, "stored").user(json!({}));
    let pids = "return [(await fx.process()).pid, (await edited.process()).pid]";
    let before = [cordon.value(pids), stored.value(pids)];

    cordon.configure(server() + "[limits]\ntool_calls = 2\n" + &backends(2) + &tenant_with("acme", RIVAL, &["*"]));
    cordon.signal(Signal::HUP);
    let rotated = cordon.with_token(RIVAL);
    eventually(|| rotated.get("/v1/whoami").status == 200);
    assert_unknown(&cordon);

    for (before, after) in before.iter().zip([rotated.value(pids), stored.value(pids)]) {
        assert_eq!(before[0], after[0]);
        assert_ne!(before[1], after[1]);
        eventually(|| !Path::new(&format!("/proc/{}/cwd", before[1])).exists());
    }
    assert_eq!(stored.error("for (const n of [1, 2, 3]) await fx.echo({ n })")["code"], "call_limit");
}

#[test]
fn a_tenant_that_leaves_the_file_takes_its_keys_along_and_can_be_erased() {
    let cordon = Cordon::serve(server() + &tenant());
    let account = Account::of(&cordon, "acme");
    let user = account.user(json!({}));
    let run = format!("/v1/runs/{}", text(&user.run("1")["id"]));

    cordon.configure(server());
    cordon.signal(Signal::HUP);
    eventually(|| user.get("/v1/whoami").status == 401);
    account.admin.get(&run).success();
    account.delete("").success();
    account.admin.get(&run).refused(404, "not_found");
}
