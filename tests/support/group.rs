//! A process group that cannot outlive the tests.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};

/// Its leader waits on a pipe from this process, and cleans up when that closes. That covers what `Drop` does not:
/// a service in a `static`, and tests that are interrupted.
pub struct Group {
    leader: Child,
}

impl Group {
    pub fn new(scratch: &Path) -> Self {
        let leader = Command::new("sh")
            .args(["-c", r#"read -r line; rm -rf "$0"; kill -KILL 0"#])
            .arg(scratch)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .expect("sh starts");
        Self { leader }
    }

    pub fn spawn(&self, command: &mut Command) -> Child {
        command.process_group(Pid::from_child(&self.leader).as_raw_pid()).spawn().expect("the command starts")
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.leader), Signal::KILL);
        let _ = self.leader.wait();
    }
}
