//! Deterministic simulation: how one thread plays a whole cluster, and plays it the same way every
//! time.
//!
//! A real cluster is hard to study because no run can be repeated. Threads are scheduled
//! differently, packets arrive in another order, and the failure that you saw once is gone. Weir
//! removes every such source of chance, in the way that FoundationDB and TigerBeetle do to test
//! themselves. A run is then a pure function of its scenario: a link replays it on any machine, and
//! going back in time is only running again.
//!
//! # Time is a number in a queue
//!
//! Nothing sleeps, and nothing runs in parallel. A task that needs 30 ms does its real work at
//! once, and schedules an event for 30 ms later that says it has finished. The main loop takes the
//! earliest event from the [`Scheduler`], which moves the clock to that event:
//!
//! ```text
//! clock   event taken          events that it schedules     queue afterwards
//!  0 ms   launch tasks A, B    A done at 30, B done at 20   B@20, A@30
//! 20 ms   B done               B's output arrives at 25     output@25, A@30
//! 25 ms   output arrives       none                         A@30
//! 30 ms   A done               none                         empty: the run is over
//! ```
//!
//! A and B overlap in simulated time, though the host ran them one after the other. An hour in
//! which nothing happens costs nothing. This technique is called discrete-event simulation.
//!
//! # Every source of chance has a replacement
//!
//! | In a real system | Here |
//! |---|---|
//! | The wall clock | [`Scheduler::now`]. Work costs time by a formula, never by measurement. |
//! | Which thread runs first | Simultaneous events run by [`Rank`], then as scheduled. |
//! | Jitter and random data | A [`Random`] stream for each purpose, derived from the seed. |
//! | Crashes and clicks | Timed actions in the scenario, which become events like any other. |
//!
//! The rest of the engine must not let chance back in. It never iterates in hash order. It puts no
//! `usize` into a hash or a random draw, because that type has 32 bits in a browser. It takes
//! functions such as `sin` from `libm`, because each platform's own may round differently.
//!
//! # A run explains itself
//!
//! An engine records what it does as typed events in a [`Trace`]. The log, the pictures and the
//! checkers all read that trace, and none of them can affect the run.
//!
//! Read `scheduler.rs` first. The smallest complete engine that is built on these parts is
//! `ProcessNetwork::step`, in `snapshots/network/`.

mod random;
mod scheduler;
mod trace;

pub use random::Random;
pub use scheduler::{Rank, Scheduler};
pub use trace::{Log, Timed, Trace};

pub use crate::base::time::{Duration, Time};
