//! The size and the hash that Spark gives a row, worked out from columns without serialising
//! anything.

use super::decimal::java_bytes;
use super::value::canonical;
use super::{Batch, Cell, DataType, Values, binary, murmur};

/// Decimals with more digits do not fit a row's 8-byte slot.
const COMPACT_DECIMAL_DIGITS: u8 = 18;
const SEED: i32 = 42;

fn is_wide_decimal(data_type: DataType) -> bool {
    matches!(data_type, DataType::Decimal(decimal) if decimal.precision > COMPACT_DECIMAL_DIGITS)
}

/// The bytes of each row as an `UnsafeRow`: a null bitmap, a slot per field, then padded
/// variable-length data.
pub fn sizes(batch: &Batch) -> Vec<u64> {
    let fields = batch.columns().len() as u64;
    let wide_decimals = batch
        .types()
        .filter(|data_type| is_wide_decimal(*data_type))
        .count() as u64;
    let mut sizes = vec![8 * fields.div_ceil(64) + 8 * fields + 16 * wide_decimals; batch.rows()];
    for column in batch
        .columns()
        .iter()
        .filter(|column| column.data_type().is_string_or_binary())
    {
        let Values::Text { text, offsets } = column.values() else {
            continue;
        };
        let is_binary = column.data_type() == DataType::Binary;
        for (size, ends) in sizes.iter_mut().zip(offsets.windows(2)) {
            let bytes = if is_binary {
                text[ends[0]..ends[1]].chars().count()
            } else {
                ends[1] - ends[0]
            };
            *size += bytes.next_multiple_of(8) as u64;
        }
    }
    sizes
}

/// The bytes that the planner assumes for a value, knowing only its type.
pub fn assumed_width(data_type: DataType) -> u64 {
    match data_type {
        DataType::Null | DataType::Boolean | DataType::TinyInt => 1,
        DataType::SmallInt => 2,
        DataType::Int | DataType::Float | DataType::Date => 4,
        DataType::String => 20,
        DataType::Binary => 100,
        _ if data_type.is_year_month() => 4,
        _ if is_wide_decimal(data_type) => 16,
        _ => 8,
    }
}

/// The hash of a row: each value hashed with the result so far as its seed.
pub fn hash(batch: &Batch, row: usize) -> i32 {
    batch.columns().iter().fold(SEED, |seed, column| {
        hash_cell(column.get(row), column.data_type(), seed)
    })
}

/// The same for every row, a column at a time.
pub fn hashes(batch: &Batch) -> Vec<i32> {
    let mut hashes = vec![SEED; batch.rows()];
    for column in batch.columns() {
        let (data_type, seeds) = (column.data_type(), hashes.iter_mut());
        match column.values() {
            Values::Int(values) if !column.has_nulls() && assumed_width(data_type) <= 4 => {
                seeds
                    .zip(values)
                    .for_each(|(seed, &value)| *seed = murmur::word(value as i32, *seed));
            }
            Values::Int(values) if !column.has_nulls() => {
                seeds
                    .zip(values)
                    .for_each(|(seed, &value)| *seed = murmur::long(value, *seed));
            }
            _ => seeds
                .enumerate()
                .for_each(|(row, seed)| *seed = hash_cell(column.get(row), data_type, *seed)),
        }
    }
    hashes
}

fn hash_cell(cell: Cell<'_>, data_type: DataType, seed: i32) -> i32 {
    let word = |value: i32| murmur::word(value, seed);
    let long = |value: i64| murmur::long(value, seed);
    match cell {
        Cell::Null => seed,
        Cell::Bool(value) => word(value.into()),
        Cell::Int(value) if assumed_width(data_type) <= 4 => word(value as i32),
        Cell::Int(value) => long(value),
        Cell::Float(value) if data_type == DataType::Float => {
            word((canonical(value) as f32).to_bits() as i32)
        }
        Cell::Float(value) => long(canonical(value).to_bits() as i64),
        Cell::Decimal(value) if is_wide_decimal(data_type) => {
            murmur::hash(&java_bytes(value), seed)
        }
        Cell::Decimal(value) => long(value as i64),
        Cell::Text(text) => murmur::hash(&binary::bytes(text, data_type), seed),
    }
}
