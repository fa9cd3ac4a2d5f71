//! Turns a subquery into a join with the rows of the query around it, so that it runs once and not
//! once a row.
//!
//! A value becomes a left join. An EXISTS or an IN that decides a row's fate alone becomes a semi
//! or an anti join, and any other an existence join, which adds the answer as a column.

use std::rc::Rc;

use super::attach_hints::hint_of;
use super::{RewriteReason, Rule, RuleContext, foldable};
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::data::{DataType, Value};
use crate::expr::{Attribute, Comparison, Evaluator, Expr, ExprOp, Named, SubqueryKind, typing};
use crate::plan::{Join, JoinKind, Node, Plan};

pub const LATERAL: Rule = Rule::required("RewriteLateralSubquery", |plan, context| {
    let Node::Join(
        join @ Join {
            is_lateral: true, ..
        },
    ) = &plan.node
    else {
        return None;
    };
    let pulled = context.decorrelate(&plan.inputs[1], plan.input(), false);
    let (right, correlated) = context.succeed(pulled)?;
    let condition = Expr::conjunction(
        correlated
            .into_iter()
            .chain(join.condition.clone())
            .collect(),
    );
    context.because(RewriteReason::SubqueryJoined {
        kind: join.kind,
        source: right.describe_sources(),
        condition: condition.clone(),
    });
    let node = Node::Join(Join {
        condition,
        is_lateral: false,
        ..join.clone()
    });
    Some(
        plan.rebuilt(node, vec![plan.input().clone(), right])
            .keeping(&plan.output),
    )
});

pub const VALUES: Rule = Rule::required("RewriteCorrelatedScalarSubquery", |plan, context| {
    let is_spark = context.dialect.is_spark();
    let is_wanted = |expr: &Expr| {
        matches!(expr.op, ExprOp::Subquery(_, SubqueryKind::Value))
            && (expr.needs_join() || !is_spark)
    };
    let rewritten = context.attach_all(plan, &is_wanted);
    context.succeed(rewritten)?
});

pub const TESTS: Rule = Rule::required("RewritePredicateSubquery", |plan, context| {
    let rewritten = match &plan.node {
        Node::Filter(condition) if condition.has_part_that_needs_join() => {
            context.filter_by(plan.input(), condition).map(Some)
        }
        _ => context.attach_all(plan, &is_test),
    };
    context.succeed(rewritten)?
});

/// The subquery of `NOT IN`. That is not simply the opposite of the join for IN.
fn not_in(expr: &Expr) -> Option<&Expr> {
    expr.args.first().filter(|negated| {
        expr.op == ExprOp::Not && matches!(negated.op, ExprOp::Subquery(_, SubqueryKind::In))
    })
}

fn is_test(expr: &Expr) -> bool {
    expr.needs_join() || not_in(expr).is_some()
}

/// Whether `node` does the same if `test` is NULL as if it is false: if it keeps rows by a
/// condition in which only AND and OR stand above the test.
fn takes_unknown_for_false(node: &Node, test: &Expr) -> bool {
    fn only_under_and_or(condition: &Expr, test: &Expr) -> bool {
        match condition.op {
            ExprOp::And | ExprOp::Or => condition
                .args
                .iter()
                .all(|part| only_under_and_or(part, test)),
            _ => condition == test || condition.nodes().all(|part| part != test),
        }
    }
    matches!(node, Node::Filter(_) | Node::Join(_))
        && node.exprs().iter().all(|it| only_under_and_or(it, test))
}

/// What the subquery gives a row that has no share of it, if it is an aggregate that gives a value
/// even then.
fn value_over_nothing(plan: &Plan, context: &RuleContext) -> Option<Vec<Named>> {
    let (items, below) = match &plan.node {
        _ if !plan.own_free_columns().is_empty() => return None,
        Node::Aggregate(aggregate) if aggregate.keys.is_empty() => (
            &aggregate.results,
            aggregate.calls_over_nothing(context.dialect).ok()?,
        ),
        Node::Project(items) => (items, value_over_nothing(plan.input(), context)?),
        Node::Alias(_) => return value_over_nothing(plan.input(), context),
        _ => return None,
    };
    Some(
        items
            .iter()
            .map(|item| Named {
                expr: item.expr.inline(&below),
                column: item.column.clone(),
            })
            .collect(),
    )
}

impl RuleContext {
    /// Keeps the rows of `input` that meet `condition`.
    fn filter_by(&mut self, input: &Rc<Plan>, condition: &Expr) -> Result<Rc<Plan>> {
        let (tests, plain): (Vec<Expr>, Vec<Expr>) = condition
            .conjuncts()
            .into_iter()
            .partition(Expr::has_part_that_needs_join);
        let outer = input.filtered(plain);
        tests.into_iter().try_fold(outer.clone(), |rows, test| {
            let (kind, tested) = if test.op == ExprOp::Not {
                (JoinKind::LeftAnti, &test.args[0])
            } else {
                (JoinKind::LeftSemi, &test)
            };
            if tested.needs_join() && !tested.args.iter().any(Expr::has_part_that_needs_join) {
                return self.join(
                    &rows,
                    &outer,
                    tested,
                    Join::new(kind, None),
                    kind == JoinKind::LeftAnti,
                );
            }
            let filter = rows.filtered(vec![test]);
            Ok(self.attach_all(&filter, &is_test)?.unwrap_or(filter))
        })
    }

    /// The node with each wanted subquery joined to its input. `None` if it has none.
    fn attach_all(
        &mut self,
        plan: &Rc<Plan>,
        is_wanted: &dyn Fn(&Expr) -> bool,
    ) -> Result<Option<Rc<Plan>>> {
        let has_one = |expr: &Expr| expr.nodes().any(is_wanted);
        // Those inside the values before an IN come first.
        let is_next =
            |expr: &Expr| is_wanted(expr) && !not_in(expr).unwrap_or(expr).args.iter().any(has_one);
        if let Node::Aggregate(aggregate) = &plan.node
            && aggregate.results.iter().any(|item| has_one(&item.expr))
        {
            return self.attach_all(&plan.with_results_apart(aggregate), is_wanted);
        }
        let (mut node, mut inputs, mut attached) = (plan.node.clone(), plan.inputs.clone(), 0);
        while let Some(next) = node
            .exprs()
            .iter()
            .flat_map(Expr::nodes)
            .find(|expr| is_next(expr))
            .cloned()
        {
            let Some(side) = inputs
                .iter()
                .position(|input| next.reads_only(&input.output))
            else {
                return self
                    .attach_above_join(plan, is_wanted)
                    .map_err(|error| error.with_span(next.span));
            };
            let outer = if next.reads_only(&plan.inputs[side].output) {
                &plan.inputs[side]
            } else {
                &inputs[side]
            };
            let (joined, answer) = match not_in(&next).unwrap_or(&next).op {
                ExprOp::Subquery(_, SubqueryKind::In) if self.dialect.is_spark() => self
                    .attach_in(
                        &inputs[side],
                        outer,
                        &next,
                        matches!(plan.node, Node::Join(_)),
                    )?,
                ExprOp::Subquery(_, SubqueryKind::In) if !takes_unknown_for_false(&node, &next) => {
                    self.attach_three_valued(&inputs[side], outer, &next)?
                }
                _ => self.attach(&inputs[side], outer, &next)?,
            };
            node = node.map_exprs(&mut |expr| {
                expr.rewrite(&mut |part| (*part == next).then(|| answer.clone()))
            });
            (inputs[side], attached) = (joined, attached + 1);
        }
        Ok((attached > 0).then(|| plan.rebuilt(node, inputs).keeping(&plan.output)))
    }

    /// A subquery that reads both sides of a join can be tested only after it.
    fn attach_above_join(
        &mut self,
        plan: &Plan,
        is_wanted: &dyn Fn(&Expr) -> bool,
    ) -> Result<Option<Rc<Plan>>> {
        let refusal = || {
            Error::unsupported(
                "a subquery that reads both sides of an outer join, or rows further out",
            )
        };
        let Node::Join(
            join @ Join {
                condition: Some(condition),
                ..
            },
        ) = &plan.node
        else {
            return Err(refusal());
        };
        let (late, early): (Vec<Expr>, Vec<Expr>) = condition
            .conjuncts()
            .into_iter()
            .partition(|part| part.nodes().any(is_wanted));
        let joined = plan.rebuilt(
            Node::Join(Join {
                condition: Expr::conjunction(early),
                ..join.clone()
            }),
            plan.inputs.clone(),
        );
        if join.kind.is_inner() {
            self.attach_all(&joined.filtered(late), is_wanted)
        } else {
            Err(refusal())
        }
    }

    /// Like [`RuleContext::attach`], for Spark's IN and NOT IN, which keep SQL's three-valued logic
    /// only in part.
    ///
    /// An existence join can say only true or false, so Spark takes an IN that is unknown for
    /// false. In the condition of a join it does so even under NOT. An IN can be NULL only where
    /// Spark needs no existence join: if its value is the constant NULL, or if it stands in the
    /// condition of a join and reads neither side.
    fn attach_in(
        &mut self,
        rows: &Rc<Plan>,
        outer: &Rc<Plan>,
        expr: &Expr,
        is_in_join: bool,
    ) -> Result<(Rc<Plan>, Expr)> {
        let test = not_in(expr).unwrap_or(expr);
        let ExprOp::Subquery(id, _) = test.op else {
            unreachable!("only subqueries are attached")
        };
        let values =
            &test.args[..test.args.len() - self.subqueries[id.0 as usize].parameters.len()];
        let constant = |value: &Expr| foldable::value(self.dialect, value, rows);
        let is_of_null = matches!(values, [only] if constant(only) == Some(Value::Null));
        let reads_no_side =
            values.len() == test.args.len() && values.iter().all(|value| constant(value).is_some());
        if !is_in_join && !is_of_null {
            return self.attach(rows, outer, expr);
        }
        if is_of_null || reads_no_side {
            return self.attach_three_valued(rows, outer, expr);
        }
        let (joined, answer) = self.attach(rows, outer, test)?;
        Ok((
            joined,
            if expr.op == ExprOp::Not {
                expr.with_args(vec![answer])
            } else {
                answer
            },
        ))
    }

    /// Like [`RuleContext::attach`], for an IN or NOT IN with SQL's three answers. That takes two
    /// existence joins: one asks whether a comparison is true, and one whether all are false. If
    /// neither holds, the answer is NULL.
    fn attach_three_valued(
        &mut self,
        rows: &Rc<Plan>,
        outer: &Rc<Plan>,
        expr: &Expr,
    ) -> Result<(Rc<Plan>, Expr)> {
        let test = not_in(expr).unwrap_or(expr);
        let (joined, is_present) = self.attach(rows, outer, test)?;
        let (joined, is_absent) = self.attach(
            &joined,
            outer,
            &Expr::predicate(ExprOp::Not, vec![test.clone()]),
        )?;
        let truth = |value: bool| Expr::literal(Value::Bool(value), DataType::Boolean);
        let answer = Expr::predicate(
            ExprOp::Case,
            vec![is_present, truth(true), is_absent, truth(false)],
        );
        Ok((
            joined,
            if expr.op == ExprOp::Not {
                expr.with_args(vec![answer])
            } else {
                answer
            },
        ))
    }

    /// `rows` with further columns, and the expression over them that is the subquery's answer.
    fn attach(
        &mut self,
        rows: &Rc<Plan>,
        outer: &Rc<Plan>,
        expr: &Expr,
    ) -> Result<(Rc<Plan>, Expr)> {
        let subquery = not_in(expr).unwrap_or(expr);
        let ExprOp::Subquery(id, kind) = subquery.op else {
            unreachable!("only subqueries are attached")
        };
        if kind != SubqueryKind::Value {
            let mark = self.columns.make("exists", DataType::Boolean);
            let join = Join {
                mark: Some(mark.clone()),
                ..Join::new(JoinKind::Existence, None)
            };
            let answer = if expr.op == ExprOp::Not {
                expr.with_args(vec![mark.expr()])
            } else {
                mark.expr()
            };
            return Ok((
                self.join(rows, outer, subquery, join, expr.op == ExprOp::Not)?,
                answer,
            ));
        }
        let (_, inner) = self.subqueries[id.0 as usize].applied_to(&expr.args);
        let (value, fallback) = (inner.output[0].expr(), value_over_nothing(&inner, self));
        let (mut right, conditions) = self.decorrelate(&inner, outer, fallback.is_some())?;
        let has_one_row =
            fallback.is_some() || inner.most_rows(&|_| None).is_some_and(|most| most <= 1);
        let join = Join::new(
            if has_one_row {
                JoinKind::LeftOuter
            } else {
                JoinKind::LeftSingle
            },
            None,
        );

        // The COUNT bug: a row without a match would be padded with NULL, where counting nothing
        // gives 0.
        let is_null = |expr: &Expr| {
            expr.is_constant() && Evaluator::constant(self.dialect, expr) == Ok(Value::Null)
        };
        let answer = match fallback
            .map(|mut items| items.remove(0).expr)
            .filter(|expr| !is_null(expr))
        {
            Some(fallback) => {
                let matched = self.columns.named(
                    "alwaysTrue",
                    Expr::literal(Value::Bool(true), DataType::Boolean),
                );
                right = right.adding([matched.clone()]);
                typing::case(
                    self.dialect,
                    vec![
                        Expr::predicate(ExprOp::IsNull, vec![matched.column.expr()]),
                        fallback,
                        value,
                    ],
                )?
            }
            None => value,
        };
        Ok((
            self.joined(rows, join, (&inner, &right), conditions)?,
            answer,
        ))
    }

    /// The join for an EXISTS or an IN. NOT IN is true only if every comparison is false, so there
    /// an `unknown_matches`.
    fn join(
        &mut self,
        rows: &Rc<Plan>,
        outer: &Rc<Plan>,
        test: &Expr,
        join: Join,
        unknown_matches: bool,
    ) -> Result<Rc<Plan>> {
        let ExprOp::Subquery(id, _) = test.op else {
            unreachable!("only subqueries are joined")
        };
        let (values, inner) = self.subqueries[id.0 as usize].applied_to(&test.args);
        let (right, correlated) = self.decorrelate(&inner, outer, false)?;
        let nullable = [rows.nullable_columns(), right.nullable_columns()].concat();
        let compared = |(value, column): (&Expr, &Attribute)| {
            let equal = Expr::predicate(
                ExprOp::Compare(Comparison::Equal),
                vec![value.clone(), column.expr()],
            );
            match unknown_matches && equal.is_nullable(&|column| nullable.contains(column)) {
                true => Expr::predicate(
                    ExprOp::Or,
                    vec![equal.clone(), Expr::predicate(ExprOp::IsNull, vec![equal])],
                ),
                false => equal,
            }
        };
        self.joined(
            rows,
            join,
            (&inner, &right),
            values
                .iter()
                .zip(&inner.output)
                .map(compared)
                .chain(correlated)
                .collect(),
        )
    }

    /// `right` is the subquery `inner` after decorrelation.
    fn joined(
        &mut self,
        rows: &Rc<Plan>,
        join: Join,
        (inner, right): (&Plan, &Rc<Plan>),
        conditions: Vec<Expr>,
    ) -> Result<Rc<Plan>> {
        limits::OPERATORS.check((rows.nodes().count() + right.nodes().count()) as u64)?;
        let (hints, condition) = ([None, hint_of(inner)], Expr::conjunction(conditions));
        self.because(RewriteReason::SubqueryJoined {
            kind: join.kind,
            source: inner.describe_sources(),
            condition: condition.clone(),
        });
        let plan = Plan::new(
            Node::Join(Join {
                condition,
                hints,
                ..join
            }),
            vec![rows.clone(), self.optimized(right)],
        );
        Ok(inner.span.into_iter().fold(plan, Plan::at))
    }
}
