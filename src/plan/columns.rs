//! Hands out the columns of one query, each with its own id.

use crate::data::{DataType, Field, Length};
use crate::expr::{Attribute, ColumnId, Expr, Named};

#[derive(Clone, Copy, Default)]
pub struct Columns {
    made: u64,
}

impl Columns {
    pub fn make(&mut self, name: &str, data_type: DataType) -> Attribute {
        self.made += 1;
        Attribute {
            id: ColumnId(self.made),
            name: name.into(),
            data_type,
            length: Length::Any,
        }
    }

    pub fn named(&mut self, name: &str, expr: Expr) -> Named {
        Named {
            column: Attribute {
                length: expr.length(),
                ..self.make(name, expr.data_type)
            },
            expr,
        }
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
