//! What the inspector says about the selected task, stage or join.
//!
//! Each engine words its own facts. This file only asks the right engine.

use crate::protocol::{Facts, Subject};
use crate::run::{Run, World};
use crate::sim::Time;
use crate::spark::Execution;
use crate::spark::view::facts::{of_join, of_stage};
use crate::{flink, snapshots};

/// The facts about `selected` if it exists at this moment, and otherwise about whatever is most
/// worth a look.
pub fn facts(run: &Run, selected: Option<Subject>, now: Time) -> Option<Facts> {
    match &run.world {
        World::Batch(execution) => of_query(execution, selected),
        World::Stream(stream) => {
            flink::view::facts::facts(stream.job(), stream.labs(), selected, now)
        }
        World::Processes(network) => Some(snapshots::view::facts::facts(network, selected)),
    }
}

/// With nothing selected, a join is most worth a look, and then the latest stage.
fn of_query(execution: &Execution, selected: Option<Subject>) -> Option<Facts> {
    let about_stage = |stage| of_stage(execution, stage);
    let about_selected = match selected {
        Some(Subject::Stage(id)) => execution.stages.get(id.index()).map(about_stage),
        Some(Subject::Join(id)) => of_join(execution, Some(id)),
        _ => None,
    };
    about_selected
        .or_else(|| of_join(execution, None))
        .or_else(|| execution.stages.last().map(about_stage))
}
