//! The `hosts` of an `http` backend: `host` (any port), `*.host` (its subdomains) and `host:port`. Each covers both
//! schemes, unless it starts with `https://` or `http://`.

use url::{Host, Url};

/// Whether a pattern that says `http://` covers the URL.
pub fn lists_host_in_clear(patterns: &[String], url: &Url) -> bool {
    patterns.iter().any(|pattern| pattern.starts_with("http://") && lists_host(std::slice::from_ref(pattern), url))
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Whether one of the patterns covers a URL's scheme, host and port.
pub fn lists_host(patterns: &[String], url: &Url) -> bool {
    let Some(host) = url.host_str().map(|host| host.trim_end_matches('.')) else { return false };
    patterns.iter().any(|pattern| {
        let (scheme, pattern) = pattern.split_once("://").unwrap_or((url.scheme(), pattern));
        let (name, port) = split_port(pattern);
        let named = match name.strip_prefix('*') {
            Some(suffix) => url.domain().is_some() && suffix.starts_with('.') && host.ends_with(suffix),
            None => host == name,
        };
        named && scheme == url.scheme() && port.is_none_or(|port| port.parse().ok() == url.port_or_known_default())
    })
}

/// Writes a pattern as a URL would write its host: in lower case, in Punycode, with an address in its usual form.
pub(super) fn normalize(pattern: &str) -> Option<String> {
    let (scheme, pattern) = match pattern.split_once("://") {
        Some((scheme, rest)) => (scheme.to_ascii_lowercase() + "://", rest.strip_suffix('/').unwrap_or(rest)),
        None => (String::new(), pattern),
    };
    if !["", "http://", "https://"].contains(&scheme.as_str()) {
        return None;
    }
    let (name, port) = split_port(pattern);
    let port = match port {
        Some(port) => format!(":{}", port.parse::<u16>().ok()?),
        None => String::new(),
    };
    let (wildcard, name) = name.strip_prefix("*.").map_or(("", name), |name| ("*.", name));
    let host = Host::parse(name.trim_end_matches('.')).ok()?;
    let sound =
        !name.contains('*') && !name.starts_with('.') && (wildcard.is_empty() || matches!(host, Host::Domain(_)));
    sound.then(|| format!("{scheme}{wildcard}{host}{port}"))
}

fn split_port(pattern: &str) -> (&str, Option<&str>) {
    match pattern.rsplit_once(':') {
        Some((name, port)) if !port.ends_with(']') => (name, Some(port)),
        _ => (pattern, None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_covers_its_own_host_and_no_lookalike() {
        for (pattern, url, listed) in [
            ("API.Example.com", "https://api.example.com.:8443/", true),
            ("example.com", "https://api.example.com/", false),
            ("example.com", "https://example.com@other.test/", false),
            ("*.example.com", "https://a.b.example.com/", true),
            ("*.example.com", "https://example.com/", false),
            ("*.example.com", "https://badexample.com/", false),
            ("example.com:443", "https://example.com/", true),
            ("example.com:443", "http://example.com/", false),
            ("HTTPS://*.example.com/", "https://a.example.com:8443/", true),
            ("https://example.com", "http://example.com:443/", false),
            ("http://example.com:8080", "http://example.com:8080/", true),
            ("http://example.com", "https://example.com/", false),
            ("[0:0::1]", "http://[::1]:9/", true),
            ("例子.test", "http://例子.test/", true),
        ] {
            assert_eq!(lists_host(&[normalize(pattern).unwrap()], &url.parse().unwrap()), listed, "{pattern} {url}");
        }
    }

    #[test]
    fn what_is_no_pattern_is_refused() {
        for pattern in ["", "*", "ftp://a.com", "https://a.com/b", "a.com/b", "a.*.com", "*.0.0.1", "a:99999", ".a.com"]
        {
            assert_eq!(normalize(pattern), None, "{pattern}");
        }
    }
}
