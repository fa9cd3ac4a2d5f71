//! Hashes of rows, and digests of bytes.

use md5::{Digest, Md5};
use sha1::Sha1;
use sha2::{Sha224, Sha256, Sha384, Sha512};
use xxhash_rust::xxh64::xxh64;

use super::Body::{self, Lenient, Strict};
use super::call::Arguments;
use super::{Function, Typed, fixed, text};
use crate::base::error::{Class, Result};
use crate::data::{Cell, DataType, Dialect, Value, binary, decimal, unsafe_row};
use crate::expr::Expr;

const MURMUR: Body = Lenient(|_, args| Some((args, DataType::Int)), murmur);
const XXHASH: Body = Lenient(|_, args| Some((args, DataType::BigInt)), xxhash);
const CRC32: Body = Strict(
    |dialect, args| Some((of_string(dialect, args)?.0, DataType::BigInt)),
    crc32,
);
const SHA2: Body = Strict(of_string, sha2_of_length);

pub static FUNCTIONS: &[Function] = &[
    Function::spark("crc32", 1..=1, "The CRC-32 checksum.", CRC32),
    Function::spark(
        "hash",
        1..=usize::MAX,
        "The Murmur3 hash by which rows are shuffled.",
        MURMUR,
    ),
    Function::new(
        "md5",
        1..=1,
        "The MD5 digest, in hexadecimal.",
        Strict(of_string, digest::<Md5>),
    ),
    Function::spark(
        "sha",
        1..=1,
        "The same as `sha1`.",
        Strict(of_string, digest::<Sha1>),
    ),
    Function::new(
        "sha1",
        1..=1,
        "The SHA-1 digest, in hexadecimal.",
        Strict(of_string, digest::<Sha1>),
    ),
    Function::new(
        "sha2",
        2..=2,
        "The SHA-2 digest of 224, 256, 384 or 512 bits.",
        SHA2,
    )
    .making_nulls(),
    Function::flink(
        "sha224",
        1..=1,
        "`sha2` of 224 bits.",
        Strict(of_string, digest::<Sha224>),
    ),
    Function::flink(
        "sha256",
        1..=1,
        "`sha2` of 256 bits.",
        Strict(of_string, digest::<Sha256>),
    ),
    Function::flink(
        "sha384",
        1..=1,
        "`sha2` of 384 bits.",
        Strict(of_string, digest::<Sha384>),
    ),
    Function::flink(
        "sha512",
        1..=1,
        "`sha2` of 512 bits.",
        Strict(of_string, digest::<Sha512>),
    ),
    Function::spark(
        "xxhash64",
        1..=usize::MAX,
        "The 64-bit xxHash of the arguments.",
        XXHASH,
    ),
];

/// A digest is of bytes, and no type but a string converts to those unasked.
fn of_string(_: Dialect, args: Vec<Expr>) -> Typed {
    let bytes = if args[0].data_type == DataType::Null {
        DataType::String
    } else {
        args[0].data_type
    };
    fixed(args, &[bytes, DataType::Int], DataType::String).filter(|_| bytes.is_string_or_binary())
}

fn digest<D: Digest>(call: &Arguments<'_>) -> Result<Value> {
    let mut digits = binary::to_hex(&D::digest(call.bytes(0)));
    digits.make_ascii_lowercase();
    text(&digits)
}

fn sha2_of_length(call: &Arguments<'_>) -> Result<Value> {
    match (call.int(1), call.dialect.is_spark()) {
        (224, _) => digest::<Sha224>(call),
        (256, _) | (0, true) => digest::<Sha256>(call),
        (384, _) => digest::<Sha384>(call),
        (512, _) => digest::<Sha512>(call),
        (_, true) => Ok(Value::Null),
        (bits, false) => {
            Err(Class::InvalidParameterValue
                .error(format!("There is no SHA-2 digest of {bits} bits.")))
        }
    }
}

fn crc32(call: &Arguments<'_>) -> Result<Value> {
    Ok(Value::Int(crc32fast::hash(&call.bytes(0)).into()))
}

fn murmur(call: &Arguments<'_>) -> Result<Value> {
    Ok(Value::Int(unsafe_row::hash(call.args, call.row).into()))
}

/// Like Spark's Murmur3 of a row: 42, then each value hashed with the result so far as its seed.
fn xxhash(call: &Arguments<'_>) -> Result<Value> {
    let step = |seed: u64, (cell, data_type): (Cell<'_>, DataType)| {
        let bytes = unsafe_row::assumed_width(data_type).max(4) as usize;
        let number = |bits: i64| xxh64(&bits.to_le_bytes()[..bytes], seed);
        match cell.canonical().to_value() {
            Value::Null => seed,
            Value::Bool(flag) => number(flag.into()),
            Value::Int(value) => number(value),
            Value::Float(value) if data_type == DataType::Float => {
                number((value as f32).to_bits().into())
            }
            Value::Float(value) => number(value.to_bits() as i64),
            Value::Decimal(digits) if bytes > 8 => xxh64(&decimal::java_bytes(digits), seed),
            Value::Decimal(digits) => number(digits as i64),
            Value::Text(text) => xxh64(&binary::bytes(&text, data_type), seed),
        }
    };
    Ok(Value::Int(
        call.args
            .cells(call.row)
            .zip(call.args.types())
            .fold(42, step) as i64,
    ))
}
