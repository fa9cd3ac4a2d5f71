//! Resolves a whole query: its WITH clause, its body, and its LIMIT and OFFSET.
//!
//! A common table expression (CTE) is treated as a view that only this query can see. Its
//! definition is resolved afresh wherever it is used, so each use has columns of its own. Spark
//! binds CTEs in `CTESubstitution` and later expands them in `InlineCTE`. Calcite's counterpart of
//! this file is `SqlToRelConverter.convertQueryRecursive`.

use std::rc::Rc;

use super::Analyzer;
use super::context::ExpressionContext;
use super::order_by::OrderClauses;
use super::scope::NameScope;
use crate::base::error::{Class, Result, Span};
use crate::data::Value;
use crate::expr::NamedExpr;
use crate::plan::catalog::RelationDefinition;
use crate::plan::{Node, Plan};
use crate::sql::ast::{ParsedExpr, Query, QueryBody};

/// The value of a LIMIT or an OFFSET, and where it was written.
#[derive(Clone, Copy)]
struct RowCount {
    rows: u64,
    span: Span,
}

impl<'a> Analyzer<'a> {
    pub(super) fn resolve_query(&mut self, query: &'a Query) -> Result<Rc<Plan>> {
        // The query's CTEs go out of scope at its end.
        let enclosing_catalog = self.catalog.clone();
        let result = self.nested(query.span, |this| {
            this.declare_ctes(query)?;
            let plan = this.resolve_body(&query.body, this.order_to_keep(query))?;
            this.check_unused_ctes(query)?;
            this.apply_limit_and_offset(plan, query)
        });
        self.catalog = enclosing_catalog;
        result
    }

    /// Resolves the body of a query, and sorts it by `order`.
    pub(super) fn resolve_body(
        &mut self,
        body: &'a QueryBody,
        order: OrderClauses<'a>,
    ) -> Result<Rc<Plan>> {
        let plan = match body {
            QueryBody::Select(select) => return self.resolve_select(select, order),
            QueryBody::Nested(query) => self.resolve_query(query)?,
            QueryBody::Values(rows) => self.resolve_values(rows)?,
            QueryBody::Set {
                operator,
                sides,
                all,
                span,
            } => {
                let (left, right) = self.nested(*span, |this| {
                    let left = this.resolve_body(&sides[0], OrderClauses::default())?;
                    let right = this.resolve_body(&sides[1], OrderClauses::default())?;
                    Ok((left, right))
                })?;
                let union = self.union_all(&left, &right, *span)?;
                if *all {
                    self.set_operation_all(*operator, union, *span)?
                } else {
                    self.set_operation_distinct(*operator, &union, *span)
                }
            }
        };

        // Unlike that of a SELECT, this ORDER BY sees only the output columns.
        let scope = NameScope::new(None, &plan.output);
        let items: Vec<NamedExpr> = plan.output.iter().map(NamedExpr::passthrough).collect();
        let mut context =
            ExpressionContext::scalar(&scope, Class::UnsupportedExprForOperator, "this ORDER BY");
        let keys = self.resolve_order_keys(order, &items, &scope, &mut context)?;
        Ok(order.apply(plan, keys))
    }

    /// Adds the query's CTEs to the catalog. Each can read those before it.
    fn declare_ctes(&mut self, query: &'a Query) -> Result<()> {
        let names = query.with.iter().map(|(alias, _)| &alias.name);
        self.check_distinct(names, Class::DuplicatedCteNames)?;
        for (alias, cte) in &query.with {
            let definition = if query.is_recursive
                && let Some(rows) = self.evaluate_recursive_cte(alias, cte)?
            {
                rows
            } else {
                RelationDefinition::View {
                    columns: &alias.columns,
                    query: cte,
                    catalog: Some(self.catalog.clone()),
                }
            };
            self.catalog.add(&alias.name, definition);
        }
        Ok(())
    }

    /// Resolves the CTEs that nothing has read, since a mistake in one is still a mistake. The last
    /// goes first, because resolving it also checks the earlier ones that it reads.
    fn check_unused_ctes(&mut self, query: &Query) -> Result<()> {
        for (alias, _) in query.with.iter().rev() {
            let entry = self.catalog.require(self.dialect, &alias.name)?;
            if !entry.is_used.get() {
                self.resolve_named_table(&alias.name)?;
            }
        }
        Ok(())
    }

    /// Flink ignores the ORDER BY of a subquery or a view, unless a LIMIT or an OFFSET goes with
    /// it.
    fn order_to_keep(&self, query: &'a Query) -> OrderClauses<'a> {
        let is_outermost = self.depth <= 1;
        let is_limited = query.limit.is_some() || query.offset.is_some();
        if self.dialect.is_spark() || is_outermost || is_limited {
            OrderClauses::of(query)
        } else {
            OrderClauses::default()
        }
    }

    /// `LIMIT 10 OFFSET 5` keeps the first 15 rows, and then skips 5 of those.
    fn apply_limit_and_offset(&mut self, mut plan: Rc<Plan>, query: &'a Query) -> Result<Rc<Plan>> {
        let limit = self.evaluate_row_count(query.limit.as_ref(), "LIMIT")?;
        let offset = self.evaluate_row_count(query.offset.as_ref(), "OFFSET")?;
        if let Some(RowCount { rows, span }) = limit {
            let skipped = offset.map_or(0, |offset| offset.rows);
            plan = plan.then(Node::Limit(rows + skipped)).at(span);
        }
        if let Some(RowCount { rows, span }) = offset {
            plan = plan.then(Node::Offset(rows)).at(span);
        }
        Ok(plan)
    }

    fn evaluate_row_count(
        &mut self,
        syntax: Option<&'a ParsedExpr>,
        clause: &'static str,
    ) -> Result<Option<RowCount>> {
        let Some(syntax) = syntax else {
            return Ok(None);
        };
        match self.evaluate_constant(syntax, clause)? {
            (Value::Int(rows @ 0..), data_type) if data_type.is_integer() => Ok(Some(RowCount {
                rows: rows as u64,
                span: syntax.span,
            })),
            _ => {
                let message = format!("{clause} needs a whole number from 0 up.");
                Err(Class::InvalidLimitLikeExpression.at(syntax.span, message))
            }
        }
    }
}
