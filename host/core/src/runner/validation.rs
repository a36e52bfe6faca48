//! Bounds on a request, the same whichever way it came in.

use std::collections::HashSet;

use crate::model::limits::{MAX_CODE_BYTES, MIB};
use crate::model::refusal::invalid;
use crate::model::request::RunRequest;
use crate::{Refusal, RefusalCode};

const MAX_NAME_BYTES: usize = 256;
const MAX_TRUSTED_BYTES: usize = MIB;
const MAX_LABELS: usize = 16;
const MAX_PATTERNS: usize = 1000;
const MAX_CLIENT_TOOLS: usize = 1000;

pub fn check(request: &RunRequest) -> Result<(), Refusal> {
    if request.code.len() > MAX_CODE_BYTES {
        let (size, most) = (request.code.len(), MAX_CODE_BYTES / MIB);
        return Err(RefusalCode::TooLarge.because(format!("the code has {size} bytes, and may have {most} MiB")));
    }
    if request.variables.as_ref().is_some_and(|variables| !variables.is_object()) {
        return Err(invalid("variables must be an object"));
    }
    let names = [
        ("session", request.session.as_ref()),
        ("parent_call_id", request.parent_call_id.as_ref()),
        ("Idempotency-Key", request.idempotency.as_ref().map(|idempotency| &idempotency.key)),
    ];
    names.into_iter().try_for_each(|(what, name)| name.map_or(Ok(()), |name| check_name(what, name)))?;
    if request.labels.len() > MAX_LABELS {
        return Err(invalid(format!("a run may have {MAX_LABELS} labels")));
    }
    for (name, value) in &request.labels {
        check_name("a label's name", name)?;
        if !value.is_empty() {
            check_name("a label's value", value)?;
        }
    }
    let patterns = request.allow.as_ref().map_or(&[][..], |allow| allow.patterns());
    if patterns.len() > MAX_PATTERNS || request.client_tools.len() > MAX_CLIENT_TOOLS {
        return Err(invalid(format!(
            "a run may have {MAX_PATTERNS} allow patterns and {MAX_CLIENT_TOOLS} client tools"
        )));
    }
    patterns.iter().try_for_each(|pattern| check_name("an allow pattern", pattern))?;
    if request.trusted.iter().map(|text| text.len() + 1).sum::<usize>() > MAX_TRUSTED_BYTES {
        return Err(
            RefusalCode::TooLarge.because(format!("the trusted texts may have {} MiB in all", MAX_TRUSTED_BYTES / MIB))
        );
    }
    let mut seen = HashSet::new();
    request.client_tools.iter().try_for_each(|tool| {
        check_name("a client tool's name", &tool.name)?;
        if seen.insert(&tool.name) { Ok(()) } else { Err(invalid(format!("two client tools are named {}", tool.name))) }
    })
}

fn check_name(what: &str, name: &str) -> Result<(), Refusal> {
    if (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.contains(char::is_control) {
        return Ok(());
    }
    Err(invalid(format!("{what} must have 1 to {MAX_NAME_BYTES} bytes and no control character")))
}
