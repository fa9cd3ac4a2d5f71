//! Why a window has not fired.
//!
//! A task's watermark is the least of its inputs'. So when a timer is overdue, some one input is to
//! blame, and at that input's sender some one input again. Following them upstream ends at the
//! cause: usually a partition that has had no newer row. An engineer does the same in Flink's web
//! UI, by comparing each subtask's `currentInputWatermark`.

use super::execution_graph::ExecutionGraph;
use super::task::{HeadOperator, Task};
use crate::flink::connectors::source::{Source, SourceReader};
use crate::flink::slowdown::{JobComponent, Slowdown};
use crate::flink::state::TimeDomain;
use crate::flink::time::{Clock, EventTime, Window};
use crate::protocol::Subtask;

/// A task's earliest timer, and why its clock has not got there.
#[derive(Clone, Debug)]
pub struct PendingTimer {
    pub task: Subtask,
    /// The time that the clock has to reach.
    pub needs: EventTime,
    pub window: Option<Window>,
    pub watermark: EventTime,
    pub holdup: Holdup,
}

/// What keeps a task's clock from moving on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Holdup {
    /// The timer goes by the machine's clock, and its time has simply not come.
    ProcessingTime,
    /// The timer is for the end of the input.
    OpenInput,
    /// This task is the head of a loop that has rows going round.
    Loop(Subtask),
    Stalled(JobComponent),
    /// A newer watermark is on its way, or waits behind rows, in the channel between these two.
    InChannel(Subtask, Subtask),
    /// This source's table declares no watermark.
    NoWatermarkRule(Subtask),
    /// This subtask of a source has no partition to read.
    NoPartition(Subtask),
    /// This is the partition with the least watermark.
    Partition {
        task: Subtask,
        partition: usize,
        watermark: EventTime,
        /// Whether another partition is ahead of it.
        is_behind: bool,
    },
    /// This source has a newer watermark, and sends it at the end of the period.
    Period(Subtask),
}

/// The earliest of a task's timers that will emit rows, if it has any.
pub fn pending_timer(graph: &ExecutionGraph, task: &Task) -> Option<PendingTimer> {
    let HeadOperator::Keyed { operator, state } = task.head() else {
        return None;
    };
    let emitting = state.timers().iter().filter(|(domain, time, namespace)| {
        *domain == TimeDomain::Operator
            && state
                .get(namespace)
                .is_none_or(|entries| operator.logic().timer_emits(*time, namespace, &entries))
    });
    let (_, needs, namespace) = emitting.min_by_key(|(_, time, _)| *time)?;
    let holdup = match operator.clock() {
        _ if needs == EventTime::END => Holdup::OpenInput,
        Some(Clock::Processing) => Holdup::ProcessingTime,
        Some(Clock::Event) | None => holdup(graph, task)?,
    };
    Some(PendingTimer {
        task: task.subtask(),
        needs,
        window: namespace.window(),
        watermark: task.watermark().time,
        holdup,
    })
}

/// Follows a task's least watermark upstream, to where it is stuck. `None` if its input has ended.
pub fn holdup(graph: &ExecutionGraph, start: &Task) -> Option<Holdup> {
    let mut task = start;
    // Whether some task on the way has another input that is further on.
    let mut is_behind = false;
    loop {
        let valve = task.watermark_valve();
        let slowest = valve.slowest()?;
        is_behind |= valve.held_by().is_some();
        if task.work_clock().slowdown() == Slowdown::Stalled {
            return Some(Holdup::Stalled(JobComponent::Task(task.subtask())));
        }

        let sent = task.chain().sent_watermark();
        if task.input_gate().has_back_edges() && sent < task.watermark().time {
            // The subtasks of a loop's head all go by the least of their watermarks.
            let heads = graph.subtasks(task.subtask().vertex).iter();
            let awake = heads.filter(|head| !head.watermark_valve().is_idle());
            match awake.min_by_key(|head| head.watermark().time) {
                Some(head) if head.watermark().time <= sent => task = head,
                _ => return Some(Holdup::Loop(task.subtask())),
            }
            is_behind = true;
            continue;
        }

        if let HeadOperator::Source { source, reader } = task.head() {
            return Some(holdup_in_source(
                task.subtask(),
                source,
                reader,
                slowest,
                is_behind,
            ));
        }
        let channel = &graph.network()[task.inputs()[slowest]];
        let sender = graph.task(channel.sender().task);
        if channel.slowdown() == Slowdown::Stalled {
            return Some(Holdup::Stalled(JobComponent::Channel(
                sender.subtask(),
                task.subtask(),
            )));
        }
        if sender.chain().sent_watermark() > valve.input(slowest).time {
            return Some(Holdup::InChannel(sender.subtask(), task.subtask()));
        }
        task = sender;
    }
}

fn holdup_in_source(
    task: Subtask,
    source: &Source,
    reader: &SourceReader,
    slowest: usize,
    is_behind: bool,
) -> Holdup {
    if source.watermark.is_none() {
        return Holdup::NoWatermarkRule(task);
    }
    let Some(split) = reader.splits().get(slowest) else {
        return Holdup::NoPartition(task);
    };
    if split.slowdown() == Slowdown::Stalled {
        return Holdup::Stalled(JobComponent::Partition(task.vertex, split.partition()));
    }
    if reader.valve().output().time > reader.announced().time {
        return Holdup::Period(task);
    }
    Holdup::Partition {
        task,
        partition: split.partition(),
        watermark: reader.valve().input(slowest).time,
        is_behind,
    }
}
