//! PIVOT turns the values of a column into columns.
//!
//! ```text
//! shop  year  amount      PIVOT (SUM(amount) FOR year IN (2024, 2025))      shop  2024  2025
//! A     2024  10                               ==>                          A     10    30
//! A     2025  30
//! ```
//!
//! Here `year` is the *key*, each value after IN is a *case*, and `SUM(amount)` is a *measure*. The
//! rows are grouped by every column that the clause does not mention. Like Spark's `ResolvePivot`,
//! Weir has two ways to plan this: see [`PivotStrategy`].

use std::rc::Rc;

use super::Analyzer;
use super::context::{ExpressionContext, ExtractedCalls};
use super::scope::{NameScope, ScopedPlan};
use crate::base::error::{Class, Result};
use crate::base::limits;
use crate::data::DataType;
use crate::expr::aggregate::{AggregateCall, NamedCall};
use crate::expr::{Attribute, Comparison, Expr, ExprOp, NamedExpr, Naming, typing};
use crate::plan::{Aggregate, Node, Plan};
use crate::sql::ast::{Name, ParsedExpr, Pivot};

/// How the measures are computed for each case.
#[derive(Clone, Copy, PartialEq)]
enum PivotStrategy {
    /// One aggregate has a copy of each call for each case, as in
    /// `SUM(amount) FILTER (WHERE year <=> 2024)`.
    FilteredCalls,
    /// A first aggregate also groups by the keys and computes each measure once. A second moves
    /// each result into the column of its case, as Spark's `PivotFirst` does. A case without rows
    /// is then NULL, even for a count.
    TwoAggregates,
}

/// The expressions before FOR.
struct PivotMeasures {
    /// Each measure, in terms of the columns of `calls`.
    items: Vec<NamedExpr>,
    calls: Vec<NamedCall>,
}

/// One entry of the list after IN.
struct PivotCase {
    /// Holds for the rows that belong to this case.
    condition: Expr,
    label: String,
}

impl PivotMeasures {
    /// Spark aggregates twice if every measure is a number or a boolean.
    fn strategy(&self) -> PivotStrategy {
        let mut types = self.items.iter().map(|measure| measure.column.data_type);
        if types.all(|data_type| data_type.is_numeric() || data_type == DataType::Boolean) {
            PivotStrategy::TwoAggregates
        } else {
            PivotStrategy::FilteredCalls
        }
    }

    fn reads(&self, column: &Attribute) -> bool {
        let inputs = self.calls.iter().flat_map(|named| named.call.exprs());
        inputs.flat_map(Expr::columns).any(|read| read == column)
    }

    /// The calls that compute one case, each with the column that its result stands in for.
    fn calls_for(&self, case: &PivotCase, strategy: PivotStrategy) -> Vec<NamedCall> {
        let pick = |measure: &NamedExpr| NamedCall {
            call: AggregateCall::pivot_first(measure.column.expr(), case.condition.clone()),
            column: measure.column.clone(),
        };
        let filter = |original: &NamedCall| {
            let mut copy = original.clone();
            let conditions = original.call.filter.iter().chain([&case.condition]);
            copy.call.filter = Expr::conjunction(conditions.cloned().collect());
            copy
        };
        match strategy {
            PivotStrategy::TwoAggregates => self.items.iter().map(pick).collect(),
            PivotStrategy::FilteredCalls => self.calls.iter().map(filter).collect(),
        }
    }
}

impl<'a> Analyzer<'a> {
    pub(super) fn resolve_pivot(
        &mut self,
        input: &ScopedPlan,
        pivot: &'a Pivot,
    ) -> Result<Rc<Plan>> {
        limits::COLUMNS.check(pivot.cases.len() as u64 * pivot.aggregates.len() as u64)?;
        let keys = input.scope.require_all(self.dialect, &pivot.keys)?;
        let measures = self.resolve_measures(&input.scope, pivot)?;
        let strategy = measures.strategy();
        let group_columns: Vec<Attribute> = input
            .scope
            .star(self.dialect, None)
            .filter(|column| !keys.contains(column) && !measures.reads(column))
            .cloned()
            .collect();

        let mut pivoted = Aggregate {
            keys: group_columns.clone(),
            calls: Vec::new(),
            results: group_columns.iter().map(NamedExpr::passthrough).collect(),
        };
        for (values, alias) in &pivot.cases {
            let case = self.resolve_case(&keys, values, alias.as_ref())?;
            self.add_case(&mut pivoted, &case, &measures, strategy);
        }

        let mut plan = input.plan.clone();
        if strategy == PivotStrategy::TwoAggregates {
            let all_keys = [group_columns, keys].concat();
            plan = plan.then(Node::Aggregate(Aggregate {
                results: all_keys
                    .iter()
                    .map(NamedExpr::passthrough)
                    .chain(measures.items)
                    .collect(),
                keys: all_keys,
                calls: measures.calls,
            }));
        }
        Ok(plan
            .then(Node::Aggregate(pivoted.clone()))
            .with_results_apart(&pivoted))
    }

    /// Adds one case to the `pivoted` aggregate: its calls, and an output column for each measure.
    fn add_case(
        &mut self,
        pivoted: &mut Aggregate,
        case: &PivotCase,
        measures: &PivotMeasures,
        strategy: PivotStrategy,
    ) {
        let mut substitutions = Vec::new();
        for NamedCall {
            call,
            column: replaced,
        } in measures.calls_for(case, strategy)
        {
            let column = self.new_column(&replaced.name, call.data_type);
            substitutions.push(NamedExpr {
                expr: column.expr(),
                column: replaced,
            });
            pivoted.calls.push(NamedCall { call, column });
        }
        for measure in &measures.items {
            let name = match measures.items.len() {
                1 => case.label.clone(),
                _ => format!("{}_{}", case.label, measure.column.name),
            };
            let value = match strategy {
                PivotStrategy::TwoAggregates => measure.column.expr(),
                PivotStrategy::FilteredCalls => measure.expr.clone(),
            };
            pivoted
                .results
                .push(self.alias(&name, value.inline(&substitutions)));
        }
    }

    fn resolve_measures(&mut self, scope: &NameScope, pivot: &'a Pivot) -> Result<PivotMeasures> {
        let mut extracted = ExtractedCalls::default();
        let mut context = ExpressionContext::aggregating(scope, &mut extracted);
        let mut items = Vec::new();
        for (syntax, alias) in &pivot.aggregates {
            let expr = self.resolve_expr(syntax, &mut context)?;
            if expr.columns().any(|column| scope.contains(column)) {
                let message = "PIVOT can read a column only inside an aggregate function.";
                return Err(Class::AggregateExpressionRequiredForPivot.at(syntax.span, message));
            }
            let name = match alias {
                Some(alias) => alias.text.clone(),
                None => Naming::for_names(self.dialect).expr(&expr),
            };
            items.push(self.alias(&name, expr));
        }
        Ok(PivotMeasures {
            items,
            calls: extracted.aggregates,
        })
    }

    /// Resolves a case, which has one value for each key. Without an alias its values name it.
    fn resolve_case(
        &mut self,
        keys: &[Attribute],
        values: &'a [ParsedExpr],
        alias: Option<&Name>,
    ) -> Result<PivotCase> {
        let mismatch = || {
            let message = "This does not fit the keys after FOR.";
            Class::PivotValueDataTypeMismatch.at(values[0].span, message)
        };
        if keys.len() != values.len() {
            return Err(mismatch());
        }
        let mut equalities = Vec::new();
        let mut printed_values = Vec::new();
        for (key, syntax) in keys.iter().zip(values) {
            let (value, data_type) = self.evaluate_constant(syntax, "PIVOT")?;
            if typing::common_type(self.dialect, data_type, key.data_type).is_none() {
                return Err(mismatch());
            }
            let printed = self.dialect.print(value.cell(), data_type);
            printed_values.push(printed.unwrap_or_else(|| "null".into()));
            let operands = vec![
                key.expr(),
                Expr::literal(value, data_type).cast(key.data_type),
            ];
            equalities.push(Expr::predicate(
                ExprOp::Compare(Comparison::NullSafeEqual),
                operands,
            ));
        }
        let label = match (alias, printed_values.as_slice()) {
            (Some(alias), _) => alias.text.clone(),
            (None, [only]) => only.clone(),
            (None, several) => format!("{{{}}}", several.join(", ")),
        };
        let condition = Expr::conjunction(equalities).expect("a pivot has a key");
        Ok(PivotCase { condition, label })
    }
}
