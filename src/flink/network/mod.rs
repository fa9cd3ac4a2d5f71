//! Channels, and what travels in them.

pub mod channel;
mod element;

pub use channel::{Channel, Express, Message, Payload};
pub use element::{Change, Changes, Element, Lane, RowMeta};
