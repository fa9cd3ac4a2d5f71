//! A logical plan as a tree of boxes.

use yew::prelude::*;

use crate::base::units::counted;
use crate::plan::estimate::Estimate;
use crate::plan::outline::Outline;

pub fn captioned(caption: &'static str, outline: &Outline) -> Html {
    html! { <div class="plan-view"><p>{caption}</p>{tree(outline, &[])}</div> }
}

/// `changed` says which nodes to mark, parents first.
pub fn tree(outline: &Outline, changed: &[bool]) -> Html {
    html! { <ul class="plan">{node(outline, &mut changed.iter())}</ul> }
}

fn node(outline: &Outline, changed: &mut std::slice::Iter<'_, bool>) -> Html {
    let class = changed
        .next()
        .is_some_and(|changed| *changed)
        .then_some("changed");
    let inputs: Html = outline
        .inputs
        .iter()
        .map(|input| node(input, changed))
        .collect();
    html! {
        <li>
            <div {class} title={outline.detail.clone()}>
                <strong>{&outline.name}</strong><code>{&outline.detail}</code>
                if let Some(estimate) = &outline.estimate {
                    <span class="estimate">{size(estimate)}</span>
                }
            </div>
            <ul>{inputs}</ul>
        </li>
    }
}

fn size(estimate: &Estimate) -> String {
    let rows = estimate
        .rows
        .map(|rows| format!(", {}", counted(rows.try_into().unwrap_or(u64::MAX), "row")));
    format!("est. {}{}", estimate.size(), rows.unwrap_or_default())
}
