//! What every stateful operator has in common: taking a row apart, finding its key group, and
//! firing timers.

use std::rc::Rc;

use super::{InputRow, OperatorContext, Panes, StreamOperator};
use crate::base::error::Result;
use crate::base::units::counted;
use crate::base::zone::Zone;
use crate::data::{Batch, Column, DataType, Dialect, Keys, Row, Value, Values};
use crate::expr::{Attribute, types_of};
use crate::flink::audit::row_trace::{Lateness, RowOutcome};
use crate::flink::network::{Changes, Lane, RowMeta};
use crate::flink::state::{KeyGroup, KeyGroupAssignment, KeyNamespace, MapId, Maps};
use crate::flink::time::{Clock, EventTime, Window};
use crate::sim::Duration;

/// A stateful operator. Each row that it gets is its key, its stamp, the input's columns and its
/// operands.
pub struct KeyedOperator {
    pub key_types: Vec<DataType>,
    pub stamp: Stamp,
    /// For each input, the columns that the operator gets whole.
    pub inputs: Vec<Vec<Attribute>>,
    pub output_types: Vec<DataType>,
    /// For each input, how long what it writes is kept, if not for ever.
    pub ttls: Vec<Option<Duration>>,
    /// Those of its side outputs.
    pub side_types: Vec<Vec<DataType>>,
    /// For each input, where the state of its rows lives.
    pub homes: Vec<StateDistribution>,
    pub logic: Box<dyn StreamOperator>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum StateDistribution {
    /// With the one subtask that owns the key.
    Key,
    /// Broadcast state, of which every subtask has the same copy.
    Everywhere,
    /// Operator state, which is whichever subtask's the row came to.
    Subtask,
}

/// How a row is placed in time.
#[derive(Clone, Copy, PartialEq)]
pub enum Stamp {
    None,
    /// By one column.
    EventTime,
    /// By its arrival.
    ProcessingTime,
    /// By two columns: the start and the end of a window, on the clock of `zone`. The row's state
    /// goes in that window, and the timer for its end is set for the operator.
    Window {
        clock: Clock,
        zone: Zone,
    },
}

/// One thing that an operator remembers for a key.
pub struct StateEntry {
    pub role: String,
    pub values: Vec<(Value, DataType)>,
}

impl StateEntry {
    /// More than any view shows.
    const ROWS_MAX: usize = 8;

    pub fn count(noun: &str, count: usize) -> StateEntry {
        StateEntry {
            role: counted(count as u64, noun),
            values: Vec::new(),
        }
    }

    /// The first few rows of a map.
    pub fn of_rows(role: &str, maps: &Maps, map: MapId, columns: &[Attribute]) -> Vec<StateEntry> {
        let holding = |(_, row): (&Row, &Row)| StateEntry {
            role: role.into(),
            values: row.iter().cloned().zip(types_of(columns)).collect(),
        };
        maps.entries(map)
            .take(StateEntry::ROWS_MAX)
            .map(holding)
            .collect()
    }
}

impl Stamp {
    pub fn by(clock: Clock) -> Stamp {
        if clock == Clock::Event {
            Stamp::EventTime
        } else {
            Stamp::ProcessingTime
        }
    }
}

fn values(columns: &[Rc<Column>], row: usize) -> Row {
    let mut values = Vec::with_capacity(columns.len());
    columns
        .iter()
        .for_each(|column| values.push(column.get(row).to_value()));
    values
}

/// An outer join pads a time with NULL. Flink then reads 1970.
fn time_in(times: &Column, row: usize) -> EventTime {
    if times.is_null(row) {
        EventTime(0)
    } else {
        EventTime::from_micros(times.get(row).int())
    }
}

impl KeyedOperator {
    /// The new deadline of a key whose time to live is over, if the operator still needs its state.
    pub fn postponed_expiry(&self, maps: &Maps, now: EventTime) -> Option<EventTime> {
        let ttl = self.ttls[0].filter(|_| self.logic.outlives_ttl(maps))?;
        Some(super::cleanup_time(now, ttl))
    }

    pub fn clock(&self) -> Option<Clock> {
        match self.stamp {
            Stamp::None => None,
            Stamp::EventTime => Some(Clock::Event),
            Stamp::ProcessingTime => Some(Clock::Processing),
            Stamp::Window { clock, .. } => Some(clock),
        }
    }

    pub fn key_of(&self, rows: &Batch, row: usize) -> Row {
        values(&rows.columns()[..self.key_types.len()], row)
    }

    /// The argument of its first call, unless that is a constant. Operands are a row's last
    /// columns.
    pub fn operand_of(&self, rows: &Batch, row: usize) -> Option<(Value, DataType)> {
        let calls = &self.logic_as::<Panes>()?.summarizer.accumulators.calls;
        calls
            .first()
            .filter(|call| !call.arguments[0].is_constant())?;
        let column = &rows.columns()
            [rows.columns().len() - calls.iter().map(|call| call.arguments.len()).sum::<usize>()];
        Some((column.get(row).to_value(), column.data_type()))
    }

    pub fn logic_as<T: StreamOperator>(&self) -> Option<&T> {
        (&*self.logic as &dyn std::any::Any).downcast_ref()
    }

    pub fn group_at(
        &self,
        port: usize,
        rows: &Batch,
        row: usize,
        grouping: KeyGroupAssignment,
    ) -> KeyGroup {
        self.group_of(port, &self.key_of(rows, row), grouping)
    }

    fn group_of(&self, port: usize, key: &[Value], grouping: KeyGroupAssignment) -> KeyGroup {
        match self.homes[port] {
            StateDistribution::Key => grouping.of(key.iter().map(Value::cell), &self.key_types),
            StateDistribution::Everywhere => KeyGroup::EVERYWHERE,
            StateDistribution::Subtask => KeyGroup::SUBTASK,
        }
    }

    /// Adds up rows key by key, if the operator is [`Folding`]. It stops before the first that it
    /// would drop, and gives how many it took. Each key's rows keep their order, so the state is
    /// what one row at a time would leave.
    ///
    /// [`Folding`]: super::Folding
    pub fn fold_rows(
        &self,
        changes: &Changes,
        rows: impl Iterator<Item = usize>,
        grouping: KeyGroupAssignment,
        context: &mut OperatorContext<'_>,
    ) -> Result<usize> {
        let Some(folding) = self.logic.folding() else {
            return Ok(0);
        };
        let (keys, rest) = changes.rows.columns().split_at(self.key_types.len());
        let (times, rest) = rest.split_at(usize::from(self.stamp == Stamp::EventTime));
        let (operands, now) = (&rest[self.inputs[0].len()..], context.now);
        let time_of = |row: usize| times.first().map_or(now, |times| time_in(times, row));
        let (mut taken, mut slices, mut latest) = (Vec::new(), Vec::new(), None);
        for row in rows {
            let time = time_of(row);
            let slice = match latest {
                Some((same, slice)) if same == time => slice,
                _ if let Some(slice) = folding.slice_of(time, context.progress) => slice.start.0,
                _ => break,
            };
            latest = Some((time, slice));
            taken.push(row as u32);
            slices.push(slice);
        }
        let mut places = Batch::new(keys.to_vec(), changes.len()).take(&taken);
        // Most buffers lie in one slice, and a key of one column sorts faster.
        if slices.windows(2).any(|pair| pair[0] != pair[1]) {
            let slices = Column::without_nulls(DataType::BigInt, Values::Int(slices));
            places = places.beside(Batch::new(vec![Rc::new(slices)], taken.len()));
        }
        let places = Keys::pack(&places, &[]);
        let order = places.first_rows(taken.len());
        for together in order.chunk_by(|a, b| places.get(*a as usize) == places.get(*b as usize)) {
            let first = taken[together[0] as usize] as usize;
            let key = values(keys, first);
            let scope = KeyNamespace {
                group: self.group_of(0, &key, grouping),
                key,
                window: None,
            };
            let rows = together.iter().map(|place| taken[*place as usize] as usize);
            let mut rows = rows.map(|row| (changes.meta[row].kind, values(operands, row)));
            folding.fold(scope, time_of(first), &mut rows, context)?;
        }
        Ok(taken.len())
    }

    /// A row's time, its window if it brings one, and the columns after those.
    pub fn stamp_of<'a>(
        &self,
        rows: &'a Batch,
        row: usize,
        now: EventTime,
    ) -> (Option<EventTime>, Option<Window>, &'a [Rc<Column>]) {
        let columns = &rows.columns()[self.key_types.len()..];
        match self.stamp {
            Stamp::None => (None, None, columns),
            Stamp::EventTime => (Some(time_in(&columns[0], row)), None, &columns[1..]),
            Stamp::ProcessingTime => (Some(now), None, columns),
            Stamp::Window { zone, .. } => {
                let window =
                    Window::between(time_in(&columns[0], row), time_in(&columns[1], row), zone);
                (Some(window.last()), Some(window), &columns[2..])
            }
        }
    }

    /// Whether its state is filed by key, and so can be shared out between subtasks.
    pub fn has_keys(&self) -> bool {
        !self.key_types.is_empty() && self.homes[0] == StateDistribution::Key
    }

    /// Handles one row. Gives the time that it was judged by, and what became of it.
    pub fn on_row(
        &self,
        port: usize,
        (changes, row): (&Changes, usize),
        grouping: KeyGroupAssignment,
        context: &mut OperatorContext<'_>,
    ) -> Result<(Option<EventTime>, RowOutcome)> {
        let (meta, key) = (changes.meta[row], self.key_of(&changes.rows, row));
        let (group, (time, window, columns)) = (
            self.group_of(port, &key, grouping),
            self.stamp_of(&changes.rows, row, context.now),
        );
        let time = window.and(meta.time).or(time);
        let scope = KeyNamespace { group, key, window };
        if let Some(window) = window {
            if window.last() <= context.progress {
                return Ok((time, RowOutcome::Late(Lateness::WindowFired(window))));
            }
            context.state.set_timer(window.last(), scope.clone());
        }
        let lane = if self.homes[port] == StateDistribution::Key {
            Lane::KeyGroup(group)
        } else {
            meta.lane
        };
        (context.cause, context.ttl) = (RowMeta { lane, ..meta }, self.ttls[port]);
        let (whole, operands) = columns.split_at(self.inputs[port].len());
        let arrival = InputRow {
            port,
            scope,
            kind: meta.kind,
            time: time.unwrap_or(EventTime::NONE),
            row: values(whole, row),
            operands: values(operands, row),
        };
        Ok((time, self.logic.on_row(arrival, context)?))
    }

    /// Fires the earliest timer that the operator's clock has reached. False if there is none.
    pub fn fire_next(&self, context: &mut OperatorContext<'_>) -> Result<bool> {
        let Some((time, scope)) = context.state.next_due(context.progress) else {
            return Ok(false);
        };
        context.cause = RowMeta::insert(
            time.is_finite().then_some(time),
            Lane::KeyGroup(scope.group),
        );
        let (before, remarks) = (context.output.len(), context.remarks.len());
        self.logic.on_timer(time, &scope, context)?;
        match (
            scope.window,
            context.fired.last_mut(),
            (context.output.len() - before) as u64,
        ) {
            (None, ..) | (.., 0) => {}
            // The operator has said it better.
            _ if context.remarks.len() > remarks => {}
            (Some(window), Some((latest, total)), rows) if *latest == window => *total += rows,
            (Some(window), _, rows) => context.fired.push((window, rows)),
        }
        Ok(true)
    }

    /// The same for the timers that go by the machine's clock. What they give has no event time of
    /// its own.
    pub fn fire_next_by_machine(&self, context: &mut OperatorContext<'_>) -> Result<bool> {
        let Some((time, scope)) = context.state.next_processing_timer(context.now) else {
            return Ok(false);
        };
        context.cause = RowMeta::insert(None, Lane::KeyGroup(scope.group));
        self.logic
            .on_processing_timer(time, &scope, context)
            .map(|()| true)
    }

    /// Rows for the main output, which is side 0, or for a side output.
    pub fn to_changes(&self, side: usize, output: &[(RowMeta, Row)]) -> Changes {
        let types = if side == 0 {
            &self.output_types
        } else {
            &self.side_types[side - 1]
        };
        let rows = Batch::from_rows(types.iter().copied(), output.iter().map(|(_, row)| row));
        Changes {
            rows,
            meta: output.iter().map(|(meta, _)| *meta).collect(),
        }
    }

    /// A key's results so far, if the operator aggregates, and then each row that it keeps.
    pub fn holdings(&self, maps: &Maps, dialect: Dialect) -> impl Iterator<Item = StateEntry> {
        let results = self.logic.accumulators().and_then(|accumulators| {
            let results = accumulators.results(maps, dialect).ok()??;
            let types = accumulators.calls.iter().map(|call| call.data_type);
            Some(StateEntry {
                role: "so far".into(),
                values: results.into_iter().zip(types).collect(),
            })
        });
        let rows = self.logic.shelves().iter().flat_map(move |shelf| {
            maps.entries(shelf.map).map(move |(entry, value)| {
                let row = if shelf.is_key { entry } else { value };
                StateEntry {
                    role: shelf.role.into(),
                    values: row
                        .iter()
                        .cloned()
                        .zip(types_of(&self.inputs[shelf.port]))
                        .collect(),
                }
            })
        });
        let parts = self
            .logic
            .accumulators()
            .into_iter()
            .flat_map(|accumulators| accumulators.parts_of_means(maps));
        results
            .into_iter()
            .chain(parts.map(|values| StateEntry {
                role: "sum, count".into(),
                values,
            }))
            .chain(self.logic.holdings(maps))
            .chain(rows)
    }
}
