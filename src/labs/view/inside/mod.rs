//! The inside of one operator.
//!
//! The dataflow picture shows rows going into a task and coming out. These pictures show the
//! algorithm in between, and there is one for each kind of operator that has something to show.
//! Each is drawn from two things, which `focus.rs` hands it: the operator's state, and the events
//! that the operator has lately logged. A picture's `draw` returns `None` if there is no state to
//! draw.

mod batches;
mod focus;
mod graph;
mod lake;
mod loops;
mod lsm;
mod panes;
mod program;
mod sketches;

use self::focus::OperatorFocus;
use super::drawing::selected_task;
use crate::engine::sheet::Sheet;
use crate::flink::graph::Head;
use crate::labs::{LabOperator, StreamRun};
use crate::protocol::{Scene, Subject, VertexId};
use crate::sim::Time;

/// Whether any operator of the job has a picture.
pub fn has_inside(stream: &StreamRun) -> bool {
    let mut vertices = stream.job().plan().graph.ids();
    vertices.any(|vertex| InsidePicture::of(stream, vertex).is_some())
}

/// The picture of the selected task's operator, or else of the operator with most to show. `None`
/// if no operator has a picture.
pub fn inside(
    stream: &StreamRun,
    now: Time,
    horizon: Time,
    selected: Option<Subject>,
) -> Option<Scene> {
    let job = stream.job();
    let selected = selected_task(selected);
    let with_picture = |vertex: VertexId| Some((InsidePicture::of(stream, vertex)?, vertex));
    let (picture, vertex) = selected
        .and_then(|task| with_picture(task.vertex))
        .or_else(|| job.plan().graph.ids().filter_map(with_picture).min())?;

    let focus = OperatorFocus {
        job,
        labs: stream.labs(),
        vertex,
        only: selected.filter(|task| task.vertex == vertex),
        now,
        horizon,
    };
    let sheet = picture.draw(focus).unwrap_or_else(|| match job.back_at() {
        Some(_) => Sheet::saying("The job is down, and its state went with it."),
        None => Sheet::saying("It holds nothing at this moment."),
    });
    Some(sheet.into_scene(picture.description()))
}

/// In the order in which they are preferred while nothing is selected.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum InsidePicture {
    Lake,
    Graph,
    Sketches,
    Batches,
    Loop,
    Lsm,
    Panes,
    Program,
}

impl InsidePicture {
    fn of(stream: &StreamRun, vertex: VertexId) -> Option<InsidePicture> {
        let plan = stream.job().plan();
        let operator = match &plan.graph.vertex(vertex).head {
            Head::Keyed(operator) => operator,
            Head::Loop => return Some(InsidePicture::Loop),
            _ => return None,
        };
        Some(match stream.labs().plan().operator(vertex) {
            Some(LabOperator::LakeWriter) => InsidePicture::Lake,
            Some(LabOperator::GraphSummary(_)) => InsidePicture::Graph,
            _ if sketches::has_any(operator) => InsidePicture::Sketches,
            Some(LabOperator::Receiver(_) | LabOperator::Stage) => InsidePicture::Batches,
            _ if plan.lsm.is_some() => InsidePicture::Lsm,
            Some(LabOperator::Window) => InsidePicture::Panes,
            Some(LabOperator::Program(_)) => InsidePicture::Program,
            None => return None,
        })
    }

    fn draw(self, focus: OperatorFocus<'_>) -> Option<Sheet> {
        match self {
            InsidePicture::Lake => lake::draw(focus),
            InsidePicture::Graph => graph::draw(focus),
            InsidePicture::Sketches => sketches::draw(focus),
            InsidePicture::Batches => batches::draw(focus),
            InsidePicture::Loop => loops::draw(focus),
            InsidePicture::Lsm => lsm::draw(focus),
            InsidePicture::Panes => Some(panes::draw(focus)),
            InsidePicture::Program => program::draw(focus),
        }
    }

    /// What a screen reader says of the picture.
    fn description(self) -> &'static str {
        match self {
            InsidePicture::Lake => "The table's files, and what each commit read and wrote",
            InsidePicture::Graph => "The graph so far, and what is kept of it",
            InsidePicture::Sketches => {
                "Each sketch's cells, with its estimate, the exact value and its bound"
            }
            InsidePicture::Batches => "When each micro-batch was gathered, waited and ran",
            InsidePicture::Loop => "The rows in a loop, and those that each checkpoint logged",
            InsidePicture::Lsm => {
                "The memtable, the files, a read's path, and the files in storage"
            }
            InsidePicture::Panes => {
                "Rows by event time and arrival, with the watermark and each pane"
            }
            InsidePicture::Program => {
                "A program's blocks, and the state of the key that it last ran for"
            }
        }
    }
}
