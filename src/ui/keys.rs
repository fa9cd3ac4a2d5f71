//! The page's keyboard shortcuts.
//!
//! A key drives the playhead only where it means nothing else: Space still types in a field, and
//! still presses a button that has the focus.

use yew::KeyboardEvent;

use super::browser::dom;
use super::message::{PageMessage, Playback, RunChange};
use crate::host::player::StepDirection::{Back, Forward};

/// Shift and an arrow move the playhead as far as playing would in this much real time.
const NUDGE_MS: f64 = 100.0;

/// Each shortcut with its meaning, for the help menu.
pub const LISTED: [(&str, &str); 8] = [
    ("Space", "Play or pause"),
    ("← →", "The event before, or the next"),
    ("Shift ← →", "A moment back, or on"),
    ("N  P", "The next step, or the one before"),
    ("Ctrl Z", "Take back the last action"),
    ("Ctrl Enter", "Run what has been typed"),
    ("Ctrl Space", "Complete a name"),
    ("Esc", "Close, or deselect"),
];

/// Whether Ctrl is held, or Command on a Mac.
pub fn has_command_key(event: &KeyboardEvent) -> bool {
    event.ctrl_key() || event.meta_key()
}

/// The message that a key stands for. The order of the cases matters: each guard keeps the keys
/// below it from a place where they already mean something.
pub fn shortcut(event: &KeyboardEvent) -> Option<PageMessage> {
    let is_inside = |selector: &str| dom::around(event, selector).is_some();
    let is_presenting = || dom::find(".present, .in-deck").is_some();
    let message = match event.key().as_str() {
        "Escape" => PageMessage::Escape,
        _ if event.alt_key() => return None,
        _ if is_inside("textarea, input:not([type=range]), dialog") => return None,

        "z" if has_command_key(event) => RunChange::Undo.into(),
        _ if has_command_key(event) => return None,

        // A presenter's remote sends these two.
        "PageUp" if is_presenting() => PageMessage::TurnPage(Back),
        "PageDown" if is_presenting() => PageMessage::TurnPage(Forward),
        _ if is_inside("select") => return None,

        "p" => PageMessage::TurnStep(Back),
        "n" => PageMessage::TurnStep(Forward),
        " " if !is_inside("button, summary, [role=button]") => Playback::Toggle.into(),
        "ArrowLeft" if event.shift_key() => Playback::Nudge { wall_ms: -NUDGE_MS }.into(),
        "ArrowRight" if event.shift_key() => Playback::Nudge { wall_ms: NUDGE_MS }.into(),
        "ArrowLeft" => Playback::StepToEvent(Back).into(),
        "ArrowRight" => Playback::StepToEvent(Forward).into(),
        _ => return None,
    };
    Some(message)
}
