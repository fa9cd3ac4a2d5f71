//! Exact decimals of up to 38 digits: Spark's `Decimal` and Flink's `DecimalData`.
//!
//! A decimal is stored as an integer, its *unscaled* value, and its type says where the point goes.
//! In DECIMAL(5, 2), which has a *precision* of five digits and a *scale* of two places, 123.45 is
//! stored as 12345.
//!
//! 38 digits fit in an `i128`, but the product of two such numbers does not. So arithmetic is done
//! exactly in 256 bits, and [`DecimalType::fit`] then rounds the result once, or reports that it
//! overflows.

use ethnum::I256;

pub const MAX_PRECISION: u8 = 38;

/// A decimal of up to this many digits fits in 64 bits, and both engines store it that way.
pub(super) const COMPACT_PRECISION_MAX: u8 = 18;

/// The places that a result keeps even if its whole digits then have too little room.
const ADJUSTED_SCALE_MIN: u8 = 6;

/// 10^0 to 10^38.
pub static POWERS_OF_TEN: [i128; MAX_PRECISION as usize + 1] = {
    let mut powers = [1; _];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = 10 * powers[exponent - 1];
        exponent += 1;
    }
    powers
};

/// DECIMAL(precision, scale).
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct DecimalType {
    /// The number of digits in all.
    pub precision: u8,
    /// How many of the digits come after the point.
    pub scale: u8,
}

impl DecimalType {
    /// The type with this precision and scale, each cut off at 38.
    pub fn bounded(precision: u8, scale: u8) -> DecimalType {
        DecimalType {
            precision: precision.min(MAX_PRECISION),
            scale: scale.min(MAX_PRECISION),
        }
    }

    /// Fits the type of a result into 38 digits by giving up places after the point, but no further
    /// than down to six. This is Spark's `DecimalType.adjustPrecisionScale`.
    pub fn adjusted(whole_digits: u8, scale: u8) -> DecimalType {
        let places_left = MAX_PRECISION.saturating_sub(whole_digits);
        let adjusted_scale = scale.min(places_left.max(ADJUSTED_SCALE_MIN));
        DecimalType::bounded(whole_digits + scale, adjusted_scale)
    }

    /// The number of digits before the point.
    pub fn whole_digits(self) -> u8 {
        self.precision - self.scale
    }

    /// The least unscaled value that has too many digits for this type.
    pub fn bound(self) -> i128 {
        POWERS_OF_TEN[usize::from(self.precision)]
    }

    /// Converts `unscaled`, which has `scale` places, to this type, rounding half up. Returns
    /// `None` if the result has too many digits.
    pub fn fit(self, unscaled: I256, scale: i32) -> Option<i128> {
        let added_places = i32::from(self.scale) - scale;
        let rescaled = match power_of_ten(added_places.unsigned_abs()) {
            _ if added_places == 0 => unscaled,
            Some(factor) if added_places > 0 => unscaled.checked_mul(factor)?,
            Some(divisor) => divide_half_up(unscaled, divisor),
            // The power is beyond 256 bits. Dividing by it leaves nothing, and only zero survives
            // being multiplied by it.
            None if added_places < 0 || unscaled == 0 => I256::ZERO,
            None => return None,
        };
        (rescaled.abs() < self.bound()).then(|| rescaled.as_i128())
    }

    /// Reads text such as `12.5`, `-.5` or `1e3` as an unscaled value of this type. Returns `None`
    /// if the text is not a number, and `Some(None)` if it is a number that does not fit.
    pub fn parse(self, text: &str) -> Option<Option<i128>> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let unscaled = parse_without_point(whole, fraction)?;
        let exponent: i16 = exponent.parse().ok()?;
        let scale = fraction.len() as i32 - i32::from(exponent);
        Some(self.fit(unscaled, scale))
    }

    /// Divides two decimals, each given as its unscaled value and its scale, and rounds the
    /// quotient to this type. Returns `None` if it does not fit. The divisor must not be zero.
    pub fn divide(self, dividend: (i128, u8), divisor: (i128, u8)) -> Option<i128> {
        let (dividend, dividend_scale) = dividend;
        let (divisor, divisor_scale) = divisor;
        // One side is multiplied by a power of ten first, so that the integer quotient has exactly
        // this type's scale and is rounded only once.
        let shift = i32::from(self.scale) + i32::from(divisor_scale) - i32::from(dividend_scale);
        let widened = |value: i128, places: i32| {
            I256::new(value).checked_mul(power_of_ten(places.max(0) as u32)?)
        };
        let quotient = divide_half_up(widened(dividend, shift)?, widened(divisor, -shift)?);
        self.fit(quotient, self.scale.into())
    }
}

/// Reads the digits before and after a point as one integer: `-12` and `50` are -1250.
#[inline(always)]
fn parse_without_point(whole: &str, fraction: &str) -> Option<I256> {
    if !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    match whole.parse::<i32>() {
        // An `i32` followed by nine digits fits in an `i64`. That covers most numbers, and needs
        // neither an allocation nor wide arithmetic.
        Ok(units) if fraction.len() <= 9 => {
            let mut magnitude = i64::from(units).abs();
            for digit in fraction.bytes() {
                magnitude = 10 * magnitude + i64::from(digit - b'0');
            }
            // The sign comes from the text, since `-0.5` has 0 units.
            let is_negative = whole.starts_with('-');
            Some(I256::from(if is_negative { -magnitude } else { magnitude }))
        }
        _ => I256::from_str_radix(&format!("{whole}{fraction}"), 10).ok(),
    }
}

/// 10^`exponent`, or `None` if that does not fit in 256 bits.
pub fn power_of_ten(exponent: u32) -> Option<I256> {
    match POWERS_OF_TEN.get(exponent as usize) {
        Some(&power) => Some(I256::new(power)),
        None => I256::new(10).checked_pow(exponent),
    }
}

/// Divides, and rounds a half away from zero, like Java's `RoundingMode.HALF_UP`.
pub fn divide_half_up(dividend: I256, divisor: I256) -> I256 {
    let quotient = dividend / divisor;
    let remainder = (dividend % divisor).abs();
    // Doubling the remainder instead could overflow.
    let is_half_or_more = remainder >= divisor.abs() - remainder;
    if is_half_or_more {
        quotient + dividend.signum() * divisor.signum()
    } else {
        quotient
    }
}

/// Writes a decimal with exactly `scale` places and no exponent, as in `-0.05`.
pub fn format(unscaled: i128, scale: u8) -> String {
    let places = usize::from(scale);
    let digits = format!("{:0>width$}", unscaled.unsigned_abs(), width = places + 1);
    let (whole, fraction) = digits.split_at(digits.len() - places);
    let sign = if unscaled < 0 { "-" } else { "" };
    let point = if scale > 0 { "." } else { "" };
    format!("{sign}{whole}{point}{fraction}")
}

/// The double that is nearest to a decimal.
pub fn to_double(unscaled: i128, scale: u8) -> f64 {
    // A division rounds only once if both of its operands are exact as doubles.
    let is_exact = unscaled.unsigned_abs() < 1 << f64::MANTISSA_DIGITS;
    if is_exact && scale <= COMPACT_PRECISION_MAX {
        let divisor = POWERS_OF_TEN[usize::from(scale)] as i64;
        return unscaled as i64 as f64 / divisor as f64;
    }
    // Parsing is slower, but always rounds only once.
    format!("{unscaled}e-{scale}")
        .parse()
        .expect("digits and an exponent are a double")
}

/// The shortest big-endian two's complement form, as Java's `BigInteger.toByteArray` returns it.
/// Both engines store and hash a wide decimal in this form.
pub fn java_bytes(unscaled: i128) -> Vec<u8> {
    let sign_bits = (unscaled ^ (unscaled >> 127)).leading_zeros() as usize;
    // One of the leading bits has to stay, to tell the sign.
    let redundant_bytes = (sign_bits - 1) / 8;
    unscaled.to_be_bytes()[redundant_bytes..].to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    const MONEY: DecimalType = DecimalType {
        precision: 4,
        scale: 2,
    };

    #[test]
    fn parsing_rounds_half_away_from_zero() {
        assert_eq!(MONEY.parse("1.005"), Some(Some(101)));
        assert_eq!(MONEY.parse("-1.005"), Some(Some(-101)));
        assert_eq!(MONEY.parse(".5"), Some(Some(50)));
        assert_eq!(MONEY.parse("1e1"), Some(Some(1000)));
    }

    #[test]
    fn parsing_tells_an_overflow_from_text_that_is_not_a_number() {
        assert_eq!(MONEY.parse("100"), Some(None));
        for text in ["1.2.3", "", "-"] {
            assert_eq!(MONEY.parse(text), None, "{text}");
        }
    }

    #[test]
    fn a_point_is_written_only_before_places_and_only_after_a_digit() {
        assert_eq!(format(-5, 2), "-0.05");
        assert_eq!(format(120, 0), "120");
    }

    #[test]
    fn bytes_keep_room_for_the_sign() {
        assert_eq!(java_bytes(0), [0]);
        assert_eq!(java_bytes(127), [127]);
        assert_eq!(java_bytes(128), [0, 128]);
        assert_eq!(java_bytes(-128), [128]);
        assert_eq!(java_bytes(-129), [255, 127]);
    }
}
