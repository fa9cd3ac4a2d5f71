//! The parts of the page that only plain processes have: their moves, the snapshot and the
//! reordered run.

use yew::prelude::*;

use super::inspector::undo;
use super::picture;
use super::view::{PageMessage, PageView};
use crate::protocol::{Note, Subject};
use crate::run::processes::action_of;
use crate::scenario::LowerTab;
use crate::sim::Time;
use crate::snapshots::view::event_notes::{occurrence, reordering, shortfall};
use crate::snapshots::view::{facts, history};
use crate::snapshots::{Network, ProcessMove};

/// More buttons than this in a row are left to the selection of a process or a channel.
const BUTTONS_MAX: usize = 12;

pub fn moves(view: &PageView<'_>, network: &Network, subject: Subject) -> Html {
    let all = facts::moves(network, subject);
    let verb = |chosen: &ProcessMove| match chosen {
        ProcessMove::Record(_) if network.has_markers() => "Start at",
        ProcessMove::Record(_) => "Record",
        ProcessMove::Send(..) => "Send",
        ProcessMove::Deliver(..) => "Deliver",
    };
    let row = |moves: &[(ProcessMove, String)]| {
        let verb = verb(&moves[0].0);
        let button = |(chosen, words): &(ProcessMove, String)| {
            let onclick = view.on(PageMessage::Act(action_of(*chosen, &network.system)));
            html! { <button class="button" aria-label={format!("{verb} {words}")} disabled={view.player.is_stale()} {onclick}>{words}</button> }
        };
        html! {
            <div key={verb} class="moves">
                <span>{verb}</span>
                <div>
                    {for moves.iter().take(BUTTONS_MAX).map(button)}
                    if moves.len() > BUTTONS_MAX { <span>{"Select a process for more."}</span> }
                </div>
            </div>
        }
    };
    html! {
        <>
            <div>{for all.chunk_by(|a, b| verb(&a.0) == verb(&b.0)).map(row)}</div>
            if view.player.draft().can_undo() {
                <div class="buttons">{undo(view, "Take back the last move")}</div>
            }
        </>
    }
}

pub fn lower(view: &PageView<'_>, network: &Network, tab: LowerTab) -> Html {
    match tab {
        LowerTab::Snapshot => snapshot(view, network),
        LowerTab::Reordered => reordered(view, network),
        _ => {
            let horizon = Time::from_millis(view.player.horizon_ms());
            picture::view(
                view,
                &history::as_it_happened(network, view.player.now(), horizon),
            )
        }
    }
}

fn snapshot(view: &PageView<'_>, network: &Network) -> Html {
    let caption = match network.shortfall() {
        Some(lack) => shortfall(&network.system, &lack).sentence(),
        None => occurrence(network.occurrence(), network.checker.violations.is_empty()),
    };
    let row = |(subject, cells): (Subject, [String; 4])| {
        let class = (view.focus.selected == Some(subject)).then_some("chosen");
        html! { <tr {class} onclick={view.on(PageMessage::Select(Some(subject)))}>{for cells.map(|cell| html! { <td>{cell}</td> })}</tr> }
    };
    html! {
        <div class="saved-parts">
            <p class="caption">{caption}</p>
            <table>
                <thead><tr>{for ["Part", "Saved as", "At", "Why"].map(|name| html! { <th>{name}</th> })}</tr></thead>
                <tbody>{for facts::snapshot_rows(network).into_iter().map(row)}</tbody>
            </table>
        </div>
    }
}

fn reordered(view: &PageView<'_>, network: &Network) -> Html {
    let Some(run) = network.reordered() else {
        return html! { <p class="empty">{"Once the snapshot is complete, this shows the same events in an order that passes through it."}</p> };
    };
    let Note {
        title, why, tone, ..
    } = reordering(&network.system, &run);
    html! {
        <div class="reordered">
            <p class={classes!("caption", tone.name())}><strong>{title}</strong>{" "}{why}</p>
            {picture::view(view, &history::reordered(network, &run))}
        </div>
    }
}
