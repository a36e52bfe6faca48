//! Formatted text that remembers what each piece of it is.

use serde_json::{Value, json};

pub const LITERAL: &str = "literal";

#[derive(Clone, Default)]
pub struct Parts(Vec<(&'static str, String)>);

impl Parts {
    /// Adds a piece. Literals that meet become one.
    pub fn push(&mut self, kind: &'static str, text: &str) {
        match self.0.last_mut() {
            _ if text.is_empty() => {}
            Some((LITERAL, last)) if kind == LITERAL => last.push_str(text),
            _ => self.0.push((kind, text.to_owned())),
        }
    }

    /// Adds words of one kind, with the spaces and direction marks around them as literals.
    pub fn push_words(&mut self, kind: &'static str, text: &str) {
        let is_padding = |c: char| c.is_whitespace() || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}');
        let rest = text.trim_start_matches(is_padding);
        let words = rest.trim_end_matches(is_padding);
        self.push(LITERAL, &text[..text.len() - rest.len()]);
        self.push(kind, words);
        self.push(LITERAL, &rest[words.len()..]);
    }

    pub fn append(&mut self, other: &Parts) {
        for (kind, text) in &other.0 {
            self.push(kind, text);
        }
    }

    /// Puts these parts in place of a pattern's `{0}`. The pattern's own words are of the given kind.
    pub fn within(&self, pattern: &str, kind: &'static str) -> Parts {
        let mut whole = Parts::default();
        for (at, words) in pattern.split("{0}").enumerate() {
            if at > 0 {
                whole.append(self);
            }
            whole.push_words(kind, words);
        }
        whole
    }

    pub fn text(&self) -> String {
        self.0.iter().map(|(_, text)| text.as_str()).collect()
    }

    /// What `formatToParts` gives, or else `format`.
    pub fn into_json(self, as_parts: bool) -> Value {
        if as_parts {
            self.0.into_iter().map(|(kind, text)| json!({ "type": kind, "value": text })).collect()
        } else {
            self.text().into()
        }
    }
}
