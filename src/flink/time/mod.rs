//! Event time: when things happened, as opposed to when their rows arrive.
//!
//! Rows arrive out of order, so an operator cannot tell from them alone that a minute is complete.
//! A *watermark* tells it: a marker in the stream which promises that no row up to some time is
//! still to come. Sources make watermarks, each task passes on the least of those of its inputs,
//! and a *window* fires when the watermark reaches its end.
//!
//! | File | Holds |
//! |---|---|
//! | `event_time.rs` | `EventTime` and `Watermark`. Read this first. |
//! | `watermark_valve.rs` | How a task combines the watermarks of its inputs |
//! | `window.rs` | One window, which may be cut by the clock of a time zone |
//! | `window_assigner.rs` | Which windows and which slice a time falls in |
//! | `testscripts/` | The valve at work: a slow input, an idle one, and one that ends |

mod event_time;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod golden;
mod watermark_valve;
mod window;
mod window_assigner;

pub use event_time::{Clock, EventTime, Watermark};
pub use watermark_valve::WatermarkValve;
pub use window::Window;
pub use window_assigner::WindowAssigner;
