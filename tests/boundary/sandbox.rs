//! Limits that wasmtime enforces, seen from outside.

use std::process::Command;

use crate::support::*;

fn failure(code: &str, limits: Value) -> Value {
    shared().run_with(code, json!({"limits": limits}))["error"].clone()
}

#[test]
fn a_loop_that_calls_nothing_is_charged_to_the_last_unit() {
    let run = shared().run_with("for (;;);", json!({"limits": {"fuel": 50_000_000}}));
    assert_eq!(run["error"]["kind"], "fuel");
    assert_eq!(run["usage"]["fuel"], 50_000_000);
}

#[test]
fn a_memory_limit_below_the_snapshot_says_what_is_needed() {
    let error = failure("return 1", json!({"memory_mb": 1}));
    assert_eq!(error["kind"], "memory");
    assert_contains(text(&error["message"]), "memory_mb is 1, and the engine needs");
}

#[test]
fn running_out_of_memory_names_the_limit() {
    let error = failure("let list = null; for (;;) list = { list };", json!({"memory_mb": 24}));
    assert_eq!(error["kind"], "memory");
    assert_contains(text(&error["message"]), "24 MB");
}

#[test]
fn memory_that_small_objects_freed_serves_large_ones() {
    let code = "let rows = Array.from({ length: 500_000 }, (_, i) => ({ i })); rows = null;
                return Array.from({ length: 40 }, () => new Uint8Array(1 << 20)).length";
    assert_eq!(shared().value_with(code, json!({"limits": {"memory_mb": 80}})), 40);
}

#[test]
fn a_tenant_may_be_given_more_than_the_default_memory() {
    let cordon = Cordon::serve(tenant() + "limits = { memory_mb = 600 }\n");
    assert_eq!(cordon.value("return new ArrayBuffer(400 << 20).byteLength >> 20"), 400);
}

#[test]
fn source_too_deep_for_the_parser_costs_only_its_own_run() {
    let code = format!("return {}1{}", "[".repeat(400_000), "]".repeat(400_000));
    assert_eq!(shared().error(&code)["kind"], "stack");
    assert_eq!(shared().value("return 1"), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn without_address_space_for_the_pool_it_warns_and_still_runs() {
    let cordon = Cordon::unconfigured();
    let script = cordon.write("grow.js", "return new Uint8Array(100 << 20).fill(7).at(-1)");
    let run = cordon.command(&["run", script.to_str().unwrap()]);
    let output = Command::new("sh")
        .args(["-c", r#"ulimit -v 4000000 && exec "$@""#, "sh"])
        .arg(run.get_program())
        .args(run.get_args())
        .envs(run.get_envs().filter_map(|(name, value)| Some((name, value?))))
        .current_dir(cordon.dir())
        .output()
        .unwrap();
    assert_contains(&String::from_utf8_lossy(&output.stderr), "no address space for the pool");
    assert_eq!(String::from_utf8_lossy(&output.stdout), "7\n");
}
