//! What a user can do to a running job. Each is a timed action of the scenario, so a run that has
//! been meddled with can be shared and repeated like any other.

use crate::flink::checkpoint::CheckpointTrigger;
use crate::flink::connectors::source::Addition;
use crate::flink::extension_types::ExtensionAction;
use crate::flink::slowdown::{JobComponent, Slowdown};
use crate::protocol::{Subtask, VertexId};

#[derive(Clone, Debug)]
pub enum Intervention {
    /// Crashes this task, or with `None`, one that the seed chooses.
    Crash(Option<Subtask>),
    CrashCoordinator,
    /// Restarts the job from its latest checkpoint, at this parallelism.
    Rescale(u32),
    Checkpoint(CheckpointTrigger),
    /// Aborts the newest pending checkpoint.
    AbortCheckpoint,
    /// Keeps the sinks from hearing that the next checkpoint has completed.
    LoseNotice,
    /// Adds to one partition, or with `None` to all, of each source that reads some table.
    Feed {
        sources: Vec<VertexId>,
        partition: Option<usize>,
        additions: Vec<Addition>,
    },
    SlowDown(Vec<JobComponent>, Slowdown),
    Extension(ExtensionAction),
}

impl Intervention {
    /// Whether it has to wait while the job has no JobManager.
    pub(super) fn needs_job_manager(&self) -> bool {
        !matches!(self, Intervention::Feed { .. } | Intervention::SlowDown(..))
    }
}
