//! A loopback web server that records what it is sent.

use std::mem::ManuallyDrop;
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::HeaderMap;
use axum::response::Response;
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};

use super::Port;

/// Stops listening when dropped.
pub struct Web {
    port: u16,
    seen: Arc<Mutex<Vec<Seen>>>,
    runtime: Option<Runtime>,
}

/// A request as it arrived.
#[derive(Clone, Debug)]
pub struct Seen {
    pub method: String,
    pub path: String,
    /// Not decoded, and without its `?`.
    pub query: String,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

pub struct Answer(Response);

impl Web {
    /// Each request gets a thread, so `handler` may block.
    pub fn start(handler: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Self {
        // The port is never given up, since a service may still call it after this server is dropped.
        let port = ManuallyDrop::new(Port::reserve()).number();
        let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
        listener.set_nonblocking(true).unwrap();
        let seen = Arc::<Mutex<Vec<Seen>>>::default();
        let (log, handler) = (seen.clone(), Arc::new(handler));
        let app = axum::Router::new().fallback(async move |request: Request| {
            let request = Seen::read(request).await;
            log.lock().unwrap().push(request.clone());
            tokio::task::spawn_blocking(move || handler(&request)).await.unwrap_or_else(|_| Answer::status(500)).0
        });
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        runtime.spawn(async { axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), app).await });
        Self { port, seen, runtime: Some(runtime) }
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// `127.0.0.1:PORT`.
    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address())
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    pub fn seen_at(&self, path: &str) -> Vec<Seen> {
        self.seen().into_iter().filter(|request| request.path == path).collect()
    }
}

impl Drop for Web {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            // A handler that still blocks is left behind.
            runtime.shutdown_timeout(std::time::Duration::from_secs(1));
        }
    }
}

impl Seen {
    async fn read(request: Request) -> Self {
        let (head, body) = request.into_parts();
        Self {
            method: head.method.to_string(),
            path: head.uri.path().into(),
            query: head.uri.query().unwrap_or_default().into(),
            headers: head.headers,
            body: to_bytes(body, usize::MAX).await.unwrap_or_default().into(),
        }
    }

    /// Empty if there is none.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| std::str::from_utf8(value.as_bytes()).unwrap())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        let Ok(json) = serde_json::from_slice(&self.body) else { panic!("not JSON: {}", self.text()) };
        json
    }
}

impl Answer {
    /// With no body.
    pub fn status(status: u16) -> Self {
        Self(Response::default()).with_status(status)
    }

    pub fn bytes(content_type: &str, body: impl Into<Body>) -> Self {
        Self(Response::new(body.into())).with_header("content-type", content_type)
    }

    pub fn json(body: Value) -> Self {
        Self::bytes("application/json", body.to_string())
    }

    pub fn text(body: impl Into<String>) -> Self {
        Self::bytes("text/plain; charset=utf-8", body.into())
    }

    pub fn redirect(status: u16, location: &str) -> Self {
        Self::status(status).with_header("location", location)
    }

    pub fn with_status(mut self, status: u16) -> Self {
        *self.0.status_mut() = status.try_into().unwrap();
        self
    }

    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.0.headers_mut().append(axum::http::HeaderName::try_from(name).unwrap(), value.parse().unwrap());
        self
    }
}
