//! The run on screen: a scenario's timeline, and the comparisons that are worked out beside it.
//!
//! The comparisons start only once the lookahead has reached the end, so they never delay it.

use std::rc::Rc;

use super::comparison::{BaselineComparison, ComparisonVerdict};
use crate::base::error::{Error, Result};
use crate::run::{Run, Timeline};
use crate::scenario::{Action, Scenario};

pub struct LoadedRun {
    pub scenario: Rc<Scenario>,
    pub timeline: Timeline,
    unfit_actions: Vec<UnfitAction>,
    against_undisturbed: Option<BaselineComparison>,
    against_batch: BatchCheck,
}

/// An action that the edited job cannot take, because it names a task or a table that is gone.
pub struct UnfitAction {
    pub action: Action,
    pub reason: Error,
}

/// The comparison of a stream with the batch answer.
enum BatchCheck {
    /// The batch job reads the rows that the stream read, so it has to wait for the stream's end.
    Waiting,
    NoBatchAnswer,
    Started(Box<BaselineComparison>),
}

impl LoadedRun {
    pub(super) fn new(scenario: Rc<Scenario>) -> Result<LoadedRun> {
        Ok(LoadedRun {
            timeline: Timeline::new(Run::start(&scenario)?),
            unfit_actions: Vec::new(),
            against_undisturbed: BaselineComparison::with_undisturbed(&scenario),
            against_batch: BatchCheck::Waiting,
            scenario,
        })
    }

    /// Runs a scenario without the actions that do not fit it. They stay in the draft, and so come
    /// back when they fit again.
    pub(super) fn without_unfit_actions(scenario: &Scenario) -> Result<LoadedRun> {
        let mut fitting = Scenario {
            actions: Vec::new(),
            ..scenario.clone()
        };
        // If the scenario is refused even without actions, no action is to blame.
        Run::start(&fitting)?;

        let mut unfit_actions = Vec::new();
        for action in &scenario.actions {
            fitting.actions.push(action.clone());
            if let Err(reason) = Run::start(&fitting) {
                fitting.actions.pop();
                unfit_actions.push(UnfitAction {
                    action: action.clone(),
                    reason,
                });
            }
        }
        Ok(LoadedRun {
            unfit_actions,
            ..LoadedRun::new(Rc::new(fitting))?
        })
    }

    /// The run as it is at the playhead.
    pub fn current(&self) -> &Run {
        self.timeline.current()
    }

    pub(super) fn unfit_actions(&self) -> &[UnfitAction] {
        &self.unfit_actions
    }

    /// How the result differs from that of the scenario left alone, once both are known.
    pub fn verdict(&self) -> Option<&ComparisonVerdict> {
        self.against_undisturbed.as_ref()?.verdict()
    }

    /// How a stream's result differs from the batch answer, once both are known.
    pub fn batch_verdict(&self) -> Option<&ComparisonVerdict> {
        match &self.against_batch {
            BatchCheck::Started(comparison) => comparison.verdict(),
            BatchCheck::Waiting | BatchCheck::NoBatchAnswer => None,
        }
    }

    pub fn has_work(&self) -> bool {
        let batch_has_work = match &self.against_batch {
            BatchCheck::Waiting => true,
            BatchCheck::NoBatchAnswer => false,
            BatchCheck::Started(comparison) => comparison.has_work(),
        };
        self.timeline.has_work()
            || batch_has_work
            || self
                .against_undisturbed
                .as_ref()
                .is_some_and(BaselineComparison::has_work)
    }

    /// Looks ahead, and then runs the comparisons, while `may_go_on` allows.
    pub(super) fn work(&mut self, mut may_go_on: impl FnMut() -> bool) {
        self.timeline.work(&mut may_go_on);
        let Some(finished) = self.timeline.finished() else {
            return;
        };
        if let BatchCheck::Waiting = self.against_batch {
            self.against_batch = match BaselineComparison::with_batch(&self.scenario, finished) {
                Some(comparison) => BatchCheck::Started(Box::new(comparison)),
                None => BatchCheck::NoBatchAnswer,
            };
        }
        if let Some(comparison) = &mut self.against_undisturbed {
            comparison.work(finished, &mut may_go_on);
        }
        if let BatchCheck::Started(comparison) = &mut self.against_batch {
            comparison.work(finished, &mut may_go_on);
        }
    }
}
