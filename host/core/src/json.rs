//! JSON kept as text, so that it crosses the host unparsed and no digit or key order is lost.

use std::fmt;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::limits::MAX_JSON_DEPTH;

/// Well-formed JSON text. Cloning is cheap.
///
/// Serde cannot read one inside an untagged or internally tagged enum, or a flattened struct.
#[derive(Clone, utoipa::ToSchema)]
#[schema(value_type = Value)]
pub struct Json(Arc<Box<RawValue>>);

impl Json {
    /// Checks the syntax without building a tree or copying the text.
    pub fn parse(text: String) -> serde_json::Result<Self> {
        RawValue::from_string(text).map(Self::from)
    }

    /// Serializes one of our own types, none of which has a map with keys that are not strings.
    pub fn of<T: Serialize + ?Sized>(value: &T) -> Self {
        serde_json::value::to_raw_value(value).expect("the type serializes as JSON").into()
    }

    pub fn null() -> Self {
        RawValue::NULL.to_owned().into()
    }

    pub fn as_str(&self) -> &str {
        self.0.get()
    }

    /// The length of the text in bytes.
    pub fn size(&self) -> usize {
        self.as_str().len()
    }

    pub fn is_null(&self) -> bool {
        self.as_str() == "null"
    }

    pub fn is_object(&self) -> bool {
        self.as_str().starts_with('{')
    }

    pub fn decode<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(self.as_str())
    }

    /// Builds a tree. Integers beyond 64 bits are rounded, so pass the text on where they matter.
    pub fn to_value(&self) -> serde_json::Result<Value> {
        self.decode()
    }
}

/// Whether JSON text nests past [`MAX_JSON_DEPTH`]. It does not recurse, so it is safe on any input.
pub fn nests_too_deep(text: &[u8]) -> bool {
    let mut depth = 0usize;
    let mut bytes = text.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'[' | b'{' if depth == MAX_JSON_DEPTH => return true,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            b'"' => {
                while let Some(b'\\') = bytes.find(|byte| matches!(byte, b'"' | b'\\')) {
                    bytes.next();
                }
            }
            _ => {}
        }
    }
    false
}

impl From<Box<RawValue>> for Json {
    fn from(raw: Box<RawValue>) -> Self {
        Self(Arc::new(raw))
    }
}

impl Default for Json {
    fn default() -> Self {
        Self::null()
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Eq for Json {}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Box::<RawValue>::deserialize(deserializer).map(Self::from)
    }
}

/// For `#[serde(default, deserialize_with)]` on an `Option<Json>` where `null` is a value and not an absence.
pub fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Json>, D::Error> {
    Json::deserialize(deserializer).map(Some)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_and_key_order_survive() {
        let text = r#"{"z":123456789012345678901234567890,"a":1.50}"#;
        assert_eq!(serde_json::to_string(&Json::parse(text.into()).unwrap()).unwrap(), text);
    }

    #[test]
    fn depth_counts_brackets_outside_strings() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        assert!(!nests_too_deep(nested(128).as_bytes()));
        assert!(nests_too_deep(nested(129).as_bytes()));
        assert!(!nests_too_deep(format!(r#"["\"{}"]"#, nested(500)).as_bytes()));
        assert!(nests_too_deep(format!(r#"["\\",{}]"#, nested(500)).as_bytes()));
    }
}
