//! What the inspector offers for a batch query: slowing a stage down, and the planner's reasons for
//! a join's algorithm.

use std::num::NonZeroU32;

use yew::prelude::*;

use crate::protocol::{Note, StageId, Subject, Tone};
use crate::spark::Execution;
use crate::ui::message::{PageMessage, RunChange};
use crate::ui::view::PageView;
use crate::ui::widgets::controls::undo_button;
use crate::ui::widgets::text::unbroken;

const SLOWDOWNS: [NonZeroU32; 2] = [NonZeroU32::new(3).unwrap(), NonZeroU32::new(10).unwrap()];

pub fn of_stage(view: &PageView<'_>, execution: &Execution, stage: StageId) -> Html {
    let has_ended = execution.stages[stage.index()].tasks_in_phase() == 0;
    let when = if has_ended {
        "from its start"
    } else {
        "from this moment"
    };
    let button = |factor: NonZeroU32| {
        let disabled = view.player.is_stale() || execution.slowed_by(stage) == factor.get();
        let title = format!("Make the work of stage {stage} take {factor} times as long, {when}");
        let onclick = view.on(RunChange::SlowStage { stage, factor });
        html! {
            <button class="button danger" {disabled} {title} {onclick}>
                {format!("Slow {factor}×")}
            </button>
        }
    };
    html! {
        <div class="buttons">
            {for SLOWDOWNS.map(button)}
            {undo_button(view, "Take back the last slowing")}
        </div>
    }
}

/// Lists the algorithms that the planner considered. The list is folded away until the join is
/// selected, so that the log stays in sight.
pub fn of_join(view: &PageView<'_>, join: Subject, considered: &[Note]) -> Html {
    if view.focus.selected != Some(join) {
        let onclick = view.on(PageMessage::Select(Some(join)));
        return html! { <button class="link more" {onclick}>{"Why this algorithm? ›"}</button> };
    }
    html! {
        <>
            <h2>{"Algorithms, as they are tried"}</h2>
            <ol class="considered">{for considered.iter().map(algorithm)}</ol>
        </>
    }
}

fn algorithm(note: &Note) -> Html {
    let outcome = if note.tone == Tone::Decision {
        "✓ chosen"
    } else {
        "lost"
    };
    html! {
        <li class={note.tone.name()}>
            <strong>{&note.title}<span>{outcome}</span></strong>
            {unbroken(&note.why)}
        </li>
    }
}
