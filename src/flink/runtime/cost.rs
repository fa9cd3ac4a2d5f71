//! What streaming work costs in simulated time. It depends on rows and bytes alone, never on how
//! the code is written.
//!
//! These figures are part of the scenario format: changing one moves the moment of a shared crash.

use crate::sim::Duration;

/// Taking up one buffer, barrier or read of a source.
pub const MESSAGE: Duration = Duration::micros(100);
/// Each row taken in, and each row produced.
pub const ROW: Duration = Duration::micros(10);
/// How long a source waits for a buffer to fill: Flink's `execution.buffer-timeout`.
pub const BUFFER_TIMEOUT: Duration = Duration::millis(100);

/// A call between the coordinator and a task.
pub const CALL: Duration = Duration::millis(5);
/// Starting all tasks and loading their state.
pub const DEPLOY: Duration = Duration::millis(200);
/// Choosing a new leader among the standby coordinators, and that one's getting slots for the
/// tasks.
pub const ELECTION: Duration = Duration::millis(1_000);
pub const SLOTS: Duration = Duration::millis(1_000);
