//! The best few rows of each key, kept up to date: Flink's `AbstractTopNFunction`.
//!
//! What a change costs depends on whether the query selects the rank. Say that `x` enters at the
//! top of `a, b, c`:
//!
//! ```text
//! with the rank       -U a 1, +U x 1,   -U b 2, +U a 2,   -U c 3, +U b 3
//! without the rank    -D c, +I x
//! ```
//!
//! How much has to be kept depends on the input: see [`RankInput`].

use super::ranking::{RANKED, Ranking, with_rank};
use crate::base::error::Result;
use crate::data::{Row, RowKind, Value};
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::operators::batch::{InputRow, KeyedBatch};
use crate::flink::operators::context::OperatorContext;
use crate::flink::operators::inspect::InspectOperator;
use crate::flink::operators::interface::StreamOperator;
use crate::flink::operators::state_lines::KeptRows;
use crate::flink::state::{SortPosition, StateEntries};

/// What the input can do to a row that it has sent.
#[derive(PartialEq)]
pub enum RankInput {
    /// Nothing, so only the best rows are kept. This is Flink's `AppendOnlyTopNFunction`.
    Inserts,
    /// Retract it. Any row may then move up again, so all are kept. This is Flink's
    /// `RetractableTopNFunction`.
    Retractions,
    /// Only move it up, as with a count, so again only the best rows are kept. A row is known by
    /// the columns at these positions. This is Flink's `UpdatableTopNFunction`.
    Improvements(Vec<usize>),
}

/// Emits rows that are the input's, and then the rank.
pub struct TopN {
    pub ranking: Ranking,
    pub input: RankInput,
    /// Whether the query reads the rank. If not, that column holds a constant.
    pub shows_rank: bool,
}

impl TopN {
    fn process_row(
        &self,
        input: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let InputRow {
            namespace,
            kind,
            row,
            operands,
            ..
        } = input;
        let sort_key = self.ranking.sort_key(&operands);
        let mut changes = RankChanges {
            top: self,
            changes: Vec::new(),
        };
        let outcome = context
            .state_mut()
            .update(&namespace, |state| match &self.input {
                RankInput::Retractions if !kind.is_accumulate() => {
                    changes.leave(state, sort_key, &row)
                }
                // The new half of the update replaces the row, so the old half is not needed.
                _ if !kind.is_accumulate() => RowOutcome::Passed,
                RankInput::Improvements(key)
                    if let Some(old) = position_by_key(state, key, &row) =>
                {
                    changes.rise(state, old, sort_key, row)
                }
                _ => changes.enter(state, sort_key, row),
            });
        // Flink does not write an insert that misses the top, so that renews nothing.
        let is_ignored =
            self.input == RankInput::Inserts && matches!(outcome, RowOutcome::Outranked(_));
        if !is_ignored {
            context.renew_ttl(&namespace);
        }
        context.emit_all(changes.changes);
        Ok(outcome)
    }

    /// Leaving out the best rows, as OFFSET does, needs their ranks just as showing them does.
    fn needs_ranks(&self) -> bool {
        self.shows_rank || self.ranking.first > 1
    }

    /// The row at `position`, which has `rank`, and each row below it down to the last rank.
    fn places_from<'a>(
        &self,
        state: &'a StateEntries,
        position: &SortPosition,
        rank: u64,
    ) -> Vec<RankPlace<'a>> {
        let mut rows = RANKED
            .iter_from(state, position.clone())
            .map(|(_, row)| row)
            .peekable();
        let mut places = Vec::new();
        for rank in rank..=self.ranking.last {
            let Some(row) = rows.next() else {
                break;
            };
            places.push(RankPlace {
                rank,
                row,
                below: rows.peek().copied(),
            });
        }
        places
    }
}

/// Where the earlier version of a row is, if it is among the best.
fn position_by_key(state: &StateEntries, key: &[usize], row: &[Value]) -> Option<SortPosition> {
    let has_same_key = |held: &[Value]| key.iter().all(|&column| held[column] == row[column]);
    let (position, _) = RANKED.iter(state).find(|(_, held)| has_same_key(held))?;
    Some(position)
}

/// One rank, and who has it.
struct RankPlace<'a> {
    rank: u64,
    row: &'a [Value],
    /// The next row, which had this rank before a row entered, or gets it when one leaves.
    below: Option<&'a [Value]>,
}

/// The changes to the result that one input row brings.
struct RankChanges<'a> {
    top: &'a TopN,
    changes: Vec<(RowKind, Row)>,
}

impl RankChanges<'_> {
    /// A new row comes, and pushes those below it down.
    fn enter(&mut self, state: &mut StateEntries, sort_key: Value, row: Row) -> RowOutcome {
        let ranking = &self.top.ranking;
        let keeps_all = self.top.input == RankInput::Retractions;
        let position = ranking.insert(state, sort_key, row.clone());
        let overflows = ranking.overflows(state);

        // Where only the best rows are kept, the one too many is the last, and nothing has to be
        // counted to find it.
        let best_outside = if keeps_all {
            RANKED
                .iter(state)
                .nth(ranking.last.min(u32::MAX.into()) as usize)
        } else {
            RANKED.iter(state).next_back().filter(|_| overflows)
        };
        let is_outside = best_outside
            .as_ref()
            .is_some_and(|(first_outside, _)| *first_outside <= position);
        let pushed_out = best_outside.map(|(_, row)| row);

        let outcome = if is_outside {
            RowOutcome::Outranked(ranking.last)
        } else if self.top.needs_ranks() {
            let rank = ranking
                .rank_of(state, &position)
                .expect("the row is among the best");
            for place in self.top.places_from(state, &position, rank) {
                self.replace(place.rank, place.below, Some(place.row));
            }
            RowOutcome::Ranked(Some(rank))
        } else if ranking.last == 1 && !keeps_all {
            // A single row has a key of its own, and so can be updated: Flink's `FastTop1Function`.
            self.replace(1, pushed_out, Some(&row));
            RowOutcome::Ranked(Some(1))
        } else {
            self.swap_unranked(pushed_out, Some(&row));
            RowOutcome::Ranked(None)
        };
        if overflows && !keeps_all {
            RANKED.pop_last(state);
        }
        outcome
    }

    /// A row is retracted, and those below it move up.
    fn leave(&mut self, state: &mut StateEntries, sort_key: Value, row: &[Value]) -> RowOutcome {
        let Some((position, _)) = RANKED
            .iter_under(state, sort_key)
            .find(|(_, held)| *held == row)
        else {
            return RowOutcome::Passed;
        };
        if let Some(rank) = self.top.ranking.rank_of(state, &position) {
            let places = self.top.places_from(state, &position, rank);
            if self.top.needs_ranks() {
                for place in places {
                    self.replace(place.rank, Some(place.row), place.below);
                }
            } else if let Some(last) = places.last() {
                self.swap_unranked(Some(row), last.below);
            }
        }
        RANKED.remove(state, position);
        RowOutcome::Retracted
    }

    /// A row that is among the best improves. It moves in one step, so the rows below its old place
    /// are left alone.
    fn rise(
        &mut self,
        state: &mut StateEntries,
        old_position: SortPosition,
        sort_key: Value,
        row: Row,
    ) -> RowOutcome {
        let ranking = &self.top.ranking;
        let old_rank = ranking
            .rank_of(state, &old_position)
            .expect("only the best rows are kept");
        let old_row = RANKED
            .remove(state, old_position.clone())
            .expect("the row was just found");
        let position = if old_position.sort_key == sort_key {
            RANKED.put(state, old_position.clone(), row.clone());
            old_position
        } else {
            ranking.insert(state, sort_key, row.clone())
        };
        let rank = ranking.rank_of(state, &position).unwrap_or(old_rank);
        if !self.top.needs_ranks() || rank >= old_rank {
            self.replace(old_rank, Some(&old_row), Some(&row));
            return RowOutcome::Ranked(Some(rank));
        }

        // The old version of the row is retracted before the new one is emitted, so that its key is
        // never in the result twice.
        let places = self.top.places_from(state, &position, rank);
        for place in places.iter().take_while(|place| place.rank <= old_rank) {
            if let Some(overtaken) = place.below
                && place.rank < old_rank
            {
                self.emit(RowKind::UpdateBefore, overtaken, place.rank);
            }
            if place.rank == rank {
                self.emit(RowKind::UpdateBefore, &old_row, old_rank);
            }
            self.emit(RowKind::UpdateAfter, place.row, place.rank);
        }
        RowOutcome::Ranked(Some(rank))
    }

    /// A rank passes from one row to another, is newly filled, or falls empty.
    fn replace(&mut self, rank: u64, before: Option<&[Value]>, after: Option<&[Value]>) {
        match (before, after) {
            (Some(before), Some(after)) => {
                self.emit(RowKind::UpdateBefore, before, rank);
                self.emit(RowKind::UpdateAfter, after, rank);
            }
            (Some(before), None) => self.emit(RowKind::Delete, before, rank),
            (None, Some(after)) => self.emit(RowKind::Insert, after, rank),
            (None, None) => {}
        }
    }

    /// Without ranks the result is a set, from which one row is deleted and into which one is
    /// inserted.
    fn swap_unranked(&mut self, leaving: Option<&[Value]>, entering: Option<&[Value]>) {
        self.replace(1, leaving, None);
        self.replace(1, None, entering);
    }

    fn emit(&mut self, kind: RowKind, row: &[Value], rank: u64) {
        let first = self.top.ranking.first;
        if rank >= first {
            let shown_rank = if self.top.shows_rank { rank } else { first };
            self.changes.push((kind, with_rank(row, shown_rank)));
        }
    }
}

impl StreamOperator for TopN {
    fn process_batch(
        &self,
        batch: &mut KeyedBatch<'_>,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        batch.for_each_row(context, |input, context| self.process_row(input, context))
    }
}

impl InspectOperator for TopN {
    fn kept_rows<'a>(&self, state: &'a StateEntries) -> Vec<KeptRows<'a>> {
        vec![KeptRows::new("ranked", 0, RANKED.values(state))]
    }
}
