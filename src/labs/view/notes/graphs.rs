//! Sentences for what a graph summary does with each edge, and in each round.

use crate::base::units::counted;
use crate::data::{Row, Value};
use crate::engine::wording::capitalised;
use crate::flink::graph::JobPlan;
use crate::flink::view::Names;
use crate::labs::LabOperator;
use crate::labs::operator_event::EdgeOutcome;
use crate::labs::planner::LabPlan;
use crate::labs::view::names::graph_vertex;
use crate::plan::dataflow::GraphAlgorithm;
use crate::protocol::{Moment, Note, Subtask, Tone};

pub(super) fn edge(
    [from, to]: &[Value; 2],
    outcome: &EdgeOutcome,
    task: Subtask,
    plan: &JobPlan,
    lab_plan: &LabPlan,
) -> Note {
    let name = |vertex: &Value| graph_vertex(plan, task.vertex, vertex);
    let edge = format!("Edge {}–{}", name(from), name(to));
    let place = Names(plan).describe(task);
    match outcome {
        EdgeOutcome::United([least, other]) => {
            let least = name(least);
            let other = name(other);
            let why = format!(
                "On {place}, component {other} takes the lower label, {least}. The edge is not \
                 kept."
            );
            Tone::Progress.note(format!("{edge} unites two components."), why)
        }
        EdgeOutcome::Within(label) => {
            let why = format!("On {place} both its ends have the label {}.", name(label));
            Tone::Quiet.note(format!("{edge} changes nothing."), why)
        }
        EdgeOutcome::Kept => {
            if let Some(LabOperator::GraphSummary(summary)) = lab_plan.operator(task.vertex)
                && let GraphAlgorithm::Spanner { stretch, .. } = summary.algorithm
            {
                let longest = counted(stretch.into(), "kept edge");
                let why = format!("On {place} no path of up to {longest} joins its ends.");
                return Tone::Progress.note(format!("{edge} kept."), why);
            }
            let why = "The rounds need every edge, and begin when the input ends.";
            Tone::Quiet.note(format!("{edge} stored."), why)
        }
        EdgeOutcome::Excused(path) => {
            let hops = counted(path.len() as u64 - 1, "hop");
            let path = path.iter().map(name).collect::<Vec<_>>().join("–");
            let why = format!("On {place} its ends are {hops} apart already: {path}.");
            Tone::Decision
                .note(format!("{edge} dropped."), why)
                .being(Moment::EdgeDropped)
        }
    }
}

pub(super) fn handed_over(key: &Row, pairs: u64, task: Subtask, names: Names<'_>) -> Note {
    let title = if key.is_empty() {
        "Summary handed over.".into()
    } else {
        format!("Summary handed over for {}.", names.key(task.vertex, key))
    };
    let sender = capitalised(&names.describe(task));
    let why = format!(
        "{sender} sends {} to be merged, and starts afresh.",
        counted(pairs, "pair")
    );
    Tone::Decision.note(title, why).being(Moment::HandedOver)
}

/// A round of label propagation.
pub(super) fn round(round: i64, changed: u64) -> Note {
    let note = if changed == 0 {
        let why = "No vertex has a neighbour with a lower label, so the labels are final.";
        Tone::Progress.note(format!("Round {round} changed nothing."), why)
    } else {
        let why = "Each vertex took the least label among its own and its neighbours'.";
        Tone::Decision.note(
            format!("Round {round} changed {}.", counted(changed, "label")),
            why,
        )
    };
    note.being(Moment::Round)
}
