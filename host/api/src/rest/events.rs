//! A run's changes as server-sent events.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use cordon_core::model::run::{RunEvent, RunId};
use cordon_core::ports::meter::Meter;
use cordon_core::tenants::Viewer;
use cordon_core::{Json, Refusal};
use futures_util::{Stream, StreamExt, stream};
use serde::Serialize;
use serde_json::json;

use super::runs::RunPath;
use crate::extract::Path;
use crate::limits::LongRequestPermit;
use crate::mcp::report;
use crate::problem::Problem;
use crate::state::Api;

/// A stream that is silent for this long is sent a comment, so that no proxy closes it.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// About what surrounds the content of an event, or of an item of a run.
const ITEM_BYTES: usize = 80;

type Batch = Result<Vec<RunEvent>, Refusal>;

/// Follow a run
///
/// Sends all that has happened so far, and then each change. The events are `status`, `log`, `output`, `call`, and
/// last `end`, which holds the whole run. The data of each is one line of JSON.
#[utoipa::path(
    get, path = "/v1/runs/{id}/events", tag = "runs", params(RunPath),
    responses((status = 200, content_type = "text/event-stream", description = "The events.")),
)]
pub async fn follow_run(
    State(api): State<Api>,
    viewer: Viewer,
    Path(RunPath { id }): Path<RunPath>,
) -> Result<Response, Problem> {
    let permit = api.long_requests().acquire(&viewer)?;
    Ok(respond(&api, &viewer, id, api.runner.follow_in_batches(&viewer, id).await?.map(Ok), permit))
}

/// Each batch is one write, since an event by itself costs more to send than to make.
pub fn respond(
    api: &Api,
    viewer: &Viewer,
    id: RunId,
    batches: impl Stream<Item = Batch> + Send + 'static,
    permit: LongRequestPermit,
) -> Response {
    let meter = if let Viewer::Caller(caller) = viewer { caller.tenant.meter.clone() } else { Meter::default() };
    let batches = batches.take_until(api.closing().clone().cancelled_owned()).boxed();
    let parts = stream::unfold((batches, meter, permit), move |(mut batches, meter, permit)| async move {
        let part = match tokio::time::timeout(KEEP_ALIVE, batches.next()).await {
            Err(_) => b":\n\n".to_vec(),
            Ok(None) => return None,
            Ok(Some(batch)) => {
                let bytes = batch.iter().flatten().map(size).sum();
                meter.run_on_text(bytes, move || encode(id, batch)).await.ok()?
            }
        };
        Some((Ok::<_, Infallible>(part), (batches, meter, permit)))
    });
    // The last keeps nginx from holding events back.
    let headers = [("content-type", "text/event-stream"), ("cache-control", "no-cache"), ("x-accel-buffering", "no")];
    (headers, Body::from_stream(parts)).into_response()
}

fn size(event: &RunEvent) -> usize {
    ITEM_BYTES
        + match event {
            RunEvent::Status(_) => 0,
            RunEvent::Log(log) => log.message.len(),
            RunEvent::Output(output) => output.content().len(),
            RunEvent::Call(call) => call.arguments.as_ref().map_or(0, Json::size),
            RunEvent::Ended(run) => run.content_bytes() + ITEM_BYTES * (run.logs.len() + run.output.len()),
        }
}

fn encode(id: RunId, batch: Batch) -> Vec<u8> {
    let mut part = Vec::new();
    let events = batch.unwrap_or_else(|refusal| {
        write(&mut part, "error", &Problem::from(refusal));
        Vec::new()
    });
    for event in events {
        match event {
            RunEvent::Status(status) => write(&mut part, "status", &json!({ "id": id, "status": status })),
            RunEvent::Log(log) => write(&mut part, "log", &log),
            RunEvent::Output(output) => write(&mut part, "output", &output),
            RunEvent::Call(call) => write(&mut part, "call", &call),
            RunEvent::Ended(run) => write(&mut part, "end", &report::with_text(*run)),
        }
    }
    part
}

fn write(part: &mut Vec<u8>, name: &str, data: &impl Serialize) {
    ["event: ", name, "\ndata: "].iter().for_each(|text| part.extend(text.as_bytes()));
    let start = part.len();
    serde_json::to_writer(&mut *part, data).expect("an event serializes as JSON");
    // Raw JSON may hold line breaks, though only between its tokens.
    part[start..].iter_mut().for_each(|byte| *byte = if matches!(*byte, b'\r' | b'\n') { b' ' } else { *byte });
    part.extend(b"\n\n");
}
