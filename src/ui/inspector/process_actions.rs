//! The moves with which the user drives plain processes by hand: recording a state, sending a
//! message and delivering one. Each kind of move gets a row of buttons.

use yew::prelude::*;

use crate::protocol::Subject;
use crate::run::processes::action_of;
use crate::snapshots::view::facts;
use crate::snapshots::{ProcessMove, ProcessNetwork};
use crate::ui::message::RunChange;
use crate::ui::view::PageView;
use crate::ui::widgets::controls::undo_button;

/// To reach a move beyond this many in a row, the user selects its process or channel.
const BUTTONS_MAX: usize = 12;

pub fn view(view: &PageView<'_>, network: &ProcessNetwork, subject: Subject) -> Html {
    let moves = facts::moves(network, subject);
    let rows = moves.chunk_by(|(one, _), (next, _)| verb(network, one) == verb(network, next));
    html! {
        <>
            <div>{for rows.map(|moves| row(view, network, moves))}</div>
            if view.player.draft().can_undo() {
                <div class="buttons">{undo_button(view, "Take back the last move")}</div>
            }
        </>
    }
}

fn verb(network: &ProcessNetwork, process_move: &ProcessMove) -> &'static str {
    match process_move {
        ProcessMove::Record(_) if network.has_markers() => "Start at",
        ProcessMove::Record(_) => "Record",
        ProcessMove::Send(..) => "Send",
        ProcessMove::Deliver(..) => "Deliver",
    }
}

/// Draws some moves of one kind, each of which comes with its label.
fn row(view: &PageView<'_>, network: &ProcessNetwork, moves: &[(ProcessMove, String)]) -> Html {
    let (first, _) = &moves[0];
    let verb = verb(network, first);
    let button = |(process_move, label): &(ProcessMove, String)| {
        let onclick = view.on(RunChange::Act(action_of(*process_move, &network.system)));
        html! {
            <button class="button" aria-label={format!("{verb} {label}")}
                disabled={view.player.is_stale()} {onclick}>
                {label}
            </button>
        }
    };
    html! {
        <div key={verb} class="moves">
            <span>{verb}</span>
            <div>
                {for moves.iter().take(BUTTONS_MAX).map(button)}
                if moves.len() > BUTTONS_MAX {
                    <span>{"Select a process for more."}</span>
                }
            </div>
        </div>
    }
}
