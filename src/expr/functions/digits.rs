//! Numbers as decimal digits, which rounding and formatting both work on.
//!
//! The double written `2.675` is really 2.67499999999999982..., so rounding its binary value to two
//! places makes 2.67. Spark and Flink both answer 2.68, because they round the digits that the
//! double *prints* as. So every kind of number is first turned into a [`ScaledDigits`].

use ethnum::I256;

use crate::data::decimal::{DecimalType, divide_half_up, power_of_ten};
use crate::data::{DataType, java_float};

/// Which way a number goes when digits are dropped.
#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    /// To the nearest, and a half away from zero.
    HalfUp,
    /// To the nearest, and a half to the even neighbour.
    HalfEven,
    Ceiling,
    Floor,
    TowardZero,
}

/// The number `digits / 10^scale`, with at most 39 digits. A negative scale stands for zeros before
/// the point.
#[derive(Clone, Copy)]
pub struct ScaledDigits {
    pub digits: i128,
    pub scale: i64,
}

impl ScaledDigits {
    pub fn new(digits: i128, scale: u8) -> ScaledDigits {
        ScaledDigits {
            digits,
            scale: scale.into(),
        }
    }

    /// The digits that a finite FLOAT or DOUBLE prints as in Java.
    pub fn printed(value: f64, data_type: DataType) -> ScaledDigits {
        let parse = |digits: &str| -> i128 {
            digits
                .parse()
                .expect("a float prints about 20 digits at most")
        };
        let printed = java_float::to_string(value, data_type);
        let (mantissa, exponent) = printed.split_once('E').unwrap_or((&printed, "0"));
        let mantissa = mantissa.trim_end_matches('0');
        let places = mantissa
            .split_once('.')
            .map_or(0, |(_, fraction)| fraction.len());
        ScaledDigits {
            digits: parse(&mantissa.replace('.', "")),
            scale: places as i64 - parse(exponent) as i64,
        }
    }

    /// The number with at most `places` after the point. With -2 places it is rounded to hundreds.
    pub fn rounded(self, places: i64, rounding: Rounding) -> ScaledDigits {
        // Dropping 40 digits leaves none, so dropping more comes to the same.
        let dropped = (self.scale - places).clamp(0, 40) as u32;
        let step = power_of_ten(dropped).expect("41 digits fit 256 bits");
        let digits = I256::new(self.digits);
        let truncated = digits / step;
        let is_half = (digits % step).abs() * 2 == step;
        let rounded = match rounding {
            Rounding::Ceiling => -(-digits).div_euclid(step),
            Rounding::Floor => digits.div_euclid(step),
            Rounding::TowardZero => truncated,
            Rounding::HalfEven if is_half && truncated % 2 == 0 => truncated,
            Rounding::HalfUp | Rounding::HalfEven => divide_half_up(digits, step),
        };
        ScaledDigits {
            digits: rounded.as_i128(),
            scale: self.scale.min(places),
        }
    }

    /// The number as text without its sign, with exactly `places` after the point.
    pub fn unsigned_text(self, places: i64, rounding: Rounding) -> String {
        let unsigned = ScaledDigits {
            digits: self.digits.abs(),
            ..self
        };
        let rounded = unsigned.rounded(places, rounding);
        let trailing_zeros = "0".repeat((places - rounded.scale) as usize);
        let digits = format!("{}{trailing_zeros}", rounded.digits);

        // At least one digit stands before the point.
        let places = places as usize;
        let mut text = "0".repeat((places + 1).saturating_sub(digits.len())) + &digits;
        if places > 0 {
            text.insert(text.len() - places, '.');
        }
        text
    }
}

/// Puts a comma between every `group` digits before the point of a number that has no sign.
pub fn with_commas(unsigned: &str, group: usize) -> String {
    let (whole, fraction) = unsigned.split_at(unsigned.find('.').unwrap_or(unsigned.len()));
    let groups = whole.as_bytes().rchunks(group).rev();
    let groups: Vec<_> = groups.map(String::from_utf8_lossy).collect();
    groups.join(",") + fraction
}

/// The decimal type that Spark casts a value to, for a function that wants any decimal.
pub fn spark_decimal_type(data_type: DataType) -> DecimalType {
    let decimal = |precision, scale| DecimalType { precision, scale };
    match data_type {
        DataType::BigInt => decimal(20, 0),
        DataType::Float => decimal(14, 7),
        DataType::Double => decimal(30, 15),
        _ => data_type.as_decimal().unwrap_or(decimal(38, 18)),
    }
}
