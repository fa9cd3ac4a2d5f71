//! The snapshot algorithm of Chandy and Lamport, on any directed graph of processes. It comes from
//! "Distributed Snapshots: Determining Global States of Distributed Systems" (1985), and Flink's
//! checkpoints descend from it.
//!
//! # The problem
//!
//! A *process* has some state, and can reach other processes only by sending *messages* down
//! one-way *channels*. A channel loses nothing and is FIFO (first in, first out), but it may take
//! any time. There is no shared clock and no shared memory.
//!
//! We want to save the *global state* without stopping the system. That is the state of every
//! process, and also the messages in every channel. Nobody can see all of it at one instant, and
//! saving each part at a moment of its own goes wrong. Here `p` has the system's only token, and
//! sends it to `q`. Time runs to the right, and `[n]` is a process saving that it holds n tokens:
//!
//! ```text
//! p ---[1]---*--------------        p ---------*---[0]------
//!             \                                 \
//! q -----------*---[1]------        q ---[0]-----*----------
//!
//!    The token is saved twice.         The token is not saved at all.
//! ```
//!
//! The moments at which the processes save form a *cut*, which divides all events into before and
//! after. On the left, a message is received before the cut and sent after it. No run could be in
//! that state, so the cut is *inconsistent*. On the right the cut is consistent, but the token was
//! in the channel as it crossed the cut, and nobody saved the channel.
//!
//! So a snapshot must meet two conditions:
//!
//! - No message that was sent after the cut is received before it.
//! - Each channel is saved as exactly the messages that were sent before the cut and received after
//!   it.
//!
//! # The algorithm
//!
//! The processes tell each other where the cut is, with a special message called a *marker*.
//!
//! 1. To *record*, a process saves its state, and puts a marker on every outgoing channel before it
//!    sends anything else.
//! 2. Any process may start the snapshot by recording, and several may.
//! 3. A process that receives a marker and has not recorded yet does so at once. That marker's
//!    channel is saved as empty.
//! 4. Every other incoming channel is saved as the messages that arrive on it after the process has
//!    recorded, and before that channel's marker.
//!
//! Nothing ever waits. A message that is saved with its channel is also handled as usual.
//!
//! In this run the two processes have one channel each way, and `q` sends its token to `p`. The
//! token's path is drawn with slashes, and each marker's with dots:
//!
//! ```text
//!          1               3       4
//! p ------[0]--------------*-------o------
//!            .           /       .
//!               .      /       .
//!                  . /       .
//!                  /  .    .
//! q -------------*-----[0]----------------
//!                       2
//!
//! 1. p records, and sends a marker.
//! 2. The marker makes q record, and send its own. The channel from p to q is saved as empty.
//! 3. The token reaches p after p has recorded and before q's marker, so p keeps a copy.
//! 4. q's marker arrives, and the channel from q to p is saved as [token].
//! ```
//!
//! Neither process saved the token, but the snapshot holds it once, in the channel.
//!
//! # Why it works
//!
//! A marker divides its channel's messages: those ahead of it were sent before the sender recorded,
//! and those behind it afterwards. FIFO order keeps each message on its side. A receiver records no
//! later than the marker's arrival, so it has recorded before it sees any message from after the
//! cut. That is the first condition. What arrives between its recording and the marker was sent
//! before the cut and received after it, and nothing else was. That is the second.
//!
//! The snapshot is complete once every channel has delivered its one marker. That happens if every
//! process can be reached from a starter, and every message is delivered in the end. Cycles need no
//! special care, because a process records only once.
//!
//! # What a snapshot means
//!
//! The snapshot may be a state that the run was never in. But take every event that came before its
//! own process recorded, and move it ahead of all the others. The result is a legal run with the
//! same start and end, no process can tell it from the real one, and it does pass through the
//! snapshot. So it is safe to restart from the snapshot. And a *stable* property, one that stays
//! true once it holds, such as a deadlock, is true now if it is true of the snapshot.
//!
//! # From here to Flink
//!
//! Flink's `CheckpointBarrier` is the marker, and its sources are the starters. An *aligned*
//! checkpoint changes rule 3: a task blocks each input at its barrier, and records at the last
//! barrier instead of the first. No message then crosses the cut, so no channel needs saving. An
//! *unaligned* checkpoint records at the first barrier and saves rows in flight, much as here.
//!
//! # The files
//!
//! Read `recorder.rs` first, and then the scripts in `testscripts/`, which tell one story each.
//!
//! | File | Its job |
//! |---|---|
//! | `recorder` | The four rules, as one process follows them |
//! | `system`, `lexer`, `parse` | The processes and channels, and the text that describes them |
//! | `network` | A run: it moves the messages, and carries out what the recorders decide |
//! | `message`, `moves`, `event` | What is sent, what can be made to happen, and what did happen |
//! | `snapshot` | What has been saved |
//! | `check`, `violation` | The two conditions, checked without knowing about markers |
//! | `reorder` | The legal run that passes through the snapshot |
//! | `view` | Pictures and sentences |
//!
//! A run takes a single snapshot, and no process fails. The paper leaves open how the saved parts
//! are gathered in one place, and here the simulator simply reads them.

mod check;
mod event;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod golden;
pub mod lexer;
mod message;
mod moves;
mod network;
mod parse;
mod recorder;
pub mod reorder;
mod snapshot;
mod system;
pub mod view;
mod violation;

pub use event::{ProcessEvent, Shortfall};
pub use message::ProcessMessage;
pub use moves::{MoveObstacle, ProcessMove};
pub use network::ProcessNetwork;
pub use snapshot::RecordingCause;
pub use system::{Currency, ProcessValue, System, SystemPart};
