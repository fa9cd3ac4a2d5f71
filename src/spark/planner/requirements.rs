//! Gives each operator its input in the form it needs, by adding exchanges and sorts where there is none already.

use std::rc::Rc;

use super::properties::{ascending, is_ordered_by, schemes, shared_scheme};
use crate::expr::Expr;
use crate::plan::{Side, SortKey};
use crate::spark::physical::{Cause, Join, LimitScope, Op, Partitioning, Physical, Scheme, Strategy};

pub fn ensure(plan: &Physical, partitions: u32) -> Rc<Physical> {
    plan.bottom_up(&mut |node| {
        let node =
            fitted_to_inputs(&node).map_or(node.clone(), |op| Rc::new(Physical { op, ..Physical::clone(&node) }));
        let inputs = node.inputs.iter().zip(missing_exchanges(&node, partitions)).enumerate().map(
            |(position, (input, exchange))| {
                // A sort that was added for this operator is lost in an exchange that comes between them.
                let is_lost = exchange.is_some() && matches!(input.op, Op::Sort { .. }) && input.origin.is_none();
                let input = if is_lost { input.input() } else { input };
                let input = exchange.map_or_else(|| input.clone(), |exchange| input.then(exchange, None));
                match needed_order(&node, position) {
                    keys if is_ordered_by(&input, &keys) => input,
                    keys => with_finer_sort(&input, &keys)
                        .unwrap_or_else(|| input.then(Op::Sort { keys, global: false }, None)),
                }
            },
        );
        let node = node.with_inputs(inputs.collect());
        match &node.op {
            Op::Sort { keys, .. } if is_ordered_by(node.input(), keys) => node.input().in_place_of(&node),
            Op::GroupLimit { .. } if let Op::GroupLimit { is_final: false, .. } = node.input().op => {
                node.with_inputs(node.input().inputs.clone())
            }
            _ => node,
        }
    })
}

/// Whether the plan can run without a further exchange.
pub fn is_satisfied(plan: &Rc<Physical>) -> bool {
    let is_misaligned =
        |node: &Physical| matches!(node.op, Op::Union { is_aligned: true }) && shared_scheme(node).is_none();
    plan.nodes().all(|node| missing_exchanges(node, 1).iter().all(Option::is_none) && !is_misaligned(node))
}

/// The operator, changed to make use of how its inputs happen to be partitioned.
fn fitted_to_inputs(node: &Physical) -> Option<Op> {
    match &node.op {
        Op::Union { .. } => Some(Op::Union { is_aligned: shared_scheme(node).is_some() }),
        // The order of a join's keys is free, and a hash depends on it.
        Op::Join(join) if join.strategy().is_shuffled() => Side::BOTH.into_iter().find_map(|side| {
            let own = &join.keys[side.index()];
            let order = schemes(&node.inputs[side.index()]).into_iter().find_map(|scheme| match scheme {
                Scheme::Hash(keys) if keys.len() == own.len() && own.iter().all(|key| keys.contains(key)) => {
                    keys.iter().map(|key| own.iter().position(|it| it == key)).collect::<Option<Vec<usize>>>()
                }
                _ => None,
            })?;
            let keys = join.keys.each_ref().map(|keys| order.iter().map(|&at| keys[at].clone()).collect());
            (0..own.len()).all(|at| order.contains(&at)).then(|| Op::Join(Join { keys, ..join.clone() }))
        }),
        _ => None,
    }
}

/// The plan with a sort lower down made to sort by all of `keys`, if it sorts by the first of them anyway.
fn with_finer_sort(node: &Physical, keys: &[SortKey]) -> Option<Rc<Physical>> {
    match &node.op {
        _ if !keys.iter().all(|key| node.inputs.len() == 1 && key.expr.reads_only(&node.input().output)) => None,
        Op::Sort { keys: own, global: false } if keys.starts_with(own) => {
            Some(Rc::new(Physical { op: Op::Sort { keys: keys.to_vec(), global: false }, ..node.clone() }))
        }
        Op::Window(_) | Op::Project(_) | Op::Filter(_) => {
            Some(node.with_inputs(vec![with_finer_sort(node.input(), keys)?]))
        }
        _ => None,
    }
}

fn needed_order(node: &Physical, input: usize) -> Vec<SortKey> {
    match &node.op {
        Op::Window(window) => [ascending(window.partition.clone()), window.order.clone()].concat(),
        Op::Aggregate(aggregate) if aggregate.sorted => ascending(aggregate.key_exprs()),
        Op::GroupLimit { limit, .. } => [ascending(limit.partition.clone()), limit.order.clone()].concat(),
        Op::Join(join) if join.strategy() == Strategy::SortMerge => ascending(join.keys[input].clone()),
        _ => Vec::new(),
    }
}

/// For each input, the exchange that has to be put above it, if any.
fn missing_exchanges(node: &Physical, partitions: u32) -> Vec<Option<Op>> {
    let wanted = match &node.op {
        Op::Join(join) => return for_join(join, &node.inputs, partitions).into(),
        Op::Aggregate(aggregate) if aggregate.needs_whole_groups && !aggregate.keys.is_empty() => {
            Scheme::Hash(aggregate.key_exprs())
        }
        Op::Aggregate(aggregate) if aggregate.needs_whole_groups => Scheme::Single,
        Op::Window(window) if !window.partition.is_empty() => Scheme::Hash(window.partition.clone()),
        Op::GroupLimit { limit, is_final: true } if !limit.partition.is_empty() => {
            Scheme::Hash(limit.partition.clone())
        }
        Op::Limit(LimitScope::Global, _) | Op::Window(_) | Op::GroupLimit { is_final: true, .. } => Scheme::Single,
        Op::Sort { keys, global: true } => Scheme::Range(keys.clone()),
        _ => return vec![None; node.inputs.len()],
    };
    // Spark knows the number of partitions only from a shuffle: a scan's is settled later.
    let mut chain =
        std::iter::successors(Some(node.input()), |below| below.inputs.first().filter(|_| below.inputs.len() == 1));
    let is_all_in_one =
        wanted == Scheme::Single && node.input().partitions() == 1 && chain.any(|below| !schemes(below).is_empty());
    let met = is_all_in_one || schemes(node.input()).iter().any(|scheme| serves(scheme, &wanted));
    vec![(!met).then(|| exchange(wanted, partitions))]
}

/// Whether rows partitioned by `scheme` are as good as rows partitioned by `wanted`.
fn serves(scheme: &Scheme, wanted: &Scheme) -> bool {
    match (scheme, wanted) {
        (Scheme::Single, _) => true,
        // Rows that agree on all the keys also agree on some of them, and so are already together.
        (Scheme::Hash(some), Scheme::Hash(keys)) => some.iter().all(|key| keys.contains(key)),
        (Scheme::Range(some), Scheme::Hash(keys)) => some.iter().all(|key| keys.contains(&key.expr)),
        (Scheme::Range(have), Scheme::Range(want)) => have.starts_with(want) || want.starts_with(have),
        _ => false,
    }
}

fn exchange(scheme: Scheme, partitions: u32) -> Op {
    let partitions = if scheme == Scheme::Single { 1 } else { partitions };
    Op::Exchange(Partitioning { scheme, partitions, cause: Cause::Requirement })
}

fn for_join(join: &Join, inputs: &[Rc<Physical>], partitions: u32) -> [Option<Op>; 2] {
    let keys = |side: Side| -> Vec<Expr> { join.keys[side.index()].clone() };
    if !join.strategy().is_shuffled() {
        return Side::BOTH.map(|side| {
            let input = &inputs[side.index()];
            let exchange = if let Op::Stage { plan, .. } = &input.op { plan } else { input };
            let is_missing =
                join.strategy().broadcast_side() == Some(side) && !matches!(exchange.op, Op::BroadcastExchange(_));
            is_missing.then(|| Op::BroadcastExchange(keys(side)))
        });
    }
    let known = Side::BOTH.map(|side| schemes(&inputs[side.index()]));
    // The reads of a skewed join have been paired up by hand.
    if join.is_skewed() || known.iter().all(|schemes| schemes.contains(&Scheme::Single)) {
        return [None, None];
    }
    // Both sides must send a key to the same partition. A side that is already hashed by its keys sets the number.
    let hashed = Side::BOTH.map(|side| {
        known[side.index()].contains(&Scheme::Hash(keys(side))).then(|| inputs[side.index()].partitions() as u32)
    });
    let partitions = hashed[0].max(hashed[1]).unwrap_or(partitions);
    Side::BOTH
        .map(|side| (hashed[side.index()] != Some(partitions)).then(|| exchange(Scheme::Hash(keys(side)), partitions)))
}
