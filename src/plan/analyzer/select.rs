//! Resolves one SELECT.
//!
//! SQL writes its clauses in one order and evaluates them in another. The plan stacks them in the
//! order of evaluation, from the bottom up:
//!
//! ```text
//! Project                  drops the helper columns
//! Sort                     ORDER BY                          order_by.rs
//! Aggregate                DISTINCT
//! Project                  the items that read a window      projection.rs
//! Filter                   QUALIFY
//! Window                   OVER                              window/
//! Filter                   HAVING
//! Aggregate or Project     GROUP BY and the other items      group_by.rs, select_list.rs
//! Filter                   WHERE
//! ...                      FROM                              from.rs
//! ```
//!
//! Whether a SELECT aggregates is not known until all of it has been read, since a single `SUM` in
//! ORDER BY is enough. So the analyzer works in three steps. It resolves every clause after WHERE
//! against the input, and extracts the aggregate and window calls that it meets (see `context.rs`).
//! If the SELECT turns out to aggregate, it rewrites the clauses to read the grouping keys. Only
//! then does it build the operators.
//!
//! HAVING and ORDER BY can use values that the SELECT list leaves out. Those are computed as helper
//! columns, which the last projection drops. Spark does the same in `ResolveAggregateFunctions` and
//! `ResolveReferencesInSort`. Calcite's counterpart of this file is
//! `SqlToRelConverter.convertSelect`.

use std::rc::Rc;

use super::Analyzer;
use super::context::{Aliases, ExpressionContext, ExtractedCalls, OutputClauses};
use super::group_by::respell_as_keys;
use super::order_by::OrderClauses;
use super::scope::{NameScope, ScopedPlan};
use super::values::one_row;
use crate::base::error::{Class, Result};
use crate::data::Value;
use crate::expr::{Attribute, Expr, NamedExpr, columns_of, typing};
use crate::plan::{Node, Plan, SortKey};
use crate::sql::ast::{ParsedExpr, Select};

impl<'a> Analyzer<'a> {
    /// Resolves a SELECT together with the ORDER BY that follows it, which can see its input.
    pub(super) fn resolve_select(
        &mut self,
        select: &'a Select,
        order: OrderClauses<'a>,
    ) -> Result<Rc<Plan>> {
        let from = match &select.from {
            Some(table) => self.resolve_leftmost_table(table)?,
            None => ScopedPlan::new(None, one_row()),
        };
        let mut scope = from.scope;
        scope.outer = self.outer.clone();

        let mut plan = from.plan.clone();
        if self.dialect.is_spark() {
            plan = self.apply_join_hints(plan, &select.hints)?;
        }
        if let Some(filter) = &select.filter {
            plan = plan.filtered(vec![self.resolve_condition(filter, &scope, "WHERE")?]);
        }

        let group_window = self.resolve_group_window(select, &scope)?;
        if let Some((windows, span)) = &group_window {
            plan = plan.then(Node::TimeWindows(windows.clone())).at(*span);
        }
        let enclosing_window = self.group_window.take();
        self.group_window = group_window.map(|(windows, _)| windows);
        let result = self.resolve_after_where(plan, &scope, select, order);
        self.group_window = enclosing_window;
        let plan = result?;

        if !self.dialect.is_spark() {
            self.record_state_ttl_hints(&from.plan, &plan, &select.hints)?;
        }
        Ok(plan)
    }

    /// Resolves the clauses that are evaluated after WHERE, and puts their operators over `input`.
    fn resolve_after_where(
        &mut self,
        input: Rc<Plan>,
        scope: &NameScope,
        select: &'a Select,
        order: OrderClauses<'a>,
    ) -> Result<Rc<Plan>> {
        let mut extracted = ExtractedCalls::default();
        let items = self.resolve_select_list(select, scope, &mut extracted)?;
        let keys = self.resolve_group_keys(select, &items, scope, &extracted)?;
        let having = match &select.having {
            Some(having) => {
                Some(self.resolve_having(having, &items, &keys, scope, &mut extracted)?)
            }
            None => None,
        };
        let qualify = self.resolve_qualify(select, &items, scope, &mut extracted)?;
        let sort_keys = self.resolve_select_order(select, order, &items, scope, &mut extracted)?;

        let is_aggregating = !keys.is_empty()
            || select.grouping_sets.is_some()
            || !extracted.aggregates.is_empty()
            || !extracted.grouping_calls.is_empty()
            || having.is_some();
        let selected = columns_of(&items);
        let mut clauses = OutputClauses {
            items,
            having,
            qualify,
            order: sort_keys,
            extracted,
        };
        let projection = if is_aggregating {
            let grouped = self.group(&input, &keys, select, &mut clauses)?;
            self.project(&grouped.input, Some(grouped.aggregate), clauses)?
        } else {
            self.project(&input, None, clauses)?
        };

        let mut plan = projection.plan;
        if select.distinct {
            check_sorts_by_selected_columns(&projection.sort_keys, &selected)?;
            plan = plan.keeping(&selected).distinct();
        }
        if self.dialect.is_spark() {
            plan = self.apply_output_hints(plan, &select.hints)?;
        }
        Ok(order.apply(plan, projection.sort_keys).keeping(&selected))
    }

    /// Resolves HAVING. Only Spark lets it use the aliases of the SELECT list.
    ///
    /// In `SELECT SUM(n) AS n ... HAVING n > 1`, the name `n` could mean the input's column or the
    /// alias. Spark takes the column if a group has only one value of it, and otherwise the alias.
    fn resolve_having(
        &mut self,
        syntax: &'a ParsedExpr,
        items: &[NamedExpr],
        keys: &[Expr],
        scope: &NameScope,
        extracted: &mut ExtractedCalls,
    ) -> Result<Expr> {
        let mut resolve = |this: &mut Self, aliases: Aliases<'_>| {
            let mut context =
                ExpressionContext::aggregating(scope, extracted).with_aliases(aliases);
            let condition = this.resolve_expr(syntax, &mut context)?;
            typing::boolean(this.dialect, "HAVING", condition)
        };
        if !self.dialect.is_spark() {
            return resolve(self, Aliases::Hidden);
        }

        let condition = resolve(self, Aliases::AfterColumns(items))?;
        // With the keys blanked out, any input column that is left can differ within a group.
        let without_keys = respell_as_keys(self.dialect, &condition, keys).rewrite(&mut |part| {
            keys.contains(part)
                .then(|| Expr::literal(Value::Null, part.data_type))
        });
        if without_keys.columns().any(|column| scope.contains(column)) {
            return resolve(self, Aliases::BeforeColumns(items));
        }
        Ok(condition)
    }

    /// Resolves QUALIFY, which filters on the results of window functions. Spark's rule is
    /// `ResolveQualify`.
    fn resolve_qualify(
        &mut self,
        select: &'a Select,
        items: &[NamedExpr],
        scope: &NameScope,
        extracted: &mut ExtractedCalls,
    ) -> Result<Option<Expr>> {
        let Some(syntax) = &select.qualify else {
            return Ok(None);
        };
        let mut context = ExpressionContext::of_select(scope, select, extracted)
            .with_aliases(Aliases::AfterColumns(items));
        let condition = self.resolve_expr(syntax, &mut context)?;
        typing::boolean(self.dialect, "QUALIFY", condition).map(Some)
    }

    /// Resolves the keys of DISTRIBUTE BY and ORDER BY, where an alias hides an input column.
    fn resolve_select_order(
        &mut self,
        select: &'a Select,
        order: OrderClauses<'a>,
        items: &[NamedExpr],
        scope: &NameScope,
        extracted: &mut ExtractedCalls,
    ) -> Result<Vec<SortKey>> {
        // After DISTINCT, the columns that were not selected are gone.
        let remaining_input = if select.distinct {
            &NameScope::default()
        } else {
            scope
        };
        let window_calls_before = extracted.window_columns().len();
        let mut context = ExpressionContext::of_select(scope, select, extracted)
            .with_aliases(Aliases::BeforeColumns(items));
        let keys = self.resolve_order_keys(order, items, remaining_input, &mut context)?;
        if self.dialect.is_spark() && extracted.window_columns().len() > window_calls_before {
            let message = "ORDER BY cannot hold a window function. Give it a name in the SELECT, \
                           and sort by that.";
            return Err(Class::UnsupportedExprForOperator.error(message));
        }
        Ok(keys)
    }
}

/// DISTINCT merges rows that differ only in columns that are not selected, so a merged row has no
/// single value of such a column to sort by.
fn check_sorts_by_selected_columns(keys: &[SortKey], selected: &[Attribute]) -> Result<()> {
    for key in keys {
        if let Some(column) = key.expr.columns().find(|column| !selected.contains(column)) {
            let message = format!(
                "With DISTINCT, ORDER BY can use only selected columns, and `{}` is not one.",
                column.name
            );
            return Err(Class::UnresolvedColumn.error(message).at(key.expr.span));
        }
    }
    Ok(())
}
