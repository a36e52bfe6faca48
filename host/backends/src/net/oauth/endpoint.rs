//! A request in which an OAuth client proves who it is: for tokens, or to revoke them.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use cordon_core::model::run::ToolFailure;
use cordon_core::model::text::clip;
use cordon_core::ports::accounts::Tokens;
use http::{HeaderValue, Method, StatusCode};
use serde::Deserialize;
use serde_json::Value;
use tokio::time::timeout;
use url::Url;
use url::form_urlencoded::{Serializer, byte_serialize};

use crate::answer::unavailable;
use crate::net::{Client, Request, SendOptions, read_excerpt};

/// Well inside the lease under which a token is renewed.
const TIMEOUT: Duration = Duration::from_secs(15);

pub struct Endpoint<'a> {
    pub client: &'a Client,
    pub url: &'a Url,
    pub client_id: String,
    pub client_secret: Option<String>,
    /// Whether the secret goes in the form, and not in a `Basic` header. It is learned if it is not known.
    pub secret_in_form: &'a mut Option<bool>,
    /// Whether the other place is tried even after `invalid_grant`. A provider may take that for a reuse.
    pub resends_grant: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Failed(#[from] ToolFailure),
    #[error("{0}")]
    Refused(ProviderError),
    #[error("{0}; with the client's secret in the form, {1}")]
    RefusedTwice(ProviderError, Box<Fault>),
}

impl Fault {
    /// Whether every answer was that the client is unknown, or its secret wrong.
    pub fn rejects_client(&self) -> bool {
        match self {
            Self::Failed(_) => false,
            Self::Refused(refusal) => refusal.code == "invalid_client",
            Self::RefusedTwice(first, second) => first.code == "invalid_client" && second.rejects_client(),
        }
    }

    /// Whether an answer was that the grant is no good, so that asking again cannot help.
    pub fn rejects_grant(&self) -> bool {
        match self {
            Self::Failed(_) => false,
            Self::Refused(refusal) => refusal.rejects_grant(),
            Self::RefusedTwice(_, second) => second.rejects_grant(),
        }
    }
}

impl From<Fault> for ToolFailure {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Failed(failure) => failure,
            refusal => unavailable(refusal),
        }
    }
}

impl Endpoint<'_> {
    pub async fn tokens(&mut self, fields: &[(&str, &str)]) -> Result<Tokens, Fault> {
        self.ask_either_way(fields, read_tokens).await
    }

    /// RFC 7009.
    pub async fn revoke(&mut self, token: &str, kind: &str) -> Result<(), Fault> {
        self.ask_either_way(&[("token", token), ("token_type_hint", kind)], |_| Some(())).await
    }

    /// Servers differ in where they want the client's secret, and in how they refuse the other place.
    async fn ask_either_way<T>(&mut self, fields: &[(&str, &str)], read: fn(&str) -> Option<T>) -> Result<T, Fault> {
        let may_try_form = self.client_secret.is_some() && self.secret_in_form.is_none();
        let in_form = self.secret_in_form.unwrap_or(false);
        let (answer, in_form) = in_time(async {
            let first = match self.ask(fields, in_form, read).await {
                Err(Fault::Refused(first)) if may_try_form && first.may_be_about_secret(self.resends_grant) => first,
                outcome => return outcome.map(|answer| (answer, in_form)),
            };
            match self.ask(fields, true, read).await {
                Ok(answer) => Ok((answer, true)),
                Err(Fault::Refused(second)) if second == first => Err(Fault::Refused(first)),
                Err(second) => Err(Fault::RefusedTwice(first, second.into())),
            }
        })
        .await??;
        if in_form {
            *self.secret_in_form = Some(true);
        }
        Ok(answer)
    }

    async fn ask<T>(&self, fields: &[(&str, &str)], in_form: bool, read: fn(&str) -> Option<T>) -> Result<T, Fault> {
        let response = self.client.send(self.request(fields, in_form)?, SendOptions::default()).await?;
        let (status, body) = (response.status(), read_excerpt(response).await);
        read(&body).filter(|_| status.is_success()).ok_or_else(|| Fault::Refused(ProviderError::read(status, &body)))
    }

    fn request(&self, fields: &[(&str, &str)], secret_in_form: bool) -> Result<Request, ToolFailure> {
        let mut request = Request::new(Method::POST, self.url.clone());
        request.set_header("accept", "application/json")?;
        let mut form = Serializer::new(String::new());
        form.extend_pairs(fields.iter().filter(|(_, value)| !value.is_empty()));
        match &self.client_secret {
            Some(secret) if !secret_in_form => {
                let pair = [&self.client_id, secret].map(|part| byte_serialize(part.as_bytes()).collect::<String>());
                request.set_header("authorization", &format!("Basic {}", BASE64_STANDARD.encode(pair.join(":"))))?;
            }
            secret => {
                let secret = secret.iter().map(|secret| ("client_secret", secret));
                form.append_pair("client_id", &self.client_id).extend_pairs(secret);
            }
        }
        Ok(request.with_body("application/x-www-form-urlencoded", form.finish()))
    }
}

pub async fn in_time<T>(work: impl Future<Output = T>) -> Result<T, ToolFailure> {
    timeout(TIMEOUT, work).await.map_err(|_| unavailable("it did not answer in time"))
}

pub fn bearer(token: &str) -> Result<HeaderValue, ToolFailure> {
    HeaderValue::try_from(format!("Bearer {token}")).map_err(|_| unavailable("the token is not valid in HTTP"))
}

fn read_tokens(body: &str) -> Option<Tokens> {
    #[derive(Deserialize)]
    struct Answer {
        access_token: String,
        refresh_token: Option<String>,
        /// Seconds. Some servers send them as a string.
        #[serde(default)]
        expires_in: Value,
    }
    let Answer { access_token, refresh_token, expires_in } = serde_json::from_str(body).ok()?;
    let seconds = expires_in.as_f64().or_else(|| expires_in.as_str()?.parse().ok());
    let is_given = |token: &String| !token.trim().is_empty();
    Some(Tokens {
        access_token: Some(access_token).filter(is_given)?,
        refresh_token: refresh_token.filter(is_given),
        lifetime: seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
    })
}

/// Only the error's code is repeated: the rest of such an answer may quote a credential.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("it answered {status} ({code})")]
pub struct ProviderError {
    status: StatusCode,
    code: String,
}

impl ProviderError {
    pub fn read(status: StatusCode, body: &str) -> Self {
        let answer: Value = serde_json::from_str(body).unwrap_or_default();
        let is_code = |code: &&str| code.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
        Self { status, code: clip(answer["error"].as_str().filter(is_code).unwrap_or("no error code"), 40) }
    }

    /// Some servers refuse a refresh token with codes of their own, and even with status 200.
    fn rejects_grant(&self) -> bool {
        let is_about_token =
            self.code == "invalid_grant" || self.code.contains("token") || self.code == "access_denied";
        is_about_token && !self.status.is_server_error()
    }

    fn may_be_about_secret(&self, resends_grant: bool) -> bool {
        matches!(self.status.as_u16(), 400 | 401) && (resends_grant || self.code != "invalid_grant")
    }
}
