//! The nodes of a physical plan, and the ways to build, walk and rewrite a tree of them.
//!
//! Each node remembers which logical node it computes, like the `logicalLink` of Spark's
//! `SparkPlan`. That link lets the planner recognize, in a later round, the parts of a query that
//! are already running.

use std::rc::Rc;

use super::aggregate::PhysicalAggregate;
use super::join::PhysicalJoin;
use super::join_choice::JoinStrategy;
use super::partitioning::{Partitioning, ShufflePartitionSpec, ShufflePartitioning};
use super::scan::{FileScan, Scan, ScanSource};
use crate::expr::{Attribute, Expr, NamedExpr, columns_of};
use crate::plan::window::WindowCalls;
use crate::plan::{GroupLimit, Side, SortKey};
use crate::protocol::{NodeId, StageId};

/// One operator and the plan below it. Spark's `SparkPlan`.
#[derive(Clone, Debug)]
pub struct PhysicalPlan {
    pub op: PhysicalOp,
    pub inputs: Vec<Rc<PhysicalPlan>>,
    pub output: Vec<Attribute>,
    /// The logical node that this operator was planned for. An exchange or a sort that was only
    /// added to suit its parent has none.
    pub origin: Option<NodeId>,
    /// A logical node above `origin` that turned out to need no operator of its own, so that this
    /// operator's rows are that node's rows too.
    pub also_computes: Option<NodeId>,
    /// The loop that Spark would compile this operator into, once the plan around it is settled.
    pub codegen_id: Option<CodegenId>,
    /// Marks an exchange that does not run, because an equal one does: a `ReusedExchangeExec`.
    pub is_reused: bool,
}

/// What a node does. `labels.rs` gives Spark's name for each variant.
#[derive(Clone, Debug)]
pub enum PhysicalOp {
    Scan(Scan),
    Project(Vec<NamedExpr>),
    Filter(Expr),
    Aggregate(PhysicalAggregate),
    Join(PhysicalJoin),
    /// Sorts each partition. A global sort also needs its input partitioned by range, so that the
    /// sorted partitions follow each other in order.
    Sort {
        keys: Vec<SortKey>,
        global: bool,
    },
    /// Emits a slice of the rows in the order of `keys`, projected to `items`.
    TopK {
        keys: Vec<SortKey>,
        slice: Slice,
        items: Vec<NamedExpr>,
    },
    Limit(LimitScope, Slice),
    Window(WindowCalls),
    /// Keeps the first rows of each window partition. The partial step sees only its task's rows,
    /// before the shuffle, and the final step sees the whole window partition.
    GroupLimit {
        limit: GroupLimit,
        is_final: bool,
    },
    /// Repeats each row as often as this column says.
    Replicate(Attribute),
    /// Marks where Spark turns a columnar file's batches into rows. Weir keeps columns throughout.
    ColumnarToRow,
    /// Emits each row once for each of these projections.
    Expand(Vec<Vec<Expr>>),
    /// A union is aligned if its inputs are partitioned alike. Task `n` then runs partition `n` of
    /// every input, which preserves the partitioning. Otherwise each partition is its own task.
    Union {
        is_aligned: bool,
    },
    /// Runs the input's partitions in at most this many tasks, without a shuffle.
    Coalesce(u32),
    /// A shuffle.
    Exchange(Partitioning),
    /// Gathers all rows into one hash table on these keys, which every task can probe.
    BroadcastExchange(Vec<Expr>),
    /// An exchange that has been started. The planner sees a leaf, and `plan` is what runs.
    Stage {
        id: StageId,
        plan: Rc<PhysicalPlan>,
    },
    /// Reads the shuffle below with one task for each [`ShufflePartitionSpec`], and not one for
    /// each partition.
    ShuffleRead(Vec<ShufflePartitionSpec>),
}

/// The number of a whole-stage codegen group: the 1 in `*(1) Project`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CodegenId(pub u32);

/// The rows that a limit lets through: of the first `limit`, those after the first `offset`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slice {
    pub limit: Option<u64>,
    pub offset: u64,
}

/// Which rows a limit counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LimitScope {
    /// Each partition is limited by itself.
    Local,
    /// All rows are first shuffled to one partition.
    Global,
    /// At the top of a query, one task reads partition after partition until it has enough rows.
    Collect,
}

// Building and rewriting.
impl PhysicalPlan {
    /// A node whose output columns the caller names.
    pub fn new(
        op: PhysicalOp,
        inputs: Vec<Rc<PhysicalPlan>>,
        output: Vec<Attribute>,
        origin: Option<NodeId>,
    ) -> Rc<PhysicalPlan> {
        Rc::new(PhysicalPlan {
            op,
            inputs,
            output,
            origin,
            also_computes: None,
            codegen_id: None,
            is_reused: false,
        })
    }

    /// A node whose output columns follow from its operator and its inputs. That is any node but a
    /// leaf, an expansion or a union.
    pub fn above(
        op: PhysicalOp,
        inputs: Vec<Rc<PhysicalPlan>>,
        origin: Option<NodeId>,
    ) -> Rc<PhysicalPlan> {
        let first_input = inputs[0].output.iter().cloned();
        let output = match &op {
            PhysicalOp::Project(items) | PhysicalOp::TopK { items, .. } => columns_of(items),
            PhysicalOp::Aggregate(aggregate) => aggregate.output(),
            PhysicalOp::Join(PhysicalJoin {
                mark: Some(mark), ..
            }) => first_input.chain([mark.clone()]).collect(),
            PhysicalOp::Join(join) if !join.kind.is_semi_or_anti() => {
                first_input.chain(inputs[1].output.clone()).collect()
            }
            PhysicalOp::Window(window) => first_input.chain(window.columns()).collect(),
            _ => first_input.collect(),
        };
        PhysicalPlan::new(op, inputs, output, origin)
    }

    /// A new node that has this plan as its only input.
    pub fn wrap(
        self: &Rc<PhysicalPlan>,
        op: PhysicalOp,
        origin: Option<NodeId>,
    ) -> Rc<PhysicalPlan> {
        PhysicalPlan::above(op, vec![self.clone()], origin)
    }

    /// A copy of this node with other inputs, and the same output columns.
    pub fn with_inputs(&self, inputs: Vec<Rc<PhysicalPlan>>) -> Rc<PhysicalPlan> {
        Rc::new(PhysicalPlan {
            op: self.op.clone(),
            inputs,
            output: self.output.clone(),
            ..*self
        })
    }

    /// A copy of this node with another operator, and the same output columns.
    pub fn with_op(&self, op: PhysicalOp) -> Rc<PhysicalPlan> {
        Rc::new(PhysicalPlan {
            op,
            inputs: self.inputs.clone(),
            output: self.output.clone(),
            ..*self
        })
    }

    /// A copy of this node that also stands for the logical node of `replaced`. A rule that removes
    /// an operator uses this to keep the link to the logical plan.
    pub fn in_place_of(&self, replaced: &PhysicalPlan) -> Rc<PhysicalPlan> {
        let also_computes = replaced
            .also_computes
            .or(replaced.origin)
            .or(self.also_computes);
        Rc::new(PhysicalPlan {
            also_computes,
            ..self.clone()
        })
    }

    pub fn marked_as_reused(&self) -> Rc<PhysicalPlan> {
        Rc::new(PhysicalPlan {
            is_reused: true,
            ..self.clone()
        })
    }

    /// The plan with the first node of each pair swapped for the second. Nodes are matched by
    /// identity, since a plan may hold two that look alike.
    pub fn replacing(
        self: &Rc<PhysicalPlan>,
        swaps: &[(&Rc<PhysicalPlan>, Rc<PhysicalPlan>)],
    ) -> Rc<PhysicalPlan> {
        if let Some((_, new)) = swaps.iter().find(|(old, _)| Rc::ptr_eq(old, self)) {
            return new.clone();
        }
        let inputs = self.inputs.iter().map(|input| input.replacing(swaps));
        self.with_inputs(inputs.collect())
    }

    /// Rebuilds the plan from the leaves up, passing each node through `rule`.
    pub fn transform_up(
        &self,
        rule: &mut impl FnMut(Rc<PhysicalPlan>) -> Rc<PhysicalPlan>,
    ) -> Rc<PhysicalPlan> {
        let inputs = self
            .inputs
            .iter()
            .map(|input| input.transform_up(rule))
            .collect();
        rule(self.with_inputs(inputs))
    }
}

// Walking.
impl PhysicalPlan {
    /// The first input, which for most operators is the only one.
    pub fn input(&self) -> &Rc<PhysicalPlan> {
        &self.inputs[0]
    }

    /// One input of a join.
    pub fn side(&self, side: Side) -> &Rc<PhysicalPlan> {
        &self.inputs[side.index()]
    }

    /// The inputs, or for a stage the exchange that it runs.
    pub fn children(&self) -> &[Rc<PhysicalPlan>] {
        match &self.op {
            PhysicalOp::Stage { plan, .. } => std::slice::from_ref(plan),
            _ => &self.inputs,
        }
    }

    /// The children that a printed plan shows. A reused exchange has none, since they do not run.
    pub fn shown_children(&self) -> &[Rc<PhysicalPlan>] {
        if self.is_reused { &[] } else { self.children() }
    }

    /// This node and those below it, parents first, without looking inside stages.
    pub fn nodes(self: &Rc<PhysicalPlan>) -> impl Iterator<Item = &Rc<PhysicalPlan>> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            let node = stack.pop()?;
            stack.extend(node.inputs.iter().rev());
            Some(node)
        })
    }

    /// Every node that a printed plan shows, also inside stages, parents first, with its depth.
    pub fn shown_nodes(self: &Rc<PhysicalPlan>) -> impl Iterator<Item = (u32, &Rc<PhysicalPlan>)> {
        let mut stack = vec![(0, self)];
        std::iter::from_fn(move || {
            let (depth, node) = stack.pop()?;
            for child in node.shown_children().iter().rev() {
                stack.push((depth + 1, child));
            }
            Some((depth, node))
        })
    }

    /// The joins among [`PhysicalPlan::nodes`]: those that no stage has started to run.
    pub fn joins(self: &Rc<PhysicalPlan>) -> impl Iterator<Item = &PhysicalJoin> {
        self.nodes().filter_map(|node| node.as_join())
    }

    /// For a shuffle read, the stage that it reads. For any other node, the node itself.
    pub fn skip_shuffle_read(self: &Rc<PhysicalPlan>) -> &Rc<PhysicalPlan> {
        match self.op {
            PhysicalOp::ShuffleRead(_) => self.input(),
            _ => self,
        }
    }
}

// Asking what a node is.
impl PhysicalPlan {
    /// Whether this is a shuffle or a broadcast, either of which ends a stage.
    pub fn is_exchange(&self) -> bool {
        self.is_shuffle_exchange() || self.is_broadcast_exchange()
    }

    pub fn is_shuffle_exchange(&self) -> bool {
        matches!(self.op, PhysicalOp::Exchange(_))
    }

    pub fn is_range_exchange(&self) -> bool {
        matches!(
            self.op,
            PhysicalOp::Exchange(Partitioning {
                scheme: ShufflePartitioning::Range(_),
                ..
            })
        )
    }

    pub fn is_broadcast_exchange(&self) -> bool {
        matches!(self.op, PhysicalOp::BroadcastExchange(_))
    }

    /// Whether this is a broadcast that has been started.
    pub fn is_broadcast_stage(&self) -> bool {
        matches!(&self.op, PhysicalOp::Stage { plan, .. } if plan.is_broadcast_exchange())
    }

    pub fn is_sort(&self) -> bool {
        matches!(self.op, PhysicalOp::Sort { .. })
    }

    /// The stage, if this is an exchange that has been started.
    pub fn stage_id(&self) -> Option<StageId> {
        match self.op {
            PhysicalOp::Stage { id, .. } => Some(id),
            _ => None,
        }
    }

    /// The stage and its partitioning, if this is a shuffle that has been started.
    pub fn as_shuffle_stage(&self) -> Option<(StageId, &Partitioning)> {
        match &self.op {
            PhysicalOp::Stage { id, plan } if let PhysicalOp::Exchange(partitioning) = &plan.op => {
                Some((*id, partitioning))
            }
            _ => None,
        }
    }

    pub fn as_join(&self) -> Option<&PhysicalJoin> {
        match &self.op {
            PhysicalOp::Join(join) => Some(join),
            _ => None,
        }
    }

    pub fn as_file_scan(&self) -> Option<&FileScan> {
        match &self.op {
            PhysicalOp::Scan(Scan {
                source: ScanSource::Files(files),
                ..
            }) => Some(files),
            _ => None,
        }
    }

    /// The algorithm, if this is a join.
    pub fn join_strategy(&self) -> Option<JoinStrategy> {
        self.as_join().map(PhysicalJoin::strategy)
    }

    /// The logical node whose rows this operator emits.
    pub fn logical_node(&self) -> NodeId {
        let own = self.also_computes.or(self.origin);
        own.unwrap_or_else(|| self.children()[0].logical_node())
    }

    /// How many partitions this node's output has. Each takes one task to compute or to read.
    pub fn partitions(&self) -> u64 {
        match &self.op {
            PhysicalOp::Scan(scan) => scan.tasks.into(),
            PhysicalOp::Exchange(partitioning) => partitioning.partitions.into(),
            PhysicalOp::ShuffleRead(reads) => reads.len() as u64,
            PhysicalOp::TopK { .. } | PhysicalOp::Limit(LimitScope::Collect, _) => 1,
            PhysicalOp::Coalesce(tasks_max) => self.input().partitions().min((*tasks_max).into()),
            PhysicalOp::Union { is_aligned: false } => {
                let counts = self.inputs.iter().map(|input| input.partitions());
                counts.fold(0, u64::saturating_add)
            }
            PhysicalOp::Join(join) if join.needs_one_task() => 1,
            PhysicalOp::Join(join) if join.strategy() == JoinStrategy::Cartesian => {
                let left = self.side(Side::Left).partitions();
                left.saturating_mul(self.side(Side::Right).partitions())
            }
            PhysicalOp::Join(join) => self.side(join.probe_side()).partitions(),
            _ => self.children()[0].partitions(),
        }
    }
}
