//! Event time.

mod event_time;
mod watermark_valve;
mod window;
mod window_assigner;

pub use event_time::{Clock, EventTime, Watermark};
pub use watermark_valve::WatermarkValve;
pub use window::Window;
pub use window_assigner::WindowAssigner;
