//! The boxes of Spark Streaming: a stream cut into one dataset for each interval, and the stages
//! that run on each.

use std::rc::Rc;

use super::Analyzer;
use super::boxes::refusal;
use super::panes::list_state;
use super::pipelines::{Site, StreamHandle, qualifier};
use super::scope::NameScope;
use crate::base::error::Result;
use crate::data::{DataType, Row};
use crate::expr::{Attribute, Named, types_of};
use crate::plan::catalog::RelationDefinition;
use crate::plan::dataflow::{BatchStage, Batches, Schedule, StageTask, StageWork};
use crate::plan::local::{self, Local};
use crate::plan::program::{Block, BlockInput, Command, Program, ProgramState, StateKind};
use crate::plan::{Join, JoinKind, Plan};
use crate::sql::ast::{self, Name, SelectItem, TableKind};
use crate::sql::boxes;

fn schedule_of(arrow: &StreamHandle, what: &str) -> Result<Schedule> {
    let message =
        format!("{what} works on micro-batches. Put `BATCH EVERY INTERVAL '1' SECOND` before it.");
    arrow.schedule.ok_or_else(|| refusal(message))
}

fn require_key(key: &[Attribute], what: &str) -> Result<()> {
    if key.is_empty() {
        Err(refusal(format!(
            "{what} keeps state for each key, so it needs a KEY BY just before it."
        )))
    } else {
        Ok(())
    }
}

impl<'a> Analyzer<'a> {
    pub(super) fn receive(
        &mut self,
        arrow: &StreamHandle,
        interval: &'a ast::ParsedExpr,
        every: Option<&'a ast::ParsedExpr>,
        site: Site<'a>,
    ) -> Result<StreamHandle> {
        let checkpoint_every = every.map(|every| self.count(every)).transpose()?;
        let schedule = Schedule {
            interval_ms: self.length_ms(interval)?,
            checkpoint_every,
        };
        if self
            .graph
            .boxes
            .iter()
            .any(|other| matches!(other.work, StageWork::Receive(theirs) if theirs != schedule))
        {
            return Err(refusal(
                "A job has one clock for its batches, so every BATCH EVERY has to say the same.",
            ));
        }
        let rows = self.read(arrow);
        self.check_new_column(&rows, "batch")?;
        let output = self.after_batch(&rows.output);
        let next = self.add_box(
            site,
            "Receiver",
            (vec![rows], Vec::new()),
            StageWork::Receive(schedule),
            vec![output],
        )?;
        self.without_namesakes(next, site)
    }

    fn after_batch(&mut self, columns: &[Attribute]) -> Vec<Attribute> {
        [&[self.new_column("batch", DataType::BigInt)], columns].concat()
    }

    fn stage(
        &mut self,
        (schedule, site): (Schedule, Site<'a>),
        title: &'static str,
        inputs: (Vec<Rc<Plan>>, Vec<Attribute>),
        task: StageTask,
        columns: &[Attribute],
    ) -> Result<StreamHandle> {
        let output = self.after_batch(columns);
        self.add_box(
            site,
            title,
            inputs,
            StageWork::Stage(Rc::new(BatchStage { schedule, task })),
            vec![output],
        )
    }

    pub(super) fn summarize_batches(
        &mut self,
        arrow: StreamHandle,
        summary: &'a boxes::SummaryClause,
        site: Site<'a>,
    ) -> Result<StreamHandle> {
        let (schedule, (rows, scope, key)) =
            (schedule_of(&arrow, "This")?, self.open(&arrow, site));
        let summed = self.summary(summary, &rows, &scope, &key)?;
        let (task, columns) = (
            StageTask::Summarize(summed.summary.clone()),
            [&key[..], &summed.columns].concat(),
        );
        let next = self.stage(
            (schedule, site),
            summed.title,
            (vec![rows], key.clone()),
            task,
            &columns,
        )?;
        let items = summed.items_after(&next.columns[..=key.len()]);
        self.tidied(next, items, site)
    }

    fn batches(&mut self, syntax: &'a boxes::BatchesClause) -> Result<Batches> {
        Ok(Batches {
            length: self.count(&syntax.length)?,
            slide: syntax.slide.as_ref().map_or(Ok(1), |it| self.count(it))?,
        })
    }

    pub(super) fn last_batches(
        &mut self,
        arrow: &StreamHandle,
        batches: &'a boxes::BatchesClause,
        site: Site<'a>,
    ) -> Result<StreamHandle> {
        let (schedule, (rows, _, key)) = (schedule_of(arrow, "LAST")?, self.open(arrow, site));
        // Any spread of the rows will do.
        let key = if key.is_empty() {
            rows.output
                .iter()
                .filter(|it| *it.name != *"batch")
                .cloned()
                .collect()
        } else {
            key
        };
        let task = StageTask::Recent(self.batches(batches)?);
        let next = self.stage(
            (schedule, site),
            "Window",
            (vec![rows.clone()], key),
            task,
            &rows.output,
        )?;
        self.without_namesakes(next, site)
    }

    pub(super) fn count_by_value(
        &mut self,
        arrow: StreamHandle,
        values: &'a [SelectItem],
        batches: Option<&'a boxes::BatchesClause>,
        site: Site<'a>,
    ) -> Result<StreamHandle> {
        let (schedule, arrow) = (
            schedule_of(&arrow, "COUNT BY VALUE")?,
            self.key_by(arrow, values, site)?,
        );
        let (rows, _, key) = self.open(&arrow, site);
        let task = StageTask::Count(batches.map_or(
            Ok(Batches {
                length: 1,
                slide: 1,
            }),
            |it| self.batches(it),
        )?);
        let columns = [
            key.clone(),
            vec![self.new_column("total", DataType::BigInt)],
        ]
        .concat();
        let next = self.stage(
            (schedule, site),
            "Count by value",
            (vec![rows], key),
            task,
            &columns,
        )?;
        self.with_numbered_namesakes(next, site)
    }

    fn with_numbered_namesakes(
        &mut self,
        arrow: StreamHandle,
        site: Site<'a>,
    ) -> Result<StreamHandle> {
        let items = arrow.columns.iter().map(Named::same).collect();
        self.tidied(arrow, items, site)
    }

    pub(super) fn update_state(
        &mut self,
        arrow: &StreamHandle,
        (name, data_type): (&Name, DataType),
        value: &'a ast::ParsedExpr,
        site: Site<'a>,
    ) -> Result<StreamHandle> {
        let (schedule, (rows, _, key)) =
            (schedule_of(arrow, "UPDATE STATE")?, self.open(arrow, site));
        require_key(&key, "UPDATE STATE")?;
        let column = self.new_column(&name.text, data_type);
        let own = ProgramState {
            kind: StateKind::Value,
            ..list_state(&name.text, vec![column.clone()])
        };
        let states = vec![own, list_state("new_rows", rows.output.clone())];
        let value = self.within(states.iter().enumerate(), &key, |this| {
            this.scalar(value, &NameScope::default())
        })?;
        let blocks = vec![(
            Block::Row,
            vec![Command::Set(
                0,
                self.stored_as(value, data_type, &name.text)?,
            )],
        )];
        let task =
            StageTask::UpdateState(self.finish_program(states, blocks, Vec::new(), site.span)?);
        let columns = [key.clone(), vec![column]].concat();
        let next = self.stage(
            (schedule, site),
            "Update state",
            (vec![rows], key),
            task,
            &columns,
        )?;
        self.with_numbered_namesakes(next, site)
    }

    pub(super) fn map_with_state(
        &mut self,
        arrow: &StreamHandle,
        timeout: Option<&'a ast::ParsedExpr>,
        syntax: &'a boxes::ProgramDeclaration,
        site: Site<'a>,
    ) -> Result<StreamHandle> {
        let (schedule, (rows, _, key)) = (
            schedule_of(arrow, "MAP WITH STATE")?,
            self.open(arrow, site),
        );
        require_key(&key, "MAP WITH STATE")?;
        if let Some(timeout) = timeout.filter(|_| schedule.checkpoint_every.is_none()) {
            let message = "Keys time out only in a batch that is checkpointed. Add `CHECKPOINT \
                           EVERY 10 BATCHES` to BATCH EVERY.";
            return Err(refusal(message).at(timeout.span));
        }
        let (timeout_ms, mut draft) = (
            timeout.map(|it| self.length_ms(it)).transpose()?,
            self.declare(syntax)?,
        );
        let blocks: [(Block, &[Attribute]); 2] =
            [(Block::Row, &rows.output), (Block::Timeout, &key)];
        let what = if timeout.is_some() {
            "MAP WITH STATE"
        } else {
            "MAP WITH STATE without a TIMEOUT"
        };
        let program = self.program(
            syntax,
            &mut draft,
            &blocks[..1 + usize::from(timeout.is_some())],
            what,
        )?;
        if program.block(Block::Row).is_none()
            || draft.outputs[0].is_empty()
            || !draft.sides.is_empty()
        {
            return Err(refusal(
                "MAP WITH STATE needs an ON ROW block and an EMIT, and has no side outputs.",
            ));
        }
        let task = StageTask::MapWithState {
            program,
            timeout_ms,
        };
        let next = self.stage(
            (schedule, site),
            "Map with state",
            (vec![rows], key),
            task,
            &draft.outputs[0],
        )?;
        self.with_numbered_namesakes(next, site)
    }

    /// With the same batch of another stream, or with all of a table.
    pub(super) fn join_batches(
        &mut self,
        arrow: &StreamHandle,
        syntax: &'a boxes::JoinClause,
        site: Site<'a>,
    ) -> Result<StreamHandle> {
        let hint = "JOIN works on micro-batches. Other streams have WINDOW JOIN and INTERVAL \
                    JOIN, or a JOIN in SQL.";
        let (schedule, (left, mut scope, _)) = (
            arrow.schedule.ok_or_else(|| refusal(hint))?,
            self.open(arrow, site),
        );
        let is_stream = matches!(&syntax.other.kind, TableKind::Named(name)
            if matches!(self.declared.require(self.dialect, name)?.definition, RelationDefinition::Stream { .. }));
        let (right, fixed) = if is_stream {
            let other = self.input(&syntax.other, site)?;
            let hint = "This stream is not in micro-batches. Give it a BATCH EVERY, or make it a \
                        table or a view.";
            other
                .schedule
                .ok_or_else(|| refusal(hint).at(syntax.other.span))?;
            (self.read(&other), None)
        } else {
            let table = self.first_table(&syntax.other)?.0;
            (
                table.clone(),
                Some(
                    self.all_rows(&table)
                        .map_err(|error| error.at(syntax.other.span))?,
                ),
            )
        };
        scope
            .entries
            .extend(NameScope::new(qualifier(&syntax.other), &right.output).entries);
        let join = Join::new(
            JoinKind::Inner,
            Some(self.condition(&syntax.on, &scope, "ON")?),
        );
        let items = self.row_items(&syntax.items, &scope, "a join's SELECT")?;
        let columns = [&left.output[..], &right.output].concat();
        let inputs = [left]
            .into_iter()
            .chain(is_stream.then(|| right.clone()))
            .collect();
        let task = StageTask::Join {
            join,
            right: right.output.clone(),
            fixed,
        };
        let next = self.stage(
            (schedule, site),
            "Join",
            (inputs, Vec::new()),
            task,
            &columns,
        )?;
        let is_batch = |item: &Named| {
            item.expr
                .as_column()
                .is_some_and(|it| *it.name == *"batch" && it.name == item.column.name)
        };
        let items = [Named::same(&next.columns[0])]
            .into_iter()
            .chain(items.into_iter().filter(|item| !is_batch(item)))
            .collect();
        self.tidied(next, items, site)
    }

    /// Of a table that is read whole before the job starts.
    pub(super) fn all_rows(&mut self, plan: &Plan) -> Result<Vec<Row>> {
        let subqueries = std::mem::take(&mut self.subqueries);
        subqueries
            .iter()
            .map(|it| &*it.plan)
            .chain([plan])
            .try_for_each(|plan| local::check(plan, true))?;
        let program = Program {
            dialect: self.dialect,
            states: Vec::new(),
            blocks: Vec::new(),
            outputs: Vec::new(),
            subqueries,
        };
        Local::new(&program, &BlockInput::default(), &mut Vec::new())
            .rows_as(plan, types_of(&plan.output))
    }
}
