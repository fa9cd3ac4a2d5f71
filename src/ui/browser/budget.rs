//! How long the engine may run at a stretch, and how much memory it may take.
//!
//! The engine is deterministic, so it reads neither a clock nor the size of the memory. Instead it
//! is handed a check, which it calls between steps and which tells it when to stop for now. Where
//! it stops changes when a result appears, but never the result.

use std::cell::Cell;

use wasm_bindgen::prelude::*;

use crate::base::error::Result;
use crate::base::limits;

const WASM_PAGE_BYTES: u64 = 1 << 16;
/// The memory is grown ahead of need by no more than this.
const HEADROOM_BYTES_MAX: u64 = 64 << 20;

/// What the engine and the drawing should take together. It leaves the browser more than half of a
/// frame at 60 Hz.
const FRAME_SCRIPT_MS: f64 = 6.5;
/// The engine gets this much of a frame however slow the drawing is, so that a run always ends.
const ENGINE_MS_MIN: f64 = 2.0;

#[wasm_bindgen]
extern "C" {
    // This is bound by its global name, because Node has no `window`.
    #[wasm_bindgen(js_namespace = performance, js_name = now)]
    fn now_ms() -> f64;
}

thread_local! {
    /// The size that the memory may not pass. Each overrun raises it: see [`check_memory`].
    static CEILING_BYTES: Cell<u64> = const { Cell::new(limits::MEMORY_BYTES.max) };
    /// The size of the memory just after the last [`reserve`].
    static RESERVED_BYTES: Cell<u64> = const { Cell::new(0) };
}

/// A check that stays true for the next `budget_ms` of real time, or until memory passes its limit.
pub fn for_the_next(budget_ms: f64) -> impl FnMut() -> bool {
    let deadline_ms = now_ms() + budget_ms;
    let ceiling_bytes = CEILING_BYTES.get();
    move || {
        keep_headroom();
        now_ms() < deadline_ms && memory_bytes() <= ceiling_bytes
    }
}

/// Divides a frame between the engine and the drawing. The engine gets what the drawing of recent
/// frames has left over.
#[derive(Default)]
pub struct FrameBudget {
    drawing_since_ms: Option<f64>,
    /// A moving average, in which the latest frame counts for half.
    drawing_ms: f64,
}

impl FrameBudget {
    pub fn for_the_engine(&self) -> impl FnMut() -> bool + use<> {
        for_the_next((FRAME_SCRIPT_MS - self.drawing_ms).max(ENGINE_MS_MIN))
    }

    pub fn begin_drawing(&mut self) {
        self.drawing_since_ms = Some(now_ms());
    }

    pub fn end_drawing(&mut self) {
        if let Some(since_ms) = self.drawing_since_ms.take() {
            self.drawing_ms = self.drawing_ms.midpoint(now_ms() - since_ms);
        }
    }
}

/// Fails once for each time that the memory passes its limit. The caller then has to drop its run.
pub fn check_memory() -> Result<()> {
    let used_bytes = memory_bytes();
    if used_bytes <= CEILING_BYTES.get() {
        return Ok(());
    }
    // Wasm memory never shrinks. The next run may reuse what this one frees, but not add to it.
    CEILING_BYTES.set(used_bytes);
    Err(limits::MEMORY_BYTES.exceeded())
}

/// Grows the memory in one go, so that `bytes` more can be allocated without growing it again.
pub fn reserve(bytes: usize) {
    let mut room = Vec::<u8>::new();
    room.try_reserve_exact(bytes).ok();
    // The compiler would otherwise remove an allocation that is never used.
    std::hint::black_box(room);
    RESERVED_BYTES.set(memory_bytes());
}

/// The allocator grows the memory by just what it lacks, and each growth costs a garbage
/// collection. So whenever the memory has grown, this makes room for a quarter more.
fn keep_headroom() {
    let size_bytes = memory_bytes();
    if size_bytes > RESERVED_BYTES.get() {
        reserve((size_bytes / 4).min(HEADROOM_BYTES_MAX) as usize);
    }
}

fn memory_bytes() -> u64 {
    std::arch::wasm32::memory_size::<0>() as u64 * WASM_PAGE_BYTES
}
