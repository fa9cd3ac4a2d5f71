//! Lowers boxes. Each is lowered once, however many read it.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::stateful::{OperatorInput, Stateful};
use super::stream::{ColumnRole, Stream, Tap};
use super::{Lowering, unread};
use crate::base::error::{Result, Span};
use crate::base::zone::Zone;
use crate::base::{limits, settings};
use crate::data::{Batch, DataType, Row, Value};
use crate::expr::{Attribute, Comparison, Evaluator, Expr, ExprOp, types_of};
use crate::flink::graph::{Exchange, Head, Parallelism};
use crate::flink::operators::window::{
    CadenceTrigger, CountEvictor, LateRows, MergeWrite, WindowAssignment, WindowOrder,
    WindowOutput, windowed_function,
};
use crate::flink::operators::{
    Accumulators, JoinCondition, KeyedProcessOperator, MaterializerInput, SinkUpsertMaterializer,
    Stamp, StateDistribution, StatelessOperator, StreamOperator, WindowOperator,
};
use crate::flink::state::Hashing;
use crate::flink::time::{Clock, WindowAssigner};
use crate::labs::LabOperator;
use crate::labs::dstreams::{Receiver, StageJoin, StageOperator};
use crate::labs::graphs::GraphSummaryOperator;
use crate::labs::lake::LakeWriter;
use crate::plan::WindowKind;
use crate::plan::dataflow::{
    self, FlowBox, GraphAlgorithm, Outlet, Refinement, StageTask, StageWork, WindowSummary,
};
use crate::plan::program::Program;

/// The title of a vertex that was made only to hold a chain.
pub(super) const UNTITLED: &str = "Calc";

fn stateful(
    name: &'static str,
    of: &FlowBox,
    stamp: Stamp,
    logic: impl StreamOperator + 'static,
) -> Stateful {
    let side_types = of.outputs[1..]
        .iter()
        .map(|output| types_of(output).collect())
        .collect();
    Stateful {
        side_types,
        ..Stateful::new(name, format!("{}: {}", of.name, of.title), stamp, logic)
    }
}

fn key_of(of: &FlowBox) -> Vec<Expr> {
    of.key.iter().map(Attribute::expr).collect()
}

impl<'a> Lowering<'a> {
    /// An output of a box, for one reader, who calls its columns `layout`.
    pub(super) fn outlet(&mut self, outlet: Outlet, layout: &[Attribute]) -> Result<Stream> {
        if self.built[outlet.of.0].is_none() {
            let of = &self.script.boxes[outlet.of.0];
            let own = if let StageWork::Query = of.work {
                Hashing::Sql
            } else {
                Hashing::DataStream
            };
            let name = (!of.title.is_empty()).then(|| of.name.clone());
            let around = (
                std::mem::replace(&mut self.hashing, own),
                std::mem::replace(&mut self.pipeline, name),
            );
            self.built[outlet.of.0] = Some(
                self.build(outlet.of, of)
                    .map_err(|error| error.at(of.span))?,
            );
            (self.hashing, self.pipeline) = around;
        }
        let mut stream = self.built[outlet.of.0]
            .iter()
            .flatten()
            .nth(outlet.side)
            .cloned()
            .expect("it has been built");
        if self.reads.iter().filter(|read| **read == outlet).count() > 1 {
            stream = self.branched(stream, None);
        }
        let own = stream.layout.clone();
        Ok(stream.renamed(layout, &own.iter().map(Some).collect::<Vec<_>>()))
    }

    /// The same rows on a branch of their own, or those of a side output of the same vertex.
    fn branched(&mut self, mut stream: Stream, side: Option<usize>) -> Stream {
        for tap in &mut stream.from {
            let (own_side, chain) = tap
                .branch
                .map(|branch| self.branches[branch].clone())
                .unwrap_or_default();
            self.branches.push((side.unwrap_or(own_side), chain));
            tap.branch = Some(self.branches.len() - 1);
        }
        stream
    }

    fn build(&mut self, id: dataflow::BoxId, of: &'a FlowBox) -> Result<Vec<Stream>> {
        let (input, output) = (self.stream(&of.inputs[0])?, &of.outputs[0]);
        let takes_changes = match &of.work {
            StageWork::Lake(lake) => lake.clauses.is_empty(),
            // Not `Timestamp`: a retraction has the time of its cause, and so would differ from the
            // row it takes back.
            work => matches!(
                work,
                StageWork::Query
                    | StageWork::Plain
                    | StageWork::Shuffle
                    | StageWork::FlatMap(_)
                    | StageWork::Split(_)
            ),
        };
        if !takes_changes {
            let what = if let StageWork::Timestamp = of.work {
                "A box that reads event time"
            } else {
                of.title
            };
            self.require_inserts(&input, what)?;
        }
        let main = match &of.work {
            StageWork::Query | StageWork::Plain => self.titled(input, of),
            StageWork::Shuffle => self.shuffle(input, of),
            StageWork::FlatMap(elements) => {
                let (layout, data_type) =
                    (input.layout.clone(), output[output.len() - 1].data_type);
                let stream = self.then(
                    input,
                    StatelessOperator::FlatMap {
                        layout,
                        elements: elements.clone(),
                        data_type,
                    },
                );
                Stream {
                    layout: output.clone(),
                    unique_key: None,
                    ..self.titled(stream, of)
                }
            }
            StageWork::Timestamp => {
                self.with_time(input, output[output.len() - 1].clone(), of.span)
            }
            StageWork::Split(conditions) => return Ok(self.split(input, conditions, of)),
            StageWork::Summarize(rules, summary) => self.panes(input, (rules, summary), of)?,
            StageWork::Process(program) => self.process(input, program, of)?,
            StageWork::Loop { has_counter } => self.loop_head(input, *has_counter, (id, of)),
            StageWork::Receive(schedule) => self.keyed(
                stateful("receiver", of, Stamp::None, Receiver(*schedule))
                    .known_to_labs(LabOperator::Receiver(*schedule)),
                vec![OperatorInput::of_rows(&input, Vec::new())],
                output,
            ),
            StageWork::Stage(stage) => self.stage(input, stage, of)?,
            StageWork::Graph(summary) => self.graph_summary(input, summary, of),
            StageWork::Lake(lake) => {
                let input = self.upserts(input, &lake.sought);
                let operator = stateful(
                    "table",
                    of,
                    Stamp::None,
                    LakeWriter::new(lake.clone(), &self.script.settings),
                )
                .known_to_labs(LabOperator::LakeWriter);
                let operator = Stateful {
                    title: format!("{} into {}", of.title, lake.name),
                    ..operator
                };
                let stream = self.keyed(
                    operator,
                    vec![
                        OperatorInput::of_rows(&input, Vec::new())
                            .with_operands(lake.sought.clone()),
                    ],
                    output,
                );
                let unique_key = Some(lake.key.iter().map(|at| output[*at].clone()).collect());
                Stream {
                    updated_by: Some("a table that takes changes"),
                    unique_key,
                    pairs_updates: true,
                    ..stream
                }
            }
        };
        if of.outputs.len() == 1 {
            return Ok(vec![main]);
        }
        let side = |(side, layout): (usize, &Vec<Attribute>)| {
            let rows = Stream {
                from: main.from.clone(),
                layout: layout.clone(),
                ..Stream::default()
            };
            self.branched(if side == 0 { main.clone() } else { rows }, Some(side))
        };
        Ok(of.outputs.iter().enumerate().map(side).collect())
    }

    /// As in Flink, a vertex is called after the boxes that are chained in it.
    fn titled(&mut self, stream: Stream, of: &FlowBox) -> Stream {
        for Tap { vertex, .. } in stream.from.iter().filter(|_| !of.title.is_empty()) {
            let title = &mut self.graph.vertices[vertex.0].title;
            if title == UNTITLED {
                *title = format!("{}: {}", of.name, of.title);
            } else if !title.ends_with(of.title) {
                *title += &format!(" → {}", of.title);
            }
        }
        stream
    }

    fn shuffle(&mut self, input: Stream, of: &FlowBox) -> Stream {
        let relay = self
            .graph
            .add("calc", UNTITLED.into(), Head::Relay, Parallelism::Job);
        self.graph.vertices[relay.0].hashing = self.hashing;
        self.chain(
            &input,
            StatelessOperator::Project {
                layout: input.layout.clone(),
                exprs: [key_of(of), input.columns()].concat(),
            },
        );
        self.connect(
            &input,
            relay,
            0,
            &Exchange::Hash(types_of(&of.key).collect()),
        );
        let (layout, stream) = (
            [&of.key[..], &input.layout].concat(),
            Stream {
                from: vec![relay.into()],
                ..input
            },
        );
        self.chain(
            &stream,
            StatelessOperator::Project {
                layout,
                exprs: stream.columns(),
            },
        );
        if stream.stays_in_order(&key_of(of)) {
            return stream;
        }
        Stream {
            is_out_of_order: true,
            pairs_updates: false,
            roles: stream.roles_in_time(),
            ..stream
        }
    }

    /// Changes in which a key's last word is the right one, which those of several rows or ways
    /// need not be.
    fn upserts(&mut self, input: Stream, key: &[Expr]) -> Stream {
        let key_columns: Option<Vec<Attribute>> =
            key.iter().map(|it| it.as_column().cloned()).collect();
        if input.updated_by.is_none()
            || key_columns.is_some_and(|key| input.is_keyed_by(&key))
            || self.is_log(&input)
        {
            return input;
        }
        let operator = Stateful::new(
            "upsert",
            "Materialise",
            Stamp::None,
            SinkUpsertMaterializer(MaterializerInput::RetractionsOverExistingRows),
        );
        self.keyed(
            operator,
            vec![OperatorInput::of_rows(&input, key.to_vec())],
            &input.layout,
        )
    }

    /// Whether these are the changes of one source, in its own order.
    fn is_log(&self, stream: &Stream) -> bool {
        let [Tap { mut vertex, .. }] = stream.from[..] else {
            return false;
        };
        while let Head::Relay = self.graph.vertex(vertex).head {
            let mut inputs = self.graph.edges_to(vertex);
            match (inputs.next(), inputs.next()) {
                (Some(edge), None) if !matches!(&edge.exchange, Exchange::Hash(key) if !key.is_empty()) => {
                    vertex = edge.from
                }
                _ => return false,
            }
        }
        self.graph.source(vertex).is_some()
    }

    fn with_time(&mut self, mut stream: Stream, column: Attribute, span: Span) -> Stream {
        self.chain(&stream, StatelessOperator::Timestamp(span));
        stream.layout.push(column.clone());
        stream.roles.push((column, ColumnRole::Time(Clock::Event)));
        stream
    }

    /// The whole rows of a stream, each placed by the event time that it carries.
    fn timed(&mut self, stream: &Stream, key: Vec<Expr>, span: Span) -> OperatorInput {
        let time = unread("row_time", DataType::Timestamp(3));
        OperatorInput {
            stream: self.with_time(stream.clone(), time.clone(), span),
            stamp: vec![time.expr()],
            ..OperatorInput::of_rows(stream, key)
        }
    }

    fn split(&mut self, input: Stream, conditions: &[Expr], of: &FlowBox) -> Vec<Stream> {
        let number = |side: usize| Expr::literal(Value::Int(side as i64), DataType::Int);
        let arms = conditions
            .iter()
            .zip(1..)
            .flat_map(|(condition, side)| [condition.clone(), number(side)]);
        let route = Expr::new(
            ExprOp::Case,
            arms.chain([number(0)]).collect(),
            DataType::Int,
        );
        // A step that changes nothing gives the split a vertex, where it needs one.
        let input = self.then(
            input.clone(),
            StatelessOperator::Project {
                layout: input.layout.clone(),
                exprs: input.columns(),
            },
        );
        let input = self.titled(input, of);
        let side = |side: usize| {
            let branch = self.branched(input.clone(), None);
            let is_chosen = Expr::predicate(
                ExprOp::Compare(Comparison::Equal),
                vec![route.clone(), number(side)],
            );
            self.link(&branch, branch.filtering(&is_chosen), Some("".into()));
            branch.filtered(&is_chosen)
        };
        (0..=conditions.len()).map(side).collect()
    }

    fn accumulators_of(&self, summary: &Rc<WindowSummary>) -> Result<Accumulators> {
        let calls = if let WindowSummary::Aggregate(calls) = &**summary {
            calls.clone()
        } else {
            Vec::new()
        };
        self.accumulators(calls, false)
    }

    fn panes(
        &mut self,
        input: Stream,
        (rules, summary): (&Rc<dataflow::WindowRules>, &Rc<WindowSummary>),
        of: &FlowBox,
    ) -> Result<Stream> {
        let (mut accumulators, output) = (self.accumulators_of(summary)?, &of.outputs[0]);
        let (stamp, rows) = match rules.shape {
            None => (Stamp::None, OperatorInput::of_rows(&input, key_of(of))),
            Some(_) if rules.is_by_arrival => (
                Stamp::ProcessingTime,
                OperatorInput::of_rows(&input, key_of(of)),
            ),
            Some(_) => (Stamp::EventTime, self.timed(&input, key_of(of), of.span)),
        };
        let windowing = rules.shape.map(|shape| WindowAssigner {
            shape,
            offset_ms: 0,
            zone: Zone::UTC,
        });
        limits::WINDOWS_OF_ROW.check(windowing.map_or(1, WindowAssigner::most_for_one_row))?;
        let mut rows = rows.with_operands(accumulators.operands());
        let has_one_pane =
            rules.early.is_none() && rules.lateness_ms == 0 && !rules.saves_late_rows;
        if has_one_pane
            && stamp == Stamp::EventTime
            && matches!(**summary, WindowSummary::Aggregate(_))
            && matches!(rules.shape, Some(WindowKind::Tumble { .. }))
        {
            rows = self.spread(rows, &mut accumulators, windowing);
        }
        let mut function = windowed_function(summary, accumulators);
        if let Some(rows_kept) = rules.keeps_last {
            function = Box::new(CountEvictor {
                rows_kept,
                function,
            });
        }
        let operator = WindowOperator {
            assignment: match windowing {
                None => WindowAssignment::Global,
                Some(sessions) if matches!(sessions.shape, WindowKind::Session { .. }) => {
                    WindowAssignment::Merging(sessions, MergeWrite::BeforeRow)
                }
                Some(windows) => WindowAssignment::Fixed(windows, WindowOrder::EarliestFirst),
            },
            function,
            trigger: Box::new(CadenceTrigger(rules.clone())),
            output: WindowOutput::Panes(rules.refinement),
            allowed_lateness_ms: rules.lateness_ms,
            late_rows: if rules.saves_late_rows {
                LateRows::ToSideOutput
            } else {
                LateRows::Dropped
            },
            restores_watermark: false,
        };
        let stream = self.keyed(
            stateful("window", of, stamp, operator).known_to_labs(LabOperator::Window),
            vec![rows],
            output,
        );
        let time = (stamp == Stamp::EventTime).then(|| {
            (
                output[of.key.len() + 2].clone(),
                ColumnRole::Time(Clock::Event),
            )
        });
        let updated_by =
            (rules.refinement == Refinement::Retracting).then_some("a RETRACTING window");
        Ok(Stream {
            roles: time.into_iter().collect(),
            updated_by,
            ..stream
        })
    }

    fn process(&mut self, input: Stream, program: &Rc<Program>, of: &'a FlowBox) -> Result<Stream> {
        let (home, (width, exchange)) = match of.key.is_empty() {
            true => (StateDistribution::Operator, self.onward(&input)),
            false => (
                StateDistribution::Keyed,
                (
                    Parallelism::Job,
                    Exchange::Hash(types_of(&of.key).collect()),
                ),
            ),
        };
        let mut inputs = vec![(OperatorInput::of_rows(&input, key_of(of)), exchange)];
        if let Some(rules) = of.inputs.get(1) {
            let (rules, no_key) = (
                self.stream(rules)?,
                types_of(&of.key).map(|it| Expr::literal(Value::Null, it)),
            );
            self.require_inserts(&rules, "A broadcast")?;
            inputs.push((
                OperatorInput::of_rows(&rules, no_key.collect()),
                Exchange::Broadcast,
            ));
        }
        let operator = stateful(
            "process",
            of,
            Stamp::None,
            KeyedProcessOperator {
                program: program.clone(),
                is_aggregate: false,
            },
        )
        .known_to_labs(LabOperator::Program(program.clone()));
        Ok(self.stateful(
            Stateful {
                homes: vec![home, StateDistribution::Broadcast],
                ..operator
            },
            inputs,
            &of.outputs[0],
            width,
        ))
    }

    fn stage(
        &mut self,
        input: Stream,
        plan: &Rc<dataflow::BatchStage>,
        of: &'a FlowBox,
    ) -> Result<Stream> {
        let call_time = self.script.settings.get(&settings::CALL_TIME);
        let mut stage = StageOperator {
            plan: plan.clone(),
            call_time,
            function: None,
            join: None,
        };
        let (mut keys, mut operands) = ([key_of(of), Vec::new()], Vec::new());
        match &plan.task {
            StageTask::Summarize(summary) => {
                let accumulators = self.accumulators_of(summary)?;
                operands = accumulators.operands();
                stage.function = Some(windowed_function(summary, accumulators));
            }
            StageTask::Join { join, right, fixed } => {
                let (rest, mut table);
                ((keys, rest), table) = (
                    join.keys(&input.layout, right),
                    BTreeMap::<Row, Vec<Row>>::new(),
                );
                let rows = Batch::from_rows(types_of(right), fixed.iter().flatten());
                let own_keys = Evaluator {
                    dialect: self.dialect,
                    layout: right,
                }
                .batch(&keys[1], &rows)?;
                (0..rows.rows()).for_each(|row| {
                    table
                        .entry(own_keys.row(row))
                        .or_default()
                        .push(rows.row(row))
                });
                stage.join = Some(StageJoin {
                    condition: JoinCondition {
                        kind: join.kind,
                        rest,
                        layout: [&input.layout[..], right].concat(),
                    },
                    table,
                });
            }
            _ => {}
        }
        let [key, other_key] = keys;
        let mut inputs = vec![self.timed(&input, key, of.span).with_operands(operands)];
        if let Some(other) = of.inputs.get(1) {
            let other = self.stream(other)?;
            inputs.push(self.timed(&other, other_key, of.span));
        }
        Ok(self.keyed(
            stateful("stage", of, Stamp::EventTime, stage).known_to_labs(LabOperator::Stage),
            inputs,
            &of.outputs[0],
        ))
    }

    /// With a key, each of its values is a partition, and one more task merges their summaries.
    fn graph_summary(
        &mut self,
        mut input: Stream,
        summary: &dataflow::GraphSummary,
        of: &FlowBox,
    ) -> Stream {
        let (
            &dataflow::GraphSummary {
                mut algorithm,
                period_ms,
                ..
            },
            output,
        ) = (summary, &of.outputs[0]);
        let mut operands = summary.ends.to_vec();
        let mut operator = |name: &'static str,
                            title: String,
                            logic: GraphSummaryOperator,
                            input: OperatorInput| {
            self.keyed(
                Stateful::new(name, title, Stamp::None, logic)
                    .known_to_labs(LabOperator::GraphSummary(logic)),
                vec![input],
                output,
            )
        };
        if !of.key.is_empty() {
            let logic = GraphSummaryOperator {
                algorithm,
                is_partition: true,
                period_ms,
            };
            let edges = OperatorInput {
                stream: input,
                key: key_of(of),
                operands,
                ..OperatorInput::default()
            };
            input = operator(
                "partition",
                format!("{} of each partition", of.title),
                logic,
                edges,
            );
            operands = input.columns();
            // With a stretch of 1, only an edge that is there already is left out.
            if let GraphAlgorithm::Spanner {
                stretch,
                filters_again: false,
            } = &mut algorithm
            {
                *stretch = 1;
            }
        }
        let (logic, title) = (
            GraphSummaryOperator {
                algorithm,
                is_partition: false,
                period_ms,
            },
            format!("{}: {}", of.name, of.title),
        );
        let stream = operator(
            "graph",
            title,
            logic,
            OperatorInput {
                stream: input,
                operands,
                ..OperatorInput::default()
            },
        );
        match algorithm {
            GraphAlgorithm::Spanner { .. } => stream,
            _ => Stream {
                updated_by: Some("COMPONENTS"),
                unique_key: Some(output[..1].to_vec()),
                pairs_updates: true,
                ..stream
            },
        }
    }
}
