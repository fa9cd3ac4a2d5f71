//! Functions that choose between their arguments. Those that are short for a CASE or a COALESCE are
//! as lazy.

use super::Body::{self, Lenient, Rewrite, Strict};
use super::call::Arguments;
use super::{Function, Typed, encodings, fixed};
use crate::base::error::Result;
use crate::data::{Cell, DataType, Dialect, Value};
use crate::expr::{Comparison, Expr, ExprOp, typing};

const COALESCE: Body = Rewrite(typing::coalesce);

pub static FUNCTIONS: &[Function] = &[
    Function::new(
        "coalesce",
        1..=usize::MAX,
        "The first argument that is not NULL.",
        COALESCE,
    ),
    Function::spark(
        "decode",
        2..=usize::MAX,
        "Bytes as text by a character set; or a value, then pairs of a match and a result, then a \
         default.",
        Rewrite(decode),
    ),
    Function::spark(
        "equal_null",
        2..=2,
        "The same as `<=>`.",
        Rewrite(equal_or_both_null),
    ),
    Function::spark(
        "greatest",
        2..=usize::MAX,
        "The largest, skipping NULLs.",
        Lenient(alike, greatest),
    ),
    Function::flink(
        "greatest",
        1..=usize::MAX,
        "The largest, or NULL if any is.",
        Strict(alike, greatest),
    ),
    Function::new(
        "if",
        3..=3,
        "The second argument if the first is true, else the third.",
        Rewrite(choose),
    ),
    Function::new(
        "ifnull",
        2..=2,
        "The first argument, or the second if that is NULL.",
        COALESCE,
    ),
    Function::spark(
        "isnan",
        1..=1,
        "Whether it is NaN; false for NULL.",
        Lenient(takes!(Double => Boolean), is_nan),
    ),
    Function::spark(
        "isnotnull",
        1..=1,
        "The same as `IS NOT NULL`.",
        Rewrite(|_, args| Ok(is_not_null(args))),
    ),
    Function::spark(
        "isnull",
        1..=1,
        "The same as `IS NULL`.",
        Rewrite(|_, args| Ok(Expr::predicate(ExprOp::IsNull, args))),
    ),
    Function::spark(
        "least",
        2..=usize::MAX,
        "The smallest, skipping NULLs.",
        Lenient(alike, least),
    ),
    Function::flink(
        "least",
        1..=usize::MAX,
        "The smallest, or NULL if any is.",
        Strict(alike, least),
    ),
    Function::spark(
        "nanvl",
        2..=2,
        "The first number, or the second if that is NaN.",
        Lenient(floats, unless_nan),
    ),
    Function::new(
        "nullif",
        2..=2,
        "NULL if the two are equal, else the first.",
        Rewrite(null_if),
    ),
    Function::spark(
        "nullifzero",
        1..=1,
        "NULL for zero.",
        Rewrite(|dialect, args| null_if(dialect, and_zero(args))),
    ),
    Function::spark("nvl", 2..=2, "The same as `ifnull`.", COALESCE),
    Function::spark(
        "nvl2",
        3..=3,
        "The second argument, or the third if the first is NULL.",
        Rewrite(by_presence),
    ),
    Function::spark("zeroifnull", 1..=1, "Zero for NULL.", Rewrite(zero_if_null)),
];

fn choose(dialect: Dialect, args: Vec<Expr>) -> Result<Expr> {
    args.iter()
        .try_for_each(|arg| typing::refuse_bare_null(dialect, arg))?;
    typing::case(dialect, args)
}

fn alike(dialect: Dialect, args: Vec<Expr>) -> Typed {
    // Here Spark converts neither from strings nor to them.
    let has = |is_kind: fn(DataType) -> bool| args.iter().any(|arg| is_kind(arg.data_type));
    if dialect.is_spark()
        && has(|of| of == DataType::String)
        && has(|of| !matches!(of, DataType::String | DataType::Null))
    {
        return None;
    }
    let args = typing::unify_widely(dialect, "", args).ok()?;
    let common = args[0].data_type;
    Some((args, common))
}

fn floats(_: Dialect, args: Vec<Expr>) -> Typed {
    let is_narrow = args[0].data_type == DataType::Float
        && matches!(args[1].data_type, DataType::Float | DataType::Null);
    let common = if is_narrow {
        DataType::Float
    } else {
        DataType::Double
    };
    fixed(args, &[common], common)
}

fn greatest(call: &Arguments<'_>) -> Result<Value> {
    Ok(known(call).max().unwrap_or(Value::Null))
}

fn least(call: &Arguments<'_>) -> Result<Value> {
    Ok(known(call).min().unwrap_or(Value::Null))
}

fn known(call: &Arguments<'_>) -> impl Iterator<Item = Value> {
    call.args
        .cells(call.row)
        .filter(|cell| !cell.is_null())
        .map(Cell::to_value)
}

fn holds_nan(cell: Cell<'_>) -> bool {
    matches!(cell, Cell::Float(value) if value.is_nan())
}

fn is_nan(call: &Arguments<'_>) -> Result<Value> {
    Ok(Value::Bool(holds_nan(call.arg(0))))
}

fn unless_nan(call: &Arguments<'_>) -> Result<Value> {
    Ok(call.arg(holds_nan(call.arg(0)).into()).to_value())
}

fn is_not_null(args: Vec<Expr>) -> Expr {
    Expr::predicate(ExprOp::IsNotNull, args)
}

fn equal_or_both_null(dialect: Dialect, mut args: Vec<Expr>) -> Result<Expr> {
    typing::compare(
        dialect,
        Comparison::NullSafeEqual,
        args.remove(0),
        args.remove(0),
    )
}

/// Two functions share this name. In the one that is a CASE, NULL matches NULL.
fn decode(dialect: Dialect, mut args: Vec<Expr>) -> Result<Expr> {
    if args.len() == 2 {
        return encodings::DECODE.typed(dialect, args);
    }
    let value = args.remove(0);
    for arm in args.chunks_exact_mut(2) {
        arm[0] = equal_or_both_null(dialect, vec![value.clone(), arm[0].clone()])?;
    }
    if args.len().is_multiple_of(2) {
        args.push(Expr::literal(Value::Null, DataType::String));
    }
    typing::case(dialect, args)
}

fn by_presence(dialect: Dialect, mut args: Vec<Expr>) -> Result<Expr> {
    args[0] = is_not_null(vec![args[0].clone()]);
    typing::case(dialect, args)
}

fn and_zero(mut args: Vec<Expr>) -> Vec<Expr> {
    args.push(Expr::literal(Value::Int(0), DataType::Int));
    args
}

fn zero_if_null(dialect: Dialect, args: Vec<Expr>) -> Result<Expr> {
    typing::coalesce(dialect, and_zero(args))
}

fn null_if(dialect: Dialect, mut args: Vec<Expr>) -> Result<Expr> {
    args[0] = args[0].clone().shared();
    let equal = typing::compare(dialect, Comparison::Equal, args[0].clone(), args[1].clone())?;
    typing::case(
        dialect,
        vec![
            equal,
            Expr::literal(Value::Null, args[0].data_type),
            args[0].clone(),
        ],
    )
}
