//! Small things that backends of several kinds do with arguments and answers.

use std::fmt::Display;

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use cordon_core::Json;
use cordon_core::model::artifact::{Artifact, BYTES_TYPE};
use cordon_core::model::limits::MIB;
use cordon_core::model::run::{FailureCode, ToolFailure};
use cordon_core::ports::backend::{BackendCall, ToolSpec};
use cordon_core::ports::meter::{Exhausted, Meter};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// As [`Meter::run_on_text`], with the failure that a script is to see.
pub async fn parse_metered<T: Send + 'static>(
    meter: &Meter,
    bytes: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, ToolFailure> {
    meter.run_on_text(bytes, work).await.map_err(out_of_memory)
}

pub fn out_of_memory(_: Exhausted) -> ToolFailure {
    unavailable("its answer was dropped, because the service is short of memory")
}

pub fn unavailable(cause: impl Display) -> ToolFailure {
    FailureCode::Unavailable.because(cause.to_string())
}

pub fn invalid(cause: impl Display) -> ToolFailure {
    FailureCode::InvalidArguments.because(cause.to_string())
}

pub fn tool_error(cause: impl Display) -> ToolFailure {
    FailureCode::ToolError.because(cause.to_string())
}

pub fn too_large(what: &str, cap: usize) -> ToolFailure {
    FailureCode::TooLarge.because(format!("{what} is larger than {} MiB", cap / MIB))
}

pub fn no_such_tool(name: &str) -> ToolFailure {
    unavailable(format!("it offers no tool {name}"))
}

pub fn arguments<T: DeserializeOwned>(call: &BackendCall<'_>) -> Result<T, ToolFailure> {
    call.arguments.decode().map_err(invalid)
}

/// Describes a tool that cordon implements itself.
pub fn tool(name: &str, description: &str, read_only: bool, input: &Value, output: &Value) -> ToolSpec {
    ToolSpec {
        name: name.to_owned(),
        description: description.to_owned(),
        input_schema: Some(Json::of(input)),
        output_schema: Some(Json::of(output)),
        read_only,
        mcp: None,
    }
}

/// The schema of an object that has these members and no others.
pub fn object(required: &[&str], properties: Value) -> Value {
    serde_json::json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

/// Runs `work` on a thread that may block.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, ToolFailure> {
    tokio::task::spawn_blocking(work).await.map_err(|_| unavailable("its work was cut short"))
}

/// For a string that may have been meant as text. Words must not pass for base64, so it needs its padding.
pub fn decode_base64(what: &str, text: &str) -> Result<Vec<u8>, ToolFailure> {
    decode_base64_with(DecodePaddingMode::RequireCanonical, what, text)
}

/// For a string that the script itself called base64. Its padding is optional.
pub fn decode_declared_base64(what: &str, text: &str) -> Result<Vec<u8>, ToolFailure> {
    decode_base64_with(DecodePaddingMode::Indifferent, what, text)
}

/// The only white space that it takes is the line breaks that encoders put after 60 characters or more.
fn decode_base64_with(padding: DecodePaddingMode, what: &str, text: &str) -> Result<Vec<u8>, ToolFailure> {
    let width = text.lines().next().map_or(0, str::len);
    let is_wrapped = text.lines().rev().skip(1).all(|line| line.len() == width && width >= 60);
    let engine = GeneralPurpose::new(&STANDARD, GeneralPurposeConfig::new().with_decode_padding_mode(padding));
    let bytes = is_wrapped.then(|| engine.decode(text.lines().collect::<String>()).ok()).flatten();
    bytes.ok_or_else(|| invalid(format!("{what} must be bytes or base64")))
}

/// The schema of an artifact's handle.
pub fn handle_schema() -> Value {
    let text = serde_json::json!({"type": "string"});
    let members =
        serde_json::json!({"artifact": text, "name": text, "type": text, "size": {"type": "integer"}, "url": text});
    serde_json::json!({"type": "object", "properties": members, "required": ["artifact"]})
}

/// A file as a script gives it: bytes, which cross as base64; `{data, filename, type, encoding}`, which is also how a
/// `Blob` or a `File` crosses; or an artifact's handle.
#[derive(Default, Deserialize)]
#[serde(from = "FileForm")]
pub struct FileValue {
    data: String,
    encoding: DataEncoding,
    pub filename: Option<String>,
    pub media_type: Option<String>,
    /// If so, it has no `data`.
    pub artifact: Option<Artifact>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum FileForm {
    Base64(String),
    Described {
        data: String,
        #[serde(default)]
        encoding: DataEncoding,
        filename: Option<String>,
        #[serde(rename = "type")]
        media_type: Option<String>,
    },
    Handle(Artifact),
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum DataEncoding {
    #[default]
    Base64,
    Text,
}

impl From<FileForm> for FileValue {
    fn from(form: FileForm) -> Self {
        match form {
            FileForm::Base64(data) => Self { data, ..Self::default() },
            FileForm::Described { data, encoding, filename, media_type } => {
                Self { data, encoding, filename, media_type, artifact: None }
            }
            FileForm::Handle(handle) => Self {
                filename: Some(handle.name.clone()),
                media_type: Some(handle.media_type.clone()).filter(|known| known != BYTES_TYPE),
                artifact: Some(handle),
                ..Self::default()
            },
        }
    }
}

impl FileValue {
    pub fn bytes(&self, what: &str) -> Result<Vec<u8>, ToolFailure> {
        match self.encoding {
            _ if self.artifact.is_some() => Err(invalid(format!("{what} cannot be an artifact in this kind of body"))),
            DataEncoding::Text => Ok(self.data.clone().into_bytes()),
            DataEncoding::Base64 => decode_base64(what, &self.data)
                .map_err(|failure| invalid(format!("{}; give text as {{data, encoding: \"text\"}}", failure.message))),
        }
    }
}

/// Reads UTF-8, or the UTF-16 that a byte-order mark announces. The mark is dropped, and bad bytes become U+FFFD.
pub fn decode_text(bytes: Vec<u8>) -> String {
    encoding_rs::UTF_8.decode(&bytes).0.into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn byte_order_marks_choose_the_encoding_and_vanish() {
        for bytes in [&b"\xEF\xBB\xBF\xE5\xA5\xBDa"[..], b"\xFF\xFE\x7D\x59a\0", b"\xFE\xFF\x59\x7D\0a"] {
            assert_eq!(decode_text(bytes.to_vec()), "好a");
        }
        assert_eq!(decode_text(b"a\xFF".to_vec()), "a\u{FFFD}");
    }

    #[test]
    fn words_do_not_pass_for_base64() {
        for text in ["Meet me at noon", "aGk", "name\nrole\n", " aGk=", "h!"] {
            assert_eq!(decode_base64("it", text).unwrap_err().message, "it must be bytes or base64", "{text:?}");
        }
        assert_eq!(decode_declared_base64("it", "aGk").unwrap(), b"hi");
    }

    #[test]
    fn base64_may_be_wrapped_as_encoders_wrap_it() {
        let line = "aGlo".repeat(19);
        let bytes = decode_base64("it", &format!("{line}\r\n{line}\r\naGk=\r\n")).unwrap();
        assert_eq!(bytes, ("hih".repeat(38) + "hi").as_bytes());
        assert_eq!(decode_base64("it", "").unwrap(), b"");
    }
}
