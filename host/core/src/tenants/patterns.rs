//! Patterns that match no tool. A misspelt `deny` or `approve` leaves a tool open, and nothing else would say so.

use std::sync::Arc;

use futures_util::future::join_all;

use super::caller::Tenant;
use crate::catalog::{BackendHandle, Tool};
use crate::model::grants::{Globs, Grants};

/// Its patterns match by id alone.
const ALLOW: &str = "`allow`";

/// A backend's tools, or why it did not list them.
pub type ListedTools = Result<Vec<Arc<Tool>>, String>;

impl Tenant {
    /// A warning for each pattern of `deny`, `approve` or a rule that is not known to match a tool.
    ///
    /// It asks only the backends whose tools decide that, and waits a few seconds for them.
    pub async fn pattern_warnings(&self) -> Vec<String> {
        let patterns = self.restrictions().into_iter().flat_map(|(_, globs)| globs.patterns());
        let open: Vec<_> = patterns.filter(|pattern| self.depends_on_tools(pattern)).collect();
        let is_needed = |backend: &&Arc<BackendHandle>| open.iter().any(|pattern| self.may_match_in(pattern, backend));
        let needed: Vec<_> = self.sources.iter().filter(is_needed).collect();
        let lists = join_all(needed.iter().map(|backend| backend.tools())).await;
        let tools_of = |backend: &BackendHandle| lists.get(needed.iter().position(|it| it.name == backend.name)?);
        self.warnings_of(&self.restrictions(), tools_of)
    }

    /// As [`Self::pattern_warnings`], for `allow` too, from lists that are at hand.
    pub fn all_pattern_warnings<'a>(
        &self,
        tools_of: impl Fn(&BackendHandle) -> Option<&'a ListedTools>,
    ) -> Vec<String> {
        self.warnings_of(&[vec![(ALLOW.to_owned(), &self.config.allow)], self.restrictions()].concat(), tools_of)
    }

    fn restrictions(&self) -> Vec<(String, &Globs)> {
        let lists = [("`deny`", &self.config.deny), ("`approve`", &self.config.approve)];
        let rules = self.config.rules.iter().map(|rule| (format!("the rule {:?}", rule.name), &rule.tools));
        lists.into_iter().map(|(key, globs)| (key.to_owned(), globs)).chain(rules).collect()
    }

    fn warnings_of<'a>(
        &self,
        keys: &[(String, &Globs)],
        tools_of: impl Fn(&BackendHandle) -> Option<&'a ListedTools>,
    ) -> Vec<String> {
        let patterns = keys.iter().flat_map(|(key, globs)| globs.patterns().iter().map(move |pattern| (key, pattern)));
        let warning = |(key, pattern): (&String, &String)| {
            let globs: Globs = [pattern].into_iter().collect();
            let matches = |tool: &Tool, backend: &BackendHandle| {
                let is_spelt = || tool.spellings(backend.config.flat).iter().any(|spelling| globs.matches(spelling));
                globs.matches(&tool.id) || (key != ALLOW && is_spelt())
            };
            let mut problem = "matches no tool; a tool's id is BACKEND.ORIGINAL_NAME".to_owned();
            for backend in self.sources.iter().filter(|backend| self.may_match_in(pattern, backend)) {
                match tools_of(backend) {
                    Some(Ok(tools)) if tools.iter().any(|tool| matches(tool, backend)) => return None,
                    Some(Err(cause)) => {
                        problem =
                            format!("could not be checked, since the backend `{}` is down: {cause}", backend.name);
                    }
                    _ => {}
                }
            }
            Some(format!("`{pattern}` in {key} {problem}"))
        };
        patterns.filter(|(_, pattern)| self.depends_on_tools(pattern)).filter_map(warning).collect()
    }

    /// Not so for a pattern of client tools, of a whole backend, or of a backend that is closed to the tenant anyway.
    fn depends_on_tools(&self, pattern: &str) -> bool {
        let Some((backend, tool)) = pattern.split_once('.') else { return pattern != "*" };
        let exists = self.backend(backend).is_some();
        !(backend == "client" || (exists && (tool == "*" || !self.config.grants().may_reach(backend))))
    }

    fn may_match_in(&self, pattern: &str, backend: &BackendHandle) -> bool {
        let pattern =
            Grants::new([pattern, pattern.trim_start_matches("tools.")].into_iter().collect(), Globs::default());
        (pattern.may_reach(&backend.name) || pattern.may_reach(&backend.name.replace('-', "_")))
            && self.config.grants().may_reach(&backend.name)
    }
}
