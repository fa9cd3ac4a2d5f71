//! Which values Flink's INSERT stores in a column without a CAST, and how it converts them.
//!
//! An integer may widen but never narrow, so a BIGINT count does not fit an INT. The other rules
//! are less careful: any number fits a DECIMAL, and text that is too long for a VARCHAR is cut.

use super::Analyzer;
use crate::base::error::{Class, Result};
use crate::base::units::counted;
use crate::data::{DataType, Field, Length, Value};
use crate::expr::{CastMode, Expr, functions, typing};
use crate::plan::{Analyzed, Node};
use crate::sql::ast::{Name, Query};

/// Flink's `LogicalTypeCasts.supportsImplicitCast`.
fn casts_implicitly(value: &Expr, to: &Field) -> bool {
    use DataType::{
        Date, Decimal, Double, Float, Instant, Interval, Null, String, Time, Timestamp,
    };
    match (value.data_type, to.data_type) {
        (Null, _) => true,
        (String, String) => {
            matches!(value.length(), Length::Exactly(_)) || !matches!(to.length, Length::Exactly(_))
        }
        (from, to) if from.is_integer() && to.is_integer() => {
            from.integer_bits() <= to.integer_bits()
        }
        (Double, Float) => false,
        (from, Decimal(_) | Float | Double) => from.is_numeric(),
        (Timestamp(_), Date | Time(_)) | (Time(_), Time(_)) => true,
        (Timestamp(_) | Instant(_), Timestamp(_) | Instant(_)) => true,
        (Interval(from), Interval(to)) => from.counts_months() == to.counts_months(),
        (from, to) => from == to,
    }
}

impl<'a> Analyzer<'a> {
    /// The query, with its columns in the order and the types of a table's fields. `names` are the
    /// columns that the INSERT lists, if it lists any.
    pub(super) fn stored_in(
        &mut self,
        table: &str,
        fields: &[Field],
        names: &[Name],
        query: &'a Query,
    ) -> Result<Analyzed> {
        let source = self.statement(query)?;
        let given = &source.plan.output;
        let targets = self.positions(fields, names)?;
        if targets.len() != given.len() {
            let count = counted(given.len() as u64, "column");
            let message = format!("This gives {count}, and `{table}` takes {}.", targets.len());
            return Err(Class::InsertColumnArityMismatch.at(query.span, message));
        }
        let mut items = Vec::new();
        for (position, field) in fields.iter().enumerate() {
            let value = match targets.iter().position(|target| *target == position) {
                Some(at) => given[at].expr(),
                None => Expr::literal(Value::Null, DataType::Null),
            };
            let expr = self
                .converted(value, field)
                .map_err(|error| error.at(query.span))?;
            items.push(self.named(&field.name, expr));
        }
        Ok(Analyzed {
            plan: source.plan.then(Node::Project(items)),
            columns: self.columns,
            ..source
        })
    }

    fn converted(&self, value: Expr, to: &Field) -> Result<Expr> {
        if !casts_implicitly(&value, to) {
            let from_type = self.dialect.column_type(value.data_type, value.length());
            let to_type = self.dialect.column_type(to.data_type, to.length);
            return Err(Class::IncompatibleDataForTable.error(format!(
                "The column `{}` has the type {to_type}, and its value has the type {from_type}. \
                 Flink does not convert this by itself. Write CAST(... AS {to_type}), or change \
                 the column's type.",
                to.name
            )));
        }
        let value = typing::explicit_cast(self.dialect, value, to.data_type, CastMode::Implicit)?;
        let function = match to.length {
            Length::Exactly(_) if value.length() != to.length => "cast_char",
            Length::AtMost(most) if value.length().most() > most => "cast_varchar",
            _ => return Ok(value),
        };
        let characters = Expr::literal(Value::Int(to.length.most().into()), DataType::Int);
        functions::resolve(self.dialect, function, vec![value, characters])
    }
}
