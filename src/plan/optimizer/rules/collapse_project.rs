//! Merges a projection into the projection or aggregate below it, and removes one that changes
//! nothing.
//!
//! ```text
//! Project [b * 2 AS c]                  Project [(a + 1) * 2 AS c]
//! +- Project [a + 1 AS b]         =>    +- t
//!    +- t
//! ```
//!
//! - **Catalyst:** `CollapseProject`, with `RemoveNoopOperators` and
//!   `PushProjectionThroughLimitAndOffset`.
//! - **Does not apply** if the upper projection uses a computed column more than once, since
//!   merging would compute it each time, nor where a subquery's join has to come between the two.
//! - **Order:** it tidies up after most other rules, so it repeats with them, and again after
//!   `ColumnPruning`.

use std::rc::Rc;

use crate::expr::aggregate::{AggregateFunction, NamedCall};
use crate::expr::{Expr, ExprOp, NamedExpr, SubqueryKind};
use crate::plan::exprs::define;
use crate::plan::optimizer::rewriting::{swap_with_input, try_inline};
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{Aggregate, Node, Plan};

pub const RULE: Rule = Rule::new("CollapseProject", rewrite);

fn rewrite(plan: &Rc<Plan>, _: &mut RuleContext) -> Option<Rc<Plan>> {
    let Node::Project(items) = &plan.node else {
        return None;
    };
    let below = plan.input();
    if plan.is_noop_projection() {
        return Some(below.clone());
    }
    let mut parts = items.iter().flat_map(|item| item.expr.nodes());
    if parts.any(|part| needs_join_above(part, below)) {
        return None;
    }
    match &below.node {
        Node::Project(lower) => Some(below.with_node(Node::Project(merge(items, lower, &[])?))),
        Node::Aggregate(lower) if !is_pivot(lower) => {
            let results = merge(items, &lower.results, &lower.calls)?;
            Some(below.with_node(Node::Aggregate(Aggregate {
                results,
                ..lower.clone()
            })))
        }
        // With the projection under the limit, a sort and the limit can become one top-k.
        Node::Limit(_) | Node::Offset(_) => Some(swap_with_input(plan)),
        _ => None,
    }
}

/// Whether `expr` is a subquery whose join is to be placed on top of `below`. Only an EXISTS or an
/// IN may first sink into another projection.
fn needs_join_above(expr: &Expr, below: &Plan) -> bool {
    let is_scalar = matches!(expr.op, ExprOp::Subquery(_, SubqueryKind::Value));
    expr.needs_join() && (is_scalar || !matches!(below.node, Node::Project(_)))
}

/// Spark takes a pivot's columns out of an array, in a projection that stays apart.
fn is_pivot(aggregate: &Aggregate) -> bool {
    aggregate
        .calls
        .iter()
        .any(|named| named.call.function == AggregateFunction::PivotFirst)
}

/// The `upper` items in terms of the input of the `lower` ones, unless that would compute something
/// twice. An item that reads the result of one of the `calls` counts as computed.
fn merge(upper: &[NamedExpr], lower: &[NamedExpr], calls: &[NamedCall]) -> Option<Vec<NamedExpr>> {
    for item in lower {
        let is_computed = !item.expr.args.is_empty()
            || calls.iter().any(|named| named.column.expr() == item.expr);
        let reads = upper.iter().flat_map(|user| user.expr.columns());
        if is_computed && reads.filter(|read| **read == item.column).count() > 1 {
            return None;
        }
    }
    upper
        .iter()
        .map(|item| Some(define(&item.column, try_inline(&item.expr, lower)?)))
        .collect()
}
