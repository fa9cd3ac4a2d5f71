//! The hash that Flink's DataStream API gives a key: Java's `hashCode` of the object that would
//! hold it.

use super::value::canonical;
use super::{Cell, DataType, binary, datetime};

/// Of a key of several columns, that of a `Tuple`.
pub fn of_key<'a>(key: impl Iterator<Item = Cell<'a>>, types: &[DataType]) -> i32 {
    polynomial(
        0,
        key.zip(types)
            .map(|(cell, data_type)| of_value(cell, *data_type)),
    )
}

fn polynomial(start: i32, terms: impl Iterator<Item = i32>) -> i32 {
    terms.fold(start, |hash, term| hash.wrapping_mul(31).wrapping_add(term))
}

fn of_long(value: i64) -> i32 {
    (value ^ (value >> 32)) as i32
}

fn of_date(micros: i64) -> i32 {
    let date = datetime::civil(micros);
    let year = i32::from(date.year());
    (year & !0x7ff) ^ ((year << 11) + (i32::from(date.month()) << 6) + i32::from(date.day()))
}

fn of_value(cell: Cell<'_>, data_type: DataType) -> i32 {
    let of_time = |micros: i64| of_long(micros.rem_euclid(datetime::MICROS_PER_DAY) * 1000);
    match (cell, data_type) {
        (Cell::Null, _) => 0,
        (Cell::Bool(value), _) => {
            if value {
                1231
            } else {
                1237
            }
        }
        (Cell::Int(days), DataType::Date) => of_date(days * datetime::MICROS_PER_DAY),
        (Cell::Int(micros), DataType::Time(_)) => of_time(micros),
        (Cell::Int(micros), DataType::Timestamp(_)) => of_date(micros) ^ of_time(micros),
        (Cell::Int(micros), DataType::Instant(_)) => of_long(micros.div_euclid(1_000_000))
            .wrapping_add((micros.rem_euclid(1_000_000) * 51_000) as i32),
        (Cell::Int(value), DataType::TinyInt | DataType::SmallInt | DataType::Int) => value as i32,
        (Cell::Int(value), _) => of_long(value),
        (Cell::Float(value), DataType::Float) => (canonical(value) as f32).to_bits() as i32,
        (Cell::Float(value), _) => of_long(canonical(value).to_bits() as i64),
        (Cell::Decimal(digits), _) => {
            let words = (0..4)
                .rev()
                .map(|word| (digits.unsigned_abs() >> (32 * word)) as i32);
            let scale = data_type
                .as_decimal()
                .map_or(0, |decimal| i32::from(decimal.scale));
            polynomial(
                polynomial(0, words).wrapping_mul(digits.signum() as i32),
                [scale].into_iter(),
            )
        }
        (Cell::Text(text), DataType::Binary) => polynomial(
            1,
            binary::bytes(text, data_type)
                .iter()
                .map(|it| i32::from(*it as i8)),
        ),
        (Cell::Text(text), _) => polynomial(0, text.encode_utf16().map(i32::from)),
    }
}
