//! One step of a task, while it is being computed.
//!
//! The parts of a task add to the step as the rows pass through them. Only when the step is
//! finished does any of it reach the channels, the log or the clock.

use super::mailbox::PendingInput;
use crate::data::Row;
use crate::flink::audit::row_trace::{RowOutcome, RowTrace, TimeSample};
use crate::flink::graph::{EdgeId, JobPlan};
use crate::flink::network::{Changes, RowMeta, StreamElement};
use crate::flink::operators::{STEP_ROWS, TaskClocks};
use crate::flink::runtime::cost;
use crate::flink::runtime::trace::TraceEvent;
use crate::flink::time::{EventTime, Watermark};
use crate::protocol::Subtask;
use crate::sim::{Duration, Time};

/// The circumstances of a step.
#[derive(Clone, Copy)]
pub(super) struct StepContext<'a> {
    pub plan: &'a JobPlan,
    pub task: Subtask,
    pub now: Time,
    /// The watermark that the task's operator acts on.
    pub watermark: Watermark,
}

impl StepContext<'_> {
    pub fn clocks(&self) -> TaskClocks {
        TaskClocks {
            dialect: self.plan.dialect,
            now: EventTime(self.now.wall_clock_ms()),
            watermark: self.watermark.time,
        }
    }

    /// What this task did with a row.
    pub fn trace(&self, meta: RowMeta, key: Row, outcome: RowOutcome) -> RowTrace {
        RowTrace {
            task: self.task,
            origin: meta.origin,
            is_replay: meta.is_replay,
            key,
            time: meta.time,
            watermark: self.watermark,
            operand: None,
            outcome,
        }
    }

    /// The positions of the rows that the page follows through the job.
    pub fn followed_rows<'c>(&'c self, changes: &'c Changes) -> impl Iterator<Item = usize> + 'c {
        (0..changes.len()).filter(|row| self.plan.is_followed(changes.meta[*row].origin))
    }
}

/// An element on its way to the record writer.
pub(super) struct RoutedElement {
    /// The one edge that it is for. With `None` it goes down every edge.
    pub edge: Option<EdgeId>,
    pub element: StreamElement,
}

impl RoutedElement {
    pub fn for_all_edges(element: StreamElement) -> RoutedElement {
        RoutedElement {
            edge: None,
            element,
        }
    }
}

/// What a task's head has emitted for one input, before the chained operators have seen it.
#[derive(Default)]
pub(super) struct HeadOutput {
    pub elements: Vec<StreamElement>,
    /// The rows for each side output, with its number.
    pub side_outputs: Vec<(usize, Changes)>,
}

impl From<StreamElement> for HeadOutput {
    fn from(element: StreamElement) -> HeadOutput {
        HeadOutput {
            elements: vec![element],
            side_outputs: Vec::new(),
        }
    }
}

/// What has come of a step so far.
#[derive(Default)]
pub(super) struct StepOutput {
    pub elements: Vec<RoutedElement>,
    pub cost: StepCost,
    pub events: Vec<TraceEvent>,
    pub row_traces: Vec<RowTrace>,
    pub time_samples: Vec<TimeSample>,
    pub late_rows: u64,
    /// `None` unless an extension has asked for it.
    pub journal: Option<Vec<JournalEntry>>,
}

/// The work of a step, from which its simulated time follows.
#[derive(Default)]
pub(super) struct StepCost {
    /// The rows that the head has consumed.
    pub rows_in: u64,
    /// The rows that a stateful head has emitted.
    pub rows_out: u64,
    /// Work that costs no time, and still fills the step.
    pub effort: u64,
    /// What the head has spent besides the cost of its rows.
    pub extra_time: Duration,
    /// What the chained operators have spent.
    pub chained_time: Duration,
}

impl StepCost {
    pub fn rows(&self) -> u64 {
        self.rows_in + self.rows_out
    }

    pub fn has_room(&self) -> bool {
        self.rows() + self.effort < STEP_ROWS
    }

    /// How long the head of a task takes for the step, at full speed. `overhead` is for taking up a
    /// message, if the step began with one.
    pub fn head_time(&self, overhead: Duration, task: Subtask, plan: &JobPlan) -> Duration {
        let graph = &plan.graph;
        // Once the settings state what a vertex's rows cost, that is all that they cost.
        let usual = if graph.vertex(task.vertex).has_stated_cost {
            Duration::ZERO
        } else {
            overhead + cost::ROW * self.rows()
        };
        let writing = graph
            .sink_at(task.vertex)
            .map_or(Duration::ZERO, |sink| sink.row_time);
        let stated = graph
            .operator_info(graph.operator_of_head(task.vertex))
            .row_time
            + writing;
        usual + self.extra_time + stated * self.rows_in
    }
}

/// One thing that a stateful operator has handled, with the clocks that it saw.
///
/// An operator's state follows from its input, the order of that input, and its clocks. A journal
/// holds all three, so playing it to a copy of the state brings that copy to the same point.
#[derive(Clone)]
pub struct JournalEntry {
    pub input: PendingInput,
    pub watermark: Watermark,
    pub at: Time,
    /// Whether the step ended before all the timers that were due had fired.
    pub is_unfinished: bool,
}
