//! What can be done to the selected task, channel or coordinator of a stream, at the playhead.

use std::num::NonZeroU32;

use web_sys::HtmlInputElement;
use yew::prelude::*;

use super::inspector::undo;
use super::view::{PageMessage, PageView};
use crate::flink::connectors::Source;
use crate::flink::runtime::{Job, JobComponent, JobStatus, Slowdown, Task, TaskRole};
use crate::flink::view::tables::examples;
use crate::protocol::Subject;
use crate::run::{COORDINATOR, STORAGE};
use crate::scenario::Action;
use crate::sim::Time;

const STORAGE_SLOWING: NonZeroU32 = NonZeroU32::new(50).unwrap();
const CHANNEL_SLOWING: NonZeroU32 = NonZeroU32::new(5).unwrap();

pub fn view(view: &PageView<'_>, job: &Job, subject: Subject) -> Html {
    // A run that has stopped with its job still up goes on when something is done to it.
    let disabled = matches!(
        job.status,
        JobStatus::Finished | JobStatus::Down { until: Time::NEVER }
    ) || view.player.is_stale();
    let button = |class: &'static str, words: String, title: String, action: Action| {
        html! {
            <button class={classes!("button", class)} {disabled} {title} onclick={view.on(PageMessage::Act(action))}>{words}</button>
        }
    };
    let speeds = |target: String, drag: Slowdown, factor: NonZeroU32| match drag {
        Slowdown::NONE => html! {
            <>
                {button("", "Slow".into(), format!("Make {target} take {factor} times as long"), Action::Slow { at_ms: 0, target: target.clone(), factor })}
                {button("", "Stall".into(), format!("Stop {target} until it is resumed"), Action::Stall { at_ms: 0, target })}
            </>
        },
        _ => button(
            "",
            "Resume".into(),
            format!("Bring {target} back to its usual speed"),
            Action::Resume { at_ms: 0, target },
        ),
    };
    let (name, deployment) = (|task| job.blueprint.task_name(task), &job.deployment);
    let (buttons, forms) = match subject {
        Subject::Task(subtask) if let Some(task) = deployment.find(subtask) => {
            let (target, wider) = (name(subtask), deployment.layout.parallelism + 1);
            let factor = NonZeroU32::new(job.slowing_to_fall_behind()).unwrap_or(NonZeroU32::MIN);
            let rescale = Action::Rescale {
                at_ms: 0,
                parallelism: wider,
                savepoint: false,
            };
            let buttons = html! {
                <>
                    {button("danger", "Crash".into(), format!("Crash {target} at this moment"), Action::crash(0, Some(target.clone())))}
                    {speeds(target.clone(), task.drag, factor)}
                    if let Some((first_group, last_group)) = job.groups_to_offer(subtask) {
                        {button("", "Take keys".into(), format!("Move the key groups {first_group} to {last_group} to {target}"), Action::Move { at_ms: 0, target, first_group, last_group })}
                    }
                    if job.blueprint.check_parallelism(wider).is_ok() {
                        {button("", format!("Rescale to {wider}"), format!("Restart from the latest checkpoint with parallelism {wider}"), rescale)}
                    }
                </>
            };
            (buttons, feed(view, job, task, disabled))
        }
        Subject::Channel(from, to) => {
            let channel = deployment.channels.iter().find(|it| {
                [it.from, it.to].map(|end| deployment.tasks[end.0].subtask) == [from, to]
            });
            let drag = channel.map_or(Slowdown::NONE, |channel| channel.drag);
            (
                speeds(
                    format!("{}->{}", name(from), name(to)),
                    drag,
                    CHANNEL_SLOWING,
                ),
                Html::default(),
            )
        }
        Subject::Coordinator | Subject::Checkpoint(_) => {
            let (at_ms, parallelism) = (0, deployment.layout.parallelism);
            let plain = |words: &str, title: &str, action: Action| {
                button("", words.into(), title.into(), action)
            };
            let rescale = |parallelism: u32| {
                let title = format!(
                    "Stop with a savepoint, and start from it with parallelism {parallelism}"
                );
                let action = Action::Rescale {
                    at_ms,
                    parallelism,
                    savepoint: true,
                };
                job.blueprint
                    .check_parallelism(parallelism)
                    .map(|()| plain(&format!("Rescale to {parallelism}"), &title, action))
                    .ok()
            };
            let buttons = html! {
                <>
                    {button("danger", "Crash".into(), "Crash the coordinator at this moment".into(), Action::crash(at_ms, Some(COORDINATOR.into())))}
                    {plain("Checkpoint", "Trigger a checkpoint now", Action::Checkpoint { at_ms })}
                    {plain("Savepoint", "Take a savepoint now", Action::Savepoint { at_ms })}
                    if let Some(id) = job.coordinator.pending().last() {
                        {plain(&format!("Abort {id}"), "Give up the newest pending checkpoint", Action::AbortCheckpoint { at_ms })}
                    }
                    if !job.loses_notice {
                        {plain("Lose a notice", "The sink will not hear of the next checkpoint that completes", Action::LoseNotification { at_ms })}
                    }
                    {for [parallelism - 1, parallelism + 1].into_iter().filter_map(rescale)}
                </>
            };
            (
                buttons,
                html! { <div class="buttons"><span class="of">{"Storage"}</span>{speeds(STORAGE.into(), job.drag_of(JobComponent::Storage), STORAGE_SLOWING)}</div> },
            )
        }
        _ => return Html::default(),
    };
    html! {
        <>
            <div class="buttons">{buttons}{undo(view, "Take back the last action")}</div>
            {forms}
            if let Some(refusal) = &view.player.action_refusal { <p class="caution" role="alert">{&refusal.message}</p> }
        </>
    }
}

/// The forms for the selected source, or else for the first that stays open.
fn feed(view: &PageView<'_>, job: &Job, selected: &Task, disabled: bool) -> Html {
    fn source_of(task: &Task) -> Option<(&Task, &Source)> {
        if let TaskRole::Source(source, _) = &task.role
            && source.table.is_some()
        {
            Some((task, source))
        } else {
            None
        }
    }
    let open = || {
        job.deployment
            .tasks
            .iter()
            .filter_map(source_of)
            .find(|(_, source)| source.stays_open)
    };
    let Some((task, source)) = source_of(selected).or_else(open) else {
        return Html::default();
    };
    let partition = task
        .cursors()
        .first()
        .map(|cursor| cursor.partition as u32)
        .filter(|_| task.subtask == selected.subtask);
    let place = partition.map_or(source.name().into(), |number| {
        job.blueprint
            .partition_name(task.subtask.vertex, number as usize)
    });
    let (row, time) = examples(job, source, task.watermark.time);
    let time = Some(time).filter(|_| source.watermark.is_some());
    let (table, disabled) = (source.name().to_owned(), disabled || task.is_drained);
    html! { <Feed {table} {partition} {place} {row} {time} {disabled} send={view.send.clone()} /> }
}

#[derive(Properties, PartialEq)]
struct FeedProps {
    table: String,
    partition: Option<u32>,
    place: String,
    /// Examples.
    row: String,
    time: Option<String>,
    disabled: bool,
    send: Callback<PageMessage>,
}

/// Its own component, so that what is typed into it outlasts the frames of the run.
#[component]
fn Feed(props: &FeedProps) -> Html {
    let (row_field, time_field, partition, disabled) = (
        use_node_ref(),
        use_node_ref(),
        props.partition,
        props.disabled,
    );
    let form = |field: &NodeRef,
                label: &'static str,
                example: &str,
                words: &'static str,
                action: fn(String, Option<u32>, String) -> Action| {
        let (input, table) = (field.clone(), props.table.clone());
        let onsubmit = props.send.reform(move |event: SubmitEvent| {
            event.prevent_default();
            PageMessage::Act(action(
                table.clone(),
                partition,
                input
                    .cast::<HtmlInputElement>()
                    .map(|it| it.value())
                    .unwrap_or_default(),
            ))
        });
        html! {
            <form {onsubmit}>
                <input ref={field.clone()} aria-label={label} placeholder={example.to_owned()} spellcheck="false" required=true />
                <button class="button" {disabled}>{words}</button>
            </form>
        }
    };
    let close = Action::Close {
        at_ms: 0,
        table: props.table.clone(),
        partition,
    };
    html! {
        <div class="feed">
            <h2>
                {format!("Feed {}", props.place)}
                <button class="link" {disabled} title="End it, which fires every window that waits for it"
                    onclick={props.send.reform(move |_| PageMessage::Act(close.clone()))}>{"Close"}</button>
            </h2>
            {form(&row_field, "A row to add", &props.row, "Add row", |table, partition, row| Action::AddRow { at_ms: 0, table, partition, row })}
            if let Some(time) = &props.time {
                {form(&time_field, "A watermark to send", time, "Watermark", |table, partition, time| Action::Watermark { at_ms: 0, table, partition, time })}
            }
        </div>
    }
}
