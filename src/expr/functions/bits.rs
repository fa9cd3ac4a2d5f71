//! Operators and functions on the bits of integers.

use super::Body::{self, Strict};
use super::call::Arguments;
use super::{Function, Typed, fixed};
use crate::base::error::{Class, Result};
use crate::data::{DataType, Dialect, Value};
use crate::expr::{Expr, typing};

const LEFT: Body = Strict(shifted, |call| integer(call, call.int(0) << distance(call)));
const RIGHT: Body = Strict(shifted, |call| integer(call, call.int(0) >> distance(call)));
const UNSIGNED: Body = Strict(shifted, |call| {
    integer(call, (unsigned(call) >> distance(call)) as i64)
});
const BIT: Body = Strict(|_, args| of_integer(args, DataType::TinyInt), bit);

pub static FUNCTIONS: &[Function] = &[
    Function::spark(
        "&",
        2..=2,
        "Bitwise AND.",
        Strict(integers, |call| integer(call, call.int(0) & call.int(1))),
    ),
    Function::spark(
        "|",
        2..=2,
        "Bitwise OR.",
        Strict(integers, |call| integer(call, call.int(0) | call.int(1))),
    ),
    Function::spark(
        "^",
        2..=2,
        "Bitwise XOR.",
        Strict(integers, |call| integer(call, call.int(0) ^ call.int(1))),
    ),
    Function::spark(
        "~",
        1..=1,
        "Bitwise NOT.",
        Strict(integers, |call| integer(call, !call.int(0))),
    ),
    Function::spark("<<", 2..=2, "The same as `shiftleft`.", LEFT),
    Function::spark(">>", 2..=2, "The same as `shiftright`.", RIGHT),
    Function::spark(">>>", 2..=2, "The same as `shiftrightunsigned`.", UNSIGNED),
    Function::spark(
        "bit_count",
        1..=1,
        "The number of bits that are set.",
        Strict(counted, count),
    ),
    Function::spark(
        "bit_get",
        2..=2,
        "The bit at a position, from 0 at the right.",
        BIT,
    ),
    Function::spark("getbit", 2..=2, "The same as `bit_get`.", BIT),
    Function::spark("shiftleft", 2..=2, "Shifts the bits left.", LEFT),
    Function::spark(
        "shiftright",
        2..=2,
        "Shifts the bits right, keeping the sign.",
        RIGHT,
    ),
    Function::spark(
        "shiftrightunsigned",
        2..=2,
        "Shifts the bits right, filling with zeros.",
        UNSIGNED,
    ),
];

fn integers(dialect: Dialect, args: Vec<Expr>) -> Typed {
    let args = typing::unify(dialect, "", args).ok()?;
    let common = if args[0].data_type == DataType::Null {
        DataType::Int
    } else {
        args[0].data_type
    };
    fixed(args, &[common], common).filter(|_| common.is_integer())
}

fn shifted(_: Dialect, args: Vec<Expr>) -> Typed {
    let width = if args[0].data_type == DataType::BigInt {
        DataType::BigInt
    } else {
        DataType::Int
    };
    fixed(args, &[width, DataType::Int], width)
}

fn of_integer(args: Vec<Expr>, result: DataType) -> Typed {
    let first = if args[0].data_type == DataType::Null {
        DataType::Int
    } else {
        args[0].data_type
    };
    fixed(args, &[first, DataType::Int], result).filter(|_| first.is_integer())
}

fn counted(_: Dialect, mut args: Vec<Expr>) -> Typed {
    if args[0].data_type == DataType::Boolean {
        args[0] = args[0].clone().cast(DataType::Int);
    }
    of_integer(args, DataType::Int)
}

fn integer(call: &Arguments<'_>, value: i64) -> Result<Value> {
    Ok(Value::Int(call.result.wrap(value)))
}

fn width(call: &Arguments<'_>) -> i64 {
    call.type_of(0).integer_bits().unwrap_or(64).into()
}

/// As in Java, a distance counts modulo the width.
fn distance(call: &Arguments<'_>) -> i64 {
    call.int(1).rem_euclid(width(call))
}

fn unsigned(call: &Arguments<'_>) -> u64 {
    call.int(0) as u64 & (u64::MAX >> (64 - width(call)))
}

/// Spark widens to a long first, so a negative INT has 32 more bits set.
fn count(call: &Arguments<'_>) -> Result<Value> {
    Ok(Value::Int(call.int(0).count_ones().into()))
}

fn bit(call: &Arguments<'_>) -> Result<Value> {
    let (position, width) = (call.int(1), width(call));
    if !(0..width).contains(&position) {
        return Err(Class::InvalidParameterValue
            .error(format!("A number of {width} bits has no bit {position}.")));
    }
    Ok(Value::Int((call.int(0) >> position) & 1))
}
