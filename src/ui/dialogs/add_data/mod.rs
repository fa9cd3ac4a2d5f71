//! The Add data dialog: a file or pasted text, the table that is inferred from it, and the means to
//! correct that.
//!
//! The dialog never edits the table. It keeps only the user's corrections, and infers the table
//! afresh from the upload and those corrections whenever either changes. Where the inference cannot
//! decide, it asks a question, and an answer is one more correction.
//!
//! Read [`AddData`] first. `form.rs` holds what the user has said, `destination.rs` where the table
//! goes, `options.rs` the menus for the file's conventions, and `preview.rs` the table so far. The
//! inference itself is in `formats/import/`.

mod destination;
mod form;
mod options;
mod preview;

use std::rc::Rc;

pub use destination::OpenScenario;
use destination::{Destination, default_table_name};
use form::{ImportForm, ImportFormHandle};
use gloo_utils::document;
use preview::Preview;
use web_sys::{HtmlDialogElement, HtmlElement};
use yew::prelude::*;

use crate::base::error::Result;
use crate::base::units::counted;
use crate::data::Dialect;
use crate::formats::import::{Answer, Choices, Import, ImportDraft, Question, import};
use crate::ui::browser::upload::Upload;
use crate::ui::message::{PageMessage, PageSender};
use crate::ui::widgets::controls::{file_chooser, textarea_value};
use crate::ui::widgets::text::with_code;

const PASTE_HINT: &str = "Paste CSV, TSV or JSON Lines here, or drop a file anywhere on the page.";

#[derive(Properties, PartialEq)]
pub struct AddDataProps {
    pub upload: Option<Upload>,
    /// The scenario on screen, if it can take another table.
    pub open: Option<OpenScenario>,
    pub send: PageSender,
}

/// All that the inferred table depends on. Inference is slow, so it runs only when these change.
#[derive(PartialEq)]
struct InferenceInput {
    upload: Upload,
    encoding: &'static str,
    choices: Choices,
    dialect: Dialect,
    table_name: String,
}

impl InferenceInput {
    fn infer(&self) -> Result<ImportDraft> {
        let text = self.upload.text(self.encoding)?;
        import(
            self.dialect,
            self.table_name.trim(),
            &self.upload.name,
            &text,
            &self.choices,
        )
    }
}

#[component]
pub fn AddData(props: &AddDataProps) -> Html {
    let dialog = use_modal_dialog();
    let form_state = use_state(ImportForm::default);
    let form = ImportFormHandle::new(form_state);
    use_effect_with(props.upload.clone(), {
        let form = form.clone();
        move |upload| form.update(|form| form.adapt_to(upload.as_ref()))
    });

    let destination = Destination::chosen(form.destination, props.open.as_ref());
    let default_name = props.upload.as_ref().map(default_table_name);
    let table_name = form.table_name.clone().or(default_name).unwrap_or_default();
    let input = props.upload.clone().map(|upload| InferenceInput {
        upload,
        encoding: options::ENCODINGS[form.encoding],
        choices: form.choices.clone(),
        dialect: destination.dialect(),
        table_name: table_name.clone(),
    });
    let inferred = use_memo(input, |input| input.as_ref().map(InferenceInput::infer));

    let contents = DialogContents {
        props,
        form: &form,
        destination,
        table_name: &table_name,
        inferred: inferred.as_ref().as_ref(),
    };
    let add_button = use_focus_when_ready(contents.ready().is_some());
    let class = classes!("add-data", props.upload.is_some().then_some("filled"));
    html! {
        <dialog ref={dialog} {class} aria-labelledby="add-data"
            onclose={props.send.on(PageMessage::Escape)}>
            {contents.source()}
            if let Some(upload) = &props.upload {
                {contents.reading(upload)}
            }
            {contents.buttons(add_button)}
        </dialog>
    }
}

/// Returns a reference to put on a `dialog`, which then opens as a modal one.
#[hook]
fn use_modal_dialog() -> NodeRef {
    let dialog = use_node_ref();
    use_effect_with(dialog.clone(), |dialog| {
        if let Some(dialog) = dialog.cast::<HtmlDialogElement>() {
            dialog.show_modal().ok();
        }
    });
    dialog
}

/// Returns a reference to put on the button that adds the table. The answer to the last question
/// takes its own button away, which would leave the keyboard nowhere, so the focus moves here.
#[hook]
fn use_focus_when_ready(is_ready: bool) -> NodeRef {
    let button = use_node_ref();
    use_effect_with((button.clone(), is_ready), |(button, is_ready)| {
        let focused = document().active_element();
        let has_lost_focus = focused.is_none_or(|focused| focused.tag_name() == "BODY");
        if *is_ready
            && has_lost_focus
            && let Some(button) = button.cast::<HtmlElement>()
        {
            button.focus().ok();
        }
    });
    button
}

/// What the dialog's three parts are drawn from.
struct DialogContents<'a> {
    props: &'a AddDataProps,
    form: &'a ImportFormHandle,
    destination: Destination<'a>,
    table_name: &'a str,
    /// `None` until there is an upload.
    inferred: Option<&'a Result<ImportDraft>>,
}

impl DialogContents<'_> {
    fn draft(&self) -> Option<&ImportDraft> {
        self.inferred?.as_ref().ok()
    }

    /// The table to add, once no question is open and its name is free.
    fn ready(&self) -> Option<&Rc<Import>> {
        if self.destination.has_taken(self.table_name) {
            return None;
        }
        self.draft()?.settled().ok()
    }

    /// The first part: where the data comes from, and how it is written.
    fn source(&self) -> Html {
        let oninput = self.props.send.reform(|event: InputEvent| {
            let text = textarea_value(&event);
            let has_data = !text.trim().is_empty();
            PageMessage::AddData(has_data.then(|| Upload::pasted(&text)))
        });
        let open = self.props.open.as_ref();
        html! {
            <div class="source">
                <h1 id="add-data">{"Add data"}</h1>
                <div class="intake">
                    <textarea aria-label="Paste data" placeholder={PASTE_HINT} {oninput}
                        spellcheck="false" />
                    {file_chooser("Choose a file", "", &self.props.send)}
                </div>
                if self.props.upload.is_some() {
                    <div class="options">
                        {options::table_name(self.form, self.table_name)}
                        {options::destination(self.form, self.destination, open)}
                        {options::conventions(self.form)}
                        {options::encoding(self.form)}
                    </div>
                }
            </div>
        }
    }

    /// The second part: how the data has been read.
    fn reading(&self, upload: &Upload) -> Html {
        let name = if upload.is_pasted() {
            "Pasted text"
        } else {
            &upload.name
        };
        let undo = self
            .form
            .callback(|form, _: MouseEvent| form.choices = Choices::default());
        html! {
            <div class="reading">
                <div class="file">
                    <strong>{name}</strong>
                    <span>{self.draft().map(describe_size).unwrap_or_default()}</span>
                    if self.form.choices != Choices::default() {
                        <button class="link" onclick={undo}>{"Undo my corrections"}</button>
                    }
                </div>
                {self.obstacle()}
                if let Some(draft) = self.draft() {
                    {Preview::new(draft, self.destination.dialect(), self.form).html()}
                    {notes(draft)}
                }
                if let Some(import) = self.ready() {
                    <details>
                        <summary>{"The CREATE statement"}</summary>
                        <pre tabindex="0">{import.statement.trim_end()}</pre>
                    </details>
                }
            </div>
        }
    }

    /// The one thing, if any, that the user has to settle next.
    fn obstacle(&self) -> Html {
        let problem = |message: &str| html! { <p class="problem" role="alert">{message}</p> };
        match self.inferred {
            None => Html::default(),
            Some(Err(error)) => problem(&error.message),
            Some(Ok(_)) if self.destination.has_taken(self.table_name) => problem(&format!(
                "The scenario has a table or a file `{}` already. Choose another name.",
                self.table_name
            )),
            Some(Ok(draft)) => match draft.settled() {
                Ok(_) => Html::default(),
                Err(question) => self.question(question),
            },
        }
    }

    fn question(&self, question: &Question) -> Html {
        let button = |answer: &Answer| {
            let choice = answer.choice.clone();
            let onclick = self.form.correcting(move |_| choice.clone());
            html! { <button class="button" {onclick}>{&answer.label}</button> }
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

    /// The third part: cancelling, or adding the table.
    fn buttons(&self, add_button: NodeRef) -> Html {
        let send = &self.props.send;
        let add = match self.ready() {
            Some(import) => self
                .destination
                .on_add(import, self.table_name.trim(), send),
            None => send.on(PageMessage::Escape),
        };
        let add_label = match self.destination {
            Destination::Open(_) => "Add the table",
            Destination::New(_) => "Query it",
        };
        html! {
            <div class="buttons">
                <span>{"Nothing leaves your browser."}</span>
                <button class="button" onclick={send.on(PageMessage::Escape)}>{"Cancel"}</button>
                <button ref={add_button} class="button primary" disabled={self.ready().is_none()}
                    onclick={add}>
                    {add_label}
                </button>
            </div>
        }
    }
}

fn describe_size(draft: &ImportDraft) -> String {
    let columns = draft.columns();
    let rows = counted(columns[0].cells.len() as u64, "row");
    format!("{rows}, {}", counted(columns.len() as u64, "column"))
}

fn notes(draft: &ImportDraft) -> Html {
    html! {
        <ul class="notes" aria-label="Notes">
            {for draft.notes().iter().map(|note| html! { <li>{with_code(note)}</li> })}
        </ul>
    }
}
