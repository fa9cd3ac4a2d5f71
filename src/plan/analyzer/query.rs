//! Whole queries: WITH, VALUES, LIMIT and OFFSET.

use std::rc::Rc;

use super::Analyzer;
use super::arrangement::Arrangement;
use super::expression::ExpressionContext;
use super::scope::NameScope;
use crate::base::error::{Class, Result, Span};
use crate::base::limits;
use crate::data::{Batch, DataType, Length, Row, Value};
use crate::expr::{Attribute, Evaluator, Expr, ExprOp, Named, types_of, typing};
use crate::plan::catalog::RelationDefinition;
use crate::plan::{Node, Plan};
use crate::sql::ast::{self, Name, Query, QueryBody};

impl<'a> Analyzer<'a> {
    pub(super) fn query(&mut self, query: &'a Query) -> Result<Rc<Plan>> {
        let outer = self.catalog.clone();
        let plan = self.nested(query.span, |this| {
            this.check_distinct(
                query.with.iter().map(|(alias, _)| &alias.name),
                Class::DuplicatedCteNames,
            )?;
            for (alias, named) in &query.with {
                let recursion = if query.is_recursive {
                    this.recursive(alias, named)?
                } else {
                    None
                };
                let view = RelationDefinition::View {
                    columns: &alias.columns,
                    query: named,
                    catalog: Some(this.catalog.clone()),
                };
                this.catalog.add(&alias.name, recursion.unwrap_or(view));
            }
            // To Flink, the order of a subquery or a view means nothing unless a limit goes with
            // it.
            let is_moot = !this.dialect.is_spark()
                && this.depth > 1
                && query.limit.is_none()
                && query.offset.is_none();
            let plan = this.body(
                &query.body,
                if is_moot {
                    Arrangement::default()
                } else {
                    Arrangement::of(query)
                },
            )?;
            // A mistake in a query that nothing reads is still a mistake.
            for (alias, _) in query.with.iter().rev() {
                if !this
                    .catalog
                    .require(this.dialect, &alias.name)?
                    .is_used
                    .get()
                {
                    this.named_table(&alias.name)?;
                }
            }
            let (limit, offset) = (
                this.row_count(&query.limit, "LIMIT")?,
                this.row_count(&query.offset, "OFFSET")?,
            );
            let skipped = offset.map_or(0, |(rows, _)| rows);
            let plan = limit.into_iter().fold(plan, |plan, (rows, span)| {
                plan.then(Node::Limit(rows + skipped)).at(span)
            });
            Ok(offset.into_iter().fold(plan, |plan, (rows, span)| {
                plan.then(Node::Offset(rows)).at(span)
            }))
        });
        self.catalog = outer;
        plan
    }

    fn row_count(
        &mut self,
        syntax: &'a Option<ast::ParsedExpr>,
        clause: &'static str,
    ) -> Result<Option<(u64, Span)>> {
        let Some(syntax) = syntax else {
            return Ok(None);
        };
        match self.constant(syntax, clause)? {
            (Value::Int(rows @ 0..), data_type) if data_type.is_integer() => {
                Ok(Some((rows as u64, syntax.span)))
            }
            _ => Err(Class::InvalidLimitLikeExpression.at(
                syntax.span,
                format!("{clause} needs a whole number from 0 up."),
            )),
        }
    }

    pub(super) fn body(
        &mut self,
        body: &'a QueryBody,
        arrangement: Arrangement<'a>,
    ) -> Result<Rc<Plan>> {
        let plan = match body {
            QueryBody::Select(select) => return self.select(select, arrangement),
            QueryBody::Nested(query) => self.query(query)?,
            QueryBody::Values(rows) => self.values(rows)?,
            QueryBody::Set {
                operator,
                sides,
                all,
                span,
            } => {
                let side = |this: &mut Self, position: usize| {
                    this.body(&sides[position], Arrangement::default())
                };
                let sides = self.nested(*span, |this| Ok([side(this, 0)?, side(this, 1)?]))?;
                self.set_operation(*operator, *all, sides, *span)?
            }
        };
        let (scope, items): (NameScope, Vec<Named>) = (
            NameScope::new(None, &plan.output),
            plan.output.iter().map(Named::same).collect(),
        );
        let place =
            &mut ExpressionContext::row(&scope, Class::UnsupportedExprForOperator, "this ORDER BY");
        let keys = self.arrangement_keys(arrangement, &items, false, place)?;
        Ok(arrangement.apply(plan, keys))
    }

    fn values(&mut self, rows: &'a [Vec<ast::ParsedExpr>]) -> Result<Rc<Plan>> {
        limits::COLUMNS.check(rows[0].len() as u64)?;
        let mut types = vec![DataType::Null; rows[0].len()];
        let mut typed: Vec<Vec<Expr>> = Vec::new();
        for row in rows {
            let invalid = |message: String| {
                Class::InvalidInlineTable.at(row[0].span.to(row[row.len() - 1].span), message)
            };
            if row.len() != types.len() {
                return Err(invalid(format!(
                    "This row has {} values, and the first has {}.",
                    row.len(),
                    types.len()
                )));
            }
            let mut exprs = Vec::new();
            for (syntax, shared) in row.iter().zip(&mut types) {
                let expr = self.expr(
                    syntax,
                    &mut ExpressionContext::row(
                        &NameScope::default(),
                        Class::InvalidInlineTable,
                        "VALUES",
                    ),
                )?;
                let mixes_text = (expr.data_type == DataType::String)
                    != (*shared == DataType::String)
                    && ![expr.data_type, *shared].contains(&DataType::Null);
                *shared = typing::common_type(self.dialect, *shared, expr.data_type)
                    .filter(|_| !mixes_text)
                    .ok_or_else(|| {
                        invalid("This row's types do not fit the rows above it.".into())
                    })?;
                exprs.push(expr);
            }
            typed.push(exprs);
        }
        let of_column = |at: usize| {
            typed
                .iter()
                .map(|row| row[at].clone().cast(types[at]))
                .collect()
        };
        let lengths: Vec<_> = (0..types.len())
            .map(|at| Expr::new(ExprOp::Coalesce, of_column(at), types[at]).length())
            .collect();
        let spark = self.dialect.is_spark();
        let name = |position: usize| {
            if spark {
                format!("col{}", position + 1)
            } else {
                format!("EXPR${position}")
            }
        };
        let output: Vec<Attribute> = types
            .iter()
            .enumerate()
            .map(|(at, to)| Attribute {
                length: if spark { Length::Any } else { lengths[at] },
                ..self.new_column(&name(at), *to)
            })
            .collect();
        if self.is_in_program {
            // What they read is known only when the block runs.
            let mut inputs = Vec::new();
            for row in typed {
                let items = row
                    .into_iter()
                    .zip(&output)
                    .map(|(expr, to)| self.named(&to.name, expr.cast(to.data_type)));
                inputs.push(
                    Plan::with_output(Node::OneRow, Vec::new(), Vec::new())
                        .then(Node::Project(items.collect())),
                );
            }
            return Ok(Plan::with_output(Node::Union, inputs, output));
        }
        let value =
            |(expr, to): (Expr, &DataType)| Evaluator::constant(self.dialect, &expr.cast(*to));
        let rows = typed.into_iter().map(|row| {
            row.into_iter()
                .zip(&types)
                .map(value)
                .collect::<Result<Row>>()
        });
        let rows = rows.collect::<Result<Vec<Row>>>()?;
        Ok(Plan::with_output(
            Node::Values(Batch::from_rows(types_of(&output), &rows)),
            Vec::new(),
            output,
        ))
    }

    /// Gives the columns new names, if any are listed.
    pub(super) fn renamed(&mut self, plan: &Rc<Plan>, names: &[Name]) -> Result<Rc<Plan>> {
        let (Some(first), Some(last)) = (names.first(), names.last()) else {
            return Ok(plan.clone());
        };
        if names.len() != plan.output.len() {
            let message = format!(
                "These are {} names for {} columns.",
                names.len(),
                plan.output.len()
            );
            return Err(Class::AssignmentArityMismatch.at(first.span.to(last.span), message));
        }
        let items = names
            .iter()
            .zip(&plan.output)
            .map(|(name, column)| self.named(&name.text, column.expr()));
        Ok(plan.then(Node::Project(items.collect())))
    }
}
