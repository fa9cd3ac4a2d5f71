//! The best few rows of each key, kept up to date.
//!
//! With the rank in the output, one row that enters moves every row below it, and each move is an
//! update. Without it, one row goes and one comes. Over inserts only the best have to be kept. Over
//! an input that takes rows back, any row may move up again, so all are.
//!
//! The rows that come out are the input's, then the rank.

use super::{InputRow, OperatorContext, StateDescriptor, StreamOperator};
use crate::base::error::Result;
use crate::data::{Direction, Row, RowKind, Value, sort_value};
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::state::{KeyNamespace, MapId, Maps};
use crate::flink::time::{EventTime, WindowAssigner};

/// By sort key, and then by arrival.
const RANKED: MapId = MapId(0);

/// The operands are the sort keys.
pub struct Ranking {
    pub directions: Vec<Direction>,
    /// The ranks that are wanted, from 1.
    pub first: u64,
    pub last: u64,
    /// Whether a tie goes to the newer row.
    pub prefers_newer: bool,
}

pub enum RankInput {
    Inserts,
    Retractions,
    /// A row is known by the columns at these positions, and an update can only move it up, as with
    /// a count.
    Improvements(Vec<usize>),
}

pub struct TopN {
    pub ranking: Ranking,
    pub input: RankInput,
    pub shows_rank: bool,
}

/// The changes that one row brings.
struct Moves<'a> {
    top: &'a TopN,
    changes: Vec<(RowKind, Row)>,
}

impl Ranking {
    /// Files a row, and gives its entry.
    fn file(&self, maps: &mut Maps, operands: &[Value], row: Row) -> Row {
        let key = sort_value(operands, &self.directions);
        if !self.prefers_newer {
            return maps.push(RANKED, vec![key], row);
        }
        let equal = maps
            .entries_from(RANKED, vec![key.clone()])
            .next()
            .filter(|(entry, _)| entry[0] == key);
        let entry = vec![
            key,
            Value::Int(equal.map_or(0, |(entry, _)| entry[1].cell().int() - 1)),
        ];
        maps.put(RANKED, entry.clone(), row);
        entry
    }

    fn rank_of(&self, maps: &Maps, wanted: &Row) -> Option<u64> {
        (1..=self.last)
            .zip(maps.entries(RANKED))
            .find(|(_, (entry, _))| *entry == wanted)
            .map(|(rank, _)| rank)
    }
}

impl StreamOperator for TopN {
    fn on_row(
        &self,
        InputRow {
            scope,
            kind,
            row,
            operands,
            ..
        }: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let mut moves = Moves {
            top: self,
            changes: Vec::new(),
        };
        let verdict = context
            .state
            .update(&scope, |maps| match (&self.input, kind.adds()) {
                (RankInput::Retractions, false) => moves.leave(maps, &operands, &row),
                (_, false) => RowOutcome::Passed,
                (RankInput::Improvements(key), true) => {
                    let same = maps
                        .entries(RANKED)
                        .find(|(_, held)| key.iter().all(|&at| held[at] == row[at]));
                    match same.map(|(entry, _)| entry.clone()) {
                        Some(entry) => moves.rise(maps, entry, &operands, row),
                        None => moves.enter(maps, &operands, row),
                    }
                }
                (_, true) => moves.enter(maps, &operands, row),
            });
        if !matches!(
            (&self.input, &verdict),
            (RankInput::Inserts, RowOutcome::Outranked(_))
        ) {
            context.renew(&scope, None);
        }
        context.emit_all(moves.changes);
        Ok(verdict)
    }

    fn shelves(&self) -> &'static [StateDescriptor] {
        const { &[StateDescriptor::of(RANKED, "ranked", 0)] }
    }
}

impl Moves<'_> {
    /// Leaving out the best rows needs their ranks just as showing them does.
    fn goes_by_rank(&self) -> bool {
        self.top.shows_rank || self.top.ranking.first > 1
    }

    fn emit(&mut self, kind: RowKind, row: &Row, rank: u64) {
        let first = self.top.ranking.first;
        let shown = Value::Int(if self.top.shows_rank { rank } else { first } as i64);
        self.changes
            .extend((rank >= first).then(|| (kind, [&row[..], &[shown]].concat())));
    }

    /// A rank passes from one row to another, is newly filled, or falls empty.
    fn pass_on(&mut self, rank: u64, before: Option<&Row>, after: Option<&Row>) {
        let is_update = before.is_some() && after.is_some();
        before.into_iter().for_each(|row| {
            self.emit(
                if is_update {
                    RowKind::UpdateBefore
                } else {
                    RowKind::Delete
                },
                row,
                rank,
            )
        });
        after.into_iter().for_each(|row| {
            self.emit(
                if is_update {
                    RowKind::UpdateAfter
                } else {
                    RowKind::Insert
                },
                row,
                rank,
            )
        });
    }

    /// For the row at `entry`, which has `rank`, and each after it in the top: its rank, itself and
    /// the next row.
    fn down_from<'m>(
        &self,
        maps: &'m Maps,
        entry: &Row,
        rank: u64,
    ) -> Vec<(u64, &'m Row, Option<&'m Row>)> {
        let rows = || maps.entries_from(RANKED, entry.clone()).map(|(_, row)| row);
        let next = rows().skip(1).map(Some).chain([None]);
        (rank..=self.top.ranking.last)
            .zip(rows())
            .zip(next)
            .map(|((rank, row), next)| (rank, row, next))
            .collect()
    }

    fn enter(&mut self, maps: &mut Maps, operands: &[Value], row: Row) -> RowOutcome {
        let (ranking, keeps_all) = (
            &self.top.ranking,
            matches!(self.top.input, RankInput::Retractions),
        );
        let entry = ranking.file(maps, operands, row.clone());
        let is_full = maps.len() as u64 > ranking.last;
        // Where only the best are kept, the one too many is the last, and no rank has to be
        // counted.
        let out = match keeps_all {
            true => maps
                .entries(RANKED)
                .nth(ranking.last.min(u32::MAX.into()) as usize),
            false => maps.entries(RANKED).next_back().filter(|_| is_full),
        };
        let verdict = match out {
            Some((first_out, _)) if *first_out <= entry => RowOutcome::Outranked(ranking.last),
            _ if self.goes_by_rank() => {
                let rank = ranking.rank_of(maps, &entry).expect("it is among the best");
                let moved = self.down_from(maps, &entry, rank);
                moved
                    .into_iter()
                    .for_each(|(rank, after, before)| self.pass_on(rank, before, Some(after)));
                RowOutcome::Ranked(Some(rank))
            }
            _ if ranking.last == 1 && !keeps_all => {
                self.pass_on(1, out.map(|(_, out)| out), Some(&row));
                RowOutcome::Ranked(Some(1))
            }
            _ => {
                self.pass_on(1, out.map(|(_, out)| out), None);
                self.pass_on(1, None, Some(&row));
                RowOutcome::Ranked(None)
            }
        };
        if is_full && !keeps_all {
            maps.pop_last(RANKED);
        }
        verdict
    }

    fn leave(&mut self, maps: &mut Maps, operands: &[Value], row: &Row) -> RowOutcome {
        let (ranking, key) = (
            &self.top.ranking,
            sort_value(operands, &self.top.ranking.directions),
        );
        let mut equals = maps
            .entries_from(RANKED, vec![key.clone()])
            .take_while(|(entry, _)| entry[0] == key);
        let Some(entry) = equals
            .find(|(_, held)| *held == row)
            .map(|(entry, _)| entry.clone())
        else {
            return RowOutcome::Passed;
        };
        drop(equals);
        let moved = ranking
            .rank_of(maps, &entry)
            .map_or(Vec::new(), |rank| self.down_from(maps, &entry, rank));
        if self.goes_by_rank() {
            moved
                .into_iter()
                .for_each(|(rank, before, after)| self.pass_on(rank, Some(before), after));
        } else if let Some(&(.., next)) = moved.last() {
            self.pass_on(1, Some(row), None);
            self.pass_on(1, None, next);
        }
        maps.remove(RANKED, entry);
        RowOutcome::Retracted
    }

    /// Moves a row that is among the best in one step, and so leaves the rows below its old place
    /// alone.
    fn rise(
        &mut self,
        maps: &mut Maps,
        old_entry: Row,
        operands: &[Value],
        row: Row,
    ) -> RowOutcome {
        let ranking = &self.top.ranking;
        let old_rank = ranking
            .rank_of(maps, &old_entry)
            .expect("only the best are kept");
        let old_row = maps
            .remove(RANKED, old_entry.clone())
            .expect("it was just found");
        let entry = match old_entry[0] == sort_value(operands, &ranking.directions) {
            true => maps
                .put(RANKED, old_entry.clone(), row.clone())
                .unwrap_or(old_entry),
            false => ranking.file(maps, operands, row.clone()),
        };
        let rank = ranking.rank_of(maps, &entry).unwrap_or(old_rank);
        if !self.goes_by_rank() || rank >= old_rank {
            self.pass_on(old_rank, Some(&old_row), Some(&row));
            return RowOutcome::Ranked(Some(rank));
        }
        for (place, after, before) in self
            .down_from(maps, &entry, rank)
            .into_iter()
            .take_while(|(place, ..)| *place <= old_rank)
        {
            before
                .filter(|_| place < old_rank)
                .into_iter()
                .for_each(|row| self.emit(RowKind::UpdateBefore, row, place));
            if place == rank {
                self.emit(RowKind::UpdateBefore, &old_row, old_rank);
            }
            self.emit(RowKind::UpdateAfter, after, place);
        }
        RowOutcome::Ranked(Some(rank))
    }
}

/// The best rows of each window, given once when it ends.
pub struct WindowTopN {
    pub ranking: Ranking,
    pub windowing: WindowAssigner,
}

impl StreamOperator for WindowTopN {
    fn on_row(
        &self,
        InputRow {
            scope,
            row,
            operands,
            ..
        }: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let is_in = context.state.update(&scope, |maps| {
            let entry = self.ranking.file(maps, &operands, row);
            if maps.len() as u64 > self.ranking.last {
                maps.pop_last(RANKED);
            }
            maps.get(RANKED, entry).is_some()
        });
        Ok(scope.window.filter(|_| is_in).map_or(
            RowOutcome::Outranked(self.ranking.last),
            RowOutcome::InWindow,
        ))
    }

    fn on_timer(
        &self,
        _: EventTime,
        scope: &KeyNamespace,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        let maps = context.state.take(scope);
        let wanted = (1..)
            .zip(maps.entries(RANKED))
            .filter(|(rank, _)| *rank >= self.ranking.first);
        context.emit_all(wanted.map(|(rank, (_, row))| {
            (
                RowKind::Insert,
                [&row[..], &[Value::Int(rank as i64)]].concat(),
            )
        }));
        Ok(())
    }

    fn shelves(&self) -> &'static [StateDescriptor] {
        const { &[StateDescriptor::of(RANKED, "ranked", 0)] }
    }

    fn saves_watermark(&self) -> bool {
        true
    }

    fn windowing(&self) -> Option<WindowAssigner> {
        Some(self.windowing)
    }
}
