//! The physical plan in the lower panel: as the text of `EXPLAIN`, and as the list of its versions.

use std::rc::Rc;

use yew::prelude::*;

use super::view::{PageMessage, PageView};
use crate::host::player::LoadedRun;
use crate::plan::ExplainMode;
use crate::protocol::{Note, StageId, Tone};
use crate::run::World;
use crate::sim::Time;
use crate::spark::Execution;
use crate::spark::physical::{Physical, PhysicalOp};

const MODES: [(ExplainMode, &str); 4] = [
    (ExplainMode::Simple, "simple"),
    (ExplainMode::Extended, "extended"),
    (ExplainMode::Cost, "cost"),
    (ExplainMode::Formatted, "formatted"),
];

fn mode(view: &PageView<'_>) -> ExplainMode {
    view.focus.explain.unwrap_or(ExplainMode::Simple)
}

pub fn text(view: &PageView<'_>, execution: &Execution) -> Html {
    html! { <pre class="explain">{execution.explain(mode(view))}</pre> }
}

pub fn mode_switch(view: &PageView<'_>) -> Html {
    let option = |&(option, name): &(ExplainMode, &'static str)| {
        html! {
            <button aria-pressed={(option == mode(view)).to_string()} onclick={view.on(PageMessage::Explain(option))}>{name}</button>
        }
    };
    html! { <div class="segments" role="group" aria-label="Mode of EXPLAIN">{for MODES.iter().map(option)}</div> }
}

/// Every version that the lookahead has seen, with what made it. A click moves the playhead to its
/// first moment.
pub fn versions(view: &PageView<'_>, loaded: &LoadedRun, current: &Execution) -> Html {
    let furthest = loaded.timeline.furthest();
    let World::Batch(execution) = &furthest.world else {
        return Html::default();
    };
    let is_cause = |note: &Note| note.tone == Tone::Decision || note.mark.is_some();
    let causes: Vec<Note> = furthest.notes_since(0).filter(is_cause).collect();
    let mut started = Vec::new();
    let entry = |(number, (since, plan)): (usize, (Time, &Rc<Physical>))| {
        let new: Vec<StageId> = stages_in(plan)
            .filter(|stage| !started.contains(stage))
            .collect();
        let titles = causes
            .iter()
            .filter(|note| note.at == since)
            .map(|note| note.title.clone());
        let mut changes: Vec<String> = titles
            .chain(new.iter().map(|stage| format!("Stage {stage} starts.")))
            .collect();
        changes.dedup();
        started.extend(new);
        let words = if number == 1 {
            "Planned from estimates alone.".into()
        } else {
            changes.join(" ")
        };
        let reached = current.versions.len();
        html! {
            <li class={(number > reached).then_some("to-come")}>
                <button aria-current={(number == reached).to_string()} onclick={view.on(PageMessage::ShowVersion(since.millis()))}>
                    <strong>{format!("Version {number}")}</strong><time>{since.to_string()}</time><span>{words}</span>
                </button>
            </li>
        }
    };
    let versions = (1..).zip(
        execution
            .versions
            .iter()
            .map(|version| (version.since, &version.plan)),
    );
    html! { <ol class="versions">{for versions.map(entry)}</ol> }
}

fn stages_in(plan: &Rc<Physical>) -> impl Iterator<Item = StageId> {
    plan.nodes().filter_map(|node| {
        if let PhysicalOp::Stage { id, .. } = node.op {
            Some(id)
        } else {
            None
        }
    })
}
