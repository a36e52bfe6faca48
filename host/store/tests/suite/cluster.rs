//! A PostgreSQL server of a test's own, which it may stop.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::Port;

pub struct Cluster {
    folder: TempDir,
    _port: Port,
    pub url: String,
}

impl Cluster {
    pub fn new() -> Self {
        let (folder, port) = (tempfile::tempdir().unwrap(), Port::reserve());
        std::fs::write(folder.path().join("port"), port.number().to_string()).unwrap();
        Self { url: control(Command::new(script()), "start", folder.path()), folder, _port: port }
    }

    pub fn stop(&self) {
        control(Command::new(script()), "stop", self.folder.path());
    }

    pub fn start(&self) {
        control(Command::new(script()), "start", self.folder.path());
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.stop();
    }
}

pub fn script() -> PathBuf {
    let mut scripts =
        Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().map(|root| root.join("tests/suites/postgres/cluster"));
    scripts.find(|script| script.exists()).expect("the script is in the workspace")
}

pub fn control(mut script: Command, action: &str, folder: &Path) -> String {
    let output = script.arg(action).arg(folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}
