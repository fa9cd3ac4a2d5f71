//! Builds the operators that compute a SELECT list, with HAVING, the windows and QUALIFY between
//! them.
//!
//! Without window functions one operator computes all the items. With them, the list is split in
//! two, as Spark's `ExtractWindowExpressions` splits it:
//!
//! ```text
//! SELECT name, 2 * RANK() OVER (ORDER BY a + b) AS r FROM t
//!
//! Project [name, 2 * rank AS r]             the items that read a window function
//! +- Window [RANK() ORDER BY _w0 AS rank]
//!    +- Project [name, a + b AS _w0]        the other items, and what the operators above need
//! ```
//!
//! In a SELECT that aggregates, the Aggregate takes the place of the lower projection.

use std::rc::Rc;

use super::Analyzer;
use super::context::{OutputClauses, reads_any};
use crate::base::error::{Class, Result};
use crate::expr::{Attribute, Expr, NamedExpr};
use crate::plan::window::WindowCalls;
use crate::plan::{Aggregate, Node, Plan, SortKey, in_terms_of};

/// A plan that computes a SELECT list, followed by any helper columns that the sort needs.
pub(super) struct Projection {
    pub plan: Rc<Plan>,
    /// These read only the output of `plan`.
    pub sort_keys: Vec<SortKey>,
}

impl Analyzer<'_> {
    /// Puts the operators for `clauses` over `input`. The results of `aggregate` are filled in
    /// here.
    pub(super) fn project(
        &mut self,
        input: &Rc<Plan>,
        aggregate: Option<Aggregate>,
        mut clauses: OutputClauses,
    ) -> Result<Projection> {
        for key in &mut clauses.order {
            let span = key.expr.span;
            key.expr = read_from_items(&key.expr, &mut clauses.items);
            key.expr.span = span;
            let class = Class::UnsupportedSubqueryExpressionCategory;
            self.refuse_correlated_scalar_subquery(&key.expr, class, "ORDER BY")?;
        }
        if let Some(having) = &clauses.having
            && clauses.extracted.is_windowed(having)
        {
            let message = "HAVING cannot use a window function, which is computed after it.";
            return Err(Class::WindowFunctionNotAllowedInClause.error(message));
        }
        if self.dialect.is_spark() {
            reuse_item_columns_for_windows(&mut clauses);
        }

        let lower_items = self.split_off_lower_items(&mut clauses);
        let mut plan = input.then(match aggregate {
            Some(aggregate) => Node::Aggregate(Aggregate {
                results: lower_items,
                ..aggregate
            }),
            None => Node::Project(lower_items),
        });
        if let Some(having) = clauses.having {
            plan = plan.filtered(vec![having]);
        }

        let windows = clauses.extracted.windows;
        if !windows.is_empty() {
            plan = self.add_windows(plan, windows)?;
            if let Some(qualify) = clauses.qualify {
                plan = plan.filtered(vec![qualify]);
            }
            plan = plan.then(Node::Project(clauses.items));
        } else if let Some(qualify) = clauses.qualify {
            let message = "QUALIFY needs a window function, in itself or in the SELECT.";
            return Err(Class::QualifyRequiresWindowFunction
                .error(message)
                .at(qualify.span));
        }
        Ok(Projection {
            plan,
            sort_keys: clauses.order,
        })
    }

    /// Returns everything that is computed below the windows, and rewrites `clauses` to read it.
    fn split_off_lower_items(&mut self, clauses: &mut OutputClauses) -> Vec<NamedExpr> {
        let window_columns = clauses.extracted.window_columns();
        let is_windowed = |expr: &Expr| reads_any(expr, &window_columns);

        // An item that needs no window moves down, and only passes through the upper projection.
        let mut lower = Vec::new();
        for item in &mut clauses.items {
            if !is_windowed(&item.expr) {
                let passthrough = NamedExpr::passthrough(&item.column);
                lower.push(std::mem::replace(item, passthrough));
            }
        }

        for operand in self.extract_window_operands(&mut clauses.extracted.windows) {
            if !lower.contains(&operand) {
                lower.push(operand);
            }
        }

        // An expression above the windows can read plain columns too, as in `x - LAG(x) OVER w`.
        let upper = clauses
            .items
            .iter()
            .map(|item| &item.expr)
            .chain(&clauses.qualify);
        for column in upper
            .filter(|expr| is_windowed(expr))
            .flat_map(Expr::columns)
        {
            if !window_columns.contains(column) {
                pass_through(column, &mut lower);
            }
        }

        if let Some(having) = &mut clauses.having {
            *having = read_from_items(having, &mut lower);
        }
        if let Some(qualify) = &mut clauses.qualify
            && !is_windowed(qualify)
        {
            *qualify = read_from_items(qualify, &mut lower);
        }
        lower
    }

    /// Stacks one Window operator for each distinct partitioning and order.
    fn add_windows(&self, mut plan: Rc<Plan>, windows: Vec<WindowCalls>) -> Result<Rc<Plan>> {
        if windows.len() > 1 && !self.dialect.is_spark() {
            let message = "On a stream, every OVER of one SELECT has to be the same window.";
            return Err(Class::WeirInvalidQuery.error(message));
        }
        for window in windows {
            // If a later phase refuses the window, the error points at its first key.
            let first_sort_key = window.order.first().map(|key| &key.expr);
            let span = first_sort_key
                .or(window.partition.first())
                .and_then(|key| key.span);
            plan = plan.then(Node::Window(window));
            if let Some(span) = span {
                plan = plan.at(span);
            }
        }
        Ok(plan)
    }
}

/// Lets a window function that is a whole item produce that item's column directly, so that no
/// projection has to rename it.
fn reuse_item_columns_for_windows(clauses: &mut OutputClauses) {
    let OutputClauses {
        items,
        qualify,
        extracted,
        ..
    } = clauses;
    for call in extracted
        .windows
        .iter_mut()
        .flat_map(|window| &mut window.calls)
    {
        let is_this_call = |item: &&NamedExpr| item.expr.as_column() == Some(&call.column);
        let Some(item) = items.iter().find(is_this_call) else {
            continue;
        };
        let old_column = std::mem::replace(&mut call.column, item.column.clone());
        let renaming = [NamedExpr {
            expr: call.column.expr(),
            column: old_column,
        }];
        let readers = items
            .iter_mut()
            .map(|item| &mut item.expr)
            .chain(qualify.as_mut());
        for expr in readers {
            *expr = Expr {
                span: expr.span,
                ..expr.inline(&renaming)
            };
        }
    }
}

/// Rewrites `expr` to read the output of `items`. A column that it still needs from below is added
/// to `items` as a helper column.
fn read_from_items(expr: &Expr, items: &mut Vec<NamedExpr>) -> Expr {
    let rewritten = in_terms_of(expr, items);
    for column in rewritten.columns() {
        pass_through(column, items);
    }
    rewritten
}

/// Makes sure that the output of `items` includes `column`.
fn pass_through(column: &Attribute, items: &mut Vec<NamedExpr>) {
    if items.iter().all(|item| item.column != *column) {
        items.push(NamedExpr::passthrough(column));
    }
}
