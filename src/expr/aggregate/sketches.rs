//! Two sketches that a query can build, look into and ask: count-min and HyperLogLog.
//!
//! A *sketch* is a fixed number of cells, however many rows it has seen, and answers one kind of
//! question approximately. Two sketches of one shape merge cell by cell, so tasks can build them
//! apart.
//!
//! **Count-min** (Cormode and Muthukrishnan, 2005) estimates how often a value came. It is a grid
//! of counters, and each row of the grid has its own hash function. A value adds 1 to one counter
//! in each row. Here `a` came three times and `b` twice, and they collide in row 0:
//!
//! ```text
//! row 0    0    5 ab   0     0
//! row 1    3 a  0      0     2 b      estimate(a) = min(5, 3) = 3
//! ```
//!
//! A collision can only raise a counter, so the least of a value's counters is the best estimate,
//! and is never too low. A wider grid makes the error smaller, and a deeper one makes a large error
//! less likely.
//!
//! **HyperLogLog** (Flajolet, Fusy, Gandouet and Meunier, 2007) estimates how many distinct values
//! came. It is one row of registers, and each keeps the rarest hash that it has met.
//! `approx_distinct.rs` explains the idea, and adds the corrections that Spark makes.
//!
//! The SQL functions over these are Weir's own, and show a sketch as readable text. Spark's nearest
//! are `CountMinSketchAgg` and `HllSketchAgg`, which return opaque bytes.

use std::f64::consts::E;
use std::ops::RangeInclusive;

use xxhash_rust::xxh64::xxh64;

use super::cells::Cells;
use crate::base::error::{Class, Result};
use crate::base::limits;
use crate::data::Value;

/// A HyperLogLog has from 2^4 to 2^14 registers.
const INDEX_BITS: RangeInclusive<u32> = 4..=14;

/// The kind and size of a sketch. Its cells are kept apart from this, row after row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sketch {
    /// A grid of `depth` rows with `width` counters in each.
    CountMin { width: u32, depth: u32 },
    /// One row of 2^`bits` registers.
    HyperLogLog { bits: u32 },
}

impl Sketch {
    /// The functions that build or read a sketch. Neither Spark nor Flink has them.
    pub const FUNCTIONS: [&str; 5] = [
        "count_min",
        "count_min_within",
        "hyperloglog",
        "sketch_estimate",
        "sketch_bound",
    ];

    /// A count-min of the size that a query asked for, if that size is valid.
    pub fn count_min(width: f64, depth: f64) -> Result<Sketch> {
        let is_size = |size: f64| size >= 1.0 && size.fract() == 0.0;
        if !is_size(width) || !is_size(depth) {
            let message = "A count-min's width and depth are whole numbers from 1 up.";
            return Err(Class::InvalidParameterValue.error(message));
        }
        limits::SKETCH_CELLS.check((width * depth) as u64)?;
        Ok(Sketch::CountMin {
            width: width as u32,
            depth: depth as u32,
        })
    }

    /// The count-min whose estimate is over by more than `error` times the number of rows with a
    /// probability of at most `risk`. The paper calls these ε and δ.
    pub fn count_min_within(error: f64, risk: f64) -> Result<Sketch> {
        let is_share = |share: f64| share > 0.0 && share < 1.0;
        if !is_share(error) || !is_share(risk) {
            let message = "A count-min's error and risk lie between 0 and 1.";
            return Err(Class::InvalidParameterValue.error(message));
        }
        // At this width, one row of the grid is over by that much with a probability of at most
        // 1/e. The estimate is over only if every row is.
        let width = (E / error).ceil();
        let depth = libm::log(1.0 / risk).ceil();
        Sketch::count_min(width, depth)
    }

    /// A HyperLogLog of the size that a query asked for, if that size is valid.
    pub fn hyperloglog(registers: f64) -> Result<Sketch> {
        for bits in INDEX_BITS {
            if f64::from(1 << bits) == registers {
                return Ok(Sketch::HyperLogLog { bits });
            }
        }
        let message = "A HyperLogLog's registers are a power of two, from 16 to 16384.";
        Err(Class::InvalidParameterValue.error(message))
    }

    /// The number of columns and of rows.
    pub fn shape(self) -> (usize, usize) {
        match self {
            Sketch::CountMin { width, depth } => (width as usize, depth as usize),
            Sketch::HyperLogLog { bits } => (1 << bits, 1),
        }
    }

    pub fn cell_count(self) -> usize {
        let (width, depth) = self.shape();
        width * depth
    }

    /// The cell that `item` has in each row.
    pub fn cells_of(self, item: &str) -> impl Iterator<Item = usize> {
        let (width, depth) = self.shape();
        (0..depth).map(move |row| {
            // The high bits of the hash choose the column, which leaves a HyperLogLog the rest.
            let column = ((hash(item, row) >> 32) * width as u64) >> 32;
            row * width + column as usize
        })
    }

    pub(super) fn add(self, cells: &mut [Value], item: &str) {
        let amount = match self {
            Sketch::CountMin { .. } => 1,
            // The position of the first one among the bits that did not choose the register.
            Sketch::HyperLogLog { bits } => {
                let zeros = (hash(item, 0) << bits).leading_zeros();
                zeros.min(u64::BITS - bits) + 1
            }
        };
        for position in self.cells_of(item) {
            self.combine(&mut cells[position], amount.into());
        }
    }

    pub(super) fn merge<'a>(self, cells: &mut [Value], other: impl Cells<'a>) {
        for (position, cell) in cells.iter_mut().enumerate() {
            self.combine(cell, other(position).int());
        }
    }

    /// A counter adds `amount`, and a register keeps the larger.
    fn combine(self, cell: &mut Value, amount: i64) {
        let held = cell.cell().int();
        *cell = Value::Int(match self {
            Sketch::CountMin { .. } => held + amount,
            Sketch::HyperLogLog { .. } => held.max(amount),
        });
    }

    /// For a count-min, how often `item` came. For a HyperLogLog, which ignores `item`, how many
    /// distinct values came.
    pub fn estimate(self, cells: &[i64], item: &str) -> i64 {
        match self {
            Sketch::CountMin { .. } => {
                let counters = self.cells_of(item).map(|position| cells[position]);
                counters.min().unwrap_or(0)
            }
            Sketch::HyperLogLog { .. } => distinct_values(cells),
        }
    }

    /// For a count-min, the amount by which an estimate is rarely over. For a HyperLogLog, the
    /// standard error of its estimate.
    pub fn bound(self, cells: &[i64]) -> f64 {
        let (width, _) = self.shape();
        match self {
            Sketch::CountMin { .. } => {
                // Every value has added 1 to some counter in the first row.
                let values: f64 = cells[..width].iter().map(|count| *count as f64).sum();
                E / width as f64 * values
            }
            Sketch::HyperLogLog { .. } => {
                1.04 / (width as f64).sqrt() * distinct_values(cells) as f64
            }
        }
    }

    /// The sketch as a value of SQL, such as `count-min 3x2: 1 0 2 0 3 0`.
    pub(super) fn to_text(self, cells: &[Value]) -> String {
        let mut text = match self {
            Sketch::CountMin { width, depth } => format!("count-min {width}x{depth}:"),
            Sketch::HyperLogLog { bits } => format!("hyperloglog {}:", 1 << bits),
        };
        let mut digits = itoa::Buffer::new();
        for cell in cells {
            text.push(' ');
            text.push_str(digits.format(cell.cell().int()));
        }
        text
    }

    /// Reads a sketch and its cells from a value of SQL. A query can pass any string here, so the
    /// size and every cell are checked.
    pub fn from_text(text: &str) -> Option<(Sketch, Vec<i64>)> {
        let size = |digits: &str| digits.parse::<u32>().ok().map(f64::from);
        let count = |digits: &str| digits.parse::<i64>().ok().filter(|count| *count >= 0);

        let (heading, cells) = text.split_once(": ")?;
        let sketch = match heading.split_once(' ')? {
            ("hyperloglog", registers) => Sketch::hyperloglog(size(registers)?).ok()?,
            ("count-min", shape) => {
                let (width, depth) = shape.split_once('x')?;
                Sketch::count_min(size(width)?, size(depth)?).ok()?
            }
            _ => return None,
        };
        let cells: Vec<i64> = cells.split(' ').map(count).collect::<Option<_>>()?;
        (cells.len() == sketch.cell_count()).then_some((sketch, cells))
    }
}

/// The estimate of the 2007 paper, from the rank in each register.
fn distinct_values(ranks: &[i64]) -> i64 {
    let registers = ranks.len() as f64;
    // The paper's correction for the bias of a harmonic mean.
    let alpha = match ranks.len() {
        16 => 0.673,
        32 => 0.697,
        64 => 0.709,
        _ => 0.7213 / (1.0 + 1.079 / registers),
    };
    let inverse = |&rank: &i64| libm::scalbn(1.0, -(rank.min(64) as i32));
    let inverse_sum: f64 = ranks.iter().map(inverse).sum();
    let raw = alpha * registers * registers / inverse_sum;

    // While many registers are empty, their share is the better guide.
    let empty = ranks.iter().filter(|rank| **rank == 0).count() as f64;
    let estimate = if raw <= 2.5 * registers && empty > 0.0 {
        registers * libm::log(registers / empty)
    } else {
        raw
    };
    estimate.round() as i64
}

/// Each row of a sketch gets its own hash function by using its number as the seed.
fn hash(item: &str, row: usize) -> u64 {
    xxh64(item.as_bytes(), row as u64)
}
