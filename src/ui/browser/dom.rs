//! Small questions to the browser and requests of it, outside of what Yew draws.
//!
//! A request that the browser refuses, such as moving the focus, is not worth reporting.

use gloo_utils::{document, document_element, window};
use js_sys::{Function, Object, Reflect};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{Element, Event, HtmlElement, NodeList, Window};

use crate::host::player::MotionPreference;
use crate::scenario::link::Theme;

/// The attribute of the root element by which a script can wait for the page.
const STATUS_ATTRIBUTE: &str = "data-weir";

/// Selects the element in which the single-file page keeps the link that it opens with.
pub const SAVED_LINK: &str = "meta[name=weir-link]";

#[derive(Clone, Copy)]
pub enum PageStatus {
    /// The moment that the address names has been drawn.
    Ready,
    Error,
}

pub fn set_status(status: PageStatus) {
    let value = match status {
        PageStatus::Ready => "ready",
        PageStatus::Error => "error",
    };
    document_element()
        .set_attribute(STATUS_ATTRIBUTE, value)
        .expect("the name is a valid attribute");
}

/// Says that the page has not drawn its address yet.
pub fn clear_status() {
    document_element().remove_attribute(STATUS_ATTRIBUTE).ok();
}

/// The page's address with another fragment.
pub fn address_with(fragment: &str) -> String {
    let address = window().location().href().unwrap_or_default();
    let without_fragment = address.split('#').next().unwrap_or_default();
    format!("{without_fragment}{fragment}")
}

/// The window that embeds the page in a frame, if there is one.
pub fn parent_window() -> Option<Window> {
    // A top-level window is its own parent.
    let parent = window().parent().ok()?;
    parent.filter(|parent| !Object::is(parent, &window()))
}

pub fn is_framed() -> bool {
    parent_window().is_some()
}

/// Sets the theme, or with `None` follows the system's.
pub fn set_theme(theme: Option<Theme>) {
    let scheme = match theme {
        None => "",
        Some(Theme::Light) => "light",
        Some(Theme::Dark) => "dark",
    };
    let root: HtmlElement = document_element().unchecked_into();
    root.style().set_property("color-scheme", scheme).ok();
}

pub fn motion_preference() -> MotionPreference {
    match window().match_media("(prefers-reduced-motion: reduce)") {
        Ok(Some(query)) if query.matches() => MotionPreference::Reduced,
        _ => MotionPreference::Full,
    }
}

/// Copies a text to the clipboard. Returns false where there is no clipboard, as in a sandboxed
/// frame or over plain HTTP.
pub async fn copy(text: &str) -> bool {
    let clipboard = window().navigator().clipboard();
    if clipboard.is_undefined() || is_denied("clipboard-write") {
        return false;
    }
    JsFuture::from(clipboard.write_text(text)).await.is_ok()
}

/// Whether the page around this frame withholds a feature. Only Chromium says so, but only Chromium
/// logs an error if the feature is used anyway.
fn is_denied(feature: &str) -> bool {
    let ask = || {
        let policy = Reflect::get(&document(), &"featurePolicy".into())?;
        let allows: Function = Reflect::get(&policy, &"allowsFeature".into())?.dyn_into()?;
        allows.call1(&policy, &feature.into())
    };
    ask() == Ok(JsValue::FALSE)
}

pub fn can_fill_screen() -> bool {
    document().fullscreen_enabled()
}

pub fn toggle_full_screen() {
    if document().fullscreen_element().is_some() {
        document().exit_fullscreen();
    } else {
        document_element().request_fullscreen().ok();
    }
}

pub fn find(selector: &str) -> Option<HtmlElement> {
    let element = document().query_selector(selector).ok()??;
    element.dyn_into().ok()
}

/// The nearest element around an event's target that matches `selector`.
pub fn around(event: &Event, selector: &str) -> Option<Element> {
    let target: Element = event.target()?.dyn_into().ok()?;
    target.closest(selector).ok()?
}

pub fn elements(list: NodeList) -> impl Iterator<Item = Element> {
    (0..list.length()).filter_map(move |position| list.item(position)?.dyn_into().ok())
}

pub fn focus(selector: &str) {
    if let Some(element) = find(selector) {
        element.focus().ok();
    }
}

pub fn blur_focused_button() {
    if let Some(focused) = document().active_element()
        && focused.matches("button, [role=button]").unwrap_or(false)
    {
        // It may be an SVG element, which has `blur` too but is another type to Rust.
        focused.unchecked_into::<HtmlElement>().blur().ok();
    }
}

/// Closes every menu but the one that is `spared`. Returns whether there was one to close.
pub fn close_menus(spared: Option<&Element>) -> bool {
    let Ok(open_menus) = document().query_selector_all("details.menu[open]") else {
        return false;
    };
    let mut has_closed_one = false;
    for menu in elements(open_menus) {
        if Some(&menu) != spared {
            has_closed_one |= menu.remove_attribute("open").is_ok();
        }
    }
    has_closed_one
}
