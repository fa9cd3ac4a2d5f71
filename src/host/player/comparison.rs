//! Holds the run on screen against the same scenario left alone, so that what a crash or a knob
//! changed can be seen.

use crate::base::settings::RUNTIME_MODE;
use crate::base::units::{counted, percent};
use crate::flink::time::Clock;
use crate::run::accuracy::{Difference, ROWS_MAX};
use crate::run::{Run, TextRow, World};
use crate::scenario::{Action, Mode, Scenario};
use crate::sim::Time;

const EXACT: &str = "the exact answer";

pub struct BaselineComparison {
    /// How the other run differs, to follow "as" or "than".
    other: &'static str,
    baseline: Option<Run>,
    pub verdict: Option<ComparisonVerdict>,
}

#[derive(Clone, PartialEq)]
pub struct ComparisonVerdict {
    pub is_same: bool,
    pub sentence: String,
    /// The rows that this run has more often than the other.
    pub extra: Vec<TextRow>,
    /// And less often.
    pub missing: Vec<TextRow>,
}

impl BaselineComparison {
    /// Against no actions if there are any, and otherwise against no knob turned. `None` if there
    /// is neither.
    pub fn new(scenario: &Scenario) -> Option<BaselineComparison> {
        // Any consistent snapshot is as right as another, so there is nothing to hold one against.
        if scenario.mode == Mode::Processes {
            return None;
        }
        let mut plain = scenario.clone();
        let other = match std::mem::take(&mut plain.actions).as_slice() {
            [] => {
                // What a lesson offers no way to change is part of its job.
                let is_offered = |key: &String| {
                    scenario.knobs.contains(key)
                        || scenario
                            .steps
                            .iter()
                            .any(|step| step.settings.contains_key(key))
                };
                plain
                    .settings
                    .retain(|key, _| !scenario.steps.is_empty() && !is_offered(key));
                (plain.settings != scenario.settings).then_some("with the script's own settings")?
            }
            [Action::Crash { .. }] => "without the crash",
            [Action::Slow { .. }] => "without the slowing",
            [Action::Move { .. }] => "without the move",
            [Action::AddRow { .. }] => "without the added row",
            _ => "in an undisturbed run",
        };
        Some(BaselineComparison {
            other,
            baseline: Some(Run::start(&plain).ok()?),
            verdict: None,
        })
    }

    /// Against a batch job over the rows that `finished` has read, or if it sheds rows, against
    /// itself with none shed. `None` if that is no stream, or has no such twin.
    pub fn with_batch(scenario: &Scenario, finished: &Run) -> Option<BaselineComparison> {
        let World::Stream(stream) = &finished.world else {
            return None;
        };
        if let baseline @ Some(_) = finished.exact_twin() {
            return Some(BaselineComparison {
                other: EXACT,
                baseline,
                verdict: None,
            });
        }
        if scenario.mode == Mode::Dataflow {
            return None;
        }
        let mut twin = Scenario {
            actions: Vec::new(),
            ..scenario.clone()
        };
        twin.settings
            .insert(RUNTIME_MODE.key.into(), "batch".into());
        let mut baseline = Run::start(&twin).ok()?;
        let World::Stream(batch) = &mut baseline.world else {
            return None;
        };
        batch.read_as_far_as(stream);
        let graph = &stream.blueprint.graph;
        let goes_by_machine = |id| {
            graph.operator(id).is_some_and(|it| {
                it.clock() == Some(Clock::Processing) && it.logic.windowing().is_some()
            })
        };
        let is_small = stream.deployment.offsets().iter().sum::<u64>() <= ROWS_MAX;
        let comparison = BaselineComparison {
            other: "a batch job over the same rows",
            baseline: Some(baseline),
            verdict: None,
        };
        (is_small && !graph.ids().any(goes_by_machine)).then_some(comparison)
    }

    pub fn has_work(&self) -> bool {
        self.baseline.is_some()
    }

    /// Runs the other scenario on, and once it has ended compares it with `finished`.
    pub fn work(&mut self, finished: &Run, may_go_on: impl FnMut() -> bool) {
        let Some(baseline) = self
            .baseline
            .take_if(|baseline| baseline.advance_to(Time::NEVER, may_go_on))
        else {
            return;
        };
        self.verdict = judge(finished, &baseline, self.other);
    }
}

/// How the result of `run` differs from that of `baseline`, which is called `other`. `None` if
/// either failed or is long.
pub fn judge(run: &Run, baseline: &Run, other: &str) -> Option<ComparisonVerdict> {
    let Difference {
        rows,
        mut extra,
        mut missing,
        total,
    } = run.difference_from(baseline)?;
    let times = format!("{} against {}", run.now(), baseline.now());
    let sentence = match (extra.len() as u64, missing.len() as u64) {
        (0, 0) => format!(
            "It ends with the same {} as {other}, in {times}.",
            counted(rows, "row")
        ),
        (extra, missing) if other == EXACT => {
            let total = total.map_or(String::new(), |share| {
                format!(
                    " Its last column adds up to {} of that answer's.",
                    percent(share)
                )
            });
            format!(
                "Of the {} of {other}, it has {}, and {extra} that are wrong.{total}",
                counted(rows - extra + missing, "row"),
                rows - extra
            )
        }
        (extra, 0) => format!("It ends with {} more than {other}.", counted(extra, "row")),
        (0, missing) => format!(
            "It ends with {} fewer than {other}.",
            counted(missing, "row")
        ),
        (extra, missing) => format!(
            "It ends with {} other than {other}.",
            counted(extra.max(missing), "row")
        ),
    };
    extra.dedup();
    missing.dedup();
    Some(ComparisonVerdict {
        is_same: extra.is_empty() && missing.is_empty(),
        sentence,
        extra,
        missing,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::lessons::find;

    #[test]
    fn only_a_setting_that_a_lesson_offers_makes_a_run_to_compare_with() {
        let mut lesson = find("autoscaling").unwrap();
        lesson
            .settings
            .insert("weir.run.duration".into(), "5 s".into());
        assert!(BaselineComparison::new(&lesson).is_none());
        lesson
            .settings
            .insert("weir.autoscaler".into(), "off".into());
        assert!(BaselineComparison::new(&lesson).is_some());
    }
}
