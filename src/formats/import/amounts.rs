//! Numbers with a currency or a percent sign, as a spreadsheet writes a formatted cell.

use super::{DecimalMark, numbers};

/// These may touch the number. Of two that end alike, the longer comes first.
const SIGNS: [&str; 27] = [
    "%", "US$", "AU$", "CA$", "NZ$", "HK$", "MX$", "A$", "C$", "R$", "S$", "$", "€", "£", "¥",
    "￥", "₹", "₩", "₽", "₺", "₪", "₫", "₴", "₦", "₱", "฿", "円",
];
/// These need a space, since `CAD100` is more likely the number of a part.
const WORDS: [&str; 32] = [
    "USD", "EUR", "GBP", "JPY", "CNY", "INR", "CHF", "CAD", "AUD", "NZD", "SEK", "NOK", "DKK",
    "PLN", "CZK", "HUF", "RON", "BRL", "MXN", "ZAR", "SGD", "HKD", "KRW", "TRY", "RUB", "AED",
    "kr.", "kr", "zł", "Kč", "Ft", "lei",
];
/// Prices in these are not written with three decimals after a comma, so `$1,200` is over a
/// thousand.
const GROUPED_BY_COMMAS: [&str; 8] = ["$", "US$", "£", "¥", "￥", "円", "₹", "₩"];

/// A currency or the percent sign, as the file spells it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AmountUnit(&'static str);

impl AmountUnit {
    pub const PERCENT: AmountUnit = AmountUnit("%");

    pub fn named(text: &str) -> Option<AmountUnit> {
        SIGNS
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

#[derive(Clone, Debug, PartialEq)]
pub struct Amount {
    /// As [`numbers::plain`] writes it. That of `10%` is 10.
    pub number: String,
    pub unit: Option<AmountUnit>,
}

/// Reads a number with or without a unit. Its sign may stand outside the unit or inside: `-$5`,
/// `$(5)`.
pub fn parse(text: &str, mark: DecimalMark) -> Option<Amount> {
    if let Some(number) = numbers::plain(text, mark) {
        return Some(Amount { number, unit: None });
    }
    let (outer_sign, (unit, digits)) = match split_unit(text) {
        Some(parts) => ("", parts),
        None => {
            let (sign, unsigned) = numbers::split_sign(text);
            (sign, split_unit(unsigned.trim())?)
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

/// The unit at either end of `text`, and the rest.
fn split_unit(text: &str) -> Option<(AmountUnit, &str)> {
    let sign = SIGNS
        .into_iter()
        .find_map(|sign| Some((sign, text.strip_prefix(sign).or(text.strip_suffix(sign))?)));
    let word = || {
        WORDS.into_iter().find_map(|word| {
            let after = text
                .strip_prefix(word)
                .filter(|rest| rest.starts_with(char::is_whitespace));
            let before = text
                .strip_suffix(word)
                .filter(|rest| rest.ends_with(char::is_whitespace));
            Some((word, after.or(before)?))
        })
    };
    sign.or_else(word)
        .map(|(unit, rest)| (AmountUnit(unit), rest.trim()))
}

/// A percentage as the fraction that a spreadsheet's cell holds: `12.5` gives `0.125`. Moving the
/// point loses no digit.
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
            parse(text, mark).map(|it| format!("{} {}", it.number, it.unit.unwrap().name()))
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
        assert_eq!(
            ["10", "-7.25", "1234", ".5"].map(hundredth),
            ["0.10", "-0.0725", "12.34", "0.005"]
        );
    }
}
