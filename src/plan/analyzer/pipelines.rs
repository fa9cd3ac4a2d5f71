//! Puts the named streams of a script together into one graph. They can come in any order.

use std::cell::RefCell;
use std::rc::Rc;

use super::Analyzer;
use super::scope::NameScope;
use super::select::number_namesakes;
use crate::base::error::{Class, Result, Span};
use crate::base::limits;
use crate::expr::{Attribute, Named};
use crate::plan::catalog::RelationDefinition;
use crate::plan::dataflow::{BoxId, FlowBox, Outlet, Schedule, StageWork};
use crate::plan::{Analyzed, Node, Plan, optimizer};
use crate::sql::ast::{self, Name, TableKind};
use crate::sql::boxes::{OperatorKind, Pipeline};

/// What the next box has to know of a stream.
#[derive(Clone)]
pub struct StreamHandle {
    pub outlet: Outlet,
    pub columns: Vec<Attribute>,
    /// The positions of the key, straight after a KEY BY.
    pub key: Vec<usize>,
    /// That of its micro-batches, if it comes in those.
    pub schedule: Option<Schedule>,
}

#[derive(Default)]
pub struct PipelineGraph<'a> {
    pub boxes: Vec<FlowBox>,
    /// The pipelines that are being resolved, each of which reads the next.
    open: Vec<&'a Pipeline>,
    /// The heads of loops, with the streams that they are still to get back.
    pub(super) feedbacks: Vec<(BoxId, &'a Name)>,
}

/// The box in hand.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub pipeline: &'a Pipeline,
    pub span: Span,
}

impl Site<'_> {
    /// What qualifies the columns that flow through the pipeline.
    pub fn qualifier(&self) -> Option<&str> {
        qualifier(&self.pipeline.input)
    }
}

pub(super) fn qualifier(table: &ast::TableReference) -> Option<&str> {
    let own = if let TableKind::Named(name) = &table.kind {
        Some(name)
    } else {
        None
    };
    table
        .alias
        .as_ref()
        .map(|alias| &alias.name)
        .or(own)
        .map(|name| name.text.as_str())
}

impl<'a> Analyzer<'a> {
    /// Makes a pipeline's names known, before any statement is carried out.
    pub fn declare_streams(&mut self, pipeline: &'a Pipeline) -> Result<()> {
        let mut sides: Vec<&Name> = Vec::new();
        // Several statements of one program can emit to the same side output.
        pipeline.sides.iter().for_each(|side| {
            sides.extend(sides.iter().all(|it| it.text != side.text).then_some(side))
        });
        for name in [&pipeline.name].into_iter().chain(sides) {
            self.make_room(name, ast::IfExists::Fail, Class::TableOrViewAlreadyExists)?;
            self.declared.add(
                name,
                RelationDefinition::Stream {
                    pipeline,
                    resolved: RefCell::new(None),
                },
            );
        }
        Ok(())
    }

    /// Gives `name` to a stream.
    pub(super) fn name_stream(&mut self, name: &Name, arrow: StreamHandle) -> Result<()> {
        if let RelationDefinition::Stream { resolved, .. } =
            &self.declared.require(self.dialect, name)?.definition
            && resolved.replace(Some(arrow)).is_some()
        {
            return Err(Class::TableOrViewAlreadyExists
                .at(name.span, format!("`{}` already exists.", name.text)));
        }
        Ok(())
    }

    /// The stream of this name. A table or a view becomes one.
    pub(super) fn stream(&mut self, name: &Name, site: Site<'a>) -> Result<StreamHandle> {
        let entry = self.declared.require(self.dialect, name)?;
        let RelationDefinition::Stream { pipeline, resolved } = &entry.definition else {
            return self.query_box(site, |this| this.named_table(name));
        };
        if let Some(arrow) = resolved.borrow().clone() {
            return Ok(arrow);
        }
        if let Some(first) = self
            .graph
            .open
            .iter()
            .position(|open| std::ptr::eq(*open, *pipeline))
        {
            let readers = self.graph.open[first + 1..]
                .iter()
                .rev()
                .map(|open| open.name.text.as_str());
            let cycle: Vec<&str> = [name.text.as_str()]
                .into_iter()
                .chain(readers)
                .chain([name.text.as_str()])
                .collect();
            let message = format!(
                "This makes a cycle: {}. Rows can come back only by a feedback edge, as in `-> \
                 LOOP FEEDBACK {}`.",
                cycle.join(" -> "),
                name.text
            );
            return Err(Class::WeirInvalidQuery.at(name.span, message));
        }
        self.graph.open.push(pipeline);
        self.nested(name.span, |this| this.apart(|this| this.pipeline(pipeline)))?;
        self.graph.open.pop();
        Ok(resolved
            .borrow()
            .clone()
            .expect("a pipeline names each of its outputs"))
    }

    /// Analyses a statement of its own, in the middle of another.
    fn apart<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        use std::mem::{replace, take};
        let names = (
            replace(&mut self.catalog, self.declared.clone()),
            self.outer.take(),
            take(&mut self.variables),
        );
        let parts = (
            take(&mut self.subqueries),
            self.group_window.take(),
            self.pattern.take(),
            take(&mut self.tables_read),
        );
        let (is_in_program, inner) = (take(&mut self.is_in_program), inner(self));
        self.is_in_program = is_in_program;
        (self.catalog, self.outer, self.variables) = names;
        (
            self.subqueries,
            self.group_window,
            self.pattern,
            self.tables_read,
        ) = parts;
        inner
    }

    fn pipeline(&mut self, pipeline: &'a Pipeline) -> Result<()> {
        let mut arrow = self.input(
            &pipeline.input,
            Site {
                pipeline,
                span: pipeline.input.span,
            },
        )?;
        let mut had_key = false;
        for operator in &pipeline.operators {
            let site = Site {
                pipeline,
                span: operator.span,
            };
            let keeps_state = matches!(
                operator.kind,
                OperatorKind::Summarize(..) | OperatorKind::Process(..)
            );
            if keeps_state && had_key && arrow.key.is_empty() {
                self.warnings.push(format!(
                    "In `{}`, a box that keeps state takes all keys together: a KEY BY holds only \
                     for the box straight after it.",
                    pipeline.name.text
                ));
            }
            had_key = !keeps_state && (had_key || !arrow.key.is_empty());
            arrow = self
                .operator(arrow, &operator.kind, site)
                .map_err(|error| error.at(site.span))?;
            if let Some(subquery) = self.subqueries.first() {
                let message = "A box's expressions have no subqueries. Begin a pipeline with the \
                               query: `name = SELECT ...`.";
                return Err(Class::WeirInvalidQuery
                    .error(message)
                    .at(subquery.plan.span));
            }
        }
        self.name_stream(&pipeline.name, arrow)
    }

    pub(super) fn input(
        &mut self,
        table: &'a ast::TableReference,
        site: Site<'a>,
    ) -> Result<StreamHandle> {
        match &table.kind {
            TableKind::Named(name) if table.alias.iter().all(|it| it.columns.is_empty()) => {
                self.stream(name, site)
            }
            _ => self.query_box(site, |this| Ok(this.first_table(table)?.0)),
        }
    }

    /// The only kind of box that is optimised.
    fn query_box(
        &mut self,
        site: Site<'a>,
        query: impl FnOnce(&mut Self) -> Result<Rc<Plan>>,
    ) -> Result<StreamHandle> {
        let (plan, subqueries) =
            self.apart(|this| Ok((query(this)?, std::mem::take(&mut this.subqueries))))?;
        let (output, analyzed) = (
            plan.output.clone(),
            Analyzed {
                plan,
                subqueries,
                columns: self.columns,
            },
        );
        let plan = optimizer::optimize(&analyzed, self.settings)?.plan;
        self.add_box(
            site,
            "",
            (vec![plan], Vec::new()),
            StageWork::Query,
            vec![output],
        )
    }

    /// Resolves every pipeline, also those that nothing reads, and closes the loops.
    pub fn finish_graph(&mut self, pipelines: &[&'a Pipeline]) -> Result<()> {
        for &pipeline in pipelines {
            self.stream(
                &pipeline.name,
                Site {
                    pipeline,
                    span: pipeline.name.span,
                },
            )?;
        }
        for (head, name) in std::mem::take(&mut self.graph.feedbacks) {
            let arrow = self.stream(
                name,
                Site {
                    pipeline: pipelines[0],
                    span: name.span,
                },
            )?;
            let (back, circling) = (
                self.read(&arrow),
                self.graph.boxes[head.0].outputs[0].clone(),
            );
            self.check_fit(&back.output, &circling, "the loop")
                .map_err(|error| error.at(name.span))?;
            let items = self.cast_to(&back.output, &circling);
            self.graph.boxes[head.0]
                .inputs
                .push(back.then(Node::Project(items)).at(name.span));
        }
        Ok(())
    }

    /// Each column under the name, and as the type, of the one in its place.
    pub(super) fn cast_to(&mut self, from: &[Attribute], to: &[Attribute]) -> Vec<Named> {
        from.iter()
            .zip(to)
            .map(|(from, to)| self.named(&to.name, from.expr().cast(to.data_type)))
            .collect()
    }

    /// The stream of this name as a table. `pipeline` is the one that gives it.
    pub(super) fn stream_table(&mut self, name: &Name, pipeline: &'a Pipeline) -> Result<Rc<Plan>> {
        let arrow = self.stream(
            name,
            Site {
                pipeline,
                span: name.span,
            },
        )?;
        Ok(self.read(&arrow))
    }

    /// All the rows of a pipeline, as the query of a script that ends with it.
    pub fn result_of(&mut self, pipeline: &'a Pipeline) -> Result<Analyzed> {
        let plan = self.stream_table(&pipeline.name, pipeline)?;
        Ok(Analyzed {
            plan,
            subqueries: Vec::new(),
            columns: self.columns,
        })
    }

    /// A stream's rows, in columns that no other reader has.
    pub(super) fn read(&mut self, arrow: &StreamHandle) -> Rc<Plan> {
        let own = |column: &Attribute| Attribute {
            length: column.length,
            ..self.new_column(&column.name, column.data_type)
        };
        let columns = arrow.columns.iter().map(own).collect();
        self.leaf(arrow.outlet, columns)
    }

    fn leaf(&self, outlet: Outlet, columns: Vec<Attribute>) -> Rc<Plan> {
        Plan::with_output(
            Node::Stream(outlet, self.graph.boxes[outlet.of.0].name.clone()),
            Vec::new(),
            columns,
        )
    }

    /// The same, with the scope of a box's expressions, and the columns of the key.
    pub(super) fn open(
        &mut self,
        arrow: &StreamHandle,
        site: Site<'a>,
    ) -> (Rc<Plan>, NameScope, Vec<Attribute>) {
        let rows = self.read(arrow);
        let key = arrow
            .key
            .iter()
            .map(|at| rows.output[*at].clone())
            .collect();
        (
            rows.clone(),
            NameScope::new(site.qualifier(), &rows.output),
            key,
        )
    }

    pub(super) fn add_box(
        &mut self,
        Site { pipeline, span }: Site<'a>,
        title: &'static str,
        (inputs, key): (Vec<Rc<Plan>>, Vec<Attribute>),
        work: StageWork,
        outputs: Vec<Vec<Attribute>>,
    ) -> Result<StreamHandle> {
        let (outlet, columns) = (
            Outlet {
                of: BoxId(self.graph.boxes.len()),
                side: 0,
            },
            outputs[0].clone(),
        );
        let schedule = match &work {
            StageWork::Receive(schedule) => Some(*schedule),
            StageWork::Stage(stage) => Some(stage.schedule),
            _ => None,
        };
        self.graph.boxes.push(FlowBox {
            name: pipeline.name.text.as_str().into(),
            title,
            span,
            inputs,
            key,
            work,
            outputs,
        });
        limits::BOXES
            .check(self.graph.boxes.len() as u64)
            .map_err(|error| error.at(span))?;
        Ok(StreamHandle {
            outlet,
            columns,
            key: Vec::new(),
            schedule,
        })
    }

    pub(super) fn plain_box(
        &mut self,
        site: Site<'a>,
        title: &'static str,
        plan: Rc<Plan>,
    ) -> Result<StreamHandle> {
        self.add_box(
            site,
            title,
            (vec![plan.clone().at(site.span)], Vec::new()),
            StageWork::Plain,
            vec![plan.output.clone()],
        )
    }

    /// Chooses and computes columns from those that a box has just given.
    pub(super) fn tidied(
        &mut self,
        arrow: StreamHandle,
        mut items: Vec<Named>,
        site: Site<'a>,
    ) -> Result<StreamHandle> {
        number_namesakes(&mut items);
        let plan = self
            .leaf(arrow.outlet, arrow.columns)
            .then(Node::Project(items));
        Ok(StreamHandle {
            schedule: arrow.schedule,
            ..self.plain_box(site, "", plan)?
        })
    }

    /// Of several columns with one name, keeps the first.
    pub(super) fn without_namesakes(
        &mut self,
        arrow: StreamHandle,
        site: Site<'a>,
    ) -> Result<StreamHandle> {
        let items = first_of_each_name(&arrow.columns);
        self.tidied(arrow, items, site)
    }

    /// Gives names to the side outputs of the box that `arrow` comes from.
    pub(super) fn name_sides<'n>(
        &mut self,
        arrow: &StreamHandle,
        names: impl IntoIterator<Item = &'n Name>,
    ) -> Result<()> {
        for (side, name) in (1..).zip(names) {
            let columns = self.graph.boxes[arrow.outlet.of.0].outputs[side].clone();
            self.name_stream(
                name,
                StreamHandle {
                    outlet: Outlet {
                        side,
                        ..arrow.outlet
                    },
                    columns,
                    ..arrow.clone()
                },
            )?;
        }
        Ok(())
    }
}

pub(super) fn first_of_each_name(columns: &[Attribute]) -> Vec<Named> {
    let is_first = |(at, column): &(usize, &Attribute)| {
        columns[..*at]
            .iter()
            .all(|earlier| earlier.name != column.name)
    };
    columns
        .iter()
        .enumerate()
        .filter(is_first)
        .map(|(_, column)| Named::same(column))
        .collect()
}
