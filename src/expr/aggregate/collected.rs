//! Aggregates that can say nothing until they have seen every value, and so keep them all.

use std::cmp::Ordering;
use std::rc::Rc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use crate::base::error::Result;
use crate::base::limits;
use crate::base::sorting::Sorting;
use crate::data::{Direction, Row, Value};

#[derive(Clone, Debug, PartialEq)]
pub enum CollectedAggregate {
    /// The value that `share` of the rows come up to. Between two rows it is interpolated, or else
    /// the later one's.
    Percentile {
        share: f64,
        interpolates: bool,
        descending: bool,
    },
    /// The commonest value; of several, the first in the order.
    Mode { descending: bool },
    /// The values joined, in the order of the further arguments.
    List {
        separator: Rc<str>,
        order: Vec<Direction>,
    },
}

fn in_direction(a: &Value, b: &Value, direction: Direction) -> Ordering {
    let reversed = if a.is_null() || b.is_null() {
        !direction.nulls_first
    } else {
        direction.descending
    };
    if reversed { b.cmp(a) } else { a.cmp(b) }
}

/// For an exact percentile Spark sends each value once, with its count, in this many bytes, and
/// then an end mark.
const COUNTED_BYTES: usize = 28;
const END_MARK: &str = "....";

impl CollectedAggregate {
    /// The rows as one value, to cross a shuffle.
    pub fn pack(&self, rows: &[Row]) -> String {
        let CollectedAggregate::Percentile {
            interpolates: true, ..
        } = self
        else {
            return STANDARD_NO_PAD
                .encode(postcard::to_allocvec(rows).expect("rows are plain data"));
        };
        let mut values: Vec<u64> = rows
            .iter()
            .map(|row| row[0].cell().float().to_bits())
            .collect();
        values.order();
        values
            .chunk_by(|a, b| a == b)
            .map(|run| format!("{:016x}{:012x}", run[0], run.len()))
            .collect::<String>()
            + END_MARK
    }

    pub fn unpack(&self, packed: &str) -> Vec<Row> {
        let CollectedAggregate::Percentile {
            interpolates: true, ..
        } = self
        else {
            let bytes = STANDARD_NO_PAD.decode(packed).expect("`pack` wrote it");
            return postcard::from_bytes(&bytes).expect("`pack` wrote it");
        };
        let run = |entry: usize| {
            let (value, count) = packed[entry * COUNTED_BYTES..][..COUNTED_BYTES].split_at(16);
            let [value, count] = [value, count]
                .map(|digits| u64::from_str_radix(digits, 16).expect("`pack` wrote it"));
            vec![vec![Value::Float(f64::from_bits(value))]; count as usize]
        };
        (0..packed.len() / COUNTED_BYTES).flat_map(run).collect()
    }
    /// `rows` are the arguments of each row whose first is not NULL.
    pub fn of(&self, rows: &[Row]) -> Result<Value> {
        let ranked = |descending: bool| {
            let mut values: Vec<&Value> = rows.iter().map(|row| &row[0]).collect();
            values.order_by(|a, b| if descending { b.cmp(a) } else { a.cmp(b) });
            values
        };
        Ok(match *self {
            _ if rows.is_empty() => Value::Null,
            CollectedAggregate::Percentile {
                share,
                interpolates: false,
                descending,
            } => ranked(descending)
                [((share * rows.len() as f64).ceil() as usize).saturating_sub(1)]
            .clone(),
            CollectedAggregate::Percentile {
                share,
                interpolates: true,
                descending,
            } => {
                let (values, position) = (ranked(descending), share * (rows.len() - 1) as f64);
                let [low, high] = [position.floor(), position.ceil()]
                    .map(|rank| values[rank as usize].cell().float());
                let between =
                    (position.ceil() - position) * low + (position - position.floor()) * high;
                Value::Float(if low == high { low } else { between })
            }
            CollectedAggregate::Mode { descending } => {
                let values = ranked(descending);
                let commonest = values
                    .chunk_by(|a, b| a == b)
                    .rev()
                    .max_by_key(|run| run.len());
                commonest.map_or(Value::Null, |run| run[0].clone())
            }
            CollectedAggregate::List {
                ref separator,
                ref order,
            } => {
                let mut rows: Vec<&Row> = rows.iter().collect();
                rows.order_by(|a, b| {
                    let keys = a[1..].iter().zip(&b[1..]).zip(order);
                    keys.fold(Ordering::Equal, |so_far, ((a, b), way)| {
                        so_far.then(in_direction(a, b, *way))
                    })
                });
                let texts: Vec<&str> = rows.iter().map(|row| row[0].cell().text()).collect();
                limits::STRING_BYTES.check(
                    texts
                        .iter()
                        .map(|text| (text.len() + separator.len()) as u64)
                        .sum(),
                )?;
                Value::Text(texts.join(separator).into())
            }
        })
    }
}
