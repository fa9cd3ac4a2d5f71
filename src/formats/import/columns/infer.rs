//! Decides the type of each column, and asks wherever the file leaves that in doubt. A column that
//! is in question stays text for the time being.

use super::parser::{AmountReadings, ColumnParser, FileContext, TimeReadings};
use super::readings::{ColumnCells, ColumnReadings, Settled};
use super::typed::{TypedCells, TypedColumn};
use super::why_text;
use crate::data::{DataType, Dialect};
use crate::formats::import::amounts::{self, Amount, AmountUnit};
use crate::formats::import::choices::{Choices, ColumnKind, DateOrder, DecimalMark, ImportChoice};
use crate::formats::import::dates::{POSIX_FIRST_YEAR, ParsedDateTime, SPREADSHEET_FIRST_YEAR};
use crate::formats::import::findings::{Findings, Question, listed};
use crate::formats::import::sheet::ImportSheet;
use crate::formats::text::shown;

/// What is appended to a heading to name the column for its units.
pub const UNIT_SUFFIX: &str = "_unit";

/// Types the sheet's columns, in their order. One whose units are split off is followed by the
/// column of those units.
pub fn infer(
    dialect: Dialect,
    sheet: &mut ImportSheet,
    choices: &Choices,
    findings: &mut Findings,
) -> Vec<TypedColumn> {
    let lines: Vec<u64> = sheet.rows.iter().map(|row| row.line).collect();
    let file = FileContext {
        dialect,
        choices,
        lines: &lines,
        has_semicolons: sheet.has_semicolons,
    };

    // The values that the user has given up go first, so that they rule out no convention.
    for column in &mut sheet.columns {
        let parser = ColumnParser::new(file, column);
        for row in ColumnTyper::new(parser, findings).settle_misfits() {
            column.cells[row] = None;
        }
    }

    // Every column is read before any is decided, since each is evidence for the others.
    let parsers: Vec<ColumnParser<'_>> = sheet
        .columns
        .iter()
        .map(|column| ColumnParser::new(file, column))
        .collect();
    let all_amounts: Vec<_> = parsers.iter().map(ColumnParser::read_amounts).collect();
    let all_times: Vec<_> = parsers.iter().map(ColumnParser::read_times).collect();
    let marks = ColumnReadings::shared(&all_amounts, &DecimalMark::ALL);
    let orders = ColumnReadings::shared(&all_times, &file.orders());

    let mut columns = Vec::new();
    for ((parser, amounts), times) in parsers.into_iter().zip(all_amounts).zip(all_times) {
        let mut typer = ColumnTyper::new(parser, findings);
        let typed = typer
            .try_numbers(amounts, &marks)
            .or_else(|| typer.try_times(times, &orders))
            .or_else(|| typer.try_booleans())
            .unwrap_or_else(|| typer.fall_back());
        let heading = &parser.column.heading;
        columns.push(named(heading.clone(), typed, choices));
        if let Some(units) = typer.units {
            let typed = TypedCells::new(DataType::String, units);
            columns.push(named(format!("{heading}{UNIT_SUFFIX}"), typed, choices));
        }
    }
    columns
}

fn named(heading: String, typed: TypedCells, choices: &Choices) -> TypedColumn {
    let name = match choices.names.get(&heading).map(|name| name.trim()) {
        None | Some("") => heading.clone(),
        Some(chosen) => chosen.to_owned(),
    };
    TypedColumn {
        heading,
        name,
        data_type: typed.data_type,
        cells: typed.cells,
    }
}

/// Decides about one column. Its `try_` methods return `None` if the column is not of their kind.
struct ColumnTyper<'a> {
    parser: ColumnParser<'a>,
    heading: &'a str,
    findings: &'a mut Findings,
    /// The unit of each cell, if the user has had the units split off.
    units: Option<ColumnCells<String>>,
}

impl<'a> ColumnTyper<'a> {
    fn new(parser: ColumnParser<'a>, findings: &'a mut Findings) -> ColumnTyper<'a> {
        ColumnTyper {
            parser,
            heading: &parser.column.heading,
            findings,
            units: None,
        }
    }

    /// Looks for the values that are not of the type which the user chose, whichever way they are
    /// read. Returns their rows if the user has agreed to make them NULL, and otherwise asks.
    fn settle_misfits(&mut self) -> Vec<usize> {
        let ColumnParser { file, column, kind } = self.parser;
        let Some(kind) = kind else {
            return Vec::new();
        };
        let misfits = column
            .values()
            .filter(|(_, text)| !self.parser.fits(text, kind));
        let rows: Vec<usize> = misfits.map(|(row, _)| row).collect();
        if rows.is_empty() {
            return rows;
        }
        let lines: Vec<u64> = rows.iter().map(|&row| file.lines[row]).collect();
        let heading = self.heading;
        let expected = kind.in_words();

        if file.choices.misfits_as_null.contains(heading) {
            let lines = listed(&lines);
            let note = format!("`{heading}` is NULL on {lines}, where it is not {expected}.");
            self.findings.notes.push(note);
            return rows;
        }
        let mut problem = format!("is not {expected}.");
        let mut label = "Read it as NULL".to_owned();
        if lines.len() > 1 {
            problem += &format!(" The same goes for {}.", listed(&lines[1..]));
            label = format!("Read these {} as NULL", lines.len());
        }
        let give_up = ImportChoice::MisfitsAsNull {
            column: heading.to_owned(),
        };
        self.ask(
            self.question_on_cell(rows[0], &problem)
                .answer(label, give_up),
        );
        Vec::new()
    }

    /// Types the column as numbers. `marks` are the decimal marks that no column rules out.
    fn try_numbers(
        &mut self,
        readings: AmountReadings,
        marks: &[DecimalMark],
    ) -> Option<TypedCells> {
        let defaults_to_point =
            marks == DecimalMark::ALL && self.parser.suggests_decimal_point(&readings);
        let preferred = if defaults_to_point {
            &[DecimalMark::Point]
        } else {
            marks
        };
        match readings.settle(preferred)? {
            Settled::Agreed(amounts) => self.type_amounts(amounts),
            Settled::Ambiguous { row, rivals } => {
                let mut question =
                    self.question_on_cell(row, "may be a fraction or a whole number.");
                for (mark, amount) in rivals {
                    let label = format!("Decimal {}: {}", mark.in_words(), amount.number);
                    question = question.answer(label, ImportChoice::Decimal(Some(mark)));
                }
                self.ask(question);
                Some(self.as_text())
            }
        }
    }

    /// Deals with the units of the amounts, and types the numbers that are left.
    fn type_amounts(&mut self, amounts: ColumnCells<Amount>) -> Option<TypedCells> {
        let unit = amounts.iter().flatten().find_map(|amount| amount.unit);
        let splits_units = self.parser.file.choices.split_units.contains(self.heading);
        if splits_units {
            let unit_of = |amount: &Option<Amount>| Some(amount.as_ref()?.unit?.name().to_owned());
            self.units = Some(amounts.iter().map(unit_of).collect());
        } else if let Some(unit) = unit
            && let Some(row) = first_in_other_unit(&amounts, unit)
        {
            self.ask_about_mixed_units(row, unit);
            return Some(self.as_text());
        }

        let number_of = |amount: Option<Amount>| Some(amount?.number);
        let mut numbers: ColumnCells<String> = amounts.into_iter().map(number_of).collect();
        if unit == Some(AmountUnit::PERCENT) && !splits_units {
            for number in numbers.iter_mut().flatten() {
                *number = amounts::hundredth(number);
            }
            let note = format!(
                "`{}` holds percentages as fractions: 10% is 0.10.",
                self.heading
            );
            self.findings.notes.push(note);
        }
        match self.parser.kind {
            Some(kind) => TypedCells::numbers_as(kind, numbers),
            None if unit.is_some() => TypedCells::amounts(numbers),
            None => TypedCells::numbers(numbers),
        }
    }

    fn ask_about_mixed_units(&mut self, row: usize, usual_unit: AmountUnit) {
        let unit = usual_unit.name();
        let problem = format!("is not in {unit}, as other values are, so a sum would mix units.");
        let split = ImportChoice::SplitUnits {
            column: self.heading.to_owned(),
        };
        let question = self.question_on_cell(row, &problem);
        self.ask(question.answer("Give the units their own column", split));
    }

    /// Types the column as dates or timestamps. `orders` are those that no column rules out.
    fn try_times(&mut self, readings: TimeReadings, orders: &[DateOrder]) -> Option<TypedCells> {
        match readings.settle(orders)? {
            Settled::Agreed(times) => {
                self.settle_century(&times);
                Some(TypedCells::times(
                    self.parser.file.dialect,
                    &times,
                    self.parser.kind,
                ))
            }
            Settled::Ambiguous { row, rivals } => {
                let mut question = self.question_on_cell(row, "can be read as more than one date.");
                for (order, time) in rivals {
                    let label = format!("{} first: {}", order.first_field(), time.in_words());
                    question = question.answer(label, ImportChoice::Dates(Some(order)));
                }
                self.ask(question);
                Some(self.as_text())
            }
        }
    }

    /// Spreadsheets and POSIX agree on the century of most two-digit years. This asks about the
    /// others, and otherwise notes how the years were read.
    fn settle_century(&mut self, times: &[Option<ParsedDateTime>]) {
        let file = self.parser.file;
        let short_years = || {
            let rows = times.iter().enumerate();
            rows.filter_map(|(row, time)| Some((row, time.as_ref()?.short_year?)))
        };
        let is_disputed =
            |year: i16| (SPREADSHEET_FIRST_YEAR..POSIX_FIRST_YEAR).contains(&(1900 + year));
        if file.choices.first_year.is_none()
            && let Some((row, year)) = short_years().find(|&(_, year)| is_disputed(year))
        {
            let question = self
                .question_on_cell(row, "has a two-digit year, which may be in either century.")
                .answer(
                    format!("It is in 19{year}"),
                    ImportChoice::FirstYear(SPREADSHEET_FIRST_YEAR),
                )
                .answer(
                    format!("It is in 20{year}"),
                    ImportChoice::FirstYear(POSIX_FIRST_YEAR),
                );
            self.ask(question);
        } else if short_years().next().is_some() {
            let heading = self.heading;
            let first = file.first_year();
            let last = first + 99;
            let note = format!("The two-digit years of `{heading}` are read as {first} to {last}.");
            self.findings.notes.push(note);
        }
    }

    fn try_booleans(&self) -> Option<TypedCells> {
        let cells = self.parser.read_booleans()?;
        Some(TypedCells::new(DataType::Boolean, cells))
    }

    /// Types a column that is neither numbers, times nor booleans, and says why if that may come as
    /// a surprise.
    fn fall_back(&mut self) -> TypedCells {
        let ColumnParser { file, column, kind } = self.parser;
        match kind {
            None => {
                if let Some(note) = why_text::note(&self.parser) {
                    self.findings.notes.push(note);
                }
            }
            Some(ColumnKind::String) => {}
            Some(kind) if column.values().next().is_none() => {
                return TypedCells::nulls(file.dialect, kind, file.lines.len());
            }
            Some(_) if self.is_in_question() => {}
            // Each value fits the chosen type by itself, but they do not fit it together.
            Some(kind) => {
                let heading = self.heading;
                let expected = kind.in_words();
                let problem =
                    format!("No one reading makes every value in column `{heading}` {expected}.");
                self.ask(Question::new(None, problem).about(heading));
            }
        }
        self.as_text()
    }

    fn as_text(&self) -> TypedCells {
        TypedCells::text(self.parser.column)
    }

    fn is_in_question(&self) -> bool {
        let is_about_column =
            |question: &Question| question.column.as_deref() == Some(self.heading);
        self.findings.questions.iter().any(is_about_column)
    }

    /// A question whose sentence starts with the cell in `row`, and goes on with `predicate`.
    fn question_on_cell(&self, row: usize, predicate: &str) -> Question {
        let value = shown(self.parser.column.text(row));
        let problem = format!("{value} in column `{}` {predicate}", self.heading);
        Question::new(self.parser.file.lines[row], problem).about(self.heading)
    }

    /// Asks a question, and adds the answer that is open to every column.
    fn ask(&mut self, question: Question) {
        let as_text = ImportChoice::Kind {
            column: self.heading.to_owned(),
            kind: Some(ColumnKind::String),
        };
        let question = question.answer("Keep the column as text", as_text);
        self.findings.questions.push(question);
    }
}

/// The first row whose amount cannot be taken to be in `unit`. A spreadsheet may show the currency
/// on some rows only. But among percentages, a bare `20` could mean 20% or 2000%.
fn first_in_other_unit(amounts: &[Option<Amount>], unit: AmountUnit) -> Option<usize> {
    let clashes = |amount: &Amount| match amount.unit {
        Some(own) => own != unit,
        None => unit == AmountUnit::PERCENT && amount.number.parse() != Ok(0.0),
    };
    amounts
        .iter()
        .position(|amount| amount.as_ref().is_some_and(clashes))
}
