//! Applies a projection, filter or limit to literal rows at once, so that no task is needed for it.

use std::rc::Rc;

use super::{RewriteReason, Rule, RuleContext};
use crate::expr::{Evaluator, Expr, ExprOp};
use crate::plan::{Node, Plan};

pub const RULE: Rule = Rule::spark("ConvertToLocalRelation", rewrite);

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let below = plan.inputs.first()?;
    let Node::Values(rows) = &below.node else {
        return None;
    };
    if plan
        .node
        .exprs()
        .iter()
        .flat_map(Expr::nodes)
        .any(|expr| matches!(expr.op, ExprOp::Subquery(..)))
    {
        return None;
    }
    let evaluator = Evaluator {
        dialect: context.dialect,
        layout: &below.output,
    };
    // If evaluation fails the node stays, and fails again when it runs.
    let rows = match &plan.node {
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
        node: Node::Values(rows),
        output: plan.output.clone(),
        ..Plan::clone(below)
    }))
}
