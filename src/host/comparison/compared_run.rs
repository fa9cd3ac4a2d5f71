//! A second run on the same clock as the run on screen, which differs from it in one thing.
//!
//! That one thing is a [`Contrast`]: a setting, a choice in the script, or the actions.

use super::figures::{self, ComparedFigure};
use super::verdict::{ComparisonVerdict, Counterpart};
use crate::base::error::Result;
use crate::base::settings::SettingInfo;
use crate::base::units::counted;
use crate::run::{Run, Timeline};
use crate::scenario::{Contrast, Scenario};

pub struct ComparedRun {
    pub contrast: Contrast,
    pub names: RunNames,
    /// An error if the scenario cannot run with the contrast applied.
    pub timeline: Result<Timeline>,
    /// `None` until both runs have ended.
    pub outcome: Option<ComparisonOutcome>,
}

/// What sets each of the two runs apart, as in "Interval: 5 s".
pub struct RunNames {
    pub own: String,
    pub other: String,
}

pub struct ComparisonOutcome {
    /// `None` if either run failed, or has a result that is too long to compare.
    pub verdict: Option<ComparisonVerdict>,
    pub figures: Vec<ComparedFigure>,
}

impl ComparedRun {
    /// Starts the counterpart of `run`, which is the run of `scenario`.
    pub fn new(contrast: Contrast, scenario: &Scenario, run: &Run) -> ComparedRun {
        let other = contrast.applied_to(scenario);
        let names = match &contrast {
            Contrast::Setting(key, value) => names_by_setting(run, key, value),
            Contrast::Choice(choice, _) => RunNames {
                own: name_by_choice(scenario, *choice),
                other: name_by_choice(&other, *choice),
            },
            Contrast::Undisturbed => RunNames {
                own: format!("With {}", counted(scenario.actions.len() as u64, "action")),
                other: "Undisturbed".into(),
            },
        };
        ComparedRun {
            contrast,
            names,
            timeline: Run::start(&other).map(Timeline::new),
            outcome: None,
        }
    }

    pub fn has_work(&self) -> bool {
        match &self.timeline {
            Ok(timeline) => timeline.has_work() || self.outcome.is_none(),
            Err(_) => false,
        }
    }

    /// Looks ahead while `may_go_on` allows, and compares the two runs once both have ended.
    pub fn work(&mut self, own_timeline: &Timeline, may_go_on: impl FnMut() -> bool) {
        let Ok(timeline) = &mut self.timeline else {
            return;
        };
        timeline.work(may_go_on);
        if self.outcome.is_none()
            && let Some(own) = own_timeline.finished()
            && let Some(other) = timeline.finished()
        {
            self.outcome = Some(ComparisonOutcome {
                figures: figures::compare(own, other),
                verdict: ComparisonVerdict::new(own, other, Counterpart::Described("the other")),
            });
        }
    }
}

fn names_by_setting(run: &Run, key: &str, other_value: &str) -> RunNames {
    let setting = SettingInfo::find(key);
    let label = setting.map_or(key, |setting| setting.label);
    let own_value = setting.and_then(|setting| run.in_force(setting));
    RunNames {
        own: format!("{label}: {}", own_value.unwrap_or("unset")),
        other: format!("{label}: {other_value}"),
    }
}

fn name_by_choice(scenario: &Scenario, choice_number: usize) -> String {
    if let Some(choice) = scenario.choices.get(choice_number)
        && let Some(option) = choice.chosen(scenario.source())
    {
        return format!("{}: {}", choice.label, option.name);
    }
    "As edited".into()
}
