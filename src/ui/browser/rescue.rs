//! What is left when the engine panics: the user's work, and a link that shows the bug.
//!
//! A panic aborts with Yew's state still borrowed. So this module keeps its own copy of the
//! scenario up to date, and draws its page without Yew.

use std::cell::RefCell;
use std::rc::Rc;

use gloo_events::EventListener;
use gloo_utils::{body, window};
use js_sys::{RangeError, WebAssembly};
use wasm_bindgen::JsCast;
use web_sys::{ErrorEvent, Event};

use super::dom::{self, PageStatus};
use super::storage::WebBrowser;
use crate::draft::Draft;
use crate::draft::storage::BrowserTab;
use crate::export::escaped;
use crate::scenario::link::{self, LinkView};
use crate::scenario::{Scenario, lessons};

/// All that is needed to run into the same bug again.
struct Reproduction {
    scenario: Rc<Scenario>,
    view: LinkView,
}

thread_local! {
    static KEPT: RefCell<Option<Reproduction>> = const { RefCell::new(None) };
    static TAB: RefCell<Option<Rc<BrowserTab<WebBrowser>>>> = const { RefCell::new(None) };
}

pub fn install(tab: Rc<BrowserTab<WebBrowser>>) {
    TAB.set(Some(tab));
    // Yew replaces a hook that has been set in any other way with its own.
    yew::set_custom_panic_hook(Box::new(|panic| {
        console_error_panic_hook::hook(panic);
        rescue(&panic.to_string());
    }));
    EventListener::new(&window(), "error", on_uncaught_error).forget();
}

/// Running out of memory or stack is no panic: the browser ends the call from outside.
fn on_uncaught_error(event: &Event) {
    let Some(event) = event.dyn_ref::<ErrorEvent>() else {
        return;
    };
    let error = event.error();
    if error.is_instance_of::<WebAssembly::RuntimeError>() || error.is_instance_of::<RangeError>() {
        rescue(&format!(
            "It ran out of memory or stack. {}",
            event.message()
        ));
    }
}

/// Remembers what is on screen, in case the engine panics.
pub fn keep(draft: &Draft, at_ms: Option<u64>) {
    let scenario = draft.shown().clone();
    let view = LinkView {
        at_ms,
        ..draft.place_in_link(&scenario)
    };
    KEPT.set(Some(Reproduction { scenario, view }));
}

/// Updates only the moment, which is cheap enough for every frame.
pub fn keep_moment(at_ms: u64) {
    KEPT.with_borrow_mut(|kept| {
        if let Some(kept) = kept {
            kept.view.at_ms = Some(at_ms);
        }
    });
}

/// Replaces the page with an account of what happened. Only the first cause is shown, since the
/// trap that follows a panic says nothing new.
fn rescue(cause: &str) {
    let Some(kept) = KEPT.with(|kept| kept.try_borrow_mut().ok()?.take()) else {
        return;
    };
    if let Some(tab) = TAB.take() {
        tab.rescue();
    }

    // A bug report is public, so the only data that its link may hold is a lesson's.
    let mut scenario = Rc::unwrap_or_clone(kept.scenario);
    let contents = if has_own_files(&scenario) {
        scenario.files.clear();
        "your SQL and actions, but none of your files"
    } else {
        "your SQL and actions"
    };
    let address = dom::address_with(&link::encode(&scenario, &kept.view));
    draw(contents, &address, cause);
}

fn has_own_files(scenario: &Scenario) -> bool {
    !scenario.files.is_empty() && !lessons::all().any(|(_, lesson)| lesson.files == scenario.files)
}

fn draw(contents: &str, address: &str, cause: &str) {
    let address = escaped(address);
    let cause = escaped(cause);
    let advice = format!("The link below holds {contents}: please put it in a bug report.");
    body().set_inner_html(&format!(
        r#"<main class="rescue" role="alert">
            <h1>Weir has stopped, and your work is safe</h1>
            <p>This is a bug in Weir. {advice}</p>
            <input aria-label="Link" readonly value="{address}">
            <pre>{cause}</pre>
            <button class="button primary">Back to my work</button>
        </main>"#
    ));
    if let Some(button) = dom::find(".rescue button") {
        let reload = |_: &Event| {
            window().location().reload().ok();
        };
        EventListener::new(&button, "click", reload).forget();
    }
    dom::set_status(PageStatus::Error);
}
