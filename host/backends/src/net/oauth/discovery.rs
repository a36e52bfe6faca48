//! Finds an MCP server's provider (RFC 9728, RFC 8414), and registers a client there (RFC 7591).

use cordon_core::config::is_loopback;
use cordon_core::config::resource_of;
use cordon_core::model::run::ToolFailure;
use cordon_core::model::text::clip;
use cordon_core::ports::accounts::Registration;
use http::{Method, StatusCode};
use reqwest::Response;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use url::Url;

use super::challenge::{self, Challenge};
use super::endpoint::ProviderError;
use crate::answer::unavailable;
use crate::net::{Client, Request, SendOptions, read_excerpt};

/// How the client proves who it is at the token endpoint, best first.
const AUTH_METHODS: [&str; 3] = ["client_secret_basic", "client_secret_post", "none"];
const MAX_URL_BYTES: usize = 2000;

/// Reaches the addresses that a server names.
pub struct Discovery<'a> {
    /// The address that the config gave. Its origin is reached as the backend itself is.
    pub server: &'a Url,
    pub own: &'a Client,
    /// For every other origin.
    pub guarded: &'a Client,
}

/// What a server and its provider say of themselves.
pub struct Discovered {
    pub metadata: Metadata,
    pub resource: String,
    pub scopes: Vec<String>,
}

#[derive(Deserialize)]
pub struct Metadata {
    pub issuer: Option<String>,
    pub authorization_endpoint: Url,
    pub token_endpoint: Url,
    pub registration_endpoint: Option<Url>,
    pub revocation_endpoint: Option<Url>,
    pub scopes_supported: Option<Vec<String>>,
    pub code_challenge_methods_supported: Option<Vec<String>>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
    pub client_id_metadata_document_supported: Option<bool>,
    pub authorization_response_iss_parameter_supported: Option<bool>,
}

#[derive(Deserialize)]
struct ResourceMetadata {
    resource: String,
    authorization_servers: Vec<String>,
    scopes_supported: Option<Vec<String>>,
}

impl Metadata {
    pub fn auth_method(&self) -> &'static str {
        let listed = self.token_endpoint_auth_methods_supported.as_deref().unwrap_or_default();
        AUTH_METHODS.into_iter().find(|method| listed.iter().any(|it| it == method)).unwrap_or(AUTH_METHODS[0])
    }
}

impl<'a> Discovery<'a> {
    pub fn client_for(&self, url: &Url) -> Result<&'a Client, ToolFailure> {
        self.check(url)?;
        Ok(if url.origin() == self.server.origin() { self.own } else { self.guarded })
    }

    /// A server that is reached by HTTPS may not lead to plain HTTP.
    fn check(&self, url: &Url) -> Result<(), ToolFailure> {
        let is_safe = url.scheme() == "https" || (url.scheme(), self.server.scheme()) == ("http", "http");
        if is_safe && url.as_str().len() <= MAX_URL_BYTES {
            return Ok(());
        }
        Err(unavailable(format!("it names {}, which is too long or not https", clip(url.as_str(), 100))))
    }

    pub async fn discover(&self) -> Result<Discovered, ToolFailure> {
        let challenge = self.challenge().await?;
        let places = match &challenge.resource_metadata {
            Some(url) => vec![url.parse().map_err(|_| unavailable("its resource_metadata is not a URL"))?],
            None => {
                ["", self.server.path()].map(|path| well_known(self.server, "oauth-protected-resource", path)).into()
            }
        };
        let Some(about) = self.first::<ResourceMetadata>(places.into_iter().rev().collect()).await? else {
            let metadata = self.provider_at_origin().await?;
            return Ok(Discovered { metadata, resource: resource_of(self.server), scopes: challenge.scopes });
        };
        // Otherwise a server could have tokens issued that are good at another.
        if !about.resource.parse().is_ok_and(|resource| covers(&resource, self.server)) {
            return Err(unavailable("its metadata is that of another resource"));
        }
        let issuer = about.authorization_servers.first().ok_or_else(|| unavailable("it names no provider"))?;
        let url = issuer.parse().map_err(|_| unavailable("the provider that it names is not a URL"))?;
        let metadata = self.provider(&url).await?.ok_or_else(|| unavailable("its provider has no metadata"))?;
        if metadata.issuer.as_deref().map(|it| it.trim_end_matches('/')) != Some(issuer.trim_end_matches('/')) {
            return Err(unavailable("its provider's metadata names another issuer"));
        }
        if !metadata.code_challenge_methods_supported.iter().flatten().any(|method| method == "S256") {
            return Err(unavailable("its provider does not say that it supports PKCE with S256"));
        }
        let supported = challenge::scopes(about.scopes_supported.iter().flatten().map(String::as_str));
        let scopes = if challenge.scopes.is_empty() { supported } else { challenge.scopes };
        Ok(Discovered { metadata, resource: about.resource, scopes })
    }

    /// Some servers let anyone shake hands, so this asks for the tools.
    async fn challenge(&self) -> Result<Challenge, ToolFailure> {
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).to_string();
        let mut request = Request::new(Method::POST, self.server.clone()).with_body("application/json", message);
        request.set_header("accept", "application/json, text/event-stream")?;
        Ok(Challenge::read(self.own.send(request, SendOptions::default()).await?.headers()))
    }

    pub async fn provider(&self, issuer: &Url) -> Result<Option<Metadata>, ToolFailure> {
        let (path, openid) = (issuer.path().trim_end_matches('/'), "openid-configuration");
        let mut appended = issuer.clone();
        appended.set_path(&format!("{path}/.well-known/{openid}"));
        let places =
            vec![well_known(issuer, "oauth-authorization-server", path), well_known(issuer, openid, path), appended];
        let metadata = self.first::<Metadata>(places).await?;
        if let Some(found) = &metadata {
            [&found.authorization_endpoint, &found.token_endpoint].into_iter().try_for_each(|url| self.check(url))?;
        }
        Ok(metadata)
    }

    /// Under the revision of 2025-03-26 a server is its own provider, with these paths unless it names others.
    async fn provider_at_origin(&self) -> Result<Metadata, ToolFailure> {
        let origin = self.server.origin().ascii_serialization();
        if let Some(metadata) = self.provider(&origin.parse().map_err(unavailable)?).await? {
            return Ok(metadata);
        }
        let usual = json!({
            "authorization_endpoint": format!("{origin}/authorize"),
            "token_endpoint": format!("{origin}/token"),
            "registration_endpoint": format!("{origin}/register"),
        });
        serde_json::from_value(usual).map_err(unavailable)
    }

    /// The document at the first of these places that has one.
    async fn first<T: DeserializeOwned>(&self, mut places: Vec<Url>) -> Result<Option<T>, ToolFailure> {
        places.dedup();
        for url in places {
            let response = self.send(Request::new(Method::GET, url.clone())).await?;
            let status = response.status();
            if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS {
                return Err(unavailable(format!("{} answered {status}", resource_of(&url))));
            }
            // Many sites answer any path with their home page.
            if let (true, Ok(document)) = (status.is_success(), serde_json::from_str(&read_excerpt(response).await)) {
                return Ok(Some(document));
            }
        }
        Ok(None)
    }

    pub async fn register(&self, metadata: &Metadata, redirect_uri: &Url) -> Result<Registration, ToolFailure> {
        #[derive(Deserialize)]
        struct Registered {
            client_id: String,
            client_secret: Option<String>,
            token_endpoint_auth_method: Option<String>,
        }
        let no_endpoint = || unavailable("its provider registers no clients, so the config must give a client_id");
        let url = metadata.registration_endpoint.clone().ok_or_else(no_endpoint)?;
        let description = json!({
            "client_name": "cordon",
            "application_type": if is_loopback(redirect_uri) { "native" } else { "web" },
            "redirect_uris": [redirect_uri],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": metadata.auth_method(),
        });
        let request = Request::new(Method::POST, url).with_body("application/json", description.to_string());
        let response = self.send(request).await?;
        let (status, body) = (response.status(), read_excerpt(response).await);
        let refused = || unavailable(format!("no client was registered: {}", ProviderError::read(status, &body)));
        let client: Registered =
            serde_json::from_str(&body).ok().filter(|_| status.is_success()).ok_or_else(refused)?;
        let method = client.token_endpoint_auth_method.as_deref().unwrap_or(metadata.auth_method());
        Ok(Registration {
            token_url: metadata.token_endpoint.clone(),
            redirect_uri: redirect_uri.clone(),
            client_id: client.client_id,
            client_secret: client.client_secret.filter(|_| method != "none"),
            secret_in_form: method == "client_secret_post",
            is_rejected: false,
        })
    }

    async fn send(&self, mut request: Request) -> Result<Response, ToolFailure> {
        request.set_header("accept", "application/json")?;
        let origin = request.url.origin().ascii_serialization();
        let sent = self.client_for(&request.url)?.send(request, SendOptions::default()).await;
        sent.map_err(|failure| unavailable(format!("{origin}: {failure}")))
    }
}

fn well_known(site: &Url, document: &str, path: &str) -> Url {
    let mut url = site.clone();
    // These fail only for a URL that cannot have a user.
    let _ = (url.set_username(""), url.set_password(None));
    url.set_path(&format!("/.well-known/{document}{}", path.trim_end_matches('/')));
    url.set_query(None);
    url
}

/// Whether a resource is the server, or a part of its site that holds it.
fn covers(resource: &Url, server: &Url) -> bool {
    let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
    resource.origin() == server.origin() && folder(server).starts_with(&folder(resource))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resource_must_hold_its_server() {
        let holds =
            |resource: &str| covers(&resource.parse().unwrap(), &"https://a.example/v1/mcp?k=1".parse().unwrap());
        assert!(["https://a.example", "https://A.example/v1/", "https://a.example/v1/mcp"].into_iter().all(holds));
        let others =
            ["https://b.example/v1/mcp", "http://a.example", "https://a.example/v", "https://a.example/v1/mcp/x"];
        assert!(!others.into_iter().any(holds));
    }

    /// Nothing here opens a socket.
    #[test]
    fn only_the_servers_own_origin_escapes_the_guard_and_nothing_goes_from_https_to_http() {
        let (own, guarded) = (&Client::default(), &Client::default());
        let discovery = Discovery { server: &"https://a.example/mcp".parse().unwrap(), own, guarded };
        let is_guarded =
            |url: &str| discovery.client_for(&url.parse().unwrap()).ok().map(|it| std::ptr::eq(it, guarded));
        assert_eq!(is_guarded("https://a.example/token"), Some(false));
        assert_eq!(["https://a.example:8443/", "https://b.example/"].map(is_guarded), [Some(true); 2]);
        assert_eq!(["http://a.example/", "javascript:alert(1)"].map(is_guarded), [None; 2]);
    }
}
