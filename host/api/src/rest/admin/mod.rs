//! `/v1/admin/tenants` and all below it.

mod backends;
mod keys;
mod secrets;
mod tenants;

use http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::Api;

pub fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new()
        .routes(routes!(tenants::list_tenants))
        .routes(routes!(tenants::put_tenant, tenants::get_tenant, tenants::delete_tenant))
        .routes(routes!(keys::issue_key, keys::list_keys))
        .routes(routes!(keys::revoke_key))
        .routes(routes!(secrets::put_secret, secrets::delete_secret))
        .routes(routes!(backends::put_backend, backends::get_backend, backends::delete_backend))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct TenantPath {
    /// The tenant's name.
    #[param(pattern = "^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]
    name: String,
}

fn put_status(created: bool) -> StatusCode {
    if created { StatusCode::CREATED } else { StatusCode::OK }
}
