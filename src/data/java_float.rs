//! The digits that Java 17 prints for a FLOAT or a DOUBLE, which both engines also use to make a
//! decimal of one.
//!
//! The method is Steele and White's (1990). The number is held as an exact fraction, and so is its
//! *margin*: half the gap to the next floating-point number. Digits are produced by long division,
//! until what remains is within the margin, so that no other floating-point number is nearer to the
//! digits.
//!
//! Rust, and Java from version 19 on, print the shortest such digits. Java 17 sometimes prints
//! more, as in `1.9999999999999998E23` for `2E23`. Each of the causes is pointed out below.

use std::cmp::Ordering;

use num_bigint::BigUint;

use super::DataType;

/// Java prints a number without an exponent if its first digit stands at one of these powers of
/// ten.
const PLAIN_EXPONENTS: std::ops::Range<i32> = -3..7;

/// Java's `Float.toString` or `Double.toString`.
pub fn to_string(value: f64, data_type: DataType) -> String {
    let sign = if value.is_sign_negative() { "-" } else { "" };
    if value.is_nan() {
        "NaN".into()
    } else if value.is_infinite() {
        format!("{sign}Infinity")
    } else if value == 0.0 {
        format!("{sign}0.0")
    } else {
        let binary = BinaryFloat::of(value.abs(), data_type);
        let decimal = binary
            .as_whole_number()
            .unwrap_or_else(|| binary.by_long_division());
        format!("{sign}{}", decimal.text())
    }
}

/// A positive floating-point number, as `odd * 2^scale`.
#[derive(Clone, Copy)]
struct BinaryFloat {
    odd: u64,
    scale: i32,
    /// How many significant bits its type has at this size. A subnormal number has fewer than
    /// usual.
    precision: i32,
}

/// The digits of a positive number, as ASCII. The first digit stands at the power of ten
/// `exponent`.
struct DecimalDigits {
    digits: Vec<u8>,
    exponent: i32,
}

impl BinaryFloat {
    /// Takes apart a positive, finite FLOAT or DOUBLE.
    fn of(value: f64, data_type: DataType) -> BinaryFloat {
        const DOUBLE_BITS: i32 = f64::MANTISSA_DIGITS as i32;

        let (fraction, exponent) = libm::frexp(value);
        let mantissa = libm::ldexp(fraction, DOUBLE_BITS) as u64;
        // The type's least positive number is 2 to the power of `least_scale`.
        let (full_precision, least_scale) = match data_type {
            DataType::Float => (f32::MANTISSA_DIGITS as i32, -149),
            _ => (DOUBLE_BITS, -1074),
        };
        BinaryFloat {
            odd: mantissa >> mantissa.trailing_zeros(),
            scale: exponent - DOUBLE_BITS + mantissa.trailing_zeros() as i32,
            precision: (exponent - least_scale).min(full_precision),
        }
    }

    /// The power of two at which the highest bit stands.
    fn exponent(self) -> i32 {
        self.scale + self.odd.ilog2() as i32
    }

    /// Java prints a whole number that fits a long in full, and rounds off only the digits far
    /// below its precision.
    fn as_whole_number(self) -> Option<DecimalDigits> {
        if self.scale < 0 || self.exponent() > 62 {
            return None;
        }
        let missing_bits = (self.exponent() - self.precision - 1).max(0);
        let step = 10_u64.pow((1_u64 << missing_bits).ilog10());
        let whole = self.odd << self.scale;
        let rounded = (whole + step / 2) / step * step;
        let text = rounded.to_string();
        Some(DecimalDigits {
            digits: text.trim_end_matches('0').into(),
            exponent: text.len() as i32 - 1,
        })
    }

    /// Estimates the power of ten of the first digit, and may be one too high. The mantissa's
    /// logarithm is approximated by the tangent at 1.5.
    fn estimate_decimal_exponent(self) -> i32 {
        let mantissa = libm::ldexp(self.odd as f64, -(self.odd.ilog2() as i32));
        let logarithm = (mantissa - 1.5) * 0.289_529_654 + 0.176_091_259;
        #[expect(
            clippy::approx_constant,
            reason = "these are the digits that Java uses"
        )]
        let estimate = logarithm + f64::from(self.exponent()) * 0.301_029_995_663_981;
        estimate.floor() as i32
    }

    /// Produces the digits in a machine word where Java does, and otherwise with big integers.
    fn by_long_division(self) -> DecimalDigits {
        let exponent = self.estimate_decimal_exponent();
        let fraction = ScaledFraction::new(self, exponent);
        match fraction.word_bits() {
            Some(bits) => DecimalDigits::divide(WordDivision::new(fraction, bits), exponent),
            None => DecimalDigits::divide(BigDivision::new(fraction), exponent),
        }
    }
}

/// The number `2^twos * 5^fives`. Powers of two and of ten both have this form.
#[derive(Clone, Copy)]
struct PowerProduct {
    twos: u32,
    fives: u32,
}

impl PowerProduct {
    fn as_word(self) -> i64 {
        5_i64.wrapping_pow(self.fives).wrapping_shl(self.twos)
    }

    fn as_big(self) -> BigUint {
        BigUint::from(5_u8).pow(self.fives) << self.twos
    }

    /// About how many bits a number gains when it is multiplied by this one.
    fn bits(self) -> u32 {
        let of_fives = 5_i64
            .checked_pow(self.fives)
            .map_or(3 * self.fives, |power| 64 - (power - 1).leading_zeros());
        self.twos + of_fives
    }
}

/// A number divided by a power of ten, as `odd * numerator / denominator`, with the margin
/// `margin / denominator`.
#[derive(Clone, Copy)]
struct ScaledFraction {
    odd: u64,
    numerator: PowerProduct,
    denominator: PowerProduct,
    margin: PowerProduct,
}

impl ScaledFraction {
    fn new(number: BinaryFloat, decimal_exponent: i32) -> ScaledFraction {
        // Below a power of two the gap is half as wide. Java takes that narrower margin on both
        // sides.
        let margin_scale = number.exponent() - number.precision - i32::from(number.odd == 1);
        // All three are scaled so that the smallest power of two among them is 1.
        let least = margin_scale.min(decimal_exponent);
        let fives = (-decimal_exponent).max(0) as u32;
        ScaledFraction {
            odd: number.odd,
            numerator: PowerProduct {
                twos: (number.scale - least) as u32,
                fives,
            },
            denominator: PowerProduct {
                twos: (decimal_exponent - least) as u32,
                fives: decimal_exponent.max(0) as u32,
            },
            margin: PowerProduct {
                twos: (margin_scale - least) as u32,
                fives,
            },
        }
    }

    /// The width of the machine word in which Java divides, if one is wide enough.
    fn word_bits(self) -> Option<u32> {
        let ten_denominators = PowerProduct {
            twos: self.denominator.twos + 1,
            fives: self.denominator.fives + 1,
        };
        let needed = ten_denominators
            .bits()
            .max(self.odd.ilog2() + 1 + self.numerator.bits());
        [32, 64].into_iter().find(|bits| needed < *bits)
    }
}

/// One digit of a long division.
struct DivisionStep {
    digit: u8,
    /// Whether the digits so far are within the margin of the number.
    may_round_down: bool,
    /// Whether the digits are within the margin once the last of them is raised by one.
    may_round_up: bool,
}

/// A long division that produces one decimal digit at each step.
trait Division {
    fn step(&mut self) -> DivisionStep;

    /// Compares what remains with half a unit of the last digit.
    fn remainder_against_half(&self) -> Ordering;
}

/// Division in a Java int or long. Its overflows show in the digits, so they are reproduced.
struct WordDivision {
    remainder: i64,
    denominator: i64,
    margin: i64,
    /// INT or BIGINT, for the width at which the arithmetic wraps around.
    word: DataType,
}

impl WordDivision {
    fn new(fraction: ScaledFraction, bits: u32) -> WordDivision {
        WordDivision {
            remainder: fraction.odd as i64 * fraction.numerator.as_word(),
            denominator: fraction.denominator.as_word(),
            margin: fraction.margin.as_word(),
            word: if bits == 32 {
                DataType::Int
            } else {
                DataType::BigInt
            },
        }
    }
}

impl Division for WordDivision {
    fn step(&mut self) -> DivisionStep {
        let digit = (self.remainder / self.denominator) as u8;
        self.remainder = self.remainder % self.denominator * 10;
        self.margin = self.word.wrap(self.margin.wrapping_mul(10));
        let has_overflowed = self.margin <= 0;
        let upper_end = self.word.wrap(self.remainder.wrapping_add(self.margin));
        DivisionStep {
            digit,
            may_round_down: has_overflowed || self.remainder < self.margin,
            may_round_up: has_overflowed || upper_end > 10 * self.denominator,
        }
    }

    fn remainder_against_half(&self) -> Ordering {
        self.remainder.cmp(&(5 * self.denominator))
    }
}

/// Exact division, for fractions that do not fit in a machine word.
struct BigDivision {
    remainder: BigUint,
    denominator: BigUint,
    margin: BigUint,
}

impl BigDivision {
    fn new(fraction: ScaledFraction) -> BigDivision {
        BigDivision {
            remainder: fraction.numerator.as_big() * fraction.odd,
            denominator: fraction.denominator.as_big(),
            margin: fraction.margin.as_big(),
        }
    }
}

impl Division for BigDivision {
    fn step(&mut self) -> DivisionStep {
        let mut digit = 0;
        while self.remainder >= self.denominator {
            self.remainder -= &self.denominator;
            digit += 1;
        }
        let may_round_down = self.remainder < self.margin;
        let may_round_up = &self.remainder + &self.margin >= self.denominator;
        self.remainder *= 10_u8;
        self.margin *= 10_u8;
        DivisionStep {
            digit,
            may_round_down,
            may_round_up,
        }
    }

    fn remainder_against_half(&self) -> Ordering {
        self.remainder.cmp(&(&self.denominator * 5_u8))
    }
}

impl DecimalDigits {
    /// Takes digits from `division` until they identify the number, and then rounds the last one.
    fn divide(mut division: impl Division, exponent: i32) -> DecimalDigits {
        let mut decimal = DecimalDigits {
            digits: Vec::new(),
            exponent,
        };
        let mut step = division.step();
        if step.digit == 0 && !step.may_round_up {
            // The estimate of the exponent was one too high.
            decimal.exponent -= 1;
        } else {
            decimal.digits.push(b'0' + step.digit);
        }
        // A number that is printed with an exponent gets at least one more step.
        let mut needs_another_digit = decimal.exponent < -3 || decimal.exponent >= 8;
        while needs_another_digit || !(step.may_round_down || step.may_round_up) {
            step = division.step();
            decimal.digits.push(b'0' + step.digit);
            needs_another_digit = false;
        }
        // If the last digit may go either way, it goes to the nearer side, and a tie to the even
        // digit.
        let is_nearer_above = match division.remainder_against_half() {
            Ordering::Equal => step.digit % 2 == 1,
            order => order.is_gt(),
        };
        if step.may_round_up && (is_nearer_above || !step.may_round_down) {
            decimal.round_up();
        }
        decimal
    }

    /// Adds one to the last digit, and carries.
    fn round_up(&mut self) {
        for digit in self.digits.iter_mut().rev() {
            if *digit < b'9' {
                *digit += 1;
                return;
            }
            *digit = b'0';
        }
        self.digits[0] = b'1';
        self.exponent += 1;
    }

    /// Places the point, with at least one digit on each side of it.
    fn text(&self) -> String {
        let digits = str::from_utf8(&self.digits).expect("digits are ASCII");
        let with_point_after = |whole_digits: usize| {
            let padded = format!("{digits:0<width$}", width = whole_digits + 1);
            format!("{}.{}", &padded[..whole_digits], &padded[whole_digits..])
        };
        match self.exponent {
            exponent if !PLAIN_EXPONENTS.contains(&exponent) => {
                format!("{}E{exponent}", with_point_after(1))
            }
            exponent @ 0.. => with_point_after(exponent as usize + 1),
            exponent => format!("0.{}{digits}", "0".repeat((-exponent - 1) as usize)),
        }
    }
}

#[cfg(test)]
mod tests {
    use rand_core::{RngCore, SeedableRng};

    use super::*;

    #[test]
    fn the_digits_are_those_of_java_17() {
        for printed in [
            "1.9999999999999998E23",
            "2.82879384806159008E17",
            "4.9E-324",
            "0.002",
            "0.30000000000000004",
        ] {
            assert_eq!(
                to_string(printed.parse().unwrap(), DataType::Double),
                printed
            );
        }
        for printed in [
            "1.23456792E8",
            "4.5678899E15",
            "1.4E-45",
            "3.4028235E38",
            "-100.0",
        ] {
            assert_eq!(
                to_string(printed.parse::<f32>().unwrap().into(), DataType::Float),
                printed
            );
        }
    }

    #[test]
    fn the_digits_read_back_as_the_same_number() {
        let mut random = rand_pcg::Pcg32::seed_from_u64(17);
        for _ in 0..2000 {
            let double = f64::from_bits(random.next_u64());
            assert!(
                double.is_nan() || to_string(double, DataType::Double).parse() == Ok(double),
                "{double:e}"
            );
            let float = f32::from_bits(random.next_u32());
            assert!(
                float.is_nan() || to_string(float.into(), DataType::Float).parse() == Ok(float),
                "{float:e}"
            );
        }
    }
}
