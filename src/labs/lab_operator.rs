//! Which of a job's operators the labs drive or draw.
//!
//! To the runtime every stateful operator is the same trait object. The planner notes here what the
//! labs have to know of one beyond that.

use std::rc::Rc;

use super::graphs::GraphSummaryOperator;
use crate::plan::dataflow::Schedule;
use crate::plan::program::Program;

#[derive(Clone)]
pub enum LabOperator {
    /// Cuts its input into micro-batches on this schedule.
    Receiver(Schedule),
    /// Runs a stage of each micro-batch.
    Stage,
    LakeWriter,
    GraphSummary(GraphSummaryOperator),
    /// A window of a dataflow, which emits panes.
    Window,
    /// A process function, or a user's aggregate without a window.
    Program(Rc<Program>),
}
