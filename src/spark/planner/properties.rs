//! How an operator's output is split over partitions, and in what order each partition's rows come.

use std::rc::Rc;

use crate::data::Direction;
use crate::expr::{Expr, Named};
use crate::plan::{JoinKind, Side, SortKey, in_terms_of};
use crate::spark::physical::{
    JoinStrategy, LimitScope, Physical, PhysicalAggregate, PhysicalOp, Read, Scan, ScanSource,
    ShufflePartitioning,
};

pub fn ascending(exprs: impl IntoIterator<Item = Expr>) -> Vec<SortKey> {
    exprs
        .into_iter()
        .map(|expr| SortKey {
            expr,
            direction: Direction::ASCENDING,
        })
        .collect()
}

/// The items through which a node renames its input, if it does.
fn renaming(node: &Physical) -> Option<&[Named]> {
    match &node.op {
        PhysicalOp::Project(items)
        | PhysicalOp::TopK { items, .. }
        | PhysicalOp::Aggregate(PhysicalAggregate {
            results: Some(items),
            ..
        }) => Some(items),
        PhysicalOp::Aggregate(PhysicalAggregate { keys, .. }) => Some(keys),
        _ => None,
    }
}

fn as_output(node: &Physical, expr: &Expr) -> Option<Expr> {
    Some(renaming(node).map_or_else(|| expr.clone(), |items| in_terms_of(expr, items)))
        .filter(|expr| expr.reads_only(&node.output))
}

fn key_as_output(node: &Physical, key: &SortKey) -> Option<SortKey> {
    Some(SortKey {
        expr: as_output(node, &key.expr)?,
        direction: key.direction,
    })
}

/// The sides whose keys still say where a sort-merge join's rows are: those that are never padded
/// with NULL.
fn unpadded_sides(kind: JoinKind) -> impl Iterator<Item = Side> {
    Side::BOTH.into_iter().filter(move |side| {
        !kind.keeps_unmatched(side.other()) && (*side == Side::Left || !kind.only_tests())
    })
}

fn range_order(node: &Physical, step: i64) -> Vec<SortKey> {
    let direction = Direction {
        descending: step < 0,
        nulls_first: step > 0,
    };
    vec![SortKey {
        expr: node.output[0].expr(),
        direction,
    }]
}

/// Every scheme that describes how the output is partitioned. After a join there can be one for
/// each side's keys.
pub fn schemes(node: &Physical) -> Vec<ShufflePartitioning> {
    let of_input = match &node.op {
        PhysicalOp::Scan(Scan {
            source: ScanSource::Range(_) | ScanSource::OneRow,
            tasks: 1,
            ..
        })
        | PhysicalOp::Coalesce(1)
        | PhysicalOp::TopK { .. }
        | PhysicalOp::Limit(LimitScope::Collect, _) => {
            return vec![ShufflePartitioning::Single];
        }
        PhysicalOp::Scan(Scan {
            source: ScanSource::Range(range),
            ..
        }) => {
            return vec![ShufflePartitioning::Range(range_order(node, range.step))];
        }
        PhysicalOp::Exchange(partitioning) => return vec![partitioning.scheme.clone()],
        PhysicalOp::Union { is_aligned: true } => return shared_scheme(node).into_iter().collect(),
        PhysicalOp::Scan(_)
        | PhysicalOp::Union { .. }
        | PhysicalOp::Expand(_)
        | PhysicalOp::Coalesce(_)
        | PhysicalOp::BroadcastExchange(_) => Vec::new(),
        PhysicalOp::ShuffleRead(reads)
            if !reads
                .iter()
                .all(|read| matches!(read, Read::Coalesced { .. })) =>
        {
            Vec::new()
        }
        PhysicalOp::Join(join) if join.is_skewed() => Vec::new(),
        PhysicalOp::Join(join) => match join.strategy() {
            JoinStrategy::SortMerge | JoinStrategy::ShuffledHash(_) => unpadded_sides(join.kind)
                .flat_map(|side| schemes(&node.inputs[side.index()]))
                .collect(),
            JoinStrategy::Cartesian => Vec::new(),
            _ if join.needs_one_task() => Vec::new(),
            _ => {
                let streamed = join.build_side().other();
                let mut known = schemes(&node.inputs[streamed.index()]);
                if join.kind.is_inner()
                    && known.contains(&ShufflePartitioning::Hash(
                        join.keys[streamed.index()].clone(),
                    ))
                {
                    known.push(ShufflePartitioning::Hash(
                        join.keys[streamed.other().index()].clone(),
                    ));
                }
                known
            }
        },
        _ => schemes(&node.below()[0]),
    };
    let through_node = |scheme: ShufflePartitioning| match scheme {
        ShufflePartitioning::Single | ShufflePartitioning::RoundRobin => Some(scheme),
        ShufflePartitioning::Hash(keys) => keys
            .iter()
            .map(|key| as_output(node, key))
            .collect::<Option<_>>()
            .map(ShufflePartitioning::Hash),
        ShufflePartitioning::Range(keys) => keys
            .iter()
            .map(|key| key_as_output(node, key))
            .collect::<Option<_>>()
            .map(ShufflePartitioning::Range),
    };
    of_input.into_iter().filter_map(through_node).collect()
}

/// The scheme, in the union's own columns, that sends equal rows of all its sides to the same
/// partition.
pub fn shared_scheme(union: &Physical) -> Option<ShufflePartitioning> {
    let of_side = |side: &Rc<Physical>| -> Vec<ShufflePartitioning> {
        let renaming: Vec<Named> = side
            .output
            .iter()
            .zip(&union.output)
            .map(|(own, shared)| Named {
                expr: shared.expr(),
                column: own.clone(),
            })
            .collect();
        let renamed = |scheme: ShufflePartitioning| match scheme {
            ShufflePartitioning::Hash(keys) => Some(ShufflePartitioning::Hash(
                keys.iter().map(|key| key.inline(&renaming)).collect(),
            )),
            ShufflePartitioning::Single => Some(scheme),
            ShufflePartitioning::RoundRobin | ShufflePartitioning::Range(_) => None,
        };
        schemes(side)
            .into_iter()
            .filter(|_| side.partitions() == union.input().partitions())
            .filter_map(renamed)
            .collect()
    };
    let all: Vec<Vec<ShufflePartitioning>> = union.inputs.iter().map(of_side).collect();
    all[0]
        .iter()
        .find(|scheme| all.iter().all(|side| side.contains(scheme)))
        .cloned()
}

/// Every order that each partition's rows are known to be in.
fn orders(node: &Physical) -> Vec<Vec<SortKey>> {
    let of_input = match &node.op {
        PhysicalOp::Scan(Scan {
            source: ScanSource::Range(range),
            ..
        }) => vec![range_order(node, range.step)],
        PhysicalOp::Sort { keys, .. } | PhysicalOp::TopK { keys, .. } => vec![keys.clone()],
        PhysicalOp::Aggregate(aggregate) if aggregate.sorted => {
            vec![ascending(aggregate.key_exprs())]
        }
        PhysicalOp::Project(_)
        | PhysicalOp::Filter(_)
        | PhysicalOp::Window(_)
        | PhysicalOp::GroupLimit { .. }
        | PhysicalOp::Limit(LimitScope::Local | LimitScope::Global, _) => orders(node.input()),
        PhysicalOp::Join(join) => match join.strategy() {
            JoinStrategy::SortMerge => unpadded_sides(join.kind)
                .map(|side| ascending(join.keys[side.index()].clone()))
                .collect(),
            JoinStrategy::BroadcastHash(built) | JoinStrategy::ShuffledHash(built)
                if !join.kind.keeps_unmatched(built) =>
            {
                orders(&node.inputs[built.other().index()])
            }
            _ => Vec::new(),
        },
        _ => Vec::new(),
    };
    of_input
        .iter()
        .map(|order| {
            order
                .iter()
                .map_while(|key| key_as_output(node, key))
                .collect()
        })
        .collect()
}

pub fn is_ordered_by(node: &Physical, keys: &[SortKey]) -> bool {
    keys.is_empty() || orders(node).iter().any(|order| order.starts_with(keys))
}
