//! The drafts that this browser has stored.
//!
//! Edits are not in the address, so this list is how work is found again once its tab has closed.

use js_sys::Date;
use yew::prelude::*;

use crate::base::units::counted;
use crate::draft::storage::{DraftId, DraftLabel};
use crate::ui::message::{PageMessage, PageSender};

const MS_PER_MINUTE: f64 = 60_000.0;
const MINUTES_PER_HOUR: u64 = 60;
const MINUTES_PER_DAY: u64 = 24 * MINUTES_PER_HOUR;

pub fn view(drafts: &[(DraftId, DraftLabel)], send: &PageSender) -> Html {
    if drafts.is_empty() {
        return Html::default();
    }
    html! {
        <section class="drafts">
            <h2>{"Your drafts in this browser"}</h2>
            <ul>{for drafts.iter().map(|(id, label)| entry(id, label, send))}</ul>
        </section>
    }
}

fn entry(id: &DraftId, label: &DraftLabel, send: &PageSender) -> Html {
    html! {
        <li key={id.as_str()}>
            <button onclick={send.on(PageMessage::OpenDraft(id.clone()))}>
                <strong>{&label.title}</strong>
                <code>{&label.query}</code>
                <span>{age(label.saved_at_ms)}</span>
            </button>
            <button class="link" aria-label={format!("Delete the draft {}", label.title)}
                onclick={send.on(PageMessage::DeleteDraft(id.clone()))}>
                {"Delete"}
            </button>
        </li>
    }
}

fn age(saved_at_ms: f64) -> String {
    let minutes = ((Date::now() - saved_at_ms) / MS_PER_MINUTE) as u64;
    let amount = match minutes {
        0 => return "just now".into(),
        1..MINUTES_PER_HOUR => counted(minutes, "minute"),
        MINUTES_PER_HOUR..MINUTES_PER_DAY => counted(minutes / MINUTES_PER_HOUR, "hour"),
        _ => counted(minutes / MINUTES_PER_DAY, "day"),
    };
    format!("{amount} ago")
}
