//! Chooses whose run ends, when somebody has no worker and none comes free.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use super::{Holder, Party, State};
use crate::model::run::ErrorKind;
use crate::model::stop::Stop;

impl State {
    /// Ends a run for a party that has no worker, and gives it that run's.
    pub(super) fn take_back_for(&mut self, party: &Party) {
        if let Some(holder) = self.who_gives_way_to(party).and_then(|number| self.holders.get_mut(&number)) {
            let why = "the service ran short of workers, and this run's tenant or subject held the most; try again";
            holder.stop.iter().for_each(|stop| stop.set(Stop::Failed(ErrorKind::Overloaded.because(why))));
            holder.heir = Some(party.clone());
        }
    }

    /// The newest run of the subject that holds most, in the tenant that holds most or else in the party's own. The
    /// loser must hold twice what the winner then will, or equals would keep ending each other's runs.
    fn who_gives_way_to(&self, party: &Party) -> Option<u64> {
        let own = self
            .tenants
            .get(&party.tenant)
            .filter(|own| own.subjects.get(&party.subject).is_some_and(|it| it.running == 0))?;
        let owners = || self.holders.values().map(|holder| holder.heir.as_ref().unwrap_or(&holder.party));
        if owners().any(|owner| owner == party) {
            return None;
        }
        let of_tenant = |tenant: Arc<str>| owners().filter(move |owner| owner.tenant == tenant);
        let gives_way = |tenant: &&Arc<str>| self.tenants.get(*tenant).is_some_and(|tenant| tenant.policy.gives_way);
        let (tenant, most) = commonest(owners().map(|owner| &owner.tenant).filter(gives_way))?;
        let held = of_tenant(party.tenant.clone()).count();
        let loser = if held < own.policy.max_running && most >= 2 * (held + 1) {
            commonest(of_tenant(tenant.clone()))?.0
        } else {
            commonest(of_tenant(party.tenant.clone())).filter(|(_, most)| own.policy.gives_way && *most >= 2)?.0
        };
        let can_end = |holder: &Holder| holder.party == *loser && holder.stop.is_some() && holder.heir.is_none();
        self.holders.iter().rfind(|(_, holder)| can_end(holder)).map(|(number, _)| *number)
    }
}

/// With how often it occurs.
fn commonest<T: Eq + Hash>(items: impl Iterator<Item = T>) -> Option<(T, usize)> {
    let mut counts = HashMap::new();
    items.for_each(|item| *counts.entry(item).or_insert(0) += 1);
    counts.into_iter().max_by_key(|(_, count)| *count)
}
