//! `--table`, and the flags that answer what an import asks about its file.

use std::fs;
use std::path::Path;

use clap::{Args, ValueEnum};
use encoding_rs::{Encoding, UTF_8};

use super::data_files::unreadable;
use super::input::pair;
use super::terminal;
use crate::base::error::{Class, Error, Result};
use crate::base::settings::Settings;
use crate::data::Dialect;
use crate::formats::import::{
    self, Answer, Choices, ColumnKind, DateOrder, DecimalMark, Delimiter, HeaderChoice,
    ImportChoice, Question, RowInclusion, RowRole,
};
use crate::scenario::Scenario;

#[derive(Args)]
pub struct Tables {
    /// A CSV, TSV or JSON Lines file to query; its columns and types are inferred.
    #[arg(long, value_name = "NAME=FILE", value_parser = pair)]
    table: Vec<(String, String)>,
    /// The files' encoding, such as windows-1252, if it is not UTF-8.
    #[arg(long, requires = "table", value_parser = encoding)]
    encoding: Option<&'static Encoding>,
    /// What separates their fields; none is for one column.
    #[arg(long, requires = "table")]
    delimiter: Option<Delimiter>,
    /// Their first row is data.
    #[arg(long, requires = "table")]
    no_header: bool,
    /// The line that holds a table's column names.
    #[arg(long, value_name = "TABLE:LINE", requires = "table", value_parser = line)]
    header: Vec<Line>,
    /// Rows to leave out: totals, headers, notes, short-rows, long-rows or TABLE:LINE.
    #[arg(long, value_name = "ROWS", requires = "table", value_delimiter = ',', value_parser = rows)]
    drop: Vec<Rows>,
    /// Rows that are data, although they do not look it. It takes the same values, and wins over
    /// --drop.
    #[arg(long, value_name = "ROWS", requires = "table", value_delimiter = ',', value_parser = rows)]
    keep: Vec<Rows>,
    /// How the files write 01/02/03, if they leave that in doubt.
    #[arg(long, requires = "table")]
    dates: Option<DateOrder>,
    /// The first of the hundred years that a two-digit year can mean.
    #[arg(long, value_name = "YEAR", requires = "table", value_parser = clap::value_parser!(i16).range(1000..=9900))]
    first_year: Option<i16>,
    /// Their decimal mark, if they leave that in doubt.
    #[arg(long, requires = "table")]
    decimal: Option<DecimalMark>,
    /// Gives a column another name.
    #[arg(long, value_name = "TABLE.COLUMN=NAME", requires = "table", value_parser = pair)]
    rename: Vec<(String, String)>,
    /// Gives a column a type in place of the inferred one: string, bigint, double, decimal, date,
    /// timestamp or boolean.
    #[arg(long = "type", value_name = "TABLE.COLUMN=TYPE", requires = "table", value_parser = typed_column)]
    kinds: Vec<(String, ColumnKind)>,
    /// Reads the values that do not fit a column's --type as NULL.
    #[arg(long, value_name = "TABLE.COLUMN", requires = "kinds")]
    or_null: Vec<String>,
    /// Moves a column's currencies or percent signs into a column of their own.
    #[arg(long, value_name = "TABLE.COLUMN", requires = "table")]
    split_units: Vec<String>,
}

#[derive(Clone)]
struct Line {
    table: String,
    number: u64,
}

#[derive(Clone)]
enum Rows {
    All(RowRole),
    One(Line),
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label(label.as_bytes()).ok_or("it is no encoding that a browser knows")
}

fn typed_column(text: &str) -> Result<(String, ColumnKind), String> {
    let (column, kind) = pair(text)?;
    Ok((column, ColumnKind::from_str(kind.trim(), true)?))
}

fn line(text: &str) -> Result<Line, &'static str> {
    let parts = text
        .rsplit_once(':')
        .and_then(|(table, number)| Some((table, number.parse().ok()?)));
    let (table, number) = parts.ok_or("it needs a table, `:` and the number of a line")?;
    Ok(Line {
        table: table.to_owned(),
        number,
    })
}

fn rows(text: &str) -> Result<Rows, &'static str> {
    let all = RowRole::from_str(text, true).map(Rows::All);
    all.or(line(text).map(Rows::One))
        .map_err(|_| "it takes totals, headers, notes, short-rows, long-rows or TABLE:LINE")
}

/// The COLUMN of `TABLE.COLUMN`, if it is of this table.
fn column_of(table: &str, qualified: &str) -> Option<String> {
    Some(qualified.strip_prefix(table)?.strip_prefix('.')?.to_owned())
}

impl Tables {
    pub fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    /// Each table's CREATE statement goes before the user's script.
    pub fn add_to(&self, scenario: &mut Scenario) -> Result<()> {
        let mut settings = Settings::new(scenario.mode.engine());
        scenario
            .settings
            .iter()
            .try_for_each(|(key, value)| settings.set(key, value))?;
        self.check_table_names()?;
        for (name, file) in self.table.iter().rev() {
            let bytes = fs::read(file).map_err(|error| unreadable(Path::new(file), error))?;
            let (text, _, false) = self.encoding.unwrap_or(UTF_8).decode(&bytes) else {
                return Err(import::wrong_encoding(
                    file,
                    self.encoding.unwrap_or(UTF_8).name(),
                ));
            };
            let draft = import::import(
                Dialect::of(&settings),
                name,
                file,
                &text,
                &self.choices(name),
            )?;
            let import = draft
                .settled()
                .map_err(|question| refusal(name, file, question))?;
            for note in draft.notes() {
                terminal::print_error(&terminal::one_line(&format!("note: {file}: {note}")));
            }
            scenario.sql.insert_str(0, &import.statement);
            scenario
                .files
                .insert(import.file_name.clone(), import.contents.clone());
        }
        Ok(())
    }

    /// A flag for a table that is not there would otherwise do nothing, in silence.
    fn check_table_names(&self) -> Result<()> {
        let tables = || self.table.iter().map(|(name, _)| name);
        let mut columns = (self.kinds.iter().map(|(column, _)| ("--type", column)))
            .chain(self.rename.iter().map(|(column, _)| ("--rename", column)))
            .chain(self.or_null.iter().map(|column| ("--or-null", column)))
            .chain(
                self.split_units
                    .iter()
                    .map(|column| ("--split-units", column)),
            );
        if let Some((flag, column)) =
            columns.find(|(_, column)| tables().all(|it| column_of(it, column).is_none()))
        {
            let message =
                format!("{flag} names `{column}`, which is not TABLE.COLUMN of any --table.");
            return Err(Class::WeirInvalidData.error(message));
        }
        let single = self
            .drop
            .iter()
            .chain(&self.keep)
            .filter_map(|rows| match rows {
                Rows::One(line) => Some(line),
                Rows::All(_) => None,
            });
        match single
            .chain(&self.header)
            .find(|line| tables().all(|table| *table != line.table))
        {
            Some(Line { table, number }) => Err(Class::WeirInvalidData.error(format!(
                "`{table}:{number}` is not TABLE:LINE of any --table."
            ))),
            None => Ok(()),
        }
    }

    fn choices(&self, table: &str) -> Choices {
        let own_header = self
            .header
            .iter()
            .rfind(|line| line.table == table)
            .map(|line| HeaderChoice::Line(line.number));
        let own = |qualified: &String| column_of(table, qualified);
        let mut choices = Choices {
            delimiter: self.delimiter,
            header: own_header.or(self.no_header.then_some(HeaderChoice::Absent)),
            dates: self.dates,
            first_year: self.first_year,
            decimal: self.decimal,
            names: self
                .rename
                .iter()
                .filter_map(|(column, name)| Some((own(column)?, name.clone())))
                .collect(),
            kinds: self
                .kinds
                .iter()
                .filter_map(|(column, kind)| Some((own(column)?, *kind)))
                .collect(),
            misfits_as_null: self.or_null.iter().filter_map(own).collect(),
            split_units: self.split_units.iter().filter_map(own).collect(),
            ..Choices::default()
        };
        for (named, fate) in [
            (&self.drop, RowInclusion::Drop),
            (&self.keep, RowInclusion::Keep),
        ] {
            for rows in named {
                match rows {
                    Rows::All(role) => choices.make(ImportChoice::Role(*role, fate)),
                    Rows::One(line) if line.table == table => {
                        choices.make(ImportChoice::Line(line.number, fate))
                    }
                    Rows::One(_) => {}
                }
            }
        }
        choices
    }
}

/// The question, with the flag for each of its answers.
fn refusal(table: &str, file: &str, question: &Question) -> Error {
    let place = question
        .line
        .map_or(file.to_owned(), |line| format!("{file}, line {line}"));
    let offer =
        |Answer { label, choice }: &Answer| Some(format!("{} ({label})", flag(table, choice)?));
    let offers: Vec<String> = question.answers.iter().filter_map(offer).collect();
    let advice = if offers.is_empty() {
        String::new()
    } else {
        format!(" Add {}.", offers.join(", or "))
    };
    Class::WeirInvalidData.error(format!("{place}: {}{advice}", question.problem))
}

/// `None` for a choice that takes an earlier one back, which on a command line is done by leaving a
/// flag out.
fn flag(table: &str, choice: &ImportChoice) -> Option<String> {
    let verb = |fate: &RowInclusion| {
        if *fate == RowInclusion::Drop {
            "--drop"
        } else {
            "--keep"
        }
    };
    let (flag, value) = match choice {
        ImportChoice::Header(Some(HeaderChoice::Absent)) => return Some("--no-header".to_owned()),
        ImportChoice::Header(Some(HeaderChoice::Line(line))) => {
            ("--header", format!("{table}:{line}"))
        }
        ImportChoice::Header(None) => return None,
        ImportChoice::Delimiter(delimiter) => ("--delimiter", value_name((*delimiter)?)?),
        ImportChoice::Dates(order) => ("--dates", value_name((*order)?)?),
        ImportChoice::FirstYear(year) => ("--first-year", year.to_string()),
        ImportChoice::Decimal(mark) => ("--decimal", value_name((*mark)?)?),
        ImportChoice::Role(role, fate) => (verb(fate), value_name(*role)?),
        ImportChoice::Line(line, fate) => (verb(fate), format!("{table}:{line}")),
        ImportChoice::Name { column, name } => ("--rename", format!("{table}.{column}={name}")),
        ImportChoice::Kind { column, kind } => (
            "--type",
            format!("{table}.{column}={}", value_name((*kind)?)?),
        ),
        ImportChoice::MisfitsAsNull { column } => ("--or-null", format!("{table}.{column}")),
        ImportChoice::SplitUnits { column } => ("--split-units", format!("{table}.{column}")),
    };
    Some(format!("{flag} {}", shell_word(&value)))
}

fn value_name(value: impl ValueEnum) -> Option<String> {
    Some(value.to_possible_value()?.get_name().to_owned())
}

/// The flag is meant to be pasted into a shell, and a heading may hold anything.
fn shell_word(text: &str) -> String {
    let is_plain = text
        .chars()
        .all(|next| next.is_alphanumeric() || "_-.:=".contains(next));
    if is_plain {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
