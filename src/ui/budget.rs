//! How long the engine may run at a stretch, and how much memory it may take. It sees neither
//! figure itself.

use std::cell::Cell;

use wasm_bindgen::prelude::*;

use crate::base::error::Result;
use crate::base::limits;

const WASM_PAGE_BYTES: u64 = 1 << 16;
/// What the engine and the drawing should take together, which leaves the browser half of a frame
/// at 60 Hz.
const FRAME_SCRIPT_MS: f64 = 6.5;
const ENGINE_MS_MIN: f64 = 2.0;
const ROOM_BYTES_MAX: u64 = 64 << 20;

#[wasm_bindgen]
extern "C" {
    // By its global name, because Node has no `window`.
    #[wasm_bindgen(js_namespace = performance, js_name = now)]
    fn now_ms() -> f64;
}

thread_local! {
    static CEILING_BYTES: Cell<u64> = const { Cell::new(limits::MEMORY_BYTES.most) };
    /// The size of the memory when room was last made in it.
    static ROOMY_BYTES: Cell<u64> = const { Cell::new(0) };

}

fn memory_bytes() -> u64 {
    std::arch::wasm32::memory_size::<0>() as u64 * WASM_PAGE_BYTES
}

/// The allocator grows the memory by just what it lacks, and each growth costs a garbage
/// collection. So after one, this has it grow by a quarter more.
fn make_room() {
    if memory_bytes() > ROOMY_BYTES.get() {
        reserve((memory_bytes() / 4).min(ROOM_BYTES_MAX) as usize);
    }
}

pub fn reserve(bytes: usize) {
    let mut room = Vec::<u8>::new();
    room.try_reserve_exact(bytes).ok();
    std::hint::black_box(room);
    ROOMY_BYTES.set(memory_bytes());
}

/// A check that stays true for the next `budget_ms` of real time, or until memory passes its limit.
pub fn for_the_next(budget_ms: f64) -> impl FnMut() -> bool {
    let (deadline, ceiling) = (now_ms() + budget_ms, CEILING_BYTES.get());
    move || {
        make_room();
        now_ms() < deadline && memory_bytes() <= ceiling
    }
}

/// Gives the engine what the drawing of recent frames has left over.
#[derive(Default)]
pub struct FrameBudget {
    drawing_since_ms: Option<f64>,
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

/// Fails once for each overrun, and the caller has to let go of its run.
pub fn check_memory() -> Result<()> {
    let used = memory_bytes();
    // Wasm memory never shrinks. The next run may use again what this one frees, but not add to it.
    if used > CEILING_BYTES.replace(used.max(CEILING_BYTES.get())) {
        Err(limits::MEMORY_BYTES.exceeded())
    } else {
        Ok(())
    }
}
