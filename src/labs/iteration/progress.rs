//! Lets event time pass through a loop.
//!
//! A watermark promises that no older row will follow. The head of a loop cannot promise that while
//! an older row may still come back to it. So it holds its watermarks, and the end of its input,
//! until no row is left inside. Real engines find that moment by counting rows in and out, as
//! Naiad's progress tracking does. Here the simulator just looks.

use crate::flink::network::{StreamElement, TaskId};
use crate::flink::runtime::{Environment, ExecutionGraph, PendingInput, Task};
use crate::flink::time::{EventTime, Watermark};
use crate::labs::planner::Loop;

/// The rows that have entered a loop and not yet left it.
pub fn rows_circling(cycle: &Loop, graph: &ExecutionGraph) -> u64 {
    let mut rows = 0;
    for task in cycle
        .members
        .iter()
        .flat_map(|vertex| graph.subtasks(*vertex))
    {
        let is_head = task.subtask().vertex == cycle.head;
        let inner_inputs = if is_head {
            task.input_gate().back_edges()
        } else {
            task.inputs()
        };
        rows += inner_inputs
            .iter()
            .map(|&input| graph.network()[input].rows_in_flight())
            .sum::<u64>();
        rows += task
            .mailbox()
            .unhandled_rows()
            .map(|(_, changes)| changes.len() as u64)
            .sum::<u64>();
        rows += task.mailbox().restored_rows();
    }
    rows
}

/// Has each subtask of a loop's head pass on what it has been holding back, if the loop is empty.
pub(super) fn release_watermark(cycle: &Loop, graph: &mut ExecutionGraph, env: &mut Environment) {
    let heads = graph.subtasks(cycle.head);
    let time = LoopTime::of(heads);
    let due: Vec<(TaskId, StreamElement)> = heads
        .iter()
        .filter_map(|head| Some((head.id(), time.news_for(head)?)))
        .collect();
    if due.is_empty() || rows_circling(cycle, graph) > 0 {
        return;
    }
    for (head, element) in due {
        graph.task_mut(head).post(PendingInput::Emit(element), env);
    }
}

/// How far the input of a whole loop has come. A row that enters by one subtask of the head can
/// come back to another, so all of them have to go by the slowest.
#[derive(Clone, Copy)]
struct LoopTime {
    watermark: EventTime,
    is_idle: bool,
}

impl LoopTime {
    /// Combines the heads' watermarks as a valve combines those of its channels.
    fn of(heads: &[Task]) -> LoopTime {
        let time_of = |head: &Task| head.watermark().time;
        let open = heads.iter().filter(|head| time_of(head) != EventTime::END);
        let awake = open
            .clone()
            .filter(|head| !head.input_gate().valve().is_idle());
        if let Some(least) = awake.map(time_of).min() {
            return LoopTime {
                watermark: least,
                is_idle: false,
            };
        }
        match open.map(time_of).max() {
            // With nothing left to wait for, what any of them has been promised holds.
            Some(greatest) => LoopTime {
                watermark: greatest,
                is_idle: true,
            },
            None => LoopTime {
                watermark: EventTime::END,
                is_idle: false,
            },
        }
    }

    /// The next thing that a head has to tell its receivers. It has to wake them before a
    /// watermark, and may go idle only after its last.
    fn news_for(self, head: &Task) -> Option<StreamElement> {
        if !head.is_running() || head.mailbox().has_control_message() {
            return None;
        }
        let chain = head.chain();
        if chain.has_sent_idle() && !self.is_idle {
            Some(StreamElement::Idle(false))
        } else if chain.sent_watermark() < self.watermark {
            Some(StreamElement::Watermark(Watermark {
                time: self.watermark,
                set_by: None,
            }))
        } else if self.is_idle && !chain.has_sent_idle() {
            Some(StreamElement::Idle(true))
        } else {
            None
        }
    }
}
