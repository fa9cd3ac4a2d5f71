//! The facts of a task, of one of its channels, and of one of its windows.

use super::sheet::FactSheet;
use crate::base::error::comma_list;
use crate::base::units::{counted, percent, thousands};
use crate::engine::wording::capitalised;
use crate::flink::checkpoint::Handling;
use crate::flink::runtime::task::HeadOperator;
use crate::flink::runtime::{Job, PendingTimer, Task, waiting};
use crate::flink::slowdown::JobComponent;
use crate::flink::state::Ownership;
use crate::flink::time::{EventTime, Window};
use crate::flink::view::names::{Names, slowdown_words};
use crate::flink::view::notes::time::still_waiting;
use crate::protocol::{Facts, Subject, Subtask};
use crate::sim::{Duration, Time};

/// Of any further inputs, only the one that holds the rest back is listed.
const INPUTS_LISTED: usize = 4;
const KEY_GROUP_RANGES_LISTED: usize = 4;

pub(super) fn of_task(job: &Job, task: &Task, now: Time) -> Facts {
    let names = Names(job.plan());
    let subtask = task.subtask();
    let title = format!(
        "{} · {}",
        job.plan().graph.vertex(subtask.vertex).title,
        names.task_name(subtask)
    );

    let mut sheet = FactSheet::new(Subject::Task(subtask), title);
    add_head(&mut sheet, job, task);
    sheet.add("Rows", row_counts(task));
    sheet.add("Busy, backpressured", time_shares(job, task, now));
    add_watermarks(&mut sheet, job, task);
    if let Some(progress) = checkpoint_progress(job, task, now) {
        sheet.add("Checkpoint", progress);
    }
    if let Some(timer) = waiting::pending_timer(job.execution_graph(), task) {
        sheet.tell(still_waiting(&timer, names));
    }
    sheet.finish()
}

/// The lines that only a stateful operator or a sink has.
fn add_head(sheet: &mut FactSheet, job: &Job, task: &Task) {
    match task.head() {
        HeadOperator::Keyed { operator, state } => {
            if operator.layout().has_keys()
                && matches!(job.plan().ownership, Ownership::KeyGroups(_))
            {
                sheet.add_list("Key groups", key_group_ranges(job, task.subtask()));
            }
            let noun = if operator.logic().window_assigner().is_some() {
                "window"
            } else {
                "key"
            };
            let namespaces = counted(state.namespace_count() as u64, noun);
            let timers = counted(state.timers().count() as u64, "timer");
            sheet.add("State", format!("{namespaces}, {timers}"));
        }
        HeadOperator::Sink(writer) => sheet.add("Kind", writer.sink().kind()),
        HeadOperator::Source { .. } | HeadOperator::Relay => {}
    }
}

fn key_group_ranges(job: &Job, subtask: Subtask) -> String {
    let ranges = job
        .execution_graph()
        .placement()
        .owners(subtask.vertex)
        .runs();
    let own = ranges
        .iter()
        .filter(|(_, owner)| *owner == subtask.index)
        .take(KEY_GROUP_RANGES_LISTED);
    comma_list(own.map(|(range, _)| format!("{}–{}", range.start(), range.end())))
}

fn row_counts(task: &Task) -> String {
    let metrics = task.metrics();
    let mut counts = format!("{} in", thousands(metrics.rows_in()));
    if !task.outputs().is_empty() {
        counts += &format!(", {} out", thousands(metrics.rows_out()));
    }
    if metrics.late_rows() > 0 {
        counts += &format!(", {} late", thousands(metrics.late_rows()));
    }
    counts
}

fn time_shares(job: &Job, task: &Task, now: Time) -> String {
    let share = |spent: Duration| percent(spent.ratio(now - task.up_since()).min(1.0));
    let busy = task.work_clock().busy_time(now);
    let backpressured = job
        .execution_graph()
        .network()
        .backpressured_time(task.id(), now);
    format!("{}, {}", share(busy), share(backpressured))
}

/// The task's watermark, and those of the inputs that it is the least of.
fn add_watermarks(sheet: &mut FactSheet, job: &Job, task: &Task) {
    let names = Names(job.plan());
    let has_watermarks = job
        .plan()
        .graph
        .sources()
        .any(|(_, source)| source.watermark.is_some());
    match task.watermark().time {
        EventTime::END => sheet.add("Watermark", "end of input"),
        time if has_watermarks => sheet.add("Watermark", names.clock(time)),
        _ => {}
    }

    let network = job.execution_graph().network();
    let senders = task
        .inputs()
        .iter()
        .map(|&input| names.task_name(network[input].sender().subtask));
    let partitions = task
        .splits()
        .iter()
        .map(|split| format!("partition {}", split.partition()));
    let inputs: Vec<String> = senders.chain(partitions).collect();
    if !has_watermarks || inputs.len() < 2 {
        return;
    }
    for (input, name) in inputs.iter().enumerate() {
        if input < INPUTS_LISTED || task.watermark_valve().held_by() == Some(input) {
            sheet.add(&format!("◇ {name}"), input_watermark(task, input, names));
        }
    }
}

fn input_watermark(task: &Task, input: usize, names: Names<'_>) -> String {
    let valve = task.watermark_valve();
    let time = names.clock(valve.input(input).time);
    if valve.is_input_idle(input) {
        format!("{time}, idle")
    } else if valve.held_by() == Some(input) {
        format!("{time}, holds the rest back")
    } else {
        time
    }
}

/// `None` for a task that has had nothing to do with checkpoints, and is not going to.
fn checkpoint_progress(job: &Job, task: &Task, now: Time) -> Option<String> {
    if let Some(alignment) = task.checkpointer().handler().alignment() {
        let verb = if alignment.handling == Handling::Record {
            "recording"
        } else {
            "waiting"
        };
        return Some(format!(
            "{}: {verb} for {}",
            alignment.barrier.id,
            now - alignment.began
        ));
    }
    if let Some((id, size)) = task.checkpointer().latest_snapshot() {
        return Some(format!("{id}: saved {size}"));
    }
    if let Some(id) = task.restored_from() {
        return Some(format!("{id}: restored"));
    }
    job.plan()
        .checkpoints
        .interval
        .map(|_| "nothing saved yet".into())
}

pub(super) fn of_channel(job: &Job, from: Subtask, to: Subtask, now: Time) -> Option<Facts> {
    let names = Names(job.plan());
    let graph = job.execution_graph();
    let receiver = graph.find(to)?;
    let channels = receiver
        .inputs()
        .iter()
        .map(|&index| &graph.network()[index]);
    let (input, channel) = channels
        .enumerate()
        .find(|(_, channel)| channel.sender().subtask == from)?;

    let latency = match slowdown_words(channel.slowdown()) {
        Some(slowdown) => format!("{}, {slowdown}", channel.latency()),
        None => channel.latency().to_string(),
    };
    let rows_sent: usize = channel
        .sent()
        .iter()
        .map(|message| message.payload.rows())
        .sum();
    let rows_arrived = channel.rows_arrived(now);

    let name = names.part_name(JobComponent::Channel(from, to));
    let mut sheet = FactSheet::new(
        Subject::Channel(from, to),
        capitalised(name.trim_start_matches("the ")),
    );
    sheet.add(
        "Exchange",
        graph
            .placement()
            .exchange(&job.plan().graph, channel.edge())
            .name(),
    );
    sheet.add("Latency", latency);
    sheet.add("Credits free", channel.credits().to_string());
    sheet.add(
        "Waiting for credit",
        counted(channel.backlog().len() as u64, "message"),
    );
    sheet.add(
        "On their way",
        counted((rows_sent - rows_arrived) as u64, "row"),
    );
    sheet.add("Arrived, unread", counted(rows_arrived as u64, "row"));
    sheet.add("Watermark", input_watermark(receiver, input, names));
    Some(sheet.finish())
}

/// The watermark is that of `subtask`, but the keys are counted over all the operator's subtasks.
pub(super) fn of_window(job: &Job, subtask: Subtask, window: Window) -> Option<Facts> {
    let names = Names(job.plan());
    let graph = job.execution_graph();
    let task = graph.find(subtask)?;
    let watermark = task.watermark().time;
    let is_open = watermark < window.last();

    let states = graph
        .subtasks(subtask.vertex)
        .iter()
        .filter_map(Task::keyed_state);
    let namespaces = states.flat_map(|state| state.namespaces());
    let keys = namespaces
        .filter(|(namespace, _)| namespace.window() == Some(window))
        .count();
    let state = if is_open || keys > 0 {
        counted(keys as u64, "key")
    } else {
        "fired, and gone".into()
    };

    let mut sheet = FactSheet::new(
        Subject::Window(subtask, window.into()),
        format!("Window {}", names.span(window)),
    );
    sheet.add("Fires at", names.clock(window.last()));
    sheet.add("Watermark", names.clock(watermark));
    sheet.add("State", state);
    if is_open && let Some(holdup) = waiting::holdup(graph, task) {
        let timer = PendingTimer {
            task: subtask,
            needs: window.last(),
            window: Some(window),
            watermark,
            holdup,
        };
        sheet.tell(still_waiting(&timer, names));
    }
    Some(sheet.finish())
}
