//! The Share dialog: the link, a frame for a slide or a notebook, and the file for when a link will
//! not do.

use web_sys::{HtmlInputElement, HtmlTextAreaElement};
use yew::prelude::*;

use super::browser;
use super::export::ExportFile;
use super::view::PageMessage;
use crate::base::units::{Bytes, thousands};
use crate::export::Host;
use crate::host::player::Player;
use crate::scenario::link;

/// Some mail and chat programs cut off longer links.
const LINK_CHARACTERS_SAFE: usize = 8_000;

/// A link that has been made for the user to pass on.
#[derive(Clone, PartialEq)]
pub struct SharedLink {
    address: AttrValue,
    /// The data files in it. A link that only names a lesson has none.
    files: Vec<(String, Bytes)>,
    /// Whether the File tab holds newer text, which cannot be read.
    is_outdated: bool,
}

impl SharedLink {
    pub fn new(fragment: &str, player: &Player) -> SharedLink {
        let files = player
            .shared_scenario()
            .named_files()
            .filter(|_| !link::names_a_lesson(fragment));
        SharedLink {
            address: browser::address_with(fragment).into(),
            files: files
                .map(|(name, text)| (name.clone(), Bytes(text.len() as u64)))
                .collect(),
            is_outdated: player.file_mistake().is_some(),
        }
    }
}

#[derive(Properties, PartialEq)]
pub struct ShareDialogProps {
    pub offer: SharedLink,
    pub title: AttrValue,
    pub send: Callback<PageMessage>,
}

#[component]
pub fn ShareDialog(
    ShareDialogProps {
        offer:
            SharedLink {
                address,
                files,
                is_outdated,
            },
        title,
        send,
    }: &ShareDialogProps,
) -> Html {
    let (field, snippet_field) = (use_node_ref(), use_node_ref());
    let (host, copied) = (use_state(|| Host::Page), use_state(|| None::<AttrValue>));
    let copy = Callback::from({
        let copied = copied.setter();
        move |text: AttrValue| {
            let copied = copied.clone();
            wasm_bindgen_futures::spawn_local(async move {
                copied.set(browser::copy(&text).await.then_some(text))
            });
        }
    });
    use_effect_with(address.clone(), {
        let (field, copy) = (field.clone(), copy.clone());
        move |address| {
            field
                .cast::<HtmlInputElement>()
                .inspect(|field| field.select());
            copy.emit(address.clone());
        }
    });

    let snippet = AttrValue::from(host.snippet(address, title));
    // Selected too, for where there is no clipboard to write to.
    let copy_snippet = copy.reform({
        let (field, snippet) = (snippet_field.clone(), snippet.clone());
        move |_| {
            field
                .cast::<HtmlTextAreaElement>()
                .inspect(|field| field.select());
            snippet.clone()
        }
    });
    let choice = |other: Host| {
        let chosen = host.clone();
        html! { <button aria-pressed={(other == *host).to_string()} onclick={move |_| chosen.set(other)}>{other.name()}</button> }
    };
    let caution = if address.len() > LINK_CHARACTERS_SAFE {
        let length = thousands(address.len() as u64);
        Some(format!(
            "At {length} characters, some mail and chat programs will cut it off. Send the file \
             instead."
        ))
    } else {
        address
            .starts_with("file:")
            .then(|| "It opens only on this computer. Send the file instead.".into())
    };
    html! {
        <div class="popover share" role="dialog" aria-label="Share">
            <strong>{if copied.as_ref() == Some(address) { "Link copied" } else { "Copy this link" }}</strong>
            <p>{"It opens the run on screen at this moment. The SQL and the actions are in the link itself; nothing is uploaded."}</p>
            if *is_outdated {
                <p class="caution">{"The File tab has a mistake, so the link leaves out what you have typed there since."}</p>
            }
            if !files.is_empty() {
                <div class="linked-files">
                    <p>{"Whoever has the link can read these files:"}</p>
                    <ul aria-label="Files" tabindex="0">
                        {for files.iter().map(|(name, size)| html! { <li><code>{name}</code><span>{size.to_string()}</span></li> })}
                    </ul>
                </div>
            }
            <input ref={field} aria-label="Link" readonly=true value={address.clone()} />
            if let Some(caution) = &caution {
                <p class="caution">{caution}</p>
            }
            <div class="heading">
                <strong>{"Embed"}</strong>
                <div class="segments" role="group" aria-label="Where to embed">{for Host::ALL.map(choice)}</div>
            </div>
            <textarea ref={snippet_field} aria-label="Snippet" readonly=true value={snippet.clone()} />
            <div class="heading">
                <p>{host.advice()}</p>
                <button class="button" onclick={copy_snippet}>{if copied.as_ref() == Some(&snippet) { "Copied" } else { "Copy" }}</button>
            </div>
            <div class="heading">
                <button class={classes!("button", caution.is_some().then_some("primary"))} onclick={send.reform(|_| PageMessage::Export(ExportFile::Html))}>
                    {"Save as one HTML file"}
                </button>
                <button class="button" onclick={send.reform(|_| PageMessage::Share(false))}>{"Done"}</button>
            </div>
        </div>
    }
}
