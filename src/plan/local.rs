//! Runs a program's queries over the few rows of one key's state: at once, in one place, and just
//! as they were written.

use std::rc::Rc;

use super::program::{BlockInput, Memory, Program};
use super::{Aggregate, Join, JoinKind, Node, Plan, Side, SortKey, Table};
use crate::base::error::{Class, Result};
use crate::base::limits;
use crate::base::sorting::Sorting;
use crate::data::{Batch, Column, DataType, Keys, NO_ROW, Row, Value};
use crate::expr::aggregate::{AggregateCall, GroupsAccumulator};
use crate::expr::{
    Attribute, ClockReading, Comparison, Evaluator, Expr, ExprOp, SubqueryId, SubqueryKind,
    Variable, types_of,
};

pub struct Local<'a> {
    program: &'a Program,
    given: &'a BlockInput,
    pub memory: &'a mut dyn Memory,
    /// The values of the columns that subqueries read from the rows around them, innermost last.
    outer: Vec<(Attribute, Value)>,
    rows_seen: u64,
}

/// Refuses a plan that [`Local`] cannot run. Tables are read only if `reads_tables`.
pub fn check(plan: &Plan, reads_tables: bool) -> Result<()> {
    use Node::*;
    let refusal = |plan: &Plan| match &plan.node {
        Scan(table, _) if !reads_tables => Some(format!(
            "A program reads only its own state, and `{}` is a table.",
            table.name
        )),
        Scan(table, _) if table.fixed_row_count().is_none() => Some(format!(
            "The table `{}` never ends, or takes rows back.",
            table.name
        )),
        Stream(_, name) => Some(format!(
            "The stream `{name}` cannot be read here, since its rows are not all at hand."
        )),
        Window(_) | Windows(_) | TemporalJoin(_) | Recognize(_) | Replicate(_) | Expand(_) => Some(
            "A query here has no windows, patterns, grouping sets, INTERSECT ALL or EXCEPT ALL."
                .into(),
        ),
        Join(join) if join.is_lateral => Some("A query here has no LATERAL.".into()),
        _ => None,
    };
    plan.nodes()
        .find_map(refusal)
        .map_or(Ok(()), |message| Err(Class::WeirUnsupported.error(message)))
}

impl Table {
    /// `None` unless it is a bounded table of insertions.
    fn fixed_row_count(&self) -> Option<u64> {
        match self.feed.as_ref().and_then(|feed| feed.generator.as_ref()) {
            Some(generator) => generator.rows,
            None => self
                .partitions
                .iter()
                .map(|it| it.kinds.is_empty().then_some(it.rows.rows() as u64))
                .sum(),
        }
    }
}

impl<'a> Local<'a> {
    pub fn new(
        program: &'a Program,
        given: &'a BlockInput,
        memory: &'a mut dyn Memory,
    ) -> Local<'a> {
        Local {
            program,
            given,
            memory,
            outer: Vec::new(),
            rows_seen: 0,
        }
    }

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
        let rows = self.rows(plan)?;
        Ok(all_rows(
            &self
                .project(&casts, &plan.output, &rows)
                .map_err(|error| error.at(plan.span))?,
        ))
    }

    pub fn value(&mut self, expr: &Expr) -> Result<Value> {
        Ok(self.column(expr, &[], &Batch::unit())?.get(0).to_value())
    }

    pub fn project(&mut self, exprs: &[Expr], layout: &[Attribute], rows: &Batch) -> Result<Batch> {
        let columns = exprs.iter().map(|expr| self.column(expr, layout, rows));
        Ok(Batch::new(columns.collect::<Result<_>>()?, rows.rows()))
    }

    pub fn matching(
        &mut self,
        condition: &Expr,
        layout: &[Attribute],
        rows: &Batch,
    ) -> Result<Vec<u32>> {
        let verdicts = self.column(condition, layout, rows)?;
        Ok((0..rows.rows() as u32)
            .filter(|row| verdicts.get(*row as usize).is_true())
            .collect())
    }

    fn count(&mut self, rows: u64) -> Result<()> {
        self.rows_seen = self.rows_seen.saturating_add(rows);
        limits::PROGRAM_ROWS.check(self.rows_seen)
    }

    /// A subquery that reads the row has another answer for each.
    fn column(&mut self, expr: &Expr, layout: &[Attribute], rows: &Batch) -> Result<Rc<Column>> {
        let evaluator = Evaluator {
            dialect: self.program.dialect,
            layout,
        };
        let reads_row = |part: &Expr| {
            matches!(part.op, ExprOp::Subquery(..)) && part.columns().any(|it| layout.contains(it))
        };
        if !expr.nodes().any(reads_row) {
            return evaluator.column(&self.filled_in(expr, layout)?, rows);
        }
        let (mut column, depth) = (Column::new(expr.data_type), self.outer.len());
        for row in all_rows(rows) {
            self.outer.extend(layout.iter().cloned().zip(row));
            column.push(self.value(expr)?.cell());
            self.outer.truncate(depth);
        }
        Ok(Rc::new(column))
    }

    /// With a literal in place of all that `layout` does not give.
    fn filled_in(&mut self, expr: &Expr, layout: &[Attribute]) -> Result<Expr> {
        let time = |micros: Option<i64>| micros.map_or(Value::Null, Value::Int);
        let value = match &expr.op {
            ExprOp::Column(column) if !layout.contains(column) => self
                .outer
                .iter()
                .rfind(|(known, _)| known == column)
                .expect("the analyser found it")
                .1
                .clone(),
            ExprOp::Variable(Variable::Argument(position)) => {
                self.given.arguments[*position].clone()
            }
            ExprOp::Variable(Variable::State(state)) => {
                let held = self.memory.read(*state).pop().and_then(|mut row| row.pop());
                held.unwrap_or_else(|| self.program.states[*state].default.clone())
            }
            ExprOp::Clock(ClockReading::Watermark) => time(self.given.watermark),
            ExprOp::Clock(_) => time(self.given.now),
            ExprOp::Subquery(id, kind) => return self.answer(expr, *id, *kind),
            _ => {
                let args = expr.args.iter().map(|arg| self.filled_in(arg, layout));
                return Ok(expr.with_args(args.collect::<Result<_>>()?));
            }
        };
        Ok(Expr::literal(value, expr.data_type))
    }

    fn answer(&mut self, expr: &Expr, id: SubqueryId, kind: SubqueryKind) -> Result<Expr> {
        let plan = &self.program.subqueries[id.0 as usize].plan;
        let rows = all_rows(&self.rows(plan)?);
        let literal = |value: Value| Expr::literal(value, expr.data_type);
        Ok(match (kind, &rows[..]) {
            (SubqueryKind::Value, []) => literal(Value::Null),
            (SubqueryKind::Value, [only]) => literal(only[0].clone()),
            (SubqueryKind::Value, _) => {
                let message = format!(
                    "A subquery that is used as a value gave {} rows.",
                    rows.len()
                );
                return Err(Class::ScalarSubqueryTooManyRows
                    .error(message)
                    .with_span(expr.span));
            }
            (SubqueryKind::Exists, _) | (_, []) => literal(Value::Bool(!rows.is_empty())),
            (SubqueryKind::In, _) => {
                let tested = expr.args[..plan.output.len()]
                    .iter()
                    .map(|value| self.filled_in(value, &[]));
                let tested = tested.collect::<Result<Vec<Expr>>>()?;
                let equal = |(a, b): (&Expr, &Value)| {
                    Expr::predicate(
                        ExprOp::Compare(Comparison::Equal),
                        vec![a.clone(), Expr::literal(b.clone(), a.data_type)],
                    )
                };
                let same = |row: &Row| {
                    Expr::predicate(ExprOp::And, tested.iter().zip(row).map(equal).collect())
                };
                Expr::predicate(ExprOp::Or, rows.iter().map(same).collect())
            }
        })
    }

    fn rows(&mut self, plan: &Plan) -> Result<Batch> {
        let inputs = plan
            .inputs
            .iter()
            .map(|input| self.rows(input))
            .collect::<Result<Vec<Batch>>>()?;
        let layout = plan.inputs.first().map_or(&[][..], |input| &input.output);
        let of_rows = |rows: &[Row]| Batch::from_rows(types_of(&plan.output), rows);
        let cut = |at: u64| at.min(inputs[0].rows() as u64) as usize;
        let rows = match &plan.node {
            Node::OneRow => Batch::unit(),
            Node::Values(rows) => rows.clone(),
            Node::State(state) => of_rows(&self.memory.read(*state)),
            Node::Scan(table, columns) => self.scan(table, columns, of_rows(&[]))?,
            Node::Project(items) => self.project(
                &items
                    .iter()
                    .map(|item| item.expr.clone())
                    .collect::<Vec<_>>(),
                layout,
                &inputs[0],
            )?,
            Node::Filter(condition) => {
                inputs[0].take(&self.matching(condition, layout, &inputs[0])?)
            }
            Node::Union => of_rows(&inputs.iter().flat_map(all_rows).collect::<Vec<_>>()),
            Node::Limit(rows) => inputs[0].slice(0..cut(*rows)),
            Node::Offset(rows) => inputs[0].slice(cut(*rows)..inputs[0].rows()),
            Node::Sort(keys) | Node::LocalSort(keys) => self.sort(keys, layout, &inputs[0])?,
            Node::Aggregate(aggregate) => self.aggregate(aggregate, layout, &inputs[0])?,
            Node::Join(join) => self.join(plan, join, [&inputs[0], &inputs[1]])?,
            Node::Range(range) => {
                self.count(range.rows)?;
                of_rows(
                    &(0..range.rows as i64)
                        .map(|at| vec![Value::Int(range.start + at * range.step)])
                        .collect::<Vec<_>>(),
                )
            }
            _ => return Ok(inputs[0].clone()),
        };
        self.count(rows.rows() as u64).map(|()| rows)
    }

    fn scan(&mut self, table: &Table, columns: &[usize], mut rows: Batch) -> Result<Batch> {
        let count = table.fixed_row_count().unwrap_or(0);
        limits::PROGRAM_ROWS.check(count)?;
        if let Some(generator) = table.feed.as_ref().and_then(|feed| feed.generator.as_ref()) {
            let seed = xxhash_rust::xxh3::xxh3_64(table.name.as_bytes());
            return Ok(generator.make(
                self.program.dialect,
                seed,
                columns,
                (0..count).collect::<Vec<_>>().into_iter(),
            ));
        }
        table
            .partitions
            .iter()
            .for_each(|partition| rows.extend(&partition.rows.select(columns)));
        Ok(rows)
    }

    fn sort(&mut self, keys: &[SortKey], layout: &[Attribute], rows: &Batch) -> Result<Batch> {
        let (exprs, directions): (Vec<Expr>, Vec<_>) = keys
            .iter()
            .map(|key| (key.expr.clone(), key.direction))
            .unzip();
        let keys = Keys::pack(&self.project(&exprs, layout, rows)?, &directions);
        Ok(rows.take(&keys.first_rows(rows.rows())))
    }

    fn aggregate(
        &mut self,
        aggregate: &Aggregate,
        layout: &[Attribute],
        rows: &Batch,
    ) -> Result<Batch> {
        let positions: Vec<usize> = aggregate
            .keys
            .iter()
            .map(|key| key.position_in(layout))
            .collect();
        let mut groups = alike(&rows.select(&positions));
        groups.extend((groups.is_empty() && positions.is_empty()).then(Vec::new));
        let mut results = Vec::new();
        for group in groups {
            let (rows, mut result) = (rows.take(&group), Row::new());
            result.extend(
                positions
                    .iter()
                    .map(|at| rows.columns()[*at].get(0).to_value()),
            );
            for named in &aggregate.calls {
                result.push(self.call(&named.call, layout, &rows)?);
            }
            results.push(result);
        }
        let computed: Vec<Attribute> = aggregate
            .keys
            .iter()
            .chain(aggregate.calls.iter().map(|named| &named.column))
            .cloned()
            .collect();
        let exprs: Vec<Expr> = aggregate
            .results
            .iter()
            .map(|item| item.expr.clone())
            .collect();
        self.project(
            &exprs,
            &computed,
            &Batch::from_rows(types_of(&computed), &results),
        )
    }

    fn call(&mut self, call: &AggregateCall, layout: &[Attribute], rows: &Batch) -> Result<Value> {
        let mut inputs = self.project(&call.inputs(), layout, rows)?;
        if call.distinct {
            inputs = inputs.take(
                &alike(&inputs)
                    .iter()
                    .map(|copies| copies[0])
                    .collect::<Vec<u32>>(),
            );
        }
        GroupsAccumulator::over(call, self.program.dialect, [inputs])
    }

    /// Tries every pair.
    fn join(&mut self, plan: &Plan, join: &Join, sides: [&Batch; 2]) -> Result<Batch> {
        let [left, right] = sides.map(|side| side.rows() as u32);
        self.count(u64::from(left) * u64::from(right))?;
        let beside = |pairs: &[[u32; 2]]| {
            let [left, right] = [0, 1].map(|side| {
                sides[side].take(&pairs.iter().map(|pair| pair[side]).collect::<Vec<_>>())
            });
            left.beside(right)
        };
        let mut pairs: Vec<[u32; 2]> = (0..left)
            .flat_map(|a| (0..right).map(move |b| [a, b]))
            .collect();
        if let Some(condition) = &join.condition {
            let both = [&plan.inputs[0].output[..], &plan.inputs[1].output].concat();
            pairs = self
                .matching(condition, &both, &beside(&pairs))?
                .iter()
                .map(|at| pairs[*at as usize])
                .collect();
        }
        let mut has_partner = [left, right].map(|rows| vec![false; rows as usize]);
        pairs
            .iter()
            .for_each(|pair| (0..2).for_each(|side| has_partner[side][pair[side] as usize] = true));
        let rows_of = |side: usize, wanted: bool| {
            (0..)
                .zip(&has_partner[side])
                .filter(move |(_, has)| **has == wanted)
                .map(|(row, _)| row)
        };
        if join.kind.only_tests() {
            return Ok(
                sides[0].take(&rows_of(0, join.kind == JoinKind::LeftSemi).collect::<Vec<u32>>())
            );
        }
        pairs.extend(
            rows_of(0, false)
                .filter(|_| join.kind.keeps_unmatched(Side::Left))
                .map(|row| [row, NO_ROW]),
        );
        pairs.extend(
            rows_of(1, false)
                .filter(|_| join.kind.keeps_unmatched(Side::Right))
                .map(|row| [NO_ROW, row]),
        );
        Ok(beside(&pairs))
    }
}

fn all_rows(rows: &Batch) -> Vec<Row> {
    (0..rows.rows()).map(|row| rows.row(row)).collect()
}

/// The positions of equal rows, together, in the order in which each first comes.
fn alike(rows: &Batch) -> Vec<Vec<u32>> {
    let (values, mut order) = (all_rows(rows), (0..rows.rows() as u32).collect::<Vec<_>>());
    order.order_by_key(|row| &values[*row as usize]);
    let mut groups: Vec<Vec<u32>> = order
        .chunk_by(|a, b| values[*a as usize] == values[*b as usize])
        .map(<[u32]>::to_vec)
        .collect();
    groups.order_by_key(|group| group[0]);
    groups
}
