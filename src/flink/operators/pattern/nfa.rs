//! The automaton that advances one key's partial matches: Flink's `NFA`.

use super::partial_match::PartialMatch;
use crate::base::error::{Class, Result};
use crate::base::limits;
use crate::data::{Batch, Dialect, Row, RowKind, Value};
use crate::expr::aggregate::AggregateCall;
use crate::expr::{Evaluator, Expr, types_of};
use crate::flink::operators::aggregate::Accumulators;
use crate::flink::state::{
    AsTimestamp, MapState, MultiMapState, StateEntries, StateId, state_value,
};
use crate::flink::time::EventTime;
use crate::plan::{MatchRecognize, PatternTerm, Pick, Probe, Skip};

pub(super) struct MatchedRow<R = Row> {
    /// The input's columns, and then an operand for each probe.
    pub row: R,
    time: AsTimestamp,
}

state_value!(MatchedRow { ..row, time });

/// The rows that some match holds, by their numbers.
pub(super) const MATCHED_ROWS: MapState<i64, MatchedRow> = MapState::new(StateId::Operator(2));
/// The matches that can take more rows, by their starts.
const PARTIAL: MultiMapState<i64, PartialMatch> = MultiMapState::new(StateId::Operator(3));
/// The matches that are complete, and wait for earlier partial ones to complete or to die.
pub(super) const COMPLETE: MultiMapState<i64, PartialMatch> =
    MultiMapState::new(StateId::Operator(4));

/// One key's automaton, from when it is loaded from state until it is stored again.
pub(super) struct Nfa<'a> {
    clause: &'a MatchRecognize,
    /// The number of the input's columns.
    width: usize,
    dialect: Dialect,
    state: &'a mut StateEntries,
    /// The time of the rows that it is taking in.
    time: EventTime,
    /// In order of their starts.
    partial: Vec<PartialMatch>,
    /// In order of their starts.
    complete: Vec<PartialMatch>,
    /// The measures of each match that is to be emitted.
    output: Vec<Row>,
}

pub(super) struct NfaOutput {
    /// The measures of each match.
    pub matches: Vec<Row>,
    /// When the oldest partial match runs out of its WITHIN.
    pub next_timeout: Option<EventTime>,
}

impl<'a> Nfa<'a> {
    pub fn load(
        clause: &'a MatchRecognize,
        width: usize,
        state: &'a mut StateEntries,
        time: EventTime,
        dialect: Dialect,
    ) -> Nfa<'a> {
        let partial = PARTIAL.pop_while(state, |_| true);
        let complete = COMPLETE.pop_while(state, |_| true);
        Nfa {
            clause,
            width,
            dialect,
            state,
            time,
            partial,
            complete,
            output: Vec::new(),
        }
    }

    /// Ends the partial matches whose time is up, which can free complete ones that started later.
    pub fn time_out(&mut self) -> Result<()> {
        let has_timed_out = |partial: &&PartialMatch| {
            self.deadline(partial)
                .is_some_and(|deadline| deadline <= self.time)
        };
        let timed_out = self.partial.iter().take_while(has_timed_out).count();
        self.partial.drain(..timed_out);
        self.emit_unbeaten_matches()
    }

    pub fn process(&mut self, row: Row) -> Result<()> {
        let number = MATCHED_ROWS.push(
            self.state,
            MatchedRow {
                row,
                time: AsTimestamp(self.time),
            },
        );
        let mut under_way = std::mem::take(&mut self.partial);
        under_way.push(PartialMatch::starting_at(number));
        for partial in &under_way {
            self.extend(partial)?;
        }
        limits::PATTERN_RUNS.check((self.partial.len() + self.complete.len()) as u64)?;
        self.emit_unbeaten_matches()
    }

    /// Writes the matches back to state, and drops the rows that none of them holds.
    pub fn store(self) -> NfaOutput {
        let next_timeout = self
            .partial
            .first()
            .and_then(|oldest| self.deadline(oldest));
        let first_needed = self
            .partial
            .iter()
            .chain(&self.complete)
            .map(|held| held.start)
            .min();
        let is_unneeded = |number: i64| first_needed.is_none_or(|first| number < first);
        while MATCHED_ROWS
            .pop_first_if(self.state, |number, _| is_unneeded(number))
            .is_some()
        {}

        for partial in self.partial {
            PARTIAL.add(self.state, partial.start, partial);
        }
        for complete in self.complete {
            COMPLETE.add(self.state, complete.start, complete);
        }
        NfaOutput {
            matches: self.output,
            next_timeout,
        }
    }

    /// Tries the newest row as a partial match's present variable, and as each later one that can
    /// come next. Each try that succeeds is a longer match.
    fn extend(&mut self, partial: &PartialMatch) -> Result<()> {
        let terms = &self.clause.pattern;
        for variable in partial.present_variable()..terms.len() {
            let quantifier = terms[variable].quantifier;
            let later_terms = &terms[variable + 1..];
            let longer = partial.taking(variable);
            let taken = longer.count_of(variable);
            let least = i64::from(quantifier.least);
            let most = quantifier.most.map_or(i64::MAX, i64::from);

            // A greedy variable keeps a row that fits it from the later ones, even when it has no
            // room left for that row itself.
            let has_room = taken <= most;
            let fits =
                (has_room || quantifier.is_greedy()) && self.fits(&terms[variable], &longer)?;
            if fits && has_room {
                let is_rest_optional = later_terms.iter().all(|later| later.quantifier.least == 0);
                if taken >= least && is_rest_optional {
                    let place = self
                        .complete
                        .partition_point(|other| other.start <= partial.start);
                    self.complete.insert(place, longer.clone());
                }
                if taken < most || !later_terms.is_empty() {
                    self.partial.push(longer);
                }
            }

            let has_enough_without_row = taken > least;
            if !has_enough_without_row || (fits && quantifier.is_greedy()) {
                break;
            }
        }
        Ok(())
    }

    /// Emits the complete matches that nothing which started earlier can beat any more.
    fn emit_unbeaten_matches(&mut self) -> Result<()> {
        while let Some(complete) = self.complete.first() {
            if self
                .partial
                .first()
                .is_some_and(|partial| partial.start < complete.start)
            {
                break;
            }
            let measures: Vec<&Expr> = self
                .clause
                .measures
                .iter()
                .map(|measure| &measure.expr)
                .collect();
            let measured = self.evaluate(&measures, complete)?;
            let next_start = self.next_start_after(complete)?;
            self.output.push(measured);
            self.complete.retain(|other| other.start >= next_start);
            self.partial.retain(|other| other.start >= next_start);
        }
        Ok(())
    }

    /// The number of the first row that can start another match, by AFTER MATCH SKIP.
    fn next_start_after(&self, complete: &PartialMatch) -> Result<i64> {
        let (variable, row) = match self.clause.skip {
            Skip::PastLastRow => return Ok(complete.rows().end),
            Skip::ToNextRow => return Ok(complete.start + 1),
            Skip::ToFirst(variable) => (variable, complete.rows_of(variable).next()),
            Skip::ToLast(variable) => (variable, complete.rows_of(variable).next_back()),
        };
        let problem = match row {
            Some(row) if row > complete.start => return Ok(row),
            Some(_) => "is the match's first row",
            None => "has no row in this match",
        };
        let name = &self.clause.pattern[variable].variable;
        Err(Class::WeirJobFailed.error(format!(
            "AFTER MATCH SKIP cannot go on at `{name}`, which {problem}."
        )))
    }

    /// The first time that is too late for WITHIN.
    fn deadline(&self, partial: &PartialMatch) -> Option<EventTime> {
        let within_ms = self.clause.within_ms?;
        Some(self.row(partial.start).time.0.plus(within_ms))
    }

    fn row(&self, number: i64) -> MatchedRow<&[Value]> {
        MATCHED_ROWS
            .get(self.state, number)
            .expect("the rows of a match are kept")
    }
}

/// DEFINE and MEASURES. Their expressions read a match through *probes*, such as `LAST(B.price)`.
impl Nfa<'_> {
    /// Whether the last row of a match meets the condition of the variable that has taken it.
    fn fits(&self, term: &PatternTerm, candidate: &PartialMatch) -> Result<bool> {
        match &term.condition {
            Some(condition) => Ok(self.evaluate(&[condition], candidate)?[0].cell().is_true()),
            None => Ok(true),
        }
    }

    /// Evaluates expressions over one row, which has a column for each probe that they read.
    fn evaluate(&self, exprs: &[&Expr], matched: &PartialMatch) -> Result<Row> {
        let mut layout = Vec::new();
        let mut values = Row::new();
        for (position, probe) in self.clause.probes.iter().enumerate() {
            let is_read = exprs
                .iter()
                .any(|expr| expr.columns().any(|column| *column == probe.column));
            if is_read {
                layout.push(probe.column.clone());
                values.push(self.probe_value(position, probe, matched)?);
            }
        }
        let evaluator = Evaluator {
            dialect: self.dialect,
            layout: &layout,
        };
        let row = Batch::from_rows(types_of(&layout), [&values]);
        Ok(evaluator.batch(exprs.iter().copied(), &row)?.row(0))
    }

    fn probe_value(&self, position: usize, probe: &Probe, matched: &PartialMatch) -> Result<Value> {
        let mut rows = match probe.variable {
            Some(variable) => matched.rows_of(variable),
            None => matched.rows(),
        };
        let operand = |number: i64| &self.row(number).row[self.width + position];
        let picked = match &probe.pick {
            Pick::First(offset) => rows.nth(*offset),
            Pick::Last(offset) => rows.nth_back(*offset),
            Pick::MatchTime => return Ok(self.time.value()),
            Pick::Aggregate(call) => return aggregate(call, rows.map(operand), self.dialect),
        };
        Ok(picked.map_or(Value::Null, |number| operand(number).clone()))
    }
}

fn aggregate<'v>(
    call: &AggregateCall,
    values: impl Iterator<Item = &'v Value>,
    dialect: Dialect,
) -> Result<Value> {
    let accumulators = Accumulators::new(vec![call.clone()], false);
    let mut state = StateEntries::default();
    // A NULL counts for nothing, but creates the group. So a variable without rows has a COUNT of
    // 0.
    for value in values.chain([&Value::Null]) {
        accumulators.apply(
            &mut state,
            RowKind::Insert,
            std::slice::from_ref(value),
            dialect,
        )?;
    }
    let result = accumulators
        .results(&state, dialect)?
        .and_then(|mut results| results.pop());
    Ok(result.unwrap_or(Value::Null))
}
