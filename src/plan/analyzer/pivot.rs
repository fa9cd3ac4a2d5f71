//! PIVOT turns the values of a column into columns. UNPIVOT turns columns into rows.

use std::rc::Rc;

use super::Analyzer;
use super::expression::{Aliases, Collected, ExpressionContext};
use super::scope::NameScope;
use crate::base::error::{Class, Result};
use crate::base::limits;
use crate::data::{DataType, Value};
use crate::expr::aggregate::{AggregateCall, NamedCall};
use crate::expr::{Attribute, Comparison, Expr, ExprOp, Named, Naming, typing};
use crate::plan::{Aggregate, Node, Plan};
use crate::sql::ast::{self, Name, Pivot, Unpivot};

impl<'a> Analyzer<'a> {
    /// Either each aggregate is filtered once for each case, or the rows are first grouped by the
    /// pivot's keys as well.
    pub(super) fn pivot(
        &mut self,
        input: &Rc<Plan>,
        scope: &NameScope,
        pivot: &'a Pivot,
    ) -> Result<Rc<Plan>> {
        limits::COLUMNS.check(pivot.cases.len() as u64 * pivot.aggregates.len() as u64)?;
        let keys = pivot
            .keys
            .iter()
            .map(|key| scope.require(self.dialect, key))
            .collect::<Result<Vec<_>>>()?;
        let (calls, measures) = self.measures(scope, pivot)?;
        let is_read = |column: &Attribute| {
            keys.contains(column)
                || calls
                    .iter()
                    .flat_map(|named| named.call.exprs())
                    .flat_map(Expr::columns)
                    .any(|read| read == column)
        };
        let groups: Vec<Attribute> = scope
            .star(self.dialect, None)
            .filter(|column| !is_read(column))
            .cloned()
            .collect();
        // With numbers alone Spark aggregates twice, and leaves a case without rows NULL even for a
        // count.
        let is_number = |measure: &Named| {
            measure.column.data_type.is_numeric() || measure.column.data_type == DataType::Boolean
        };
        let in_two_steps = measures.iter().all(is_number);

        let (mut by_case, mut results) = (
            Vec::new(),
            groups.iter().map(Named::same).collect::<Vec<_>>(),
        );
        for (values, alias) in &pivot.cases {
            let (is_case, label) = self.pivot_case(&keys, values)?;
            let label = alias.as_ref().map_or(label, |alias| alias.text.clone());
            let mut stand_ins: Vec<Named> = Vec::new();
            let mut add = |replaced: &Attribute, call: AggregateCall| {
                let column = self.new_column(&replaced.name, call.data_type);
                stand_ins.push(Named {
                    expr: column.expr(),
                    column: replaced.clone(),
                });
                by_case.push(NamedCall { call, column });
            };
            if in_two_steps {
                measures.iter().for_each(|it| {
                    add(
                        &it.column,
                        AggregateCall::only(it.column.expr(), is_case.clone()),
                    )
                });
            } else {
                let filter = |call: &AggregateCall| {
                    Expr::conjunction(call.filter.iter().chain([&is_case]).cloned().collect())
                };
                calls.iter().for_each(|it| {
                    add(
                        &it.column,
                        AggregateCall {
                            filter: filter(&it.call),
                            ..it.call.clone()
                        },
                    )
                });
            }
            for measure in &measures {
                let name = if measures.len() == 1 {
                    label.clone()
                } else {
                    format!("{label}_{}", measure.column.name)
                };
                let expr = if in_two_steps {
                    measure.column.expr()
                } else {
                    measure.expr.clone()
                };
                results.push(self.named(&name, expr.inline(&stand_ins)));
            }
        }
        let all_keys = [&groups[..], &keys].concat();
        let first = Aggregate {
            results: all_keys.iter().map(Named::same).chain(measures).collect(),
            keys: all_keys,
            calls,
        };
        let rows = if in_two_steps {
            input.then(Node::Aggregate(first))
        } else {
            input.clone()
        };
        let last = Aggregate {
            keys: groups,
            calls: by_case,
            results,
        };
        Ok(rows
            .then(Node::Aggregate(last.clone()))
            .with_results_apart(&last))
    }

    fn measures(
        &mut self,
        scope: &NameScope,
        pivot: &'a Pivot,
    ) -> Result<(Vec<NamedCall>, Vec<Named>)> {
        let (mut collected, mut measures) = (Collected::default(), Vec::new());
        for (syntax, alias) in &pivot.aggregates {
            let collected = Some(&mut collected);
            let place = &mut ExpressionContext {
                scope,
                aliases: Aliases::None,
                no_aggregates: None,
                windows: None,
                collected,
            };
            let expr = self.expr(syntax, place)?;
            if expr
                .columns()
                .any(|column| scope.entries.iter().any(|entry| entry.column == *column))
            {
                let message = "PIVOT can read a column only inside an aggregate function.";
                return Err(Class::AggregateExpressionRequiredForPivot.at(syntax.span, message));
            }
            let name = alias.as_ref().map_or_else(
                || Naming::for_names(self.dialect).expr(&expr),
                |it| it.text.clone(),
            );
            measures.push(self.named(&name, expr));
        }
        Ok((collected.calls, measures))
    }

    /// The test for the rows of one case, and the name that its values give it.
    fn pivot_case(
        &mut self,
        keys: &[Attribute],
        values: &'a [ast::ParsedExpr],
    ) -> Result<(Expr, String)> {
        let mismatch = || {
            Class::PivotValueDataTypeMismatch
                .at(values[0].span, "This does not fit the keys after FOR.")
        };
        if keys.len() != values.len() {
            return Err(mismatch());
        }
        let (mut tests, mut texts) = (Vec::new(), Vec::new());
        for (key, syntax) in keys.iter().zip(values) {
            let (value, data_type) = self.constant(syntax, "PIVOT")?;
            texts.push(
                self.dialect
                    .print(value.cell(), data_type)
                    .unwrap_or_else(|| "null".into()),
            );
            typing::common_type(self.dialect, data_type, key.data_type).ok_or_else(mismatch)?;
            let value = Expr::literal(value, data_type).cast(key.data_type);
            tests.push(Expr::predicate(
                ExprOp::Compare(Comparison::NullSafeEqual),
                vec![key.expr(), value],
            ));
        }
        let name = if let [only] = texts.as_slice() {
            only.clone()
        } else {
            format!("{{{}}}", texts.join(", "))
        };
        Ok((Expr::conjunction(tests).expect("a pivot has a key"), name))
    }

    pub(super) fn unpivot(
        &mut self,
        input: &Rc<Plan>,
        scope: &NameScope,
        unpivot: &Unpivot,
    ) -> Result<Rc<Plan>> {
        let mut sources: Vec<Vec<Attribute>> = Vec::new();
        for (names, _) in &unpivot.sources {
            if names.len() != unpivot.values.len() {
                return Err(Class::UnpivotValueSizeMismatch
                    .at(names[0].span, "This needs one column for each value."));
            }
            sources.push(
                names
                    .iter()
                    .map(|name| scope.require(self.dialect, name))
                    .collect::<Result<_>>()?,
            );
        }
        let is_source = |column: &&Attribute| sources.iter().any(|source| source.contains(column));
        let kept: Vec<Attribute> = scope
            .star(self.dialect, None)
            .filter(|column| !is_source(column))
            .cloned()
            .collect();
        let label = self.new_column(&unpivot.label.text, DataType::String);
        let value = |(position, name): (usize, &Name)| {
            let mut types = sources.iter().map(|source| source[position].data_type);
            let mixes_text = types.clone().any(|it| it == DataType::String)
                && types.clone().any(|it| it != DataType::String);
            let shared = types.try_fold(DataType::Null, |a, b| {
                typing::common_type(self.dialect, a, b)
            });
            let message = format!(
                "The columns that would become `{}` share no type.",
                name.text
            );
            let shared = shared
                .filter(|_| !mixes_text)
                .ok_or(Class::UnpivotValueDataTypeMismatch.at(name.span, message))?;
            Ok(self.new_column(&name.text, shared))
        };
        let values = unpivot
            .values
            .iter()
            .enumerate()
            .map(value)
            .collect::<Result<Vec<Attribute>>>()?;

        let copy =
            |(source, (_, alias)): (&Vec<Attribute>, &(Vec<Name>, Option<Name>))| -> Vec<Expr> {
                let joined = || {
                    source
                        .iter()
                        .map(|column| &*column.name)
                        .collect::<Vec<_>>()
                        .join("_")
                };
                let text = Value::Text(
                    alias
                        .as_ref()
                        .map_or_else(joined, |alias| alias.text.clone())
                        .into(),
                );
                let cast = source
                    .iter()
                    .zip(&values)
                    .map(|(column, value)| column.expr().cast(value.data_type));
                kept.iter()
                    .map(Attribute::expr)
                    .chain([Expr::literal(text, DataType::String)])
                    .chain(cast)
                    .collect()
            };
        let copies = Node::Expand(sources.iter().zip(&unpivot.sources).map(copy).collect());
        let present: Vec<Expr> = values
            .iter()
            .map(|value| Expr::predicate(ExprOp::IsNotNull, vec![value.expr()]))
            .collect();
        let rows = Plan::with_output(
            copies,
            vec![input.clone()],
            [kept, vec![label], values].concat(),
        );
        Ok(if unpivot.keeps_nulls {
            rows
        } else {
            rows.filtered(vec![Expr::predicate(ExprOp::Or, present)])
        })
    }
}
