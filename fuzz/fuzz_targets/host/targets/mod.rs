//! No target may panic, hang or exhaust memory. Each says what else must hold. None opens a connection.

mod backends;
mod catalog;
mod config;
mod requests;

use serde::de::DeserializeOwned;

pub fn named(name: &str) -> fn(&[u8]) {
    match name {
        "catalog" => |input| decoded(input, catalog::tools),
        "config" => config::file,
        "globs" => |input| decoded(input, config::globs),
        "hosts" => |input| decoded(input, config::hosts),
        "intl" => |input| decoded(input, requests::intl),
        "json_depth" => requests::json_depth,
        "json_keys" => |input| decoded(input, requests::json_keys),
        "mcp_events" => backends::mcp_events,
        "mcp_result" => |input| decoded(input, backends::mcp_result),
        "openapi" => backends::openapi,
        "options" => requests::options,
        "placeholders" => |input| decoded(input, requests::placeholders),
        "tenant_json" => |input| decoded(input, config::tenant_json),
        _ => panic!("there is no target named {name}"),
    }
}

fn decoded<T: DeserializeOwned>(input: &[u8], target: fn(T)) {
    if let Ok(input) = serde_json::from_slice(input) {
        target(input);
    }
}
