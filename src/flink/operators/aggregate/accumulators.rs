//! A group's accumulators in keyed state. They can accumulate a row, retract one, and merge with
//! those of another group. Flink generates an `AggsHandleFunction` for the same purpose.
//!
//! A sum can be undone by subtracting, but a maximum cannot. So some calls need more than their
//! accumulator, which Flink keeps in a `MapView` or a `ListView`:
//!
//! | Call | Also keeps | In order to |
//! |---|---|---|
//! | MIN or MAX over retractions | how often each value is present | find the next one |
//! | DISTINCT | the same counts | let a value through only when it comes or goes |
//! | FIRST_VALUE or LAST_VALUE over retractions, and LISTAGG | all values, in order | compute the result afresh |

use std::ops::Range;

use crate::base::error::Result;
use crate::base::limits;
use crate::data::{DataType, Dialect, Row, RowKind, Value};
use crate::expr::Expr;
use crate::expr::aggregate::{AggregateCall, AggregateFunction, CollectedAggregate, Sketch};
use crate::flink::operators::state_lines::StateLine;
use crate::flink::state::{ListState, MapState, StateEntries, StateId, ValueState};

/// All the parts of a fixed size, in one row:
///
/// ```text
/// | rows in the group | values of call 0 | accumulator of call 0… | values of call 1 | … |
/// ```
const TOTALS: ValueState<Row> = ValueState::new(StateId::Accumulators(0));

#[derive(Clone)]
pub struct Accumulators {
    pub calls: Vec<AggregateCall>,
    /// Whether the input can retract rows.
    retracts: bool,
    /// Whether each sketch has the exact counts beside it, for the page to compare it with.
    pub keeps_exact: bool,
    /// Whether its input is the totals of a local aggregation, in place of operands.
    pub takes_partials: bool,
}

/// A sketch as the page draws it.
pub struct SketchContents<'a> {
    pub sketch: Sketch,
    pub cells: Vec<i64>,
    /// The true count of each value, if those are kept.
    pub exact: Vec<(&'a str, i64)>,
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

    /// What has to be computed from each row: the arguments of all calls.
    pub fn operands(&self) -> Vec<Expr> {
        let arguments = |call: &AggregateCall| call.inputs().into_iter().take(call.arguments.len());
        self.calls.iter().flat_map(arguments).collect()
    }

    /// Accumulates a row or retracts it, as its kind says.
    pub fn apply(
        &self,
        state: &mut StateEntries,
        kind: RowKind,
        operands: &[Value],
        dialect: Dialect,
    ) -> Result<()> {
        if self.takes_partials {
            let mut partial = StateEntries::default();
            TOTALS.set(&mut partial, operands.to_vec());
            return self.merge(state, &partial, dialect);
        }
        let change = if kind.is_accumulate() { 1 } else { -1 };
        let mut totals = self.borrow_totals(state);
        let rows_in_group = add_to(&mut totals[0], change);
        if rows_in_group <= 0 {
            self.clear(state);
            return Ok(());
        }
        let outcome = self.apply_to_calls(&mut totals, state, operands, change, dialect);
        TOTALS.set(state, totals);
        outcome
    }

    fn apply_to_calls(
        &self,
        totals: &mut [Value],
        state: &mut StateEntries,
        mut operands: &[Value],
        change: i64,
        dialect: Dialect,
    ) -> Result<()> {
        for call in self.call_states() {
            let arguments = operands
                .split_off(..call.call.arguments.len())
                .expect("each call has its operands");
            if !arguments.iter().any(Value::is_null) && call.count_copies(state, arguments, change)
            {
                call.fold(totals, state, arguments, change, dialect)?;
            }
        }
        Ok(())
    }

    /// Accumulates the rows of `other`, as if they came after those of `state`.
    pub fn merge(
        &self,
        state: &mut StateEntries,
        other: &StateEntries,
        dialect: Dialect,
    ) -> Result<()> {
        let Some(other_totals) = TOTALS.get(other) else {
            return Ok(());
        };
        let mut totals = TOTALS.take(state).unwrap_or_else(|| self.initial_totals());
        add_to(&mut totals[0], other_totals[0].cell().int());
        for call in self.call_states() {
            if let Some(list) = &call.list {
                call.replay(&mut totals, state, list.iter(other), other, dialect)?;
            } else if let Some(copies) = &call.copies {
                let values = copies.iter(other).map(|(value, _)| value);
                call.replay(&mut totals, state, values, other, dialect)?;
            } else {
                call.merge_accumulators(&mut totals, other_totals, dialect)?;
                call.merge_exact_counts(state, other);
            }
        }
        TOTALS.set(state, totals);
        Ok(())
    }

    /// The result of each call. `None` if the group has no rows.
    pub fn results(&self, state: &StateEntries, dialect: Dialect) -> Result<Option<Row>> {
        let Some(totals) = TOTALS.get(state) else {
            return Ok(None);
        };
        let results = self
            .call_states()
            .map(|call| call.result(totals, state, dialect));
        Ok(Some(results.collect::<Result<Row>>()?))
    }

    /// Forgets the group.
    pub fn clear(&self, state: &mut StateEntries) {
        TOTALS.take(state);
        for call in self.call_states() {
            call.clear(state);
        }
    }

    /// The types of the totals, if those are all that there is, and so can travel as one row.
    pub fn partial_types(&self) -> Option<Vec<DataType>> {
        if self.retracts || !self.call_states().all(|call| call.has_fixed_size()) {
            return None;
        }
        let mut types = vec![DataType::BigInt];
        for call in &self.calls {
            types.push(DataType::BigInt);
            types.extend(&call.state_types);
        }
        Some(types)
    }

    /// The totals, as a local aggregation sends them on.
    pub(super) fn to_partial(&self, mut state: StateEntries) -> Row {
        self.borrow_totals(&mut state)
    }

    /// Moves the totals out, so that they can be changed beside the other entries. Their entry
    /// stays, empty, which makes it cheap to put them back.
    fn borrow_totals(&self, state: &mut StateEntries) -> Row {
        match TOTALS.get_mut(state) {
            Some(totals) => std::mem::take(totals),
            None => self.initial_totals(),
        }
    }

    fn initial_totals(&self) -> Row {
        let mut totals = vec![Value::Int(0)];
        for call in &self.calls {
            totals.push(Value::Int(0));
            totals.extend(call.initial());
        }
        totals
    }

    fn call_states(&self) -> impl Iterator<Item = CallState<'_>> {
        (0..)
            .zip(&self.calls)
            .scan(1, |next_total, (position, call)| {
                let call_state = self.call_state(call, position, *next_total);
                *next_total = call_state.accumulator.end;
                Some(call_state)
            })
    }

    fn call_state<'a>(
        &self,
        call: &'a AggregateCall,
        position: u32,
        first_total: usize,
    ) -> CallState<'a> {
        let is_extreme = matches!(
            call.function,
            AggregateFunction::Min | AggregateFunction::Max
        );
        let is_first_or_last = matches!(call.function, AggregateFunction::FirstOrLast { .. });
        let is_sketch = matches!(call.function, AggregateFunction::Sketch(_));
        let counts_copies = call.distinct || (is_extreme && self.retracts);
        let lists_values = call.collects() || (is_first_or_last && self.retracts);

        // Each call has two ids. A sketch never lists its values, so two handles share the second.
        let first_id = StateId::Accumulators(1 + 2 * position);
        let second_id = StateId::Accumulators(2 + 2 * position);
        CallState {
            call,
            value_count: first_total,
            accumulator: first_total + 1..first_total + 1 + call.state_types.len(),
            copies: counts_copies.then_some(MapState::new(first_id)),
            list: lists_values.then_some(ListState::new(second_id)),
            exact: (is_sketch && self.keeps_exact).then_some(MapState::new(second_id)),
        }
    }
}

/// What the page shows.
impl Accumulators {
    /// The results so far, and then the sum and the count behind each AVG.
    pub fn describe(&self, state: &StateEntries, dialect: Dialect) -> Vec<StateLine> {
        let Some(totals) = TOTALS.get(state) else {
            return Vec::new();
        };
        let mut lines = Vec::new();
        if let Ok(Some(results)) = self.results(state, dialect) {
            let types = self.calls.iter().map(|call| call.data_type);
            lines.push(StateLine {
                role: "so far".into(),
                values: results.into_iter().zip(types).collect(),
            });
        }
        for CallState {
            call, accumulator, ..
        } in self.call_states()
        {
            if call.function == AggregateFunction::Avg {
                let parts = totals[accumulator]
                    .iter()
                    .cloned()
                    .zip(call.state_types.clone());
                lines.push(StateLine {
                    role: "sum, count".into(),
                    values: parts.collect(),
                });
            }
        }
        lines
    }

    pub fn sketches<'a>(&self, state: &'a StateEntries) -> Vec<SketchContents<'a>> {
        let contents = |call: CallState<'_>| {
            let AggregateFunction::Sketch(sketch) = call.call.function else {
                return None;
            };
            let cells = &TOTALS.get(state)?[call.accumulator];
            let exact = call.exact.iter().flat_map(|exact| exact.iter(state));
            Some(SketchContents {
                sketch,
                cells: cells.iter().map(|cell| cell.cell().int()).collect(),
                exact: exact
                    .map(|(value, count)| (value[0].cell().text(), count))
                    .collect(),
            })
        };
        self.call_states().filter_map(contents).collect()
    }
}

/// One call, and where its state is.
struct CallState<'a> {
    call: &'a AggregateCall,
    /// Where among the totals it counts its values.
    value_count: usize,
    /// Where among the totals its accumulator is.
    accumulator: Range<usize>,
    /// How often each value is present.
    copies: Option<MapState<Row, i64>>,
    /// Every value, in order. A call that has this makes no use of its accumulator.
    list: Option<ListState<Row>>,
    /// The true counts beside a sketch.
    exact: Option<MapState<Row, i64>>,
}

impl CallState<'_> {
    fn has_fixed_size(&self) -> bool {
        let has_collection = self.copies.is_some() || self.list.is_some() || self.exact.is_some();
        !has_collection && self.call.user().is_none_or(|user| user.0.merges())
    }

    /// Counts copies of a value in or out, and returns whether the accumulator has to hear of it.
    /// A call that counts copies hears only of the first to come and the last to go.
    fn count_copies(&self, state: &mut StateEntries, value: &[Value], change: i64) -> bool {
        let Some(copies) = &self.copies else {
            return true;
        };
        let present = copies.add(state, value.to_vec(), change);
        if present <= 0 {
            copies.remove(state, value.to_vec());
        }
        present == change.max(0)
    }

    /// Accumulates a value if `change` is 1, and retracts it if `change` is -1.
    fn fold(
        &self,
        totals: &mut [Value],
        state: &mut StateEntries,
        value: &[Value],
        change: i64,
        dialect: Dialect,
    ) -> Result<()> {
        if let Some(exact) = &self.exact {
            exact.add(state, value.to_vec(), change);
        }
        if let Some(list) = &self.list {
            if change > 0 {
                list.add(state, value.to_vec());
            } else {
                list.remove_first_equal(state, value.to_vec());
            }
            return Ok(());
        }

        let value_count = add_to(&mut totals[self.value_count], change);
        let accumulator = &mut totals[self.accumulator.clone()];
        if value_count == 0 {
            // A sum of no values is NULL, which subtracting would never make it.
            accumulator.clone_from_slice(&self.call.initial());
        } else if change > 0 {
            self.call
                .add(dialect, accumulator, |argument| value[argument].cell())?;
        } else {
            self.retract(accumulator, state, value, dialect)?;
        }
        Ok(())
    }

    fn retract(
        &self,
        accumulator: &mut [Value],
        state: &StateEntries,
        value: &[Value],
        dialect: Dialect,
    ) -> Result<()> {
        use AggregateFunction::{Avg, CentralMoment, Count, Max, Min, Sum};
        let value_of = |entry: Option<(&[Value], i64)>| {
            entry.map_or(Value::Null, |(value, _)| value[0].clone())
        };
        match (&self.call.function, &self.copies) {
            (Min, Some(copies)) => accumulator[0] = value_of(copies.iter(state).next()),
            (Max, Some(copies)) => accumulator[0] = value_of(copies.iter(state).next_back()),
            (Count | Sum | Avg | CentralMoment(_), _) => {
                self.call.retract(dialect, accumulator, value[0].cell())?
            }
            _ => {}
        }
        Ok(())
    }

    /// Merges a call that keeps its values, by accumulating those of `other` one by one.
    fn replay<'v>(
        &self,
        totals: &mut [Value],
        state: &mut StateEntries,
        values: impl Iterator<Item = &'v [Value]>,
        other: &StateEntries,
        dialect: Dialect,
    ) -> Result<()> {
        for value in values {
            let copies = self
                .copies
                .as_ref()
                .and_then(|copies| copies.get(other, value.to_vec()));
            if self.count_copies(state, value, copies.unwrap_or(1)) {
                self.fold(totals, state, value, 1, dialect)?;
            }
        }
        Ok(())
    }

    fn merge_accumulators(
        &self,
        totals: &mut [Value],
        other_totals: &[Value],
        dialect: Dialect,
    ) -> Result<()> {
        add_to(
            &mut totals[self.value_count],
            other_totals[self.value_count].cell().int(),
        );
        let accumulator = &mut totals[self.accumulator.clone()];
        let other = &other_totals[self.accumulator.clone()];
        self.call
            .merge(dialect, accumulator, |part| other[part].cell())
    }

    fn merge_exact_counts(&self, state: &mut StateEntries, other: &StateEntries) {
        if let Some(exact) = &self.exact {
            for (value, count) in exact.iter(other) {
                exact.add(state, value.to_vec(), count);
            }
        }
    }

    fn result(&self, totals: &[Value], state: &StateEntries, dialect: Dialect) -> Result<Value> {
        let Some(list) = &self.list else {
            return self.call.result(dialect, &totals[self.accumulator.clone()]);
        };
        let mut values = list.iter(state).map(|value| &value[0]).peekable();
        let picked = match &self.call.function {
            AggregateFunction::Collected(CollectedAggregate::List { separator, .. })
                if values.peek().is_some() =>
            {
                let texts: Vec<&str> = values.map(|value| value.cell().text()).collect();
                let joined = texts.join(separator);
                limits::STRING_BYTES.check(joined.len() as u64)?;
                return Ok(Value::Text(joined.into()));
            }
            AggregateFunction::FirstOrLast { last: true, .. } => values.next_back(),
            _ => values.next(),
        };
        Ok(picked.cloned().unwrap_or(Value::Null))
    }

    fn clear(&self, state: &mut StateEntries) {
        for counts in [&self.copies, &self.exact].into_iter().flatten() {
            counts.clear(state);
        }
        if let Some(list) = &self.list {
            list.clear(state);
        }
    }
}

/// Adds to a count among the totals, and returns the new count.
fn add_to(count: &mut Value, change: i64) -> i64 {
    let total = count.cell().int() + change;
    *count = Value::Int(total);
    total
}
