//! The optimized plan as a walk through the optimizer's rules.
//!
//! A *pass* is one application of one rule. The list has every pass in order, and the chosen pass
//! is shown with its reasons and with the plan before and after it. Spark logs the same story
//! through its `PlanChangeLogger`.

use std::rc::Rc;

use yew::prelude::*;

use super::plans;
use crate::base::settings::EXCLUDED_RULES;
use crate::engine::optimizer_notes;
use crate::engine::plan_diff::changed_nodes;
use crate::plan::Script;
use crate::plan::optimizer::{Pass, can_be_turned_off};
use crate::protocol::Note;
use crate::ui::message::{PageSender, RunChange};

/// A pass over a generated query can have hundreds of reasons.
const REASONS_MAX: usize = 12;

/// Names a pass in a way that mostly survives an edit of the query, which its position would not.
#[derive(Clone, Copy)]
struct PassName {
    rule: &'static str,
    /// How many passes of the same rule come before it.
    earlier: usize,
}

impl PassName {
    fn of(passes: &[Pass], position: usize) -> PassName {
        let rule = passes[position].rule;
        let earlier = passes[..position]
            .iter()
            .filter(|pass| pass.rule == rule)
            .count();
        PassName { rule, earlier }
    }

    fn position_in(self, passes: &[Pass]) -> Option<usize> {
        let mut of_rule = (0..passes.len()).filter(|position| passes[*position].rule == self.rule);
        of_rule.nth(self.earlier)
    }
}

#[derive(Properties)]
pub struct RuleWalkProps {
    pub script: Rc<Script>,
    pub send: PageSender,
}

/// Scripts are compared by identity, so that the frames of a run do not compare the plans again.
impl PartialEq for RuleWalkProps {
    fn eq(&self, other: &RuleWalkProps) -> bool {
        Rc::ptr_eq(&self.script, &other.script)
    }
}

#[component]
pub fn RuleWalk(props: &RuleWalkProps) -> Html {
    let script = &props.script;
    let passes = &script.passes;
    // The walk opens at the first pass that has something to say. `None` is the final plan.
    let chosen_name = use_state(|| {
        let first = passes.iter().position(|pass| !pass.reasons.is_empty())?;
        Some(PassName::of(passes, first))
    });
    let chosen = chosen_name.and_then(|name| name.position_in(passes));
    let choose = |name: Option<PassName>| {
        let chosen_name = chosen_name.clone();
        Callback::from(move |_: MouseEvent| chosen_name.set(name))
    };

    let excluded = script
        .settings
        .names(&EXCLUDED_RULES)
        .filter(|rule| can_be_turned_off(rule));
    let entries = (0..passes.len()).map(|position| {
        let onclick = choose(Some(PassName::of(passes, position)));
        pass_entry(props, position, chosen, onclick)
    });
    let details = match chosen {
        Some(position) => pass_details(&passes[position], script),
        None => final_plan(script),
    };
    html! {
        <div class="rules">
            <ol aria-label="Rules">
                {for excluded.map(|rule| excluded_entry(props, rule))}
                {for entries}
                <li class={chosen.is_none().then_some("chosen")}>
                    <button class="name" aria-pressed={chosen.is_none().to_string()}
                        onclick={choose(None)}>
                        <b>{"="}</b>{"Final plan"}
                    </button>
                </li>
            </ol>
            <div class="pass">{details}</div>
        </div>
    }
}

fn pass_entry(
    props: &RuleWalkProps,
    position: usize,
    chosen: Option<usize>,
    onclick: Callback<MouseEvent>,
) -> Html {
    let pass = &props.script.passes[position];
    let is_chosen = chosen == Some(position);
    let class = classes!(
        is_chosen.then_some("chosen"),
        (!pass.is_applied()).then_some("declined")
    );
    html! {
        <li {class}>
            <button class="name" title={pass.rule} aria-pressed={is_chosen.to_string()} {onclick}>
                <b>{position + 1}</b>{pass.rule}
            </button>
            {switch(props, pass.rule, RuleSwitch::On)}
        </li>
    }
}

fn excluded_entry(props: &RuleWalkProps, rule: &str) -> Html {
    html! {
        <li class="off">
            <span class="name"><b>{"off"}</b>{rule}</span>
            {switch(props, rule, RuleSwitch::Off)}
        </li>
    }
}

#[derive(PartialEq)]
enum RuleSwitch {
    On,
    Off,
}

/// The switch that edits `spark.sql.optimizer.excludedRules`, for a rule that may be excluded.
fn switch(props: &RuleWalkProps, rule: &str, state: RuleSwitch) -> Html {
    if !props.script.dialect.is_spark() || !can_be_turned_off(rule) {
        return Html::default();
    }
    let is_on = state == RuleSwitch::On;
    let title = if is_on {
        "Turn this rule off"
    } else {
        "Turn this rule on"
    };
    let onclick = props.send.on(RunChange::ToggleRule(rule.to_owned()));
    html! {
        <button class="toggle" role="switch" aria-label={rule.to_owned()}
            aria-checked={is_on.to_string()} {onclick} {title} />
    }
}

fn pass_details(pass: &Pass, script: &Script) -> Html {
    let reasons = optimizer_notes::of_pass(pass, script);
    let reason = |note: &Note| html! { <p><strong>{&note.title}</strong>{" "}{&note.why}</p> };
    let before = script.outline(&pass.before);
    let after = script.outline(&pass.after);
    let [removed, added] = changed_nodes(&before, &after);
    html! {
        <>
            <h3>{pass.rule}<span>{if pass.in_subquery { "in a subquery" } else { "" }}</span></h3>
            {for reasons.iter().take(REASONS_MAX).map(reason)}
            if reasons.len() > REASONS_MAX {
                <p>{format!("And {} more.", reasons.len() - REASONS_MAX)}</p>
            }
            if pass.is_applied() {
                <div class="before-after">
                    <section class="trouble" aria-label="Before">
                        <h2>{"Before"}</h2>
                        {plans::tree(&before, &removed)}
                    </section>
                    <section class="progress" aria-label="After">
                        <h2>{"After"}</h2>
                        {plans::tree(&after, &added)}
                    </section>
                </div>
            } else {
                <h2>{"Left as it was"}</h2>
                {plans::tree(&before, &[])}
            }
        </>
    }
}

fn final_plan(script: &Script) -> Html {
    let show = |caption: &'static str, outline| {
        html! {
            <>
                <h3>{"Final plan"}</h3>
                <p class="muted">{caption}</p>
                {plans::tree(&outline, &[])}
            </>
        }
    };
    if script.dialect.is_spark() {
        let caption =
            "With the size that the planner expects of each node. Joins are chosen by these.";
        show(caption, script.estimated_outline())
    } else {
        // A stream has no end, and so no size to estimate.
        show(
            "The dataflow is built from this.",
            script.outline(&script.optimized),
        )
    }
}
