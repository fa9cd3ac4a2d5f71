//! The clock of a batch run, and the work that is waiting for its moment.
//!
//! Work that is due at the same moment is ordered by slot, with the driver last. The order in which
//! tasks finish therefore does not depend on how many steps their work was cut into.

use crate::protocol::StageId;
use crate::sim::{Duration, Rank, Scheduler, Time};
use crate::spark::cost;
use crate::spark::stage::TaskOutput;

/// One thing that the simulated cluster has to do.
#[derive(Clone)]
pub enum DueWork {
    /// The driver looks at the stages that have finished, and starts the next ones.
    Plan,
    /// The task on this slot takes its next step.
    StepTask { slot: usize },
    /// The task on this slot hands in its output.
    FinishTask { slot: usize, output: TaskOutput },
    /// The user slows a stage.
    SlowStage { stage: StageId, factor: u32 },
}

/// The pending work of a batch run, in order of simulated time.
#[derive(Clone, Default)]
pub struct WorkQueue {
    pending: Scheduler<DueWork>,
    /// Whether a [`DueWork::Plan`] is pending.
    is_planning_due: bool,
}

impl WorkQueue {
    pub fn now(&self) -> Time {
        self.pending.now()
    }

    pub fn next_time(&self) -> Option<Time> {
        self.pending.next_time()
    }

    /// Takes the next work, and moves the clock to its time.
    pub fn pop(&mut self) -> Option<DueWork> {
        let work = self.pending.pop()?;
        if matches!(work, DueWork::Plan) {
            self.is_planning_due = false;
        }
        Some(work)
    }

    /// Asks for a turn of the driver. Stages that finish before that turn comes all share it.
    pub fn request_planning(&mut self) {
        if !self.is_planning_due {
            self.is_planning_due = true;
            self.pending
                .schedule(self.now() + cost::PLANNING, Rank::LAST, DueWork::Plan);
        }
    }

    pub fn schedule_slowdown(&mut self, at: Time, stage: StageId, factor: u32) {
        self.pending
            .schedule(at, Rank::LAST, DueWork::SlowStage { stage, factor });
    }

    pub(super) fn schedule_step(&mut self, slot: usize, delay: Duration) {
        self.schedule_on_slot(slot, delay, DueWork::StepTask { slot });
    }

    pub(super) fn schedule_finish(&mut self, slot: usize, delay: Duration, output: TaskOutput) {
        self.schedule_on_slot(slot, delay, DueWork::FinishTask { slot, output });
    }

    fn schedule_on_slot(&mut self, slot: usize, delay: Duration, work: DueWork) {
        self.pending
            .schedule(self.now() + delay, Rank(slot as u32), work);
    }

    /// Forgets the pending work of a task that was killed.
    pub(super) fn cancel_work_on(&mut self, killed_slot: usize) {
        self.pending.retain(|work| match work {
            DueWork::StepTask { slot } | DueWork::FinishTask { slot, .. } => *slot != killed_slot,
            DueWork::Plan | DueWork::SlowStage { .. } => true,
        });
    }

    /// Drops all pending work, which ends the run. Returns the stages that were still to be slowed.
    pub fn clear(&mut self) -> Vec<StageId> {
        let mut never_slowed = Vec::new();
        self.pending.retain(|work| {
            if let DueWork::SlowStage { stage, .. } = work {
                never_slowed.push(*stage);
            }
            false
        });
        never_slowed
    }
}
