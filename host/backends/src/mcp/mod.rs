//! An MCP server, over stdio, Streamable HTTP or HTTP+SSE.
//!
//! Messages stay JSON text from end to end, so integers are exact and memory follows the size of the text. From rmcp
//! come only the protocol's types and constants.

mod client;
pub(crate) mod events;
pub(crate) mod frame;
mod handshake;
mod headers;
mod inbox;
mod jsonrpc;
mod launch;
mod manager;
mod pages;
mod raw;
mod remote;
mod resources;
pub(crate) mod result;
mod session;
mod stdio;
mod tool_list;
mod transport;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use cordon_core::Json;
use cordon_core::config::{BackendConfig, Exposure};
use cordon_core::model::run::{FailureCode, ToolFailure};
use cordon_core::model::text::clip;
use cordon_core::ports::backend::{Backend, BackendCall, Listing, Reply};
use cordon_core::ports::meter::Meter;
use parking_lot::Mutex;
use tokio::time::Instant;

use self::client::Params;
use self::jsonrpc::RequestError;
pub use self::launch::Launcher;
use self::manager::SessionManager;
pub use self::remote::HttpEndpoint;
use self::session::Session;
pub use self::stdio::StdioEndpoint;
use self::tool_list::{Calling, ToolList};
pub use self::transport::Endpoint;
use crate::answer::parse_metered;

const IDLE_AFTER: Duration = Duration::from_secs(600);
/// How long the last list is used after it could not be read again.
const STALE_LIST_TTL: Duration = Duration::from_secs(2);

pub struct Mcp {
    name: String,
    config: Arc<BackendConfig>,
    meter: Meter,
    manager: SessionManager,
    revision: Arc<AtomicU64>,
    list: Mutex<Option<Arc<ToolList>>>,
    list_expires: Mutex<Option<Instant>>,
    fault: Mutex<Option<String>>,
}

impl Mcp {
    pub fn new(name: &str, config: &Arc<BackendConfig>, endpoint: impl Endpoint + 'static, meter: &Meter) -> Self {
        let revision = Arc::<AtomicU64>::default();
        Self {
            name: name.to_owned(),
            config: config.clone(),
            meter: meter.clone(),
            manager: SessionManager::new(Box::new(endpoint), revision.clone(), config.start_timeout(), IDLE_AFTER),
            revision,
            list: Mutex::default(),
            list_expires: Mutex::default(),
            fault: Mutex::default(),
        }
    }

    /// Does `work`, and once more on a new session if the old one turns out to have ended before it began.
    async fn with_session<T, F>(&self, work: impl Fn(Arc<Session>) -> F) -> Result<T, ToolFailure>
    where
        F: Future<Output = Result<T, RequestError>>,
    {
        match work(self.manager.session().await?).await {
            Err(RequestError::SessionLost(_)) => work(self.manager.session().await?).await,
            outcome => outcome,
        }
        .map_err(Into::into)
    }

    async fn call_on(
        &self,
        session: Arc<Session>,
        call: &BackendCall<'_>,
        calling: &Calling,
    ) -> Result<Reply, RequestError> {
        if !session.listed.swap(true, Ordering::Relaxed) {
            // A server that has started again may offer other tools.
            self.revision.fetch_add(1, Ordering::Release);
        }
        if let Some(tool) = calling.resource {
            let value = tool.call(&session, call).await?;
            return Ok(if call.whole_mcp_result { result::wrap(&value) } else { value }.into());
        }
        let headers = || headers::of_request(call.tool, calling.header_params.as_ref(), call.arguments);
        let headers = session.uses_headers().then(headers).transpose()?.unwrap_or_default();
        let params =
            Params { name: Some(call.tool), arguments: Some(call.arguments), headers: &headers, ..Params::default() };
        let result = session.request("tools/call", params, Some(call)).await?;
        let (size, is_wrapped) = (result.size(), calling.wraps_result);
        if call.whole_mcp_result {
            let (is_error, result) =
                parse_metered(call.meter, size, move || (result::is_error(&result), result)).await?;
            return Ok(Reply { failure: is_error.then_some(FailureCode::ToolError), ..result.into() });
        }
        let result::Unwrapped { value, omits_blocks } =
            parse_metered(call.meter, size, move || result::unwrap(&result, is_wrapped)).await??;
        if let Some((sink, file)) = call.sink.and_then(|sink| Some((sink, result::lone_file(&value)?))) {
            call.dispatch.succeeded();
            return Ok(sink.receive(file).await?);
        }
        Ok(Reply { warnings: Vec::from_iter(omits_blocks.then(|| self.omitted_blocks(call.tool))), ..value.into() })
    }

    fn keep(&self, list: ToolList) -> Arc<ToolList> {
        let list = Arc::new(list);
        if self.list.lock().replace(list.clone()).is_none() {
            // A misspelt name leaves the tool on, and the user may never run `check`.
            let hidden = self.config.tools.iter().filter(|(_, tool)| tool.exposure == Some(Exposure::Hidden));
            let unlisted: Vec<_> = hidden.map(|(name, _)| name).filter(|name| list.calling(name).is_none()).collect();
            if !unlisted.is_empty() {
                let tools = clip(&format!("{unlisted:?}"), 1000);
                tracing::warn!(backend = self.name, %tools, "the config turns off tools that the server does not list");
            }
        }
        list
    }

    fn omitted_blocks(&self, tool: &str) -> String {
        format!(
            "{}.{tool} gave content blocks beside its structured result, and the script got only the latter. \
             To get both, pass `{{ whole: true }}` as the call's second argument.",
            self.name
        )
    }
}

#[async_trait]
impl Backend for Mcp {
    async fn list(&self) -> Result<Listing, String> {
        let read = |session: Arc<Session>| async move {
            session.listed.store(true, Ordering::Relaxed);
            let list = ToolList::read(&session, self.config.resources, &self.meter).await;
            list.inspect_err(|_| session.listed.store(false, Ordering::Relaxed))
        };
        let listed = self.with_session(read).await;
        *self.fault.lock() = listed.as_ref().err().map(|failure| clip(&failure.message, 1000));
        let (ttl, list) = match listed {
            Ok(list) => (list.ttl(), self.keep(list)),
            // Its tools stay known while it is down, and a call starts it again.
            Err(failure) => (STALE_LIST_TTL, self.list.lock().clone().ok_or(failure.message)?),
        };
        *self.list_expires.lock() = Some(Instant::now() + ttl);
        Ok(list.listing.clone())
    }

    fn revision(&self) -> u64 {
        let mut expires = self.list_expires.lock();
        if expires.take_if(|at| *at <= Instant::now()).is_some() {
            self.revision.fetch_add(1, Ordering::Release);
        }
        self.revision.load(Ordering::Acquire)
    }

    fn expire_listing(&self) {
        self.revision.fetch_add(1, Ordering::Release);
    }

    fn retry(&self) {
        self.manager.end_backoff();
    }

    fn fault(&self) -> Option<String> {
        self.fault.lock().clone()
    }

    fn envelope(&self) -> Option<fn(&Json) -> Json> {
        Some(result::wrap)
    }

    async fn call(&self, call: BackendCall<'_>) -> Result<Reply, ToolFailure> {
        let (list, unlisted) = (self.list.lock().clone().unwrap_or_default(), Calling::default());
        let calling = list.calling(call.tool).unwrap_or(&unlisted);
        let reply = self.with_session(|session| self.call_on(session, &call, calling)).await;
        // The failure's own message may hold what belongs to this caller.
        let is_down = reply.as_ref().is_err_and(|failure| failure.code == FailureCode::Unavailable);
        *self.fault.lock() = is_down.then(|| "it was unavailable for the last call".into());
        reply
    }

    async fn close(&self) {
        self.manager.close().await;
    }
}
