//! Translates the operators of Weir's own `dataflow` notation, much as Flink's
//! `StreamGraphGenerator` translates the transformations of a DataStream program.
//!
//! A query is a tree, but a dataflow is a graph: one stream can have many readers. So each operator
//! is translated once, when its first reader asks for it, and each reader then gets a fork of its
//! output.

use std::rc::Rc;

use super::flow_box::{add_time_column, key_of, stateful_node, title_of};
use super::lab_planner::LabPlanner;
use super::{graphs, lake, loops, micro_batches, panes};
use crate::base::error::Result;
use crate::data::{DataType, Value};
use crate::expr::{Attribute, Comparison, Expr, ExprOp, types_of};
use crate::flink::graph::{Exchange, Head, Parallelism};
use crate::flink::operators::{KeyedProcessOperator, Stamp, StateDistribution, StatelessOperator};
use crate::flink::planner::{OperatorInput, OperatorScope, Route, RoutedInput, Stream, UNTITLED};
use crate::flink::state::Hashing;
use crate::labs::LabOperator;
use crate::plan::dataflow::{DataflowOperator, DataflowOperatorId, Elements, OperatorWork, Outlet};
use crate::plan::program::Program;

/// An output of an operator, for one reader, who calls its columns `layout`.
pub(super) fn read_outlet(
    planner: &mut LabPlanner<'_>,
    outlet: Outlet,
    layout: &[Attribute],
) -> Result<Stream> {
    let mut stream = outputs_of(planner, outlet.operator)?.swap_remove(outlet.output);
    let readers = planner
        .extension
        .reads
        .iter()
        .filter(|read| **read == outlet);
    if readers.count() > 1 {
        stream = planner.builder.fork(stream);
    }
    let own_layout = stream.layout.clone();
    Ok(stream.renamed(&own_layout, layout))
}

fn outputs_of(planner: &mut LabPlanner<'_>, id: DataflowOperatorId) -> Result<Vec<Stream>> {
    if let Some(outputs) = &planner.extension.outputs[id.0] {
        return Ok(outputs.clone());
    }
    let flow_box = &planner.script.dataflow_operators[id.0];
    let outer_scope = planner.builder.replace_scope(scope_of(flow_box));
    let outputs = translate_box(planner, id).map_err(|error| error.at(flow_box.span))?;
    planner.builder.replace_scope(outer_scope);
    planner.extension.outputs[id.0] = Some(outputs.clone());
    Ok(outputs)
}

/// An operator is named after its pipeline, unless it only tidies up after another and so has no
/// title.
fn scope_of(flow_box: &DataflowOperator) -> OperatorScope {
    OperatorScope {
        given_name: (!flow_box.title.is_empty()).then(|| flow_box.name.clone()),
        hashing: match flow_box.work {
            OperatorWork::Query => Hashing::Sql,
            _ => Hashing::DataStream,
        },
    }
}

/// Returns the main output, and then the side outputs.
fn translate_box(planner: &mut LabPlanner<'_>, id: DataflowOperatorId) -> Result<Vec<Stream>> {
    let flow_box = &planner.script.dataflow_operators[id.0];
    let input = planner.translate(&flow_box.inputs[0])?;
    check_takes_changes(planner, flow_box, &input)?;
    let main = match &flow_box.work {
        OperatorWork::Query | OperatorWork::Plain => {
            extend_titles(planner, &input, flow_box);
            input
        }
        OperatorWork::Shuffle => add_shuffle(planner, flow_box, input),
        OperatorWork::FlatMap(elements) => add_flat_map(planner, flow_box, input, elements),
        OperatorWork::Timestamp => add_time_column(
            planner,
            input,
            added_column(flow_box).clone(),
            flow_box.span,
        ),
        OperatorWork::Split(conditions) => {
            return Ok(add_split(planner, flow_box, input, conditions));
        }
        OperatorWork::Process(program) => add_process(planner, flow_box, &input, program)?,
        OperatorWork::Summarize(rules, summary) => {
            panes::add_window(planner, flow_box, &input, rules, summary)?
        }
        OperatorWork::Loop { .. } => loops::add_loop_head(planner, id, &input),
        OperatorWork::Receive(schedule) => {
            micro_batches::add_receiver(planner, flow_box, &input, *schedule)
        }
        OperatorWork::Stage(stage) => micro_batches::add_stage(planner, flow_box, &input, stage)?,
        OperatorWork::Graph(summary) => {
            graphs::add_graph_summary(planner, flow_box, input, summary)
        }
        OperatorWork::Lake(table) => lake::add_lake_writer(planner, flow_box, input, table),
    };
    Ok(with_side_outputs(planner, flow_box, main))
}

/// Refuses updates, unless the operator can handle them.
fn check_takes_changes(
    planner: &LabPlanner<'_>,
    flow_box: &DataflowOperator,
    input: &Stream,
) -> Result<()> {
    match &flow_box.work {
        OperatorWork::Query
        | OperatorWork::Plain
        | OperatorWork::Shuffle
        | OperatorWork::FlatMap(_)
        | OperatorWork::Split(_) => Ok(()),
        OperatorWork::Lake(table) if table.clauses.is_empty() => Ok(()),
        // A retraction has the time of its cause, and so would differ from the row that it
        // retracts.
        OperatorWork::Timestamp => planner.require_inserts(input, "A box that reads event time"),
        _ => planner.require_inserts(input, flow_box.title),
    }
}

fn with_side_outputs(
    planner: &mut LabPlanner<'_>,
    flow_box: &DataflowOperator,
    main: Stream,
) -> Vec<Stream> {
    if flow_box.outputs.len() == 1 {
        return vec![main];
    }
    let mut outputs = vec![planner.builder.fork_output(main.clone(), 0)];
    for (side, layout) in flow_box.outputs.iter().enumerate().skip(1) {
        let stream = Stream {
            taps: main.taps.clone(),
            layout: layout.clone(),
            ..Stream::default()
        };
        outputs.push(planner.builder.fork_output(stream, side));
    }
    outputs
}

/// As in Flink, a vertex is titled after all the operators that are chained in it.
fn extend_titles(planner: &mut LabPlanner<'_>, stream: &Stream, flow_box: &DataflowOperator) {
    if flow_box.title.is_empty() {
        return;
    }
    for tap in &stream.taps {
        let title = &mut planner.builder.vertex_mut(tap.vertex).title;
        if title == UNTITLED {
            *title = title_of(flow_box);
        } else if !title.ends_with(flow_box.title) {
            *title += &format!(" → {}", flow_box.title);
        }
    }
}

/// For an operator that adds one column to each row.
fn added_column(flow_box: &DataflowOperator) -> &Attribute {
    flow_box.outputs[0]
        .last()
        .expect("the operator adds a column")
}

/// The senders put the key in front of each row for the exchange to hash, and the receivers take it
/// off.
fn add_shuffle(planner: &mut LabPlanner<'_>, flow_box: &DataflowOperator, input: Stream) -> Stream {
    let builder = &mut planner.builder;
    let key = key_of(flow_box);
    let relay = builder.add_keyed_vertex("calc", UNTITLED.into(), Head::Relay, Parallelism::Job);
    builder.chain(
        &input,
        input.projection([key.clone(), input.columns()].concat()),
    );
    builder.connect(
        &input,
        relay,
        0,
        &Exchange::Hash(types_of(&flow_box.key).collect()),
    );

    let mut stream = input.emitted_by(relay);
    let without_key = StatelessOperator::Project {
        layout: [&flow_box.key[..], &stream.layout].concat(),
        exprs: stream.columns(),
    };
    builder.chain(&stream, without_key);
    if !stream.stays_in_order(&key) {
        stream.is_out_of_order = true;
        stream.pairs_updates = false;
        stream.roles = stream.temporal_roles();
    }
    stream
}

fn add_flat_map(
    planner: &mut LabPlanner<'_>,
    flow_box: &DataflowOperator,
    input: Stream,
    elements: &Elements,
) -> Stream {
    let operator = StatelessOperator::FlatMap {
        layout: input.layout.clone(),
        elements: elements.clone(),
        data_type: added_column(flow_box).data_type,
    };
    let stream = planner.add_stateless(input, operator);
    extend_titles(planner, &stream, flow_box);
    Stream {
        layout: flow_box.outputs[0].clone(),
        unique_key: None,
        ..stream
    }
}

/// Each output of a split is a fork, with a filter for the rows that go there.
fn add_split(
    planner: &mut LabPlanner<'_>,
    flow_box: &DataflowOperator,
    input: Stream,
    conditions: &[Expr],
) -> Vec<Stream> {
    // The number of a row's output is `CASE WHEN first THEN 1 WHEN second THEN 2 ... ELSE 0 END`.
    let number = |side: usize| Expr::literal(Value::Int(side as i64), DataType::Int);
    let mut arms = Vec::new();
    for (position, condition) in conditions.iter().enumerate() {
        arms.extend([condition.clone(), number(position + 1)]);
    }
    arms.push(number(0));
    let side_of_row = Expr::new(ExprOp::Case, arms, DataType::Int);

    // An operator that changes nothing gives the split a name, and a vertex if it needs one.
    let identity = input.projection(input.columns());
    let input = planner.add_stateless(input, identity);
    extend_titles(planner, &input, flow_box);

    let mut outputs = Vec::new();
    for side in 0..=conditions.len() {
        let fork = planner.builder.fork(input.clone());
        let goes_here = Expr::predicate(
            ExprOp::Compare(Comparison::Equal),
            vec![side_of_row.clone(), number(side)],
        );
        // An empty name has the filter's rows counted, without making it one that the settings can
        // name.
        planner
            .builder
            .chain_named(&fork, fork.selection(&goes_here), Some("".into()));
        outputs.push(fork.filtered(&goes_here));
    }
    outputs
}

/// With a key it is Flink's `KeyedProcessFunction`, and without one its state belongs to the
/// subtask. A second input is broadcast.
fn add_process<'a>(
    planner: &mut LabPlanner<'a>,
    flow_box: &'a DataflowOperator,
    input: &Stream,
    program: &Rc<Program>,
) -> Result<Stream> {
    let (route, distribution) = if flow_box.key.is_empty() {
        (
            planner.builder.route_without_key(input),
            StateDistribution::Operator,
        )
    } else {
        let exchange = Exchange::Hash(types_of(&flow_box.key).collect());
        (
            Route {
                parallelism: Parallelism::Job,
                exchange,
            },
            StateDistribution::Keyed,
        )
    };
    let mut inputs = vec![RoutedInput {
        input: OperatorInput::of_rows(input, key_of(flow_box)),
        exchange: route.exchange,
        distribution,
    }];
    if let Some(plan) = flow_box.inputs.get(1) {
        let broadcast = planner.translate(plan)?;
        planner.require_inserts(&broadcast, "A broadcast")?;
        // The rows of both inputs begin with a key of the same types, which here is all NULLs.
        let null_key =
            types_of(&flow_box.key).map(|data_type| Expr::literal(Value::Null, data_type));
        inputs.push(RoutedInput::broadcast(OperatorInput::of_rows(
            &broadcast,
            null_key.collect(),
        )));
    }

    let operator = KeyedProcessOperator {
        program: program.clone(),
        is_aggregate: false,
    };
    let node = stateful_node("process", flow_box, Stamp::None, operator);
    let stream = planner.add_stateful(node, inputs, &flow_box.outputs[0], route.parallelism);
    planner
        .extension
        .register(stream.vertex(), LabOperator::Program(program.clone()));
    Ok(stream)
}
