//! Batch operators. Each is a struct with explicit cursors, asked for rows by the one above it.
//!
//! A call of [`BatchOperator::poll`] handles about one batch and then returns, even if it has
//! nothing to show yet. That is what lets the page run a large sort or join a few milliseconds at a
//! time.

mod aggregate;
mod group_limit;
mod hash_join;
mod join_output;
mod merge_join;
mod scan;
mod simple;
mod sort;
mod window;

use std::collections::VecDeque;
use std::rc::Rc;

pub use hash_join::BuildTable;
pub use scan::replay;

use super::Stage;
use super::physical::{JoinStrategy, LimitScope, Physical, PhysicalJoin, PhysicalOp, Read, Slice};
use crate::base::error::Result;
use crate::data::{Batch, Dialect};
use crate::expr::{Attribute, Evaluator};
use crate::plan::{Side, SortKey};
use crate::sim::Duration;

pub enum Poll {
    /// At least one row.
    Rows(Batch),
    /// Work was done, and there is more to do.
    Busy,
    Done,
}

impl From<Batch> for Poll {
    fn from(batch: Batch) -> Poll {
        if batch.rows() == 0 {
            Poll::Busy
        } else {
            Poll::Rows(batch)
        }
    }
}

pub trait BatchOperator {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll>;
}

type Input = Box<dyn BatchOperator>;

/// What one step of a task can read, and what it has spent and produced.
pub struct TaskContext<'a> {
    pub dialect: Dialect,
    pub stages: &'a [Stage],
    pub cost: Duration,
    pub rows_out: Vec<u64>,
}

impl TaskContext<'_> {
    pub fn charge(&mut self, each: Duration, count: usize) {
        self.cost += each * count as u64;
    }

    fn over<'l>(&self, layout: &'l [Attribute]) -> Evaluator<'l> {
        Evaluator {
            dialect: self.dialect,
            layout,
        }
    }
}

/// The operators of one task of the stage that runs `plan`.
pub fn for_task(plan: &Rc<Physical>, partition: u32, stages: &[Stage], dialect: Dialect) -> Input {
    let body = Place {
        node: plan.clone(),
        position: 0,
        dialect,
    };
    match &plan.op {
        PhysicalOp::Exchange(_) | PhysicalOp::BroadcastExchange(_) => {
            body.input(0).build(partition, stages)
        }
        PhysicalOp::TopK { keys, slice, .. } => first_rows(
            body.input(0).build(partition, stages),
            plan,
            keys,
            Slice {
                offset: 0,
                ..*slice
            },
        ),
        _ => body.build(partition, stages),
    }
}

fn first_rows(input: Input, top_k: &Physical, keys: &[SortKey], slice: Slice) -> Input {
    let sort = sort::SortExec::new(
        input,
        top_k.input().output.clone(),
        keys.to_vec(),
        slice.limit,
    );
    Box::new(simple::LimitExec {
        input: Box::new(sort),
        slice,
    })
}

/// The whole of a top-k, over all the rows that are candidates for it.
pub fn top_k(node: &Physical, candidates: Input) -> Input {
    let PhysicalOp::TopK { keys, slice, items } = &node.op else {
        unreachable!("only a top-k is merged")
    };
    let input = first_rows(candidates, node, keys, *slice);
    Box::new(simple::Project {
        input,
        layout: node.input().output.clone(),
        items: items.clone(),
    })
}

/// A node, and its position in its stage's count of rows.
#[derive(Clone)]
struct Place {
    node: Rc<Physical>,
    position: usize,
    dialect: Dialect,
}

impl Place {
    fn input(&self, index: usize) -> Place {
        let earlier: usize = self.node.inputs[..index]
            .iter()
            .map(|input| input.nodes().count())
            .sum();
        Place {
            node: self.node.inputs[index].clone(),
            position: self.position + 1 + earlier,
            ..*self
        }
    }

    fn all_partitions(self) -> Input {
        let all = 0..self.node.partitions();
        Box::new(simple::EachPartition::new(self, all))
    }

    fn build(&self, partition: u32, stages: &[Stage]) -> Input {
        let input = || self.input(0).build(partition, stages);
        let layout = || self.node.input().output.clone();
        let operator: Input = match &self.node.op {
            PhysicalOp::Scan(scan) => scan::scan(scan, partition),
            PhysicalOp::Stage { id, .. } => scan::read_shuffle(
                &stages[id.index()],
                &Read::Coalesced {
                    reducers: partition..partition + 1,
                },
            ),
            PhysicalOp::ShuffleRead(reads) => {
                let (id, _) = self
                    .node
                    .input()
                    .as_shuffle_stage()
                    .expect("a shuffle read sits on a shuffle");
                scan::read_shuffle(&stages[id.index()], &reads[partition as usize])
            }
            PhysicalOp::Project(items) => Box::new(simple::Project {
                input: input(),
                layout: layout(),
                items: items.clone(),
            }),
            PhysicalOp::Filter(condition) => Box::new(simple::FilterExec {
                input: input(),
                layout: layout(),
                condition: condition.clone(),
            }),
            PhysicalOp::Aggregate(aggregate) => Box::new(aggregate::AggregateExec::new(
                input(),
                layout(),
                aggregate.clone(),
                self.dialect,
            )),
            PhysicalOp::Sort { keys, .. } => {
                Box::new(sort::SortExec::new(input(), layout(), keys.clone(), None))
            }
            PhysicalOp::TopK { .. } => top_k(&self.node, self.input(0).all_partitions()),
            PhysicalOp::Limit(LimitScope::Collect, slice) => Box::new(simple::LimitExec {
                input: self.input(0).all_partitions(),
                slice: *slice,
            }),
            PhysicalOp::Limit(_, slice) => Box::new(simple::LimitExec {
                input: input(),
                slice: *slice,
            }),
            PhysicalOp::GroupLimit { limit, .. } => Box::new(
                group_limit::WindowGroupLimitExec::new(input(), layout(), limit.clone()),
            ),
            PhysicalOp::Replicate(count) => Box::new(simple::Replicate {
                input: input(),
                count: count.position_in(&layout()),
                pending: None,
            }),
            PhysicalOp::ColumnarToRow => input(),
            PhysicalOp::Window(window) => {
                Box::new(window::WindowExec::new(input(), layout(), window.clone()))
            }
            PhysicalOp::Expand(copies) => Box::new(simple::Expand {
                input: input(),
                layout: layout(),
                copies: copies.clone(),
                pending: None,
            }),
            PhysicalOp::Union { is_aligned: true } => {
                let sides = (0..self.node.inputs.len())
                    .map(|side| self.input(side).build(partition, stages));
                Box::new(sides.collect::<VecDeque<Input>>())
            }
            PhysicalOp::Union { is_aligned: false } => {
                let (mut side, mut partition) = (0, partition);
                while let Some(further) =
                    partition.checked_sub(self.node.inputs[side].partitions() as u32)
                {
                    (side, partition) = (side + 1, further);
                }
                self.input(side).build(partition, stages)
            }
            PhysicalOp::Coalesce(_) => {
                let start = |task: u32| {
                    self.node.input().partitions().saturating_mul(task.into())
                        / self.node.partitions()
                };
                Box::new(simple::EachPartition::new(
                    self.input(0),
                    start(partition)..start(partition + 1),
                ))
            }
            PhysicalOp::Join(join) => self.join(join, partition, stages),
            PhysicalOp::Exchange(_) | PhysicalOp::BroadcastExchange(_) => {
                unreachable!("an exchange below a stage's top has become a stage")
            }
        };
        Box::new(simple::Counted {
            input: operator,
            position: self.position,
        })
    }

    fn join(&self, join: &PhysicalJoin, partition: u32, stages: &[Stage]) -> Input {
        let shape = join_output::JoinShape::new(join, &self.node);
        let place = |side: Side| self.input(side.index());
        let (built, probed) = (place(join.build_side()), place(join.build_side().other()));
        match (join.strategy(), &built.node.op) {
            (JoinStrategy::SortMerge, _) => Box::new(merge_join::MergeJoin::new(
                shape,
                probed.build(partition, stages),
                built.build(partition, stages),
            )),
            (JoinStrategy::ShuffledHash(_), _) => Box::new(hash_join::ProbeJoin::building(
                shape,
                probed.build(partition, stages),
                built.build(partition, stages),
            )),
            (JoinStrategy::Cartesian, _) => {
                let across = built.node.partitions() as u32;
                let (left, right) = (
                    probed.build(partition / across, stages),
                    built.build(partition % across, stages),
                );
                Box::new(hash_join::ProbeJoin::building(shape, left, right))
            }
            (_, PhysicalOp::Stage { id, .. }) => {
                let probe = if join.needs_one_task() {
                    probed.all_partitions()
                } else {
                    probed.build(partition, stages)
                };
                Box::new(hash_join::ProbeJoin::new(
                    shape,
                    probe,
                    stages[id.index()].broadcast_table(),
                ))
            }
            _ => unreachable!("a broadcast join runs after its broadcast stage"),
        }
    }
}
