//! Which values Flink's INSERT stores in a column without a CAST, and how it converts them.
//!
//! An integer may widen but never narrow, so a BIGINT count does not fit an INT. The other rules
//! are less careful: any number fits a DECIMAL, and text that is too long for a VARCHAR is cut.
//! Flink applies them in `DynamicSinkUtils.validateSchemaAndApplyImplicitCast`.

use crate::base::error::{Class, Result};
use crate::data::{DataType, Field, Length, Value};
use crate::expr::{CastMode, Expr, functions, typing};
use crate::plan::analyzer::Analyzer;

impl Analyzer<'_> {
    /// Converts `value` to the type and the length of a table's column.
    pub(in crate::plan::analyzer) fn cast_for_flink_table(
        &self,
        value: Expr,
        field: &Field,
    ) -> Result<Expr> {
        if !supports_implicit_cast(&value, field) {
            let from_type = self.dialect.column_type(value.data_type, value.length());
            let to_type = self.dialect.column_type(field.data_type, field.length);
            return Err(Class::IncompatibleDataForTable.error(format!(
                "The column `{}` has the type {to_type}, and its value has the type {from_type}. \
                 Flink does not convert this by itself. Write CAST(... AS {to_type}), or change \
                 the column's type.",
                field.name
            )));
        }
        let value =
            typing::explicit_cast(self.dialect, value, field.data_type, CastMode::Implicit)?;

        // A string is padded or cut, unless its type shows that it fits.
        let function = match field.length {
            Length::Exactly(_) if value.length() != field.length => "cast_char",
            Length::AtMost(most) if value.length().max_chars() > most => "cast_varchar",
            _ => return Ok(value),
        };
        let characters = Expr::literal(Value::Int(field.length.max_chars().into()), DataType::Int);
        functions::resolve(self.dialect, function, vec![value, characters])
    }
}

/// Flink's `LogicalTypeCasts.supportsImplicitCast`.
fn supports_implicit_cast(value: &Expr, field: &Field) -> bool {
    use DataType::{
        Date, Decimal, Double, Float, Interval, Null, String, Time, TimestampLtz, TimestampNtz,
    };
    let is_char = |length: Length| matches!(length, Length::Exactly(_));
    match (value.data_type, field.data_type) {
        (Null, _) => true,
        // A CHAR fits a VARCHAR, but a VARCHAR does not fit a CHAR.
        (String, String) => is_char(value.length()) || !is_char(field.length),
        (from, to) if from.is_integer() && to.is_integer() => {
            from.integer_bits() <= to.integer_bits()
        }
        (Double, Float) => false,
        (from, Decimal(_) | Float | Double) => from.is_numeric(),
        (TimestampNtz(_), Date | Time(_)) | (Time(_), Time(_)) => true,
        (TimestampNtz(_) | TimestampLtz(_), TimestampNtz(_) | TimestampLtz(_)) => true,
        (Interval(from), Interval(to)) => from.counts_months() == to.counts_months(),
        (from, to) => from == to,
    }
}
