//! Turns a scalar subquery that reads the outer row into a left join, so that it runs once and not
//! once for each row.
//!
//! ```text
//! Project [name, (SELECT max(amount)              Project [name, m]
//!                 FROM orders                     +- Join LeftOuter (customer = c.id)
//!                 WHERE customer = c.id)]   =>       :- customers c
//! +- customers c                                     +- Aggregate by [customer], [max AS m]
//!                                                       +- orders
//! ```
//!
//! The steps are in [`subquery_join`](crate::plan::optimizer::subquery_join).
//!
//! - **Catalyst:** `RewriteCorrelatedScalarSubquery`, with `PullupCorrelatedPredicates`.
//! - **Does not apply** in Spark to a subquery that is the same for all rows, which runs as a job
//!   of its own before the query. On a stream its value can change, so Flink joins that one too.
//! - **Order:** it runs between two rounds of simplification, so that the subquery moves with its
//!   filter first, and the new join is optimized afterwards.

use std::rc::Rc;

use crate::expr::{Expr, ExprOp, SubqueryKind};
use crate::plan::Plan;
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::optimizer::subquery_join::attach_all;

pub const RULE: Rule = Rule::new("RewriteCorrelatedScalarSubquery", rewrite).required();

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let joins_every_scalar = !context.dialect.is_spark();
    let is_wanted = |expr: &Expr| {
        let is_scalar = matches!(expr.op, ExprOp::Subquery(_, SubqueryKind::Value));
        is_scalar && (joins_every_scalar || expr.needs_join())
    };
    let rewritten = attach_all(plan, &is_wanted, context);
    context.or_fail(rewritten)?
}
