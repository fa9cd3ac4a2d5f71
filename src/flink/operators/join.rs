//! The regular streaming join. Both sides are kept for ever, since a partner for any row may still
//! come.
//!
//! An outer join emits a padded row at once, and has to take it back when the first partner
//! arrives, and emit it again when the last one leaves. So each stored row also counts its
//! partners. IN and EXISTS go by the same count.

use super::join_output::map_of;
use super::{InputRow, JoinCondition, OperatorContext, StateDescriptor, StreamOperator};
use crate::base::error::Result;
use crate::data::{Row, RowKind, Value};
use crate::flink::audit::row_trace::{Retention, RowOutcome};
use crate::flink::state::maps::bump;
use crate::plan::Side;

/// A side's map goes from each distinct row to these two numbers.
const COPIES: usize = 0;
const PARTNERS: usize = 1;

pub struct StreamingJoin(pub JoinCondition);

impl StreamOperator for StreamingJoin {
    fn on_row(
        &self,
        InputRow {
            port,
            scope,
            kind,
            row,
            ..
        }: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let (StreamingJoin(pairing), side, dialect) = (self, Side::BOTH[port], context.dialect);
        let (own, theirs, change) = (
            map_of(side),
            map_of(side.other()),
            if kind.adds() { 1 } else { -1 },
        );
        let (output, found) = context.state.update(&scope, |maps| -> Result<_> {
            let candidates: Vec<&[Value]> =
                maps.entries(theirs).map(|(other, _)| &other[..]).collect();
            let mut partners = pairing
                .partners(&scope, (side, &row), &candidates, dialect)?
                .into_iter()
                .peekable();
            let (mut output, mut found) = (Vec::new(), 0);
            let stored = maps.entries_mut(theirs, Row::new()).enumerate();
            for (_, (other, counts)) in
                stored.filter(|(position, _)| partners.next_if_eq(position).is_some())
            {
                let (copies, their_partners) = (
                    counts[COPIES].cell().int(),
                    bump(&mut counts[PARTNERS], change),
                );
                found += copies;
                pairing.check_single(if side == Side::Left {
                    found
                } else {
                    their_partners
                })?;
                let is_turning_point = their_partners == change.max(0);
                (0..copies).for_each(|_| {
                    self.meet((side, kind, &row), other, is_turning_point, &mut output)
                });
            }
            let counts = maps.get_or(own, row.clone(), || vec![Value::Int(0), Value::Int(found)]);
            if bump(&mut counts[COPIES], change) <= 0 {
                maps.remove(own, row.clone());
            }
            Ok((output, found))
        })?;
        context.emit_all(output);
        match side {
            Side::Left if pairing.only_asks() => {
                context.emit_all(pairing.answer(&row, found > 0).map(|row| (kind, row)))
            }
            _ if pairing.only_asks() || found > 0 || !pairing.kind.keeps_unmatched(side) => {}
            _ => context.emit(plain(kind), pairing.joined(side, &row, None)),
        }
        if kind.adds() {
            context.renew(&scope, Some((own, &row)));
        }
        let for_now = context.ttl.map_or(Retention::ForEver, Retention::Expiring);
        Ok(RowOutcome::Joined {
            partners: found as u64,
            kept: if kind.adds() { for_now } else { Retention::No },
        })
    }

    fn shelves(&self) -> &'static [StateDescriptor] {
        const LEFT: StateDescriptor = StateDescriptor {
            is_key: true,
            ..StateDescriptor::of(map_of(Side::Left), "left", 0)
        };
        const {
            &[
                LEFT,
                StateDescriptor {
                    map: map_of(Side::Right),
                    role: "right",
                    port: 1,
                    ..LEFT
                },
            ]
        }
    }
}

/// The halves of an update may each end up beside other rows, so an outer side passes them on as
/// what they do.
fn plain(kind: RowKind) -> RowKind {
    if kind.adds() {
        RowKind::Insert
    } else {
        RowKind::Delete
    }
}

impl StreamingJoin {
    /// What changes for the stored row `other` when `row` comes or goes. At a turning point, that
    /// is its first or its last partner.
    fn meet(
        &self,
        (side, kind, row): (Side, RowKind, &Row),
        other: &Row,
        is_turning_point: bool,
        output: &mut Vec<(RowKind, Row)>,
    ) {
        let StreamingJoin(pairing) = self;
        if pairing.only_asks() {
            if is_turning_point && side == Side::Right {
                output.extend(
                    pairing
                        .answer(other, !kind.adds())
                        .map(|before| (RowKind::Delete, before)),
                );
                output.extend(
                    pairing
                        .answer(other, kind.adds())
                        .map(|after| (RowKind::Insert, after)),
                );
            }
            return;
        }
        let (pads_this, pads_other) = (
            pairing.kind.keeps_unmatched(side),
            pairing.kind.keeps_unmatched(side.other()),
        );
        let padded =
            (pads_other && is_turning_point).then(|| pairing.joined(side.other(), other, None));
        let (before, after) = if kind.adds() {
            (padded, None)
        } else {
            (None, padded)
        };
        let pair_kind = if pads_this || (pads_other && kind.adds()) {
            plain(kind)
        } else {
            kind
        };
        output.extend(before.map(|padded| (RowKind::Delete, padded)));
        output.push((pair_kind, pairing.joined(side, row, Some(other))));
        output.extend(after.map(|padded| (RowKind::Insert, padded)));
    }
}
