//! Java's `hashCode`, by which Flink's DataStream API routes a key.
//!
//! Flink SQL hashes a key's [binary row](super::binary_row). A DataStream job has plain Java
//! objects for keys, and `KeyGroupRangeAssignment` starts from their `hashCode`. The same key
//! therefore lands in different key groups under the two APIs. Each function here follows the Java
//! class that would hold the value.

use super::datetime::{self, MICROS_PER_DAY, MICROS_PER_SECOND};
use super::value::canonical;
use super::{Cell, DataType, binary};

/// The hash of a key. Several columns are hashed as a Flink `Tuple`, and one as the value itself.
pub fn of_key<'a>(key: impl Iterator<Item = Cell<'a>>, types: &[DataType]) -> i32 {
    let fields = key
        .zip(types)
        .map(|(cell, &data_type)| of_value(cell, data_type));
    polynomial(0, fields)
}

fn of_value(cell: Cell<'_>, data_type: DataType) -> i32 {
    match (cell, data_type) {
        (Cell::Null, _) => 0,
        // `Boolean.hashCode` is defined as these two primes.
        (Cell::Bool(true), _) => 1231,
        (Cell::Bool(false), _) => 1237,
        (Cell::Int(days), DataType::Date) => of_local_date(days * MICROS_PER_DAY),
        (Cell::Int(micros), DataType::Time(_)) => of_local_time(micros),
        (Cell::Int(micros), DataType::TimestampNtz(_)) => {
            of_local_date(micros) ^ of_local_time(micros)
        }
        (Cell::Int(micros), DataType::TimestampLtz(_)) => of_instant(micros),
        (Cell::Int(value), DataType::TinyInt | DataType::SmallInt | DataType::Int) => value as i32,
        (Cell::Int(value), _) => of_long(value),
        (Cell::Float(value), DataType::Float) => (canonical(value) as f32).to_bits() as i32,
        (Cell::Float(value), _) => of_long(canonical(value).to_bits() as i64),
        (Cell::Decimal(unscaled), _) => {
            let scale = data_type.as_decimal().map_or(0, |decimal| decimal.scale);
            of_big_decimal(unscaled, scale)
        }
        (Cell::Text(text), DataType::Binary) => of_byte_array(&binary::bytes(text, data_type)),
        (Cell::Text(text), _) => polynomial(0, text.encode_utf16().map(i32::from)),
    }
}

/// Java's usual way to combine hashes: `31 * hash + term` for each term.
fn polynomial(start: i32, terms: impl IntoIterator<Item = i32>) -> i32 {
    let mut hash = start;
    for term in terms {
        hash = hash.wrapping_mul(31).wrapping_add(term);
    }
    hash
}

fn of_long(value: i64) -> i32 {
    (value ^ (value >> 32)) as i32
}

fn of_local_date(micros: i64) -> i32 {
    let date = datetime::civil(micros);
    let year = i32::from(date.year());
    let month = i32::from(date.month());
    let day = i32::from(date.day());
    (year & !0x7ff) ^ ((year << 11) + (month << 6) + day)
}

fn of_local_time(micros: i64) -> i32 {
    let nanos_of_day = micros.rem_euclid(MICROS_PER_DAY) * 1000;
    of_long(nanos_of_day)
}

fn of_instant(micros: i64) -> i32 {
    let seconds = micros.div_euclid(MICROS_PER_SECOND);
    let nanos = micros.rem_euclid(MICROS_PER_SECOND) * 1000;
    of_long(seconds).wrapping_add((51 * nanos) as i32)
}

/// Combines the 32-bit words of the magnitude, highest first, with the sign and the scale.
fn of_big_decimal(unscaled: i128, scale: u8) -> i32 {
    let magnitude = unscaled.unsigned_abs();
    let words = [96, 64, 32, 0].map(|shift| (magnitude >> shift) as i32);
    let of_unscaled = polynomial(0, words).wrapping_mul(unscaled.signum() as i32);
    polynomial(of_unscaled, [i32::from(scale)])
}

/// `Arrays.hashCode`, for which bytes are signed.
fn of_byte_array(bytes: &[u8]) -> i32 {
    polynomial(1, bytes.iter().map(|&byte| i32::from(byte as i8)))
}
