//! Rewrites conditions into more parts joined by AND, since each such part can move by itself.

use std::rc::Rc;

use super::{RewriteReason, Rule, RuleContext};
use crate::expr::{Comparison, Expr, ExprOp};
use crate::plan::{Node, Plan};

pub const RULE: Rule = Rule::spark("BooleanSimplification", rewrite);

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let (Node::Filter(_) | Node::Join(_)) = plan.node else {
        return None;
    };
    let node = plan
        .node
        .map_exprs(&mut |condition| simplified(condition, context));
    (node.exprs() != plan.node.exprs()).then(|| plan.rebuilt(node, plan.inputs.clone()))
}

fn simplified(original: &Expr, context: &mut RuleContext) -> Expr {
    let expr = original.with_args(
        original
            .args
            .iter()
            .map(|arg| simplified(arg, context))
            .collect(),
    );
    let simpler = match (&expr.op, expr.args.as_slice()) {
        (ExprOp::Not, [negated]) => opposite(negated),
        (ExprOp::In, [_, _]) => Some(Expr::predicate(
            ExprOp::Compare(Comparison::Equal),
            expr.args.clone(),
        )),
        (ExprOp::Or, _) => factored(&alternatives(&expr)),
        _ => None,
    };
    let Some(simpler) = simpler else { return expr };
    context.because(RewriteReason::Simplified {
        from: expr,
        to: simpler.clone(),
    });
    Expr {
        span: original.span,
        ..simpler
    }
}

fn opposite(condition: &Expr) -> Option<Expr> {
    let negated = |part: &Expr| {
        opposite(part).unwrap_or_else(|| Expr::predicate(ExprOp::Not, vec![part.clone()]))
    };
    let op = match condition.op {
        ExprOp::Not => return Some(condition.args[0].clone()),
        ExprOp::And => {
            return Some(Expr::predicate(
                ExprOp::Or,
                condition.args.iter().map(negated).collect(),
            ));
        }
        ExprOp::Or => {
            return Some(Expr::predicate(
                ExprOp::And,
                condition.args.iter().map(negated).collect(),
            ));
        }
        ExprOp::IsNull => ExprOp::IsNotNull,
        ExprOp::IsNotNull => ExprOp::IsNull,
        ExprOp::Compare(Comparison::Less) => ExprOp::Compare(Comparison::GreaterOrEqual),
        ExprOp::Compare(Comparison::LessOrEqual) => ExprOp::Compare(Comparison::Greater),
        ExprOp::Compare(Comparison::Greater) => ExprOp::Compare(Comparison::LessOrEqual),
        ExprOp::Compare(Comparison::GreaterOrEqual) => ExprOp::Compare(Comparison::Less),
        _ => return None,
    };
    Some(Expr::predicate(op, condition.args.clone()))
}

/// The conjuncts of each part of `a OR b OR c`.
pub fn alternatives(condition: &Expr) -> Vec<Vec<Expr>> {
    match condition.op {
        ExprOp::Or => condition.args.iter().flat_map(alternatives).collect(),
        _ => vec![condition.conjuncts()],
    }
}

/// `(a AND b) OR (a AND c)` is `a AND (b OR c)`.
fn factored(alternatives: &[Vec<Expr>]) -> Option<Expr> {
    let is_common = |part: &Expr| alternatives.iter().all(|parts| part.is_among(parts));
    let common: Vec<Expr> = alternatives[0]
        .iter()
        .filter(|part| is_common(part))
        .cloned()
        .collect();
    if common.is_empty() {
        return None;
    }
    let rest = |parts: &Vec<Expr>| {
        Expr::conjunction(
            parts
                .iter()
                .filter(|part| !is_common(part))
                .cloned()
                .collect(),
        )
    };
    let rests = alternatives.iter().map(rest).collect::<Option<Vec<Expr>>>();
    Expr::conjunction(
        common
            .into_iter()
            .chain(rests.map(|rests| Expr::predicate(ExprOp::Or, rests)))
            .collect(),
    )
}
