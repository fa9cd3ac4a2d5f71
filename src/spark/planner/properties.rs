//! What is known of an operator's output: how its rows are spread over partitions, and in what
//! order each partition's rows come. Spark's `outputPartitioning` and `outputOrdering`.
//!
//! These properties let `ensure_requirements.rs` leave out a shuffle or a sort. For example, the
//! output of a sort-merge join on `a.k = b.k` is hashed and sorted by `a.k`, and equally by `b.k`,
//! so a `GROUP BY` of either column needs no further shuffle.

use crate::data::Direction;
use crate::expr::{Expr, NamedExpr};
use crate::plan::{JoinKind, Side, SortKey, in_terms_of};
use crate::spark::physical::{
    JoinStrategy, LimitScope, PhysicalJoin, PhysicalOp, PhysicalPlan, Scan, ScanSource,
    ShufflePartitionSpec, ShufflePartitioning,
};

/// Every scheme that describes how the output of `node` is partitioned. There may be none, and
/// after a join there can be one for each side's keys.
pub fn output_partitionings(node: &PhysicalPlan) -> Vec<ShufflePartitioning> {
    let inherited = match &node.op {
        // These operators set a partitioning of their own.
        PhysicalOp::Scan(scan) => return Vec::from_iter(scan_partitioning(node, scan)),
        PhysicalOp::Exchange(partitioning) => return vec![partitioning.scheme.clone()],
        PhysicalOp::Coalesce(1)
        | PhysicalOp::TopK { .. }
        | PhysicalOp::Limit(LimitScope::Collect, _) => return vec![ShufflePartitioning::Single],
        PhysicalOp::Union { is_aligned: true } => return Vec::from_iter(shared_partitioning(node)),

        // These destroy the partitioning of their input.
        PhysicalOp::Union { .. }
        | PhysicalOp::Expand(_)
        | PhysicalOp::Coalesce(_)
        | PhysicalOp::BroadcastExchange(_) => return Vec::new(),
        PhysicalOp::ShuffleRead(reads) if !reads.iter().all(keeps_keys_together) => {
            return Vec::new();
        }

        PhysicalOp::Join(join) => join_partitionings(node, join),
        _ => output_partitionings(&node.children()[0]),
    };
    inherited
        .into_iter()
        .filter_map(|scheme| partitioning_in_output(node, scheme))
        .collect()
}

/// A skewed or local read spreads the rows of one key over several tasks.
fn keeps_keys_together(read: &ShufflePartitionSpec) -> bool {
    matches!(read, ShufflePartitionSpec::Coalesced { .. })
}

fn scan_partitioning(node: &PhysicalPlan, scan: &Scan) -> Option<ShufflePartitioning> {
    match &scan.source {
        ScanSource::Range(_) | ScanSource::OneRow if scan.tasks == 1 => {
            Some(ShufflePartitioning::Single)
        }
        ScanSource::Range(range) => {
            Some(ShufflePartitioning::Range(range_ordering(node, range.step)))
        }
        _ => None,
    }
}

/// The partitionings of a join's inputs that still hold for its output.
fn join_partitionings(node: &PhysicalPlan, join: &PhysicalJoin) -> Vec<ShufflePartitioning> {
    if join.is_skewed() || join.needs_one_task() || join.strategy() == JoinStrategy::Cartesian {
        return Vec::new();
    }
    if join.strategy().is_shuffled() {
        return unpadded_sides(join.kind)
            .flat_map(|side| output_partitionings(node.side(side)))
            .collect();
    }
    // A broadcast join leaves each probe row in its partition. In an inner join the build keys
    // equal the probe keys, so rows that are hashed by the one are hashed by the other too.
    let mut schemes = output_partitionings(node.side(join.probe_side()));
    let hashed_by = |side: Side| ShufflePartitioning::Hash(join.keys[side].clone());
    if join.kind.is_inner() && schemes.contains(&hashed_by(join.probe_side())) {
        schemes.push(hashed_by(join.build_side()));
    }
    schemes
}

/// The sides whose keys still say where a shuffled join's output rows are: those that are in the
/// output, and are never padded with NULL.
fn unpadded_sides(kind: JoinKind) -> impl Iterator<Item = Side> {
    Side::BOTH.into_iter().filter(move |side| {
        let is_in_output = *side == Side::Left || !kind.is_semi_or_anti();
        is_in_output && !kind.keeps_unmatched(side.other())
    })
}

/// The scheme, in the union's own columns, that sends equal rows of all its inputs to the same
/// partition. If there is one, the union can be aligned.
pub fn shared_partitioning(union: &PhysicalPlan) -> Option<ShufflePartitioning> {
    let by_input: Vec<Vec<ShufflePartitioning>> = union
        .inputs
        .iter()
        .map(|input| partitionings_in_union(input, union))
        .collect();
    let is_shared =
        |scheme: &&ShufflePartitioning| by_input.iter().all(|schemes| schemes.contains(scheme));
    by_input[0].iter().find(is_shared).cloned()
}

/// The partitionings of one input that other inputs could share, in the union's columns.
fn partitionings_in_union(input: &PhysicalPlan, union: &PhysicalPlan) -> Vec<ShufflePartitioning> {
    if input.partitions() != union.input().partitions() {
        return Vec::new();
    }
    let renaming: Vec<NamedExpr> = input
        .output
        .iter()
        .zip(&union.output)
        .map(|(own, shared)| NamedExpr {
            expr: shared.expr(),
            column: own.clone(),
        })
        .collect();
    let renamed = |scheme| match scheme {
        ShufflePartitioning::Hash(keys) => {
            let keys = keys.iter().map(|key| key.inline(&renaming));
            Some(ShufflePartitioning::Hash(keys.collect()))
        }
        ShufflePartitioning::Single => Some(scheme),
        // Two inputs have different range bounds, and round-robin ignores a row's values.
        ShufflePartitioning::RoundRobin | ShufflePartitioning::Range(_) => None,
    };
    output_partitionings(input)
        .into_iter()
        .filter_map(renamed)
        .collect()
}

/// Whether each partition of `node` is known to be sorted by `keys`.
pub fn is_ordered_by(node: &PhysicalPlan, keys: &[SortKey]) -> bool {
    keys.is_empty()
        || output_orderings(node)
            .iter()
            .any(|ordering| ordering.starts_with(keys))
}

/// Every order that each partition's rows are known to be in.
fn output_orderings(node: &PhysicalPlan) -> Vec<Vec<SortKey>> {
    let orderings = match &node.op {
        PhysicalOp::Scan(Scan {
            source: ScanSource::Range(range),
            ..
        }) => vec![range_ordering(node, range.step)],
        PhysicalOp::Sort { keys, .. } | PhysicalOp::TopK { keys, .. } => vec![keys.clone()],
        PhysicalOp::Aggregate(aggregate) if aggregate.is_sort_based => {
            vec![ascending(&aggregate.key_exprs())]
        }
        PhysicalOp::Project(_)
        | PhysicalOp::Filter(_)
        | PhysicalOp::Window(_)
        | PhysicalOp::GroupLimit { .. }
        | PhysicalOp::Limit(LimitScope::Local | LimitScope::Global, _) => {
            output_orderings(node.input())
        }
        PhysicalOp::Join(join) => join_orderings(node, join),
        _ => Vec::new(),
    };
    // Rows that are sorted by several keys are still sorted by the first few, so an ordering holds
    // up to the first key that the operator drops.
    let in_output = |ordering: &Vec<SortKey>| {
        ordering
            .iter()
            .map_while(|key| sort_key_in_output(node, key))
            .collect()
    };
    orderings.iter().map(in_output).collect()
}

fn join_orderings(node: &PhysicalPlan, join: &PhysicalJoin) -> Vec<Vec<SortKey>> {
    match join.strategy() {
        JoinStrategy::SortMerge => unpadded_sides(join.kind)
            .map(|side| ascending(&join.keys[side]))
            .collect(),
        // A hash join keeps the probe side's order, unless it ends with the unmatched build rows.
        JoinStrategy::BroadcastHash(build_side) | JoinStrategy::ShuffledHash(build_side)
            if !join.kind.keeps_unmatched(build_side) =>
        {
            output_orderings(node.side(build_side.other()))
        }
        _ => Vec::new(),
    }
}

/// The order of the one column of a `range(...)` that counts by `step`.
fn range_ordering(node: &PhysicalPlan, step: i64) -> Vec<SortKey> {
    let direction = Direction {
        descending: step < 0,
        nulls_first: step > 0,
    };
    vec![SortKey {
        expr: node.output[0].expr(),
        direction,
    }]
}

pub fn ascending(exprs: &[Expr]) -> Vec<SortKey> {
    let sort_key = |expr: &Expr| SortKey {
        expr: expr.clone(),
        direction: Direction::ASCENDING,
    };
    exprs.iter().map(sort_key).collect()
}

/// Rewrites an expression over the input of `node` into one over its output, following any aliases.
/// Gives `None` if the node drops a column that the expression reads.
fn expr_in_output(node: &PhysicalPlan, expr: &Expr) -> Option<Expr> {
    let rewritten = match &node.op {
        PhysicalOp::Project(items) | PhysicalOp::TopK { items, .. } => in_terms_of(expr, items),
        PhysicalOp::Aggregate(aggregate) => {
            in_terms_of(expr, aggregate.results.as_ref().unwrap_or(&aggregate.keys))
        }
        _ => expr.clone(),
    };
    rewritten.reads_only(&node.output).then_some(rewritten)
}

fn sort_key_in_output(node: &PhysicalPlan, key: &SortKey) -> Option<SortKey> {
    Some(SortKey {
        expr: expr_in_output(node, &key.expr)?,
        direction: key.direction,
    })
}

/// A partitioning holds for the output of `node` only if all of its keys are still there.
fn partitioning_in_output(
    node: &PhysicalPlan,
    scheme: ShufflePartitioning,
) -> Option<ShufflePartitioning> {
    match scheme {
        ShufflePartitioning::Single | ShufflePartitioning::RoundRobin => Some(scheme),
        ShufflePartitioning::Hash(keys) => {
            let keys = keys.iter().map(|key| expr_in_output(node, key));
            Some(ShufflePartitioning::Hash(keys.collect::<Option<_>>()?))
        }
        ShufflePartitioning::Range(keys) => {
            let keys = keys.iter().map(|key| sort_key_in_output(node, key));
            Some(ShufflePartitioning::Range(keys.collect::<Option<_>>()?))
        }
    }
}
