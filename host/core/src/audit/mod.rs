//! The audit log: one hash chain for each process, with signed checkpoints.

use std::sync::Arc;

use serde::Serialize;

use crate::keyring::Keyring;
use crate::run::{CallId, CallStatus, ErrorKind, RunId, RunStatus};
use crate::store::NodeId;
use crate::time::UnixMs;

/// Something that happened, and who caused it. Content appears only as a [`Keyring::digest`].
#[derive(Clone, Debug)]
pub struct AuditEvent {
    pub at: UnixMs,
    pub tenant: Option<String>,
    pub actor: String,
    pub subject: Option<String>,
    pub action: Action,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Action {
    /// A run ended.
    Run {
        run: RunId,
        #[serde(skip_serializing_if = "Option::is_none")]
        parent_call_id: Option<String>,
        code: String,
        status: RunStatus,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<ErrorKind>,
    },
    /// A call ended, or, as `running`, a write is about to be sent, or, as `pending`, a call began to wait.
    Call {
        run: RunId,
        #[serde(skip_serializing_if = "Option::is_none")]
        parent_call_id: Option<String>,
        /// A call past the limit has no id.
        call: Option<CallId>,
        tool: String,
        status: CallStatus,
        arguments: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        result: Option<String>,
    },
    /// A pending call was `approved`, `denied`, `answered` or `expired`.
    Decision { run: RunId, call: CallId, tool: String, decision: &'static str },
    /// Anything else that a person changed, such as `tenant.put` or `run.erase`.
    Change { change: &'static str, target: String },
}

/// This process's chain.
pub struct Chain {}

/// Entries that are chained and signed, ready for the store.
#[derive(Clone, Debug)]
pub struct Segment {}

impl Chain {
    pub fn new(_node: NodeId, _keyring: Arc<Keyring>) -> Self {
        unimplemented!()
    }

    /// Appends events and a checkpoint. Segments must be stored in the order that they were sealed, none left out.
    pub fn seal(&mut self, _events: Vec<AuditEvent>) -> Segment {
        unimplemented!()
    }
}
