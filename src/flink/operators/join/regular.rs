//! The regular join: Flink's `StreamingJoinOperator` and `StreamingSemiAntiJoinOperator`.
//!
//! It is a *symmetric hash join*. A row probes the stored rows of the other side, and is then
//! stored itself. Both sides are kept for ever, since a partner for any row may still come.
//!
//! An outer join cannot wait to see whether one does. It emits a padded row at once, retracts that
//! when the first partner arrives, and emits it again when the last one leaves:
//!
//! ```text
//! left     right    LEFT JOIN
//! +I a              +I a NULL
//!          +I x     -D a NULL, +I a x
//!          -D x     -D a x, +I a NULL
//! ```
//!
//! So each stored row also counts its partners. IN and EXISTS go by the same count.

use super::condition::{JoinCondition, state_id_of};
use crate::base::error::Result;
use crate::data::{Dialect, Row, RowKind, Value};
use crate::flink::audit::row_trace::{Retention, RowOutcome};
use crate::flink::operators::batch::{InputRow, KeyedBatch};
use crate::flink::operators::context::OperatorContext;
use crate::flink::operators::inspect::InspectOperator;
use crate::flink::operators::interface::StreamOperator;
use crate::flink::operators::state_lines::KeptRows;
use crate::flink::state::{MapState, StateEntries, state_value};
use crate::plan::Side;

struct JoinCounts {
    /// How many equal rows this entry stands for.
    copies: i64,
    /// Flink's `numOfAssociations`.
    partners: i64,
}

state_value!(JoinCounts { copies, partners });

/// The distinct rows of one side.
const fn rows_of(side: Side) -> MapState<Row, JoinCounts> {
    MapState::new(state_id_of(side))
}

pub struct StreamingJoinOperator(pub JoinCondition);

/// The changes to the join's result that one input row brings.
struct JoinStep<'a> {
    condition: &'a JoinCondition,
    input: &'a InputRow,
    side: Side,
    changes: Vec<(RowKind, Row)>,
}

impl StreamingJoinOperator {
    fn process_row(
        &self,
        input: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let side = Side::BOTH[input.port];
        let dialect = context.dialect();
        let mut step = JoinStep {
            condition: &self.0,
            input: &input,
            side,
            changes: Vec::new(),
        };
        let partners = context
            .state_mut()
            .update(&input.namespace, |state| -> Result<i64> {
                let partners = step.probe(state, dialect)?;
                step.store(state, partners);
                Ok(partners)
            })?;
        step.emit_own_row(partners);
        context.emit_all(step.changes);

        let kept = if input.kind.is_accumulate() {
            context.renew_entry_ttl(&input.namespace, || {
                rows_of(side).entry_key(input.row.clone())
            });
            context
                .ttl()
                .map_or(Retention::ForEver, Retention::Expiring)
        } else {
            Retention::No
        };
        Ok(RowOutcome::Joined {
            partners: partners as u64,
            kept,
        })
    }
}

impl JoinStep<'_> {
    fn count_change(&self) -> i64 {
        if self.input.kind.is_accumulate() {
            1
        } else {
            -1
        }
    }

    /// Meets each partner on the other side, and returns how many there are.
    fn probe(&mut self, state: &mut StateEntries, dialect: Dialect) -> Result<i64> {
        let other_side = rows_of(self.side.other());
        let candidates: Vec<&[Value]> = other_side.iter(state).map(|(row, _)| row).collect();
        let key = self.input.namespace.key();
        let positions =
            self.condition
                .partners(key, self.side, &self.input.row, &candidates, dialect)?;
        let mut positions = positions.into_iter().peekable();

        let change = self.count_change();
        let mut partners = 0;
        for (position, (partner, mut stored)) in other_side.iter_mut(state).enumerate() {
            if positions.next_if_eq(&position).is_none() {
                continue;
            }
            stored.modify(|counts| counts.partners += change);
            let counts = stored.get();
            partners += counts.copies;
            self.condition.check_single(match self.side {
                Side::Left => partners,
                Side::Right => counts.partners,
            })?;

            // The input row is the first partner that the stored row gets, or the last that it
            // loses.
            let is_only_partner = counts.partners == change.max(0);
            for _ in 0..counts.copies {
                if !self.condition.tests_existence() {
                    self.emit_pair(partner, is_only_partner);
                } else if is_only_partner && self.side == Side::Right {
                    self.reverse_existence_result(partner);
                }
            }
        }
        Ok(partners)
    }

    /// Adds a copy of the input row to its own side, or removes one.
    fn store(&self, state: &mut StateEntries, partners: i64) {
        let own_side = rows_of(self.side);
        own_side.replace_with(state, self.input.row.clone(), |stored| {
            let mut counts = stored.unwrap_or(JoinCounts {
                copies: 0,
                partners,
            });
            counts.copies += self.count_change();
            (counts.copies > 0).then_some(counts)
        });
    }

    /// Emits the input row beside a partner, and retracts or restores that partner's padded row.
    fn emit_pair(&mut self, partner: &[Value], is_only_partner: bool) {
        let InputRow { kind, row, .. } = self.input;
        let is_outer = self.condition.kind.keeps_unmatched(self.side);
        let is_other_outer = self.condition.kind.keeps_unmatched(self.side.other());
        let changes_padding = is_other_outer && is_only_partner;
        let padded_partner = || self.condition.padded(self.side.other(), partner);

        if changes_padding && kind.is_accumulate() {
            self.changes.push((RowKind::Delete, padded_partner()));
        }
        let pair_kind = if is_outer || (is_other_outer && kind.is_accumulate()) {
            insert_or_delete(*kind)
        } else {
            *kind
        };
        self.changes
            .push((pair_kind, self.condition.joined(self.side, row, partner)));
        if changes_padding && !kind.is_accumulate() {
            self.changes.push((RowKind::Insert, padded_partner()));
        }
    }

    /// A stored left row has got its first partner or has lost its last, so IN or EXISTS now says
    /// the opposite of it.
    fn reverse_existence_result(&mut self, left_row: &[Value]) {
        let has_partner = self.input.kind.is_accumulate();
        if let Some(before) = self.condition.existence_result(left_row, !has_partner) {
            self.changes.push((RowKind::Delete, before));
        }
        if let Some(after) = self.condition.existence_result(left_row, has_partner) {
            self.changes.push((RowKind::Insert, after));
        }
    }

    /// Emits what the input row makes by itself: its result for IN or EXISTS, or its padded row.
    fn emit_own_row(&mut self, partners: i64) {
        let InputRow { kind, row, .. } = self.input;
        if self.condition.tests_existence() {
            if self.side == Side::Left
                && let Some(result) = self.condition.existence_result(row, partners > 0)
            {
                self.changes.push((*kind, result));
            }
        } else if partners <= 0 && self.condition.kind.keeps_unmatched(self.side) {
            self.changes.push((
                insert_or_delete(*kind),
                self.condition.padded(self.side, row),
            ));
        }
    }
}

/// In an outer join the two halves of an update can end up beside different rows, and are then no
/// update any more.
fn insert_or_delete(kind: RowKind) -> RowKind {
    if kind.is_accumulate() {
        RowKind::Insert
    } else {
        RowKind::Delete
    }
}

impl StreamOperator for StreamingJoinOperator {
    fn process_batch(
        &self,
        batch: &mut KeyedBatch<'_>,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        batch.for_each_row(context, |input, context| self.process_row(input, context))
    }
}

impl InspectOperator for StreamingJoinOperator {
    fn kept_rows<'a>(&self, state: &'a StateEntries) -> Vec<KeptRows<'a>> {
        let rows = |side: Side| rows_of(side).iter(state).map(|(row, _)| row);
        vec![
            KeptRows::new("left", 0, rows(Side::Left)),
            KeptRows::new("right", 1, rows(Side::Right)),
        ]
    }
}
