//! Refuses requests that a web page could have been tricked into sending: DNS rebinding, and other sites' scripts.

use cordon_core::config::{Config, is_loopback};
use http::HeaderMap;
use url::Url;

use crate::cors::is_listed;
use crate::extract::header;
use crate::problem::Problem;

pub fn check(headers: &HeaderMap, config: &Config) -> Result<(), Problem> {
    let host = header(headers, "host")?.unwrap_or_default();
    let is_ours = names_this_service(host, config);
    // A service on a public address has names that it cannot know. Browsers are held off by their `Origin` alone then.
    let knows_its_names = config.server.listen.ip().is_loopback() || !config.mcp.allowed_hosts.is_empty();
    if knows_its_names && !is_ours {
        return Err(Problem::forbidden(format!("the host {host:?} is not in [mcp] allowed_hosts")));
    }
    match header(headers, "origin")? {
        Some(origin) if !may_call(origin, is_ours.then_some(host), config) => {
            Err(Problem::forbidden(format!("the origin {origin:?} is not in [mcp] allowed_origins")))
        }
        _ => Ok(()),
    }
}

/// An address needs no entry, since only a name can be rebound.
fn names_this_service(host: &str, config: &Config) -> bool {
    let Some(url) = parse_host(host) else { return false };
    let matches = |entry: &String| {
        let same = |entry: Url| entry.host() == url.host() && (entry.port().is_none() || entry.port() == url.port());
        entry == "*" || parse_host(entry).is_some_and(same)
    };
    let is_public = config.server.public_url.as_ref().is_some_and(|public| public.host() == url.host());
    url.domain().is_none() || is_loopback(&url) || is_public || config.mcp.allowed_hosts.iter().any(matches)
}

fn may_call(origin: &str, own_host: Option<&str>, config: &Config) -> bool {
    if is_listed(origin, &config.mcp.allowed_origins) || is_listed(origin, &config.server.cors_origins) {
        return true;
    }
    let Ok(page) = Url::parse(origin) else { return false };
    let is_own = |host: Url| {
        let is_same = page.host() == host.host() && page.port() == host.port();
        is_same || (is_loopback(&page) && is_loopback(&host))
    };
    own_host.and_then(parse_host).is_some_and(is_own)
}

fn parse_host(host: &str) -> Option<Url> {
    if host.contains(['@', '/', '\\', '?', '#']) { None } else { Url::parse(&format!("http://{host}")).ok() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(listen: &str, hosts: &[&str], host: &str, origin: Option<&str>) -> bool {
        let mut config = Config::default();
        config.server.listen = listen.parse().unwrap();
        config.mcp.allowed_hosts = hosts.iter().map(|host| host.to_string()).collect();
        config.mcp.allowed_origins = vec!["https://app.example".into()];
        let mut headers = HeaderMap::new();
        headers.insert("host", host.parse().unwrap());
        headers.extend(origin.map(|origin| (http::header::ORIGIN, origin.parse().unwrap())));
        check(&headers, &config).is_ok()
    }

    #[test]
    fn on_loopback_a_name_must_be_listed() {
        for host in ["LocalHost:8787", "127.0.0.1", "[::1]:1", "10.0.0.7:8787", "Cordon.example:8443", "b.example:81"] {
            assert!(admits("127.0.0.1:1", &["cordon.example", "b.example:81"], host, None), "{host}");
        }
        for host in ["other.example", "localhost.other.example", "other.example@localhost", "b.example:82", ""] {
            assert!(!admits("127.0.0.1:1", &["b.example:81"], host, None), "{host}");
        }
        assert!(!admits("127.0.0.1:1", &[], "other.example", None));
    }

    #[test]
    fn on_a_public_address_any_name_serves_programs_but_not_pages() {
        assert!(admits("0.0.0.0:1", &[], "any.example", None));
        assert!(!admits("0.0.0.0:1", &[], "any.example", Some("http://any.example")));
        assert!(!admits("0.0.0.0:1", &["cordon.example"], "any.example", None));
        assert!(admits("0.0.0.0:1", &["cordon.example"], "cordon.example", Some("https://cordon.example")));
    }

    #[test]
    fn an_origin_is_local_or_listed() {
        let from = |origin| admits("127.0.0.1:1", &[], "127.0.0.1:1", Some(origin));
        assert!(from("http://localhost:6274") && from("https://app.example:443"));
        assert!(!from("http://app.example") && !from("https://app.example:8443") && !from("null"));
    }
}
