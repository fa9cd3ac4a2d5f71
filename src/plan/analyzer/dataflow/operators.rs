//! Resolves one operator of a pipeline against the stream that comes into it.
//!
//! This file sends each kind of operator to the file that resolves it, and has three of its own.
//! KEY BY is Flink's `keyBy`. PROCESS is a `KeyedProcessFunction`, or with BROADCAST a
//! `KeyedBroadcastProcessFunction`. LOOP is the head of an iteration.

use std::rc::Rc;

use super::graph::{
    NewOperator, OpenLoop, OpenedStream, OperatorSite, StreamHandle, TIME_TYPE, invalid,
};
use super::program::BlockSignature;
use crate::base::error::Result;
use crate::data::DataType;
use crate::expr::{Attribute, NamedExpr};
use crate::plan::Plan;
use crate::plan::analyzer::Analyzer;
use crate::plan::analyzer::naming::looks_made_up;
use crate::plan::dataflow::OperatorWork;
use crate::plan::program::{Block, StateKind};
use crate::sql::ast::{Name, SelectItem};
use crate::sql::dataflow::{JoinReach, OperatorKind, ProgramDeclaration};

impl<'a> Analyzer<'a> {
    /// Resolves the operator that reads `input`, and returns its main output.
    pub(super) fn resolve_operator(
        &mut self,
        input: StreamHandle,
        kind: &'a OperatorKind,
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        match kind {
            OperatorKind::Map(items) => self.resolve_map(input, items, site),
            OperatorKind::Filter(condition) => self.resolve_filter(input, condition, site),
            OperatorKind::FlatMap(column, function, arguments) => {
                self.resolve_flat_map(input, column, function.as_ref(), arguments, site)
            }
            OperatorKind::Timestamp(column) => self.resolve_timestamp(input, column, site),
            OperatorKind::Split(routes) => self.resolve_split(input, routes, site),
            OperatorKind::Union(others) => self.resolve_union(input, others, site),

            OperatorKind::KeyBy(items) => self.resolve_key_by(input, items, site),
            OperatorKind::Process(broadcast, program) => {
                self.resolve_process(&input, broadcast.as_ref(), program, site)
            }
            OperatorKind::Loop { feedback, counter } => {
                self.resolve_loop(input, feedback, counter.as_ref(), site)
            }
            OperatorKind::Summarize(window, summary) => match (window, input.schedule) {
                (None, Some(schedule)) => {
                    self.resolve_batch_summary(&input, schedule, summary, site)
                }
                _ => self.resolve_windowed_summary(&input, window.as_deref(), summary, site),
            },
            OperatorKind::Join(join) => match &join.reach {
                JoinReach::Window(kind, lengths) => {
                    self.resolve_window_join(&input, join, kind, lengths, site)
                }
                JoinReach::Interval([from, to]) => {
                    self.resolve_interval_join(&input, join, from, to, site)
                }
                JoinReach::Batch => self.resolve_batch_join(&input, join, site),
            },

            OperatorKind::Batch {
                interval,
                checkpoint_every,
            } => self.resolve_batch_every(&input, interval, checkpoint_every.as_ref(), site),
            OperatorKind::LastBatches(batches) => self.resolve_last_batches(&input, batches, site),
            OperatorKind::CountByValue(items, batches) => {
                self.resolve_count_by_value(input, items, batches.as_ref(), site)
            }
            OperatorKind::UpdateState(name, data_type, value) => {
                self.resolve_update_state(&input, name, *data_type, value, site)
            }
            OperatorKind::MapWithState(timeout, program) => {
                self.resolve_map_with_state(&input, timeout.as_ref(), program, site)
            }

            OperatorKind::Graph(clause) => self.resolve_graph_algorithm(&input, clause, site),
            OperatorKind::Merge(merge) => self.resolve_merge_into(&input, merge, site),
            OperatorKind::Upsert(table) => self.resolve_upsert_into(&input, table, site),
        }
    }

    /// Resolves KEY BY. As in Flink it is no operator, but says how the next operator's input is
    /// partitioned. Only a computed key needs a projection, which appends it to the row.
    pub(super) fn resolve_key_by(
        &mut self,
        input: StreamHandle,
        items: &'a [SelectItem],
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        let OpenedStream { rows, scope, .. } = self.open_stream(&input, site);
        let keys = self.resolve_row_items(items, &scope, "KEY BY")?;

        let mut items: Vec<NamedExpr> = rows.output.iter().map(NamedExpr::passthrough).collect();
        let mut key_positions = Vec::new();
        for key in keys {
            if let Some(position) = items.iter().position(|item| item.column == key.column) {
                key_positions.push(position);
                continue;
            }
            // If a made-up name is taken, the projection numbers it. Any other has to be free.
            if !looks_made_up(&key.column.name) {
                self.check_name_is_free(&rows.output, &key.column.name)
                    .map_err(|error| error.at(key.expr.span))?;
            }
            key_positions.push(items.len());
            items.push(key);
        }

        let mut output = StreamHandle {
            columns: rows.output.clone(),
            ..input
        };
        if items.len() > rows.output.len() {
            output = self.project_stream(output, items, site)?;
        }
        output.key = key_positions;
        Ok(output)
    }

    /// Opens the input of an operator that has no use for a key. A KEY BY before such an operator
    /// still moves the rows, so it becomes a shuffle of its own.
    pub(super) fn open_unkeyed(
        &mut self,
        input: StreamHandle,
        site: OperatorSite<'a>,
    ) -> Result<OpenedStream> {
        let opened = self.open_stream(&input, site);
        if opened.key.is_empty() {
            return Ok(opened);
        }
        let columns = opened.rows.output.clone();
        let shuffle = NewOperator::new("Key by", opened.rows, OperatorWork::Shuffle, columns)
            .keyed_by(opened.key)
            .with_schedule(opened.schedule);
        let shuffled = self.add_operator(shuffle, site)?;
        Ok(self.open_stream(&shuffled, site))
    }

    /// Returns the columns of `rows`, followed by a new one that the user has named.
    pub(super) fn with_named_column(
        &mut self,
        rows: &Plan,
        name: &Name,
        data_type: DataType,
    ) -> Result<Vec<Attribute>> {
        self.check_name_is_free(&rows.output, &name.text)
            .map_err(|error| error.at(name.span))?;
        Ok(self.with_new_column(&rows.output, &name.text, data_type))
    }

    /// Resolves `PROCESS [WITH BROADCAST stream] { program }`.
    fn resolve_process(
        &mut self,
        input: &StreamHandle,
        broadcast: Option<&Name>,
        syntax: &'a ProgramDeclaration,
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        let mut broadcast_rows = None;
        if let Some(name) = broadcast {
            let stream = self.resolve_stream(name, site)?;
            broadcast_rows = Some(self.read_stream(&stream));
        }
        let OpenedStream { rows, key, .. } = self.open_stream(input, site);
        let mut draft = self.declare_states(syntax)?;
        if key.is_empty() {
            check_operator_state(syntax)?;
        }

        let signatures = self.process_signatures(&rows, &key, broadcast_rows.as_deref());
        let owner = format!(
            "A PROCESS {} KEY BY and {} BROADCAST",
            if key.is_empty() { "without" } else { "with" },
            if broadcast.is_none() {
                "without"
            } else {
                "with"
            }
        );
        let program = self.resolve_program(syntax, &mut draft, &signatures, &owner)?;
        if program.block(Block::Row).is_none() || !draft.has_main_output() {
            return Err(invalid(
                "A PROCESS needs an ON ROW block, and an EMIT to its main output.",
            ));
        }

        let process = NewOperator {
            title: "Process",
            inputs: [rows].into_iter().chain(broadcast_rows).collect(),
            key,
            work: OperatorWork::Process(Rc::new(program)),
            outputs: draft.outputs,
            schedule: None,
        };
        let output = self.add_operator(process, site)?;
        // The pipeline lists the side outputs of all its operators, so this finds the last mention
        // of a name up to the end of this operator.
        let last_mention = |side: &String| {
            let mut mentions = site.pipeline.side_outputs.iter();
            mentions.rfind(|name| name.text == *side && name.span.end <= site.span.end)
        };
        self.bind_side_outputs(&output, draft.side_outputs.iter().filter_map(last_mention))?;
        Ok(output)
    }

    /// The blocks that a PROCESS can have. As in Flink, only a keyed one has timers.
    fn process_signatures(
        &mut self,
        rows: &Plan,
        key: &[Attribute],
        broadcast: Option<&Plan>,
    ) -> Vec<BlockSignature> {
        let row_arguments = self.with_new_column(&rows.output, "row_time", TIME_TYPE);
        let timer_arguments = self.with_new_column(key, "timer_time", TIME_TYPE);
        let mut signatures = vec![
            BlockSignature::new(Block::Row, &row_arguments),
            BlockSignature::new(Block::End, key),
        ];
        if !key.is_empty() {
            signatures.push(BlockSignature::new(Block::Timer, &timer_arguments));
            signatures.push(BlockSignature::new(
                Block::ProcessingTimer,
                &timer_arguments,
            ));
        }
        if let Some(broadcast) = broadcast {
            signatures.push(BlockSignature::new(Block::Broadcast, &broadcast.output));
        }
        signatures
    }

    /// Resolves `LOOP FEEDBACK stream [COUNTER column]`. The feedback stream depends on this
    /// operator's output, so [`Analyzer::finish_graph`] connects it later.
    fn resolve_loop(
        &mut self,
        input: StreamHandle,
        feedback: &'a Name,
        counter: Option<&Name>,
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        let rows = self.open_unkeyed(input, site)?.rows;
        let columns = match counter {
            Some(name) => self.with_named_column(&rows, name, DataType::BigInt)?,
            None => rows.output.clone(),
        };
        let work = OperatorWork::Loop {
            has_counter: counter.is_some(),
        };
        let output = self.add_operator(NewOperator::new("Loop", rows, work, columns), site)?;
        self.graph.open_loops.push(OpenLoop {
            head: output.outlet.operator,
            feedback,
        });
        Ok(output)
    }
}

/// Without a key, state belongs to a subtask. Flink allows only lists and broadcast state there,
/// because it knows how to redistribute those when the parallelism changes.
fn check_operator_state(program: &ProgramDeclaration) -> Result<()> {
    for state in &program.states {
        if !state.is_broadcast && state.kind != StateKind::List {
            let message = "Without a KEY BY this is operator state, which is a LIST so that a \
                           rescale can deal it out.";
            return Err(invalid(message).at(state.name.span));
        }
    }
    Ok(())
}
