//! The File tab: the whole scenario as TOML, to open, edit and save.
//!
//! This is where a lesson is written, so it also says what is wrong with the lesson's steps.

use yew::prelude::*;

use crate::base::error::Error;
use crate::ui::export::ExportFile;
use crate::ui::keys::has_command_key;
use crate::ui::message::{PageMessage, PageSender, RunChange, Typing};
use crate::ui::view::PageView;
use crate::ui::widgets::controls::{file_chooser, textarea_value};
use crate::ui::widgets::text::placeholder;

/// The browser would lay out a longer text too slowly.
const EDITED_BYTES_MAX: usize = 500_000;
const TOO_LONG: &str =
    "With its data, this file is too long to edit here. Save it, edit it, and open it again.";

pub fn view(view: &PageView<'_>) -> Html {
    let text = view.player.draft().file_text();
    let is_editable = text.len() <= EDITED_BYTES_MAX;
    let mistake = view.player.file_mistake();
    let caution = |problem: &String| html! { <p class="caution">{problem}</p> };
    html! {
        <div class="scenario-file">
            {buttons(view)}
            if is_editable {
                <FileEditor text={text.to_owned()} is_wrong={mistake.is_some()}
                    send={view.send.clone()} />
            } else {
                {placeholder(TOO_LONG)}
            }
            if let Some(mistake) = mistake {
                {mistake_in(text, mistake)}
            } else if is_editable {
                {for view.player.step_problems().iter().map(caution)}
            }
        </div>
    }
}

fn buttons(view: &PageView<'_>) -> Html {
    html! {
        <div class="buttons">
            {file_chooser("Open", ".toml,.json", view.send)}
            <button class="button" onclick={view.on(PageMessage::Export(ExportFile::Toml))}>
                {"Save"}
            </button>
            <button class="button"
                title="A step that pauses at the playhead, and shows the tab that is open below"
                disabled={view.player.file_mistake().is_some()}
                onclick={view.on(RunChange::AddStep(view.lower_tab()))}>
                {"Add a step at this moment"}
            </button>
        </div>
    }
}

/// The field has no line numbers, so the message quotes the line that it is about.
fn mistake_in(text: &str, mistake: &Error) -> Html {
    let line_at = |number| text.lines().nth((number as usize).saturating_sub(1));
    html! {
        <p class="problem" role="alert">
            {mistake.line.map(|number| format!("Line {number}: "))}
            {&mistake.message}
            if let Some(line) = mistake.line.and_then(line_at) {
                <code>{line.trim()}</code>
            }
        </p>
    }
}

#[derive(Properties, PartialEq)]
struct FileEditorProps {
    text: String,
    is_wrong: bool,
    send: PageSender,
}

/// This is a component of its own, so that the frames of a run leave it alone.
#[component]
fn FileEditor(props: &FileEditorProps) -> Html {
    let oninput = props
        .send
        .reform(|event: InputEvent| Typing::ScenarioFile(textarea_value(&event)));
    let onkeydown = props.send.filter_reform(|event: KeyboardEvent| {
        let asks_to_run = event.key() == "Enter" && has_command_key(&event);
        asks_to_run.then_some(RunChange::Apply)
    });
    html! {
        <textarea aria-label="Scenario file" aria-invalid={props.is_wrong.to_string()}
            value={props.text.clone()} {oninput} {onkeydown} spellcheck="false" />
    }
}
