//! Queries for the best few rows: a limit on ROW_NUMBER, or LIMIT itself.
//!
//! SQL has no clause for the best rows of each key, so Flink's `FlinkLogicalRankRule` looks for
//! this idiom:
//!
//! ```sql
//! SELECT * FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY v) AS n FROM t) WHERE n <= 3
//! ```
//!
//! It gets one of three operators:
//!
//! - Partitioned by a window, it is a *window top-N*, which emits each window's rows once, at its
//!   end.
//! - For the one first or last row by a time attribute, it is a *deduplication*, which keeps one
//!   row a key.
//! - Otherwise it is a *top-N*, which corrects its result for ever.

use std::ops::RangeInclusive;

use super::column_role::ColumnRole;
use super::extension::PlannerExtension;
use super::operator_input::OperatorInput;
use super::predicates::ConstantBound;
use super::stateful::StatefulNode;
use super::stream::{ChangelogKind, Stream, WindowKeys, hidden_column};
use super::stream_planner::StreamPlanner;
use crate::base::error::{Error, Result};
use crate::data::{DataType, Value};
use crate::expr::{Attribute, Comparison, Expr, ExprOp, NamedExpr};
use crate::flink::operators::{Deduplicate, RankInput, Ranking, Stamp, TopN, WindowRank};
use crate::plan::{Node, Plan, SortKey, WindowFunction};

/// The best rows that a query asks for, after Flink's `FlinkLogicalRank`.
struct RankQuery<'p> {
    partition: &'p [Expr],
    order: &'p [SortKey],
    /// The first and the last rank that are wanted, counting from 1.
    first: u64,
    last: u64,
    rank: Attribute,
    /// Whether the rank is read. If it is, a new best row changes the output for every row below
    /// it.
    shows_rank: bool,
}

impl<'a, E: PlannerExtension> StreamPlanner<'a, E> {
    /// Translates `plan` with the filter above it. `None` unless `plan` computes a rank, and
    /// `condition` puts an upper limit on that.
    pub(super) fn try_rank(&mut self, plan: &'a Plan, condition: &Expr) -> Result<Option<Stream>> {
        let Node::Window(window) = &plan.node else {
            return Ok(None);
        };
        let [call] = window.calls.as_slice() else {
            return Ok(None);
        };
        if !call.function.is_ranking() {
            return Ok(None);
        }
        let rank = &call.column;
        let RankFilter { first, last, rest } = RankFilter::of(condition, rank);
        if last == RankFilter::UNLIMITED {
            if rest
                .iter()
                .any(|conjunct| compares_with_column(conjunct, rank))
            {
                return Err(Error::unsupported(
                    "a limit on the rank that is not a constant",
                ));
            }
            return Ok(None);
        }
        if call.function != WindowFunction::RowNumber {
            let name = call.function.name().to_uppercase();
            let message = format!("A top-N on a stream goes by ROW_NUMBER, and cannot by {name}.");
            return Err(self.refusal(message).at(plan.span));
        }
        if last < 1 {
            let message = "Rows are numbered from 1, so this condition keeps none.";
            return Err(self.refusal(message).at(plan.span));
        }

        let is_read = self.is_read_above(rank)
            || rest.iter().flat_map(Expr::columns).any(|read| read == rank);
        let query = RankQuery {
            partition: &window.partition,
            order: &window.order,
            first: first as u64,
            last: last as u64,
            rank: rank.clone(),
            // A rank that can have only one value is a constant.
            shows_rank: is_read && first != last,
        };
        let input = self.translate(plan.input())?;
        let mut stream = self
            .add_rank(&input, &query)
            .map_err(|error| error.at(plan.span))?;
        if let Some(rest) = Expr::conjunction(rest) {
            stream = self.add_filter(stream, &rest);
        }
        Ok(Some(stream))
    }

    /// LIMIT, with any OFFSET above it and ORDER BY below it, is a top-N without a partition. In
    /// Flink too, `StreamExecLimit` and `StreamExecSortLimit` are kinds of `StreamExecRank`.
    pub(super) fn translate_limit(&mut self, plan: &'a Plan) -> Result<Stream> {
        let (skipped, limit) = match plan.node {
            Node::Offset(skipped) => (skipped, &**plan.input()),
            _ => (0, plan),
        };
        // The limit counts the skipped rows too.
        let Node::Limit(last) = limit.node else {
            return Err(self.refusal("On a stream, OFFSET needs a LIMIT or a FETCH."));
        };
        let limited = LimitedRows::of(limit.input());
        let input = self.translate(limited.input)?;
        let stream = if last <= skipped {
            self.add_filter(input, &Expr::literal(Value::Bool(false), DataType::Boolean))
        } else {
            let query = RankQuery {
                partition: &[],
                order: limited.order,
                first: skipped + 1,
                last,
                rank: hidden_column("rank", DataType::BigInt),
                shows_rank: false,
            };
            self.add_top_n(&input, &query)
        };
        Ok(self.add_projection(stream, &limited.items))
    }

    fn add_rank(&mut self, input: &Stream, query: &RankQuery<'_>) -> Result<Stream> {
        if let Some(window) = input.window_keys(query.partition) {
            return self.add_window_rank(input, query, window);
        }
        match query.as_deduplication(input) {
            Some(deduplicate) if !input.has_updates() => {
                Ok(self.add_deduplication(input, query, deduplicate))
            }
            _ => Ok(self.add_top_n(input, query)),
        }
    }

    /// Flink's `StreamExecWindowRank`, or its `StreamExecWindowDeduplicate`.
    fn add_window_rank(
        &mut self,
        input: &Stream,
        query: &RankQuery<'_>,
        window: WindowKeys,
    ) -> Result<Stream> {
        self.require_inserts(input, "A window top-N")?;
        let stamp = self.window_stamp(window.windows, "A window top-N")?;
        let mut key = query.partition.to_vec();
        key.retain(|part| input.window_part(part).is_none());
        let rows = OperatorInput::of_rows(input, key)
            .with_window(window.bounds(query.partition))
            .with_operands(query.sort_exprs());

        let mut ranking = query.ranking();
        let title = match query.as_deduplication(input) {
            Some(deduplicate) => {
                ranking.prefers_newer = deduplicate.keeps_last;
                "Window dedup".into()
            }
            None => format!("Window top {}", query.last),
        };
        let operator = WindowRank {
            ranking,
            assigner: window.windows.assigner,
        };
        let node = StatefulNode::new("rank", title, stamp, operator);
        let stream = self.add_keyed(node, vec![rows], &query.output(input));
        Ok(Stream {
            roles: input.temporal_roles(),
            unique_key: query.unique_key(input),
            pairs_updates: true,
            ..stream
        })
    }

    /// Flink's `StreamExecDeduplicate`. A key's first row is final, but its last is replaced by the
    /// next.
    fn add_deduplication(
        &mut self,
        input: &Stream,
        query: &RankQuery<'_>,
        operator: Deduplicate,
    ) -> Stream {
        let mut rows = OperatorInput::of_rows(input, query.partition.to_vec())
            .with_time(operator.clock, &query.order[0].expr);
        // A processing time that nothing reads must not make two equal rows differ.
        for (value, column) in rows.row.iter_mut().zip(&input.layout) {
            if !self.is_read_above(column) {
                *value = column.expr();
            }
        }
        let (title, changelog) = if operator.keeps_last {
            (
                "Keep last",
                ChangelogKind::Updating("keeping the last row of each key"),
            )
        } else {
            ("Keep first", ChangelogKind::InsertOnly)
        };
        let node = StatefulNode::new("dedup", title, Stamp::by(operator.clock), operator);
        let stream = self.add_keyed(node, vec![rows], &query.output(input));
        Stream {
            changelog,
            roles: input.temporal_roles(),
            unique_key: query.unique_key(input),
            pairs_updates: true,
            ..stream
        }
    }

    /// Flink's `StreamExecRank`.
    fn add_top_n(&mut self, input: &Stream, query: &RankQuery<'_>) -> Stream {
        // Flink does not read a processing time here. A row and its retraction would get different
        // times, and so would not match. As a sort key, a processing time is therefore the same for
        // all rows, which rank by arrival.
        let sort_value = |key: Expr| {
            let is_processing_time =
                key.as_column().is_some() && input.materialize_time(&key) != key;
            if is_processing_time {
                Expr::literal(Value::Null, key.data_type)
            } else {
                key
            }
        };
        let sort_values = query.sort_exprs().into_iter().map(sort_value).collect();
        let rows = OperatorInput {
            row: input.columns(),
            ..OperatorInput::of_operands(input, query.partition.to_vec(), sort_values)
        };

        // Without an order, no later row pushes an earlier one out.
        let (title, changelog) = match query.order {
            [] => (format!("Limit {}", query.last), input.changelog),
            _ => (
                format!("Top {}", query.last),
                ChangelogKind::Updating("a top-N"),
            ),
        };
        let operator = TopN {
            ranking: query.ranking(),
            input: query.strategy(input),
            shows_rank: query.shows_rank,
        };
        let node = StatefulNode::new("rank", title, Stamp::None, operator);
        let stream = self.add_keyed(node, vec![rows], &query.output(input));

        let mut roles = input.roles.clone();
        roles.retain(|(_, role)| matches!(role, ColumnRole::Time(_)));
        // A key of partition and rank is this operator's own, and so in order.
        let has_own_key = query.first == query.last || query.shows_rank;
        Stream {
            changelog,
            roles,
            unique_key: query.unique_key(input),
            pairs_updates: query.last == 1,
            is_out_of_order: !has_own_key && !input.stays_in_order(query.partition),
            ..stream
        }
    }
}

impl RankQuery<'_> {
    /// The query as a deduplication, if it asks for one row in the order of a time attribute.
    fn as_deduplication(&self, input: &Stream) -> Option<Deduplicate> {
        let [key] = self.order else {
            return None;
        };
        let clock = input.clock_of(&key.expr)?;
        (self.last == 1).then_some(Deduplicate {
            clock,
            keeps_last: key.direction.descending,
        })
    }

    /// Flink's `RankProcessStrategy`. If a row can never drop back, the operator need keep only the
    /// best N. Otherwise it keeps every row, since any of them may move up when a better one is
    /// retracted.
    fn strategy(&self, input: &Stream) -> RankInput {
        if !input.has_updates() {
            return RankInput::Inserts;
        }
        let Some(unique_key) = &input.unique_key else {
            return RankInput::Retractions;
        };
        let is_in_key = |part: &Expr| {
            part.as_column()
                .is_some_and(|column| unique_key.contains(column))
        };
        let stays_in_partition = self.partition.iter().all(is_in_key);
        let only_improves = |key: &SortKey| {
            let better = if key.direction.descending {
                ColumnRole::Rising
            } else {
                ColumnRole::Falling
            };
            key.expr
                .as_column()
                .is_some_and(|column| input.has_role(column, better))
        };
        if stays_in_partition && !self.order.is_empty() && self.order.iter().all(only_improves) {
            return RankInput::Improvements(input.positions_of(unique_key));
        }
        RankInput::Retractions
    }

    fn ranking(&self) -> Ranking {
        let directions = self.order.iter().map(|key| key.direction).collect();
        Ranking {
            directions,
            first: self.first,
            last: self.last,
            prefers_newer: false,
        }
    }

    fn sort_exprs(&self) -> Vec<Expr> {
        self.order.iter().map(|key| key.expr.clone()).collect()
    }

    fn output(&self, input: &Stream) -> Vec<Attribute> {
        let mut columns = input.layout.clone();
        columns.push(self.rank.clone());
        columns
    }

    /// A partition has one row of each rank. Without the rank, only the input's key tells them
    /// apart.
    fn unique_key(&self, input: &Stream) -> Option<Vec<Attribute>> {
        let partition = self.partition.iter().map(|part| part.as_column().cloned());
        if self.first == self.last {
            partition.collect()
        } else if self.shows_rank {
            partition.chain([Some(self.rank.clone())]).collect()
        } else if self.first == 1 {
            input.unique_key.clone()
        } else {
            None
        }
    }
}

/// A condition, taken apart into the range of ranks that it lets through and the rest.
struct RankFilter {
    first: i64,
    last: i64,
    rest: Vec<Expr>,
}

impl RankFilter {
    const UNLIMITED: i64 = i64::MAX;

    fn of(condition: &Expr, rank: &Attribute) -> RankFilter {
        let mut filter = RankFilter {
            first: 1,
            last: RankFilter::UNLIMITED,
            rest: Vec::new(),
        };
        for conjunct in condition.conjuncts() {
            match ranks_passed(&conjunct, rank) {
                Some(ranks) => {
                    filter.first = filter.first.max(*ranks.start());
                    filter.last = filter.last.min(*ranks.end());
                }
                None => filter.rest.push(conjunct),
            }
        }
        filter
    }
}

/// The ranks that a conjunct lets through, if it compares `rank` with a constant.
fn ranks_passed(conjunct: &Expr, rank: &Attribute) -> Option<RangeInclusive<i64>> {
    let bound = ConstantBound::of(conjunct).filter(|bound| bound.column == rank)?;
    let &Value::Int(limit) = bound.constant else {
        return None;
    };
    match bound.comparison {
        Comparison::Equal => Some(limit..=limit),
        Comparison::Less => Some(1..=limit.saturating_sub(1)),
        Comparison::LessOrEqual => Some(1..=limit),
        Comparison::Greater => Some(limit.saturating_add(1)..=RankFilter::UNLIMITED),
        Comparison::GreaterOrEqual => Some(limit..=RankFilter::UNLIMITED),
        _ => None,
    }
}

/// Whether a conjunct compares `rank` with something that varies from row to row.
fn compares_with_column(conjunct: &Expr, rank: &Attribute) -> bool {
    let compares_rank = matches!(conjunct.op, ExprOp::Compare(_))
        && conjunct
            .args
            .iter()
            .any(|side| side.as_column() == Some(rank));
    compares_rank && conjunct.columns().count() > 1
}

/// What stands below a LIMIT.
struct LimitedRows<'p> {
    input: &'p Plan,
    /// Empty without an ORDER BY.
    order: &'p [SortKey],
    /// The projection to apply after the limit. The order may need columns that it drops.
    items: Vec<NamedExpr>,
}

impl<'p> LimitedRows<'p> {
    fn of(plan: &'p Plan) -> LimitedRows<'p> {
        if let Node::Project(items) = &plan.node
            && let Node::Sort(order) = &plan.input().node
        {
            return LimitedRows {
                input: plan.input().input(),
                order,
                items: items.clone(),
            };
        }
        let items = plan.output.iter().map(NamedExpr::passthrough).collect();
        match &plan.node {
            Node::Sort(order) => LimitedRows {
                input: plan.input(),
                order,
                items,
            },
            _ => LimitedRows {
                input: plan,
                order: &[],
                items,
            },
        }
    }
}
