//! `--table`, and the flags that answer an import's questions about its file.
//!
//! The importer never guesses when a file is ambiguous, as with the date `01/02/03`. The page asks
//! the user, and the command fails with a message that names the flag for each answer. The doc
//! comments on the flags are their help text.

use std::fs;
use std::path::Path;

use clap::{Args, ValueEnum, value_parser};
use encoding_rs::{Encoding, UTF_8};

use super::data_files::unreadable;
use super::pairs::pair;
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
pub struct TableFlags {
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
    header: Vec<TableLine>,
    /// Rows to leave out: totals, headers, notes, short-rows, long-rows or TABLE:LINE.
    #[arg(long, value_name = "ROWS", requires = "table", value_delimiter = ',')]
    #[arg(value_parser = rows)]
    drop: Vec<RowSelection>,
    /// Rows that are data, although they do not look it. It takes the same values, and wins over
    /// --drop.
    #[arg(long, value_name = "ROWS", requires = "table", value_delimiter = ',')]
    #[arg(value_parser = rows)]
    keep: Vec<RowSelection>,
    /// How the files write 01/02/03, if they leave that in doubt.
    #[arg(long, requires = "table")]
    dates: Option<DateOrder>,
    /// The first of the hundred years that a two-digit year can mean.
    #[arg(long, value_name = "YEAR", requires = "table")]
    #[arg(value_parser = value_parser!(i16).range(1000..=9900))]
    first_year: Option<i16>,
    /// Their decimal mark, if they leave that in doubt.
    #[arg(long, requires = "table")]
    decimal: Option<DecimalMark>,
    /// Gives a column another name.
    #[arg(long, value_name = "TABLE.COLUMN=NAME", requires = "table", value_parser = pair)]
    rename: Vec<(String, String)>,
    /// Gives a column a type in place of the inferred one: string, bigint, double, decimal, date,
    /// timestamp or boolean.
    #[arg(long = "type", value_name = "TABLE.COLUMN=TYPE", requires = "table")]
    #[arg(value_parser = typed_column)]
    kinds: Vec<(String, ColumnKind)>,
    /// Reads the values that do not fit a column's --type as NULL.
    #[arg(long, value_name = "TABLE.COLUMN", requires = "kinds")]
    or_null: Vec<String>,
    /// Moves a column's currencies or percent signs into a column of their own.
    #[arg(long, value_name = "TABLE.COLUMN", requires = "table")]
    split_units: Vec<String>,
}

/// A `TABLE:LINE` argument.
#[derive(Clone)]
struct TableLine {
    table: String,
    number: u64,
}

/// An argument of `--drop` or `--keep`: all the rows of one sort, or a single line.
#[derive(Clone)]
enum RowSelection {
    All(RowRole),
    One(TableLine),
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label(label.as_bytes()).ok_or("it is no encoding that a browser knows")
}

fn typed_column(text: &str) -> Result<(String, ColumnKind), String> {
    let (column, kind) = pair(text)?;
    Ok((column, ColumnKind::from_str(kind.trim(), true)?))
}

fn line(text: &str) -> Result<TableLine, &'static str> {
    let parts = text
        .rsplit_once(':')
        .and_then(|(table, number)| Some((table, number.parse().ok()?)));
    let (table, number) = parts.ok_or("it needs a table, `:` and the number of a line")?;
    Ok(TableLine {
        table: table.to_owned(),
        number,
    })
}

fn rows(text: &str) -> Result<RowSelection, &'static str> {
    let all = RowRole::from_str(text, true).map(RowSelection::All);
    all.or(line(text).map(RowSelection::One))
        .map_err(|_| "it takes totals, headers, notes, short-rows, long-rows or TABLE:LINE")
}

/// Returns the COLUMN of `TABLE.COLUMN`, if TABLE is this table.
fn column_of(table: &str, qualified: &str) -> Option<String> {
    Some(qualified.strip_prefix(table)?.strip_prefix('.')?.to_owned())
}

impl TableFlags {
    pub fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    /// Imports each file into the scenario, and puts its CREATE statement before the user's script.
    pub fn add_to(&self, scenario: &mut Scenario) -> Result<()> {
        let mut settings = Settings::new(scenario.mode.engine());
        for (key, value) in &scenario.settings {
            settings.set(key, value)?;
        }
        self.check_column_flags()?;
        self.check_line_flags()?;
        // Each statement is put first, so going backwards leaves them in the order of the flags.
        for (name, file) in self.table.iter().rev() {
            let text = self.read_text(file)?;
            let dialect = Dialect::of(&settings);
            let draft = import::import(dialect, name, file, &text, &self.choices(name))?;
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

    fn read_text(&self, file: &str) -> Result<String> {
        let bytes = fs::read(file).map_err(|error| unreadable(Path::new(file), error))?;
        let encoding = self.encoding.unwrap_or(UTF_8);
        let (text, _, is_malformed) = encoding.decode(&bytes);
        if is_malformed {
            return Err(import::wrong_encoding(file, encoding.name()));
        }
        Ok(text.into_owned())
    }

    fn table_names(&self) -> impl Iterator<Item = &String> {
        self.table.iter().map(|(name, _)| name)
    }

    /// Refuses a `TABLE.COLUMN` whose table is not there. Its flag would otherwise do nothing, in
    /// silence.
    fn check_column_flags(&self) -> Result<()> {
        let typed = self.kinds.iter().map(|(column, _)| ("--type", column));
        let renamed = self.rename.iter().map(|(column, _)| ("--rename", column));
        let lenient = self.or_null.iter().map(|column| ("--or-null", column));
        let split = self
            .split_units
            .iter()
            .map(|column| ("--split-units", column));
        for (flag, column) in typed.chain(renamed).chain(lenient).chain(split) {
            if self
                .table_names()
                .all(|table| column_of(table, column).is_none())
            {
                let message =
                    format!("{flag} names `{column}`, which is not TABLE.COLUMN of any --table.");
                return Err(Class::WeirInvalidData.error(message));
            }
        }
        Ok(())
    }

    /// Refuses a `TABLE:LINE` whose table is not there.
    fn check_line_flags(&self) -> Result<()> {
        let selections = self.drop.iter().chain(&self.keep);
        let single_rows = selections.filter_map(|rows| match rows {
            RowSelection::One(line) => Some(line),
            RowSelection::All(_) => None,
        });
        for TableLine { table, number } in single_rows.chain(&self.header) {
            if self.table_names().all(|name| name != table) {
                let message = format!("`{table}:{number}` is not TABLE:LINE of any --table.");
                return Err(Class::WeirInvalidData.error(message));
            }
        }
        Ok(())
    }

    /// Gathers the answers that the flags give for one table.
    fn choices(&self, table: &str) -> Choices {
        let header = match self.header.iter().rfind(|line| line.table == table) {
            Some(line) => Some(HeaderChoice::Line(line.number)),
            None if self.no_header => Some(HeaderChoice::Absent),
            None => None,
        };
        let own = |qualified: &String| column_of(table, qualified);
        let mut choices = Choices {
            delimiter: self.delimiter,
            header,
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
        // `--keep` comes second, and so wins.
        for (named, inclusion) in [
            (&self.drop, RowInclusion::Drop),
            (&self.keep, RowInclusion::Keep),
        ] {
            for rows in named {
                match rows {
                    RowSelection::All(role) => choices.apply(ImportChoice::Role(*role, inclusion)),
                    RowSelection::One(line) if line.table == table => {
                        choices.apply(ImportChoice::Line(line.number, inclusion))
                    }
                    RowSelection::One(_) => {}
                }
            }
        }
        choices
    }
}

/// Turns an import's question into an error, which names the flag for each answer.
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

/// Writes the flag that makes a choice. A choice that undoes an earlier one has no flag, because on
/// a command line that is done by leaving the earlier flag out.
fn flag(table: &str, choice: &ImportChoice) -> Option<String> {
    let verb = |inclusion: &RowInclusion| match inclusion {
        RowInclusion::Drop => "--drop",
        RowInclusion::Keep => "--keep",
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
        ImportChoice::Role(role, inclusion) => (verb(inclusion), value_name(*role)?),
        ImportChoice::Line(line, inclusion) => (verb(inclusion), format!("{table}:{line}")),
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

/// Quotes text for a shell if need be. A flag is meant to be pasted, and a column's name may hold
/// anything.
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
