//! The adaptive rules. Each reads the measurements of finished stages, and reports its numbers also
//! when it declines.

pub mod coalesce;

pub mod local_read;
pub mod replan;
mod shrink;
pub mod skew;

use std::rc::Rc;

use coalesce::Coalescing;
use skew::Skew;

use super::physical::Physical;
use super::{BatchEvent, Stage};
use crate::base::settings::Settings;

/// Fits the tasks of a stage that is about to start to the shuffles that it reads.
pub fn tune(
    body: &Rc<Physical>,
    stages: &[Stage],
    settings: &Settings,
    events: &mut Vec<BatchEvent>,
) -> Rc<Physical> {
    let in_joins = body
        .nodes()
        .filter_map(|node| node.as_join())
        .flat_map(|join| join.skew.clone());
    // In this order: coalescing works around the splits, and a local read aims for the tasks that
    // coalescing chose.
    let (split, in_rebalances) = skew::split_rebalances(body, stages, settings);
    let (even, uneven): (Vec<Skew>, Vec<Skew>) = in_joins
        .chain(in_rebalances)
        .partition(|found| found.outcome == skew::SkewOutcome::NotSkewed);
    // Of a stage's even shuffles, only the nearest miss is worth a word.
    let nearest = even
        .into_iter()
        .max_by_key(|found| u128::from(found.largest.0) * 1000 / u128::from(found.median.0))
        .filter(|_| uneven.is_empty());
    events.extend(uneven.into_iter().chain(nearest).map(BatchEvent::Skew));
    let (coalesced, mut merges) = coalesce::apply(&split, stages, settings);
    let (tuned, local) = local_read::apply(&coalesced, stages, settings);
    let read_locally = |merge: &Coalescing| {
        local
            .iter()
            .any(|read| read.is_applied() && merge.stages.contains(&read.stage))
    };
    merges.retain(|merge| !read_locally(merge));
    events.extend(
        merges
            .into_iter()
            .map(BatchEvent::Coalescing)
            .chain(local.into_iter().map(BatchEvent::LocalRead)),
    );
    tuned
}
