use std::fs;

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::signature::{ED25519, UnparsedPublicKey};

use super::{export, lines, serve};
use crate::support::*;

/// A stopped service whose log has two chains.
fn with_history() -> Cordon {
    let cordon = serve();
    cordon.value("await fx.book({ item: 'seat' })");
    cordon.restart();
    cordon.value("await fx.echo({})");
    cordon.stop();
    cordon
}

fn public_key(export: &str) -> String {
    text(&lines(export)[0]["public_key"]).to_owned()
}

#[test]
fn an_auditor_needs_only_the_export_and_the_public_key() {
    let export = export(&with_history());
    let (auditor, key) = (Cordon::unconfigured(), public_key(&export));
    let verify = |content: &str, key: &str| {
        auditor.write("log.jsonl", content);
        auditor.cli(&["audit", "verify", "log.jsonl", "--public-key", key])
    };
    assert_contains(&verify(&export, &key).success().stdout, "5 entries in 2 chains");

    let all: Vec<_> = export.lines().collect();
    let (signed, _) = export.rsplit_once(r#""signature":""#).unwrap();
    let changes = [
        (format!(r#"{signed}"signature":"{}"}}"#, "0".repeat(128)), "its signature is wrong"),
        (export.replace("fx.book", "fx.echo"), "an entry was changed"),
        ([&all[..1], &all[2..]].concat().join("\n"), "the checkpoint covers"),
        (all[..all.len() - 2].join("\n"), "stops before its signed end"),
    ];
    for (changed, reason) in changes {
        let outcome = verify(&changed, &key);
        assert_eq!(outcome.code, 1);
        assert_contains(&outcome.stderr, reason);
    }
    assert_eq!((verify(&export, &"0".repeat(64)).code, verify(&export, "abc").code), (1, 2));
    assert!(!auditor.path("data").exists());
}

#[test]
fn an_edit_to_the_database_shows_there_and_in_its_export() {
    let cordon = with_history();
    let mut content = fs::read(cordon.path("data/cordon.db")).unwrap();
    while let Some(start) = content.windows(7).position(|bytes| bytes == b"fx.book") {
        content[start..][..7].copy_from_slice(b"fx.echo");
    }
    cordon.write("data/cordon.db", content);
    cordon.write("log.jsonl", export(&cordon));
    for words in [&["audit", "verify"][..], &["audit", "verify", "log.jsonl"]] {
        let outcome = cordon.cli(words);
        assert_eq!(outcome.code, 1);
        assert_contains(&outcome.stderr, "an entry was changed");
    }
}

/// Follows `docs/audit.md`, with none of the service's own code.
#[test]
fn the_format_is_the_documented_one() {
    let export = export(&with_history());
    let key = UnparsedPublicKey::new(&ED25519, hex::decode(public_key(&export)).unwrap());
    let hash = |lines: &[&str]| json!(hex::encode(digest(&SHA256, lines.concat().as_bytes())));
    let (all, parsed) = (export.split_inclusive('\n').collect::<Vec<_>>(), lines(&export));
    let mut previous = 0;
    for (index, statement) in parsed.iter().enumerate().filter(|(_, line)| line["type"].is_string()) {
        let (signed, _) = all[index].rsplit_once(r#","signature":""#).unwrap();
        key.verify(signed.as_bytes(), &hex::decode(text(&statement["signature"])).unwrap()).unwrap();
        if statement["type"] == "checkpoint" {
            assert_eq!(statement["hash"], hash(&all[previous + 1..index]));
            let link = if statement["number"] == 1 { Value::Null } else { hash(&all[previous..=previous]) };
            assert_eq!(statement["previous"]["hash"], link);
        }
        previous = index;
    }
    assert_eq!(parsed[previous]["hash"], hash(&all[..previous]));
    assert!(parsed.iter().any(|line| line["seen"].is_array()), "the second chain witnesses the first");
}
