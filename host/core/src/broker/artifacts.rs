//! The steps that concern artifacts: handles in arguments, the built-in tools, and results that become artifacts.

use std::sync::Arc;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures_util::TryStreamExt;

use super::{CallContext, CallOutcome, Purpose, Request, Route, Step, Steps};
use crate::Json;
use crate::artifacts::{Operation, PUT, check_media_type, check_name};
use crate::catalog::{Catalog, Tool};
use crate::model::artifact::{Artifact, ArtifactLink, GivenHandle, find_handles};
use crate::model::limits::{MAX_ARGUMENT_BYTES, MAX_RESULT_BYTES, MIB};
use crate::model::run::{FailureCode, Payload, ToolFailure};
use crate::ports::artifact::{ArtifactFile, Content};
use crate::ports::backend::{Reply, ResultSink};
use crate::ports::meter::{Exhausted, Meter};
use crate::ports::store::CHUNK_BYTES;

const MAX_HANDLES: usize = 1000;
/// For finding what a schema wants in the places of one call's handles.
const MAX_SCHEMA_STEPS: usize = 2_000_000;
/// About what a transfer holds at once, in the client, the cipher and the store.
const TRANSFER_BYTES: usize = 4 * CHUNK_BYTES;

/// What the handles in a call's arguments stand for.
#[derive(Default)]
pub(super) struct Attached {
    pub files: Vec<ArtifactFile>,
    /// The arguments with base64 in the place of some handles. Only the schema and the backend see these.
    pub inlined: Option<Json>,
}

/// What a backend gave the sink.
pub(super) enum Received {
    Stored(Artifact),
    /// It is held whole, since a hook or a pointer reads it first, as `shown`.
    Held {
        media_type: Option<String>,
        bytes: Bytes,
        shown: Payload,
    },
}

impl<C: CallContext> Steps<'_, C> {
    /// A tenant's own backend of that name takes the place of the built-in tools.
    pub(super) fn built_in(&self) -> Option<Operation> {
        let is_replaced = || self.broker.tenant.backend("artifacts").is_some();
        Operation::named(&self.call.tool).filter(|_| !is_replaced())
    }

    /// The name of the artifact that the result is to become.
    pub(super) fn destination(&self) -> Option<&str> {
        if let Purpose::Artifact { name } = &self.call.purpose { Some(name) } else { None }
    }

    /// Before the call is sent, or a write would be made whose result could only be lost.
    pub(super) fn check_destination(&self, catalog: &Catalog) -> Step<()> {
        let Some(name) = self.destination() else { return Ok(()) };
        if catalog.denied().matches(PUT) {
            return Err(self.denial("was asked for an artifact, which this run may not make", None));
        }
        check_name(name).map_err(|refusal| self.failed(refusal.into()))
    }

    /// Gives each handle its true name, type and size. One that stands for nothing of this owner's stays plain data.
    pub(super) async fn attach(&self, request: Request) -> Step<Request> {
        let given: Vec<_> = find_handles(&request.arguments).take(MAX_HANDLES + 1).collect();
        if given.is_empty() { Ok(request) } else { Box::pin(self.attach_each(request, given)).await }
    }

    async fn attach_each(&self, request: Request, given: Vec<GivenHandle>) -> Step<Request> {
        if given.len() > MAX_HANDLES {
            return Err(self.failure(FailureCode::TooLarge, &format!("was given more than {MAX_HANDLES} handles")));
        }
        let ids: Vec<_> = given.iter().map(|handle| handle.id).collect();
        let files = self.broker.artifacts.find(&ids).await.map_err(|refusal| self.failed(refusal.into()))?;
        let with_file = |given: GivenHandle| files.iter().find(|it| it.handle.id == given.id).map(|it| (given, it));
        let found: Vec<_> = given.into_iter().filter_map(with_file).collect();
        let mut texts: Vec<_> = found.iter().map(|(given, file)| true_handle(given, &file.handle)).collect();
        let arguments = self.replace(&request.arguments, &found, &texts)?;

        let mut inlined = None;
        if let Route::Backend(backend, tool) = &request.route
            && backend.config.kind.facts().is_mcp
        {
            let (wanted, mut size) = (self.wants_strings(tool, &found).await?, arguments.size());
            for (((_, file), text), _) in found.iter().zip(&mut texts).zip(&wanted).filter(|(_, wanted)| **wanted) {
                let encoded_size = (file.handle.size as usize).div_ceil(3) * 4 + 2;
                size = size + encoded_size - text.size();
                if size > MAX_ARGUMENT_BYTES {
                    let (name, most) = (&file.handle.name, MAX_ARGUMENT_BYTES / MIB);
                    let what = format!("would be given more than {most} MiB of arguments, with {name} as base64");
                    return Err(self.failure(FailureCode::TooLarge, &what));
                }
                self.meter.hold(encoded_size).map_err(|it| self.not_attached(it))?;
                let bytes = file.read(0..file.handle.size).await.map_err(|refusal| self.failed(refusal.into()))?;
                *text = Json::of(&BASE64_STANDARD.encode(bytes));
            }
            inlined = wanted.contains(&true).then(|| self.replace(&request.arguments, &found, &texts)).transpose()?;
        }
        Ok(Request { arguments, attached: Attached { files, inlined }, ..request })
    }

    async fn wants_strings(&self, tool: &Arc<Tool>, found: &[(GivenHandle, &ArtifactFile)]) -> Step<Vec<bool>> {
        let (tool, paths): (_, Vec<_>) = (tool.clone(), found.iter().map(|(given, _)| given.path.clone()).collect());
        let ask = move |meter: &Meter| tool.wants_strings(&paths, &meter.limited(MAX_SCHEMA_STEPS, usize::MAX));
        self.meter.run(ask).await.map_err(|it| self.not_attached(it))
    }

    fn replace(&self, arguments: &Json, found: &[(GivenHandle, &ArtifactFile)], texts: &[Json]) -> Step<Json> {
        let (original, mut replaced, mut done) = (arguments.as_str(), String::new(), 0);
        for ((given, _), text) in found.iter().zip(texts) {
            replaced.extend([&original[done..given.span.start], text.as_str()]);
            done = given.span.end;
        }
        self.parse((replaced + &original[done..]).into_bytes())
    }

    pub(super) async fn operate(&self, operation: Operation, request: &Request) -> Step<CallOutcome> {
        let (artifacts, dispatch) = (&self.broker.artifacts, &self.call.dispatch);
        dispatch.begin()?;
        let performed = Box::pin(operation.perform(artifacts, &request.arguments, &self.meter)).await;
        let (result, made) = performed.inspect_err(|_| dispatch.retract()).map_err(|failure| self.failed(failure))?;
        made.inspect(|artifact| self.context.record_artifact(artifact));
        Ok(CallOutcome::new(dispatch.close_with_reply(None), self.cap(result)))
    }

    /// Counts the memory of a call that may stream.
    pub(super) fn hold_transfer(&self, request: &Request) -> Step<()> {
        if self.destination().is_none() && request.attached.files.is_empty() {
            return Ok(());
        }
        self.meter.hold(TRANSFER_BYTES).map_err(|it| self.not_attached(it))
    }

    /// Puts a handle in the place of a result that is bound for an artifact. The status stays, whether or not that can be stored.
    pub(super) async fn keep(&self, outcome: CallOutcome) -> CallOutcome {
        let (Some(name), Ok(result)) = (self.destination(), outcome.result.clone()) else { return outcome };
        let received = self.received.lock().take();
        let stored = match received {
            Some(Received::Stored(artifact)) => Ok(artifact),
            Some(Received::Held { media_type, bytes, shown }) => {
                let bytes = if result == shown { bytes } else { replacement(&shown, result) };
                self.create(name, Content::whole(media_type, bytes)).await
            }
            None => {
                let (media_type, bytes) = content_of(result);
                self.create(name, Content::whole(media_type.map(Into::into), bytes)).await
            }
        };
        let result = stored.map(|handle| Payload::Json(Json::of(&handle))).map_err(|failure| {
            self.failure(failure.code, &format!("gave a result that was not kept: {}", failure.message))
        });
        CallOutcome { result, ..outcome }
    }

    /// Boxed, like the other long futures here, so that a call which has no artifact does not pay for their size.
    async fn create(&self, name: &str, content: Content<'_>) -> Step<Artifact> {
        let created = Box::pin(self.broker.artifacts.create(name, content)).await;
        created.inspect(|artifact| self.context.record_artifact(artifact))
    }

    fn not_attached(&self, exhausted: Exhausted) -> ToolFailure {
        self.failure(FailureCode::Unavailable, &format!("was not sent: {exhausted}"))
    }
}

/// The sink of one call.
pub(super) struct Sink<'a, C> {
    pub steps: &'a Steps<'a, C>,
    pub name: &'a str,
    /// Something reads the result before it is stored.
    pub is_read: bool,
}

#[async_trait]
impl<C: CallContext> ResultSink for Sink<'_, C> {
    async fn receive(&self, mut content: Content<'_>) -> Step<Reply> {
        // The call has been made, so an odd type is no reason to lose its result.
        content.media_type.take_if(|media_type| check_media_type(media_type).is_err());
        if !self.is_read {
            let artifact = self.steps.create(self.name, content).await?;
            *self.steps.received.lock() = Some(Received::Stored(artifact));
            return Ok(Json::null().into());
        }
        let mut bytes = Vec::new();
        while let Some(chunk) = content.chunks.try_next().await? {
            if bytes.len() + chunk.len() > MAX_RESULT_BYTES {
                let most = MAX_RESULT_BYTES / MIB;
                let why = format!("a result that passes after_call, or vouches for targets, may have {most} MiB");
                return Err(FailureCode::TooLarge.because(why));
            }
            self.steps.meter.hold(2 * chunk.len())?;
            bytes.extend_from_slice(&chunk);
        }
        let (media_type, bytes) = (content.media_type, Bytes::from(bytes));
        let shown = as_result(media_type.as_deref(), &bytes);
        *self.steps.received.lock() = Some(Received::Held { media_type, bytes, shown: shown.clone() });
        Ok(shown.into())
    }
}

fn true_handle(given: &GivenHandle, handle: &Artifact) -> Json {
    match &given.url {
        Some(url) => Json::of(&ArtifactLink { handle: handle.clone(), url: url.clone() }),
        None => Json::of(handle),
    }
}

/// JSON if it says so and is, else text if it is UTF-8, else bytes.
fn as_result(media_type: Option<&str>, bytes: &Bytes) -> Payload {
    let Ok(text) = str::from_utf8(bytes) else { return Payload::Bytes(bytes.clone()) };
    let is_json = media_type.is_some_and(|media_type| media_type.to_ascii_lowercase().contains("json"));
    let json = is_json.then(|| serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()).flatten();
    Payload::Json(json.unwrap_or_else(|| Json::of(text)))
}

/// What a hook put in the place of `shown`. It saw bytes as base64, and gives them back so.
fn replacement(shown: &Payload, result: Payload) -> Bytes {
    let (_, bytes) = content_of(result);
    let decoded = matches!(shown, Payload::Bytes(_)).then(|| BASE64_STANDARD.decode(&bytes).ok()).flatten();
    decoded.map_or(bytes, Bytes::from)
}

/// A string is stored as its text, and any other JSON as it is.
fn content_of(result: Payload) -> (Option<&'static str>, Bytes) {
    match result {
        Payload::Bytes(bytes) => (None, bytes),
        Payload::Json(json) => match json.decode::<String>() {
            Ok(text) => (Some("text/plain"), text.into()),
            Err(_) => (Some("application/json"), json.to_string().into()),
        },
    }
}
