//! How plans refer to columns.
//!
//! A name cannot identify a column, since both sides of a join may have an `id`. Nor can a
//! position, since the optimizer drops columns and reorders joins. So the analyzer gives every
//! column a number that is unique in the script, which plans print as in `id#7`. A rule can then
//! move an expression anywhere without renumbering it, and positions are looked up only when the
//! expression is evaluated.

use std::rc::Rc;

use crate::data::{DataType, Length};

/// Tells a column from every other in a script. Spark calls this an `ExprId`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ColumnId(pub u64);

impl ColumnId {
    /// The id of a column that the planner derives from this one, such as the sum or the count of a
    /// partial average. The part goes in the high bits, so it is shown with the same number.
    pub fn part(self, part: u32) -> ColumnId {
        ColumnId(self.0 | (u64::from(part) << 32))
    }

    /// The number that plans show after the `#`.
    pub(super) fn shown(self) -> u32 {
        self.0 as u32
    }
}

/// A column that an operator produces. Spark calls this an `AttributeReference`.
///
/// Two attributes are equal if their ids are, whatever their names.
#[derive(Clone, Debug)]
pub struct Attribute {
    pub id: ColumnId,
    pub name: Rc<str>,
    pub data_type: DataType,
    /// The n of CHAR(n) or VARCHAR(n), if the column has such a type.
    pub length: Length,
}

impl PartialEq for Attribute {
    fn eq(&self, other: &Attribute) -> bool {
        self.id == other.id
    }
}

impl Attribute {
    /// Where this column lies in batches whose columns are those of `layout`.
    pub fn position_in(&self, layout: &[Attribute]) -> usize {
        layout
            .iter()
            .position(|column| column == self)
            .expect("plans read only columns that their inputs produce")
    }
}

pub fn types_of(columns: &[Attribute]) -> impl Iterator<Item = DataType> {
    columns.iter().map(|column| column.data_type)
}
