//! The guided steps that make a scenario a lesson. They never change what a headless run does.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use super::{Action, Scenario, is_default, settings};
use crate::protocol::Moment;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LessonStep {
    pub title: String,
    /// Markdown.
    pub text: String,
    /// The words on the button that leads here.
    #[serde(default, skip_serializing_if = "is_default")]
    pub button: Option<String>,
    /// What the upper panel shows, if not the running picture.
    #[serde(default, skip_serializing_if = "is_default")]
    pub view: Option<UpperTab>,
    /// Where to pause. It names an event, not a time, so that it survives edits.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pause_at: Option<Moment>,
    /// Which of those events, if not the first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub occurrence: Option<NonZeroU32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub after_ms: u32,
    /// What stands out in the picture, named as an action's target is.
    #[serde(default, skip_serializing_if = "is_default")]
    pub highlight: Option<String>,
    /// A task to crash at that moment, in place of the top level's actions.
    #[serde(default, skip_serializing_if = "is_default")]
    pub crash: Option<String>,
    /// In force while the step is shown.
    #[serde(
        default,
        skip_serializing_if = "is_default",
        deserialize_with = "settings"
    )]
    pub settings: BTreeMap<String, String>,
    /// Done while the step is shown.
    #[serde(default, skip_serializing_if = "is_default")]
    pub actions: Vec<Action>,
    /// The option of each choice, by its label, while the step is shown.
    #[serde(default, skip_serializing_if = "is_default")]
    pub choose: BTreeMap<String, String>,
    /// What the lower panel shows, if not its chart.
    #[serde(default, skip_serializing_if = "is_default")]
    pub details: Option<LowerTab>,
}

/// A knob that swaps one part of the script for another. The first option is the one that the
/// script starts with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Choice {
    pub label: String,
    pub options: Vec<Alternative>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Alternative {
    pub name: String,
    #[serde(alias = "system")]
    pub sql: String,
}

impl Choice {
    /// The option whose text is in `sql`: the longest, since one may hold another. `None` once it
    /// has been edited.
    pub fn chosen(&self, sql: &str) -> Option<&Alternative> {
        let present = self
            .options
            .iter()
            .filter(|option| !option.sql.trim().is_empty() && sql.contains(option.sql.trim()));
        present.max_by_key(|option| option.sql.trim().len())
    }
}

impl Scenario {
    fn choice(&self, label: &str) -> Option<&Choice> {
        self.choices.iter().find(|choice| choice.label == label)
    }

    /// The name of the option that the script holds. `None` once that part of the script has been
    /// edited.
    pub(crate) fn chosen(&self, label: &str) -> Option<&str> {
        Some(&self.choice(label)?.chosen(self.source())?.name)
    }

    pub(super) fn first_option(&self, label: &str) -> Option<&str> {
        Some(&self.choice(label)?.options.first()?.name)
    }

    /// Swaps the part of the script that a choice is about.
    pub(crate) fn choose(&mut self, label: &str, name: &str) {
        let Some(choice) = self.choice(label) else {
            return;
        };
        let Some(from) = choice.chosen(self.source()) else {
            return;
        };
        let Some(to) = choice.options.iter().find(|option| option.name == name) else {
            return;
        };
        *self.source_mut() = self.source().replacen(from.sql.trim(), to.sql.trim(), 1);
    }

    /// Takes a choice back to an earlier option, or with `None` to its first. The script stays as
    /// it is unless choosing again would restore it exactly, which can fail if the user has typed
    /// an option's text somewhere else too.
    pub(crate) fn unchoose(&mut self, label: &str, earlier: Option<&str>) {
        let Some(present) = self.chosen(label).map(str::to_owned) else {
            return;
        };
        let Some(earlier) = earlier.or(self.first_option(label)).map(str::to_owned) else {
            return;
        };
        let with_present = self.source().to_owned();
        self.choose(label, &earlier);
        let with_earlier = self.source().to_owned();
        self.choose(label, &present);
        let is_reversible = self.source() == with_present;
        *self.source_mut() = if is_reversible {
            with_earlier
        } else {
            with_present
        };
    }
}

/// The tables and charts under the picture.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LowerTab {
    Chart,
    /// What a box or a state backend holds, drawn.
    Inside,
    Result,
    Shuffles,
    Versions,
    Explain,
    Changelog,
    State,
    Rows,
    BatchAnswer,
    Checkpoints,
    Snapshot,
    SpaceTime,
    Latency,
    Load,
    /// What a policy under pressure goes by.
    Policy,
    /// Throughput, lag and latency over time.
    Rates,
    Reordered,
    /// Between two runs that are compared.
    Differences,
}

/// The views that a step can be about.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum UpperTab {
    Data,
    Parsed,
    Analyzed,
    Optimized,
    InitialPlan,
    /// The current plan's stages, or a stream's dataflow.
    Main,
    Partitions,
    /// The scenario as TOML.
    File,
}
