//! How one result differs from another.

use super::{Run, TextRow, World};
use crate::base::sorting::Sorting;

/// Larger results are not compared, since printing them would hold up a frame.
pub const ROWS_MAX: u64 = 20_000;

pub struct Difference {
    pub rows: u64,
    /// The rows that only the one has, or has more often, and only the other. Each comes once for
    /// each such copy.
    pub extra: Vec<TextRow>,
    pub missing: Vec<TextRow>,
    /// The sum of the last column as a share of the other's, if it holds numbers.
    pub total: Option<f64>,
}

impl Run {
    /// `None` if either has failed or is long.
    pub fn difference_from(&self, other: &Run) -> Option<Difference> {
        if [self, other]
            .iter()
            .any(|run| run.failure.is_some() || run.rows_shown() > ROWS_MAX)
        {
            return None;
        }
        let ((rows, own), (_, expected)) =
            (self.result(0..usize::MAX), other.result(0..usize::MAX));
        let sum = |rows: &[TextRow]| {
            rows.iter()
                .filter_map(|row| row.last()?.as_ref())
                .map(|cell| cell.parse::<f64>().ok())
                .sum::<Option<f64>>()
        };
        let total = sum(&own)
            .zip(sum(&expected))
            .map(|(own, expected)| own / expected)
            .filter(|share| share.is_finite() && *share >= 0.0);
        let mut signed: Vec<(TextRow, i64)> = own
            .into_iter()
            .map(|row| (row, 1))
            .chain(expected.into_iter().map(|row| (row, -1)))
            .collect();
        signed.order();
        let surplus = |same: &[(TextRow, i64)]| same.iter().map(|(_, sign)| sign).sum::<i64>();
        let with = |sign: i64| {
            signed
                .chunk_by(|a, b| a.0 == b.0)
                .flat_map(|same| (0..surplus(same) * sign).map(|_| same[0].0.clone()))
                .collect()
        };
        Some(Difference {
            rows,
            extra: with(1),
            missing: with(-1),
            total,
        })
    }

    /// The run that gives the exact answer to a stream that may shed rows. One that has shed none
    /// is its own.
    pub fn exact_twin(&self) -> Option<Run> {
        let World::Stream(job) = &self.world else {
            return None;
        };
        let is_wanted = !job.controls.droppers.is_empty()
            && job.deployment.offsets().iter().sum::<u64>() <= ROWS_MAX;
        let has_shed = job
            .controls
            .droppers
            .iter()
            .any(|dropper| dropper.dropped > 0);
        let twin = || {
            if has_shed {
                Box::new(job.without_shedding())
            } else {
                job.clone()
            }
        };
        is_wanted.then(|| Run {
            world: World::Stream(twin()),
            failure: None,
        })
    }
}
