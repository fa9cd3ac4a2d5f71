//! Single values. A [`Cell`] is borrowed from a column and costs nothing to make. A [`Value`] owns
//! its text, so it can live on in a literal or in an operator's state.
//!
//! Neither knows its SQL type, which the plan keeps. A DATE, a TIMESTAMP and a TINYINT are all
//! `Int`, and the DECIMAL `1.50` is `Decimal(150)`. The analyzer has checked the types before any
//! value is made, so an accessor such as [`Cell::int`] panics on the wrong form: that can only be a
//! bug in Weir.

use std::cmp::Ordering;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

/// One value, in the physical form in which a column stores it.
#[derive(Clone, Copy, Debug)]
pub enum Cell<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Decimal(i128),
    Text(&'a str),
}

/// A [`Cell`] that owns its text. Values are equal and ordered by [`Cell::compare`], so unlike in a
/// SQL comparison, NULL equals NULL. That is what grouping needs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Decimal(i128),
    Text(Rc<str>),
}

/// One value for each column.
pub type Row = Vec<Value>;

impl<'a> Cell<'a> {
    pub fn is_null(self) -> bool {
        matches!(self, Cell::Null)
    }

    /// Whether a filter keeps the row. NULL is not true.
    pub fn is_true(self) -> bool {
        matches!(self, Cell::Bool(true))
    }

    #[inline(always)]
    pub fn int(self) -> i64 {
        let Cell::Int(value) = self else {
            unreachable!("the analyzer typed {self:?} as an integer")
        };
        value
    }

    pub fn float(self) -> f64 {
        let Cell::Float(value) = self else {
            unreachable!("the analyzer typed {self:?} as a double")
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
            unreachable!("the analyzer typed {self:?} as a string")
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

    /// The value that represents this one in a grouping key: `0.0` for both zeros, and one NaN for
    /// all NaNs. Spark's rule `NormalizeFloatingNumbers` has the same purpose.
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
            _ => self.form_rank().cmp(&other.form_rank()),
        }
    }

    /// Orders values of different forms. Within one column, only NULL differs from the others.
    fn form_rank(self) -> u8 {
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

/// The bits of Java's `Double.NaN`.
const CANONICAL_NAN_BITS: u64 = 0x7ff8_0000_0000_0000;

/// Maps doubles that SQL groups together to one bit pattern. This also keeps runs repeatable, since
/// the sign of a computed NaN differs between processors.
pub(super) fn canonical(value: f64) -> f64 {
    if value.is_nan() {
        f64::from_bits(CANONICAL_NAN_BITS)
    } else {
        // Adding zero turns -0.0 into 0.0, and changes nothing else.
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
        match (self, other) {
            // Most keys in state are integers, so they skip the conversion to cells.
            (Value::Int(a), Value::Int(b)) => a.cmp(b),
            _ => self.cell().compare(other.cell()),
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
