//! `POST /v1/runs`, the hot path.

use std::collections::BTreeMap;

use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use cordon_core::Json;
use cordon_core::model::check::Check;
use cordon_core::model::grants::Globs;
use cordon_core::model::limits::LimitOverrides;
use cordon_core::model::request::{ClientTool, Idempotency, OnFailure, Profile, RunRequest};
use cordon_core::signature::sha256_hex;
use cordon_core::tenants::{Caller, Viewer};
use futures_util::StreamExt;
use http::HeaderMap;
use http::request::Parts;
use serde::Deserialize;
use utoipa::ToSchema;

use super::events;
use super::runs::{RunReplies, RunReply};
use crate::extract::{RawBody, header, header_lists, parse_json, traceparent};
use crate::oauth_metadata;
use crate::problem::Problem;
use crate::state::Api;

/// A script, and how to run it. A field that is `null` has its default.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRun {
    /// The body of an async function, in JavaScript or TypeScript. At most 1 MiB.
    #[schema(example = "return 6 * 7")]
    code: String,
    /// The script sees it as `variables`, and through `{{name}}` placeholders.
    #[schema(value_type = Option<Object>)]
    variables: Option<Json>,
    limits: Option<LimitOverrides>,
    /// Narrows the tools of this run.
    #[serde(default, deserialize_with = "crate::extract::short_list")]
    #[schema(value_type = Option<Globs>)]
    allow: Option<Vec<String>>,
    /// Where `store` and `load` keep values. It is private to the tenant and subject.
    session: Option<String>,
    /// Cuts what is returned, at four characters a token.
    max_output_tokens: Option<u64>,
    /// `false` answers 202 at once and runs in the background.
    wait: Option<bool>,
    /// Keeps the journal even if the run neither writes nor pauses.
    record: Option<bool>,
    /// Makes every write wait for a decision.
    approve_writes: Option<bool>,
    /// Tools that the caller answers, as `client.NAME`.
    #[serde(default, deserialize_with = "crate::extract::short_list")]
    client_tools: Option<Vec<ClientTool>>,
    on_failure: Option<OnFailure>,
    /// Passed to hooks and the audit log.
    parent_call_id: Option<String>,
    /// Up to 16 names with texts, of 256 bytes each, by which the run can be found.
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    labels: Option<Json>,
    /// Texts that the application vouches for, such as its user's own messages. A target that they name is known.
    trusted: Option<Vec<String>>,
    /// Makes the reads, and only plans the writes.
    preview: Option<bool>,
    /// Which mistakes stop the run before its first write. By default, as the tenant's `check` says.
    check: Option<Check>,
    format: Option<Format>,
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// Adds `text` to the run.
    Model,
}

/// Run a script
///
/// Hanging up cancels the run, unless it has an idempotency key. With `Accept: text/event-stream` the answer is the
/// run's events, as from `/v1/runs/{id}/events`, and the first is `status`.
#[utoipa::path(
    post, path = "/v1/runs", tag = "runs", request_body = NewRun,
    params(
        ("Idempotency-Key" = Option<String>, Header, nullable = false, min_length = 1, max_length = 256,
            description = "With the same body again, it returns the same run and runs nothing."),
        ("traceparent" = Option<String>, Header, nullable = false, description = "The W3C trace to continue."),
    ),
    responses(RunReplies, (status = 422, description = "The idempotency key was used with another body.")),
)]
pub async fn start_run(State(api): State<Api>, caller: Caller, request: Request) -> Result<Response, Problem> {
    let request = {
        let ((parts, body), api) = (request.into_parts(), api.clone());
        RawBody::of(body).await?.decode(move |body| decode(&api, &parts, body)).await?
    };
    if request.streamed {
        return stream(api, caller, request).await;
    }
    // Any number of requests with one key can wait for the same run.
    let _permit = api.long_requests().acquire_if(request.idempotency.is_some() && !request.background, &caller)?;
    Ok(RunReply(api.runner.submit(caller, request).await?.settled().await?).into_response())
}

async fn stream(api: Api, caller: Caller, request: RunRequest) -> Result<Response, Problem> {
    let viewer = Viewer::Caller(caller.clone());
    let (permit, revoked) = (api.long_requests().acquire(&viewer)?, api.directory.authenticator().revocation(&viewer));
    let handle = api.runner.submit(caller, request).await?;
    Ok(events::respond(&api, &viewer, handle.id(), handle.events().take_until(revoked), permit))
}

fn decode(api: &Api, parts: &Parts, body: &[u8]) -> Result<RunRequest, Problem> {
    let (run, headers): (NewRun, _) = (parse_json(body)?, &parts.headers);
    let accepts = |media_type| header_lists(headers, "accept", media_type);
    Ok(RunRequest {
        code: run.code,
        variables: run.variables,
        limits: run.limits.unwrap_or_default(),
        allow: run.allow.map(Globs::from_iter),
        session: run.session,
        max_output_tokens: run.max_output_tokens,
        background: run.wait == Some(false),
        record: run.record.unwrap_or_default(),
        approve_writes: run.approve_writes.unwrap_or_default(),
        client_tools: run.client_tools.unwrap_or_default(),
        on_failure: run.on_failure,
        parent_call_id: run.parent_call_id,
        labels: run.labels.as_ref().map(labels).transpose()?.unwrap_or_default(),
        idempotency: idempotency(headers, body)?,
        traceparent: traceparent(headers),
        profile: Profile::default(),
        trusted: run.trusted.unwrap_or_default(),
        preview: run.preview.unwrap_or_default(),
        check: run.check,
        streamed: accepts("text/event-stream") && !accepts("application/json"),
        text_origin: run.format.map(|Format::Model| oauth_metadata::origin(api, parts)),
    })
}

/// A map takes many times the memory of its text, so a long one is not read.
fn labels(labels: &Json) -> Result<BTreeMap<String, String>, Problem> {
    let decoded = (labels.size() <= 64 << 10).then(|| labels.decode().ok());
    decoded.flatten().ok_or_else(|| Problem::invalid("labels must be an object of at most 16 short strings"))
}

fn idempotency(headers: &HeaderMap, body: &[u8]) -> Result<Option<Idempotency>, Problem> {
    let key = header(headers, "idempotency-key")?;
    Ok(key.map(|key| Idempotency { key: key.to_owned(), fingerprint: sha256_hex(body) }))
}
