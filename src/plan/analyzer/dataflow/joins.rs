//! WINDOW JOIN and INTERVAL JOIN, which stand for `join` and `intervalJoin` in Flink's DataStream
//! API.
//!
//! Neither needs an operator of its own. Each side gets its rows' event times as a column, and the
//! join is then spelled out as Flink SQL would have it, so the planner picks SQL's operators:
//!
//! ```text
//! WINDOW JOIN     ON ... AND a.window_start = b.window_start AND a.window_end = b.window_end
//! INTERVAL JOIN   ON ... AND b.row_time >= a.row_time + from AND b.row_time <= a.row_time + to
//! ```

use std::rc::Rc;

use super::graph::{
    NewOperator, OperatorSite, StreamHandle, TIME_TYPE, UNTITLED, invalid, qualifier_of,
};
use super::panes::WindowPlace;
use crate::base::error::Result;
use crate::data::Value;
use crate::expr::{Arithmetic, Attribute, Comparison, Expr, ExprOp};
use crate::plan::analyzer::Analyzer;
use crate::plan::analyzer::scope::NameScope;
use crate::plan::dataflow::OperatorWork;
use crate::plan::{Join, JoinKind, Node, Plan};
use crate::sql::ast::{Name, ParsedExpr};
use crate::sql::dataflow::JoinClause;

const MICROS_PER_MILLI: i64 = 1000;

/// A join whose condition on time is still to be added.
struct TimedJoin {
    left: TimedSide,
    right: TimedSide,
    /// The columns of both sides, without their times.
    scope: NameScope,
    conditions: Vec<Expr>,
}

/// One side of a join, with its rows' event times as a last column.
struct TimedSide {
    rows: Rc<Plan>,
    time: Attribute,
}

impl<'a> Analyzer<'a> {
    /// Resolves a join of the rows that fall in the same window.
    pub(super) fn resolve_window_join(
        &mut self,
        input: &StreamHandle,
        syntax: &'a JoinClause,
        kind: &Name,
        lengths: &'a [ParsedExpr],
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        let mut join = self.start_timed_join(input, syntax, site)?;
        let shape = self.resolve_time_window(kind, lengths, WindowPlace::Join)?;
        let left_windows = self.new_windows(join.left.time.clone(), shape);
        let right_windows = self.new_windows(join.right.time.clone(), shape);

        let [left_start, left_end, _] = &left_windows.columns;
        let [right_start, right_end, _] = &right_windows.columns;
        join.conditions
            .push(compare(left_start, Comparison::Equal, right_start.expr()));
        join.conditions
            .push(compare(left_end, Comparison::Equal, right_end.expr()));
        join.left.rows = join.left.rows.then(Node::TimeWindows(left_windows));
        join.right.rows = join.right.rows.then(Node::TimeWindows(right_windows));
        self.finish_timed_join(join, syntax, site)
    }

    /// Resolves a join of each left row with the right rows that are between `from` and `to` later.
    pub(super) fn resolve_interval_join(
        &mut self,
        input: &StreamHandle,
        syntax: &'a JoinClause,
        from: &'a ParsedExpr,
        to: &'a ParsedExpr,
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        let mut join = self.start_timed_join(input, syntax, site)?;
        if self.evaluate_interval_ms(from)? > self.evaluate_interval_ms(to)? {
            return Err(
                invalid("FROM is later than TO, so no rows could ever pair.").at(from.span),
            );
        }
        let earliest = self.time_plus(&join.left.time, from)?;
        let latest = self.time_plus(&join.left.time, to)?;
        join.conditions.push(compare(
            &join.right.time,
            Comparison::GreaterOrEqual,
            earliest,
        ));
        join.conditions
            .push(compare(&join.right.time, Comparison::LessOrEqual, latest));
        self.finish_timed_join(join, syntax, site)
    }

    /// Builds `time + interval`, with the interval cut to whole milliseconds.
    fn time_plus(&mut self, time: &Attribute, interval: &'a ParsedExpr) -> Result<Expr> {
        let micros = self
            .evaluate_interval_ms(interval)?
            .saturating_mul(MICROS_PER_MILLI);
        let (_, interval_type) = self.evaluate_constant(interval, "an interval")?;
        let operands = vec![
            time.expr(),
            Expr::literal(Value::Int(micros), interval_type),
        ];
        Ok(Expr::new(
            ExprOp::Arithmetic(Arithmetic::Add),
            operands,
            TIME_TYPE,
        ))
    }

    /// Resolves the two sides and the condition after ON.
    fn start_timed_join(
        &mut self,
        input: &StreamHandle,
        syntax: &'a JoinClause,
        site: OperatorSite<'a>,
    ) -> Result<TimedJoin> {
        let other = self.resolve_input(&syntax.other, site)?;
        let left = self.read_with_time(input, site)?;
        let right = self.read_with_time(&other, site)?;

        let mut scope = NameScope::default();
        scope.add(
            qualifier_of(&site.pipeline.input),
            &left.rows.output[..input.columns.len()],
        );
        scope.add(
            qualifier_of(&syntax.other),
            &right.rows.output[..other.columns.len()],
        );
        let conditions = self.resolve_join_condition(&syntax.on, &scope)?.conjuncts();
        Ok(TimedJoin {
            left,
            right,
            scope,
            conditions,
        })
    }

    fn read_with_time(
        &mut self,
        stream: &StreamHandle,
        site: OperatorSite<'a>,
    ) -> Result<TimedSide> {
        let rows = self.read_stream(stream);
        let columns = self.with_new_column(&rows.output, "row_time", TIME_TYPE);
        let timestamp = NewOperator::new(UNTITLED, rows, OperatorWork::Timestamp, columns);
        let stamped = self.add_operator(timestamp, site)?;
        let rows = self.read_stream(&stamped);
        let time = rows.output[stream.columns.len()].clone();
        Ok(TimedSide { rows, time })
    }

    /// Resolves the join's SELECT list, and adds the join to the graph.
    fn finish_timed_join(
        &mut self,
        join: TimedJoin,
        syntax: &'a JoinClause,
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        let items = self.resolve_row_items(&syntax.items, &join.scope, "a join's SELECT")?;
        let node = Node::Join(Join::new(
            JoinKind::Inner,
            Expr::conjunction(join.conditions),
        ));
        let plan =
            Plan::new(node, vec![join.left.rows, join.right.rows]).then(Node::Project(items));
        self.add_operator(NewOperator::plain(UNTITLED, plan, site), site)
    }
}

fn compare(column: &Attribute, comparison: Comparison, value: Expr) -> Expr {
    Expr::predicate(ExprOp::Compare(comparison), vec![column.expr(), value])
}
