//! Functions that fail the query on purpose.
//!
//! `assert_true(c)` becomes `CASE WHEN c THEN NULL ELSE raise_error(...) END`. A CASE evaluates its
//! ELSE only for the rows that reach it, so the error is raised only if some row fails the test.

use super::definition::{Function, in_spark};
use super::invocation::Invocation;
use super::resolve::resolve;
use super::signature::takes;
use crate::base::error::{Class, Result};
use crate::data::{Cell, DataType, Dialect, Value};
use crate::expr::{Expr, Naming, typing};

pub static FUNCTIONS: &[Function] = &[
    in_spark("assert_true", 1..=2)
        .help("NULL if the condition is true; else fails.")
        .rewrite(assert_true),
    in_spark("raise_error", 1..=1)
        .help("Fails the query with this message.")
        .lenient(takes!(String => Null), raise_error)
        .nullable(),
];

fn assert_true(dialect: Dialect, mut args: Vec<Expr>) -> Result<Expr> {
    let condition = typing::boolean(dialect, "`assert_true`", args.remove(0))?;
    let message = args.pop().unwrap_or_else(|| {
        let message = format!("'{}' is not true!", Naming::plain(dialect).expr(&condition));
        Expr::literal(Value::Text(message.into()), DataType::String)
    });
    let success = Expr::literal(Value::Null, DataType::Null);
    let failure = resolve(dialect, "raise_error", vec![message])?;
    typing::case(dialect, vec![condition, success, failure])
}

fn raise_error(call: &Invocation<'_>) -> Result<Value> {
    let message = match call.arg(0) {
        Cell::Text(message) => message,
        _ => "NULL",
    };
    Err(Class::UserRaisedException.error(message))
}
