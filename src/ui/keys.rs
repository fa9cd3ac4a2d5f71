//! The page's keyboard shortcuts.

use yew::KeyboardEvent;

use super::browser;
use super::view::PageMessage;

const NUDGE_MS: f64 = 100.0;

/// For the help menu.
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

/// Space and the arrows drive the playhead, except where they already mean something.
pub fn shortcut(event: &KeyboardEvent) -> Option<PageMessage> {
    let inside = |selector: &str| browser::around(event, selector).is_some();
    let forward = matches!(event.key().as_str(), "ArrowRight" | "PageDown");
    match event.key().as_str() {
        "Escape" => Some(PageMessage::Escape),
        _ if event.alt_key() || inside("textarea, input:not([type=range]), dialog") => None,
        "z" if event.ctrl_key() || event.meta_key() => Some(PageMessage::Undo),
        _ if event.ctrl_key() || event.meta_key() => None,
        // What a presenter's remote sends.
        "PageUp" | "PageDown" if browser::find(".present, .in-deck").is_some() => {
            Some(PageMessage::TurnPage { forward })
        }
        _ if inside("select") => None,
        "n" | "p" => Some(PageMessage::TurnStep {
            forward: event.key() == "n",
        }),
        " " if !inside("button, summary, [role=button]") => Some(PageMessage::Toggle),
        "ArrowLeft" | "ArrowRight" if event.shift_key() => Some(PageMessage::Nudge(if forward {
            NUDGE_MS
        } else {
            -NUDGE_MS
        })),
        "ArrowLeft" | "ArrowRight" => Some(PageMessage::StepToEvent { forward }),
        _ => None,
    }
}
