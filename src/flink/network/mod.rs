//! Channels, and what travels in them.

pub mod channel;
mod element;

pub use channel::{Channel, ChannelMessage, Payload, PriorityBarrier};
pub use element::{Change, Changes, Lane, RowMeta, StreamElement};
