//! The snapshot algorithm of Chandy and Lamport (1985), on any directed graph of processes.
//!
//! Processes share no clock and no memory; they only send messages down channels, which are
//! reliable and FIFO. The state of the whole is that of each process *and* of each channel. Nobody
//! can see it at one instant, and saving each part at a time of its own counts a message twice, or
//! not at all. So the parts agree on a *cut*, with markers:
//!
//! 1. To record, a process saves its state, and puts a marker on every outgoing channel before it
//!    sends anything else.
//! 2. Any process may start by recording, and several may.
//! 3. A process that gets its first marker records. That channel is saved as empty.
//! 4. Each of its other incoming channels is saved as what arrives between the recording and that
//!    channel's marker.
//!
//! Nothing blocks. The snapshot is complete when every channel has delivered a marker, so every
//! process has to be reachable from a starter. It works because a marker splits its channel's
//! messages into those sent before the sender recorded and those sent after, and FIFO order keeps
//! them on their sides of it.
//!
//! The snapshot may be a state that the run was never in. But move every event that came before its
//! own process recorded ahead of all the others, and the result is a legal run, with the same start
//! and end, that does pass through it. So what is true of the snapshot and can never become false,
//! such as a deadlock, is true now.
//!
//! | File | Its job |
//! |---|---|
//! | `system`, `lexer`, `parse` | The processes and channels, and the text that describes them |
//! | `protocol` | The four rules above, for one process |
//! | `network`, `chance` | Carrying out moves, and choosing them when the seed is in charge |
//! | `event`, `snapshot` | What happened, and what was saved |
//! | `check`, `reorder` | Judging the one against the other, knowing nothing of markers |

mod chance;
pub mod check;
mod event;
pub mod lexer;
mod network;
mod parse;
mod protocol;
pub mod reorder;
mod snapshot;
mod system;
pub mod view;

pub use event::{
    Content, MoveObstacle, ProcessEvent, ProcessMessage, ProcessMove, RecordingCause, Shortfall,
};
pub use network::Network;
pub use snapshot::GlobalSnapshot;
pub use system::{Currency, ProcessValue, System, SystemPart};
