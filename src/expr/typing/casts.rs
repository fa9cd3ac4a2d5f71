//! Types the conversions that a query asks for itself. These may go between types that coercion
//! would never join, such as from BOOLEAN to INT.

use super::errors::mismatch;
use crate::base::error::{Class, Error, Result};
use crate::data::{Cell, DataType, Dialect};
use crate::expr::{CastMode, Expr, ExprOp, cast};

/// A cast of `expr`, if the dialect allows one between these types.
pub fn explicit_cast(dialect: Dialect, expr: Expr, to: DataType, mode: CastMode) -> Result<Expr> {
    // TRY_CAST allows only what ANSI mode does.
    let rules = if mode == CastMode::Try {
        dialect.with_ansi()
    } else {
        dialect
    };
    if cast::is_allowed(rules, expr.data_type, to) {
        return Ok(Expr::new(ExprOp::Cast(mode), vec![expr], to));
    }
    if dialect.is_non_ansi_spark() && expr.data_type.is_integer() && to == DataType::Binary {
        return Err(Error::unsupported("casts of integers to BINARY"));
    }
    let what = format!("A cast to {}", dialect.sql_type(to));
    Err(mismatch(dialect, &what, &[expr]))
}

/// The literal of a timestamp whose text names its time zone.
pub fn zoned_timestamp(dialect: Dialect, text: &str) -> Result<Expr> {
    let instant = DataType::TimestampLtz(6);
    match cast::value(dialect, Cell::Text(text), DataType::String, instant) {
        Ok(value) => Ok(Expr::literal(value, instant)),
        Err(error) if error.class == Class::CastInvalidInput => {
            Err(Class::InvalidTypedLiteral.error(error.into_message()))
        }
        Err(error) => Err(error),
    }
}
