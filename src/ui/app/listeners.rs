//! The events that the page hears from the whole window: links, keys, dropped files, the history,
//! and the user's leaving.

use std::rc::Rc;

use gloo_events::{EventListener, EventListenerOptions};
use gloo_utils::window;
use wasm_bindgen::JsCast;
use yew::prelude::*;

use crate::draft::storage::{BrowserTab, DraftSafety};
use crate::ui::browser::dom;
use crate::ui::browser::storage::WebBrowser;
use crate::ui::keys;
use crate::ui::message::{PageMessage, PageSender};

/// Listens for as long as the returned listeners are kept.
pub fn install(send: &PageSender, tab: Rc<BrowserTab<WebBrowser>>) -> Vec<EventListener> {
    let history_moved = send.on(PageMessage::HistoryMoved);
    vec![
        EventListener::new(&window(), "click", tidy_after_click),
        EventListener::new(&window(), "popstate", move |_| history_moved.emit(())),
        // Cancelling this event makes the browser ask first, if leaving would lose an edit.
        cancellable("beforeunload", move |event| {
            if tab.safety() != DraftSafety::Saved {
                event.prevent_default();
            }
        }),
        intercept("click", send, follow_link),
        intercept("drop", send, receive_drop),
        // Unless this event is cancelled, the browser opens a dropped file in the page's place.
        cancellable("dragover", Event::prevent_default),
        intercept("keydown", send, |event| keys::shortcut(event.dyn_ref()?)),
    ]
}

fn cancellable(kind: &'static str, handle: impl FnMut(&Event) + 'static) -> EventListener {
    let options = EventListenerOptions::enable_prevent_default();
    EventListener::new_with_options(&window(), kind, options, handle)
}

/// Sends the message that an event means, if any. Such an event then has no other effect.
fn intercept(
    kind: &'static str,
    send: &PageSender,
    meaning: fn(&Event) -> Option<PageMessage>,
) -> EventListener {
    let send = send.clone();
    cancellable(kind, move |event| {
        if let Some(message) = meaning(event) {
            event.prevent_default();
            send.emit(message);
        }
    })
}

/// The page follows its own links, so that a lesson opens afresh even if the address already names
/// it.
fn follow_link(event: &Event) -> Option<PageMessage> {
    let click = event.dyn_ref::<MouseEvent>()?;
    let asks_for_new_tab = click.ctrl_key() || click.meta_key() || click.shift_key();
    if asks_for_new_tab {
        return None;
    }
    let anchor = dom::around(event, "a[href^='#']")?;
    anchor.get_attribute("href").map(PageMessage::OpenLink)
}

fn receive_drop(event: &Event) -> Option<PageMessage> {
    let files = event.dyn_ref::<DragEvent>()?.data_transfer()?.files()?;
    if files.length() > 1 {
        let notice = "Drop one file at a time, so that its table can be checked.";
        return Some(PageMessage::ShowNotice(notice.into()));
    }
    files.get(0).map(PageMessage::FileChosen)
}

fn tidy_after_click(event: &Event) {
    // The list of drafts stays open, so that several can be deleted in a row.
    let deletes_draft = dom::around(event, ".drafts .link").is_some();
    if !deletes_draft {
        let clicked_menu = dom::around(event, "summary").and_then(|title| title.parent_element());
        dom::close_menus(clicked_menu.as_ref());
    }
    // A button that the pointer pressed gives up the focus, or Space would press it again instead
    // of pausing. A click that came from the keyboard has a count of 0.
    let is_by_pointer = event
        .dyn_ref::<MouseEvent>()
        .is_some_and(|click| click.detail() > 0);
    if is_by_pointer {
        dom::blur_focused_button();
    }
}
