//! One line of a run's ledger, and what a call resolves to.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Json;
use crate::model::policy::{Decision, Target};

/// Counts from 1 in the order that a run made its calls.
pub type CallId = u32;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Call {
    pub id: u32,
    /// `BACKEND.ORIGINAL_NAME`.
    pub tool: String,
    pub status: CallStatus,
    pub duration_ms: f64,
    /// When it was made, in the run's own time.
    pub started_ms: f64,
    /// The tool is not read-only.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub write: bool,
    /// Shown for a pending or planned call, and for a write of a run that did not complete.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "crate::model::json::present")]
    #[schema(value_type = Value, required = false)]
    pub arguments: Option<Json>,
    /// Shown for a write of a run that did not complete. Past 2,000 characters it is cut to text.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "crate::model::json::present")]
    #[schema(value_type = Value, required = false)]
    pub result: Option<Json>,
    /// A TypeScript type, for the last three results of a run that did not complete.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result_shape: Option<String>,
    /// The message of the `ToolError` that the script got.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waits_for: Option<WaitsFor>,
    /// For a call that waits for a connection: the link that makes it, shown to those who may use it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The id of the write that this call undoes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undoes: Option<u32>,
    /// Why it was held or denied.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown_targets: Vec<Target>,
    /// Shown for a planned call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub needs_approval: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    /// Shown for a pending write: if the run goes on to fail, the write is undone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undo_on_failure: bool,
}

impl Call {
    pub fn backend(&self) -> &str {
        self.tool.split('.').next().unwrap_or_default()
    }
}

/// The truth about a call's side effects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CallStatus {
    Ok,
    /// The backend answered with a failure.
    Error,
    Denied,
    /// Its arguments failed the schema.
    Invalid,
    NotSent,
    /// It was sent, and no answer will be seen.
    Unknown,
    #[default]
    Running,
    /// It waits for a decision, a client's result or a connection.
    Pending,
    /// A preview would have made it.
    Planned,
}

impl CallStatus {
    /// Whether it has left the service.
    pub fn was_sent(self) -> bool {
        matches!(self, Self::Ok | Self::Error | Self::Unknown)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Error => "error",
            Self::Denied => "denied",
            Self::Invalid => "invalid",
            Self::NotSent => "not_sent",
            Self::Unknown => "unknown",
            Self::Running => "running",
            Self::Pending => "pending",
            Self::Planned => "planned",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum WaitsFor {
    Decision,
    Result,
    Connection,
}

/// What ends the wait of a pending call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// A decision that does not say who made it.
    Decision {
        approve: bool,
        reason: Option<String>,
    },
    Decided(Decision),
    Value(Json),
    Error(String),
    Expired,
    /// The call was not let wait, because the tenant had `max_paused` runs that did.
    TooManyPaused,
    /// The account that the call needs has been connected.
    Connected,
}

impl Answer {
    /// Whether giving this after `earlier` changes nothing.
    pub fn repeats(&self, earlier: &Self) -> bool {
        match self.approves() {
            Some(approves) => earlier.approves().or((*earlier == Self::Expired).then_some(false)) == Some(approves),
            None => self == earlier,
        }
    }

    /// Of a client tool's result or error.
    pub fn size(&self) -> usize {
        match self {
            Self::Value(value) => value.size(),
            Self::Error(message) => message.len(),
            _ => 0,
        }
    }

    /// `None` unless it is a decision.
    pub fn approves(&self) -> Option<bool> {
        match self {
            Self::Decision { approve, .. } | Self::Decided(Decision { approve, .. }) => Some(*approve),
            Self::Value(_) | Self::Error(_) | Self::Expired | Self::TooManyPaused | Self::Connected => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Payload {
    Json(Json),
    /// The script sees a `Uint8Array`.
    Bytes(#[serde(with = "base64_text")] Bytes),
}

impl Payload {
    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Json(json) => json.as_str().as_bytes(),
            Self::Bytes(bytes) => bytes,
        }
    }

    pub fn size(&self) -> usize {
        self.as_bytes().len()
    }

    /// Bytes become base64, as they do when a script returns them.
    pub fn to_json(&self) -> Json {
        match self {
            Self::Json(json) => json.clone(),
            Self::Bytes(bytes) => Json::of(&base64_text::encode(bytes)),
        }
    }
}

/// What a script sees as a `ToolError`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct ToolFailure {
    pub code: FailureCode,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Json>,
}

impl ToolFailure {
    pub fn size(&self) -> usize {
        self.message.len() + self.data.as_ref().map_or(0, Json::size)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureCode {
    ToolError,
    Denied,
    InvalidArguments,
    Unavailable,
    Timeout,
    TooLarge,
    CallLimit,
    /// No error: the script gets a stand-in for the result.
    Planned,
}

impl FailureCode {
    pub fn because(self, message: impl Into<String>) -> ToolFailure {
        ToolFailure { code: self, message: message.into(), data: None }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::ToolError => "tool_error",
            Self::Denied => "denied",
            Self::InvalidArguments => "invalid_arguments",
            Self::Unavailable => "unavailable",
            Self::Timeout => "timeout",
            Self::TooLarge => "too_large",
            Self::CallLimit => "call_limit",
            Self::Planned => "planned",
        }
    }
}

mod base64_text {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use bytes::Bytes;
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn encode(bytes: &[u8]) -> String {
        BASE64_STANDARD.encode(bytes)
    }

    pub fn serialize<S: Serializer>(bytes: &Bytes, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Bytes, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map(Bytes::from).map_err(de::Error::custom)
    }
}
