//! What every handler shares.

use std::ops::Deref;
use std::sync::Arc;

use cordon_core::Json;
use cordon_core::config::Config;
use cordon_core::runner::Runner;
use cordon_core::tenants::Directory;
use tokio_util::sync::CancellationToken;

use crate::Telemetry;
use crate::auth::Gate;
use crate::traffic::Waits;

/// What an [`Api`] is made of.
pub struct Parts {
    pub runner: Runner,
    pub directory: Arc<Directory>,
    /// As it was at the start. Tenants and backends, which reload, come from the directory.
    pub config: Arc<Config>,
    pub telemetry: Arc<Telemetry>,
    /// The imports and exports of the guest, as `cordon boundary --json` prints them.
    pub boundary: Json,
    pub max_connections: usize,
}

/// The state of every route. Cloning is cheap.
#[derive(Clone)]
pub struct Api(Arc<Shared>);

struct Shared {
    parts: Parts,
    gate: Gate,
    waits: Waits,
    closing: CancellationToken,
}

impl Api {
    pub fn new(parts: Parts) -> Self {
        let gate = Gate::new(&parts.config.server);
        let waits = Waits::among(parts.max_connections);
        Self(Arc::new(Shared { parts, gate, waits, closing: CancellationToken::new() }))
    }

    pub(crate) fn gate(&self) -> &Gate {
        &self.0.gate
    }

    pub(crate) fn waits(&self) -> &Waits {
        &self.0.waits
    }

    /// Cancelled when the server stops listening. Streams and long polls end then.
    pub(crate) fn closing(&self) -> &CancellationToken {
        &self.0.closing
    }
}

impl Deref for Api {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0.parts
    }
}
