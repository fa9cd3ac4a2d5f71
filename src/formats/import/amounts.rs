//! Numbers with a currency or a percent sign, as a spreadsheet writes a formatted cell:
//! `$1,200.50`, `(5,00 €)` or `12%`. The unit is split off and kept, so that a column can be
//! checked for a mix.

use super::choices::DecimalMark;
use super::numbers;

/// The units that may touch their number. Of two that end alike, the longer comes first.
const SYMBOLS: [&str; 27] = [
    "%", "US$", "AU$", "CA$", "NZ$", "HK$", "MX$", "A$", "C$", "R$", "S$", "$", "€", "£", "¥",
    "￥", "₹", "₩", "₽", "₺", "₪", "₫", "₴", "₦", "₱", "฿", "円",
];
/// The units that need a space, since `CAD100` is more likely the number of a part.
const WORDS: [&str; 32] = [
    "USD", "EUR", "GBP", "JPY", "CNY", "INR", "CHF", "CAD", "AUD", "NZD", "SEK", "NOK", "DKK",
    "PLN", "CZK", "HUF", "RON", "BRL", "MXN", "ZAR", "SGD", "HKD", "KRW", "TRY", "RUB", "AED",
    "kr.", "kr", "zł", "Kč", "Ft", "lei",
];
/// The currencies whose prices are never written with three decimals after a comma, so that
/// `$1,200` is over a thousand.
const GROUPED_BY_COMMAS: [&str; 8] = ["$", "US$", "£", "¥", "￥", "円", "₹", "₩"];

/// A currency or the percent sign, as the file spells it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AmountUnit(&'static str);

impl AmountUnit {
    pub const PERCENT: AmountUnit = AmountUnit("%");

    pub fn named(text: &str) -> Option<AmountUnit> {
        SYMBOLS
            .into_iter()
            .chain(WORDS)
            .find(|unit| *unit == text)
            .map(AmountUnit)
    }

    pub fn name(self) -> &'static str {
        self.0
    }

    pub fn is_grouped_by_commas(self) -> bool {
        GROUPED_BY_COMMAS.contains(&self.0)
    }
}

/// A number, with its unit if it has one.
#[derive(Clone, Debug, PartialEq)]
pub struct Amount {
    /// The number as [`numbers::plain`] writes it. For `10%` it is 10.
    pub number: String,
    pub unit: Option<AmountUnit>,
}

/// Reads a number with or without a unit. Its sign may stand outside the unit or inside: `-$5`,
/// `$(5)`.
pub fn parse(text: &str, mark: DecimalMark) -> Option<Amount> {
    if let Some(number) = numbers::plain(text, mark) {
        return Some(Amount { number, unit: None });
    }
    let mut outer_sign = "";
    let (unit, digits) = match split_unit(text) {
        Some(parts) => parts,
        None => {
            let (sign, unsigned) = numbers::split_sign(text);
            outer_sign = sign;
            split_unit(unsigned.trim())?
        }
    };
    // The accounting format writes zero as a dash.
    let number = if digits == "-" {
        "0".to_owned()
    } else {
        numbers::plain(digits, mark)?
    };
    let has_two_signs = !outer_sign.is_empty() && number.starts_with('-');
    if has_two_signs || number.contains(char::is_alphabetic) {
        return None;
    }
    Some(Amount {
        number: format!("{outer_sign}{number}"),
        unit: Some(unit),
    })
}

/// Splits a unit off either end of `text`.
fn split_unit(text: &str) -> Option<(AmountUnit, &str)> {
    for symbol in SYMBOLS {
        if let Some(rest) = text.strip_prefix(symbol).or(text.strip_suffix(symbol)) {
            return Some((AmountUnit(symbol), rest.trim()));
        }
    }
    for word in WORDS {
        let after = text
            .strip_prefix(word)
            .filter(|rest| rest.starts_with(char::is_whitespace));
        let before = text
            .strip_suffix(word)
            .filter(|rest| rest.ends_with(char::is_whitespace));
        if let Some(rest) = after.or(before) {
            return Some((AmountUnit(word), rest.trim()));
        }
    }
    None
}

/// Turns a percentage into the fraction that a spreadsheet's cell holds: `12.5` becomes `0.125`.
/// Moving the point loses no digit.
pub fn hundredth(number: &str) -> String {
    let sign = if number.starts_with('-') { "-" } else { "" };
    let (whole, fraction) = numbers::digits(number);
    let padded = format!("{whole:0>3}");
    let (whole, moved) = padded.split_at(padded.len() - 2);
    format!("{sign}{whole}.{moved}{fraction}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_unit_and_the_sign_stand_on_either_side() {
        let read = |text, mark| {
            let amount = parse(text, mark)?;
            Some(format!("{} {}", amount.number, amount.unit.unwrap().name()))
        };
        for text in [
            "-$5.00", "$-5.00", "($5.00)", "$ (5.00)", "5.00$-", "- $5.00",
        ] {
            assert_eq!(
                read(text, DecimalMark::Point).as_deref(),
                Some("-5.00 $"),
                "{text}"
            );
        }
        for text in ["€1.200,50", "1.200,50 €", "1\u{202f}200,50\u{a0}€"] {
            assert_eq!(
                read(text, DecimalMark::Comma).as_deref(),
                Some("1200.50 €"),
                "{text}"
            );
        }
        assert_eq!(
            read("CHF 1'200.50", DecimalMark::Point).as_deref(),
            Some("1200.50 CHF")
        );
        assert_eq!(read("$ -", DecimalMark::Point).as_deref(), Some("0 $"));
        for text in [
            "$", "CAD100", "-$-5", "$5%", "$NaN", "$1e3", "5 kg", "$5 off",
        ] {
            assert_eq!(read(text, DecimalMark::Point), None, "{text}");
        }
    }

    #[test]
    fn a_percentage_keeps_its_digits() {
        assert_eq!(hundredth("10"), "0.10");
        assert_eq!(hundredth("-7.25"), "-0.0725");
        assert_eq!(hundredth("1234"), "12.34");
        assert_eq!(hundredth(".5"), "0.005");
    }
}
