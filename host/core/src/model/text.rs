//! Cutting text without splitting a character.

use encoding_rs::{Encoding, UTF_8};

/// The first `chars` characters.
pub fn head(text: &str, chars: usize) -> &str {
    text.char_indices().nth(chars).map_or(text, |(end, _)| &text[..end])
}

/// The last `chars` characters.
pub fn tail(text: &str, chars: usize) -> &str {
    let start = text.char_indices().rev().take(chars).last().map_or(text.len(), |(start, _)| start);
    &text[start..]
}

/// At most `chars` characters, and an ellipsis if any were dropped.
pub fn clip(text: &str, chars: usize) -> String {
    let kept = head(text, chars);
    if kept.len() == text.len() { kept.to_owned() } else { format!("{kept}…") }
}

/// The encoding that a media type names, or else UTF-8. In decoding, a byte-order mark overrules it.
pub fn charset(media_type: &str) -> &'static Encoding {
    let mut parameters = media_type.split(';').filter_map(|parameter| parameter.split_once('='));
    let label = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"));
    label.and_then(|(_, label)| Encoding::for_label(label.trim_matches([' ', '"']).as_bytes())).unwrap_or(UTF_8)
}
