//! One SELECT, clause by clause in the order in which they apply: FROM, WHERE, GROUP BY, HAVING,
//! windows, DISTINCT and ORDER BY.
//!
//! HAVING and ORDER BY can use things that the SELECT list leaves out. Those are computed as extra
//! columns, which a last projection drops.

use std::rc::Rc;

use super::Analyzer;
use super::aggregate::spelt_as_keys;
use super::arrangement::Arrangement;
use super::expression::{Aliases, Collected, ExpressionContext};
use super::scope::NameScope;
use super::time_windows::window_key;
use crate::base::error::{Class, Result};
use crate::base::limits;
use crate::data::{DataType, Value};
use crate::expr::{Attribute, Expr, ExprOp, Named, Naming, columns_of, typing};
use crate::plan::window::WindowCalls;
use crate::plan::{Aggregate, Node, Plan, SortKey, in_terms_of};
use crate::sql::ast::{self, ExprKind, Select, SelectItem};

type Resolve<'r, 'a> =
    dyn FnMut(&mut Analyzer<'a>, &'a ast::ParsedExpr, &[Named]) -> Result<Expr> + 'r;

/// The clauses after GROUP BY, at first in terms of the input's columns and of what was collected
/// from them.
struct Clauses {
    items: Vec<Named>,
    having: Option<Expr>,
    qualify: Option<Expr>,
    order: Vec<SortKey>,
    collected: Collected,
}

impl<'a> Analyzer<'a> {
    pub(super) fn select(
        &mut self,
        select: &'a Select,
        arrangement: Arrangement<'a>,
    ) -> Result<Rc<Plan>> {
        let (from, scope) = match &select.from {
            Some(table) => self.first_table(table)?,
            None => (
                Plan::with_output(Node::OneRow, Vec::new(), Vec::new()),
                NameScope::default(),
            ),
        };
        let scope = NameScope {
            outer: self.outer.clone(),
            ..scope
        };
        let mut plan = self.hint_joins(
            from.clone(),
            if self.dialect.is_spark() {
                &select.hints
            } else {
                &[]
            },
        )?;
        if let Some(filter) = &select.filter {
            plan = plan.filtered(vec![self.condition(filter, &scope, "WHERE")?]);
        }

        let window = self.group_window(select, &scope)?;
        plan = window.iter().fold(plan, |plan, window| {
            let key = select.group_by.iter().find(|key| window_key(key).is_some());
            key.into_iter()
                .fold(plan.then(Node::Windows(window.clone())), |plan, key| {
                    plan.at(key.span)
                })
        });
        let around = std::mem::replace(&mut self.group_window, window);
        let plan = self.after_where(plan, &scope, select, arrangement);
        self.group_window = around;
        let plan = plan?;
        if !self.dialect.is_spark() {
            self.hint_state(&from, &plan, &select.hints)?;
        }
        Ok(plan)
    }

    fn after_where(
        &mut self,
        mut plan: Rc<Plan>,
        scope: &NameScope,
        select: &'a Select,
        arrangement: Arrangement<'a>,
    ) -> Result<Rc<Plan>> {
        let mut collected = Collected::default();
        let items = self.items(select, scope, &mut collected)?;
        let keys = self.group_keys(select, &items, scope, &collected)?;
        let having = select
            .having
            .as_ref()
            .map(|having| self.having(having, &items, &keys, scope, &mut collected))
            .transpose()?;
        let qualify = select.qualify.as_ref().map(|test| {
            let test = self.expr(
                test,
                &mut ExpressionContext::of_select(
                    scope,
                    Aliases::Last(&items),
                    select,
                    &mut collected,
                ),
            )?;
            typing::boolean(self.dialect, "QUALIFY", test)
        });
        let qualify = qualify.transpose()?;
        let window_calls = |collected: &Collected| {
            collected
                .windows
                .iter()
                .flat_map(WindowCalls::columns)
                .count()
        };
        let calls_before = window_calls(&collected);
        let order = self.arrangement_keys(
            arrangement,
            &items,
            select.distinct,
            &mut ExpressionContext::of_select(
                scope,
                Aliases::First(&items),
                select,
                &mut collected,
            ),
        )?;
        if self.dialect.is_spark() && window_calls(&collected) > calls_before {
            let message = "ORDER BY cannot hold a window function. Give it a name in the SELECT, \
                           and sort by that.";
            return Err(Class::UnsupportedExprForOperator.error(message));
        }
        let (visible, mut clauses) = (
            columns_of(&items),
            Clauses {
                items,
                having,
                qualify,
                order,
                collected,
            },
        );

        let is_grouped = !keys.is_empty()
            || select.grouping_sets.is_some()
            || !clauses.collected.calls.is_empty()
            || !clauses.collected.markers.is_empty()
            || clauses.having.is_some();
        let aggregate = is_grouped
            .then(|| self.group(&mut plan, &keys, select, &mut clauses))
            .transpose()?;
        let (plan, order) = self.compute(&plan, aggregate, clauses)?;
        let hidden = order.iter().find_map(|key| {
            Some((
                key.expr.columns().find(|it| !visible.contains(it))?,
                key.expr.span,
            ))
        });
        if let Some((extra, span)) = hidden.filter(|_| select.distinct) {
            let message = format!(
                "With DISTINCT, ORDER BY can use only selected columns, and `{}` is not one.",
                extra.name
            );
            return Err(Class::UnresolvedColumn.error(message).with_span(span));
        }
        let plan = if select.distinct {
            plan.keeping(&visible).distinct()
        } else {
            plan
        };
        Ok(arrangement
            .apply(self.hint_output(plan, &select.hints)?, order)
            .keeping(&visible))
    }

    /// Rewrites the clauses to read only what a group has one value of, and gives the aggregate
    /// that computes that.
    fn group(
        &mut self,
        plan: &mut Rc<Plan>,
        keys: &[Expr],
        select: &Select,
        clauses: &mut Clauses,
    ) -> Result<Aggregate> {
        let Clauses {
            items,
            having,
            qualify,
            order,
            collected,
        } = clauses;
        let grouping = self.grouping(plan, keys, select, collected)?;
        let computed: Vec<Attribute> = grouping
            .columns
            .iter()
            .chain(collected.calls.iter().map(|named| &named.column))
            .cloned()
            .collect();
        let is_stray =
            |column: &&Attribute| plan.output.contains(column) && !computed.contains(column);

        let selected = items.len();
        let exprs = items
            .iter_mut()
            .map(|item| &mut item.expr)
            .chain(having)
            .chain(order.iter_mut().map(|key| &mut key.expr));
        let exprs = exprs
            .chain(qualify)
            .enumerate()
            .map(|(at, expr)| (at < selected, false, expr));
        let of_windows = collected
            .windows
            .iter_mut()
            .flat_map(WindowCalls::exprs_mut)
            .map(|expr| (true, true, expr));
        for (is_selected, is_of_window, expr) in exprs.chain(of_windows) {
            let respelt = spelt_as_keys(self.dialect, expr, keys);
            // In Spark, even a constant key is NULL in the sets that leave it out. The offset of a
            // frame is no such key.
            let replaces_constants = self.dialect.is_spark()
                && select.grouping_sets.is_some()
                && (!is_of_window || expr.is_constant());
            let over_keys = if replaces_constants {
                respelt.rewrite(&mut |part| {
                    Some(
                        grouping
                            .keys
                            .iter()
                            .find(|key| key.expr == *part)?
                            .column
                            .expr(),
                    )
                })
            } else {
                in_terms_of(&respelt, &grouping.keys)
            };
            *expr = Expr {
                span: expr.span,
                ..over_keys.inline(&grouping.markers)
            };
            if let Some((column, span)) = expr
                .nodes()
                .find_map(|node| Some((node.as_column().filter(is_stray)?, node.span)))
            {
                let class = match keys {
                    _ if !is_selected => Class::UnresolvedColumn,
                    [] => Class::MissingGroupBy,
                    _ => Class::MissingAggregation,
                };
                let message = format!(
                    "`{}` can differ within a group. Add it to GROUP BY, or put it in an \
                     aggregate.",
                    column.name
                );
                return Err(class.error(message).with_span(span));
            }
            if is_selected {
                self.refuse_value_for_each_row(
                    expr,
                    Class::ScalarSubqueryIsInGroupByOrAggregateFunction,
                    "a grouped SELECT",
                )?;
            }
        }
        *plan = grouping.input;
        Ok(Aggregate {
            keys: grouping.columns,
            calls: collected.calls.clone(),
            results: computed.iter().map(Named::same).collect(),
        })
    }

    /// The plan that gives the items, and the sort keys in terms of its output.
    fn compute(
        &mut self,
        input: &Rc<Plan>,
        aggregate: Option<Aggregate>,
        clauses: Clauses,
    ) -> Result<(Rc<Plan>, Vec<SortKey>)> {
        let Clauses {
            mut items,
            having,
            mut qualify,
            mut order,
            collected: Collected { mut windows, .. },
        } = clauses;
        for key in &mut order {
            key.expr = Expr {
                span: key.expr.span,
                ..over_items(&key.expr, &mut items)
            };
            self.refuse_value_for_each_row(
                &key.expr,
                Class::UnsupportedSubqueryExpressionCategory,
                "ORDER BY",
            )?;
        }
        if having
            .as_ref()
            .is_some_and(|test| reads_window(test, &windows))
        {
            let message = "HAVING cannot use a window function, which is computed after it.";
            return Err(Class::WindowFunctionNotAllowedInClause.error(message));
        }
        if self.dialect.is_spark() {
            name_windows(&mut windows, &mut items, &mut qualify);
        }
        let of_windows: Vec<Attribute> = windows.iter().flat_map(WindowCalls::columns).collect();
        let is_late = |expr: &Expr| expr.columns().any(|column| of_windows.contains(column));
        // As in Spark, all that needs no window is computed first, by the aggregate if there is
        // one.
        let mut early: Vec<Named> = items
            .iter()
            .filter(|item| !is_late(&item.expr))
            .cloned()
            .collect();
        for item in &mut items {
            if !is_late(&item.expr) {
                *item = Named::same(&item.column);
            }
        }
        let operands = self.window_operands(&mut windows);
        early.extend(
            operands
                .into_iter()
                .filter(|operand| !early.contains(operand))
                .collect::<Vec<_>>(),
        );
        let late = items
            .iter_mut()
            .map(|item| &mut item.expr)
            .chain(&mut qualify)
            .filter(|expr| is_late(expr));
        for column in late.flat_map(|expr| expr.columns().cloned().collect::<Vec<_>>()) {
            let is_missing =
                !of_windows.contains(&column) && early.iter().all(|item| item.column != column);
            early.extend(is_missing.then(|| Named::same(&column)));
        }
        let having = having.map(|having| over_items(&having, &mut early));
        qualify = qualify.map(|test| {
            if is_late(&test) {
                test
            } else {
                over_items(&test, &mut early)
            }
        });

        let mut plan = match aggregate {
            Some(aggregate) => input.then(Node::Aggregate(Aggregate {
                results: early,
                ..aggregate
            })),
            None => input.then(Node::Project(early)),
        };
        plan = plan.filtered(having.into_iter().collect());
        if windows.len() > 1 && !self.dialect.is_spark() {
            return Err(Class::WeirInvalidQuery
                .error("On a stream, every OVER of one SELECT has to be the same window."));
        }
        if !windows.is_empty() {
            let placed = |plan: Rc<Plan>, window: WindowCalls| {
                let span = window
                    .order
                    .first()
                    .map(|key| &key.expr)
                    .or(window.partition.first())
                    .and_then(|key| key.span);
                span.into_iter()
                    .fold(plan.then(Node::Window(window)), Plan::at)
            };
            plan = windows.into_iter().fold(plan, placed);
            plan = plan
                .filtered(qualify.into_iter().collect())
                .then(Node::Project(items));
        } else if let Some(test) = qualify {
            let error = Class::QualifyRequiresWindowFunction
                .error("QUALIFY needs a window function, in itself or in the SELECT.");
            return Err(error.with_span(test.span));
        }
        Ok((plan, order))
    }

    fn having(
        &mut self,
        syntax: &'a ast::ParsedExpr,
        items: &[Named],
        keys: &[Expr],
        scope: &NameScope,
        collected: &mut Collected,
    ) -> Result<Expr> {
        let mut resolve = |this: &mut Self, aliases: Aliases<'_>| {
            let place = &mut ExpressionContext {
                scope,
                aliases,
                no_aggregates: None,
                windows: None,
                collected: Some(&mut *collected),
            };
            typing::boolean(this.dialect, "HAVING", this.expr(syntax, place)?)
        };
        if !self.dialect.is_spark() {
            return resolve(self, Aliases::None);
        }
        // In `SUM(n) AS n ... HAVING n > 1` a name means the table's column if a group has one
        // value of that.
        let test = resolve(self, Aliases::Last(items))?;
        let outside_keys = spelt_as_keys(self.dialect, &test, keys).rewrite(&mut |part| {
            keys.contains(part)
                .then(|| Expr::literal(Value::Null, part.data_type))
        });
        let is_stray =
            |column: &Attribute| scope.entries.iter().any(|entry| entry.column == *column);
        if outside_keys.columns().any(is_stray) {
            resolve(self, Aliases::First(items))
        } else {
            Ok(test)
        }
    }

    fn items(
        &mut self,
        select: &'a Select,
        scope: &NameScope,
        collected: &mut Collected,
    ) -> Result<Vec<Named>> {
        self.item_list(&select.items, scope, &mut |this, written, earlier| {
            let aliases = if this.dialect.is_spark() {
                Aliases::Last(earlier)
            } else {
                Aliases::None
            };
            this.expr(
                written,
                &mut ExpressionContext::of_select(scope, aliases, select, collected),
            )
        })
    }

    /// Expands stars and names the columns. `resolve` gets each expression, and the items before
    /// it.
    pub(super) fn item_list(
        &mut self,
        list: &'a [SelectItem],
        scope: &NameScope,
        resolve: &mut Resolve<'_, 'a>,
    ) -> Result<Vec<Named>> {
        let mut items: Vec<Named> = Vec::new();
        for item in list {
            match item {
                SelectItem::Star {
                    table,
                    except,
                    span,
                } => {
                    let before = items.len();
                    let here = |column: &Attribute| Named {
                        expr: Expr {
                            span: Some(*span),
                            ..column.expr()
                        },
                        column: column.clone(),
                    };
                    items.extend(
                        scope
                            .star_except(self.dialect, table.as_ref(), except)?
                            .iter()
                            .map(here),
                    );
                    if items.len() == before {
                        return Err(Class::CannotResolveStarExpand
                            .at(*span, "There is no table here for `*` to expand."));
                    }
                }
                SelectItem::Expr {
                    expr: written,
                    alias,
                } => {
                    let expr = resolve(self, written, &items)?;
                    let own = expr.as_column().filter(|column| {
                        scope.entries.iter().any(|entry| entry.column == **column)
                    });
                    items.push(match (alias, &written.kind, own) {
                        (None, ExprKind::Column { name, .. }, Some(column)) => Named {
                            column: Attribute {
                                name: name.text.as_str().into(),
                                ..column.clone()
                            },
                            expr,
                        },
                        (Some(name), ..) | (None, ExprKind::Column { name, .. }, None) => {
                            self.named(&name.text, expr)
                        }
                        (None, ..) => {
                            self.named(&self.generated_name(&expr, scope, items.len()), expr)
                        }
                    });
                }
            }
            limits::COLUMNS.check(items.len() as u64)?;
        }
        if !self.dialect.is_spark() {
            number_namesakes(&mut items);
        }
        Ok(items)
    }

    fn generated_name(&self, expr: &Expr, scope: &NameScope, position: usize) -> String {
        match (&expr.op, expr.args.as_slice()) {
            _ if !self.dialect.is_spark() => format!("EXPR${position}"),
            (ExprOp::Cast(_), [operand])
                if let Some(column) = operand.as_column()
                    && scope.entries.iter().any(|entry| entry.column == *column) =>
            {
                column.name.to_string()
            }
            _ => Naming::for_names(self.dialect).expr(expr),
        }
    }
}

/// Flink calls a second `id` `id0`, and a third `id1`.
pub(super) fn number_namesakes(items: &mut [Named]) {
    let mut taken = std::collections::BTreeSet::new();
    for Named { column, .. } in items {
        let candidates = [column.name.clone()]
            .into_iter()
            .chain((0..).map(|number: u32| format!("{}{number}", column.name).into()));
        let free = { candidates }
            .find(|name: &Rc<str>| !taken.contains(name))
            .expect("there are more numbers than columns");
        taken.insert(free.clone());
        column.name = free;
    }
}

pub(super) fn reads_window(expr: &Expr, windows: &[WindowCalls]) -> bool {
    windows
        .iter()
        .flat_map(WindowCalls::columns)
        .any(|column| expr.columns().any(|read| *read == column))
}

/// A window function that is a whole item gives that item's column itself, so no projection has to
/// rename it.
fn name_windows(windows: &mut [WindowCalls], items: &mut [Named], qualify: &mut Option<Expr>) {
    for call in windows.iter_mut().flat_map(|window| &mut window.calls) {
        let Some(item) = items
            .iter()
            .find(|item| item.expr.as_column() == Some(&call.column))
        else {
            continue;
        };
        let column = std::mem::replace(&mut call.column, item.column.clone());
        let renaming = [Named {
            expr: call.column.expr(),
            column,
        }];
        for expr in items
            .iter_mut()
            .map(|item| &mut item.expr)
            .chain(qualify.as_mut())
        {
            *expr = Expr {
                span: expr.span,
                ..expr.inline(&renaming)
            };
        }
    }
}

/// The item that `GROUP BY 2` or `ORDER BY 2` means. `None` if `syntax` is not a position.
pub fn by_position(
    syntax: &ast::ParsedExpr,
    items: &[Named],
    out_of_range: Class,
) -> Option<Result<Expr>> {
    let ExprKind::Literal(Value::Int(position), DataType::Int) = syntax.kind else {
        return None;
    };
    let item = usize::try_from(position - 1)
        .ok()
        .and_then(|index| items.get(index));
    let message = format!(
        "There is no column {position}: the SELECT has {}.",
        items.len()
    );
    Some(
        item.map(|item| item.expr.clone())
            .ok_or_else(|| out_of_range.at(syntax.span, message)),
    )
}

/// Rewrites an expression to read the output of `items`, adding to them the columns that it still
/// needs.
fn over_items(expr: &Expr, items: &mut Vec<Named>) -> Expr {
    let rewritten = in_terms_of(expr, items);
    for column in rewritten.columns() {
        if items.iter().all(|item| item.column != *column) {
            items.push(Named::same(column));
        }
    }
    rewritten
}
