//! Buttons that appear in several places, and reading what has been typed into a field.
//!
//! Each reader assumes that its event comes from the kind of element that it names.

use web_sys::{HtmlInputElement, HtmlSelectElement, HtmlTextAreaElement};
use yew::prelude::*;

use crate::ui::message::{PageMessage, PageSender, RunChange};
use crate::ui::view::PageView;

/// A button that looks like a link.
pub fn link_button(words: &'static str, onclick: Callback<MouseEvent>) -> Html {
    html! { <button class="link" {onclick}>{words}</button> }
}

/// The button that undoes the user's latest action.
pub fn undo_button(view: &PageView<'_>, title: &'static str) -> Html {
    let disabled = !view.player.draft().can_undo();
    html! {
        <button class="button" {disabled} {title} onclick={view.on(RunChange::Undo)}>
            {"Undo"}
        </button>
    }
}

/// A button that opens the browser's file chooser. `accept` lists the extensions to offer.
pub fn file_chooser(words: &'static str, accept: &'static str, send: &PageSender) -> Html {
    let onchange = send.filter_reform(|event: Event| {
        let field: HtmlInputElement = event.target_unchecked_into();
        let file = field.files()?.get(0)?;
        // Without this, the same file could not be chosen again after it has been corrected.
        field.set_value("");
        Some(PageMessage::FileChosen(file))
    });
    html! {
        <label class="button chooser">
            {words}
            <input type="file" {accept} {onchange} />
        </label>
    }
}

pub fn input_value(event: &Event) -> String {
    event.target_unchecked_into::<HtmlInputElement>().value()
}

pub fn textarea_value(event: &Event) -> String {
    event.target_unchecked_into::<HtmlTextAreaElement>().value()
}

pub fn select_value(event: &Event) -> String {
    event.target_unchecked_into::<HtmlSelectElement>().value()
}

/// The text in an `input` element, which is empty if the element is not on the page.
pub fn value_in(field: &NodeRef) -> String {
    let input = field.cast::<HtmlInputElement>();
    input.map(|input| input.value()).unwrap_or_default()
}
