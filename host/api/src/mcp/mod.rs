//! The mcp endpoints.

use axum::Router;

use crate::Api;

pub fn routes(_api: &Api) -> Router<Api> {
    Router::new()
}
