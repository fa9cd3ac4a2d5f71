//! Adds the exchanges and sorts that operators need. Spark's `EnsureRequirements`.
//!
//! An operator may require a *distribution* of its input, such as "all rows of a key in one
//! partition", and an *ordering* within each partition. This pass walks up from the leaves,
//! compares each requirement with what the input provides (see `properties.rs`), and adds only what
//! is missing. It is where nearly every shuffle in a plan comes from.
//!
//! ```text
//! SortMergeJoin [a.k], [b.k]          SortMergeJoin [a.k], [b.k]
//! :- a, already hashed by k     =>    :- Sort [a.k] ── a
//! +- b                                +- Sort [b.k] ── Exchange hash(b.k) ── b
//! ```

use std::rc::Rc;

use super::properties::{ascending, is_ordered_by, output_partitionings, shared_partitioning};
use crate::base::settings::{self, Settings};
use crate::expr::Expr;
use crate::plan::{Side, SortKey};
use crate::spark::physical::{
    JoinStrategy, LimitScope, Partitioning, PerSide, PhysicalJoin, PhysicalOp, PhysicalPlan,
    ShuffleOrigin, ShufflePartitioning,
};

/// The plan with every exchange and sort that its operators still lack.
pub fn ensure_requirements(plan: &PhysicalPlan, settings: &Settings) -> Rc<PhysicalPlan> {
    let partitions = shuffle_partitions(settings);
    plan.transform_up(&mut |node| {
        let node = fit_to_inputs(node);
        let mut inputs = Vec::new();
        for (position, exchange) in missing_exchanges(&node, partitions).into_iter().enumerate() {
            let mut input = node.inputs[position].clone();
            if let Some(exchange) = exchange {
                input = add_exchange(&input, exchange);
            }
            inputs.push(ensure_ordering(input, required_ordering(&node, position)));
        }
        remove_if_redundant(node.with_inputs(inputs))
    })
}

/// Whether the plan can run without a further exchange. An adaptive rule asks this to learn whether
/// it has broken a partitioning that some operator counts on. Spark's `ValidateRequirements`.
pub fn requirements_are_met(plan: &Rc<PhysicalPlan>) -> bool {
    // Only the need for an exchange matters here, and not its size.
    const ANY_PARTITIONS: u32 = 1;
    plan.nodes().all(|node| {
        let is_aligned_union = matches!(node.op, PhysicalOp::Union { is_aligned: true });
        if is_aligned_union && shared_partitioning(node).is_none() {
            return false;
        }
        missing_exchanges(node, ANY_PARTITIONS)
            .iter()
            .all(Option::is_none)
    })
}

/// How many partitions a new shuffle has. If AQE is going to coalesce them, the user may ask for
/// more to start with.
pub fn shuffle_partitions(settings: &Settings) -> u32 {
    let will_coalesce = settings.get(&settings::ADAPTIVE) && settings.get(&settings::COALESCE);
    match settings.get(&settings::COALESCE_INITIAL_PARTITIONS) {
        Some(initial) if will_coalesce => initial,
        _ => settings.get(&settings::SHUFFLE_PARTITIONS),
    }
}

/// Changes the operator to make use of how its inputs happen to be partitioned.
fn fit_to_inputs(node: Rc<PhysicalPlan>) -> Rc<PhysicalPlan> {
    match &node.op {
        PhysicalOp::Union { .. } => node.with_op(PhysicalOp::Union {
            is_aligned: shared_partitioning(&node).is_some(),
        }),
        // A hash depends on the order of its keys, but a join does not. So the join lists its keys
        // in the order that an input is already hashed by, which saves that input's shuffle.
        PhysicalOp::Join(join) if join.strategy().is_shuffled() => {
            let order_of = |side| hashed_key_order(node.side(side), &join.keys[side]);
            let Some(order) = Side::BOTH.into_iter().find_map(order_of) else {
                return node;
            };
            let keys = PerSide::from_fn(|side| {
                order
                    .iter()
                    .map(|&position| join.keys[side][position].clone())
                    .collect()
            });
            node.with_op(PhysicalOp::Join(PhysicalJoin {
                keys,
                ..join.clone()
            }))
        }
        _ => node,
    }
}

/// If `input` is hashed by a permutation of `keys`: the position in `keys` of each hashed key.
fn hashed_key_order(input: &PhysicalPlan, keys: &[Expr]) -> Option<Vec<usize>> {
    let position_of = |hashed: &Expr| keys.iter().position(|key| key == hashed);
    let order: Vec<usize> = output_partitionings(input).iter().find_map(|scheme| {
        let ShufflePartitioning::Hash(hashed) = scheme else {
            return None;
        };
        if hashed.len() != keys.len() || !keys.iter().all(|key| hashed.contains(key)) {
            return None;
        }
        hashed.iter().map(position_of).collect()
    })?;
    // If a key is there twice, both find its first position, and a pair of keys would be lost.
    let is_permutation = (0..keys.len()).all(|position| order.contains(&position));
    is_permutation.then_some(order)
}

/// For each input of `node`, the exchange that has to be put above it, if any.
fn missing_exchanges(node: &PhysicalPlan, partitions: u32) -> Vec<Option<PhysicalOp>> {
    if let Some(join) = node.as_join() {
        let missing = if join.strategy().is_shuffled() {
            missing_join_shuffles(node, join, partitions)
        } else {
            PerSide::from_fn(|side| missing_broadcast(node, join, side))
        };
        return vec![missing.left, missing.right];
    }
    match required_partitioning(node) {
        Some(required) if !provides(node.input(), &required) => {
            vec![Some(shuffle(required, partitions))]
        }
        _ => vec![None; node.inputs.len()],
    }
}

/// The partitioning that an operator with one input requires. Spark's `requiredChildDistribution`.
fn required_partitioning(node: &PhysicalPlan) -> Option<ShufflePartitioning> {
    // Without keys, all rows are one group.
    let clustered_by = |keys: Vec<Expr>| {
        if keys.is_empty() {
            ShufflePartitioning::Single
        } else {
            ShufflePartitioning::Hash(keys)
        }
    };
    match &node.op {
        PhysicalOp::Aggregate(aggregate) if aggregate.needs_whole_groups => {
            Some(clustered_by(aggregate.key_exprs()))
        }
        PhysicalOp::Window(window) => Some(clustered_by(window.partition.clone())),
        PhysicalOp::GroupLimit {
            limit,
            is_final: true,
        } => Some(clustered_by(limit.partition.clone())),
        PhysicalOp::Limit(LimitScope::Global, _) => Some(ShufflePartitioning::Single),
        PhysicalOp::Sort { keys, global: true } => Some(ShufflePartitioning::Range(keys.clone())),
        _ => None,
    }
}

/// Whether the rows of `input` are already partitioned as `required`, or in a way that is as good.
fn provides(input: &Rc<PhysicalPlan>, required: &ShufflePartitioning) -> bool {
    if *required == ShufflePartitioning::Single && is_known_to_be_one_partition(input) {
        return true;
    }
    output_partitionings(input)
        .iter()
        .any(|scheme| satisfies(scheme, required))
}

/// Spark knows the number of partitions only from an operator that sets a partitioning, such as a
/// shuffle. The number of a file scan is settled after planning, so it does not count.
fn is_known_to_be_one_partition(input: &Rc<PhysicalPlan>) -> bool {
    let mut chain = std::iter::successors(Some(input), |node| match node.inputs.as_slice() {
        [only] => Some(only),
        _ => None,
    });
    input.partitions() == 1 && chain.any(|node| !output_partitionings(node).is_empty())
}

/// Whether rows that are partitioned by `actual` are as good as rows partitioned by `required`.
fn satisfies(actual: &ShufflePartitioning, required: &ShufflePartitioning) -> bool {
    match (actual, required) {
        (ShufflePartitioning::Single, _) => true,
        // Rows that agree on all the keys also agree on some of them, and so are already together.
        (ShufflePartitioning::Hash(some), ShufflePartitioning::Hash(all)) => {
            some.iter().all(|key| all.contains(key))
        }
        (ShufflePartitioning::Range(some), ShufflePartitioning::Hash(all)) => {
            some.iter().all(|key| all.contains(&key.expr))
        }
        (ShufflePartitioning::Range(actual), ShufflePartitioning::Range(required)) => {
            actual.starts_with(required) || required.starts_with(actual)
        }
        _ => false,
    }
}

/// The two sides of a shuffled join must be *co-partitioned*: both send a key to the same
/// partition. So each must be hashed by exactly its join keys, into the same number of partitions.
fn missing_join_shuffles(
    node: &PhysicalPlan,
    join: &PhysicalJoin,
    default_partitions: u32,
) -> PerSide<Option<PhysicalOp>> {
    let schemes = PerSide::from_fn(|side| output_partitionings(node.side(side)));
    let both_are_single = schemes
        .iter()
        .all(|schemes| schemes.contains(&ShufflePartitioning::Single));
    // The skew rule has paired up the reads of a skewed join itself.
    if both_are_single || join.is_skewed() {
        return PerSide::default();
    }

    let required = |side: Side| ShufflePartitioning::Hash(join.keys[side].clone());
    let hashed_partitions = PerSide::from_fn(|side| {
        let is_hashed = schemes[side].contains(&required(side));
        is_hashed.then(|| node.side(side).partitions() as u32)
    });
    // A side that is already hashed sets the number, so that only the other side is shuffled.
    let partitions = hashed_partitions
        .left
        .max(hashed_partitions.right)
        .unwrap_or(default_partitions);
    PerSide::from_fn(|side| {
        let is_missing = hashed_partitions[side] != Some(partitions);
        is_missing.then(|| shuffle(required(side), partitions))
    })
}

fn missing_broadcast(node: &PhysicalPlan, join: &PhysicalJoin, side: Side) -> Option<PhysicalOp> {
    let input = node.side(side);
    let is_required = join.strategy().broadcast_side() == Some(side);
    let is_provided = input.is_broadcast_exchange() || input.is_broadcast_stage();
    (is_required && !is_provided).then(|| PhysicalOp::BroadcastExchange(join.keys[side].clone()))
}

fn shuffle(scheme: ShufflePartitioning, partitions: u32) -> PhysicalOp {
    let partitions = match scheme {
        ShufflePartitioning::Single => 1,
        _ => partitions,
    };
    PhysicalOp::Exchange(Partitioning {
        scheme,
        partitions,
        origin: ShuffleOrigin::Requirement,
    })
}

/// Puts `exchange` above `input`. An exchange loses the order of its rows, so a sort that an
/// earlier run of this pass added there is dropped.
fn add_exchange(input: &Rc<PhysicalPlan>, exchange: PhysicalOp) -> Rc<PhysicalPlan> {
    if input.is_sort() && input.origin.is_none() {
        input.input().wrap(exchange, None)
    } else {
        input.wrap(exchange, None)
    }
}

/// The order that `node` requires of its input at `position`. Spark's `requiredChildOrdering`.
fn required_ordering(node: &PhysicalPlan, position: usize) -> Vec<SortKey> {
    match &node.op {
        PhysicalOp::Window(window) => [ascending(&window.partition), window.order.clone()].concat(),
        PhysicalOp::GroupLimit { limit, .. } => {
            [ascending(&limit.partition), limit.order.clone()].concat()
        }
        PhysicalOp::Aggregate(aggregate) if aggregate.is_sort_based => {
            ascending(&aggregate.key_exprs())
        }
        PhysicalOp::Join(join) if join.strategy() == JoinStrategy::SortMerge => {
            ascending(&join.keys[Side::BOTH[position]])
        }
        _ => Vec::new(),
    }
}

/// Makes each partition of `input` sorted by `keys`, with a new sort only if nothing else will do.
fn ensure_ordering(input: Rc<PhysicalPlan>, keys: Vec<SortKey>) -> Rc<PhysicalPlan> {
    if is_ordered_by(&input, &keys) {
        return input;
    }
    extend_lower_sort(&input, &keys).unwrap_or_else(|| {
        input.wrap(
            PhysicalOp::Sort {
                keys,
                global: false,
            },
            None,
        )
    })
}

/// If a sort lower down sorts by the first of `keys` anyway, makes it sort by all of them. The
/// operators in between must keep the order of their rows. Spark's `PushDownLocalSort`.
fn extend_lower_sort(node: &PhysicalPlan, keys: &[SortKey]) -> Option<Rc<PhysicalPlan>> {
    let [input] = node.inputs.as_slice() else {
        return None;
    };
    if !keys.iter().all(|key| key.expr.reads_only(&input.output)) {
        return None;
    }
    match &node.op {
        PhysicalOp::Sort {
            keys: prefix,
            global: false,
        } if keys.starts_with(prefix) => Some(node.with_op(PhysicalOp::Sort {
            keys: keys.to_vec(),
            global: false,
        })),
        PhysicalOp::Window(_) | PhysicalOp::Project(_) | PhysicalOp::Filter(_) => {
            Some(node.with_inputs(vec![extend_lower_sort(input, keys)?]))
        }
        _ => None,
    }
}

/// Drops work that proves needless once the exchanges are in place: a sort of sorted rows (Spark's
/// `RemoveRedundantSorts`), and a partial group limit with no shuffle before the final one
/// (`RemoveRedundantWindowGroupLimits`).
fn remove_if_redundant(node: Rc<PhysicalPlan>) -> Rc<PhysicalPlan> {
    match &node.op {
        PhysicalOp::Sort { keys, .. } if is_ordered_by(node.input(), keys) => {
            node.input().in_place_of(&node)
        }
        PhysicalOp::GroupLimit { .. }
            if matches!(
                node.input().op,
                PhysicalOp::GroupLimit {
                    is_final: false,
                    ..
                }
            ) =>
        {
            node.with_inputs(node.input().inputs.clone())
        }
        _ => node,
    }
}
