//! What the inspector shows when the user selects a stage or a join.
//!
//! A stage's facts are its progress and its output. A join's are its sides' estimated and measured
//! sizes, and why each algorithm won or lost.

use std::rc::Rc;

use super::{history, join_notes};
use crate::base::units::{Bytes, counted, thousands};
use crate::data::Dialect;
use crate::expr::{Attribute, Expr};
use crate::plan::Side;
use crate::protocol::{Facts, NodeId, Subject};
use crate::spark::execution::Execution;
use crate::spark::physical::{PhysicalJoin, PhysicalOp, PhysicalPlan, SideFacts};
use crate::spark::stage::Stage;

const FILES_LISTED_MAX: usize = 12;

pub fn of_stage(execution: &Execution, stage: &Stage) -> Facts {
    let mut facts = empty_facts(Subject::Stage(stage.id), format!("Stage {}", stage.id));
    let mut add = |name: &str, value: String| facts.lines.push((name.into(), value));

    let tasks_done = if stage.is_done() {
        stage.partitions
    } else {
        stage.tasks_done()
    };
    add(
        "Tasks",
        format!("{tasks_done} of {} done", stage.partitions),
    );
    let stats = &stage.stats;
    add(
        "Output",
        format!("{}, {}", stats.data_size, counted(stats.rows, "row")),
    );
    if let Some(largest) = stats.partition_bytes.iter().max() {
        let occupancy = stats.occupancy();
        add(
            "Partitions",
            format!("{} of {} hold rows", occupancy.used, occupancy.partitions),
        );
        add("Largest", largest.to_string());
    }
    let slowed_by = execution.slowed_by(stage.id);
    if slowed_by > 1 {
        add("Slowed", format!("{slowed_by}×"));
    }
    for node in stage.plan.nodes() {
        let files = describe_checked_files(node, execution.script.dialect);
        for (file, description) in files.into_iter().enumerate() {
            add(&format!("File {file}"), description);
        }
    }
    facts
}

/// If `filter` was checked against a table's files: for each of the first files, the range of its
/// values in the columns that the filter tests, and whether it is read.
fn describe_checked_files(filter: &PhysicalPlan, dialect: Dialect) -> Vec<String> {
    let PhysicalOp::Filter(condition) = &filter.op else {
        return Vec::new();
    };
    let mut scan = filter.input();
    if matches!(scan.op, PhysicalOp::ColumnarToRow) {
        scan = scan.input();
    }
    let Some(files) = scan.as_file_scan().filter(|files| files.is_checked) else {
        return Vec::new();
    };

    let mut descriptions = Vec::new();
    for (number, file) in files.table.files.iter().enumerate().take(FILES_LISTED_MAX) {
        let mut description = String::new();
        for (column, &position) in scan.output.iter().zip(&files.columns) {
            if is_tested_by_user(column, condition)
                && let Some(extent) = &file.extents[position]
                && let Some(least) = dialect.print(extent.least.cell(), column.data_type)
                && let Some(greatest) = dialect.print(extent.greatest.cell(), column.data_type)
            {
                description += &format!("{} {least} to {greatest}, ", column.name);
            }
        }
        description += if files.skipped.contains(&number) {
            "skipped"
        } else {
            "read"
        };
        descriptions.push(description);
    }
    descriptions
}

/// Only the parts that the user wrote have a span. The tests for NULL that a join implies have
/// none.
fn is_tested_by_user(column: &Attribute, condition: &Expr) -> bool {
    let mut parts = condition.conjuncts().into_iter();
    parts.any(|part| part.span.is_some() && part.columns().any(|read| read == column))
}

/// The facts of the join with this `id`, or without one, of the running plan's topmost join.
pub fn of_join(execution: &Execution, id: Option<NodeId>) -> Option<Facts> {
    let (node, join) = find_join(execution, id)?;
    let choice = &join.choice;
    let mut facts = empty_facts(Subject::Join(choice.join), join.strategy().name().into());
    facts.considered = join_notes::considered(history::deciding_choice(execution, join));
    let mut add = |name: &str, value: String| facts.lines.push((name.into(), value));

    for side in Side::BOTH {
        let side_facts = &choice.sides[side];
        let mut sizes = format!("est. {}", side_facts.estimate);
        if let Some(size) = measured_size(execution, side_facts, node.side(side)) {
            sizes += &format!(" → {size}");
        }
        add(&side_facts.name, sizes);
    }
    let broadcast_side = match join.strategy().broadcast_side() {
        Some(side) => format!("{}: {}", side.name(), choice.sides[side].name),
        None => "none".into(),
    };
    add("Broadcast side", broadcast_side);
    add("Type", format!("{:?}", join.kind));
    add(
        "Rows out so far",
        thousands(rows_emitted(execution, choice.join)),
    );
    Some(facts)
}

fn find_join(
    execution: &Execution,
    id: Option<NodeId>,
) -> Option<(&Rc<PhysicalPlan>, &PhysicalJoin)> {
    let mut plans = vec![&execution.plan];
    // The joins of a subquery that has finished are only in its stages, and those of a later query
    // only in its initial plan.
    if id.is_some() {
        plans.extend(execution.stages.iter().map(|stage| &stage.plan));
        plans.push(&execution.initial_plan);
        plans.extend(execution.initial_subqueries().iter().map(|(_, plan)| plan));
    }
    plans
        .into_iter()
        .flat_map(PhysicalPlan::shown_nodes)
        .filter_map(|(_, node)| Some((node, node.as_join()?)))
        .find(|(_, join)| id.is_none_or(|id| join.choice.join == id))
}

/// The real size of a join's `input`, once that has run.
fn measured_size(execution: &Execution, side: &SideFacts, input: &PhysicalPlan) -> Option<Bytes> {
    if side.is_measured {
        return Some(side.size);
    }
    // A stage's size is known a moment before the join is planned again with it.
    let computes_input = |stage: &&Stage| {
        stage.plan.is_exchange() && stage.plan.logical_node() == input.logical_node()
    };
    let stage = execution.stages.iter().find(computes_input)?;
    Some(stage.measured()?.data_size)
}

/// The rows that the operator for this logical node has emitted so far.
fn rows_emitted(execution: &Execution, logical_node: NodeId) -> u64 {
    for stage in &execution.stages {
        let mut nodes = stage.plan.nodes();
        if let Some(position) = nodes.position(|node| node.origin == Some(logical_node)) {
            return stage.rows_out()[position];
        }
    }
    0
}

fn empty_facts(subject: Subject, title: String) -> Facts {
    Facts {
        subject,
        title,
        lines: Vec::new(),
        considered: Vec::new(),
        story: Vec::new(),
    }
}
