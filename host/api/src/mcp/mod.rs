//! The Model Context Protocol, over Streamable HTTP and stdio.
//!
//! rmcp speaks the protocol. An endpoint is a [`Toolset`]: cordon's own is in [`native`], and two dialects bring theirs.
//! Nothing is kept between requests, so any replica can answer any of them.

mod call;
mod cancel;
mod envelope;
mod exact;
mod http;
mod native;
mod origin;
pub(crate) mod prompt;
pub(crate) mod report;
mod server;
mod stdio;

use axum::Router;

pub(crate) use self::call::ToolCall;
pub(crate) use self::http::endpoint;
pub(crate) use self::server::{Scope, Toolset, unknown_tool};
pub use self::stdio::serve_mcp_stdio;
use crate::Api;

/// What a model is shown of one run, unless its script asks for another amount.
pub(crate) const OUTPUT_TOKENS: u64 = 10_000;

pub fn routes() -> Router<Api> {
    Router::new().route("/mcp", endpoint(&native::Native))
}
