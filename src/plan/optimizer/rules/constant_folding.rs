//! Computes during planning whatever is the same for every row.
//!
//! ```text
//! Filter (seconds > 60 * 60 AND 1 = 1)       =>    Filter (seconds > 3600)
//! ```
//!
//! That covers more than constants. `x + NULL` is NULL, `FALSE AND x` is FALSE, and `x IS NULL` is
//! FALSE for a column that the plan below shows to be never NULL.
//!
//! - **Catalyst:** `ConstantFolding`, with parts of `NullPropagation`, `SimplifyConditionals`,
//!   `SimplifyBinaryComparison` and `SimplifyCasts`.
//! - **Does not apply** to a constant that fails, such as `1 / 0`: the query may fail only if some
//!   row reaches it. Nor is `x = x` TRUE if `x` can be NULL.
//! - **Order:** `CollapseProject` and `PushDownPredicates` inline definitions, which makes new
//!   constants, so it repeats with them. `PruneFilters` then acts on a folded condition.

use std::rc::Rc;

use crate::data::{DataType, Dialect, Value};
use crate::expr::aggregate::{AggregateFunction, NamedCall};
use crate::expr::{Attribute, Comparison, Expr, ExprOp, SubqueryKind};
use crate::plan::exprs::{boolean, can_be_null, constant_value, define, inline_into, not, null};
use crate::plan::optimizer::reason::RewriteReason;
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{Aggregate, Node, Plan};

pub const RULE: Rule = Rule::new("ConstantFolding", rewrite);

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let nullable = nullable_operands(plan);
    let mut is_changed = false;
    let mut node = plan.node.map_exprs(&mut |expr| {
        let folded = fold(expr, &nullable, context);
        is_changed |= folded != *expr;
        folded
    });
    if let Node::Aggregate(aggregate) = &mut node {
        is_changed |= count_rows_instead_of_values(aggregate, &nullable);
        is_changed |= merge_equal_calls(aggregate);
    }
    is_changed.then(|| plan.with_node(node))
}

/// The columns that the node's expressions have to assume can be NULL.
fn nullable_operands(plan: &Plan) -> Vec<Attribute> {
    match &plan.node {
        Node::Filter(_) | Node::Project(_) | Node::Sort(_) => plan.input().nullable_columns(),
        Node::Aggregate(aggregate) => {
            [aggregate.call_columns(), plan.input().nullable_columns()].concat()
        }
        _ => plan.input_columns(),
    }
}

/// Folds the arguments first, and then the expression itself.
fn fold(original: &Expr, nullable: &[Attribute], context: &mut RuleContext) -> Expr {
    let args = original.args.iter().map(|arg| fold(arg, nullable, context));
    let expr = original.with_args(args.collect());
    if matches!(expr.op, ExprOp::Column(_) | ExprOp::Literal(_)) {
        return expr;
    }
    let Some(value) = constant_value(context.dialect, &expr) else {
        return simplify(&expr, nullable, context.dialect).unwrap_or(expr);
    };
    let literal = Expr::literal(value, expr.data_type);
    // Most casts of constants were added by the analyzer, and would only clutter the log.
    if !matches!(expr.op, ExprOp::Cast(_)) {
        context.because(RewriteReason::Folded {
            from: expr,
            to: literal.clone(),
        });
    }
    literal
}

/// A simpler form of an expression that is not constant, if its known parts allow one.
fn simplify(expr: &Expr, nullable: &[Attribute], dialect: Dialect) -> Option<Expr> {
    let is_never_null = |expr: &Expr| !can_be_null(expr, nullable);
    let has_null_argument = expr
        .args
        .iter()
        .any(|arg| arg.as_literal() == Some(&Value::Null));
    let first = expr.args.first()?;
    match &expr.op {
        ExprOp::Cast(_) if first.data_type == expr.data_type => Some(first.clone()),
        _ if has_null_argument && expr.is_null_intolerant() => Some(null(expr.data_type)),
        ExprOp::Case => decide_first_branch(expr),
        ExprOp::Coalesce if is_never_null(first) => Some(first.clone()),
        ExprOp::Compare(Comparison::Equal)
            if dialect.is_spark()
                && let Some(test) = in_subquery_compared_with_boolean(expr) =>
        {
            Some(test)
        }
        ExprOp::Compare(comparison) if *first == expr.args[1] && is_never_null(expr) => {
            let is_strict = matches!(comparison, Comparison::Less | Comparison::Greater);
            Some(boolean(!is_strict))
        }
        ExprOp::IsNull if is_never_null(first) => Some(boolean(false)),
        ExprOp::IsNotNull if is_never_null(first) => Some(boolean(true)),
        ExprOp::And | ExprOp::Or => Some(drop_boolean_literals(expr)),
        _ => None,
    }
}

/// Takes or skips the first branch of a CASE, if its condition is a literal.
fn decide_first_branch(case: &Expr) -> Option<Expr> {
    let [condition, result, rest @ ..] = case.args.as_slice() else {
        return None;
    };
    match condition.as_literal()? {
        Value::Bool(true) => Some(result.clone()),
        Value::Bool(false) | Value::Null => Some(match rest {
            [] => null(case.data_type),
            [otherwise] => otherwise.clone(),
            _ => case.with_args(rest.to_vec()),
        }),
        _ => None,
    }
}

/// Spark turns `(x IN (SELECT ...)) = FALSE` into a NOT IN. That matters, because only in a NOT IN
/// does it heed a NULL in the subquery.
fn in_subquery_compared_with_boolean(equality: &Expr) -> Option<Expr> {
    let operands = &equality.args;
    let test = operands
        .iter()
        .find(|arg| matches!(arg.op, ExprOp::Subquery(_, SubqueryKind::In)))?;
    match operands.iter().find_map(Expr::as_literal)? {
        Value::Bool(true) => Some(test.clone()),
        Value::Bool(false) => Some(not(test.clone())),
        _ => None,
    }
}

/// TRUE decides an OR and adds nothing to an AND. FALSE does the reverse.
fn drop_boolean_literals(connective: &Expr) -> Expr {
    let decisive = connective.op == ExprOp::Or;
    let is = |arg: &Expr, value: bool| arg.as_literal() == Some(&Value::Bool(value));
    if connective.args.iter().any(|arg| is(arg, decisive)) {
        return boolean(decisive);
    }
    let mut args = connective.args.clone();
    args.retain(|arg| !is(arg, !decisive));
    match args.len() {
        0 => boolean(!decisive),
        1 => args.remove(0),
        _ => connective.with_args(args),
    }
}

/// Turns `count(x)` into `count(1)` if `x` is never NULL, so that `x` need not be read at all.
/// Returns whether any call changed.
fn count_rows_instead_of_values(aggregate: &mut Aggregate, nullable: &[Attribute]) -> bool {
    let mut is_changed = false;
    for NamedCall { call, .. } in &mut aggregate.calls {
        let counts_every_row = call.function == AggregateFunction::Count
            && !call.distinct
            && !call
                .arguments
                .iter()
                .any(|argument| can_be_null(argument, nullable));
        if counts_every_row && !call.arguments.iter().all(Expr::is_constant) {
            call.arguments = vec![Expr::literal(Value::Int(1), DataType::Int)];
            is_changed = true;
        }
    }
    is_changed
}

/// Folding can make two calls the same, and then one accumulator serves both. Returns whether any
/// call was dropped.
fn merge_equal_calls(aggregate: &mut Aggregate) -> bool {
    let mut kept: Vec<NamedCall> = Vec::new();
    let mut merged = Vec::new();
    for named in aggregate.calls.drain(..) {
        match kept.iter().find(|earlier| earlier.call == named.call) {
            Some(earlier) => merged.push(define(&named.column, earlier.column.expr())),
            None => kept.push(named),
        }
    }
    aggregate.calls = kept;
    aggregate.results = inline_into(&aggregate.results, &merged);
    !merged.is_empty()
}
