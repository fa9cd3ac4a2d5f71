//! Rewrites conditions into more parts joined by AND, since each such conjunct can be pushed down
//! or serve as a join key by itself.
//!
//! ```text
//! Filter NOT (a < 1 OR b IS NULL)              =>    Filter (a >= 1 AND b IS NOT NULL)
//! Join (k = j AND x) OR (k = j AND y)          =>    Join (k = j AND (x OR y))
//! ```
//!
//! - **Catalyst:** `BooleanSimplification`, and `OptimizeIn` for an IN with a single value.
//! - **Does not apply** outside filters and join conditions. Every rewrite here also holds when an
//!   operand is NULL, which rules out such laws as `a OR NOT a`.
//! - **Order:** it repeats together with `PushDownPredicates`, which moves the conjuncts.

use std::rc::Rc;

use crate::expr::{Comparison, Expr, ExprOp};
use crate::plan::Plan;
use crate::plan::exprs::{alternatives, not};
use crate::plan::optimizer::reason::RewriteReason;
use crate::plan::optimizer::rewriting::rewrite_condition;
use crate::plan::optimizer::rule::{Rule, RuleContext};

pub const RULE: Rule = Rule::new("BooleanSimplification", rewrite).spark_only();

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    rewrite_condition(plan, |condition| simplify(condition, context))
}

/// Simplifies the arguments first, and then the expression itself.
fn simplify(original: &Expr, context: &mut RuleContext) -> Expr {
    let args = original.args.iter().map(|arg| simplify(arg, context));
    let expr = original.with_args(args.collect());
    let simpler = match (&expr.op, expr.args.as_slice()) {
        (ExprOp::Not, [operand]) => opposite(operand),
        (ExprOp::In, [_, _]) => Some(Expr::predicate(
            ExprOp::Compare(Comparison::Equal),
            expr.args.clone(),
        )),
        (ExprOp::Or, _) => factor_out_common_conjuncts(&alternatives(&expr)),
        _ => None,
    };
    let Some(simpler) = simpler else {
        return expr;
    };
    context.because(RewriteReason::Simplified {
        from: expr,
        to: simpler.clone(),
    });
    Expr {
        span: original.span,
        ..simpler
    }
}

/// `NOT condition` without a NOT on top, if it can be written so.
fn opposite(condition: &Expr) -> Option<Expr> {
    let with_op = |op: ExprOp| Some(Expr::predicate(op, condition.args.clone()));
    match condition.op {
        ExprOp::Not => Some(condition.args[0].clone()),
        // These two are De Morgan's laws.
        ExprOp::And => Some(Expr::predicate(ExprOp::Or, negate_each(&condition.args))),
        ExprOp::Or => Some(Expr::predicate(ExprOp::And, negate_each(&condition.args))),
        ExprOp::IsNull => with_op(ExprOp::IsNotNull),
        ExprOp::IsNotNull => with_op(ExprOp::IsNull),
        ExprOp::Compare(comparison) => with_op(ExprOp::Compare(match comparison {
            Comparison::Less => Comparison::GreaterOrEqual,
            Comparison::LessOrEqual => Comparison::Greater,
            Comparison::Greater => Comparison::LessOrEqual,
            Comparison::GreaterOrEqual => Comparison::Less,
            // As in Catalyst, `a <> b` has no operator of its own, and is `NOT (a = b)`.
            Comparison::Equal | Comparison::NullSafeEqual => return None,
        })),
        _ => None,
    }
}

fn negate_each(conditions: &[Expr]) -> Vec<Expr> {
    conditions
        .iter()
        .map(|condition| opposite(condition).unwrap_or_else(|| not(condition.clone())))
        .collect()
}

/// Turns `(a AND b) OR (a AND c)` into `a AND (b OR c)`.
fn factor_out_common_conjuncts(alternatives: &[Vec<Expr>]) -> Option<Expr> {
    let is_common = |part: &Expr| alternatives.iter().all(|parts| part.is_among(parts));
    let mut conjuncts = alternatives[0].clone();
    conjuncts.retain(is_common);
    if conjuncts.is_empty() {
        return None;
    }

    let mut remainders = Vec::new();
    for parts in alternatives {
        let own = parts.iter().filter(|part| !is_common(part)).cloned();
        match Expr::conjunction(own.collect()) {
            Some(remainder) => remainders.push(remainder),
            // This alternative asks for nothing more, and `a OR (a AND b)` is just `a`.
            None => return Expr::conjunction(conjuncts),
        }
    }
    conjuncts.push(Expr::predicate(ExprOp::Or, remainders));
    Expr::conjunction(conjuncts)
}
