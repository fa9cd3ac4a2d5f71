//! Finds the sentences for each event in a job's log.

use super::{
    actions, checkpoints, failover, operator_events, row_traces, run_end, time, violations,
};
use crate::flink::graph::JobPlan;
use crate::flink::runtime::TraceEvent;
use crate::flink::view::extension::ViewExtension;
use crate::flink::view::names::Names;
use crate::protocol::{Moment, Note, Subject, Tone};

pub fn note(event: &TraceEvent, plan: &JobPlan, extension: &dyn ViewExtension) -> Note {
    let names = Names(plan);
    match *event {
        TraceEvent::Checkpoint(ref event) => checkpoints::note(event, names),
        TraceEvent::Fault(ref event) => failover::note(event, names),
        TraceEvent::Operator(task, ref event) => {
            operator_events::note(event, task, names, extension)
        }
        TraceEvent::Extension(ref event) => extension.event_note(event, plan),
        TraceEvent::Violated(ref violation) => violations::note(violation, names),

        TraceEvent::WindowFired {
            task,
            window,
            progress,
            rows,
        } => time::window_fired(task, window, progress, rows, names),
        TraceEvent::RowDropped(ref trace) => Tone::Trouble
            .note(
                "Row dropped.",
                row_traces::note(trace, names, extension).why,
            )
            .being(Moment::RowDropped)
            .about(Subject::Task(trace.task)),
        TraceEvent::Evicted {
            task,
            ref key,
            time,
            reach,
        } => time::evicted(task, key, time, reach, names),
        TraceEvent::Expired {
            task,
            ref key,
            others,
        } => time::expired(task, key, others, names),
        TraceEvent::WentIdle {
            task,
            partition,
            timeout,
        } => time::went_idle(task, partition, timeout, names),
        TraceEvent::Woke { task, partition } => time::woke(task, partition, names),

        TraceEvent::Fed {
            source,
            partition,
            ref addition,
        } => actions::fed(source, partition, addition, names),
        TraceEvent::SlowedDown {
            component,
            slowdown,
        } => actions::slowed_down(component, slowdown, names),
        TraceEvent::ActionMissed { at_ms, why } => actions::missed(at_ms, why, names),
        TraceEvent::LogThinned => Tone::Quiet.note(
            "The log is long.",
            "From here on it leaves out routine events.",
        ),

        TraceEvent::TimeUp {
            is_stated,
            backpressured_percent,
            bottleneck,
        } => run_end::time_up(is_stated, backpressured_percent, bottleneck, names),
        TraceEvent::LeftStalled(component) => run_end::left_stalled(component, names),
        TraceEvent::LeftUncommitted(rows) => run_end::left_uncommitted(rows, plan),
        TraceEvent::LeftWaiting(ref timer) => run_end::left_waiting(timer, names),
        TraceEvent::Stopped { rows } => run_end::stopped(rows),
        TraceEvent::Finished { rows, late_rows } => run_end::finished(rows, late_rows),
    }
}
