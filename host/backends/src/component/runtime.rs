//! The linker of components, and their compiled code, which tenants share. No script's guest is linked here.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, Weak};
use std::{fs, io};

use cordon_core::config::ComponentConfig;
use cordon_core::signature::sha256_hex;
use parking_lot::Mutex;
use wasmtime::Engine;
use wasmtime::component::{Component, InstancePre, Linker};

use super::engine;
use super::exports::Exports;
use super::instance::Instance;
use crate::answer::blocking;
use crate::net::Slots;

/// Compiles a component, given its SHA-256 and its bytes.
pub type Compile = fn(&Engine, &str, Vec<u8>) -> wasmtime::Result<Component>;

pub struct Runtime {
    pub instances: Slots,
    compile: Compile,
    linker: OnceLock<Result<Linker<Instance>, String>>,
    /// Whoever loads a file holds its lock, so that it is compiled once.
    components: Mutex<HashMap<PathBuf, Arc<tokio::sync::Mutex<Weak<LinkedComponent>>>>>,
}

pub struct LinkedComponent {
    sha256: String,
    pub linked: InstancePre<Instance>,
    pub exports: Exports,
}

impl Default for Runtime {
    fn default() -> Self {
        Self::new(|engine, _, wasm| Component::new(engine, wasm))
    }
}

impl Runtime {
    pub fn new(compile: Compile) -> Self {
        Self { instances: engine::shares(), compile, linker: OnceLock::new(), components: Mutex::default() }
    }

    /// Reads the file anew, and compiles it unless its code is in use already.
    pub async fn load(self: &Arc<Self>, config: &Arc<ComponentConfig>) -> Result<Arc<LinkedComponent>, String> {
        let latest = self.components.lock().entry(config.path.clone()).or_default().clone();
        let (runtime, config, mut latest) = (self.clone(), config.clone(), latest.lock_owned().await);
        let load = move || {
            let wasm = read(&config.path).map_err(|error| format!("its file cannot be read: {error}"))?;
            let sha256 = sha256_hex(&wasm);
            if config.sha256.as_ref().is_some_and(|pinned| *pinned != sha256) {
                return Err(format!("its file's SHA-256 is {sha256}, and not the `sha256` of the config"));
            }
            let component = match latest.upgrade().filter(|component| component.sha256 == sha256) {
                Some(component) => component,
                None => Arc::new(runtime.link(sha256, wasm)?),
            };
            *latest = Arc::downgrade(&component);
            Ok(component)
        };
        blocking(load).await.map_err(|failure| failure.message)?
    }

    fn link(&self, sha256: String, wasm: Vec<u8>) -> Result<LinkedComponent, String> {
        match wasm[..] {
            [0, b'a', b's', b'm', _, _, 1, 0, ..] => {}
            [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => {
                return Err("its file is a core WebAssembly module, and not a component".into());
            }
            _ => return Err("its file is not a WebAssembly component in the binary format".into()),
        }
        let linker = self.linker.get_or_init(|| linker().map_err(|error| format!("wasmtime cannot start: {error:#}")));
        let linker = linker.as_ref().map_err(String::clone)?;
        let component = (self.compile)(linker.engine(), &sha256, wasm)
            .map_err(|error| format!("its component cannot be compiled: {error:#}"))?;
        let linked = linker
            .instantiate_pre(&component)
            .map_err(|error| format!("its component needs more than WASI 0.2: {error:#}"))?;
        Ok(LinkedComponent { sha256, linked, exports: Exports::of(&component) })
    }
}

/// A device or a pipe might never end.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    if fs::metadata(path)?.is_file() { fs::read(path) } else { Err(io::Error::other("it is not a regular file")) }
}

fn linker() -> wasmtime::Result<Linker<Instance>> {
    let mut linker = Linker::new(&engine::engine()?);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
    Ok(linker)
}
