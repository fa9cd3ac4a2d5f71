//! A step's text, which is Markdown.
//!
//! The text may come from a stranger's link. So it is built into elements one by one and never
//! parsed as HTML: HTML in it stays text, an image is never fetched, and a link leads only to
//! another scenario or to an HTTPS address.

use pulldown_cmark::{Event, Parser, Tag};
use yew::prelude::*;
use yew::virtual_dom::VTag;

/// Anything nested deeper is shown as plain text, so that drawing it cannot overflow the stack.
const DEPTH_MAX: usize = 12;

#[derive(Properties, PartialEq)]
pub struct MarkdownProps {
    pub text: String,
}

#[component]
pub fn Markdown(MarkdownProps { text }: &MarkdownProps) -> Html {
    let mut tree = ElementTree {
        open: vec![VTag::new("div")],
        skipped: 0,
    };
    for event in Parser::new(text) {
        match event {
            Event::Start(tag) => tree.start(tag),
            Event::End(_) => tree.end(),
            Event::Code(code) => tree.add(html! { <code>{code.to_string()}</code> }),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                tree.add(text.to_string().into());
            }
            Event::HardBreak => tree.add(html! { <br /> }),
            _ => tree.add(" ".into()),
        }
    }
    html! { <div class="prose">{for tree.open.into_iter().map(Html::from)}</div> }
}

/// Builds nested elements from a flat stream of starts and ends.
struct ElementTree {
    /// The elements that have started but not ended, outermost first.
    open: Vec<VTag>,
    /// How many more have started that were too deep to get an element.
    skipped: usize,
}

impl ElementTree {
    fn start(&mut self, tag: Tag<'_>) {
        if self.open.len() > DEPTH_MAX {
            self.skipped += 1;
        } else {
            self.open.push(element(tag));
        }
    }

    fn end(&mut self) {
        if self.skipped > 0 {
            self.skipped -= 1;
        } else if let Some(finished) = self.open.pop() {
            self.add(finished.into());
        }
    }

    fn add(&mut self, child: Html) {
        let parent = self.open.last_mut().expect("every end has had its start");
        parent.add_child(child);
    }
}

fn element(tag: Tag<'_>) -> VTag {
    let name = match tag {
        Tag::Link { dest_url, .. } => return link(dest_url.to_string()),
        Tag::Paragraph | Tag::Heading { .. } | Tag::HtmlBlock => "p",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::CodeBlock(_) => "pre",
        Tag::List(None) => "ul",
        Tag::List(Some(_)) => "ol",
        Tag::Item => "li",
        _ => "span",
    };
    VTag::new(name)
}

/// Any other kind of address, such as `javascript:`, leaves the link without a target.
fn link(address: String) -> VTag {
    let mut anchor = VTag::new("a");
    if address.starts_with('#') {
        anchor.add_attribute("href", address);
    } else if address.starts_with("https://") {
        anchor.add_attribute("href", address);
        anchor.add_attribute("target", "_blank");
        anchor.add_attribute("rel", "noopener noreferrer");
    }
    anchor
}
