//! Sentences for a policy that does not act.
//!
//! A setting that silently does nothing teaches the wrong thing. So each of these notes is a
//! warning, which names the obstacle, and the way round it if there is one.

use crate::labs::load::{LoadPolicy, PolicyObstacle};
use crate::protocol::{Note, Tone};

/// `subject` is what the policy leaves alone, such as an operator or a task.
pub(super) fn note(policy: LoadPolicy, subject: &str, obstacle: PolicyObstacle) -> Note {
    let note = Tone::Quiet.note(title(policy, subject, obstacle), reason(obstacle));
    Note {
        is_warning: true,
        ..note.by(rule_name(policy), false)
    }
}

/// The name under which the report lists a policy's decisions.
pub(super) fn rule_name(policy: LoadPolicy) -> &'static str {
    match policy {
        LoadPolicy::Model => "model",
        LoadPolicy::Reorder => "reorder",
        LoadPolicy::Partitioner => "partitioner",
        LoadPolicy::Shedding => "shedding",
        LoadPolicy::Autoscaler => "autoscaler",
        LoadPolicy::Migration => "migration",
        LoadPolicy::Standby => "standby",
    }
}

fn title(policy: LoadPolicy, subject: &str, obstacle: PolicyObstacle) -> String {
    match policy {
        LoadPolicy::Model => "The job falls behind, though no core is full.".into(),
        LoadPolicy::Reorder => format!("The filter {subject} stays where it is."),
        LoadPolicy::Partitioner => format!("The keys of {subject} stay hashed."),
        LoadPolicy::Shedding if obstacle == PolicyObstacle::Loop => {
            format!("Nothing is shed in {subject}.")
        }
        // The name of a place begins with its own "at" or "before".
        LoadPolicy::Shedding => format!("Nothing is shed {subject}."),
        LoadPolicy::Autoscaler => format!("The autoscaler cannot size {subject}."),
        LoadPolicy::Migration => format!("The move to {subject} is given up."),
        LoadPolicy::Standby => format!("No standby takes over for {subject}."),
    }
}

fn reason(obstacle: PolicyObstacle) -> &'static str {
    match obstacle {
        PolicyObstacle::Updates => {
            "Rows are taken back there, and a retraction has to meet its row."
        }
        PolicyObstacle::Broadcast => {
            "Those rows are broadcast, and every later result depends on each."
        }
        PolicyObstacle::Loop => {
            "It has a loop, so its load does not follow from one pass over its graph."
        }
        PolicyObstacle::NotPlain => {
            "In a loop or a micro-batch, tasks also act on word that comes by no channel."
        }
        PolicyObstacle::NoWindows => {
            "Its rows do not all end in one kind of tumbling window of event time, fed by them \
             alone."
        }
        PolicyObstacle::NoValue => "No operator there reads the column that gives a row its value.",
        PolicyObstacle::NoAggregate => {
            "It is no aggregate, and needs all rows of a key in one place."
        }
        PolicyObstacle::NoMerge => {
            "Partial results can be merged only if they have a fixed size and need no order, and \
             if the result comes from a GROUP BY, or once from each fixed window of event time."
        }
        PolicyObstacle::ComputedColumn => {
            "It would pay to run it sooner, but it reads a column that the operator before it \
             computes."
        }
        PolicyObstacle::MayFail => {
            "It would pay to run it sooner, but it could fail on a row that the filter before it \
             keeps away."
        }
        PolicyObstacle::OtherTask => {
            "It would pay to run it sooner, but the operator before it is in another task. Chain \
             them first."
        }
        PolicyObstacle::FixedParallelism => {
            "It needs more subtasks than it can have. An operator without a key and the sink have \
             one, a source one for each partition, and none more than there are key groups. What \
             is chained to it can scale alone with `pipeline.operator-chaining.enabled` off."
        }
        PolicyObstacle::Skew => {
            "One subtask gets far more than its share, and more subtasks do not split a key. \
             `weir.partitioner` can."
        }
        PolicyObstacle::NoCoreIsBusy => {
            "The policies go by the cores alone. If the channels are the limit, a larger \
             `weir.channel.buffer-rows` lets more rows through."
        }
        PolicyObstacle::TooManyChannels => "It would have more channels than Weir allows.",
        PolicyObstacle::NoKeyGroups => {
            "Only key groups are moved, and that operator has no keys, or `weir.ownership` does \
             not keep them in groups."
        }
        PolicyObstacle::NoSuchSubtask => "The job has no such task now.",
        PolicyObstacle::AlreadyOwned => "It owns those key groups already.",
        PolicyObstacle::Entangled => {
            "Its updates go on by subtask, to a transactional sink or beside another operator's, \
             where the new owner's could come before the old one's."
        }
        PolicyObstacle::InputEnded => "The operator's input has ended.",
        PolicyObstacle::Rescaled => "A rescale deals all key groups out again.",
        PolicyObstacle::NoSavepoint => "Its savepoint did not complete.",
        PolicyObstacle::RunOver => "The run was over by then.",
        PolicyObstacle::Stateless => "Only stateful operators have one, so the job restarts.",
        PolicyObstacle::MidMove => "Key groups are between two owners, so the job restarts.",
    }
}
