//! Joins the rows of two streams that fall in the same window: Flink's `WindowJoinOperator`.
//!
//! Rows are only collected until the window ends. Both sides are then complete, so the join is that
//! of a batch job, and its result is final.

use super::condition::{JoinCondition, state_id_of};
use crate::base::error::Result;
use crate::base::limits::RESULT_ROWS;
use crate::data::{Dialect, Row, Value};
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::operators::batch::{InputRow, KeyedBatch};
use crate::flink::operators::context::OperatorContext;
use crate::flink::operators::inspect::InspectOperator;
use crate::flink::operators::interface::StreamOperator;
use crate::flink::operators::state_lines::KeptRows;
use crate::flink::state::{Key, ListState, StateEntries, Timer};
use crate::flink::time::WindowAssigner;
use crate::plan::Side;

const fn rows_of(side: Side) -> ListState<Row> {
    ListState::new(state_id_of(side))
}

pub struct WindowJoinOperator {
    pub condition: JoinCondition,
    pub assigner: WindowAssigner,
}

impl WindowJoinOperator {
    fn process_row(
        &self,
        input: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let own_side = rows_of(Side::BOTH[input.port]);
        context
            .state_mut()
            .update(&input.namespace, |state| own_side.add(state, input.row));
        Ok(input
            .namespace
            .window()
            .map_or(RowOutcome::InNoWindow, RowOutcome::InWindow))
    }

    /// A nested-loop join of the rows that one key has in one window.
    fn join(&self, key: &Key, state: &StateEntries, dialect: Dialect) -> Result<Vec<Row>> {
        let condition = &self.condition;
        let right: Vec<&[Value]> = rows_of(Side::Right).iter(state).collect();
        let mut is_right_matched = vec![false; right.len()];
        let mut output = Vec::new();

        for left in rows_of(Side::Left).iter(state) {
            let partners = condition.partners(key, Side::Left, left, &right, dialect)?;
            condition.check_single(partners.len() as i64)?;
            if condition.tests_existence() {
                output.extend(condition.existence_result(left, !partners.is_empty()));
                continue;
            }
            if partners.is_empty() && condition.kind.keeps_unmatched(Side::Left) {
                output.push(condition.padded(Side::Left, left));
            }
            for partner in partners {
                is_right_matched[partner] = true;
                output.push(condition.joined(Side::Left, left, right[partner]));
            }
            RESULT_ROWS.check(output.len() as u64)?;
        }

        if condition.kind.keeps_unmatched(Side::Right) {
            for (row, is_matched) in right.iter().zip(is_right_matched) {
                if !is_matched {
                    output.push(condition.padded(Side::Right, row));
                }
            }
        }
        Ok(output)
    }
}

impl StreamOperator for WindowJoinOperator {
    fn process_batch(
        &self,
        batch: &mut KeyedBatch<'_>,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        batch.for_each_row(context, |input, context| self.process_row(input, context))
    }

    fn on_timer(&self, timer: &Timer, context: &mut OperatorContext<'_>) -> Result<()> {
        let state = context.state_mut().take(&timer.namespace);
        let rows = self.join(timer.namespace.key(), &state, context.dialect())?;
        context.emit_inserts(rows);
        Ok(())
    }
}

impl InspectOperator for WindowJoinOperator {
    fn kept_rows<'a>(&self, state: &'a StateEntries) -> Vec<KeptRows<'a>> {
        vec![
            KeptRows::new("left", 0, rows_of(Side::Left).iter(state)),
            KeptRows::new("right", 1, rows_of(Side::Right).iter(state)),
        ]
    }

    fn window_assigner(&self) -> Option<WindowAssigner> {
        Some(self.assigner)
    }
}
