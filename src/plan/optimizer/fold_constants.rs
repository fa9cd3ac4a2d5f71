//! Computes at planning time whatever is the same for every row.

use std::rc::Rc;

use super::{RewriteReason, Rule, RuleContext};
use crate::data::{DataType, Value};
use crate::expr::aggregate::{AggregateFunction, NamedCall};
use crate::expr::{Attribute, Comparison, Evaluator, Expr, ExprOp, Named, SubqueryKind};
use crate::plan::{Aggregate, Node, Plan};

pub const RULE: Rule = Rule::shared("ConstantFolding", rewrite);

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let nullable: Vec<Attribute> = match &plan.node {
        Node::Filter(_) | Node::Project(_) | Node::Sort(_) => plan.input().nullable_columns(),
        Node::Aggregate(aggregate) => aggregate
            .calls
            .iter()
            .map(|named| named.column.clone())
            .chain(plan.input().nullable_columns())
            .collect(),
        _ => plan
            .inputs
            .iter()
            .flat_map(|input| input.output.clone())
            .collect(),
    };
    let mut changed = false;
    let mut node = plan.node.map_exprs(&mut |expr| {
        let folded = fold(expr, &nullable, context);
        changed |= folded != *expr;
        folded
    });
    if let Node::Aggregate(aggregate) = &mut node {
        // Counting a column that is never NULL counts rows, and then the column need not be carried
        // at all.
        for call in aggregate.calls.iter_mut().map(|named| &mut named.call) {
            let counts_rows = call.function == AggregateFunction::Count && !call.distinct;
            let is_present =
                |argument: &Expr| !argument.is_nullable(&|column| nullable.contains(column));
            if counts_rows
                && call.arguments.iter().all(is_present)
                && !call.arguments.iter().all(Expr::is_constant)
            {
                call.arguments = vec![Expr::literal(Value::Int(1), DataType::Int)];
                changed = true;
            }
        }
        changed |= merge_equal_calls(aggregate);
    }
    changed.then(|| plan.rebuilt(node, plan.inputs.clone()))
}

/// Folding can make two calls the same, and then one accumulator serves both.
fn merge_equal_calls(aggregate: &mut Aggregate) -> bool {
    let (mut kept, mut merged): (Vec<NamedCall>, Vec<Named>) = Default::default();
    for named in aggregate.calls.drain(..) {
        match kept.iter().find(|earlier| earlier.call == named.call) {
            Some(earlier) => merged.push(Named {
                expr: earlier.column.expr(),
                column: named.column,
            }),
            None => kept.push(named),
        }
    }
    aggregate.calls = kept;
    aggregate
        .results
        .iter_mut()
        .for_each(|item| item.expr = item.expr.inline(&merged));
    !merged.is_empty()
}

fn is_truth(expr: &Expr, truth: bool) -> bool {
    expr.as_literal() == Some(&Value::Bool(truth))
}

fn fold(original: &Expr, nullable: &[Attribute], context: &mut RuleContext) -> Expr {
    let mut expr = original.with_args(
        original
            .args
            .iter()
            .map(|arg| fold(arg, nullable, context))
            .collect(),
    );
    let truth = |value: bool| Expr::literal(Value::Bool(value), DataType::Boolean);
    match &expr.op {
        ExprOp::Column(_) | ExprOp::Literal(_) => expr,
        // A failure is left in place: it only counts if some row reaches it.
        _ if expr.is_constant()
            && let Ok(value) = Evaluator::constant(context.dialect, &expr) =>
        {
            let folded = Expr::literal(value, expr.data_type);
            if !matches!(expr.op, ExprOp::Cast(_)) {
                context.because(RewriteReason::Folded {
                    from: expr,
                    to: folded.clone(),
                });
            }
            folded
        }
        ExprOp::Cast(_) if expr.args[0].data_type == expr.data_type => expr.args.remove(0),
        _ if expr.passes_null_on()
            && expr
                .args
                .iter()
                .any(|arg| arg.as_literal() == Some(&Value::Null)) =>
        {
            Expr::literal(Value::Null, expr.data_type)
        }
        ExprOp::Case
            if let Some(test @ (Value::Null | Value::Bool(_))) = expr.args[0].as_literal()
                && expr.args.len() > 1 =>
        {
            match (test, &expr.args[2..]) {
                (Value::Bool(true), _) => expr.args.remove(1),
                (_, []) => Expr::literal(Value::Null, expr.data_type),
                (_, [otherwise]) => otherwise.clone(),
                (_, rest) => expr.with_args(rest.to_vec()),
            }
        }
        // Spark makes a NOT IN of `(x IN (SELECT ...)) = false`, so that a NULL in the subquery
        // keeps it from being true.
        ExprOp::Compare(Comparison::Equal)
            if context.dialect.is_spark()
                && let Some(Value::Bool(wanted)) = expr.args.iter().find_map(Expr::as_literal)
                && let Some(test) = expr
                    .args
                    .iter()
                    .find(|arg| matches!(arg.op, ExprOp::Subquery(_, SubqueryKind::In))) =>
        {
            if *wanted {
                test.clone()
            } else {
                Expr::predicate(ExprOp::Not, vec![test.clone()])
            }
        }
        ExprOp::Coalesce if !expr.args[0].is_nullable(&|column| nullable.contains(column)) => {
            expr.args.remove(0)
        }
        ExprOp::Compare(comparison)
            if expr.args[0] == expr.args[1]
                && !expr.is_nullable(&|column| nullable.contains(column)) =>
        {
            truth(!matches!(
                comparison,
                Comparison::Less | Comparison::Greater
            ))
        }
        ExprOp::IsNull | ExprOp::IsNotNull
            if !expr.args[0].is_nullable(&|column| nullable.contains(column)) =>
        {
            truth(expr.op == ExprOp::IsNotNull)
        }
        ExprOp::And | ExprOp::Or => {
            let decisive = expr.op == ExprOp::Or;
            expr.args.retain(|arg| !is_truth(arg, !decisive));
            match expr.args.len() {
                _ if expr.args.iter().any(|arg| is_truth(arg, decisive)) => truth(decisive),
                0 => truth(!decisive),
                1 => expr.args.remove(0),
                _ => expr,
            }
        }
        _ => expr,
    }
}
