//! Checks all the steps of a lesson at once.
//!
//! A step that names a missing task or choice would otherwise fail only when a reader gets to it,
//! or would silently do nothing.

use super::world::Run;
use crate::scenario::{Action, Scenario};

const PROBLEMS_MAX: usize = 3;

/// A sentence for each of the first few steps that have a problem.
pub fn about_steps(lesson: &Scenario) -> Vec<String> {
    let sentence = |index: usize| {
        let problem = problem_of(lesson, index)?;
        Some(format!("Step {}: {problem}", index + 1))
    };
    (0..lesson.steps.len())
        .filter_map(sentence)
        .take(PROBLEMS_MAX)
        .collect()
}

/// Plans the scenario as it is at a step, and says what the step names that is not there.
fn problem_of(lesson: &Scenario, index: usize) -> Option<String> {
    let step = &lesson.steps[index];
    for (label, option) in &step.choose {
        if !is_offered(lesson, label, option) {
            return Some(format!(
                "There is no choice `{label}` with an option `{option}`."
            ));
        }
    }

    let mut at_step = lesson.clone();
    at_step.enter_step(index);
    if let Some(task) = &step.crash {
        // The time of the crash does not matter to a check of its target.
        at_step.actions.push(Action::crash(0, Some(task.clone())));
    }
    if at_step == *lesson && step.highlight.is_none() {
        return None;
    }

    let run = match Run::start(&at_step) {
        Ok(run) => run,
        Err(refusal) => return Some(refusal.into_message()),
    };
    let name = step.highlight.as_ref()?;
    match run.subject_named(name) {
        Some(_) => None,
        None => Some(format!("There is no `{name}` to highlight.")),
    }
}

fn is_offered(lesson: &Scenario, label: &str, option: &str) -> bool {
    let choices = lesson.choices.iter().filter(|choice| choice.label == label);
    choices
        .flat_map(|choice| &choice.options)
        .any(|offered| offered.name == option)
}
