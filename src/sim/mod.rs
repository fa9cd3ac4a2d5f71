//! The simulated world: a virtual clock, one queue of events, random streams and a trace of what
//! happened.
//!
//! Nothing here reads a wall clock or the host, so a run is a pure function of its scenario.

mod queue;
mod random;
mod trace;

pub use queue::{Rank, Scheduler};
pub use random::Random;
pub use trace::{Log, Timed, Trace};

pub use crate::base::time::{Duration, Time};
