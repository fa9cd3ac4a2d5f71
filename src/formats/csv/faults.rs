//! The ways in which a record can fail to fit its table, and the sentences that report them.
//!
//! A message says where the fault is and what it is. Most faults come from an option that is
//! missing, so where the cause is plain to see, a hint names the option to add.

use super::options::CsvFormat;
use super::records::{COMMON_DELIMITERS, CsvRecord};
use crate::base::units::counted;
use crate::data::{DataType, Field};
use crate::formats::text::shown;

/// Why a record does not fit its table.
#[derive(Clone, Copy)]
pub enum CsvFault {
    UnclosedQuote,
    TooFewFields,
    TooManyFields,
    /// The field is not a value of its column's type.
    BadField {
        column: usize,
    },
}

/// Writes the messages about one file.
#[derive(Clone, Copy)]
pub struct FaultMessages<'a> {
    pub format: &'a CsvFormat,
    pub file: &'a str,
    pub fields: &'a [Field],
}

impl FaultMessages<'_> {
    /// The file and the line, with which every message starts.
    pub fn place(&self, record: &CsvRecord) -> String {
        format!("{}, line {}", self.file, record.line)
    }

    /// A sentence that says where the fault is and what it is.
    pub fn problem(&self, record: &CsvRecord, fault: CsvFault) -> String {
        let place = self.place(record);
        let field_count = record.fields.len();
        match fault {
            CsvFault::UnclosedQuote => {
                format!("{place}: the quote that opens field {field_count} never closes.")
            }
            CsvFault::TooFewFields | CsvFault::TooManyFields => {
                let found = counted(field_count as u64, "field");
                let expected = counted(self.fields.len() as u64, "column");
                format!("{place}: the row has {found} and the table has {expected}.")
            }
            CsvFault::BadField { column } => {
                let name = &self.fields[column].name;
                let value = shown(&record.fields[column]);
                let expected = self.format.dialect.sql_type(self.fields[column].data_type);
                format!("{place}, column `{name}`: {value} is not a valid {expected}.")
            }
        }
    }

    /// The warning about a quote that Spark has kept in a value.
    pub fn unescaped_quote(&self, record: &CsvRecord) -> String {
        let place = self.place(record);
        let mut message =
            format!("{place}: a quote inside quotes is not escaped, so Spark keeps it.");
        let syntax = self.format.syntax();
        if syntax.escape != syntax.quote {
            message += " If the file doubles its quotes, add escape '\"'.";
        }
        message
    }

    /// A space and a sentence on the likely cause, or the empty string if there is none to offer.
    pub fn hint(&self, record: &CsvRecord, fault: CsvFault) -> String {
        let hint = match fault {
            CsvFault::UnclosedQuote if !self.format.syntax().multi_line => {
                Some("If fields hold line breaks, add multiLine 'true'.".to_owned())
            }
            CsvFault::UnclosedQuote | CsvFault::TooManyFields => None,
            CsvFault::TooFewFields => self.delimiter_hint(record),
            CsvFault::BadField { column } => self.field_hint(record, column).map(str::to_owned),
        };
        hint.map_or(String::new(), |hint| format!(" {hint}"))
    }

    fn field_hint(&self, record: &CsvRecord, column: usize) -> Option<&'static str> {
        let is_spark = self.format.dialect.is_spark();
        if self.looks_like_header(record) {
            return Some(if is_spark {
                "Line 1 looks like a header: add header 'true'."
            } else {
                "Line 1 looks like a header, which Flink does not expect: remove it."
            });
        }
        let text = &record.fields[column];
        if text.is_empty() {
            return Some("To read empty fields as NULL, add 'csv.null-literal' = ''.");
        }
        let data_type = self.fields[column].data_type;
        if self.format.times.has_pattern(data_type) {
            return Some("It does not fit the table's pattern.");
        }
        match data_type {
            DataType::Date => Some("Write it as 2024-03-07."),
            DataType::TimestampLtz(_) if !is_spark => Some("Write it as 2024-03-07 10:30:00Z."),
            DataType::TimestampNtz(_) | DataType::TimestampLtz(_) => {
                Some("Write it as 2024-03-07 10:30:00.")
            }
            _ if is_spark && text.trim() != text => {
                Some("Spark does not trim the spaces around it.")
            }
            _ => None,
        }
    }

    /// Whether the record is on the first line and holds the name of a column.
    fn looks_like_header(&self, record: &CsvRecord) -> bool {
        let is_column_name = |text: &str| {
            let mut names = self.fields.iter().map(|field| &field.name);
            names.any(|name| name.eq_ignore_ascii_case(text.trim()))
        };
        record.line == 1 && record.fields.iter().any(is_column_name)
    }

    /// Suggests a delimiter that would cut the record into the right number of fields.
    fn delimiter_hint(&self, record: &CsvRecord) -> Option<String> {
        let text = record.fields.as_slice();
        let would_fit =
            |&delimiter: &u8| text.split(char::from(delimiter)).count() == self.fields.len();
        let delimiter = COMMON_DELIMITERS.into_iter().find(would_fit)?;
        let option = if self.format.dialect.is_spark() {
            "sep"
        } else {
            "'csv.field-delimiter' ="
        };
        Some(format!(
            "The file seems to have another delimiter: add {option} '{}'.",
            delimiter.escape_ascii()
        ))
    }
}
