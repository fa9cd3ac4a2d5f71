//! The Data tab: the statements before the query, and the scenario's files.

use web_sys::{HtmlInputElement, HtmlTextAreaElement};
use yew::prelude::*;

use super::editor::Editor;
use super::view::{PageMessage, PageView, maybe};

/// Of a longer file, only the start is shown, and it cannot be edited.
const SHOWN_BYTES_MAX: usize = 200_000;

pub fn view(view: &PageView<'_>) -> Html {
    let (player, taken): (_, Vec<String>) = (
        view.player,
        view.player.scenario().files.keys().cloned().collect(),
    );
    let file = |(name, text): (&String, &String)| {
        let (is_cut, text) = (
            text.len() > SHOWN_BYTES_MAX,
            text[..text.floor_char_boundary(SHOWN_BYTES_MAX)].to_owned(),
        );
        html! { <File key={name.clone()} name={name.clone()} {text} {is_cut} send={view.send.clone()} /> }
    };
    let add = maybe(view.send, move |event: Event| {
        let field: HtmlInputElement = event.target_unchecked_into();
        let name = field.value().trim().to_owned();
        field.set_value("");
        (!name.is_empty() && !taken.contains(&name))
            .then(|| PageMessage::EditFile(name, Some(String::new())))
    });
    html! {
        <div class="data">
            <h2>{"Settings, tables and views"}</h2>
            <Editor label="Settings, tables and views" text={player.draft().script().setup().to_owned()} context={String::new()} engine={player.scenario().mode.engine()}
                mistake={player.problem_in_setup()} edit={PageMessage::EditSetup as fn(String) -> PageMessage} send={view.send.clone()} />
            <h2>{"Files"}</h2>
            <div class="files">{for player.scenario().files.iter().map(file)}</div>
            <input class="new-file" aria-label="Add a file" placeholder="Add a file: type its name, then Enter" onchange={add} />
        </div>
    }
}

#[derive(Properties, PartialEq)]
struct FileProps {
    name: String,
    text: String,
    is_cut: bool,
    send: Callback<PageMessage>,
}

#[component]
fn File(
    FileProps {
        name,
        text,
        is_cut,
        send,
    }: &FileProps,
) -> Html {
    let (edited, removed) = (name.clone(), name.clone());
    let oninput = send.reform(move |event: InputEvent| {
        PageMessage::EditFile(
            edited.clone(),
            Some(event.target_unchecked_into::<HtmlTextAreaElement>().value()),
        )
    });
    html! {
        <div class="file">
            <code>{name}{is_cut.then_some(", only its start")}</code>
            if text.trim().is_empty() || *is_cut {
                <button class="link" onclick={send.reform(move |_| PageMessage::EditFile(removed.clone(), None))}>{"Remove"}</button>
            }
            <textarea aria-label={name.clone()} value={text.clone()} {oninput} readonly={*is_cut} spellcheck="false" wrap="off" />
        </div>
    }
}
