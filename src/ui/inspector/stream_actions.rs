//! What can be done to the selected task, channel or checkpoint coordinator of a streaming job.
//!
//! The actions here all name time 0, because the player moves each one to the playhead.

use std::num::NonZeroU32;

use yew::prelude::*;

use super::source_forms;
use crate::flink::graph::Placement;
use crate::flink::runtime::{Job, JobStatus, Task};
use crate::flink::slowdown::{JobComponent, Slowdown};
use crate::flink::view::forms::slowing_to_fall_behind;
use crate::labs::{Labs, StreamRun};
use crate::protocol::{Subject, Subtask};
use crate::run::{COORDINATOR, STORAGE};
use crate::scenario::Action;
use crate::sim::Time;
use crate::ui::message::RunChange;
use crate::ui::view::PageView;
use crate::ui::widgets::controls::undo_button;

const STORAGE_SLOWDOWN: NonZeroU32 = NonZeroU32::new(50).unwrap();
const CHANNEL_SLOWDOWN: NonZeroU32 = NonZeroU32::new(5).unwrap();

pub fn view(view: &PageView<'_>, stream: &StreamRun, subject: Subject) -> Html {
    let job = stream.job();
    // A run that has stopped while its job is still up continues when something is done to it.
    let is_over = matches!(
        job.status(),
        JobStatus::Finished | JobStatus::Down { until: Time::NEVER }
    );
    let disabled = is_over || view.player.is_stale();
    let actions = ActionButtons {
        view,
        job,
        labs: stream.labs(),
        disabled,
    };
    match subject {
        Subject::Task(subtask) if let Some(task) = job.execution_graph().find(subtask) => {
            let forms = source_forms::view(view, job, task, disabled);
            layout(view, actions.of_task(task), forms)
        }
        Subject::Channel(from, to) => layout(view, actions.of_channel(from, to), Html::default()),
        Subject::Coordinator | Subject::Checkpoint(_) => {
            layout(view, actions.of_coordinator(), actions.of_storage())
        }
        _ => Html::default(),
    }
}

fn layout(view: &PageView<'_>, buttons: Html, below: Html) -> Html {
    html! {
        <>
            <div class="buttons">
                {buttons}
                {undo_button(view, "Take back the last action")}
            </div>
            {below}
            if let Some(refusal) = &view.player.action_refusal {
                <p class="caution" role="alert">{&refusal.message}</p>
            }
        </>
    }
}

/// Draws the buttons for one job.
struct ActionButtons<'a> {
    view: &'a PageView<'a>,
    job: &'a Job,
    labs: &'a Labs,
    disabled: bool,
}

impl ActionButtons<'_> {
    fn of_task(&self, task: &Task) -> Html {
        let name = self.job.plan().task_name(task.subtask());
        let factor =
            NonZeroU32::new(slowing_to_fall_behind(self.job.plan())).unwrap_or(NonZeroU32::MIN);
        html! {
            <>
                {self.crash(&name, &format!("Crash {name} at this moment"))}
                {self.change_speed(&name, task.work_clock().slowdown(), factor)}
                {self.take_key_groups(task.subtask(), &name)}
                {self.scale_up_from_checkpoint()}
            </>
        }
    }

    fn of_channel(&self, from: Subtask, to: Subtask) -> Html {
        let mut channels = self.job.execution_graph().network().channels().iter();
        let channel = channels
            .find(|channel| channel.sender().subtask == from && channel.receiver().subtask == to);
        let slowdown = channel.map_or(Slowdown::NONE, |channel| channel.slowdown());
        let plan = self.job.plan();
        let name = format!("{}->{}", plan.task_name(from), plan.task_name(to));
        self.change_speed(&name, slowdown, CHANNEL_SLOWDOWN)
    }

    fn of_coordinator(&self) -> Html {
        let checkpoint = Action::Checkpoint { at_ms: 0 };
        let savepoint = Action::Savepoint { at_ms: 0 };
        let parallelism = self.job.execution_graph().placement().job_parallelism();
        let rescales = [parallelism - 1, parallelism + 1]
            .into_iter()
            .filter_map(|parallelism| self.rescale_from_savepoint(parallelism));
        html! {
            <>
                {self.crash(COORDINATOR, "Crash the coordinator at this moment")}
                {self.button("Checkpoint", "Trigger a checkpoint now", checkpoint)}
                {self.button("Savepoint", "Take a savepoint now", savepoint)}
                {self.abort_checkpoint()}
                {self.lose_notification()}
                {for rescales}
            </>
        }
    }

    fn of_storage(&self) -> Html {
        let slowdown = self.job.external().slowdowns.of(JobComponent::Storage);
        html! {
            <div class="buttons">
                <span class="of">{"Storage"}</span>
                {self.change_speed(STORAGE, slowdown, STORAGE_SLOWDOWN)}
            </div>
        }
    }

    fn crash(&self, target: &str, title: &str) -> Html {
        let action = Action::crash(0, Some(target.into()));
        self.styled_button("button danger", "Crash", title, action)
    }

    /// Offers to slow or stall a healthy target, and to resume any other.
    fn change_speed(&self, name: &str, current: Slowdown, factor: NonZeroU32) -> Html {
        let target = || name.to_owned();
        if !matches!(current, Slowdown::NONE) {
            let title = format!("Bring {name} back to its usual speed");
            return self.button(
                "Resume",
                &title,
                Action::Resume {
                    at_ms: 0,
                    target: target(),
                },
            );
        }
        let slow = Action::Slow {
            at_ms: 0,
            target: target(),
            factor,
        };
        let stall = Action::Stall {
            at_ms: 0,
            target: target(),
        };
        html! {
            <>
                {self.button("Slow", &format!("Make {name} take {factor} times as long"), slow)}
                {self.button("Stall", &format!("Stop {name} until it is resumed"), stall)}
            </>
        }
    }

    fn take_key_groups(&self, subtask: Subtask, name: &str) -> Option<Html> {
        let (first_group, last_group) = self.labs.groups_to_offer(subtask, self.job)?;
        let title = format!("Move the key groups {first_group} to {last_group} to {name}");
        let action = Action::Move {
            at_ms: 0,
            target: name.into(),
            first_group,
            last_group,
        };
        Some(self.button("Take keys", &title, action))
    }

    fn scale_up_from_checkpoint(&self) -> Option<Html> {
        let parallelism = self.job.execution_graph().placement().job_parallelism() + 1;
        Placement::new(self.job.plan(), parallelism).ok()?;
        let title = format!("Restart from the latest checkpoint with parallelism {parallelism}");
        let action = Action::Rescale {
            at_ms: 0,
            parallelism,
            savepoint: false,
        };
        Some(self.button(&format!("Rescale to {parallelism}"), &title, action))
    }

    fn rescale_from_savepoint(&self, parallelism: u32) -> Option<Html> {
        Placement::new(self.job.plan(), parallelism).ok()?;
        let title =
            format!("Stop with a savepoint, and start from it with parallelism {parallelism}");
        let action = Action::Rescale {
            at_ms: 0,
            parallelism,
            savepoint: true,
        };
        Some(self.button(&format!("Rescale to {parallelism}"), &title, action))
    }

    fn abort_checkpoint(&self) -> Option<Html> {
        let id = self.job.checkpoints().coordinator().pending().last()?;
        let title = "Give up the newest pending checkpoint";
        Some(self.button(
            &format!("Abort {id}"),
            title,
            Action::AbortCheckpoint { at_ms: 0 },
        ))
    }

    fn lose_notification(&self) -> Option<Html> {
        if self.job.checkpoints().loses_next_notice() {
            return None;
        }
        let title = "The sink will not hear of the next checkpoint that completes";
        Some(self.button(
            "Lose a notice",
            title,
            Action::LoseNotification { at_ms: 0 },
        ))
    }

    fn button(&self, label: &str, title: &str, action: Action) -> Html {
        self.styled_button("button", label, title, action)
    }

    fn styled_button(&self, class: &'static str, label: &str, title: &str, action: Action) -> Html {
        let onclick = self.view.on(RunChange::Act(action));
        html! {
            <button {class} disabled={self.disabled} title={title.to_owned()} {onclick}>
                {label}
            </button>
        }
    }
}
