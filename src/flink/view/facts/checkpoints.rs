//! The facts of a checkpoint, and of the coordinator.

use super::sheet::{FactSheet, or_none};
use crate::base::error::comma_list;
use crate::engine::wording::capitalised;
use crate::flink::runtime::Job;
use crate::flink::slowdown::JobComponent;
use crate::flink::view::checkpoint_facts::metrics;
use crate::flink::view::names::{Names, coordinator_name, slowdown_words};
use crate::flink::view::notes::{checkpoints, violations};
use crate::protocol::{CheckpointId, Facts, Subject};
use crate::sim::Time;

const CHECKPOINTS_LISTED: usize = 6;

pub(super) fn of_checkpoint(job: &Job, id: CheckpointId, now: Time) -> Option<Facts> {
    let names = Names(job.plan());
    let stats = job.checkpoints().coordinator().stats(id)?;
    let mut sheet = FactSheet::new(
        Subject::Checkpoint(id),
        checkpoints::heading(stats.trigger, id),
    );
    for (name, value) in metrics(stats, now) {
        sheet.add(name, value);
    }
    if let Some(flaws) = job
        .observers()
        .audit
        .cuts()
        .get(&id)
        .and_then(|cut| cut.flaws())
    {
        sheet.tell(violations::verdict(id, flaws.first(), names));
    }
    if let Some(note) = checkpoints::aborted(stats, names) {
        sheet.tell(note);
    }
    Some(sheet.finish())
}

pub(super) fn of_coordinator(job: &Job) -> Facts {
    let plan = job.plan();
    let interval = plan
        .checkpoints
        .interval
        .map_or("off".into(), |interval| interval.to_string());
    let pending = job
        .checkpoints()
        .coordinator()
        .pending()
        .take(CHECKPOINTS_LISTED);
    let latest = job
        .external()
        .storage
        .latest()
        .map_or("the start".into(), |latest| latest.id.to_string());
    let availability = if plan.is_highly_available() {
        "ZooKeeper"
    } else {
        "none"
    };

    let title = capitalised(&coordinator_name(job.leadership().leader()));
    let mut sheet = FactSheet::new(Subject::Coordinator, title);
    sheet.add("Protocol", plan.checkpoints.protocol.name());
    sheet.add("Interval", interval);
    sheet.add_list("Pending", comma_list(pending));
    sheet.add("In storage", in_storage(job));
    sheet.add("A crash returns to", latest);
    sheet.add("Restarts", job.failover().recoveries().len().to_string());
    sheet.add("High availability", availability);
    sheet.finish()
}

/// The newest checkpoints in storage, and whether storage has been slowed.
fn in_storage(job: &Job) -> String {
    let all = job.external().storage.checkpoints();
    let newest = &all[all.len().saturating_sub(CHECKPOINTS_LISTED)..];
    let list = or_none(comma_list(newest.iter().map(|checkpoint| checkpoint.id)));
    match slowdown_words(job.external().slowdowns.of(JobComponent::Storage)) {
        Some(slowdown) => format!("{list}; {slowdown}"),
        None => list,
    }
}
