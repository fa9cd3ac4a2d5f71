//! Resolves aggregate calls, and the keys of GROUP BY with its grouping sets.

use std::rc::Rc;

use super::Analyzer;
use super::expression::{Aliases, Collected, ExpressionContext};
use super::scope::NameScope;
use super::select::by_position;
use super::time_windows::window_key;
use crate::base::error::{Class, Result};
use crate::base::limits::GROUPING_KEYS;
use crate::data::{DataType, Dialect, Value};
use crate::expr::aggregate::{AggregateCall, AggregateSyntax, NamedCall, UserAggregateFunction};
use crate::expr::functions::check_arity;
use crate::expr::{Attribute, Expr, ExprOp, Named, Naming, columns_of, typing};
use crate::plan::{Node, Plan};
use crate::sql::ast::{self, Select};

/// The rows to aggregate, and what they are grouped by.
pub struct ResolvedGrouping {
    pub input: Rc<Plan>,
    /// Each key as written, with the column that holds it.
    pub keys: Vec<Named>,
    /// Those columns, and with grouping sets the ones that tell the sets apart.
    pub columns: Vec<Attribute>,
    /// What each call of `grouping` stands for.
    pub markers: Vec<Named>,
}

/// The key that Spark takes `expr` for.
fn same_key(dialect: Dialect, expr: &Expr, keys: &[Expr]) -> Option<Expr> {
    keys.iter()
        .find(|key| dialect.is_spark() && key.means_the_same(expr))
        .cloned()
}

/// Writes each part of `expr` that means the same as one of the `keys` just as that key is written.
pub(super) fn spelt_as_keys(dialect: Dialect, expr: &Expr, keys: &[Expr]) -> Expr {
    expr.rewrite(&mut |part| {
        Some(Expr {
            span: part.span,
            ..same_key(dialect, part, keys)?
        })
    })
}

impl<'a> Analyzer<'a> {
    /// Collects the call, and gives the column that stands for it.
    pub(super) fn aggregate(
        &mut self,
        call: &'a ast::FunctionCall,
        args: &'a [ast::ParsedExpr],
        place: &mut ExpressionContext<'_, 'a>,
    ) -> Result<Expr> {
        let mut inside =
            ExpressionContext::row(place.scope, Class::NestedAggregateFunction, "another one");
        let calls = &mut place.for_aggregates()?.calls;
        let args = self.arguments(args, &mut inside)?;
        let syntax = self.aggregate_syntax(call, args, inside.scope)?;
        let name = syntax.column_name(&call.name.text, Naming::for_names(self.dialect));
        let mut collect = |this: &mut Self, call: AggregateCall| {
            if let Some(same) = calls.iter().find(|named| named.call == call) {
                return Expr {
                    call_name: Some(name.clone().into()),
                    ..same.column.expr()
                };
            }
            let picked = call
                .arguments
                .first()
                .filter(|_| ["min", "max"].contains(&call.name) && !this.dialect.is_spark());
            let column = Attribute {
                length: picked.map(Expr::length).unwrap_or_default(),
                ..this.new_column(&name, call.data_type)
            };
            calls.push(NamedCall {
                call,
                column: column.clone(),
            });
            column.expr()
        };
        let Some(user) = self.user_aggregate(&call.name.text) else {
            return self.as_flink_computes(&call.name.text, syntax, &mut collect);
        };
        check_arity(
            &user.name,
            &(user.parameters.len()..=user.parameters.len()),
            syntax.arguments.len(),
        )?;
        let what = format!("An argument of `{}`", user.name);
        let fitted = syntax
            .arguments
            .iter()
            .zip(&user.parameters)
            .map(|(it, to)| self.stored_as(it.clone(), *to, &what));
        let (syntax, returns) = (
            AggregateSyntax {
                arguments: fitted.collect::<Result<_>>()?,
                ..syntax
            },
            user.program.outputs[0][0].data_type,
        );
        Ok(collect(
            self,
            AggregateCall::of_user(UserAggregateFunction(user), syntax, returns),
        ))
    }

    pub(super) fn aggregate_syntax(
        &mut self,
        call: &'a ast::FunctionCall,
        arguments: Vec<Expr>,
        scope: &NameScope,
    ) -> Result<AggregateSyntax> {
        let filter = call
            .filter
            .as_ref()
            .map(|filter| self.condition(filter, scope, "FILTER"))
            .transpose()?;
        let inside =
            &mut ExpressionContext::row(scope, Class::NestedAggregateFunction, "another one");
        let order = call
            .within_group
            .iter()
            .map(|(key, direction)| Ok((self.expr(key, inside)?, *direction)));
        let (order, distinct, ignores_nulls) = (
            order.collect::<Result<_>>()?,
            call.distinct,
            call.ignores_nulls,
        );
        Ok(AggregateSyntax {
            arguments,
            distinct,
            filter,
            ignores_nulls,
            order,
        })
    }

    /// `grouping(key)` or `grouping_id(keys)`. Its meaning is filled in once the grouping sets are
    /// known.
    pub(super) fn grouping_marker(
        &mut self,
        name: &str,
        args: Vec<Expr>,
        place: &mut ExpressionContext<'_, 'a>,
    ) -> Result<Expr> {
        let is_id = name == "grouping_id";
        check_arity(
            name,
            &if is_id { 0..=usize::MAX } else { 1..=1 },
            args.len(),
        )?;
        let text = format!("{name}({})", Naming::for_names(self.dialect).exprs(&args));
        let column = self.new_column(
            &text,
            if is_id || !self.dialect.is_spark() {
                DataType::BigInt
            } else {
                DataType::TinyInt
            },
        );
        place.for_aggregates()?.markers.push((column.clone(), args));
        Ok(column.expr())
    }

    /// The expression of each key in GROUP BY, in the order written.
    pub(super) fn group_keys(
        &mut self,
        select: &'a Select,
        items: &[Named],
        scope: &NameScope,
        collected: &Collected,
    ) -> Result<Vec<Expr>> {
        let is_aggregated = |expr: &Expr| {
            expr.columns()
                .any(|column| collected.calls.iter().any(|call| call.column == *column))
        };
        let later_columns = collected.later_columns();
        let is_after_grouping = |expr: &Expr| {
            is_aggregated(expr) || expr.columns().any(|column| later_columns.contains(column))
        };
        if let ([only], None) = (select.group_by.as_slice(), &select.grouping_sets)
            && self.is_keyword_all(only, items, scope)
        {
            let exprs = || items.iter().map(|item| &item.expr);
            let keys: Vec<Expr> = exprs()
                .filter(|expr| !is_after_grouping(expr))
                .cloned()
                .collect();
            let is_of_input =
                |column: &Attribute| scope.entries.iter().any(|entry| entry.column == *column);
            if keys.is_empty() && exprs().flat_map(Expr::columns).any(is_of_input) {
                let message = "GROUP BY ALL finds no key, since every item holds an aggregate. \
                               List the keys.";
                return Err(Class::UnresolvedAllInGroupBy.at(only.span, message));
            }
            return Ok(self.with_one_spelling(keys));
        }
        let spark = self.dialect.is_spark();
        let window: Vec<Expr> = self
            .group_window
            .iter()
            .flat_map(|it| &it.columns)
            .map(Attribute::expr)
            .collect();
        let key = |key: &'a ast::ParsedExpr| {
            let (expr, class) = match by_position(key, items, Class::GroupByPosOutOfRange)
                .filter(|_| spark)
            {
                Some(item) => (item?, Class::GroupByPosAggregate),
                None => {
                    let aliases = if spark {
                        Aliases::Last(items)
                    } else {
                        Aliases::None
                    };
                    (
                        self.expr(
                            key,
                            &mut ExpressionContext {
                                aliases,
                                ..ExpressionContext::row(scope, Class::GroupByAggregate, "GROUP BY")
                            },
                        )?,
                        Class::GroupByAggregate,
                    )
                }
            };
            if is_after_grouping(&expr) {
                return Err(class.at(
                    key.span,
                    "This names an aggregate or a value computed after grouping, which cannot be \
                     a key.",
                ));
            }
            Ok(expr)
        };
        let plain = select
            .group_by
            .iter()
            .filter(|key| window.is_empty() || window_key(key).is_none());
        let keys = plain
            .map(key)
            .chain(window.iter().cloned().map(Ok))
            .collect::<Result<_>>()?;
        Ok(self.with_one_spelling(keys))
    }

    /// Writes a key that means the same as an earlier one just as that one is written.
    fn with_one_spelling(&self, mut keys: Vec<Expr>) -> Vec<Expr> {
        for position in 1..keys.len() {
            if let Some(same) = same_key(self.dialect, &keys[position], &keys[..position]) {
                keys[position] = same;
            }
        }
        keys
    }

    /// Computes the keys that are expressions, so that the aggregate groups by plain columns.
    pub(super) fn grouping(
        &mut self,
        input: &Rc<Plan>,
        written: &[Expr],
        select: &Select,
        collected: &Collected,
    ) -> Result<ResolvedGrouping> {
        let mut keys: Vec<Named> = Vec::new();
        for expr in written {
            if keys.iter().all(|earlier| earlier.expr != *expr) {
                let name = Naming::plain(self.dialect).bare(expr);
                keys.push(self.column_for(&name, expr.clone()));
            }
        }
        let computed: Vec<Named> = keys
            .iter()
            .filter(|key| !key.is_passthrough())
            .cloned()
            .collect();
        let input = match computed.is_empty() {
            true => input.clone(),
            false => input.adding(computed),
        };
        match &select.grouping_sets {
            Some(sets) => {
                let has = |set: &Vec<usize>| {
                    keys.iter()
                        .map(|key| set.iter().any(|&position| written[position] == key.expr))
                        .collect()
                };
                // Spark moves the keys to the end, which takes a projection.
                let others = input
                    .output
                    .iter()
                    .filter(|column| keys.iter().all(|key| key.column != **column));
                let ordered: Vec<Attribute> = others.cloned().chain(columns_of(&keys)).collect();
                let input = if self.dialect.is_spark() {
                    input.keeping(&ordered)
                } else {
                    input.clone()
                };
                self.expand(
                    &input,
                    &keys,
                    &sets.iter().map(has).collect::<Vec<_>>(),
                    collected,
                )
            }
            None if collected.markers.is_empty() => Ok(ResolvedGrouping {
                input,
                columns: columns_of(&keys),
                keys,
                markers: Vec::new(),
            }),
            None => Err(Class::UnsupportedGroupingExpression
                .error("`grouping` needs ROLLUP, CUBE or GROUPING SETS.")),
        }
    }

    /// Copies each row once for each set, with NULL for the keys that the set leaves out. `sets`
    /// says which it has.
    fn expand(
        &mut self,
        input: &Rc<Plan>,
        keys: &[Named],
        sets: &[Vec<bool>],
        collected: &Collected,
    ) -> Result<ResolvedGrouping> {
        GROUPING_KEYS.check(keys.len() as u64)?;
        let number = |value: i64| Expr::literal(Value::Int(value), DataType::BigInt);
        let left_out = |set: &[bool], asked: &[usize]| {
            asked
                .iter()
                .fold(0, |bits, &key| 2 * bits + i64::from(!set[key]))
        };
        let all: Vec<usize> = (0..keys.len()).collect();
        let keys_in_sets: Vec<Named> = keys
            .iter()
            .map(|key| self.named(&key.column.name, key.expr.clone()))
            .collect();
        let id = self.new_column("spark_grouping_id", DataType::BigInt);
        // A set that is given twice is grouped twice.
        let has_repeats = (1..sets.len()).any(|set| sets[..set].contains(&sets[set]));
        let position = has_repeats.then(|| self.new_column("_gen_grouping_pos", DataType::BigInt));
        let columns: Vec<Attribute> = columns_of(&keys_in_sets)
            .into_iter()
            .chain([id.clone()])
            .chain(position)
            .collect();

        let copy = |(position, set): (i64, &Vec<bool>)| -> Vec<Expr> {
            let key = |(key, &has): (&Named, &bool)| {
                if has {
                    key.column.expr()
                } else {
                    Expr::literal(Value::Null, key.column.data_type)
                }
            };
            let tags = [number(left_out(set, &all))]
                .into_iter()
                .chain(has_repeats.then(|| number(position)));
            input
                .output
                .iter()
                .map(Attribute::expr)
                .chain(keys.iter().zip(set).map(key))
                .chain(tags)
                .collect()
        };
        let expand = Node::Expand((0..).zip(sets).map(copy).collect());
        let expanded = Plan::with_output(
            expand,
            vec![input.clone()],
            [&input.output[..], &columns].concat(),
        );

        let marker = |(column, args): &(Attribute, Vec<Expr>)| {
            let not_a_key = || {
                Class::GroupingColumnMismatch.error("`grouping` takes only the keys of GROUP BY.")
            };
            let asked = args
                .iter()
                .map(|arg| {
                    keys.iter()
                        .position(|key| {
                            key.expr == *arg
                                || (self.dialect.is_spark() && key.expr.means_the_same(arg))
                        })
                        .ok_or_else(not_a_key)
                })
                .collect::<Result<Vec<_>>>()?;
            let arm = |set: &Vec<bool>| {
                let bits = left_out(set, if asked.is_empty() { &all } else { &asked });
                [
                    Expr::predicate(ExprOp::In, vec![id.expr(), number(left_out(set, &all))]),
                    Expr::literal(Value::Int(bits), column.data_type),
                ]
            };
            Ok(Named {
                expr: typing::case(self.dialect, sets.iter().flat_map(arm).collect())?,
                column: column.clone(),
            })
        };
        Ok(ResolvedGrouping {
            markers: collected
                .markers
                .iter()
                .map(marker)
                .collect::<Result<_>>()?,
            input: expanded,
            keys: keys_in_sets,
            columns,
        })
    }
}
