//! The doubts about a header that arise only once the columns have their types and names: whether
//! it is really a row of data, and whether it has the same name twice.

use std::collections::BTreeSet;

use super::choices::{Choices, HeaderChoice, ImportChoice};
use super::columns::TypedColumn;
use super::findings::Question;
use super::sheet::{ImportSheet, is_value};
use crate::data::{DataType, Dialect};
use crate::formats::text::shown;

/// Asks whether the header is data, if every column of values is also named by a value. Years are
/// common headings, and do not count.
pub fn value_in_header(
    sheet: &ImportSheet,
    columns: &[TypedColumn],
    choices: &Choices,
) -> Option<Question> {
    if choices.header.is_some() || sheet.quotes_text {
        return None;
    }
    let line = sheet.header_line?;
    let holds_values = |heading: &str| {
        columns
            .iter()
            .any(|column| column.heading == heading && column.data_type != DataType::String)
    };
    let titles: Vec<&str> = sheet
        .columns
        .iter()
        .filter(|column| holds_values(&column.heading))
        .map(|column| column.title.as_str())
        .collect();
    let is_year = |title: &str| matches!(title.parse(), Ok(1900..=2100));
    if !titles
        .iter()
        .all(|title| is_value(title) && !is_year(title))
    {
        return None;
    }

    let example = shown(titles.first()?);
    let problem = format!("{example} looks like a value, and not like a column name.");
    let header = |choice| ImportChoice::Header(Some(choice));
    let question = Question::new(line, problem)
        .answer("The file has no header", header(HeaderChoice::Absent))
        .answer("This line is the header", header(HeaderChoice::Line(line)));
    Some(question)
}

/// Asks about the first column that has the name of an earlier one. Numbering it in silence would
/// let `sum(amount)` pick one of two columns without the user knowing of the other.
pub fn clashing_name(
    dialect: Dialect,
    sheet: &ImportSheet,
    columns: &[TypedColumn],
    choices: &Choices,
) -> Option<Question> {
    let mut seen = BTreeSet::new();
    for column in columns {
        let name = intended_name(sheet, column, choices);
        let comparable = if dialect.is_spark() {
            name.to_lowercase()
        } else {
            name.to_owned()
        };
        if seen.insert(comparable) {
            continue;
        }

        let others = || {
            columns
                .iter()
                .filter(|other| other.heading != column.heading)
        };
        let is_free =
            |candidate: &String| !others().any(|other| dialect.same_name(&other.name, candidate));
        let free_name = (2..)
            .map(|number| format!("{name}_{number}"))
            .find(is_free)?;
        let label = format!("Call the later one {free_name}");
        let rename = ImportChoice::Name {
            column: column.heading.clone(),
            name: free_name,
        };
        let question = Question::new(
            sheet.header_line,
            format!("Two columns are named `{name}`."),
        );
        return Some(question.about(&column.heading).answer(label, rename));
    }
    None
}

/// The name that the user or the file gave a column, before any number was added to make it unique.
fn intended_name<'a>(
    sheet: &'a ImportSheet,
    column: &'a TypedColumn,
    choices: &Choices,
) -> &'a str {
    let is_renamed = choices.names.contains_key(&column.heading);
    match sheet
        .columns
        .iter()
        .find(|source| source.heading == column.heading)
    {
        Some(source) if !is_renamed && !source.title.is_empty() => &source.title,
        _ => &column.name,
    }
}
