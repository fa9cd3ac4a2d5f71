//! The patterns of Java's `DecimalFormat`, such as `$#,##0.00`: `0` is a digit, and `#` one that is
//! shown if needed.

use crate::base::error::{Error, Result};

pub struct DecimalPattern<'a> {
    prefix: &'a str,
    suffix: &'a str,
    least_whole_digits: usize,
    /// The digits between commas.
    group: Option<usize>,
    least_places: usize,
    most_places: usize,
    ends_in_point: bool,
}

impl<'a> DecimalPattern<'a> {
    pub fn read(source: &'a str) -> Result<DecimalPattern<'a>> {
        let source = if source.is_empty() { "#,##0" } else { source };
        let is_of_number = |next: char| "#0,.".contains(next);
        let (prefix, rest) = source.split_at(source.find(is_of_number).unwrap_or(source.len()));
        let (number, suffix) =
            rest.split_at(rest.find(|next| !is_of_number(next)).unwrap_or(rest.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let is_plain =
            !source.contains([';', '\'', '‰', '¤', 'E']) && source.matches('%').count() <= 1;
        let is_in_order = !whole.replace(',', "").contains("0#")
            && !whole.ends_with(',')
            && !fraction.contains("#0");
        if !is_plain
            || !is_in_order
            || number.is_empty()
            || suffix.contains(is_of_number)
            || fraction.contains([',', '.'])
        {
            return Err(Error::unsupported(format!("the number pattern '{source}'")));
        }
        // With a point and no zero at all, Java shows the digit next to the point anyway.
        let implied_zero = number.contains('.') && !number.contains('0');
        Ok(DecimalPattern {
            prefix,
            suffix,
            least_whole_digits: whole.matches('0').count()
                + usize::from(implied_zero && !whole.is_empty()),
            group: whole.rsplit_once(',').map(|(_, last)| last.len()),
            least_places: fraction.matches('0').count()
                + usize::from(implied_zero && whole.is_empty()),
            most_places: fraction.len(),
            ends_in_point: number.ends_with('.'),
        })
    }

    /// How far a `%` moves the point.
    fn shift(&self) -> usize {
        if self.prefix.contains('%') || self.suffix.contains('%') {
            2
        } else {
            0
        }
    }

    /// The places to which a number has to be rounded before it is formatted.
    pub fn places(&self) -> usize {
        self.most_places + self.shift()
    }

    /// `size` has exactly [`Self::places`] after its point.
    pub fn format(&self, negative: bool, size: &str) -> String {
        let digits = size.replace('.', "");
        let (whole, fraction) = digits.split_at(digits.len() - self.most_places);
        let fraction = &fraction[..fraction
            .trim_end_matches('0')
            .len()
            .max(self.least_places.min(fraction.len()))];
        let whole = whole.trim_start_matches('0');
        let least = self.least_whole_digits.max(fraction.is_empty().into());
        let whole = "0".repeat(least.saturating_sub(whole.len())) + whole;
        let whole = self
            .group
            .map_or(whole.clone(), |group| with_commas(&whole, group));
        let point = if fraction.is_empty() && !self.ends_in_point {
            ""
        } else {
            "."
        };
        [
            if negative { "-" } else { "" },
            self.prefix,
            &whole,
            point,
            fraction,
            self.suffix,
        ]
        .concat()
    }
}

/// Sets apart every `group` digits before the point.
pub fn with_commas(size: &str, group: usize) -> String {
    let (whole, fraction) = size.split_at(size.find('.').unwrap_or(size.len()));
    let groups: Vec<_> = whole
        .as_bytes()
        .rchunks(group)
        .rev()
        .map(String::from_utf8_lossy)
        .collect();
    groups.join(",") + fraction
}
