//! All that one tenant's scripts can touch.

use serde::Serialize;
use utoipa::ToSchema;

use super::{Tenant, TenantPolicy};
use crate::catalog::{Approval, BackendHandle, Catalog};
use crate::config::{BackendKind, Isolation, PathGrant, Rule, SpecSource};
use crate::model::limits::Limits;

#[derive(Serialize, ToSchema)]
pub struct Reach {
    pub name: String,
    pub isolation: Isolation,
    pub tools: Vec<Reachable>,
    pub hosts: Vec<Reachable>,
    pub folders: Vec<Reachable>,
    pub programs: Vec<Reachable>,
    pub rules: Vec<Rule>,
    /// Nothing checks where these tools are aimed.
    pub writes_without_targets: Vec<String>,
    /// False if a backend is down, so that its tools are missing.
    pub complete: bool,
    pub limits: Limits,
    pub policy: TenantPolicy,
}

#[derive(Serialize, ToSchema)]
pub struct Reachable {
    pub name: String,
    pub backend: String,
    pub writes: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub note: Option<String>,
}

fn private(ranges: &[impl ToString]) -> Option<String> {
    let ranges: Vec<_> = ranges.iter().map(ToString::to_string).collect();
    (!ranges.is_empty()).then(|| format!("also at private addresses in {}", ranges.join(", ")))
}

impl Reach {
    pub async fn of(tenant: &Tenant, catalog: &Catalog, isolation: Isolation) -> Self {
        let mut reach = Self {
            name: tenant.name.clone(),
            isolation,
            tools: Vec::new(),
            hosts: Vec::new(),
            folders: Vec::new(),
            programs: Vec::new(),
            rules: tenant.config.rules.clone(),
            writes_without_targets: Vec::new(),
            complete: true,
            limits: tenant.limits,
            policy: (&tenant.config).into(),
        };
        let tools = catalog.tools().await;
        for source in catalog.sources() {
            let own: Vec<_> = tools.iter().filter(|tool| tool.backend == source.name).collect();
            for tool in &own {
                let config = source.config.tools.get(&tool.name);
                let undo = config.and_then(|tool| tool.undo.as_ref());
                if !tool.read_only && config.is_none_or(|tool| tool.targets.is_none()) {
                    reach.writes_without_targets.push(tool.id.clone());
                }
                let approval = catalog.approval_of(tool).await.map(|approval| match approval {
                    Approval::Always => "needs approval",
                    Approval::Sometimes => "may need approval",
                });
                let notes =
                    [approval.map(str::to_owned), undo.map(|undo| format!("undone by {}.{}", source.name, undo.tool))];
                let note = notes.into_iter().flatten().reduce(|first, second| format!("{first}; {second}"));
                reach.tools.push(Reachable {
                    name: tool.id.clone(),
                    backend: source.name.clone(),
                    writes: !tool.read_only,
                    note,
                });
            }
            // Nothing is known of a backend that is down, so it is taken to write.
            let is_down = match source.for_subject(catalog.subject()).await {
                Ok(instance) => instance.reach().await.is_err(),
                Err(_) => true,
            };
            reach.complete &= !is_down;
            if is_down || !own.is_empty() {
                reach.add_resources(source, is_down || own.iter().any(|tool| !tool.read_only));
            }
        }
        reach
    }

    /// Without what only the operator may know.
    pub fn for_tenant(self) -> Self {
        Self { hosts: Vec::new(), folders: Vec::new(), programs: Vec::new(), policy: self.policy.for_tenant(), ..self }
    }

    /// A URL's path and a program's arguments may hold credentials, so they are left out.
    fn add_resources(&mut self, source: &BackendHandle, writes: bool) {
        let resource =
            |name: String, note: Option<String>| Reachable { name, backend: source.name.clone(), writes, note };
        let folder = |root: &std::path::Path| root.display().to_string().replace("{tenant}", &self.name);
        let granted =
            |grant: &PathGrant, note| Reachable { writes: grant.writable, ..resource(folder(&grant.path), note) };
        let any_host = || resource("*".into(), Some("private addresses too".into()));
        let Ok(config) = source.config.for_owner(&self.name, None) else { return };
        match &config.kind {
            BackendKind::McpStdio { command, .. } => {
                let powers = match &config.sandbox {
                    Some(_) => "in a sandbox, with the system's programs",
                    None => "has all the powers of the service's user",
                };
                self.programs.push(resource(command[0].clone(), Some(powers.into())));
                if let Some(sandbox) = &config.sandbox {
                    self.folders.extend(sandbox.paths.iter().map(|grant| granted(grant, None)));
                    self.hosts.extend(sandbox.network.then(any_host));
                }
            }
            BackendKind::Component(table) => {
                let mut note = match &table.sha256 {
                    Some(sha256) => format!("a component with the SHA-256 {sha256}"),
                    None => "a component, with no `sha256`".into(),
                };
                if !table.env.is_empty() {
                    note += &format!("; gets {}", Vec::from_iter(table.env.keys().cloned()).join(", "));
                }
                self.programs.push(resource(table.path.display().to_string(), Some(note)));
                self.folders.extend(table.folders.iter().map(|(inside, it)| granted(it, Some(format!("as {inside}")))));
                self.hosts.extend(table.hosts.iter().map(|host| resource(host.clone(), private(&table.allow_private))));
            }
            BackendKind::McpHttp { url, .. }
            | BackendKind::Models { base_url: url, .. }
            | BackendKind::OpenApi { base_url: Some(url), .. } => {
                self.hosts.push(resource(url.origin().ascii_serialization(), None));
            }
            BackendKind::OpenApi { spec, base_url: None, .. } => {
                let spec = match spec {
                    SpecSource::File(file) => file.display().to_string(),
                    SpecSource::Url(url) => url.origin().ascii_serialization(),
                };
                self.hosts.push(resource(
                    format!("the server named by the description at {spec}"),
                    Some("`base_url` would fix it".into()),
                ));
            }
            BackendKind::Http { hosts, allow_private, .. } => {
                self.hosts.extend(hosts.iter().map(|host| resource(host.clone(), private(allow_private))));
            }
            BackendKind::Files { root, writable } => {
                self.folders.push(Reachable { writes: writes && *writable, ..resource(folder(root), None) })
            }
            BackendKind::Shell { root, network } => {
                self.folders.push(Reachable { writes: true, ..resource(folder(root), None) });
                self.programs
                    .push(resource("bash".into(), Some("and the system's other programs, under bubblewrap".into())));
                self.hosts.extend(network.then(any_host));
            }
            BackendKind::Mock { .. } | BackendKind::Sample => {}
        }
    }
}
