//! Operators and functions on the bits of integers.
//!
//! Integers of every width are held as `i64`, with their sign extended. A kernel computes on that,
//! and wraps its result to the width of its type, which comes to what Java's narrower integers do.

use super::definition::{Function, Notation, in_spark};
use super::invocation::Invocation;
use super::signature::{TypedCall, fixed, type_or};
use crate::base::error::{Class, Result};
use crate::data::{DataType, Dialect, Value};
use crate::expr::{Expr, typing};

pub static FUNCTIONS: &[Function] = &[
    in_spark("&", 2..=2)
        .help("Bitwise AND.")
        .strict(integers, |call| wrapped(call, call.int(0) & call.int(1)))
        .commutative()
        .written_as(Notation::Infix),
    in_spark("|", 2..=2)
        .help("Bitwise OR.")
        .strict(integers, |call| wrapped(call, call.int(0) | call.int(1)))
        .commutative()
        .written_as(Notation::Infix),
    in_spark("^", 2..=2)
        .help("Bitwise XOR.")
        .strict(integers, |call| wrapped(call, call.int(0) ^ call.int(1)))
        .commutative()
        .written_as(Notation::Infix),
    in_spark("~", 1..=1)
        .help("Bitwise NOT.")
        .strict(integers, |call| wrapped(call, !call.int(0)))
        .written_as(Notation::Prefix),
    in_spark("<<", 2..=2)
        .help("The same as `shiftleft`.")
        .strict(integer_and_distance, shift_left)
        .written_as(Notation::Infix),
    in_spark(">>", 2..=2)
        .help("The same as `shiftright`.")
        .strict(integer_and_distance, shift_right)
        .written_as(Notation::Infix),
    in_spark(">>>", 2..=2)
        .help("The same as `shiftrightunsigned`.")
        .strict(integer_and_distance, shift_right_unsigned)
        .written_as(Notation::Infix),
    in_spark("bit_count", 1..=1)
        .help("The number of bits that are set.")
        .strict(integer_or_boolean, bit_count),
    in_spark("bit_get", 2..=2)
        .help("The bit at a position, from 0 at the right.")
        .strict(integer_and_position, bit_get),
    in_spark("getbit", 2..=2)
        .help("The same as `bit_get`.")
        .strict(integer_and_position, bit_get),
    in_spark("shiftleft", 2..=2)
        .help("Shifts the bits left.")
        .strict(integer_and_distance, shift_left),
    in_spark("shiftright", 2..=2)
        .help("Shifts the bits right, keeping the sign.")
        .strict(integer_and_distance, shift_right),
    in_spark("shiftrightunsigned", 2..=2)
        .help("Shifts the bits right, filling with zeros.")
        .strict(integer_and_distance, shift_right_unsigned),
];

/// The operands and the result have one integer type.
fn integers(dialect: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    let args = typing::unify(dialect, "", args).ok()?;
    let common = type_or(&args[0], DataType::Int);
    if !common.is_integer() {
        return None;
    }
    fixed(args, &[common], common)
}

/// As in Java, only an INT or a BIGINT is shifted.
fn integer_and_distance(_: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    let shifted = match args[0].data_type {
        DataType::BigInt => DataType::BigInt,
        _ => DataType::Int,
    };
    fixed(args, &[shifted, DataType::Int], shifted)
}

fn integer_and_position(_: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    any_integer_first(args, DataType::TinyInt)
}

fn integer_or_boolean(_: Dialect, mut args: Vec<Expr>) -> Option<TypedCall> {
    if args[0].data_type == DataType::Boolean {
        args[0] = args[0].clone().cast(DataType::Int);
    }
    any_integer_first(args, DataType::Int)
}

/// The first argument keeps its own integer type, and any further one is an INT.
fn any_integer_first(args: Vec<Expr>, result: DataType) -> Option<TypedCall> {
    let first = type_or(&args[0], DataType::Int);
    if !first.is_integer() {
        return None;
    }
    fixed(args, &[first, DataType::Int], result)
}

fn wrapped(call: &Invocation<'_>, value: i64) -> Result<Value> {
    Ok(Value::Int(call.result.wrap(value)))
}

/// The number of bits in the first argument's type.
fn width(call: &Invocation<'_>) -> i64 {
    call.type_of(0).integer_bits().unwrap_or(i64::BITS).into()
}

/// As in Java, the distance of a shift counts modulo the width.
fn distance(call: &Invocation<'_>) -> i64 {
    call.int(1).rem_euclid(width(call))
}

fn shift_left(call: &Invocation<'_>) -> Result<Value> {
    wrapped(call, call.int(0) << distance(call))
}

fn shift_right(call: &Invocation<'_>) -> Result<Value> {
    wrapped(call, call.int(0) >> distance(call))
}

fn shift_right_unsigned(call: &Invocation<'_>) -> Result<Value> {
    // The copies of the sign above an INT's own bits must not be shifted in.
    let own_bits = call.int(0) as u64 & (u64::MAX >> (64 - width(call)));
    wrapped(call, (own_bits >> distance(call)) as i64)
}

/// Spark widens to a long first, so a negative INT has 32 more bits set.
fn bit_count(call: &Invocation<'_>) -> Result<Value> {
    Ok(Value::Int(call.int(0).count_ones().into()))
}

fn bit_get(call: &Invocation<'_>) -> Result<Value> {
    let position = call.int(1);
    let width = width(call);
    if !(0..width).contains(&position) {
        let message = format!("A number of {width} bits has no bit {position}.");
        return Err(Class::InvalidParameterValue.error(message));
    }
    Ok(Value::Int((call.int(0) >> position) & 1))
}
