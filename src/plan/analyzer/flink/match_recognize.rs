//! Resolves MATCH_RECOGNIZE, which searches a stream for runs of rows that fit a pattern.
//!
//! ```sql
//! MEASURES FIRST(Down.price) - Up.price AS loss
//! PATTERN (Down+ Up)
//! DEFINE Up AS Up.price > LAST(Down.price)
//! ```
//!
//! A *pattern variable* such as `Down` stands for the rows that it has matched so far. So the
//! expressions in MEASURES and DEFINE do not read one row, but pick values from a partial match.
//! Each such pick is extracted as a [`Probe`] and replaced by a column, just as an aggregate call
//! is. The condition above becomes `#8 > #9`, where `#8` is the price of the last `Up` row and `#9`
//! is that of the last `Down` row.
//!
//! Calcite's counterpart is `SqlToRelConverter.convertMatchRecognize`, and its `RexPatternFieldRef`
//! is the nearest thing to a probe.

use std::rc::Rc;

use super::pattern_scope::{PatternScope, invalid};
use crate::base::error::{Class, Error, Result};
use crate::base::limits;
use crate::data::{DataType, Value};
use crate::expr::aggregate::is_aggregate;
use crate::expr::functions::check_arity;
use crate::expr::{Attribute, Expr, NamedExpr, Naming, typing};
use crate::plan::analyzer::Analyzer;
use crate::plan::analyzer::context::ExpressionContext;
use crate::plan::analyzer::scope::{NameScope, ScopedPlan};
use crate::plan::{MatchRecognize, Node, PatternTerm, Pick, Plan, Probe};
use crate::sql::ast::{ExprKind, FunctionCall, MatchRecognizeClause, Name, ParsedExpr, Quantifier};

/// The functions that pick one row of a variable.
#[derive(Clone, Copy, PartialEq)]
enum Navigation {
    First,
    Last,
    Prev,
    Next,
}

impl<'a> Analyzer<'a> {
    pub(in crate::plan::analyzer) fn resolve_match_recognize(
        &mut self,
        input: &ScopedPlan,
        clause: &'a MatchRecognizeClause,
    ) -> Result<Rc<Plan>> {
        let variables = || clause.pattern.iter().map(|(variable, _)| variable);
        let defined_variables = || clause.definitions.iter().map(|(variable, _)| variable);
        limits::COLUMNS.check(clause.pattern.len() as u64)?;
        self.check_distinct(variables(), Class::WeirInvalidQuery)?;
        self.check_distinct(defined_variables(), Class::WeirInvalidQuery)?;
        check_quantifiers(&clause.pattern)?;

        let mut context =
            ExpressionContext::scalar(&input.scope, Class::WeirInvalidQuery, "this clause");
        let partition = self.resolve_pattern_partition(&clause.partition_by, &mut context)?;
        let order = self.resolve_sort_keys(&clause.order_by, &mut context)?;
        let within_ms = match &clause.within {
            Some(within) => Some(self.evaluate_interval_ms(within)?),
            None => None,
        };

        let pattern_scope = PatternScope {
            variables: variables().map(|variable| variable.text.clone()).collect(),
            time: order[0].expr.clone(),
            probes: Vec::new(),
        };
        let skip = pattern_scope.resolve_skip(&clause.skip)?;
        let defined_positions: Vec<usize> = defined_variables()
            .map(|variable| pattern_scope.position(variable))
            .collect::<Result<_>>()?;

        // Each variable is a qualifier for all of the input's columns.
        let mut scope = NameScope::default();
        for variable in variables() {
            scope.add(Some(&variable.text), &input.plan.output);
        }
        self.pattern = Some(pattern_scope);
        let pattern = self.resolve_pattern_terms(clause, &defined_positions, &scope)?;
        let measures = self.resolve_pattern_measures(clause, &scope)?;
        let PatternScope { probes, .. } = self.pattern.take().expect("it was set above");

        let node = MatchRecognize {
            partition,
            order,
            pattern,
            measures,
            probes,
            within_ms,
            skip,
        };
        Ok(input.plan.then(Node::Recognize(Box::new(node))))
    }

    fn resolve_pattern_partition(
        &mut self,
        keys: &'a [ParsedExpr],
        context: &mut ExpressionContext<'_, 'a>,
    ) -> Result<Vec<Attribute>> {
        let mut columns = Vec::new();
        for syntax in keys {
            let key = self.resolve_expr(syntax, context)?;
            let Some(column) = key.as_column() else {
                let message = "PARTITION BY takes plain columns here.";
                return Err(Class::WeirInvalidQuery.at(syntax.span, message));
            };
            columns.push(column.clone());
        }
        Ok(columns)
    }

    /// Resolves PATTERN and DEFINE. A variable without a definition matches any row.
    fn resolve_pattern_terms(
        &mut self,
        clause: &'a MatchRecognizeClause,
        defined_positions: &[usize],
        scope: &NameScope,
    ) -> Result<Vec<PatternTerm>> {
        let mut terms = Vec::new();
        for (variable, quantifier) in &clause.pattern {
            terms.push(PatternTerm {
                variable: variable.text.clone(),
                quantifier: *quantifier,
                condition: None,
            });
        }
        for (&position, (_, syntax)) in defined_positions.iter().zip(&clause.definitions) {
            let condition = self.resolve_in_pattern(syntax, scope)?;
            terms[position].condition = Some(typing::boolean(self.dialect, "DEFINE", condition)?);
        }
        Ok(terms)
    }

    fn resolve_pattern_measures(
        &mut self,
        clause: &'a MatchRecognizeClause,
        scope: &NameScope,
    ) -> Result<Vec<NamedExpr>> {
        let mut measures = Vec::new();
        for (syntax, name) in &clause.measures {
            let value = self.resolve_in_pattern(syntax, scope)?;
            measures.push(self.alias(&name.text, value));
        }
        Ok(measures)
    }

    /// Resolves an expression of MEASURES or DEFINE, or the operand of a probe. An outermost
    /// aggregate becomes a probe, so only a nested one can be refused.
    fn resolve_in_pattern(&mut self, syntax: &'a ParsedExpr, scope: &NameScope) -> Result<Expr> {
        self.resolve_scalar(syntax, scope, "FIRST, LAST or another aggregate")
    }

    /// Inside MEASURES and DEFINE, extracts `syntax` if it reads the matched rows, and returns the
    /// column that stands for it.
    pub(super) fn extract_probe(
        &mut self,
        syntax: &'a ParsedExpr,
        scope: &NameScope,
    ) -> Result<Option<Expr>> {
        // While the pattern is taken out, the columns in the probe's operand resolve as those of
        // one row.
        let Some(mut pattern) = self.pattern.take() else {
            return Ok(None);
        };
        let result = match &syntax.kind {
            // `A.price` is short for `LAST(A.price)`.
            ExprKind::Column { .. } => self
                .row_probe(syntax, Pick::Last(0), scope, &mut pattern)
                .map(Some),
            ExprKind::Call(call) => self.call_probe(call, syntax, scope, &mut pattern),
            ExprKind::Subquery(..) => Err(Error::unsupported("a subquery in MATCH_RECOGNIZE")),
            _ => Ok(None),
        };
        self.pattern = Some(pattern);
        result
    }

    /// Extracts a call that reads the matched rows. Returns `None` for a scalar function.
    fn call_probe(
        &mut self,
        call: &'a FunctionCall,
        syntax: &'a ParsedExpr,
        scope: &NameScope,
        pattern: &mut PatternScope,
    ) -> Result<Option<Expr>> {
        let name = call.name.text.to_lowercase();
        let navigation = match name.as_str() {
            "first" => Navigation::First,
            "last" => Navigation::Last,
            "prev" => Navigation::Prev,
            "next" => Navigation::Next,
            "match_rowtime" | "match_proctime" => {
                let time = pattern.time.clone();
                return Ok(Some(self.add_probe(pattern, None, time, Pick::MatchTime)));
            }
            _ if is_aggregate(self.dialect, &name) => {
                return self.aggregate_probe(call, syntax, scope, pattern).map(Some);
            }
            _ => return Ok(None),
        };
        check_arity(&name, &(1..=2), syntax.args.len())?;
        let pick = self.resolve_navigation(navigation, &call.name, syntax.args.get(1))?;
        self.row_probe(&syntax.args[0], pick, scope, pattern)
            .map(Some)
    }

    /// Works out which row a navigation function picks, from its optional offset.
    fn resolve_navigation(
        &mut self,
        navigation: Navigation,
        name: &Name,
        offset: Option<&'a ParsedExpr>,
    ) -> Result<Pick> {
        let offset = match offset {
            Some(syntax) => match self.evaluate_constant(syntax, "an offset")? {
                (Value::Int(rows @ 0..), DataType::Int) => Some(rows as usize),
                _ => return Err(invalid(name, "An offset is a whole number from 0 up.")),
            },
            None => None,
        };
        match navigation {
            Navigation::First => Ok(Pick::First(offset.unwrap_or(0))),
            Navigation::Last => Ok(Pick::Last(offset.unwrap_or(0))),
            // `PREV(A.x, 0)` does not move, so it is the same as `A.x`.
            Navigation::Prev if offset == Some(0) => Ok(Pick::Last(0)),
            Navigation::Prev | Navigation::Next => Err(invalid(
                name,
                "Flink has no PREV or NEXT. LAST(A.x, 1) reads A's row before its last.",
            )),
        }
    }

    /// Extracts a probe that evaluates `operand` on one of the matched rows.
    fn row_probe(
        &mut self,
        operand: &'a ParsedExpr,
        pick: Pick,
        scope: &NameScope,
        pattern: &mut PatternScope,
    ) -> Result<Expr> {
        let variable = pattern.variable_read_by(operand)?;
        let operand = self.resolve_in_pattern(operand, scope)?;
        Ok(self.add_probe(pattern, variable, operand, pick))
    }

    /// Extracts an aggregate over the rows of a variable. A variance takes several probes.
    fn aggregate_probe(
        &mut self,
        call: &'a FunctionCall,
        syntax: &'a ParsedExpr,
        scope: &NameScope,
        pattern: &mut PatternScope,
    ) -> Result<Expr> {
        if call.distinct || call.filter.is_some() || call.over.is_some() {
            let message = "An aggregate of a pattern's rows takes no DISTINCT, FILTER or OVER.";
            return Err(invalid(&call.name, message));
        }
        let variable = pattern.variable_read_by(syntax)?;
        let mut arguments = Vec::new();
        for argument in &syntax.args {
            arguments.push(self.resolve_in_pattern(argument, scope)?);
        }
        let written = self.resolve_aggregate_clauses(call, arguments, scope)?;
        let name = call.name.text.to_lowercase();
        self.plan_flink_over_aggregate(&name, written, &mut |this, aggregate| {
            let operand = aggregate.arguments[0].clone();
            this.add_probe(
                pattern,
                variable,
                operand,
                Pick::Aggregate(Box::new(aggregate)),
            )
        })
    }

    /// Adds a probe to the pattern, and returns its column.
    fn add_probe(
        &mut self,
        pattern: &mut PatternScope,
        variable: Option<usize>,
        operand: Expr,
        pick: Pick,
    ) -> Expr {
        let data_type = match &pick {
            Pick::Aggregate(call) => call.data_type,
            _ => operand.data_type,
        };
        let mut name = Naming::plain(self.dialect).expr(&operand);
        if let Some(variable) = variable {
            name = format!("{}.{name}", pattern.variables[variable]);
        }
        let column = self.new_column(&name, data_type);
        let result = column.expr();
        pattern.probes.push(Probe {
            variable,
            operand,
            pick,
            column,
        });
        result
    }
}

/// Refuses the patterns that Flink refuses.
fn check_quantifiers(pattern: &[(Name, Quantifier)]) -> Result<()> {
    if pattern.iter().all(|(_, quantifier)| quantifier.least == 0) {
        let (first_variable, _) = &pattern[0];
        let message = "This pattern can match no rows at all, which Flink does not allow.";
        return Err(invalid(first_variable, message));
    }
    for (variable, quantifier) in pattern {
        if quantifier.is_optional() && quantifier.is_reluctant {
            return Err(invalid(variable, "Flink has no reluctant form of `?`."));
        }
    }
    if let Some((last_variable, quantifier)) = pattern.last()
        && quantifier.is_greedy()
    {
        let message = "A pattern cannot end greedily, since nothing would tell that the match is \
                       over. End it with a variable for the first row that no longer fits, or \
                       write `?` after the quantifier.";
        return Err(invalid(last_variable, message));
    }
    Ok(())
}
