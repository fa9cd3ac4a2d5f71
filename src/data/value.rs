//! Single values: borrowed from a column, or owned by state and literals.

use std::cmp::Ordering;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

/// One value, in the form in which columns store it. Its SQL type is kept beside it, not in it: a
/// date, a timestamp and a TINYINT are all `Int`, and a `Decimal` is unscaled.
#[derive(Clone, Copy, Debug)]
pub enum Cell<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Decimal(i128),
    Text(&'a str),
}

/// A [`Cell`] that owns its text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Decimal(i128),
    Text(Rc<str>),
}

pub type Row = Vec<Value>;

impl<'a> Cell<'a> {
    pub fn is_null(self) -> bool {
        matches!(self, Cell::Null)
    }

    pub fn is_true(self) -> bool {
        matches!(self, Cell::Bool(true))
    }

    #[inline(always)]
    pub fn int(self) -> i64 {
        let Cell::Int(value) = self else {
            unreachable!("the analyser typed {self:?} as an integer")
        };
        value
    }

    pub fn float(self) -> f64 {
        let Cell::Float(value) = self else {
            unreachable!("the analyser typed {self:?} as a double")
        };
        value
    }

    /// The digits of a decimal or an integer.
    pub fn unscaled(self) -> i128 {
        if let Cell::Decimal(value) = self {
            value
        } else {
            self.int().into()
        }
    }

    pub fn text(self) -> &'a str {
        let Cell::Text(value) = self else {
            unreachable!("the analyser typed {self:?} as a string")
        };
        value
    }

    pub fn to_value(self) -> Value {
        match self {
            Cell::Null => Value::Null,
            Cell::Bool(value) => Value::Bool(value),
            Cell::Int(value) => Value::Int(value),
            Cell::Float(value) => Value::Float(value),
            Cell::Decimal(value) => Value::Decimal(value),
            Cell::Text(value) => Value::Text(value.into()),
        }
    }

    /// The value that stands for a group of equal ones.
    pub fn canonical(self) -> Cell<'a> {
        if let Cell::Float(value) = self {
            Cell::Float(canonical(value))
        } else {
            self
        }
    }

    /// SQL's sort order within a type: NULL first, NaN last, and the two zeros equal.
    #[inline]
    pub fn compare(self, other: Cell<'_>) -> Ordering {
        match (self, other) {
            (Cell::Int(a), Cell::Int(b)) => a.cmp(&b),
            (Cell::Text(a), Cell::Text(b)) => a.cmp(b),
            (Cell::Float(a), Cell::Float(b)) => canonical(a).total_cmp(&canonical(b)),
            (Cell::Decimal(a), Cell::Decimal(b)) => a.cmp(&b),
            (Cell::Bool(a), Cell::Bool(b)) => a.cmp(&b),
            _ => self.variant().cmp(&other.variant()),
        }
    }

    fn variant(self) -> u8 {
        match self {
            Cell::Null => 0,
            Cell::Bool(_) => 1,
            Cell::Int(_) => 2,
            Cell::Float(_) => 3,
            Cell::Decimal(_) => 4,
            Cell::Text(_) => 5,
        }
    }
}

/// One bit pattern for both zeros and one for every NaN, whose sign differs between processors.
pub fn canonical(value: f64) -> f64 {
    if value.is_nan() {
        f64::from_bits(0x7ff8 << 48)
    } else {
        value + 0.0
    }
}

impl Value {
    #[inline]
    pub fn cell(&self) -> Cell<'_> {
        match self {
            Value::Null => Cell::Null,
            Value::Bool(value) => Cell::Bool(*value),
            Value::Int(value) => Cell::Int(*value),
            Value::Float(value) => Cell::Float(*value),
            Value::Decimal(value) => Cell::Decimal(*value),
            Value::Text(value) => Cell::Text(value),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }
}

impl Ord for Value {
    #[inline(always)]
    fn cmp(&self, other: &Value) -> Ordering {
        if let (Value::Int(a), Value::Int(b)) = (self, other) {
            a.cmp(b)
        } else {
            self.cell().compare(other.cell())
        }
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Value) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Value {}
