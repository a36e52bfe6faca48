//! A request that can be sent again, after a redirect or with a new token.

use bytes::Bytes;
use cordon_core::model::artifact::Artifact;
use cordon_core::model::run::ToolFailure;
use http::header::{AUTHORIZATION, CONTENT_ENCODING, CONTENT_LANGUAGE, CONTENT_TYPE, COOKIE};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use url::Url;

use super::status::Next;
use crate::answer::invalid;

/// They decide where a request goes and where it ends, so only the client sets them.
const CONNECTION_HEADERS: &[&str] = &[
    "accept-encoding",
    "connection",
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// Whether a server may take two names for one header. CGI and its heirs ignore case, and read `-` and `.` as `_`.
pub fn same_header(a: &str, b: &str) -> bool {
    let fold = |byte: u8| if matches!(byte, b'-' | b'.') { b'_' } else { byte.to_ascii_lowercase() };
    a.bytes().map(fold).eq(b.bytes().map(fold))
}

/// `TRACE` would echo the configured headers, and `CONNECT` open a tunnel.
pub fn is_allowed_method(method: &Method) -> bool {
    ![Method::TRACE, Method::CONNECT].contains(method)
}

pub fn is_connection_header(name: &str) -> bool {
    CONNECTION_HEADERS.iter().any(|own| same_header(own, name))
}

#[derive(Clone)]
pub struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// Artifacts that are streamed as parts of the body, each with its offset there, in order.
    pub artifacts: Vec<(usize, Artifact)>,
    /// Cookies that the server set. They go with the backend's credentials, after any that the config sets.
    pub cookies: Option<String>,
}

impl Request {
    pub fn new(method: Method, url: Url) -> Self {
        Self { method, url, headers: HeaderMap::new(), body: Bytes::new(), artifacts: Vec::new(), cookies: None }
    }

    pub fn with_body(mut self, media_type: &'static str, body: impl Into<Bytes>) -> Self {
        self.headers.insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
        Self { body: body.into(), ..self }
    }

    /// Sets a header from untrusted text. One that belongs to the connection is left out, as `fetch` leaves it out.
    pub fn set_header(&mut self, name: &str, value: &str) -> Result<(), ToolFailure> {
        let name = HeaderName::try_from(name).map_err(|_| invalid(format!("{name:?} is not a header name")))?;
        let value = HeaderValue::from_bytes(value.trim().as_bytes())
            .map_err(|_| invalid(format!("the header {name} holds a control character")))?;
        if !is_connection_header(name.as_str()) {
            self.headers.try_insert(name, value).map_err(|_| invalid("there are too many headers"))?;
        }
        Ok(())
    }

    /// Removes a header in all its spellings.
    pub(super) fn remove_header(&mut self, name: &str) {
        let spellings: Vec<_> = self.headers.keys().filter(|it| same_header(it.as_str(), name)).cloned().collect();
        for spelling in spellings {
            self.headers.remove(spelling);
        }
    }

    /// Becomes the request that follows a redirect, losing the headers that the Fetch standard drops.
    pub(super) fn redirect(&mut self, next: Next, target: Url) {
        if next == Next::Get {
            self.method = Method::GET;
            (self.body, self.artifacts) = Default::default();
            for name in [CONTENT_TYPE, CONTENT_ENCODING, CONTENT_LANGUAGE] {
                self.headers.remove(name);
            }
        }
        if target.origin() != self.url.origin() {
            self.headers.remove(AUTHORIZATION);
            self.headers.remove(COOKIE);
        }
        self.url = target;
    }
}
