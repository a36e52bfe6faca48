//! What a backend's table says about its tenant and subject: `{tenant}` and `{subject}` in a `root`, and `${run:…}` in
//! the place where the backend is.

use std::borrow::Cow;
use std::path::Path;

use secrecy::ExposeSecret;
use serde_json::Value;

use super::error::{Checked, ensure};
use super::expand::{self, Environment};
use super::{BackendConfig, BackendKind, Piece, Template};
use crate::signature::sha256_hex;

pub const TENANT_IN_ROOT: &str = "{tenant}";
pub const SUBJECT_IN_ROOT: &str = "{subject}";
pub(super) const RUN_TENANT: &str = "${run:tenant}";

/// A file's name has at most 255 bytes, and the config may add some of its own.
const MAX_NAME_BYTES: usize = 200;

/// A subject's id as a part of a file's name. No two ids give the same, even where names ignore case.
pub fn subject_file_name(subject: &str) -> String {
    let encode = |byte: u8| match byte {
        b'a'..=b'z' | b'0'..=b'9' => char::from(byte).to_string(),
        _ => format!("_{byte:02x}"),
    };
    let name: String = subject.bytes().map(encode).collect();
    if name.len() <= MAX_NAME_BYTES { name } else { format!("_x{}", sha256_hex(subject.as_bytes())) }
}

/// Whether [`subject_file_name`] gives only such characters.
pub fn is_subject_file_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}

impl BackendConfig {
    /// With the `command`, `url` or `base_url` of this tenant and subject. The error is the cause.
    pub fn for_owner(&self, tenant: &str, subject: Option<&str>) -> Result<Cow<'_, Self>, String> {
        if self.address.is_empty() {
            return Ok(Cow::Borrowed(self));
        }
        let subject = subject.map(subject_file_name).unwrap_or_default();
        let words: Vec<_> = self.address.iter().map(|word| fill(word, tenant, &subject)).collect();
        let mut config = self.clone();
        match &mut config.kind {
            BackendKind::McpStdio { command, .. } => *command = words,
            BackendKind::McpHttp { url, .. }
            | BackendKind::Models { base_url: url, .. }
            | BackendKind::OpenApi { base_url: Some(url), .. } => {
                *url = words[0].parse().map_err(|error| format!("the tenant's name does not fit its URL: {error}"))?;
            }
            BackendKind::OpenApi { base_url: None, .. }
            | BackendKind::Http { .. }
            | BackendKind::Files { .. }
            | BackendKind::Shell { .. }
            | BackendKind::Component(_)
            | BackendKind::Mock { .. }
            | BackendKind::Sample => {}
        }
        Ok(Cow::Owned(config))
    }
}

/// For one of [`BackendConfig::address`], which holds no other reference.
pub(super) fn fill(template: &Template, tenant: &str, subject: &str) -> String {
    let texts = template.0.iter().map(|piece| match piece {
        Piece::Text(text) | Piece::Environment(text) => text.expose_secret(),
        Piece::Tenant => tenant,
        Piece::SubjectFileName => subject,
        _ => "",
    });
    texts.collect()
}

/// No two subjects, of one tenant or of two, may get the same folder.
pub(super) fn check_root(root: &Path) -> Checked {
    let root = root.to_string_lossy();
    let Some((before, after)) = root.split_once(SUBJECT_IN_ROOT) else { return Ok(()) };
    ensure(
        root.contains(TENANT_IN_ROOT),
        "needs `{tenant}` too, since two tenants may have subjects with the same id",
    )?;
    ensure(!after.contains(SUBJECT_IN_ROOT), "may hold `{subject}` only once")?;
    let gaps = [before.rsplit_once(TENANT_IN_ROOT).map(|it| it.1), after.split_once(TENANT_IN_ROOT).map(|it| it.0)];
    let are_apart = gaps.iter().flatten().all(|gap| gap.contains(['/', '-', '.', '@']));
    ensure(are_apart, "needs `/`, `-`, `.` or `@` between `{tenant}` and `{subject}`")
}

/// A warning for each text in a backend's table that looks like a placeholder, and is taken as it is written.
pub(super) fn unused(table: &Value, environment: Environment<'_>) -> Vec<String> {
    let mut warnings = Vec::new();
    let keys = table.as_object().into_iter().flatten().filter(|(key, _)| *key != "tools");
    keys.for_each(|(key, value)| find_unused(value, &mut vec![key], environment, &mut warnings));
    warnings.dedup();
    warnings
}

fn find_unused<'a>(value: &'a Value, path: &mut Vec<&'a str>, environment: Environment<'_>, found: &mut Vec<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| find_unused(item, path, environment, found)),
        Value::Object(members) => {
            for (key, member) in members {
                path.push(key);
                find_unused(member, path, environment, found);
                path.pop();
            }
        }
        Value::String(text) => {
            let braced = text.match_indices('{').filter_map(|(at, _)| {
                let rest = &text[at + 1..];
                let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && !"_-.:".contains(c))?;
                rest[end..].starts_with('}').then(|| &text[at - usize::from(text[..at].ends_with('$'))..at + end + 2])
            });
            let is_unused = |written: &&str| looks_like_one(written, path) && !is_filled(written, path, environment);
            found.extend(braced.filter(is_unused).take(3).map(|written| {
                let hint = match path[..] {
                    _ if is_folder(path) => "a folder takes `{tenant}` and `{subject}`",
                    _ if written.starts_with('$') => "it is not filled in here",
                    _ => "a reference is written as in `${run:tenant}`",
                };
                format!("`{written}` in `{}` is taken as plain text: {hint}", path.join("."))
            }));
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

fn is_folder(path: &[&str]) -> bool {
    matches!(path, ["root"] | ["read" | "write", _] | ["sandbox", "read" | "write"])
}

fn looks_like_one(written: &str, path: &[&str]) -> bool {
    let word = written.trim_start_matches(['$', '{']).split([':', '.', '}']).next().unwrap_or_default();
    let is_ours = |name: &&str| word.eq_ignore_ascii_case(name);
    is_folder(path) || ["tenant", "subject", "run", "secret", "secrets", "subject_secret"].iter().any(is_ours)
}

fn is_filled(written: &str, path: &[&str], environment: Environment<'_>) -> bool {
    match path {
        _ if is_folder(path) => [TENANT_IN_ROOT, SUBJECT_IN_ROOT].contains(&written),
        _ if expand::is_address(path) && environment.is_none() => written == RUN_TENANT,
        _ => {
            let is_text = |it: Template| it.0 == [Piece::Text(written.into())];
            expand::is_template(path) && !expand::template(written, environment).is_ok_and(is_text)
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use serde_json::json;

    use super::*;

    #[test]
    fn no_two_subjects_share_a_file_name() {
        let long = ["a".repeat(200), "a".repeat(201), "a".repeat(256), "安".repeat(85), "安".repeat(84)];
        let short = ["ann", "Ann", ".", "..", "../ann", "a/b", "a_b", "a_2fb", "a%2Fb", "-rf", "~", "é", "e\u{301}"];
        let subjects: Vec<_> = long.iter().map(String::as_str).chain(short).collect();
        let names: HashSet<_> = subjects.iter().map(|subject| subject_file_name(subject)).collect();
        assert_eq!(names.len(), subjects.len());
        assert!(names.iter().all(|name| is_subject_file_name(name) && name.len() <= MAX_NAME_BYTES), "{names:?}");
        assert_eq!(["ann7", "a/B"].map(subject_file_name), ["ann7", "a_2f_42"]);
    }

    #[test]
    fn text_that_only_looks_like_a_placeholder_is_pointed_out() {
        let in_file = |table| unused(&table, Some(&|_| Some(String::new())));
        for table in [
            json!({"command": ["serve", "--home={tenant}"]}),
            json!({"url": "https://a/{Subject}"}),
            json!({"headers": {"A": "{run:subject}"}}),
            json!({"env": {"A": "${secrets:KEY}"}}),
            json!({"env": {"A": "${run.tenant}"}}),
            json!({"root": "homes/{tenant}/{user}"}),
        ] {
            assert_eq!(in_file(table.clone()).len(), 1, "{table}");
        }
        let sound = json!({
            "command": ["sh", "-c", "find -exec echo {} ${1} ${TENANT} ${run:tenant}", "{\"tenant\":1}"],
            "headers": {"A": "${secret:KEY} ${run:subject}"},
            "root": "{tenant}/{subject}",
            "tools": {"a": {"result": "{tenant}"}},
        });
        assert_eq!(in_file(sound), [""; 0]);
        assert_eq!(unused(&json!({"url": "https://a/${run:tenant}?key=${secret:KEY}"}), None).len(), 1);
    }
}
