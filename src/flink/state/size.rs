//! The logical size of state: what a snapshot is charged for, whatever the structs that hold it
//! look like.
//!
//! Size decides how long a snapshot takes to write, and so when everything after it happens. A
//! shared link has to replay the same way in every release, so size must not depend on how Weir
//! lays state out in memory. It is worked out from the keys and values alone, in the way that
//! Flink's canonical savepoint format stores them: one record for each entry, with every row in
//! Flink's binary row layout (`BinaryRowData`).
//!
//! | What | Is charged |
//! |---|---|
//! | A state entry | its key, its window, its key within a map or its position in a list, and its value |
//! | A timer | its key, its window, and 8 bytes for its time |
//! | A window | 16 bytes |
//! | A time to live, or a task's watermark | 8 bytes |
//! | A source partition's position | 12 bytes |
//! | A row in flight, or in a sink's transaction | the row |
//! | A transaction, or a file in progress | 8 bytes besides its rows |

use super::key::KeyNamespace;
use crate::base::units::Bytes;
use crate::data::{Value, binary_row};

/// A time, in milliseconds.
pub const TIMESTAMP: Bytes = Bytes(8);
/// A window's start and end.
const WINDOW: Bytes = Bytes(16);
/// A partition's number and its offset.
pub const SOURCE_POSITION: Bytes = Bytes(12);
/// The number that identifies a transaction or a file.
pub const HANDLE: Bytes = Bytes(8);

/// A row with no fields, such as the key of an operator that has none, is not stored at all.
pub fn of_row(row: &[Value]) -> Bytes {
    if row.is_empty() {
        return Bytes(0);
    }
    binary_row::size(row.iter().map(Value::cell))
}

fn of_namespace(namespace: &KeyNamespace) -> Bytes {
    let key = of_row(namespace.key().values());
    match namespace.window() {
        Some(_) => key + WINDOW,
        None => key,
    }
}

pub fn of_entry(namespace: &KeyNamespace, entry_key: &[Value], value: &[Value]) -> Bytes {
    of_namespace(namespace) + of_row(entry_key) + of_row(value)
}

pub fn of_timer(namespace: &KeyNamespace) -> Bytes {
    of_namespace(namespace) + TIMESTAMP
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::zone::Zone;
    use crate::flink::state::key::{Key, KeyGroup};
    use crate::flink::time::{EventTime, Window};

    #[test]
    fn a_row_has_a_header_a_slot_for_each_field_and_then_what_fits_no_slot() {
        assert_eq!(of_row(&[Value::Int(1)]), Bytes(16));
        assert_eq!(
            of_row(&[Value::Null, Value::Text("1234567".into())]),
            Bytes(24)
        );
        assert_eq!(of_row(&[Value::Text("12345678".into())]), Bytes(24));
        assert_eq!(of_row(&[Value::Text("123456789".into())]), Bytes(32));
        assert_eq!(of_row(&[Value::Decimal(10_i128.pow(18) - 1)]), Bytes(16));
        assert_eq!(of_row(&[Value::Decimal(-10_i128.pow(18))]), Bytes(32));
        // The header has a byte for the row's kind and a null bit for each field, so 57 fields need
        // a second word.
        assert_eq!(of_row(&vec![Value::Null; 56]), Bytes(8 + 56 * 8));
        assert_eq!(of_row(&vec![Value::Null; 57]), Bytes(16 + 57 * 8));
    }

    #[test]
    fn an_entry_and_a_timer_each_repeat_their_key_and_window() {
        let window = Window::between(EventTime(0), EventTime(10), Zone::UTC);
        let namespace = KeyNamespace::new(Key::new(KeyGroup(3), [Value::Int(7)]), Some(window));
        assert_eq!(
            of_entry(&namespace, &[], &[Value::Int(1), Value::Int(2)]),
            Bytes(16 + 16 + 24)
        );
        assert_eq!(of_timer(&namespace), Bytes(16 + 16 + 8));
    }
}
