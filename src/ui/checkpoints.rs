//! The lower panel's views of how a job is doing: its load and latency, and its checkpoints'
//! history, files and cuts.

use std::rc::Rc;

use yew::prelude::*;

use super::picture;
use super::tables::{ROWS_SHOWN_MAX, table};
use super::view::{PageMessage, PageView};
use crate::base::units::counted;
use crate::engine::wording::capitalised;
use crate::flink::checkpoint::{CheckpointStats, CheckpointStatus, SubtaskState};
use crate::flink::graph::JobPlan;
use crate::flink::runtime::Job;
use crate::flink::view::checkpoint_facts;
use crate::flink::view::history::stream_space_time;
use crate::flink::view::latency::latency_chart;
use crate::protocol::{CheckpointId, Subject};
use crate::scenario::LowerTab;
use crate::sim::Time;

pub fn view(view: &PageView<'_>, job: &Job, tab: LowerTab) -> Html {
    let (now, empty) = (
        view.player.now(),
        |text: &str| html! { <p class="empty">{text.to_owned()}</p> },
    );
    match (tab, checkpoint_facts::in_focus(job, view.focus.selected)) {
        (LowerTab::SpaceTime, _) => {
            picture::view(view, &stream_space_time(job, now, view.focus.selected))
        }
        (LowerTab::Load, _) => {
            picture::view(view, &crate::flink::view::load_chart::load_chart(job, now))
        }
        (LowerTab::Latency, _) => {
            match latency_chart(job, now, Time::from_millis(view.player.horizon_ms())) {
                Some(chart) => picture::view(view, &chart),
                None => empty(
                    "No row has led straight to a change in the sink yet. What a window gives has \
                     no one row to time.",
                ),
            }
        }
        (LowerTab::Snapshot, Some(id)) => snapshot(view, job, id),
        (LowerTab::Snapshot, None) => {
            empty("No checkpoint is pending or in storage at this moment.")
        }
        _ if job.coordinator.history.len() == 0 => empty("No checkpoint has been triggered yet."),
        _ => history(view, job),
    }
}

fn history(view: &PageView<'_>, job: &Job) -> Html {
    let now = view.player.now();
    let row = |record: &CheckpointStats| {
        let subject = Some(Subject::Checkpoint(record.id));
        let tone = match record.outcome {
            CheckpointStatus::Pending => "barrier",
            CheckpointStatus::Completed(_) => "progress",
            CheckpointStatus::Aborted(..) => "trouble",
        };
        html! {
            <tr class={classes!(tone, (subject == view.focus.selected).then_some("chosen"))} onclick={view.on(PageMessage::Select(subject))}>
                <td><button class="link" aria-label={format!("Select {} {}", record.occasion.noun(), record.id)}>{record.id.to_string()}</button></td>
                {for checkpoint_facts::metrics(record, now).map(|(_, value)| html! { <td>{value}</td> })}
            </tr>
        }
    };
    let names = job
        .coordinator
        .history
        .iter()
        .take(1)
        .flat_map(|first| checkpoint_facts::metrics(first, now));
    html! {
        <table class="history">
            <thead><tr><th>{"ID"}</th>{for names.map(|(name, _)| html! { <th>{name}</th> })}</tr></thead>
            <tbody>{for job.coordinator.history.iter().rev().take(ROWS_SHOWN_MAX).map(row)}</tbody>
        </table>
    }
}

fn snapshot(view: &PageView<'_>, job: &Job, id: CheckpointId) -> Html {
    let Some(record) = job.coordinator.record(id) else {
        return Html::default();
    };
    let name = format!("{} {id}", capitalised(record.occasion.noun()));
    let Some(parts) = checkpoint_facts::parts(job, id) else {
        // A checkpoint has its files until just before it is aborted, and from when it completes.
        let last_seen = record
            .ended()
            .map_or(0, Time::millis)
            .saturating_sub(matches!(record.outcome, CheckpointStatus::Aborted(..)).into());
        return html! {
            <p class="empty">
                {format!("{name} has been deleted from storage. ")}
                <button class="link" onclick={view.on(PageMessage::Seek(last_seen))}>{"Go back to when it was there ›"}</button>
            </p>
        };
    };
    let state = match record.outcome {
        CheckpointStatus::Pending => {
            format!(
                "pending: {} of {} are in",
                record.acknowledged,
                counted(record.needed.into(), "part")
            )
        }
        _ => format!("{}, as read back from storage", record.size),
    };
    let files = Files {
        job: job.blueprint.clone(),
        id,
        parts: parts.to_vec(),
    };
    html! { <><p class="caption">{format!("{name}, {state}")}</p><Contents {files} /></> }
}

/// A checkpoint's files, equal to others as long as none has been added. Reading them again each
/// frame would be slow.
struct Files {
    job: Rc<JobPlan>,
    id: CheckpointId,
    parts: Vec<SubtaskState>,
}

impl PartialEq for Files {
    fn eq(&self, other: &Files) -> bool {
        Rc::ptr_eq(&self.job, &other.job)
            && (self.id, self.parts.len()) == (other.id, other.parts.len())
    }
}

#[derive(Properties, PartialEq)]
struct ContentsProps {
    files: Files,
}

#[component]
fn Contents(ContentsProps { files }: &ContentsProps) -> Html {
    let lines = checkpoint_facts::contents(&files.job, &files.parts, ROWS_SHOWN_MAX);
    table(
        ["Task", "Saved", "Contents"].map(String::from),
        lines.into_iter().map(|line| line.map(Some).into()),
    )
}
