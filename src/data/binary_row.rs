//! Flink's binary row format, `BinaryRowData`: the size of a row, and the hash of a key.
//!
//! The size is what a snapshot is charged for a row of state. The hash picks a key's key group in
//! Flink SQL, and so its subtask. Flink hashes the row's very bytes, so this module has to build
//! them exactly. The row `(7, 'abc', 'hello, world')` takes 48 bytes:
//!
//! ```text
//! 0                 8     16               24                   32                     48
//! +------+----------+-----+----------------+--------------------+----------------------+
//! | kind | null bits|  7  | abc 0000  0x83 | size 12, offset 32 | hello, world + 4 pad |
//! +------+----------+-----+----------------+--------------------+----------------------+
//!  header             one 8-byte slot for each field              variable-length data
//! ```
//!
//! The format is much like Spark's [`unsafe_row`](super::unsafe_row), with two main differences.
//! The first byte holds the row's `RowKind`. And a string of up to seven bytes stays in its slot,
//! whose last byte then holds a marker bit and the length.

use super::decimal::{self, COMPACT_PRECISION_MAX};
use super::value::canonical;
use super::{Cell, DataType, murmur};
use crate::base::units::Bytes;

const SLOT_BYTES: usize = 8;
/// The null bits start after the byte for the `RowKind`, which is 0 in a key.
const ROW_KIND_BITS: usize = 8;
/// What a decimal that does not fit in its slot reserves in the variable-length part.
const WIDE_DECIMAL_BYTES: usize = 16;
/// The least unscaled value with too many digits for a slot.
const COMPACT_DECIMAL_LIMIT: u128 = 10_u128.pow(COMPACT_PRECISION_MAX as u32);
/// Set in the last byte of a slot that holds a string itself, rather than its offset.
const INLINE_STRING_MARK: u8 = 0x80;
/// The seed of Flink's `MurmurHashUtils`.
const SEED: i32 = 42;

/// The size of a row, judged by its values alone, since state does not carry its types.
pub fn size<'a>(row: impl Iterator<Item = Cell<'a>>) -> Bytes {
    let mut fields = 0;
    let mut variable_part = 0;
    for cell in row {
        fields += 1;
        variable_part += match cell {
            Cell::Text(text) if text.len() >= SLOT_BYTES => text.len().next_multiple_of(SLOT_BYTES),
            Cell::Decimal(value) if value.unsigned_abs() >= COMPACT_DECIMAL_LIMIT => {
                WIDE_DECIMAL_BYTES
            }
            _ => 0,
        };
    }
    Bytes((header_size(fields) + SLOT_BYTES * fields + variable_part) as u64)
}

/// The `hashCode` of a key's binary row: Murmur3 over all of its bytes.
pub fn hash<'a>(key: impl Iterator<Item = Cell<'a>>, types: &[DataType]) -> i32 {
    murmur::hash(&serialize(key, types), SEED)
}

/// The bytes for the row kind and the null bits, in whole words.
fn header_size(fields: usize) -> usize {
    (ROW_KIND_BITS + fields).div_ceil(64) * SLOT_BYTES
}

fn serialize<'a>(key: impl Iterator<Item = Cell<'a>>, types: &[DataType]) -> Vec<u8> {
    let header_size = header_size(types.len());
    let mut row = vec![0; header_size + SLOT_BYTES * types.len()];
    for (field, (cell, &data_type)) in key.zip(types).enumerate() {
        if cell.is_null() {
            let bit = ROW_KIND_BITS + field;
            row[bit / 8] |= 1 << (bit % 8);
        }
        let slot = encode_field(&mut row, cell, data_type);
        let start = header_size + SLOT_BYTES * field;
        row[start..start + SLOT_BYTES].copy_from_slice(&slot.to_le_bytes());
    }
    row
}

/// Returns the content of a field's slot, and appends to `row` whatever does not fit there.
fn encode_field(row: &mut Vec<u8>, cell: Cell<'_>, data_type: DataType) -> u64 {
    match (cell, data_type) {
        (Cell::Null, _) => 0,
        (Cell::Bool(value), _) => value.into(),

        // A timestamp finer than milliseconds keeps those in the variable-length part. Its slot has
        // the remaining nanoseconds in place of a size.
        (Cell::Int(micros), DataType::TimestampNtz(4..) | DataType::TimestampLtz(4..)) => {
            let millis = micros.div_euclid(1000);
            let nanos_of_milli = micros.rem_euclid(1000) as u64 * 1000;
            append_variable(row, &millis.to_le_bytes(), SLOT_BYTES) | nanos_of_milli
        }
        // Other times are kept as milliseconds.
        (
            Cell::Int(micros),
            DataType::Time(_)
            | DataType::TimestampNtz(_)
            | DataType::TimestampLtz(_)
            | DataType::Interval(_),
        ) => micros.div_euclid(1000) as u64,

        // A narrow integer fills only the low bytes of its slot, even if it is negative.
        (Cell::Int(days), DataType::Date) => u64::from(days as u32),
        (Cell::Int(value), _) => {
            let unused_bits = 64 - data_type.integer_bits().unwrap_or(64);
            value as u64 & (u64::MAX >> unused_bits)
        }

        (Cell::Float(value), DataType::Float) => (canonical(value) as f32).to_bits().into(),
        (Cell::Float(value), _) => canonical(value).to_bits(),

        (Cell::Decimal(value), DataType::Decimal(of)) if of.precision > COMPACT_PRECISION_MAX => {
            let bytes = decimal::java_bytes(value);
            append_variable(row, &bytes, WIDE_DECIMAL_BYTES) | bytes.len() as u64
        }
        (Cell::Decimal(value), _) => value as u64,

        (Cell::Text(text), _) if text.len() < SLOT_BYTES => {
            let mut slot = [0; SLOT_BYTES];
            slot[..text.len()].copy_from_slice(text.as_bytes());
            slot[SLOT_BYTES - 1] = INLINE_STRING_MARK | text.len() as u8;
            u64::from_le_bytes(slot)
        }
        (Cell::Text(text), _) => {
            let padded_size = text.len().next_multiple_of(SLOT_BYTES);
            append_variable(row, text.as_bytes(), padded_size) | text.len() as u64
        }
    }
}

/// Appends `bytes` and pads them with zeros. Returns a slot that has their offset in its high half.
fn append_variable(row: &mut Vec<u8>, bytes: &[u8], padded_size: usize) -> u64 {
    let offset = row.len();
    row.extend_from_slice(bytes);
    row.resize(offset + padded_size, 0);
    (offset as u64) << 32
}
