//! A component's HTTP requests, which go only to its hosts, through the one client and its address guard.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use cordon_core::config::{ComponentConfig, lists_host};
use cordon_core::model::limits::MAX_REQUEST_BYTES;
use cordon_core::model::run::FailureCode;
use cordon_core::ports::backend::{Dispatch, Progress};
use cordon_core::ports::meter::Meter;
use http::StatusCode;
use http_body_util::BodyExt;
use tokio::time::timeout;
use url::Url;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

use crate::net::{Client, Request, SendOptions, is_allowed_method, is_connection_header};

const BODY_CHUNK_BYTES: usize = 64 * 1024;

type Pending<T> = Box<dyn Future<Output = Result<T, Error>> + Send>;

#[derive(Clone)]
pub struct Outgoing {
    pub config: Arc<ComponentConfig>,
    pub client: Arc<Client>,
    pub tenant: Arc<str>,
    pub meter: Meter,
    pub unsettled: UnsettledWrites,
}

/// Counts the requests that may have had an effect, and whose answer does not tell. While there is one, a component
/// that reports failure cannot know that it did nothing.
#[derive(Clone, Default)]
pub struct UnsettledWrites(Arc<AtomicUsize>);

impl UnsettledWrites {
    pub fn any(&self) -> bool {
        self.0.load(Ordering::SeqCst) > 0
    }
}

impl Outgoing {
    /// A redirect is the component's to follow, with a request that is checked like any other.
    async fn send(
        &self,
        request: http::Request<WasiBody>,
        first_byte_timeout: Duration,
    ) -> Result<reqwest::Response, Error> {
        let (head, mut body) = request.into_parts();
        let url: Url = head.uri.to_string().parse().map_err(|_| Error::HttpRequestUriInvalid)?;
        if !lists_host(&self.config.hosts, &url) || !is_allowed_method(&head.method) {
            return Err(Error::HttpRequestDenied);
        }
        let (held, mut bytes) = (self.meter.limited(usize::MAX, MAX_REQUEST_BYTES), Vec::new());
        while let Some(frame) = body.frame().await {
            let data = frame?.into_data().unwrap_or_default();
            held.hold(data.len()).map_err(|_| Error::HttpRequestBodySize(Some(MAX_REQUEST_BYTES as u64)))?;
            bytes.extend_from_slice(&data);
        }
        let writes = usize::from(!head.method.is_safe());
        let mut request = Request::new(head.method, url);
        let own = head.headers.iter().filter(|(name, _)| !is_connection_header(name.as_str()));
        request.headers.extend(own.map(|(name, value)| (name.clone(), value.clone())));
        request.body = bytes.into();

        let dispatch = Dispatch::default();
        let options = SendOptions { tenant: Some(&self.tenant), dispatch: Some(&dispatch), ..SendOptions::default() };
        self.unsettled.0.fetch_add(writes, Ordering::SeqCst);
        let answer = timeout(first_byte_timeout, self.client.send(request, options)).await;
        let is_settled = match &answer {
            Ok(Ok(response)) => ![StatusCode::BAD_GATEWAY, StatusCode::GATEWAY_TIMEOUT].contains(&response.status()),
            _ => dispatch.progress() == Progress::NotSent,
        };
        self.unsettled.0.fetch_sub(if is_settled { writes } else { 0 }, Ordering::SeqCst);
        answer.map_err(|_| Error::HttpResponseTimeout)?.map_err(|failure| match failure.code {
            FailureCode::Denied => Error::DestinationIpProhibited,
            _ => Error::InternalError(Some(failure.message)),
        })
    }
}

impl WasiHttpHooks for Outgoing {
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Pending<()>,
    ) -> Pending<(http::Response<WasiBody>, Pending<()>)> {
        let (outgoing, first_byte_timeout) = (self.clone(), options.and_then(|options| options.first_byte_timeout));
        Box::new(async move {
            let response =
                http::Response::from(outgoing.send(request, first_byte_timeout.unwrap_or(Duration::MAX)).await?);
            let response = response.map(|body| body.map_err(|_| Error::HttpResponseIncomplete).boxed_unsync());
            Ok((response, Box::new(async { Ok(()) }) as Pending<()>))
        })
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        BODY_CHUNK_BYTES
    }
}
