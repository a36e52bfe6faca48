//! The bundled libraries, kept as bytecode outside the collected heap. One that is never loaded costs a run nothing.

use std::cell::RefCell;
use std::collections::BTreeMap;

use javy::quickjs::{Ctx, Error, Result, Value, qjs};

use crate::Source;
use crate::quickjs::{evaluate, raw, returned};

thread_local! {
    static BYTECODE: RefCell<BTreeMap<String, Vec<u8>>> = const { RefCell::new(BTreeMap::new()) };
}

pub fn compile(ctx: &Ctx, Source { name, code }: Source) -> Result<()> {
    let compiled = evaluate(ctx, c"library", &code, qjs::JS_EVAL_FLAG_COMPILE_ONLY)?;
    let flags = qjs::JS_WRITE_OBJ_BYTECODE | qjs::JS_WRITE_OBJ_STRIP_SOURCE | qjs::JS_WRITE_OBJ_STRIP_DEBUG;
    let mut length = 0;
    // SAFETY: `JS_WriteObject` gives null or `length` bytes, which are copied before they are freed.
    let bytecode = unsafe {
        let written = qjs::JS_WriteObject(raw(ctx), &mut length, compiled.as_raw(), flags as _);
        if written.is_null() {
            return Err(Error::Exception);
        }
        let bytecode = std::slice::from_raw_parts(written, length as _).to_vec();
        qjs::js_free(raw(ctx), written.cast());
        bytecode
    };
    BYTECODE.with_borrow_mut(|all| all.insert(name, bytecode));
    Ok(())
}

/// The value of the one expression that a bundle is.
pub fn load<'js>(ctx: Ctx<'js>, name: String) -> Result<Option<Value<'js>>> {
    BYTECODE.with_borrow(|all| {
        let Some(bytecode) = all.get(&name) else { return Ok(None) };
        // SAFETY: this engine wrote the bytecode. `JS_EvalFunction` consumes the function, and returns a new value.
        unsafe {
            let function =
                qjs::JS_ReadObject(raw(&ctx), bytecode.as_ptr(), bytecode.len() as _, qjs::JS_READ_OBJ_BYTECODE as _);
            let value =
                if qjs::JS_IsException(function) { function } else { qjs::JS_EvalFunction(raw(&ctx), function) };
            returned(&ctx, value).map(Some)
        }
    })
}
