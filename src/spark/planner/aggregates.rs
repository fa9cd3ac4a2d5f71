//! Plans an aggregate in steps, so that each task shrinks its own rows before any are shuffled.
//! Spark's `AggUtils`.
//!
//! `SELECT k, sum(x) ... GROUP BY k` takes two steps. With a `count(DISTINCT y)` as well it takes
//! four: the first two also group by `y`, which leaves each value of `y` once in each group.
//!
//! ```text
//! 1. by (k, y): partial_sum(x)
//! 2. by (k, y): merge_sum                      after a shuffle by (k, y)
//! 3. by (k):    merge_sum, partial_count(y)
//! 4. by (k):    sum, count                     after a shuffle by (k)
//! ```
//!
//! By this point the optimizer has seen to it that all `DISTINCT` calls have the same arguments.

use std::rc::Rc;

use super::properties::{ascending, is_ordered_by};
use crate::expr::aggregate::{BufferStorage, NamedCall};
use crate::expr::{Attribute, NamedExpr, columns_of};
use crate::plan::{Aggregate, in_terms_of};
use crate::protocol::NodeId;
use crate::spark::physical::{
    AggregateInput, PhysicalAggregate, PhysicalCall, PhysicalOp, PhysicalPlan,
};

/// Puts the steps of `logical`, whose node is `id`, above `input`. The exchanges come later.
pub fn plan_aggregate(
    logical: &Aggregate,
    input: Rc<PhysicalPlan>,
    id: NodeId,
) -> Rc<PhysicalPlan> {
    let (mut distinct, plain): (Vec<NamedCall>, Vec<NamedCall>) = logical
        .calls
        .iter()
        .cloned()
        .partition(|named| named.call.distinct);
    let keys = pass_through(&logical.keys);

    let mut steps = Vec::new();
    let mut plain_input = AggregateInput::Rows;
    if let Some(first) = distinct.first() {
        let wide_keys = with_distinct_arguments(keys.clone(), first);
        for argument in distinct
            .iter_mut()
            .flat_map(|named| &mut named.call.arguments)
        {
            *argument = in_terms_of(argument, &wide_keys);
        }
        let wide_columns = pass_through(&columns_of(&wide_keys));
        steps.push(partial_step(
            wide_keys,
            reading(AggregateInput::Rows, &plain),
        ));
        steps.push(merge_step(wide_columns, &plain));
        plain_input = AggregateInput::Accumulators;
    }

    let mut partial_calls = reading(plain_input, &plain);
    partial_calls.extend(reading(AggregateInput::Rows, &distinct));
    steps.push(partial_step(keys.clone(), partial_calls));
    steps.push(PhysicalAggregate {
        results: Some(logical.results.clone()),
        ..merge_step(keys, &[plain, distinct].concat())
    });

    steps.into_iter().fold(input, |input, step| {
        input.wrap(PhysicalOp::Aggregate(step), Some(id))
    })
}

/// A step that aggregates whatever rows its task has.
fn partial_step(keys: Vec<NamedExpr>, calls: Vec<PhysicalCall>) -> PhysicalAggregate {
    // Spark's hash table updates accumulators in place, so it cannot hold one of varying size, such
    // as the `max` of a string.
    let storage = calls.iter().map(|call| call.named.call.storage()).max();
    PhysicalAggregate {
        is_sort_based: storage == Some(BufferStorage::Variable),
        keys,
        calls,
        results: None,
        needs_whole_groups: false,
    }
}

/// A step that merges all the accumulators of each group, and so needs them in one partition.
fn merge_step(keys: Vec<NamedExpr>, calls: &[NamedCall]) -> PhysicalAggregate {
    PhysicalAggregate {
        needs_whole_groups: true,
        ..partial_step(keys, reading(AggregateInput::Accumulators, calls))
    }
}

fn reading(input: AggregateInput, calls: &[NamedCall]) -> Vec<PhysicalCall> {
    calls
        .iter()
        .map(|named| PhysicalCall {
            named: named.clone(),
            input,
        })
        .collect()
}

fn pass_through(columns: &[Attribute]) -> Vec<NamedExpr> {
    columns.iter().map(NamedExpr::passthrough).collect()
}

/// Adds to `keys` each argument of a `DISTINCT` call that is not among them yet.
fn with_distinct_arguments(mut keys: Vec<NamedExpr>, distinct: &NamedCall) -> Vec<NamedExpr> {
    for (number, argument) in (1..).zip(&distinct.call.arguments) {
        let key = match argument.as_column() {
            Some(column) => NamedExpr::passthrough(column),
            None => NamedExpr {
                expr: argument.clone(),
                column: Attribute {
                    // The call's accumulators use the parts from 1 up, so these count down.
                    id: distinct.column.id.part(u32::MAX - number),
                    name: "distinct value".into(),
                    data_type: argument.data_type,
                    length: argument.length(),
                },
            },
        };
        if keys.iter().all(|known| known.expr != key.expr) {
            keys.push(key);
        }
    }
    keys
}

/// Simplifies aggregates once the exchanges are in place.
///
/// Two steps with no exchange between them become one (Spark's `CombineAdjacentAggregation`). A
/// step whose rows arrive in key order anyway does without its hash table
/// (`ReplaceHashWithSortAgg`).
pub fn simplify(plan: &PhysicalPlan) -> Rc<PhysicalPlan> {
    plan.transform_up(&mut |node| {
        let PhysicalOp::Aggregate(aggregate) = &node.op else {
            return node;
        };
        let mut aggregate = aggregate.clone();
        let mut input = node.input();
        if let PhysicalOp::Aggregate(partial) = &input.op
            && input.origin == node.origin
            && can_combine(partial, &aggregate)
        {
            aggregate.keys = partial.keys.clone();
            aggregate.calls = partial.calls.clone();
            input = input.input();
        }
        if !aggregate.keys.is_empty() && is_ordered_by(input, &ascending(&aggregate.key_exprs())) {
            aggregate.is_sort_based = true;
        }
        input
            .wrap(PhysicalOp::Aggregate(aggregate), node.origin)
            .in_place_of(&node)
    })
}

/// Whether `upper` can read the raw rows itself, in place of the accumulators from `lower`.
fn can_combine(lower: &PhysicalAggregate, upper: &PhysicalAggregate) -> bool {
    let lower_is_partial = !lower.needs_whole_groups && !lower.merges_accumulators();
    let upper_is_final =
        upper.needs_whole_groups && (upper.results.is_some() || upper.calls.is_empty());
    lower_is_partial && upper_is_final
}
