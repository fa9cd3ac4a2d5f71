//! Recognizes exchanges that compute the same rows, so that only the first of them has to run.
//!
//! Two uses of one view have different column ids, so their plans are not equal. A [`Fingerprint`]
//! leaves the ids out, and names each column by its position in the operator's input. Spark calls
//! that the *canonicalized* plan.

use std::rc::Rc;

use crate::expr::aggregate::AggregateFunction;
use crate::expr::{Attribute, ColumnId, Expr, NamedExpr};
use crate::plan::window::WindowCalls;
use crate::plan::{JoinKind, SortKey, WindowFunction};
use crate::protocol::StageId;
use crate::spark::physical::{
    AggregateAlgorithm, AggregateInput, JoinStrategy, LimitScope, PerSide, PhysicalAggregate,
    PhysicalCall, PhysicalJoin, PhysicalOp, PhysicalPlan, ScanSource, ShufflePartitionSpec,
    ShufflePartitioning, Slice,
};

/// Marks each exchange that is equal to an earlier one, as Spark's `ReuseExchangeAndSubquery` does
/// when AQE is off. Under AQE, a repeat is noticed only when its stage is about to start.
pub fn mark_reused_exchanges(plan: &PhysicalPlan) -> Rc<PhysicalPlan> {
    mark_repeats(plan, &mut Vec::new())
}

fn mark_repeats(node: &PhysicalPlan, seen: &mut Vec<Fingerprint>) -> Rc<PhysicalPlan> {
    if node.is_exchange() {
        let fingerprint = Fingerprint::of(node);
        if seen.contains(&fingerprint) {
            return node.marked_as_reused();
        }
        seen.push(fingerprint);
    }
    let inputs = node.inputs.iter().map(|input| mark_repeats(input, seen));
    node.with_inputs(inputs.collect())
}

/// A plan without its column ids. Plans with equal fingerprints compute the same rows.
#[derive(PartialEq)]
pub struct Fingerprint {
    op: CanonicalOp,
    inputs: Vec<Fingerprint>,
}

impl Fingerprint {
    pub fn of(node: &PhysicalPlan) -> Fingerprint {
        let input_columns = node.inputs.iter().flat_map(|input| input.output.clone());
        let canonicalizer = Canonicalizer {
            layout: input_columns.collect(),
        };
        Fingerprint {
            op: canonicalizer.op(&node.op),
            inputs: node
                .inputs
                .iter()
                .map(|input| Fingerprint::of(input))
                .collect(),
        }
    }
}

/// The parts of a [`PhysicalOp`] that decide which rows it emits.
#[derive(PartialEq)]
enum CanonicalOp {
    Scan {
        source: ScanSource,
        tasks: u32,
    },
    Project(Vec<Expr>),
    Filter(Expr),
    Aggregate {
        algorithm: AggregateAlgorithm,
        keys: Vec<Expr>,
        calls: Vec<CanonicalCall>,
        results: Option<Vec<Expr>>,
    },
    Join {
        strategy: JoinStrategy,
        kind: JoinKind,
        is_skewed: bool,
        keys: PerSide<Vec<Expr>>,
        residual: Option<Expr>,
    },
    Sort {
        keys: Vec<SortKey>,
        global: bool,
    },
    TopK {
        keys: Vec<SortKey>,
        slice: Slice,
        items: Vec<Expr>,
    },
    Limit(LimitScope, Slice),
    Window(WindowCalls),
    GroupLimit {
        partition: Vec<Expr>,
        order: Vec<SortKey>,
        ranking: WindowFunction,
        limit: u64,
        is_final: bool,
    },
    Replicate(Expr),
    ColumnarToRow,
    Expand(Vec<Vec<Expr>>),
    Union,
    Coalesce(u32),
    Exchange {
        scheme: ShufflePartitioning,
        partitions: u32,
    },
    BroadcastExchange(Vec<Expr>),
    Stage(StageId),
    ShuffleRead(Vec<ShufflePartitionSpec>),
}

#[derive(PartialEq)]
struct CanonicalCall {
    function: AggregateFunction,
    is_distinct: bool,
    input: AggregateInput,
    arguments: Vec<Expr>,
}

/// Replaces the id of each column with its position in `layout`.
struct Canonicalizer {
    layout: Vec<Attribute>,
}

impl Canonicalizer {
    fn op(&self, op: &PhysicalOp) -> CanonicalOp {
        match op {
            PhysicalOp::Scan(scan) => CanonicalOp::Scan {
                source: scan.source.clone(),
                tasks: scan.tasks,
            },
            PhysicalOp::Project(items) => CanonicalOp::Project(self.items(items)),
            PhysicalOp::Filter(condition) => CanonicalOp::Filter(self.expr(condition)),
            PhysicalOp::Aggregate(aggregate) => self.aggregate(aggregate),
            PhysicalOp::Join(join) => self.join(join),
            PhysicalOp::Sort { keys, global } => CanonicalOp::Sort {
                keys: self.sort_keys(keys),
                global: *global,
            },
            PhysicalOp::TopK { keys, slice, items } => CanonicalOp::TopK {
                keys: self.sort_keys(keys),
                slice: *slice,
                items: self.items(items),
            },
            PhysicalOp::Limit(scope, slice) => CanonicalOp::Limit(*scope, *slice),
            PhysicalOp::Window(window) => CanonicalOp::Window(self.window(window)),
            PhysicalOp::GroupLimit { limit, is_final } => CanonicalOp::GroupLimit {
                partition: self.exprs(&limit.partition),
                order: self.sort_keys(&limit.order),
                ranking: limit.ranking.clone(),
                limit: limit.limit,
                is_final: *is_final,
            },
            PhysicalOp::Replicate(count) => CanonicalOp::Replicate(self.expr(&count.expr())),
            PhysicalOp::ColumnarToRow => CanonicalOp::ColumnarToRow,
            PhysicalOp::Expand(copies) => {
                CanonicalOp::Expand(copies.iter().map(|copy| self.exprs(copy)).collect())
            }
            PhysicalOp::Union { .. } => CanonicalOp::Union,
            PhysicalOp::Coalesce(partitions) => CanonicalOp::Coalesce(*partitions),
            PhysicalOp::Exchange(partitioning) => CanonicalOp::Exchange {
                scheme: self.scheme(&partitioning.scheme),
                partitions: partitioning.partitions,
            },
            PhysicalOp::BroadcastExchange(keys) => CanonicalOp::BroadcastExchange(self.exprs(keys)),
            PhysicalOp::Stage { id, .. } => CanonicalOp::Stage(*id),
            PhysicalOp::ShuffleRead(reads) => CanonicalOp::ShuffleRead(reads.clone()),
        }
    }

    fn aggregate(&self, aggregate: &PhysicalAggregate) -> CanonicalOp {
        let canonical_call = |call: &PhysicalCall| CanonicalCall {
            function: call.named.call.function.clone(),
            is_distinct: call.named.call.distinct,
            input: call.input,
            arguments: self.exprs(&call.input_exprs()),
        };
        // The results read the keys and the calls' values, and not the operator's input.
        let finished = Canonicalizer {
            layout: aggregate.finished_layout(),
        };
        CanonicalOp::Aggregate {
            algorithm: aggregate.algorithm(),
            keys: self.items(&aggregate.keys),
            calls: aggregate.calls.iter().map(canonical_call).collect(),
            results: aggregate
                .results
                .as_ref()
                .map(|results| finished.items(results)),
        }
    }

    fn join(&self, join: &PhysicalJoin) -> CanonicalOp {
        // A cartesian product is the same whether it was written as an inner or a cross join.
        let kind = match join.strategy() {
            JoinStrategy::Cartesian => JoinKind::Inner,
            _ => join.kind,
        };
        CanonicalOp::Join {
            strategy: join.strategy(),
            kind,
            is_skewed: join.is_skewed(),
            keys: PerSide::from_fn(|side| self.exprs(&join.keys[side])),
            residual: join.residual.as_ref().map(|residual| self.expr(residual)),
        }
    }

    fn window(&self, window: &WindowCalls) -> WindowCalls {
        let mut window = window.clone();
        for expr in window.exprs_mut() {
            *expr = self.expr(expr);
        }
        for call in &mut window.calls {
            call.column.id = ColumnId(0);
        }
        window
    }

    fn scheme(&self, scheme: &ShufflePartitioning) -> ShufflePartitioning {
        match scheme {
            ShufflePartitioning::Hash(keys) => ShufflePartitioning::Hash(self.exprs(keys)),
            ShufflePartitioning::Range(keys) => ShufflePartitioning::Range(self.sort_keys(keys)),
            ShufflePartitioning::Single | ShufflePartitioning::RoundRobin => scheme.clone(),
        }
    }

    fn sort_keys(&self, keys: &[SortKey]) -> Vec<SortKey> {
        let canonical_key = |key: &SortKey| SortKey {
            expr: self.expr(&key.expr),
            direction: key.direction,
        };
        keys.iter().map(canonical_key).collect()
    }

    fn items(&self, items: &[NamedExpr]) -> Vec<Expr> {
        items.iter().map(|item| self.expr(&item.expr)).collect()
    }

    fn exprs(&self, exprs: &[Expr]) -> Vec<Expr> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    fn expr(&self, expr: &Expr) -> Expr {
        expr.rewrite(&mut |node| {
            let column = node.as_column()?;
            let id = ColumnId(column.position_in(&self.layout) as u64);
            Some(
                Attribute {
                    id,
                    ..column.clone()
                }
                .expr(),
            )
        })
    }
}
