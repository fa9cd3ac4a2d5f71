//! The first of two phases: a task adds up its own rows by key, and by slice if there are windows,
//! so that few go on.
//!
//! It is no part of any snapshot. It is emptied before a barrier, and before a watermark that can
//! fire a window.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::Accumulators;
use crate::base::error::Result;
use crate::data::{Batch, DataType, Dialect, Row, RowKind};
use crate::flink::network::{Changes, Lane, RowMeta, StreamElement};
use crate::flink::state::Maps;
use crate::flink::time::{EventTime, Window, WindowAssigner};

#[derive(Clone)]
pub struct Partials {
    accumulators: Rc<Accumulators>,
    windowing: Option<WindowAssigner>,
    /// The key, a time if there are windows, and the totals.
    types: Rc<[DataType]>,
    key_width: usize,
    held: BTreeMap<(Option<Window>, Row), Maps>,
    watermark: EventTime,
}

impl Partials {
    const HELD_MAX: usize = 4096;

    /// `None` if the accumulators do not fit in a row.
    pub fn new(
        accumulators: &Accumulators,
        windowing: Option<WindowAssigner>,
        key_types: &[DataType],
    ) -> Option<Partials> {
        let time = windowing.map(|_| DataType::Timestamp(3));
        let types = [key_types, time.as_slice(), &accumulators.partial_types()?]
            .concat()
            .into();
        let (key_width, held, watermark) = (key_types.len(), BTreeMap::new(), EventTime::NONE);
        Some(Partials {
            accumulators: Rc::new(accumulators.clone()),
            windowing,
            types,
            key_width,
            held,
            watermark,
        })
    }

    /// Whether it holds totals that no watermark will send on.
    pub fn waits_for_clock(&self) -> bool {
        self.windowing.is_none() && !self.held.is_empty()
    }

    /// Takes in an element, and adds to `output` what goes on because of it.
    pub fn pass(
        &mut self,
        element: StreamElement,
        dialect: Dialect,
        output: &mut Vec<StreamElement>,
    ) -> Result<()> {
        let must_flush = match (&element, self.windowing) {
            (StreamElement::Rows(changes), windowing) => {
                for row in 0..changes.len() {
                    let mut key = changes.rows.row(row);
                    let rest = key.split_off(self.key_width);
                    let time = || {
                        if rest[0].is_null() {
                            EventTime(0)
                        } else {
                            EventTime::of(&rest[0])
                        }
                    };
                    let maps = self
                        .held
                        .entry((windowing.map(|it| it.slice(time())), key))
                        .or_default();
                    self.accumulators.apply(
                        maps,
                        RowKind::Insert,
                        &rest[usize::from(windowing.is_some())..],
                        dialect,
                    )?;
                }
                output.extend(
                    (self.held.len() >= Partials::HELD_MAX)
                        .then(|| self.flush())
                        .flatten(),
                );
                return Ok(());
            }
            (StreamElement::Watermark(watermark), None) => watermark.time == EventTime::END,
            (StreamElement::Watermark(watermark), Some(windowing)) => {
                match std::mem::replace(&mut self.watermark, watermark.time) {
                    EventTime::NONE | EventTime::END => true,
                    before => {
                        let oldest = self.held.keys().next().and_then(|(slice, _)| *slice);
                        oldest
                            .into_iter()
                            .chain([windowing.slice(before.plus(1))])
                            .any(|slice| slice.last() <= watermark.time)
                    }
                }
            }
            (StreamElement::Idle(is_idle), _) => *is_idle,
        };
        output.extend(
            must_flush
                .then(|| self.flush())
                .flatten()
                .into_iter()
                .chain([element]),
        );
        Ok(())
    }

    pub fn flush(&mut self) -> Option<StreamElement> {
        let partial = |((slice, key), maps): ((Option<Window>, Row), Maps)| {
            let time = slice
                .zip(self.windowing)
                .map(|(slice, windowing)| slice.start.instant(windowing.zone));
            let row = [
                key,
                time.iter().map(|time| time.value()).collect(),
                self.accumulators.to_partial(maps),
            ]
            .concat();
            (RowMeta::insert(time, Lane::Partition(0)), row)
        };
        let (meta, rows): (Vec<RowMeta>, Vec<Row>) = std::mem::take(&mut self.held)
            .into_iter()
            .map(partial)
            .unzip();
        (!rows.is_empty()).then(|| {
            StreamElement::Rows(Changes {
                rows: Batch::from_rows(self.types.iter().copied(), &rows),
                meta,
            })
        })
    }
}
