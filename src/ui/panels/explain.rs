//! The physical plan in the lower panel: as the text of `EXPLAIN`, and as the list of the versions
//! that adaptive query execution has made of it.

use yew::prelude::*;

use crate::host::LoadedRun;
use crate::plan::ExplainMode;
use crate::protocol::{Note, StageId, Tone};
use crate::run::{Run, World};
use crate::sim::Time;
use crate::spark::Execution;
use crate::spark::physical::PhysicalOp;
use crate::ui::message::PageMessage;
use crate::ui::view::PageView;

const MODES: [(ExplainMode, &str); 4] = [
    (ExplainMode::Simple, "simple"),
    (ExplainMode::Extended, "extended"),
    (ExplainMode::Cost, "cost"),
    (ExplainMode::Formatted, "formatted"),
];

fn chosen_mode(view: &PageView<'_>) -> ExplainMode {
    view.focus.explain.unwrap_or(ExplainMode::Simple)
}

pub fn text(view: &PageView<'_>, execution: &Execution) -> Html {
    html! { <pre class="explain">{execution.explain(chosen_mode(view))}</pre> }
}

pub fn mode_switch(view: &PageView<'_>) -> Html {
    let button = |(mode, name): (ExplainMode, &'static str)| {
        html! {
            <button aria-pressed={(mode == chosen_mode(view)).to_string()}
                onclick={view.on(PageMessage::Explain(mode))}>
                {name}
            </button>
        }
    };
    html! {
        <div class="segments" role="group" aria-label="Mode of EXPLAIN">
            {for MODES.map(button)}
        </div>
    }
}

/// One version of the plan, as the list shows it.
struct VersionEntry {
    /// Versions count from 1.
    number: usize,
    since: Time,
    changes: String,
}

/// Lists every version that the lookahead has seen, with what led to it. A click moves the playhead
/// to the version's first moment.
pub fn versions(view: &PageView<'_>, loaded: &LoadedRun, current: &Execution) -> Html {
    let furthest = loaded.timeline.furthest();
    let World::Batch(execution) = &furthest.world else {
        return Html::default();
    };
    let current_number = current.versions.len();
    let item = |entry: VersionEntry| {
        let since_ms = entry.since.millis();
        html! {
            <li class={(entry.number > current_number).then_some("to-come")}>
                <button aria-current={(entry.number == current_number).to_string()}
                    onclick={view.on(PageMessage::ShowPlanVersion { since_ms })}>
                    <strong>{format!("Version {}", entry.number)}</strong>
                    <time>{entry.since.to_string()}</time>
                    <span>{entry.changes}</span>
                </button>
            </li>
        }
    };
    let entries = version_entries(furthest, execution);
    html! { <ol class="versions">{for entries.into_iter().map(item)}</ol> }
}

/// Describes each version by the decisions that were logged at its moment, and by the stages that
/// no earlier version had.
fn version_entries(run: &Run, execution: &Execution) -> Vec<VersionEntry> {
    let is_cause = |note: &Note| note.tone == Tone::Decision || note.mark.is_some();
    let causes: Vec<Note> = run.notes_since(0).filter(is_cause).collect();

    let mut entries = Vec::new();
    let mut started: Vec<StageId> = Vec::new();
    for (number, version) in (1..).zip(execution.versions.iter()) {
        let at_this_moment = causes.iter().filter(|note| note.at == version.since);
        let mut changes: Vec<String> = at_this_moment.map(|note| note.title.clone()).collect();

        let mut new_stages = Vec::new();
        for node in version.plan.nodes() {
            if let PhysicalOp::Stage { id, .. } = node.op
                && !started.contains(&id)
            {
                changes.push(format!("Stage {id} starts."));
                new_stages.push(id);
            }
        }
        started.extend(new_stages);
        changes.dedup();

        let changes = match number {
            1 => "Planned from estimates alone.".into(),
            _ => changes.join(" "),
        };
        entries.push(VersionEntry {
            number,
            since: version.since,
            changes,
        });
    }
    entries
}
