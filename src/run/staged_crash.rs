//! Staging the crash of a lesson's step.
//!
//! A step says "crash this task when the second checkpoint starts", so that it survives edits. An
//! action needs a time. To get one, the scenario runs without the crash until that event, and the
//! crash is then added at its moment.

use super::timeline::Timeline;
use super::world::Run;
use crate::base::error::Result;
use crate::scenario::link::Shared;
use crate::scenario::{Action, LessonStep, Scenario};

/// How far the search runs between two looks for the event.
const STEPS_AT_A_TIME: u32 = 256;

/// How far [`find_crash`] has got.
pub enum CrashSearch {
    /// The step's event has not happened yet.
    Pending,
    /// There is no crash if the step has none, or if its event never happens.
    Settled(Option<Action>),
}

/// Looks for the moment of the crash that is in force at `step`, while `may_go_on` allows.
/// `timeline` is the run of `scenario`.
pub fn find_crash(
    scenario: &Scenario,
    step: usize,
    timeline: &mut Timeline,
    mut may_go_on: impl FnMut() -> bool,
) -> CrashSearch {
    let Some(crashing) = crashing_step(scenario, step) else {
        return CrashSearch::Settled(None);
    };
    loop {
        if let Some(at_ms) = timeline.moment_of(crashing) {
            // If an edit has removed the step's task, any other task will do.
            let target = crashing
                .crash
                .clone()
                .filter(|task| timeline.current().subject_named(task).is_some());
            return CrashSearch::Settled(Some(Action::crash(at_ms, target)));
        }
        if timeline.finished().is_some() {
            return CrashSearch::Settled(None);
        }
        if !may_go_on() {
            return CrashSearch::Pending;
        }
        let mut steps_left = 0..STEPS_AT_A_TIME;
        timeline.work(|| steps_left.next().is_some() && may_go_on());
    }
}

/// The step whose crash is in force at this one, which may be an earlier step.
fn crashing_step(scenario: &Scenario, step: usize) -> Option<&LessonStep> {
    let acting = &scenario.steps[scenario.acting_step(step)?];
    (acting.crash.is_some() && acting.pause_at.is_some()).then_some(acting)
}

/// The scenario that a link runs, with the crash of its step.
pub fn scenario_of_link(shared: &Shared) -> Result<Scenario> {
    let mut scenario = shared.scenario.clone();
    let step = shared.view.step as usize;
    if !shared.awaits_presentation() || crashing_step(&scenario, step).is_none() {
        return Ok(scenario);
    }
    let mut timeline = Timeline::new(Run::start(&scenario)?);
    let search = find_crash(&scenario, step, &mut timeline, || true);
    if let CrashSearch::Settled(Some(crash)) = search {
        scenario.actions.insert(0, crash);
    }
    Ok(scenario)
}
