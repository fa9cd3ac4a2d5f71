//! Turns a subquery in an expression into a join with the rows around it, so that it runs once and
//! not once for each row. The rules `RewriteCorrelatedScalarSubquery` and
//! `RewritePredicateSubquery` are both made of these steps.
//!
//! | Subquery | Join | What takes its place in the expression |
//! |---|---|---|
//! | A scalar with at most one row | Left outer | The subquery's column |
//! | Any other scalar | Left single, which fails on a second match | The subquery's column |
//! | EXISTS or IN, as a whole conjunct of a filter | Left semi | Nothing: the join is the filter |
//! | NOT EXISTS or NOT IN, likewise | Left anti | Nothing |
//! | EXISTS or IN anywhere else | Existence | The Boolean column that the join adds |
//!
//! The hard part is NULL. `x NOT IN (1, NULL)` is never true, because `x` might be the unknown
//! value. So the join for NOT IN counts a comparison that is NULL as a match.

use std::rc::Rc;

use super::decorrelate::{Decorrelated, MissingGroups, decorrelate};
use super::foldable;
use super::reason::RewriteReason;
use super::rewriting::join_hint_of;
use super::rule::RuleContext;
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::data::{DataType, Dialect, Value};
use crate::expr::{Comparison, Expr, ExprOp, NamedExpr, SubqueryId, SubqueryKind, typing};
use crate::plan::exprs::{
    boolean, can_be_null, compare, constant_value, inline_into, is_null, not, replace,
};
use crate::plan::{Join, JoinKind, Node, Plan};

/// Says which subquery expressions a rule wants to turn into joins.
pub type IsWanted<'a> = &'a dyn Fn(&Expr) -> bool;

/// The left side of the next join.
#[derive(Clone, Copy)]
pub struct OuterRows<'a> {
    /// The rows with all the subqueries that have been joined to them so far.
    pub joined: &'a Rc<Plan>,
    /// A plan that has the outer columns too, if possible without those joins. A domain is computed
    /// from this one, so that it does not repeat them.
    pub domain_source: &'a Rc<Plan>,
}

/// The outer rows with one more subquery joined to them.
struct Attached {
    plan: Rc<Plan>,
    /// The expression over `plan` that takes the subquery's place.
    answer: Expr,
}

impl Attached {
    /// Negates the answer if the `original` expression, which it is to replace, is a NOT.
    fn negated_like(mut self, original: &Expr) -> Attached {
        if original.op == ExprOp::Not {
            self.answer = original.with_args(vec![self.answer]);
        }
        self
    }
}

/// The IN subquery, if `expr` is a NOT IN. That needs a join of its own kind, so the NOT and the
/// subquery are handled as one.
pub fn as_not_in(expr: &Expr) -> Option<&Expr> {
    let negated = expr.args.first()?;
    let is_in = matches!(negated.op, ExprOp::Subquery(_, SubqueryKind::In));
    (expr.op == ExprOp::Not && is_in).then_some(negated)
}

/// The subquery of an expression that is either a subquery or a NOT IN.
fn subquery_of(expr: &Expr) -> &Expr {
    as_not_in(expr).unwrap_or(expr)
}

fn id_of(subquery: &Expr) -> SubqueryId {
    match subquery.op {
        ExprOp::Subquery(id, _) => id,
        _ => unreachable!("only subqueries are joined"),
    }
}

/// Joins each wanted subquery in the node's expressions to the node's input, and has the node read
/// the answers there. Returns `None` if it has no such subquery.
pub fn attach_all(
    plan: &Rc<Plan>,
    is_wanted: IsWanted,
    context: &mut RuleContext,
) -> Result<Option<Rc<Plan>>> {
    // A subquery among an aggregate's results is joined to the groups, not to the input rows.
    if let Node::Aggregate(aggregate) = &plan.node
        && aggregate
            .results
            .iter()
            .any(|item| item.expr.nodes().any(is_wanted))
    {
        return attach_all(&plan.with_results_apart(aggregate), is_wanted, context);
    }

    let mut node = plan.node.clone();
    let mut inputs = plan.inputs.clone();
    let mut is_changed = false;
    while let Some(next) = next_subquery(&node, is_wanted) {
        let Some(side) = inputs
            .iter()
            .position(|input| next.reads_only(&input.output))
        else {
            return attach_above_join(plan, is_wanted, context)
                .map_err(|error| error.with_span(next.span));
        };
        let original = &plan.inputs[side];
        let joined = &inputs[side];
        let domain_source = if next.reads_only(&original.output) {
            original
        } else {
            joined
        };
        let attached = attach(
            OuterRows {
                joined,
                domain_source,
            },
            &next,
            &node,
            context,
        )?;
        node = node.map_exprs(&mut |expr| replace(expr, &next, &attached.answer));
        inputs[side] = attached.plan;
        is_changed = true;
    }
    Ok(is_changed.then(|| plan.rebuilt(node, inputs).keeping(&plan.output)))
}

/// The first wanted subquery with no other among its arguments: in `(SELECT ...) IN (SELECT ...)`,
/// the scalar has to be joined first.
fn next_subquery(node: &Node, is_wanted: IsWanted) -> Option<Expr> {
    let is_ready = |expr: &Expr| {
        !subquery_of(expr)
            .args
            .iter()
            .flat_map(Expr::nodes)
            .any(is_wanted)
    };
    node.exprs()
        .iter()
        .flat_map(Expr::nodes)
        .find(|expr| is_wanted(expr) && is_ready(expr))
        .cloned()
}

/// A subquery in a join's condition that reads both sides can be evaluated only after the join.
/// Only an inner join can leave part of its condition to a filter.
fn attach_above_join(
    plan: &Plan,
    is_wanted: IsWanted,
    context: &mut RuleContext,
) -> Result<Option<Rc<Plan>>> {
    let join = match &plan.node {
        Node::Join(join) if join.kind.is_inner() && join.condition.is_some() => join,
        _ => {
            return Err(Error::unsupported(
                "a subquery that reads both sides of an outer join, or rows further out",
            ));
        }
    };
    let (with_subquery, plain): (Vec<Expr>, Vec<Expr>) = join
        .conjuncts()
        .into_iter()
        .partition(|part| part.nodes().any(is_wanted));
    let joined = plan.with_node(Node::Join(join.with_conditions(plain)));
    attach_all(&joined.filtered(with_subquery), is_wanted, context)
}

/// Joins one subquery or NOT IN of the node `user` to the outer rows.
fn attach(
    outer: OuterRows,
    expr: &Expr,
    user: &Node,
    context: &mut RuleContext,
) -> Result<Attached> {
    match subquery_of(expr).op {
        ExprOp::Subquery(_, SubqueryKind::Value) => attach_scalar(outer, expr, context),
        ExprOp::Subquery(_, SubqueryKind::In) if context.dialect.is_spark() => {
            attach_spark_in(outer, expr, user, context)
        }
        ExprOp::Subquery(_, SubqueryKind::In) if !treats_null_as_false(user, expr) => {
            attach_three_valued_in(outer, expr, context)
        }
        _ => attach_existence(outer, expr, context),
    }
}

/// Whether `node` does the same if `test` is NULL as if it is FALSE. That holds if it keeps rows by
/// a condition in which only AND and OR stand above the test.
fn treats_null_as_false(node: &Node, test: &Expr) -> bool {
    fn is_only_under_and_or(condition: &Expr, test: &Expr) -> bool {
        match condition.op {
            ExprOp::And | ExprOp::Or => condition
                .args
                .iter()
                .all(|part| is_only_under_and_or(part, test)),
            _ => condition == test || condition.nodes().all(|part| part != test),
        }
    }
    matches!(node, Node::Filter(_) | Node::Join(_))
        && node
            .exprs()
            .iter()
            .all(|condition| is_only_under_and_or(condition, test))
}

/// Answers an EXISTS, an IN or a NOT IN with one existence join, which says only TRUE or FALSE.
fn attach_existence(outer: OuterRows, expr: &Expr, context: &mut RuleContext) -> Result<Attached> {
    let mark = context.columns.make("exists", DataType::Boolean);
    let answer = mark.expr();
    let join = Join {
        mark: Some(mark),
        ..Join::new(JoinKind::Existence, None)
    };
    let plan = join_predicate(outer, expr, join, context)?;
    Ok(Attached { plan, answer }.negated_like(expr))
}

/// Answers an IN or a NOT IN with all three of SQL's truth values. That takes two existence joins:
/// one asks whether some comparison is TRUE, and the other whether all are FALSE. If neither holds,
/// the answer is NULL.
fn attach_three_valued_in(
    outer: OuterRows,
    expr: &Expr,
    context: &mut RuleContext,
) -> Result<Attached> {
    let test = subquery_of(expr);
    let present = attach_existence(outer, test, context)?;
    let outer = OuterRows {
        joined: &present.plan,
        ..outer
    };
    let absent = attach_existence(outer, &not(test.clone()), context)?;
    let branches = vec![present.answer, boolean(true), absent.answer, boolean(false)];
    let answer = Expr::predicate(ExprOp::Case, branches);
    Ok(Attached {
        plan: absent.plan,
        answer,
    }
    .negated_like(expr))
}

/// Answers an IN or a NOT IN as Spark does, which keeps SQL's three-valued logic only in part.
///
/// Spark uses one existence join, and so takes an IN that is unknown for FALSE. In the condition of
/// a join it does so even under NOT. An IN can be NULL only where Spark needs no existence join: if
/// the tested value is the constant NULL, or if the IN is in a join's condition and reads neither
/// side.
fn attach_spark_in(
    outer: OuterRows,
    expr: &Expr,
    user: &Node,
    context: &mut RuleContext,
) -> Result<Attached> {
    let test = subquery_of(expr);
    let subquery = context.subquery(id_of(test));
    let values = subquery.tested_values(&test.args);
    let constant = |value: &Expr| foldable::value(context.dialect, value, outer.joined);
    let tests_null = matches!(values, [only] if constant(only) == Some(Value::Null));
    let reads_no_side =
        subquery.parameters.is_empty() && values.iter().all(|value| constant(value).is_some());
    let is_in_join = matches!(user, Node::Join(_));

    if tests_null || (is_in_join && reads_no_side) {
        attach_three_valued_in(outer, expr, context)
    } else if is_in_join {
        Ok(attach_existence(outer, test, context)?.negated_like(expr))
    } else {
        attach_existence(outer, expr, context)
    }
}

/// Answers a scalar subquery with a left join, which pads with NULL where the subquery has no row.
fn attach_scalar(outer: OuterRows, expr: &Expr, context: &mut RuleContext) -> Result<Attached> {
    let dialect = context.dialect;
    let subquery = context.subquery(id_of(expr)).bind(&expr.args);
    let over_nothing =
        results_over_nothing(&subquery, dialect).map(|mut items| items.remove(0).expr);
    let missing_groups = match over_nothing {
        Some(_) => MissingGroups::LeaveToCaller,
        None => MissingGroups::Restore,
    };
    let mut right = decorrelate(&subquery, outer.domain_source, missing_groups, context)?;
    let has_one_row = over_nothing.is_some() || subquery.has_at_most(1);
    let kind = if has_one_row {
        JoinKind::LeftOuter
    } else {
        JoinKind::LeftSingle
    };

    // The COUNT bug: an outer row without a match is padded with NULL, but counting nothing is 0.
    // The subquery's value may itself be NULL, so a column that is always TRUE tells the two apart.
    let mut answer = subquery.output[0].expr();
    if let Some(fallback) = over_nothing
        && constant_value(dialect, &fallback) != Some(Value::Null)
    {
        let matched = context.columns.named("alwaysTrue", boolean(true));
        let is_unmatched = is_null(matched.column.expr());
        right.plan = right.plan.adding([matched]);
        answer = typing::case(dialect, vec![is_unmatched, fallback, answer])?;
    }
    let plan = build_join(
        outer.joined,
        Join::new(kind, None),
        &subquery,
        right,
        context,
    )?;
    Ok(Attached { plan, answer })
}

/// What `plan` emits for no input, if it is an aggregate without GROUP BY and so emits a row even
/// then.
fn results_over_nothing(plan: &Plan, dialect: Dialect) -> Option<Vec<NamedExpr>> {
    if !plan.own_free_columns().is_empty() {
        return None;
    }
    match &plan.node {
        Node::Aggregate(aggregate) if aggregate.keys.is_empty() => {
            let calls = aggregate.calls_over_nothing(dialect).ok()?;
            Some(inline_into(&aggregate.results, &calls))
        }
        Node::Project(items) => Some(inline_into(
            items,
            &results_over_nothing(plan.input(), dialect)?,
        )),
        Node::Alias(_) => results_over_nothing(plan.input(), dialect),
        _ => None,
    }
}

/// Builds the `join` for `predicate`, which is an EXISTS or an IN, perhaps under a NOT.
pub fn join_predicate(
    outer: OuterRows,
    predicate: &Expr,
    join: Join,
    context: &mut RuleContext,
) -> Result<Rc<Plan>> {
    let is_negated = predicate.op == ExprOp::Not;
    let test = if is_negated {
        &predicate.args[0]
    } else {
        predicate
    };
    let values = context.subquery(id_of(test)).tested_values(&test.args);
    let subquery = context.subquery(id_of(test)).bind(&test.args);
    let mut right = decorrelate(
        &subquery,
        outer.domain_source,
        MissingGroups::Restore,
        context,
    )?;

    let nullable = [
        outer.joined.nullable_columns(),
        right.plan.nullable_columns(),
    ]
    .concat();
    let mut comparisons = Vec::new();
    for (value, column) in values.iter().zip(&subquery.output) {
        let equal = compare(value.clone(), Comparison::Equal, column.expr());
        // NOT IN is TRUE only if every comparison is FALSE, so there a NULL counts as a match.
        if is_negated && can_be_null(&equal, &nullable) {
            comparisons.push(Expr::predicate(
                ExprOp::Or,
                vec![equal.clone(), is_null(equal)],
            ));
        } else {
            comparisons.push(equal);
        }
    }
    right.conditions = [comparisons, right.conditions].concat();
    build_join(outer.joined, join, &subquery, right, context)
}

/// Joins `left` with `right`, which is `subquery` after decorrelation. The subquery is optimized
/// here by itself, since it has missed the batches that ran before this one.
fn build_join(
    left: &Rc<Plan>,
    join: Join,
    subquery: &Plan,
    right: Decorrelated,
    context: &mut RuleContext,
) -> Result<Rc<Plan>> {
    // A domain copies the outer rows' plan, so nested subqueries can multiply the operators.
    let operators = left.nodes().count() + right.plan.nodes().count();
    limits::OPERATORS.check(operators as u64)?;

    let join = Join {
        condition: Expr::conjunction(right.conditions),
        hints: [None, join_hint_of(subquery)],
        ..join
    };
    context.because(RewriteReason::SubqueryJoined {
        kind: join.kind,
        source: subquery.describe_sources(),
        condition: join.condition.clone(),
    });
    let right = context.optimize_subquery(&right.plan);
    let plan = Plan::new(Node::Join(join), vec![left.clone(), right]);
    Ok(match subquery.span {
        Some(span) => plan.at(span),
        None => plan,
    })
}
