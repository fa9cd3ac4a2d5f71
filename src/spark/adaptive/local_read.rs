//! Reads a shuffle by mapper instead of by reducer, once nothing needs its rows grouped by key.
//!
//! After a join has turned into a broadcast, its shuffles have been written for nothing. The least
//! that can be saved is sending them over the network: each task reads the files of the machine
//! that it runs on.

use std::ops::Range;
use std::rc::Rc;

use crate::base::settings::{self, Settings};
use crate::protocol::StageId;
use crate::spark::Stage;
use crate::spark::physical::{
    JoinStrategy, Physical, PhysicalOp, Read, ShuffleOrigin, ShufflePartitioning,
};
use crate::spark::planner::is_satisfied;

#[derive(Clone, Debug)]
pub struct LocalRead {
    pub stage: StageId,
    pub mappers: u32,
    pub outcome: LocalReadOutcome,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LocalReadOutcome {
    Local {
        tasks: u32,
    },
    /// An operator above the join counts on the rows being partitioned by key.
    PartitioningNeeded,
    Off,
}

impl LocalRead {
    pub fn is_applied(&self) -> bool {
        matches!(self.outcome, LocalReadOutcome::Local { .. })
    }
}

pub fn apply(
    body: &Rc<Physical>,
    stages: &[Stage],
    settings: &Settings,
) -> (Rc<Physical>, Vec<LocalRead>) {
    let mut decisions = Vec::new();
    let mut read_locally = |node: &Rc<Physical>| {
        let shuffle = node.shuffle();
        let (stage, partitioning) = shuffle.as_shuffle_stage().filter(|(_, by)| {
            by.scheme != ShufflePartitioning::Single && by.cause == ShuffleOrigin::Requirement
        })?;
        let mappers = Some(stages[stage.index()].partitions).filter(|mappers| *mappers > 0)?;
        let reads = by_mapper(mappers, partitioning.partitions, node.partitions() as u32);
        decisions.push(LocalRead {
            stage,
            mappers,
            outcome: LocalReadOutcome::Local {
                tasks: reads.len() as u32,
            },
        });
        Some(shuffle.then(PhysicalOp::ShuffleRead(reads), None))
    };
    // A shuffle that is the whole stage only feeds the next exchange. Any other has to be a
    // broadcast join's probe side.
    let local = read_locally(body).unwrap_or_else(|| {
        body.bottom_up(&mut |node| {
            let Some(JoinStrategy::BroadcastHash(built)) =
                node.as_join().map(|join| join.strategy())
            else {
                return node;
            };
            let mut inputs = node.inputs.clone();
            let probe = &mut inputs[built.other().index()];
            *probe = read_locally(probe).unwrap_or_else(|| probe.clone());
            node.with_inputs(inputs)
        })
    });
    let refusal = match settings.get(&settings::LOCAL_READS) {
        true if is_satisfied(&local) => return (local, decisions),
        true => LocalReadOutcome::PartitioningNeeded,
        false => LocalReadOutcome::Off,
    };
    decisions
        .iter_mut()
        .for_each(|decision| decision.outcome = refusal);
    (body.clone(), decisions)
}

/// About `tasks` reads, none of which crosses from one mapper's output into part of another's.
fn by_mapper(mappers: u32, reducers: u32, tasks: u32) -> Vec<Read> {
    if tasks < mappers {
        return evenly(mappers, tasks)
            .map(|mappers| Read::LocalCoalesced { mappers, reducers })
            .collect();
    }
    (0..mappers)
        .flat_map(|mapper| {
            evenly(reducers, tasks / mappers).map(move |reducers| Read::Local { mapper, reducers })
        })
        .collect()
}

/// Cuts `0..count` into ranges, the first ones longer by one where it does not divide.
fn evenly(count: u32, ranges: u32) -> impl Iterator<Item = Range<u32>> {
    let start = move |range: u32| range * (count / ranges) + range.min(count % ranges);
    (0..ranges).map(move |range| start(range)..start(range + 1))
}
