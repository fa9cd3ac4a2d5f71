//! Reads a shuffle by mapper instead of by reducer, once nothing needs its rows grouped by key.
//! Spark's `OptimizeShuffleWithLocalRead`.
//!
//! After a join has turned into a broadcast join, its shuffles have been written for nothing. What
//! can still be saved is sending them over the network: each task runs on the machine of one
//! mapper, and reads that mapper's files from the local disk.

use std::ops::Range;
use std::rc::Rc;

use crate::base::settings::{self, Settings};
use crate::protocol::StageId;
use crate::spark::physical::{
    JoinStrategy, PhysicalOp, PhysicalPlan, ShuffleOrigin, ShufflePartitionSpec,
    ShufflePartitioning,
};
use crate::spark::planner::requirements_are_met;
use crate::spark::stage::Stage;

/// The decision about one shuffle that its reader does not need by key.
#[derive(Clone, Debug)]
pub struct LocalRead {
    pub stage: StageId,
    pub mappers: u32,
    pub outcome: LocalReadOutcome,
}

/// Whether a shuffle is read locally, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LocalReadOutcome {
    Local {
        tasks: u32,
    },
    /// An operator above the join counts on the rows being partitioned by key.
    PartitioningNeeded,
    /// The rule is turned off.
    Off,
}

impl LocalRead {
    pub fn is_applied(&self) -> bool {
        matches!(self.outcome, LocalReadOutcome::Local { .. })
    }
}

/// Makes the stage with this `body` read its shuffles locally: all that qualify, or none.
pub fn read_locally(
    body: &Rc<PhysicalPlan>,
    stages: &[Stage],
    settings: &Settings,
) -> (Rc<PhysicalPlan>, Vec<LocalRead>) {
    let (rewritten, mut decisions) = with_local_reads(body, stages);
    let refusal = if !settings.get(&settings::LOCAL_READS) {
        LocalReadOutcome::Off
    } else if !requirements_are_met(&rewritten) {
        LocalReadOutcome::PartitioningNeeded
    } else {
        return (rewritten, decisions);
    };
    for decision in &mut decisions {
        decision.outcome = refusal;
    }
    (body.clone(), decisions)
}

fn with_local_reads(
    body: &Rc<PhysicalPlan>,
    stages: &[Stage],
) -> (Rc<PhysicalPlan>, Vec<LocalRead>) {
    // A stage that does nothing but read a shuffle only feeds the next exchange. This is how the
    // build side of a new broadcast join gets from its shuffle to its broadcast.
    if let Some((read, decision)) = local_read_of(body, stages) {
        return (read, vec![decision]);
    }
    // Otherwise, only the probe side of a broadcast hash join qualifies.
    let mut decisions = Vec::new();
    let rewritten = body.transform_up(&mut |node| {
        let Some(JoinStrategy::BroadcastHash(build_side)) = node.join_strategy() else {
            return node;
        };
        let probe_side = build_side.other();
        let Some((read, decision)) = local_read_of(node.side(probe_side), stages) else {
            return node;
        };
        decisions.push(decision);
        let mut inputs = node.inputs.clone();
        inputs[probe_side.index()] = read;
        node.with_inputs(inputs)
    });
    (rewritten, decisions)
}

/// The local read that can replace `node`, if that is a shuffle or a read of one. A shuffle that
/// the user asked for is left alone.
fn local_read_of(
    node: &Rc<PhysicalPlan>,
    stages: &[Stage],
) -> Option<(Rc<PhysicalPlan>, LocalRead)> {
    let shuffle = node.skip_shuffle_read();
    let (stage, partitioning) = shuffle.as_shuffle_stage()?;
    let mappers = stages[stage.index()].partitions;
    if partitioning.origin != ShuffleOrigin::Requirement
        || partitioning.scheme == ShufflePartitioning::Single
        || mappers == 0
    {
        return None;
    }
    let tasks_wanted = node.partitions() as u32;
    let reads = reads_by_mapper(mappers, partitioning.partitions, tasks_wanted);
    let outcome = LocalReadOutcome::Local {
        tasks: reads.len() as u32,
    };
    let read = shuffle.wrap(PhysicalOp::ShuffleRead(reads), None);
    Some((
        read,
        LocalRead {
            stage,
            mappers,
            outcome,
        },
    ))
}

/// About `tasks` reads. Each is either a part of one mapper's output, or several whole outputs.
fn reads_by_mapper(mappers: u32, reducers: u32, tasks: u32) -> Vec<ShufflePartitionSpec> {
    if tasks < mappers {
        return divide_evenly(mappers, tasks)
            .map(|mappers| ShufflePartitionSpec::LocalCoalesced { mappers, reducers })
            .collect();
    }
    let mut reads = Vec::new();
    for mapper in 0..mappers {
        for reducers in divide_evenly(reducers, tasks / mappers) {
            reads.push(ShufflePartitionSpec::Local { mapper, reducers });
        }
    }
    reads
}

/// Cuts `0..count` into `parts` ranges. If they cannot be equal, the first ones are longer by one.
fn divide_evenly(count: u32, parts: u32) -> impl Iterator<Item = Range<u32>> {
    let start = move |part: u32| part * (count / parts) + part.min(count % parts);
    (0..parts).map(move |part| start(part)..start(part + 1))
}
