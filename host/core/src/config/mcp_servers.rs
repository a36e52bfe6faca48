//! Turns the `mcpServers` file of a desktop client or an editor into backends.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::error::{Checked, Fault, Under, ensure};
use super::expand::{self, Environment};
use super::table::{Table, anchored};
use super::{BackendConfig, BackendKind, Config, check_backend_name, read_backend};

pub(super) fn add(config: &mut Config, file: &Value, base: &Path, environment: Environment<'_>) -> Checked {
    let file = Table::of(file)?;
    let key = ["mcpServers", "servers"].into_iter().find(|key| file.has(key));
    let key = key.ok_or_else(|| Fault::new("needs the key `mcpServers`"))?;
    for (label, backend) in file.each(key, |_, server| read(Table::of(server)?, base, environment))? {
        let Some(backend) = backend else { continue };
        let name = backend_name(&label);
        check_backend_name(&name).map_err(Fault::of_key).under(&label).under(key)?;
        if config.backends.insert(name.clone(), Arc::new(backend)).is_some() {
            return Err(Fault::of_key(format!("there is already a backend `{name}`")).under(label).under(key));
        }
    }
    Ok(())
}

/// Clients allow any label, such as `@acme/CRM tools`.
fn backend_name(label: &str) -> String {
    let name = label.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    name.trim_start_matches(['_', '-']).to_owned()
}

/// Keys that only some client understands are left alone.
fn read(server: Table<'_>, base: &Path, environment: Environment<'_>) -> Checked<Option<BackendConfig>> {
    if server.or_default("disabled")? {
        return Ok(None);
    }
    let is_sse = server.get::<String>("type")?.is_some_and(|transport| transport.eq_ignore_ascii_case("sse"));
    ensure(!is_sse, "the old SSE transport is not supported; use the server's Streamable HTTP URL").under("type")?;
    let text = |key| server.get::<String>(key)?.map(|text| expand::plain(&text, environment)).transpose().under(key);
    let texts = |key| Ok(json!(server.each(key, |_, value| Ok(as_text(value)))?));

    let table = if let Some(url) = text("url")?.or(text("serverUrl")?).or(text("httpUrl")?) {
        json!({ "kind": "mcp", "url": url, "headers": texts("headers")? })
    } else {
        let mut command = vec![text("command")?.ok_or_else(|| Fault::new("needs `command` or `url`"))?];
        for argument in server.or_default::<Vec<Value>>("args")? {
            command.push(expand::plain(&as_text(&argument), environment).under("args")?);
        }
        json!({ "kind": "mcp", "command": command, "env": texts("env")? })
    };
    let mut backend = read_backend::read(&table, base, environment)?;
    if let (BackendKind::McpStdio { directory, .. }, Some(cwd)) = (&mut backend.kind, text("cwd")?) {
        *directory = anchored(Path::new(&cwd), base).under("cwd")?;
    }
    Ok(Some(backend))
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
