//! Variance, skewness, correlation and their kin, in one pass and without losing precision.
//!
//! The textbook's one-pass variance is `mean(x²) - mean(x)²`. For values such as 1000000001,
//! 1000000002 and 1000000003, both terms are near 10^18, where a double cannot tell apart numbers
//! that differ by less than 128. The true difference, 2/3, is lost altogether.
//!
//! Welford's method (1962) never forms those large terms. It keeps the count, the mean so far, and
//! `m2`, the sum of the squared distances from that mean. Each value moves the mean a little, and
//! `m2` is corrected for the move:
//!
//! ```text
//! delta = x - mean
//! mean += delta / count
//! m2   += delta * (x - mean)
//! ```
//!
//! The variance is `m2 / count`. Two such accumulators can be merged (Chan, Golub and LeVeque,
//! 1979), and the same idea extends to the higher powers and to pairs of columns (Pébay, 2008).
//!
//! The counterparts are Spark's `CentralMomentAgg`, `Covariance` and `PearsonCorrelation`, and
//! Flink's `WelfordM2AggFunction`. Results have to match theirs to the last bit, so the order of
//! the operations in these formulas matters even where algebra says that it does not.

use super::cells::Cells;
use crate::data::Value;

/// Whether the rows are the whole population, or only a sample of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum VarianceBasis {
    Population,
    Sample,
}

impl VarianceBasis {
    /// Divides `sum` by the degrees of freedom, or returns `None` if there are none. A sample has
    /// one less than it has rows, because its mean was estimated from those same rows.
    fn average(self, sum: f64, count: f64) -> Option<f64> {
        let degrees_of_freedom = match self {
            VarianceBasis::Population => count,
            VarianceBasis::Sample => count - 1.0,
        };
        (degrees_of_freedom > 0.0).then(|| sum / degrees_of_freedom)
    }
}

/// A statistic of one column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MomentStatistic {
    Variance(VarianceBasis),
    /// The standard deviation.
    Deviation(VarianceBasis),
    Skewness,
    /// The excess kurtosis, which is 0 for a normal distribution.
    Kurtosis,
}

/// The accumulator of a [`MomentStatistic`]. Each `mN` is the sum of `(x - mean)^N` over the rows.
struct Moments {
    count: f64,
    mean: f64,
    m2: f64,
    m3: f64,
    m4: f64,
}

impl Moments {
    fn load<'a>(width: usize, cells: impl Cells<'a>) -> Moments {
        let [count, mean, m2, m3, m4] = load_floats(width, cells);
        Moments {
            count,
            mean,
            m2,
            m3,
            m4,
        }
    }

    fn of(state: &[Value]) -> Moments {
        Moments::load(state.len(), |position| state[position].cell())
    }
}

/// Adds one value, with Spark's rounding.
pub fn add(state: &mut [Value], value: f64) {
    let old = Moments::of(state);
    let count = old.count + 1.0;
    let delta = value - old.mean;
    // How far the value moves the mean.
    let shift = delta / count;
    let m2 = old.m2 + delta * (delta - shift);
    let m3 = old.m3 - 3.0 * shift * m2 + delta * (delta * delta - shift * shift);
    let m4 = old.m4 - 4.0 * shift * m3 - 6.0 * (shift * shift) * m2
        + delta * (delta * (delta * delta) - shift * (shift * shift));
    store_floats(state, [count, old.mean + shift, m2, m3, m4]);
}

/// Adds one value with a `weight` of 1, or retracts it with a weight of -1, with Flink's rounding.
pub fn add_weighted(state: &mut [Value], value: f64, weight: f64) {
    let old = Moments::of(state);
    let count = old.count + weight;
    let delta = value - old.mean;
    let mean = old.mean + weight * (delta / count);
    let m2 = old.m2 + weight * (delta * (value - mean));
    // Rounding can leave a sum of squares just below zero after a retraction.
    store_floats(state, [count, mean, m2.max(0.0)]);
}

/// Merges the moments of two sets of rows. Each set measured distances from its own mean, so the
/// sums are corrected by terms in `delta`, the distance between the two means.
pub fn merge<'a>(state: &mut [Value], other: impl Cells<'a>) {
    let a = Moments::of(state);
    let b = Moments::load(state.len(), other);
    let n = a.count;
    let m = b.count;
    let delta = b.mean - a.mean;
    let step = per_row(delta, n + m);
    let m2 = a.m2 + b.m2 + delta * step * n * m;
    let m3 =
        a.m3 + b.m3 + step * step * delta * n * m * (n - m) + 3.0 * step * (n * b.m2 - m * a.m2);
    let m4 = a.m4
        + b.m4
        + step * step * step * delta * n * m * (n * n - n * m + m * m)
        + 6.0 * step * step * (n * n * b.m2 + m * m * a.m2)
        + 4.0 * step * (n * b.m3 - m * a.m3);
    store_floats(state, [n + m, a.mean + step * m, m2, m3, m4]);
}

impl MomentStatistic {
    /// How many of the fields of [`Moments`], from the first, this statistic needs.
    pub(super) fn state_width(self) -> usize {
        match self {
            MomentStatistic::Variance(_) | MomentStatistic::Deviation(_) => 3,
            MomentStatistic::Skewness => 4,
            MomentStatistic::Kurtosis => 5,
        }
    }

    pub(super) fn result(self, state: &[Value]) -> Value {
        let Moments {
            count, m2, m3, m4, ..
        } = Moments::of(state);
        let result = match self {
            MomentStatistic::Variance(rows) => rows.average(m2, count),
            MomentStatistic::Deviation(rows) => rows.average(m2, count).map(f64::sqrt),
            // Values that are all equal have no shape to describe.
            MomentStatistic::Skewness | MomentStatistic::Kurtosis if m2 == 0.0 => None,
            MomentStatistic::Skewness => Some(count.sqrt() * m3 / (m2 * m2 * m2).sqrt()),
            MomentStatistic::Kurtosis => Some(count * m4 / (m2 * m2) - 3.0),
        };
        result.map_or(Value::Null, Value::Float)
    }
}

/// A statistic of two columns. As in `regr_slope(y, x)`, the first is called y and the second x.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PairStatistic {
    Covariance(VarianceBasis),
    /// Pearson's correlation coefficient.
    Correlation,
    /// The slope of the least-squares line that predicts y from x.
    Slope,
    /// The value of that line where x is 0.
    Intercept,
    /// The share of the variance of y that the line explains, known as R².
    Determination,
    SumXy,
    SumYy,
    SumXx,
}

/// The accumulator of a [`PairStatistic`]. The sums are of distances from the means, so `sum_xy` is
/// the sum of `(x - mean_x) * (y - mean_y)` over the rows.
struct CoMoments {
    count: f64,
    mean_y: f64,
    mean_x: f64,
    sum_xy: f64,
    sum_yy: f64,
    sum_xx: f64,
}

impl CoMoments {
    fn load<'a>(width: usize, cells: impl Cells<'a>) -> CoMoments {
        let [count, mean_y, mean_x, sum_xy, sum_yy, sum_xx] = load_floats(width, cells);
        CoMoments {
            count,
            mean_y,
            mean_x,
            sum_xy,
            sum_yy,
            sum_xx,
        }
    }

    fn of(state: &[Value]) -> CoMoments {
        CoMoments::load(state.len(), |position| state[position].cell())
    }

    fn correlation(&self) -> f64 {
        self.sum_xy / (self.sum_yy * self.sum_xx).sqrt()
    }
}

/// Adds one pair of values: Welford's step for each column, and for their product.
pub fn add_pair(state: &mut [Value], y: f64, x: f64) {
    let old = CoMoments::of(state);
    let count = old.count + 1.0;
    let delta_y = y - old.mean_y;
    let delta_x = x - old.mean_x;
    let mean_y = old.mean_y + delta_y / count;
    let mean_x = old.mean_x + delta_x / count;
    let sum_xy = old.sum_xy + delta_y * (x - mean_x);
    let sum_yy = old.sum_yy + delta_y * (y - mean_y);
    let sum_xx = old.sum_xx + delta_x * (x - mean_x);
    store_floats(state, [count, mean_y, mean_x, sum_xy, sum_yy, sum_xx]);
}

/// Like [`merge`], for two sets of pairs.
pub fn merge_pairs<'a>(state: &mut [Value], other: impl Cells<'a>) {
    let a = CoMoments::of(state);
    let b = CoMoments::load(state.len(), other);
    let n = a.count;
    let m = b.count;
    let delta_y = b.mean_y - a.mean_y;
    let delta_x = b.mean_x - a.mean_x;
    let step_y = per_row(delta_y, n + m);
    let step_x = per_row(delta_x, n + m);
    let mean_y = a.mean_y + step_y * m;
    let mean_x = a.mean_x + step_x * m;
    let sum_xy = a.sum_xy + b.sum_xy + delta_y * step_x * n * m;
    let sum_yy = a.sum_yy + b.sum_yy + delta_y * step_y * n * m;
    let sum_xx = a.sum_xx + b.sum_xx + delta_x * step_x * n * m;
    store_floats(state, [n + m, mean_y, mean_x, sum_xy, sum_yy, sum_xx]);
}

impl PairStatistic {
    /// How many of the fields of [`CoMoments`], from the first, this statistic needs.
    pub(super) fn state_width(self) -> usize {
        match self {
            PairStatistic::Covariance(_) => 4,
            _ => 6,
        }
    }

    pub(super) fn result(self, state: &[Value]) -> Value {
        let pairs = CoMoments::of(state);
        let result = match self {
            PairStatistic::Covariance(rows) => rows.average(pairs.sum_xy, pairs.count),
            _ if pairs.count == 0.0 => None,
            PairStatistic::SumXy => Some(pairs.sum_xy),
            PairStatistic::SumYy => Some(pairs.sum_yy),
            PairStatistic::SumXx => Some(pairs.sum_xx),
            // No line can be fitted if x never varies.
            _ if pairs.sum_xx == 0.0 => None,
            PairStatistic::Slope => Some(pairs.sum_xy / pairs.sum_xx),
            PairStatistic::Intercept => {
                Some(pairs.mean_y - pairs.sum_xy / pairs.sum_xx * pairs.mean_x)
            }
            PairStatistic::Correlation if pairs.sum_yy == 0.0 => None,
            PairStatistic::Correlation => Some(pairs.correlation()),
            // A level line fits a constant y perfectly.
            PairStatistic::Determination if pairs.sum_yy == 0.0 => Some(1.0),
            PairStatistic::Determination => Some(pairs.correlation() * pairs.correlation()),
        };
        result.map_or(Value::Null, Value::Float)
    }
}

fn per_row(delta: f64, count: f64) -> f64 {
    if count == 0.0 { 0.0 } else { delta / count }
}

/// Reads an accumulator of `width` values. The fields that it does not keep read as zero.
fn load_floats<'a, const N: usize>(width: usize, cells: impl Cells<'a>) -> [f64; N] {
    std::array::from_fn(|position| {
        if position < width {
            cells(position).float()
        } else {
            0.0
        }
    })
}

/// Writes as many of `fields` as the accumulator keeps.
fn store_floats<const N: usize>(state: &mut [Value], fields: [f64; N]) {
    for (slot, field) in state.iter_mut().zip(fields) {
        *slot = Value::Float(field);
    }
}
