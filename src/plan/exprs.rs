//! Shorthands for the small expressions that planning builds and tests for again and again.
//!
//! None of them casts anything: their operands must already have the right types.

use crate::data::{DataType, Dialect, Value};
use crate::expr::{Attribute, Comparison, Evaluator, Expr, ExprOp, NamedExpr};

pub fn boolean(value: bool) -> Expr {
    Expr::literal(Value::Bool(value), DataType::Boolean)
}

pub fn null(data_type: DataType) -> Expr {
    Expr::literal(Value::Null, data_type)
}

pub fn not(condition: Expr) -> Expr {
    Expr::predicate(ExprOp::Not, vec![condition])
}

pub fn is_null(operand: Expr) -> Expr {
    Expr::predicate(ExprOp::IsNull, vec![operand])
}

pub fn compare(left: Expr, comparison: Comparison, right: Expr) -> Expr {
    Expr::predicate(ExprOp::Compare(comparison), vec![left, right])
}

/// The item `expr AS column`.
pub fn define(column: &Attribute, expr: Expr) -> NamedExpr {
    NamedExpr {
        expr,
        column: column.clone(),
    }
}

/// Definitions for [`Expr::inline`] that replace each column of `from` by the column of `to` at the
/// same position.
pub fn renaming(from: &[Attribute], to: &[Attribute]) -> Vec<NamedExpr> {
    from.iter()
        .zip(to)
        .map(|(old, new)| define(old, new.expr()))
        .collect()
}

/// The same items, with `definitions` inlined into the expression of each.
pub fn inline_into(items: &[NamedExpr], definitions: &[NamedExpr]) -> Vec<NamedExpr> {
    items
        .iter()
        .map(|item| define(&item.column, item.expr.inline(definitions)))
        .collect()
}

/// Replaces the parts of `expr` that `items` compute by the columns that hold them. This is the
/// inverse of [`Expr::inline`].
pub fn in_terms_of(expr: &Expr, items: &[NamedExpr]) -> Expr {
    expr.rewrite(&mut |part| {
        let item = items
            .iter()
            .find(|item| item.expr == *part && !part.is_constant())?;
        Some(item.column.expr())
    })
}

/// `expr` with `new` wherever `old` occurs in it.
pub fn replace(expr: &Expr, old: &Expr, new: &Expr) -> Expr {
    expr.rewrite(&mut |part| (part == old).then(|| new.clone()))
}

pub fn reads_no_column(expr: &Expr) -> bool {
    expr.reads_only(&[])
}

/// Whether `expr` reads at least one of `columns`, and no other column.
pub fn is_about(expr: &Expr, columns: &[Attribute]) -> bool {
    !reads_no_column(expr) && expr.reads_only(columns)
}

/// Whether `expr` can be NULL, if only the `nullable` columns can.
pub fn can_be_null(expr: &Expr, nullable: &[Attribute]) -> bool {
    expr.is_nullable(&|column| nullable.contains(column))
}

/// Whether `condition` is the literal FALSE or NULL.
pub fn is_false_or_null(condition: &Expr) -> bool {
    condition
        .as_literal()
        .is_some_and(|value| !value.cell().is_true())
}

/// The value of `expr`, if it is the same for every row and computing it does not fail.
pub fn constant_value(dialect: Dialect, expr: &Expr) -> Option<Value> {
    if !expr.is_constant() {
        return None;
    }
    Evaluator::constant(dialect, expr).ok()
}

/// Whether `condition` is a constant that evaluates to FALSE or NULL.
pub fn is_never_true(dialect: Dialect, condition: &Expr) -> bool {
    constant_value(dialect, condition).is_some_and(|value| !value.cell().is_true())
}

/// Splits `a OR b OR c` into its alternatives, and each of those into its conjuncts.
pub fn alternatives(condition: &Expr) -> Vec<Vec<Expr>> {
    match condition.op {
        ExprOp::Or => condition.args.iter().flat_map(alternatives).collect(),
        _ => vec![condition.conjuncts()],
    }
}

/// Appends `item` unless the list holds it already. Order shapes plans, so these lists are no sets.
pub fn push_unique<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

/// Appends `condition` unless the list holds it already, perhaps mirrored, as `b > a` for `a < b`.
pub fn push_condition(conditions: &mut Vec<Expr>, condition: Expr) {
    if !condition.is_among(conditions) {
        conditions.push(condition);
    }
}
