//! The channels between tasks, and what travels in them: Flink's network stack.
//!
//! Every sender has a FIFO [`Channel`] to each subtask that it can send to. Checkpoints rest on
//! that order: a barrier divides the rows before it from the rows behind it only because neither
//! kind can pass it.
//!
//! Channels are bounded by *credit-based flow control*. A credit is room for one buffer at the
//! receiver. Sending a buffer uses up a credit, and reading the buffer returns it:
//!
//! ```text
//!   sender                      the wire                 receiver
//!   backlog: [■][■]  ──credit──►  ■  ■   ──latency──►  arrived: [■][■]
//!      ▲                                                       │
//!      └─────────────────── a credit for each read ◄───────────┘
//! ```
//!
//! A buffer without a credit waits in the sender's backlog, and a sender with a backlog stops
//! reading its own input. Its senders then run out of credit in turn, all the way back to the
//! sources. That is all there is to *backpressure*.

mod channel;
mod channels;
mod element;
mod payload;

pub use channel::{Channel, ChannelEnd, ChannelMessage, PriorityBarrier, TaskId};
pub use channels::{ChannelIndex, Delivery, Network};
pub use element::{Change, Changes, Lane, RowMeta, StreamElement};
pub use payload::{Payload, into_buffers};
