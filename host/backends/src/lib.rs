//! The capability backends of cordon: one module for each kind, behind [`Backend`].

mod answer;
mod contained;
mod hooks;
mod mock;
mod net;
mod secrets;

use std::sync::Arc;

use cordon_core::backend::{Backend, Connector, Owner};
use cordon_core::config::{BackendConfig, BackendKind};
use ipnet::IpNet;

pub use crate::hooks::Hooks;

/// Makes a backend of any kind.
pub struct Backends {
    guard: net::Guard,
}

impl Backends {
    /// `allow_private` holds the private ranges that tenants' own backends may reach.
    pub fn new(allow_private: Vec<IpNet>) -> Self {
        Self { guard: net::Guard::new(allow_private) }
    }
}

impl Connector for Backends {
    fn connect(&self, _name: &str, config: &Arc<BackendConfig>, _owner: Owner) -> Arc<dyn Backend> {
        let _ = &self.guard;
        match &config.kind {
            BackendKind::Mock { tools } => Arc::new(mock::Mock::new(tools.clone())),
            _ => unimplemented!(),
        }
    }
}
