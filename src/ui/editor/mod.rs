//! The editor for a script: a transparent `textarea` over a coloured copy of its text.
//!
//! The user types into an ordinary field and looks at the copy behind it. That keeps the browser's
//! own undo, input methods and screen-reader support, which a custom editor would have to rebuild.
//!
//! Read [`Editor`] first. `highlight.rs` draws the coloured copy, and `completions.rs` the list of
//! suggestions, which `host/completion.rs` works out.

mod completions;
mod highlight;

use completions::{Completer, CompletionMenu};
use web_sys::HtmlTextAreaElement;
use yew::prelude::*;

use super::keys::has_command_key;
use super::message::{PageSender, RunChange, Typing};
use crate::base::error::Span;
use crate::base::settings::Engine;

/// This many letters of a word open the list of suggestions. Ctrl+Space opens it with none.
const LETTERS_TO_SUGGEST: usize = 2;

/// Which part of the script an editor holds.
#[derive(Clone, Copy, PartialEq)]
pub enum ScriptPart {
    /// The statements before the query.
    Setup,
    Query,
}

#[derive(Properties, PartialEq)]
pub struct EditorProps {
    pub label: &'static str,
    pub part: ScriptPart,
    pub text: String,
    /// The rest of the script, whose names are suggested too.
    pub context: String,
    pub engine: Engine,
    /// The part of `text` to underline.
    pub mistake: Option<Span>,
    pub send: PageSender,
}

#[component]
pub fn Editor(props: &EditorProps) -> Html {
    let field = use_node_ref();
    let menu = use_state_eq(|| None::<CompletionMenu>);
    let completer = Completer::new(menu.clone(), props.engine, props.context.clone());

    let oninput = {
        let completer = completer.clone();
        let part = props.part;
        props
            .send
            .reform(move |event| on_input(&event, &completer, part))
    };
    let onkeydown = {
        let completer = completer.clone();
        let send = props.send.clone();
        move |event| on_key(&event, &completer, &send)
    };
    let close_menu = Callback::from(move |()| completer.close());
    let is_wrong = props.mistake.is_some();
    html! {
        <div class={classes!("editor", is_wrong.then_some("wrong"))}>
            // A `pre` gives a last, empty line no height, and the extra newline makes up for that.
            <pre aria-hidden="true">
                {highlight::view(&props.text, props.engine, props.mistake)}
                {"\n"}
            </pre>
            <textarea ref={field.clone()} aria-label={props.label}
                aria-invalid={is_wrong.to_string()} value={props.text.clone()}
                {oninput} {onkeydown}
                onblur={close_menu.reform(|_| ())} onclick={close_menu.reform(|_| ())}
                aria-autocomplete="list"
                aria-activedescendant={menu.as_ref().and_then(CompletionMenu::active_id)}
                spellcheck="false" autocapitalize="off" autocomplete="off" />
            if let Some(menu) = &*menu {
                {menu.html(&props.text, &field)}
            }
        </div>
    }
}

fn on_input(event: &InputEvent, completer: &Completer, part: ScriptPart) -> Typing {
    let field: HtmlTextAreaElement = event.target_unchecked_into();
    // Pasting, deleting and accepting a suggestion do not ask for more suggestions.
    let is_one_letter = event.data().is_some_and(|typed| typed.chars().count() == 1);
    if is_one_letter {
        completer.suggest(&field, LETTERS_TO_SUGGEST);
    } else {
        completer.close();
    }
    match part {
        ScriptPart::Setup => Typing::Setup(field.value()),
        ScriptPart::Query => Typing::Query(field.value()),
    }
}

fn on_key(event: &KeyboardEvent, completer: &Completer, send: &PageSender) {
    let field: HtmlTextAreaElement = event.target_unchecked_into();
    match (event.key().as_str(), completer.menu()) {
        ("Enter", _) if has_command_key(event) => {
            completer.close();
            send.emit(RunChange::Apply);
        }
        (" ", _) if event.ctrl_key() => completer.suggest(&field, 0),
        ("ArrowDown", Some(menu)) => completer.show(menu.with_next_chosen()),
        ("ArrowUp", Some(menu)) => completer.show(menu.with_previous_chosen()),
        // Enter still starts a new line, unless the arrow keys have picked a suggestion.
        ("Enter", Some(menu)) if !menu.has_choice() => return,
        ("Enter" | "Tab", Some(menu)) => {
            menu.accept(&field);
            completer.close();
        }
        ("Escape", Some(_)) => {
            // The page would otherwise close something of its own too.
            event.stop_propagation();
            completer.close();
        }
        ("ArrowLeft" | "ArrowRight" | "Home" | "End", _) => {
            completer.close();
            return;
        }
        _ => return,
    }
    event.prevent_default();
}
