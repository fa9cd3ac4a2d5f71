//! How typed values are stored as rows: the counterpart of Flink's `TypeSerializer`.
//!
//! Backends, snapshots and sizes all work on rows of SQL values, so they need to know no other
//! type. Rows also sort, which gives the keys of a `MapState` their order.

use crate::data::{Row, RowKind, Value};
use crate::flink::time::EventTime;

/// A type that state can hold, as a value or as the key of a map.
pub trait StateValue: Sized {
    /// What a read returns: the value itself if it is small, and a reference if it is a row.
    type View<'a>;

    fn into_row(self) -> Row;

    fn view(row: &[Value]) -> Self::View<'_>;

    fn from_row(row: Row) -> Self;
}

/// A type that is stored as a single SQL value.
pub trait StateField: Sized {
    fn into_value(self) -> Value;

    fn from_value(value: &Value) -> Self;
}

impl StateValue for Row {
    type View<'a> = &'a [Value];

    fn into_row(self) -> Row {
        self
    }

    fn view(row: &[Value]) -> &[Value] {
        row
    }

    fn from_row(row: Row) -> Row {
        row
    }
}

/// For state that can hold a deletion, which is stored as an empty row.
impl StateValue for Option<Row> {
    type View<'a> = Option<&'a [Value]>;

    fn into_row(self) -> Row {
        self.unwrap_or_default()
    }

    fn view(row: &[Value]) -> Option<&[Value]> {
        (!row.is_empty()).then_some(row)
    }

    fn from_row(row: Row) -> Option<Row> {
        (!row.is_empty()).then_some(row)
    }
}

/// For state whose presence is all that matters.
impl StateValue for () {
    type View<'a> = ();

    fn into_row(self) -> Row {
        Row::new()
    }

    fn view(_: &[Value]) {}

    fn from_row(_: Row) {}
}

impl<T: StateField> StateValue for T {
    type View<'a> = T;

    fn into_row(self) -> Row {
        vec![self.into_value()]
    }

    fn view(row: &[Value]) -> T {
        T::from_value(&row[0])
    }

    fn from_row(row: Row) -> T {
        T::from_value(&row[0])
    }
}

impl<A: StateField, B: StateField> StateValue for (A, B) {
    type View<'a> = (A, B);

    fn into_row(self) -> Row {
        vec![self.0.into_value(), self.1.into_value()]
    }

    fn view(row: &[Value]) -> (A, B) {
        (A::from_value(&row[0]), B::from_value(&row[1]))
    }

    fn from_row(row: Row) -> (A, B) {
        Self::view(&row)
    }
}

impl StateField for Value {
    fn into_value(self) -> Value {
        self
    }

    fn from_value(value: &Value) -> Value {
        value.clone()
    }
}

impl StateField for i64 {
    fn into_value(self) -> Value {
        Value::Int(self)
    }

    fn from_value(value: &Value) -> i64 {
        value.cell().int()
    }
}

impl StateField for EventTime {
    fn into_value(self) -> Value {
        Value::Int(self.0)
    }

    fn from_value(value: &Value) -> EventTime {
        EventTime(value.cell().int())
    }
}

impl StateField for u64 {
    fn into_value(self) -> Value {
        Value::Int(self as i64)
    }

    fn from_value(value: &Value) -> u64 {
        value.cell().int() as u64
    }
}

impl StateField for bool {
    fn into_value(self) -> Value {
        Value::Bool(self)
    }

    fn from_value(value: &Value) -> bool {
        value.cell().is_true()
    }
}

impl StateField for RowKind {
    fn into_value(self) -> Value {
        Value::Int(self as i64)
    }

    fn from_value(value: &Value) -> RowKind {
        let kinds = [
            RowKind::Insert,
            RowKind::UpdateBefore,
            RowKind::UpdateAfter,
            RowKind::Delete,
        ];
        kinds[value.cell().int() as usize]
    }
}

/// A time that is stored as a column of type TIMESTAMP would be, and not in milliseconds.
#[derive(Clone, Copy)]
pub struct AsTimestamp(pub EventTime);

impl StateField for AsTimestamp {
    fn into_value(self) -> Value {
        self.0.value()
    }

    fn from_value(value: &Value) -> AsTimestamp {
        AsTimestamp(EventTime::of(value))
    }
}

/// Implements [`StateValue`] for a struct whose fields are all [`StateField`]s, as in
/// `state_value!(Counts { copies, partners })`. The fields are stored in the order given.
///
/// The first field can also be a whole row, as in `state_value!(Cached { ..row, has_partner })`.
/// The struct is then generic over that field, `struct Cached<R = Row> { row: R, .. }`, so that a
/// read can borrow the row.
macro_rules! state_value {
    ($name:ident { ..$row:ident, $($field:ident),* $(,)? }) => {
        impl $crate::flink::state::StateValue for $name {
            type View<'a> = $name<&'a [$crate::data::Value]>;

            fn into_row(self) -> $crate::data::Row {
                let mut stored = self.$row;
                $(stored.push($crate::flink::state::StateField::into_value(self.$field));)*
                stored
            }

            fn view(stored: &[$crate::data::Value]) -> Self::View<'_> {
                let [$row @ .., $($field),*] = stored else {
                    unreachable!("state is read as the type that wrote it")
                };
                $name { $row, $($field: $crate::flink::state::StateField::from_value($field)),* }
            }

            fn from_row(mut stored: $crate::data::Row) -> $name {
                let $name { $row, $($field),* } = Self::view(&stored);
                stored.truncate($row.len());
                $name { $row: stored, $($field),* }
            }
        }
    };
    ($name:ident { $($field:ident),* $(,)? }) => {
        impl $crate::flink::state::StateValue for $name {
            type View<'a> = $name;

            fn into_row(self) -> $crate::data::Row {
                vec![$($crate::flink::state::StateField::into_value(self.$field)),*]
            }

            fn view(row: &[$crate::data::Value]) -> $name {
                let [$($field),*] = row else {
                    unreachable!("state is read as the type that wrote it")
                };
                $name { $($field: $crate::flink::state::StateField::from_value($field)),* }
            }

            fn from_row(row: $crate::data::Row) -> $name {
                Self::view(&row)
            }
        }
    };
}

pub(crate) use state_value;
