//! How Spark compares a column of the type CHAR(n).
//!
//! Such a column holds every value padded with spaces to n characters. So that `code = 'ab'` still
//! finds its row, Spark pads the shorter side of the comparison too. It does so only where a plain
//! column meets a constant or another such column: any expression over the column is an ordinary
//! string. The counterpart is Spark's rule `ApplyCharTypePadding`.

use std::rc::Rc;

use super::{Evaluator, Expr, Naming, functions};
use crate::base::error::Result;
use crate::data::{DataType, Dialect, Length, Value};

/// The operands of a comparison, padded to one length if Spark would pad them.
pub fn for_comparison(dialect: Dialect, operands: Vec<Expr>) -> Result<Vec<Expr>> {
    let has_char_column = operands
        .iter()
        .any(|operand| declared_length(operand).is_some());
    if !dialect.is_spark() || !has_char_column {
        return Ok(operands);
    }
    let mut lengths = Vec::new();
    for operand in &operands {
        match declared_length(operand).or_else(|| constant_length(dialect, operand)) {
            Some(length) => lengths.push(length),
            None => return Ok(operands),
        }
    }
    let longest = lengths.iter().copied().max().unwrap_or(0);
    let mut padded = Vec::new();
    for (operand, length) in operands.into_iter().zip(lengths) {
        if length < longest {
            padded.push(pad(dialect, operand, longest)?);
        } else {
            padded.push(operand);
        }
    }
    Ok(padded)
}

/// Like [`for_comparison`], for the value and the list of an IN. The list has to be all constant
/// strings, so one bare NULL stops the padding.
pub fn for_membership(dialect: Dialect, operands: Vec<Expr>) -> Result<Vec<Expr>> {
    if operands[1..].iter().all(Expr::is_constant) {
        for_comparison(dialect, operands)
    } else {
        Ok(operands)
    }
}

/// The n of a plain column of the type CHAR(n).
fn declared_length(expr: &Expr) -> Option<u32> {
    match expr.as_column()?.length {
        Length::Exactly(characters) => Some(characters),
        Length::AtMost(_) | Length::Any => None,
    }
}

/// The number of characters in a constant string, where a NULL has none.
fn constant_length(dialect: Dialect, expr: &Expr) -> Option<u32> {
    if !expr.is_constant() || expr.data_type != DataType::String {
        return None;
    }
    match Evaluator::constant(dialect, expr).ok()? {
        Value::Text(text) => Some(text.chars().count() as u32),
        _ => Some(0),
    }
}

/// Wraps `operand` in `rpad`, under its old name, so that the padding does not show in the name of
/// a column that is the comparison.
fn pad(dialect: Dialect, operand: Expr, characters: u32) -> Result<Expr> {
    let name = Naming::for_names(dialect).expr(&operand);
    let characters = Expr::literal(Value::Int(characters.into()), DataType::Int);
    let mut padded = functions::resolve(dialect, "rpad", vec![operand, characters])?;
    padded.call_name = Some(Rc::new(name));
    Ok(padded)
}
