//! The guided steps that make a scenario a lesson.
//!
//! A step has a text, says where in the run to pause and what to show, and may change the scenario
//! while it is shown. Steps have no effect on a headless run, unless its link or `--step` names
//! one.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use super::action::Action;
use super::fields::{is_default, read_settings};
use super::tabs::{LowerTab, UpperTab};
use crate::protocol::Moment;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LessonStep {
    pub title: String,
    /// The step's text, in Markdown.
    pub text: String,
    /// The words on the button that leads here.
    #[serde(default, skip_serializing_if = "is_default")]
    pub button: Option<String>,
    /// What the upper panel shows, if not the running picture.
    #[serde(default, skip_serializing_if = "is_default")]
    pub view: Option<UpperTab>,
    /// Where to pause. This names an event and not a time, so that it survives edits to the script.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pause_at: Option<Moment>,
    /// Which of those events to pause at, if not the first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub occurrence: Option<NonZeroU32>,
    /// How long after that event to pause.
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
        deserialize_with = "read_settings"
    )]
    /// The settings that are in force while the step is shown.
    pub settings: BTreeMap<String, String>,
    /// The actions that are taken while the step is shown, in place of the top level's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub actions: Vec<Action>,
    /// The option that each choice has while the step is shown, by the choice's label.
    #[serde(default, skip_serializing_if = "is_default")]
    pub choose: BTreeMap<String, String>,
    /// What the lower panel shows, if not its chart.
    #[serde(default, skip_serializing_if = "is_default")]
    pub details: Option<LowerTab>,
}
