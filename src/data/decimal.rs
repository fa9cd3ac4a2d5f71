//! Exact decimals of up to 38 digits, stored as unscaled `i128` and worked on in 256 bits.

use ethnum::I256;

pub const MAX_PRECISION: u8 = 38;

pub static POWERS_OF_TEN: [i128; MAX_PRECISION as usize + 1] = {
    let (mut powers, mut exponent) = ([1; _], 1);
    while exponent < powers.len() {
        powers[exponent] = 10 * powers[exponent - 1];
        exponent += 1;
    }
    powers
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct DecimalType {
    pub precision: u8,
    pub scale: u8,
}

impl DecimalType {
    /// Cuts both numbers off at 38.
    pub fn bounded(precision: u8, scale: u8) -> DecimalType {
        DecimalType {
            precision: precision.min(MAX_PRECISION),
            scale: scale.min(MAX_PRECISION),
        }
    }

    /// Fits the type of a result into 38 digits by giving up places after the point, but keeps six
    /// of them.
    pub fn adjusted(whole_digits: u8, scale: u8) -> DecimalType {
        let room = MAX_PRECISION.saturating_sub(whole_digits);
        DecimalType::bounded(whole_digits + scale, scale.min(room.max(6)))
    }

    pub fn whole_digits(self) -> u8 {
        self.precision - self.scale
    }

    /// The least unscaled value that has too many digits.
    pub fn bound(self) -> i128 {
        POWERS_OF_TEN[usize::from(self.precision)]
    }

    /// Brings `unscaled`, which has `scale` places, to this type. `None` if it has too many digits.
    pub fn fit(self, unscaled: I256, scale: i32) -> Option<i128> {
        let shift = i32::from(self.scale) - scale;
        let rescaled = match power_of_ten(shift.unsigned_abs()) {
            _ if shift == 0 => unscaled,
            Some(factor) if shift > 0 => unscaled.checked_mul(factor)?,
            Some(divisor) => divide_half_up(unscaled, divisor),
            None if shift < 0 || unscaled == 0 => I256::ZERO,
            None => return None,
        };
        (rescaled.abs() < self.bound()).then(|| rescaled.as_i128())
    }

    /// Reads `12.5`, `-.5` or `1e3`: the outer `None` if it is no number, the inner if it does not
    /// fit.
    pub fn parse(self, text: &str) -> Option<Option<i128>> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        if !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let unscaled = match whole.parse::<i32>() {
            Ok(units) if fraction.len() <= 9 => {
                let size = fraction
                    .bytes()
                    .fold(i64::from(units).abs(), |size, digit| {
                        10 * size + i64::from(digit - b'0')
                    });
                I256::from(if whole.starts_with('-') { -size } else { size })
            }
            _ => I256::from_str_radix(&format!("{whole}{fraction}"), 10).ok()?,
        };
        Some(self.fit(
            unscaled,
            fraction.len() as i32 - i32::from(exponent.parse::<i16>().ok()?),
        ))
    }

    /// `dividend / divisor` in this type, each given with its scale. The divisor is not zero.
    pub fn divide(self, dividend: (i128, u8), divisor: (i128, u8)) -> Option<i128> {
        let shift = i32::from(self.scale) + i32::from(divisor.1) - i32::from(dividend.1);
        let widened = |value: i128, places: i32| {
            I256::new(value).checked_mul(power_of_ten(places.max(0) as u32)?)
        };
        self.fit(
            divide_half_up(widened(dividend.0, shift)?, widened(divisor.0, -shift)?),
            self.scale.into(),
        )
    }
}

pub fn power_of_ten(exponent: u32) -> Option<I256> {
    POWERS_OF_TEN
        .get(exponent as usize)
        .copied()
        .map(I256::new)
        .or_else(|| I256::new(10).checked_pow(exponent))
}

/// Divides, rounding a half away from zero.
pub fn divide_half_up(dividend: I256, divisor: I256) -> I256 {
    let (quotient, remainder) = (dividend / divisor, (dividend % divisor).abs());
    if remainder >= divisor.abs() - remainder {
        quotient + dividend.signum() * divisor.signum()
    } else {
        quotient
    }
}

pub fn format(unscaled: i128, scale: u8) -> String {
    let digits = format!("{:0>1$}", unscaled.unsigned_abs(), usize::from(scale) + 1);
    let (whole, fraction) = digits.split_at(digits.len() - usize::from(scale));
    format!(
        "{}{whole}{}{fraction}",
        if unscaled < 0 { "-" } else { "" },
        if scale > 0 { "." } else { "" }
    )
}

/// The nearest double. A division rounds once only if both of its operands are exact; going through
/// text always does.
pub fn to_double(unscaled: i128, scale: u8) -> f64 {
    if unscaled.unsigned_abs() < 1 << f64::MANTISSA_DIGITS && scale <= 18 {
        return unscaled as i64 as f64 / POWERS_OF_TEN[usize::from(scale)] as i64 as f64;
    }
    format!("{unscaled}e-{scale}")
        .parse()
        .expect("digits and an exponent are a double")
}

/// The shortest big-endian two's complement form, as Java's `BigInteger.toByteArray` gives it.
pub fn java_bytes(unscaled: i128) -> Vec<u8> {
    let sign_bits = (unscaled ^ (unscaled >> 127)).leading_zeros();
    unscaled.to_be_bytes()[(sign_bits as usize - 1) / 8..].to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_rounds_half_up_and_reports_overflow() {
        let money = DecimalType {
            precision: 4,
            scale: 2,
        };
        let parsed =
            ["1.005", "-1.005", ".5", "1e1", "100", "1.2.3", "", "-"].map(|text| money.parse(text));
        let expected = [
            Some(Some(101)),
            Some(Some(-101)),
            Some(Some(50)),
            Some(Some(1000)),
            Some(None),
        ];
        assert_eq!(
            (&parsed[..5], &parsed[5..]),
            (&expected[..], &[None; 3][..])
        );
        assert_eq!([format(-5, 2), format(120, 0)], ["-0.05", "120"]);
    }

    #[test]
    fn bytes_keep_room_for_the_sign() {
        assert_eq!(
            [0, 127, 128, -128, -129].map(java_bytes),
            [&[0][..], &[127], &[0, 128], &[128], &[255, 127]]
        );
    }
}
