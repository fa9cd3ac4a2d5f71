//! A lake table in a dataflow. One task writes it, and emits the table's own changelog.

use std::rc::Rc;

use super::lab_planner::LabPlanner;
use crate::base::settings::{self, Settings};
use crate::expr::{Attribute, Expr};
use crate::flink::graph::{Exchange, Head, JobGraph};
use crate::flink::operators::{MaterializerInput, SinkUpsertMaterializer, Stamp};
use crate::flink::planner::{ChangelogKind, OperatorInput, StatefulNode, Stream};
use crate::labs::LabOperator;
use crate::labs::lake::LakeWriter;
use crate::plan::dataflow::{DataflowOperator, Lake};

pub(super) fn add_lake_writer(
    planner: &mut LabPlanner<'_>,
    flow_box: &DataflowOperator,
    mut input: Stream,
    table: &Rc<Lake>,
) -> Stream {
    if !is_last_change_right(planner.builder.graph(), &input, &table.change_key) {
        let materializer = SinkUpsertMaterializer(MaterializerInput::RetractionsOverExistingRows);
        let node = StatefulNode::new("upsert", "Materialise", Stamp::None, materializer);
        let rows = OperatorInput::of_rows(&input, table.change_key.clone());
        input = planner.add_keyed(node, vec![rows], &input.layout);
    }

    let title = format!("{} into {}", flow_box.title, table.name);
    let writer = LakeWriter::new(table.clone(), planner.settings());
    let node = StatefulNode::new("table", title, Stamp::None, writer)
        .with_side_outputs(&flow_box.outputs[1..]);
    let rows = OperatorInput::of_rows(&input, Vec::new()).with_operands(table.change_key.clone());
    let output = &flow_box.outputs[0];
    let stream = planner.add_keyed(node, vec![rows], output);
    planner
        .extension
        .register(stream.vertex(), LabOperator::LakeWriter);

    let primary_key = table.key.iter().map(|&position| output[position].clone());
    Stream {
        changelog: ChangelogKind::Updating("a table that takes changes"),
        unique_key: Some(primary_key.collect()),
        pairs_updates: true,
        ..stream
    }
}

/// Whether the table can go by the last change of each key. It cannot if a key's changes come from
/// several rows, or by several ways.
fn is_last_change_right(graph: &JobGraph, input: &Stream, key: &[Expr]) -> bool {
    let key_columns: Option<Vec<Attribute>> =
        key.iter().map(|part| part.as_column().cloned()).collect();
    let is_upsert_key = key_columns.is_some_and(|key| input.has_upsert_key(&key));
    !input.has_updates() || is_upsert_key || is_in_source_order(graph, input)
}

/// Whether a stream has the changes of one source, with no state or shuffle on the way.
fn is_in_source_order(graph: &JobGraph, stream: &Stream) -> bool {
    let [tap] = stream.taps[..] else {
        return false;
    };
    let mut vertex = tap.vertex;
    while let Head::Relay = graph.vertex(vertex).head {
        let inputs: Vec<_> = graph.edges_to(vertex).collect();
        let [edge] = inputs[..] else {
            return false;
        };
        if matches!(&edge.exchange, Exchange::Hash(key) if !key.is_empty()) {
            return false;
        }
        vertex = edge.from;
    }
    graph.source(vertex).is_some()
}

/// A lake table commits only at checkpoints, so a job that writes one has to take them. Its sinks
/// show what the table's readers see, and so they too wait for each checkpoint.
pub(super) fn commit_at_checkpoints(graph: &mut JobGraph, settings: &Settings) {
    graph.required_checkpoint_interval = Some(settings.get(&settings::LAKE_COMMIT_INTERVAL));
    for vertex in &mut graph.vertices {
        if let Head::Sink(sink) = &mut vertex.head {
            let sink = Rc::get_mut(sink).expect("no task shares the sink yet");
            sink.is_transactional = true;
        }
    }
}
