//! The engine's job queue, and what only the engine knows about promises.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr::null_mut;

use javy::quickjs::{Ctx, Error, Object, Result, Value, qjs};

use crate::quickjs::{raw, returned, runtime};

/// Rejected promises that have no handler yet.
struct Unhandled {
    /// By address: the order of the rejection, and a reference that keeps the promise alive.
    promises: BTreeMap<usize, (u64, qjs::JSValue)>,
    rejections: u64,
}

thread_local! {
    static UNHANDLED: RefCell<Unhandled> = const { RefCell::new(Unhandled { promises: BTreeMap::new(), rejections: 0 }) };
}

/// Past this many, more would only hold memory: the host keeps the first few warnings.
const MOST_TRACKED: usize = 1024;

pub fn add(natives: &Object) -> Result<()> {
    define!(natives, {
        "promiseState" => state,
        "promiseResult" => result,
        "unhandledRejections" => unhandled_rejections,
    })
}

pub fn track_rejections(ctx: &Ctx) {
    // SAFETY: `track` reads no pointer of ours.
    unsafe { qjs::JS_SetHostPromiseRejectionTracker(runtime(ctx), Some(track), null_mut()) }
}

unsafe extern "C" fn track(
    ctx: *mut qjs::JSContext,
    promise: qjs::JSValue,
    _: qjs::JSValue,
    handled: bool,
    _: *mut c_void,
) {
    // SAFETY: QuickJS lends a promise of this context, and holds a reference of its own meanwhile.
    UNHANDLED.with_borrow_mut(|Unhandled { promises, rejections }| unsafe {
        let address = qjs::JS_VALUE_GET_PTR(promise).addr();
        if handled {
            if let Some((_, kept)) = promises.remove(&address) {
                qjs::JS_FreeValue(ctx, kept);
            }
        } else if promises.len() < MOST_TRACKED {
            *rejections += 1;
            promises.entry(address).or_insert_with(|| (*rejections, qjs::JS_DupValue(ctx, promise)));
        }
    });
}

fn unhandled_rejections(ctx: Ctx) -> Option<Vec<Value>> {
    let mut kept: Vec<_> = UNHANDLED.with_borrow_mut(|all| std::mem::take(&mut all.promises)).into_values().collect();
    kept.sort_by_key(|(order, _)| *order);
    // SAFETY: each reference was taken by `track`, and has left the map.
    let promises = kept.into_iter().map(|(_, promise)| unsafe { Value::from_raw(ctx.clone(), promise) });
    Some(promises.collect::<Vec<_>>()).filter(|promises| !promises.is_empty())
}

/// Runs microtasks until none is left, or one throws.
pub fn run_jobs(ctx: &Ctx) -> Result<()> {
    let (runtime, mut job_context) = (runtime(ctx), null_mut());
    loop {
        // SAFETY: the runtime is alive. A job that throws leaves its exception pending, for the caller.
        match unsafe { qjs::JS_ExecutePendingJob(runtime, &mut job_context) } {
            0 => return Ok(()),
            1.. => {}
            _ => return Err(Error::Exception),
        }
    }
}

pub fn has_settled(promise: &Value) -> bool {
    state(promise.clone()) != 0
}

fn state(promise: Value) -> i32 {
    // SAFETY: it only reads the value, of any type.
    unsafe { qjs::JS_PromiseState(raw(promise.ctx()), promise.as_raw()) as _ }
}

fn result(promise: Value) -> Result<Value> {
    // SAFETY: it takes a value of any type, and returns a new reference.
    unsafe { returned(promise.ctx(), qjs::JS_PromiseResult(raw(promise.ctx()), promise.as_raw())) }
}
