//! Applies a stream of changes to a table of files, with one commit for each checkpoint.
//!
//! A file is written whole, so changes are gathered until a barrier comes. The writer then puts
//! them in files, and emits what readers will see change once those files are committed.

use std::rc::Rc;

use super::files::{self, CommitWriter, LakeChange};
use crate::base::error::{Class, Result};
use crate::base::settings::{self, LakeWriteMode, Settings};
use crate::data::{Batch, Row, RowKind, Value};
use crate::expr::types_of;
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::operators::{
    InputRow, InspectOperator, KeyedBatch, OperatorContext, OperatorTraits, StateLine,
    StreamOperator, TaskClocks,
};
use crate::flink::state::{
    KeyNamespace, KeyedState, ListState, MapState, StateEntries, StateId, ValueState, state_value,
};
use crate::flink::time::EventTime;
use crate::labs::operator_event::{Commit, LabOperatorEvent, MergeOutcome};
use crate::plan::dataflow::Lake;
use crate::sim::Duration;

#[derive(Clone, Copy, Default)]
struct WriterProgress {
    latest_commit: i64,
    /// When the oldest change came that is in no file yet, on the processing clock.
    pending_since_ms: i64,
}

state_value!(WriterProgress {
    latest_commit,
    pending_since_ms
});

/// The changes since the last commit, in order. Each is a key, and then its row unless it is
/// deleted.
const LOG: ListState<Row> = ListState::new(StateId::Wrapper(0));
/// By key, the row that those changes leave, if any.
const PENDING: MapState<Row, Option<Row>> = MapState::new(StateId::Wrapper(1));
const PROGRESS: ValueState<WriterProgress> = ValueState::new(StateId::Wrapper(2));

/// Emits the table's own changelog. A row's operands are the key that it is about.
pub struct LakeWriter {
    table: Rc<Lake>,
    mode: LakeWriteMode,
    /// The most rows that a data file has.
    file_rows: usize,
    /// How many files of deletes start a compaction. `None` if the table is never compacted.
    compaction_files: Option<usize>,
}

/// What a change does to the row of its key.
enum RowAction {
    Write(Row),
    Delete,
    Ignore,
}

/// How one key's row looks to readers before a commit and after it.
struct VisibleChange {
    before: Option<Row>,
    after: Option<Row>,
}

impl LakeWriter {
    pub fn new(table: Rc<Lake>, settings: &Settings) -> LakeWriter {
        let compaction_files = settings.get(&settings::LAKE_COMPACTION) as usize;
        LakeWriter {
            table,
            mode: settings.get(&settings::LAKE_MODE),
            file_rows: settings.get(&settings::LAKE_FILE_ROWS) as usize,
            compaction_files: (compaction_files > 0).then_some(compaction_files),
        }
    }

    /// How many changes are in no file yet, and when the first of them came.
    pub fn pending(state: &StateEntries) -> (u64, EventTime) {
        let since_ms = PROGRESS.get(state).unwrap_or_default().pending_since_ms;
        (LOG.iter(state).count() as u64, EventTime(since_ms))
    }

    fn process_row(
        &self,
        input: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let namespace = KeyNamespace::singleton();
        let key = input.operands;
        let current = context
            .state()
            .get(&namespace)
            .and_then(|state| current_row(&state, &key));
        let is_matched = current.is_some();

        let (row, outcome) = match self.decide(input.kind, input.row, current, context.clocks())? {
            RowAction::Ignore => {
                return Ok(
                    LabOperatorEvent::Merged(MergeOutcome::Ignored { is_matched }).into_outcome(),
                );
            }
            RowAction::Delete => (None, MergeOutcome::Deleted),
            RowAction::Write(row) => {
                self.check_key(&key, &row)?;
                let outcome = if is_matched {
                    MergeOutcome::Updated
                } else {
                    MergeOutcome::Inserted
                };
                (Some(row), outcome)
            }
        };
        let now = context.processing_time();
        context.state_mut().update(&namespace, |state| {
            log_change(state, LakeChange { key, row }, now)
        });
        Ok(LabOperatorEvent::Merged(outcome).into_outcome())
    }

    /// Goes by the first clause of the MERGE that applies. Without clauses, a change is a whole row
    /// that is put in or taken out.
    fn decide(
        &self,
        kind: RowKind,
        change: Row,
        current: Option<Row>,
        clocks: TaskClocks,
    ) -> Result<RowAction> {
        let Lake {
            clause_columns: both,
            clauses,
            columns,
            ..
        } = &*self.table;
        let is_matched = current.is_some();
        if clauses.is_empty() {
            return Ok(if kind.is_accumulate() {
                RowAction::Write(change)
            } else if is_matched {
                RowAction::Delete
            } else {
                RowAction::Ignore
            });
        }
        let current = current.unwrap_or_else(|| vec![Value::Null; columns.len()]);
        let pair = Batch::from_rows(types_of(both), [&[change, current].concat()]);
        for clause in clauses
            .iter()
            .filter(|clause| clause.is_matched == is_matched)
        {
            let conditions = clocks.project(both, &clause.condition, &pair)?;
            if conditions.cells(0).all(|holds| holds.is_true()) {
                return Ok(match &clause.row {
                    Some(values) => RowAction::Write(clocks.project(both, values, &pair)?.row(0)),
                    None => RowAction::Delete,
                });
            }
        }
        Ok(RowAction::Ignore)
    }

    fn check_key(&self, sought: &[Value], row: &[Value]) -> Result<()> {
        let own_key = self.table.key.iter().map(|&column| &row[column]);
        if sought.iter().any(Value::is_null) || own_key.ne(sought) {
            let name = &self.table.name;
            let message = format!(
                "A row for `{name}` has NULL in its key, or another key than the one that ON \
                 looked for."
            );
            return Err(Class::WeirJobFailed.at(self.table.span, message));
        }
        Ok(())
    }

    /// The first phase of a commit: writes the gathered changes to files, and emits what readers
    /// will see change.
    fn prepare_commit(&self, context: &mut OperatorContext<'_>) {
        let now = context.processing_time();
        let mut commits = Vec::new();
        let mut visible_changes = Vec::new();
        context
            .state_mut()
            .update(&KeyNamespace::singleton(), |state| {
                let log = self.take_log(state);
                if log.is_empty() {
                    return;
                }
                let changed = files::last_change_of_each_key(&log);
                let visible_rows = |state: &StateEntries| -> Vec<Option<Row>> {
                    changed
                        .iter()
                        .map(|change| files::visible_row(state, &change.key).map(<[Value]>::to_vec))
                        .collect()
                };
                let rows_before = visible_rows(state);
                let commit = self.write_changes(state, &log, now);
                commits.push(commit);
                commits.extend(self.compact_if_due(state, commit.number + 1));
                for (before, after) in rows_before.into_iter().zip(visible_rows(state)) {
                    visible_changes.push(VisibleChange { before, after });
                }
            });
        for commit in commits {
            context.report(LabOperatorEvent::FilesWritten(commit));
        }
        for VisibleChange { before, after } in visible_changes {
            context.emit_change(before, after);
        }
    }

    fn take_log(&self, state: &mut StateEntries) -> Vec<LakeChange> {
        let change_of = |logged: &[Value]| {
            let (key, row) = logged.split_at(self.table.key.len());
            LakeChange {
                key: key.to_vec(),
                row: (!row.is_empty()).then(|| row.to_vec()),
            }
        };
        let log = LOG.iter(state).map(change_of).collect();
        LOG.clear(state);
        PENDING.clear(state);
        log
    }

    fn write_changes(
        &self,
        state: &mut StateEntries,
        log: &[LakeChange],
        now: EventTime,
    ) -> Commit {
        let progress = PROGRESS.get(state).unwrap_or_default();
        let commit = Commit {
            number: progress.latest_commit + 1,
            changes: log.len() as u64,
            staleness: Duration::millis((now.0 - progress.pending_since_ms) as u64),
            ..Commit::default()
        };
        let mut writer = self.begin(state, commit);
        if self.mode == LakeWriteMode::CopyOnWrite {
            writer.copy_on_write(log);
        } else {
            writer.merge_on_read(log);
        }
        writer.finish()
    }

    fn compact_if_due(&self, state: &mut StateEntries, number: i64) -> Option<Commit> {
        let delete_files = files::files(state).filter(|file| file.rows == 0).count();
        if delete_files < self.compaction_files? {
            return None;
        }
        let mut writer = self.begin(
            state,
            Commit {
                number,
                is_compaction: true,
                ..Commit::default()
            },
        );
        writer.compact();
        Some(writer.finish())
    }

    fn begin<'a>(&'a self, state: &'a mut StateEntries, commit: Commit) -> CommitWriter<'a> {
        PROGRESS.set(
            state,
            WriterProgress {
                latest_commit: commit.number,
                pending_since_ms: 0,
            },
        );
        CommitWriter {
            state,
            key_columns: &self.table.key,
            file_rows: self.file_rows,
            commit,
        }
    }
}

/// The row of a key, counting the changes that are in no file yet.
fn current_row(state: &StateEntries, key: &[Value]) -> Option<Row> {
    let pending = PENDING.get(state, key.to_vec());
    pending
        .unwrap_or_else(|| files::visible_row(state, key))
        .map(<[Value]>::to_vec)
}

fn log_change(state: &mut StateEntries, change: LakeChange, now: EventTime) {
    if LOG.is_empty(state) {
        let progress = PROGRESS.get(state).unwrap_or_default();
        PROGRESS.set(
            state,
            WriterProgress {
                pending_since_ms: now.0,
                ..progress
            },
        );
    }
    LOG.add(
        state,
        [&change.key[..], change.row.as_deref().unwrap_or_default()].concat(),
    );
    PENDING.put(state, change.key, change.row);
}

impl StreamOperator for LakeWriter {
    fn process_batch(
        &self,
        batch: &mut KeyedBatch<'_>,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        batch.for_each_row(context, |input, context| self.process_row(input, context))
    }

    /// The rows that the table starts with are commit 0. After a restore they are there already.
    fn open(&self, context: &mut OperatorContext<'_>) -> Result<()> {
        let namespace = KeyNamespace::singleton();
        if context.state().get(&namespace).is_none() {
            let rows = &self.table.first_rows;
            context.state_mut().update(&namespace, |state| {
                self.begin(state, Commit::default()).write_rows(rows)
            });
            context.emit_inserts(rows.iter().cloned());
        }
        Ok(())
    }

    fn buffered_changes(&self, state: &KeyedState) -> u64 {
        let state = state.get(&KeyNamespace::singleton());
        state.map_or(0, |state| LOG.iter(&state).count() as u64)
    }

    fn before_barrier(&self, context: &mut OperatorContext<'_>) -> Result<()> {
        self.prepare_commit(context);
        Ok(())
    }

    fn finish(&self, context: &mut OperatorContext<'_>) -> Result<()> {
        self.prepare_commit(context);
        Ok(())
    }

    fn traits(&self) -> OperatorTraits {
        OperatorTraits {
            needs_open: true,
            waits_for_time: true,
            ..OperatorTraits::default()
        }
    }
}

impl InspectOperator for LakeWriter {
    fn summarize_state(&self, state: &StateEntries) -> Vec<StateLine> {
        vec![
            StateLine::count("file", files::files(state).count()),
            StateLine::count("pending change", LOG.iter(state).count()),
        ]
    }
}
