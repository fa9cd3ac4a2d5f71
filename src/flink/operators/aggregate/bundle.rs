//! Local aggregation, the first of two phases: Flink's `MapBundleOperator`, and with windows its
//! `LocalSlicingWindowAggOperator`.
//!
//! A task adds up its own rows by key, and by slice if there are windows, and sends on one row of
//! totals for each. The keyed operator behind the exchange merges those. A hot key then costs its
//! owner one row for each sender, and not all of its rows.
//!
//! The *bundle* of totals is no part of any snapshot. It is flushed before a barrier, before a
//! watermark that can fire a window, and when it is full.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::accumulators::Accumulators;
use crate::base::error::Result;
use crate::data::{Batch, DataType, Dialect, Row, RowKind};
use crate::flink::network::{Changes, Lane, RowMeta, StreamElement};
use crate::flink::state::StateEntries;
use crate::flink::time::{EventTime, Window, WindowAssigner};

/// A bundle with this many groups is flushed.
const GROUPS_MAX: usize = 4096;

#[derive(Clone)]
pub struct LocalAggregateBundle {
    accumulators: Rc<Accumulators>,
    windows: Option<WindowAssigner>,
    /// Of the key, then of a time if there are windows, and then of the totals.
    output_types: Rc<[DataType]>,
    key_width: usize,
    groups: BTreeMap<BundleKey, StateEntries>,
    /// The last watermark that has passed.
    watermark: EventTime,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct BundleKey {
    slice: Option<Window>,
    key: Row,
}

impl LocalAggregateBundle {
    /// `None` if the accumulators do not fit in a row.
    pub fn new(
        accumulators: &Accumulators,
        windows: Option<WindowAssigner>,
        key_types: &[DataType],
    ) -> Option<LocalAggregateBundle> {
        let time_type = windows.map(|_| DataType::TimestampNtz(3));
        let output_types = [
            key_types,
            time_type.as_slice(),
            &accumulators.partial_types()?,
        ]
        .concat();
        Some(LocalAggregateBundle {
            accumulators: Rc::new(accumulators.clone()),
            windows,
            output_types: output_types.into(),
            key_width: key_types.len(),
            groups: BTreeMap::new(),
            watermark: EventTime::NONE,
        })
    }

    /// Whether it holds totals that no watermark will flush, so that a timer has to.
    pub fn waits_for_clock(&self) -> bool {
        self.windows.is_none() && !self.groups.is_empty()
    }

    /// Takes in an element, and adds to `output` what goes on because of it.
    pub fn pass(
        &mut self,
        element: StreamElement,
        dialect: Dialect,
        output: &mut Vec<StreamElement>,
    ) -> Result<()> {
        let must_flush = match &element {
            StreamElement::Rows(changes) => {
                self.accumulate(changes, dialect)?;
                self.groups.len() >= GROUPS_MAX
            }
            StreamElement::Watermark(watermark) => {
                let previous = std::mem::replace(&mut self.watermark, watermark.time);
                self.can_fire_window(previous, watermark.time)
            }
            StreamElement::Idle(is_idle) => *is_idle,
        };
        if must_flush {
            output.extend(self.flush());
        }
        if !matches!(element, StreamElement::Rows(_)) {
            output.push(element);
        }
        Ok(())
    }

    /// Empties the bundle, and returns a row of totals for each group that it had.
    pub fn flush(&mut self) -> Option<StreamElement> {
        if self.groups.is_empty() {
            return None;
        }
        let mut meta = Vec::with_capacity(self.groups.len());
        let mut rows = Vec::with_capacity(self.groups.len());
        for (BundleKey { slice, key }, state) in std::mem::take(&mut self.groups) {
            // The start of a slice stands for the times of all its rows.
            let time = slice
                .zip(self.windows)
                .map(|(slice, windows)| slice.start.instant(windows.zone));
            let mut row = key;
            row.extend(time.map(EventTime::value));
            row.extend(self.accumulators.to_partial(state));
            rows.push(row);
            meta.push(RowMeta::insert(time, Lane::Partition(0)));
        }
        let rows = Batch::from_rows(self.output_types.iter().copied(), &rows);
        Some(StreamElement::Rows(Changes { rows, meta }))
    }

    fn accumulate(&mut self, changes: &Changes, dialect: Dialect) -> Result<()> {
        for position in 0..changes.len() {
            let mut key = changes.rows.row(position);
            let rest = key.split_off(self.key_width);
            let (slice, operands) = match self.windows {
                Some(windows) => {
                    // An outer join pads a time with NULL, and Flink then reads 1970.
                    let time = if rest[0].is_null() {
                        EventTime(0)
                    } else {
                        EventTime::of(&rest[0])
                    };
                    (Some(windows.slice(time)), &rest[1..])
                }
                None => (None, &rest[..]),
            };
            let state = self.groups.entry(BundleKey { slice, key }).or_default();
            self.accumulators
                .apply(state, RowKind::Insert, operands, dialect)?;
        }
        Ok(())
    }

    /// Whether a window can fire downstream as the watermark moves from `previous` to `next`. All
    /// totals have to be there by then.
    fn can_fire_window(&self, previous: EventTime, next: EventTime) -> bool {
        let Some(windows) = self.windows else {
            return next == EventTime::END;
        };
        if !previous.is_finite() {
            return true;
        }
        let oldest_held = self.groups.keys().next().and_then(|group| group.slice);
        let first_open = windows.slice(previous.plus(1));
        oldest_held.is_some_and(|slice| slice.last() <= next) || first_open.last() <= next
    }
}
