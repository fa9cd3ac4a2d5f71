//! The run on screen, with the comparisons that are worked out beside it.

use std::rc::Rc;

use super::comparison::{BaselineComparison, ComparisonVerdict};
use crate::base::error::Error;
use crate::run::{Run, Timeline};
use crate::scenario::{Action, Scenario};

pub struct LoadedRun {
    pub scenario: Rc<Scenario>,
    pub timeline: Timeline,
    pub(super) set_aside: Vec<UnfitAction>,
    comparison: Option<BaselineComparison>,
    /// `None` until the run has ended, and `Some(None)` if it has no batch twin.
    with_batch: Option<Option<BaselineComparison>>,
}

/// An action that the job, as it has been edited, cannot take: it names a task or a table that is
/// gone.
pub struct UnfitAction {
    pub action: Action,
    pub reason: Error,
}

impl LoadedRun {
    pub(super) fn new(scenario: Rc<Scenario>) -> Result<LoadedRun, Error> {
        Ok(LoadedRun {
            timeline: Timeline::new(Run::start(&scenario)?),
            set_aside: Vec::new(),
            comparison: BaselineComparison::new(&scenario),
            with_batch: None,
            scenario,
        })
    }

    /// Runs a scenario without the actions that do not fit it. They stay in the draft, and so come
    /// back when they fit.
    pub(super) fn without_unfit_actions(scenario: &Scenario) -> Result<LoadedRun, Error> {
        let mut fitting = Scenario {
            actions: Vec::new(),
            ..scenario.clone()
        };
        Run::start(&fitting)?;
        let mut set_aside = Vec::new();
        for action in &scenario.actions {
            fitting.actions.push(action.clone());
            if let Err(reason) = Run::start(&fitting) {
                fitting.actions.pop();
                set_aside.push(UnfitAction {
                    action: action.clone(),
                    reason,
                });
            }
        }
        Ok(LoadedRun {
            set_aside,
            ..LoadedRun::new(Rc::new(fitting))?
        })
    }

    /// How the result differs from that of the scenario left alone, once both are known.
    pub fn verdict(&self) -> Option<&ComparisonVerdict> {
        self.comparison.as_ref()?.verdict.as_ref()
    }

    /// How a stream's result differs from the batch answer.
    pub fn batch_verdict(&self) -> Option<&ComparisonVerdict> {
        self.with_batch.as_ref()?.as_ref()?.verdict.as_ref()
    }

    pub fn has_work(&self) -> bool {
        let mut comparisons = self
            .comparison
            .iter()
            .chain(self.with_batch.iter().flatten());
        self.timeline.has_work()
            || self.with_batch.is_none()
            || comparisons.any(BaselineComparison::has_work)
    }

    pub(super) fn work(&mut self, mut may_go_on: impl FnMut() -> bool) {
        self.timeline.work(&mut may_go_on);
        let Some(finished) = self.timeline.finished() else {
            return;
        };
        let with_batch = self
            .with_batch
            .get_or_insert_with(|| BaselineComparison::with_batch(&self.scenario, finished));
        self.comparison
            .iter_mut()
            .chain(with_batch)
            .for_each(|comparison| comparison.work(finished, &mut may_go_on));
    }
}
