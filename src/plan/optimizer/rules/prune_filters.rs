//! Drops the conditions that every row is known to meet, and replaces a filter that no row can pass
//! by an empty relation.
//!
//! ```text
//! Filter (x = 1 AND x > 5)        =>    LocalRelation <empty>
//! +- t
//! ```
//!
//! - **Catalyst:** `PruneFilters`. The contradictions that it finds here take Catalyst
//!   `ConstantPropagation` and `PushFoldableIntoBranches` as well.
//! - **Does not apply** to contradicting ranges, such as `x < 1 AND x > 5`: only an equality fixes
//!   a value to try. A Flink query keeps its input even under an impossible filter.
//! - **Order:** it follows `ConstantFolding`, and `PropagateEmptyRelation` carries its result on.

use std::rc::Rc;

use crate::data::{Dialect, Value};
use crate::expr::{Attribute, Comparison, Expr, ExprOp};
use crate::plan::exprs::{is_false_or_null, is_never_true, null, replace};
use crate::plan::optimizer::reason::RewriteReason;
use crate::plan::optimizer::rewriting::empty_relation;
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{Node, Plan};

pub const RULE: Rule = Rule::new("PruneFilters", rewrite);

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let Node::Filter(condition) = &plan.node else {
        return None;
    };
    let parts = condition.conjuncts();
    if context.dialect.is_spark() && is_impossible(&parts, context.dialect) {
        context.because(RewriteReason::FilterImpossible {
            source: plan.describe_sources(),
        });
        return Some(empty_relation(plan));
    }

    let known = plan.input().constraints();
    let (redundant, needed): (Vec<Expr>, Vec<Expr>) = parts
        .into_iter()
        .partition(|part| part.as_literal() == Some(&Value::Bool(true)) || part.is_among(&known));
    let redundant = Expr::conjunction(redundant)?;
    if !redundant.is_constant() {
        context.because(RewriteReason::FilterKnown {
            condition: redundant,
        });
    }
    Some(plan.input().filtered(needed))
}

fn is_impossible(parts: &[Expr], dialect: Dialect) -> bool {
    parts.iter().any(is_false_or_null)
        || has_contradiction(parts)
        || parts
            .iter()
            .any(|part| fails_on_every_branch(part, dialect))
}

/// Whether one part fixes a column at a value that another part rules out.
fn has_contradiction(parts: &[Expr]) -> bool {
    let tests = || parts.iter().filter_map(Expr::as_test_of_column);
    let is_ruled_out = |column: &Attribute, fixed: &Value| {
        tests()
            .any(|(tested, comparison, bound)| tested == column && fails(fixed, comparison, bound))
    };
    tests().any(|(column, comparison, value)| {
        comparison == Comparison::Equal && is_ruled_out(column, value)
    })
}

fn fails(value: &Value, comparison: Comparison, bound: &Value) -> bool {
    match comparison {
        Comparison::Equal | Comparison::NullSafeEqual => value != bound,
        Comparison::Less => value >= bound,
        Comparison::LessOrEqual => value > bound,
        Comparison::Greater => value <= bound,
        Comparison::GreaterOrEqual => value < bound,
    }
}

/// Whether `test` compares a CASE with a constant, and is not true for any result of the CASE.
fn fails_on_every_branch(test: &Expr, dialect: Dialect) -> bool {
    if !matches!(test.op, ExprOp::Compare(_)) {
        return false;
    }
    let Some(case) = test.args.iter().find(|arg| arg.op == ExprOp::Case) else {
        return false;
    };
    let fails_on = |result: &Expr| is_never_true(dialect, &replace(test, case, result));
    // The arguments are pairs of a condition and a result, and then the ELSE if there is one.
    let mut results = case.args.chunks(2).filter_map(<[Expr]>::last);
    let has_else = case.args.len() % 2 == 1;
    results.all(fails_on) && (has_else || fails_on(&null(case.data_type)))
}
