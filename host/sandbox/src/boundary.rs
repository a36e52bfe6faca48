//! What the shipped component imports and exports, read from its bytes and not from the WIT file.

use cordon_core::signature::sha256_hex;
use serde::Serialize;
use wit_component::{DecodedWasm, WitPrinter};

use crate::shipped;

#[derive(Clone, Debug, Serialize)]
pub struct Boundary {
    pub component_sha256: String,
    /// Each as `pkg:name/interface@version`.
    pub imports: Vec<String>,
    pub exports: Vec<String>,
    pub wit: String,
}

pub fn boundary() -> Boundary {
    let bytes = shipped::component();
    let Ok(DecodedWasm::Component(resolve, world)) = wit_component::decode(&bytes) else {
        unreachable!("the guest's build validates the component");
    };
    let world = &resolve.worlds[world];
    let root = world.package.expect("a decoded world has a package");
    let others: Vec<_> = resolve.packages.iter().map(|(id, _)| id).filter(|id| *id != root).collect();
    let mut printer = WitPrinter::default();
    printer.print(&resolve, root, &others).expect("a decoded world prints");

    // A type that a world names for its own exports is written as an import, but is nothing that the guest can call.
    let imports = world.imports.iter().filter(|(_, item)| !matches!(item, wit_parser::WorldItem::Type { .. }));
    Boundary {
        component_sha256: sha256_hex(&bytes),
        imports: imports.map(|(key, _)| resolve.name_world_key(key)).collect(),
        exports: world.exports.keys().map(|key| resolve.name_world_key(key)).collect(),
        wit: printer.output.to_string(),
    }
}
