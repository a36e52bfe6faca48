//! Tenants, their credentials and their backends.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Refusal;
use crate::backend::Connector;
use crate::catalog::{Catalog, Source};
use crate::config::{Config, TenantConfig};
use crate::grants::{Globs, Grants};
use crate::keyring::Keyring;
use crate::limits::Limits;
use crate::recorder::Recorder;
use crate::store::{Store, StoreError};

/// A tenant as it stood when a request came in. A reload makes a new one.
pub struct Tenant {
    pub name: String,
    pub config: TenantConfig,
    /// The service's limits with the tenant's own applied.
    pub limits: Limits,
    pub sources: Arc<[Arc<Source>]>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Starts runs, and reads, cancels, undoes and erases them.
    #[default]
    Run,
    /// Reads runs, decides their calls and undoes them.
    Approve,
    /// Only reads.
    Read,
}

/// Who started a run, as its journal keeps it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Principal {
    /// Names the credential in the audit log without giving it away, such as `key:ID` or `cli`.
    pub actor: String,
    pub subject: Option<String>,
    pub role: Role,
    /// Narrows the tenant's tools.
    pub allow: Option<Globs>,
}

/// An authenticated user of one tenant. With a subject, it sees only that subject's data.
#[derive(Clone)]
pub struct Caller {
    pub tenant: Arc<Tenant>,
    pub principal: Principal,
}

impl Caller {
    /// The tools of this caller, narrowed by a run's own `allow`.
    pub fn catalog(&self, allow: Option<&Globs>) -> Catalog {
        let tenant = &self.tenant.config;
        let grants = Grants::new(tenant.allow.clone(), tenant.deny.clone());
        Catalog::new(self.tenant.sources.clone(), grants.narrowed(self.principal.allow.as_ref()).narrowed(allow))
    }
}

/// Anyone who may look at runs.
#[derive(Clone)]
pub enum Viewer {
    /// The admin token, or the command line.
    Admin { actor: String },
    Caller(Caller),
}

/// The tenants of the config file and of the store.
pub struct Directory {}

impl Directory {
    pub async fn open(
        _config: &Config,
        _store: Arc<dyn Store>,
        _keyring: Arc<Keyring>,
        _connector: Arc<dyn Connector>,
        _recorder: Recorder,
    ) -> Result<Arc<Self>, StoreError> {
        unimplemented!()
    }

    /// Takes the tenants, backends and limits of a new config. A backend that did not change keeps its connection.
    pub async fn reload(&self, _config: &Config) -> Result<(), Refusal> {
        unimplemented!()
    }

    pub fn tenant(&self, _name: &str) -> Option<Arc<Tenant>> {
        unimplemented!()
    }

    pub fn tenant_names(&self) -> Vec<String> {
        unimplemented!()
    }

    /// Cheap, since every run asks.
    pub fn has_several_tenants(&self) -> bool {
        unimplemented!()
    }

    /// Whether the credential that started a run has not since been revoked.
    pub async fn still_honours(&self, _tenant: &str, _principal: &Principal) -> Result<bool, StoreError> {
        unimplemented!()
    }

    /// Ends every backend's connections and processes.
    pub async fn close(&self) {
        unimplemented!()
    }
}
