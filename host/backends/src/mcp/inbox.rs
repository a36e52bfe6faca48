//! Sorts what a server sends: hands responses to their callers, answers its requests, and drops noise.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use cordon_core::model::run::ToolFailure;
use cordon_core::ports::meter::Meter;
use parking_lot::Mutex;
use rmcp::model::{ErrorCode, ErrorData};
use serde_json::json;
use serde_json::value::RawValue;
use tokio::sync::{mpsc, oneshot};

use super::frame::guess_id;
use super::jsonrpc::{Message, RequestError, Response, RpcError, malformed};
use super::raw;
use crate::answer::{parse_metered, unavailable};

const QUEUED_REPLIES: usize = 64;
const MAX_ID_BYTES: usize = 1024;

/// Where a message arrived, which decides whom an error with no id is for.
#[derive(Clone, Copy)]
pub enum Channel {
    /// On the one that carries every response.
    Shared,
    /// In the successful HTTP answer to this request.
    AnswerTo(u64),
    /// Anywhere else, where such an error is for nobody.
    Other,
}

pub struct Inbox {
    state: Mutex<State>,
    revision: Arc<AtomicU64>,
    replies: mpsc::Sender<Bytes>,
}

#[derive(Default)]
struct State {
    last_id: u64,
    waiting: HashMap<u64, oneshot::Sender<Response>>,
    /// The id of the first request that followed the latest notification or reply.
    after_notification: u64,
    highest_answered: u64,
    is_retired: bool,
    /// Why the transport is closed.
    closed: Option<ToolFailure>,
}

impl Inbox {
    /// `revision` goes up when the server says that its tools have changed. The receiver gets the replies to the
    /// server's own requests.
    pub fn new(revision: Arc<AtomicU64>) -> (Arc<Self>, mpsc::Receiver<Bytes>) {
        let (replies, receiver) = mpsc::channel(QUEUED_REPLIES);
        (Arc::new(Self { state: Mutex::default(), revision, replies }), receiver)
    }

    /// A new id, and where its response will arrive.
    pub fn expect(&self) -> Result<(u64, oneshot::Receiver<Response>), RequestError> {
        let mut state = self.state.lock();
        if let Some(cause) = &state.closed {
            return Err(RequestError::SessionLost(cause.clone()));
        }
        state.last_id += 1;
        let (id, (sender, receiver)) = (state.last_id, oneshot::channel());
        state.waiting.insert(id, sender);
        Ok((id, receiver))
    }

    /// Stops waiting. It is false if the response had come.
    pub fn forget(&self, id: u64) -> bool {
        self.state.lock().waiting.remove(&id).is_some()
    }

    pub fn has_waiting(&self) -> bool {
        !self.state.lock().waiting.is_empty()
    }

    pub fn is_waiting(&self, id: u64) -> bool {
        self.state.lock().waiting.contains_key(&id)
    }

    /// Notes that a message goes out which wants no response.
    pub fn note_notification(&self) {
        let mut state = self.state.lock();
        state.after_notification = state.last_id + 1;
    }

    /// Takes one line, event or body.
    pub fn deliver(&self, bytes: &[u8], channel: Channel) {
        let text = std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed);
        let text = text.trim_start_matches('\u{FEFF}').trim_start();
        // Revision 2025-03-26 allows a batch.
        if text.starts_with('[') && raw::each_item(text, |item| self.sort(item.get(), channel)).is_ok() {
            return;
        }
        // A server may print a prompt with no line break after it.
        if let Some(start) = text.find('{') {
            self.sort(&text[start..], channel);
        }
    }

    /// As [`Self::deliver`], for a server that may be a stranger's.
    pub async fn deliver_metered(
        self: &Arc<Self>,
        message: impl AsRef<[u8]> + Send + 'static,
        channel: Channel,
        meter: &Meter,
    ) -> Result<(), ToolFailure> {
        let (inbox, size) = (self.clone(), message.as_ref().len());
        parse_metered(meter, size, move || inbox.deliver(message.as_ref(), channel)).await
    }

    /// Fails the request that a message which cannot be parsed seems to answer.
    pub fn fail(&self, message: &[u8], failure: ToolFailure) {
        if let Some(id) = guess_id(message) {
            self.settle(id, Err(failure.into()));
        }
    }

    fn sort(&self, text: &str, channel: Channel) {
        match Message::parse(text) {
            Ok(Some(Message::Response { id: Some(id), response })) => self.settle(id, response),
            Ok(Some(Message::Response { id: None, response: Err(RequestError::Rejected(error)) })) => match channel {
                Channel::AnswerTo(id) => self.settle(id, Err(RequestError::Rejected(error))),
                Channel::Shared => self.attribute(&error),
                Channel::Other => {}
            },
            Ok(Some(Message::Request { id, method })) => self.reply(id, &method),
            Ok(Some(Message::Notification { method })) if method == "notifications/tools/list_changed" => {
                self.tools_changed()
            }
            Ok(_) => {}
            Err(error) => self.fail(text.as_bytes(), malformed(error)),
        }
    }

    /// An error with no id, on a channel that all requests share, fails a request only if nothing else can have caused
    /// it. Some servers answer a notification so, but not after they have answered a later request.
    fn attribute(&self, error: &RpcError) {
        let state = self.state.lock();
        let is_certain = state.waiting.len() == 1 && state.highest_answered >= state.after_notification;
        let id = state.waiting.keys().next().copied().filter(|_| is_certain);
        drop(state);
        if let Some(id) = id {
            self.settle(id, Err(unavailable(format!("it sent an error with no id: {}", error.excerpt())).into()));
        }
    }

    pub fn tools_changed(&self) {
        self.revision.fetch_add(1, Ordering::Release);
    }

    pub fn settle(&self, id: u64, response: Response) {
        let mut state = self.state.lock();
        if let Some(waiting) = state.waiting.remove(&id) {
            state.highest_answered = state.highest_answered.max(id);
            let _ = waiting.send(response);
        }
    }

    /// Fails all that waits. The first cause stays.
    pub fn close(&self, cause: ToolFailure) {
        let mut state = self.state.lock();
        for (_, waiting) in state.waiting.drain() {
            let _ = waiting.send(Err(cause.clone().into()));
        }
        state.closed.get_or_insert(cause);
    }

    /// The session gets no new requests. Those under way may still be answered.
    pub fn retire(&self) {
        self.state.lock().is_retired = true;
    }

    pub fn is_usable(&self) -> bool {
        let state = self.state.lock();
        !state.is_retired && state.closed.is_none()
    }

    pub fn why_closed(&self) -> Option<ToolFailure> {
        self.state.lock().closed.clone()
    }

    /// A script has no user, model or workspace to offer. A server that asks faster than it reads goes unanswered.
    fn reply(&self, id: &RawValue, method: &str) {
        let (member, value) = match method {
            "ping" => ("result", json!({})),
            "roots/list" => ("result", json!({"roots": []})),
            "elicitation/create" => ("result", json!({"action": "decline"})),
            _ => ("error", json!(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "Method not found", None))),
        };
        if id.get().len() <= MAX_ID_BYTES {
            self.note_notification();
            let _ = self.replies.try_send(format!(r#"{{"jsonrpc":"2.0","id":{id},"{member}":{value}}}"#).into());
        }
    }
}
