//! The size and the hash that a row has in Spark, worked out without serializing it.
//!
//! Spark shuffles rows in its `UnsafeRow` format. Their sizes drive adaptive execution: which
//! partitions are coalesced, which are skewed, and which side of a join is small enough to
//! broadcast. The row `(7, 'hello, world', NULL)` takes 48 bytes:
//!
//! ```text
//! 0           8           16                   24          32                     48
//! +-----------+-----------+--------------------+-----------+----------------------+
//! | null bits |     7     | offset 32, size 12 |     0     | hello, world + 4 pad |
//! +-----------+-----------+--------------------+-----------+----------------------+
//!  8 bytes per  one 8-byte slot for each field               variable-length data,
//!  64 fields                                                 in multiples of 8
//! ```
//!
//! The hash does not depend on this layout. It is the expression `Murmur3Hash`, which
//! `HashPartitioning` applies to the values of a key to choose the row's shuffle partition.

use super::decimal::{COMPACT_PRECISION_MAX, java_bytes};
use super::value::canonical;
use super::{Batch, Cell, DataType, Values, binary, murmur};

const SLOT_BYTES: u64 = 8;
/// What a decimal that does not fit in its slot reserves in the variable-length part, even if it is
/// NULL.
const WIDE_DECIMAL_BYTES: u64 = 16;
/// The seed of Spark's `hash` function and of hash partitioning.
const SEED: i32 = 42;

/// The size in bytes of each row as an `UnsafeRow`.
pub fn sizes(batch: &Batch) -> Vec<u64> {
    let mut sizes = vec![fixed_size(batch); batch.rows()];
    for column in batch.columns() {
        let Values::Text { text, offsets } = column.values() else {
            continue;
        };
        let is_binary = column.data_type() == DataType::Binary;
        for (size, ends) in sizes.iter_mut().zip(offsets.windows(2)) {
            let bytes = if is_binary {
                // A column keeps each byte of a BINARY as one character.
                text[ends[0]..ends[1]].chars().count()
            } else {
                ends[1] - ends[0]
            };
            *size += bytes.next_multiple_of(SLOT_BYTES as usize) as u64;
        }
    }
    sizes
}

/// The part of a row's size that its types decide.
fn fixed_size(batch: &Batch) -> u64 {
    let fields = batch.columns().len() as u64;
    let null_words = fields.div_ceil(64);
    let wide_decimals = batch.types().filter(|&of| is_wide_decimal(of)).count() as u64;
    SLOT_BYTES * (null_words + fields) + WIDE_DECIMAL_BYTES * wide_decimals
}

/// The bytes that the planner assumes for a value when it knows only the type: Spark's
/// `DataType.defaultSize`.
pub fn default_size(data_type: DataType) -> u64 {
    match data_type {
        DataType::Null | DataType::Boolean | DataType::TinyInt => 1,
        DataType::SmallInt => 2,
        DataType::Int | DataType::Float | DataType::Date => 4,
        DataType::String => 20,
        DataType::Binary => 100,
        _ if data_type.is_year_month() => 4,
        _ if is_wide_decimal(data_type) => WIDE_DECIMAL_BYTES,
        _ => 8,
    }
}

/// The hash of one row. Each value is hashed with the hash of the values before it as its seed.
pub fn hash(batch: &Batch, row: usize) -> i32 {
    let mut hash = SEED;
    for column in batch.columns() {
        hash = hash_cell(column.get(row), column.data_type(), hash);
    }
    hash
}

/// The [`hash`] of every row. It works a column at a time, so that integers without NULLs, which
/// are the usual keys, get a loop without branches.
pub fn hashes(batch: &Batch) -> Vec<i32> {
    let mut hashes = vec![SEED; batch.rows()];
    for column in batch.columns() {
        let data_type = column.data_type();
        match column.values() {
            Values::Int(values) if !column.has_nulls() && is_hashed_as_int(data_type) => {
                for (hash, &value) in hashes.iter_mut().zip(values) {
                    *hash = murmur::hash_int(value as i32, *hash);
                }
            }
            Values::Int(values) if !column.has_nulls() => {
                for (hash, &value) in hashes.iter_mut().zip(values) {
                    *hash = murmur::hash_long(value, *hash);
                }
            }
            _ => {
                for (row, hash) in hashes.iter_mut().enumerate() {
                    *hash = hash_cell(column.get(row), data_type, *hash);
                }
            }
        }
    }
    hashes
}

fn hash_cell(cell: Cell<'_>, data_type: DataType, seed: i32) -> i32 {
    let hash_int = |value: i32| murmur::hash_int(value, seed);
    let hash_long = |value: i64| murmur::hash_long(value, seed);
    match cell {
        Cell::Null => seed,
        Cell::Bool(value) => hash_int(value.into()),
        Cell::Int(value) if is_hashed_as_int(data_type) => hash_int(value as i32),
        Cell::Int(value) => hash_long(value),
        Cell::Float(value) if data_type == DataType::Float => {
            hash_int((canonical(value) as f32).to_bits() as i32)
        }
        Cell::Float(value) => hash_long(canonical(value).to_bits() as i64),
        Cell::Decimal(value) if is_wide_decimal(data_type) => {
            murmur::hash(&java_bytes(value), seed)
        }
        Cell::Decimal(value) => hash_long(value as i64),
        Cell::Text(text) => murmur::hash(&binary::bytes(text, data_type), seed),
    }
}

/// Whether Spark hashes an integer of this type as a Java `int` rather than a `long`. The two
/// differ, so the INT 1 and the BIGINT 1 may go to different partitions.
#[inline(always)]
fn is_hashed_as_int(data_type: DataType) -> bool {
    default_size(data_type) <= 4
}

fn is_wide_decimal(data_type: DataType) -> bool {
    matches!(data_type, DataType::Decimal(decimal) if decimal.precision > COMPACT_PRECISION_MAX)
}
