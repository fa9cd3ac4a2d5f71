//! Aggregates that can say nothing until they have seen every value, and so keep them all.
//!
//! Gray and others ("Data Cube", 1997) call these *holistic*: no accumulator of a fixed size can
//! compute an exact median. A partial aggregate saves little here, since the values still have to
//! cross the shuffle. That cost is the reason for `percentile_approx`, in `quantiles.rs`.
//!
//! The counterparts are Spark's `Percentile`, `PercentileDisc`, `Mode` and `ListAgg`.

use std::cmp::Ordering;
use std::rc::Rc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use crate::base::error::Result;
use crate::base::limits;
use crate::base::sorting::Sorting;
use crate::data::{Direction, Row, Value};

/// An aggregate whose accumulator is the list of its rows. Each row holds the value, which is never
/// NULL, and then any keys that order it.
#[derive(Clone, Debug, PartialEq)]
pub enum CollectedAggregate {
    /// The value that `share` of the rows come up to. If that falls between two rows, the result is
    /// interpolated, or else is the later row's value.
    Percentile {
        share: f64,
        interpolates: bool,
        descending: bool,
    },
    /// The commonest value. Of several, it is the first in the order.
    Mode { descending: bool },
    /// The values joined into one string, with one direction in `order` for each key.
    List {
        separator: Rc<str>,
        order: Vec<Direction>,
    },
}

impl CollectedAggregate {
    pub(super) fn result(&self, rows: &[Row]) -> Result<Value> {
        if rows.is_empty() {
            return Ok(Value::Null);
        }
        Ok(match self {
            CollectedAggregate::Percentile {
                share,
                interpolates,
                descending,
            } => {
                let values = sorted_values(rows, *descending);
                if *interpolates {
                    continuous_percentile(&values, *share)
                } else {
                    discrete_percentile(&values, *share)
                }
            }
            CollectedAggregate::Mode { descending } => mode(&sorted_values(rows, *descending)),
            CollectedAggregate::List { separator, order } => join(rows, separator, order)?,
        })
    }

    /// The rows as one value, to cross a shuffle.
    pub(super) fn pack(&self, rows: &[Row]) -> String {
        if self.is_packed_as_counts() {
            return pack_counts(rows);
        }
        STANDARD_NO_PAD.encode(postcard::to_allocvec(rows).expect("rows are plain data"))
    }

    /// Reads what [`Self::pack`] wrote.
    pub(super) fn unpack(&self, packed: &str) -> Vec<Row> {
        if self.is_packed_as_counts() {
            return unpack_counts(packed);
        }
        let bytes = STANDARD_NO_PAD.decode(packed).expect("`pack` wrote it");
        postcard::from_bytes(&bytes).expect("`pack` wrote it")
    }

    fn is_packed_as_counts(&self) -> bool {
        matches!(
            self,
            CollectedAggregate::Percentile {
                interpolates: true,
                ..
            }
        )
    }
}

fn sorted_values(rows: &[Row], descending: bool) -> Vec<&Value> {
    let mut values: Vec<&Value> = rows.iter().map(|row| &row[0]).collect();
    values.order_by(|a, b| if descending { b.cmp(a) } else { a.cmp(b) });
    values
}

/// The first value at or before which lie at least `share` of the values.
fn discrete_percentile(sorted: &[&Value], share: f64) -> Value {
    let rank = (share * sorted.len() as f64).ceil() as usize;
    sorted[rank.saturating_sub(1)].clone()
}

/// The point `share` of the way from the first value to the last, on a straight line between the
/// two values around it.
fn continuous_percentile(sorted: &[&Value], share: f64) -> Value {
    let position = share * (sorted.len() - 1) as f64;
    let before = position.floor();
    let after = position.ceil();
    let low = sorted[before as usize].cell().float();
    let high = sorted[after as usize].cell().float();
    if low == high {
        return Value::Float(low);
    }
    Value::Float((after - position) * low + (position - before) * high)
}

fn mode(sorted: &[&Value]) -> Value {
    // `max_by_key` returns the last of several longest runs, so going backwards finds the first.
    let runs = sorted.chunk_by(|a, b| a == b);
    let longest = runs.rev().max_by_key(|run| run.len());
    longest.map_or(Value::Null, |run| run[0].clone())
}

/// LISTAGG. The sort is stable, so rows with equal keys stay in the order of their arrival.
fn join(rows: &[Row], separator: &str, order: &[Direction]) -> Result<Value> {
    let mut rows: Vec<&Row> = rows.iter().collect();
    rows.order_by(|a, b| compare_keys(&a[1..], &b[1..], order));
    let texts: Vec<&str> = rows.iter().map(|row| row[0].cell().text()).collect();
    let lengths = texts
        .iter()
        .map(|text| (text.len() + separator.len()) as u64);
    limits::STRING_BYTES.check(lengths.sum())?;
    Ok(Value::Text(texts.join(separator).into()))
}

fn compare_keys(left: &[Value], right: &[Value], order: &[Direction]) -> Ordering {
    for ((a, b), direction) in left.iter().zip(right).zip(order) {
        // In the natural order of values, NULL comes first.
        let is_reversed = if a.is_null() || b.is_null() {
            !direction.nulls_first
        } else {
            direction.descending
        };
        let ordering = if is_reversed { b.cmp(a) } else { a.cmp(b) };
        if ordering.is_ne() {
            return ordering;
        }
    }
    Ordering::Equal
}

/// For an exact percentile Spark sends each distinct value once, with its count, in 28 bytes, and
/// then an end mark of 4. These lengths in hexadecimal digits make a shuffle just as large.
const VALUE_DIGITS: usize = 16;
const COUNT_DIGITS: usize = 12;
const END_MARK: &str = "....";

fn pack_counts(rows: &[Row]) -> String {
    let mut values: Vec<u64> = rows
        .iter()
        .map(|row| row[0].cell().float().to_bits())
        .collect();
    values.order();
    let mut packed = String::new();
    for run in values.chunk_by(|a, b| a == b) {
        packed += &format!("{:0VALUE_DIGITS$x}{:0COUNT_DIGITS$x}", run[0], run.len());
    }
    packed + END_MARK
}

fn unpack_counts(packed: &str) -> Vec<Row> {
    let number = |digits: &str| u64::from_str_radix(digits, 16).expect("`pack` wrote it");
    let mut rows = Vec::new();
    let mut rest = packed;
    while let Some((entry, after)) = rest.split_at_checked(VALUE_DIGITS + COUNT_DIGITS) {
        let (value, count) = entry.split_at(VALUE_DIGITS);
        let row = vec![Value::Float(f64::from_bits(number(value)))];
        rows.extend(std::iter::repeat_n(row, number(count) as usize));
        rest = after;
    }
    rows
}
