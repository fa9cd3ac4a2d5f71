//! What a link opens: a scenario, and the place in it where its author stood.

use serde::Deserialize;

use super::view::LinkView;
use crate::scenario::action::Action;
use crate::scenario::definition::Scenario;

#[derive(Clone, Debug, Deserialize)]
pub struct Shared {
    /// The scenario that runs. If the link names a step, the scenario is at that step.
    pub scenario: Scenario,
    #[serde(default)]
    pub view: LinkView,
    /// Whether the step was entered only on opening the link, so that the step's `crash` is still
    /// to be staged.
    #[serde(skip)]
    is_step_fresh: bool,
}

impl Shared {
    pub fn new(scenario: Scenario, view: LinkView) -> Shared {
        Shared {
            scenario,
            view,
            is_step_fresh: false,
        }
    }

    /// Moves to another step of the lesson, or to its last if it has fewer.
    pub fn turn_to(&mut self, step: u32) {
        self.leave_step();
        let last = self.scenario.steps.len().saturating_sub(1) as u32;
        self.view.step = step.min(last);
        self.view.covered = Some(self.scenario.enter_step(self.view.step as usize));
        self.is_step_fresh = true;
        // These belonged to the step that the link was made at.
        self.view.at_ms = None;
        self.view.digest = None;
        self.view.actions_by_hand = 0;
    }

    /// Makes the scenario the lesson as it was written, and returns the crash that had been staged
    /// for the step.
    pub fn leave_step(&mut self) -> Option<Action> {
        if !self.view.is_at_step() {
            return None;
        }
        let covered = self.view.covered.take().unwrap_or_default();
        self.scenario.leave_step(self.view.step as usize, covered)
    }

    /// Whether the step's `crash`, if it has one, is still to be added. A digest says that the run
    /// is complete as it is.
    pub fn awaits_presentation(&self) -> bool {
        self.is_step_fresh && self.view.digest.is_none()
    }
}
