//! Turns the MCP servers in an editor's or a desktop client's config file into backends.
//!
//! Those programs share one layout, and each adds keys of its own. A server that cannot be used is left out with a
//! warning, since the program that owns the file would still start the others.

mod file;
mod server;
mod switches;
mod variables;

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;

use self::file::ServersFile;
use self::switches::Switches;
use super::error::Checked;
use super::expand::Environment;
use super::{BackendConfig, check_backend_name};
use crate::model::text::{clip, head};
use crate::signature::sha256_hex;

/// Adds the servers of the file at the absolute `path` to `backends`, and gives the warnings.
pub(super) fn add(
    backends: &mut IndexMap<String, Arc<BackendConfig>>,
    path: &Path,
    environment: Environment<'_>,
) -> Checked<Vec<String>> {
    let file = ServersFile::read(path, environment)?;
    let servers = file.servers()?;
    let switches = Switches::read(&file)?;
    let mut warnings = Vec::from_iter(file.other_projects());
    let names = backend_names(servers.keys().copied());
    for ((label, entry), name) in servers.into_iter().zip(names) {
        let mut notes = Vec::new();
        match server::read(label, entry, &file, &switches, &mut notes) {
            Ok(None) => continue,
            Ok(Some(_)) if backends.contains_key(&name) => {
                notes = vec![format!("is left out: there is already a backend `{name}`")]
            }
            Ok(Some(backend)) => {
                notes.extend((name != readable_name(label)).then(|| format!("is the backend `{name}`")));
                backends.insert(name, Arc::new(backend));
            }
            Err(fault) => notes = vec![format!("is left out: {fault}")],
        }
        warnings.extend(notes.iter().map(|note| format!("the server `{}` {note}", clip(label, 100))));
    }
    Ok(warnings)
}

/// Clients allow any label, such as `@acme/CRM tools`.
fn readable_name(label: &str) -> String {
    let name = label.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    name.trim_start_matches(['_', '-']).to_owned()
}

/// A label that gives no name, or that of another, gets a hash of itself. Grants go by name, so a name must not depend
/// on the order of the file.
fn backend_names<'a>(labels: impl Iterator<Item = &'a str>) -> Vec<String> {
    let named: Vec<_> = labels.map(|label| (label, readable_name(label))).collect();
    let mut uses = IndexMap::<&str, usize>::new();
    named.iter().for_each(|(_, name)| *uses.entry(name).or_default() += 1);
    let choose = |(label, name): &(&str, String)| {
        if check_backend_name(name).is_ok() && (name == label || uses[name.as_str()] == 1) {
            return name.clone();
        }
        let stem =
            Some(head(name, 48).trim_end_matches(['_', '-'])).filter(|stem| !stem.is_empty()).unwrap_or("server");
        format!("{stem}_{}", &sha256_hex(label.as_bytes())[..8])
    };
    named.iter().map(choose).collect()
}

#[cfg(test)]
mod tests;
