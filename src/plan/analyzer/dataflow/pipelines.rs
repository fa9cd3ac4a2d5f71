//! Puts the pipelines of a script together into one graph.
//!
//! Pipelines can be written in any order, and queries and pipelines can read each other. So the
//! analyzer first declares the name of every stream, and resolves a pipeline only when something
//! reads one of its outputs. That is a depth-first search, and meeting a pipeline that is still in
//! progress means that the script has a cycle.
//!
//! The one cycle that is allowed is a LOOP's feedback edge. It is connected last, after every
//! pipeline has been resolved.

use std::cell::RefCell;
use std::mem::{replace, take};
use std::rc::Rc;

use super::graph::{NewOperator, OpenLoop, OperatorSite, StreamHandle, UNTITLED, invalid};
use crate::base::error::{Class, Result};
use crate::plan::analyzer::Analyzer;
use crate::plan::catalog::RelationDefinition;
use crate::plan::dataflow::{OperatorWork, Outlet};
use crate::plan::{Analyzed, Plan, optimizer};
use crate::sql::ast::{IfExists, Name, TableKind, TableReference};
use crate::sql::dataflow::{OperatorKind, Pipeline};

impl<'a> Analyzer<'a> {
    /// Declares the names of a pipeline's outputs. This comes before any statement is executed.
    pub fn declare_streams(&mut self, pipeline: &'a Pipeline) -> Result<()> {
        // Several statements of one program can emit to the same side output.
        let mut side_outputs: Vec<&Name> = Vec::new();
        for name in &pipeline.side_outputs {
            if side_outputs.iter().all(|earlier| earlier.text != name.text) {
                side_outputs.push(name);
            }
        }
        for name in [&pipeline.name].into_iter().chain(side_outputs) {
            self.claim_name(name, IfExists::Fail, Class::TableOrViewAlreadyExists)?;
            let resolved = RefCell::new(None);
            self.declared
                .add(name, RelationDefinition::Stream { pipeline, resolved });
        }
        Ok(())
    }

    /// Resolves every pipeline, including those that nothing reads, and closes the loops.
    pub fn finish_graph(&mut self, pipelines: &[&'a Pipeline]) -> Result<()> {
        for &pipeline in pipelines {
            let site = OperatorSite {
                pipeline,
                span: pipeline.name.span,
            };
            self.resolve_stream(&pipeline.name, site)?;
        }
        for OpenLoop { head, feedback } in take(&mut self.graph.open_loops) {
            // The site is used only if the feedback is a table, which needs an operator to read it.
            let site = OperatorSite {
                pipeline: pipelines[0],
                span: feedback.span,
            };
            let stream = self.resolve_stream(feedback, site)?;
            let rows = self.read_stream(&stream);
            let loop_columns = self.graph.operators[head.0].outputs[0].clone();
            let rows = self
                .fit_rows(&rows, &loop_columns, "the loop")
                .map_err(|error| error.at(feedback.span))?;
            self.graph.operators[head.0]
                .inputs
                .push(rows.at(feedback.span));
        }
        Ok(())
    }

    /// The query of a script that ends with a pipeline: all rows of that pipeline's stream.
    pub fn result_of(&mut self, pipeline: &'a Pipeline) -> Result<Analyzed> {
        let plan = self.stream_as_table(&pipeline.name, pipeline)?;
        Ok(Analyzed {
            plan,
            subqueries: Vec::new(),
            columns: self.columns,
        })
    }

    /// Lets a query read the stream called `name`, which is an output of `pipeline`.
    pub(in crate::plan::analyzer) fn stream_as_table(
        &mut self,
        name: &Name,
        pipeline: &'a Pipeline,
    ) -> Result<Rc<Plan>> {
        let stream = self.resolve_stream(
            name,
            OperatorSite {
                pipeline,
                span: name.span,
            },
        )?;
        Ok(self.read_stream(&stream))
    }

    /// Resolves the input of a pipeline or of a join: a stream, a table, a view or a query.
    pub(super) fn resolve_input(
        &mut self,
        table: &'a TableReference,
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        let renames_columns = table
            .alias
            .as_ref()
            .is_some_and(|alias| !alias.columns.is_empty());
        match &table.kind {
            TableKind::Named(name) if !renames_columns => self.resolve_stream(name, site),
            _ => self.add_query_operator(site, |this| Ok(this.resolve_leftmost_table(table)?.plan)),
        }
    }

    /// Returns the stream called `name`, and resolves its pipeline if this is its first use. A
    /// table or a view becomes a stream through an operator that is added at `site`.
    pub(super) fn resolve_stream(
        &mut self,
        name: &Name,
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        let entry = self.declared.require(self.dialect, name)?;
        let RelationDefinition::Stream { pipeline, resolved } = &entry.definition else {
            return self.add_query_operator(site, |this| this.resolve_named_table(name));
        };
        if resolved.borrow().is_none() {
            self.check_no_cycle(name, pipeline)?;
            self.graph.in_progress.push(pipeline);
            self.nested(name.span, |this| {
                this.isolated(|this| this.resolve_pipeline(pipeline))
            })?;
            self.graph.in_progress.pop();
        }
        Ok(resolved
            .borrow()
            .clone()
            .expect("a pipeline names each of its outputs"))
    }

    /// Refuses to read `name`, an output of `pipeline`, while that pipeline is waiting for its
    /// input.
    fn check_no_cycle(&self, name: &Name, pipeline: &Pipeline) -> Result<()> {
        let in_progress = &self.graph.in_progress;
        let Some(start) = in_progress
            .iter()
            .position(|other| std::ptr::eq(*other, pipeline))
        else {
            return Ok(());
        };
        // Rows flow against the direction of the search.
        let mut cycle = vec![name.text.as_str()];
        cycle.extend(
            in_progress[start + 1..]
                .iter()
                .rev()
                .map(|reader| reader.name.text.as_str()),
        );
        cycle.push(&name.text);
        let message = format!(
            "This makes a cycle: {}. Rows can come back only by a feedback edge, as in `-> LOOP \
             FEEDBACK {}`.",
            cycle.join(" -> "),
            name.text
        );
        Err(invalid(message).at(name.span))
    }

    /// Resolves a pipeline's operators from first to last, and names the resulting stream.
    fn resolve_pipeline(&mut self, pipeline: &'a Pipeline) -> Result<()> {
        let input_site = OperatorSite {
            pipeline,
            span: pipeline.input.span,
        };
        let mut stream = self.resolve_input(&pipeline.input, input_site)?;
        // Whether there has been a KEY BY since the last stateful operator.
        let mut was_keyed = false;
        for operator in &pipeline.operators {
            let is_keyed = !stream.key.is_empty();
            if let OperatorKind::Summarize(..) | OperatorKind::Process(..) = operator.kind {
                if was_keyed && !is_keyed {
                    self.warnings.push(format!(
                        "In `{}`, a box that keeps state takes all keys together: a KEY BY holds \
                         only for the box straight after it.",
                        pipeline.name.text
                    ));
                }
                was_keyed = false;
            } else {
                was_keyed |= is_keyed;
            }

            let site = OperatorSite {
                pipeline,
                span: operator.span,
            };
            stream = self
                .resolve_operator(stream, &operator.kind, site)
                .map_err(|error| error.at(site.span))?;
            // A program takes its subqueries with it, so any that is left has nothing to run it.
            if let Some(subquery) = self.subqueries.first() {
                let message = "A box's expressions have no subqueries. Begin a pipeline with the \
                               query: `name = SELECT ...`.";
                return Err(invalid(message).at(subquery.plan.span));
            }
        }
        self.bind_name(&pipeline.name, stream)
    }

    /// Names the side outputs of the operator whose main output is `main`, in order.
    pub(super) fn bind_side_outputs<'n>(
        &mut self,
        main: &StreamHandle,
        names: impl IntoIterator<Item = &'n Name>,
    ) -> Result<()> {
        for (side, name) in (1..).zip(names) {
            let outlet = Outlet {
                output: side,
                ..main.outlet
            };
            let columns = self.graph.operators[outlet.operator.0].outputs[side].clone();
            self.bind_name(
                name,
                StreamHandle {
                    outlet,
                    columns,
                    ..main.clone()
                },
            )?;
        }
        Ok(())
    }

    /// Stores a resolved stream under the name that was declared for it.
    fn bind_name(&mut self, name: &Name, stream: StreamHandle) -> Result<()> {
        let entry = self.declared.require(self.dialect, name)?;
        let RelationDefinition::Stream { resolved, .. } = &entry.definition else {
            return Ok(());
        };
        let earlier = resolved.replace(Some(stream));
        if earlier.is_some() {
            let message = format!("`{}` already exists.", name.text);
            return Err(Class::TableOrViewAlreadyExists.at(name.span, message));
        }
        Ok(())
    }

    /// Adds an operator that runs a SQL query. It is the only kind whose plan is optimized.
    fn add_query_operator(
        &mut self,
        site: OperatorSite<'a>,
        resolve: impl FnOnce(&mut Self) -> Result<Rc<Plan>>,
    ) -> Result<StreamHandle> {
        let query = self.isolated(|this| {
            let plan = resolve(this)?;
            Ok(Analyzed {
                plan,
                subqueries: take(&mut this.subqueries),
                columns: this.columns,
            })
        })?;
        let optimized = optimizer::optimize(&query, self.settings)?.plan;
        let output = query.plan.output.clone();
        self.add_operator(
            NewOperator::new(UNTITLED, optimized, OperatorWork::Query, output),
            site,
        )
    }

    /// Runs `resolve` as if it began a statement, although another statement may be half resolved.
    /// It sees none of that statement's CTEs, outer columns or variables. Column ids keep counting.
    fn isolated<T>(&mut self, resolve: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let catalog = replace(&mut self.catalog, self.declared.clone());
        let subqueries = take(&mut self.subqueries);
        let relations_resolved = take(&mut self.relations_resolved);
        let outer = self.outer.take();
        let group_window = self.group_window.take();
        let pattern = self.pattern.take();
        let variables = take(&mut self.variables);
        let is_in_program = take(&mut self.is_in_program);

        let result = resolve(self);

        self.catalog = catalog;
        self.subqueries = subqueries;
        self.relations_resolved = relations_resolved;
        self.outer = outer;
        self.group_window = group_window;
        self.pattern = pattern;
        self.variables = variables;
        self.is_in_program = is_in_program;
        result
    }
}
