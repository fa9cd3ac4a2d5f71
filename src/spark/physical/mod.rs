//! The physical plan: an algorithm for each operator, and the exchanges between them.

pub mod codegen;
mod explain;
pub mod labels;

use std::ops;
use std::rc::Rc;

use super::CodegenId;
use super::adaptive::skew::Skew;
use super::planner::{Basis, JoinChoice};
use crate::data::Batch;
use crate::expr::aggregate::NamedCall;
use crate::expr::{Attribute, Expr, Named, columns_of};
use crate::plan::window::WindowCalls;
use crate::plan::{GroupLimit, JoinKind, Range, Side, SortKey, Table};
use crate::protocol::{NodeId, StageId};

#[derive(Clone, Debug)]
pub struct Physical {
    pub op: PhysicalOp,
    pub inputs: Vec<Rc<Physical>>,
    pub output: Vec<Attribute>,
    /// The logical node that this computes. Exchanges and sorts that were only added to suit a
    /// parent have none.
    pub origin: Option<NodeId>,
    /// A logical node above `origin` that turned out to need no operator, so that these are its
    /// rows too.
    pub also_computes: Option<NodeId>,
    /// The loop that Spark would compile it into, once the plan around it is settled.
    pub group: Option<CodegenId>,
    /// Marks an exchange that does not run, because an equal one does.
    pub is_reused: bool,
}

#[derive(Clone, Debug)]
pub enum PhysicalOp {
    Scan(Scan),
    Project(Vec<Named>),
    Filter(Expr),
    Aggregate(PhysicalAggregate),
    Join(PhysicalJoin),
    /// A global sort needs its input split by ranges; a local one sorts each partition as it is.
    Sort {
        keys: Vec<SortKey>,
        global: bool,
    },
    /// A slice of the rows in the order of `keys`, projected.
    TopK {
        keys: Vec<SortKey>,
        slice: Slice,
        items: Vec<Named>,
    },
    Limit(LimitScope, Slice),
    Window(WindowCalls),
    /// The final one has all rows of a window's partition, and the partial one only its task's.
    GroupLimit {
        limit: GroupLimit,
        is_final: bool,
    },
    Replicate(Attribute),
    /// Where Spark turns a columnar file's batches into rows. Weir keeps columns throughout.
    ColumnarToRow,
    Expand(Vec<Vec<Expr>>),
    /// An aligned one has sides that are partitioned alike, and keeps them so: a task runs one
    /// partition of each.
    Union {
        is_aligned: bool,
    },
    /// Lets each of at most this many tasks run several of its input's partitions.
    Coalesce(u32),
    Exchange(Partitioning),
    /// Gathers all rows into one table, indexed by these keys, that every task can probe.
    BroadcastExchange(Vec<Expr>),
    /// An exchange that has been started. The planner sees a leaf; `plan` is what runs.
    Stage {
        id: StageId,
        plan: Rc<Physical>,
    },
    /// Reads the shuffle below in other pieces than one partition a task.
    ShuffleRead(Vec<Read>),
}

#[derive(Clone, Debug)]
pub struct Scan {
    pub source: ScanSource,
    pub name: String,
    pub tasks: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ScanSource {
    Empty,
    Range(Range),
    Values(Batch),
    OneRow,
    Files(Rc<FileScan>),
}

#[derive(Debug, PartialEq)]
pub struct FileScan {
    pub table: Rc<Table>,
    /// The positions of the columns that are read.
    pub columns: Vec<usize>,
    /// What each task reads.
    pub tasks: Vec<Vec<Split>>,
    /// Whether there is a filter above the scan, and extents to hold it against.
    pub is_checked: bool,
    /// The files whose extents rule out that filter.
    pub skipped: Vec<usize>,
}

/// The rows of one file that start within these bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct Split {
    pub file: usize,
    pub bytes: ops::Range<u64>,
}

/// Of the first `limit` rows, those after the first `offset`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slice {
    pub limit: Option<u64>,
    pub offset: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LimitScope {
    /// Of each partition.
    Local,
    /// Of one partition that holds all rows.
    Global,
    /// At the top of a query: partitions are read one after another until there are enough rows.
    Collect,
}

#[derive(Clone, Debug)]
pub struct PhysicalAggregate {
    /// Whether groups are found by arriving in order, or in a hash table.
    pub sorted: bool,
    pub keys: Vec<Named>,
    pub calls: Vec<(NamedCall, AggregateInput)>,
    /// `None` passes the keys and accumulators on to a later aggregate.
    pub results: Option<Vec<Named>>,
    /// Whether all rows of a group have to be in one partition.
    pub needs_whole_groups: bool,
}

/// What an aggregate call reads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AggregateInput {
    Rows,
    Accumulators,
}

#[derive(Clone, Debug)]
pub struct PhysicalJoin {
    pub kind: JoinKind,
    pub keys: [Vec<Expr>; 2],
    /// What the condition asks beyond equal keys.
    pub rest: Option<Expr>,
    pub mark: Option<Attribute>,
    pub choice: Rc<JoinChoice>,
    /// What was found in its shuffles, once they have all finished.
    pub skew: Vec<Skew>,
}

/// A join algorithm, with the side that it holds in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinStrategy {
    SortMerge,
    ShuffledHash(Side),
    BroadcastHash(Side),
    BroadcastNestedLoop(Side),
    Cartesian,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Partitioning {
    pub scheme: ShufflePartitioning,
    pub partitions: u32,
    pub cause: ShuffleOrigin,
}

/// Why there is a shuffle, which limits what adaptive rules may do with it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ShuffleOrigin {
    /// An operator needs it.
    Requirement,
    /// A hint asked for it, and left the number of partitions open.
    Hint,
    /// A hint asked for exactly this many partitions.
    HintWithNumber,
    Rebalance,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ShufflePartitioning {
    Single,
    RoundRobin,
    Hash(Vec<Expr>),
    Range(Vec<SortKey>),
}

/// The blocks of a shuffle that one task reads: those that these mappers wrote for these reducers.
#[derive(Clone, Debug, PartialEq)]
pub enum Read {
    /// Neighbouring reducers, from every mapper.
    Coalesced { reducers: ops::Range<u32> },
    /// Part of one reducer's partition.
    Skew {
        reducer: u32,
        mappers: ops::Range<u32>,
    },
    /// Part of one mapper's output, on that mapper's machine.
    Local {
        mapper: u32,
        reducers: ops::Range<u32>,
    },
    /// All the output of neighbouring mappers.
    LocalCoalesced {
        mappers: ops::Range<u32>,
        reducers: u32,
    },
}

impl Read {
    pub fn is_local(&self) -> bool {
        matches!(self, Read::Local { .. } | Read::LocalCoalesced { .. })
    }

    /// The mappers, of `all_mappers`, and the reducers.
    pub fn blocks(&self, all_mappers: u32) -> (ops::Range<u32>, ops::Range<u32>) {
        match self.clone() {
            Read::Coalesced { reducers } => (0..all_mappers, reducers),
            Read::Skew { reducer, mappers } => (mappers, reducer..reducer + 1),
            Read::Local { mapper, reducers } => (mapper..mapper + 1, reducers),
            Read::LocalCoalesced { mappers, reducers } => (mappers, 0..reducers),
        }
    }
}

impl JoinStrategy {
    pub fn broadcast_side(self) -> Option<Side> {
        match self {
            JoinStrategy::BroadcastHash(side) | JoinStrategy::BroadcastNestedLoop(side) => {
                Some(side)
            }
            JoinStrategy::SortMerge | JoinStrategy::ShuffledHash(_) | JoinStrategy::Cartesian => {
                None
            }
        }
    }

    /// The side that is held in a table.
    pub fn built_side(self) -> Option<Side> {
        if let JoinStrategy::ShuffledHash(side) = self {
            Some(side)
        } else {
            self.broadcast_side()
        }
    }

    /// Whether both sides are partitioned by key, and each task joins one partition of each.
    pub fn is_shuffled(self) -> bool {
        matches!(
            self,
            JoinStrategy::SortMerge | JoinStrategy::ShuffledHash(_)
        )
    }
}

impl PhysicalJoin {
    pub fn strategy(&self) -> JoinStrategy {
        self.choice.strategy
    }

    /// The side whose rows are looked up. The other one streams past, and keeps its order.
    pub fn build_side(&self) -> Side {
        let by_kind = if self.kind == JoinKind::RightOuter {
            Side::Left
        } else {
            Side::Right
        };
        self.strategy().built_side().unwrap_or(by_kind)
    }

    /// Whether a NULL key matches every row, as it does for NOT IN.
    pub fn is_null_aware(&self) -> bool {
        self.choice.basis == Basis::NullAware
    }

    pub fn is_skewed(&self) -> bool {
        self.skew.iter().any(Skew::is_split)
    }

    /// Only a task that sees every streamed row can tell which broadcast rows matched none.
    pub fn needs_one_task(&self) -> bool {
        self.strategy()
            .broadcast_side()
            .is_some_and(|side| self.kind.keeps_unmatched(side))
    }
}

impl PhysicalAggregate {
    /// The columns that `results` is written in.
    pub fn finished_layout(&self) -> Vec<Attribute> {
        columns_of(&self.keys)
            .into_iter()
            .chain(self.calls.iter().map(|(named, _)| named.column.clone()))
            .collect()
    }

    pub fn key_exprs(&self) -> Vec<Expr> {
        self.keys.iter().map(|key| key.expr.clone()).collect()
    }
}

impl NamedCall {
    /// What the call reads from each input row.
    pub fn sources(&self, feed: AggregateInput) -> Vec<Expr> {
        match feed {
            AggregateInput::Rows => self.call.inputs(),
            AggregateInput::Accumulators => {
                self.state_columns().map(|column| column.expr()).collect()
            }
        }
    }

    /// The columns in which this call's accumulator crosses a shuffle.
    pub fn state_columns(&self) -> impl Iterator<Item = Attribute> {
        // Derived from the result's id, so that planning the query again gives the same columns.

        (1..)
            .zip(&self.call.state_types)
            .map(move |(part, &data_type)| Attribute {
                id: self.column.id.part(part),
                data_type,
                ..self.column.clone()
            })
    }
}

impl Physical {
    pub fn leaf(op: PhysicalOp, output: Vec<Attribute>, origin: Option<NodeId>) -> Rc<Physical> {
        Rc::new(Physical {
            op,
            inputs: Vec::new(),
            output,
            origin,
            also_computes: None,
            group: None,
            is_reused: false,
        })
    }

    /// A node with one input.
    pub fn then(self: &Rc<Physical>, op: PhysicalOp, origin: Option<NodeId>) -> Rc<Physical> {
        Physical::above(op, vec![self.clone()], origin)
    }

    /// Any node but a leaf, an expansion or a union, which name their own columns.
    pub fn above(
        op: PhysicalOp,
        inputs: Vec<Rc<Physical>>,
        origin: Option<NodeId>,
    ) -> Rc<Physical> {
        let first = inputs[0].output.iter().cloned();
        let output = match &op {
            PhysicalOp::Project(items)
            | PhysicalOp::TopK { items, .. }
            | PhysicalOp::Aggregate(PhysicalAggregate {
                results: Some(items),
                ..
            }) => columns_of(items),
            PhysicalOp::Aggregate(PhysicalAggregate { keys, calls, .. }) => columns_of(keys)
                .into_iter()
                .chain(calls.iter().flat_map(|(call, _)| call.state_columns()))
                .collect(),
            PhysicalOp::Join(PhysicalJoin {
                mark: Some(mark), ..
            }) => first.chain([mark.clone()]).collect(),
            PhysicalOp::Join(join) if !join.kind.only_tests() => {
                first.chain(inputs[1].output.clone()).collect()
            }
            PhysicalOp::Window(window) => first.chain(window.columns()).collect(),

            _ => first.collect(),
        };
        Rc::new(Physical {
            op,
            inputs,
            output,
            origin,
            also_computes: None,
            group: None,
            is_reused: false,
        })
    }

    pub fn input(&self) -> &Rc<Physical> {
        &self.inputs[0]
    }

    pub fn with_inputs(&self, inputs: Vec<Rc<Physical>>) -> Rc<Physical> {
        Rc::new(Physical {
            op: self.op.clone(),
            inputs,
            output: self.output.clone(),
            ..*self
        })
    }

    /// This node, giving the rows that `replaced` gave.
    pub fn in_place_of(&self, replaced: &Physical) -> Rc<Physical> {
        let also_computes = replaced
            .also_computes
            .or(replaced.origin)
            .or(self.also_computes);
        Rc::new(Physical {
            also_computes,
            ..self.clone()
        })
    }

    pub fn as_reused(&self) -> Rc<Physical> {
        Rc::new(Physical {
            is_reused: true,
            ..self.clone()
        })
    }

    /// The plan with each of these very nodes swapped for its partner.
    pub fn replacing(self: &Rc<Physical>, swaps: &[(&Rc<Physical>, Rc<Physical>)]) -> Rc<Physical> {
        match swaps.iter().find(|(old, _)| Rc::ptr_eq(old, self)) {
            Some((_, new)) => new.clone(),
            None => self.with_inputs(
                self.inputs
                    .iter()
                    .map(|input| input.replacing(swaps))
                    .collect(),
            ),
        }
    }

    /// Rebuilds the plan from the leaves up, passing each node through `change`.
    pub fn bottom_up(&self, change: &mut impl FnMut(Rc<Physical>) -> Rc<Physical>) -> Rc<Physical> {
        let inputs = self
            .inputs
            .iter()
            .map(|input| input.bottom_up(change))
            .collect();
        change(self.with_inputs(inputs))
    }

    /// This node and all below it down to the stages, parents first.
    pub fn nodes(self: &Rc<Physical>) -> impl Iterator<Item = &Rc<Physical>> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            stack
                .pop()
                .inspect(|node| stack.extend(node.inputs.iter().rev()))
        })
    }

    /// The inputs, or for a stage the exchange that it runs.
    pub fn below(&self) -> &[Rc<Physical>] {
        if let PhysicalOp::Stage { plan, .. } = &self.op {
            std::slice::from_ref(plan)
        } else {
            &self.inputs
        }
    }

    /// What is shown below this node: nothing if it does not run.
    pub fn shown_below(&self) -> &[Rc<Physical>] {
        if self.is_reused { &[] } else { self.below() }
    }

    /// Every node, inside stages too, parents first, with its depth.
    pub fn all_nodes(self: &Rc<Physical>) -> impl Iterator<Item = (u32, &Rc<Physical>)> {
        let mut stack = vec![(0, self)];
        std::iter::from_fn(move || {
            stack.pop().inspect(|(depth, node)| {
                stack.extend(
                    node.shown_below()
                        .iter()
                        .rev()
                        .map(|input| (depth + 1, input)),
                )
            })
        })
    }

    pub fn is_exchange(&self) -> bool {
        matches!(
            self.op,
            PhysicalOp::Exchange(_) | PhysicalOp::BroadcastExchange(_)
        )
    }

    pub fn is_by_range(&self) -> bool {
        matches!(
            self.op,
            PhysicalOp::Exchange(Partitioning {
                scheme: ShufflePartitioning::Range(_),
                ..
            })
        )
    }

    /// The logical node whose rows come out here.
    pub fn computes(&self) -> NodeId {
        self.also_computes
            .or(self.origin)
            .unwrap_or_else(|| self.below()[0].computes())
    }

    /// For a shuffle read, the stage that it reads; otherwise the node itself.
    pub fn shuffle(self: &Rc<Physical>) -> &Rc<Physical> {
        if let PhysicalOp::ShuffleRead(_) = self.op {
            self.input()
        } else {
            self
        }
    }

    /// If this is a started shuffle: its stage, and how it partitions.
    pub fn as_shuffle_stage(&self) -> Option<(StageId, &Partitioning)> {
        match &self.op {
            PhysicalOp::Stage { id, plan } if let PhysicalOp::Exchange(partitioning) = &plan.op => {
                Some((*id, partitioning))
            }
            _ => None,
        }
    }

    pub fn as_join(&self) -> Option<&PhysicalJoin> {
        if let PhysicalOp::Join(join) = &self.op {
            Some(join)
        } else {
            None
        }
    }

    /// How many tasks it takes to run this node.
    pub fn partitions(&self) -> u64 {
        let of = |side: Side| self.inputs[side.index()].partitions();
        match &self.op {
            PhysicalOp::Scan(scan) => scan.tasks.into(),
            PhysicalOp::Exchange(partitioning) => partitioning.partitions.into(),
            PhysicalOp::ShuffleRead(reads) => reads.len() as u64,
            PhysicalOp::TopK { .. } | PhysicalOp::Limit(LimitScope::Collect, _) => 1,
            PhysicalOp::Coalesce(most) => self.input().partitions().min((*most).into()),
            PhysicalOp::Union { is_aligned: false } => self
                .inputs
                .iter()
                .fold(0, |total, input| total.saturating_add(input.partitions())),
            PhysicalOp::Join(join) if join.needs_one_task() => 1,
            PhysicalOp::Join(join) if join.strategy() == JoinStrategy::Cartesian => {
                of(Side::Left).saturating_mul(of(Side::Right))
            }
            PhysicalOp::Join(join) => of(join.build_side().other()),
            _ => self.below()[0].partitions(),
        }
    }
}
