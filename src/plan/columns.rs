//! Hands out the columns of one query, each with an id of its own, like Catalyst's `ExprId`.
//!
//! Names are not enough to tell columns apart: a self-join has every name twice. Spark draws its
//! ids from a global counter. Weir counts for each script, so that a plan always prints the same.

use crate::data::{DataType, Field, Length};
use crate::expr::{Attribute, ColumnId, Expr, NamedExpr};

/// The source of column ids. A copy goes on counting from the same place.
#[derive(Clone, Copy, Default)]
pub struct Columns {
    last_id: u64,
}

impl Columns {
    /// A column that is different from every other.
    pub fn make(&mut self, name: &str, data_type: DataType) -> Attribute {
        self.last_id += 1;
        Attribute {
            id: ColumnId(self.last_id),
            name: name.into(),
            data_type,
            length: Length::Any,
        }
    }

    /// `expr AS name`, in a new column.
    pub fn named(&mut self, name: &str, expr: Expr) -> NamedExpr {
        let mut column = self.make(name, expr.data_type);
        column.length = expr.length();
        NamedExpr { expr, column }
    }
}

impl From<&Attribute> for Field {
    fn from(column: &Attribute) -> Field {
        Field {
            name: column.name.to_string(),
            data_type: column.data_type,
            length: column.length,
        }
    }
}
