//! Holds text to the length of a sink's CHAR or VARCHAR column, whatever the text's own type
//! promises.
//!
//! A query cannot call these functions. The planner puts them before a sink, where they stand for
//! Flink's `ConstraintEnforcer`, as `table.exec.sink.type-length-enforcer` asks.

use super::strings::{cut, cut_or_pad};
use crate::base::error::{Class, Result};
use crate::data::{DataType, Length, Value};
use crate::expr::functions::characters::length;
use crate::expr::functions::definition::{Function, in_flink};
use crate::expr::functions::invocation::Invocation;
use crate::expr::functions::results::text;
use crate::expr::functions::signature::never_resolved;
use crate::expr::{Attribute, Expr, ExprOp};

static TRIM_OR_PAD: Function = in_flink("trim_or_pad", 4..=4).strict(never_resolved, trim_or_pad);
static CHECK_LENGTH: Function =
    in_flink("check_length", 4..=4).strict(never_resolved, check_length);

/// The positions of the arguments of both functions.
const TEXT: usize = 0;
const DECLARED_LENGTH: usize = 1;
const IS_CHAR: usize = 2;
const COLUMN_NAME: usize = 3;

/// The expression for `column`, cut or padded to `length`.
pub fn trimmed_or_padded(column: &Attribute, length: Length) -> Expr {
    call_of(&TRIM_OR_PAD, column, length)
}

/// The expression for `column` that fails the job if a value does not fit `length`.
pub fn checked_for_length(column: &Attribute, length: Length) -> Expr {
    call_of(&CHECK_LENGTH, column, length)
}

fn call_of(function: &'static Function, column: &Attribute, length: Length) -> Expr {
    let is_char = matches!(length, Length::Exactly(_));
    let args = vec![
        column.expr(),
        Expr::literal(Value::Int(length.max_chars().into()), DataType::Int),
        Expr::literal(Value::Bool(is_char), DataType::Boolean),
        Expr::literal(Value::Text(column.name.as_ref().into()), DataType::String),
    ];
    Expr::new(ExprOp::Function(function), args, DataType::String)
}

fn trim_or_pad(call: &Invocation<'_>) -> Result<Value> {
    let value = call.text(TEXT);
    let declared = call.int(DECLARED_LENGTH);
    if call.arg(IS_CHAR).is_true() {
        cut_or_pad(value, declared)
    } else {
        cut(value, declared)
    }
}

fn check_length(call: &Invocation<'_>) -> Result<Value> {
    let found = length(call.text(TEXT));
    let declared = call.int(DECLARED_LENGTH);
    let is_char = call.arg(IS_CHAR).is_true();
    let fits = if is_char {
        found == declared
    } else {
        found <= declared
    };
    if fits {
        return text(call.text(TEXT));
    }
    let column = call.text(COLUMN_NAME);
    let type_name = if is_char { "CHAR" } else { "VARCHAR" };
    Err(Class::WeirJobFailed.error(format!(
        "The sink's column `{column}` is a {type_name}({declared}), and a row has text of length \
         {found} in it. To cut or pad such text, set `table.exec.sink.type-length-enforcer` to \
         TRIM_PAD."
    )))
}
