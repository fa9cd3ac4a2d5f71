//! A group's accumulators in keyed state, able to take rows back and to merge.
//!
//! A sum can be undone by subtracting. A maximum cannot, so where rows can be taken back MIN and
//! MAX also count how often each value is present, and FIRST_VALUE and LAST_VALUE list them all.
//! DISTINCT keeps the same counts, and lets a value through only when it comes or goes.

use crate::base::error::Result;
use crate::base::limits;
use crate::data::{DataType, Dialect, Row, RowKind, Value};
use crate::expr::Expr;
use crate::expr::aggregate::{AggregateCall, AggregateFunction, CollectedAggregate, Sketch};
use crate::flink::state::maps::bump;
use crate::flink::state::{MapId, Maps};

/// Holds one value: the number of rows, then for each call the number of its values and its
/// accumulator. The maps before it are the operator's own.
const TOTALS: MapId = MapId(16);

type ExactCounts<'a> = Vec<(&'a str, i64)>;

#[derive(Clone)]
pub struct Accumulators {
    pub calls: Vec<AggregateCall>,
    retracts: bool,
    /// Whether each sketch has the exact counts beside it, for the page to hold it against.
    pub keeps_exact: bool,
    /// Whether it is given the totals of a first phase, in place of operands.
    pub takes_partials: bool,
}

/// One call, and the maps that it needs besides its totals.
struct Slot<'a> {
    call: &'a AggregateCall,
    counts: Option<MapId>,
    list: Option<MapId>,
    exact: Option<MapId>,
    /// Where its count and its accumulator are among the totals.
    own: std::ops::Range<usize>,
}

impl Accumulators {
    pub fn new(calls: Vec<AggregateCall>, retracts: bool) -> Accumulators {
        Accumulators {
            calls,
            retracts,
            keeps_exact: false,
            takes_partials: false,
        }
    }

    /// What to compute from each row.
    pub fn operands(&self) -> Vec<Expr> {
        self.calls
            .iter()
            .flat_map(|call| call.inputs().into_iter().take(call.arguments.len()))
            .collect()
    }

    fn slots(&self) -> impl Iterator<Item = Slot<'_>> {
        (0..)
            .zip(&self.calls)
            .scan(1, |start, (position, call): (u32, _)| {
                let is_extreme = matches!(
                    call.function,
                    AggregateFunction::Min | AggregateFunction::Max
                );
                let is_end = matches!(call.function, AggregateFunction::End { .. });
                let own = *start..*start + 1 + call.state_types.len();
                *start = own.end;
                Some(Slot {
                    call,
                    counts: (call.distinct || (is_extreme && self.retracts))
                        .then_some(MapId(TOTALS.0 + 1 + 2 * position)),
                    list: (call.collects() || (is_end && self.retracts))
                        .then_some(MapId(TOTALS.0 + 2 + 2 * position)),
                    exact: (self.keeps_exact
                        && matches!(call.function, AggregateFunction::Sketch(_)))
                    .then_some(MapId(TOTALS.0 + 2 + 2 * position)),
                    own,
                })
            })
    }

    /// Their entry stays, empty, until they are put back.
    fn take_totals(&self, maps: &mut Maps) -> Row {
        maps.value_mut(TOTALS)
            .map(std::mem::take)
            .unwrap_or_else(|| {
                let calls = self
                    .calls
                    .iter()
                    .flat_map(|call| [vec![Value::Int(0)], call.initial()].concat());
                [Value::Int(0)].into_iter().chain(calls).collect()
            })
    }

    /// Adds a row to the group or takes one out.
    pub fn apply(
        &self,
        maps: &mut Maps,
        kind: RowKind,
        mut operands: &[Value],
        dialect: Dialect,
    ) -> Result<()> {
        if self.takes_partials {
            let mut other = Maps::default();
            other.set_value(TOTALS, operands.to_vec());
            return self.merge(maps, &other, dialect);
        }
        let (change, mut totals) = (if kind.adds() { 1 } else { -1 }, self.take_totals(maps));
        if bump(&mut totals[0], change) <= 0 {
            maps.clear_from(TOTALS);
            return Ok(());
        }
        let outcome = self.slots().try_for_each(|slot| {
            let arguments = operands
                .split_off(..slot.call.arguments.len())
                .expect("each call has its operands");
            let counts =
                !arguments.iter().any(Value::is_null) && slot.count(maps, arguments, change);
            if counts {
                slot.fold(&mut totals, maps, (arguments, change), dialect)
            } else {
                Ok(())
            }
        });
        maps.set_value(TOTALS, totals);
        outcome
    }

    /// Adds the rows of `other` after those of `maps`.
    pub fn merge(&self, maps: &mut Maps, other: &Maps, dialect: Dialect) -> Result<()> {
        let Some(theirs) = other.value(TOTALS) else {
            return Ok(());
        };
        let mut totals = maps
            .remove(TOTALS, Row::new())
            .unwrap_or_else(|| self.take_totals(maps));
        bump(&mut totals[0], theirs[0].cell().int());
        for slot in self.slots() {
            let values: Vec<&Row> = match (slot.list, slot.counts) {
                (Some(list), _) => other.entries(list).map(|(_, value)| value).collect(),
                (None, Some(counts)) => other.entries(counts).map(|(value, _)| value).collect(),
                (None, None) => {
                    let (own, theirs) = (&mut totals[slot.own.clone()], &theirs[slot.own.clone()]);
                    bump(&mut own[0], theirs[0].cell().int());
                    slot.call
                        .merge(dialect, &mut own[1..], |part| theirs[1 + part].cell())?;
                    for (value, count) in slot
                        .exact
                        .into_iter()
                        .flat_map(|exact| other.entries(exact))
                    {
                        slot.tally(maps, value, count[0].cell().int());
                    }
                    continue;
                }
            };
            for value in values {
                let copies = slot
                    .counts
                    .and_then(|counts| other.get(counts, value.clone()));
                if slot.count(
                    maps,
                    value,
                    copies.map_or(1, |copies| copies[0].cell().int()),
                ) {
                    slot.fold(&mut totals, maps, (value, 1), dialect)?;
                }
            }
        }
        maps.set_value(TOTALS, totals);
        Ok(())
    }

    /// The result of each call. `None` if the group has no rows.
    pub fn results(&self, maps: &Maps, dialect: Dialect) -> Result<Option<Row>> {
        let results = |totals: &Row| {
            self.slots()
                .map(|slot| slot.result(totals, maps, dialect))
                .collect()
        };
        maps.value(TOTALS).map(results).transpose()
    }

    /// For each AVG, the sum and the count that stand for it.
    pub fn parts_of_means(&self, maps: &Maps) -> Vec<Vec<(Value, DataType)>> {
        let means = self
            .slots()
            .filter(|slot| matches!(slot.call.function, AggregateFunction::Avg));
        let parts = |slot: Slot<'_>| {
            Some(
                maps.value(TOTALS)?[slot.own][1..]
                    .iter()
                    .cloned()
                    .zip(slot.call.state_types.clone())
                    .collect(),
            )
        };
        means.filter_map(parts).collect()
    }

    /// Each sketch with its cells, and with the exact count of each value if those are kept.
    pub fn sketches<'a>(&self, maps: &'a Maps) -> Vec<(Sketch, Vec<i64>, ExactCounts<'a>)> {
        let sketch = |slot: Slot<'_>| {
            let AggregateFunction::Sketch(sketch) = slot.call.function else {
                return None;
            };
            let cells = maps.value(TOTALS)?[slot.own][1..]
                .iter()
                .map(|cell| cell.cell().int())
                .collect();
            let exact = slot.exact.into_iter().flat_map(|exact| maps.entries(exact));
            Some((
                sketch,
                cells,
                exact
                    .map(|(value, count)| (value[0].cell().text(), count[0].cell().int()))
                    .collect(),
            ))
        };
        self.slots().filter_map(sketch).collect()
    }

    /// The types of the totals, if those are all that there is, and so can travel as one row.
    pub fn partial_types(&self) -> Option<Vec<DataType>> {
        let calls = self
            .calls
            .iter()
            .flat_map(|call| [&[DataType::BigInt], &call.state_types[..]].concat());
        let is_fixed = |slot: Slot<'_>| {
            slot.counts.or(slot.list).or(slot.exact).is_none()
                && slot.call.user().is_none_or(|user| user.0.merges())
        };
        let is_fixed = !self.retracts && self.slots().all(is_fixed);
        is_fixed.then(|| [DataType::BigInt].into_iter().chain(calls).collect())
    }

    pub fn to_partial(&self, mut maps: Maps) -> Row {
        self.take_totals(&mut maps)
    }
}

impl Slot<'_> {
    /// Counts copies of a value in or out. True unless it is counted and neither came nor went by
    /// that.
    fn count(&self, maps: &mut Maps, value: &[Value], change: i64) -> bool {
        let Some(counts) = self.counts else {
            return true;
        };
        let present = bump(
            &mut maps.get_or(counts, value.to_vec(), || vec![Value::Int(0)])[0],
            change,
        );
        if present <= 0 {
            maps.remove(counts, value.to_vec());
        }
        present == change.max(0)
    }

    fn tally(&self, maps: &mut Maps, value: &[Value], change: i64) {
        if let Some(exact) = self.exact {
            bump(
                &mut maps.get_or(exact, value.to_vec(), || vec![Value::Int(0)])[0],
                change,
            );
        }
    }

    fn fold(
        &self,
        totals: &mut [Value],
        maps: &mut Maps,
        (value, change): (&[Value], i64),
        dialect: Dialect,
    ) -> Result<()> {
        self.tally(maps, value, change);
        let ((count, state), call) = (totals[self.own.clone()].split_at_mut(1), self.call);
        match (self.list, self.counts, &call.function) {
            (Some(list), ..) if change > 0 => drop(maps.push(list, Row::new(), value.to_vec())),
            (Some(list), ..) => drop(maps.remove_value(list, value)),
            _ if bump(&mut count[0], change) == 0 => state.clone_from_slice(&call.initial()),
            _ if change > 0 => call.add(dialect, state, |position| value[position].cell())?,
            (_, Some(counts), extreme @ (AggregateFunction::Min | AggregateFunction::Max)) => {
                let mut present = maps.entries(counts);
                let next = if *extreme == AggregateFunction::Min {
                    present.next()
                } else {
                    present.next_back()
                };
                state[0] = next.map_or(Value::Null, |(value, _)| value[0].clone());
            }
            (
                ..,
                AggregateFunction::Count
                | AggregateFunction::Sum
                | AggregateFunction::Avg
                | AggregateFunction::Spread(_),
            ) => {
                call.retract(dialect, state, value[0].cell())?;
            }
            _ => {}
        }
        Ok(())
    }

    fn result(&self, totals: &[Value], maps: &Maps, dialect: Dialect) -> Result<Value> {
        let Some(list) = self.list else {
            return self.call.result(dialect, &totals[self.own.clone()][1..]);
        };
        let mut values = maps.entries(list).map(|(_, value)| &value[0]).peekable();
        Ok(match &self.call.function {
            AggregateFunction::Collected(CollectedAggregate::List { separator, .. })
                if values.peek().is_some() =>
            {
                let text = values
                    .map(|value| value.cell().text())
                    .collect::<Vec<_>>()
                    .join(separator);
                limits::STRING_BYTES.check(text.len() as u64)?;
                Value::Text(text.into())
            }
            AggregateFunction::End { last: true, .. } => {
                values.next_back().cloned().unwrap_or(Value::Null)
            }
            _ => values.next().cloned().unwrap_or(Value::Null),
        })
    }
}
