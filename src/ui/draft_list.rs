//! The drafts that this browser has, which is how work is found again once its tab has closed.

use js_sys::Date;
use yew::prelude::*;

use super::view::PageMessage;
use crate::base::units::counted;
use crate::draft::{DraftId, DraftLabel};

const MINUTE_MS: f64 = 60_000.0;

pub fn view(drafts: &[(DraftId, DraftLabel)], send: &Callback<PageMessage>) -> Html {
    if drafts.is_empty() {
        return Html::default();
    }
    let entry = |(id, label): &(DraftId, DraftLabel)| {
        let on_click = |message: PageMessage| send.reform(move |_: MouseEvent| message.clone());
        let delete = on_click(PageMessage::DeleteDraft(id.clone()));
        html! {
            <li key={id.as_str()}>
                <button onclick={on_click(PageMessage::OpenDraft(id.clone()))}>
                    <strong>{&label.title}</strong><code>{&label.query}</code><span>{age(label.saved_at_ms)}</span>
                </button>
                <button class="link" aria-label={format!("Delete the draft {}", label.title)} onclick={delete}>{"Delete"}</button>
            </li>
        }
    };
    html! {
        <section class="drafts">
            <h2>{"Your drafts in this browser"}</h2>
            <ul>{for drafts.iter().map(entry)}</ul>
        </section>
    }
}

fn age(saved_at_ms: f64) -> String {
    match ((Date::now() - saved_at_ms) / MINUTE_MS) as u64 {
        0 => "just now".into(),
        minutes @ ..60 => format!("{} ago", counted(minutes, "minute")),
        minutes @ ..1_440 => format!("{} ago", counted(minutes / 60, "hour")),
        minutes => format!("{} ago", counted(minutes / 1_440, "day")),
    }
}
