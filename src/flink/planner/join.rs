//! Chooses a join's operator by what its condition says about time. That decides how long rows have
//! to be kept.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::Lowering;
use super::stateful::{OperatorInput, Stateful};
use super::stream::{Stream, Tap};
use crate::base::error::{Error, Result};
use crate::data::{DataType, Row, Value};
use crate::expr::{Arithmetic, Attribute, CastMode, Comparison, Expr, ExprOp};
use crate::flink::graph::{Exchange, Head, Parallelism};
use crate::flink::operators::{
    JoinCondition, LookupJoin, Stamp, StateDistribution, StatelessOperator, StreamingJoinOperator,
    TaskClocks, TemporalRowTimeJoinOperator, TimeIntervalJoin, WindowJoinOperator,
};
use crate::flink::time::{Clock, EventTime};
use crate::plan::{self, JoinKind, Node, Plan};

/// Whether two types differ at most in precision.
fn is_same_kind(a: DataType, b: DataType) -> bool {
    std::mem::discriminant(&a) == std::mem::discriminant(&b)
}

/// `expr` as a column plus a constant number of milliseconds, if it is one.
pub(super) fn as_shifted(expr: &Expr) -> Option<(&Attribute, i64)> {
    let millis = |interval: &Expr| match (interval.as_literal(), interval.data_type) {
        (Some(Value::Int(micros)), DataType::Interval(fields)) if !fields.counts_months() => {
            Some(micros / 1000)
        }
        _ => None,
    };
    let shifted =
        |time, by: i64| as_shifted(time).map(|(column, shift)| (column, shift.saturating_add(by)));
    match (&expr.op, expr.args.as_slice()) {
        (ExprOp::Column(column), _) => Some((column, 0)),
        (ExprOp::Cast(CastMode::Implicit), [time])
            if is_same_kind(time.data_type, expr.data_type) =>
        {
            as_shifted(time)
        }
        (ExprOp::Arithmetic(Arithmetic::Add), [a, b]) => millis(b)
            .and_then(|by| shifted(a, by))
            .or_else(|| shifted(b, millis(a)?)),
        (ExprOp::Function(function), [unit, count, time]) if function.name == "timestampadd" => {
            let units = [
                ("SECOND", 1000),
                ("MINUTE", 60_000),
                ("HOUR", 3_600_000),
                ("DAY", 86_400_000),
                ("WEEK", 604_800_000),
            ];
            let (Value::Text(unit), &Value::Int(count)) = (unit.as_literal()?, count.as_literal()?)
            else {
                return None;
            };
            shifted(
                time,
                count.checked_mul(
                    units
                        .into_iter()
                        .find(|(name, _)| unit.eq_ignore_ascii_case(name))?
                        .1,
                )?,
            )
        }
        (ExprOp::Arithmetic(Arithmetic::Subtract), [time, interval]) => {
            shifted(time, -millis(interval)?)
        }
        _ => None,
    }
}

/// What a condition says of how far a left row's time is after a right row's.
struct Interval {
    times: [Expr; 2],
    clock: Clock,
    bounds_ms: [Option<i64>; 2],
}

impl Interval {
    fn of(part: &Expr, inputs: &[Stream; 2]) -> Option<Interval> {
        let (ExprOp::Compare(comparison), [a, b]) = (&part.op, part.args.as_slice()) else {
            return None;
        };
        let ((a, a_shift), (b, b_shift)) = (as_shifted(a)?, as_shifted(b)?);
        let limit = b_shift.saturating_sub(a_shift);
        let [least, most] = match comparison {
            Comparison::Equal => [Some(limit), Some(limit)],
            Comparison::GreaterOrEqual => [Some(limit), None],
            Comparison::Greater => [Some(limit + 1), None],
            Comparison::LessOrEqual => [None, Some(limit)],
            Comparison::Less => [None, Some(limit - 1)],
            _ => return None,
        };
        let (times, bounds_ms) = match inputs[0].layout.contains(a) {
            true => ([a.expr(), b.expr()], [least, most]),
            false => (
                [b.expr(), a.expr()],
                [most, least].map(|bound| Some(-bound?)),
            ),
        };
        let clock = inputs[0]
            .clock_of(&times[0])
            .filter(|clock| inputs[1].clock_of(&times[1]) == Some(*clock))?;
        Some(Interval {
            times,
            clock,
            bounds_ms,
        })
    }

    /// The interval that the condition's parts give together, if it is closed at both ends, and the
    /// other parts.
    fn closed(parts: Vec<Expr>, inputs: &[Stream; 2]) -> Option<(Interval, Vec<Expr>)> {
        let (mut found, mut rest) = (
            parts.iter().find_map(|part| Interval::of(part, inputs))?,
            Vec::new(),
        );
        for part in parts {
            match Interval::of(&part, inputs).filter(|other| other.times == found.times) {
                Some(Interval {
                    bounds_ms: [least, most],
                    ..
                }) => {
                    found.bounds_ms = [
                        found.bounds_ms[0].max(least),
                        found.bounds_ms[1].into_iter().chain(most).min(),
                    ];
                }
                None => rest.push(part),
            }
        }
        found
            .bounds_ms
            .iter()
            .all(Option::is_some)
            .then_some((found, rest))
    }
}

/// The keys of each side, and the rest of the join.
fn pairing(join: &plan::Join, inputs: &[Stream; 2]) -> ([Vec<Expr>; 2], JoinCondition) {
    let (keys, rest) = join.keys(&inputs[0].layout, &inputs[1].layout);
    (
        keys,
        JoinCondition {
            kind: join.kind,
            rest,
            layout: [&inputs[0].layout[..], &inputs[1].layout].concat(),
        },
    )
}

impl<'a> Lowering<'a> {
    pub(super) fn join(&mut self, plan: &'a Plan, join: &plan::Join) -> Result<Stream> {
        let inputs = [self.stream(&plan.inputs[0])?, self.stream(&plan.inputs[1])?];
        let in_time = |stream: Stream| {
            let roles = inputs
                .iter()
                .flat_map(Stream::roles_in_time)
                .filter(|(column, _)| plan.output.contains(column));
            Stream {
                roles: roles.collect(),
                ..stream
            }
        };
        if let Some(stream) = self.window_join(plan, join, &inputs)? {
            return Ok(in_time(stream));
        }
        if let Some(stream) = self.interval_join(plan, join, &inputs)? {
            return Ok(in_time(stream));
        }
        let (keys, pairing) = pairing(join, &inputs);
        let updated_by = match join.kind {
            JoinKind::Inner | JoinKind::Cross | JoinKind::LeftSemi => {
                inputs.iter().find_map(|input| input.updated_by)
            }
            JoinKind::LeftAnti | JoinKind::LeftSingle | JoinKind::Existence => Some("a subquery"),
            _ => Some("an outer join"),
        };
        // If a row can have only one partner, what told it from the others still does.
        let is_one = |side: usize| {
            inputs[side]
                .unique_key
                .as_ref()
                .is_some_and(|key| key.iter().all(|it| keys[side].contains(&it.expr())))
        };
        let keeps_key = |side: usize| {
            let has_one_partner = is_one(1 - side) || join.kind.decides_per_left_row();
            has_one_partner
                && !join.kind.keeps_unmatched(plan::Side::BOTH[1 - side])
                && (side == 0 || !join.kind.decides_per_left_row())
        };
        let keyed_side = (0..2).find(|side| keeps_key(*side) && inputs[*side].unique_key.is_some());
        let unique_key = keyed_side.and_then(|side| inputs[side].unique_key.clone());
        let is_out_of_order = keyed_side.is_some_and(|side| {
            !inputs[side].stays_in_order(&keys[side]) || inputs[1 - side].is_out_of_order
        });
        let ttl = |side: plan::Side| self.hinted_ttl(plan::TtlTarget::Join(plan.span?, side));
        let sides = inputs
            .iter()
            .zip(keys)
            .zip(plan::Side::BOTH)
            .map(|((input, key), side)| OperatorInput {
                ttl: ttl(side),
                ..OperatorInput::of_rows(input, key)
            })
            .collect();
        let stream = self.keyed(
            Stateful::new("join", "Join", Stamp::None, StreamingJoinOperator(pairing)),
            sides,
            &plan.output,
        );
        Ok(Stream {
            updated_by,
            unique_key,
            is_out_of_order,
            ..stream
        })
    }

    fn window_join(
        &mut self,
        plan: &Plan,
        join: &plan::Join,
        inputs: &[Stream; 2],
    ) -> Result<Option<Stream>> {
        let (keys, pairing) = pairing(join, inputs);
        let (Some((bounds, cut)), Some((theirs, other_cut))) =
            (inputs[0].window_in(&keys[0]), inputs[1].window_in(&keys[1]))
        else {
            return Ok(None);
        };
        if bounds != theirs {
            return Ok(None);
        }
        if cut != other_cut {
            return Err(self
                .refusal("Both sides of a window join need the same kind and length of window."));
        }
        inputs
            .iter()
            .try_for_each(|input| self.require_inserts(input, "A window join"))?;
        let side = |(input, keys): (&Stream, Vec<Expr>)| {
            let own = (0..keys.len())
                .filter(|at| !bounds.contains(at))
                .map(|at| keys[at].clone())
                .collect();
            OperatorInput {
                stamp: bounds.map(|at| keys[at].clone()).into(),
                ..OperatorInput::of_rows(input, own)
            }
        };
        let logic = WindowJoinOperator {
            condition: pairing,
            assigner: cut.windowing,
        };
        let operator = Stateful::new(
            "join",
            "Window join",
            self.window_stamp(cut, "A window join")?,
            logic,
        );
        Ok(Some(self.keyed(
            operator,
            inputs.iter().zip(keys).map(side).collect(),
            &plan.output,
        )))
    }

    fn interval_join(
        &mut self,
        plan: &Plan,
        join: &plan::Join,
        inputs: &[Stream; 2],
    ) -> Result<Option<Stream>> {
        let parts = join.condition.iter().flat_map(Expr::conjuncts).collect();
        let found = Interval::closed(parts, inputs).filter(|_| !join.kind.decides_per_left_row());
        let Some((
            Interval {
                times,
                clock,
                bounds_ms,
            },
            rest,
        )) = found
        else {
            return Ok(None);
        };
        inputs
            .iter()
            .try_for_each(|input| self.require_inserts(input, "An interval join"))?;
        let (keys, pairing) = pairing(&plan::Join::new(join.kind, Expr::conjunction(rest)), inputs);
        let logic = TimeIntervalJoin {
            condition: pairing,
            lower_bound_ms: bounds_ms[0].unwrap_or_default(),
            upper_bound_ms: bounds_ms[1].unwrap_or_default(),
        };
        let sides = inputs
            .iter()
            .zip(keys)
            .zip(&times)
            .map(|((input, key), time)| OperatorInput::of_rows(input, key).at(clock, time));
        Ok(Some(self.keyed(
            Stateful::new("join", "Interval join", Stamp::by(clock), logic),
            sides.collect(),
            &plan.output,
        )))
    }

    pub(super) fn temporal_join(
        &mut self,
        plan: &'a Plan,
        temporal: &plan::TemporalJoin,
    ) -> Result<Stream> {
        let left = self.stream(&plan.inputs[0])?;
        let time = temporal.time.expr();
        let stream = match self.require_clock(&left, &time, "FOR SYSTEM_TIME AS OF")? {
            Clock::Processing => self.lookup_join(plan, &temporal.join, &left)?,
            Clock::Event => {
                let inputs = [left.clone(), self.stream(&plan.inputs[1])?];
                let ([left_key, right_key], pairing) = pairing(&temporal.join, &inputs);
                let version_time = temporal.version_time.as_ref().ok_or_else(|| {
                    self.refusal(
                        "The right table of a temporal join needs a WATERMARK, to say from when \
                         each version holds.",
                    )
                })?;
                if !is_same_kind(version_time.data_type, time.data_type) {
                    return Err(self.refusal(
                        "Both event times of a temporal join have to be TIMESTAMP, or both \
                         TIMESTAMP_LTZ.",
                    ));
                }
                let primary_key = inputs[1]
                    .unique_key
                    .iter()
                    .flatten()
                    .map(Attribute::expr)
                    .collect::<Vec<_>>();
                if primary_key.is_empty()
                    || primary_key.iter().any(|column| !right_key.contains(column))
                {
                    return Err(self.refusal(
                        "The right table of a temporal join needs a primary key, and ON has to \
                         match all of it.",
                    ));
                }
                // Versions replace each other by the primary key. Any other equality only tests the
                // version found.
                let is_primary = |(_, right): &(Expr, Expr)| primary_key.contains(right);
                let (keys, others): (Vec<_>, Vec<_>) =
                    left_key.into_iter().zip(right_key).partition(is_primary);
                let tests = others
                    .into_iter()
                    .map(|(a, b)| Expr::predicate(ExprOp::Compare(Comparison::Equal), vec![a, b]));
                let pairing = JoinCondition {
                    rest: Expr::conjunction(tests.chain(pairing.rest.clone()).collect()),
                    ..pairing
                };
                let (left_key, right_key) = keys.into_iter().unzip();
                let sides = vec![
                    OperatorInput::of_rows(&left, left_key).at(Clock::Event, &time),
                    OperatorInput::of_rows(&inputs[1], right_key)
                        .at(Clock::Event, &version_time.expr()),
                ];
                self.keyed(
                    Stateful::new(
                        "join",
                        "Temporal join",
                        Stamp::EventTime,
                        TemporalRowTimeJoinOperator(pairing),
                    ),
                    sides,
                    &plan.output,
                )
            }
        };
        Ok(Stream {
            updated_by: left.updated_by,
            roles: left.roles_in_time(),
            ..stream
        })
    }

    /// The table's rows are there from the start. Its source stays only to bring those that are
    /// added.
    fn lookup_join(&mut self, plan: &'a Plan, join: &plan::Join, left: &Stream) -> Result<Stream> {
        let is_asked =
            |node: &Plan| matches!(&node.node, Node::Scan(table, _) if table.feed().is_lookup);
        if !plan.inputs[1].nodes().any(is_asked) {
            return Err(self.refusal(
                "A join AS OF a processing time needs a table that can be asked for a key, as a \
                 database can, and a file cannot. Add 'weir.lookup' = 'true' to the table's \
                 options to have it stand for one.",
            ));
        }
        let inputs = [left.clone(), self.stream(&plan.inputs[1])?];
        let ([left_key, right_key], pairing) = pairing(join, &inputs);
        if right_key.is_empty() {
            return Err(self.refusal("A lookup join needs an equality with a column of its table."));
        }
        let right = &inputs[1];
        let vertex = &mut self.graph.vertices[right.from[0].vertex.0];
        let (Head::Source(source), [Tap { branch: None, .. }], None) =
            (&mut vertex.head, &right.from[..], right.updated_by)
        else {
            return Err(Error::unsupported("a lookup in anything but a plain table"));
        };
        let readings = TaskClocks {
            dialect: self.dialect,
            now: EventTime::NONE,
            watermark: EventTime::NONE,
        };
        let keyed = StatelessOperator::Project {
            layout: right.layout.clone(),
            exprs: [right_key.clone(), right.columns()].concat(),
        };
        let mut table: BTreeMap<Row, Vec<Row>> = BTreeMap::new();
        for changes in Rc::get_mut(source)
            .expect("nothing else has it yet")
            .hand_over(readings)?
        {
            let changes = vertex
                .chain
                .iter()
                .map(|link| &link.step)
                .chain([&keyed])
                .try_fold(changes, |changes, step| step.apply(&changes, readings))?;
            for mut key in (0..changes.len()).map(|row| changes.rows.row(row)) {
                let row = key.split_off(right_key.len());
                table.entry(key).or_default().push(row);
            }
        }
        vertex.width = Parallelism::Fixed(1);
        let primary_key = right
            .unique_key
            .as_ref()
            .map(|key| key.iter().map(|it| it.position_in(&right.layout)).collect());
        let operator = Stateful::new(
            "join",
            "Lookup join",
            Stamp::None,
            LookupJoin {
                condition: pairing,
                table,
                primary_key,
            },
        );
        let operator = Stateful {
            homes: vec![StateDistribution::Broadcast; 2],
            ..operator
        };
        let (width, exchange) = self.onward(left);
        let sides = vec![
            (OperatorInput::of_rows(left, left_key), exchange),
            (
                OperatorInput::of_rows(right, right_key),
                Exchange::Broadcast,
            ),
        ];
        Ok(self.stateful(operator, sides, &plan.output, width))
    }
}
