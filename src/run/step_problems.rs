//! What is wrong with a lesson's steps. It would otherwise show only on getting to that step, or
//! never.

use super::Run;
use crate::scenario::{Action, Scenario};

const DOUBTS_MAX: usize = 3;

pub fn about_steps(lesson: &Scenario) -> Vec<String> {
    let named = |number: usize| Some(format!("Step {}: {}", number + 1, doubt(lesson, number)?));
    (0..lesson.steps.len())
        .filter_map(named)
        .take(DOUBTS_MAX)
        .collect()
}

/// What a step names that is not there.
fn doubt(lesson: &Scenario, number: usize) -> Option<String> {
    let (step, mut entered) = (&lesson.steps[number], lesson.clone());
    let is_offered = |label: &String, name: &String| {
        lesson
            .choices
            .iter()
            .any(|it| it.label == *label && it.options.iter().any(|option| option.name == *name))
    };
    if let Some((label, name)) = step
        .choose
        .iter()
        .find(|(label, name)| !is_offered(label, name))
    {
        return Some(format!(
            "There is no choice `{label}` with an option `{name}`."
        ));
    }
    entered.enter_step(number);
    entered
        .actions
        .extend(step.crash.clone().map(|task| Action::crash(0, Some(task))));
    if entered == *lesson && step.highlight.is_none() {
        return None;
    }
    match Run::start(&entered) {
        Ok(run) => step
            .highlight
            .as_ref()
            .filter(|name| run.subject_named(name).is_none())
            .map(|name| format!("There is no `{name}` to highlight.")),
        Err(refusal) => Some(refusal.into_message()),
    }
}
