//! The menu of themes and keys.

use yew::prelude::*;

use super::keys;
use super::view::PageMessage;
use crate::scenario::link::Theme;

pub fn menu(current: Option<Theme>, send: &Callback<PageMessage>) -> Html {
    let theme = |(name, theme): (&'static str, Option<Theme>)| {
        html! { <button class="switch" aria-pressed={(theme == current).to_string()} onclick={send.reform(move |_| PageMessage::Theme(theme))}>{name}</button> }
    };
    let key = |(keys, meaning): (&'static str, &'static str)| html! { <div><dt><kbd>{keys}</kbd></dt><dd>{meaning}</dd></div> };
    html! {
        <details class="menu right">
            <summary class="button" aria-label="Theme and keys" title="Theme and keys"><span class="half-moon" /></summary>
            <div class="popover help">
                <h2>{"Theme"}</h2>
                <div class="buttons">{for [("System", None), ("Light", Some(Theme::Light)), ("Dark", Some(Theme::Dark))].map(theme)}</div>
                <h2>{"Keys"}</h2>
                <dl>{for keys::LISTED.map(key)}</dl>
            </div>
        </details>
    }
}
