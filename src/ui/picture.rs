//! A scene as SVG.

use yew::prelude::*;

use super::view::{PageMessage, PageView, maybe};
use crate::protocol::{Anchor, Scene, Shape, Subject};

pub fn view(view: &PageView<'_>, scene: &Scene) -> Html {
    let Scene {
        width,
        height,
        description,
        shapes,
    } = scene;
    let style = format!("--width:{width:.0}px;--height:{height:.0}px");
    html! { <svg class="scene" viewBox={format!("0 0 {width:.0} {height:.0}")} {style} role="group" aria-label={*description}>{list(view, shapes)}</svg> }
}

fn list(view: &PageView<'_>, shapes: &[Shape]) -> Html {
    shapes.iter().map(|shape| one(view, shape)).collect()
}

fn number(value: f64) -> String {
    ((value * 10.0).round() / 10.0).to_string()
}

/// A join lies inside its stage, and the click is for the innermost.
fn select(view: &PageView<'_>, subject: Option<Subject>) -> Callback<MouseEvent> {
    view.send.reform(move |event: MouseEvent| {
        event.stop_propagation();
        PageMessage::Select(subject)
    })
}

fn one(view: &PageView<'_>, shape: &Shape) -> Html {
    match shape {
        Shape::Rect {
            at,
            width,
            height,
            radius,
            class,
        } => html! {
            <rect class={*class} x={number(at.x)} y={number(at.y)} width={number(*width)} height={number(*height)} rx={number(*radius)} />
        },
        Shape::Path { data, width, class } => {
            html! { <path class={*class} d={data.clone()} stroke-width={number(*width)} /> }
        }
        Shape::Text {
            at,
            text,
            font,
            anchor,
            class,
        } => {
            let anchor = match anchor {
                Anchor::Start => None,
                Anchor::Middle => Some("middle"),
                Anchor::End => Some("end"),
            };
            html! {
                <text class={*class} x={number(at.x)} y={number(at.y)} font-size={number(font.size())} font-weight={font.weight().to_string()}
                    text-anchor={anchor}>{text}</text>
            }
        }
        Shape::Group {
            at,
            class,
            key: None,
            subject: subject @ Some(_),
            label,
            shapes,
        } => html! {
            <g class={classes!("pickable", *class, (*subject == view.subject).then_some("selected"))}
                transform={format!("translate({} {})", number(at.x), number(at.y))} onclick={select(view, *subject)}>
                <title>{label.clone().unwrap_or_default()}</title>{list(view, shapes)}
            </g>
        },
        Shape::Group {
            at,
            class,
            key: None,
            shapes,
            ..
        } => {
            html! { <g class={*class} transform={format!("translate({} {})", number(at.x), number(at.y))}>{list(view, shapes)}</g> }
        }
        Shape::Group {
            at,
            class,
            key: Some(key),
            subject,
            label,
            shapes,
        } => {
            let (subject, is_selected) = (*subject, subject.is_some() && *subject == view.subject);
            let onclick = select(view, subject);
            let onkeydown = maybe(view.send, move |event: KeyboardEvent| {
                let presses = matches!(event.key().as_str(), "Enter" | " ");
                presses
                    .then(|| event.stop_propagation())
                    .map(|()| PageMessage::Select(subject))
            });
            html! {
                <g key={key.clone()} class={classes!("keyed", *class, is_selected.then_some("selected"))}
                    style={format!("transform:translate({}px,{}px)", number(at.x), number(at.y))}
                    role={subject.map(|_| "button")} tabindex={subject.map(|_| "0")} aria-label={label.clone()} {onclick} {onkeydown}>
                    {list(view, shapes)}
                </g>
            }
        }
    }
}
