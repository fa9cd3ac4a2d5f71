//! Picks the exact SQL type for a column whose values have been read, and spells each cell as both
//! engines' CSV connectors expect a value of that type.

use super::readings::ColumnCells;
use crate::data::datetime::{self, MICROS_PER_DAY};
use crate::data::{DataType, Dialect};
use crate::formats::import::choices::ColumnKind;
use crate::formats::import::dates::ParsedDateTime;
use crate::formats::import::numbers;
use crate::formats::import::sheet::TextColumn;

/// A column of the finished table.
#[derive(Clone, Debug, PartialEq)]
pub struct TypedColumn {
    /// What choices call the column.
    pub heading: String,
    /// What SQL calls the column.
    pub name: String,
    pub data_type: DataType,
    /// The cells, with `None` for NULL.
    pub cells: Vec<Option<String>>,
}

/// A column's type, and its cells in that type's spelling.
pub struct TypedCells {
    pub data_type: DataType,
    pub cells: ColumnCells<String>,
}

impl TypedCells {
    pub fn new(data_type: DataType, cells: ColumnCells<String>) -> TypedCells {
        TypedCells { data_type, cells }
    }

    pub fn text(column: &TextColumn) -> TypedCells {
        TypedCells::new(DataType::String, column.cells.clone())
    }

    /// Types plain numbers as the narrowest type that holds them, or returns `None` if every type
    /// would lose digits.
    pub fn numbers(cells: ColumnCells<String>) -> Option<TypedCells> {
        let data_type = numbers::narrowest_type(&values(&cells))?;
        Some(TypedCells::new(data_type, cells))
    }

    /// Types numbers that had a unit. Those are a DECIMAL even if they are whole, unless one has an
    /// exponent or is not finite.
    pub fn amounts(cells: ColumnCells<String>) -> Option<TypedCells> {
        let values = values(&cells);
        if values
            .iter()
            .any(|number| number.contains(char::is_alphabetic))
        {
            return TypedCells::numbers(cells);
        }
        let data_type = numbers::amount_type(&values)?;
        Some(TypedCells::new(data_type, cells))
    }

    /// Types numbers as the user has chosen, or returns `None` if one of them does not fit.
    pub fn numbers_as(kind: ColumnKind, mut cells: ColumnCells<String>) -> Option<TypedCells> {
        let data_type = match kind {
            ColumnKind::Double => DataType::Double,
            ColumnKind::Bigint => {
                for number in cells.iter_mut().flatten() {
                    *number = numbers::whole(number)?.to_string();
                }
                DataType::BigInt
            }
            _ => {
                for number in cells.iter_mut().flatten() {
                    *number = numbers::without_exponent(number)?;
                }
                numbers::amount_type(&values(&cells))?
            }
        };
        Some(TypedCells::new(data_type, cells))
    }

    /// Types times as a DATE, or as what the engine calls TIMESTAMP if one has a time of day. A
    /// `kind` that the user has chosen overrides that.
    pub fn times(
        dialect: Dialect,
        times: &[Option<ParsedDateTime>],
        kind: Option<ColumnKind>,
    ) -> TypedCells {
        let values = || times.iter().flatten();
        let is_timestamp = match kind {
            Some(kind) => kind == ColumnKind::Timestamp,
            None => values().any(|time| time.has_time),
        };
        let data_type = if !is_timestamp {
            DataType::Date
        } else if dialect.is_spark() {
            DataType::TimestampLtz(6)
        } else if values().any(|time| time.micros % 1000 != 0) {
            DataType::TimestampNtz(6)
        } else {
            DataType::TimestampNtz(3)
        };
        let spell = |time: ParsedDateTime| match data_type {
            DataType::Date => datetime::format_date(time.micros.div_euclid(MICROS_PER_DAY)),
            _ => datetime::format_timestamp(time.micros, 0),
        };
        TypedCells::new(
            data_type,
            times.iter().map(|time| time.map(spell)).collect(),
        )
    }

    /// A column of the chosen kind that has only NULLs.
    pub fn nulls(dialect: Dialect, kind: ColumnKind, rows: usize) -> TypedCells {
        let cells = vec![None; rows];
        match kind {
            ColumnKind::String => TypedCells::new(DataType::String, cells),
            ColumnKind::Boolean => TypedCells::new(DataType::Boolean, cells),
            ColumnKind::Date | ColumnKind::Timestamp => {
                TypedCells::times(dialect, &vec![None; rows], Some(kind))
            }
            ColumnKind::Bigint | ColumnKind::Double | ColumnKind::Decimal => {
                TypedCells::numbers_as(kind, cells).expect("NULL fits every type")
            }
        }
    }
}

fn values(cells: &[Option<String>]) -> Vec<&str> {
    cells.iter().flatten().map(String::as_str).collect()
}
