//! Adds up numbers, and says how well another number fits as their total or their average.
//!
//! A fit is never exact, because a spreadsheet saves its numbers rounded. Nor is every fit worth
//! the same: 1 and 2 make 3 in any table, while 120.50, 80.25 and 19.99 hardly make 220.74 by
//! chance. A fit of the second kind is called *telling*.

const CENT: f64 = 0.01;

/// Some numbers of one series, added up.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    sum: f64,
    count: u32,
    /// How many of the numbers are not zero.
    nonzero: u32,
    has_fractions: bool,
}

impl Tally {
    /// Adds the number in one cell, if it has one.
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

    /// Whether the numbers add up to `total`, but for rounding. A spreadsheet adds the exact values
    /// and saves them rounded, so each row may put the total off by half a cent, or by half a unit
    /// if it shows no cents.
    pub fn sums_to(self, total: f64) -> bool {
        let shows_cents = self.has_fractions || total.fract() != 0.0;
        let step = if shows_cents { CENT } else { 1.0 };
        let rounding = step * f64::from(self.count.max(2)) / 2.0;
        // Rounding excuses at most a thousandth of the total, and always one cent.
        let tolerance = rounding.min(total.abs() / 1000.0).max(CENT);
        // The extra thousandth of the tolerance is for the error of binary arithmetic.
        self.nonzero > 0 && (self.sum - total).abs() <= tolerance * 1.001
    }

    pub fn sums_several_to(self, total: f64) -> bool {
        self.has_several() && self.sums_to(total)
    }

    pub fn sums_tellingly_to(self, total: f64) -> bool {
        self.sums_to(total) && self.is_telling(total)
    }

    /// Whether the numbers come within 5% of `total`, as they do if it was typed by hand, or misses
    /// a small row.
    pub fn sums_to_roughly(self, total: f64) -> bool {
        self.has_several() && (self.sum - total).abs() <= total.abs() / 20.0
    }

    /// Whether the numbers' mean is within half a percent of `mean`. That margin is at least half a
    /// cent, and at most half a unit.
    pub fn averages_to(self, mean: f64) -> bool {
        let tolerance = (mean.abs() / 200.0).clamp(CENT / 2.0, 0.5);
        self.has_several() && (self.sum / f64::from(self.count) - mean).abs() <= tolerance
    }

    pub fn averages_tellingly_to(self, mean: f64) -> bool {
        self.averages_to(mean) && self.is_telling(mean)
    }

    /// Whether so many rows, or so many digits, would hardly add up to `total` by chance.
    pub fn is_telling(self, total: f64) -> bool {
        let cents = format!("{:.0}", total.abs() * 100.0);
        let figures = cents.trim_matches('0').len();
        self.nonzero >= 3 || (self.nonzero == 2 && figures >= 3)
    }
}
