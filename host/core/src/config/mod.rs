//! The config file.

mod backend;
mod confined;
mod document;
mod error;
mod excerpt;
mod expand;
mod hosts;
mod load;
mod mcp_servers;
mod placeholders;
mod policy;
mod proxy;
mod read_backend;
mod read_login;
mod roots;
mod rules;
mod table;
mod tenant;
#[cfg(test)]
mod tests;
mod text;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;
use ipnet::IpNet;
use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

pub use self::backend::*;
pub use self::confined::{ComponentConfig, PathGrant, ProcessSandbox};
pub use self::error::{ConfigError, Place};
pub use self::hosts::{is_loopback, lists_host, lists_host_in_clear};
pub use self::load::{DEFAULT_TENANT, Origin};
pub use self::placeholders::{SUBJECT_IN_ROOT, TENANT_IN_ROOT, is_subject_file_name, subject_file_name};
pub use self::policy::{Pointer, Pointers, Rule, RuleAction, UnknownTargets};
pub use self::proxy::Proxy;
pub use self::rules::{check_backend_name, check_name, check_secret_name};
pub use self::tenant::{Isolation, Recording, SubjectQuotas, TenantConfig};
pub use self::text::decode_text;
use crate::model::limits::LimitOverrides;

/// A config with the environment read and every path made absolute.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// The file that it came from.
    pub path: Option<PathBuf>,
    /// What was left out or ignored in reading it.
    pub warnings: Vec<String>,
    pub server: ServerConfig,
    pub pool: PoolConfig,
    pub limits: LimitOverrides,
    pub mcp: McpConfig,
    pub search: SearchConfig,
    pub dialects: DialectsConfig,
    pub backends: IndexMap<String, Arc<BackendConfig>>,
    pub tenants: IndexMap<String, TenantConfig>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerConfig {
    pub listen: SocketAddr,
    pub data_dir: PathBuf,
    pub database_url: Option<SecretString>,
    pub admin_token: Option<SecretString>,
    /// Opens `/metrics`, and nothing else.
    pub metrics_token: Option<SecretString>,
    pub retention_days: u32,
    pub audit_retention_days: u32,
    /// Private addresses that tenants' own backends may reach.
    pub allow_private: Vec<IpNet>,
    pub key_file: Option<PathBuf>,
    pub jwt: Option<JwtConfig>,
    /// How long a replica keeps its runs without a heartbeat.
    pub lease_ms: u64,
    /// How long SIGTERM waits for runs.
    pub drain_timeout_ms: u64,
    /// How long a slow or idle connection is kept.
    pub connection_timeout_ms: u64,
    /// By default, half of the limit on open files, and 65,536 at most.
    pub max_connections: Option<usize>,
    /// Where clients reach the service, when a proxy stands in front.
    pub public_url: Option<Url>,
    pub proxy: Option<Proxy>,
    /// Web pages that may call the API.
    pub cors_origins: Vec<String>,
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self {
            listen: SocketAddr::from(([127, 0, 0, 1], 8787)),
            data_dir: "data".into(),
            database_url: None,
            admin_token: None,
            metrics_token: None,
            retention_days: 7,
            audit_retention_days: 365,
            allow_private: Vec::new(),
            key_file: None,
            jwt: None,
            lease_ms: 10_000,
            drain_timeout_ms: 35_000,
            connection_timeout_ms: 30_000,
            max_connections: None,
            public_url: None,
            proxy: None,
            cors_origins: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JwtConfig {
    pub issuer: String,
    /// A token must be for one of these.
    #[serde(deserialize_with = "one_or_more")]
    pub audience: Vec<String>,
    pub jwks_url: Url,
    #[serde(default = "default_tenant_claim")]
    pub tenant_claim: String,
    /// The claim that lists a token's roles. Without one, every token has `run`.
    pub roles_claim: Option<String>,
}

fn one_or_more<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "must be a string, or a list of strings")]
    enum OneOrMore {
        One(String),
        More(Vec<String>),
    }
    Ok(match OneOrMore::deserialize(deserializer)? {
        OneOrMore::One(text) => vec![text],
        OneOrMore::More(list) => list,
    })
}

fn default_tenant_claim() -> String {
    "tenant".into()
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PoolConfig {
    pub workers: usize,
    /// By default, the cores.
    pub threads: Option<usize>,
    /// For each tenant.
    pub queue: usize,
    pub queue_timeout_ms: u64,
    /// How long a run that waits for an answer keeps its instance.
    pub linger_ms: u64,
    /// By default, half of the machine or cgroup.
    pub memory_mb: Option<u64>,
    /// For every tenant, whatever its own key says.
    pub isolation: Isolation,
}

impl PoolConfig {
    pub fn isolation_of(&self, tenant: &TenantConfig) -> Isolation {
        if self.isolation == Isolation::Process { self.isolation } else { tenant.isolation }
    }
}

impl Default for PoolConfig {
    fn default() -> Self {
        Self {
            workers: 256,
            threads: None,
            queue: 1024,
            queue_timeout_ms: 60_000,
            linger_ms: 2000,
            memory_mb: None,
            isolation: Isolation::default(),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct McpConfig {
    /// Tokens of declarations in a tool's description.
    pub inline_budget: usize,
    pub mode: McpMode,
    /// When a run that goes on is left to `get_run`. Most clients give up on a request after a minute.
    pub answer_within_ms: u64,
    /// Names by which the service is reached, besides loopback.
    pub allowed_hosts: Vec<String>,
    /// Web pages that may call it, besides its own.
    pub allowed_origins: Vec<String>,
}

impl Default for McpConfig {
    fn default() -> Self {
        Self {
            inline_budget: 3000,
            mode: McpMode::On,
            answer_within_ms: 50_000,
            allowed_hosts: Vec::new(),
            allowed_origins: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum McpMode {
    On,
    /// No `direct` tool is offered as an MCP tool.
    Only,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SearchConfig {
    /// With it, tools are found by meaning as well as by words.
    pub embeddings: Option<EmbeddingModel>,
}

/// A model of a `models` backend, written `BACKEND/MODEL`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct EmbeddingModel {
    pub backend: String,
    pub id: String,
}

impl TryFrom<String> for EmbeddingModel {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let (backend, id) = text.split_once('/').ok_or("must be written as BACKEND/MODEL")?;
        Ok(Self { backend: backend.to_owned(), id: id.to_owned() })
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DialectsConfig {
    pub run_code: DialectConfig,
    pub codemode: DialectConfig,
    #[serde(alias = "block", alias = "blocks")]
    pub code_block: DialectConfig,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DialectConfig {
    pub limits: LimitOverrides,
    pub locale: Locale,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Locale {
    #[default]
    En,
    Zh,
}
