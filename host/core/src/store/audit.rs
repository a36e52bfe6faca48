//! Reading the audit log. It is written as part of a [`Batch`](super::Batch).

use async_trait::async_trait;

#[async_trait]
pub trait AuditStore: Send + Sync {}
