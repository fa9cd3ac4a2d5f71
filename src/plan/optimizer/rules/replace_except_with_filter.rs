//! Turns an EXCEPT whose second side only filters the rows of its first into the opposite filter,
//! which needs no join.
//!
//! ```text
//! SELECT x FROM t                           SELECT DISTINCT x FROM t
//! EXCEPT                              =>    WHERE NOT coalesce(x > 5, false)
//! SELECT x FROM t WHERE x > 5
//! ```
//!
//! The `coalesce` keeps a row for which the condition is NULL, since the second side lacks it too.
//!
//! - **Catalyst:** `ReplaceExceptWithFilter`.
//! - **Does not apply** if the condition reads a column that is not selected. Two rows that look
//!   the same could then differ in it, and the one that passes would remove both.
//! - **Order:** it follows `EliminateSubqueryAliases`, and runs before any rule can reshape the
//!   anti join that the analyzer has made of the EXCEPT.

use std::rc::Rc;

use crate::expr::{Attribute, Comparison, Expr, ExprOp, NamedExpr};
use crate::plan::exprs::{boolean, compare, define, in_terms_of, not};
use crate::plan::optimizer::plan_merger;
use crate::plan::optimizer::reason::RewriteReason;
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{JoinKind, Node, Plan};

pub const RULE: Rule = Rule::new("ReplaceExceptWithFilter", rewrite).spark_only();

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    if !is_except(plan) {
        return None;
    }
    let left = plan.left();
    let first = SimpleSelect::of(left);
    let second = SimpleSelect::of(plan.right());
    let renaming = plan_merger::merge(first.from, second.from)?.renaming;
    let second_items: Vec<Expr> = second
        .items
        .iter()
        .map(|item| item.inline(&renaming))
        .collect();
    if second_items != first.items {
        return None;
    }

    let selected: Vec<NamedExpr> = left
        .output
        .iter()
        .zip(first.items)
        .map(|(column, expr)| define(column, expr))
        .collect();
    let condition = in_terms_of(&second.condition?.inline(&renaming), &selected);
    if !condition.reads_only(&left.output) {
        return None;
    }
    context.because(RewriteReason::ExceptAsFilter {
        condition: condition.clone(),
    });
    let is_in_second = Expr::predicate(ExprOp::Coalesce, vec![condition, boolean(false)]);
    Some(left.filtered(vec![not(is_in_second)]))
}

/// Whether `plan` is an anti join that compares whole rows, with NULL equal to NULL.
fn is_except(plan: &Plan) -> bool {
    let Node::Join(join) = &plan.node else {
        return false;
    };
    let pairs = plan.left().output.iter().zip(&plan.right().output);
    let same_row = pairs.map(|(a, b)| compare(a.expr(), Comparison::NullSafeEqual, b.expr()));
    join.kind == JoinKind::LeftAnti && join.condition == Expr::conjunction(same_row.collect())
}

/// A plan read as `SELECT items FROM from WHERE condition`.
struct SimpleSelect<'p> {
    items: Vec<Expr>,
    from: &'p Rc<Plan>,
    condition: Option<&'p Expr>,
}

impl<'p> SimpleSelect<'p> {
    fn of(plan: &'p Rc<Plan>) -> SimpleSelect<'p> {
        if plan.is_noop_projection() {
            return SimpleSelect::of(plan.input());
        }
        let (items, below) = match &plan.node {
            Node::Project(items) => (
                items.iter().map(|item| item.expr.clone()).collect(),
                plan.input(),
            ),
            _ => (plan.output.iter().map(Attribute::expr).collect(), plan),
        };
        match &below.node {
            Node::Filter(condition) => SimpleSelect {
                items,
                from: below.input(),
                condition: Some(condition),
            },
            _ => SimpleSelect {
                items,
                from: below,
                condition: None,
            },
        }
    }
}
