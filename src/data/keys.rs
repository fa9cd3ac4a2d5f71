//! Packed keys, which let one sort and one hash table serve keys of any types.
//!
//! Comparing two rows column by column means a branch on the type, on NULL and on the direction
//! for every value, in every comparison. So each key is encoded once, in such a way that comparing
//! the encodings as plain unsigned bytes is the same as comparing the rows in SQL. Flink calls this
//! a normalized key (`NormalizedKeyComputer`), and Spark does it for a prefix of the first column
//! (`PrefixComparators`).
//!
//! A key has two parts. Its *head* is one 64-bit word that summarizes the first column. Its *rest*
//! is a string of bytes that holds whatever the head leaves open. A key of one number or one short
//! string, which is the common case, has no rest at all. In hexadecimal, and ascending:
//!
//! ```text
//! key           head                      rest
//! (-1)          7f ff ff ff ff ff ff ff
//! (5)           80 00 00 00 00 00 00 05
//! ('ab')        61 62 00 00 00 00 00 02
//! ('abcdefgh')  61 62 63 64 65 66 67 08   01 62 63 64 65 66 67 68 69 00
//! (5, 'ab')     80 00 00 00 00 00 00 05   01 62 63 00
//! (NULL)        00 00 00 00 00 00 00 00   00
//! ```
//!
//! - A number has its sign bit flipped, so that negative numbers come first.
//! - A string's head is its first seven bytes and then its length, where 8 means "longer".
//! - The rest has every column after the first. It starts with the first column too, in full, if
//!   other values could have the same head.
//! - In the rest, each value follows a byte that puts NULL before or after all values. A string
//!   has 1 added to each byte and ends with 0, so it sorts before any longer string that it starts.
//! - For a descending column, all bits of the value are inverted.
//!
//! `radix.rs` sorts these keys, and `key_index.rs` is their hash table.

use std::cmp::Ordering;
use std::fmt;

use super::value::canonical;
use super::words::{self, WORD_BYTES, WordWriter};
use super::{Batch, Cell, Column, Value, Values, binary};

/// How many bytes of a string fit in a head. The head's last byte holds the length.
const HEAD_TEXT_BYTES: usize = 7;
/// The length that a head records for every string that does not fit in it.
const LONG_TEXT_LENGTH: usize = HEAD_TEXT_BYTES + 1;

/// How one column of a key is ordered, as in `DESC NULLS LAST`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Direction {
    pub descending: bool,
    pub nulls_first: bool,
}

impl Direction {
    pub const ASCENDING: Direction = Direction {
        descending: false,
        nulls_first: true,
    };

    /// What to XOR an encoded value with. Inverting every bit reverses the order.
    #[inline(always)]
    fn flip_mask(self) -> u64 {
        if self.descending { u64::MAX } else { 0 }
    }
}

impl fmt::Display for Direction {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order = if self.descending { "DESC" } else { "ASC" };
        let nulls = if self.nulls_first { "FIRST" } else { "LAST" };
        write!(formatter, "{order} NULLS {nulls}")
    }
}

/// One packed key, borrowed from [`Keys`]. Keys compare by head, and then by rest.
#[derive(Clone, Copy, Debug)]
pub struct PackedKey<'a> {
    pub head: u64,
    pub rest: &'a [u8],
}

impl PackedKey<'_> {
    pub fn to_owned_key(self) -> OwnedKey {
        OwnedKey {
            head: self.head,
            rest: self.rest.to_vec(),
        }
    }
}

impl PartialEq for PackedKey<'_> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.head == other.head && words::are_equal(self.rest, other.rest)
    }
}

impl Eq for PackedKey<'_> {}

impl Ord for PackedKey<'_> {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        // Comparing even two empty slices would cost a call.
        let heads_decide =
            self.head != other.head || (self.rest.is_empty() && other.rest.is_empty());
        if heads_decide {
            self.head.cmp(&other.head)
        } else {
            self.rest.cmp(other.rest)
        }
    }
}

impl PartialOrd for PackedKey<'_> {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A [`PackedKey`] that owns its bytes, and so can outlive its batch.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct OwnedKey {
    head: u64,
    rest: Vec<u8>,
}

impl OwnedKey {
    pub fn as_key(&self) -> PackedKey<'_> {
        PackedKey {
            head: self.head,
            rest: &self.rest,
        }
    }
}

/// The packed keys of many rows, one for each row.
#[derive(Clone, Default)]
pub struct Keys {
    heads: Vec<u64>,
    /// The rests of all keys, end to end.
    rests: Vec<u8>,
    /// Where each row's rest ends. The list stops at the last row that has a rest, so keys that
    /// fit in their heads pay nothing for it.
    rest_ends: Vec<usize>,
}

impl Keys {
    /// Packs each row of `batch` into a key. Columns beyond the end of `directions` ascend, so a
    /// join or an aggregate, which needs only equality, passes none.
    pub fn pack(batch: &Batch, directions: &[Direction]) -> Keys {
        let mut columns: Vec<(&Column, Direction)> = Vec::with_capacity(batch.columns().len());
        for (position, column) in batch.columns().iter().enumerate() {
            let direction = directions.get(position).unwrap_or(&Direction::ASCENDING);
            columns.push((column, *direction));
        }
        let Some(&(first_column, first_direction)) = columns.first() else {
            // Without columns, as in a global aggregate, all rows have the same key.
            return Keys {
                heads: vec![0; batch.rows()],
                ..Keys::default()
            };
        };

        let heads = heads(first_column, first_direction);
        let long_text_mark = match first_column.values() {
            Values::Text { .. } => Some(LONG_TEXT_LENGTH as u8 ^ first_direction.flip_mask() as u8),
            _ => None,
        };
        let has_more_columns = columns.len() > 1;
        let mut rests = WordWriter::default();
        let mut rest_ends = Vec::new();
        for (row, &head) in heads.iter().enumerate() {
            // NULL shares its head with the least or the greatest value, and so do decimals beyond
            // 64 bits. A long string shares its head with all that start alike.
            let is_ambiguous = head == 0 || head == u64::MAX || Some(head as u8) == long_text_mark;
            if !is_ambiguous && !has_more_columns {
                continue;
            }
            if rest_ends.len() < row {
                rest_ends.resize(row, rests.written());
            }
            let first_in_rest = if is_ambiguous { 0 } else { 1 };
            for &(column, direction) in &columns[first_in_rest..] {
                pack_cell(&mut rests, column.get(row), direction);
            }
            rest_ends.push(rests.written());
        }
        Keys {
            heads,
            rests: rests.finish(),
            rest_ends,
        }
    }

    pub fn len(&self) -> usize {
        self.heads.len()
    }

    pub fn heads(&self) -> &[u64] {
        &self.heads
    }

    /// Whether no key has a rest, so that the heads alone decide order and equality.
    pub fn fit_in_heads(&self) -> bool {
        self.rest_ends.is_empty()
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> PackedKey<'_> {
        PackedKey {
            head: self.heads[row],
            rest: self.rest(row),
        }
    }

    /// The rest of one row's key. It is empty for any row beyond the last that has a rest.
    #[inline(always)]
    pub fn rest(&self, row: usize) -> &[u8] {
        if row >= self.rest_ends.len() {
            return &[];
        }
        let start = if row == 0 { 0 } else { self.rest_ends[row - 1] };
        &self.rests[start..self.rest_ends[row]]
    }

    #[inline]
    pub fn push(&mut self, key: PackedKey<'_>) {
        if !key.rest.is_empty() {
            // The keys since the last one with a rest get empty rests.
            self.rest_ends.resize(self.heads.len(), self.rests.len());
            self.rests.extend_from_slice(key.rest);
            self.rest_ends.push(self.rests.len());
        }
        self.heads.push(key.head);
    }

    /// Appends all of `other`. A key's encoding does not depend on its batch, so keys that were
    /// packed separately can be compared.
    pub fn extend(&mut self, other: &Keys) {
        if !other.fit_in_heads() {
            let offset = self.rests.len();
            self.rest_ends.resize(self.heads.len(), offset);
            let moved_ends = other.rest_ends.iter().map(|end| offset + end);
            self.rest_ends.extend(moved_ends);
            self.rests.extend_from_slice(&other.rests);
        }
        self.heads.extend_from_slice(&other.heads);
    }

    /// The keys of the given rows, in the given order.
    pub fn take(&self, rows: &[u32]) -> Keys {
        let mut taken = Keys::default();
        for &row in rows {
            taken.push(self.get(row as usize));
        }
        taken
    }
}

/// The head of each value of `column`. A smaller head means an earlier key, so a top-k can reject
/// most rows by their heads without packing their keys.
pub fn heads(column: &Column, direction: Direction) -> Vec<u64> {
    let flip = direction.flip_mask();
    let mut heads: Vec<u64> = match column.values() {
        Values::Bool(values) => {
            // 1 and 2 stay clear of the heads of NULL, so that neither value needs a rest.
            let head = |&value: &bool| (1 + u64::from(value)) ^ flip;
            values.iter().map(head).collect()
        }
        Values::Int(values) => {
            let head = |&value: &i64| ordered_int(value) ^ flip;
            values.iter().map(head).collect()
        }
        Values::Float(values) => {
            let head = |&value: &f64| ordered_float(value) ^ flip;
            values.iter().map(head).collect()
        }
        Values::Decimal(values) => {
            let clamped = |value: i128| value.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
            let head = |&value: &i128| ordered_int(clamped(value)) ^ flip;
            values.iter().map(head).collect()
        }
        Values::Text { text, offsets } => offsets
            .windows(2)
            .map(|ends| text_head(&text.as_bytes()[ends[0]..], ends[1] - ends[0]) ^ flip)
            .collect(),
    };
    if column.has_nulls() {
        let null_head = if direction.nulls_first { 0 } else { u64::MAX };
        for (row, head) in heads.iter_mut().enumerate() {
            if column.is_null(row) {
                *head = null_head;
            }
        }
    }
    heads
}

/// Maps a signed integer to an unsigned one of the same order, by flipping its sign bit.
fn ordered_int(value: i64) -> u64 {
    (value ^ i64::MIN) as u64
}

/// Maps a double to an unsigned integer of the same order.
///
/// Positive doubles already sort as their bits do, and only need the sign bit flipped. A negative
/// double gets smaller as its bits grow, so all of its bits are flipped.
fn ordered_float(value: f64) -> u64 {
    let bits = canonical(value).to_bits() as i64;
    let ones_if_negative = bits >> 63;
    (bits ^ (ones_if_negative | i64::MIN)) as u64
}

/// The head of the string in the first `length` of `bytes`. The slice runs on into the following
/// strings, so that one whole word can be loaded and then masked.
#[inline(always)]
fn text_head(bytes: &[u8], length: usize) -> u64 {
    let own_bytes_mask = !(u64::MAX >> (8 * length.min(HEAD_TEXT_BYTES)));
    (words::first(bytes) & own_bytes_mask) | length.min(LONG_TEXT_LENGTH) as u64
}

/// Packs one row's key into a single BINARY value that sorts as the row should. Streaming operators
/// use it to keep state in the order of an ORDER BY.
pub fn sort_key_value(row: &[Value], directions: &[Direction]) -> Value {
    let mut bytes = WordWriter::default();
    for (value, direction) in row.iter().zip(directions) {
        pack_cell(&mut bytes, value.cell(), *direction);
    }
    binary::value(&bytes.finish())
}

/// Appends the full encoding of one value. No encoding is a prefix of another of the same type, so
/// the columns of a key can follow each other without separators.
#[inline(always)]
fn pack_cell(bytes: &mut WordWriter, cell: Cell<'_>, direction: Direction) {
    const ONE_IN_EACH_BYTE: u64 = 0x0101_0101_0101_0101;

    let flip = direction.flip_mask();
    // This byte is 0 for whichever comes first, NULL or the values, and 1 for the other.
    bytes.push_byte(u8::from(cell.is_null() != direction.nulls_first));
    match cell {
        Cell::Null => {}
        Cell::Bool(value) => bytes.push_byte(u8::from(value) ^ flip as u8),
        Cell::Int(value) => bytes.word(ordered_int(value) ^ flip, WORD_BYTES),
        Cell::Decimal(value) => {
            bytes.word(ordered_int((value >> 64) as i64) ^ flip, WORD_BYTES);
            bytes.word(value as u64 ^ flip, WORD_BYTES);
        }
        Cell::Float(value) => bytes.word(ordered_float(value) ^ flip, WORD_BYTES),
        Cell::Text(text) => {
            // UTF-8 never uses 0xff, so adding 1 to each byte cannot carry, and frees 0 to end the
            // string.
            let mut start = 0;
            while start < text.len() {
                let shifted = words::at(text.as_bytes(), start) + ONE_IN_EACH_BYTE;
                bytes.word(shifted ^ flip, (text.len() - start).min(WORD_BYTES));
                start += WORD_BYTES;
            }
            bytes.push_byte(flip as u8);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand_core::{RngCore, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;
    use crate::data::decimal::DecimalType;
    use crate::data::{DataType, KeyIndex, NO_ROW, Row};

    #[test]
    fn keys_are_laid_out_as_the_module_documents() {
        let packed = |types: &[DataType], row: Row| {
            let batch = Batch::from_rows(types.iter().copied(), [&row]);
            let keys = Keys::pack(&batch, &[]);
            format!("{:016X} {}", keys.heads[0], binary::to_hex(keys.rest(0)))
        };
        let int = |value| packed(&[DataType::Int], vec![value]);
        let text = |text: &str| packed(&[DataType::String], vec![Value::Text(text.into())]);
        assert_eq!(int(Value::Int(-1)), "7FFFFFFFFFFFFFFF ");
        assert_eq!(int(Value::Int(5)), "8000000000000005 ");
        assert_eq!(int(Value::Null), "0000000000000000 00");
        assert_eq!(text("ab"), "6162000000000002 ");
        assert_eq!(text("abcdefgh"), "6162636465666708 01626364656667686900");

        let pair = vec![Value::Int(5), Value::Text("ab".into())];
        let pair = packed(&[DataType::Int, DataType::String], pair);
        assert_eq!(pair, "8000000000000005 01626300");
    }

    /// The values of one type that lie at the edges of its encoding.
    struct EdgeCases {
        data_type: DataType,
        values: Vec<Value>,
    }

    fn edge_cases() -> [EdgeCases; 5] {
        let doubles = [
            f64::NEG_INFINITY,
            -2.5,
            -1e-300,
            -0.0,
            0.0,
            1.0,
            f64::INFINITY,
            -f64::NAN,
        ];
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
        let integers = [i64::MIN, -1, 0, 1, 8, 255, 256, i64::MAX];
        let min = i128::from(i64::MIN);
        let max = i128::from(i64::MAX);
        let decimals = [min - 1, min, 0, max, max + 1, max + 2];
        let wide_decimal = DataType::Decimal(DecimalType::bounded(38, 0));

        let of = |data_type, values: &[Value]| EdgeCases {
            data_type,
            values: values.to_vec(),
        };
        [
            of(DataType::Double, &doubles.map(Value::Float)),
            of(
                DataType::String,
                &texts.map(|text| Value::Text(text.into())),
            ),
            of(DataType::BigInt, &integers.map(Value::Int)),
            of(DataType::Boolean, &[false, true].map(Value::Bool)),
            of(wide_decimal, &decimals.map(Value::Decimal)),
        ]
    }

    /// Random rows of edge cases and NULLs, with their keys, which were packed in several batches.
    struct KeySample {
        directions: Vec<Direction>,
        rows: Vec<Row>,
        keys: Keys,
    }

    fn random_sample(random: &mut Pcg64) -> KeySample {
        let mut below = |bound: usize| random.next_u32() as usize % bound;
        let edge_cases = edge_cases();
        let columns: Vec<&EdgeCases> = (0..1 + below(3))
            .map(|_| &edge_cases[below(edge_cases.len())])
            .collect();
        let mut directions = Vec::new();
        for _ in &columns {
            directions.push(Direction {
                descending: below(2) == 0,
                nulls_first: below(2) == 0,
            });
        }

        let mut rows = vec![Row::new(); 1 + below(400)];
        for row in &mut rows {
            for column in &columns {
                let value = column.values.get(below(column.values.len() + 1));
                row.push(value.cloned().unwrap_or(Value::Null));
            }
        }

        let mut keys = Keys::default();
        for chunk in rows.chunks(1 + below(20)) {
            let batch = Batch::from_rows(columns.iter().map(|column| column.data_type), chunk);
            keys.extend(&Keys::pack(&batch, &directions));
        }
        KeySample {
            directions,
            rows,
            keys,
        }
    }

    /// Compares two rows the slow and obvious way.
    fn sql_order(a: &Row, b: &Row, directions: &[Direction]) -> Ordering {
        for ((a, b), direction) in a.iter().zip(b).zip(directions) {
            let is_reversed = if a.is_null() || b.is_null() {
                !direction.nulls_first
            } else {
                direction.descending
            };
            let order = if is_reversed { b.cmp(a) } else { a.cmp(b) };
            if order.is_ne() {
                return order;
            }
        }
        Ordering::Equal
    }

    /// Numbers the distinct rows in the order in which they first appear.
    fn group_numbers(rows: &[Row]) -> Vec<u32> {
        let mut distinct = Vec::new();
        let mut numbers = Vec::new();
        for row in rows {
            if !distinct.contains(&row) {
                distinct.push(row);
            }
            numbers.push(distinct.iter().position(|seen| *seen == row).unwrap() as u32);
        }
        numbers
    }

    #[test]
    fn keys_sort_as_their_rows_do_however_they_are_batched() {
        let mut random = Pcg64::seed_from_u64(1);
        for _ in 0..300 {
            let KeySample {
                directions,
                rows,
                keys,
            } = random_sample(&mut random);
            let mut expected: Vec<u32> = (0..rows.len() as u32).collect();
            expected.sort_by(|&a, &b| sql_order(&rows[a as usize], &rows[b as usize], &directions));
            assert_eq!(keys.first_rows(usize::MAX), expected);
        }
    }

    #[test]
    fn keys_group_as_their_rows_do_however_they_are_batched() {
        let mut random = Pcg64::seed_from_u64(1);
        for _ in 0..300 {
            let KeySample { rows, keys, .. } = random_sample(&mut random);
            let numbers = group_numbers(&rows);

            let mut index = KeyIndex::default();
            let first_half: Vec<u32> = (0..rows.len() as u32 / 2).collect();
            let known = index.insert_all(&keys.take(&first_half));
            let if_known = |number: &u32| {
                if known.contains(number) {
                    *number
                } else {
                    NO_ROW
                }
            };
            let expected: Vec<u32> = numbers.iter().map(if_known).collect();
            assert_eq!(index.find_all(&keys), expected);
            assert_eq!(index.insert_all(&keys), numbers);
        }
    }
}
