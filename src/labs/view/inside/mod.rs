//! The inside of one box: a picture for each kind, drawn from its state and from what it has lately
//! said.

mod batches;
mod graph;
mod lake;
mod loops;
mod lsm;
mod panes;
mod program;
mod sketches;

use crate::engine::sheet::Sheet;
use crate::flink::graph::Head;
use crate::flink::operators::event::OperatorEvent;
use crate::flink::runtime::{Job, TraceEvent};
use crate::flink::state::KeyedState;
use crate::labs::LabOperator;
use crate::protocol::{Scene, Subject, Subtask, VertexId};
use crate::sim::Time;

/// In the order in which they are preferred, while nothing is selected.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Lake,
    Graph,
    Sketches,
    Batches,
    Loop,
    Lsm,
    Panes,
    Program,
}

/// What a picture is drawn from.
#[derive(Clone, Copy)]
struct Sight<'a> {
    job: &'a Job,
    vertex: VertexId,
    /// The selected subtask, if it is one of the vertex's.
    chosen: Option<Subtask>,
    now: Time,
    horizon: Time,
}

fn kind_of(job: &Job, vertex: VertexId) -> Option<Kind> {
    let Some(operator) = job.blueprint.graph.operator(vertex) else {
        return matches!(job.blueprint.graph.vertex(vertex).head, Head::Loop).then_some(Kind::Loop);
    };
    let lab = job.blueprint.graph.lab_operators.get(&vertex);
    let kinds = [
        (matches!(lab, Some(LabOperator::LakeWriter)), Kind::Lake),
        (
            matches!(lab, Some(LabOperator::GraphSummary(_))),
            Kind::Graph,
        ),
        (sketches::has_any(operator), Kind::Sketches),
        (
            matches!(lab, Some(LabOperator::Receiver(_) | LabOperator::Stage)),
            Kind::Batches,
        ),
        (job.blueprint.lsm.is_some(), Kind::Lsm),
        (matches!(lab, Some(LabOperator::Window)), Kind::Panes),
        (matches!(lab, Some(LabOperator::Program(_))), Kind::Program),
    ];
    kinds
        .into_iter()
        .find_map(|(is_it, kind)| is_it.then_some(kind))
}

pub fn has_inside(job: &Job) -> bool {
    job.blueprint
        .graph
        .ids()
        .any(|vertex| kind_of(job, vertex).is_some())
}

/// Of the selected task's box, or else of the one with most to show. `None` if no box has a
/// picture.
pub fn inside(job: &Job, now: Time, horizon: Time, selected: Option<Subject>) -> Option<Scene> {
    let chosen = if let Some(Subject::Task(task)) = selected {
        Some(task)
    } else {
        None
    };
    let with_kind = |vertex: VertexId| Some((kind_of(job, vertex)?, vertex));
    let (kind, vertex) = chosen
        .and_then(|task| with_kind(task.vertex))
        .or_else(|| job.blueprint.graph.ids().filter_map(with_kind).min())?;
    let (sight, mut sheet) = (
        Sight {
            job,
            vertex,
            chosen: chosen.filter(|task| task.vertex == vertex),
            now,
            horizon,
        },
        Sheet::default(),
    );
    let (draw, description): (fn(Sight<'_>, &mut Sheet) -> Option<()>, _) = match kind {
        Kind::Lake => (
            lake::draw,
            "The table's files, and what each commit read and wrote",
        ),
        Kind::Graph => (graph::draw, "The graph so far, and what is kept of it"),
        Kind::Sketches => (
            sketches::draw,
            "Each sketch's cells, with its estimate, the exact value and its bound",
        ),
        Kind::Batches => (
            batches::draw,
            "When each micro-batch was gathered, waited and ran",
        ),
        Kind::Loop => (
            loops::draw,
            "The rows in a loop, and those that each checkpoint logged",
        ),
        Kind::Lsm => (
            lsm::draw,
            "The memtable, the files, a read's path, and the files in storage",
        ),
        Kind::Panes => (
            panes::draw,
            "Rows by event time and arrival, with the watermark and each pane",
        ),
        Kind::Program => (
            program::draw,
            "A program's blocks, and the state of the key that it last ran for",
        ),
    };
    if draw(sight, &mut sheet).is_none() {
        let is_down = job.back_at().is_some();
        sheet = Sheet::saying(if is_down {
            "The job is down, and its state went with it."
        } else {
            "It holds nothing at this moment."
        });
    }
    Some(sheet.into_scene(description))
}

impl<'a> Sight<'a> {
    /// What any task has said, newest first.
    fn all_remarks(self) -> impl Iterator<Item = (Time, Subtask, &'a OperatorEvent)> {
        let events = self.job.trace.iter().rev();
        events.filter_map(|timed| {
            if let TraceEvent::Remarked(task, remark) = &timed.event {
                Some((timed.at, *task, &**remark))
            } else {
                None
            }
        })
    }

    /// The same of the vertex, or of its selected subtask.
    fn remarks(self) -> impl Iterator<Item = (Time, Subtask, &'a OperatorEvent)> {
        self.all_remarks()
            .filter(move |(_, task, _)| self.includes(*task))
    }

    fn includes(self, task: Subtask) -> bool {
        task.vertex == self.vertex && self.chosen.is_none_or(|chosen| chosen == task)
    }

    fn states(self) -> impl Iterator<Item = (Subtask, &'a KeyedState)> {
        self.job
            .deployment
            .tasks
            .iter()
            .filter(move |task| self.includes(task.subtask))
            .filter_map(|task| Some((task.subtask, task.state()?)))
    }
}
