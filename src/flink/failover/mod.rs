//! Failures and recovery.

mod chaos;
mod heartbeat;
mod leader_failover;
mod recovery;
mod restart_strategy;

pub use chaos::Chaos;
pub use heartbeat::Heartbeats;
pub use leader_failover::{FailoverPhase, LeaderFailover};
pub use recovery::{FailureCause, Outage, Recovery};
pub use restart_strategy::{Exhausted, Restarts};
