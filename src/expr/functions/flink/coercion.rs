//! Which casts of a function's arguments Flink makes unasked.
//!
//! Signatures are shared, and cast as freely as Spark does, where `upper(12)` is `'12'`. Flink
//! widens a number or a time for a function, but never turns text into anything else or back. So in
//! Flink the casts that a signature has made are checked afterwards.

use crate::base::error::Result;
use crate::data::{DataType, Dialect};
use crate::expr::functions::definition::{FlinkCoercion, Function};
use crate::expr::{Expr, typing};

/// Fails unless Flink would cast each of the `given` arguments to the type that it has in `typed`.
pub fn check(dialect: Dialect, function: &Function, given: &[Expr], typed: &[Expr]) -> Result<()> {
    let coercion = function.flink_coercion;
    if coercion == FlinkCoercion::Unchecked {
        return Ok(());
    }
    if coercion != FlinkCoercion::TypesBareNull {
        for arg in given {
            typing::refuse_bare_null(dialect, arg)?;
        }
    }
    for (before, after) in given.iter().zip(typed) {
        if !converts(before.data_type, after.data_type, coercion) {
            let what = format!("`{}`", function.name);
            return Err(typing::mismatch(dialect, &what, given));
        }
    }
    Ok(())
}

fn converts(from: DataType, to: DataType, coercion: FlinkCoercion) -> bool {
    match (from, to) {
        _ if from == to => true,
        (DataType::Null, _) => true,
        (DataType::BigInt, DataType::Int) => coercion == FlinkCoercion::NarrowsBigInt,
        _ if to.is_integer() => from.is_integer(),
        _ if to.is_numeric() => from.is_numeric(),
        _ => to.is_datetime() && from != DataType::String,
    }
}
