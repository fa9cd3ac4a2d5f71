//! The Share dialog: the link, a frame for a slide or a notebook, and the single HTML file for when
//! a link will not do.
//!
//! A link holds the whole scenario, so the dialog says plainly which of the user's files are in it.

use wasm_bindgen_futures::spawn_local;
use web_sys::{HtmlInputElement, HtmlTextAreaElement};
use yew::prelude::*;

use crate::base::units::{Bytes, thousands};
use crate::export::EmbeddingHost;
use crate::host::player::Player;
use crate::scenario::link;
use crate::ui::browser::dom;
use crate::ui::export::ExportFile;
use crate::ui::message::{PageMessage, PageSender};

/// Some mail and chat programs cut off longer links.
const LINK_CHARACTERS_SAFE: usize = 8_000;

const ABOUT_LINK: &str = "It opens the run on screen at this moment. The SQL and the actions are \
                          in the link itself; nothing is uploaded.";
const OUTDATED: &str =
    "The File tab has a mistake, so the link leaves out what you have typed there since.";

/// A link that has been made for the user to pass on.
#[derive(Clone, PartialEq)]
pub struct SharedLink {
    address: AttrValue,
    /// The name and size of each data file in it. A link that only names a lesson has none.
    files: Vec<(String, Bytes)>,
    /// Whether the File tab holds newer text, which cannot be read.
    is_outdated: bool,
}

impl SharedLink {
    pub fn new(fragment: &str, player: &Player) -> SharedLink {
        let mut files = Vec::new();
        if !link::names_a_lesson(fragment) {
            for (name, text) in player.shared_scenario().named_files() {
                files.push((name.clone(), Bytes(text.len() as u64)));
            }
        }
        SharedLink {
            address: dom::address_with(fragment).into(),
            files,
            is_outdated: player.file_mistake().is_some(),
        }
    }

    /// Why the link may not work for whoever gets it.
    fn caution(&self) -> Option<String> {
        if self.address.len() > LINK_CHARACTERS_SAFE {
            let length = thousands(self.address.len() as u64);
            return Some(format!(
                "At {length} characters, some mail and chat programs will cut it off. Send the \
                 file instead."
            ));
        }
        if self.address.starts_with("file:") {
            return Some("It opens only on this computer. Send the file instead.".into());
        }
        None
    }
}

/// Writes to the clipboard, and remembers what it holds, so that a label can say "Copied".
#[derive(Clone, PartialEq)]
struct Clipboard(UseStateHandle<Option<AttrValue>>);

impl Clipboard {
    fn copy(&self, text: AttrValue) {
        let copied = self.0.setter();
        spawn_local(async move {
            let has_copied = dom::copy(&text).await;
            copied.set(has_copied.then_some(text));
        });
    }

    fn holds(&self, text: &AttrValue) -> bool {
        self.0.as_ref() == Some(text)
    }
}

#[derive(Properties, PartialEq)]
pub struct ShareDialogProps {
    pub link: SharedLink,
    pub title: AttrValue,
    pub send: PageSender,
}

#[component]
pub fn ShareDialog(props: &ShareDialogProps) -> Html {
    let link = &props.link;
    let link_field = use_node_ref();
    let copied = use_state(|| None);
    let clipboard = Clipboard(copied);

    // The link is copied as the dialog opens. It is selected too, for where there is no clipboard.
    use_effect_with(link.address.clone(), {
        let link_field = link_field.clone();
        let clipboard = clipboard.clone();
        move |address| {
            if let Some(field) = link_field.cast::<HtmlInputElement>() {
                field.select();
            }
            clipboard.copy(address.clone());
        }
    });

    let heading = if clipboard.holds(&link.address) {
        "Link copied"
    } else {
        "Copy this link"
    };
    let caution = link.caution();
    html! {
        <div class="popover share" role="dialog" aria-label="Share">
            <strong>{heading}</strong>
            <p>{ABOUT_LINK}</p>
            if link.is_outdated {
                <p class="caution">{OUTDATED}</p>
            }
            if !link.files.is_empty() {
                {linked_files(&link.files)}
            }
            <input ref={link_field} aria-label="Link" readonly=true value={link.address.clone()} />
            if let Some(caution) = &caution {
                <p class="caution">{caution}</p>
            }
            <EmbedSnippet address={link.address.clone()} title={props.title.clone()} {clipboard} />
            <div class="heading">
                <button class={classes!("button", caution.is_some().then_some("primary"))}
                    onclick={props.send.on(PageMessage::Export(ExportFile::Html))}>
                    {"Save as one HTML file"}
                </button>
                <button class="button" onclick={props.send.on(PageMessage::CloseShareDialog)}>
                    {"Done"}
                </button>
            </div>
        </div>
    }
}

fn linked_files(files: &[(String, Bytes)]) -> Html {
    let line = |(name, size): &(String, Bytes)| {
        html! { <li><code>{name}</code><span>{size.to_string()}</span></li> }
    };
    html! {
        <div class="linked-files">
            <p>{"Whoever has the link can read these files:"}</p>
            <ul aria-label="Files" tabindex="0">{for files.iter().map(line)}</ul>
        </div>
    }
}

#[derive(Properties, PartialEq)]
struct EmbedSnippetProps {
    address: AttrValue,
    title: AttrValue,
    clipboard: Clipboard,
}

/// The text that embeds the link in a page, a slide or a notebook.
#[component]
fn EmbedSnippet(props: &EmbedSnippetProps) -> Html {
    let field = use_node_ref();
    let chosen_host = use_state(|| EmbeddingHost::Page);
    let snippet = AttrValue::from(chosen_host.snippet(&props.address, &props.title));

    let host_button = |host: EmbeddingHost| {
        let is_chosen = host == *chosen_host;
        let chosen_host = chosen_host.clone();
        html! {
            <button aria-pressed={is_chosen.to_string()} onclick={move |_| chosen_host.set(host)}>
                {host.name()}
            </button>
        }
    };
    let copy_label = if props.clipboard.holds(&snippet) {
        "Copied"
    } else {
        "Copy"
    };
    let copy = {
        let field = field.clone();
        let snippet = snippet.clone();
        let clipboard = props.clipboard.clone();
        move |_| {
            if let Some(field) = field.cast::<HtmlTextAreaElement>() {
                field.select();
            }
            clipboard.copy(snippet.clone());
        }
    };
    html! {
        <>
            <div class="heading">
                <strong>{"Embed"}</strong>
                <div class="segments" role="group" aria-label="Where to embed">
                    {for EmbeddingHost::ALL.map(host_button)}
                </div>
            </div>
            <textarea ref={field} aria-label="Snippet" readonly=true value={snippet} />
            <div class="heading">
                <p>{chosen_host.advice()}</p>
                <button class="button" onclick={copy}>{copy_label}</button>
            </div>
        </>
    }
}
