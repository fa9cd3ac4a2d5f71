//! The lower panel for plain processes that take a Chandy-Lamport snapshot: the run as it happened,
//! the snapshot, and the run reordered so that it passes through the snapshot.

use yew::prelude::*;

use crate::protocol::Subject;
use crate::scenario::LowerTab;
use crate::snapshots::ProcessNetwork;
use crate::snapshots::view::{event_notes, facts, history};
use crate::ui::message::PageMessage;
use crate::ui::view::PageView;
use crate::ui::widgets::text::placeholder;
use crate::ui::widgets::{picture, table};

pub fn view(view: &PageView<'_>, network: &ProcessNetwork, tab: LowerTab) -> Html {
    match tab {
        LowerTab::Snapshot => snapshot(view, network),
        LowerTab::Reordered => reordered(view, network),
        _ => {
            let scene = history::as_it_happened(network, view.player.now(), view.player.horizon());
            picture::view(view, &scene)
        }
    }
}

fn snapshot(view: &PageView<'_>, network: &ProcessNetwork) -> Html {
    let caption = match network.shortfall() {
        Some(shortfall) => event_notes::shortfall(&network.system, &shortfall).sentence(),
        None => {
            event_notes::occurrence(network.occurrence(), network.checker.violations.is_empty())
        }
    };
    let row = |(subject, cells): (Subject, [String; 4])| {
        let class = (view.focus.selected == Some(subject)).then_some("chosen");
        html! {
            <tr {class} onclick={view.on(PageMessage::Select(Some(subject)))}>
                {for cells.map(|cell| html! { <td>{cell}</td> })}
            </tr>
        }
    };
    html! {
        <div class="saved-parts">
            <p class="caption">{caption}</p>
            <table>
                {table::head(["Part", "Saved as", "At", "Why"])}
                <tbody>{for facts::snapshot_rows(network).into_iter().map(row)}</tbody>
            </table>
        </div>
    }
}

fn reordered(view: &PageView<'_>, network: &ProcessNetwork) -> Html {
    let Some(run) = network.reordered() else {
        return placeholder(
            "Once the snapshot is complete, this shows the same events in an order that passes \
             through it.",
        );
    };
    let note = event_notes::reordering(&network.system, &run);
    html! {
        <div class="reordered">
            <p class={classes!("caption", note.tone.name())}>
                <strong>{note.title}</strong>{" "}{note.why}
            </p>
            {picture::view(view, &history::reordered(network, &run))}
        </div>
    }
}
