//! The summary behind `percentile_approx`: Greenwald and Khanna's (2001), in the variant that Spark
//! uses.
//!
//! The summary keeps some of the values in order, each with bounds on its rank among all the values
//! seen. Neighbours are merged for as long as those bounds stay within the allowed error, so the
//! summary grows only with the logarithm of the rows. Which values survive depends on the order of
//! the rows and on how they were spread over tasks.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use crate::base::error::Result;
use crate::base::sorting::Sorting;
use crate::data::{Cell, DataType, Dialect, Value, decimal};
use crate::expr::cast;

/// New values wait in a buffer of this size, so that they can be sorted into the summary together.
const BUFFER_MAX: usize = 50_000;
/// After a full buffer has gone in, a summary of this many samples is compressed.
const COMPRESS_THRESHOLD: usize = 10_000;

/// The length of a packed summary that has no samples.
const HEADER_BYTES: usize = 24;
/// A packed sample has this many bytes, which Base64 turns into the 24 that Spark sends.
const SAMPLE_BYTES: usize = 18;

/// The constant arguments of a call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ApproxPercentile {
    /// From 0 to 1.
    pub share: f64,
    /// By what share of the rows the result's rank may be off: 1 / accuracy.
    pub relative_error: f64,
}

#[derive(Clone, Copy)]
struct Sample {
    value: f64,
    /// How much higher its least possible rank is than that of the sample before it. The paper
    /// calls this g.
    gap: u64,
    /// How much higher than that its rank may be.
    delta: u64,
}

#[derive(Clone)]
pub struct QuantileSummary {
    relative_error: f64,
    samples: Vec<Sample>,
    /// How many values the samples stand for.
    count: u64,
    buffer: Vec<f64>,
    is_compressed: bool,
}

impl QuantileSummary {
    pub fn new(relative_error: f64) -> QuantileSummary {
        QuantileSummary {
            relative_error,
            samples: Vec::new(),
            count: 0,
            buffer: Vec::new(),
            is_compressed: true,
        }
    }

    /// Spark summarises every type as a double, so a BIGINT or a DECIMAL can lose digits.
    pub fn add(&mut self, cell: Cell<'_>, data_type: DataType) {
        self.buffer.push(match (cell, data_type) {
            (Cell::Null, _) => return,
            (Cell::Float(value), _) => value,
            (_, DataType::Decimal(decimal)) => decimal::to_double(cell.unscaled(), decimal.scale),
            _ => cell.int() as f64,
        });
        self.is_compressed = false;
        if self.buffer.len() >= BUFFER_MAX {
            self.insert_buffer();
            if self.samples.len() >= COMPRESS_THRESHOLD {
                self.compress();
            }
        }
    }

    /// The widest range of ranks that one sample may cover.
    fn tolerance(&self) -> f64 {
        2.0 * self.relative_error * self.count as f64
    }

    fn insert_buffer(&mut self) {
        let mut values = std::mem::take(&mut self.buffer);
        values.order_by(|a, b| a.is_nan().cmp(&b.is_nan()).then(a.total_cmp(b)));
        let mut earlier = std::mem::take(&mut self.samples).into_iter().peekable();
        for (position, &value) in values.iter().enumerate() {
            while let Some(sample) = earlier.next_if(|sample| sample.value <= value) {
                self.samples.push(sample);
            }
            self.count += 1;
            // The ranks of the least and the greatest value are known exactly.
            let is_greatest = earlier.peek().is_none() && position == values.len() - 1;
            let delta = if self.samples.is_empty() || is_greatest {
                0
            } else {
                self.tolerance() as u64
            };
            self.samples.push(Sample {
                value,
                gap: 1,
                delta,
            });
        }
        self.samples.extend(earlier);
    }

    /// From the top down, each sample absorbs those below it while the tolerance allows. The least
    /// value stays.
    fn compress(&mut self) {
        self.insert_buffer();
        self.is_compressed = true;
        let [least, ref middle @ .., mut upper] = self.samples[..] else {
            return;
        };
        let mut kept = Vec::new();
        for &sample in middle.iter().rev() {
            if ((sample.gap + upper.gap + upper.delta) as f64) < self.tolerance() {
                upper.gap += sample.gap;
            } else {
                kept.push(std::mem::replace(&mut upper, sample));
            }
        }
        kept.push(upper);
        if least.value <= upper.value {
            kept.push(least);
        }
        kept.reverse();
        self.samples = kept;
    }

    fn settle(&mut self) {
        if !self.is_compressed {
            self.compress();
        }
    }

    /// Where the samples of the two interleave, each takes on the other summary's uncertainty.
    pub fn merge(&mut self, mut other: QuantileSummary) {
        self.settle();
        other.settle();
        if other.count == 0 {
            return;
        } else if self.count == 0 {
            *self = other;
            return;
        }
        let mut merged = Vec::new();
        let mut own_taken = 0;
        let mut other_taken = 0;
        while let (Some(&own), Some(&theirs)) =
            (self.samples.get(own_taken), other.samples.get(other_taken))
        {
            if own.value < theirs.value {
                let added = if other_taken > 0 {
                    other.tolerance() as u64
                } else {
                    0
                };
                merged.push(Sample {
                    delta: own.delta + added,
                    ..own
                });
                own_taken += 1;
            } else {
                let added = if own_taken > 0 {
                    self.tolerance() as u64
                } else {
                    0
                };
                merged.push(Sample {
                    delta: theirs.delta + added,
                    ..theirs
                });
                other_taken += 1;
            }
        }
        merged.extend(&self.samples[own_taken..]);
        merged.extend(&other.samples[other_taken..]);
        self.samples = merged;
        self.count += other.count;
        self.compress();
    }

    /// The first sample whose rank is surely near enough to the wanted one. `None` if there were no
    /// values.
    fn quantile(&mut self, share: f64) -> Option<f64> {
        self.settle();
        let greatest = self.samples.last()?.value;
        if share <= self.relative_error {
            return Some(self.samples[0].value);
        } else if share >= 1.0 - self.relative_error {
            return Some(greatest);
        }
        let slack = self
            .samples
            .iter()
            .map(|sample| sample.gap + sample.delta)
            .max()?
            / 2;
        let wanted = (share * self.count as f64).ceil() as u64;
        let mut least_rank = 0;
        for sample in &self.samples {
            least_rank += sample.gap;
            if least_rank + sample.delta <= wanted + slack && wanted <= least_rank + slack {
                return Some(sample.value);
            }
        }
        Some(greatest)
    }

    /// The quantile as a value of the type that was summarised.
    pub fn result(&mut self, dialect: Dialect, share: f64, data_type: DataType) -> Result<Value> {
        Ok(match (self.quantile(share), data_type) {
            (None, _) => Value::Null,
            (Some(value), DataType::Float | DataType::Double) => Value::Float(value),
            (Some(value), DataType::Decimal(_)) => {
                cast::value(dialect, Cell::Float(value), DataType::Double, data_type)?
            }
            (Some(value), _) => Value::Int(value as i64),
        })
    }

    /// The summary as text, to cross a shuffle. It has as many bytes as Spark's serialised form.
    pub fn pack(&mut self) -> String {
        self.settle();
        let mut packed = format!("{:0HEADER_BYTES$x}", self.count);
        for Sample { value, gap, delta } in &self.samples {
            let bytes = [
                &value.to_be_bytes()[..],
                &gap.to_be_bytes()[3..],
                &delta.to_be_bytes()[3..],
            ]
            .concat();
            STANDARD_NO_PAD.encode_string(bytes, &mut packed);
        }
        packed
    }

    pub fn unpack(packed: &str, relative_error: f64) -> QuantileSummary {
        let (count, samples) = packed.split_at(HEADER_BYTES);
        let number = |bytes: &[u8]| {
            bytes
                .iter()
                .fold(0, |number, byte| (number << 8) | u64::from(*byte))
        };
        let sample = |bytes: &[u8]| Sample {
            value: f64::from_bits(number(&bytes[..8])),
            gap: number(&bytes[8..13]),
            delta: number(&bytes[13..]),
        };
        let bytes = STANDARD_NO_PAD.decode(samples).expect("`pack` wrote it");
        QuantileSummary {
            samples: bytes.chunks(SAMPLE_BYTES).map(sample).collect(),
            count: u64::from_str_radix(count, 16).expect("`pack` wrote it"),
            ..QuantileSummary::new(relative_error)
        }
    }
}
