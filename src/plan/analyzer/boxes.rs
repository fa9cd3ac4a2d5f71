//! The boxes of the DataStream API, each resolved against the stream that comes into it.

use std::rc::Rc;

use super::Analyzer;
use super::expression::{Collected, ExpressionContext};
use super::pipelines::{Site, StreamHandle, qualifier};
use super::scope::NameScope;
use crate::base::error::{Class, Error, Result, comma_list};
use crate::data::{DataType, Value};
use crate::expr::functions::check_arity;
use crate::expr::{Arithmetic, Attribute, Comparison, Expr, ExprOp, Named, types_of, typing};
use crate::plan::dataflow::{Elements, GraphAlgorithm, GraphSummary, StageWork};
use crate::plan::program::{Block, StateKind};
use crate::plan::{Join, JoinKind, Node, Plan};
use crate::sql::ast::{self, Name, SelectItem};
use crate::sql::boxes::{self, JoinReach, OperatorKind};

/// The type of the times that a box deals in.
pub(super) const TIME: DataType = DataType::Timestamp(3);

pub(super) fn refusal(message: impl Into<String>) -> Error {
    Class::WeirInvalidQuery.error(message)
}

impl<'a> Analyzer<'a> {
    pub(super) fn operator(
        &mut self,
        arrow: StreamHandle,
        kind: &'a OperatorKind,
        site: Site<'a>,
    ) -> Result<StreamHandle> {
        match kind {
            OperatorKind::KeyBy(items) => self.key_by(arrow, items, site),
            OperatorKind::Summarize(None, summary) if arrow.schedule.is_some() => {
                self.summarize_batches(arrow, summary, site)
            }
            OperatorKind::Summarize(window, summary) => {
                self.summarize(&arrow, window.as_deref(), summary, site)
            }
            OperatorKind::Process(broadcast, program) => {
                self.process(&arrow, broadcast.as_ref(), program, site)
            }
            OperatorKind::Join(join) if matches!(join.reach, JoinReach::Batch) => {
                self.join_batches(&arrow, join, site)
            }
            OperatorKind::Join(join) => self.join_in_time(arrow, join, site),
            OperatorKind::Loop { feedback, counter } => {
                self.loop_head(arrow, feedback, counter.as_ref(), site)
            }
            OperatorKind::Batch {
                interval,
                checkpoint_every,
            } => self.receive(&arrow, interval, checkpoint_every.as_ref(), site),
            OperatorKind::LastBatches(batches) => self.last_batches(&arrow, batches, site),
            OperatorKind::CountByValue(items, batches) => {
                self.count_by_value(arrow, items, batches.as_ref(), site)
            }
            OperatorKind::UpdateState(name, data_type, value) => {
                self.update_state(&arrow, (name, *data_type), value, site)
            }
            OperatorKind::MapWithState(timeout, program) => {
                self.map_with_state(&arrow, timeout.as_ref(), program, site)
            }
            OperatorKind::Graph(graph) => self.graph_summary(&arrow, graph, site),
            OperatorKind::Merge(merge) => self.merge_into(&arrow, merge, site),
            OperatorKind::Upsert(table) => self.upsert_into(&arrow, table, site),
            _ => {
                let arrow = self.shuffled(arrow, site)?;
                self.stateless(&arrow, kind, site)
            }
        }
    }

    /// A KEY BY moves rows even if the next box has no use for the key.
    fn shuffled(&mut self, arrow: StreamHandle, site: Site<'a>) -> Result<StreamHandle> {
        if arrow.key.is_empty() {
            return Ok(arrow);
        }
        let (rows, _, key) = self.open(&arrow, site);
        let shuffled = self.add_box(
            site,
            "Key by",
            (vec![rows.clone()], key),
            StageWork::Shuffle,
            vec![rows.output.clone()],
        )?;
        Ok(StreamHandle {
            schedule: arrow.schedule,
            ..shuffled
        })
    }

    fn stateless(
        &mut self,
        arrow: &StreamHandle,
        kind: &'a OperatorKind,
        site: Site<'a>,
    ) -> Result<StreamHandle> {
        let (rows, scope, _) = self.open(arrow, site);
        let (input, mut schedule, mut sides) =
            ((vec![rows.clone()], Vec::new()), arrow.schedule, Vec::new());
        let next = match kind {
            OperatorKind::Map(items) => {
                let items = self.row_items(items, &scope, "MAP")?;
                self.plain_box(site, "Map", rows.then(Node::Project(items)))?
            }
            OperatorKind::Filter(condition) => {
                let condition = self.condition(condition, &scope, "FILTER")?;
                self.plain_box(site, "Filter", rows.then(Node::Filter(condition)))?
            }
            OperatorKind::FlatMap(name, function, arguments) => {
                let (elements, data_type) = self.elements(function.as_ref(), arguments, &scope)?;
                let output = self.with_column(&rows, name, data_type)?;
                self.add_box(
                    site,
                    "Flat map",
                    input,
                    StageWork::FlatMap(elements),
                    vec![output],
                )?
            }
            OperatorKind::Timestamp(name) => {
                let output = self.with_column(&rows, name, TIME)?;
                self.add_box(site, "", input, StageWork::Timestamp, vec![output])?
            }
            OperatorKind::Split(routes) => {
                let tests = routes
                    .iter()
                    .map(|(condition, _)| self.condition(condition, &scope, "WHEN"));
                let work = StageWork::Split(tests.collect::<Result<_>>()?);
                sides.extend(routes.iter().map(|(_, name)| name));
                self.add_box(
                    site,
                    "Split",
                    input,
                    work,
                    vec![rows.output.clone(); routes.len() + 1],
                )?
            }
            OperatorKind::Union(others) => {
                let mut inputs = vec![rows.clone()];
                for name in others {
                    let other = self.stream(name, site)?;
                    self.check_same_types(&other.columns, &rows.output)
                        .map_err(|error| error.at(name.span))?;
                    schedule = schedule.filter(|_| other.schedule.is_some());
                    inputs.push(self.read(&other));
                }
                let output = self.read(arrow).output.clone();
                self.plain_box(site, "", Plan::with_output(Node::Union, inputs, output))?
            }
            _ => unreachable!("the others have state"),
        };
        let next = StreamHandle { schedule, ..next };
        self.name_sides(&next, sides).map(|()| next)
    }

    /// As in Flink, only streams of one type can be united.
    fn check_same_types(&self, given: &[Attribute], wanted: &[Attribute]) -> Result<()> {
        let describe = |columns: &[Attribute]| {
            comma_list(
                columns
                    .iter()
                    .map(|it| format!("{} {}", it.name, self.dialect.sql_type(it.data_type))),
            )
        };
        if types_of(given).eq(types_of(wanted)) {
            return Ok(());
        }
        let message = format!(
            "A union needs rows of one type. These are ({}), and the others ({}).",
            describe(given),
            describe(wanted)
        );
        Err(Class::IncompatibleColumnType.error(message))
    }

    pub(super) fn check_new_column(&self, rows: &Plan, name: &str) -> Result<()> {
        if rows
            .output
            .iter()
            .any(|column| self.dialect.same_name(&column.name, name))
        {
            return Err(
                Class::ColumnAlreadyExists.error(format!("There is already a column `{name}`."))
            );
        }
        Ok(())
    }

    fn with_column(
        &mut self,
        rows: &Plan,
        name: &Name,
        data_type: DataType,
    ) -> Result<Vec<Attribute>> {
        self.check_new_column(rows, &name.text)
            .map_err(|error| error.at(name.span))?;
        Ok([
            rows.output.clone(),
            vec![self.new_column(&name.text, data_type)],
        ]
        .concat())
    }

    /// A list of values, each of one row.
    pub(super) fn row_items(
        &mut self,
        items: &'a [SelectItem],
        scope: &NameScope,
        clause: &'static str,
    ) -> Result<Vec<Named>> {
        self.item_list(items, scope, &mut |this, expr, _| {
            this.expr(
                expr,
                &mut ExpressionContext::row(scope, Class::WeirInvalidQuery, clause),
            )
        })
    }

    /// The same for values of a group. They read its key, and the columns of the calls that are
    /// collected.
    pub(super) fn group_items(
        &mut self,
        items: &'a [SelectItem],
        scope: &NameScope,
        collected: &mut Collected,
    ) -> Result<Vec<Named>> {
        self.item_list(items, scope, &mut |this, expr, _| {
            let place = ExpressionContext::row(scope, Class::WeirInvalidQuery, "");
            this.expr(
                expr,
                &mut ExpressionContext {
                    no_aggregates: None,
                    collected: Some(collected),
                    ..place
                },
            )
        })
    }

    /// A key that is computed becomes a column, after the others.
    pub(super) fn key_by(
        &mut self,
        arrow: StreamHandle,
        items: &'a [SelectItem],
        site: Site<'a>,
    ) -> Result<StreamHandle> {
        let (rows, scope, _) = self.open(&arrow, site);
        let keys = self.row_items(items, &scope, "KEY BY")?;
        // Names that Weir makes up are numbered instead.
        let is_new = |key: &&Named| {
            !rows.output.contains(&key.column) && !key.column.name.starts_with("EXPR$")
        };
        for key in keys.iter().filter(is_new) {
            self.check_new_column(&rows, &key.column.name)
                .map_err(|error| error.at(key.expr.span))?;
        }
        let mut items: Vec<Named> = rows.output.iter().map(Named::same).collect();
        let mut place = |key: Named| {
            items
                .iter()
                .position(|item| item.column == key.column)
                .unwrap_or_else(|| {
                    items.push(key);
                    items.len() - 1
                })
        };
        let key = keys.into_iter().map(&mut place).collect();
        let arrow = StreamHandle {
            columns: rows.output.clone(),
            ..arrow
        };
        Ok(StreamHandle {
            key,
            ..if items.len() > rows.output.len() {
                self.tidied(arrow, items, site)?
            } else {
                arrow
            }
        })
    }

    fn elements(
        &mut self,
        function: Option<&Name>,
        arguments: &'a [ast::ParsedExpr],
        scope: &NameScope,
    ) -> Result<(Elements, DataType)> {
        let values = arguments
            .iter()
            .map(|argument| self.scalar(argument, scope))
            .collect::<Result<Vec<Expr>>>()?;
        let Some(function) = function else {
            let values = typing::unify(self.dialect, "FLAT MAP", values)?;
            return Ok((Elements::Listed(values.clone()), values[0].data_type));
        };
        let (kind, data_type): (fn(Vec<Expr>) -> Elements, _) =
            match function.text.to_lowercase().as_str() {
                "split" => (Elements::Pieces, DataType::String),
                "sequence" => (Elements::Sequence, DataType::BigInt),
                _ => {
                    let message = "FLAT MAP takes its values from SPLIT(text, separator), \
                                   SEQUENCE(first, last) or a list in parentheses.";
                    return Err(refusal(message).at(function.span));
                }
            };
        check_arity(&function.text, &(2..=2), values.len())?;
        let [first, second] = [0, 1].map(|at| {
            self.stored_as(
                values[at].clone(),
                data_type,
                &format!("An argument of `{}`", function.text),
            )
        });
        Ok((kind(vec![first?, second?]), data_type))
    }

    fn process(
        &mut self,
        arrow: &StreamHandle,
        broadcast: Option<&Name>,
        syntax: &'a boxes::ProgramDeclaration,
        site: Site<'a>,
    ) -> Result<StreamHandle> {
        let rules = broadcast
            .map(|name| self.stream(name, site).map(|rules| self.read(&rules)))
            .transpose()?;
        let (rows, _, key) = self.open(arrow, site);
        let mut draft = self.declare(syntax)?;
        if let Some(state) = syntax
            .states
            .iter()
            .find(|it| key.is_empty() && !it.is_broadcast && it.kind != StateKind::List)
        {
            let message = "Without a KEY BY this is operator state, which is a LIST so that a \
                           rescale can deal it out.";
            return Err(refusal(message).at(state.name.span));
        }
        let of_row = [rows.output.clone(), vec![self.new_column("row_time", TIME)]].concat();
        let of_timer = [key.clone(), vec![self.new_column("timer_time", TIME)]].concat();
        let mut blocks: Vec<(Block, &[Attribute])> =
            vec![(Block::Row, &of_row), (Block::End, &key)];
        blocks.extend(
            [Block::Timer, Block::ProcessingTimer]
                .map(|timer| (timer, &of_timer[..]))
                .into_iter()
                .filter(|_| !key.is_empty()),
        );
        blocks.extend(
            rules
                .as_ref()
                .map(|rules| (Block::Broadcast, &rules.output[..])),
        );
        let what = format!(
            "A PROCESS {} KEY BY and {} BROADCAST",
            if key.is_empty() { "without" } else { "with" },
            if rules.is_none() { "without" } else { "with" }
        );
        let program = self.program(syntax, &mut draft, &blocks, &what)?;
        if program.block(Block::Row).is_none() || draft.outputs[0].is_empty() {
            return Err(refusal(
                "A PROCESS needs an ON ROW block, and an EMIT to its main output.",
            ));
        }
        let inputs = [rows.clone()].into_iter().chain(rules).collect();
        let next = self.add_box(
            site,
            "Process",
            (inputs, key),
            StageWork::Process(Rc::new(program)),
            draft.outputs,
        )?;
        let named = |side: &String| {
            site.pipeline
                .sides
                .iter()
                .rfind(|name| name.text == *side && name.span.end <= site.span.end)
        };
        self.name_sides(&next, draft.sides.iter().filter_map(named))
            .map(|()| next)
    }

    /// Both joins are spelt out as SQL would have them, and so get SQL's operators.
    fn join_in_time(
        &mut self,
        left: StreamHandle,
        syntax: &'a boxes::JoinClause,
        site: Site<'a>,
    ) -> Result<StreamHandle> {
        let (right, mut scope) = (self.input(&syntax.other, site)?, NameScope::default());
        let (mut sides, mut times) = (Vec::new(), Vec::new());
        for (arrow, name) in [(left, site.qualifier()), (right, qualifier(&syntax.other))] {
            let rows = self.read(&arrow);
            let output = [rows.output.clone(), vec![self.new_column("row_time", TIME)]].concat();
            let stamped = self.add_box(
                site,
                "",
                (vec![rows], Vec::new()),
                StageWork::Timestamp,
                vec![output],
            )?;
            let rows = self.read(&stamped);
            scope
                .entries
                .extend(NameScope::new(name, &rows.output[..arrow.columns.len()]).entries);
            times.push(rows.output[arrow.columns.len()].clone());
            sides.push(rows);
        }
        let compare = |comparison: Comparison, a: Expr, b: Expr| {
            Expr::predicate(ExprOp::Compare(comparison), vec![a, b])
        };
        let mut parts = self.condition(&syntax.on, &scope, "ON")?.conjuncts();
        match &syntax.reach {
            JoinReach::Window(kind, lengths) => {
                let shape = self.window_shape(kind, lengths, &["tumble", "hop"])?;
                let [a, b] = [0, 1].map(|side| self.windows(times[side].clone(), shape));
                parts.extend([0, 1].map(|end| {
                    compare(
                        Comparison::Equal,
                        a.columns[end].expr(),
                        b.columns[end].expr(),
                    )
                }));
                sides = vec![
                    sides[0].then(Node::Windows(a)),
                    sides[1].then(Node::Windows(b)),
                ];
            }
            JoinReach::Interval(bounds) => {
                if self.interval_ms(&bounds[0])? > self.interval_ms(&bounds[1])? {
                    return Err(
                        refusal("FROM is later than TO, so no rows could ever pair.")
                            .at(bounds[0].span),
                    );
                }
                for (bound, comparison) in bounds
                    .iter()
                    .zip([Comparison::GreaterOrEqual, Comparison::LessOrEqual])
                {
                    let length = Value::Int(self.interval_ms(bound)?.saturating_mul(1000));
                    let length = Expr::literal(length, self.constant(bound, "an interval")?.1);
                    let limit = Expr::new(
                        ExprOp::Arithmetic(Arithmetic::Add),
                        vec![times[0].expr(), length],
                        TIME,
                    );
                    parts.push(compare(comparison, times[1].expr(), limit));
                }
            }
            JoinReach::Batch => unreachable!("that is a stage"),
        }
        let items = self.row_items(&syntax.items, &scope, "a join's SELECT")?;
        let join = Plan::new(
            Node::Join(Join::new(JoinKind::Inner, Expr::conjunction(parts))),
            sides,
        );
        self.plain_box(site, "", join.then(Node::Project(items)))
    }

    fn loop_head(
        &mut self,
        arrow: StreamHandle,
        feedback: &'a Name,
        counter: Option<&Name>,
        site: Site<'a>,
    ) -> Result<StreamHandle> {
        let arrow = self.shuffled(arrow, site)?;
        let rows = self.read(&arrow);
        let output = counter.map_or(Ok(rows.output.clone()), |name| {
            self.with_column(&rows, name, DataType::BigInt)
        })?;
        let work = StageWork::Loop {
            has_counter: counter.is_some(),
        };
        let head = self.add_box(site, "Loop", (vec![rows], Vec::new()), work, vec![output])?;
        self.graph.feedbacks.push((head.outlet.of, feedback));
        Ok(head)
    }

    fn graph_summary(
        &mut self,
        arrow: &StreamHandle,
        syntax: &'a boxes::GraphClause,
        site: Site<'a>,
    ) -> Result<StreamHandle> {
        let (rows, scope, key) = self.open(arrow, site);
        let ends = vec![
            self.scalar(&syntax.ends[0], &scope)?,
            self.scalar(&syntax.ends[1], &scope)?,
        ];
        let ends = typing::unify(self.dialect, "An edge", ends)?;
        let (title, algorithm, names) = match &syntax.stretch {
            Some(stretch) => {
                let stretch = self.count(stretch)?.min(u32::MAX.into()) as u32;
                (
                    "Spanner",
                    GraphAlgorithm::Spanner {
                        stretch,
                        filters_again: syntax.filters_again,
                    },
                    ["src", "dst"],
                )
            }
            None if syntax.is_by_iteration => (
                "Components",
                GraphAlgorithm::Iteration,
                ["vertex", "component"],
            ),
            None => (
                "Components",
                GraphAlgorithm::UnionFind,
                ["vertex", "component"],
            ),
        };
        let period_ms = syntax
            .period
            .as_ref()
            .map(|period| self.length_ms(period))
            .transpose()?;
        if key.is_empty()
            && !syntax.is_by_iteration
            && (period_ms.is_some() || syntax.filters_again)
        {
            return Err(refusal(
                "Without a KEY BY there is one partition, and so nothing to merge.",
            ));
        }
        let output = names
            .map(|name| self.new_column(name, ends[0].data_type))
            .into();
        let work = StageWork::Graph(Rc::new(GraphSummary {
            ends: [ends[0].clone(), ends[1].clone()],
            algorithm,
            period_ms,
        }));
        self.add_box(
            site,
            title,
            (
                vec![rows],
                if syntax.is_by_iteration {
                    Vec::new()
                } else {
                    key
                },
            ),
            work,
            vec![output],
        )
    }

    pub(super) fn count(&mut self, syntax: &'a ast::ParsedExpr) -> Result<i64> {
        match self.constant(syntax, "a count")? {
            (Value::Int(count @ 1..=1_000_000_000), data_type) if data_type.is_integer() => {
                Ok(count)
            }
            _ => Err(Class::DatatypeMismatch.at(
                syntax.span,
                "This has to be a whole number from 1 to 1,000,000,000.",
            )),
        }
    }

    pub(super) fn length_ms(&mut self, syntax: &'a ast::ParsedExpr) -> Result<i64> {
        let length = Some(self.interval_ms(syntax)?).filter(|length| *length > 0);
        length.ok_or_else(|| refusal("This has to be at least a millisecond long.").at(syntax.span))
    }
}
