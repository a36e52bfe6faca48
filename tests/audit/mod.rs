//! The audit log, as an auditor sees it through `cordon audit`.

mod entries;
mod tampering;

use crate::support::*;

fn serve() -> Cordon {
    let policy = format!("approve = [\"fx.cancel\"]\napprover_tokens = [\"{APPROVER}\"]\n");
    Cordon::serve(format!("[server]\nadmin_token = \"{ADMIN}\"\n{}{}{policy}", fixture(), tenant()))
}

fn export(cordon: &Cordon) -> String {
    cordon.cli(&["audit", "export"]).success().stdout
}

fn lines(export: &str) -> Vec<Value> {
    export.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
