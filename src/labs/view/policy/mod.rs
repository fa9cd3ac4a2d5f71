//! What a job's load policy goes by, and what it has decided.
//!
//! Each policy has a picture, which stands to the left of the chart that shows the policy's effect.
//! A picture's `draw` returns `None` if the job has nothing for the policy to act on.

mod common;
mod hot_keys;
mod migration;
mod operators;
mod ownership;
mod standby;

use super::chart::{CHART_WIDTH, Chart, ChartArea};
use super::drawing::selected_task;
use super::rates;
use crate::base::settings::{self, SettingInfo, Settings};
use crate::engine::sheet::{RIGHT, Sheet};
use crate::flink::runtime::Job;
use crate::labs::{Labs, StreamRun};
use crate::protocol::scene::layer;
use crate::protocol::{Scene, Subject};
use crate::sim::Time;

pub fn has_policy(stream: &StreamRun) -> bool {
    PolicyPicture::of(stream.job(), stream.labs()).is_some()
}

/// `None` if the job runs under no policy.
pub fn policy(
    stream: &StreamRun,
    now: Time,
    horizon: Time,
    selected: Option<Subject>,
) -> Option<Scene> {
    let picture = PolicyPicture::of(stream.job(), stream.labs())?;
    let drawn = match picture {
        PolicyPicture::Migration => migration::draw(stream, now),
        PolicyPicture::Standby => standby::draw(stream, selected_task(selected), now),
        PolicyPicture::Ownership => ownership::draw(stream.job()),
        PolicyPicture::Autoscaler => Some(operators::true_rates(stream)),
        PolicyPicture::Shedding => Some(operators::road_map(stream.labs())),
        PolicyPicture::HotKeys => hot_keys::draw(stream),
        PolicyPicture::Costs => Some(operators::costs(stream)),
    };
    let Some(drawn) = drawn else {
        let sheet = Sheet::saying("This job has no operator that the policy acts on.");
        return Some(sheet.into_scene(picture.description()));
    };

    let mut sheet = Sheet::default();
    sheet.add(layer(drawn.shapes));
    if let Some(chart) = picture.chart() {
        chart.draw(
            &mut sheet,
            ChartArea::at(RIGHT - CHART_WIDTH),
            stream,
            now,
            horizon,
        );
    }
    Some(sheet.into_scene(picture.description()))
}

#[derive(Clone, Copy)]
pub(super) enum PolicyPicture {
    Migration,
    Standby,
    Ownership,
    Autoscaler,
    Shedding,
    HotKeys,
    Costs,
}

impl PolicyPicture {
    /// Of several policies, the one that disturbs the job most is shown.
    pub fn of(job: &Job, labs: &Labs) -> Option<PolicyPicture> {
        let policies = labs.policies();
        let settings = &job.plan().script.settings;
        if !labs.meter().watched().is_empty() {
            Some(PolicyPicture::Migration)
        } else if policies.scheme.is_some() {
            Some(PolicyPicture::Standby)
        } else if settings.get(&settings::OWNERSHIP).is_some() {
            Some(PolicyPicture::Ownership)
        } else if policies.autoscaler.is_some() {
            Some(PolicyPicture::Autoscaler)
        } else if !labs.droppers().is_empty() {
            Some(PolicyPicture::Shedding)
        } else if policies.partitioner.is_some() {
            Some(PolicyPicture::HotKeys)
        } else if is_about_costs(settings) {
            Some(PolicyPicture::Costs)
        } else {
            None
        }
    }

    /// The picture of ownership needs the whole sheet.
    fn chart(self) -> Option<&'static Chart> {
        match self {
            PolicyPicture::Migration => Some(&rates::MOVE_LATENCY),
            PolicyPicture::Standby => Some(&rates::LOGGED_ROWS),
            PolicyPicture::Ownership => None,
            PolicyPicture::Shedding => Some(&rates::LAG),
            PolicyPicture::Autoscaler | PolicyPicture::HotKeys | PolicyPicture::Costs => {
                Some(&rates::THROUGHPUT)
            }
        }
    }

    /// What a screen reader says of the picture.
    fn description(self) -> &'static str {
        match self {
            PolicyPicture::Migration => {
                "The key groups that move, and the latency of their keys and of the others"
            }
            PolicyPicture::Standby => "A task, its secondary, and the rows that its senders keep",
            PolicyPicture::Ownership => "Who owns each key, and what the latest restart read",
            PolicyPicture::Autoscaler => {
                "Each operator's observed and true rate, and the subtasks that it needs"
            }
            PolicyPicture::Shedding => "The road map of drops, with the row that is in force",
            PolicyPicture::HotKeys => {
                "Each subtask's share of the rows, and the keys that are counted"
            }
            PolicyPicture::Costs => {
                "Each operator's cost and selectivity, with predicted and measured throughput"
            }
        }
    }
}

/// Whether the scenario reorders operators, or says anything of their cost, place or measuring.
fn is_about_costs(settings: &Settings) -> bool {
    let telling: [&SettingInfo; 4] = [
        &settings::OPERATOR_TIME,
        &settings::OPERATOR_PARALLELISM,
        &settings::OPERATOR_SLOT,
        &settings::MEASURE_PERIOD,
    ];
    settings.get(&settings::REORDER)
        || telling
            .iter()
            .any(|setting| settings.text(setting).is_some())
}
