//! Removes what the row counts of finished stages show to be needless: all that depends on an empty
//! stage, a limit that cannot be reached, and the sorting of a single row.

use std::rc::Rc;

use crate::plan::optimizer::{
    EmptyInputEffect, RewriteReason, for_one_row, without_empty_inputs, without_needless_limit,
};
use crate::plan::{Node, Plan};
use crate::protocol::StageId;
use crate::spark::BatchEvent;
use crate::spark::planner::Planner;

/// The smaller plan, and the stage to blame if it is empty as a whole.
pub fn apply(
    plan: &Rc<Plan>,
    planner: &Planner<'_>,
    events: &mut Vec<BatchEvent>,
) -> (Rc<Plan>, Option<StageId>) {
    let empty = |stage: StageId| {
        let source_name = Some(plan.describe_sources().into());
        (
            Rc::new(Plan {
                node: Node::Empty,
                inputs: Vec::new(),
                source_name,
                ..Plan::clone(plan)
            }),
            Some(stage),
        )
    };
    if planner.has_started(plan) {
        let Some(stage) = planner
            .finished_stage(plan)
            .filter(|stage| stage.stats.rows == 0)
        else {
            return (plan.clone(), None);
        };
        let is_aggregate = matches!(plan.node, Node::Aggregate(_));
        events.extend(is_aggregate.then_some(BatchEvent::Emptied {
            stage: stage.id,
            effect: EmptyInputEffect::AggregateEmpty,
        }));
        return empty(stage.id);
    }
    if let Node::Join(join) = &plan.node
        && join
            .null_aware_keys(&plan.inputs[0].output, &plan.inputs[1].output)
            .is_some()
        && let Some(stage) = planner.finished_stage(&plan.inputs[1])
        && stage.is_broadcast()
        && stage.broadcast_table().has_null_key()
    {
        events.push(BatchEvent::NullInNotIn { stage: stage.id });
        return empty(stage.id);
    }

    let (inputs, causes): (Vec<Rc<Plan>>, Vec<Option<StageId>>) = plan
        .inputs
        .iter()
        .map(|input| apply(input, planner, events))
        .unzip();
    let plan = plan.with_inputs(inputs);
    if let Some(&stage) = causes.iter().flatten().next()
        && let Some((rest, effect)) = without_empty_inputs(&plan)
    {
        events.extend(
            (effect != EmptyInputEffect::PassedOn).then_some(BatchEvent::Emptied { stage, effect }),
        );
        return rest.map_or_else(|| empty(stage), |rest| (rest, None));
    }
    let measured = |plan: &Plan| planner.finished_stage(plan).map(|stage| stage.stats.rows);
    let is_known_now = plan.nodes().any(|below| measured(below).is_some());
    let one_row = || for_one_row(&plan, &measured).map(|rest| (rest, RewriteReason::OneRow));
    match without_needless_limit(&plan, &measured)
        .or_else(one_row)
        .filter(|_| is_known_now)
    {
        Some((rest, reason)) => {
            events.push(BatchEvent::Shrunk(reason));
            (rest, None)
        }
        None => (plan, None),
    }
}
