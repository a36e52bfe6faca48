//! The built-in tools behind a script's `artifacts` global.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::owned::OwnedArtifacts;
use crate::Json;
use crate::model::artifact::{Artifact, ArtifactId};
use crate::model::limits::{MAX_RESULT_BYTES, MIB};
use crate::model::run::{FailureCode, Payload, ToolFailure};
use crate::model::text::{charset, clip};
use crate::ports::artifact::Content;
use crate::ports::meter::Meter;

pub const PUT: &str = "artifacts.put";

const BYTES_PER_STEP: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Put,
    Text,
    Json,
    Bytes,
    List,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Put {
    name: String,
    #[serde(rename = "type")]
    media_type: Option<String>,
    content: String,
    #[serde(default)]
    base64: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Read {
    handle: Handle,
    offset: Option<u64>,
    length: Option<u64>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "it takes an artifact's handle or its id")]
enum Handle {
    Id(String),
    Whole { artifact: String },
}

impl Operation {
    pub fn named(tool: &str) -> Option<Self> {
        Some(match tool.strip_prefix("artifacts.")? {
            "put" => Self::Put,
            "text" => Self::Text,
            "json" => Self::Json,
            "bytes" => Self::Bytes,
            "list" => Self::List,
            _ => return None,
        })
    }

    /// Gives the result, and the artifact that it made.
    pub async fn perform(
        self,
        artifacts: &OwnedArtifacts,
        arguments: &Json,
        meter: &Meter,
    ) -> Result<(Payload, Option<Artifact>), ToolFailure> {
        match self {
            Self::Put => {
                let handle = put(artifacts, arguments.clone(), meter).await?;
                Ok((Payload::Json(Json::of(&handle)), Some(handle)))
            }
            Self::List => Ok((Payload::Json(Json::of(&artifacts.list().await?)), None)),
            Self::Text | Self::Json | Self::Bytes => Ok((self.read(artifacts, decode(arguments)?, meter).await?, None)),
        }
    }

    async fn read(self, artifacts: &OwnedArtifacts, arguments: Read, meter: &Meter) -> Result<Payload, ToolFailure> {
        let (Handle::Id(id) | Handle::Whole { artifact: id }) = arguments.handle;
        let missing = || invalid(format!("there is no artifact {}", clip(&id, 100)));
        let file =
            artifacts.find(&[id.parse::<ArtifactId>().map_err(|_| missing())?]).await?.pop().ok_or_else(missing)?;
        let Artifact { name, media_type, size, .. } = file.handle.clone();
        let start = arguments.offset.unwrap_or(0).min(size);
        let length = arguments.length.unwrap_or(size).min(size - start);
        if length > MAX_RESULT_BYTES as u64 {
            return Err(FailureCode::TooLarge.because(format!(
                "{name} has {size} bytes, and one call reads {} MiB: use artifacts.bytes(handle, {{ offset, length }})",
                MAX_RESULT_BYTES / MIB
            )));
        }
        meter.hold(length as usize)?;
        let bytes = file.read(start..start + length).await?;
        if self == Self::Bytes {
            return Ok(Payload::Bytes(bytes.into()));
        }
        let convert = move |meter: &Meter| {
            meter.step(bytes.len() / BYTES_PER_STEP)?;
            let text = charset(&media_type).decode(&bytes).0;
            if self == Self::Text {
                return Ok(Json::of(&text));
            }
            serde_json::from_str(&text)
                .map_err(|error| FailureCode::ToolError.because(format!("{name} is not JSON: {error}")))
        };
        meter.run(convert).await?.map(Payload::Json)
    }
}

async fn put(artifacts: &OwnedArtifacts, arguments: Json, meter: &Meter) -> Result<Artifact, ToolFailure> {
    meter.hold(arguments.size())?;
    let unpack = move |meter: &Meter| {
        meter.step(arguments.size() / BYTES_PER_STEP)?;
        let Put { name, media_type, content, base64 } = decode(&arguments)?;
        let media_type = media_type.or_else(|| (!base64).then(|| "text/plain".into()));
        let bytes = match base64 {
            true => BASE64_STANDARD.decode(content).map_err(|_| invalid("the content is not base64".into()))?,
            false => content.into_bytes(),
        };
        Ok::<_, ToolFailure>((name, media_type, bytes))
    };
    let (name, media_type, bytes) = meter.run(unpack).await??;
    artifacts.create(&name, Content::whole(media_type, bytes.into())).await
}

fn decode<T: DeserializeOwned>(arguments: &Json) -> Result<T, ToolFailure> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(arguments.as_str()))
        .map_err(|error| invalid(clip(&error.to_string(), 300)))
}

fn invalid(why: String) -> ToolFailure {
    FailureCode::InvalidArguments.because(why)
}
