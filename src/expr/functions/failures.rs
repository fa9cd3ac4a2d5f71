//! Functions that fail the query on purpose.

use super::Body::{self, Lenient, Rewrite};
use super::call::Arguments;
use super::{Function, resolve};
use crate::base::error::{Class, Result};
use crate::data::{Cell, DataType, Dialect, Value};
use crate::expr::{Expr, Naming, typing};

const RAISE: Body = Lenient(takes!(String => Null), raise);

pub static FUNCTIONS: &[Function] = &[
    Function::spark(
        "assert_true",
        1..=2,
        "NULL if the condition is true; else fails.",
        Rewrite(assertion),
    ),
    Function::spark(
        "raise_error",
        1..=1,
        "Fails the query with this message.",
        RAISE,
    )
    .making_nulls(),
];

fn raise(call: &Arguments<'_>) -> Result<Value> {
    Err(
        Class::UserRaisedException.error(if let Cell::Text(message) = call.arg(0) {
            message
        } else {
            "NULL"
        }),
    )
}

fn assertion(dialect: Dialect, mut args: Vec<Expr>) -> Result<Expr> {
    let condition = typing::boolean(dialect, "`assert_true`", args.remove(0))?;
    let message = args.pop().unwrap_or_else(|| {
        let message = format!("'{}' is not true!", Naming::plain(dialect).expr(&condition));
        Expr::literal(Value::Text(message.into()), DataType::String)
    });
    let failure = resolve(dialect, "raise_error", vec![message])?;
    typing::case(
        dialect,
        vec![
            condition,
            Expr::literal(Value::Null, DataType::Null),
            failure,
        ],
    )
}
