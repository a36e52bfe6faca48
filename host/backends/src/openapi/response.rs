//! What an operation is said to answer, and the decoding of what it does answer.

use cordon_core::Json;
use cordon_core::model::limits::MAX_RESULT_BYTES;
use cordon_core::model::run::{Payload, ToolFailure};
use cordon_core::model::text::{charset, clip};
use cordon_core::ports::backend::BackendCall;
use encoding_rs::Encoding;
use http::HeaderValue;
use http::header::{CONTENT_TYPE, LOCATION, RETRY_AFTER};
use indexmap::IndexMap;
use jiff::Timestamp;
use reqwest::Response;
use serde::Serialize;
use serde_json::{Value, json};

use super::declared::Declared;
use super::media_type::{is_json, is_textual};
use super::schema::{Schemas, any_of};
use crate::answer::{parse_metered, tool_error};
use crate::net::{header_texts, media_type, read_body, seconds_to_wait};
use crate::secrets::Secrets;

const MAX_RESULT_TYPES: usize = 8;

/// The `Accept` header to send, and the schema of the result if the description gives one.
pub fn expected<'a>(declared: &Declared<'a>, schemas: &mut Schemas<'a>) -> (Option<String>, Option<Value>) {
    let document = schemas.document;
    let responses = document.members(schemas.resolve_or_warn(&declared.operation["responses"]));
    let (mut accept, mut results) = (None, Vec::new());
    for (status, response) in responses.filter(|(status, _)| status.starts_with('2')).take(MAX_RESULT_TYPES) {
        let contents = declared.response_contents(schemas.resolve_or_warn(response), schemas);
        let chosen = contents.iter().find(|content| is_json(content.media_type)).or(contents.first());
        results.push(match chosen {
            Some(content) if is_json(content.media_type) || content.media_type == "*/*" => {
                schemas.convert(content.schema, "Result")
            }
            Some(content) if is_textual(content.media_type) => json!({"type": "string"}),
            Some(_) => json!({"type": "string", "format": "binary"}),
            None if matches!(status.as_str(), "204" | "205") => json!({"type": "null"}),
            None => json!({}),
        });
        accept = accept.or(chosen.map(|content| content.media_type).filter(|it| HeaderValue::from_str(it).is_ok()));
    }
    let schema = if results.contains(&json!({})) { None } else { any_of(results) };
    (accept.filter(|it| document.budget.hold(it.len())).map(str::to_owned), schema)
}

/// The result of a call with `response: true`, and the `data` of a failure.
#[derive(Serialize)]
struct Described {
    status: u16,
    #[serde(skip_serializing_if = "Option::is_none")]
    headers: Option<IndexMap<String, String>>,
    body: Json,
    /// Bytes cannot cross inside JSON, so `body` is their base64.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    base64: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    location: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_after: Option<u64>,
}

pub async fn decode(
    response: Response,
    wants_response: bool,
    call: &BackendCall<'_>,
    secrets: &Secrets,
) -> Result<Payload, ToolFailure> {
    let status = response.status();
    let header = |name| Some(String::from_utf8_lossy(response.headers().get(name)?.as_bytes()).into_owned());
    let location = header(LOCATION).filter(|_| status.is_redirection());
    let has_failed = status.as_u16() >= 400 || location.is_some();
    let retry_after =
        header(RETRY_AFTER).filter(|_| has_failed).and_then(|text| seconds_to_wait(&text, Timestamp::now()));
    let headers = wants_response.then(|| header_texts(&response));

    let payload = match body(response, call).await {
        Ok(payload) if !has_failed && !wants_response => return Ok(payload),
        Err(_) if has_failed => Payload::Json(Json::null()),
        read => read?,
    };
    let (body, base64) = (payload.to_json(), matches!(payload, Payload::Bytes(_)));
    let described = Described { status: status.as_u16(), headers, body, base64, location, retry_after };
    if !has_failed {
        return Ok(Payload::Json(Json::of(&described)));
    }
    let message = match &described.location {
        Some(_) => format!("{status}, which is not followed: it leaves the origin, or might repeat a write"),
        None if described.body.is_null() => status.to_string(),
        None => format!("{status}: {}", clip(&secrets.redact(&described.body.to_text()), 300)),
    };
    Err(ToolFailure { data: Some(Json::of(&described)), ..tool_error(message) })
}

async fn body(response: Response, call: &BackendCall<'_>) -> Result<Payload, ToolFailure> {
    let (kind, header) = (media_type(&response), response.headers().get(CONTENT_TYPE));
    let encoding = charset(header.and_then(|header| header.to_str().ok()).unwrap_or_default());
    let bytes = read_body(response, MAX_RESULT_BYTES, Some(call)).await?;
    parse_metered(call.meter, bytes.len(), move || payload(bytes, &kind, encoding)).await
}

/// What is labelled JSON and is not comes as text, or as bytes: the server has done its work all the same.
fn payload(bytes: Vec<u8>, kind: &str, encoding: &'static Encoding) -> Payload {
    if bytes.is_empty() {
        return Payload::Json(Json::null());
    }
    let is_utf8 = std::str::from_utf8(&bytes).is_ok();
    if !(is_textual(kind) || (kind.is_empty() && is_utf8)) {
        return Payload::Bytes(bytes.into());
    }
    let may_be_json = is_json(kind) || kind.is_empty();
    let text = encoding.decode(&bytes).0;
    match may_be_json.then(|| serde_json::from_str::<Json>(&text)) {
        Some(Ok(json)) => Payload::Json(json),
        Some(Err(_)) if !is_utf8 => Payload::Bytes(bytes.into()),
        Some(Err(_)) if text.trim().is_empty() => Payload::Json(Json::null()),
        _ => Payload::Json(Json::of(&text)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = "2026-03-01T12:00:00Z".parse().unwrap();
        let given = ["7", "0.2", "Sun, 01 Mar 2026 12:01:30 GMT", "Sun, 01 Mar 2026 11:00:00 GMT", "soon"];
        assert_eq!(given.map(|text| seconds_to_wait(text, now)), [Some(7), Some(1), Some(90), Some(0), None]);
    }
}
