//! The File tab: the whole scenario as TOML, to write a lesson in, open and save.

use web_sys::HtmlTextAreaElement;
use yew::prelude::*;

use super::export::ExportFile;
use super::upload;
use super::view::{PageMessage, PageView, maybe};

/// A longer text would be laid out too slowly.
const EDITED_BYTES_MAX: usize = 500_000;

pub fn view(view: &PageView<'_>) -> Html {
    let text = view.player.draft().file_text();
    html! {
        <div class="scenario-file">
            <div class="buttons">
                {upload::chooser("Open", ".toml,.json", view.send)}
                <button class="button" onclick={view.on(PageMessage::Export(ExportFile::Toml))}>{"Save"}</button>
                <button class="button" title="A step that pauses at the playhead, and shows the tab that is open below"
                    disabled={view.player.file_mistake().is_some()}
                    onclick={view.on(PageMessage::AddStep(view.lower_tab()))}>{"Add a step at this moment"}</button>
            </div>
            if text.len() > EDITED_BYTES_MAX {
                <p class="empty">{"With its data, this file is too long to edit here. Save it, edit it, and open it again."}</p>
            } else {
                <Text text={text.to_owned()} is_wrong={view.player.file_mistake().is_some()} send={view.send.clone()} />
            }
            if let Some(mistake) = view.player.file_mistake() {
                <p class="problem" role="alert">{mistake.line.map(|line| format!("Line {line}: "))}{&mistake.message}
                    if let Some(line) = mistake.line.and_then(|line| text.lines().nth((line as usize).saturating_sub(1))) {
                        <code>{line.trim()}</code>
                    }
                </p>
            } else if text.len() <= EDITED_BYTES_MAX {
                {for view.player.doubts_about_steps().iter().map(|doubt| html! { <p class="caution">{doubt}</p> })}
            }
        </div>
    }
}

#[derive(Properties, PartialEq)]
struct TextProps {
    text: String,
    is_wrong: bool,
    send: Callback<PageMessage>,
}

/// Its own component, so that the frames of a run leave it alone.
#[component]
fn Text(
    TextProps {
        text,
        is_wrong,
        send,
    }: &TextProps,
) -> Html {
    let oninput = send.reform(|event: InputEvent| {
        PageMessage::EditScenario(event.target_unchecked_into::<HtmlTextAreaElement>().value())
    });
    let onkeydown = maybe(send, |event: KeyboardEvent| {
        (event.key() == "Enter" && (event.ctrl_key() || event.meta_key()))
            .then_some(PageMessage::Apply)
    });
    html! { <textarea aria-label="Scenario file" aria-invalid={is_wrong.to_string()} value={text.clone()} {oninput} {onkeydown} spellcheck="false" /> }
}
