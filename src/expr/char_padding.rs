//! How Spark compares a column of the type CHAR(n).
//!
//! Such a column holds every value padded with spaces to n characters. So that `code = 'ab'` still
//! finds its row, Spark pads the shorter side of the comparison too. It does so only where a plain
//! column meets a constant or another such column: any expression over the column is an ordinary
//! string.

use std::rc::Rc;

use super::{Evaluator, Expr, Naming, functions};
use crate::base::error::Result;
use crate::data::{DataType, Dialect, Length, Value};

/// The operands of a comparison, padded to one length if Spark would pad them.
pub fn for_comparison(dialect: Dialect, operands: Vec<Expr>) -> Result<Vec<Expr>> {
    if !dialect.is_spark()
        || operands
            .iter()
            .all(|operand| declared_length(operand).is_none())
    {
        return Ok(operands);
    }
    let length =
        |operand: &Expr| declared_length(operand).or_else(|| constant_length(dialect, operand));
    let Some(lengths) = operands.iter().map(length).collect::<Option<Vec<u32>>>() else {
        return Ok(operands);
    };
    let longest = lengths.iter().copied().max().unwrap_or(0);
    let pad = |(operand, length)| {
        if length < longest {
            padded(dialect, operand, longest)
        } else {
            Ok(operand)
        }
    };
    operands.into_iter().zip(lengths).map(pad).collect()
}

/// The same for the value and the list of an IN. The list has to be all constant strings, so one
/// bare NULL stops the padding.
pub fn for_membership(dialect: Dialect, operands: Vec<Expr>) -> Result<Vec<Expr>> {
    if operands[1..].iter().all(Expr::is_constant) {
        for_comparison(dialect, operands)
    } else {
        Ok(operands)
    }
}

fn declared_length(expr: &Expr) -> Option<u32> {
    match expr.as_column()?.length {
        Length::Exactly(characters) => Some(characters),
        Length::AtMost(_) | Length::Any => None,
    }
}

fn constant_length(dialect: Dialect, expr: &Expr) -> Option<u32> {
    if !expr.is_constant() || expr.data_type != DataType::String {
        return None;
    }
    match Evaluator::constant(dialect, expr).ok()? {
        Value::Text(text) => Some(text.chars().count() as u32),
        _ => Some(0),
    }
}

/// The padding does not show in the name of a column that is the comparison.
fn padded(dialect: Dialect, operand: Expr, characters: u32) -> Result<Expr> {
    let call_name = Some(Rc::new(Naming::for_names(dialect).expr(&operand)));
    let characters = Expr::literal(Value::Int(characters.into()), DataType::Int);
    Ok(Expr {
        call_name,
        ..functions::resolve(dialect, "rpad", vec![operand, characters])?
    })
}
