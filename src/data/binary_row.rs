//! Flink's binary row layout (`BinaryRowData`): the size of a row, and the hash that Flink SQL
//! gives a key.

use super::value::canonical;
use super::{Cell, DataType, decimal, murmur};
use crate::base::units::Bytes;

const SLOT: usize = 8;

/// A decimal of up to 18 digits fits in a slot.
const COMPACT_DECIMAL_LIMIT: u128 = 10_u128.pow(18);

/// The size of a row, judged by its values alone, since state does not carry its types.
pub fn size<'a>(row: impl Iterator<Item = Cell<'a>>) -> Bytes {
    let mut fields = 0;
    let mut variable_part = 0;
    for cell in row {
        fields += 1;
        variable_part += match cell {
            Cell::Text(text) if text.len() >= SLOT => text.len().next_multiple_of(SLOT),
            Cell::Decimal(value) if value.unsigned_abs() >= COMPACT_DECIMAL_LIMIT => 16,
            _ => 0,
        };
    }
    Bytes((header_size(fields) + SLOT * fields + variable_part) as u64)
}

fn header_size(fields: usize) -> usize {
    (fields + 8).div_ceil(64) * SLOT
}

/// Murmur3 over the key's binary row.
pub fn hash<'a>(key: impl Iterator<Item = Cell<'a>>, types: &[DataType]) -> i32 {
    murmur::hash(&binary_row(key, types), 42)
}

/// A header of one byte and a null bit per field, then a slot per field, then what does not fit a
/// slot.
fn binary_row<'a>(key: impl Iterator<Item = Cell<'a>>, types: &[DataType]) -> Vec<u8> {
    let header = header_size(types.len());
    let mut row = vec![0; header + SLOT * types.len()];
    for (field, (cell, &data_type)) in key.zip(types).enumerate() {
        if cell.is_null() {
            row[1 + field / 8] |= 1 << (field % 8);
        }
        let slot = slot(&mut row, cell, data_type);
        row[header + SLOT * field..][..SLOT].copy_from_slice(&slot.to_le_bytes());
    }
    row
}

fn slot(row: &mut Vec<u8>, cell: Cell<'_>, data_type: DataType) -> u64 {
    match (cell, data_type) {
        (Cell::Null, _) => 0,
        (Cell::Bool(value), _) => value.into(),
        (Cell::Int(micros), DataType::Timestamp(4..) | DataType::Instant(4..)) => {
            spill(row, &micros.div_euclid(1000).to_le_bytes(), SLOT)
                | (micros.rem_euclid(1000) as u64 * 1000)
        }
        (
            Cell::Int(micros),
            DataType::Time(_)
            | DataType::Timestamp(_)
            | DataType::Instant(_)
            | DataType::Interval(_),
        ) => micros.div_euclid(1000) as u64,
        (Cell::Int(days), DataType::Date) => u64::from(days as u32),
        (Cell::Int(value), _) => {
            value as u64 & (u64::MAX >> (64 - data_type.integer_bits().unwrap_or(64)))
        }
        (Cell::Float(value), DataType::Float) => (canonical(value) as f32).to_bits().into(),
        (Cell::Float(value), _) => canonical(value).to_bits(),
        (Cell::Decimal(value), DataType::Decimal(wide)) if wide.precision > 18 => {
            let bytes = decimal::java_bytes(value);
            spill(row, &bytes, 16) | bytes.len() as u64
        }
        (Cell::Decimal(value), _) => value as u64,
        (Cell::Text(text), _) if text.len() < SLOT => {
            let mut inline = [0; SLOT];
            inline[..text.len()].copy_from_slice(text.as_bytes());
            inline[SLOT - 1] = 0x80 | text.len() as u8;
            u64::from_le_bytes(inline)
        }
        (Cell::Text(text), _) => {
            spill(row, text.as_bytes(), text.len().next_multiple_of(SLOT)) | text.len() as u64
        }
    }
}

/// Appends `bytes`, padded to `room`, and gives their offset in the high half of a slot.
fn spill(row: &mut Vec<u8>, bytes: &[u8], room: usize) -> u64 {
    let offset = row.len();
    row.extend_from_slice(bytes);
    row.resize(offset + room, 0);
    (offset as u64) << 32
}
