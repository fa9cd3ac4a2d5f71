//! Count-min (Cormode and Muthukrishnan, 2005) and HyperLogLog (Flajolet, Fusy, Gandouet and
//! Meunier, 2007).
//!
//! Each is a fixed number of cells, whatever it has seen, and two of one shape merge cell by cell.
//! Count-min adds to one cell in each of its rows, so collisions can only raise an answer, and the
//! least cell is the best. HyperLogLog keeps the rarest hash that each register has met, so a value
//! that comes again changes nothing.

use std::f64::consts::E;

use xxhash_rust::xxh64::xxh64;

use super::Cells;
use crate::base::error::{Class, Result};
use crate::base::limits;
use crate::data::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sketch {
    CountMin {
        width: u32,
        depth: u32,
    },
    /// It has 2^`bits` registers.
    HyperLogLog {
        bits: u32,
    },
}

impl Sketch {
    /// All that make or read one. Neither Spark nor Flink has them.
    pub const FUNCTIONS: [&str; 5] = [
        "count_min",
        "count_min_within",
        "hyperloglog",
        "sketch_estimate",
        "sketch_bound",
    ];

    pub fn count_min(width: f64, depth: f64) -> Result<Sketch> {
        if !(width >= 1.0 && depth >= 1.0 && width.fract() == 0.0 && depth.fract() == 0.0) {
            return Err(Class::InvalidParameterValue
                .error("A count-min's width and depth are whole numbers from 1 up."));
        }
        limits::SKETCH_CELLS.check((width * depth) as u64)?;
        Ok(Sketch::CountMin {
            width: width as u32,
            depth: depth as u32,
        })
    }

    /// The count-min that is over by more than `error` times its rows with a probability of at most
    /// `risk`.
    pub fn count_min_within(error: f64, risk: f64) -> Result<Sketch> {
        if ![error, risk]
            .iter()
            .all(|share| *share > 0.0 && *share < 1.0)
        {
            return Err(Class::InvalidParameterValue
                .error("A count-min's error and risk lie between 0 and 1."));
        }
        Sketch::count_min((E / error).ceil(), libm::log(1.0 / risk).ceil())
    }

    pub fn hyperloglog(registers: f64) -> Result<Sketch> {
        let bits = (4..=14).find(|bits| f64::from(1 << bits) == registers);
        let message = "A HyperLogLog's registers are a power of two, from 16 to 16384.";
        bits.map(|bits| Sketch::HyperLogLog { bits })
            .ok_or_else(|| Class::InvalidParameterValue.error(message))
    }

    /// Its columns and rows.
    pub fn shape(self) -> (usize, usize) {
        match self {
            Sketch::CountMin { width, depth } => (width as usize, depth as usize),
            Sketch::HyperLogLog { bits } => (1 << bits, 1),
        }
    }

    pub fn cell_count(self) -> usize {
        self.shape().0 * self.shape().1
    }

    /// The cell that `item` has in each row.
    pub fn cells_of(self, item: &str) -> impl Iterator<Item = usize> {
        let (width, depth) = self.shape();
        // The high bits choose, which leaves a HyperLogLog the rest.
        let column = move |row: usize| ((hash(item, row) >> 32) * width as u64) >> 32;
        (0..depth).map(move |row| row * width + column(row) as usize)
    }

    pub(super) fn add(self, cells: &mut [Value], item: &str) {
        let amount = match self {
            Sketch::CountMin { .. } => 1,
            Sketch::HyperLogLog { bits } => {
                (hash(item, 0) << bits).leading_zeros().min(64 - bits) + 1
            }
        };
        self.cells_of(item)
            .for_each(|cell| self.combine(&mut cells[cell], amount.into()));
    }

    pub(super) fn merge<'a>(self, cells: &mut [Value], other: impl Cells<'a>) {
        cells
            .iter_mut()
            .enumerate()
            .for_each(|(place, cell)| self.combine(cell, other(place).int()));
    }

    fn combine(self, cell: &mut Value, amount: i64) {
        let held = cell.cell().int();
        *cell = Value::Int(if let Sketch::CountMin { .. } = self {
            held + amount
        } else {
            held.max(amount)
        });
    }

    /// How often `item` came, or for a HyperLogLog how many distinct values did.
    pub fn estimate(self, cells: &[i64], item: &str) -> i64 {
        let Sketch::HyperLogLog { bits } = self else {
            return self
                .cells_of(item)
                .map(|cell| cells[cell])
                .min()
                .unwrap_or(0);
        };
        let (registers, empty) = (
            cells.len() as f64,
            cells.iter().filter(|cell| **cell == 0).count() as f64,
        );
        let correction = [0.673, 0.697, 0.709].get(bits as usize - 4).copied();
        let harmonic: f64 = cells
            .iter()
            .map(|zeros| libm::scalbn(1.0, -(*zeros.min(&64) as i32)))
            .sum();
        let raw = correction.unwrap_or(0.7213 / (1.0 + 1.079 / registers)) * registers * registers
            / harmonic;
        // While many registers are empty, their share is the better guide.
        (if raw <= 2.5 * registers && empty > 0.0 {
            registers * libm::log(registers / empty)
        } else {
            raw
        })
        .round() as i64
    }

    /// For count-min, what an estimate is rarely over by. For HyperLogLog, its standard error.
    pub fn bound(self, cells: &[i64]) -> f64 {
        let (width, _) = self.shape();
        match self {
            Sketch::CountMin { .. } => {
                E / width as f64 * cells[..width].iter().map(|cell| *cell as f64).sum::<f64>()
            }
            Sketch::HyperLogLog { .. } => {
                1.04 / (width as f64).sqrt() * self.estimate(cells, "") as f64
            }
        }
    }

    /// As a value of SQL: `count-min 3x2: 1 0 2 0 3 0`.
    pub(super) fn to_text(self, cells: &[Value]) -> String {
        let mut text = match self {
            Sketch::CountMin { width, depth } => format!("count-min {width}x{depth}:"),
            Sketch::HyperLogLog { bits } => format!("hyperloglog {}:", 1 << bits),
        };
        cells
            .iter()
            .for_each(|cell| text.extend([" ", itoa::Buffer::new().format(cell.cell().int())]));
        text
    }

    pub fn from_text(text: &str) -> Option<(Sketch, Vec<i64>)> {
        let (heading, cells) = text.split_once(": ")?;
        let sketch = match heading.split_once(' ')? {
            ("hyperloglog", registers) => {
                Sketch::hyperloglog(registers.parse::<u32>().ok()?.into())
            }
            ("count-min", shape) => {
                let (width, depth) = shape.split_once('x')?;
                Sketch::count_min(
                    width.parse::<u32>().ok()?.into(),
                    depth.parse::<u32>().ok()?.into(),
                )
            }
            _ => return None,
        };
        let cells = cells
            .split(' ')
            .map(|cell| cell.parse().ok().filter(|count| *count >= 0));
        sketch
            .ok()
            .zip(cells.collect::<Option<Vec<i64>>>())
            .filter(|(sketch, cells)| cells.len() == sketch.cell_count())
    }
}

fn hash(item: &str, row: usize) -> u64 {
    xxh64(item.as_bytes(), row as u64)
}
