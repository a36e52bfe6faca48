//! The gate in front of every route that is not public.

mod identity;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use cordon_core::config::ServerConfig;

pub use self::identity::Admin;
use crate::Api;

pub struct Gate {}

impl Gate {
    pub fn new(_server: &ServerConfig) -> Self {
        Self {}
    }
}

pub async fn guard(State(_api): State<Api>, _request: Request, _next: Next) -> Response {
    unimplemented!()
}
