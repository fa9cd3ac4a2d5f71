//! From a logical plan to a physical one. The same planner makes the first plan and every adaptive
//! one: all that changes is that stages already started stand in for the logical nodes they
//! compute, with their measured sizes.

mod aggregates;
mod joins;
mod projections;
pub mod properties;
mod requirements;
pub mod reuse;
mod scans;

use std::rc::Rc;

pub use joins::{Basis, BroadcastVerdict, JoinChoice, Loss, SideFacts};
pub use requirements::is_satisfied;

use super::Stage;
use super::physical::{
    LimitScope, Partitioning, Physical, PhysicalOp, Scan, ScanSource, ShuffleOrigin,
    ShufflePartitioning, Slice,
};
use crate::base::settings::{self, Settings};
use crate::base::small_map::SmallMap;
use crate::base::sorting::tree;
use crate::expr::Named;
use crate::plan::{Node, Plan, Repartition, RepartitionKind};
use crate::protocol::NodeId;

pub struct Planner<'a> {
    settings: &'a Settings,
    stages: &'a [Stage],
    /// Parts of the plan that can no longer change, by the logical node that each computes.
    started: SmallMap<NodeId, Rc<Physical>>,
}

impl<'a> Planner<'a> {
    /// A planner that builds on the stages in `current`, if there is a plan already.
    pub fn new(
        settings: &'a Settings,
        stages: &'a [Stage],
        current: Option<&Rc<Physical>>,
    ) -> Planner<'a> {
        let nodes = || current.into_iter().flat_map(Physical::nodes);
        let pin = |stage: &Rc<Physical>| {
            // The stage of a partial aggregate is of no use without the final aggregate above it.
            let id = stage.below()[0].computes();
            let whole = nodes()
                .find(|node| node.origin == Some(id))
                .unwrap_or(stage);
            (
                id,
                Rc::new(Physical {
                    also_computes: None,
                    ..Physical::clone(whole)
                }),
            )
        };
        let started = tree(
            nodes()
                .filter(|node| matches!(node.op, PhysicalOp::Stage { .. }))
                .map(pin),
        );
        Planner {
            settings,
            stages,
            started,
        }
    }

    pub fn plan(&self, logical: &Rc<Plan>) -> Rc<Physical> {
        let plan = match logical.node {
            Node::Limit(_) | Node::Offset(_) => self.limit(logical, LimitScope::Collect),
            _ => self.operator(logical),
        };
        aggregates::simplify(&self.with_exchanges(&projections::without_reorderings(&plan, true)))
    }

    /// Adds the exchanges and sorts that the plan's operators still lack.
    pub fn with_exchanges(&self, plan: &Physical) -> Rc<Physical> {
        requirements::ensure(plan, self.shuffle_partitions())
    }

    pub fn has_started(&self, plan: &Plan) -> bool {
        self.started.contains_key(&plan.id)
    }

    /// The finished stage whose figures are those of `plan`.
    pub fn finished_stage(&self, plan: &Plan) -> Option<&'a Stage> {
        // A global aggregate shuffles a row for each task, but gives exactly one.
        let one_row = matches!(&plan.node, Node::Aggregate(aggregate) if aggregate.keys.is_empty());
        let stage = |node: &Rc<Physical>| {
            if let PhysicalOp::Stage { id, .. } = node.op {
                Some(&self.stages[id.index()])
            } else {
                None
            }
        };
        self.started
            .get(&plan.id)
            .filter(|_| !one_row)?
            .nodes()
            .find_map(stage)
            .filter(|stage| stage.is_done())
    }

    fn repartition(
        &self,
        Repartition {
            kind,
            keys,
            partitions,
        }: &Repartition,
    ) -> PhysicalOp {
        let count = partitions.unwrap_or(self.shuffle_partitions());
        let scheme = match kind {
            RepartitionKind::Coalesce => return PhysicalOp::Coalesce(count),
            _ if count == 1 => ShufflePartitioning::Single,
            _ if keys.is_empty() => ShufflePartitioning::RoundRobin,
            RepartitionKind::Range => {
                ShufflePartitioning::Range(properties::ascending(keys.clone()))
            }
            RepartitionKind::Hash | RepartitionKind::Rebalance => {
                ShufflePartitioning::Hash(keys.clone())
            }
        };
        let cause = match (kind, partitions) {
            (RepartitionKind::Rebalance, _) => ShuffleOrigin::Rebalance,
            (_, Some(_)) => ShuffleOrigin::HintWithNumber,
            (_, None) => ShuffleOrigin::Hint,
        };
        PhysicalOp::Exchange(Partitioning {
            scheme,
            partitions: count,
            cause,
        })
    }

    fn shuffle_partitions(&self) -> u32 {
        let coalescing =
            self.settings.get(&settings::ADAPTIVE) && self.settings.get(&settings::COALESCE);
        match self
            .settings
            .get(&settings::COALESCE_INITIAL_PARTITIONS)
            .unwrap_or_default()
        {
            initial @ 1.. if coalescing => initial,
            _ => self.settings.get(&settings::SHUFFLE_PARTITIONS),
        }
    }

    fn operator(&self, plan: &Rc<Plan>) -> Rc<Physical> {
        if let Some(started) = self
            .started
            .get(&plan.id)
            .filter(|_| !matches!(plan.node, Node::Empty))
        {
            return started.clone();
        }
        if let Some(scan) = self.file_scan(plan) {
            return scan;
        }
        let origin = Some(plan.id);
        let default_tasks = self.settings.get(&settings::DEFAULT_PARALLELISM);
        let scan = |source: ScanSource, tasks: u32| {
            Physical::leaf(
                PhysicalOp::Scan(Scan {
                    source,
                    name: plan.describe_sources(),
                    tasks,
                }),
                plan.output.clone(),
                origin,
            )
        };
        let inputs = || {
            plan.inputs
                .iter()
                .map(|input| self.operator(input))
                .collect()
        };
        let above_inputs = |op: PhysicalOp| Physical::above(op, inputs(), origin);
        let own_output = |op: PhysicalOp| {
            Rc::new(Physical {
                op,
                inputs: inputs(),
                output: plan.output.clone(),
                origin,
                also_computes: None,
                group: None,
                is_reused: false,
            })
        };
        match &plan.node {
            Node::Range(range) => scan(
                ScanSource::Range(*range),
                range.tasks.unwrap_or(default_tasks),
            ),
            Node::Values(rows) => scan(
                ScanSource::Values(rows.clone()),
                default_tasks.min(rows.rows() as u32),
            ),
            Node::OneRow => scan(ScanSource::OneRow, 1),
            Node::Empty => scan(ScanSource::Empty, 0),
            Node::Repartition(repartition) => above_inputs(self.repartition(repartition)),
            Node::Project(items) => above_inputs(PhysicalOp::Project(items.clone())),
            Node::Filter(condition) => above_inputs(PhysicalOp::Filter(condition.clone())),
            Node::Sort(keys) => above_inputs(PhysicalOp::Sort {
                keys: keys.clone(),
                global: true,
            }),
            Node::LocalSort(keys) => above_inputs(PhysicalOp::Sort {
                keys: keys.clone(),
                global: false,
            }),
            Node::Union => own_output(PhysicalOp::Union { is_aligned: false }),
            Node::Window(window) => above_inputs(PhysicalOp::Window(window.clone())),
            Node::GroupLimit(limit) => {
                let step = |is_final: bool| PhysicalOp::GroupLimit {
                    limit: limit.clone(),
                    is_final,
                };
                above_inputs(step(false)).then(step(true), origin)
            }
            Node::Replicate(count) => above_inputs(PhysicalOp::Replicate(count.clone())),
            Node::Expand(copies) => own_output(PhysicalOp::Expand(copies.clone())),
            Node::LocalLimit(rows) => above_inputs(PhysicalOp::Limit(
                LimitScope::Local,
                Slice {
                    limit: Some(*rows),
                    offset: 0,
                },
            )),
            Node::Limit(_) | Node::Offset(_) => self.limit(plan, LimitScope::Global),
            Node::Aggregate(aggregate) => {
                aggregates::plan(aggregate, self.operator(plan.input()), plan.id)
            }
            Node::Join(join) => above_inputs(PhysicalOp::Join(self.join(plan, join))),
            Node::Scan(..)
            | Node::Alias(_)
            | Node::Hint(_)
            | Node::Watermark { .. }
            | Node::Windows(_)
            | Node::Stream(..)
            | Node::State(_)
            | Node::TemporalJoin(_)
            | Node::Recognize(_) => {
                unreachable!("not in an optimised batch plan")
            }
        }
    }

    /// A LIMIT, an OFFSET, or the one over the other. Over a sort they are a top-k.
    fn limit(&self, plan: &Rc<Plan>, scope: LimitScope) -> Rc<Physical> {
        if let Some(started) = self.started.get(&plan.id) {
            return started.clone();
        }
        let (offset, below) = if let Node::Offset(rows) = plan.node {
            (rows, plan.input())
        } else {
            (0, plan)
        };
        let (limit, below) = match below.node {
            Node::Limit(rows) if !self.has_started(below) => (Some(rows), below.input()),
            _ => (None, below),
        };
        let (origin, slice) = (Some(plan.id), Slice { limit, offset });
        let (items, sort) = match &below.node {
            Node::Project(items) => (items.clone(), below.input()),
            _ => (below.output.iter().map(Named::same).collect(), below),
        };
        if let (Node::Sort(keys), Some(_)) = (&sort.node, limit) {
            return self.operator(sort.input()).then(
                PhysicalOp::TopK {
                    keys: keys.clone(),
                    slice,
                    items,
                },
                origin,
            );
        }
        let mut input = self.operator(below);
        if scope == LimitScope::Global && limit.is_some() {
            input = input.then(
                PhysicalOp::Limit(LimitScope::Local, Slice { limit, offset: 0 }),
                origin,
            );
        }
        input.then(PhysicalOp::Limit(scope, slice), origin)
    }
}
