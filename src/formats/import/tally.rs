//! Adds up numbers, and says how well another number fits as their total or their average.

/// Some numbers of one series, added up.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    sum: f64,
    count: u32,
    nonzero: u32,
    has_fractions: bool,
}

impl Tally {
    pub fn add(&mut self, number: Option<f64>) {
        let Some(number) = number else { return };
        self.sum += number;
        self.count += 1;
        self.nonzero += u32::from(number != 0.0);
        self.has_fractions |= number.fract() != 0.0;
    }

    pub fn merge(&mut self, other: Tally) {
        self.sum += other.sum;
        self.count += other.count;
        self.nonzero += other.nonzero;
        self.has_fractions |= other.has_fractions;
    }

    pub fn is_empty(self) -> bool {
        self.count == 0
    }

    /// Whether more than one number counts, so that the sum is not just a value that occurs twice.
    pub fn has_several(self) -> bool {
        self.nonzero > 1
    }

    /// Whether there are numbers, and all of them are zero.
    pub fn is_zeros(self) -> bool {
        self.count > 0 && self.nonzero == 0
    }

    /// A spreadsheet adds the exact values and saves them rounded, so each row may put the total
    /// off by half a cent, or by half a unit if it shows no cents.
    pub fn sums_to(self, total: f64) -> bool {
        let step = if self.has_fractions || total.fract() != 0.0 {
            0.01
        } else {
            1.0
        };
        let rounding = step * f64::from(self.count.max(2)) / 2.0;
        let tolerance = rounding.min(total.abs() / 1000.0).max(0.01);
        self.nonzero > 0 && (self.sum - total).abs() <= tolerance * 1.001
    }

    /// As a total does that was typed by hand, or that misses a small row.
    pub fn sums_to_roughly(self, total: f64) -> bool {
        self.nonzero > 1 && (self.sum - total).abs() <= total.abs() / 20.0
    }

    pub fn averages_to(self, mean: f64) -> bool {
        self.nonzero > 1
            && (self.sum / f64::from(self.count) - mean).abs()
                <= (mean.abs() / 200.0).clamp(0.005, 0.5)
    }

    /// Whether so many rows, or so many digits, would hardly add up to `total` by chance.
    pub fn is_telling(self, total: f64) -> bool {
        let figures = format!("{:.0}", total.abs() * 100.0)
            .trim_matches('0')
            .len();
        self.nonzero >= 3 || (self.nonzero == 2 && figures >= 3)
    }
}
