//! Variance, correlation and their kin, in one pass.
//!
//! Sums of squares would cancel catastrophically. So the accumulator holds the count, the mean, and
//! the sums of the powers of each value's distance from the mean (Welford), which are corrected
//! whenever the mean moves (Pébay).

use super::Cells;
use crate::data::Value;

/// Whether the rows are all there is, or a sample, which has one degree of freedom less.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Of {
    Population,
    Sample,
}

/// A statistic of one column. Its accumulator is the count, the mean, and the moments from the
/// second up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variance {
    Variance(Of),
    Deviation(Of),
    Skewness,
    Kurtosis,
}

/// A statistic of two. Its accumulator is the count, both means, their co-moment and each one's
/// second moment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Covariance {
    Covariance(Of),
    Correlation,
    /// Of the line that predicts the first argument from the second.
    Slope,
    Intercept,
    Determination,
    Moment(CovariancePart),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CovariancePart {
    Both,
    First,
    Second,
}

impl Of {
    fn mean(self, sum: f64, count: f64) -> Option<f64> {
        let freedom = if self == Of::Sample {
            count - 1.0
        } else {
            count
        };
        (freedom > 0.0).then(|| sum / freedom)
    }
}

/// Parts that a statistic has no need of are not kept, and read as zero.
fn load<'a, const N: usize>(kept: usize, cells: impl Cells<'a>) -> [f64; N] {
    std::array::from_fn(|part| {
        if part < kept {
            cells(part).float()
        } else {
            0.0
        }
    })
}

fn held<const N: usize>(state: &[Value]) -> [f64; N] {
    load(state.len(), |part| state[part].cell())
}

fn store<const N: usize>(state: &mut [Value], parts: [f64; N]) {
    state
        .iter_mut()
        .zip(parts)
        .for_each(|(slot, part)| *slot = Value::Float(part));
}

pub fn add(state: &mut [Value], value: f64) {
    let [count, mean, m2, m3, m4] = held(state);
    let (count, delta) = (count + 1.0, value - mean);
    let shift = delta / count;
    let m2 = m2 + delta * (delta - shift);
    let m3 = m3 - 3.0 * shift * m2 + delta * (delta * delta - shift * shift);
    let m4 = m4 - 4.0 * shift * m3 - 6.0 * (shift * shift) * m2
        + delta * (delta * (delta * delta) - shift * (shift * shift));
    store(state, [count, mean + shift, m2, m3, m4]);
}

/// A variance as Flink rounds it. With a `change` of -1 the value is taken back out.
pub fn add_or_remove(state: &mut [Value], value: f64, change: f64) {
    let [count, mean, m2] = held(state);
    let (count, delta) = (count + change, value - mean);
    let mean = mean + change * (delta / count);
    store(
        state,
        [
            count,
            mean,
            (m2 + change * (delta * (value - mean))).max(0.0),
        ],
    );
}

pub fn merge<'a>(state: &mut [Value], other: impl Cells<'a>) {
    let ([n, mean, a2, a3, a4], [m, other_mean, b2, b3, b4]) =
        (held(state), load(state.len(), other));
    let delta = other_mean - mean;
    let step = if n + m == 0.0 { 0.0 } else { delta / (n + m) };
    let m2 = a2 + b2 + delta * step * n * m;
    let m3 = a3 + b3 + step * step * delta * n * m * (n - m) + 3.0 * step * (n * b2 - m * a2);
    let m4 = a4
        + b4
        + step * step * step * delta * n * m * (n * n - n * m + m * m)
        + 6.0 * step * step * (n * n * b2 + m * m * a2)
        + 4.0 * step * (n * b3 - m * a3);
    store(state, [n + m, mean + step * m, m2, m3, m4]);
}

pub fn add_pair(state: &mut [Value], a: f64, b: f64) {
    let [count, a_mean, b_mean, both, a2, b2] = held(state);
    let (count, a_delta, b_delta) = (count + 1.0, a - a_mean, b - b_mean);
    let (a_mean, b_mean) = (a_mean + a_delta / count, b_mean + b_delta / count);
    let (a2, b2) = (a2 + a_delta * (a - a_mean), b2 + b_delta * (b - b_mean));
    store(
        state,
        [count, a_mean, b_mean, both + a_delta * (b - b_mean), a2, b2],
    );
}

pub fn merge_pairs<'a>(state: &mut [Value], other: impl Cells<'a>) {
    let ([n, a_mean, b_mean, both, a2, b2], other): (_, [f64; 6]) =
        (held(state), load(state.len(), other));
    let (m, a_delta, b_delta) = (other[0], other[1] - a_mean, other[2] - b_mean);
    let [a_step, b_step] =
        [a_delta, b_delta].map(|delta| if n + m == 0.0 { 0.0 } else { delta / (n + m) });
    let both = both + other[3] + a_delta * b_step * n * m;
    let (a2, b2) = (
        a2 + other[4] + a_delta * a_step * n * m,
        b2 + other[5] + b_delta * b_step * n * m,
    );
    store(
        state,
        [
            n + m,
            a_mean + a_step * m,
            b_mean + b_step * m,
            both,
            a2,
            b2,
        ],
    );
}

impl Variance {
    pub fn parts(self) -> usize {
        match self {
            Variance::Variance(_) | Variance::Deviation(_) => 3,
            Variance::Skewness => 4,
            Variance::Kurtosis => 5,
        }
    }

    pub fn of(self, state: &[Value]) -> Value {
        let [count, _, m2, m3, m4] = held(state);
        let result = match self {
            Variance::Variance(of) => of.mean(m2, count),
            Variance::Deviation(of) => of.mean(m2, count).map(f64::sqrt),
            _ if m2 == 0.0 => None,
            Variance::Skewness => Some(count.sqrt() * m3 / (m2 * m2 * m2).sqrt()),
            Variance::Kurtosis => Some(count * m4 / (m2 * m2) - 3.0),
        };
        result.map_or(Value::Null, Value::Float)
    }
}

impl Covariance {
    pub fn parts(self) -> usize {
        if let Covariance::Covariance(_) = self {
            4
        } else {
            6
        }
    }

    pub fn of(self, state: &[Value]) -> Value {
        let [count, a_mean, b_mean, both, a2, b2] = held(state);
        let result = match self {
            Covariance::Covariance(of) => of.mean(both, count),
            Covariance::Moment(_) if count == 0.0 => None,
            Covariance::Moment(part) => Some([both, a2, b2][part as usize]),
            _ if b2 == 0.0 => None,
            Covariance::Correlation => (a2 != 0.0).then(|| both / (a2 * b2).sqrt()),
            Covariance::Slope => Some(both / b2),
            Covariance::Intercept => Some(a_mean - both / b2 * b_mean),
            Covariance::Determination if a2 == 0.0 => Some(1.0),
            Covariance::Determination => Some(both / (a2 * b2).sqrt()).map(|root| root * root),
        };
        result.map_or(Value::Null, Value::Float)
    }
}
