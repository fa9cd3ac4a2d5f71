//! Resolves MATCH_RECOGNIZE. Whatever an expression reads from the matched rows becomes a
//! [`Probe`].

use std::rc::Rc;

use super::Analyzer;
use super::expression::ExpressionContext;
use super::scope::NameScope;
use crate::base::error::{Class, Error, Result, did_you_mean};
use crate::base::limits;
use crate::data::{DataType, Value};
use crate::expr::aggregate::is_aggregate;
use crate::expr::functions::check_arity;
use crate::expr::{Attribute, Expr, Naming, typing};
use crate::plan::{MatchRecognize, Node, PatternTerm, Pick, Plan, Probe, Skip, SortKey};
use crate::sql::ast::{self, ExprKind, Name};

pub(super) struct PatternScope {
    variables: Vec<String>,
    /// The key that the rows are ordered by first.
    time: Expr,
    probes: Vec<Probe>,
}

fn invalid(at: &Name, message: impl Into<String>) -> Error {
    Class::WeirInvalidQuery.at(at.span, message)
}

impl PatternScope {
    fn position(&self, variable: &Name) -> Result<usize> {
        self.variables
            .iter()
            .position(|known| *known == variable.text)
            .ok_or_else(|| {
                let hint = did_you_mean(&variable.text, self.variables.iter().map(String::as_str));
                invalid(
                    variable,
                    format!("The pattern has no variable `{}`.{hint}", variable.text),
                )
            })
    }

    /// Whose rows `syntax` reads. `None` for all.
    fn variable_in(&self, syntax: &ast::ParsedExpr) -> Result<Option<usize>> {
        let (mut unread, mut found) = (vec![syntax], None);
        while let Some(next) = unread.pop() {
            unread.extend(&next.args);
            if let ExprKind::Column { table, name } = &next.kind {
                let variable = table
                    .as_ref()
                    .map(|table| self.position(table))
                    .transpose()?;
                if *found.get_or_insert(variable) != variable {
                    return Err(invalid(
                        name,
                        "FIRST, LAST and aggregates read the rows of one variable at a time.",
                    ));
                }
            }
        }
        Ok(found.flatten())
    }
}

impl<'a> Analyzer<'a> {
    pub(super) fn recognize(
        &mut self,
        input: &Rc<Plan>,
        scope: &NameScope,
        clause: &'a ast::MatchRecognizeClause,
    ) -> Result<Rc<Plan>> {
        limits::COLUMNS.check(clause.pattern.len() as u64)?;
        self.check_distinct(
            clause.pattern.iter().map(|(variable, _)| variable),
            Class::WeirInvalidQuery,
        )?;
        self.check_distinct(
            clause.definitions.iter().map(|(variable, _)| variable),
            Class::WeirInvalidQuery,
        )?;
        check_quantifiers(&clause.pattern)?;
        let place = &mut ExpressionContext::row(scope, Class::WeirInvalidQuery, "this clause");
        let mut partition = Vec::new();
        for key in &clause.partition_by {
            let column = self.expr(key, place)?.as_column().cloned();
            partition.push(column.ok_or(
                Class::WeirInvalidQuery.at(key.span, "PARTITION BY takes plain columns here."),
            )?);
        }
        let order = clause.order_by.iter().map(|(key, direction)| {
            Ok(SortKey {
                expr: self.expr(key, place)?,
                direction: *direction,
            })
        });
        let order = order.collect::<Result<Vec<_>>>()?;
        let within_ms = clause
            .within
            .as_ref()
            .map(|within| self.interval_ms(within))
            .transpose()?;

        let variables: Vec<String> = clause
            .pattern
            .iter()
            .map(|(variable, _)| variable.text.clone())
            .collect();
        let entries = variables
            .iter()
            .flat_map(|variable| NameScope::new(Some(variable), &input.output).entries)
            .collect();
        let known = PatternScope {
            variables,
            time: order[0].expr.clone(),
            probes: Vec::new(),
        };
        let skip = match &clause.skip {
            Skip::PastLastRow => Skip::PastLastRow,
            Skip::ToNextRow => Skip::ToNextRow,
            Skip::ToFirst(variable) => Skip::ToFirst(known.position(variable)?),
            Skip::ToLast(variable) => Skip::ToLast(known.position(variable)?),
        };
        let defined = clause
            .definitions
            .iter()
            .map(|(variable, _)| known.position(variable))
            .collect::<Result<Vec<_>>>()?;
        let term = |(variable, quantifier): &(Name, ast::Quantifier)| PatternTerm {
            variable: variable.text.clone(),
            quantifier: *quantifier,
            condition: None,
        };
        let (mut pattern, mut measures): (Vec<PatternTerm>, _) =
            (clause.pattern.iter().map(term).collect(), Vec::new());

        let scope = NameScope {
            entries,
            outer: None,
        };
        let place = &mut ExpressionContext::row(
            &scope,
            Class::WeirInvalidQuery,
            "FIRST, LAST or another aggregate",
        );
        self.pattern = Some(known);
        for (position, (_, condition)) in defined.into_iter().zip(&clause.definitions) {
            pattern[position].condition = Some(typing::boolean(
                self.dialect,
                "DEFINE",
                self.expr(condition, place)?,
            )?);
        }
        for (value, name) in &clause.measures {
            let value = self.expr(value, place)?;
            measures.push(self.named(&name.text, value));
        }
        let probes = self.pattern.take().map_or(Vec::new(), |known| known.probes);
        Ok(input.then(Node::Recognize(Box::new(MatchRecognize {
            partition,
            order,
            pattern,
            measures,
            probes,
            within_ms,
            skip,
        }))))
    }

    /// Inside MEASURES and DEFINE, the column that stands for what `syntax` reads from the matched
    /// rows.
    pub(super) fn probe(
        &mut self,
        syntax: &'a ast::ParsedExpr,
        scope: &NameScope,
    ) -> Result<Option<Expr>> {
        // While it is taken out, an operand's columns are those of one row.
        let Some(mut known) = self.pattern.take() else {
            return Ok(None);
        };
        let probe = self.probe_of(syntax, scope, &mut known);
        self.pattern = Some(known);
        probe
    }

    fn probe_of(
        &mut self,
        syntax: &'a ast::ParsedExpr,
        scope: &NameScope,
        known: &mut PatternScope,
    ) -> Result<Option<Expr>> {
        let place = &mut ExpressionContext::row(
            scope,
            Class::WeirInvalidQuery,
            "FIRST, LAST or another aggregate",
        );
        let (call, args) = match &syntax.kind {
            ExprKind::Column { .. } => {
                let (variable, operand) = (known.variable_in(syntax)?, self.expr(syntax, place)?);
                return Ok(Some(self.collect_probe(
                    known,
                    variable,
                    operand,
                    Pick::Last(0),
                )));
            }
            ExprKind::Subquery(..) => {
                return Err(Error::unsupported("a subquery in MATCH_RECOGNIZE"));
            }
            ExprKind::Call(call) => (call, &syntax.args),
            _ => return Ok(None),
        };
        let name = call.name.text.to_lowercase();
        Ok(Some(match name.as_str() {
            "match_rowtime" | "match_proctime" => {
                self.collect_probe(known, None, known.time.clone(), Pick::MatchTime)
            }
            "first" | "last" | "prev" | "next" => {
                check_arity(&name, &(1..=2), args.len())?;
                let offset = match args
                    .get(1)
                    .map(|offset| self.constant(offset, "an offset"))
                    .transpose()?
                {
                    None => usize::from(name == "prev" || name == "next"),
                    Some((Value::Int(rows @ 0..), DataType::Int)) => rows as usize,
                    Some(_) => {
                        return Err(invalid(
                            &call.name,
                            "An offset is a whole number from 0 up.",
                        ));
                    }
                };
                if name == "next" || (name == "prev" && offset > 0) {
                    return Err(invalid(
                        &call.name,
                        "Flink has no PREV or NEXT. LAST(A.x, 1) reads A's row before its last.",
                    ));
                }
                let (variable, operand) =
                    (known.variable_in(&args[0])?, self.expr(&args[0], place)?);
                let pick = if name == "first" {
                    Pick::First(offset)
                } else {
                    Pick::Last(offset)
                };
                self.collect_probe(known, variable, operand, pick)
            }
            _ if is_aggregate(self.dialect, &name) => {
                if call.distinct || call.filter.is_some() || call.over.is_some() {
                    return Err(invalid(
                        &call.name,
                        "An aggregate of a pattern's rows takes no DISTINCT, FILTER or OVER.",
                    ));
                }
                let variable = known.variable_in(syntax)?;
                let values = args
                    .iter()
                    .map(|arg| self.expr(arg, place))
                    .collect::<Result<_>>()?;
                let written = self.aggregate_syntax(call, values, scope)?;
                self.as_flink_computes_over_rows(&name, written, &mut |this, call| {
                    this.collect_probe(
                        known,
                        variable,
                        call.arguments[0].clone(),
                        Pick::Aggregate(Box::new(call)),
                    )
                })?
            }
            _ => return Ok(None),
        }))
    }

    fn collect_probe(
        &mut self,
        known: &mut PatternScope,
        variable: Option<usize>,
        operand: Expr,
        pick: Pick,
    ) -> Expr {
        let data_type = if let Pick::Aggregate(call) = &pick {
            call.data_type
        } else {
            operand.data_type
        };
        let name = Naming::plain(self.dialect).expr(&operand);
        let name = variable.map_or(name.clone(), |variable| {
            format!("{}.{name}", known.variables[variable])
        });
        let column: Attribute = self.new_column(&name, data_type);
        known.probes.push(Probe {
            variable,
            operand,
            pick,
            column: column.clone(),
        });
        column.expr()
    }
}

fn check_quantifiers(pattern: &[(Name, ast::Quantifier)]) -> Result<()> {
    if pattern.iter().all(|(_, quantifier)| quantifier.least == 0) {
        return Err(invalid(
            &pattern[0].0,
            "This pattern can match no rows at all, which Flink does not allow.",
        ));
    }
    if let Some((variable, _)) = pattern
        .iter()
        .find(|(_, it)| it.is_optional() && it.is_reluctant)
    {
        return Err(invalid(variable, "Flink has no reluctant form of `?`."));
    }
    match pattern.last() {
        Some((variable, quantifier)) if quantifier.is_greedy() => Err(invalid(
            variable,
            "A pattern cannot end greedily, since nothing would tell that the match is over. End \
             it with a variable for the first row that no longer fits, or write `?` after the \
             quantifier.",
        )),
        _ => Ok(()),
    }
}
