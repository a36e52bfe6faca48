//! Why a request was turned down, as opposed to a run that started and failed.

use super::run::{FailureCode, ToolFailure};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{detail}")]
pub struct Refusal {
    pub code: RefusalCode,
    /// For the caller. It holds no secret and no path of the server.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RefusalCode {
    InvalidRequest,
    Unauthenticated,
    Forbidden,
    NotFound,
    Conflict,
    TooLarge,
    IdempotencyMismatch,
    RateLimited,
    QuotaExceeded,
    QueueFull,
    QueueTimeout,
    Draining,
    StoreUnavailable,
}

pub(crate) fn invalid(detail: impl Into<String>) -> Refusal {
    RefusalCode::InvalidRequest.because(detail)
}

pub(crate) fn conflict(detail: impl Into<String>) -> Refusal {
    RefusalCode::Conflict.because(detail)
}

impl From<Refusal> for ToolFailure {
    /// For what a script and a request can both ask for.
    fn from(Refusal { code, detail }: Refusal) -> Self {
        match code {
            RefusalCode::InvalidRequest => FailureCode::InvalidArguments,
            RefusalCode::TooLarge | RefusalCode::QuotaExceeded => FailureCode::TooLarge,
            _ => FailureCode::Unavailable,
        }
        .because(detail)
    }
}

impl RefusalCode {
    pub fn because(self, detail: impl Into<String>) -> Refusal {
        Refusal { code: self, detail: detail.into() }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::InvalidRequest => "invalid_request",
            Self::Unauthenticated => "unauthenticated",
            Self::Forbidden => "forbidden",
            Self::NotFound => "not_found",
            Self::Conflict => "conflict",
            Self::TooLarge => "too_large",
            Self::IdempotencyMismatch => "idempotency_mismatch",
            Self::RateLimited => "rate_limited",
            Self::QuotaExceeded => "quota_exceeded",
            Self::QueueFull => "queue_full",
            Self::QueueTimeout => "queue_timeout",
            Self::Draining => "draining",
            Self::StoreUnavailable => "store_unavailable",
        }
    }
}
