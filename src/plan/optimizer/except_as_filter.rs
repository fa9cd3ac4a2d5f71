//! An EXCEPT whose second side only filters the rows of its first needs no join: the opposite
//! filter does it.

use std::rc::Rc;

use super::merge_aggregates::merge;
use super::{RewriteReason, Rule, RuleContext};
use crate::data::{DataType, Value};
use crate::expr::{Comparison, Expr, ExprOp, Named};
use crate::plan::{JoinKind, Node, Plan, in_terms_of};

pub const RULE: Rule = Rule::spark("ReplaceExceptWithFilter", rewrite);

/// A SELECT as its items, its WHERE and its FROM.
fn parts(plan: &Rc<Plan>) -> (Vec<Expr>, Option<&Expr>, &Rc<Plan>) {
    let (mut items, mut below) = (
        plan.output
            .iter()
            .map(|column| column.expr())
            .collect::<Vec<_>>(),
        plan,
    );
    if let Node::Project(own) = &plan.node {
        if plan.output == plan.input().output && own.iter().all(Named::is_passthrough) {
            return parts(plan.input());
        }
        (items, below) = (
            own.iter().map(|item| item.expr.clone()).collect(),
            plan.input(),
        );
    }
    if let Node::Filter(condition) = &below.node {
        (items, Some(condition), below.input())
    } else {
        (items, None, below)
    }
}

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let Node::Join(join) = &plan.node else {
        return None;
    };
    let (left, right) = (plan.input(), &plan.inputs[1]);
    let pairs = left.output.iter().zip(&right.output);
    let same_row = pairs.map(|(a, b)| {
        Expr::predicate(
            ExprOp::Compare(Comparison::NullSafeEqual),
            vec![a.expr(), b.expr()],
        )
    });
    if join.kind != JoinKind::LeftAnti || join.condition != Expr::conjunction(same_row.collect()) {
        return None;
    }
    let ((items, _, from), (other_items, condition, other_from)) = (parts(left), parts(right));
    let (_, renaming) = merge(from, other_from)?;
    if !other_items
        .iter()
        .map(|item| item.inline(&renaming))
        .eq(items.iter().cloned())
    {
        return None;
    }
    let selected: Vec<Named> = items
        .into_iter()
        .zip(left.output.clone())
        .map(|(expr, column)| Named { expr, column })
        .collect();
    let condition = Some(in_terms_of(&condition?.inline(&renaming), &selected))
        .filter(|it| it.reads_only(&left.output))?;
    context.because(RewriteReason::ExceptAsFilter {
        condition: condition.clone(),
    });
    let is_met = Expr::predicate(
        ExprOp::Coalesce,
        vec![
            condition,
            Expr::literal(Value::Bool(false), DataType::Boolean),
        ],
    );
    Some(left.filtered(vec![Expr::predicate(ExprOp::Not, vec![is_met])]))
}
