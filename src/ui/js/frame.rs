//! Talking to the page that embeds Weir in a frame.
//!
//! Two kinds of parent send messages. A reveal.js slide deck says when the slide with the frame
//! comes and goes. A `<weir-playground>` element sends requests, each with a port for its answer.

use gloo_events::EventListener;
use gloo_utils::{document, document_element, window};
use js_sys::{Array, Object, Promise, Reflect};
use serde::Deserialize;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{IntersectionObserver, IntersectionObserverEntry, MessageEvent, MessagePort};

use super::api::{self, OnScreen};
use crate::host::player::StepDirection;
use crate::ui::browser::dom::parent_window;
use crate::ui::message::{PageSender, Playback, PlayerCommand};

/// The global in which `index.html` queues the messages that come while the wasm is loading.
const INBOX: &str = "weirInbox";

/// What `www/package/element.ts` sends.
#[derive(Deserialize)]
struct ElementRequest {
    #[serde(rename = "weir")]
    verb: ElementVerb,
    #[serde(default)]
    at_ms: f64,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum ElementVerb {
    Play,
    Pause,
    Seek,
    Report,
}

/// Handles the parent's queued messages, and then listens for as long as the page lives.
pub fn listen(send: &PageSender, on_screen: &OnScreen) {
    let queued = take_inbox();
    let Some(parent) = parent_window() else {
        return;
    };
    watch_visibility(send.clone());

    let send = send.clone();
    let on_screen = on_screen.clone();
    let receive = move |event: &MessageEvent| {
        let is_from_parent = event
            .source()
            .is_some_and(|source| Object::is(&source, &parent));
        if is_from_parent {
            handle(event, &send, &on_screen);
        }
    };
    for event in queued {
        receive(event.unchecked_ref());
    }
    EventListener::new(&window(), "message", move |event| {
        receive(event.unchecked_ref())
    })
    .forget();
}

fn take_inbox() -> Vec<JsValue> {
    let inbox = Reflect::get(&window(), &INBOX.into()).unwrap_or_default();
    Reflect::delete_property(&window(), &INBOX.into()).ok();
    inbox
        .dyn_ref::<Array>()
        .map(Array::to_vec)
        .unwrap_or_default()
}

/// Reports whenever the frame is scrolled into sight or out of it.
fn watch_visibility(send: PageSender) {
    let report = Closure::<dyn Fn(Array)>::new(move |changes: Array| {
        let latest: IntersectionObserverEntry = changes.at(-1).unchecked_into();
        send.emit(PlayerCommand::InSight(latest.is_intersecting()));
    });
    if let Ok(observer) = IntersectionObserver::new(report.into_js_value().unchecked_ref()) {
        observer.observe(&document_element());
    }
}

fn handle(event: &MessageEvent, send: &PageSender, on_screen: &OnScreen) {
    match event.data().as_string().as_deref() {
        Some("slide:start") => send.emit(PlayerCommand::OnSlide(true)),
        Some("slide:stop") => {
            return_focus_to_deck();
            send.emit(PlayerCommand::OnSlide(false));
        }
        _ => {
            if let Ok(request) = serde_wasm_bindgen::from_value(event.data()) {
                let answer = carry_out(request, send, on_screen);
                reply(event, answer);
            }
        }
    }
}

/// Without this, the presenter's keys would go on reaching a slide that is gone.
fn return_focus_to_deck() {
    if let Some(deck) = parent_window()
        && document().has_focus().unwrap_or(false)
    {
        deck.focus().ok();
    }
}

/// Returns a promise of the answer, which is `undefined` for all but a report.
fn carry_out(request: ElementRequest, send: &PageSender, on_screen: &OnScreen) -> Promise {
    match request.verb {
        ElementVerb::Play => send.emit(Playback::Play),
        ElementVerb::Pause => send.emit(Playback::Pause),
        ElementVerb::Seek => send.emit(Playback::Seek(request.at_ms as u64)),
        ElementVerb::Report => return api::report(on_screen.borrow().clone()),
    }
    Promise::resolve(&JsValue::UNDEFINED)
}

fn reply(request: &MessageEvent, answer: Promise) {
    let Ok(port) = request.ports().get(0).dyn_into::<MessagePort>() else {
        return;
    };
    spawn_local(async move {
        let answer = JsFuture::from(answer).await.unwrap_or_default();
        port.post_message(&answer).ok();
    });
}

/// Passes a key of the presenter's remote on to the deck, which hears no keys itself once a frame
/// in it has been clicked.
pub fn turn_slide(direction: StepDirection) {
    let call = match direction {
        StepDirection::Back => r#"{"method":"prev"}"#,
        StepDirection::Forward => r#"{"method":"next"}"#,
    };
    if let Some(deck) = parent_window() {
        deck.post_message(&call.into(), "*").ok();
    }
}
