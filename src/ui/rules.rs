//! The optimised plan as a walk through the rules: each pass with its reasons, and the plan before
//! and after it.

use std::rc::Rc;

use yew::prelude::*;

use super::plans;
use super::view::PageMessage;
use crate::base::settings::EXCLUDED_RULES;
use crate::engine::optimizer_notes;
use crate::engine::plan_diff::changed_nodes;
use crate::plan::Script;
use crate::plan::optimizer::{Pass, can_be_turned_off};

/// A pass over a generated query can have hundreds.
const REASONS_MAX: usize = 12;

#[derive(Properties)]
pub struct RulesProps {
    pub script: Rc<Script>,
    pub send: Callback<PageMessage>,
}

/// So that the frames of a run do not compare the plans again.
impl PartialEq for RulesProps {
    fn eq(&self, other: &RulesProps) -> bool {
        Rc::ptr_eq(&self.script, &other.script)
    }
}

/// A pass by its rule and by how many of that rule came before, which mostly survives an edit.
/// `None` is the final plan.
type Place = Option<(&'static str, usize)>;

#[component]
pub fn Rules(RulesProps { script, send }: &RulesProps) -> Html {
    let passes = &script.passes;
    let place_of = |at: usize| {
        Some((
            passes[at].rule,
            passes[..at]
                .iter()
                .filter(|it| it.rule == passes[at].rule)
                .count(),
        ))
    };
    // The walk opens at the first pass that has something to say.
    let place = use_state(|| {
        passes
            .iter()
            .position(|pass| !pass.reasons.is_empty())
            .and_then(place_of)
    });
    let chosen = place.and_then(|(rule, earlier)| {
        (0..passes.len())
            .filter(|at| passes[*at].rule == rule)
            .nth(earlier)
    });
    let choose = |to: Place| {
        let place = place.clone();
        Callback::from(move |_: MouseEvent| place.set(to))
    };
    let switch = |rule: &str, is_on: bool| {
        let name = rule.to_owned();
        let onclick = send.reform(move |_| PageMessage::ToggleRule(name.clone()));
        html! {
            if script.dialect.is_spark() && can_be_turned_off(rule) {
                <button class="toggle" role="switch" aria-label={rule.to_owned()} aria-checked={is_on.to_string()} {onclick}
                    title={if is_on { "Turn this rule off" } else { "Turn this rule on" }} />
            }
        }
    };
    let entry = |(at, pass): (usize, &Pass)| {
        html! {
            <li class={classes!((chosen == Some(at)).then_some("chosen"), (!pass.is_applied()).then_some("declined"))}>
                <button class="name" title={pass.rule} aria-pressed={(chosen == Some(at)).to_string()} onclick={choose(place_of(at))}>
                    <b>{at + 1}</b>{pass.rule}
                </button>
                {switch(pass.rule, true)}
            </li>
        }
    };
    let turned_off = script.settings.names(&EXCLUDED_RULES).filter(|rule| can_be_turned_off(rule)).map(|rule| {
        html! {
            <li class="off"><span class="name"><b>{"off"}</b>{rule}</span>{switch(rule, false)}</li>
        }
    });
    html! {
        <div class="rules">
            <ol aria-label="Rules">
                {for turned_off}
                {for passes.iter().enumerate().map(entry)}
                <li class={chosen.is_none().then_some("chosen")}>
                    <button class="name" aria-pressed={chosen.is_none().to_string()} onclick={choose(None)}><b>{"="}</b>{"Final plan"}</button>
                </li>
            </ol>
            <div class="pass">{chosen.map_or_else(|| final_plan(script), |at| pass(&passes[at], script))}</div>
        </div>
    }
}

fn pass(pass: &Pass, script: &Script) -> Html {
    let notes = optimizer_notes::of_pass(pass, script);
    let [before, after] = [&pass.before, &pass.after].map(|plan| script.outline(plan));
    let [gone, new] = changed_nodes(&before, &after);
    html! {
        <>
            <h3>{pass.rule}<span>{if pass.in_subquery { "in a subquery" } else { "" }}</span></h3>
            {for notes.iter().take(REASONS_MAX).map(|note| html! { <p><strong>{&note.title}</strong>{" "}{&note.why}</p> })}
            if notes.len() > REASONS_MAX {
                <p>{format!("And {} more.", notes.len() - REASONS_MAX)}</p>
            }
            if pass.is_applied() {
                <div class="before-after">
                    <section class="trouble" aria-label="Before"><h2>{"Before"}</h2>{plans::tree(&before, &gone)}</section>
                    <section class="progress" aria-label="After"><h2>{"After"}</h2>{plans::tree(&after, &new)}</section>
                </div>
            } else {
                <h2>{"Left as it was"}</h2>
                {plans::tree(&before, &[])}
            }
        </>
    }
}

fn final_plan(script: &Script) -> Html {
    // A stream has no end, and so no size.
    let (caption, outline) = match script.dialect.is_spark() {
        true => (
            "With the size that the planner expects of each node. Joins are chosen by these.",
            script.estimated_outline(),
        ),
        false => (
            "The dataflow is built from this.",
            script.outline(&script.optimized),
        ),
    };
    html! { <><h3>{"Final plan"}</h3><p class="muted">{caption}</p>{plans::tree(&outline, &[])}</> }
}
