//! What is left when the engine panics: the user's work, and the link that shows the bug.
//!
//! A panic aborts with Yew's state still borrowed, so this keeps a copy of its own and draws
//! without Yew.

use std::cell::RefCell;
use std::rc::Rc;

use gloo_events::EventListener;
use gloo_utils::{body, window};
use js_sys::{RangeError, WebAssembly};
use wasm_bindgen::JsCast;
use web_sys::ErrorEvent;

use super::browser;
use super::storage::WebBrowser;
use crate::draft::{Draft, Tab};
use crate::export::escaped;
use crate::scenario::link::{self, LinkView};
use crate::scenario::{Scenario, lessons};

thread_local! {
    static KEPT: RefCell<Option<(Rc<Scenario>, LinkView)>> = const { RefCell::new(None) };
    static TAB: RefCell<Option<Rc<Tab<WebBrowser>>>> = const { RefCell::new(None) };
}

pub fn install(tab: Rc<Tab<WebBrowser>>) {
    TAB.set(Some(tab));
    // Yew would put its own in the place of any other.
    yew::set_custom_panic_hook(Box::new(|panic| {
        console_error_panic_hook::hook(panic);
        offer(&panic.to_string());
    }));
    // Running out of memory or stack is no panic: it ends the call from outside.
    let on_error = |event: &web_sys::Event| {
        let Some(event) = event.dyn_ref::<ErrorEvent>() else {
            return;
        };
        if event.error().is_instance_of::<WebAssembly::RuntimeError>()
            || event.error().is_instance_of::<RangeError>()
        {
            offer(&format!(
                "It ran out of memory or stack. {}",
                event.message()
            ));
        }
    };
    EventListener::new(&window(), "error", on_error).forget();
}

pub fn keep(draft: &Draft, at_ms: Option<u64>) {
    KEPT.set(Some((
        draft.shown().clone(),
        LinkView {
            at_ms,
            ..draft.place_in_link(draft.shown())
        },
    )));
}

/// Cheap enough for every frame.
pub fn keep_moment(at_ms: u64) {
    KEPT.with_borrow_mut(|kept| {
        kept.iter_mut()
            .for_each(|(_, view)| view.at_ms = Some(at_ms))
    });
}

/// Only the first cause is shown, since the trap that follows a panic says nothing new.
fn offer(cause: &str) {
    let Some((scenario, view)) = KEPT.with(|kept| kept.try_borrow_mut().ok()?.take()) else {
        return;
    };
    TAB.take().inspect(|tab| tab.rescue());
    // A bug report is public, so the only data in its link is a lesson's.
    let mut scenario = Rc::unwrap_or_clone(scenario);
    let has_own_files = !lessons::all().any(|(_, lesson)| lesson.files == scenario.files)
        && !scenario.files.is_empty();
    if has_own_files {
        scenario.files.clear();
    }
    let contents = if has_own_files {
        "your SQL and actions, but none of your files"
    } else {
        "your SQL and actions"
    };
    let address = escaped(&browser::address_with(&link::encode(&scenario, &view)));
    let cause = escaped(cause);
    body().set_inner_html(&format!(
        r#"<main class="rescue" role="alert">
            <h1>Weir has stopped, and your work is safe</h1>
            <p>This is a bug in Weir. The link below holds {contents}: please put it in a bug report.</p>
            <input aria-label="Link" readonly value="{address}">
            <pre>{cause}</pre>
            <button class="button primary">Back to my work</button>
        </main>"#
    ));
    if let Some(button) = browser::find(".rescue button") {
        EventListener::new(&button, "click", |_| drop(window().location().reload())).forget();
    }
    browser::set_status("error");
}
