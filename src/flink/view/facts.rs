//! What there is to know about a streaming task, channel or row.

use super::checkpoint_facts;
use super::notes::{events, row_traces};
use super::task_cards::drag_words;
use crate::base::error::comma_list;
use crate::base::units::{counted, percent, thousands};
use crate::engine::wording::capitalised;
use crate::flink::checkpoint::Handling;
use crate::flink::runtime::{Job, JobComponent, PendingTimer, Task, TaskRole};
use crate::flink::state::Ownership;
use crate::flink::time::{EventTime, Window};
use crate::protocol::{Facts, Subject, Subtask};
use crate::sim::{Duration, Time};

/// More inputs than this are not listed, but for the one that holds the rest back.
const INPUTS_LISTED: usize = 4;

pub fn facts(job: &Job, selected: Option<Subject>, now: Time) -> Option<Facts> {
    let chosen = match selected {
        Some(Subject::Task(task)) => job
            .deployment
            .find(task)
            .map(|task| of_task(job, task, now)),
        Some(Subject::Channel(from, to)) => of_channel(job, from, to, now),
        Some(Subject::Window(task, window)) => of_window(job, task, window.into()),
        Some(Subject::Checkpoint(id)) => checkpoint_facts::of_checkpoint(job, id, now),
        Some(Subject::Coordinator) => Some(checkpoint_facts::of_coordinator(job)),
        // The selection may be of an earlier run, whose tables were other ones.
        Some(subject @ Subject::Row(row))
            if job
                .blueprint
                .graph
                .sources()
                .any(|(id, _)| id == row.source) =>
        {
            let (title, story) = (
                capitalised(&job.blueprint.row_name(row)),
                row_traces::of_row(job, row).take(40).collect(),
            );
            Some(Facts {
                subject,
                title,
                lines: Vec::new(),
                considered: Vec::new(),
                story,
            })
        }
        _ => None,
    };
    let tasks = &job.deployment.tasks;
    chosen.or_else(|| {
        Some(of_task(
            job,
            tasks
                .iter()
                .find(|task| task.state().is_some())
                .or(tasks.first())?,
            now,
        ))
    })
}

/// For every subtask of its operator.
fn of_window(job: &Job, task: Subtask, window: Window) -> Option<Facts> {
    let (blueprint, shown) = (&job.blueprint, job.deployment.find(task)?);
    let states = job.deployment.subtasks(task.vertex).filter_map(Task::state);
    let keys = states
        .flat_map(|state| state.namespaces())
        .filter(|(scope, _)| scope.window() == Some(window))
        .count();
    let is_open = shown.watermark.time < window.last();
    let lines = [
        ("Fires at", blueprint.clock(window.last())),
        ("Watermark", blueprint.clock(shown.watermark.time)),
        (
            "State",
            if is_open || keys > 0 {
                counted(keys as u64, "key")
            } else {
                "fired, and gone".into()
            },
        ),
    ];
    let wait = job
        .holdup(shown)
        .filter(|_| is_open)
        .map(|holdup| PendingTimer {
            task,
            needs: window.last(),
            window: Some(window),
            watermark: shown.watermark.time,
            holdup,
        });
    Some(Facts {
        subject: Subject::Window(task, window.into()),
        title: format!("Window {}", blueprint.span(window)),
        lines: lines
            .map(|(name, value): (&str, String)| (name.to_owned(), value))
            .into(),
        considered: Vec::new(),
        story: wait
            .iter()
            .map(|wait| events::still_waiting(wait, blueprint))
            .collect(),
    })
}

fn of_channel(job: &Job, from: Subtask, to: Subtask, now: Time) -> Option<Facts> {
    let (deployment, blueprint, receiver) =
        (&job.deployment, &job.blueprint, job.deployment.find(to)?);
    let channels = receiver
        .inputs
        .iter()
        .map(|&number| &deployment.channels[number]);
    let (input, channel) = channels
        .enumerate()
        .find(|(_, channel)| deployment.tasks[channel.from.0].subtask == from)?;
    let on_their_way = channel
        .sent
        .iter()
        .map(|message| message.payload.rows())
        .sum::<usize>()
        - channel.rows_arrived(now);
    let lines = [
        (
            "Exchange",
            deployment
                .layout
                .exchange(&blueprint.graph, channel.edge)
                .name()
                .into(),
        ),
        (
            "Latency",
            drag_words(channel.drag).map_or(channel.latency.to_string(), |drag| {
                format!("{}, {drag}", channel.latency)
            }),
        ),
        ("Credits free", channel.credits().to_string()),
        (
            "Waiting for credit",
            counted(channel.backlog.len() as u64, "message"),
        ),
        ("On their way", counted(on_their_way as u64, "row")),
        (
            "Arrived, unread",
            counted(channel.rows_arrived(now) as u64, "row"),
        ),
        ("Watermark", input_state(job, receiver, input)),
    ];
    Some(Facts {
        subject: Subject::Channel(from, to),
        title: capitalised(
            blueprint
                .part_name(JobComponent::Channel(from, to))
                .trim_start_matches("the "),
        ),
        lines: lines
            .map(|(name, value): (&str, String)| (name.to_owned(), value))
            .into(),
        considered: Vec::new(),
        story: Vec::new(),
    })
}

fn input_state(job: &Job, task: &Task, input: usize) -> String {
    let valve = task.watermarks();
    let mark = match valve.held_by() {
        _ if valve.is_input_idle(input) => ", idle",
        Some(slowest) if slowest == input => ", holds the rest back",
        _ => "",
    };
    job.blueprint.clock(valve.input(input).time) + mark
}

fn of_task(job: &Job, task: &Task, now: Time) -> Facts {
    let (blueprint, mut lines) = (&job.blueprint, Vec::new());
    let mut add = |name: &str, value: String| lines.push((name.to_owned(), value));
    match &task.role {
        TaskRole::Keyed(operator, state) => {
            if operator.layout().has_keys()
                && matches!(blueprint.ownership, Ownership::KeyGroups(_))
            {
                let runs = job
                    .deployment
                    .layout
                    .owners(task.subtask.vertex)
                    .runs()
                    .into_iter()
                    .filter(|(_, owner)| *owner == task.subtask.index);
                let runs = comma_list(
                    runs.take(4)
                        .map(|(run, _)| format!("{}–{}", run.start(), run.end())),
                );
                add(
                    "Key groups",
                    if runs.is_empty() { "none".into() } else { runs },
                );
            }
            let scopes = counted(
                state.namespace_count() as u64,
                if operator.logic().window_assigner().is_some() {
                    "window"
                } else {
                    "key"
                },
            );
            add(
                "State",
                format!(
                    "{scopes}, {}",
                    counted(state.timers().count() as u64, "timer")
                ),
            );
        }
        TaskRole::Sink(writer) => add("Kind", writer.sink.kind().into()),
        TaskRole::Source(..) | TaskRole::Relay => {}
    }
    let out = if task.outputs.is_empty() {
        String::new()
    } else {
        format!(", {} out", thousands(task.rows_out))
    };
    let late = if task.late_rows == 0 {
        String::new()
    } else {
        format!(", {} late", thousands(task.late_rows))
    };
    add("Rows", format!("{} in{out}{late}", thousands(task.rows_in)));
    let (load, lifetime) = (task.load(now), now - task.up_since);
    let share = |spent: Duration| percent(spent.ratio(lifetime).min(1.0));
    add(
        "Busy, backpressured",
        format!("{}, {}", share(load.busy), share(load.backpressured)),
    );
    let has_watermarks = blueprint
        .graph
        .sources()
        .any(|(_, source)| source.watermark.is_some());
    match task.watermark.time {
        EventTime::END => add("Watermark", "end of input".into()),
        time if has_watermarks => add("Watermark", blueprint.clock(time)),
        _ => {}
    }

    let sender = |&channel: &usize| {
        blueprint.task_name(job.deployment.tasks[job.deployment.channels[channel].from.0].subtask)
    };
    let partitions = task
        .cursors()
        .iter()
        .map(|cursor| format!("partition {}", cursor.partition));
    let inputs: Vec<String> = task.inputs.iter().map(sender).chain(partitions).collect();
    for (input, name) in inputs
        .iter()
        .enumerate()
        .filter(|_| inputs.len() > 1 && has_watermarks)
    {
        if input < INPUTS_LISTED || task.watermarks().held_by() == Some(input) {
            add(&format!("◇ {name}"), input_state(job, task, input));
        }
    }
    match (task.gate.round(), task.saved, task.restored) {
        (Some(round), ..) => {
            let verb = if round.handling == Handling::Record {
                "recording"
            } else {
                "waiting"
            };
            add(
                "Checkpoint",
                format!("{}: {verb} for {}", round.barrier.id, now - round.began),
            );
        }
        (_, Some((id, size)), _) => add("Checkpoint", format!("{id}: saved {size}")),
        (.., Some(id)) => add("Checkpoint", format!("{id}: restored")),
        _ if blueprint.checkpoints.interval.is_some() => {
            add("Checkpoint", "nothing saved yet".into())
        }
        _ => {}
    }
    let title = format!(
        "{} · {}",
        blueprint.graph.vertex(task.subtask.vertex).title,
        blueprint.task_name(task.subtask)
    );
    let story = job
        .wait_of(task)
        .map(|wait| events::still_waiting(&wait, blueprint))
        .into_iter()
        .collect();
    Facts {
        subject: Subject::Task(task.subtask),
        title,
        lines,
        considered: Vec::new(),
        story,
    }
}
