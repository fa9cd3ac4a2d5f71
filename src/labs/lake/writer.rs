//! Applies a stream of changes to a table of files, one commit for each checkpoint. Its rows are
//! what readers see change.

use std::rc::Rc;

use super::files::{self, LakeChange, Writing};
use crate::base::error::{Class, Result};
use crate::base::settings::{self, LakeWriteMode, Settings};
use crate::data::{Batch, Row, RowKind, Value};
use crate::expr::types_of;
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::operators::event::{Commit, MergeOutcome, OperatorEvent};
use crate::flink::operators::{InputRow, OperatorContext, StateEntry, StreamOperator};
use crate::flink::runtime::Signal;
use crate::flink::state::{KeyNamespace, MapId, Maps};
use crate::flink::time::EventTime;
use crate::plan::dataflow::Lake;
use crate::sim::Duration;

/// The changes since the last commit, in order: each a key, and then its row unless it is deleted.
/// The maps before it are the files'.
const LOG: MapId = MapId(8);
/// By key, the row that those leave. It is empty for a key that is deleted.
const PENDING: MapId = MapId(9);
/// The latest commit, and when the oldest pending change came.
const PROGRESS: MapId = MapId(10);

pub struct LakeWriter {
    pub table: Rc<Lake>,
    pub copies_on_write: bool,
    file_rows: usize,
    /// How many files of deletes start a compaction. With 0, none does.
    compaction_files: usize,
}

impl LakeWriter {
    pub fn new(table: Rc<Lake>, settings: &Settings) -> LakeWriter {
        LakeWriter {
            table,
            copies_on_write: settings.get(&settings::LAKE_MODE) == LakeWriteMode::CopyOnWrite,
            file_rows: settings.get(&settings::LAKE_FILE_ROWS) as usize,
            compaction_files: settings.get(&settings::LAKE_COMPACTION) as usize,
        }
    }

    /// How many changes are in no file yet, and when the first of them came.
    pub fn pending(maps: &Maps) -> (u64, EventTime) {
        (
            maps.entries(LOG).count() as u64,
            EventTime(maps.numbers::<2>(PROGRESS)[1]),
        )
    }

    fn writing<'a>(&'a self, maps: &'a mut Maps, commit: Commit) -> Writing<'a> {
        maps.set_numbers(PROGRESS, &[commit.number, 0]);
        Writing {
            maps,
            key: &self.table.key,
            file_rows: self.file_rows,
            commit,
        }
    }

    /// The new row of a change's key, or its deletion, by the first clause that applies. `None` if
    /// none does.
    fn decide(
        &self,
        kind: RowKind,
        change: Row,
        current: Option<&Row>,
        context: &OperatorContext<'_>,
    ) -> Result<Option<Option<Row>>> {
        let Lake {
            both,
            clauses,
            columns,
            ..
        } = &*self.table;
        if clauses.is_empty() {
            return Ok(Some(kind.adds().then_some(change))
                .filter(|row| row.is_some() || current.is_some()));
        }
        let pair = [
            change,
            current.cloned().unwrap_or(vec![Value::Null; columns.len()]),
        ]
        .concat();
        let (pair, readings) = (
            Batch::from_rows(types_of(both), [&pair]),
            context.readings(),
        );
        for clause in clauses
            .iter()
            .filter(|clause| clause.is_matched == current.is_some())
        {
            if readings
                .project(both, &clause.condition, &pair)?
                .cells(0)
                .all(|holds| holds.is_true())
            {
                return Ok(Some(
                    clause
                        .row
                        .as_ref()
                        .map(|row| readings.project(both, row, &pair))
                        .transpose()?
                        .map(|it| it.row(0)),
                ));
            }
        }
        Ok(None)
    }

    /// Writes the gathered changes to files, and emits what readers will see change once those are
    /// committed.
    fn prepare_commit(&self, context: &mut OperatorContext<'_>) {
        let (now, width) = (context.now, self.table.key.len());
        let (commits, seen) = context.state.update(&KeyNamespace::ONLY, |maps| {
            let change = |mut key: Row| {
                (
                    Some(key.split_off(width)).filter(|row| !row.is_empty()),
                    key,
                )
            };
            let log: Vec<LakeChange> = maps
                .rows(LOG)
                .into_iter()
                .map(change)
                .map(|(row, key)| (key, row))
                .collect();
            if log.is_empty() {
                return Default::default();
            }
            let ([latest, since], keys) = (maps.numbers(PROGRESS), files::latest(&log));
            let read = |maps: &Maps| {
                keys.iter()
                    .map(|(key, _)| Some(files::find(maps, key)?.1.clone()))
                    .collect::<Vec<_>>()
            };
            let (before, staleness) = (read(maps), Duration::millis((now.0 - since) as u64));
            [LOG, PENDING]
                .into_iter()
                .for_each(|map| maps.set_rows(map, Vec::new()));
            let mut writing = self.writing(
                maps,
                Commit {
                    number: latest + 1,
                    changes: log.len() as u64,
                    staleness,
                    ..Commit::default()
                },
            );
            if self.copies_on_write {
                writing.copy_on_write(&log)
            } else {
                writing.merge_on_read(&log)
            }
            let mut commits = vec![writing.finish()];
            if (1..=files::files(maps).filter(|file| file.rows == 0).count())
                .contains(&self.compaction_files)
            {
                let mut writing = self.writing(
                    maps,
                    Commit {
                        number: latest + 2,
                        is_compaction: true,
                        ..Commit::default()
                    },
                );
                writing.compact();
                commits.push(writing.finish());
            }
            (
                commits,
                before.into_iter().zip(read(maps)).collect::<Vec<_>>(),
            )
        });
        context
            .remarks
            .extend(commits.into_iter().map(OperatorEvent::FilesWritten));
        seen.into_iter()
            .for_each(|(before, after)| context.emit_change(before, after));
    }
}

impl StreamOperator for LakeWriter {
    fn needs_start(&self) -> bool {
        true
    }

    fn on_signal(&self, signal: Signal, context: &mut OperatorContext<'_>) -> Result<()> {
        if signal == Signal::Barrier {
            self.prepare_commit(context);
        } else if context.state.get(&KeyNamespace::ONLY).is_none() {
            // The rows that the table starts with are commit 0.
            context.state.update(&KeyNamespace::ONLY, |maps| {
                self.writing(maps, Commit::default())
                    .write_rows(&self.table.first_rows)
            });
            context.emit_all(
                self.table
                    .first_rows
                    .iter()
                    .map(|row| (RowKind::Insert, row.clone())),
            );
        }
        Ok(())
    }

    fn on_row(
        &self,
        InputRow {
            kind,
            row,
            operands: key,
            ..
        }: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let current = context.state.get(&KeyNamespace::ONLY).and_then(|maps| {
            match maps.get(PENDING, key.clone()) {
                Some(pending) => Some(pending.clone()).filter(|row| !row.is_empty()),
                None => Some(files::find(&maps, &key)?.1.clone()),
            }
        });
        let Some(next) = self.decide(kind, row, current.as_ref(), context)? else {
            return Ok(RowOutcome::remarked(OperatorEvent::Merged(
                MergeOutcome::Ignored {
                    is_matched: current.is_some(),
                },
            )));
        };
        if next.as_ref().is_some_and(|row| {
            key.iter().any(Value::is_null) || self.table.key.iter().map(|at| &row[*at]).ne(&key)
        }) {
            let message = format!(
                "A row for `{}` has NULL in its key, or another key than the one that ON looked \
                 for.",
                self.table.name
            );
            return Err(Class::WeirJobFailed.at(self.table.span, message));
        }
        let merged = match (&current, &next) {
            (None, _) => MergeOutcome::Inserted,
            (_, Some(_)) => MergeOutcome::Updated,
            (_, None) => MergeOutcome::Deleted,
        };
        let (now, row) = (context.now, next.unwrap_or_default());
        context.state.update(&KeyNamespace::ONLY, |maps| {
            if maps.entries(LOG).next().is_none() {
                maps.set_numbers(PROGRESS, &[maps.numbers::<1>(PROGRESS)[0], now.0]);
            }
            maps.push(LOG, Row::new(), [&key[..], &row].concat());
            maps.put(PENDING, key, row);
        });
        Ok(RowOutcome::remarked(OperatorEvent::Merged(merged)))
    }

    fn on_end(&self, context: &mut OperatorContext<'_>) -> Result<()> {
        self.prepare_commit(context);
        Ok(())
    }

    fn waits_for_time(&self) -> bool {
        true
    }

    fn holdings(&self, maps: &Maps) -> Vec<StateEntry> {
        vec![
            StateEntry::count("file", files::files(maps).count()),
            StateEntry::count("pending change", maps.entries(LOG).count()),
        ]
    }
}
