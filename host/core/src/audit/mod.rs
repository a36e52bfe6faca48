//! The audit log: one hash chain for each process, with signed checkpoints. `docs/audit.md` gives the format.

mod chain;
mod counts;
mod error;
mod export;
mod feed;
mod refusals;
mod statement;
#[cfg(test)]
mod tests;
mod verifier;

pub use self::chain::Chain;
pub(crate) use self::counts::{EntryCounts, EntryQuota, EntryReservation};
pub use self::error::AuditError;
pub(crate) use self::export::is_signed_by_another;
pub use self::export::{export, verify, verify_store};
pub use self::feed::{FeedCursor, FeedPage, feed};
pub(crate) use self::refusals::{RefusalCounts, RefusalKind};
pub use self::verifier::Verified;
#[allow(deprecated)]
pub use crate::deprecated::audit::*;
