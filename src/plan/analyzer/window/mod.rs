//! Resolves calls that have an OVER clause.
//!
//! A window function computes a value for each row from other rows of the same partition:
//!
//! ```text
//! SUM(amount) OVER (PARTITION BY shop ORDER BY day ROWS BETWEEN 6 PRECEDING AND CURRENT ROW)
//! function          partition         order        frame
//! ```
//!
//! Like an aggregate, the call is extracted from its expression and replaced by a column. Calls
//! with the same partition and order are collected into one Window operator, so they share one
//! shuffle and one sort. Spark's rules are `WindowsSubstitution`, `ResolveWindowFrame`,
//! `ResolveWindowOrder` and `ExtractWindowExpressions`. Calcite's counterpart is
//! `SqlToRelConverter.convertOver`.
//!
//! Start with `extract_window_call` in this file. It leaves the function to `function.rs`, the
//! frame to `frame.rs`, and the name of the result to `name.rs`.

mod frame;
mod function;
mod name;

pub(super) use function::needs_over_clause;

use super::Analyzer;
use super::context::{ExpressionContext, ExtractedCalls};
use crate::base::error::{Class, Result};
use crate::data::DataType;
use crate::expr::{Expr, NamedExpr};
use crate::plan::window::WindowCalls;
use crate::plan::{FrameBound, SortKey, WindowCall, WindowFunction, in_terms_of};
use crate::sql::ast::{FunctionCall, Name, OverClause, ParsedExpr};

/// A resolved OVER clause. Spark calls it a `WindowSpecDefinition`.
struct WindowSpec {
    partition: Vec<Expr>,
    order: Vec<SortKey>,
    frame: [FrameBound; 2],
}

impl<'a> Analyzer<'a> {
    /// Extracts a window function's call, and returns the expression that stands for its result.
    pub(super) fn extract_window_call(
        &mut self,
        call: &'a FunctionCall,
        over: &'a OverClause,
        arguments: &'a [ParsedExpr],
        context: &mut ExpressionContext<'_, 'a>,
    ) -> Result<Expr> {
        // While the named windows are taken out of the context, a nested call is refused here.
        let Some(named_windows) = context.named_windows.take() else {
            let message = "A window function can stand only in SELECT or QUALIFY, and not inside \
                           another or an aggregate.";
            return Err(Class::WindowFunctionNotAllowedInClause.error(message));
        };
        let scope = context.scope;
        let name = call.name.text.to_lowercase();
        let over = self.look_up_window(over, named_windows)?;
        let partition = self.resolve_exprs(&over.partition_by, context)?;
        let order = self.resolve_sort_keys(&over.order_by, context)?;
        if order.is_empty() && needs_over_clause(&name) {
            let message = format!("`{name}` needs an ORDER BY in its window.");
            return Err(Class::WindowFunctionFrameNotOrdered.error(message));
        }
        let arguments = self.resolve_arguments(arguments, context)?;
        context.named_windows = Some(named_windows);

        let (function, data_type) = self.resolve_window_function(&name, call, &arguments, scope)?;
        let call_text = name::call_text(self.dialect, &name, &function, &arguments);
        let over_text = self.over_text(&function, &partition, &order, over.frame.as_ref())?;
        let frame = self.resolve_frame(over.frame.as_ref(), &order)?;
        frame::check_frame(&frame, &function, &name)?;
        let spec = WindowSpec {
            partition,
            order,
            frame,
        };

        let extracted = context.extracted_calls()?;
        check_no_window_alias(&arguments, &spec, extracted)?;
        let mut extract = |this: &mut Self, function: WindowFunction, data_type: DataType| {
            let column = this.new_column(&name, data_type);
            let call_name = Some(format!("{call_text} OVER ({over_text})").into());
            let result = Expr {
                call_name,
                ..column.expr()
            };
            let call = WindowCall {
                function,
                frame: spec.frame.clone(),
                column,
            };
            add_to_window(call, &spec, &mut extracted.windows);
            result
        };
        if self.dialect.is_spark() || !matches!(function, WindowFunction::Aggregate(_)) {
            return Ok(extract(self, function, data_type));
        }
        // Flink computes some aggregates from several others.
        let syntax = self.resolve_aggregate_clauses(call, arguments, scope)?;
        self.plan_flink_over_aggregate(&name, syntax, &mut |this, aggregate| {
            let data_type = aggregate.data_type;
            extract(this, WindowFunction::Aggregate(aggregate), data_type)
        })
    }

    /// Follows `OVER name` to the definition in the WINDOW clause.
    fn look_up_window(
        &self,
        over: &'a OverClause,
        named_windows: &'a [(Name, OverClause)],
    ) -> Result<&'a OverClause> {
        let Some(wanted) = &over.name else {
            return Ok(over);
        };
        for (name, definition) in named_windows {
            if self.dialect.same_name(&name.text, &wanted.text) {
                return Ok(definition);
            }
        }
        let message = format!("There is no window `{}`.", wanted.text);
        Err(Class::MissingWindowSpecification.at(wanted.span, message))
    }

    /// Rewrites the windows to read plain columns, and returns the items that compute those. As in
    /// Spark, a computed operand is called `_w0`, `_w1` and so on.
    pub(super) fn extract_window_operands(
        &mut self,
        windows: &mut [WindowCalls],
    ) -> Vec<NamedExpr> {
        let mut operands: Vec<NamedExpr> = Vec::new();
        for window in windows {
            for expr in self.operands_in_order(window) {
                let is_known = operands.iter().any(|operand| operand.expr == expr);
                if !is_known && !expr.is_constant() {
                    operands.push(self.column_for(&format!("_w{}", operands.len()), expr));
                }
            }
            for expr in window.exprs_mut() {
                *expr = Expr {
                    span: expr.span,
                    ..in_terms_of(expr, &operands)
                };
            }
        }
        operands
    }

    /// Lists what a window needs computed below it, in the order in which the engine numbers those
    /// operands. The list can have repeats.
    fn operands_in_order(&self, window: &WindowCalls) -> Vec<Expr> {
        // The bounds of a RANGE frame are no operands. They are computed from the sort key, inside
        // the operator.
        let mut window = window.clone();
        for call in &mut window.calls {
            call.frame = [FrameBound::Peers, FrameBound::Peers];
        }

        // Spark meets the first function's arguments before the keys, and it passes the sort keys
        // to a rank as arguments.
        let mut operands = Vec::new();
        if self.dialect.is_spark()
            && let Some(first) = window.calls.first_mut()
        {
            if function::is_rank(&first.function) {
                operands.extend(window.order.iter().map(|key| key.expr.clone()));
            } else {
                operands.extend(first.exprs_mut().into_iter().map(|expr| expr.clone()));
            }
        }
        operands.extend(window.exprs());
        operands
    }
}

/// Refuses a window whose operands read another window function, which an alias lets them do.
fn check_no_window_alias(
    arguments: &[Expr],
    spec: &WindowSpec,
    extracted: &ExtractedCalls,
) -> Result<()> {
    let sort_keys = spec.order.iter().map(|key| &key.expr);
    let mut operands = arguments.iter().chain(&spec.partition).chain(sort_keys);
    if operands.any(|operand| extracted.is_windowed(operand)) {
        let message = "A window cannot use the alias of another window function. Compute that one \
                       in a subquery.";
        return Err(Class::UnsupportedFeature.error(message));
    }
    Ok(())
}

/// Adds `call` to the window that has the partition and the order of `spec`, or starts one.
fn add_to_window(call: WindowCall, spec: &WindowSpec, windows: &mut Vec<WindowCalls>) {
    let matches_spec = |window: &&mut WindowCalls| {
        window.partition == spec.partition && window.order == spec.order
    };
    match windows.iter_mut().find(matches_spec) {
        Some(window) => window.calls.push(call),
        None => windows.push(WindowCalls {
            partition: spec.partition.clone(),
            order: spec.order.clone(),
            calls: vec![call],
        }),
    }
}
