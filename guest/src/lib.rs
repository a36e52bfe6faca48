//! The JavaScript engine that runs inside cordon's sandbox.
//!
//! This crate joins QuickJS to the WIT world, and is kept thin: what a script sees is written in JavaScript, in the
//! host's prelude, on top of the functions in [`native`].

#![allow(clippy::result_large_err, clippy::too_many_arguments, reason = "the WIT world sets these signatures")]

mod bundles;
mod heap;
mod job;
mod native;
mod prelude;
mod quickjs;
mod run;

use std::cell::OnceCell;

use javy::quickjs::{Function, Persistent};
use javy::{Config, Runtime};

wit_bindgen::generate!({ path: "../wit", world: "script" });

use cordon::sandbox as host;

/// Of the 4 MiB that the linker sets aside. The rest is for Rust and for the C that QuickJS does not check.
const STACK_BYTES: usize = 3 << 20;

struct Engine {
    runtime: Runtime,
    /// The `run` that the prelude exports.
    run: Persistent<Function<'static>>,
}

thread_local! {
    static ENGINE: OnceCell<Engine> = const { OnceCell::new() };
}

/// The world's exports.
pub struct Sandbox;

impl Guest for Sandbox {
    fn prepare(sources: Vec<Source>) -> Result<(), String> {
        let (libraries, sources): (Vec<_>, Vec<_>) =
            sources.into_iter().partition(|source| source.name.starts_with("vendor/"));
        libraries.into_iter().try_for_each(bundles::compile)?;
        if sources.is_empty() {
            return Ok(());
        }
        let mut config = Config::default();
        config.weak_ref(true).max_stack_size(STACK_BYTES);
        let runtime = Runtime::new(config).map_err(|error| error.to_string())?;
        let run = runtime.context().with(|ctx| prelude::evaluate(&ctx, sources).inspect(|_| heap::plug_holes(&ctx)))?;
        ENGINE.with(|engine| engine.set(Engine { runtime, run })).map_err(|_| "the guest was prepared twice".to_owned())
    }

    fn run(job: Job) -> Result<String, ScriptError> {
        ENGINE.with(|engine| {
            let Engine { runtime, run } = engine.get().expect("the host calls `prepare` first");
            runtime.context().with(|ctx| run::run(&ctx, run.clone(), job))
        })
    }
}

/// The time that libc, and so `Date`, sees. It stands at 1970 while the snapshot is made.
#[unsafe(no_mangle)]
extern "C" fn cordon_unix_ms() -> u64 {
    job::current().map_or(0, |_| host::clock::read().unix_ms)
}

#[cfg(target_arch = "wasm32")]
export!(Sandbox);
