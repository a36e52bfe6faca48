//! The console's static files, which need no credentials.

use axum::Router;

use crate::Api;

pub fn routes() -> Router<Api> {
    Router::new()
}
