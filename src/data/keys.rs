//! Keys packed so that sorts, joins and aggregates compare and hash them alike, whatever their
//! types.
//!
//! A key is one word and then some bytes, and their plain order is its SQL order. The word, its
//! *head*, sums up the first column. For a number or a short string it says everything, and such a
//! key has no bytes at all.

use std::cmp::Ordering;

use super::radix::RadixSort;
use super::value::canonical;
use super::words::{self, WordWriter};
use super::{Batch, Cell, Column, Value, Values};

/// The bytes of a string that fit a head. Its last byte holds the length.
const HEAD_TEXT_BYTES: usize = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Direction {
    pub descending: bool,
    pub nulls_first: bool,
}

impl std::fmt::Display for Direction {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let order = if self.descending { "DESC" } else { "ASC" };
        write!(
            formatter,
            "{order} NULLS {}",
            if self.nulls_first { "FIRST" } else { "LAST" }
        )
    }
}

impl Direction {
    pub const ASCENDING: Direction = Direction {
        descending: false,
        nulls_first: true,
    };
}

#[derive(Clone, Copy, Debug)]
pub struct Key<'a> {
    pub head: u64,
    pub rest: &'a [u8],
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct OwnedKey {
    head: u64,
    rest: Vec<u8>,
}

impl Key<'_> {
    pub fn owned(self) -> OwnedKey {
        OwnedKey {
            head: self.head,
            rest: self.rest.to_vec(),
        }
    }
}

impl OwnedKey {
    pub fn get(&self) -> Key<'_> {
        Key {
            head: self.head,
            rest: &self.rest,
        }
    }
}

impl PartialEq for Key<'_> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.head == other.head && words::are_equal(self.rest, other.rest)
    }
}

impl Eq for Key<'_> {}

impl Ord for Key<'_> {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        let is_settled = self.head != other.head || (self.rest.is_empty() && other.rest.is_empty());
        if is_settled {
            self.head.cmp(&other.head)
        } else {
            self.rest.cmp(other.rest)
        }
    }
}

impl PartialOrd for Key<'_> {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// One key per row.
#[derive(Clone, Default)]
pub struct Keys {
    heads: Vec<u64>,
    bytes: Vec<u8>,
    /// Where each row's bytes end. It stops at the last row that has any.
    ends: Vec<usize>,
}

impl Keys {
    /// Packs every column of `batch`. Those for which `directions` has no entry ascend.
    pub fn pack(batch: &Batch, directions: &[Direction]) -> Keys {
        let direction = |position: usize| {
            directions
                .get(position)
                .copied()
                .unwrap_or(Direction::ASCENDING)
        };
        let Some((first, others)) = batch.columns().split_first() else {
            return Keys {
                heads: vec![0; batch.rows()],
                ..Keys::default()
            };
        };
        let (heads, mut bytes, mut ends) = (
            heads(first, direction(0)),
            WordWriter::default(),
            Vec::new(),
        );
        // A NULL shares its head with the least or the greatest value, and a long string with
        // others.
        let long_text = matches!(first.values(), Values::Text { .. }).then(|| {
            let length = HEAD_TEXT_BYTES as u8 + 1;
            if direction(0).descending {
                !length
            } else {
                length
            }
        });
        let columns: Vec<(&Column, Direction)> = batch
            .columns()
            .iter()
            .enumerate()
            .map(|(position, column)| (&**column, direction(position)))
            .collect();
        for (row, &head) in heads.iter().enumerate() {
            let is_shared = head == 0 || head == u64::MAX || Some(head as u8) == long_text;
            if is_shared || !others.is_empty() {
                if ends.len() < row {
                    ends.resize(row, bytes.written());
                }
                for &(column, direction) in &columns[usize::from(!is_shared)..] {
                    pack_cell(&mut bytes, column.get(row), direction);
                }
                ends.push(bytes.written());
            }
        }
        Keys {
            heads,
            bytes: bytes.finish(),
            ends,
        }
    }

    pub fn len(&self) -> usize {
        self.heads.len()
    }

    pub fn heads(&self) -> &[u64] {
        &self.heads
    }

    /// Whether every key is all in its head.
    pub fn are_short(&self) -> bool {
        self.ends.is_empty()
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Key<'_> {
        Key {
            head: self.heads[row],
            rest: self.rest(row),
        }
    }

    #[inline(always)]
    pub fn rest(&self, row: usize) -> &[u8] {
        if row >= self.ends.len() {
            return &[];
        }
        &self.bytes[if row == 0 { 0 } else { self.ends[row - 1] }..self.ends[row]]
    }

    #[inline]
    pub fn push(&mut self, key: Key<'_>) {
        if !key.rest.is_empty() {
            self.ends.resize(self.heads.len(), self.bytes.len());
            self.bytes.extend_from_slice(key.rest);
            self.ends.push(self.bytes.len());
        }
        self.heads.push(key.head);
    }

    pub fn extend(&mut self, other: &Keys) {
        if !other.are_short() {
            let held = self.bytes.len();
            self.ends.resize(self.heads.len(), held);
            self.ends.extend(other.ends.iter().map(|end| held + end));
            self.bytes.extend_from_slice(&other.bytes);
        }
        self.heads.extend_from_slice(&other.heads);
    }

    pub fn take(&self, rows: &[u32]) -> Keys {
        let mut taken = Keys::default();
        rows.iter()
            .for_each(|&row| taken.push(self.get(row as usize)));
        taken
    }

    /// The first `count` rows in key order. Equal keys keep their order.
    pub fn first_rows(&self, count: usize) -> Vec<u32> {
        let (mut sort, count) = (RadixSort::new(self), count.min(self.len()));
        while sort.settled() < count {
            sort.split_next(self);
        }
        sort.rows(0..count)
    }
}

pub fn heads(column: &Column, direction: Direction) -> Vec<u64> {
    let flip = if direction.descending { u64::MAX } else { 0 };
    let mut heads: Vec<u64> = match column.values() {
        Values::Bool(values) => values
            .iter()
            .map(|&value| (1 + u64::from(value)) ^ flip)
            .collect(),
        Values::Int(values) => values
            .iter()
            .map(|&value| ordered_int(value) ^ flip)
            .collect(),
        Values::Float(values) => values
            .iter()
            .map(|&value| ordered_float(value) ^ flip)
            .collect(),
        Values::Decimal(values) => {
            let clamped = |value: i128| value.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
            values
                .iter()
                .map(|&value| ordered_int(clamped(value)) ^ flip)
                .collect()
        }
        Values::Text { text, offsets } => offsets
            .windows(2)
            .map(|ends| text_head(&text.as_bytes()[ends[0]..], ends[1] - ends[0]) ^ flip)
            .collect(),
    };
    if column.has_nulls() {
        let null = if direction.nulls_first { 0 } else { u64::MAX };
        (0..heads.len())
            .filter(|row| column.is_null(*row))
            .for_each(|row| heads[row] = null);
    }
    heads
}

/// Flipping the sign bit puts negative numbers first.
fn ordered_int(value: i64) -> u64 {
    (value ^ i64::MIN) as u64
}

/// A negative double grows in magnitude as its bits grow, so all of its bits are flipped.
fn ordered_float(value: f64) -> u64 {
    let bits = canonical(value).to_bits() as i64;
    (bits ^ ((bits >> 63) | i64::MIN)) as u64
}

/// Of the string that is the first `length` of `bytes`.
#[inline(always)]
fn text_head(bytes: &[u8], length: usize) -> u64 {
    let kept = !(u64::MAX >> (8 * length.min(HEAD_TEXT_BYTES)));
    words::first(bytes) & kept | length.min(HEAD_TEXT_BYTES + 1) as u64
}

/// One row's key as a single value, which sorts as the row should.
pub fn sort_value(row: &[Value], directions: &[Direction]) -> Value {
    let mut bytes = WordWriter::default();
    row.iter()
        .zip(directions)
        .for_each(|(value, direction)| pack_cell(&mut bytes, value.cell(), *direction));
    super::binary::value(&bytes.finish())
}

#[inline(always)]
fn pack_cell(bytes: &mut WordWriter, cell: Cell<'_>, direction: Direction) {
    let flip = if direction.descending { u64::MAX } else { 0 };
    bytes.byte(u8::from(cell.is_null() != direction.nulls_first));
    match cell {
        Cell::Null => {}
        Cell::Bool(value) => bytes.byte(u8::from(value) ^ flip as u8),
        Cell::Int(value) => bytes.word(ordered_int(value) ^ flip, 8),
        Cell::Decimal(value) => {
            bytes.word(ordered_int((value >> 64) as i64) ^ flip, 8);
            bytes.word(value as u64 ^ flip, 8);
        }
        Cell::Float(value) => bytes.word(ordered_float(value) ^ flip, 8),
        Cell::Text(text) => {
            // UTF-8 never uses 0xff, so shifting each byte up frees 0 to end the string.
            let mut start = 0;
            while start < text.len() {
                let shifted = words::at(text.as_bytes(), start) + 0x0101_0101_0101_0101;
                bytes.word(shifted ^ flip, (text.len() - start).min(8));
                start += 8;
            }
            bytes.byte(flip as u8);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand_core::{RngCore, SeedableRng};

    use super::*;
    use crate::data::decimal::DecimalType;
    use crate::data::{DataType, KeyIndex, NO_ROW, Row};

    fn edges() -> [(DataType, Vec<Value>); 5] {
        let texts = [
            "",
            "\0",
            "a",
            "a\0",
            "ab",
            "abcdefg",
            "abcdefg\0",
            "abcdefgh",
            "abcdefghijklmnopq",
            "abcdefghijklmnopr",
            "é",
        ];
        let (least, most) = (i128::from(i64::MIN), i128::from(i64::MAX));
        [
            (
                DataType::Double,
                [
                    f64::NEG_INFINITY,
                    -2.5,
                    -1e-300,
                    -0.0,
                    0.0,
                    1.0,
                    f64::INFINITY,
                    -f64::NAN,
                ]
                .map(Value::Float)
                .into(),
            ),
            (
                DataType::String,
                texts.map(|text| Value::Text(text.into())).into(),
            ),
            (
                DataType::BigInt,
                [i64::MIN, -1, 0, 1, 8, 255, 256, i64::MAX]
                    .map(Value::Int)
                    .into(),
            ),
            (DataType::Boolean, [false, true].map(Value::Bool).into()),
            (
                DataType::Decimal(DecimalType::bounded(38, 0)),
                [least - 1, least, 0, most, most + 1, most + 2]
                    .map(Value::Decimal)
                    .into(),
            ),
        ]
    }

    fn sql_order(a: &Row, b: &Row, directions: &[Direction]) -> Ordering {
        let order = |((a, b), direction): ((&Value, &Value), &Direction)| {
            let is_reversed = if a.is_null() || b.is_null() {
                !direction.nulls_first
            } else {
                direction.descending
            };
            if is_reversed { b.cmp(a) } else { a.cmp(b) }
        };
        a.iter()
            .zip(b)
            .zip(directions)
            .map(order)
            .fold(Ordering::Equal, Ordering::then)
    }

    #[test]
    fn keys_sort_and_group_as_their_rows_do_however_they_are_batched() {
        let (mut dice, edges) = (rand_pcg::Pcg64::seed_from_u64(1), edges());
        let mut below = |bound: usize| dice.next_u32() as usize % bound;
        for _ in 0..300 {
            let columns: Vec<_> = (0..1 + below(3))
                .map(|_| &edges[below(edges.len())])
                .collect();
            let directions: Vec<_> = columns
                .iter()
                .map(|_| Direction {
                    descending: below(2) == 0,
                    nulls_first: below(2) == 0,
                })
                .collect();
            let rows: Vec<Row> = (0..1 + below(400))
                .map(|_| {
                    columns
                        .iter()
                        .map(|(_, it)| it.get(below(it.len() + 1)).cloned().unwrap_or(Value::Null))
                        .collect()
                })
                .collect();
            let mut keys = Keys::default();
            for batch in rows.chunks(1 + below(20)) {
                keys.extend(&Keys::pack(
                    &Batch::from_rows(columns.iter().map(|it| it.0), batch),
                    &directions,
                ));
            }
            let mut wanted: Vec<u32> = (0..rows.len() as u32).collect();
            wanted.sort_by(|a, b| sql_order(&rows[*a as usize], &rows[*b as usize], &directions));
            assert_eq!(keys.first_rows(usize::MAX), wanted);

            let mut distinct = Vec::new();
            let mut number_of = |row| {
                distinct.extend((!distinct.contains(&row)).then_some(row));
                distinct.iter().position(|seen| *seen == row).unwrap() as u32
            };
            let numbers: Vec<u32> = rows.iter().map(&mut number_of).collect();
            let (mut index, half) = (KeyIndex::default(), rows.len() / 2);
            let known = index.insert_all(&keys.take(&(0..half as u32).collect::<Vec<_>>()));
            let if_known = |number: &u32| {
                if known.contains(number) {
                    *number
                } else {
                    NO_ROW
                }
            };
            assert_eq!(
                index.find_all(&keys),
                numbers.iter().map(if_known).collect::<Vec<_>>()
            );
            assert_eq!(index.insert_all(&keys), numbers);
        }
    }
}
