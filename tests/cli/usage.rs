use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use crate::support::*;

#[test]
fn bad_usage_exits_with_2_and_names_the_cause() {
    let cordon = Cordon::new(tenant() + &tenant_with("rival", RIVAL, &[]));
    for (words, cause) in [
        (&["run", "absent.js"][..], "absent.js: cannot be read"),
        (&["run", "--var", "city=Beijing"], "text needs quotes"),
        (&["run"], "--tenant: acme, rival"),
        (&["tools", "--tenant", "nobody"], "no tenant `nobody`"),
        (&["serve", "--listen", "8787"], "address with a port"),
        (&["approvals"], "no database"),
        (&["audit", "export"], "no database"),
        (&["replay", "not-an-id"], "RUN_ID"),
        (&["chekc"], "check"),
    ] {
        let failed = cordon.cli(words);
        assert_eq!(failed.code, 2, "{words:?}: {failed:?}");
        assert_contains(&failed.stderr, cause);
        assert!(!failed.stderr.contains('\x1b'), "colour in a pipe: {failed:?}");
    }
    assert!(!cordon.path("data").exists());
}

#[test]
fn a_closed_pipe_is_no_error() {
    let cordon = Cordon::unconfigured();
    for words in [&["tools"][..], &["tools", "--types"], &["completions", "bash"], &["run"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let done = cordon.command(words).stdin(Stdio::null()).stdout(writer).output().unwrap();
        assert_eq!((done.status.code(), done.stderr), (Some(0), vec![]), "{words:?}");
    }
}

#[test]
fn init_writes_a_private_config_that_works_and_never_overwrites_one() {
    let cordon = Cordon::unconfigured();
    cordon.cli(&["init"]).success();
    let written = std::fs::read_to_string(cordon.path("cordon.toml")).unwrap();
    assert_eq!(cordon.path("cordon.toml").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(cordon.cli(&["init"]).code, 2);
    assert!(!cordon.cli(&["check"]).success().stdout.contains("warning"));
    cordon.start();
    let token = written.split_once("\ntokens = [\"").unwrap().1.split('"').next().unwrap();
    assert_eq!(cordon.with_token(token).value("ALL_TOOLS.length"), 15);
}

#[test]
fn completions_know_the_options() {
    for shell in ["bash", "zsh", "fish"] {
        assert_contains(&Cordon::unconfigured().cli(&["completions", shell]).success().stdout, "mcp-config");
    }
}
