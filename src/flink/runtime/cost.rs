//! What streaming work costs in simulated time.
//!
//! The cost depends on rows and bytes alone, and never on how the code is written. These figures
//! are part of the scenario format, because changing one would move the moment of a shared crash.

use crate::sim::Duration;

/// Taking up one buffer, one barrier, or one read of a source.
pub const MESSAGE: Duration = Duration::micros(100);
/// Each row that an operator takes in, and each row that it emits.
pub const ROW: Duration = Duration::micros(10);
/// How long a source waits for a buffer to fill: Flink's `execution.buffer-timeout`.
pub const BUFFER_TIMEOUT: Duration = Duration::millis(100);
/// A remote call between the JobManager and a task.
pub const CALL: Duration = Duration::millis(5);
/// Starting all the tasks and loading their state.
pub const DEPLOY: Duration = Duration::millis(200);
/// Choosing a new leader among the standby JobManagers.
pub const ELECTION: Duration = Duration::millis(1_000);
/// The new leader's getting slots for the tasks.
pub const SLOTS: Duration = Duration::millis(1_000);
