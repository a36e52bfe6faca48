//! The tools that one caller may see: their names, search and declarations.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Json;
use crate::backend::Backend;
use crate::config::{BackendConfig, Exposure};
use crate::grants::Grants;
use crate::request::ClientTool;

/// A backend, with the index of its tools. It lives as long as its tenant, or the process if tenants share it.
pub struct Source {
    pub name: String,
    pub config: Arc<BackendConfig>,
    pub backend: Arc<dyn Backend>,
}

impl Source {
    /// Lists nothing until a tool is first looked for.
    pub fn new(name: String, config: Arc<BackendConfig>, backend: Arc<dyn Backend>) -> Self {
        Self { name, config, backend }
    }
}

pub struct Tool {
    /// `BACKEND.ORIGINAL_NAME`.
    pub id: String,
    /// The name in its backend's listing.
    pub name: String,
    /// Its key on `tools`, such as `mcp__crm__book`.
    pub key: String,
    pub description: String,
    pub read_only: bool,
    pub exposure: Exposure,
}

impl Tool {
    /// Checks arguments against the schema, which is compiled on first use. The error says what to change.
    pub fn validate(&self, _arguments: &Json) -> Result<(), String> {
        unimplemented!()
    }

    /// A schema that stands alone.
    pub fn input_schema(&self) -> Json {
        unimplemented!()
    }

    /// Its description and TypeScript signature.
    pub fn declaration(&self) -> String {
        unimplemented!()
    }
}

/// What a tool's id stands for.
pub enum Resolved {
    Tool(Arc<Source>, Arc<Tool>),
    /// One of the run's `client_tools`.
    Client,
    /// Its backend is granted but down. The text names the backend and the cause.
    Unavailable(String),
    /// It does not exist, is hidden, or is not granted.
    Unknown,
}

/// See `question` in `wit/sandbox.wit` for the answers. Journals hold these, so their serialized form is fixed.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    Member(Vec<String>),
    Members(Vec<String>),
    Nearest(Vec<String>),
    AllTools,
    Search { query: String, limit: u32, namespace: Option<String> },
    DescribeTool(String),
    DescribeNamespace(String),
    Declarations(Vec<String>),
    ServerTools(String),
    HttpTool(String),
    Models,
}

/// A view of a tenant's sources through a caller's grants. Making one costs nothing that grows with the tools.
#[derive(Clone)]
pub struct Catalog {
    sources: Arc<[Arc<Source>]>,
    grants: Grants,
}

impl Catalog {
    pub fn new(sources: Arc<[Arc<Source>]>, grants: Grants) -> Self {
        Self { sources, grants }
    }

    /// Adds the namespace `client`.
    pub fn with_client_tools(self, _tools: &[ClientTool]) -> Self {
        self
    }

    pub fn grants(&self) -> &Grants {
        &self.grants
    }

    /// The backends that the grants could reach. None is contacted.
    pub fn sources(&self) -> impl Iterator<Item = &Arc<Source>> {
        self.sources.iter().filter(|source| self.grants.may_reach(&source.name))
    }

    /// The error is for a question past the size limit.
    pub async fn answer(&self, _question: &Question) -> Result<Json, String> {
        unimplemented!()
    }

    pub async fn resolve(&self, _id: &str) -> Resolved {
        unimplemented!()
    }

    /// As [`Self::resolve`] for a compensating call, which may be hidden and needs no `allow`, though `deny` binds it.
    pub async fn resolve_undo(&self, _id: &str) -> Resolved {
        unimplemented!()
    }

    /// Every granted tool of the backends that are up.
    pub async fn tools(&self) -> Vec<Arc<Tool>> {
        unimplemented!()
    }

    pub async fn search(&self, _query: &str, _limit: usize, _namespace: Option<&str>) -> Vec<Arc<Tool>> {
        unimplemented!()
    }

    /// One `.d.ts` file for every granted tool.
    pub async fn typescript(&self) -> String {
        unimplemented!()
    }
}

/// A short TypeScript type for a value, such as `{ id: number; tags: string[] }`.
pub fn shape_of(_value: &Json) -> String {
    unimplemented!()
}
