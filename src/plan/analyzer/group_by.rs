//! GROUP BY: resolves its keys, and checks that the rest of the SELECT has one value per group.
//!
//! Above an Aggregate the input's rows are gone, and only the keys and the results of the aggregate
//! calls are left. So each later clause is rewritten to read those:
//!
//! ```text
//! SELECT (a + b) * 2, SUM(c), d FROM t GROUP BY a + b
//!        key * 2      sum     error: `d` can differ within a group
//! ```
//!
//! Any input column that survives the rewrite is a mistake. Spark resolves the keys in
//! `ResolveReferencesInAggregate`, makes that check in `CheckAnalysis`, and moves computed keys
//! into a projection in `PullOutGroupingExpressions`. Calcite makes the check in `AggChecker`.

use std::rc::Rc;

use super::Analyzer;
use super::context::{Aliases, ExpressionContext, ExtractedCalls, OutputClauses};
use super::flink::TimeWindowType;
use super::grouping_sets::GroupingInput;
use super::scope::NameScope;
use super::select_list::{is_keyword_all, resolve_ordinal};
use crate::base::error::{Class, Result, Span};
use crate::data::Dialect;
use crate::expr::{Attribute, Expr, NamedExpr, Naming, columns_of};
use crate::plan::window::WindowCalls;
use crate::plan::{Aggregate, Plan, in_terms_of};
use crate::sql::ast::{ParsedExpr, Select};

/// An aggregate, and the plan that it is to be put over.
pub(super) struct GroupedInput {
    pub input: Rc<Plan>,
    pub aggregate: Aggregate,
}

/// The kind of clause that an expression stands in, if it is evaluated after grouping.
#[derive(Clone, Copy, PartialEq)]
enum ClauseKind {
    SelectList,
    /// HAVING, QUALIFY or ORDER BY.
    LaterClause,
    /// The arguments, the keys or the frame of a window function.
    Window,
}

impl<'a> Analyzer<'a> {
    /// Resolves the keys of GROUP BY in the order written. A time window comes last, as its three
    /// columns.
    pub(super) fn resolve_group_keys(
        &mut self,
        select: &'a Select,
        items: &[NamedExpr],
        scope: &NameScope,
        extracted: &ExtractedCalls,
    ) -> Result<Vec<Expr>> {
        if let [only] = select.group_by.as_slice()
            && select.grouping_sets.is_none()
            && is_keyword_all(self.dialect, only, items, scope)
        {
            let keys = keys_of_group_by_all(items, scope, extracted, only.span)?;
            return Ok(with_one_spelling(self.dialect, keys));
        }

        let mut keys = Vec::new();
        for key in &select.group_by {
            let is_window =
                self.group_window.is_some() && TimeWindowType::of_group_key(key).is_some();
            if !is_window {
                keys.push(self.resolve_group_key(key, items, scope, extracted)?);
            }
        }
        if let Some(window) = &self.group_window {
            keys.extend(window.columns.iter().map(Attribute::expr));
        }
        Ok(with_one_spelling(self.dialect, keys))
    }

    /// Resolves one key. In Spark it can also be the ordinal or the alias of an item.
    fn resolve_group_key(
        &mut self,
        syntax: &'a ParsedExpr,
        items: &[NamedExpr],
        scope: &NameScope,
        extracted: &ExtractedCalls,
    ) -> Result<Expr> {
        let checked = |key: Expr, class: Class| {
            if extracted.is_read_by(&key) {
                let message = "This names an aggregate or a value computed after grouping, which \
                               cannot be a key.";
                return Err(class.at(syntax.span, message));
            }
            Ok(key)
        };
        let mut context = ExpressionContext::scalar(scope, Class::GroupByAggregate, "GROUP BY");
        if self.dialect.is_spark() {
            if let Some(item) = resolve_ordinal(syntax, items, Class::GroupByPosOutOfRange)? {
                return checked(item, Class::GroupByPosAggregate);
            }
            context.aliases = Aliases::AfterColumns(items);
        }
        checked(
            self.resolve_expr(syntax, &mut context)?,
            Class::GroupByAggregate,
        )
    }

    /// Builds the aggregate of a SELECT, and rewrites `clauses` to read its output.
    pub(super) fn group(
        &mut self,
        input: &Rc<Plan>,
        keys: &[Expr],
        select: &Select,
        clauses: &mut OutputClauses,
    ) -> Result<GroupedInput> {
        let grouping = self.prepare_grouping(input, keys, select, &clauses.extracted)?;
        let mut output = grouping.columns.clone();
        output.extend(clauses.extracted.aggregate_columns());
        let is_ungrouped =
            |column: &Attribute| input.output.contains(column) && !output.contains(column);

        for (clause, expr) in expressions_after_grouping(clauses) {
            let respelled = respell_as_keys(self.dialect, expr, keys);
            // In Spark, even a constant key is NULL in the grouping sets that leave it out. But a
            // constant inside a window frame's bound is an offset, and not such a key.
            let replaces_constants = self.dialect.is_spark()
                && select.grouping_sets.is_some()
                && (clause != ClauseKind::Window || expr.is_constant());
            let over_keys = if replaces_constants {
                replace_all_keys(&respelled, &grouping.keys)
            } else {
                in_terms_of(&respelled, &grouping.keys)
            };
            *expr = Expr {
                span: expr.span,
                ..over_keys.inline(&grouping.grouping_calls)
            };

            let class = match clause {
                ClauseKind::LaterClause => Class::UnresolvedColumn,
                _ if keys.is_empty() => Class::MissingGroupBy,
                _ => Class::MissingAggregation,
            };
            check_is_grouped(expr, is_ungrouped, class)?;
            if clause != ClauseKind::LaterClause {
                let class = Class::ScalarSubqueryIsInGroupByOrAggregateFunction;
                self.refuse_correlated_scalar_subquery(expr, class, "a grouped SELECT")?;
            }
        }

        let aggregate = Aggregate {
            keys: grouping.columns,
            calls: clauses.extracted.aggregates.clone(),
            results: output.iter().map(NamedExpr::passthrough).collect(),
        };
        Ok(GroupedInput {
            input: grouping.plan,
            aggregate,
        })
    }

    /// Gives each distinct key a column, since an Aggregate groups by plain columns only.
    fn prepare_grouping(
        &mut self,
        input: &Rc<Plan>,
        written_keys: &[Expr],
        select: &Select,
        extracted: &ExtractedCalls,
    ) -> Result<GroupingInput> {
        let mut keys: Vec<NamedExpr> = Vec::new();
        for expr in written_keys {
            if keys.iter().all(|earlier| earlier.expr != *expr) {
                let name = Naming::plain(self.dialect).bare(expr);
                keys.push(self.column_for(&name, expr.clone()));
            }
        }
        let computed: Vec<NamedExpr> = keys
            .iter()
            .filter(|key| !key.is_passthrough())
            .cloned()
            .collect();
        let plan = if computed.is_empty() {
            input.clone()
        } else {
            input.adding(computed)
        };

        if let Some(sets) = &select.grouping_sets {
            let calls = &extracted.grouping_calls;
            return self.expand_grouping_sets(&plan, &keys, written_keys, sets, calls);
        }
        if !extracted.grouping_calls.is_empty() {
            let message = "`grouping` needs ROLLUP, CUBE or GROUPING SETS.";
            return Err(Class::UnsupportedGroupingExpression.error(message));
        }
        Ok(GroupingInput {
            plan,
            columns: columns_of(&keys),
            keys,
            grouping_calls: Vec::new(),
        })
    }
}

/// `GROUP BY ALL` groups by every item that holds no aggregate or window function.
fn keys_of_group_by_all(
    items: &[NamedExpr],
    scope: &NameScope,
    extracted: &ExtractedCalls,
    span: Span,
) -> Result<Vec<Expr>> {
    let exprs = || items.iter().map(|item| &item.expr);
    let keys: Vec<Expr> = exprs()
        .filter(|expr| !extracted.is_read_by(expr))
        .cloned()
        .collect();
    // An item such as `a + SUM(b)` needs a key, but is not one.
    let needs_key = exprs()
        .flat_map(Expr::columns)
        .any(|column| scope.contains(column));
    if keys.is_empty() && needs_key {
        let message =
            "GROUP BY ALL finds no key, since every item holds an aggregate. List the keys.";
        return Err(Class::UnresolvedAllInGroupBy.at(span, message));
    }
    Ok(keys)
}

/// Lists the expressions of `clauses` in the order in which their mistakes are reported.
fn expressions_after_grouping(clauses: &mut OutputClauses) -> Vec<(ClauseKind, &mut Expr)> {
    let mut exprs = Vec::new();
    for item in &mut clauses.items {
        exprs.push((ClauseKind::SelectList, &mut item.expr));
    }
    let sort_keys = clauses.order.iter_mut().map(|key| &mut key.expr);
    for expr in clauses
        .having
        .iter_mut()
        .chain(sort_keys)
        .chain(&mut clauses.qualify)
    {
        exprs.push((ClauseKind::LaterClause, expr));
    }
    for expr in clauses
        .extracted
        .windows
        .iter_mut()
        .flat_map(WindowCalls::exprs_mut)
    {
        exprs.push((ClauseKind::Window, expr));
    }
    exprs
}

/// Replaces each key in `expr` by its column. Unlike [`in_terms_of`], it also replaces constants.
fn replace_all_keys(expr: &Expr, keys: &[NamedExpr]) -> Expr {
    expr.rewrite(&mut |part| {
        let key = keys.iter().find(|key| key.expr == *part)?;
        Some(key.column.expr())
    })
}

fn check_is_grouped(
    expr: &Expr,
    is_ungrouped: impl Fn(&Attribute) -> bool,
    class: Class,
) -> Result<()> {
    for node in expr.nodes() {
        if let Some(column) = node.as_column()
            && is_ungrouped(column)
        {
            let message = format!(
                "`{}` can differ within a group. Add it to GROUP BY, or put it in an aggregate.",
                column.name
            );
            return Err(class.error(message).at(node.span));
        }
    }
    Ok(())
}

/// The key that means the same as `expr`. Spark compares with `semanticEquals`, so that `b + a`
/// matches the key `a + b`. In Flink's dialect only identical expressions match.
fn equivalent_key(dialect: Dialect, expr: &Expr, keys: &[Expr]) -> Option<Expr> {
    if !dialect.is_spark() {
        return None;
    }
    keys.iter().find(|key| key.semantic_equals(expr)).cloned()
}

/// Rewrites each part of `expr` that means the same as a key to be identical to that key.
pub(super) fn respell_as_keys(dialect: Dialect, expr: &Expr, keys: &[Expr]) -> Expr {
    expr.rewrite(&mut |part| {
        let key = equivalent_key(dialect, part, keys)?;
        Some(Expr {
            span: part.span,
            ..key
        })
    })
}

/// Rewrites each key that means the same as an earlier one to be identical to it.
fn with_one_spelling(dialect: Dialect, mut keys: Vec<Expr>) -> Vec<Expr> {
    for position in 1..keys.len() {
        if let Some(earlier) = equivalent_key(dialect, &keys[position], &keys[..position]) {
            keys[position] = earlier;
        }
    }
    keys
}
