//! Matches the patterns that guard tools. One that is spelt as a script would write the tool must not fail open.

use std::sync::{Arc, OnceLock};

use super::index::Index;
use super::names::identifier;
use super::{CLIENT, Catalog, Tool};
use crate::model::grants::{Globs, glob_matches};
use crate::ports::meter::Meter;

/// A tool's id, and every other way in which a script may write it.
pub struct ToolNames {
    pub id: String,
    tool: Option<Arc<Tool>>,
    is_flat: bool,
    /// Most patterns match by id, so these are made on first use.
    spellings: OnceLock<Vec<String>>,
    namespace: Option<Arc<Index>>,
    meter: Meter,
}

impl Catalog {
    /// The caller gives the tool, unless it is a client's, since its backend may have stopped listing it by now.
    pub(crate) async fn names(&self, id: &str, tool: Option<&Arc<Tool>>) -> ToolNames {
        let (backend, name) = id.split_once('.').unwrap_or_default();
        let handle = self.sources.iter().find(|handle| handle.name == backend);
        let namespace = match handle {
            Some(handle) => handle.index(self.by_name).await.ok(),
            None => self.client.clone().filter(|_| backend == CLIENT),
        };
        let tool = tool.or_else(|| namespace.as_ref()?.by_original_name(name)).cloned();
        let is_flat = handle.is_some_and(|it| it.config.flat);
        ToolNames { id: id.to_owned(), tool, is_flat, spellings: OnceLock::new(), namespace, meter: self.meter.clone() }
    }

    /// The tenant's `deny` list.
    pub(crate) fn denied(&self) -> &Globs {
        self.grants.deny()
    }
}

impl ToolNames {
    /// A pattern matches by id. Only if it matches no id of the namespace does it match by another spelling.
    pub fn match_any<'a>(&self, patterns: impl IntoIterator<Item = &'a String>) -> bool {
        // If the meter refuses, no id is seen, and so the guard holds.
        let tools =
            || self.namespace.iter().filter(|it| self.meter.step(it.tools.len()).is_ok()).flat_map(|it| &it.tools);
        patterns.into_iter().any(|pattern| {
            glob_matches(pattern, &self.id)
                || (self.spellings().iter().any(|spelling| glob_matches(pattern, spelling))
                    && !tools().any(|tool| glob_matches(pattern, &tool.id)))
        })
    }

    fn spellings(&self) -> &[String] {
        self.spellings.get_or_init(|| self.tool.as_ref().map(|tool| tool.spellings(self.is_flat)).unwrap_or_default())
    }
}

impl Tool {
    /// How a script may write it, such as `crm.seat_map.get` for the id `crm.seat-map.get`.
    pub fn spellings(&self, is_flat: bool) -> Vec<String> {
        let mut names = vec![self.spelling.shown.clone(), self.spelling.joined.clone(), self.spelling.nested.join(".")];
        names.dedup();
        let mut backends = vec![self.backend.clone() + ".", identifier(&self.backend) + "."];
        backends.dedup();
        backends.extend(is_flat.then(String::new));
        let paths = backends.iter().flat_map(|backend| names.iter().map(move |name| format!("{backend}{name}")));
        paths.chain([self.key.clone()]).flat_map(|path| [format!("tools.{path}"), path]).collect()
    }
}
