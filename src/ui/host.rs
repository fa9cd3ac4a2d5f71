//! Life in a frame: what a slide deck or a `<weir-playground>` says to the page, and the keys that
//! go back to a deck.

use gloo_events::EventListener;
use gloo_utils::{document, document_element, window};
use js_sys::{Array, Reflect};
use serde::Deserialize;
use wasm_bindgen::prelude::*;
use web_sys::{IntersectionObserver, IntersectionObserverEntry, MessageEvent, MessagePort, Window};
use yew::Callback;

use super::api::{self, OnScreen};
use super::view::PageMessage;

/// Where `index.html` keeps the messages that come while the wasm is loading.
const INBOX: &str = "weirInbox";

/// What `www/package/element.ts` sends, with a port for the answer.
#[derive(Deserialize)]
struct Request {
    weir: Verb,
    #[serde(default)]
    at_ms: f64,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Verb {
    Play,
    Pause,
    Seek,
    Report,
}

fn parent() -> Option<Window> {
    window()
        .parent()
        .ok()?
        .filter(|parent| !js_sys::Object::is(parent, &window()))
}

pub fn is_framed() -> bool {
    parent().is_some()
}

/// For as long as the page lives.
pub fn listen(send: &Callback<PageMessage>, on_screen: &OnScreen) {
    let inbox = Reflect::get(&window(), &INBOX.into()).unwrap_or_default();
    Reflect::delete_property(&window(), &INBOX.into()).ok();
    let Some(parent) = parent() else { return };
    watch_sight(send.clone());

    let (send, on_screen) = (send.clone(), on_screen.clone());
    let receive = move |event: &MessageEvent| {
        if event
            .source()
            .is_some_and(|source| js_sys::Object::is(&source, &parent))
        {
            obey(event, &send, &on_screen);
        }
    };
    inbox
        .dyn_ref::<Array>()
        .into_iter()
        .flat_map(Array::iter)
        .for_each(|event| receive(event.unchecked_ref()));
    EventListener::new(&window(), "message", move |event| {
        receive(event.unchecked_ref())
    })
    .forget();
}

fn watch_sight(send: Callback<PageMessage>) {
    let tell = Closure::<dyn Fn(Array)>::new(move |changes: Array| {
        send.emit(PageMessage::InSight(
            changes
                .at(-1)
                .unchecked_into::<IntersectionObserverEntry>()
                .is_intersecting(),
        ));
    });
    if let Ok(observer) = IntersectionObserver::new(tell.into_js_value().unchecked_ref()) {
        observer.observe(&document_element());
    }
}

fn obey(event: &MessageEvent, send: &Callback<PageMessage>, on_screen: &OnScreen) {
    match event.data().as_string().as_deref() {
        Some("slide:start") => return send.emit(PageMessage::OnSlide(true)),
        Some("slide:stop") => {
            // Or the presenter's keys would go on reaching a slide that is gone.
            parent()
                .filter(|_| document().has_focus().unwrap_or(false))
                .map(|deck| deck.focus());
            return send.emit(PageMessage::OnSlide(false));
        }
        _ => {}
    }
    let Ok(Request { weir: verb, at_ms }) = serde_wasm_bindgen::from_value(event.data()) else {
        return;
    };
    let mut answer = js_sys::Promise::resolve(&JsValue::UNDEFINED);
    match verb {
        Verb::Play => send.emit(PageMessage::Play(true)),
        Verb::Pause => send.emit(PageMessage::Play(false)),
        Verb::Seek => send.emit(PageMessage::Seek(at_ms as u64)),
        Verb::Report => answer = api::report(on_screen.borrow().clone()),
    }
    if let Ok(port) = event.ports().get(0).dyn_into::<MessagePort>() {
        wasm_bindgen_futures::spawn_local(async move {
            port.post_message(
                &wasm_bindgen_futures::JsFuture::from(answer)
                    .await
                    .unwrap_or_default(),
            )
            .ok();
        });
    }
}

/// A deck hears no keys once a frame in it has been clicked, so a presenter's remote would go dead.
pub fn turn_slide(forward: bool) {
    let call = if forward {
        r#"{"method":"next"}"#
    } else {
        r#"{"method":"prev"}"#
    };
    parent().map(|deck| deck.post_message(&call.into(), "*"));
}
