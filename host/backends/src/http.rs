//! Plain HTTP to listed hosts: what `fetch` and `axios` are built on.

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use cordon_core::Json;
use cordon_core::config::{lists_host, lists_host_in_clear};
use cordon_core::model::artifact::Artifact;
use cordon_core::model::limits::MAX_RESULT_BYTES;
use cordon_core::model::run::{FailureCode, ToolFailure};
use cordon_core::ports::backend::{Backend, BackendCall, Classification, Listing, Reply};
use http::Method;
use http::header::CONTENT_TYPE;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use crate::answer::{
    arguments, decode_declared_base64, handle_schema, invalid, object, parse_metered, tool, tool_error,
};
use crate::net::{
    Credentials, FinalResponse, Redirects, Request, Service, header_texts, is_allowed_method, read_body, stream_body,
};

pub struct Http {
    hosts: Vec<String>,
    service: Service,
}

#[derive(Deserialize)]
struct Arguments {
    url: String,
    method: Option<String>,
    #[serde(default)]
    headers: IndexMap<String, String>,
    body: Option<Body>,
    body_base64: Option<String>,
    #[serde(default)]
    redirect: Redirect,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "body is neither text nor the handle of an artifact that exists")]
enum Body {
    Text(String),
    Artifact(Artifact),
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Redirect {
    #[default]
    Follow,
    Manual,
    Error,
}

#[derive(Serialize)]
struct Output {
    status: u16,
    status_text: &'static str,
    url: String,
    redirected: bool,
    headers: IndexMap<String, String>,
    #[serde(flatten)]
    content: Content,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Content {
    Body(String),
    BodyBase64(String),
}

impl Http {
    pub fn new(hosts: &[String], service: Service) -> Self {
        Self { hosts: hosts.to_vec(), service }
    }

    fn check(&self, url: &Url) -> Result<(), ToolFailure> {
        let refusal = match url.scheme() {
            "http" | "https" if lists_host(&self.hosts, url) => return Ok(()),
            "http" | "https" => format!("{} is not among its hosts", url.origin().ascii_serialization()),
            other => format!("only http and https are spoken, and not {other}"),
        };
        Err(FailureCode::Denied.because(refusal))
    }

    /// A script picks the scheme, so it must not be able to put a credential on the network in clear.
    async fn credentials(&self, url: &Url, tenant: &str) -> Credentials {
        if url.scheme() == "https" || !self.service.has_credentials() || lists_host_in_clear(&self.hosts, url) {
            Credentials::Sent
        } else if self.service.is_private(url, tenant).await {
            Credentials::SentToPrivate
        } else {
            Credentials::Withheld
        }
    }

    fn request(&self, given: Arguments) -> Result<Request, ToolFailure> {
        let url = given.url.parse().map_err(|error| invalid(format!("url is not a URL: {error}")))?;
        self.check(&url)?;
        let method = given.method.map_or(Ok(Method::GET), |name| name.to_ascii_uppercase().parse());
        let method = method.ok().filter(is_allowed_method);
        let mut request = Request::new(method.ok_or_else(|| invalid("that method cannot be used"))?, url);
        for (name, value) in &given.headers {
            request.set_header(name, value)?;
        }
        match (given.body, given.body_base64) {
            (Some(_), Some(_)) => return Err(invalid("give body or body_base64, and not both")),
            (None, Some(encoded)) => request.body = decode_declared_base64("body_base64", &encoded)?.into(),
            (Some(Body::Text(text)), None) => request.body = text.into(),
            (Some(Body::Artifact(artifact)), None) => {
                if !request.headers.contains_key(CONTENT_TYPE) {
                    request.set_header(CONTENT_TYPE.as_str(), &artifact.media_type)?;
                }
                request.artifacts.push((0, artifact));
            }
            (None, None) => {}
        }
        Ok(request)
    }
}

#[async_trait]
impl Backend for Http {
    async fn list(&self) -> Result<Listing, String> {
        let (text, headers) =
            (json!({"type": "string"}), json!({"type": "object", "additionalProperties": {"type": "string"}}));
        let input = json!({
            "url": text, "method": text, "headers": headers, "body": {"anyOf": [text, handle_schema()]},
            "body_base64": text, "redirect": {"enum": ["follow", "manual", "error"]},
        });
        let output = json!({
            "status": {"type": "integer"}, "status_text": text, "url": text, "redirected": {"type": "boolean"},
            "headers": headers, "body": text, "body_base64": text,
        });
        let output = object(&["status", "status_text", "url", "redirected", "headers"], output);
        let description = format!(
            "Send an HTTP request to {}. Any status resolves. A body that is not UTF-8 comes as body_base64. \
             fetch() and axios use this.",
            self.hosts.join(", ")
        );
        Ok(Listing {
            tools: vec![tool("request", &description, false, &object(&["url"], input), &output)],
            ..Listing::default()
        })
    }

    /// The one tool reads or writes by its method.
    fn classify(&self, _tool: &str, arguments: &Json) -> Classification {
        #[derive(Deserialize)]
        struct MethodOnly {
            method: Option<String>,
        }
        let is_safe = |method: String| method.eq_ignore_ascii_case("GET") || method.eq_ignore_ascii_case("HEAD");
        let read_only = arguments.decode::<MethodOnly>().is_ok_and(|request| request.method.is_none_or(is_safe));
        Classification { read_only: Some(read_only), ..Classification::default() }
    }

    async fn call(&self, call: BackendCall<'_>) -> Result<Reply, ToolFailure> {
        let given: Arguments = arguments(&call)?;
        let redirect = given.redirect;
        let follow = |status, target: &Url| match redirect {
            Redirect::Follow => self.check(target).map(|()| true),
            Redirect::Manual => Ok(false),
            Redirect::Error => Err(tool_error(format!("the server redirected with {status}"))),
        };
        let request = self.request(given)?;
        let credentials = self.credentials(&request.url, call.tenant).await;
        let warning = (credentials == Credentials::Withheld).then(|| {
            let origin = request.url.origin().ascii_serialization();
            format!("The configured headers were not sent to {origin}, since they would travel in clear. Use https.")
        });
        let FinalResponse { response, redirected } =
            self.service.send_with(credentials, request, Some(&call), Redirects::Fetch(&follow)).await?;
        if let Some(sink) = call.sink {
            // A handle has no status, so an error's page would pass for the file.
            if !response.status().is_success() {
                return Err(tool_error(format!("the server answered {}, so no artifact was made", response.status())));
            }
            let mut reply = sink.receive(stream_body(response)).await?;
            reply.warnings.extend(warning);
            return Ok(reply);
        }
        // Any status answers a read.
        call.dispatch.succeeded();

        let headers = header_texts(&response);
        let (status, url) = (response.status(), response.url().to_string());
        let body = read_body(response, MAX_RESULT_BYTES, Some(&call)).await?;
        let output = parse_metered(call.meter, body.len(), move || {
            let content = match String::from_utf8(body) {
                Ok(text) => Content::Body(text),
                Err(binary) => Content::BodyBase64(BASE64_STANDARD.encode(binary.as_bytes())),
            };
            let status_text = status.canonical_reason().unwrap_or_default();
            Json::of(&Output { status: status.as_u16(), status_text, url, redirected, headers, content })
        });
        Ok(Reply { warnings: Vec::from_iter(warning), ..output.await?.into() })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use cordon_core::config::{Remote, Template};
    use cordon_core::ports::backend::Owner;

    use super::*;
    use crate::net::{Guard, Proxies};
    use crate::secrets::Secrets;

    /// Nothing here opens a socket or looks up a name.
    #[tokio::test]
    async fn credentials_go_in_clear_only_where_the_config_says_so() {
        let remote = Remote { headers: [("X-Key".to_owned(), Template::default())].into(), ..Remote::default() };
        let (guard, secrets) = (Guard::new(vec!["10.0.0.0/8".parse().unwrap()]), Secrets::new(Owner::default()));
        let service = Service::new(&remote, Some(guard), Proxies::default(), &Arc::new(secrets));
        let backend = Http::new(&["10.0.0.1", "11.0.0.1", "http://11.0.0.1:8080"].map(String::from), service);
        for (url, expected) in [
            ("https://11.0.0.1/", Credentials::Sent),
            ("http://11.0.0.1/", Credentials::Withheld),
            ("http://11.0.0.1:8080/", Credentials::Sent),
            ("http://10.0.0.1/", Credentials::SentToPrivate),
        ] {
            assert_eq!(backend.credentials(&url.parse().unwrap(), "acme").await, expected, "{url}");
        }
    }
}
