//! Functions that test their arguments, or choose between them.
//!
//! Most are rewritten to a CASE or a COALESCE. That makes them as lazy as those are:
//! `if(n = 0, 0, 10 / n)` never divides by zero, where a kernel would get all three arguments
//! already evaluated.

use super::definition::{Function, ResultLength, in_both, in_flink, in_spark};
use super::encodings;
use super::invocation::Invocation;
use super::signature::{TypedCall, fixed, takes, uncast};
use crate::base::error::Result;
use crate::data::{Cell, DataType, Dialect, Value};
use crate::expr::{Comparison, Expr, ExprOp, typing};

pub static FUNCTIONS: &[Function] = &[
    in_both("coalesce", 1..=usize::MAX)
        .help("The first argument that is not NULL.")
        .rewrite(typing::coalesce),
    in_spark("decode", 2..=usize::MAX)
        .help(
            "Bytes as text by a character set; or a value, then pairs of a match and a result, \
             then a default.",
        )
        .rewrite(decode),
    in_spark("equal_null", 2..=2)
        .help("The same as `<=>`.")
        .rewrite(equal_null),
    in_spark("greatest", 2..=usize::MAX)
        .help("The largest, skipping NULLs.")
        .lenient(of_common_type, greatest)
        .commutative()
        .result_length(ResultLength::OneOfArguments { from: 0 }),
    in_flink("greatest", 1..=usize::MAX)
        .help("The largest, or NULL if any is.")
        .strict(of_common_type, greatest)
        .commutative()
        .result_length(ResultLength::OneOfArguments { from: 0 }),
    in_both("if", 3..=3)
        .help("The second argument if the first is true, else the third.")
        .rewrite(if_then_else),
    in_both("ifnull", 2..=2)
        .help("The first argument, or the second if that is NULL.")
        .rewrite(typing::coalesce),
    in_spark("isnan", 1..=1)
        .help("Whether it is NaN; false for NULL.")
        .lenient(takes!(Double => Boolean), is_nan),
    in_spark("isnotnull", 1..=1)
        .help("The same as `IS NOT NULL`.")
        .rewrite(|_, args| Ok(Expr::predicate(ExprOp::IsNotNull, args))),
    in_spark("isnull", 1..=1)
        .help("The same as `IS NULL`.")
        .rewrite(|_, args| Ok(Expr::predicate(ExprOp::IsNull, args))),
    in_spark("least", 2..=usize::MAX)
        .help("The smallest, skipping NULLs.")
        .lenient(of_common_type, least)
        .commutative()
        .result_length(ResultLength::OneOfArguments { from: 0 }),
    in_flink("least", 1..=usize::MAX)
        .help("The smallest, or NULL if any is.")
        .strict(of_common_type, least)
        .commutative()
        .result_length(ResultLength::OneOfArguments { from: 0 }),
    in_spark("nanvl", 2..=2)
        .help("The first number, or the second if that is NaN.")
        .lenient(two_floats, nanvl),
    in_both("nullif", 2..=2)
        .help("NULL if the two are equal, else the first.")
        .rewrite(null_if),
    in_spark("nullifzero", 1..=1)
        .help("NULL for zero.")
        .rewrite(null_if_zero),
    in_spark("nvl", 2..=2)
        .help("The same as `ifnull`.")
        .rewrite(typing::coalesce),
    in_spark("nvl2", 3..=3)
        .help("The second argument, or the third if the first is NULL.")
        .rewrite(nvl2),
    in_spark("zeroifnull", 1..=1)
        .help("Zero for NULL.")
        .rewrite(zero_if_null),
];

fn if_then_else(dialect: Dialect, args: Vec<Expr>) -> Result<Expr> {
    for arg in &args {
        typing::refuse_bare_null(dialect, arg)?;
    }
    typing::case(dialect, args)
}

/// `CASE WHEN a IS NOT NULL THEN b ELSE c END`.
fn nvl2(dialect: Dialect, mut args: Vec<Expr>) -> Result<Expr> {
    args[0] = Expr::predicate(ExprOp::IsNotNull, vec![args[0].clone()]);
    typing::case(dialect, args)
}

/// `CASE WHEN a = b THEN NULL ELSE a END`.
fn null_if(dialect: Dialect, mut args: Vec<Expr>) -> Result<Expr> {
    let value = args.remove(0).shared();
    let is_equal = typing::compare(dialect, Comparison::Equal, value.clone(), args.remove(0))?;
    let null = Expr::literal(Value::Null, value.data_type);
    typing::case(dialect, vec![is_equal, null, value])
}

fn null_if_zero(dialect: Dialect, mut args: Vec<Expr>) -> Result<Expr> {
    args.push(Expr::literal(Value::Int(0), DataType::Int));
    null_if(dialect, args)
}

fn zero_if_null(dialect: Dialect, mut args: Vec<Expr>) -> Result<Expr> {
    args.push(Expr::literal(Value::Int(0), DataType::Int));
    typing::coalesce(dialect, args)
}

fn equal_null(dialect: Dialect, mut args: Vec<Expr>) -> Result<Expr> {
    let left = args.remove(0);
    let right = args.remove(0);
    typing::compare(dialect, Comparison::NullSafeEqual, left, right)
}

/// Two functions share this name. With two arguments it decodes bytes. With more it is a CASE over
/// the first, in which NULL matches NULL.
fn decode(dialect: Dialect, mut args: Vec<Expr>) -> Result<Expr> {
    if args.len() == 2 {
        return encodings::DECODE.typed(dialect, args);
    }
    let value = args.remove(0);
    for arm in args.chunks_exact_mut(2) {
        arm[0] = equal_null(dialect, vec![value.clone(), arm[0].clone()])?;
    }
    let lacks_default = args.len().is_multiple_of(2);
    if lacks_default {
        args.push(Expr::literal(Value::Null, DataType::String));
    }
    typing::case(dialect, args)
}

/// The arguments of GREATEST or LEAST, and its result, all have one type.
fn of_common_type(dialect: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    // Here Spark converts neither from strings nor to them.
    let has_string = args.iter().any(|arg| arg.data_type == DataType::String);
    let has_other = args
        .iter()
        .any(|arg| !matches!(arg.data_type, DataType::String | DataType::Null));
    if dialect.is_spark() && has_string && has_other {
        return None;
    }
    let args = typing::unify_widely(dialect, "", args).ok()?;
    let common = args[0].data_type;
    uncast(args, common)
}

fn greatest(call: &Invocation<'_>) -> Result<Value> {
    Ok(non_null_values(call).max().unwrap_or(Value::Null))
}

fn least(call: &Invocation<'_>) -> Result<Value> {
    Ok(non_null_values(call).min().unwrap_or(Value::Null))
}

fn non_null_values(call: &Invocation<'_>) -> impl Iterator<Item = Value> {
    call.cells()
        .filter(|cell| !cell.is_null())
        .map(Cell::to_value)
}

/// Two FLOATs stay FLOATs. Anything else becomes a DOUBLE.
fn two_floats(_: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    let common = match (args[0].data_type, args[1].data_type) {
        (DataType::Float, DataType::Float | DataType::Null) => DataType::Float,
        _ => DataType::Double,
    };
    fixed(args, &[common], common)
}

fn is_nan(call: &Invocation<'_>) -> Result<Value> {
    Ok(Value::Bool(holds_nan(call.arg(0))))
}

fn nanvl(call: &Invocation<'_>) -> Result<Value> {
    let first = call.arg(0);
    let chosen = if holds_nan(first) { call.arg(1) } else { first };
    Ok(chosen.to_value())
}

fn holds_nan(cell: Cell<'_>) -> bool {
    matches!(cell, Cell::Float(value) if value.is_nan())
}
