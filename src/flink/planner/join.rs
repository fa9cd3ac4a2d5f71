//! Chooses a join's operator by what its condition says about time.
//!
//! A streaming join keeps each row for as long as a partner may still come. The condition decides
//! how long that is:
//!
//! | The condition | Flink's rule | A row is kept | Time attributes |
//! |---|---|---|---|
//! | equates both sides' windows | `StreamPhysicalWindowJoinRule` | until its window ends | stay |
//! | bounds the gap in time | `StreamPhysicalIntervalJoinRule` | for that long | stay |
//! | says neither | `StreamPhysicalJoinRule` | for ever | are lost |
//!
//! The first two know when a row has no partner, so even as outer joins they only insert. A regular
//! outer join has to pad such a row at once, and retract it if a partner comes after all.

use super::extension::PlannerExtension;
use super::operator_input::OperatorInput;
use super::stateful::StatefulNode;
use super::stream::{ChangelogKind, Stream, WindowKeys};
use super::stream_planner::StreamPlanner;
use super::time_bounds::{JoinTimes, TimeBounds};
use crate::base::error::Result;
use crate::expr::Expr;
use crate::flink::operators::{
    JoinCondition, Stamp, StreamingJoinOperator, TimeIntervalJoin, WindowJoinOperator,
};
use crate::plan::{Join, JoinKind, Plan, Side, TtlTarget};

/// A join, taken apart into the equalities by which rows are hashed and the rest of its condition.
pub(super) struct KeyedJoin<'s> {
    pub left: KeyedJoinInput<'s>,
    pub right: KeyedJoinInput<'s>,
    pub condition: JoinCondition,
}

pub(super) struct KeyedJoinInput<'s> {
    pub stream: &'s Stream,
    /// This input's side of each equality.
    pub key: Vec<Expr>,
}

impl<'s> KeyedJoin<'s> {
    pub fn new(join: &Join, left: &'s Stream, right: &'s Stream) -> KeyedJoin<'s> {
        let ([left_key, right_key], rest) = join.keys(&left.layout, &right.layout);
        KeyedJoin {
            left: KeyedJoinInput {
                stream: left,
                key: left_key,
            },
            right: KeyedJoinInput {
                stream: right,
                key: right_key,
            },
            condition: JoinCondition {
                kind: join.kind,
                rest,
                layout: [&left.layout[..], &right.layout].concat(),
            },
        }
    }

    fn input(&self, side: Side) -> &KeyedJoinInput<'s> {
        match side {
            Side::Left => &self.left,
            Side::Right => &self.right,
        }
    }

    /// Whether one side's unique key is a unique key of the output too. It is if each of its rows
    /// is emitted at most once, and no row is padded with NULLs in its place.
    fn keeps_unique_key(&self, side: Side) -> bool {
        let kind = self.condition.kind;
        let is_emitted_once = if kind.decides_per_left_row() {
            side == Side::Left
        } else {
            self.input(side.other()).is_unique_on_key()
        };
        is_emitted_once
            && !kind.keeps_unmatched(side.other())
            && self.input(side).stream.unique_key.is_some()
    }
}

impl KeyedJoinInput<'_> {
    pub fn rows(&self) -> OperatorInput {
        OperatorInput::of_rows(self.stream, self.key.clone())
    }

    /// Whether a row of the other side can have at most one partner in this one.
    pub fn is_unique_on_key(&self) -> bool {
        let Some(unique_key) = &self.stream.unique_key else {
            return false;
        };
        unique_key
            .iter()
            .all(|column| self.key.contains(&column.expr()))
    }

    /// The rows for a window join, hashed by the keys that are not the window's bounds.
    fn windowed_rows(&self, window: WindowKeys) -> OperatorInput {
        let mut other_keys = Vec::new();
        for (position, key) in self.key.iter().enumerate() {
            if position != window.start && position != window.end {
                other_keys.push(key.clone());
            }
        }
        OperatorInput::of_rows(self.stream, other_keys).with_window(window.bounds(&self.key))
    }
}

impl<'a, E: PlannerExtension> StreamPlanner<'a, E> {
    pub(super) fn translate_join(&mut self, plan: &'a Plan, join: &Join) -> Result<Stream> {
        let left = self.translate(&plan.inputs[0])?;
        let right = self.translate(&plan.inputs[1])?;
        let keyed = KeyedJoin::new(join, &left, &right);

        let stream = if let Some(window) = self.joined_window(&keyed)? {
            self.add_window_join(plan, keyed, window)?
        } else if let Some(bounds) = time_bounds(join, &left, &right) {
            self.add_interval_join(plan, join.kind, &left, &right, bounds)?
        } else {
            return Ok(self.add_regular_join(plan, keyed));
        };
        let mut roles = [left.temporal_roles(), right.temporal_roles()].concat();
        roles.retain(|(column, _)| plan.output.contains(column));
        Ok(Stream { roles, ..stream })
    }

    /// The window's place among the keys, if the join equates start with start and end with end.
    fn joined_window(&self, join: &KeyedJoin<'_>) -> Result<Option<WindowKeys>> {
        let Some(left) = join.left.stream.window_keys(&join.left.key) else {
            return Ok(None);
        };
        let Some(right) = join.right.stream.window_keys(&join.right.key) else {
            return Ok(None);
        };
        if left.start != right.start || left.end != right.end {
            return Ok(None);
        }
        if left.windows != right.windows {
            return Err(self
                .refusal("Both sides of a window join need the same kind and length of window."));
        }
        Ok(Some(left))
    }

    fn add_window_join(
        &mut self,
        plan: &Plan,
        join: KeyedJoin<'_>,
        window: WindowKeys,
    ) -> Result<Stream> {
        self.require_inserts(join.left.stream, "A window join")?;
        self.require_inserts(join.right.stream, "A window join")?;
        let stamp = self.window_stamp(window.windows, "A window join")?;
        let inputs = vec![
            join.left.windowed_rows(window),
            join.right.windowed_rows(window),
        ];
        let operator = WindowJoinOperator {
            condition: join.condition,
            assigner: window.windows.assigner,
        };
        let node = StatefulNode::new("join", "Window join", stamp, operator);
        Ok(self.add_keyed(node, inputs, &plan.output))
    }

    fn add_interval_join(
        &mut self,
        plan: &Plan,
        kind: JoinKind,
        left: &Stream,
        right: &Stream,
        bounds: TimeBounds,
    ) -> Result<Stream> {
        self.require_inserts(left, "An interval join")?;
        self.require_inserts(right, "An interval join")?;
        // The operator applies the bounds itself, so they are left out of its condition.
        let join = KeyedJoin::new(
            &Join::new(kind, Expr::conjunction(bounds.rest)),
            left,
            right,
        );
        let JoinTimes {
            left: left_time,
            right: right_time,
            clock,
        } = bounds.times;
        let inputs = vec![
            join.left.rows().with_time(clock, &left_time),
            join.right.rows().with_time(clock, &right_time),
        ];
        let operator = TimeIntervalJoin {
            condition: join.condition,
            lower_bound_ms: bounds.lower_ms,
            upper_bound_ms: bounds.upper_ms,
        };
        let node = StatefulNode::new("join", "Interval join", Stamp::by(clock), operator);
        Ok(self.add_keyed(node, inputs, &plan.output))
    }

    fn add_regular_join(&mut self, plan: &Plan, join: KeyedJoin<'_>) -> Stream {
        let input_of = |side: Side| OperatorInput {
            ttl: plan
                .span
                .and_then(|span| self.hinted_ttl(TtlTarget::Join(span, side))),
            ..join.input(side).rows()
        };
        let inputs = vec![input_of(Side::Left), input_of(Side::Right)];
        let changelog = match join.condition.kind {
            JoinKind::Inner | JoinKind::Cross | JoinKind::LeftSemi => {
                join.left.stream.changelog.or(join.right.stream.changelog)
            }
            JoinKind::LeftAnti | JoinKind::LeftSingle | JoinKind::Existence => {
                ChangelogKind::Updating("a subquery")
            }
            _ => ChangelogKind::Updating("an outer join"),
        };
        let mut unique_key = None;
        let mut is_out_of_order = false;
        if let Some(side) = Side::BOTH
            .into_iter()
            .find(|side| join.keeps_unique_key(*side))
        {
            let KeyedJoinInput { stream, key } = join.input(side);
            unique_key = stream.unique_key.clone();
            // If a row's join key can change, its old and new versions go through different
            // subtasks.
            is_out_of_order =
                !stream.stays_in_order(key) || join.input(side.other()).stream.is_out_of_order;
        }

        let node = StatefulNode::new(
            "join",
            "Join",
            Stamp::None,
            StreamingJoinOperator(join.condition),
        );
        let stream = self.add_keyed(node, inputs, &plan.output);
        Stream {
            changelog,
            unique_key,
            is_out_of_order,
            ..stream
        }
    }
}

/// A join that stands for a subquery is never an interval join.
fn time_bounds(join: &Join, left: &Stream, right: &Stream) -> Option<TimeBounds> {
    if join.kind.decides_per_left_row() {
        return None;
    }
    TimeBounds::of(join.condition.as_ref()?.conjuncts(), left, right)
}
