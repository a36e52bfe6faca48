//! Works out the call that takes a write back, from the `undo` that the config declares for its tool.

use serde_json::{Map, Value, json};

use crate::Json;
use crate::journal::CallRecord;
use crate::model::run::CallStatus;
use crate::tenants::Tenant;

/// The id and arguments of the compensating call, or why there can be none.
pub fn compensation(tenant: &Tenant, write: &CallRecord) -> Result<(String, Json), String> {
    if write.status() == CallStatus::Unknown {
        return Err("it is not known whether it took effect".into());
    }
    let declared = write.tool.split_once('.').and_then(|(backend, tool)| {
        let source = tenant.backend(backend)?;
        Some((backend, source.config.tools.get(tool)?.undo.as_ref()?))
    });
    let (backend, undo) = declared.ok_or("its tool declares no undo")?;
    let tree = |json: Option<Json>| json.and_then(|json| json.to_value().ok());
    // A handle is not the tool's answer, and the script chose its name.
    let result = write.result().filter(|_| write.artifact.is_none());
    let call = json!({ "arguments": tree(write.arguments.clone()), "result": tree(result) });
    Ok((format!("{backend}.{}", undo.tool), Json::of(&fill_members(&undo.arguments, &call)?)))
}

fn fill_members(template: &Map<String, Value>, call: &Value) -> Result<Value, String> {
    template.iter().map(|(name, value)| Ok((name.clone(), fill(value, call)?))).collect()
}

fn fill(template: &Value, call: &Value) -> Result<Value, String> {
    match template {
        Value::String(pointer) if pointer.starts_with('/') => {
            call.pointer(pointer).cloned().ok_or_else(|| format!("it has nothing at {pointer}"))
        }
        Value::Array(items) => items.iter().map(|item| fill(item, call)).collect(),
        Value::Object(members) => fill_members(members, call),
        constant => Ok(constant.clone()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pointers_are_filled_at_any_depth_and_constants_stay() {
        let call = json!({ "arguments": { "seats": ["1A"] }, "result": { "id": 1234567890123456789u64 } });
        let template = json!({ "path": { "id": "/result/id" }, "seats": ["/arguments/seats/0"], "why": "undo" });
        let filled = json!({ "path": { "id": 1234567890123456789u64 }, "seats": ["1A"], "why": "undo" });
        assert_eq!(fill(&template, &call), Ok(filled));
        assert_eq!(fill(&json!("/result/nope"), &call), Err("it has nothing at /result/nope".into()));
    }
}
