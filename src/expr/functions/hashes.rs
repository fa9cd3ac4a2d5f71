//! Hashes of rows, and digests of bytes.
//!
//! `hash` and `xxhash64` take any values, and hash their binary form, so the INT 1 and the BIGINT 1
//! differ. They are Spark's `Murmur3Hash` and `XxHash64`. The first is the hash by which Spark
//! shuffles, so `pmod(hash(key), partitions)` shows where a row will go.

use md5::{Digest, Md5};
use sha1::Sha1;
use sha2::{Sha224, Sha256, Sha384, Sha512};
use xxhash_rust::xxh64::xxh64;

use super::definition::{Function, ResultLength, in_both, in_flink, in_spark};
use super::invocation::Invocation;
use super::results::text;
use super::signature::{TypedCall, fixed, type_or, uncast};
use crate::base::error::{Class, Result};
use crate::data::{Cell, DataType, Dialect, Value, binary, decimal, unsafe_row};
use crate::expr::Expr;

pub static FUNCTIONS: &[Function] = &[
    in_spark("crc32", 1..=1)
        .help("The CRC-32 checksum.")
        .strict(bytes_to_checksum, crc32),
    in_spark("hash", 1..=usize::MAX)
        .help("The Murmur3 hash by which rows are shuffled.")
        .lenient(|_, args| uncast(args, DataType::Int), murmur3),
    in_both("md5", 1..=1)
        .help("The MD5 digest, in hexadecimal.")
        .strict(bytes_to_digest, digest::<Md5>)
        .result_length(ResultLength::Exactly(32)),
    in_spark("sha", 1..=1)
        .help("The same as `sha1`.")
        .strict(bytes_to_digest, digest::<Sha1>),
    in_both("sha1", 1..=1)
        .help("The SHA-1 digest, in hexadecimal.")
        .strict(bytes_to_digest, digest::<Sha1>)
        .result_length(ResultLength::Exactly(40)),
    in_both("sha2", 2..=2)
        .help("The SHA-2 digest of 224, 256, 384 or 512 bits.")
        .strict(bytes_to_digest, sha2_of_length)
        .nullable()
        .result_length(ResultLength::AtMost(128)),
    in_flink("sha224", 1..=1)
        .help("`sha2` of 224 bits.")
        .strict(bytes_to_digest, digest::<Sha224>)
        .result_length(ResultLength::Exactly(56)),
    in_flink("sha256", 1..=1)
        .help("`sha2` of 256 bits.")
        .strict(bytes_to_digest, digest::<Sha256>)
        .result_length(ResultLength::Exactly(64)),
    in_flink("sha384", 1..=1)
        .help("`sha2` of 384 bits.")
        .strict(bytes_to_digest, digest::<Sha384>)
        .result_length(ResultLength::Exactly(96)),
    in_flink("sha512", 1..=1)
        .help("`sha2` of 512 bits.")
        .strict(bytes_to_digest, digest::<Sha512>)
        .result_length(ResultLength::Exactly(128)),
    in_spark("xxhash64", 1..=usize::MAX)
        .help("The 64-bit xxHash of the arguments.")
        .lenient(|_, args| uncast(args, DataType::BigInt), xxhash64),
];

/// The seed with which Spark starts the hash of a row.
const SEED: u64 = 42;

/// A digest is of bytes, and no type but a string converts to those unasked.
fn bytes_to_digest(_: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    let input = type_or(&args[0], DataType::String);
    if !input.is_string_or_binary() {
        return None;
    }
    fixed(args, &[input, DataType::Int], DataType::String)
}

fn bytes_to_checksum(dialect: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    uncast(bytes_to_digest(dialect, args)?.args, DataType::BigInt)
}

fn digest<D: Digest>(call: &Invocation<'_>) -> Result<Value> {
    let mut digits = binary::to_hex(&D::digest(call.bytes(0)));
    digits.make_ascii_lowercase();
    text(&digits)
}

fn sha2_of_length(call: &Invocation<'_>) -> Result<Value> {
    let is_spark = call.dialect.is_spark();
    match call.int(1) {
        224 => digest::<Sha224>(call),
        256 => digest::<Sha256>(call),
        384 => digest::<Sha384>(call),
        512 => digest::<Sha512>(call),
        0 if is_spark => digest::<Sha256>(call),
        _ if is_spark => Ok(Value::Null),
        bits => {
            let message = format!("There is no SHA-2 digest of {bits} bits.");
            Err(Class::InvalidParameterValue.error(message))
        }
    }
}

fn crc32(call: &Invocation<'_>) -> Result<Value> {
    Ok(Value::Int(crc32fast::hash(&call.bytes(0)).into()))
}

fn murmur3(call: &Invocation<'_>) -> Result<Value> {
    Ok(Value::Int(unsafe_row::hash(call.args, call.row).into()))
}

/// Hashes each value in turn, with the hash so far as its seed.
fn xxhash64(call: &Invocation<'_>) -> Result<Value> {
    let mut hash = SEED;
    for (value, data_type) in call.cells().zip(call.args.types()) {
        hash = xxhash_value(value, data_type, hash);
    }
    Ok(Value::Int(hash as i64))
}

fn xxhash_value(value: Cell<'_>, data_type: DataType, seed: u64) -> u64 {
    // Whatever is narrower than an int is hashed as one.
    let width = unsafe_row::default_size(data_type).max(4) as usize;
    let hash_number = |bits: i64| xxh64(&bits.to_le_bytes()[..width], seed);
    match value.canonical() {
        Cell::Null => seed,
        Cell::Bool(flag) => hash_number(flag.into()),
        Cell::Int(value) => hash_number(value),
        Cell::Float(value) if data_type == DataType::Float => {
            hash_number((value as f32).to_bits().into())
        }
        Cell::Float(value) => hash_number(value.to_bits() as i64),
        Cell::Decimal(digits) if width > size_of::<i64>() => {
            xxh64(&decimal::java_bytes(digits), seed)
        }
        Cell::Decimal(digits) => hash_number(digits as i64),
        Cell::Text(text) => xxh64(&binary::bytes(text, data_type), seed),
    }
}
