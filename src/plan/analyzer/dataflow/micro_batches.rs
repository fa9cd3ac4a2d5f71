//! The operators of Spark Streaming, which runs a stream as a series of small batch jobs.
//!
//! BATCH EVERY cuts a stream into one dataset for each interval, which Spark calls a `DStream`.
//! Each operator here is then a *stage* that runs once on each dataset. Every row begins with the
//! number of its batch, in a column called `batch`.
//!
//! | Operator | In Spark Streaming |
//! |---|---|
//! | AGGREGATE, REDUCE or PROCESS without a WINDOW | `reduceByKey`, `reduce` |
//! | LAST | `window` |
//! | COUNT BY VALUE | `countByValue`, `countByValueAndWindow` |
//! | UPDATE STATE | `updateStateByKey` |
//! | MAP WITH STATE | `mapWithState` |
//! | JOIN | `join`, or for a table `transform` |

use std::rc::Rc;

use super::expressions::StoreTarget;
use super::graph::{
    NewOperator, OpenedStream, OperatorSite, StreamHandle, first_of_each_name, invalid,
    qualifier_of,
};
use super::program::{BlockSignature, new_state};
use crate::base::error::Result;
use crate::data::DataType;
use crate::expr::{Attribute, NamedExpr};
use crate::plan::analyzer::Analyzer;
use crate::plan::analyzer::scope::NameScope;
use crate::plan::catalog::RelationDefinition;
use crate::plan::dataflow::{BatchStage, BatchWindow, OperatorWork, Schedule, StageTask};
use crate::plan::program::{Block, Command, StateKind};
use crate::plan::{Join, JoinKind, Plan};
use crate::sql::ast::{Name, ParsedExpr, SelectItem, TableKind, TableReference};
use crate::sql::dataflow::{BatchesClause, JoinClause, ProgramDeclaration, SummaryClause};

/// The name of the column that holds the number of a row's batch.
const BATCH_COLUMN: &str = "batch";

/// A stage to add to the graph.
struct NewStage {
    title: &'static str,
    inputs: Vec<Rc<Plan>>,
    key: Vec<Attribute>,
    task: StageTask,
    /// The columns that `task` emits, which come after the number of the batch.
    columns: Vec<Attribute>,
}

impl<'a> Analyzer<'a> {
    /// Resolves `BATCH EVERY interval [CHECKPOINT EVERY n BATCHES]`, which adds a receiver.
    pub(super) fn resolve_batch_every(
        &mut self,
        input: &StreamHandle,
        interval: &'a ParsedExpr,
        checkpoint_every: Option<&'a ParsedExpr>,
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        let checkpoint_every = checkpoint_every
            .map(|count| self.evaluate_count(count))
            .transpose()?;
        let interval_ms = self.evaluate_duration_ms(interval)?;
        let schedule = Schedule {
            interval_ms,
            checkpoint_every,
        };
        for operator in &self.graph.operators {
            if matches!(operator.work, OperatorWork::Receive(other) if other != schedule) {
                let message = "A job has one clock for its batches, so every BATCH EVERY has to \
                               say the same.";
                return Err(invalid(message));
            }
        }

        let rows = self.read_stream(input);
        self.check_name_is_free(&rows.output, BATCH_COLUMN)?;
        let columns = self.after_batch_number(&rows.output);
        let receiver = NewOperator::new("Receiver", rows, OperatorWork::Receive(schedule), columns);
        let output = self.add_operator(receiver.with_schedule(Some(schedule)), site)?;
        self.drop_duplicate_columns(output, site)
    }

    /// Resolves an AGGREGATE, a REDUCE or a PROCESS of each batch's rows.
    pub(super) fn resolve_batch_summary(
        &mut self,
        input: &StreamHandle,
        schedule: Schedule,
        syntax: &'a SummaryClause,
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        let input = self.open_stream(input, site);
        let summary = self.resolve_summary(syntax, &input)?;
        let key_length = input.key.len();
        let stage = NewStage {
            title: summary.title,
            columns: [&input.key[..], &summary.columns].concat(),
            inputs: vec![input.rows],
            key: input.key,
            task: StageTask::Summarize(summary.function.clone()),
        };
        let output = self.add_stage(stage, schedule, site)?;
        let batch_and_key = &output.columns[..1 + key_length];
        let items = summary.items_after(batch_and_key);
        self.project_stream(output, items, site)
    }

    /// Resolves LAST, which emits the rows of the last few batches again.
    pub(super) fn resolve_last_batches(
        &mut self,
        input: &StreamHandle,
        batches: &'a BatchesClause,
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        let schedule = require_batches(input, "LAST")?;
        let OpenedStream { rows, mut key, .. } = self.open_stream(input, site);
        if key.is_empty() {
            // Any partitioning will do, so the whole row serves as the key.
            key = rows.output.clone();
            key.retain(|column| &*column.name != BATCH_COLUMN);
        }
        let stage = NewStage {
            title: "Window",
            columns: rows.output.clone(),
            inputs: vec![rows],
            key,
            task: StageTask::Recent(self.evaluate_batches(batches)?),
        };
        let output = self.add_stage(stage, schedule, site)?;
        // The new batch number replaces the one that a row came with.
        self.drop_duplicate_columns(output, site)
    }

    /// Resolves COUNT BY VALUE, which counts each value in the current batch or in the last few.
    pub(super) fn resolve_count_by_value(
        &mut self,
        input: StreamHandle,
        values: &'a [SelectItem],
        batches: Option<&'a BatchesClause>,
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        let schedule = require_batches(&input, "COUNT BY VALUE")?;
        let keyed = self.resolve_key_by(input, values, site)?;
        let OpenedStream { rows, key, .. } = self.open_stream(&keyed, site);
        let batches = match batches {
            Some(batches) => self.evaluate_batches(batches)?,
            None => BatchWindow {
                length: 1,
                slide: 1,
            },
        };
        let stage = NewStage {
            title: "Count by value",
            columns: self.with_new_column(&key, "total", DataType::BigInt),
            inputs: vec![rows],
            key,
            task: StageTask::Count(batches),
        };
        let output = self.add_stage(stage, schedule, site)?;
        self.number_duplicate_columns(output, site)
    }

    /// Resolves `UPDATE STATE name type = value`. It becomes a program with one statement, which
    /// sets a key's state from its old value and from the table `new_rows`.
    pub(super) fn resolve_update_state(
        &mut self,
        input: &StreamHandle,
        name: &Name,
        data_type: DataType,
        value: &'a ParsedExpr,
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        const VALUE_STATE: usize = 0;
        let schedule = require_batches(input, "UPDATE STATE")?;
        require_key(input, "UPDATE STATE")?;
        let OpenedStream { rows, key, .. } = self.open_stream(input, site);

        let column = self.new_column(&name.text, data_type);
        let states = vec![
            new_state(&name.text, StateKind::Value, vec![column.clone()]),
            new_state("new_rows", StateKind::List, rows.output.clone()),
        ];
        let value = self.in_block(states.iter().enumerate(), &key, |this| {
            this.resolve_value(value, &NameScope::default())
        })?;
        let value = self.cast_for_store(value, data_type, StoreTarget::Named(&name.text))?;
        let blocks = vec![(Block::Row, vec![Command::Set(VALUE_STATE, value)])];
        let program = self.finish_program(states, blocks, Vec::new(), site.span)?;

        let stage = NewStage {
            title: "Update state",
            columns: [&key[..], &[column]].concat(),
            inputs: vec![rows],
            key,
            task: StageTask::UpdateState(program),
        };
        let output = self.add_stage(stage, schedule, site)?;
        self.number_duplicate_columns(output, site)
    }

    /// Resolves `MAP WITH STATE [TIMEOUT interval] { program }`.
    pub(super) fn resolve_map_with_state(
        &mut self,
        input: &StreamHandle,
        timeout: Option<&'a ParsedExpr>,
        syntax: &'a ProgramDeclaration,
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        let schedule = require_batches(input, "MAP WITH STATE")?;
        require_key(input, "MAP WITH STATE")?;
        let OpenedStream { rows, key, .. } = self.open_stream(input, site);

        let mut signatures = vec![BlockSignature::new(Block::Row, &rows.output)];
        let mut owner = "MAP WITH STATE without a TIMEOUT";
        let mut timeout_ms = None;
        if let Some(timeout) = timeout {
            if schedule.checkpoint_every.is_none() {
                let message = "Keys time out only in a batch that is checkpointed. Add \
                               `CHECKPOINT EVERY 10 BATCHES` to BATCH EVERY.";
                return Err(invalid(message).at(timeout.span));
            }
            signatures.push(BlockSignature::new(Block::Timeout, &key));
            owner = "MAP WITH STATE";
            timeout_ms = Some(self.evaluate_duration_ms(timeout)?);
        }

        let mut draft = self.declare_states(syntax)?;
        let program = self.resolve_program(syntax, &mut draft, &signatures, owner)?;
        if program.block(Block::Row).is_none()
            || !draft.has_main_output()
            || !draft.side_outputs.is_empty()
        {
            let message =
                "MAP WITH STATE needs an ON ROW block and an EMIT, and has no side outputs.";
            return Err(invalid(message));
        }
        let stage = NewStage {
            title: "Map with state",
            columns: draft.outputs.remove(0),
            inputs: vec![rows],
            key,
            task: StageTask::MapWithState {
                program,
                timeout_ms,
            },
        };
        let output = self.add_stage(stage, schedule, site)?;
        self.number_duplicate_columns(output, site)
    }

    /// Resolves a JOIN of each batch with the same batch of another stream, or with a whole table.
    pub(super) fn resolve_batch_join(
        &mut self,
        input: &StreamHandle,
        syntax: &'a JoinClause,
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        let Some(schedule) = input.schedule else {
            let message = "JOIN works on micro-batches. Other streams have WINDOW JOIN and \
                           INTERVAL JOIN, or a JOIN in SQL.";
            return Err(invalid(message));
        };
        let OpenedStream {
            rows: left,
            mut scope,
            ..
        } = self.open_stream(input, site);

        // A stream is the stage's second input. A table is read now, and its rows go into the task.
        let mut inputs = vec![left.clone()];
        let mut fixed = None;
        let right = if self.is_stream(&syntax.other)? {
            let rows = self.read_batched_stream(&syntax.other, site)?;
            inputs.push(rows.clone());
            rows
        } else {
            let table = self.resolve_leftmost_table(&syntax.other)?.plan;
            let rows = self
                .evaluate_now(&table)
                .map_err(|error| error.at(syntax.other.span))?;
            fixed = Some(rows);
            table
        };

        scope.add(qualifier_of(&syntax.other), &right.output);
        let condition = self.resolve_join_condition(&syntax.on, &scope)?;
        let mut items = self.resolve_row_items(&syntax.items, &scope, "a join's SELECT")?;
        let join = Join::new(JoinKind::Inner, Some(condition));
        let stage = NewStage {
            title: "Join",
            columns: [&left.output[..], &right.output].concat(),
            inputs,
            key: Vec::new(),
            task: StageTask::Join {
                join,
                right: right.output.clone(),
                fixed,
            },
        };
        let output = self.add_stage(stage, schedule, site)?;

        // The stage's own batch number comes first, in place of any that the list selects.
        items.retain(|item| !selects_batch_number(item));
        items.insert(0, NamedExpr::passthrough(&output.columns[0]));
        self.project_stream(output, items, site)
    }

    fn is_stream(&self, table: &TableReference) -> Result<bool> {
        let TableKind::Named(name) = &table.kind else {
            return Ok(false);
        };
        let entry = self.declared.require(self.dialect, name)?;
        Ok(matches!(
            entry.definition,
            RelationDefinition::Stream { .. }
        ))
    }

    fn read_batched_stream(
        &mut self,
        table: &'a TableReference,
        site: OperatorSite<'a>,
    ) -> Result<Rc<Plan>> {
        let stream = self.resolve_input(table, site)?;
        if stream.schedule.is_none() {
            let message = "This stream is not in micro-batches. Give it a BATCH EVERY, or make it \
                           a table or a view.";
            return Err(invalid(message).at(table.span));
        }
        Ok(self.read_stream(&stream))
    }

    /// Evaluates how many batches a window spans, and by how many it slides.
    fn evaluate_batches(&mut self, syntax: &'a BatchesClause) -> Result<BatchWindow> {
        let length = self.evaluate_count(&syntax.length)?;
        let slide = match &syntax.slide {
            Some(slide) => self.evaluate_count(slide)?,
            None => 1,
        };
        Ok(BatchWindow { length, slide })
    }

    fn add_stage(
        &mut self,
        stage: NewStage,
        schedule: Schedule,
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        let NewStage {
            title,
            inputs,
            key,
            task,
            columns,
        } = stage;
        let operator = NewOperator {
            title,
            inputs,
            key,
            work: OperatorWork::Stage(Rc::new(BatchStage { schedule, task })),
            outputs: vec![self.after_batch_number(&columns)],
            schedule: Some(schedule),
        };
        self.add_operator(operator, site)
    }

    /// Returns a new column for the number of the batch, followed by `columns`.
    fn after_batch_number(&mut self, columns: &[Attribute]) -> Vec<Attribute> {
        [&[self.new_column(BATCH_COLUMN, DataType::BigInt)], columns].concat()
    }

    /// Adds a projection that keeps only the first column of each name.
    fn drop_duplicate_columns(
        &mut self,
        stream: StreamHandle,
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        let items = first_of_each_name(&stream.columns);
        self.project_stream(stream, items, site)
    }

    /// Adds a projection that keeps every column, and so numbers any repeated name.
    fn number_duplicate_columns(
        &mut self,
        stream: StreamHandle,
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        let items = stream.columns.iter().map(NamedExpr::passthrough).collect();
        self.project_stream(stream, items, site)
    }
}

/// Whether `item` passes a `batch` column through under that name.
fn selects_batch_number(item: &NamedExpr) -> bool {
    let is_batch = |column: &Attribute| &*column.name == BATCH_COLUMN;
    is_batch(&item.column) && item.expr.as_column().is_some_and(is_batch)
}

fn require_batches(input: &StreamHandle, operator: &str) -> Result<Schedule> {
    input.schedule.ok_or_else(|| {
        invalid(format!(
            "{operator} works on micro-batches. Put `BATCH EVERY INTERVAL '1' SECOND` before it."
        ))
    })
}

fn require_key(input: &StreamHandle, operator: &str) -> Result<()> {
    if input.key.is_empty() {
        let message =
            format!("{operator} keeps state for each key, so it needs a KEY BY just before it.");
        return Err(invalid(message));
    }
    Ok(())
}
