//! Applies a projection, a filter or a limit to literal rows during planning, so that no task is
//! needed for it.
//!
//! ```text
//! Filter (n > 1)                        =>    LocalRelation (2), (3)
//! +- LocalRelation (1), (2), (3)
//! ```
//!
//! - **Catalyst:** `ConvertToLocalRelation`.
//! - **Does not apply** to an expression with a subquery, which only a job can compute. If
//!   evaluation fails, the operator stays and fails again when it runs.
//! - **Order:** it comes before `PropagateEmptyRelation`, which acts if no row is left.

use std::rc::Rc;

use crate::expr::{Evaluator, Expr, ExprOp};
use crate::plan::optimizer::reason::RewriteReason;
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{Node, Plan};

pub const RULE: Rule = Rule::new("ConvertToLocalRelation", rewrite).spark_only();

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let below = plan.inputs.first()?;
    let Node::Values(rows) = &below.node else {
        return None;
    };
    let is_subquery = |expr: &Expr| matches!(expr.op, ExprOp::Subquery(..));
    if plan
        .node
        .exprs()
        .iter()
        .flat_map(Expr::nodes)
        .any(is_subquery)
    {
        return None;
    }

    let evaluator = Evaluator {
        dialect: context.dialect,
        layout: &below.output,
    };
    let result = match &plan.node {
        Node::Project(items) => evaluator.project(items, rows).ok()?,
        Node::Filter(condition) => {
            let kept = rows.take(&evaluator.matching_rows(condition, rows).ok()?);
            context.because(RewriteReason::EvaluatedEarly {
                rows: kept.rows() as u64,
            });
            kept
        }
        Node::Limit(limit) => rows.slice(0..(rows.rows() as u64).min(*limit) as usize),
        _ => return None,
    };
    Some(Rc::new(Plan {
        node: Node::Values(result),
        output: plan.output.clone(),
        ..Plan::clone(below)
    }))
}
