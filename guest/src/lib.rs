//! The JavaScript engine that runs inside cordon's sandbox.

wit_bindgen::generate!({ path: "../wit", world: "script" });

use std::cell::OnceCell;

thread_local! {
    static RUNTIME: OnceCell<javy::Runtime> = const { OnceCell::new() };
}

struct Engine;

impl Guest for Engine {
    fn prepare(_sources: Vec<Source>) -> Result<(), String> {
        let runtime = javy::Runtime::new(javy::Config::default()).map_err(|error| error.to_string())?;
        RUNTIME.with(|cell| cell.set(runtime)).map_err(|_| "prepared twice".to_owned())
    }

    fn run(job: Job) -> Result<String, ScriptError> {
        let value = RUNTIME.with(|cell| cell.get()?.context().with(|ctx| ctx.eval::<String, _>(job.code).ok()));
        value.ok_or_else(|| ScriptError {
            kind: ErrorKind::Exception,
            name: "Error".into(),
            message: "the script failed".into(),
            line: None,
            column: None,
            stack: None,
            code: None,
            tool: None,
        })
    }
}

/// The time that libc, and so `Date`, sees.
#[unsafe(no_mangle)]
extern "C" fn cordon_unix_ms() -> u64 {
    if RUNTIME.with(|cell| cell.get().is_some()) { cordon::sandbox::clock::read().unix_ms } else { 0 }
}

#[cfg(target_arch = "wasm32")]
export!(Engine);
