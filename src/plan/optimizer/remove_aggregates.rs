//! Removes the removal of duplicates where there are none, or where they would make no difference.

use std::rc::Rc;

use super::{RewriteReason, Rule, RuleContext};
use crate::expr::{Attribute, Expr, Named, columns_of};
use crate::plan::{Aggregate, Node, Plan};

pub const RULE: Rule = Rule::spark("RemoveRedundantAggregates", rewrite);

/// A constant splits no group. One stays if there is no other key, since no rows must still give no
/// groups.
pub const CONSTANT_KEYS: Rule = Rule::spark("RemoveLiteralFromGroupExpressions", |plan, _| {
    let (Node::Aggregate(aggregate), Node::Project(items)) =
        (&plan.node, &plan.inputs.first()?.node)
    else {
        return None;
    };
    let constants: Vec<Named> = items
        .iter()
        .filter(|item| item.expr.as_literal().is_some())
        .cloned()
        .collect();
    let keys: Vec<Attribute> = aggregate
        .keys
        .iter()
        .filter(|key| !columns_of(&constants).contains(key))
        .cloned()
        .collect();
    (!keys.is_empty() && keys.len() < aggregate.keys.len()).then(|| {
        let node = Node::Aggregate(Aggregate {
            keys,
            ..aggregate.clone()
        });
        plan.rebuilt(
            node.map_exprs(&mut |expr| expr.inline(&constants)),
            plan.inputs.clone(),
        )
    })
});

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let (Node::Aggregate(upper), below) = (&plan.node, plan.inputs.first()?) else {
        return None;
    };
    let mut simpler = upper.clone();
    for call in simpler
        .calls
        .iter_mut()
        .map(|named| &mut named.call)
        .filter(|call| call.distinct)
    {
        let columns: Vec<Attribute> = call
            .arguments
            .iter()
            .filter_map(Expr::as_column)
            .cloned()
            .collect();
        call.distinct = !below.is_distinct_on(&columns);
    }
    let rewritten = match &below.node {
        _ if upper.only_groups() && below.is_distinct_on(&upper.keys) => {
            plan.rebuilt(Node::Project(upper.results.clone()), plan.inputs.clone())
        }
        Node::Aggregate(lower)
            if lower.only_groups()
                && upper
                    .calls
                    .iter()
                    .all(|named| named.call.ignores_duplicates()) =>
        {
            plan.with_inputs(vec![
                below.rebuilt(Node::Project(lower.results.clone()), below.inputs.clone()),
            ])
        }
        _ if simpler.calls != upper.calls => {
            plan.rebuilt(Node::Aggregate(simpler), plan.inputs.clone())
        }
        _ => return None,
    };
    context.because(RewriteReason::AlreadyDistinct);
    Some(rewritten)
}
