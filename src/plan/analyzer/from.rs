//! The FROM clause: turns each table reference into a plan, and a scope of column names.
//!
//! A name is looked up in the catalog. A table becomes a scan, and a view or a CTE is replaced by
//! its definition. Every use gets new column ids, so `FROM t a JOIN t b` has two sets of columns
//! that cannot be confused. Spark looks names up in `ResolveRelations`, and renews the ids of a
//! self-join in `DeduplicateRelations`. Calcite's counterpart is `SqlToRelConverter.convertFrom`.

use std::rc::Rc;

use super::Analyzer;
use super::scope::{NameScope, ScopedPlan};
use crate::base::error::{Class, Result, Span};
use crate::data::DataType;
use crate::expr::NamedExpr;
use crate::plan::catalog::{Catalog, RelationDefinition};
use crate::plan::{Node, Plan, Table};
use crate::sql::ast::{
    ColumnDefinition, CreateTable, Name, ParsedExpr, Query, TableKind, TableReference,
};

impl<'a> Analyzer<'a> {
    /// Resolves a table reference. Its alias, if it has one, hides all the qualifiers inside it.
    pub(super) fn resolve_table(&mut self, table: &'a TableReference) -> Result<ScopedPlan> {
        let resolved = self.nested(table.span, |this| this.resolve_without_alias(table))?;
        let Some(alias) = &table.alias else {
            return Ok(resolved);
        };
        let name = &alias.name.text;
        let renamed = self.rename_columns(&resolved.plan, &alias.columns)?;
        Ok(ScopedPlan::new(Some(name), with_alias(&renamed, name)))
    }

    /// Resolves a table reference that is not the right side of a join.
    pub(super) fn resolve_leftmost_table(
        &mut self,
        table: &'a TableReference,
    ) -> Result<ScopedPlan> {
        if let TableKind::AsOf(..) = table.kind {
            let message = "FOR SYSTEM_TIME AS OF belongs on the right side of a join.";
            return Err(Class::WeirInvalidQuery.at(table.span, message));
        }
        self.resolve_table(table)
    }

    fn resolve_without_alias(&mut self, table: &'a TableReference) -> Result<ScopedPlan> {
        let plan = match &table.kind {
            TableKind::Named(name) => {
                return Ok(ScopedPlan::new(
                    Some(&name.text),
                    self.resolve_named_table(name)?,
                ));
            }
            TableKind::Join {
                left,
                right,
                kind,
                on,
            } => {
                return self.resolve_join(left, right, *kind, on, table.span);
            }
            // The join above resolves the time.
            TableKind::AsOf(versioned, _) => return self.resolve_table(versioned),
            TableKind::Query(query) | TableKind::Lateral(query) => self.resolve_query(query)?,
            TableKind::Function { name, arguments } => {
                self.resolve_table_function(name, arguments)?.at(table.span)
            }
            TableKind::Pivot(input, pivot) => {
                let input = self.resolve_table(input)?;
                self.resolve_pivot(&input, pivot)?
            }
            TableKind::Unpivot(input, unpivot) => {
                let input = self.resolve_table(input)?;
                self.resolve_unpivot(&input, unpivot)?
            }
            TableKind::Recognize(input, clause) => {
                let input = self.resolve_table(input)?;
                self.resolve_match_recognize(&input, clause)?.at(table.span)
            }
        };
        Ok(ScopedPlan::new(None, plan))
    }

    /// Looks a name up in the catalog, and returns a plan for its rows with new column ids.
    pub(super) fn resolve_named_table(&mut self, name: &Name) -> Result<Rc<Plan>> {
        let entry = self.catalog.require(self.dialect, name)?;
        entry.is_used.set(true);
        let plan = match &entry.definition {
            RelationDefinition::Table { create, loaded } => {
                let table = self.load_table(create, loaded)?;
                self.scan_table(create, table)?
            }
            RelationDefinition::View {
                columns,
                query,
                catalog,
            } => {
                let plan = self.expand_view(query, catalog.as_ref())?;
                self.rename_columns(&plan, columns)?
            }
            RelationDefinition::Rows { fields, rows } => {
                let output = self.new_columns_with_lengths(fields);
                Plan::with_output(Node::Values(rows.clone()), Vec::new(), output)
            }
            RelationDefinition::Stream { pipeline, .. } => self.stream_as_table(name, pipeline)?,
            RelationDefinition::State { position, fields } => {
                Plan::with_output(Node::State(*position), Vec::new(), self.new_columns(fields))
            }
        };
        Ok(with_alias(&plan, &entry.name.text))
    }

    /// Resolves the query of a view or a CTE, which sees neither the CTEs nor the columns of the
    /// place where it is used. A CTE brings the `catalog` of the place where it was defined.
    fn expand_view(&mut self, query: &'a Query, catalog: Option<&Catalog<'a>>) -> Result<Rc<Plan>> {
        let view_catalog = catalog.unwrap_or(&self.declared).clone();
        let user_catalog = std::mem::replace(&mut self.catalog, view_catalog);
        let user_outer = self.outer.take();
        let result = self.resolve_query(query);
        self.catalog = user_catalog;
        self.outer = user_outer;
        result
    }

    /// Applies a list of column names, as in `AS t(a, b)`. An empty list changes nothing. Spark's
    /// rule is `ResolveSubqueryColumnAliases`.
    pub(super) fn rename_columns(&mut self, plan: &Rc<Plan>, names: &[Name]) -> Result<Rc<Plan>> {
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
        let mut items = Vec::new();
        for (name, column) in names.iter().zip(&plan.output) {
            items.push(self.alias(&name.text, column.expr()));
        }
        Ok(plan.then(Node::Project(items)))
    }

    /// Scans a table's stored columns, and adds what a Flink table declares on top of those. Flink
    /// does this in `DynamicSourceUtils.convertSourceToRel`.
    fn scan_table(&mut self, create: &'a CreateTable, table: Rc<Table>) -> Result<Rc<Plan>> {
        let is_upsert = table
            .connector
            .as_ref()
            .is_some_and(|connector| connector.is_upsert);
        let source_name = Some(table.name.as_str().into());
        let stored = self.new_columns_with_lengths(&table.fields);
        let all_positions = (0..stored.len()).collect();
        let scan = Plan::with_output(Node::Scan(table, all_positions), Vec::new(), stored);
        let mut plan = Rc::new(Plan {
            source_name,
            ..Rc::unwrap_or_clone(scan)
        });

        plan = self.add_computed_columns(plan, create)?;
        if let Some((column, strategy)) = &create.watermark {
            plan = self.add_watermark(&plan, column, strategy)?;
        }
        if is_upsert {
            plan = self.deduplicate_by_key(&plan, &create.primary_key);
        }
        Ok(plan)
    }

    /// Computes the columns declared as `name AS expression`, each in its declared position.
    fn add_computed_columns(
        &mut self,
        scan: Rc<Plan>,
        create: &'a CreateTable,
    ) -> Result<Rc<Plan>> {
        let mut definitions = create.columns.iter().map(|(_, definition)| definition);
        if !definitions.any(|definition| matches!(definition, ColumnDefinition::Computed(_))) {
            return Ok(scan);
        }
        let stored = NameScope::new(None, &scan.output);
        let mut items = Vec::new();
        for (name, definition) in &create.columns {
            items.push(match definition {
                ColumnDefinition::Stored(..) => {
                    NamedExpr::passthrough(&stored.require(self.dialect, name)?)
                }
                ColumnDefinition::Computed(syntax) => {
                    let expr = self.resolve_scalar(syntax, &stored, "a computed column")?;
                    self.alias(&name.text, expr)
                }
            });
        }
        Ok(scan.then(Node::Project(items)))
    }

    /// Resolves `WATERMARK FOR column AS strategy`.
    fn add_watermark(
        &mut self,
        plan: &Rc<Plan>,
        column: &Name,
        strategy: &'a ParsedExpr,
    ) -> Result<Rc<Plan>> {
        let scope = NameScope::new(None, &plan.output);
        let time = scope.require(self.dialect, column)?;
        let expr = self.resolve_scalar(strategy, &scope, "a WATERMARK")?;
        self.check_watermark_type(time.data_type, column.span)?;
        self.check_watermark_type(expr.data_type, strategy.span)?;
        Ok(plan.then(Node::Watermark { time, expr }).at(column.span))
    }

    /// Flink's watermarks count milliseconds, so their timestamps can be no more precise than that.
    fn check_watermark_type(&self, data_type: DataType, span: Span) -> Result<()> {
        if let DataType::TimestampNtz(..=3) | DataType::TimestampLtz(..=3) = data_type {
            return Ok(());
        }
        let found = self.dialect.sql_type(data_type);
        let message =
            format!("A watermark needs a TIMESTAMP(3) or TIMESTAMP_LTZ(3), and this is a {found}.");
        Err(Class::DatatypeMismatch.at(span, message))
    }
}

/// Puts Spark's `SubqueryAlias` over a plan.
fn with_alias(plan: &Rc<Plan>, name: &str) -> Rc<Plan> {
    with_named_source(plan, name).then(Node::Alias(name.into()))
}

/// Names the one leaf that feeds a plan, unless it has a name already. Pictures and log notes can
/// then call an inline table `users`, even after the optimizer has removed the alias.
fn with_named_source(plan: &Rc<Plan>, name: &str) -> Rc<Plan> {
    match plan.inputs.as_slice() {
        [] if plan.source_name.is_none() => Rc::new(Plan {
            source_name: Some(name.into()),
            ..Plan::clone(plan)
        }),
        [only] => plan.with_inputs(vec![with_named_source(only, name)]),
        _ => plan.clone(),
    }
}
