//! The operators of a micro-batch job: a receiver that cuts a stream into batches, and a stage for
//! each part of a batch's work between two shuffles.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::flow_box::{accumulators_of, key_of, rows_by_event_time, stateful_node};
use super::lab_planner::LabPlanner;
use crate::base::error::Result;
use crate::base::settings;
use crate::data::{Batch, Row};
use crate::expr::{Evaluator, Expr, types_of};
use crate::flink::operators::window::windowed_function;
use crate::flink::operators::{JoinCondition, Stamp};
use crate::flink::planner::{OperatorInput, Stream};
use crate::labs::LabOperator;
use crate::labs::dstreams::{Receiver, StageJoin, StageOperator};
use crate::plan::dataflow::{BatchStage, DataflowOperator, Schedule, StageTask};

pub(super) fn add_receiver(
    planner: &mut LabPlanner<'_>,
    flow_box: &DataflowOperator,
    input: &Stream,
    schedule: Schedule,
) -> Stream {
    let node = stateful_node("receiver", flow_box, Stamp::None, Receiver(schedule));
    let rows = OperatorInput::of_rows(input, Vec::new());
    let stream = planner.add_keyed(node, vec![rows], &flow_box.outputs[0]);
    planner
        .extension
        .register(stream.vertex(), LabOperator::Receiver(schedule));
    stream
}

pub(super) fn add_stage<'a>(
    planner: &mut LabPlanner<'a>,
    flow_box: &'a DataflowOperator,
    input: &Stream,
    stage: &Rc<BatchStage>,
) -> Result<Stream> {
    let mut operator = StageOperator {
        plan: stage.clone(),
        call_time: planner.settings().get(&settings::CALL_TIME),
        function: None,
        join: None,
    };
    let mut key = key_of(flow_box);
    let mut second_key = Vec::new();
    let mut operands = Vec::new();
    match &stage.task {
        StageTask::Summarize(summary) => {
            let accumulators = accumulators_of(planner, summary);
            operands = accumulators.operands();
            operator.function = Some(windowed_function(summary, accumulators));
        }
        StageTask::Join { join, right, fixed } => {
            let ([left_key, right_key], rest) = join.keys(&input.layout, right);
            let fixed_rows = Batch::from_rows(types_of(right), fixed.iter().flatten());
            let evaluator = Evaluator {
                dialect: planner.script.dialect,
                layout: right,
            };
            operator.join = Some(StageJoin {
                condition: JoinCondition {
                    kind: join.kind,
                    rest,
                    layout: [&input.layout[..], right].concat(),
                },
                table: rows_by_key(&fixed_rows, &right_key, evaluator)?,
            });
            key = left_key;
            second_key = right_key;
        }
        _ => {}
    }

    let mut inputs =
        vec![rows_by_event_time(planner, input, key, flow_box.span).with_operands(operands)];
    if let Some(plan) = flow_box.inputs.get(1) {
        let second = planner.translate(plan)?;
        inputs.push(rows_by_event_time(
            planner,
            &second,
            second_key,
            flow_box.span,
        ));
    }
    let node = stateful_node("stage", flow_box, Stamp::EventTime, operator);
    let stream = planner.add_keyed(node, inputs, &flow_box.outputs[0]);
    planner
        .extension
        .register(stream.vertex(), LabOperator::Stage);
    Ok(stream)
}

fn rows_by_key(
    rows: &Batch,
    key: &[Expr],
    evaluator: Evaluator<'_>,
) -> Result<BTreeMap<Row, Vec<Row>>> {
    let keys = evaluator.batch(key, rows)?;
    let mut table: BTreeMap<Row, Vec<Row>> = BTreeMap::new();
    for row in 0..rows.rows() {
        table.entry(keys.row(row)).or_default().push(rows.row(row));
    }
    Ok(table)
}
