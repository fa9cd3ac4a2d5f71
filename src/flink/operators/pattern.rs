//! MATCH_RECOGNIZE: finds runs of consecutive rows that fit a pattern.
//!
//! Rows wait for the watermark and are then taken in order. Each row may start a *run*, and every
//! run that is under way either takes the row, as its present variable or as a later one, or dies.
//! That is a nondeterministic automaton, with a run for each way in which the rows so far can be
//! read.
//!
//! A finished run is a match only once no run that started earlier is still alive. The match then
//! ends every run that started before the row at which AFTER MATCH SKIP goes on.

use std::ops::Range;

use super::sort::{self, WAITING};
use super::{Accumulators, InputRow, OperatorContext, StateDescriptor, StreamOperator};
use crate::base::error::{Class, Result};
use crate::base::limits;
use crate::data::{Batch, Dialect, Direction, Row, RowKind, Value, sort_value};
use crate::expr::{Attribute, Evaluator, Expr, types_of};
use crate::flink::audit::row_trace::{Lateness, RowOutcome};
use crate::flink::state::{KeyNamespace, MapId, Maps};
use crate::flink::time::{Clock, EventTime};
use crate::plan::{MatchRecognize, PatternTerm, Pick, Probe, Skip};

/// The rows that some run holds, by their numbers. Each is followed by its operands and its time.
const SEEN: MapId = MapId(2);
const UNFINISHED: MapId = MapId(3);
const FINISHED: MapId = MapId(4);

/// The operands are one for each probe, and then the sort keys after the time.
pub struct Pattern {
    pub clause: MatchRecognize,
    pub clock: Clock,
    /// The number of the input's columns.
    pub width: usize,
}

/// Consecutive rows, and how many of them each variable so far has taken.
#[derive(Clone)]
struct Run {
    start: i64,
    taken: Vec<i64>,
}

impl Run {
    fn stored(maps: &mut Maps, map: MapId) -> Vec<Run> {
        let numbers = |(_, row): (Row, Row)| {
            row.iter()
                .map(|number| number.cell().int())
                .collect::<Vec<_>>()
        };
        let runs = std::iter::from_fn(|| maps.pop_first_if(map, |_, _| true).map(numbers));
        runs.map(|numbers| Run {
            start: numbers[0],
            taken: numbers[1..].to_vec(),
        })
        .collect()
    }

    fn store(&self, maps: &mut Maps, map: MapId) {
        maps.push(
            map,
            vec![Value::Int(self.start)],
            [self.start]
                .iter()
                .chain(&self.taken)
                .map(|it| Value::Int(*it))
                .collect(),
        );
    }

    /// The numbers of a variable's rows, or of all.
    fn rows_of(&self, variable: Option<usize>) -> Range<i64> {
        let before = |variable: usize| self.start + self.taken.iter().take(variable).sum::<i64>();
        variable.map_or(self.start..before(usize::MAX), |variable| {
            before(variable)..before(variable + 1)
        })
    }

    fn taking(&self, variable: usize) -> Run {
        let mut run = self.clone();
        run.taken.resize(variable + 1, 0);
        run.taken[variable] += 1;
        run
    }
}

impl StreamOperator for Pattern {
    fn on_row(
        &self,
        InputRow {
            scope,
            time,
            row,
            mut operands,
            ..
        }: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let directions: Vec<Direction> = self.clause.order[1..]
            .iter()
            .map(|key| key.direction)
            .collect();
        let tie_break = sort_value(&operands.split_off(self.clause.probes.len()), &directions);
        let row = [row, operands].concat();
        match self.clock {
            Clock::Event if time <= context.progress => {
                Ok(RowOutcome::Late(Lateness::BehindWatermark))
            }
            Clock::Event => Ok(sort::hold(scope, (time, tie_break), row, context)),
            Clock::Processing => self
                .advance(&scope, time, vec![row], context)
                .map(|()| RowOutcome::Passed),
        }
    }

    fn on_timer(
        &self,
        time: EventTime,
        scope: &KeyNamespace,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        let rows = context
            .state
            .update(scope, |maps| sort::release(maps, time));
        self.advance(scope, time, rows, context)
    }

    fn can_emit(&self, _: EventTime, _: &KeyNamespace, maps: &Maps) -> bool {
        maps.entries(WAITING)
            .chain(maps.entries(FINISHED))
            .next()
            .is_some()
    }

    fn shelves(&self) -> &'static [StateDescriptor] {
        const {
            &[
                StateDescriptor::of(SEEN, "in a run", 0),
                StateDescriptor::of(WAITING, "waiting", 0),
            ]
        }
    }
}

/// One key's search, while it is out of the state.
struct Search<'a> {
    pattern: &'a Pattern,
    dialect: Dialect,
    maps: &'a mut Maps,
    /// Both in order of their starts.
    unfinished: Vec<Run>,
    finished: Vec<Run>,
    matches: Vec<Row>,
    time: EventTime,
}

impl Pattern {
    fn advance(
        &self,
        scope: &KeyNamespace,
        time: EventTime,
        rows: Vec<Row>,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        let dialect = context.dialect;
        let (matches, deadline) = context.state.update(scope, |maps| -> Result<_> {
            let [unfinished, finished] = [UNFINISHED, FINISHED].map(|map| Run::stored(maps, map));
            let mut search = Search {
                pattern: self,
                dialect,
                maps,
                unfinished,
                finished,
                matches: Vec::new(),
                time,
            };
            let expired = search
                .unfinished
                .iter()
                .take_while(|run| search.deadline(run).is_some_and(|end| end <= time));
            search.unfinished.drain(..expired.count());
            search.settle()?;
            rows.into_iter().try_for_each(|row| search.take_in(row))?;
            Ok(search.put_away())
        })?;
        deadline
            .into_iter()
            .for_each(|deadline| context.state.set_timer(deadline, scope.clone()));
        context.emit_all(
            matches
                .into_iter()
                .map(|measures| (RowKind::Insert, [scope.key.clone(), measures].concat())),
        );
        Ok(())
    }
}

impl Search<'_> {
    fn row(&self, number: i64) -> &Row {
        self.maps
            .get(SEEN, vec![Value::Int(number)])
            .expect("a run's rows are kept")
    }

    /// The first time that is too late for WITHIN.
    fn deadline(&self, run: &Run) -> Option<EventTime> {
        Some(EventTime::of(self.row(run.start).last()?).plus(self.pattern.clause.within_ms?))
    }

    fn take_in(&mut self, mut row: Row) -> Result<()> {
        row.push(self.time.value());
        let fresh = Run {
            start: self.maps.push(SEEN, Row::new(), row)[0].cell().int(),
            taken: Vec::new(),
        };
        for run in std::mem::take(&mut self.unfinished)
            .into_iter()
            .chain([fresh])
        {
            self.extend(&run)?;
        }
        limits::PATTERN_RUNS.check((self.unfinished.len() + self.finished.len()) as u64)?;
        self.settle()
    }

    /// Tries the newest row as the run's present variable, and as each later one that can come
    /// next.
    fn extend(&mut self, run: &Run) -> Result<()> {
        let terms = &self.pattern.clause.pattern;
        for (variable, term) in terms
            .iter()
            .enumerate()
            .skip(run.taken.len().saturating_sub(1))
        {
            let (quantifier, longer) = (term.quantifier, run.taking(variable));
            let (taken, most) = (
                longer.taken[variable],
                quantifier.most.map_or(i64::MAX, i64::from),
            );
            // A greedy variable keeps a row that fits it from the later ones, even when it has no
            // room left.
            let is_asked = taken <= most || quantifier.is_greedy();
            let fits = is_asked
                && term
                    .condition
                    .as_ref()
                    .map_or(Ok(true), |condition| self.holds(condition, &longer))?;
            if fits && taken <= most {
                let may_be_empty = |later: &PatternTerm| later.quantifier.least == 0;
                if taken >= quantifier.least.into()
                    && terms[variable + 1..].iter().all(may_be_empty)
                {
                    self.finished.insert(
                        self.finished
                            .partition_point(|other| other.start <= run.start),
                        longer.clone(),
                    );
                }
                self.unfinished
                    .extend((taken < most || variable + 1 < terms.len()).then_some(longer));
            }
            if taken <= quantifier.least.into() || (fits && quantifier.is_greedy()) {
                break;
            }
        }
        Ok(())
    }

    /// Makes matches of the finished runs that nothing earlier can beat any more.
    fn settle(&mut self) -> Result<()> {
        while let Some(run) = self.finished.first().filter(|run| {
            self.unfinished
                .first()
                .is_none_or(|it| run.start <= it.start)
        }) {
            let measures: Vec<&Expr> = self
                .pattern
                .clause
                .measures
                .iter()
                .map(|measure| &measure.expr)
                .collect();
            let (measured, resume) = (self.evaluate(&measures, run)?, self.resume_after(run)?);
            self.matches.push(measured);
            [&mut self.finished, &mut self.unfinished]
                .into_iter()
                .for_each(|runs| runs.retain(|run| run.start >= resume));
        }
        Ok(())
    }

    /// The number of the first row that can start another match.
    fn resume_after(&self, run: &Run) -> Result<i64> {
        let (variable, row) = match self.pattern.clause.skip {
            Skip::PastLastRow => return Ok(run.rows_of(None).end),
            Skip::ToNextRow => return Ok(run.start + 1),
            Skip::ToFirst(variable) => (variable, run.rows_of(Some(variable)).next()),
            Skip::ToLast(variable) => (variable, run.rows_of(Some(variable)).next_back()),
        };
        row.filter(|row| *row > run.start).ok_or_else(|| {
            let problem = if row.is_some() {
                "is the match's first row"
            } else {
                "has no row in this match"
            };
            let variable = &self.pattern.clause.pattern[variable].variable;
            Class::WeirJobFailed.error(format!(
                "AFTER MATCH SKIP cannot go on at `{variable}`, which {problem}."
            ))
        })
    }

    fn holds(&self, condition: &Expr, run: &Run) -> Result<bool> {
        Ok(self.evaluate(&[condition], run)?[0].cell().is_true())
    }

    fn evaluate(&self, exprs: &[&Expr], run: &Run) -> Result<Row> {
        let is_read = |(_, probe): &(usize, &Probe)| {
            exprs
                .iter()
                .any(|expr| expr.columns().any(|it| *it == probe.column))
        };
        let read = self
            .pattern
            .clause
            .probes
            .iter()
            .enumerate()
            .filter(is_read);
        let layout: Vec<Attribute> = read
            .clone()
            .map(|(_, probe)| probe.column.clone())
            .collect();
        let values = read
            .map(|(position, probe)| self.probe(position, probe, run))
            .collect::<Result<Row>>()?;
        let evaluator = Evaluator {
            dialect: self.dialect,
            layout: &layout,
        };
        Ok(evaluator
            .batch(
                exprs.iter().copied(),
                &Batch::from_rows(types_of(&layout), [&values]),
            )?
            .row(0))
    }

    fn probe(&self, position: usize, probe: &Probe, run: &Run) -> Result<Value> {
        let (mut rows, operand) = (run.rows_of(probe.variable), |number: i64| {
            &self.row(number)[self.pattern.width + position]
        });
        let picked = match &probe.pick {
            Pick::First(offset) => rows.nth(*offset),
            Pick::Last(offset) => rows.nth_back(*offset),
            Pick::MatchTime => return Ok(self.time.value()),
            Pick::Aggregate(call) => {
                let (accumulators, mut totals) = (
                    Accumulators::new(vec![(**call).clone()], false),
                    Maps::default(),
                );
                // A row of NULL counts for nothing, and gives a variable without rows its count of
                // 0.
                for value in rows.map(operand).chain([&Value::Null]) {
                    accumulators.apply(
                        &mut totals,
                        RowKind::Insert,
                        std::slice::from_ref(value),
                        self.dialect,
                    )?;
                }
                return Ok(accumulators
                    .results(&totals, self.dialect)?
                    .and_then(|mut row| row.pop())
                    .unwrap_or(Value::Null));
            }
        };
        Ok(picked.map_or(Value::Null, |number| operand(number).clone()))
    }

    /// Stores the runs and drops the rows that none holds. Gives the matches, and when the oldest
    /// run times out.
    fn put_away(self) -> (Vec<Row>, Option<EventTime>) {
        let deadline = self.unfinished.first().and_then(|run| self.deadline(run));
        let oldest = self
            .unfinished
            .iter()
            .chain(&self.finished)
            .map(|run| run.start)
            .min()
            .unwrap_or(i64::MAX);
        while self
            .maps
            .pop_first_if(SEEN, |entry, _| entry[0].cell().int() < oldest)
            .is_some()
        {}
        self.unfinished
            .iter()
            .for_each(|run| run.store(self.maps, UNFINISHED));
        self.finished
            .iter()
            .for_each(|run| run.store(self.maps, FINISHED));
        (self.matches, deadline)
    }
}
