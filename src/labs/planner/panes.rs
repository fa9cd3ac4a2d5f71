//! A window of the dataflow notation. Unlike a window of SQL it has a trigger, and so can emit
//! several results, or *panes*. It runs on the general `WindowOperator`, as a window of Flink's
//! DataStream API does.

use std::rc::Rc;

use super::flow_box::{accumulators_of, key_of, rows_by_event_time, stateful_node};
use super::lab_planner::LabPlanner;
use crate::base::error::Result;
use crate::base::limits;
use crate::base::zone::Zone;
use crate::flink::operators::window::{
    CadenceTrigger, CountEvictor, LateRows, MergeWrite, WindowAssignment, WindowOrder,
    WindowOutput, windowed_function,
};
use crate::flink::operators::{Accumulators, Stamp, WindowOperator};
use crate::flink::planner::{ChangelogKind, ColumnRole, OperatorInput, PlannerExtension, Stream};
use crate::flink::time::{Clock, WindowAssigner};
use crate::labs::LabOperator;
use crate::plan::WindowKind;
use crate::plan::dataflow::{DataflowOperator, Refinement, WindowRules, WindowSummary};

pub(super) fn add_window(
    planner: &mut LabPlanner<'_>,
    flow_box: &DataflowOperator,
    input: &Stream,
    rules: &Rc<WindowRules>,
    summary: &Rc<WindowSummary>,
) -> Result<Stream> {
    let assigner = rules.shape.map(|shape| WindowAssigner {
        shape,
        offset_ms: 0,
        zone: Zone::UTC,
    });
    limits::WINDOWS_OF_ROW.check(assigner.map_or(1, WindowAssigner::most_for_one_row))?;
    let stamp = match assigner {
        None => Stamp::None,
        Some(_) if rules.is_by_processing_time => Stamp::ProcessingTime,
        Some(_) => Stamp::EventTime,
    };

    let mut accumulators = accumulators_of(planner, summary);
    let mut rows = match stamp {
        Stamp::EventTime => rows_by_event_time(planner, input, key_of(flow_box), flow_box.span),
        _ => OperatorInput::of_rows(input, key_of(flow_box)),
    };
    rows.operands = accumulators.operands();
    if can_take_partial_results(rules, summary) {
        planner.extension.split_aggregate(
            &mut planner.builder,
            &mut rows,
            &mut accumulators,
            assigner,
        );
    }

    let operator = window_operator(rules, assigner, summary, accumulators);
    let node = stateful_node("window", flow_box, stamp, operator);
    let output = &flow_box.outputs[0];
    let mut stream = planner.add_keyed(node, vec![rows], output);
    planner
        .extension
        .register(stream.vertex(), LabOperator::Window);

    if stamp == Stamp::EventTime {
        // The window's time comes after the key, and the window's start and end.
        let window_time = output[flow_box.key.len() + 2].clone();
        stream
            .roles
            .push((window_time, ColumnRole::Time(Clock::Event)));
    }
    if rules.refinement == Refinement::Retracting {
        stream.changelog = ChangelogKind::Updating("a RETRACTING window");
    }
    Ok(stream)
}

/// A first phase holds rows back and merges them. Only an aggregate with one pane for each tumbling
/// window of event time cannot tell the difference.
fn can_take_partial_results(rules: &WindowRules, summary: &WindowSummary) -> bool {
    let has_one_pane = rules.early.is_none() && rules.lateness_ms == 0 && !rules.saves_late_rows;
    let tumbles_in_event_time =
        matches!(rules.shape, Some(WindowKind::Tumble { .. })) && !rules.is_by_processing_time;
    has_one_pane && tumbles_in_event_time && matches!(summary, WindowSummary::Aggregate(_))
}

fn window_operator(
    rules: &Rc<WindowRules>,
    assigner: Option<WindowAssigner>,
    summary: &Rc<WindowSummary>,
    accumulators: Accumulators,
) -> WindowOperator {
    let assignment = match assigner {
        None => WindowAssignment::Global,
        Some(sessions) if matches!(sessions.shape, WindowKind::Session { .. }) => {
            WindowAssignment::Merging(sessions, MergeWrite::BeforeRow)
        }
        Some(windows) => WindowAssignment::Fixed(windows, WindowOrder::EarliestFirst),
    };
    let mut function = windowed_function(summary, accumulators);
    if let Some(rows_kept) = rules.keeps_last {
        function = Box::new(CountEvictor {
            rows_kept,
            function,
        });
    }
    WindowOperator {
        assignment,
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
    }
}
