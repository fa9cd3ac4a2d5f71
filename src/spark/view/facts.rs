//! What there is to know about a stage or a join.

use std::rc::Rc;

use super::join_notes;
use crate::base::units::{counted, thousands};
use crate::data::Dialect;
use crate::expr::Attribute;
use crate::plan::Side;
use crate::protocol::{Facts, NodeId, Subject};
use crate::spark::adaptive::replan::ReplanOutcome;
use crate::spark::physical::{Physical, PhysicalJoin, PhysicalOp, Scan, ScanSource};
use crate::spark::planner::JoinChoice;
use crate::spark::{BatchEvent, Execution, Stage};

const FILES_LISTED_MAX: usize = 12;

pub fn of_stage(execution: &Execution, stage: &Stage) -> Facts {
    let done = if stage.is_done() {
        stage.partitions
    } else {
        stage.tasks_done
    };
    let mut lines = vec![
        (
            "Tasks".to_owned(),
            format!("{done} of {} done", stage.partitions),
        ),
        (
            "Output".to_owned(),
            format!(
                "{}, {}",
                stage.stats.data_size,
                counted(stage.stats.rows, "row")
            ),
        ),
    ];
    if let Some(largest) = stage.stats.partition_bytes.iter().max() {
        let occupancy = stage.stats.occupancy();
        lines.push((
            "Partitions".into(),
            format!("{} of {} hold rows", occupancy.used, occupancy.partitions),
        ));
        lines.push(("Largest".into(), largest.to_string()));
    }
    if let factor @ 2.. = execution.slowed_by(stage.id) {
        lines.push(("Slowed".into(), format!("{factor}×")));
    }
    lines.extend(
        stage
            .plan
            .nodes()
            .filter_map(|node| files_under(node, execution.script.dialect))
            .flatten(),
    );
    Facts {
        subject: Subject::Stage(stage.id),
        title: format!("Stage {}", stage.id),
        lines,
        considered: Vec::new(),
        story: Vec::new(),
    }
}

/// If this is a filter that was held against a table's files: what each of those holds of the
/// columns that it tests.
fn files_under(filter: &Rc<Physical>, dialect: Dialect) -> Option<Vec<(String, String)>> {
    let PhysicalOp::Filter(condition) = &filter.op else {
        return None;
    };
    let scan = filter
        .input()
        .nodes()
        .find(|node| !matches!(node.op, PhysicalOp::ColumnarToRow))?;
    let PhysicalOp::Scan(Scan {
        source: ScanSource::Files(files),
        ..
    }) = &scan.op
    else {
        return None;
    };
    // Those parts that the user wrote, and not the tests for NULL that a join implies.
    let written = condition
        .conjuncts()
        .into_iter()
        .filter(|part| part.span.is_some())
        .collect::<Vec<_>>();
    let is_tested = |column: &Attribute| {
        written
            .iter()
            .any(|part| part.columns().any(|read| read == column))
    };
    let tested: Vec<_> = scan
        .output
        .iter()
        .zip(&files.columns)
        .filter(|(column, _)| is_tested(column))
        .collect();
    let line = |file: usize| {
        let extents = tested.iter().filter_map(|(column, at)| {
            let extent = files.table.partitions[file].extents[**at].as_ref()?;
            let [least, greatest] = [&extent.least, &extent.greatest]
                .map(|it| dialect.print(it.cell(), column.data_type));
            Some(format!("{} {} to {}, ", column.name, least?, greatest?))
        });
        let fate = if files.skipped.contains(&file) {
            "skipped"
        } else {
            "read"
        };
        (format!("File {file}"), extents.collect::<String>() + fate)
    };
    files.is_checked.then(|| {
        (0..files.table.partitions.len().min(FILES_LISTED_MAX))
            .map(line)
            .collect()
    })
}

/// The join with this id, or with none the topmost.
pub fn of_join(execution: &Execution, id: Option<NodeId>) -> Option<Facts> {
    // The joins of a subquery that has finished are only in its stages, and those of a later one
    // only in its first plan.
    let others = execution
        .stages
        .iter()
        .map(|stage| &stage.plan)
        .chain([&execution.initial_plan]);
    let others = others
        .chain(execution.initial_subqueries.iter().map(|(_, plan)| plan))
        .filter(|_| id.is_some());
    let nodes = [&execution.plan]
        .into_iter()
        .chain(others)
        .flat_map(Physical::all_nodes);
    let mut joins = nodes.filter_map(|(_, node)| Some((node, node.as_join()?)));
    let (node, join) = joins.find(|(_, join)| id.is_none_or(|id| join.choice.join == id))?;
    let id = join.choice.join;
    let mut lines = Vec::new();
    for (side, input) in join.choice.sides.iter().zip(&node.inputs) {
        // A stage's size is known a moment before the join is planned again with it.
        let stage = execution
            .stages
            .iter()
            .find(|stage| stage.plan.is_exchange() && stage.plan.computes() == input.computes());
        let size = side
            .size
            .measured
            .then_some(side.size.bytes)
            .or_else(|| Some(stage?.measured()?.data_size));
        let measured = size.map_or(String::new(), |size| format!(" → {size}"));
        lines.push((
            side.name.clone(),
            format!("est. {}{measured}", side.estimate),
        ));
    }
    let built = |side: Side| format!("{}: {}", side.name(), join.choice.sides[side.index()].name);
    lines.push((
        "Broadcast side".into(),
        join.strategy()
            .broadcast_side()
            .map_or("none".into(), built),
    ));
    let rows_out = |stage: &Stage| {
        stage
            .plan
            .nodes()
            .zip(&stage.rows_out)
            .find(|(node, _)| node.origin == Some(id))
            .map(|(_, rows)| *rows)
    };
    lines.push(("Type".into(), format!("{:?}", join.kind)));
    lines.push((
        "Rows out so far".into(),
        thousands(execution.stages.iter().find_map(rows_out).unwrap_or(0)),
    ));
    let considered = join_notes::considered(deciding_choice(execution, join));
    Some(Facts {
        subject: Subject::Join(id),
        title: join.strategy().name().into(),
        lines,
        considered,
        story: Vec::new(),
    })
}

/// The latest choice that the log tells of. The plan's own may say no more than that a broadcast
/// has begun.
pub fn deciding_choice<'a>(execution: &'a Execution, join: &'a PhysicalJoin) -> &'a JoinChoice {
    let mut choices = execution
        .trace
        .iter()
        .rev()
        .filter_map(|timed| match &timed.event {
            BatchEvent::JoinPlanned(choice) => Some(choice),
            BatchEvent::JoinReplanned(again)
                if matches!(again.outcome, ReplanOutcome::Changed | ReplanOutcome::Kept) =>
            {
                Some(&again.choice)
            }
            _ => None,
        });
    choices
        .find(|choice| choice.join == join.choice.join && choice.strategy == join.strategy())
        .unwrap_or(&join.choice)
}
