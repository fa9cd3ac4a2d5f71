//! Holds text to the length of a sink's CHAR or VARCHAR column, whatever the text's own type
//! promises.
//!
//! A query cannot call these functions. They stand for Flink's `ConstraintEnforcer`.

use super::strings::fit;
use crate::base::error::{Class, Result};
use crate::data::{DataType, Length, Value};
use crate::expr::functions::Body::Strict;
use crate::expr::functions::call::Arguments;
use crate::expr::functions::strings::length;
use crate::expr::functions::{Function, text};
use crate::expr::{Attribute, Expr, ExprOp};

/// Both take the text, the column's length, whether the column is a CHAR, and the column's name.
static TRIM_OR_PAD: Function =
    Function::flink("trim_or_pad", 4..=4, "", Strict(|_, _| None, trim_or_pad));
static CHECK_LENGTH: Function =
    Function::flink("check_length", 4..=4, "", Strict(|_, _| None, check_length));

/// `column`, cut or padded to `length`.
pub fn trimmed_or_padded(column: &Attribute, length: Length) -> Expr {
    call_of(&TRIM_OR_PAD, column, length)
}

/// `column`, which fails the job if a value does not fit `length`.
pub fn checked_for_length(column: &Attribute, length: Length) -> Expr {
    call_of(&CHECK_LENGTH, column, length)
}

fn call_of(function: &'static Function, column: &Attribute, length: Length) -> Expr {
    let args = vec![
        column.expr(),
        Expr::literal(Value::Int(length.most().into()), DataType::Int),
        Expr::literal(
            Value::Bool(matches!(length, Length::Exactly(_))),
            DataType::Boolean,
        ),
        Expr::literal(Value::Text(column.name.as_ref().into()), DataType::String),
    ];
    Expr::new(ExprOp::Function(function), args, DataType::String)
}

fn trim_or_pad(call: &Arguments<'_>) -> Result<Value> {
    fit(
        call.text(0),
        call.int(1),
        if call.arg(2).is_true() { " " } else { "" },
    )
}

fn check_length(call: &Arguments<'_>) -> Result<Value> {
    let found = length(call.text(0));
    let declared = call.int(1);
    let is_char = call.arg(2).is_true();
    if found == declared || (found < declared && !is_char) {
        return text(call.text(0));
    }
    Err(Class::WeirJobFailed.error(format!(
        "The sink's column `{}` is a {}({declared}), and a row has text of length {found} in it. \
         To cut or pad such text, set `table.exec.sink.type-length-enforcer` to TRIM_PAD.",
        call.text(3),
        if is_char { "CHAR" } else { "VARCHAR" },
    )))
}
