//! The crates depend on each other only as the architecture page says.

use std::process::Command;

use crate::support::*;

#[test]
fn only_the_executable_knows_every_crate_and_the_core_knows_no_technology() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--no-deps", "--format-version", "1"]).current_dir(env!("CARGO_MANIFEST_DIR"));
    let metadata: Value = serde_json::from_slice(&cargo.output().unwrap().stdout).unwrap();
    let dependencies = |name: &str| -> Vec<&str> {
        let package = items(&metadata["packages"]).iter().find(|package| package["name"] == name).unwrap();
        items(&package["dependencies"]).iter().map(|dependency| text(&dependency["name"])).collect()
    };
    for layer in ["cordon-api", "cordon-backends", "cordon-sandbox", "cordon-store"] {
        let ours: Vec<_> = dependencies(layer).into_iter().filter(|name| name.starts_with("cordon")).collect();
        assert_eq!(ours, ["cordon-core"], "{layer}");
    }
    let foreign = ["cordon", "wasmtime", "http", "hyper", "axum", "reqwest", "rmcp", "rusqlite", "tokio-postgres"];
    for name in dependencies("cordon-core") {
        assert!(!foreign.iter().any(|prefix| name.starts_with(prefix)), "the core depends on {name}");
    }
}
