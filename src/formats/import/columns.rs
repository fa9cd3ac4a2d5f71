//! Gives each column a type, and rewrites its cells in the spelling that both engines read.

use super::amounts::{self, Amount, AmountUnit};
use super::dates::{self, DateStyle, ParsedDateTime};
use super::findings::{Findings, Question, listed};
use super::readings::{Ambiguity, ColumnCells, ColumnReadings, read_all};
use super::sheet::{ColumnSyntax, ImportSheet, TextColumn};
use super::{Choices, ColumnKind, DateOrder, DecimalMark, ImportChoice, numbers};
use crate::data::{DataType, Dialect, datetime};
use crate::formats::records::shown;

const DATE_ORDERS: [DateOrder; 3] = [
    DateOrder::DayFirst,
    DateOrder::MonthFirst,
    DateOrder::YearFirst,
];

#[derive(Clone, Debug, PartialEq)]
pub struct TypedColumn {
    /// What choices call it.
    pub heading: String,
    pub name: String,
    pub data_type: DataType,
    /// `None` for NULL.
    pub cells: Vec<Option<String>>,
}

/// A column's type, and its cells in that type's spelling.
type Typed = (DataType, ColumnCells<String>);

/// The sheet's columns in their order. One whose units are split off is followed by the column of
/// those.
pub fn infer(
    dialect: Dialect,
    sheet: &mut ImportSheet,
    choices: &Choices,
    findings: &mut Findings,
) -> Vec<TypedColumn> {
    let lines = sheet.rows.iter().map(|row| row.line).collect();
    let mut typist = Typist {
        dialect,
        choices,
        lines,
        has_semicolons: sheet.has_semicolons,
        findings,
    };
    sheet
        .columns
        .iter_mut()
        .for_each(|column| typist.settle_misfits(column));

    let all_amounts: Vec<_> = sheet
        .columns
        .iter()
        .map(|column| typist.as_amounts(column))
        .collect();
    let all_moments: Vec<_> = sheet
        .columns
        .iter()
        .map(|column| typist.as_moments(column))
        .collect();
    let marks = ColumnReadings::shared(&all_amounts, &DecimalMark::ALL);
    let orders = ColumnReadings::shared(&all_moments, &typist.orders());

    let mut typed = Vec::new();
    for ((column, amounts), moments) in sheet.columns.iter().zip(all_amounts).zip(all_moments) {
        let mut units = None;
        let inferred = typist
            .numbers(column, amounts, &marks, &mut units)
            .or_else(|| typist.times(column, moments, &orders))
            .or_else(|| typist.booleans(column));
        typed.push(typist.named(&column.heading, inferred, column));
        if let Some(cells) = units {
            let heading = format!("{}_unit", column.heading);
            let name = typist.name_of(&heading);
            typed.push(TypedColumn {
                heading,
                name,
                data_type: DataType::String,
                cells,
            });
        }
    }
    typed
}

struct Typist<'a> {
    dialect: Dialect,
    choices: &'a Choices,
    /// The line of each row.
    lines: Vec<u64>,
    has_semicolons: bool,
    findings: &'a mut Findings,
}

impl Typist<'_> {
    fn kind(&self, column: &TextColumn) -> Option<ColumnKind> {
        self.choices.kinds.get(&column.heading).copied()
    }

    fn name_of(&self, heading: &str) -> String {
        let chosen = self.choices.names.get(heading).map(|name| name.trim());
        chosen
            .filter(|name| !name.is_empty())
            .unwrap_or(heading)
            .to_owned()
    }

    fn orders(&self) -> Vec<DateOrder> {
        self.choices
            .dates
            .map_or(DATE_ORDERS.to_vec(), |chosen| vec![chosen])
    }

    fn marks(&self, column: &TextColumn) -> Vec<DecimalMark> {
        column
            .fixed_mark()
            .or(self.choices.decimal)
            .map_or(DecimalMark::ALL.to_vec(), |mark| vec![mark])
    }

    fn amount(&self, column: &TextColumn, text: &str, mark: DecimalMark) -> Option<Amount> {
        amounts::parse(
            if self.kind(column).is_some() {
                numbers::without_zeros(text)
            } else {
                text
            },
            mark,
        )
    }

    fn moment(&self, column: &TextColumn, text: &str, order: DateOrder) -> Option<ParsedDateTime> {
        let is_told = self.kind(column).is_some_and(ColumnKind::is_time);
        let is_chosen = self.choices.dates.is_some();
        let first_year = self.choices.first_year.unwrap_or(dates::POSIX_FIRST_YEAR);
        let style = DateStyle {
            order,
            is_chosen,
            is_surely_date: is_told,
            first_year,
        };
        let of_digits = || dates::of_digits(text, self.dialect.zone).filter(|_| is_told);
        dates::parse(text, style, self.dialect.zone).or_else(of_digits)
    }

    /// A question about one cell.
    fn question(&self, column: &TextColumn, row: usize, problem: &str) -> Question {
        let problem = format!(
            "{} in column `{}` {problem}",
            shown(column.text(row)),
            column.heading
        );
        Question::new(self.lines[row], problem).about(&column.heading)
    }

    /// Asks, with the way out that every column has.
    fn ask(&mut self, column: &TextColumn, question: Question) {
        let as_text = ImportChoice::Kind {
            column: column.heading.clone(),
            kind: Some(ColumnKind::String),
        };
        self.findings
            .questions
            .push(question.answer("Keep the column as text", as_text));
    }

    /// Deals with the values that are not of the type which the user chose, whichever way they are
    /// read.
    fn settle_misfits(&mut self, column: &mut TextColumn) {
        let Some(kind) = self.kind(column) else {
            return;
        };
        let misfits = column
            .values()
            .filter(|(_, text)| !self.fits(column, text, kind));
        let misfits: Vec<usize> = misfits.map(|(row, _)| row).collect();
        let Some(&first) = misfits.first() else {
            return;
        };
        let lines: Vec<u64> = misfits.iter().map(|&row| self.lines[row]).collect();
        if self.choices.misfits_as_null.contains(&column.heading) {
            misfits.iter().for_each(|&row| column.cells[row] = None);
            let note = format!(
                "`{}` is NULL on {}, where it is not {}.",
                column.heading,
                listed(&lines),
                kind.in_words()
            );
            return self.findings.notes.push(note);
        }
        let (others, label) = match &lines[1..] {
            [] => (String::new(), "Read it as NULL".to_owned()),
            others => (
                format!(" The same goes for {}.", listed(others)),
                format!("Read these {} as NULL", lines.len()),
            ),
        };
        let question = self.question(
            column,
            first,
            &format!("is not {}.{others}", kind.in_words()),
        );
        self.ask(
            column,
            question.answer(
                label,
                ImportChoice::MisfitsAsNull {
                    column: column.heading.clone(),
                },
            ),
        );
    }

    fn fits(&self, column: &TextColumn, text: &str, kind: ColumnKind) -> bool {
        let mut amounts = self
            .marks(column)
            .into_iter()
            .filter_map(|mark| self.amount(column, text, mark));
        let mut moments = self
            .orders()
            .into_iter()
            .filter_map(|order| self.moment(column, text, order));
        match kind {
            ColumnKind::Bigint => amounts.any(|amount| numbers::whole(&amount.number).is_some()),
            ColumnKind::Decimal => {
                amounts.any(|amount| numbers::without_exponent(&amount.number).is_some())
            }
            ColumnKind::Double => amounts.next().is_some(),
            ColumnKind::Date => moments.any(|moment| moment.micros % datetime::MICROS_PER_DAY == 0),
            ColumnKind::Timestamp => moments.next().is_some(),
            ColumnKind::Boolean => boolean(text).is_some(),
            ColumnKind::String => true,
        }
    }

    fn as_amounts(&self, column: &TextColumn) -> ColumnReadings<DecimalMark, Amount> {
        if !self
            .kind(column)
            .map_or(column.syntax != ColumnSyntax::Text, ColumnKind::is_number)
        {
            return ColumnReadings::none();
        }
        let readings = ColumnReadings::of(column, &self.marks(column), |text, mark| {
            self.amount(column, text, mark)
        });
        // With no comma anywhere near, 192.168.100.200 is an address.
        let is_dotted = readings.conventions() == [DecimalMark::Comma]
            && !self.may_have_decimal_commas(column, &readings);
        let is_told = self.choices.decimal.is_some() || self.kind(column).is_some();
        if is_dotted && !is_told {
            ColumnReadings::none()
        } else {
            readings
        }
    }

    /// Without such a hint, a point is a decimal point. Prices rarely have three decimals, so
    /// `€1.200` is one.
    fn may_have_decimal_commas(
        &self,
        column: &TextColumn,
        readings: &ColumnReadings<DecimalMark, Amount>,
    ) -> bool {
        self.has_semicolons
            || column.values().any(|(_, text)| text.contains(','))
            || readings
                .values()
                .any(|amount| amount.unit.is_some_and(|unit| unit != AmountUnit::PERCENT))
    }

    fn as_moments(&self, column: &TextColumn) -> ColumnReadings<DateOrder, ParsedDateTime> {
        let parse = |text: &str, order| self.moment(column, text, order);
        let starts_with_year =
            |text: &str| text.bytes().take_while(u8::is_ascii_digit).count() == 4;
        if !self.kind(column).is_none_or(ColumnKind::is_time) {
            ColumnReadings::none()
        } else if column.values().all(|(_, text)| starts_with_year(text)) {
            ColumnReadings::alike(column, &self.orders(), parse)
        } else {
            ColumnReadings::of(column, &self.orders(), parse)
        }
    }

    /// `marks` are those that no column rules out. `units` receives the units, if they are split
    /// off.
    fn numbers(
        &mut self,
        column: &TextColumn,
        readings: ColumnReadings<DecimalMark, Amount>,
        marks: &[DecimalMark],
        units: &mut Option<ColumnCells<String>>,
    ) -> Option<Typed> {
        let is_like_dollars = !self.has_semicolons
            && readings
                .values()
                .any(|amount| amount.unit.is_some_and(AmountUnit::is_grouped_by_commas))
            && column.values().any(|(_, text)| text.contains(','));
        let is_plain = !self.may_have_decimal_commas(column, &readings);
        let is_point = marks == DecimalMark::ALL && (is_plain || is_like_dollars);
        let settled = readings.settle(if is_point {
            &[DecimalMark::Point]
        } else {
            marks
        })?;
        if let Some(Ambiguity { row, rivals }) = settled.doubt {
            let mut question = self.question(column, row, "may be a fraction or a whole number.");
            for (mark, Amount { number, .. }) in rivals {
                let name = if mark == DecimalMark::Point {
                    "point"
                } else {
                    "comma"
                };
                question = question.answer(
                    format!("Decimal {name}: {number}"),
                    ImportChoice::Decimal(Some(mark)),
                );
            }
            self.ask(column, question);
            return Some(as_text(column));
        }

        let amounts = settled.cells;
        let unit = amounts.iter().flatten().find_map(|amount| amount.unit);
        let is_split = self.choices.split_units.contains(&column.heading);
        if is_split {
            *units = Some(
                amounts
                    .iter()
                    .map(|amount| Some(amount.as_ref()?.unit?.name().to_owned()))
                    .collect(),
            );
        } else if let Some(unit) = unit
            && let Some(row) = amounts
                .iter()
                .position(|amount| amount.as_ref().is_some_and(|it| clashes(it, unit)))
        {
            let problem = format!(
                "is not in {}, as other values are, so a sum would mix units.",
                unit.name()
            );
            let split = ImportChoice::SplitUnits {
                column: column.heading.clone(),
            };
            self.ask(
                column,
                self.question(column, row, &problem)
                    .answer("Give the units their own column", split),
            );
            return Some(as_text(column));
        }

        let is_percentage = unit == Some(AmountUnit::PERCENT) && !is_split;
        if is_percentage {
            self.findings.notes.push(format!(
                "`{}` holds percentages as fractions: 10% is 0.10.",
                column.heading
            ));
        }
        let number = |amount: Amount| {
            if is_percentage {
                amounts::hundredth(&amount.number)
            } else {
                amount.number
            }
        };
        let cells: ColumnCells<String> = amounts
            .into_iter()
            .map(|amount| amount.map(number))
            .collect();
        number_cells(cells, self.kind(column), unit.is_some())
    }

    /// `orders` are those that no column rules out.
    fn times(
        &mut self,
        column: &TextColumn,
        readings: ColumnReadings<DateOrder, ParsedDateTime>,
        orders: &[DateOrder],
    ) -> Option<Typed> {
        let settled = readings.settle(orders)?;
        if let Some(Ambiguity { row, rivals }) = settled.doubt {
            let mut question = self.question(column, row, "can be read as more than one date.");
            for (order, moment) in rivals {
                let first = first_field(order);
                question = question.answer(
                    format!("{first} first: {}", moment.in_words()),
                    ImportChoice::Dates(Some(order)),
                );
            }
            self.ask(column, question);
            return Some(as_text(column));
        }
        self.settle_century(column, &settled.cells);
        Some(time_cells(self.dialect, &settled.cells, self.kind(column)))
    }

    /// Spreadsheets and POSIX agree on the century of most two-digit years. The others are asked
    /// about.
    fn settle_century(&mut self, column: &TextColumn, moments: &[Option<ParsedDateTime>]) {
        let short_years = || {
            moments
                .iter()
                .enumerate()
                .filter_map(|(row, it)| Some((row, it.as_ref()?.short_year?)))
        };
        let is_disputed = |year: i16| {
            (dates::SPREADSHEET_FIRST_YEAR..dates::POSIX_FIRST_YEAR).contains(&(1900 + year))
        };
        let disputed = short_years().find(|(_, year)| is_disputed(*year));
        if let (Some((row, year)), None) = (disputed, self.choices.first_year) {
            let question = self
                .question(
                    column,
                    row,
                    "has a two-digit year, which may be in either century.",
                )
                .answer(
                    format!("It is in 19{year}"),
                    ImportChoice::FirstYear(dates::SPREADSHEET_FIRST_YEAR),
                )
                .answer(
                    format!("It is in 20{year}"),
                    ImportChoice::FirstYear(dates::POSIX_FIRST_YEAR),
                );
            self.ask(column, question);
        } else if short_years().next().is_some() {
            let first = self.choices.first_year.unwrap_or(dates::POSIX_FIRST_YEAR);
            let note = format!(
                "The two-digit years of `{}` are read as {first} to {}.",
                column.heading,
                first + 99
            );
            self.findings.notes.push(note);
        }
    }

    fn booleans(&self, column: &TextColumn) -> Option<Typed> {
        let may_be = self
            .kind(column)
            .map_or(column.syntax != ColumnSyntax::Text, |kind| {
                kind == ColumnKind::Boolean
            });
        may_be.then(|| Some((DataType::Boolean, read_all(column, boolean)?)))?
    }

    /// Falls back on text, and says why if that may come as a surprise.
    fn named(
        &mut self,
        heading: &str,
        inferred: Option<Typed>,
        column: &TextColumn,
    ) -> TypedColumn {
        let is_asked = self
            .findings
            .questions
            .iter()
            .any(|question| question.column.as_deref() == Some(heading));
        let (data_type, cells) = inferred.unwrap_or_else(|| match self.kind(column) {
            Some(ColumnKind::String) => as_text(column),
            Some(kind) if column.values().next().is_none() => self.all_null(kind),
            Some(kind) if !is_asked => {
                let problem = format!(
                    "No one reading makes every value in column `{heading}` {}.",
                    kind.in_words()
                );
                self.ask(column, Question::new(None, problem).about(heading));
                as_text(column)
            }
            Some(_) => as_text(column),
            None => {
                let note = self
                    .why_choice_gives_text(column)
                    .or_else(|| self.why_text(column));
                self.findings.notes.extend(note);
                as_text(column)
            }
        });
        TypedColumn {
            heading: heading.to_owned(),
            name: self.name_of(heading),
            data_type,
            cells,
        }
    }

    fn all_null(&self, kind: ColumnKind) -> Typed {
        let cells = vec![None; self.lines.len()];
        match kind {
            ColumnKind::Date | ColumnKind::Timestamp => {
                time_cells(self.dialect, &vec![None; cells.len()], Some(kind))
            }
            ColumnKind::Boolean => (DataType::Boolean, cells),
            _ => {
                number_cells(cells.clone(), Some(kind), false).unwrap_or((DataType::String, cells))
            }
        }
    }

    /// Names the value that the chosen decimal mark or date order cannot read, in a column that
    /// another one can.
    fn why_choice_gives_text(&self, column: &TextColumn) -> Option<String> {
        if column.syntax == ColumnSyntax::Text {
            return None;
        }
        let by_mark = self.choices.decimal.and_then(|chosen| {
            let reads = |text: &str, mark| self.amount(column, text, mark).is_some();
            let row = ruled_out(column, chosen, &DecimalMark::ALL, reads)?;
            let name = if chosen == DecimalMark::Point {
                "point"
            } else {
                "comma"
            };
            Some((row, format!("a number with a decimal {name}")))
        });
        let by_order = || {
            let chosen = self.choices.dates?;
            let reads = |text: &str, order| self.moment(column, text, order).is_some();
            let row = ruled_out(column, chosen, &DATE_ORDERS, reads)?;
            Some((
                row,
                format!(
                    "a date with the {} first",
                    first_field(chosen).to_lowercase()
                ),
            ))
        };
        let (row, expected) = by_mark.or_else(by_order)?;
        let value = shown(column.text(row));
        Some(format!(
            "`{}` is STRING, because {value} on line {} is not {expected}.",
            column.heading, self.lines[row]
        ))
    }

    /// Names the value that keeps a column of mostly numbers, or mostly dates, from having that
    /// type.
    fn why_text(&self, column: &TextColumn) -> Option<String> {
        const SAMPLE_CELLS: usize = 100;
        let sample: Vec<&str> = column
            .values()
            .map(|(_, text)| text)
            .take(SAMPLE_CELLS)
            .collect();
        let odd_one = |reads: &dyn Fn(&str) -> bool| {
            let read = sample.iter().filter(|text| reads(text)).count();
            let (row, _) = (2 * read >= sample.len())
                .then(|| column.values().find(|(_, text)| !reads(text)))??;
            Some(row)
        };
        // The convention that gets furthest is the likeliest.
        let as_number = |mark| {
            odd_one(&|text| self.amount(column, text, mark).is_some()).map(|row| (row, "number"))
        };
        let as_date = |order| {
            odd_one(&|text| self.moment(column, text, order).is_some()).map(|row| (row, "date"))
        };
        let numbers = self.marks(column).into_iter().filter_map(as_number);
        let (row, noun) = numbers
            .chain(self.orders().into_iter().filter_map(as_date))
            .max()?;
        let (heading, value, line) = (&column.heading, shown(column.text(row)), self.lines[row]);
        let note = format!(
            "`{heading}` is STRING, because {value} on line {line} is not a {noun} like the \
             others."
        );
        (column.syntax != ColumnSyntax::Text).then_some(note)
    }
}

/// The first row that the `chosen` convention cannot read, if one of `all` reads it and most of its
/// column.
fn ruled_out<C: Copy>(
    column: &TextColumn,
    chosen: C,
    all: &[C],
    reads: impl Fn(&str, C) -> bool,
) -> Option<usize> {
    let (row, misfit) = column.values().find(|(_, text)| !reads(text, chosen))?;
    let reads_most = |rival: C| {
        2 * column
            .values()
            .filter(|(_, text)| reads(text, rival))
            .count()
            >= column.values().count()
    };
    all.iter()
        .any(|&rival| reads(misfit, rival) && reads_most(rival))
        .then_some(row)
}

fn first_field(order: DateOrder) -> &'static str {
    match order {
        DateOrder::DayFirst => "Day",
        DateOrder::MonthFirst => "Month",
        DateOrder::YearFirst => "Year",
    }
}

/// A spreadsheet may show the currency on some rows only, but `20` among percentages is a riddle.
fn clashes(amount: &Amount, unit: AmountUnit) -> bool {
    match amount.unit {
        Some(own) => own != unit,
        None => unit == AmountUnit::PERCENT && amount.number.parse() != Ok(0.0),
    }
}

fn as_text(column: &TextColumn) -> Typed {
    (DataType::String, column.cells.clone())
}

fn boolean(text: &str) -> Option<String> {
    Some(text.to_ascii_lowercase()).filter(|word| word.parse::<bool>().is_ok())
}

/// `None` if the type would lose digits.
fn number_cells(
    cells: ColumnCells<String>,
    kind: Option<ColumnKind>,
    has_unit: bool,
) -> Option<Typed> {
    let rewritten = |rewrite: fn(&str) -> Option<String>| -> Option<ColumnCells<String>> {
        cells
            .iter()
            .map(|cell| {
                cell.as_deref()
                    .map_or(Some(None), |number| rewrite(number).map(Some))
            })
            .collect()
    };
    let cells = match kind {
        Some(ColumnKind::Bigint) => rewritten(|number| Some(numbers::whole(number)?.to_string()))?,
        Some(ColumnKind::Decimal) => rewritten(numbers::without_exponent)?,
        _ => cells,
    };
    let values: Vec<&str> = cells.iter().flatten().map(String::as_str).collect();
    let is_exact = !values
        .iter()
        .any(|number| number.contains(char::is_alphabetic));
    let data_type = match kind {
        Some(ColumnKind::Bigint) => DataType::BigInt,
        Some(ColumnKind::Double) => DataType::Double,
        Some(_) => numbers::amount_type(&values)?,
        None if has_unit && is_exact => numbers::amount_type(&values)?,
        None => numbers::narrowest_type(&values)?,
    };
    Some((data_type, cells))
}

fn time_cells(
    dialect: Dialect,
    moments: &[Option<ParsedDateTime>],
    kind: Option<ColumnKind>,
) -> Typed {
    let any = |test: fn(&ParsedDateTime) -> bool| moments.iter().flatten().any(test);
    let has_time = kind.map_or_else(
        || any(|moment| moment.has_time),
        |kind| kind == ColumnKind::Timestamp,
    );
    let data_type = match (has_time, dialect.is_spark()) {
        (false, _) => DataType::Date,
        (true, true) => DataType::Instant(6),
        (true, false) => DataType::Timestamp(if any(|moment| moment.micros % 1000 != 0) {
            6
        } else {
            3
        }),
    };
    let print = |moment: ParsedDateTime| match data_type {
        DataType::Date => datetime::format_date(moment.micros.div_euclid(datetime::MICROS_PER_DAY)),
        _ => datetime::format_timestamp(moment.micros, 0),
    };
    (
        data_type,
        moments.iter().map(|moment| moment.map(print)).collect(),
    )
}
