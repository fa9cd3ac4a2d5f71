//! A logical plan as a tree, with its root at the top.
//!
//! The tree is nested lists, and the stylesheet draws the lines between its nodes.

use std::slice;

use yew::prelude::*;

use crate::base::units::counted;
use crate::plan::estimate::Estimate;
use crate::plan::outline::Outline;

pub fn captioned(caption: &'static str, outline: &Outline) -> Html {
    html! {
        <div class="plan-view">
            <p>{caption}</p>
            {tree(outline, &[])}
        </div>
    }
}

/// `changed` says for each node whether to mark it, with each parent before its inputs.
pub fn tree(outline: &Outline, changed: &[bool]) -> Html {
    html! { <ul class="plan">{node(outline, &mut changed.iter())}</ul> }
}

fn node(outline: &Outline, changed: &mut slice::Iter<'_, bool>) -> Html {
    let is_changed = changed.next() == Some(&true);
    let mut inputs = Vec::new();
    for input in &outline.inputs {
        inputs.push(node(input, changed));
    }
    html! {
        <li>
            <div class={is_changed.then_some("changed")} title={outline.detail.clone()}>
                <strong>{&outline.name}</strong>
                <code>{&outline.detail}</code>
                if let Some(estimate) = &outline.estimate {
                    <span class="estimate">{describe(estimate)}</span>
                }
            </div>
            <ul>{for inputs}</ul>
        </li>
    }
}

fn describe(estimate: &Estimate) -> String {
    let size = estimate.size();
    match estimate.rows {
        Some(rows) => {
            let rows = counted(rows.try_into().unwrap_or(u64::MAX), "row");
            format!("est. {size}, {rows}")
        }
        None => format!("est. {size}"),
    }
}
