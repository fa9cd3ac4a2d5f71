//! The Data tab: the statements before the query, and the scenario's data files.
//!
//! A table reads a file by its name, so the two are edited side by side.

use web_sys::HtmlInputElement;
use yew::prelude::*;

use crate::ui::editor::{Editor, ScriptPart};
use crate::ui::message::{PageSender, Typing};
use crate::ui::view::PageView;
use crate::ui::widgets::controls::{link_button, textarea_value};

/// Of a longer file, only the start is shown, and it cannot be edited.
const SHOWN_BYTES_MAX: usize = 200_000;

pub fn view(view: &PageView<'_>) -> Html {
    let player = view.player;
    let file = |(name, text): (&String, &String)| {
        let shown = text[..text.floor_char_boundary(SHOWN_BYTES_MAX)].to_owned();
        html! {
            <DataFile key={name.clone()} name={name.clone()} text={shown}
                is_cut={text.len() > SHOWN_BYTES_MAX} send={view.send.clone()} />
        }
    };
    html! {
        <div class="data">
            <h2>{"Settings, tables and views"}</h2>
            <Editor label="Settings, tables and views" part={ScriptPart::Setup}
                text={player.draft().script().setup().to_owned()} context={String::new()}
                engine={player.scenario().mode.engine()} mistake={player.problem_in_setup()}
                send={view.send.clone()} />
            <h2>{"Files"}</h2>
            <div class="files">{for player.scenario().files.iter().map(file)}</div>
            {new_file_field(view)}
        </div>
    }
}

fn new_file_field(view: &PageView<'_>) -> Html {
    let taken: Vec<String> = view.player.scenario().files.keys().cloned().collect();
    let onchange = view.send.filter_reform(move |event: Event| {
        let field: HtmlInputElement = event.target_unchecked_into();
        let name = field.value().trim().to_owned();
        field.set_value("");
        if name.is_empty() || taken.contains(&name) {
            return None;
        }
        Some(Typing::DataFile {
            name,
            text: Some(String::new()),
        })
    });
    html! {
        <input class="new-file" aria-label="Add a file"
            placeholder="Add a file: type its name, then Enter" {onchange} />
    }
}

#[derive(Properties, PartialEq)]
struct DataFileProps {
    name: String,
    text: String,
    /// Whether `text` is only the start of the file.
    is_cut: bool,
    send: PageSender,
}

#[component]
fn DataFile(props: &DataFileProps) -> Html {
    let name = props.name.clone();
    let oninput = props
        .send
        .reform(move |event: InputEvent| Typing::DataFile {
            name: name.clone(),
            text: Some(textarea_value(&event)),
        });
    // A file has to be emptied before it can be removed, so that one stray click loses nothing. A
    // file that is cut cannot be emptied.
    let is_removable = props.text.trim().is_empty() || props.is_cut;
    let remove = props.send.on(Typing::DataFile {
        name: props.name.clone(),
        text: None,
    });
    html! {
        <div class="file">
            <code>{&props.name}{props.is_cut.then_some(", only its start")}</code>
            if is_removable {
                {link_button("Remove", remove)}
            }
            <textarea aria-label={props.name.clone()} value={props.text.clone()} {oninput}
                readonly={props.is_cut} spellcheck="false" wrap="off" />
        </div>
    }
}
