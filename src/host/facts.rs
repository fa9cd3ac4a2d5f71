//! What there is to know about the selected task, stage or join.

use crate::protocol::{Facts, Subject};
use crate::run::{Run, World};
use crate::sim::Time;
use crate::spark::view::facts::{of_join, of_stage};

/// About `selected` if that exists at this moment, and otherwise about whatever is most worth a
/// look.
pub fn facts(run: &Run, selected: Option<Subject>, now: Time) -> Option<Facts> {
    match &run.world {
        World::Stream(job) => crate::flink::view::facts::facts(job, selected, now),
        World::Processes(network) => Some(crate::snapshots::view::facts::facts(network, selected)),
        World::Batch(execution) => {
            let of_stage = |stage| of_stage(execution, stage);
            let chosen = match selected {
                Some(Subject::Stage(id)) => execution.stages.get(id.index()).map(of_stage),
                Some(Subject::Join(id)) => of_join(execution, Some(id)),
                _ => None,
            };
            chosen
                .or_else(|| of_join(execution, None))
                .or_else(|| execution.stages.last().map(of_stage))
        }
    }
}
