//! Plans an aggregate in steps, so that each task shrinks its own rows before any are shuffled.

use std::rc::Rc;

use super::properties::{ascending, is_ordered_by};
use crate::expr::aggregate::{BufferStorage, NamedCall};
use crate::expr::{Attribute, Named, columns_of};
use crate::plan::{self, in_terms_of};
use crate::protocol::NodeId;
use crate::spark::physical::{AggregateInput, Physical, PhysicalAggregate, PhysicalOp};

/// A partial aggregate and a final one. With DISTINCT calls, which by now all have the same
/// arguments, there are four steps: the first two group by those as well, which leaves each value
/// once, and the last two aggregate that.
pub fn plan(logical: &plan::Aggregate, mut input: Rc<Physical>, id: NodeId) -> Rc<Physical> {
    let (mut distinct, plain): (Vec<NamedCall>, Vec<NamedCall>) = logical
        .calls
        .iter()
        .cloned()
        .partition(|named| named.call.distinct);
    let fed = |calls: &[NamedCall], feed: AggregateInput| -> Vec<_> {
        calls.iter().map(|call| (call.clone(), feed)).collect()
    };
    let same = |columns: &[Attribute]| -> Vec<Named> { columns.iter().map(Named::same).collect() };
    let step = |input: Rc<Physical>,
                keys,
                calls: Vec<(NamedCall, AggregateInput)>,
                needs_whole_groups,
                results| {
        let sorted = calls.iter().map(|(named, _)| named.call.storage()).max()
            == Some(BufferStorage::Variable);
        input.then(
            PhysicalOp::Aggregate(PhysicalAggregate {
                sorted,
                keys,
                calls,
                results,
                needs_whole_groups,
            }),
            Some(id),
        )
    };

    let mut plain_feed = AggregateInput::Rows;
    if let Some(first) = distinct.first().cloned() {
        let mut keys = same(&logical.keys);
        for (part, expr) in (1..).zip(first.call.arguments) {
            let made = Attribute {
                id: first.column.id.part(u32::MAX - part),
                name: "distinct value".into(),
                data_type: expr.data_type,
                length: expr.length(),
            };
            let key = expr
                .as_column()
                .map(Named::same)
                .unwrap_or(Named { expr, column: made });
            keys.extend(
                keys.iter()
                    .all(|known| known.expr != key.expr)
                    .then_some(key),
            );
        }
        distinct
            .iter_mut()
            .flat_map(|named| &mut named.call.arguments)
            .for_each(|it| *it = in_terms_of(it, &keys));
        input = step(
            input,
            keys.clone(),
            fed(&plain, AggregateInput::Rows),
            false,
            None,
        );
        input = step(
            input,
            same(&columns_of(&keys)),
            fed(&plain, AggregateInput::Accumulators),
            true,
            None,
        );
        plain_feed = AggregateInput::Accumulators;
    }
    let partial = step(
        input,
        same(&logical.keys),
        [
            fed(&plain, plain_feed),
            fed(&distinct, AggregateInput::Rows),
        ]
        .concat(),
        false,
        None,
    );
    let merging = fed(&[plain, distinct].concat(), AggregateInput::Accumulators);
    step(
        partial,
        same(&logical.keys),
        merging,
        true,
        Some(logical.results.clone()),
    )
}

/// Once exchanges are in place: joins a partial and a final aggregate that none separates, and does
/// without the hash table where rows already arrive in key order.
pub fn simplify(plan: &Physical) -> Rc<Physical> {
    plan.bottom_up(&mut |node| {
        let PhysicalOp::Aggregate(aggregate) = &node.op else {
            return node;
        };
        let (mut aggregate, mut input) = (aggregate.clone(), node.input());
        if let PhysicalOp::Aggregate(partial) = &input.op
            && input.origin == node.origin
            && aggregate.needs_whole_groups
            && (aggregate.results.is_some() || aggregate.calls.is_empty())
            && !partial.needs_whole_groups
            && partial
                .calls
                .iter()
                .all(|(_, feed)| *feed == AggregateInput::Rows)
        {
            (aggregate.keys, aggregate.calls) = (partial.keys.clone(), partial.calls.clone());
            input = input.input();
        }
        aggregate.sorted |=
            !aggregate.keys.is_empty() && is_ordered_by(input, &ascending(aggregate.key_exprs()));
        input
            .then(PhysicalOp::Aggregate(aggregate), node.origin)
            .in_place_of(&node)
    })
}
