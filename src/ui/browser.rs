//! The few things that the page asks of the browser.

use gloo_utils::{document, document_element, window};
use js_sys::{Function, Reflect};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Element, Event, HtmlElement, MouseEvent};

use crate::scenario::link::Theme;

/// The page's address with another fragment.
pub fn address_with(fragment: &str) -> String {
    let address = window().location().href().unwrap_or_default();
    format!(
        "{}{fragment}",
        address.split('#').next().unwrap_or_default()
    )
}

pub fn set_theme(theme: Option<Theme>) {
    let scheme = theme.map_or("", |theme| {
        if theme == Theme::Dark {
            "dark"
        } else {
            "light"
        }
    });
    document_element()
        .unchecked_into::<HtmlElement>()
        .style()
        .set_property("color-scheme", scheme)
        .ok();
}

pub fn set_status(status: &str) {
    document_element()
        .set_attribute("data-weir", status)
        .expect("the name is a valid attribute");
}

/// Says that the page has not drawn its address yet.
pub fn clear_status() {
    document_element().remove_attribute("data-weir").ok();
}

pub fn prefers_reduced_motion() -> bool {
    window()
        .match_media("(prefers-reduced-motion: reduce)")
        .ok()
        .flatten()
        .is_some_and(|query| query.matches())
}

/// False where there is no clipboard, as in a sandboxed frame or over plain HTTP.
pub async fn copy(text: &str) -> bool {
    let clipboard = window().navigator().clipboard();
    !clipboard.is_undefined()
        && !is_denied("clipboard-write")
        && wasm_bindgen_futures::JsFuture::from(clipboard.write_text(text))
            .await
            .is_ok()
}

/// Whether the page around this frame withholds a feature. Only Chromium says, and only it logs an
/// error if asked anyway.
fn is_denied(feature: &str) -> bool {
    let ask = || {
        let policy = Reflect::get(&document(), &"featurePolicy".into())?;
        Reflect::get(&policy, &"allowsFeature".into())?
            .dyn_into::<Function>()?
            .call1(&policy, &feature.into())
    };
    ask() == Ok(JsValue::FALSE)
}

/// The nearest element around an event's target that matches `selector`.
pub fn around(event: &Event, selector: &str) -> Option<Element> {
    event
        .target()?
        .dyn_into::<Element>()
        .ok()?
        .closest(selector)
        .ok()?
}

pub fn can_fill_screen() -> bool {
    document().fullscreen_enabled()
}

pub fn toggle_full_screen() {
    match document().fullscreen_element() {
        Some(_) => document().exit_fullscreen(),
        None => drop(document_element().request_fullscreen()),
    }
}

pub fn find(selector: &str) -> Option<HtmlElement> {
    document().query_selector(selector).ok()??.dyn_into().ok()
}

/// Closes every menu but the one that is `spared`. True if there was one to close.
pub fn close_menus(spared: Option<&Element>) -> bool {
    let Ok(menus) = document().query_selector_all("details.menu[open]") else {
        return false;
    };
    let open =
        (0..menus.length()).filter_map(|position| menus.item(position)?.dyn_into::<Element>().ok());
    open.filter(|menu| Some(menu) != spared)
        .filter_map(|menu| menu.remove_attribute("open").ok())
        .count()
        > 0
}

pub fn after_click(event: &Event) {
    // The list of drafts stays open, so that several can be deleted in a row.
    let deletes_draft = around(event, ".drafts .link").is_some();
    if !deletes_draft {
        close_menus(
            around(event, "summary")
                .and_then(|summary| summary.parent_element())
                .as_ref(),
        );
    }
    // A button that the pointer pressed gives the focus up, or Space would press it again instead
    // of pausing.
    if event
        .dyn_ref::<MouseEvent>()
        .is_some_and(|click| click.detail() > 0)
    {
        let pressed = document()
            .active_element()
            .filter(|focused| focused.matches("button, [role=button]").unwrap_or(false));
        // It may be an SVG element, which has `blur` too but is another type to Rust.
        pressed.map(|pressed| pressed.unchecked_into::<HtmlElement>().blur());
    }
}
