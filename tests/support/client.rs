//! Requests to the service.

use std::io::Write;
use std::net::TcpStream;
use std::sync::{Arc, LazyLock};

use reqwest::blocking::Response;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::{Value, json};

use super::{ACME, PATIENCE, Port, eventually_some, text};

/// Keeps no connection, since a service may be restarted between two requests.
static HTTP: LazyLock<reqwest::blocking::Client> = LazyLock::new(|| {
    let builder = reqwest::blocking::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
    builder.pool_max_idle_per_host(0).timeout(PATIENCE).build().unwrap()
});

/// Someone who calls the service: the headers that go with each of their requests.
#[derive(Clone)]
pub struct Client {
    port: Arc<Port>,
    headers: HeaderMap,
}

#[must_use = "a request does nothing until it is sent"]
pub struct Request {
    client: Client,
    method: String,
    path: String,
    body: Vec<u8>,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Client {
    /// Of a service that is yet to start on [`Self::port`].
    pub(super) fn new() -> Self {
        Self { port: Arc::new(Port::reserve()), headers: HeaderMap::new() }.with_token(ACME)
    }

    pub fn port(&self) -> u16 {
        self.port.number()
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port())
    }

    pub fn with_token(&self, token: &str) -> Self {
        self.with_header("authorization", &format!("Bearer {token}"))
    }

    pub fn with_header(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.insert(HeaderName::try_from(name).unwrap(), HeaderValue::from_bytes(value.as_bytes()).unwrap());
        client
    }

    pub fn anonymous(&self) -> Self {
        let mut client = self.clone();
        client.headers.remove("authorization");
        client
    }

    /// For what the shorthands below cannot say: a raw body, a stream, hanging up.
    pub fn request(&self, method: &str, path: &str) -> Request {
        Request { client: self.clone(), method: method.into(), path: path.into(), body: Vec::new() }
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Reply {
        self.request("GET", path).send()
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.request("POST", path).json(body).send()
    }

    #[track_caller]
    pub fn put(&self, path: &str, body: Value) -> Reply {
        self.request("PUT", path).json(body).send()
    }

    #[track_caller]
    pub fn delete(&self, path: &str) -> Reply {
        self.request("DELETE", path).send()
    }

    /// The run of a script, however it turned out.
    #[track_caller]
    pub fn run(&self, code: &str) -> Value {
        self.run_with(code, json!({}))
    }

    /// `fields` are the other members of the request.
    #[track_caller]
    pub fn run_with(&self, code: &str, mut fields: Value) -> Value {
        fields["code"] = code.into();
        let reply = self.post("/v1/runs", fields);
        let run = reply.json();
        assert_eq!(reply.status, if has_ended(&run) { 200 } else { 202 }, "{:.2000}", reply.text);
        run
    }

    /// The value of a script that must complete.
    #[track_caller]
    pub fn value(&self, code: &str) -> Value {
        self.value_with(code, json!({}))
    }

    #[track_caller]
    pub fn value_with(&self, code: &str, fields: Value) -> Value {
        let mut run = self.run_with(code, fields);
        assert!(run["status"] == "completed", "{code:.500}\ndid not complete: {:.2000}", run.to_string());
        run["value"].take()
    }

    /// The error of a script that must fail.
    #[track_caller]
    pub fn error(&self, code: &str) -> Value {
        let mut run = self.run(code);
        assert!(run["status"] == "failed", "{code:.500}\ndid not fail: {:.2000}", run.to_string());
        run["error"].take()
    }

    /// The run once it has ended or paused.
    #[track_caller]
    pub fn wait(&self, run: &Value) -> Value {
        let path = format!("/v1/runs/{}?wait_ms=5000", text(&run["id"]));
        eventually_some(|| {
            Some(self.get(&path).success().json()).filter(|run| has_ended(run) || run["status"] == "paused")
        })
    }
}

fn has_ended(run: &Value) -> bool {
    matches!(run["status"].as_str(), Some("completed" | "failed" | "cancelled"))
}

impl Request {
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.client = self.client.with_header(name, value);
        self
    }

    pub fn json(self, body: Value) -> Self {
        self.body(body.to_string())
    }

    /// Sent as `application/json`, unless a header says otherwise.
    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.client.headers.entry("content-type").or_insert(HeaderValue::from_static("application/json"));
        self.body = body.into();
        self
    }

    #[track_caller]
    pub fn send(self) -> Reply {
        self.try_send().unwrap()
    }

    /// For a service that may be gone.
    pub fn try_send(self) -> reqwest::Result<Reply> {
        let response = self.open()?;
        Ok(Reply { status: response.status().as_u16(), headers: response.headers().clone(), text: response.text()? })
    }

    /// Returns once the head has come. The response is a `Read` of the body.
    pub fn open(self) -> reqwest::Result<Response> {
        let request = HTTP.request(self.method.parse().unwrap(), self.client.url(&self.path));
        request.headers(self.client.headers).body(self.body).send()
    }

    /// Writes the request and waits for nothing. Dropping the connection hangs up.
    pub fn connect(self) -> TcpStream {
        let Self { client, method, path, body } = self;
        let mut head = format!("{method} {path} HTTP/1.1\r\nhost: 127.0.0.1:{}\r\n", client.port());
        for (name, value) in &client.headers {
            head += &format!("{name}: {}\r\n", value.to_str().unwrap());
        }
        head += &format!("connection: close\r\ncontent-length: {}\r\n\r\n", body.len());
        let mut stream = TcpStream::connect(("127.0.0.1", client.port())).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        // A refusal may come before the whole body is taken.
        let _ = stream.write_all(&[head.as_bytes(), &body].concat());
        stream
    }
}

impl Reply {
    #[track_caller]
    pub fn json(&self) -> Value {
        let Ok(json) = serde_json::from_str(&self.text) else {
            panic!("{} is not JSON: {:.2000}", self.status, self.text)
        };
        json
    }

    /// Empty if there is none.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    #[track_caller]
    pub fn success(self) -> Self {
        assert!((200..300).contains(&self.status), "{}: {:.2000}", self.status, self.text);
        self
    }

    /// Asserts that this is a refusal with this status and code, and returns its `detail`.
    #[track_caller]
    pub fn refused(&self, status: u16, code: &str) -> String {
        let problem = self.json();
        assert_eq!((self.status, problem["code"].as_str()), (status, Some(code)), "{:.2000}", self.text);
        assert_eq!(self.header("content-type"), "application/problem+json");
        text(&problem["detail"]).into()
    }
}
