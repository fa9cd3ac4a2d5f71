//! Compares the run on screen with a baseline that runs unseen.
//!
//! There are two baselines. The same scenario left alone shows what a crash or a knob changed. A
//! batch job over the same rows shows what a stream lost by not waiting for late rows.

use super::verdict::{ComparisonVerdict, Counterpart};
use crate::base::settings::RUNTIME_MODE;
use crate::flink::runtime::Job;
use crate::flink::time::Clock;
use crate::run::accuracy::ROWS_MAX;
use crate::run::{Run, World};
use crate::scenario::{Action, Mode, Scenario};
use crate::sim::Time;

pub struct BaselineComparison {
    counterpart: Counterpart,
    /// The baseline is dropped as soon as it has ended and been compared.
    baseline: Option<Run>,
    verdict: Option<ComparisonVerdict>,
}

impl BaselineComparison {
    fn new(counterpart: Counterpart, baseline: Run) -> BaselineComparison {
        BaselineComparison {
            counterpart,
            baseline: Some(baseline),
            verdict: None,
        }
    }

    /// Compares with the scenario without its actions if it has any, and otherwise with no knob
    /// turned. Returns `None` if the scenario has been left alone anyway.
    pub fn with_undisturbed(scenario: &Scenario) -> Option<BaselineComparison> {
        // Any consistent snapshot is as right as another, so processes have no baseline.
        if scenario.mode == Mode::Processes {
            return None;
        }
        let mut undisturbed = without_actions(scenario);
        let description = match scenario.actions.as_slice() {
            [] => {
                undisturbed
                    .settings
                    .retain(|key, _| is_fixed_by_lesson(scenario, key));
                if undisturbed.settings == scenario.settings {
                    return None;
                }
                "with the script's own settings"
            }
            [Action::Crash { .. }] => "without the crash",
            [Action::Slow { .. }] => "without the slowing",
            [Action::Move { .. }] => "without the move",
            [Action::AddRow { .. }] => "without the added row",
            _ => "in an undisturbed run",
        };
        let baseline = Run::start(&undisturbed).ok()?;
        Some(BaselineComparison::new(
            Counterpart::Described(description),
            baseline,
        ))
    }

    /// Compares a stream with a batch job over the rows that it has read. A stream that sheds rows
    /// is compared with itself shedding none. Returns `None` if there is no such answer.
    pub fn with_batch(scenario: &Scenario, finished: &Run) -> Option<BaselineComparison> {
        let World::Stream(stream) = &finished.world else {
            return None;
        };
        if let Some(exact) = finished.exact_twin() {
            return Some(BaselineComparison::new(Counterpart::ExactAnswer, exact));
        }
        if scenario.mode == Mode::Dataflow {
            return None;
        }

        let mut in_batch_mode = without_actions(scenario);
        in_batch_mode
            .settings
            .insert(RUNTIME_MODE.key.into(), "batch".into());
        let mut baseline = Run::start(&in_batch_mode).ok()?;
        let World::Stream(batch) = &mut baseline.world else {
            return None;
        };
        let job = stream.job();
        batch.read_as_far_as(job);
        if rows_read(job) > ROWS_MAX || has_processing_time_window(job) {
            return None;
        }
        let counterpart = Counterpart::Described("a batch job over the same rows");
        Some(BaselineComparison::new(counterpart, baseline))
    }

    pub fn verdict(&self) -> Option<&ComparisonVerdict> {
        self.verdict.as_ref()
    }

    pub fn has_work(&self) -> bool {
        self.baseline.is_some()
    }

    /// Advances the baseline while `may_go_on` allows, and compares it with `finished` at its end.
    pub fn work(&mut self, finished: &Run, may_go_on: impl FnMut() -> bool) {
        let Some(baseline) = &mut self.baseline else {
            return;
        };
        let has_ended = baseline.advance_to(Time::NEVER, may_go_on);
        if has_ended {
            self.verdict = ComparisonVerdict::new(finished, baseline, self.counterpart);
            self.baseline = None;
        }
    }
}

fn without_actions(scenario: &Scenario) -> Scenario {
    Scenario {
        actions: Vec::new(),
        ..scenario.clone()
    }
}

/// A setting that a lesson offers no way to change is part of its job, and so of its baseline.
fn is_fixed_by_lesson(scenario: &Scenario, key: &String) -> bool {
    let is_lesson = !scenario.steps.is_empty();
    let is_knob = scenario.knobs.contains(key);
    let is_set_by_step = scenario
        .steps
        .iter()
        .any(|step| step.settings.contains_key(key));
    is_lesson && !is_knob && !is_set_by_step
}

fn rows_read(job: &Job) -> u64 {
    job.execution_graph().offsets().iter().sum()
}

/// The rows of such a window depend on when they arrive, so no batch job has the same answer.
fn has_processing_time_window(job: &Job) -> bool {
    let graph = &job.plan().graph;
    graph.keyed_operators().any(|(_, operator)| {
        operator.clock() == Some(Clock::Processing) && operator.logic().window_assigner().is_some()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::lessons;

    #[test]
    fn only_a_setting_that_a_lesson_offers_makes_a_run_to_compare_with() {
        let mut lesson = lessons::find("autoscaling").unwrap();
        lesson
            .settings
            .insert("weir.run.duration".into(), "5 s".into());
        assert!(BaselineComparison::with_undisturbed(&lesson).is_none());

        lesson
            .settings
            .insert("weir.autoscaler".into(), "off".into());
        assert!(BaselineComparison::with_undisturbed(&lesson).is_some());
    }
}
