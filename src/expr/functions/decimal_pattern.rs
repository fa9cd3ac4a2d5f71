//! The patterns of Java's `DecimalFormat`, which `format_number` takes.
//!
//! A pattern is a picture of a number, with any text before and after it. A `0` is a digit that is
//! always shown, and a `#` one that is shown if needed. So `$#,##0.0#` writes 1234.5 as `$1,234.5`,
//! and 0.126 as `$0.13`. A `%` in the text around the number multiplies it by 100.

use super::digits::with_commas;
use crate::base::error::{Error, Result};

/// The characters that make up the picture of the number.
const NUMBER_CHARACTERS: [char; 4] = ['#', '0', ',', '.'];
/// Weir lacks negative patterns, quoting, per mille, currencies and exponents.
const UNSUPPORTED_CHARACTERS: [char; 5] = [';', '\'', '‰', '¤', 'E'];

/// A parsed pattern.
pub struct DecimalPattern<'a> {
    prefix: &'a str,
    suffix: &'a str,
    whole_digits_min: usize,
    /// The number of digits between commas, if there are commas.
    group: Option<usize>,
    places_min: usize,
    places_max: usize,
    /// Whether the point is shown even with no digit after it.
    ends_in_point: bool,
}

impl<'a> DecimalPattern<'a> {
    pub fn parse(source: &'a str) -> Result<DecimalPattern<'a>> {
        let source = if source.is_empty() { "#,##0" } else { source };
        let number_start = source.find(NUMBER_CHARACTERS).unwrap_or(source.len());
        let (prefix, rest) = source.split_at(number_start);
        let suffix = rest.trim_start_matches(NUMBER_CHARACTERS);
        let number = &rest[..rest.len() - suffix.len()];
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));

        let is_plain = !source.contains(UNSUPPORTED_CHARACTERS) && source.matches('%').count() <= 1;
        let has_one_number = !number.is_empty() && !suffix.contains(NUMBER_CHARACTERS);
        // The optional digits have to be the outermost ones.
        let is_whole_valid = !whole.replace(',', "").contains("0#") && !whole.ends_with(',');
        let is_fraction_valid = !fraction.contains("#0") && !fraction.contains([',', '.']);
        if !(is_plain && has_one_number && is_whole_valid && is_fraction_valid) {
            return Err(Error::unsupported(format!("the number pattern '{source}'")));
        }

        let mut pattern = DecimalPattern {
            prefix,
            suffix,
            whole_digits_min: whole.matches('0').count(),
            group: whole.rsplit_once(',').map(|(_, last)| last.len()),
            places_min: fraction.matches('0').count(),
            places_max: fraction.len(),
            ends_in_point: number.ends_with('.'),
        };
        // With a point and no zero at all, Java shows the digit next to the point anyway.
        if number.contains('.') && !number.contains('0') {
            if whole.is_empty() {
                pattern.places_min = 1;
            } else {
                pattern.whole_digits_min = 1;
            }
        }
        Ok(pattern)
    }

    /// The places to which a number has to be rounded before it is formatted. A percentage needs
    /// two more than it shows, because its point moves.
    pub fn places(&self) -> usize {
        let is_percentage = self.prefix.contains('%') || self.suffix.contains('%');
        self.places_max + if is_percentage { 2 } else { 0 }
    }

    /// Formats a number that has no sign, and exactly [`Self::places`] after its point.
    pub fn format(&self, unsigned: &str) -> String {
        let digits = unsigned.replace('.', "");
        let (whole, fraction) = digits.split_at(digits.len() - self.places_max);

        let needed_places = fraction.trim_end_matches('0').len();
        let shown_places = needed_places.max(self.places_min).min(fraction.len());
        let fraction = &fraction[..shown_places];

        // Even a pattern with only optional digits writes zero as `0`.
        let whole_digits_min = self.whole_digits_min.max(fraction.is_empty().into());
        let whole = whole.trim_start_matches('0');
        let mut whole = "0".repeat(whole_digits_min.saturating_sub(whole.len())) + whole;
        if let Some(group) = self.group {
            whole = with_commas(&whole, group);
        }

        let shows_point = !fraction.is_empty() || self.ends_in_point;
        let point = if shows_point { "." } else { "" };
        [self.prefix, &whole, point, fraction, self.suffix].concat()
    }
}
