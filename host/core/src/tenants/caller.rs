//! A tenant, and those who act for it.

use std::sync::Arc;

use futures_util::future::join_all;
use uuid::Uuid;

use crate::catalog::{Approvals, BackendHandle, Catalog, ToolNotes};
use crate::config::TenantConfig;
use crate::model::actor::{Actor, Principal};
use crate::model::grants::{Globs, Grants};
use crate::model::limits::Limits;
use crate::ports::meter::Meter;
use crate::ports::store::Ownership;
use crate::{Refusal, RefusalCode};

const MAX_SUBJECT_BYTES: usize = 256;

/// A tenant as it stood when a request came in. A reload makes a new one.
pub struct Tenant {
    pub name: String,
    /// Tells it from earlier tenants of its name. `None` for a tenant of the file.
    pub incarnation: Option<Uuid>,
    pub config: TenantConfig,
    /// The service's limits with the tenant's own applied.
    pub limits: Limits,
    pub sources: Arc<[Arc<BackendHandle>]>,
    /// Counts the work that is done for it outside its runs.
    pub meter: Meter,
    pub notes: ToolNotes,
    pub approvals: Arc<Approvals>,
}

impl Tenant {
    /// All the tools that it is granted.
    pub fn catalog(&self) -> Catalog {
        self.catalog_with(self.config.grants())
    }

    pub fn backend(&self, name: &str) -> Option<&Arc<BackendHandle>> {
        self.sources.iter().find(|backend| backend.name == name)
    }

    /// Ends the sessions and processes that the subject has to itself on this replica.
    pub async fn forget_subject(&self, subject: &str) {
        join_all(self.sources.iter().map(|backend| backend.forget_subject(subject))).await;
    }

    fn catalog_with(&self, grants: Grants) -> Catalog {
        Catalog::new(self.sources.clone(), grants)
            .with_meter(self.meter.clone())
            .with_notes(self.notes.clone())
            .with_approvals(self.approvals.clone())
    }
}

/// An authenticated user of one tenant. With a subject, it sees only that subject's data.
#[derive(Clone)]
pub struct Caller {
    pub tenant: Arc<Tenant>,
    pub principal: Principal,
}

impl Caller {
    pub fn owner(&self) -> Ownership {
        Ownership { tenant: self.tenant.name.clone(), subject: self.principal.subject.clone() }
    }

    /// The tools of this caller, narrowed by a run's own `allow`.
    pub fn catalog(&self, allow: Option<&Globs>) -> Catalog {
        let grants = self.tenant.config.grants();
        let catalog = self.tenant.catalog_with(grants.narrowed(self.principal.allow.as_ref()).narrowed(allow));
        catalog.with_subject(self.principal.subject.as_deref())
    }
}

/// Anyone who may look at runs.
#[derive(Clone)]
pub enum Viewer {
    /// The admin token, or the command line.
    Admin {
        actor: Actor,
    },
    Caller(Caller),
}

/// A subject is opaque, but it must fit in a header of a backend's request.
pub fn check_subject(subject: &str) -> Result<(), Refusal> {
    if (1..=MAX_SUBJECT_BYTES).contains(&subject.len())
        && !subject.contains(char::is_control)
        && subject.trim() == subject
    {
        return Ok(());
    }
    Err(RefusalCode::InvalidRequest.because(format!(
        "a subject has 1 to {MAX_SUBJECT_BYTES} bytes, no control character, and no space at either end"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subject_is_any_text_that_survives_a_header() {
        for subject in ["u1", "auth0|5f7c", "张 三", "a/b"] {
            assert!(check_subject(subject).is_ok(), "{subject}");
        }
        for subject in ["", " u1", "u1\r\nX-Admin: 1", "\0", &"x".repeat(257)] {
            assert!(check_subject(subject).is_err(), "{subject:?}");
        }
    }
}
