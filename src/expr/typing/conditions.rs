//! Types conditions, and the expressions that choose a value by them: CASE and COALESCE. All the
//! values that such an expression may choose are cast to one type.

use super::coercion::{unify, unify_widely};
use super::errors::{refuse_bare_null, type_with_article};
use crate::base::error::{Class, Result};
use crate::data::{DataType, Dialect};
use crate::expr::expression::case_arms;
use crate::expr::{Expr, ExprOp};

/// Checks that `expr` is a condition. `what` names the clause or operator that needs one.
pub fn boolean(dialect: Dialect, what: &str, expr: Expr) -> Result<Expr> {
    if matches!(expr.data_type, DataType::Boolean | DataType::Null) {
        return Ok(expr.cast(DataType::Boolean));
    }
    let given = type_with_article(dialect, expr.data_type);
    let message = format!("{what} needs a condition, and this is {given}.");
    Err(Class::DatatypeMismatch.error(message).at(expr.span))
}

/// Types a CASE. `args` holds pairs of a condition and a result, then the ELSE if the count is odd.
pub fn case(dialect: Dialect, args: Vec<Expr>) -> Result<Expr> {
    let results = case_arms(&args).map(|arm| arm.result.clone()).collect();
    let results = unify(dialect, "CASE", results)?;
    refuse_bare_null(dialect, &results[0])?;
    let data_type = results[0].data_type;

    let mut typed = Vec::new();
    for (arm, result) in case_arms(&args).zip(results) {
        if let Some(condition) = arm.condition {
            typed.push(boolean(dialect, "WHEN", condition.clone())?);
        }
        typed.push(result);
    }
    Ok(Expr::new(ExprOp::Case, typed, data_type))
}

pub fn coalesce(dialect: Dialect, args: Vec<Expr>) -> Result<Expr> {
    let args = unify_widely(dialect, "COALESCE", args)?;
    refuse_bare_null(dialect, &args[0])?;
    let data_type = args[0].data_type;
    Ok(Expr::new(ExprOp::Coalesce, args, data_type))
}
