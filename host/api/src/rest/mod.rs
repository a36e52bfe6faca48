//! The REST routes.

use utoipa_axum::router::OpenApiRouter;

use crate::Api;

pub fn guarded_routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new()
}

pub fn public_routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new()
}
