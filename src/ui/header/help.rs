//! The menu that picks the theme and lists the keyboard shortcuts.
//!
//! The shortcuts themselves are in `ui/keys.rs`.

use yew::prelude::*;

use crate::scenario::link::Theme;
use crate::ui::keys;
use crate::ui::message::{PageMessage, PageSender};

const THEMES: [(&str, Option<Theme>); 3] = [
    ("System", None),
    ("Light", Some(Theme::Light)),
    ("Dark", Some(Theme::Dark)),
];

pub fn view(current_theme: Option<Theme>, send: &PageSender) -> Html {
    let theme_button = |(name, theme): (&'static str, Option<Theme>)| {
        html! {
            <button class="switch" aria-pressed={(theme == current_theme).to_string()}
                onclick={send.on(PageMessage::Theme(theme))}>
                {name}
            </button>
        }
    };
    let shortcut = |(keys, meaning): (&'static str, &'static str)| {
        html! { <div><dt><kbd>{keys}</kbd></dt><dd>{meaning}</dd></div> }
    };
    html! {
        <details class="menu right">
            <summary class="button" aria-label="Theme and keys" title="Theme and keys">
                <span class="half-moon" />
            </summary>
            <div class="popover help">
                <h2>{"Theme"}</h2>
                <div class="buttons">{for THEMES.map(theme_button)}</div>
                <h2>{"Keys"}</h2>
                <dl>{for keys::LISTED.map(shortcut)}</dl>
            </div>
        </details>
    }
}
