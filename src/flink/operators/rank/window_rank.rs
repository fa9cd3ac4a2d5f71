//! The best rows of each window: Flink's `SyncStateWindowRankProcessor`.
//!
//! Nothing is emitted until the window ends, so no rank ever has to be corrected. With one rank and
//! time as the sort key, this is also the deduplication of a window.

use super::ranking::{RANKED, Ranking, with_rank};
use crate::base::error::Result;
use crate::data::RowKind;
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::operators::batch::{InputRow, KeyedBatch};
use crate::flink::operators::context::OperatorContext;
use crate::flink::operators::inspect::InspectOperator;
use crate::flink::operators::interface::{OperatorTraits, StreamOperator};
use crate::flink::operators::state_lines::KeptRows;
use crate::flink::state::{StateEntries, Timer};
use crate::flink::time::WindowAssigner;

/// Emits rows that are the input's, and then the rank.
pub struct WindowRank {
    pub ranking: Ranking,
    pub assigner: WindowAssigner,
}

impl WindowRank {
    fn process_row(
        &self,
        input: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let sort_key = self.ranking.sort_key(&input.operands);
        let is_among_best = context.state_mut().update(&input.namespace, |state| {
            let position = self.ranking.insert(state, sort_key, input.row);
            if self.ranking.overflows(state) {
                RANKED.pop_last(state);
            }
            RANKED.get(state, position).is_some()
        });
        Ok(match input.namespace.window() {
            Some(window) if is_among_best => RowOutcome::InWindow(window),
            _ => RowOutcome::Outranked(self.ranking.last),
        })
    }
}

impl StreamOperator for WindowRank {
    fn process_batch(
        &self,
        batch: &mut KeyedBatch<'_>,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        batch.for_each_row(context, |input, context| self.process_row(input, context))
    }

    fn on_timer(&self, timer: &Timer, context: &mut OperatorContext<'_>) -> Result<()> {
        let state = context.state_mut().take(&timer.namespace);
        for (rank, row) in (1..).zip(RANKED.values(&state)) {
            if rank >= self.ranking.first {
                context.emit(RowKind::Insert, with_rank(row, rank));
            }
        }
        Ok(())
    }

    fn traits(&self) -> OperatorTraits {
        OperatorTraits {
            restores_watermark: true,
            ..OperatorTraits::default()
        }
    }
}

impl InspectOperator for WindowRank {
    fn kept_rows<'a>(&self, state: &'a StateEntries) -> Vec<KeptRows<'a>> {
        vec![KeptRows::new("ranked", 0, RANKED.values(state))]
    }

    fn window_assigner(&self) -> Option<WindowAssigner> {
        Some(self.assigner)
    }
}
