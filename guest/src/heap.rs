//! Leaves the snapshot's free memory in one short stretch.
//!
//! A slot keeps every page of the snapshot that any of its runs wrote, and copies it back after each later run. Blocks that
//! the prelude freed lie all over the heap, so a run that used them would write a page for each.

use std::hint::black_box;

use javy::quickjs::{Ctx, qjs};

use crate::quickjs::runtime;
use crate::run::memory_bytes;

/// Enough for a script that only calls tools, which then need not wait for memory to grow.
const FREE_BYTES: usize = 64 << 10;
/// QuickJS serves blocks up to this size from arenas of its own.
const MAX_ARENA_BLOCK: usize = 504;

pub fn plug_holes(ctx: &Ctx) {
    let end = memory_bytes();
    let fill = |allocate: &dyn Fn() -> usize| while (1..end).contains(&black_box(allocate())) {};
    for size in [4096, 256, 8] {
        fill(&|| Vec::<u8>::with_capacity(size).leak().as_ptr().addr());
    }
    for size in (8..=MAX_ARENA_BLOCK).step_by(8) {
        // SAFETY: the runtime is alive.
        fill(&|| unsafe { qjs::js_malloc_rt(runtime(ctx), size as _) }.addr());
    }
    drop(black_box(Vec::<u8>::with_capacity(FREE_BYTES)));
}
