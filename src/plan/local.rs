//! Runs a program's queries over the few rows of one key's state: at once, in one place, and just
//! as they were written.
//!
//! This is the plainest executor that a logical plan can have, and so a good statement of what each
//! operator means. Every operator takes all of its input and returns all of its output. A join
//! tries every pair of rows, and a correlated subquery runs again for each outer row. Nothing is
//! optimized, and a limit on the rows seen keeps a careless query from freezing the page.

use std::rc::Rc;

use super::exprs::compare;
use super::program::{BlockInput, Memory, Program};
use super::{Aggregate, Join, JoinKind, Node, Plan, Side, SortKey, Table};
use crate::base::error::{Class, Result};
use crate::base::limits;
use crate::base::sorting::Sorting;
use crate::data::{Batch, Column, DataType, Direction, Keys, NO_ROW, Row, Value};
use crate::expr::aggregate::{AggregateCall, GroupsAccumulator};
use crate::expr::{
    Attribute, ClockReading, Comparison, Evaluator, Expr, ExprOp, NamedExpr, SubqueryId,
    SubqueryKind, Variable, types_of,
};

/// Refuses a plan that [`LocalExecutor`] cannot run. It may scan tables only if `reads_tables`.
pub fn check(plan: &Plan, reads_tables: bool) -> Result<()> {
    for plan in plan.nodes() {
        let message = match &plan.node {
            Node::Scan(table, _) if !reads_tables => {
                format!(
                    "A program reads only its own state, and `{}` is a table.",
                    table.name
                )
            }
            Node::Scan(table, _) if fixed_row_count(table).is_none() => {
                format!("The table `{}` never ends, or takes rows back.", table.name)
            }
            Node::Stream(_, name) => {
                format!(
                    "The stream `{name}` cannot be read here, since its rows are not all at hand."
                )
            }
            Node::Window(_)
            | Node::TimeWindows(_)
            | Node::TemporalJoin(_)
            | Node::Recognize(_)
            | Node::Replicate(_)
            | Node::Expand(_) => "A query here has no windows, patterns, grouping sets, INTERSECT \
                                  ALL or EXCEPT ALL."
                .to_owned(),
            Node::Join(join) if join.is_lateral => "A query here has no LATERAL.".to_owned(),
            _ => continue,
        };
        return Err(Class::WeirUnsupported.error(message));
    }
    Ok(())
}

/// The rows of a table, unless it is unbounded or has changes other than insertions.
fn fixed_row_count(table: &Table) -> Option<u64> {
    if let Some(generator) = table
        .connector
        .as_ref()
        .and_then(|feed| feed.generator.as_ref())
    {
        return generator.rows;
    }
    let only_inserts = table
        .files
        .iter()
        .all(|partition| partition.kinds.is_empty());
    let rows = table
        .files
        .iter()
        .map(|partition| partition.rows.rows() as u64);
    only_inserts.then(|| rows.sum())
}

/// Evaluates the queries and expressions of one run of a block.
pub struct LocalExecutor<'a> {
    program: &'a Program,
    given: &'a BlockInput,
    pub memory: &'a mut dyn Memory,
    /// The values of the columns that subqueries read from the rows around them, innermost last.
    outer: Vec<(Attribute, Value)>,
    rows_seen: u64,
}

/// Expressions.
impl<'a> LocalExecutor<'a> {
    pub fn new(
        program: &'a Program,
        given: &'a BlockInput,
        memory: &'a mut dyn Memory,
    ) -> LocalExecutor<'a> {
        LocalExecutor {
            program,
            given,
            memory,
            outer: Vec::new(),
            rows_seen: 0,
        }
    }

    /// The value of an expression that reads no row.
    pub fn value(&mut self, expr: &Expr) -> Result<Value> {
        Ok(self.column(expr, &[], &Batch::unit())?.get(0).to_value())
    }

    /// Evaluates `exprs` over `rows`, whose columns are `layout`.
    pub fn project(&mut self, exprs: &[Expr], layout: &[Attribute], rows: &Batch) -> Result<Batch> {
        let columns = exprs.iter().map(|expr| self.column(expr, layout, rows));
        Ok(Batch::new(columns.collect::<Result<_>>()?, rows.rows()))
    }

    /// The positions of the rows for which `condition` is TRUE, in rising order.
    pub fn matching(
        &mut self,
        condition: &Expr,
        layout: &[Attribute],
        rows: &Batch,
    ) -> Result<Vec<u32>> {
        let results = self.column(condition, layout, rows)?;
        Ok((0..rows.rows() as u32)
            .filter(|row| results.get(*row as usize).is_true())
            .collect())
    }

    fn column(&mut self, expr: &Expr, layout: &[Attribute], rows: &Batch) -> Result<Rc<Column>> {
        let is_correlated_subquery = |part: &Expr| {
            matches!(part.op, ExprOp::Subquery(..))
                && part.columns().any(|read| layout.contains(read))
        };
        if !expr.nodes().any(is_correlated_subquery) {
            let evaluator = Evaluator {
                dialect: self.program.dialect,
                layout,
            };
            return evaluator.column(&self.bind(expr, layout)?, rows);
        }

        // The subquery has another answer for each row, so the rows take turns as its outer row.
        let mut column = Column::new(expr.data_type);
        let depth = self.outer.len();
        for row in all_rows(rows) {
            self.outer.extend(layout.iter().cloned().zip(row));
            column.push(self.value(expr)?.cell());
            self.outer.truncate(depth);
        }
        Ok(Rc::new(column))
    }

    /// `expr` with a literal in the place of everything that it reads besides the columns of
    /// `layout`, so that the ordinary evaluator can do the rest.
    fn bind(&mut self, expr: &Expr, layout: &[Attribute]) -> Result<Expr> {
        let time = |micros: Option<i64>| micros.map_or(Value::Null, Value::Int);
        let value = match &expr.op {
            ExprOp::Column(column) if !layout.contains(column) => {
                let outer = self.outer.iter().rfind(|(known, _)| known == column);
                let (_, value) = outer.expect("the analyzer found it");
                value.clone()
            }
            ExprOp::Variable(Variable::Argument(position)) => {
                self.given.arguments[*position].clone()
            }
            ExprOp::Variable(Variable::State(state)) => {
                let held = self.memory.read(*state).pop().and_then(|mut row| row.pop());
                held.unwrap_or_else(|| self.program.states[*state].default.clone())
            }
            ExprOp::Clock(ClockReading::Watermark) => time(self.given.watermark),
            ExprOp::Clock(_) => time(self.given.now),
            ExprOp::Subquery(id, kind) => return self.run_subquery(expr, *id, *kind),
            _ => {
                let args = expr.args.iter().map(|arg| self.bind(arg, layout));
                return Ok(expr.with_args(args.collect::<Result<_>>()?));
            }
        };
        Ok(Expr::literal(value, expr.data_type))
    }

    /// Runs the subquery of `expr`, and returns a constant expression for its answer.
    fn run_subquery(&mut self, expr: &Expr, id: SubqueryId, kind: SubqueryKind) -> Result<Expr> {
        let plan = &self.program.subqueries[id.0 as usize].plan;
        let rows = all_rows(&self.execute(plan)?);
        let value = match (kind, rows.as_slice()) {
            (SubqueryKind::Value, []) => Value::Null,
            (SubqueryKind::Value, [only]) => only[0].clone(),
            (SubqueryKind::Value, _) => {
                let message = format!(
                    "A subquery that is used as a value gave {} rows.",
                    rows.len()
                );
                return Err(Class::ScalarSubqueryTooManyRows
                    .error(message)
                    .with_span(expr.span));
            }
            (SubqueryKind::Exists, _) => Value::Bool(!rows.is_empty()),
            (SubqueryKind::In, []) => Value::Bool(false),
            (SubqueryKind::In, _) => {
                return self.equals_any(&expr.args[..plan.output.len()], &rows);
            }
        };
        Ok(Expr::literal(value, expr.data_type))
    }

    /// Spells `tested IN (rows)` out with `=`, AND and OR, which gives it SQL's rules for NULL.
    fn equals_any(&mut self, tested: &[Expr], rows: &[Row]) -> Result<Expr> {
        let tested: Vec<Expr> = tested
            .iter()
            .map(|value| self.bind(value, &[]))
            .collect::<Result<_>>()?;
        let mut alternatives = Vec::new();
        for row in rows {
            let equalities = tested.iter().zip(row).map(|(tested, value)| {
                let value = Expr::literal(value.clone(), tested.data_type);
                compare(tested.clone(), Comparison::Equal, value)
            });
            alternatives.push(Expr::predicate(ExprOp::And, equalities.collect()));
        }
        Ok(Expr::predicate(ExprOp::Or, alternatives))
    }
}

/// Operators.
impl LocalExecutor<'_> {
    /// The rows of a query, cast to `types`.
    pub fn rows_as(
        &mut self,
        plan: &Plan,
        types: impl Iterator<Item = DataType>,
    ) -> Result<Vec<Row>> {
        let casts: Vec<Expr> = plan
            .output
            .iter()
            .zip(types)
            .map(|(column, to)| column.expr().cast(to))
            .collect();
        let rows = self.execute(plan)?;
        let cast = self
            .project(&casts, &plan.output, &rows)
            .map_err(|error| error.at(plan.span))?;
        Ok(all_rows(&cast))
    }

    fn execute(&mut self, plan: &Plan) -> Result<Batch> {
        let inputs: Vec<Batch> = plan
            .inputs
            .iter()
            .map(|input| self.execute(input))
            .collect::<Result<_>>()?;
        let layout = plan.inputs.first().map_or(&[][..], |input| &input.output);
        let batch_of = |rows: &[Row]| Batch::from_rows(types_of(&plan.output), rows);
        let clamp = |rows: u64| rows.min(inputs[0].rows() as u64) as usize;
        let output = match &plan.node {
            Node::OneRow => Batch::unit(),
            Node::Values(rows) => rows.clone(),
            Node::State(state) => batch_of(&self.memory.read(*state)),
            Node::Scan(table, columns) => self.scan(table, columns, &plan.output)?,
            Node::Range(range) => {
                // The rows are counted before they are made too, since there could be billions.
                self.count_rows(range.rows)?;
                let numbers = (0..range.rows as i64).map(|index| range.start + index * range.step);
                let rows: Vec<Row> = numbers.map(|number| vec![Value::Int(number)]).collect();
                batch_of(&rows)
            }
            Node::Project(items) => self.project_items(items, layout, &inputs[0])?,
            Node::Filter(condition) => {
                inputs[0].take(&self.matching(condition, layout, &inputs[0])?)
            }
            Node::Union => batch_of(&inputs.iter().flat_map(all_rows).collect::<Vec<_>>()),
            Node::Limit(rows) => inputs[0].slice(0..clamp(*rows)),
            Node::Offset(rows) => inputs[0].slice(clamp(*rows)..inputs[0].rows()),
            Node::Sort(keys) | Node::LocalSort(keys) => self.sort(keys, layout, &inputs[0])?,
            Node::Aggregate(aggregate) => self.aggregate(aggregate, layout, &inputs[0])?,
            Node::Join(join) => self.join(plan, join, &inputs[0], &inputs[1])?,
            // What is left changes no row here, like an alias. `check` has refused all others.
            _ => return Ok(inputs[0].clone()),
        };
        self.count_rows(output.rows() as u64)?;
        Ok(output)
    }

    fn count_rows(&mut self, rows: u64) -> Result<()> {
        self.rows_seen = self.rows_seen.saturating_add(rows);
        limits::PROGRAM_ROWS.check(self.rows_seen)
    }

    fn project_items(
        &mut self,
        items: &[NamedExpr],
        layout: &[Attribute],
        rows: &Batch,
    ) -> Result<Batch> {
        let columns = items
            .iter()
            .map(|item| self.column(&item.expr, layout, rows));
        Ok(Batch::new(columns.collect::<Result<_>>()?, rows.rows()))
    }

    fn scan(&self, table: &Table, columns: &[usize], output: &[Attribute]) -> Result<Batch> {
        let count = fixed_row_count(table).unwrap_or(0);
        limits::PROGRAM_ROWS.check(count)?;
        if let Some(generator) = table
            .connector
            .as_ref()
            .and_then(|feed| feed.generator.as_ref())
        {
            let seed = xxhash_rust::xxh3::xxh3_64(table.name.as_bytes());
            let row_numbers: Vec<u64> = (0..count).collect();
            return Ok(generator.generate(
                self.program.dialect,
                seed,
                columns,
                row_numbers.into_iter(),
            ));
        }
        let mut rows = Batch::from_rows(types_of(output), []);
        for partition in &table.files {
            rows.extend(&partition.rows.select(columns));
        }
        Ok(rows)
    }

    fn sort(&mut self, keys: &[SortKey], layout: &[Attribute], rows: &Batch) -> Result<Batch> {
        let exprs: Vec<Expr> = keys.iter().map(|key| key.expr.clone()).collect();
        let directions: Vec<Direction> = keys.iter().map(|key| key.direction).collect();
        let packed = Keys::pack(&self.project(&exprs, layout, rows)?, &directions);
        Ok(rows.take(&packed.first_rows(rows.rows())))
    }

    fn aggregate(
        &mut self,
        aggregate: &Aggregate,
        layout: &[Attribute],
        rows: &Batch,
    ) -> Result<Batch> {
        let key_positions: Vec<usize> = aggregate
            .keys
            .iter()
            .map(|key| key.position_in(layout))
            .collect();
        let mut groups = group_equal_rows(&rows.select(&key_positions));
        // Without GROUP BY there is one group, even if it has no rows.
        if groups.is_empty() && aggregate.keys.is_empty() {
            groups.push(Vec::new());
        }

        let mut keys_and_calls = Vec::new();
        for group in groups {
            let members = rows.take(&group);
            let key_value = |&position: &usize| members.columns()[position].get(0).to_value();
            let mut row: Row = key_positions.iter().map(key_value).collect();
            for named in &aggregate.calls {
                row.push(self.aggregate_call(&named.call, layout, &members)?);
            }
            keys_and_calls.push(row);
        }
        let computed = [aggregate.keys.clone(), aggregate.call_columns()].concat();
        let grouped = Batch::from_rows(types_of(&computed), &keys_and_calls);
        self.project_items(&aggregate.results, &computed, &grouped)
    }

    fn aggregate_call(
        &mut self,
        call: &AggregateCall,
        layout: &[Attribute],
        rows: &Batch,
    ) -> Result<Value> {
        let mut inputs = self.project(&call.inputs(), layout, rows)?;
        if call.distinct {
            let firsts: Vec<u32> = group_equal_rows(&inputs)
                .iter()
                .map(|group| group[0])
                .collect();
            inputs = inputs.take(&firsts);
        }
        GroupsAccumulator::over(call, self.program.dialect, [inputs])
    }

    /// A nested loop join.
    fn join(&mut self, plan: &Plan, join: &Join, left: &Batch, right: &Batch) -> Result<Batch> {
        self.count_rows(left.rows() as u64 * right.rows() as u64)?;
        let mut pairs = RowPairs::default();
        for left_row in 0..left.rows() as u32 {
            for right_row in 0..right.rows() as u32 {
                pairs.push(left_row, right_row);
            }
        }
        if let Some(condition) = &join.condition {
            let matches =
                self.matching(condition, &plan.input_columns(), &pairs.rows(left, right))?;
            pairs = pairs.take(&matches);
        }

        let (matched_left, unmatched_left) = split_by_match(left, &pairs.left);
        match join.kind {
            JoinKind::LeftSemi => return Ok(left.take(&matched_left)),
            JoinKind::LeftAnti => return Ok(left.take(&unmatched_left)),
            _ => {}
        }
        let (_, unmatched_right) = split_by_match(right, &pairs.right);
        if join.kind.keeps_unmatched(Side::Left) {
            for row in unmatched_left {
                pairs.push(row, NO_ROW);
            }
        }
        if join.kind.keeps_unmatched(Side::Right) {
            for row in unmatched_right {
                pairs.push(NO_ROW, row);
            }
        }
        Ok(pairs.rows(left, right))
    }
}

/// The rows of a join, as positions in its two inputs. `NO_ROW` stands for padding.
#[derive(Default)]
struct RowPairs {
    left: Vec<u32>,
    right: Vec<u32>,
}

impl RowPairs {
    fn push(&mut self, left: u32, right: u32) {
        self.left.push(left);
        self.right.push(right);
    }

    fn take(&self, positions: &[u32]) -> RowPairs {
        let take = |rows: &[u32]| {
            positions
                .iter()
                .map(|&position| rows[position as usize])
                .collect()
        };
        RowPairs {
            left: take(&self.left),
            right: take(&self.right),
        }
    }

    fn rows(&self, left: &Batch, right: &Batch) -> Batch {
        left.take(&self.left)
            .concat_columns(right.take(&self.right))
    }
}

/// The positions of the rows of `input` that are among `matches`, and those of the others.
fn split_by_match(input: &Batch, matches: &[u32]) -> (Vec<u32>, Vec<u32>) {
    let mut has_match = vec![false; input.rows()];
    for &row in matches {
        has_match[row as usize] = true;
    }
    (0..input.rows() as u32).partition(|&row| has_match[row as usize])
}

fn all_rows(rows: &Batch) -> Vec<Row> {
    (0..rows.rows()).map(|row| rows.row(row)).collect()
}

/// The positions of each set of equal rows, with the sets in the order of their first rows.
fn group_equal_rows(rows: &Batch) -> Vec<Vec<u32>> {
    let values = all_rows(rows);
    let mut sorted: Vec<u32> = (0..rows.rows() as u32).collect();
    sorted.order_by_key(|row| &values[*row as usize]);
    let mut groups: Vec<Vec<u32>> = sorted
        .chunk_by(|a, b| values[*a as usize] == values[*b as usize])
        .map(<[u32]>::to_vec)
        .collect();
    groups.order_by_key(|group| group[0]);
    groups
}
