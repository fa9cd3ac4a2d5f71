//! Sizes and counts, and how they are shown to people. Every message writes its numbers through
//! these functions, so that they look alike everywhere and depend on no locale.

use std::fmt;

/// A size in bytes. Arithmetic saturates, since Spark's estimate for a join is the product of its
/// sides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bytes(pub u64);

impl std::ops::Add for Bytes {
    type Output = Bytes;

    fn add(self, other: Bytes) -> Bytes {
        Bytes(self.0.saturating_add(other.0))
    }
}

impl std::ops::AddAssign for Bytes {
    fn add_assign(&mut self, other: Bytes) {
        *self = *self + other;
    }
}

impl std::iter::Sum for Bytes {
    fn sum<I: Iterator<Item = Bytes>>(sizes: I) -> Bytes {
        sizes.fold(Bytes(0), |total, size| total + size)
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
        let power = self.0.max(1).ilog2() / 10;
        let unit_bytes = 1_u64 << (10 * power);
        let amount = format!("{:.1}", self.0 as f64 / unit_bytes as f64);
        let unit = UNITS[power as usize];
        write!(formatter, "{} {unit}", amount.trim_end_matches(".0"))
    }
}

/// Writes `1234567` as "1,234,567".
pub fn thousands(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}

/// Writes a count and its noun, as in "1 row" or "2,000 rows".
pub fn counted(number: u64, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", thousands(number))
}

/// Writes a rate or a cost with about three significant digits.
pub fn figure(number: f64) -> String {
    match number {
        ..9.995 => format!("{}", libm::round(number * 100.0) / 100.0),
        ..99.95 => format!("{}", libm::round(number * 10.0) / 10.0),
        _ => thousands(libm::round(number) as u64),
    }
}

/// Writes the time that something takes, in milliseconds.
pub fn cost(seconds: f64) -> String {
    format!("{} ms", figure(seconds * 1000.0))
}

pub fn percent(share: f64) -> String {
    format!("{}%", thousands(libm::round(share * 100.0) as u64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_and_counts_read_naturally() {
        let sizes = [0, 1023, 1024, 72_000, 10 << 20].map(|size| Bytes(size).to_string());
        assert_eq!(sizes, ["0 B", "1023 B", "1 KiB", "70.3 KiB", "10 MiB"]);
        assert_eq!(counted(1, "row"), "1 row");
        assert_eq!(counted(1_002_003, "row"), "1,002,003 rows");
    }
}
