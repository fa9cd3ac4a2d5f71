//! Looks up in a run's trace what has happened to one join, stage or subquery.
//!
//! The plan says only how things stand. How they came to be so is in the events.

use crate::data::{Batch, Dialect};
use crate::expr::SubqueryId;
use crate::protocol::StageId;
use crate::sim::Time;
use crate::spark::adaptive::{ReplanOutcome, Replanning};
use crate::spark::event::BatchEvent;
use crate::spark::execution::Execution;
use crate::spark::physical::{JoinChoice, PhysicalJoin, SkewFinding, SkewOutcome};

/// The latest choice in the log that gave `join` its algorithm. The plan's own choice is from the
/// last round of planning, and may say no more than that a broadcast has already begun.
pub fn deciding_choice<'a>(execution: &'a Execution, join: &'a PhysicalJoin) -> &'a JoinChoice {
    for timed in execution.trace.iter().rev() {
        let choice = match &timed.event {
            BatchEvent::JoinPlanned(choice) => choice,
            BatchEvent::JoinReplanned(Replanning {
                choice,
                outcome: ReplanOutcome::Changed | ReplanOutcome::Kept,
                ..
            }) => choice,
            _ => continue,
        };
        if choice.join == join.choice.join && choice.strategy == join.strategy() {
            return choice;
        }
    }
    &join.choice
}

/// Each time that a join got another algorithm, oldest first.
pub fn join_changes(execution: &Execution) -> impl DoubleEndedIterator<Item = (Time, &Replanning)> {
    execution
        .trace
        .iter()
        .filter_map(|timed| match &timed.event {
            BatchEvent::JoinReplanned(change) if change.outcome == ReplanOutcome::Changed => {
                Some((timed.at, change))
            }
            _ => None,
        })
}

/// The latest finding that the stage's shuffle has a skewed partition, whether or not it was split.
pub fn skew_of(execution: &Execution, stage: StageId) -> Option<&SkewFinding> {
    let mut newest_first = execution.trace.iter().rev();
    newest_first.find_map(|timed| match &timed.event {
        BatchEvent::Skew(finding)
            if finding.stage == stage && finding.outcome != SkewOutcome::NotSkewed =>
        {
            Some(finding)
        }
        _ => None,
    })
}

/// When the user first slowed the stage.
pub fn first_slowed_at(execution: &Execution, wanted: StageId) -> Option<Time> {
    execution.trace.iter().find_map(|timed| match timed.event {
        BatchEvent::Slowed { stage, .. } if stage == wanted => Some(timed.at),
        _ => None,
    })
}

/// The row that a scalar subquery produced, once it has finished.
pub fn subquery_row(execution: &Execution, wanted: SubqueryId) -> Option<&Batch> {
    execution.trace.iter().find_map(|timed| match &timed.event {
        BatchEvent::SubqueryFinished { subquery, row } if *subquery == wanted => Some(row),
        _ => None,
    })
}

/// The values of a subquery's row, as the user would see them in a result.
pub fn printed_values(row: &Batch, dialect: Dialect) -> Vec<String> {
    let cells = row.cells(0).zip(row.types());
    let printed = cells.map(|(cell, data_type)| dialect.print(cell, data_type));
    printed
        .map(|text| text.unwrap_or_else(|| "NULL".into()))
        .collect()
}
