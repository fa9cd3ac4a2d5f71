//! Gives each operator its input in the form it needs, by adding exchanges and sorts where there is
//! none already.

use std::rc::Rc;

use super::properties::{ascending, is_ordered_by, schemes, shared_scheme};
use crate::expr::Expr;
use crate::plan::{Side, SortKey};
use crate::spark::physical::{
    JoinStrategy, LimitScope, Partitioning, Physical, PhysicalJoin, PhysicalOp, ShuffleOrigin,
    ShufflePartitioning,
};

pub fn ensure(plan: &Physical, partitions: u32) -> Rc<Physical> {
    plan.bottom_up(&mut |node| {
        let node = fitted_to_inputs(&node).map_or(node.clone(), |op| {
            Rc::new(Physical {
                op,
                ..Physical::clone(&node)
            })
        });
        let inputs = node
            .inputs
            .iter()
            .zip(missing_exchanges(&node, partitions))
            .enumerate()
            .map(|(position, (input, exchange))| {
                // A sort that was added for this operator is lost in an exchange that comes between
                // them.
                let is_lost = exchange.is_some()
                    && matches!(input.op, PhysicalOp::Sort { .. })
                    && input.origin.is_none();
                let input = if is_lost { input.input() } else { input };
                let input =
                    exchange.map_or_else(|| input.clone(), |exchange| input.then(exchange, None));
                match needed_order(&node, position) {
                    keys if is_ordered_by(&input, &keys) => input,
                    keys => with_finer_sort(&input, &keys).unwrap_or_else(|| {
                        input.then(
                            PhysicalOp::Sort {
                                keys,
                                global: false,
                            },
                            None,
                        )
                    }),
                }
            });
        let node = node.with_inputs(inputs.collect());
        match &node.op {
            PhysicalOp::Sort { keys, .. } if is_ordered_by(node.input(), keys) => {
                node.input().in_place_of(&node)
            }
            PhysicalOp::GroupLimit { .. }
                if let PhysicalOp::GroupLimit {
                    is_final: false, ..
                } = node.input().op =>
            {
                node.with_inputs(node.input().inputs.clone())
            }
            _ => node,
        }
    })
}

/// Whether the plan can run without a further exchange.
pub fn is_satisfied(plan: &Rc<Physical>) -> bool {
    let is_misaligned = |node: &Physical| {
        matches!(node.op, PhysicalOp::Union { is_aligned: true }) && shared_scheme(node).is_none()
    };
    plan.nodes()
        .all(|node| missing_exchanges(node, 1).iter().all(Option::is_none) && !is_misaligned(node))
}

/// The operator, changed to make use of how its inputs happen to be partitioned.
fn fitted_to_inputs(node: &Physical) -> Option<PhysicalOp> {
    match &node.op {
        PhysicalOp::Union { .. } => Some(PhysicalOp::Union {
            is_aligned: shared_scheme(node).is_some(),
        }),
        // The order of a join's keys is free, and a hash depends on it.
        PhysicalOp::Join(join) if join.strategy().is_shuffled() => {
            Side::BOTH.into_iter().find_map(|side| {
                let own = &join.keys[side.index()];
                let order = schemes(&node.inputs[side.index()])
                    .into_iter()
                    .find_map(|scheme| match scheme {
                        ShufflePartitioning::Hash(keys)
                            if keys.len() == own.len()
                                && own.iter().all(|key| keys.contains(key)) =>
                        {
                            keys.iter()
                                .map(|key| own.iter().position(|it| it == key))
                                .collect::<Option<Vec<usize>>>()
                        }
                        _ => None,
                    })?;
                let keys = join
                    .keys
                    .each_ref()
                    .map(|keys| order.iter().map(|&at| keys[at].clone()).collect());
                (0..own.len()).all(|at| order.contains(&at)).then(|| {
                    PhysicalOp::Join(PhysicalJoin {
                        keys,
                        ..join.clone()
                    })
                })
            })
        }
        _ => None,
    }
}

/// The plan with a sort lower down made to sort by all of `keys`, if it sorts by the first of them
/// anyway.
fn with_finer_sort(node: &Physical, keys: &[SortKey]) -> Option<Rc<Physical>> {
    match &node.op {
        _ if !keys
            .iter()
            .all(|key| node.inputs.len() == 1 && key.expr.reads_only(&node.input().output)) =>
        {
            None
        }
        PhysicalOp::Sort {
            keys: own,
            global: false,
        } if keys.starts_with(own) => Some(Rc::new(Physical {
            op: PhysicalOp::Sort {
                keys: keys.to_vec(),
                global: false,
            },
            ..node.clone()
        })),
        PhysicalOp::Window(_) | PhysicalOp::Project(_) | PhysicalOp::Filter(_) => {
            Some(node.with_inputs(vec![with_finer_sort(node.input(), keys)?]))
        }
        _ => None,
    }
}

fn needed_order(node: &Physical, input: usize) -> Vec<SortKey> {
    match &node.op {
        PhysicalOp::Window(window) => {
            [ascending(window.partition.clone()), window.order.clone()].concat()
        }
        PhysicalOp::Aggregate(aggregate) if aggregate.sorted => ascending(aggregate.key_exprs()),
        PhysicalOp::GroupLimit { limit, .. } => {
            [ascending(limit.partition.clone()), limit.order.clone()].concat()
        }
        PhysicalOp::Join(join) if join.strategy() == JoinStrategy::SortMerge => {
            ascending(join.keys[input].clone())
        }
        _ => Vec::new(),
    }
}

/// For each input, the exchange that has to be put above it, if any.
fn missing_exchanges(node: &Physical, partitions: u32) -> Vec<Option<PhysicalOp>> {
    let wanted = match &node.op {
        PhysicalOp::Join(join) => return for_join(join, &node.inputs, partitions).into(),
        PhysicalOp::Aggregate(aggregate)
            if aggregate.needs_whole_groups && !aggregate.keys.is_empty() =>
        {
            ShufflePartitioning::Hash(aggregate.key_exprs())
        }
        PhysicalOp::Aggregate(aggregate) if aggregate.needs_whole_groups => {
            ShufflePartitioning::Single
        }
        PhysicalOp::Window(window) if !window.partition.is_empty() => {
            ShufflePartitioning::Hash(window.partition.clone())
        }
        PhysicalOp::GroupLimit {
            limit,
            is_final: true,
        } if !limit.partition.is_empty() => ShufflePartitioning::Hash(limit.partition.clone()),
        PhysicalOp::Limit(LimitScope::Global, _)
        | PhysicalOp::Window(_)
        | PhysicalOp::GroupLimit { is_final: true, .. } => ShufflePartitioning::Single,
        PhysicalOp::Sort { keys, global: true } => ShufflePartitioning::Range(keys.clone()),
        _ => return vec![None; node.inputs.len()],
    };
    // Spark knows the number of partitions only from a shuffle: a scan's is settled later.
    let mut chain = std::iter::successors(Some(node.input()), |below| {
        below.inputs.first().filter(|_| below.inputs.len() == 1)
    });
    let is_all_in_one = wanted == ShufflePartitioning::Single
        && node.input().partitions() == 1
        && chain.any(|below| !schemes(below).is_empty());
    let met = is_all_in_one
        || schemes(node.input())
            .iter()
            .any(|scheme| serves(scheme, &wanted));
    vec![(!met).then(|| exchange(wanted, partitions))]
}

/// Whether rows partitioned by `scheme` are as good as rows partitioned by `wanted`.
fn serves(scheme: &ShufflePartitioning, wanted: &ShufflePartitioning) -> bool {
    match (scheme, wanted) {
        (ShufflePartitioning::Single, _) => true,
        // Rows that agree on all the keys also agree on some of them, and so are already together.
        (ShufflePartitioning::Hash(some), ShufflePartitioning::Hash(keys)) => {
            some.iter().all(|key| keys.contains(key))
        }
        (ShufflePartitioning::Range(some), ShufflePartitioning::Hash(keys)) => {
            some.iter().all(|key| keys.contains(&key.expr))
        }
        (ShufflePartitioning::Range(have), ShufflePartitioning::Range(want)) => {
            have.starts_with(want) || want.starts_with(have)
        }
        _ => false,
    }
}

fn exchange(scheme: ShufflePartitioning, partitions: u32) -> PhysicalOp {
    let partitions = if scheme == ShufflePartitioning::Single {
        1
    } else {
        partitions
    };
    PhysicalOp::Exchange(Partitioning {
        scheme,
        partitions,
        cause: ShuffleOrigin::Requirement,
    })
}

fn for_join(
    join: &PhysicalJoin,
    inputs: &[Rc<Physical>],
    partitions: u32,
) -> [Option<PhysicalOp>; 2] {
    let keys = |side: Side| -> Vec<Expr> { join.keys[side.index()].clone() };
    if !join.strategy().is_shuffled() {
        return Side::BOTH.map(|side| {
            let input = &inputs[side.index()];
            let exchange = if let PhysicalOp::Stage { plan, .. } = &input.op {
                plan
            } else {
                input
            };
            let is_missing = join.strategy().broadcast_side() == Some(side)
                && !matches!(exchange.op, PhysicalOp::BroadcastExchange(_));
            is_missing.then(|| PhysicalOp::BroadcastExchange(keys(side)))
        });
    }
    let known = Side::BOTH.map(|side| schemes(&inputs[side.index()]));
    // The reads of a skewed join have been paired up by hand.
    if join.is_skewed()
        || known
            .iter()
            .all(|schemes| schemes.contains(&ShufflePartitioning::Single))
    {
        return [None, None];
    }
    // Both sides must send a key to the same partition. A side that is already hashed by its keys
    // sets the number.
    let hashed = Side::BOTH.map(|side| {
        known[side.index()]
            .contains(&ShufflePartitioning::Hash(keys(side)))
            .then(|| inputs[side.index()].partitions() as u32)
    });
    let partitions = hashed[0].max(hashed[1]).unwrap_or(partitions);
    Side::BOTH.map(|side| {
        (hashed[side.index()] != Some(partitions))
            .then(|| exchange(ShufflePartitioning::Hash(keys(side)), partitions))
    })
}
