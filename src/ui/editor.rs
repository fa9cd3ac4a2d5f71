//! The editor: a transparent `textarea` over a coloured copy of its text. That keeps the browser's
//! own undo, input methods and screen-reader support.

use wasm_bindgen::JsCast;
use web_sys::{HtmlDocument, HtmlTextAreaElement};
use yew::prelude::*;

use super::view::PageMessage;
use crate::base::error::Span;
use crate::base::settings::Engine;
use crate::host::player::completion::{Completion, Suggestion, complete};
use crate::snapshots::lexer as system;
use crate::sql::is_keyword;
use crate::sql::lexer::{TokenKind, tokens};

#[derive(Properties)]
pub struct EditorProps {
    pub label: &'static str,
    pub text: String,
    /// The rest of the script, whose names are offered too.
    pub context: String,
    pub engine: Engine,
    pub mistake: Option<Span>,
    pub edit: fn(String) -> PageMessage,
    pub send: Callback<PageMessage>,
}

impl PartialEq for EditorProps {
    fn eq(&self, other: &EditorProps) -> bool {
        (self.label, &self.text, self.engine, self.mistake)
            == (other.label, &other.text, other.engine, other.mistake)
            && self.context == other.context
    }
}

/// So many letters of a word open the list by themselves. Ctrl+Space always does.
const LETTERS_TO_OFFER: usize = 2;

/// The open list, and the offer that the arrow keys have gone to.
#[derive(Clone, PartialEq)]
struct Menu {
    completion: Completion,
    chosen: Option<usize>,
}

/// The browser counts in UTF-16.
fn caret(field: &HtmlTextAreaElement, text: &str) -> usize {
    let mut units = field.selection_start().ok().flatten().unwrap_or(0) as usize;
    text.chars()
        .map_while(|next| {
            units
                .checked_sub(next.len_utf16())
                .map(|rest| units = rest)
                .map(|()| next.len_utf8())
        })
        .sum()
}

/// As if it had been typed, so that the browser can undo it.
fn accept(field: &HtmlTextAreaElement, span: Span, offer: &Suggestion) {
    let units = |end: usize| {
        field
            .value()
            .get(..end)
            .map_or(0, |before| before.encode_utf16().count() as u32)
    };
    field
        .set_selection_range(units(span.start), units(span.end))
        .ok();
    gloo_utils::document()
        .unchecked_into::<HtmlDocument>()
        .exec_command_with_show_ui_and_value("insertText", false, &offer.text)
        .ok();
}

#[component]
pub fn Editor(
    EditorProps {
        label,
        text,
        context,
        engine,
        mistake,
        edit,
        send,
    }: &EditorProps,
) -> Html {
    let (field, menu) = (use_node_ref(), use_state_eq(|| None::<Menu>));
    let suggest = {
        let (menu, context, engine) = (menu.clone(), context.clone(), *engine);
        move |field: &HtmlTextAreaElement, letters: usize| {
            let text = field.value();
            let found = complete(engine, &context, &text, caret(field, &text))
                .filter(|it| it.span.end - it.span.start >= letters);
            menu.set(found.map(|completion| Menu {
                completion,
                chosen: None,
            }));
        }
    };
    let oninput = {
        let (suggest, send, edit) = (suggest.clone(), send.clone(), *edit);
        move |event: InputEvent| {
            let field: HtmlTextAreaElement = event.target_unchecked_into();
            let is_one_letter = event.data().is_some_and(|typed| typed.chars().count() == 1);
            suggest(
                &field,
                if is_one_letter {
                    LETTERS_TO_OFFER
                } else {
                    usize::MAX
                },
            );
            send.emit(edit(field.value()));
        }
    };
    let onkeydown = {
        let (menu, send) = (menu.clone(), send.clone());
        move |event: KeyboardEvent| {
            let (field, is_command) = (
                event.target_unchecked_into(),
                event.ctrl_key() || event.meta_key(),
            );
            match (event.key().as_str(), (*menu).clone()) {
                ("Enter", _) if is_command => {
                    menu.set(None);
                    send.emit(PageMessage::Apply);
                }
                (" ", _) if event.ctrl_key() => suggest(&field, 0),
                (key @ ("ArrowDown" | "ArrowUp"), Some(Menu { completion, chosen })) => {
                    let count = completion.offers.len();
                    let next = if key == "ArrowDown" {
                        chosen.map_or(0, |at| at + 1)
                    } else {
                        chosen.unwrap_or(0) + count - 1
                    };
                    menu.set(Some(Menu {
                        completion,
                        chosen: Some(next % count),
                    }));
                }
                ("Tab", Some(Menu { completion, chosen }))
                | (
                    "Enter",
                    Some(Menu {
                        completion,
                        chosen: chosen @ Some(_),
                    }),
                ) => {
                    accept(
                        &field,
                        completion.span,
                        &completion.offers[chosen.unwrap_or(0)],
                    );
                    menu.set(None);
                }
                ("Escape", Some(_)) => {
                    event.stop_propagation();
                    menu.set(None);
                }
                ("ArrowLeft" | "ArrowRight" | "Home" | "End", _) => return menu.set(None),
                _ => return,
            }
            event.prevent_default();
        }
    };
    let closing = menu.clone();
    let close = Callback::from(move |()| closing.set(None));
    html! {
        <div class={classes!("editor", mistake.map(|_| "wrong"))}>
            <pre aria-hidden="true">{coloured(text, *engine, *mistake)}{"\n"}</pre>
            <textarea ref={field.clone()} aria-label={*label} aria-invalid={mistake.is_some().to_string()} value={text.clone()} {oninput} {onkeydown}
                onblur={close.reform(drop)} onclick={close.reform(drop)} aria-autocomplete="list"
                aria-activedescendant={menu.as_ref().and_then(|open| open.chosen).map(|at| format!("offer-{at}"))}
                spellcheck="false" autocapitalize="off" autocomplete="off" />
            if let Some(open) = &*menu { {offers(open, text, &field)} }
        </div>
    }
}

/// An unseen copy of the text before the word puts the list on the line below it.
fn offers(
    Menu {
        completion: Completion { span, offers },
        chosen,
    }: &Menu,
    text: &str,
    field: &NodeRef,
) -> Html {
    let line = |(at, offer): (usize, &Suggestion)| {
        let (field, span, taken) = (field.clone(), *span, offer.clone());
        // Not a click, before which the field would lose the focus.
        let onmousedown = move |event: MouseEvent| {
            event.prevent_default();
            field
                .cast()
                .into_iter()
                .for_each(|field| accept(&field, span, &taken));
        };
        html! {
            <li id={format!("offer-{at}")} role="option" aria-selected={(at == chosen.unwrap_or(0)).to_string()} {onmousedown}>
                <code>{&offer.text}</code><span>{format!("{:?}", offer.sort).to_lowercase()}</span>
            </li>
        }
    };
    html! {
        <div class="offers">
            <pre aria-hidden="true">{text.get(..span.end).unwrap_or_default()}</pre>
            <div>
                <ul role="listbox" aria-label="Completions">{for offers.iter().enumerate().map(line)}</ul>
                <p>{offers[chosen.unwrap_or(0)].help}</p>
            </div>
        </div>
    }
}

/// Each token of `text`, with its colour. The last is empty, and stands at the end.
fn classified(text: &str, engine: Engine) -> Vec<(Span, Option<&'static str>)> {
    let of_system = |system::SystemToken { kind, span }| match kind {
        system::SystemTokenKind::Word if system::KEYWORDS.contains(&span.of(text)) => {
            (span, Some("keyword"))
        }
        system::SystemTokenKind::Amount => (span, Some("number")),
        system::SystemTokenKind::Comment => (span, Some("comment")),
        _ => (span, None),
    };
    if engine == Engine::Processes {
        return system::tokens(text).map(of_system).collect();
    }
    let class = |kind, span: Span| match kind {
        TokenKind::Word if is_keyword(span.of(text)) => Some("keyword"),
        TokenKind::String => Some("string"),
        TokenKind::Number => Some("number"),
        TokenKind::Comment | TokenKind::Hint => Some("comment"),
        _ => None,
    };
    tokens(text, engine)
        .into_iter()
        .map(|token| (token.span, class(token.kind, token.span)))
        .collect()
}

fn coloured(text: &str, engine: Engine, mistake: Option<Span>) -> Html {
    let (mut pieces, mut written) = (Vec::new(), 0);
    for (token, class) in classified(text, engine) {
        let word = token.of(text);
        let Some(gap) = text.get(written..token.start) else {
            continue;
        };
        let covers = |start: usize| {
            mistake
                .is_some_and(|span| span.start <= start && token.end <= span.end)
                .then_some("mistake")
        };
        // A mistake at the end of the text, or of a line, has no text of its own to underline.
        let is_missing = mistake.is_some_and(|span| {
            span.start == span.end
                && (span.start == token.start || word.is_empty() && engine != Engine::Processes)
        });
        pieces.push(html! {
            <>
                <span class={covers(written).filter(|_| !gap.is_empty())}>{gap}</span>
                if is_missing { <span class="mistake missing" /> }
                <span class={classes!(class, covers(token.start).filter(|_| !word.is_empty()))}>{word}</span>
            </>
        });
        written = token.end;
    }
    html! { <>{for pieces}{&text[written..]}</> }
}
