//! Drops the tests that every row is known to pass, and the input of a filter that none can.

use std::rc::Rc;

use super::propagate_empty::no_rows;
use super::{RewriteReason, Rule, RuleContext};
use crate::data::Value;
use crate::expr::{Comparison, Evaluator, Expr, ExprOp};
use crate::plan::{Node, Plan};

pub const RULE: Rule = Rule::shared("PruneFilters", rewrite);

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let Node::Filter(condition) = &plan.node else {
        return None;
    };
    let parts = condition.conjuncts();
    if context.dialect.is_spark()
        && (is_impossible(&parts) || parts.iter().any(|part| no_branch_passes(part, context)))
    {
        context.because(RewriteReason::FilterImpossible {
            source: plan.describe_sources(),
        });
        return Some(no_rows(plan));
    }
    let known = plan.input().constraints();
    let (needless, needed): (Vec<Expr>, Vec<Expr>) = parts
        .into_iter()
        .partition(|part| part.as_literal() == Some(&Value::Bool(true)) || part.is_among(&known));
    if let Some(condition) =
        Some(Expr::conjunction(needless)?).filter(|condition| !condition.is_constant())
    {
        context.because(RewriteReason::FilterKnown { condition });
    }
    Some(plan.input().filtered(needed))
}

/// Whether a part is FALSE or NULL, or fixes a column at a value that another part rules out.
fn is_impossible(parts: &[Expr]) -> bool {
    let tests = || parts.iter().filter_map(Expr::as_test_of_column);
    let is_ruled_out = |(column, _, fixed): (_, _, &Value)| {
        tests().filter(|(other, ..)| *other == column).any(
            |(_, comparison, value)| match comparison {
                Comparison::Equal | Comparison::NullSafeEqual => fixed != value,
                Comparison::Less => fixed >= value,
                Comparison::LessOrEqual => fixed > value,
                Comparison::Greater => fixed <= value,
                Comparison::GreaterOrEqual => fixed < value,
            },
        )
    };
    parts
        .iter()
        .filter_map(Expr::as_literal)
        .any(|value| !value.cell().is_true())
        || tests()
            .filter(|(_, comparison, _)| *comparison == Comparison::Equal)
            .any(is_ruled_out)
}

/// Whether it compares a CASE with a constant that none of the CASE's constants meets.
fn no_branch_passes(test: &Expr, context: &RuleContext) -> bool {
    let Some(case) = test
        .args
        .iter()
        .find(|arg| arg.op == ExprOp::Case && matches!(test.op, ExprOp::Compare(_)))
    else {
        return false;
    };
    let otherwise = case
        .args
        .len()
        .is_multiple_of(2)
        .then(|| Expr::literal(Value::Null, case.data_type));
    case.args
        .chunks(2)
        .filter_map(|arm| arm.last())
        .chain(&otherwise)
        .all(|result| {
            let on_branch = test.rewrite(&mut |part| (part == case).then(|| result.clone()));
            on_branch.is_constant()
                && Evaluator::constant(context.dialect, &on_branch)
                    .is_ok_and(|it| !it.cell().is_true())
        })
}
