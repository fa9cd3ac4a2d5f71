//! Picks a physical operator for each logical node. Spark's `SparkStrategies`.
//!
//! Most nodes have only one possible operator. Joins, aggregates and file scans have files of their
//! own. No exchange is added here, unless a hint asks for one.

use std::rc::Rc;

use super::ensure_requirements::{ensure_requirements, shuffle_partitions};
use super::started_stages::StartedStages;
use super::{aggregates, join_selection, projections, properties, scans};
use crate::base::settings::{self, Settings};
use crate::expr::NamedExpr;
use crate::plan::{Node, Plan, Repartition, RepartitionKind};
use crate::spark::physical::{
    LimitScope, Partitioning, PhysicalOp, PhysicalPlan, Scan, ScanSource, ShuffleOrigin,
    ShufflePartitioning, Slice,
};

/// Makes a physical plan around the stages that have already started. Spark's `SparkPlanner`.
pub struct Planner<'a> {
    settings: &'a Settings,
    started: &'a StartedStages<'a>,
}

impl<'a> Planner<'a> {
    pub fn new(settings: &'a Settings, started: &'a StartedStages<'a>) -> Planner<'a> {
        Planner { settings, started }
    }

    /// The physical plan of a whole query, with all the exchanges that it needs.
    pub fn plan(&self, logical: &Rc<Plan>) -> Rc<PhysicalPlan> {
        let plan = match logical.node {
            Node::Limit(_) | Node::Offset(_) => self.plan_limit(logical, LimitScope::Collect),
            _ => self.plan_node(logical),
        };
        let plan = projections::remove_reorderings(&plan);
        let plan = ensure_requirements(&plan, self.settings);
        aggregates::simplify(&plan)
    }

    fn plan_node(&self, logical: &Rc<Plan>) -> Rc<PhysicalPlan> {
        // A node that turned out to be empty keeps its id, but no longer needs its stage.
        if !matches!(logical.node, Node::Empty)
            && let Some(subplan) = self.started.subplan(logical)
        {
            return subplan.clone();
        }
        if let Some(scan) = scans::plan_file_scan(logical, self.started, self.settings) {
            return scan;
        }

        let parallelism = self.settings.get(&settings::DEFAULT_PARALLELISM);
        let scan = |source, tasks| {
            PhysicalOp::Scan(Scan {
                source,
                name: logical.describe_sources(),
                tasks,
            })
        };
        let op = match &logical.node {
            Node::Range(range) => scan(
                ScanSource::Range(*range),
                range.tasks.unwrap_or(parallelism),
            ),
            Node::Values(rows) => scan(
                ScanSource::Values(rows.clone()),
                parallelism.min(rows.rows() as u32),
            ),
            Node::OneRow => scan(ScanSource::OneRow, 1),
            Node::Empty => scan(ScanSource::Empty, 0),
            Node::Repartition(repartition) => self.plan_repartition(repartition),
            Node::Project(items) => PhysicalOp::Project(items.clone()),
            Node::Filter(condition) => PhysicalOp::Filter(condition.clone()),
            Node::Sort(keys) | Node::LocalSort(keys) => PhysicalOp::Sort {
                keys: keys.clone(),
                global: matches!(logical.node, Node::Sort(_)),
            },
            Node::Union => PhysicalOp::Union { is_aligned: false },
            Node::Window(window) => PhysicalOp::Window(window.clone()),
            Node::Replicate(count) => PhysicalOp::Replicate(count.clone()),
            Node::Expand(copies) => PhysicalOp::Expand(copies.clone()),
            Node::LocalLimit(rows) => local_limit(*rows),
            Node::Join(join) => PhysicalOp::Join(join_selection::plan_join(
                logical,
                join,
                self.started,
                self.settings,
            )),
            // The next three become more than one operator.
            Node::GroupLimit(limit) => {
                let step = |is_final| PhysicalOp::GroupLimit {
                    limit: limit.clone(),
                    is_final,
                };
                let partial = self.above_planned_inputs(step(false), logical);
                return partial.wrap(step(true), Some(logical.id));
            }
            Node::Limit(_) | Node::Offset(_) => {
                return self.plan_limit(logical, LimitScope::Global);
            }
            Node::Aggregate(aggregate) => {
                let input = self.plan_node(logical.input());
                return aggregates::plan_aggregate(aggregate, input, logical.id);
            }
            Node::Scan(..)
            | Node::Alias(_)
            | Node::Hint(_)
            | Node::Watermark { .. }
            | Node::TimeWindows(_)
            | Node::Stream(..)
            | Node::State(_)
            | Node::TemporalJoin(_)
            | Node::Recognize(_) => unreachable!("not in an optimized batch plan"),
        };
        self.above_planned_inputs(op, logical)
    }

    /// Plans the inputs of `logical`, and puts `op` above them.
    fn above_planned_inputs(&self, op: PhysicalOp, logical: &Plan) -> Rc<PhysicalPlan> {
        let origin = Some(logical.id);
        let inputs = logical.inputs.iter().map(|input| self.plan_node(input));
        match op {
            PhysicalOp::Scan(_) => {
                PhysicalPlan::new(op, Vec::new(), logical.output.clone(), origin)
            }
            PhysicalOp::Union { .. } | PhysicalOp::Expand(_) => {
                PhysicalPlan::new(op, inputs.collect(), logical.output.clone(), origin)
            }
            _ => PhysicalPlan::above(op, inputs.collect(), origin),
        }
    }

    /// The operator for a `REPARTITION`, `REPARTITION_BY_RANGE`, `REBALANCE` or `COALESCE` hint.
    fn plan_repartition(&self, hint: &Repartition) -> PhysicalOp {
        let partitions = hint.partitions.unwrap_or(shuffle_partitions(self.settings));
        let scheme = match hint.kind {
            RepartitionKind::Coalesce => return PhysicalOp::Coalesce(partitions),
            _ if partitions == 1 => ShufflePartitioning::Single,
            _ if hint.keys.is_empty() => ShufflePartitioning::RoundRobin,
            RepartitionKind::Range => ShufflePartitioning::Range(properties::ascending(&hint.keys)),
            RepartitionKind::Hash | RepartitionKind::Rebalance => {
                ShufflePartitioning::Hash(hint.keys.clone())
            }
        };
        let origin = match (hint.kind, hint.partitions) {
            (RepartitionKind::Rebalance, _) => ShuffleOrigin::Rebalance,
            (_, Some(_)) => ShuffleOrigin::HintWithNumber,
            (_, None) => ShuffleOrigin::Hint,
        };
        PhysicalOp::Exchange(Partitioning {
            scheme,
            partitions,
            origin,
        })
    }

    /// Plans a `LIMIT`, an `OFFSET`, or an offset over a limit. Spark's `SpecialLimits`.
    fn plan_limit(&self, logical: &Rc<Plan>, scope: LimitScope) -> Rc<PhysicalPlan> {
        if let Some(subplan) = self.started.subplan(logical) {
            return subplan.clone();
        }
        let origin = Some(logical.id);
        let mut slice = Slice {
            limit: None,
            offset: 0,
        };
        let mut below = logical;
        if let Node::Offset(rows) = below.node {
            slice.offset = rows;
            below = below.input();
        }
        if let Node::Limit(rows) = below.node
            && !self.started.contains(below)
        {
            slice.limit = Some(rows);
            below = below.input();
        }

        // A limit over a sort is a top-k, which never has to hold or shuffle all the rows.
        let (items, sort) = match &below.node {
            Node::Project(items) => (items.clone(), below.input()),
            _ => (
                below.output.iter().map(NamedExpr::passthrough).collect(),
                below,
            ),
        };
        if let Node::Sort(keys) = &sort.node
            && slice.limit.is_some()
        {
            let top_k = PhysicalOp::TopK {
                keys: keys.clone(),
                slice,
                items,
            };
            return self.plan_node(sort.input()).wrap(top_k, origin);
        }

        let mut input = self.plan_node(below);
        // Each task first drops its own surplus, so that fewer rows are shuffled.
        if scope == LimitScope::Global
            && let Some(rows) = slice.limit
        {
            input = input.wrap(local_limit(rows), origin);
        }
        input.wrap(PhysicalOp::Limit(scope, slice), origin)
    }
}

fn local_limit(rows: u64) -> PhysicalOp {
    PhysicalOp::Limit(
        LimitScope::Local,
        Slice {
            limit: Some(rows),
            offset: 0,
        },
    )
}
