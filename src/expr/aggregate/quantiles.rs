//! `percentile_approx`: a quantile of any number of rows from a small summary of them.
//!
//! An exact median needs every value. Greenwald and Khanna ("Space-Efficient Online Computation of
//! Quantile Summaries", 2001) keep only some values, in order, each with bounds on its *rank*: its
//! position among all the values seen, were they sorted. Here five samples stand for 100 values:
//!
//! ```text
//! value      3     17       40       62       98
//! gap        1     22       25       24       28
//! delta      0     4        3        5        0
//! rank       1     23..27   48..51   72..77   100
//! ```
//!
//! A sample's least rank is the sum of the gaps up to it, and its greatest is `delta` more. Storing
//! gaps instead of ranks means that inserting a value changes no other sample. As long as every
//! `gap + delta` is at most `2 * relative_error * count`, some sample is within
//! `relative_error * count` of any rank that is asked for. That allowance grows with the count, so
//! neighbours can be merged from time to time, and the summary stays small.
//!
//! This is the variant in Spark's `QuantileSummaries`, behind `ApproximatePercentile`. Which values
//! survive depends on the order of the rows and on how they were spread over tasks.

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
/// A packed sample is a double and two counts. Base64 turns its 18 bytes into the 24 that Spark
/// sends.
const SAMPLE_BYTES: usize = VALUE_BYTES + 2 * COUNT_BYTES;
const VALUE_BYTES: usize = 8;
const COUNT_BYTES: usize = 5;

/// The constant arguments of a call of `percentile_approx`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ApproxPercentile {
    /// The wanted quantile, from 0 to 1.
    pub share: f64,
    /// By what share of the rows the result's rank may be off: 1 / accuracy. The paper calls it ε.
    pub relative_error: f64,
}

/// One value that the summary has kept.
#[derive(Clone, Copy)]
struct QuantileSample {
    value: f64,
    /// How much higher its least possible rank is than that of the sample before it. The paper
    /// calls this g.
    gap: u64,
    /// How much higher than its least possible rank its true rank may be.
    delta: u64,
}

/// A Greenwald-Khanna summary of the values of one group.
#[derive(Clone)]
pub struct QuantileSummary {
    relative_error: f64,
    /// In rising order of value.
    samples: Vec<QuantileSample>,
    /// How many values the samples stand for.
    count: u64,
    /// The values that are not among the samples yet.
    buffer: Vec<f64>,
    /// Whether no value has been added since the last compression.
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

    /// Adds a value, unless it is NULL. Spark summarises every type as a double, so a BIGINT or a
    /// DECIMAL can lose digits.
    pub fn add(&mut self, cell: Cell<'_>, data_type: DataType) {
        let value = match (cell, data_type) {
            (Cell::Null, _) => return,
            (Cell::Float(value), _) => value,
            (_, DataType::Decimal(decimal)) => decimal::to_double(cell.unscaled(), decimal.scale),
            _ => cell.int() as f64,
        };
        self.buffer.push(value);
        self.is_compressed = false;
        if self.buffer.len() >= BUFFER_MAX {
            self.insert_buffer();
            if self.samples.len() >= COMPRESS_THRESHOLD {
                self.compress();
            }
        }
    }

    /// The widest range of ranks that one sample may cover: the paper's 2εn.
    fn tolerance(&self) -> f64 {
        2.0 * self.relative_error * self.count as f64
    }

    /// Sorts the buffer, and merges it into the samples. Every value becomes a sample.
    fn insert_buffer(&mut self) {
        let mut values = std::mem::take(&mut self.buffer);
        // As in Java, NaN sorts last whatever its sign.
        values.order_by(|a, b| a.is_nan().cmp(&b.is_nan()).then(a.total_cmp(b)));
        let mut old_samples = std::mem::take(&mut self.samples).into_iter().peekable();
        for (position, &value) in values.iter().enumerate() {
            while let Some(sample) = old_samples.next_if(|sample| sample.value <= value) {
                self.samples.push(sample);
            }
            self.count += 1;
            // The ranks of the least and the greatest value are known exactly. Any other value may
            // lie anywhere among those that its upper neighbour has absorbed.
            let is_least = self.samples.is_empty();
            let is_greatest = old_samples.peek().is_none() && position == values.len() - 1;
            let delta = if is_least || is_greatest {
                0
            } else {
                self.tolerance() as u64
            };
            self.samples.push(QuantileSample {
                value,
                gap: 1,
                delta,
            });
        }
        self.samples.extend(old_samples);
    }

    /// Shrinks the summary. From the top down, each sample absorbs those below it while the
    /// tolerance allows. The least and the greatest value stay.
    fn compress(&mut self) {
        self.insert_buffer();
        self.is_compressed = true;
        let [least, ref middle @ .., mut upper] = self.samples[..] else {
            return;
        };
        let mut kept = Vec::new();
        for &sample in middle.iter().rev() {
            let merged_range = sample.gap + upper.gap + upper.delta;
            if (merged_range as f64) < self.tolerance() {
                upper.gap += sample.gap;
            } else {
                kept.push(upper);
                upper = sample;
            }
        }
        kept.push(upper);
        if least.value <= upper.value {
            kept.push(least);
        }
        kept.reverse();
        self.samples = kept;
    }

    fn ensure_compressed(&mut self) {
        if !self.is_compressed {
            self.compress();
        }
    }

    /// Merges the summary of other rows into this one, as a merge sort merges two runs.
    ///
    /// A sample that lands between two samples of the other summary cannot know how many of that
    /// summary's values lie below it. Its `delta` therefore grows by the other's tolerance.
    pub fn merge(&mut self, mut other: QuantileSummary) {
        self.ensure_compressed();
        other.ensure_compressed();
        if other.count == 0 {
            return;
        }
        if self.count == 0 {
            *self = other;
            return;
        }
        let mut merged = Vec::new();
        let mut own_taken = 0;
        let mut other_taken = 0;
        while own_taken < self.samples.len() && other_taken < other.samples.len() {
            let mut own = self.samples[own_taken];
            let mut theirs = other.samples[other_taken];
            if own.value < theirs.value {
                if other_taken > 0 {
                    own.delta += other.tolerance() as u64;
                }
                merged.push(own);
                own_taken += 1;
            } else {
                if own_taken > 0 {
                    theirs.delta += self.tolerance() as u64;
                }
                merged.push(theirs);
                other_taken += 1;
            }
        }
        merged.extend(&self.samples[own_taken..]);
        merged.extend(&other.samples[other_taken..]);
        self.samples = merged;
        self.count += other.count;
        self.compress();
    }

    /// The first sample whose rank is sure to be near enough to the wanted one. `None` if there
    /// were no values.
    fn quantile(&mut self, share: f64) -> Option<f64> {
        self.ensure_compressed();
        let least = self.samples.first()?.value;
        let greatest = self.samples.last()?.value;
        if share <= self.relative_error {
            return Some(least);
        }
        if share >= 1.0 - self.relative_error {
            return Some(greatest);
        }
        let ranges = self.samples.iter().map(|sample| sample.gap + sample.delta);
        let allowed_error = ranges.max()? / 2;
        let wanted_rank = (share * self.count as f64).ceil() as u64;
        let mut least_rank = 0;
        for sample in &self.samples {
            least_rank += sample.gap;
            let greatest_rank = least_rank + sample.delta;
            if greatest_rank <= wanted_rank + allowed_error
                && wanted_rank <= least_rank + allowed_error
            {
                return Some(sample.value);
            }
        }
        Some(greatest)
    }

    /// The quantile as a value of the type that was summarised.
    pub fn result(&mut self, dialect: Dialect, share: f64, data_type: DataType) -> Result<Value> {
        let Some(value) = self.quantile(share) else {
            return Ok(Value::Null);
        };
        match data_type {
            DataType::Float | DataType::Double => Ok(Value::Float(value)),
            DataType::Decimal(_) => {
                cast::value(dialect, Cell::Float(value), DataType::Double, data_type)
            }
            _ => Ok(Value::Int(value as i64)),
        }
    }

    /// The summary as text, to cross a shuffle: the count in hexadecimal, then the samples in
    /// Base64. The text has as many bytes as Spark's serialised form, so the shuffle's size is
    /// right.
    pub fn pack(&mut self) -> String {
        self.ensure_compressed();
        let mut packed = format!("{:0HEADER_BYTES$x}", self.count);
        let dropped_bytes = size_of::<u64>() - COUNT_BYTES;
        for sample in &self.samples {
            let fields = [
                &sample.value.to_be_bytes()[..],
                &sample.gap.to_be_bytes()[dropped_bytes..],
                &sample.delta.to_be_bytes()[dropped_bytes..],
            ];
            STANDARD_NO_PAD.encode_string(fields.concat(), &mut packed);
        }
        packed
    }

    /// Reads what [`Self::pack`] wrote.
    pub fn unpack(packed: &str, relative_error: f64) -> QuantileSummary {
        let (count, samples) = packed.split_at(HEADER_BYTES);
        let samples = STANDARD_NO_PAD.decode(samples).expect("`pack` wrote it");
        let mut summary = QuantileSummary::new(relative_error);
        summary.count = u64::from_str_radix(count, 16).expect("`pack` wrote it");
        summary.samples = samples.chunks(SAMPLE_BYTES).map(unpack_sample).collect();
        summary
    }
}

fn unpack_sample(bytes: &[u8]) -> QuantileSample {
    let (value, counts) = bytes.split_at(VALUE_BYTES);
    let (gap, delta) = counts.split_at(COUNT_BYTES);
    QuantileSample {
        value: f64::from_bits(big_endian(value)),
        gap: big_endian(gap),
        delta: big_endian(delta),
    }
}

fn big_endian(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .fold(0, |number, byte| (number << 8) | u64::from(*byte))
}
