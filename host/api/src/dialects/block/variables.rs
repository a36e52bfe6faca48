//! Placeholders in text that is not run. In a script the guest fills them in, since it knows code from literals.

use std::cell::OnceCell;
use std::collections::HashMap;

use cordon_core::limits::{MAX_OUTPUT_CHARS, MIB};
use cordon_core::{Json, Refusal, RefusalCode};
use serde_json::value::RawValue;

/// A JSON value that is opened only as far as it is asked, and only once. Its text keeps every digit.
pub struct Variables<'a> {
    json: &'a str,
    members: OnceCell<HashMap<String, Variables<'a>>>,
}

impl<'a> Variables<'a> {
    pub fn new(variables: Option<&'a Json>) -> Self {
        Self::of(variables.map_or("{}", Json::as_str))
    }

    /// The JSON at `name.path[0]`. An object with a `__default__` key stands for that member.
    pub fn find(&self, path: &str) -> Option<&'a str> {
        let mut keys = path.split(['.', '[']).map(|key| key.trim().trim_end_matches(']').trim_matches(['"', '\'']));
        let value = keys.try_fold(self, Self::member)?;
        Some(value.member("__default__").unwrap_or(value).json)
    }

    /// Replaces each placeholder by its text. One that names no variable is left alone, and no value is read again.
    pub fn fill(&self, template: &str) -> Result<String, Refusal> {
        let mut filled = String::new();
        for piece in template.split_inclusive("}}") {
            let placeholder = piece.strip_suffix("}}").and_then(|piece| piece.rsplit_once("{{"));
            match placeholder.and_then(|(before, path)| Some((before, self.find(path)?))) {
                Some((before, json)) => {
                    filled += before;
                    filled += serde_json::from_str::<String>(json).as_deref().unwrap_or(json);
                }
                None => filled += piece,
            }
            if filled.len() > MAX_OUTPUT_CHARS {
                let detail =
                    format!("with its placeholders filled in, the text is larger than {} MiB", MAX_OUTPUT_CHARS / MIB);
                return Err(RefusalCode::TooLarge.because(detail));
            }
        }
        Ok(filled)
    }

    fn of(json: &'a str) -> Self {
        Self { json, members: OnceCell::new() }
    }

    fn member(&self, key: &str) -> Option<&Self> {
        let open = || {
            let members: HashMap<String, &RawValue> = if self.json.starts_with('[') {
                let items: Vec<_> = serde_json::from_str(self.json).unwrap_or_default();
                items.into_iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect()
            } else {
                serde_json::from_str(self.json).unwrap_or_default()
            };
            members.into_iter().map(|(key, value)| (key, Self::of(value.get()))).collect()
        };
        self.members.get_or_init(open).get(key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn placeholders_become_text() {
        let json = r#"{"a":{"__default__":"x","list":[{"k":1}]},"名":"{{a}}","id":123456789012345678901234567890}"#;
        let json = Json::parse(json.into()).unwrap();
        for (template, expected) in [
            ("{{a}} {{ a.list[0].k }} {{a.list}}", r#"x 1 [{"k":1}]"#),
            ("{{名}} ${{id}}", "{{a}} $123456789012345678901234567890"),
            ("{{{a}}} {{b}} {{a.list[1]}} {{}} }} {{a", "{x} {{b}} {{a.list[1]}} {{}} }} {{a"),
        ] {
            assert_eq!(Variables::new(Some(&json)).fill(template).unwrap(), expected);
        }
    }
}
