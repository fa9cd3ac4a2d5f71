//! The Add data dialog: a file or pasted text, the table that is inferred from it, and the means to
//! correct that.

mod options;
mod preview;

use std::rc::Rc;

use gloo_utils::document;
use preview::Preview;
use web_sys::{HtmlDialogElement, HtmlElement, HtmlInputElement, HtmlTextAreaElement};
use yew::prelude::*;

use super::upload::{self, UTF_8, Upload};
use super::view::PageMessage;
use crate::base::error::Result;
use crate::base::settings::Engine;
use crate::base::units::counted;
use crate::data::Dialect;
use crate::formats::import::{
    Answer, Choices, Import, ImportChoice, ImportDraft, Question, import,
};
use crate::scenario::{Mode, Scenario};
use crate::sql::is_reserved;

const ENCODINGS: [&str; 10] = [
    UTF_8,
    "windows-1252",
    "utf-16le",
    "macintosh",
    "windows-1250",
    "windows-1251",
    "shift_jis",
    "gbk",
    "big5",
    "euc-kr",
];

#[derive(Properties, PartialEq)]
pub struct AddDataProps {
    pub upload: Option<Upload>,
    /// The dialect of the scenario on screen and the names that it has taken, if it can take
    /// another.
    pub host: Option<(Dialect, Vec<String>)>,
    pub is_lesson: bool,
    pub send: Callback<PageMessage>,
}

#[derive(Clone, Default, PartialEq)]
struct Form {
    name: Option<String>,
    /// Positions among the options of their menus.
    destination: Option<usize>,
    encoding: usize,
    choices: Choices,
    /// Whether all this was said about pasted text.
    is_pasted: bool,
}

/// A name that needs no quotes.
fn table_name(upload: &Upload) -> String {
    let stem = upload
        .name
        .rsplit_once('.')
        .map_or("data", |(stem, _)| stem)
        .to_lowercase();
    let is_accent = |next: char| ('\u{300}'..'\u{370}').contains(&next);
    let stem = String::from(js_sys::JsString::from(stem).normalize("NFD")).replace(is_accent, "");
    let name = stem
        .split(|next: char| !next.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("_");
    if name.starts_with(char::is_alphabetic) && !is_reserved(&name, Engine::Flink) {
        name
    } else {
        format!("my_{name}")
    }
}

#[component]
pub fn AddData(
    AddDataProps {
        upload,
        host,
        is_lesson,
        send,
    }: &AddDataProps,
) -> Html {
    let (dialog, form) = (use_node_ref(), use_state(Form::default));
    use_effect_with(dialog.clone(), |dialog| {
        drop(dialog.cast::<HtmlDialogElement>().map(|it| it.show_modal()))
    });
    // Corrections belong to one file. An edit of pasted text may move its rows and columns, but
    // keeps its conventions.
    let afresh = form.clone();
    use_effect_with(upload.clone(), move |upload| match upload {
        Some(upload) if upload.is_pasted() && afresh.is_pasted => {
            update(&afresh, |form| form.choices.forget_cells())
        }
        _ => {
            let is_pasted = upload.as_ref().is_some_and(Upload::is_pasted);
            afresh.set(Form {
                destination: afresh.destination,
                is_pasted,
                ..Form::default()
            })
        }
    });

    let own = host
        .as_ref()
        .map(|(dialect, _)| ("this scenario", *dialect));
    let fresh = [
        ("a new Spark SQL scenario", Engine::Spark),
        ("a new Flink SQL scenario", Engine::Flink),
    ];
    let destinations: Vec<(&str, Dialect)> = fresh
        .map(|(words, engine)| (words, Dialect::in_utc(engine)))
        .into_iter()
        .chain(own)
        .collect();
    let usual = own.map_or(0, |(_, dialect)| {
        if *is_lesson {
            usize::from(!dialect.is_spark())
        } else {
            fresh.len()
        }
    });
    let destination = form.destination.unwrap_or(usual);
    let (dialect, is_hosted) = (destinations[destination].1, destination == fresh.len());
    let name = form
        .name
        .clone()
        .or(upload.as_ref().map(table_name))
        .unwrap_or_default();
    let is_taken = is_hosted
        && host
            .iter()
            .flat_map(|(_, tables)| tables)
            .any(|table| dialect.same_name(table.trim_matches('`'), name.trim()));

    let inputs = (
        upload.clone(),
        form.encoding,
        form.choices.clone(),
        dialect,
        name.clone(),
    );
    let outcome = use_memo(inputs, |(upload, encoding, choices, dialect, name)| {
        let read = |upload: &Upload| -> Result<ImportDraft> {
            import(
                *dialect,
                name.trim(),
                &upload.name,
                &upload.text(ENCODINGS[*encoding])?,
                choices,
            )
        };
        upload.as_ref().map(read)
    });
    let draft = (*outcome)
        .as_ref()
        .and_then(|outcome| outcome.as_ref().ok());
    let ready = draft
        .and_then(|draft| draft.settled().ok())
        .filter(|_| !is_taken);
    // The last answer takes its own button away, which would leave the keyboard nowhere.
    let add_button = use_node_ref();
    use_effect_with(
        (add_button.clone(), ready.is_some()),
        |(button, is_ready)| {
            let has_lost_focus = document()
                .active_element()
                .is_none_or(|focused| focused.tag_name() == "BODY");
            if let Some(button) = button
                .cast::<HtmlElement>()
                .filter(|_| *is_ready && has_lost_focus)
            {
                let _ = button.focus();
            }
        },
    );
    let add = {
        let ready = ready.cloned();
        let name = name.trim().to_owned();
        send.reform(move |_| match ready.clone() {
            Some(import) if is_hosted => PageMessage::AddTable(import),
            Some(import) => PageMessage::Replace(Rc::new(querying(&import, &name, dialect))),
            None => PageMessage::Escape,
        })
    };

    let choose = editing(&form, |form, choice: ImportChoice| {
        form.choices.make(choice)
    });
    let rename = editing(&form, |form, event: Event| {
        form.name = Some(event.target_unchecked_into::<HtmlInputElement>().value());
    });
    let redirect = editing(&form, |form, position| form.destination = Some(position));
    let recode = editing(&form, |form, position| {
        form.encoding = position;
        form.choices.forget_cells();
    });
    let undo = editing(&form, |form, _: MouseEvent| {
        form.choices = Choices::default()
    });
    let paste = send.reform(|event: InputEvent| {
        let text = event.target_unchecked_into::<HtmlTextAreaElement>().value();
        PageMessage::AddData(Some(Upload::pasted(&text)).filter(|_| !text.trim().is_empty()))
    });
    let obstacle = match &*outcome {
        Some(Err(error)) => html! { <p class="problem" role="alert">{&error.message}</p> },
        Some(Ok(_)) if is_taken => html! {
            <p class="problem" role="alert">{format!("The scenario has a table or a file `{name}` already. Choose another name.")}</p>
        },
        Some(Ok(draft)) => draft
            .settled()
            .err()
            .map(|asked| question(asked, &choose))
            .unwrap_or_default(),
        None => Html::default(),
    };
    html! {
        <dialog ref={dialog} class={classes!("add-data", upload.is_some().then_some("filled"))} aria-labelledby="add-data"
            onclose={send.reform(|_| PageMessage::Escape)}>
            <div class="source">
                <h1 id="add-data">{"Add data"}</h1>
                <div class="intake">
                    <textarea aria-label="Paste data" placeholder="Paste CSV, TSV or JSON Lines here, or drop a file anywhere on the page."
                        oninput={paste} spellcheck="false" />
                    {upload::chooser("Choose a file", "", send)}
                </div>
                if upload.is_some() {
                    <div class="options">
                        <label class="whole">{"Table"}<input value={name} onchange={rename} spellcheck="false" /></label>
                        <div class="whole">
                            {options::menu("Goes into", destinations.iter().map(|(words, _)| words.to_string()).collect(), destination, redirect)}
                        </div>
                        {options::of_file(&form.choices, &choose)}
                        <div class="whole">{options::menu("Encoding", ENCODINGS.map(String::from).into(), form.encoding, recode)}</div>
                    </div>
                }
            </div>
            if let Some(upload) = upload {
                <div class="reading">
                    <div class="file">
                        <strong>{if upload.is_pasted() { "Pasted text" } else { &upload.name }}</strong>
                        <span>{draft.map(size).unwrap_or_default()}</span>
                        if form.choices != Choices::default() {
                            <button class="link" onclick={undo}>{"Undo my corrections"}</button>
                        }
                    </div>
                    {obstacle}
                    if let Some(draft) = draft {
                        {Preview { draft, dialect, choices: &form.choices, choose: &choose }.html()}
                        <ul class="notes" aria-label="Notes">{for draft.notes().iter().map(|note| html! { <li>{with_code(note)}</li> })}</ul>
                    }
                    if let Some(import) = ready {
                        <details><summary>{"The CREATE statement"}</summary><pre tabindex="0">{import.statement.trim_end()}</pre></details>
                    }
                </div>
            }
            <div class="buttons">
                <span>{"Nothing leaves your browser."}</span>
                <button class="button" onclick={send.reform(|_| PageMessage::Escape)}>{"Cancel"}</button>
                <button ref={add_button} class="button primary" disabled={ready.is_none()} onclick={add}>
                    {if is_hosted { "Add the table" } else { "Query it" }}
                </button>
            </div>
        </dialog>
    }
}

fn editing<T: 'static>(form: &UseStateHandle<Form>, edit: fn(&mut Form, T)) -> Callback<T> {
    let form = form.clone();
    Callback::from(move |input: T| update(&form, |form| edit(form, input)))
}

fn update(form: &UseStateHandle<Form>, edit: impl FnOnce(&mut Form)) {
    let mut edited = (**form).clone();
    edit(&mut edited);
    form.set(edited);
}

fn querying(import: &Import, name: &str, dialect: Dialect) -> Scenario {
    let mode = if dialect.is_spark() {
        Mode::Batch
    } else {
        Mode::Stream
    };
    let mut scenario = Scenario::new(
        mode,
        format!(
            "{}\nSELECT *\nFROM `{}`",
            import.statement,
            name.replace('`', "``")
        ),
    );
    scenario
        .files
        .insert(import.file_name.clone(), import.contents.clone());
    Scenario {
        title: Some(name.into()),
        ..scenario
    }
}

fn size(draft: &ImportDraft) -> String {
    let rows = draft.columns()[0].cells.len();
    format!(
        "{}, {}",
        counted(rows as u64, "row"),
        counted(draft.columns().len() as u64, "column")
    )
}

fn question(question: &Question, choose: &Callback<ImportChoice>) -> Html {
    let button = |Answer { label, choice }: &Answer| {
        let choice = choice.clone();
        html! { <button class="button" onclick={choose.reform(move |_| choice.clone())}>{label}</button> }
    };
    html! {
        <div class="question">
            <p role="alert">
                if let Some(line) = question.line {
                    <strong>{format!("Line {line}: ")}</strong>
                }
                {with_code(&question.problem)}
            </p>
            <div>{for question.answers.iter().map(button)}</div>
        </div>
    }
}

/// Messages put names between backticks.
fn with_code(sentence: &str) -> Html {
    let part = |(index, text): (usize, &str)| match index % 2 {
        0 => html! { {text} },
        _ => html! { <code>{text}</code> },
    };
    sentence.split('`').enumerate().map(part).collect()
}
