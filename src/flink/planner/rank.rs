//! Queries for the best few rows: a limit on ROW_NUMBER, or LIMIT itself.
//!
//! The same SQL gives one of three operators. Partitioned by a window it is a window top-N; as the
//! one best row by time it is a deduplication; otherwise it is a top-N that is corrected for ever.

use super::stateful::{OperatorInput, Stateful};
use super::stream::{ColumnRole, Stream, against_constant};
use super::{Lowering, unread};
use crate::base::error::{Error, Result};
use crate::data::{DataType, Value};
use crate::expr::{Attribute, Comparison, Expr, ExprOp, Named};
use crate::flink::operators::{Deduplicate, RankInput, Ranking, Stamp, TopN, WindowRank};
use crate::plan::{Node, Plan, SortKey, WindowFunction};

/// The best rows that a query asks for.
struct Top<'p> {
    partition: &'p [Expr],
    order: &'p [SortKey],
    first: u64,
    last: u64,
    rank: Attribute,
    shows_rank: bool,
}

/// The first and the last rank that `part` lets through, if it limits `rank`.
fn ranks_wanted(part: &Expr, rank: &Attribute) -> Option<[i64; 2]> {
    let (_, comparison, &Value::Int(limit)) =
        against_constant(part).filter(|(column, ..)| *column == rank)?
    else {
        return None;
    };
    match comparison {
        Comparison::Equal => Some([limit, limit]),
        Comparison::Less => Some([1, limit.saturating_sub(1)]),
        Comparison::LessOrEqual => Some([1, limit]),
        Comparison::Greater => Some([limit.saturating_add(1), i64::MAX]),
        Comparison::GreaterOrEqual => Some([limit, i64::MAX]),
        _ => None,
    }
}

impl<'a> Lowering<'a> {
    /// `None` unless `condition` puts an upper limit on the rank that `plan` computes.
    pub(super) fn top_rows(&mut self, plan: &'a Plan, condition: &Expr) -> Result<Option<Stream>> {
        let Node::Window(window) = &plan.node else {
            return Ok(None);
        };
        let [call] = window.calls.as_slice() else {
            return Ok(None);
        };
        let (mut first, mut last, mut rest) = (1, i64::MAX, Vec::new());
        for part in condition.conjuncts() {
            match ranks_wanted(&part, &call.column) {
                Some([least, most]) => (first, last) = (first.max(least), last.min(most)),
                None => rest.push(part),
            }
        }
        let varies = |part: &Expr| {
            matches!(part.op, ExprOp::Compare(_))
                && part
                    .args
                    .iter()
                    .any(|it| it.as_column() == Some(&call.column))
                && part.columns().count() > 1
        };
        if last == i64::MAX && call.function.is_ranking() && rest.iter().any(varies) {
            return Err(Error::unsupported(
                "a limit on the rank that is not a constant",
            ));
        }
        if last == i64::MAX || !call.function.is_ranking() {
            return Ok(None);
        }
        let placed = |error: Error| error.at(plan.span);
        if call.function != WindowFunction::RowNumber {
            let name = call.function.name().to_uppercase();
            return Err(placed(self.refusal(format!(
                "A top-N on a stream goes by ROW_NUMBER, and cannot by {name}."
            ))));
        }
        if last < 1 {
            return Err(placed(self.refusal(
                "Rows are numbered from 1, so this condition keeps none.",
            )));
        }
        let is_read = self.is_read_above(&call.column)
            || rest
                .iter()
                .flat_map(Expr::columns)
                .any(|it| *it == call.column);
        let (first, last, rank) = (first as u64, last as u64, call.column.clone());
        let top = Top {
            partition: &window.partition,
            order: &window.order,
            first,
            last,
            rank,
            shows_rank: is_read && first != last,
        };
        let input = self.stream(plan.input())?;
        let stream = self.top(input, top).map_err(placed)?;
        Ok(Some(
            Expr::conjunction(rest)
                .iter()
                .fold(stream, |stream, rest| self.filter(stream, rest)),
        ))
    }

    /// LIMIT, with any OFFSET above it and ORDER BY below. The limit counts the skipped rows too.
    pub(super) fn limit(&mut self, plan: &'a Plan) -> Result<Stream> {
        let (skipped, limited) = if let Node::Offset(skipped) = plan.node {
            (skipped, &**plan.input())
        } else {
            (0, plan)
        };
        let Node::Limit(last) = limited.node else {
            return Err(self.refusal("On a stream, OFFSET needs a LIMIT or a FETCH."));
        };
        let below = limited.input();
        let (items, sorted) = match &below.node {
            Node::Project(items) => (items.clone(), below.input()),
            _ => (below.output.iter().map(Named::same).collect(), below),
        };
        let (order, input, items): (&[SortKey], _, _) = match &sorted.node {
            Node::Sort(order) => (order, sorted.input(), items),
            _ => (&[], below, below.output.iter().map(Named::same).collect()),
        };
        let (input, rank) = (self.stream(input)?, unread("rank", DataType::BigInt));
        let top = Top {
            partition: &[],
            order,
            first: skipped.saturating_add(1),
            last,
            rank,
            shows_rank: false,
        };
        let stream = match last.saturating_sub(skipped) {
            0 => self.filter(input, &Expr::literal(Value::Bool(false), DataType::Boolean)),
            _ => self.corrected_top(input, &top),
        };
        Ok(self.project(stream, &items))
    }

    fn top(&mut self, input: Stream, top: Top<'_>) -> Result<Stream> {
        let by_time = if let ([key], 1) = (top.order, top.last) {
            input.clock_of(&key.expr).map(|clock| (key, clock))
        } else {
            None
        };
        let keeps_last = by_time.is_some_and(|(key, _)| key.direction.descending);
        let (operator, rows, updated_by) =
            if let Some((bounds, cut)) = input.window_in(top.partition) {
                self.require_inserts(&input, "A window top-N")?;
                let key = top
                    .partition
                    .iter()
                    .filter(|key| input.window_part(key).is_none())
                    .cloned()
                    .collect();
                let rows = OperatorInput {
                    stamp: bounds.map(|at| top.partition[at].clone()).into(),
                    ..OperatorInput::of_rows(&input, key)
                };
                let logic = WindowRank {
                    ranking: Ranking {
                        prefers_newer: keeps_last,
                        ..top.ranking()
                    },
                    assigner: cut.windowing,
                };
                let title = if by_time.is_some() {
                    "Window dedup".into()
                } else {
                    format!("Window top {}", top.last)
                };
                (
                    Stateful::new(
                        "rank",
                        title,
                        self.window_stamp(cut, "A window top-N")?,
                        logic,
                    ),
                    rows.with_operands(top.sort_keys()),
                    None,
                )
            } else if let Some((key, clock)) = by_time.filter(|_| input.updated_by.is_none()) {
                let mut rows =
                    OperatorInput::of_rows(&input, top.partition.to_vec()).at(clock, &key.expr);
                // A processing time that nothing reads must not make two equal rows differ.
                for (value, column) in rows
                    .row
                    .iter_mut()
                    .zip(&input.layout)
                    .filter(|(_, it)| !self.is_read_above(it))
                {
                    *value = column.expr();
                }
                let title = if keeps_last {
                    "Keep last"
                } else {
                    "Keep first"
                };
                let operator = Stateful::new(
                    "dedup",
                    title,
                    Stamp::by(clock),
                    Deduplicate { clock, keeps_last },
                );
                (
                    operator,
                    rows,
                    keeps_last.then_some("keeping the last row of each key"),
                )
            } else {
                return Ok(self.corrected_top(input, &top));
            };
        let stream = self.keyed(operator, vec![rows], &top.output(&input));
        Ok(Stream {
            updated_by,
            roles: input.roles_in_time(),
            unique_key: top.unique_key(&input),
            pairs_updates: true,
            ..stream
        })
    }

    fn corrected_top(&mut self, input: Stream, top: &Top<'_>) -> Stream {
        let only_improves = |key: &SortKey| {
            let better = if key.direction.descending {
                ColumnRole::Rising
            } else {
                ColumnRole::Falling
            };
            key.expr
                .as_column()
                .is_some_and(|column| input.roles_of(column).any(|role| role == better))
        };
        let stays_in_partition = |key: &&Vec<Attribute>| {
            top.partition
                .iter()
                .all(|part| part.as_column().is_some_and(|it| key.contains(it)))
        };
        let kind = match input.unique_key.as_ref().filter(stays_in_partition) {
            _ if input.updated_by.is_none() => RankInput::Inserts,
            Some(key) if !top.order.is_empty() && top.order.iter().all(only_improves) => {
                RankInput::Improvements(
                    key.iter()
                        .map(|column| column.position_in(&input.layout))
                        .collect(),
                )
            }
            _ => RankInput::Retractions,
        };
        let (title, updated_by) = match top.order {
            [] => (format!("Limit {}", top.last), input.updated_by),
            _ => (format!("Top {}", top.last), Some("a top-N")),
        };
        let logic = TopN {
            ranking: top.ranking(),
            input: kind,
            shows_rank: top.shows_rank,
        };
        // Flink does not read a processing time here. A row and its retraction would get different
        // times, and so would not match. As a sort key, a processing time is therefore the same for
        // all rows, which rank by arrival.
        let unread = |key: Expr| {
            let is_processing_time = key.as_column().is_some() && input.reading(&key) != key;
            if is_processing_time {
                Expr::literal(Value::Null, key.data_type)
            } else {
                key
            }
        };
        let rows = OperatorInput {
            row: input.columns(),
            operands: top.sort_keys().into_iter().map(unread).collect(),
            ..OperatorInput::of_rows(&input, top.partition.to_vec())
        };
        let stream = self.keyed(
            Stateful::new("rank", title, Stamp::None, logic),
            vec![rows],
            &top.output(&input),
        );
        let times = input
            .roles
            .iter()
            .filter(|(_, role)| matches!(role, ColumnRole::Time(_)))
            .cloned()
            .collect();
        // A key of partition and rank is this operator's own, and so in order.
        let is_out_of_order =
            top.first != top.last && !top.shows_rank && !input.stays_in_order(top.partition);
        let (unique_key, pairs_updates) = (top.unique_key(&input), top.last == 1);
        Stream {
            updated_by,
            roles: times,
            unique_key,
            pairs_updates,
            is_out_of_order,
            ..stream
        }
    }
}

impl Top<'_> {
    fn ranking(&self) -> Ranking {
        let directions = self.order.iter().map(|key| key.direction).collect();
        Ranking {
            directions,
            first: self.first,
            last: self.last,
            prefers_newer: false,
        }
    }

    fn sort_keys(&self) -> Vec<Expr> {
        self.order.iter().map(|key| key.expr.clone()).collect()
    }

    fn output(&self, input: &Stream) -> Vec<Attribute> {
        [&input.layout[..], std::slice::from_ref(&self.rank)].concat()
    }

    fn unique_key(&self, input: &Stream) -> Option<Vec<Attribute>> {
        let partition = self.partition.iter().map(|key| key.as_column().cloned());
        match (self.first == self.last, self.shows_rank) {
            (true, _) => partition.collect(),
            (_, true) => partition.chain([Some(self.rank.clone())]).collect(),
            _ => input.unique_key.clone().filter(|_| self.first == 1),
        }
    }
}
