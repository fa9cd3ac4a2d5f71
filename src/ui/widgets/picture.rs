//! Draws a [`Scene`] as SVG.
//!
//! The engine has placed every shape already, and the stylesheet colours it by its class. So each
//! shape becomes one element, and the only thing added here is that a click selects.

use yew::prelude::*;

use crate::protocol::{Anchor, Point, Scene, Shape, Subject};
use crate::ui::message::PageMessage;
use crate::ui::view::PageView;

pub fn view(view: &PageView<'_>, scene: &Scene) -> Html {
    let Scene { width, height, .. } = scene;
    let view_box = format!("0 0 {width:.0} {height:.0}");
    let style = format!("--width:{width:.0}px;--height:{height:.0}px");
    html! {
        <svg class="scene" viewBox={view_box} {style} role="group" aria-label={scene.description}>
            {draw_all(view, &scene.shapes)}
        </svg>
    }
}

fn draw_all(view: &PageView<'_>, shapes: &[Shape]) -> Html {
    shapes.iter().map(|shape| draw(view, shape)).collect()
}

fn draw(view: &PageView<'_>, shape: &Shape) -> Html {
    match shape {
        Shape::Rect {
            at,
            width,
            height,
            radius,
            class,
        } => html! {
            <rect class={*class} x={number(at.x)} y={number(at.y)} width={number(*width)}
                height={number(*height)} rx={number(*radius)} />
        },
        Shape::Path { data, width, class } => html! {
            <path class={*class} d={data.clone()} stroke-width={number(*width)} />
        },
        Shape::Text {
            at,
            text,
            font,
            anchor,
            class,
        } => html! {
            <text class={*class} x={number(at.x)} y={number(at.y)} font-size={number(font.size())}
                font-weight={font.weight().to_string()} text-anchor={text_anchor(anchor)}>
                {text}
            </text>
        },
        Shape::Group {
            at,
            class,
            key,
            subject,
            label,
            shapes,
        } => {
            let group = SvgGroup {
                at: *at,
                class,
                subject: *subject,
                label: label.clone(),
                contents: draw_all(view, shapes),
            };
            match key {
                Some(key) => group.gliding(view, key),
                None if subject.is_some() => group.pickable(view),
                None => group.plain(),
            }
        }
    }
}

/// A group of shapes, whose contents have been drawn already.
struct SvgGroup {
    at: Point,
    class: &'static str,
    subject: Option<Subject>,
    label: Option<String>,
    contents: Html,
}

impl SvgGroup {
    fn plain(self) -> Html {
        html! { <g class={self.class} transform={translation(self.at)}>{self.contents}</g> }
    }

    /// A group that the pointer can select, with its label as a tooltip.
    fn pickable(self, view: &PageView<'_>) -> Html {
        let class = classes!("pickable", self.class, self.selected_class(view));
        html! {
            <g {class} transform={translation(self.at)} onclick={select(view, self.subject)}>
                <title>{self.label.unwrap_or_default()}</title>
                {self.contents}
            </g>
        }
    }

    /// A group that keeps its element from frame to frame. It is placed by CSS and not by an
    /// attribute, so that the stylesheet can make it glide. The keyboard can select it too.
    fn gliding(self, view: &PageView<'_>, key: &str) -> Html {
        let subject = self.subject;
        let class = classes!("keyed", self.class, self.selected_class(view));
        let style = format!(
            "transform:translate({}px,{}px)",
            number(self.at.x),
            number(self.at.y)
        );
        let onkeydown = view.send.filter_reform(move |event: KeyboardEvent| {
            if !matches!(event.key().as_str(), "Enter" | " ") {
                return None;
            }
            event.stop_propagation();
            Some(PageMessage::Select(subject))
        });
        html! {
            <g {key} {class} {style} role={subject.map(|_| "button")}
                tabindex={subject.map(|_| "0")} aria-label={self.label}
                onclick={select(view, subject)} {onkeydown}>
                {self.contents}
            </g>
        }
    }

    fn selected_class(&self, view: &PageView<'_>) -> Option<&'static str> {
        let is_selected = self.subject.is_some() && self.subject == view.subject;
        is_selected.then_some("selected")
    }
}

/// Groups nest, as a join does in its stage, and a click selects only the innermost.
fn select(view: &PageView<'_>, subject: Option<Subject>) -> Callback<MouseEvent> {
    view.send.reform(move |event: MouseEvent| {
        event.stop_propagation();
        PageMessage::Select(subject)
    })
}

fn text_anchor(anchor: &Anchor) -> Option<&'static str> {
    match anchor {
        Anchor::Start => None,
        Anchor::Middle => Some("middle"),
        Anchor::End => Some("end"),
    }
}

fn translation(at: Point) -> String {
    format!("translate({} {})", number(at.x), number(at.y))
}

/// Rounds to a tenth of a pixel, so that a change too small to see does not touch the DOM.
fn number(value: f64) -> String {
    ((value * 10.0).round() / 10.0).to_string()
}
