//! Reads the cells of one column as amounts, times or booleans, in the light of the user's choices.
//!
//! A chosen convention leaves only that one to try. A chosen type makes the reading bolder: `007`
//! is a code and `20240317` a number, until the user says that they are a number and a date.

use super::readings::{ColumnCells, ColumnReadings, read_all};
use crate::data::Dialect;
use crate::data::datetime::MICROS_PER_DAY;
use crate::formats::import::amounts::{self, Amount, AmountUnit};
use crate::formats::import::choices::{Choices, ColumnKind, DateOrder, DecimalMark};
use crate::formats::import::dates::{self, DateStyle, ParsedDateTime};
use crate::formats::import::numbers;
use crate::formats::import::sheet::{ColumnSyntax, TextColumn};

pub type AmountReadings = ColumnReadings<DecimalMark, Amount>;
pub type TimeReadings = ColumnReadings<DateOrder, ParsedDateTime>;

/// What holds for all the columns of a file.
#[derive(Clone, Copy)]
pub struct FileContext<'a> {
    pub dialect: Dialect,
    pub choices: &'a Choices,
    /// The line of each row.
    pub lines: &'a [u64],
    /// Whether the delimiter is the semicolon, which suggests decimal commas.
    pub has_semicolons: bool,
}

impl FileContext<'_> {
    /// The date orders that are worth trying.
    pub fn orders(&self) -> Vec<DateOrder> {
        match self.choices.dates {
            Some(chosen) => vec![chosen],
            None => DateOrder::ALL.to_vec(),
        }
    }

    /// The first of the hundred years that a two-digit year is taken to mean.
    pub fn first_year(&self) -> i16 {
        self.choices.first_year.unwrap_or(dates::POSIX_FIRST_YEAR)
    }
}

#[derive(Clone, Copy)]
pub struct ColumnParser<'a> {
    pub file: FileContext<'a>,
    pub column: &'a TextColumn,
    /// The type that the user has chosen for the column.
    pub kind: Option<ColumnKind>,
}

impl<'a> ColumnParser<'a> {
    pub fn new(file: FileContext<'a>, column: &'a TextColumn) -> ColumnParser<'a> {
        let kind = file.choices.kinds.get(&column.heading).copied();
        ColumnParser { file, column, kind }
    }

    /// The decimal marks that are worth trying.
    pub fn marks(&self) -> Vec<DecimalMark> {
        match self.column.fixed_mark().or(self.file.choices.decimal) {
            Some(mark) => vec![mark],
            None => DecimalMark::ALL.to_vec(),
        }
    }

    pub fn amount(&self, text: &str, mark: DecimalMark) -> Option<Amount> {
        match self.kind {
            Some(_) => amounts::parse(numbers::without_zeros(text), mark),
            None => amounts::parse(text, mark),
        }
    }

    pub fn time(&self, text: &str, order: DateOrder) -> Option<ParsedDateTime> {
        let zone = self.file.dialect.zone;
        let style = DateStyle {
            order,
            is_chosen: self.file.choices.dates.is_some(),
            is_surely_date: self.kind.is_some_and(ColumnKind::is_time),
            first_year: self.file.first_year(),
        };
        match dates::parse(text, style, zone) {
            None if style.is_surely_date => dates::of_digits(text, zone),
            parsed => parsed,
        }
    }

    /// Whether `text` is a value of this kind, under any convention that is worth trying.
    pub fn fits(&self, text: &str, kind: ColumnKind) -> bool {
        let mut amounts = self
            .marks()
            .into_iter()
            .filter_map(|mark| self.amount(text, mark));
        let mut times = self
            .file
            .orders()
            .into_iter()
            .filter_map(|order| self.time(text, order));
        match kind {
            ColumnKind::Bigint => amounts.any(|amount| numbers::whole(&amount.number).is_some()),
            ColumnKind::Decimal => {
                amounts.any(|amount| numbers::without_exponent(&amount.number).is_some())
            }
            ColumnKind::Double => amounts.next().is_some(),
            ColumnKind::Date => times.any(|time| time.micros % MICROS_PER_DAY == 0),
            ColumnKind::Timestamp => times.next().is_some(),
            ColumnKind::Boolean => boolean(text).is_some(),
            ColumnKind::String => true,
        }
    }

    pub fn read_amounts(&self) -> AmountReadings {
        let may_be_numbers = match self.kind {
            Some(kind) => kind.is_number(),
            None => !self.is_quoted_text(),
        };
        if !may_be_numbers {
            return ColumnReadings::none();
        }
        let parse = |text: &str, mark| self.amount(text, mark);
        let readings = ColumnReadings::of(self.column, &self.marks(), parse);

        // With no hint of decimal commas, 192.168.100.200 is an address and not a grouped number.
        let needs_decimal_commas = readings.conventions() == [DecimalMark::Comma];
        let is_guessed = self.file.choices.decimal.is_none() && self.kind.is_none();
        if needs_decimal_commas && is_guessed && !self.may_have_decimal_commas(&readings) {
            return ColumnReadings::none();
        }
        readings
    }

    pub fn read_times(&self) -> TimeReadings {
        if self.kind.is_some_and(|kind| !kind.is_time()) {
            return ColumnReadings::none();
        }
        let orders = self.file.orders();
        let parse = |text: &str, order| self.time(text, order);
        let starts_with_year =
            |text: &str| text.bytes().take_while(u8::is_ascii_digit).count() == 4;
        if self.column.values().all(|(_, text)| starts_with_year(text)) {
            ColumnReadings::alike(self.column, &orders, parse)
        } else {
            ColumnReadings::of(self.column, &orders, parse)
        }
    }

    pub fn read_booleans(&self) -> Option<ColumnCells<String>> {
        match self.kind {
            Some(ColumnKind::Boolean) => read_all(self.column, boolean),
            None if !self.is_quoted_text() => read_all(self.column, boolean),
            _ => None,
        }
    }

    /// Whether the point can be taken for the decimal mark without asking: nothing hints at decimal
    /// commas, or the commas stand in a currency that groups by them.
    pub fn suggests_decimal_point(&self, readings: &AmountReadings) -> bool {
        let groups_by_commas =
            |amount: &Amount| amount.unit.is_some_and(AmountUnit::is_grouped_by_commas);
        let is_like_dollars = !self.file.has_semicolons
            && readings.values().any(groups_by_commas)
            && self.has_commas();
        is_like_dollars || !self.may_have_decimal_commas(readings)
    }

    /// Whether anything hints at decimal commas. A currency does, because prices rarely have three
    /// decimals, so `€1.200` may well be over a thousand.
    fn may_have_decimal_commas(&self, readings: &AmountReadings) -> bool {
        let has_currency =
            |amount: &Amount| amount.unit.is_some_and(|unit| unit != AmountUnit::PERCENT);
        self.file.has_semicolons || self.has_commas() || readings.values().any(has_currency)
    }

    fn has_commas(&self) -> bool {
        self.column.values().any(|(_, text)| text.contains(','))
    }

    /// Whether the file's quotes say that the column is text.
    pub fn is_quoted_text(&self) -> bool {
        self.column.syntax == ColumnSyntax::Text
    }
}

/// Reads `true` or `false` in any letter case, and spells it in lower case.
fn boolean(text: &str) -> Option<String> {
    let word = text.to_ascii_lowercase();
    word.parse::<bool>().is_ok().then_some(word)
}
