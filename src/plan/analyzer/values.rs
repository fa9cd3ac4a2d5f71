//! VALUES: a table that is written out in the query.
//!
//! Each column takes the common type of its values, and the values are evaluated at once, so the
//! plan holds plain rows. Spark's rule is `ResolveInlineTables`, and Calcite's operator is
//! `LogicalValues`.

use std::rc::Rc;

use super::Analyzer;
use super::context::ExpressionContext;
use super::naming::flink_column_name;
use super::scope::NameScope;
use crate::base::error::{Class, Result};
use crate::base::limits;
use crate::data::{Batch, DataType, Dialect, Row};
use crate::expr::{Attribute, Evaluator, Expr, ExprOp, types_of, typing};
use crate::plan::{Node, Plan};
use crate::sql::ast::ParsedExpr;

impl<'a> Analyzer<'a> {
    pub(super) fn resolve_values(&mut self, syntax: &'a [Vec<ParsedExpr>]) -> Result<Rc<Plan>> {
        let column_count = syntax[0].len();
        limits::COLUMNS.check(column_count as u64)?;
        let mut types = vec![DataType::Null; column_count];
        let mut rows = Vec::new();
        for row in syntax {
            rows.push(self.resolve_values_row(row, &mut types)?);
        }

        let mut output = Vec::new();
        for (position, data_type) in types.into_iter().enumerate() {
            output.push(self.values_column(&rows, position, data_type));
        }
        if self.is_in_program {
            return Ok(self.values_as_union(rows, output));
        }

        let mut evaluated = Vec::new();
        for row in rows {
            let mut values = Row::new();
            for (expr, column) in row.into_iter().zip(&output) {
                values.push(Evaluator::constant(
                    self.dialect,
                    &expr.cast(column.data_type),
                )?);
            }
            evaluated.push(values);
        }
        let batch = Batch::from_rows(types_of(&output), &evaluated);
        Ok(Plan::with_output(Node::Values(batch), Vec::new(), output))
    }

    /// Resolves one row, and widens the `types` of the columns so that they hold it.
    fn resolve_values_row(
        &mut self,
        row: &'a [ParsedExpr],
        types: &mut [DataType],
    ) -> Result<Vec<Expr>> {
        let span = row[0].span.to(row[row.len() - 1].span);
        if row.len() != types.len() {
            let message = format!(
                "This row has {} values, and the first has {}.",
                row.len(),
                types.len()
            );
            return Err(Class::InvalidInlineTable.at(span, message));
        }
        let no_columns = NameScope::default();
        let mut context =
            ExpressionContext::scalar(&no_columns, Class::InvalidInlineTable, "VALUES");
        let mut exprs = Vec::new();
        for (syntax, column_type) in row.iter().zip(types) {
            let expr = self.resolve_expr(syntax, &mut context)?;
            let Some(wider) = wider_type(self.dialect, *column_type, expr.data_type) else {
                let message = "This row's types do not fit the rows above it.";
                return Err(Class::InvalidInlineTable.at(span, message));
            };
            *column_type = wider;
            exprs.push(expr);
        }
        Ok(exprs)
    }

    fn values_column(
        &mut self,
        rows: &[Vec<Expr>],
        position: usize,
        data_type: DataType,
    ) -> Attribute {
        if self.dialect.is_spark() {
            return self.new_column(&format!("col{}", position + 1), data_type);
        }
        // In Flink a column of strings has a length: the one that a COALESCE of them would have.
        let values = rows.iter().map(|row| row[position].clone().cast(data_type));
        let length = Expr::new(ExprOp::Coalesce, values.collect(), data_type).length();
        Attribute {
            length,
            ..self.new_column(&flink_column_name(position), data_type)
        }
    }

    /// Inside a program the values can read variables, which are known only when the block runs. So
    /// each row becomes a SELECT without FROM.
    fn values_as_union(&mut self, rows: Vec<Vec<Expr>>, output: Vec<Attribute>) -> Rc<Plan> {
        let mut inputs = Vec::new();
        for row in rows {
            let mut items = Vec::new();
            for (expr, column) in row.into_iter().zip(&output) {
                items.push(self.alias(&column.name, expr.cast(column.data_type)));
            }
            inputs.push(one_row().then(Node::Project(items)));
        }
        Plan::with_output(Node::Union, inputs, output)
    }
}

/// The input of a SELECT without FROM: one row with no columns. Spark calls it `OneRowRelation`.
pub(super) fn one_row() -> Rc<Plan> {
    Plan::with_output(Node::OneRow, Vec::new(), Vec::new())
}

/// The common type of two values in one column. Unlike a comparison, VALUES never mixes strings
/// with other types.
fn wider_type(dialect: Dialect, a: DataType, b: DataType) -> Option<DataType> {
    let has_null = a == DataType::Null || b == DataType::Null;
    let has_one_string = (a == DataType::String) != (b == DataType::String);
    if has_one_string && !has_null {
        return None;
    }
    typing::common_type(dialect, a, b)
}
