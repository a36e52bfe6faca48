//! The one job of this instance. Nothing of it is ever freed: the instance is thrown away instead.

use std::cell::Cell;

use cordon_rewrite::Script;
use javy::quickjs::{Ctx, Exception, Result};

use crate::Job;

pub struct Running {
    pub job: Job,
    pub script: Script,
}

thread_local! {
    static RUNNING: Cell<Option<&'static Running>> = const { Cell::new(None) };
}

pub fn begin(job: Job, script: Script) -> &'static Running {
    let running = Box::leak(Box::new(Running { job, script }));
    RUNNING.set(Some(running));
    running
}

/// `None` while the snapshot is made.
pub fn current() -> Option<&'static Running> {
    RUNNING.get()
}

/// For natives that would trap, or would freeze a value in the snapshot, if the prelude called them too early.
pub fn require(ctx: &Ctx) -> Result<&'static Running> {
    current().ok_or_else(|| Exception::throw_internal(ctx, "no run has begun"))
}
