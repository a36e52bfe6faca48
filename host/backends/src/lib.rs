//! The capability backends of cordon: one module for each kind, behind [`Backend`].

mod answer;
mod contained;
mod hooks;
mod mcp;
mod mock;
mod net;
mod process;
mod sample;
mod secrets;

use std::sync::Arc;
use std::time::Duration;

use cordon_core::backend::{Backend, Connector, Owner};
use cordon_core::config::{BackendConfig, BackendKind};
use ipnet::IpNet;

use crate::contained::Contained;
pub use crate::hooks::Hooks;
use crate::net::{Guard, Service};
use crate::secrets::Secrets;

/// Makes a backend of any kind.
pub struct Backends {
    guard: Guard,
}

impl Backends {
    /// `allow_private` holds the private ranges that tenants' own backends may reach.
    pub fn new(allow_private: Vec<IpNet>) -> Self {
        Self { guard: Guard::new(allow_private) }
    }
}

impl Connector for Backends {
    fn connect(&self, name: &str, config: &Arc<BackendConfig>, owner: Owner) -> Arc<dyn Backend> {
        let guard = owner.brought_by_tenant.then(|| self.guard.clone());
        let secrets = &Arc::new(Secrets::new(owner));
        let timeout = Duration::from_millis(config.timeout_ms);
        match &config.kind {
            BackendKind::McpStdio { command, env, directory } => {
                let program = mcp::Program::new(name, command, env, directory, secrets);
                Contained::wrap(name, secrets, mcp::Mcp::new(program, timeout))
            }
            BackendKind::McpHttp { url, remote } => {
                let site = mcp::Site::new(url, Service::new(remote, guard, secrets));
                Contained::wrap(name, secrets, mcp::Mcp::new(site, timeout))
            }
            BackendKind::Mock { tools } => Arc::new(mock::Mock::new(tools.clone())),
            BackendKind::Sample => Arc::<sample::Sample>::default(),
            _ => unimplemented!(),
        }
    }
}
