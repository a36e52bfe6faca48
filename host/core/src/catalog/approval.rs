//! Which tools may wait for a person, as far as the config alone can say. The broker decides for each call.

use std::sync::Arc;

use super::{Catalog, Tool};
use crate::config::{RuleAction, TenantConfig, UnknownTargets};

#[derive(Clone, Copy)]
pub(crate) enum Approval {
    Always,
    /// It depends on the arguments.
    Sometimes,
}

/// What of a tenant's config holds calls.
#[derive(Default)]
pub struct Approvals {
    always: Vec<String>,
    sometimes: Vec<String>,
    of_writes: bool,
    of_unknown_targets: bool,
}

impl Approvals {
    pub fn of(tenant: &TenantConfig) -> Self {
        let ruled = |has_condition| {
            let rules = tenant.rules.iter().filter(|rule| rule.then == RuleAction::Approve);
            rules.filter(move |rule| rule.when.is_some() == has_condition).flat_map(|rule| rule.tools.patterns())
        };
        Self {
            always: tenant.approve.patterns().iter().chain(ruled(false)).cloned().collect(),
            sometimes: ruled(true).cloned().collect(),
            of_writes: tenant.approve_writes,
            of_unknown_targets: tenant.unknown_targets == UnknownTargets::Approve,
        }
    }
}

impl Catalog {
    /// The tools as they are to be declared to this caller: with their learned result types, and what they wait for.
    pub async fn to_declare(&self, tools: Vec<Arc<Tool>>) -> Vec<Arc<Tool>> {
        let mut tools = self.with_observed(tools).await;
        for tool in &mut tools {
            if let Some(approval) = self.approval_of(tool).await {
                *tool = Arc::new(tool.with_approval(approval));
            }
        }
        tools
    }

    pub(crate) async fn approval_of(&self, tool: &Arc<Tool>) -> Option<Approval> {
        let config = &self.sources.iter().find(|handle| handle.name == tool.backend)?.config;
        let Approvals { always, sometimes, of_writes, of_unknown_targets } = self.approvals.as_deref()?;
        let steps = always.iter().chain(sometimes).map(|pattern| 16 + pattern.len()).sum();
        let names = match steps > 0 && self.meter.step(steps).is_ok() {
            true => Some(self.names(&tool.id, Some(tool)).await),
            false => None,
        };
        let is_among = |patterns: &[String]| names.as_ref().is_some_and(|names| names.match_any(patterns));
        // The request to an `http` backend says whether it is a write.
        let holds_writes = *of_writes && !tool.read_only;
        if is_among(always) || (holds_writes && config.kind.facts().hosts.is_none()) {
            return Some(Approval::Always);
        }
        let has_targets = config.tools.get(&tool.name).is_some_and(|tool| tool.targets.is_some());
        (holds_writes || (*of_unknown_targets && has_targets) || is_among(sometimes)).then_some(Approval::Sometimes)
    }
}
