//! UNION, INTERSECT and EXCEPT.
//!
//! Only UNION ALL has an operator of its own. The others are built from joins and aggregates:
//!
//! | Operation | Plan | Spark's optimizer rule |
//! |---|---|---|
//! | UNION | DISTINCT of UNION ALL | `ReplaceDistinctWithAggregate` |
//! | INTERSECT | DISTINCT of a semi join | `ReplaceIntersectWithSemiJoin` |
//! | EXCEPT | DISTINCT of an anti join | `ReplaceExceptWithAntiJoin` |
//! | INTERSECT ALL | Each row min(left, right) times | `RewriteIntersectAll` |
//! | EXCEPT ALL | Each row (left - right) times | `RewriteExceptAll` |
//!
//! In the last two, "left" and "right" count the copies of a row on each side. All five start from
//! the UNION ALL of the sides, which casts both to the same types as `WidenSetOperationTypes` does.

use std::rc::Rc;

use super::Analyzer;
use crate::base::error::{Class, Result, Span};
use crate::data::{DataType, Value};
use crate::expr::aggregate::{AggregateCall, NamedCall};
use crate::expr::{Attribute, Comparison, Expr, ExprOp, NamedExpr, typing};
use crate::plan::{Aggregate, Join, JoinKind, Node, Plan};
use crate::sql::ast::SetOperator;

/// The distinct rows of a union, each with counts of its copies.
struct CountedRows {
    plan: Rc<Plan>,
    counts: Vec<Attribute>,
}

impl Analyzer<'_> {
    /// Casts the columns of both sides to their common types, and concatenates the rows.
    pub(super) fn union_all(
        &mut self,
        left: &Rc<Plan>,
        right: &Rc<Plan>,
        span: Span,
    ) -> Result<Rc<Plan>> {
        if left.output.len() != right.output.len() {
            let message = format!(
                "The two sides have {} and {} columns.",
                left.output.len(),
                right.output.len()
            );
            return Err(Class::NumColumnsMismatch.at(span, message));
        }

        let mut left_items = Vec::new();
        let mut right_items = Vec::new();
        for (left_column, right_column) in left.output.iter().zip(&right.output) {
            let data_type = self.union_column_type(left_column, right_column, span)?;
            self.push_widened(&mut left_items, left_column, data_type);
            self.push_widened(&mut right_items, right_column, data_type);
        }
        let left = left.then(Node::Project(left_items));
        let right = right.then(Node::Project(right_items));

        // As in Spark, the union reuses the columns of its first side. The optimizer can then drop
        // the second side without changing anything above the union.
        let mut output = left.output.clone();
        if !self.dialect.is_spark() {
            for (column, right_column) in output.iter_mut().zip(&right.output) {
                column.length = column.length.union(right_column.length);
            }
        }
        Ok(Plan::with_output(Node::Union, vec![left, right], output).at(span))
    }

    fn union_column_type(
        &self,
        left: &Attribute,
        right: &Attribute,
        span: Span,
    ) -> Result<DataType> {
        typing::common_type(self.dialect, left.data_type, right.data_type).ok_or_else(|| {
            let message = format!(
                "`{}` is {} on one side and {} on the other.",
                left.name,
                typing::type_with_article(self.dialect, left.data_type),
                typing::type_with_article(self.dialect, right.data_type)
            );
            Class::IncompatibleColumnType.at(span, message)
        })
    }

    /// Adds `column` to one side's items, as the given type. In `SELECT a, a` the second `a` needs
    /// a new id, because the other side can have different values in the two columns.
    fn push_widened(
        &mut self,
        items: &mut Vec<NamedExpr>,
        column: &Attribute,
        data_type: DataType,
    ) {
        let is_repeated = items.iter().any(|item| item.column == *column);
        if column.data_type == data_type && !is_repeated {
            items.push(NamedExpr::passthrough(column));
        } else {
            items.push(self.alias(&column.name, column.expr().cast(data_type)));
        }
    }

    /// Plans an operation without ALL, given the UNION ALL of its sides.
    pub(super) fn set_operation_distinct(
        &self,
        operator: SetOperator,
        union: &Rc<Plan>,
        span: Span,
    ) -> Rc<Plan> {
        let rows = match operator {
            SetOperator::Union => union.clone(),
            SetOperator::Intersect => join_on_all_columns(union, JoinKind::LeftSemi).at(span),
            SetOperator::Except => join_on_all_columns(union, JoinKind::LeftAnti).at(span),
        };
        rows.distinct()
    }

    /// Plans an operation with ALL, given the UNION ALL of its sides.
    pub(super) fn set_operation_all(
        &mut self,
        operator: SetOperator,
        union: Rc<Plan>,
        span: Span,
    ) -> Result<Rc<Plan>> {
        let replicated = match operator {
            SetOperator::Union => return Ok(union),
            SetOperator::Intersect => self.intersect_all(&union)?,
            SetOperator::Except => self.except_all(&union)?,
        };
        Ok(replicated.at(span).keeping(&union.output))
    }

    /// Tags each left row with 1 and each right row with -1. The sum of a row's tags is how often
    /// it is emitted.
    fn except_all(&mut self, union: &Plan) -> Result<Rc<Plan>> {
        let CountedRows { plan, counts } =
            self.count_copies(union, vec![bigint(1)], vec![bigint(-1)], "sum")?;
        let surplus = &counts[0];
        let has_surplus = compare(Comparison::Greater, surplus.expr(), bigint(0));
        Ok(plan
            .filtered(vec![has_surplus])
            .then(Node::Replicate(surplus.clone())))
    }

    /// Tags each left row with `(true, NULL)` and each right row with `(NULL, true)`. COUNT skips
    /// NULLs, so it yields a row's copies on each side, and the smaller number is how often the row
    /// is emitted.
    fn intersect_all(&mut self, union: &Plan) -> Result<Rc<Plan>> {
        let present = Expr::literal(Value::Bool(true), DataType::Boolean);
        let absent = Expr::literal(Value::Null, DataType::Boolean);
        let left_tags = vec![present.clone(), absent.clone()];
        let right_tags = vec![absent, present];
        let CountedRows { plan, counts } =
            self.count_copies(union, left_tags, right_tags, "count")?;
        let left_count = counts[0].expr();
        let right_count = counts[1].expr();

        let is_on_both_sides = vec![
            compare(Comparison::GreaterOrEqual, left_count.clone(), bigint(1)),
            compare(Comparison::GreaterOrEqual, right_count.clone(), bigint(1)),
        ];
        let right_has_fewer = compare(Comparison::Greater, left_count.clone(), right_count.clone());
        let min_count = typing::case(self.dialect, vec![right_has_fewer, right_count, left_count])?;
        let min_count = self.alias("min_count", min_count);

        let mut items: Vec<NamedExpr> = union.output.iter().map(NamedExpr::passthrough).collect();
        items.push(min_count.clone());
        Ok(plan
            .filtered(is_on_both_sides)
            .then(Node::Project(items))
            .then(Node::Replicate(min_count.column)))
    }

    /// Appends tags to the rows of each side, groups equal rows, and applies the aggregate
    /// `function` to each tag.
    fn count_copies(
        &mut self,
        union: &Plan,
        left_tags: Vec<Expr>,
        right_tags: Vec<Expr>,
        function: &str,
    ) -> Result<CountedRows> {
        let left = self.with_tags(&union.inputs[0], left_tags);
        let right = self.with_tags(&union.inputs[1], right_tags);
        let tagged_columns = left.output.clone();

        let mut calls = Vec::new();
        let mut counts = Vec::new();
        for tag in &tagged_columns[union.output.len()..] {
            let call = AggregateCall::of(self.dialect, function, vec![tag.expr()])?;
            let column = self.new_column(function, call.data_type);
            counts.push(column.clone());
            calls.push(NamedCall { call, column });
        }
        let aggregate = Aggregate {
            keys: union.output.clone(),
            calls,
            results: union
                .output
                .iter()
                .chain(&counts)
                .map(NamedExpr::passthrough)
                .collect(),
        };
        let tagged = Plan::with_output(Node::Union, vec![left, right], tagged_columns);
        Ok(CountedRows {
            plan: tagged.then(Node::Aggregate(aggregate)),
            counts,
        })
    }

    fn with_tags(&mut self, side: &Rc<Plan>, tags: Vec<Expr>) -> Rc<Plan> {
        let mut items = Vec::new();
        for tag in tags {
            items.push(self.alias("vcol", tag));
        }
        side.adding(items)
    }
}

/// Joins the sides of `union` on all their columns. In a set operation NULL equals NULL.
fn join_on_all_columns(union: &Plan, kind: JoinKind) -> Rc<Plan> {
    let pairs = union.inputs[0].output.iter().zip(&union.inputs[1].output);
    let equalities =
        pairs.map(|(left, right)| compare(Comparison::NullSafeEqual, left.expr(), right.expr()));
    let join = Join::new(kind, Expr::conjunction(equalities.collect()));
    Plan::new(Node::Join(join), union.inputs.clone())
}

fn bigint(value: i64) -> Expr {
    Expr::literal(Value::Int(value), DataType::BigInt)
}

/// Compares two values that have the same type already.
fn compare(comparison: Comparison, left: Expr, right: Expr) -> Expr {
    Expr::predicate(ExprOp::Compare(comparison), vec![left, right])
}
