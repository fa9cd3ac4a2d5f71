//! A step's text. It may come from a stranger, so HTML in it stays text and a picture is never
//! fetched.

use pulldown_cmark::{Event, Parser, Tag};
use yew::prelude::*;
use yew::virtual_dom::VTag;

/// Anything nested deeper is shown as plain text.
const DEPTH_MAX: usize = 12;

#[derive(Properties, PartialEq)]
pub struct MarkdownProps {
    pub text: String,
}

#[component]
pub fn Markdown(MarkdownProps { text }: &MarkdownProps) -> Html {
    let (mut open, mut too_deep) = (vec![VTag::new("div")], 0);
    for event in Parser::new(text) {
        let child = match event {
            Event::Start(_) if open.len() > DEPTH_MAX => {
                too_deep += 1;
                continue;
            }
            Event::Start(tag) => {
                open.push(element(tag));
                continue;
            }
            Event::End(_) if too_deep > 0 => {
                too_deep -= 1;
                continue;
            }
            Event::End(_) => open.pop().map(Html::from).unwrap_or_default(),
            Event::Code(code) => html! { <code>{code.to_string()}</code> },
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                text.to_string().into()
            }
            Event::HardBreak => html! { <br /> },
            _ => " ".into(),
        };
        open.last_mut()
            .expect("every end has had its start")
            .add_child(child);
    }
    html! { <div class="prose">{for open.into_iter().map(Html::from)}</div> }
}

fn element(tag: Tag<'_>) -> VTag {
    let mut element = VTag::new(match tag {
        Tag::Paragraph | Tag::Heading { .. } | Tag::HtmlBlock => "p",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::CodeBlock(_) => "pre",
        Tag::List(None) => "ul",
        Tag::List(Some(_)) => "ol",
        Tag::Item => "li",
        Tag::Link { .. } => "a",
        _ => "span",
    });
    match tag {
        Tag::Link { dest_url, .. } if dest_url.starts_with('#') => {
            element.add_attribute("href", dest_url.to_string())
        }
        Tag::Link { dest_url, .. } if dest_url.starts_with("https://") => {
            element.add_attribute("href", dest_url.to_string());
            element.add_attribute("target", "_blank");
            element.add_attribute("rel", "noopener noreferrer");
        }
        _ => {}
    }
    element
}
