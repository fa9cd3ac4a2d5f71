//! Joins the rows of two streams that fall in the same window, all at once when that window ends.

use super::join_output::map_of;
use super::{InputRow, JoinCondition, OperatorContext, StateDescriptor, StreamOperator};
use crate::base::error::Result;
use crate::base::limits::RESULT_ROWS;
use crate::data::{Row, RowKind, Value};
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::state::KeyNamespace;
use crate::flink::time::{EventTime, WindowAssigner};
use crate::plan::Side;

pub struct WindowJoin {
    pub pairing: JoinCondition,
    pub windowing: WindowAssigner,
}

impl StreamOperator for WindowJoin {
    fn on_row(
        &self,
        InputRow {
            port, scope, row, ..
        }: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        context.state.update(&scope, |maps| {
            maps.push(map_of(Side::BOTH[port]), Row::new(), row)
        });
        Ok(scope
            .window
            .map_or(RowOutcome::InNoWindow, RowOutcome::InWindow))
    }

    fn on_timer(
        &self,
        _: EventTime,
        scope: &KeyNamespace,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        let (maps, pairing, mut output) = (context.state.take(scope), &self.pairing, Vec::new());
        let [left, right] = Side::BOTH.map(|side| {
            maps.entries(map_of(side))
                .map(|(_, row)| &row[..])
                .collect::<Vec<&[Value]>>()
        });
        let mut is_matched = vec![false; right.len()];
        for row in left {
            let partners = pairing.partners(scope, (Side::Left, row), &right, context.dialect)?;
            pairing.check_single(partners.len() as i64)?;
            if pairing.only_asks() {
                output.extend(pairing.answer(row, !partners.is_empty()));
                continue;
            }
            let is_padded = partners.is_empty() && pairing.kind.keeps_unmatched(Side::Left);
            output.extend(is_padded.then(|| pairing.joined(Side::Left, row, None)));
            for partner in partners {
                is_matched[partner] = true;
                output.push(pairing.joined(Side::Left, row, Some(right[partner])));
            }
            RESULT_ROWS.check(output.len() as u64)?;
        }
        let lonely = right
            .iter()
            .zip(is_matched)
            .filter(|(_, is_matched)| !is_matched && pairing.kind.keeps_unmatched(Side::Right));
        output.extend(lonely.map(|(row, _)| pairing.joined(Side::Right, row, None)));
        context.emit_all(output.into_iter().map(|row| (RowKind::Insert, row)));
        Ok(())
    }

    fn shelves(&self) -> &'static [StateDescriptor] {
        const {
            &[
                StateDescriptor::of(map_of(Side::Left), "left", 0),
                StateDescriptor::of(map_of(Side::Right), "right", 1),
            ]
        }
    }

    fn windowing(&self) -> Option<WindowAssigner> {
        Some(self.windowing)
    }
}
