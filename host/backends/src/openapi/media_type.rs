//! What a media type says about its content.

use crate::net::essence;

pub const FORM: &str = "application/x-www-form-urlencoded";
pub const JSON: &str = "application/json";
pub const JSON_PATCH: &str = "application/json-patch+json";
pub const MULTIPART: &str = "multipart/form-data";

pub fn is_json(media_type: &str) -> bool {
    let essence = essence(media_type);
    essence.ends_with("/json") || essence.ends_with("+json")
}

pub fn is_form(media_type: &str) -> bool {
    essence(media_type) == FORM
}

pub fn is_textual(media_type: &str) -> bool {
    const ENDINGS: [&str; 8] = ["json", "jsonl", "/xml", "+xml", "yaml", "javascript", "graphql", "urlencoded"];
    let essence = essence(media_type);
    essence.starts_with("text/") || ENDINGS.iter().any(|ending| essence.ends_with(ending))
}

/// Whether a range, such as `image/*` or `application/*+json`, includes a media type.
pub fn includes(range: &str, media_type: &str) -> bool {
    let (range, media_type) = (essence(range), essence(media_type));
    range == "*/*"
        || range.split_once('*').is_some_and(|(start, end)| media_type.starts_with(start) && media_type.ends_with(end))
}
