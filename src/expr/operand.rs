//! A value together with its type.
//!
//! A [`Cell`] alone does not say what it means. The integer 150 may be a date or a length of time,
//! and the decimal digits 150 may be 1.50 or 15.0.

use ethnum::I256;

use crate::data::{Cell, DataType};

/// One input of an operation.
#[derive(Clone, Copy)]
pub struct Operand<'a> {
    pub cell: Cell<'a>,
    pub data_type: DataType,
}

impl<'a> Operand<'a> {
    #[inline(always)]
    pub fn new(cell: Cell<'a>, data_type: DataType) -> Operand<'a> {
        Operand { cell, data_type }
    }
}

/// How many of a type's digits stand after the point, which is 0 for any type but a decimal.
#[inline]
pub fn scale_of(data_type: DataType) -> u8 {
    match data_type {
        DataType::Decimal(decimal) => decimal.scale,
        _ => 0,
    }
}

/// The digits that stand for 1 in an exact numeric type, such as 100 in a DECIMAL(5, 2).
pub fn digits_of_one(data_type: DataType) -> I256 {
    I256::new(10).pow(scale_of(data_type).into())
}
