//! The Checkpoints tab, which lists a job's checkpoints as Flink's web UI does, and the Snapshot
//! tab, which opens one of them and shows the state that each subtask saved.

use std::rc::Rc;

use yew::prelude::*;

use super::tabs::has_triggered_checkpoint;
use crate::base::units::counted;
use crate::engine::wording::capitalised;
use crate::flink::checkpoint::{CheckpointStats, CheckpointStatus, SubtaskState};
use crate::flink::graph::JobPlan;
use crate::flink::runtime::Job;
use crate::flink::view::{checkpoint_facts, tables};
use crate::protocol::{CheckpointId, Subject};
use crate::sim::Time;
use crate::ui::message::{PageMessage, Playback};
use crate::ui::view::PageView;
use crate::ui::widgets::controls::link_button;
use crate::ui::widgets::table::{self, ROWS_SHOWN_MAX};
use crate::ui::widgets::text::placeholder;

/// Lists the checkpoints that have been triggered so far, newest first.
pub fn history(view: &PageView<'_>, job: &Job) -> Html {
    if !has_triggered_checkpoint(job) {
        return placeholder("No checkpoint has been triggered yet.");
    }
    let history = job.checkpoints().coordinator().history();
    let mut headings = vec!["ID"];
    // Every checkpoint has the same metrics, so the first one can name them.
    if let Some(first) = history.iter().next() {
        headings.extend(checkpoint_facts::metrics(first, view.player.now()).map(|(name, _)| name));
    }
    let newest = history.iter().rev().take(ROWS_SHOWN_MAX);
    html! {
        <table class="history">
            {table::head(headings)}
            <tbody>{for newest.map(|stats| history_row(view, stats))}</tbody>
        </table>
    }
}

fn history_row(view: &PageView<'_>, stats: &CheckpointStats) -> Html {
    let subject = Some(Subject::Checkpoint(stats.id));
    let tone = match stats.status {
        CheckpointStatus::Pending => "barrier",
        CheckpointStatus::Completed(_) => "progress",
        CheckpointStatus::Aborted(..) => "trouble",
    };
    let class = classes!(tone, (subject == view.focus.selected).then_some("chosen"));
    let label = format!("Select {} {}", stats.trigger.noun(), stats.id);
    let metrics = checkpoint_facts::metrics(stats, view.player.now());
    html! {
        <tr {class} onclick={view.on(PageMessage::Select(subject))}>
            <td><button class="link" aria-label={label}>{stats.id.to_string()}</button></td>
            {for metrics.map(|(_, value)| html! { <td>{value}</td> })}
        </tr>
    }
}

/// Shows the contents of the selected checkpoint, or else of the latest one.
pub fn snapshot(view: &PageView<'_>, job: &Job) -> Html {
    let Some(id) = checkpoint_facts::in_focus(job, view.focus.selected) else {
        return placeholder("No checkpoint is pending or in storage at this moment.");
    };
    let Some(stats) = job.checkpoints().coordinator().stats(id) else {
        return Html::default();
    };
    let name = format!("{} {id}", capitalised(stats.trigger.noun()));
    let Some(parts) = checkpoint_facts::parts(job, id) else {
        return deleted(view, &name, stats);
    };
    let progress = match stats.status {
        CheckpointStatus::Pending => {
            let needed = counted(stats.needed.into(), "part");
            format!("pending: {} of {needed} are in", stats.acknowledged)
        }
        _ => format!("{}, as read back from storage", stats.size),
    };
    html! {
        <>
            <p class="caption">{format!("{name}, {progress}")}</p>
            <SnapshotTable plan={job.plan().clone()} {id} parts={parts.to_vec()} />
        </>
    }
}

/// Offers to go back to a moment at which a deleted checkpoint was still in storage.
fn deleted(view: &PageView<'_>, name: &str, stats: &CheckpointStats) -> Html {
    // A checkpoint has its files at the moment that it completes, but only until just before the
    // moment that it is aborted.
    let ended_ms = stats.ended().map_or(0, Time::millis);
    let stored_at_ms = match stats.status {
        CheckpointStatus::Aborted(..) => ended_ms.saturating_sub(1),
        _ => ended_ms,
    };
    let go_back = view.on(Playback::Seek(stored_at_ms));
    html! {
        <p class="empty">
            {format!("{name} has been deleted from storage. ")}
            {link_button("Go back to when it was there ›", go_back)}
        </p>
    }
}

#[derive(Properties)]
struct SnapshotTableProps {
    plan: Rc<JobPlan>,
    id: CheckpointId,
    parts: Vec<SubtaskState>,
}

/// Decoding a snapshot in every frame would be slow, so the table is redrawn only when another
/// subtask has added its part.
impl PartialEq for SnapshotTableProps {
    fn eq(&self, other: &SnapshotTableProps) -> bool {
        Rc::ptr_eq(&self.plan, &other.plan)
            && self.id == other.id
            && self.parts.len() == other.parts.len()
    }
}

#[component]
fn SnapshotTable(props: &SnapshotTableProps) -> Html {
    let lines = tables::snapshot_contents(&props.plan, &props.parts, ROWS_SHOWN_MAX);
    table::of_lines(["Task", "Saved", "Contents"], lines)
}
