//! The editor's list of suggestions for the word at the caret.
//!
//! Rust counts positions in a text in bytes of UTF-8, and the browser counts them in units of
//! UTF-16. Each position is converted where it crosses over.

use wasm_bindgen::JsCast;
use web_sys::{HtmlDocument, HtmlTextAreaElement};
use yew::prelude::*;

use crate::base::error::Span;
use crate::base::settings::Engine;
use crate::host::completion::{Completion, Suggestion, complete};

/// Opens and closes the list of one editor.
#[derive(Clone)]
pub struct Completer {
    menu: UseStateHandle<Option<CompletionMenu>>,
    engine: Engine,
    /// The rest of the script.
    context: String,
}

impl Completer {
    pub fn new(
        menu: UseStateHandle<Option<CompletionMenu>>,
        engine: Engine,
        context: String,
    ) -> Completer {
        Completer {
            menu,
            engine,
            context,
        }
    }

    pub fn menu(&self) -> Option<&CompletionMenu> {
        self.menu.as_ref()
    }

    /// Opens the list if there are suggestions, and `letters_min` of the word have been typed.
    pub fn suggest(&self, field: &HtmlTextAreaElement, letters_min: usize) {
        let text = field.value();
        match complete(self.engine, &self.context, &text, caret(field, &text)) {
            Some(completion) if completion.span.end - completion.span.start >= letters_min => {
                self.show(CompletionMenu {
                    completion,
                    chosen: None,
                });
            }
            _ => self.close(),
        }
    }

    pub fn show(&self, menu: CompletionMenu) {
        self.menu.set(Some(menu));
    }

    pub fn close(&self) {
        self.menu.set(None);
    }
}

/// The open list. It has at least one suggestion.
#[derive(Clone, PartialEq)]
pub struct CompletionMenu {
    completion: Completion,
    /// The position of the suggestion that the arrow keys have gone to.
    chosen: Option<usize>,
}

impl CompletionMenu {
    pub fn has_choice(&self) -> bool {
        self.chosen.is_some()
    }

    /// The id of the chosen suggestion's element, for screen readers.
    pub fn active_id(&self) -> Option<String> {
        self.chosen.map(element_id)
    }

    pub fn with_next_chosen(&self) -> CompletionMenu {
        self.with_chosen(self.chosen.map_or(0, |position| position + 1))
    }

    pub fn with_previous_chosen(&self) -> CompletionMenu {
        self.with_chosen(self.highlighted() + self.completion.suggestions.len() - 1)
    }

    /// The list wraps around at both ends.
    fn with_chosen(&self, position: usize) -> CompletionMenu {
        CompletionMenu {
            completion: self.completion.clone(),
            chosen: Some(position % self.completion.suggestions.len()),
        }
    }

    /// The position of the suggestion that Tab would accept.
    fn highlighted(&self) -> usize {
        self.chosen.unwrap_or(0)
    }

    pub fn accept(&self, field: &HtmlTextAreaElement) {
        let suggestion = &self.completion.suggestions[self.highlighted()];
        type_over(field, self.completion.span, &suggestion.text);
    }

    pub fn html(&self, text: &str, field: &NodeRef) -> Html {
        let Completion { span, suggestions } = &self.completion;
        let line = |(position, suggestion)| self.line(position, suggestion, field);
        html! {
            <div class="offers">
                // An unseen copy of the text up to the caret puts the list on the line below it.
                <pre aria-hidden="true">{text.get(..span.end).unwrap_or_default()}</pre>
                <div>
                    <ul role="listbox" aria-label="Completions">
                        {for suggestions.iter().enumerate().map(line)}
                    </ul>
                    <p>{suggestions[self.highlighted()].help}</p>
                </div>
            </div>
        }
    }

    fn line(&self, position: usize, suggestion: &Suggestion, field: &NodeRef) -> Html {
        let field = field.clone();
        let span = self.completion.span;
        let text = suggestion.text.clone();
        // A click would come too late: by then the field has lost the focus and closed the list.
        let onmousedown = move |event: MouseEvent| {
            event.prevent_default();
            if let Some(field) = field.cast() {
                type_over(&field, span, &text);
            }
        };
        let is_highlighted = position == self.highlighted();
        html! {
            <li id={element_id(position)} role="option" aria-selected={is_highlighted.to_string()}
                {onmousedown}>
                <code>{&suggestion.text}</code>
                <span>{suggestion.kind.name()}</span>
            </li>
        }
    }
}

fn element_id(position: usize) -> String {
    format!("offer-{position}")
}

/// The position of the caret in `text`, in bytes.
fn caret(field: &HtmlTextAreaElement, text: &str) -> usize {
    let caret_units = field.selection_start().ok().flatten().unwrap_or(0) as usize;
    let mut units = 0;
    for (position, character) in text.char_indices() {
        units += character.len_utf16();
        if units > caret_units {
            return position;
        }
    }
    text.len()
}

/// Replaces a part of the field as if the user had typed over it, so that the browser can undo it.
fn type_over(field: &HtmlTextAreaElement, span: Span, replacement: &str) {
    let text = field.value();
    let units_before = |position: usize| {
        let before = text.get(..position).unwrap_or_default();
        before.encode_utf16().count() as u32
    };
    field
        .set_selection_range(units_before(span.start), units_before(span.end))
        .ok();

    let document: HtmlDocument = gloo_utils::document().unchecked_into();
    document
        .exec_command_with_show_ui_and_value("insertText", false, replacement)
        .ok();
}
