//! The REST routes, and the HTTP server under them.

mod connections;
mod crowding;
mod events;
mod openapi;
mod requests;
mod runs;
mod telemetry;
mod tools;

use crate::support::*;

/// A request's fields that give the script `tools.client.ask`, on which it pauses.
fn with_ask() -> Value {
    json!({"client_tools": [{"name": "ask"}]})
}

fn path_of(run: &Value, rest: &str) -> String {
    format!("/v1/runs/{}{rest}", text(&run["id"]))
}
