//! The host's half of `Intl`: pure functions of a JSON request, over data that is compiled in.

/// Which `Intl` service a request is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    Locale,
    Number,
    DateTime,
    Collator,
    Plural,
    RelativeTime,
    List,
    Case,
    DisplayName,
}

/// Answers a JSON request with JSON. An error is the message of a `RangeError`.
pub fn apply(service: Service, _request: &str) -> Result<String, String> {
    Err(format!("{service:?} is not supported"))
}
