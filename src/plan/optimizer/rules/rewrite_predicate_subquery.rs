//! Turns EXISTS and IN into joins. One that is a whole conjunct of a filter becomes a semi join, or
//! under NOT an anti join. Any other becomes an existence join, which adds the answer as a column.
//!
//! ```text
//! Filter (id IN (SELECT customer FROM orders))          Join LeftSemi (id = customer)
//! +- customers                                    =>    :- customers
//!                                                       +- orders
//! ```
//!
//! The steps, and what NULL does to NOT IN, are in [`subquery_join`].
//!
//! - **Catalyst:** `RewritePredicateSubquery`, with `PullupCorrelatedPredicates`.
//! - **Does not apply** in Spark to an EXISTS that reads no outer column, which the analyzer has
//!   made a scalar subquery. It refuses a query whose subquery reads both sides of an outer join.
//! - **Order:** it runs late, so that the subquery is first pushed down as part of its filter.

use std::rc::Rc;

use crate::base::error::Result;
use crate::expr::{Expr, ExprOp};
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::optimizer::subquery_join::{self, OuterRows};
use crate::plan::{Join, JoinKind, Node, Plan};

pub const RULE: Rule = Rule::new("RewritePredicateSubquery", rewrite).required();

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let rewritten = match &plan.node {
        Node::Filter(condition) if condition.has_part_that_needs_join() => {
            filter_by_joins(plan.input(), condition, context).map(Some)
        }
        _ => subquery_join::attach_all(plan, &is_predicate_subquery, context),
    };
    context.or_fail(rewritten)?
}

fn is_predicate_subquery(expr: &Expr) -> bool {
    expr.needs_join() || subquery_join::as_not_in(expr).is_some()
}

/// Keeps the rows of `input` that meet `condition`. The conjuncts without a subquery go first, so
/// that the joins get fewer rows.
fn filter_by_joins(
    input: &Rc<Plan>,
    condition: &Expr,
    context: &mut RuleContext,
) -> Result<Rc<Plan>> {
    let (with_subquery, plain): (Vec<Expr>, Vec<Expr>) = condition
        .conjuncts()
        .into_iter()
        .partition(Expr::has_part_that_needs_join);
    let filtered = input.filtered(plain);

    let mut rows = filtered.clone();
    for part in with_subquery {
        rows = match filtering_join_kind(&part) {
            Some(kind) => {
                let outer = OuterRows {
                    joined: &rows,
                    domain_source: &filtered,
                };
                subquery_join::join_predicate(outer, &part, Join::new(kind, None), context)?
            }
            None => {
                let filter = rows.filtered(vec![part]);
                subquery_join::attach_all(&filter, &is_predicate_subquery, context)?
                    .unwrap_or(filter)
            }
        };
    }
    Ok(rows)
}

/// The join that does all the work of `condition`, if that is one subquery or its negation.
fn filtering_join_kind(condition: &Expr) -> Option<JoinKind> {
    let (kind, test) = match condition.op {
        ExprOp::Not => (JoinKind::LeftAnti, &condition.args[0]),
        _ => (JoinKind::LeftSemi, condition),
    };
    let has_nested_subquery = test.args.iter().any(Expr::has_part_that_needs_join);
    (test.needs_join() && !has_nested_subquery).then_some(kind)
}
