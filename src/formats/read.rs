//! Reads a CSV file into rows, and accounts for every field that did not make it.

use super::field::{self, FieldReading};
use super::malformed::{Malformed, Noticed};
use super::options::{CsvFormat, ParseMode};
use super::records::{COMMON_DELIMITERS, CsvRecord, found_in, shown};
use crate::base::error::{Class, Result};
use crate::base::units::counted;
use crate::data::{Batch, BatchBuilder, DataType, Field, Row, RowKind, Value, datetime};

/// How many warnings a file gets in full before the rest are only counted.
const WARNINGS_MAX: usize = 5;

/// The rows of a file.
#[derive(Debug)]
pub struct FileRows {
    /// In the file's order.
    pub rows: Batch,
    /// The line on which each row starts, from 1.
    pub lines: Vec<u64>,
    /// What each row does to the table. Empty if they all insert.
    pub kinds: Vec<RowKind>,
    /// The rows that Spark's DROPMALFORMED drops from some scans, in order.
    pub malformed: Vec<Malformed>,
    /// What was skipped, or read as something that it does not say.
    pub warnings: Vec<String>,
}

#[derive(Default)]
pub struct Warnings {
    listed: Vec<String>,
    unlisted: u64,
}

impl Warnings {
    pub fn add(&mut self, message: impl FnOnce() -> String) {
        if self.listed.len() < WARNINGS_MAX {
            self.listed.push(message());
        } else {
            self.unlisted += 1;
        }
    }

    pub fn finish(mut self, file: &str) -> Vec<String> {
        let more = format!(
            "{file} has {}.",
            counted(self.unlisted, "more such problem")
        );
        self.listed.extend((self.unlisted > 0).then_some(more));
        self.listed
    }
}

/// Why a record does not fit its table.
#[derive(Clone, Copy)]
enum Fault {
    UnclosedQuote,
    TooFewFields,
    TooManyFields,
    BadField { column: usize },
}

impl CsvFormat {
    /// Reads `text` by position into `fields`. Messages call it `file`.
    pub fn read(&self, file: &str, text: &str, fields: &[Field]) -> Result<FileRows> {
        let mut reader = Reader {
            format: self,
            file,
            fields,
            warnings: Warnings::default(),
            noticed: Vec::new(),
        };
        let mut records = self.records(file, text)?.into_iter();
        if self.header
            && let Some(header) = records.next()
        {
            reader.check_header(&header);
        }
        let mut rows = BatchBuilder::new(fields.iter().map(|field| field.data_type));
        let mut lines = Vec::new();
        let mut malformed = Vec::new();
        for record in records {
            if let Some(row) = reader.row(&record)? {
                malformed.extend(reader.noticed.drain(..).map(|noticed| Malformed {
                    row: lines.len(),
                    noticed,
                }));
                rows.push(row.iter().map(Value::cell));
                lines.push(record.line);
            }
        }
        Ok(FileRows {
            rows: rows.finish(),
            lines,
            kinds: Vec::new(),
            malformed,
            warnings: reader.warnings.finish(file),
        })
    }
}

struct Reader<'a> {
    format: &'a CsvFormat,
    file: &'a str,
    fields: &'a [Field],
    warnings: Warnings,
    /// The faults of the record in hand that make only some scans drop it.
    noticed: Vec<Noticed>,
}

impl Reader<'_> {
    /// A header in another order than the table's columns swaps them without any field being
    /// malformed.
    fn check_header(&mut self, header: &CsvRecord) {
        let same = |name: &str, field: &Field| self.format.dialect.same_name(name, &field.name);
        let is_declared = |name: &str| self.fields.iter().any(|field| same(name, field));
        let mut pairs = header.fields.iter().zip(self.fields);
        if let Some((name, field)) =
            pairs.find(|(name, field)| !same(name, field) && is_declared(name))
        {
            let (place, declared) = (self.place(header), &field.name);
            let message =
                format!("{place}: the header has `{name}` where the table has `{declared}`.");
            self.warnings
                .add(|| message + " Spark reads columns by position.");
        }
    }

    /// `None` if the record is skipped.
    fn row(&mut self, record: &CsvRecord) -> Result<Option<Row>> {
        self.check_quotes(record);
        if let Some(fault) = self.shape_fault(record)
            && !self.tolerate(record, fault)?
        {
            return Ok(None);
        }
        let mut row = vec![Value::Null; self.fields.len()];
        for (column, (text, field)) in record.fields.iter().zip(self.fields).enumerate() {
            if self.format.is_null(text)
                && !self.format.is_empty_string(text, record.is_quoted(column))
            {
                continue;
            }
            match field::read(
                self.format.dialect,
                &self.format.times,
                text,
                field.data_type,
            ) {
                FieldReading::Exact(value) => row[column] = value,
                FieldReading::Altered(value) => {
                    self.warn(|reader| {
                        let printed = reader.format.dialect.print(value.cell(), field.data_type);
                        let problem = reader.problem(record, Fault::BadField { column });
                        format!(
                            "{problem} It is read as {}.",
                            printed.as_deref().unwrap_or("NULL")
                        )
                    });
                    row[column] = value;
                }
                FieldReading::TooFine => {
                    return Err(found_in(datetime::too_fine(), self.file, record.line));
                }
                FieldReading::Malformed => {
                    let checked =
                        self.format
                            .times
                            .check_year(self.format.dialect, text, field.data_type);
                    checked.map_err(|error| found_in(error, self.file, record.line))?;
                    if !self.tolerate(record, Fault::BadField { column })? {
                        return Ok(None);
                    }
                }
            }
        }
        Ok(Some(row))
    }

    /// Spark takes any quoting for well-formed, in every mode.
    fn check_quotes(&mut self, record: &CsvRecord) {
        if record.has_unescaped_quote {
            self.warn(|reader| {
                let is_doubling = reader.format.syntax().escape == reader.format.syntax().quote;
                let hint = if is_doubling {
                    ""
                } else {
                    " If the file doubles its quotes, add escape '\"'."
                };
                format!(
                    "{}: a quote inside quotes is not escaped, so Spark keeps it.{hint}",
                    reader.place(record)
                )
            });
        }
        if record.unclosed && self.format.dialect.is_spark() {
            let problem = self.problem(record, Fault::UnclosedQuote);
            let hint = self.hint(record, Fault::UnclosedQuote);
            self.warnings
                .add(|| format!("{problem} The field takes all that follows.{hint}"));
        }
    }

    fn shape_fault(&self, record: &CsvRecord) -> Option<Fault> {
        let (found, expected) = (record.fields.len(), self.fields.len());
        // Flink's parser allows one delimiter after the last field.
        let trails = !self.format.dialect.is_spark()
            && found == expected + 1
            && record.fields[expected].is_empty();
        if record.unclosed && !self.format.dialect.is_spark() {
            Some(Fault::UnclosedQuote)
        } else if found < expected {
            Some(Fault::TooFewFields)
        } else {
            (found > expected && !trails).then_some(Fault::TooManyFields)
        }
    }

    /// Fails or warns, as the mode says, and tells whether the row is kept.
    fn tolerate(&mut self, record: &CsvRecord, fault: Fault) -> Result<bool> {
        let is_spark = self.format.dialect.is_spark();
        let (kept, outcome) = match (self.format.mode, fault) {
            (ParseMode::FailFast, _) => {
                let message = self.problem(record, fault) + &self.hint(record, fault);
                return Err(Class::MalformedRecordInParsing.error(message));
            }
            (ParseMode::Permissive, Fault::BadField { .. }) => (true, "It is read as NULL."),
            (ParseMode::Permissive, Fault::TooFewFields) => (true, "The missing fields are NULL."),
            (ParseMode::Permissive, Fault::TooManyFields) if is_spark => {
                (true, "The extra fields are left out.")
            }
            (ParseMode::DropMalformed, Fault::BadField { column }) => {
                self.noticed.push(Noticed::InColumn(column));
                (true, "A query that reads this column skips the row.")
            }
            // With multiLine, Spark cuts a record into all its fields whatever the query reads.
            (ParseMode::DropMalformed, _) if self.format.syntax().multi_line => {
                (false, "The row is skipped.")
            }
            (ParseMode::DropMalformed, _) => {
                self.noticed.push(Noticed::InWholeRow);
                (true, "A query that reads every column skips the row.")
            }
            (_, Fault::UnclosedQuote) if self.format.syntax().multi_line => {
                (false, "The rest of the file is skipped.")
            }
            _ => (false, "The row is skipped."),
        };
        self.warn(|reader| {
            format!(
                "{} {outcome}{}",
                reader.problem(record, fault),
                reader.hint(record, fault)
            )
        });
        Ok(kept)
    }

    fn warn(&mut self, message: impl FnOnce(&Self) -> String) {
        let mut warnings = std::mem::take(&mut self.warnings);
        warnings.add(|| message(self));
        self.warnings = warnings;
    }

    fn place(&self, record: &CsvRecord) -> String {
        format!("{}, line {}", self.file, record.line)
    }

    fn problem(&self, record: &CsvRecord, fault: Fault) -> String {
        let place = self.place(record);
        match fault {
            Fault::UnclosedQuote => {
                format!(
                    "{place}: the quote that opens field {} never closes.",
                    record.fields.len()
                )
            }
            Fault::TooFewFields | Fault::TooManyFields => {
                let found = counted(record.fields.len() as u64, "field");
                format!(
                    "{place}: the row has {found} and the table has {}.",
                    counted(self.fields.len() as u64, "column")
                )
            }
            Fault::BadField { column } => {
                let Field {
                    name, data_type, ..
                } = &self.fields[column];
                let (value, expected) = (
                    shown(&record.fields[column]),
                    self.format.dialect.sql_type(*data_type),
                );
                format!("{place}, column `{name}`: {value} is not a valid {expected}.")
            }
        }
    }

    /// A sentence on the likely cause, after a space, or nothing.
    fn hint(&self, record: &CsvRecord, fault: Fault) -> String {
        let is_spark = self.format.dialect.is_spark();
        let is_name = |text: &str| {
            self.fields
                .iter()
                .any(|field| field.name.eq_ignore_ascii_case(text.trim()))
        };
        let is_header = record.fields.iter().any(is_name) && record.line == 1;
        let hint = match fault {
            Fault::TooFewFields => return self.delimiter_hint(record).unwrap_or_default(),
            Fault::UnclosedQuote if !self.format.syntax().multi_line => {
                "If fields hold line breaks, add multiLine 'true'."
            }
            Fault::UnclosedQuote | Fault::TooManyFields => return String::new(),
            _ if is_header && is_spark => "Line 1 looks like a header: add header 'true'.",
            _ if is_header => "Line 1 looks like a header, which Flink does not expect: remove it.",
            Fault::BadField { column } => {
                match (&record.fields[column], self.fields[column].data_type) {
                    ("", _) => "To read empty fields as NULL, add 'csv.null-literal' = ''.",
                    (_, data_type) if self.format.times.has(data_type) => {
                        "It does not fit the table's pattern."
                    }
                    (_, DataType::Date) => "Write it as 2024-03-07.",
                    (_, DataType::Instant(_)) if !is_spark => "Write it as 2024-03-07 10:30:00Z.",
                    (_, DataType::Timestamp(_) | DataType::Instant(_)) => {
                        "Write it as 2024-03-07 10:30:00."
                    }
                    (text, _) if is_spark && text.trim() != text => {
                        "Spark does not trim the spaces around it."
                    }
                    _ => return String::new(),
                }
            }
        };
        format!(" {hint}")
    }

    fn delimiter_hint(&self, record: &CsvRecord) -> Option<String> {
        let would_fit = |&delimiter: &u8| {
            record
                .fields
                .as_slice()
                .bytes()
                .filter(|&byte| byte == delimiter)
                .count()
                + 1
                == self.fields.len()
        };
        let delimiter = COMMON_DELIMITERS
            .into_iter()
            .find(would_fit)?
            .escape_ascii();
        let option = if self.format.dialect.is_spark() {
            "sep"
        } else {
            "'csv.field-delimiter' ="
        };
        Some(format!(
            " The file seems to have another delimiter: add {option} '{delimiter}'."
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Dialect;
    use crate::formats::testing::{FLINK, SPARK, format, printed};

    fn read(dialect: Dialect, options: &[(&str, &str)], text: &str) -> Result<FileRows> {
        let field = |(name, data_type): (&str, _)| Field::new(name.into(), data_type);
        format(dialect, options).read(
            "t.csv",
            text,
            &[("id", DataType::Int), ("name", DataType::String)].map(field),
        )
    }

    const FAULTY: &str = "1,Ann\nx,Bo\n3\n4,Di,extra\n5,\n";

    #[test]
    fn spark_modes_null_drop_or_fail() {
        let table = read(SPARK, &[], FAULTY).unwrap();
        assert_eq!(
            printed(&table),
            ["1|Ann", "NULL|Bo", "3|NULL", "4|Di", "5|NULL"]
        );
        let warnings = [
            "t.csv, line 2, column `id`: 'x' is not a valid INT. It is read as NULL.",
            "t.csv, line 3: the row has 1 field and the table has 2 columns. The missing fields \
             are NULL.",
            "t.csv, line 4: the row has 3 fields and the table has 2 columns. The extra fields \
             are left out.",
        ];
        assert_eq!(table.warnings, warnings);
        let table = read(SPARK, &[("mode", "dropMalformed")], FAULTY).unwrap();
        let dropped = |columns: &[usize]| -> Vec<usize> {
            table
                .malformed
                .iter()
                .filter(|it| it.is_dropped(columns, 2))
                .map(|it| it.row)
                .collect()
        };
        assert_eq!(
            [dropped(&[0, 1]), dropped(&[0]), dropped(&[1])],
            [vec![1, 2, 3], vec![1], vec![]]
        );
        assert_eq!(table.warnings.len(), 3);
        let error = read(SPARK, &[("mode", "FAILFAST")], FAULTY)
            .unwrap_err()
            .to_string();
        assert_eq!(
            error,
            "[MALFORMED_RECORD_IN_PARSING] t.csv, line 2, column `id`: 'x' is not a valid INT."
        );
    }

    #[test]
    fn flink_ignoring_errors_nulls_fields_and_skips_long_rows() {
        let table = read(FLINK, &[("csv.ignore-parse-errors", "true")], FAULTY).unwrap();
        assert_eq!(printed(&table), ["1|Ann", "NULL|Bo", "3|NULL", "5|"]);
        assert!(table.warnings[2].ends_with("The row is skipped."));
    }

    #[test]
    fn options_change_quotes_comments_and_nulls() {
        let options = [
            ("csv.null-literal", ""),
            ("csv.allow-comments", "true"),
            ("csv.quote-character", "'"),
        ];
        assert_eq!(
            printed(&read(FLINK, &options, "#\n,\n2,'a,\nb',").unwrap()),
            ["NULL|NULL", "2|a,\nb"]
        );
        assert_eq!(
            printed(&read(FLINK, &[("csv.disable-quote-character", "true")], "1,\"a").unwrap()),
            ["1|\"a"]
        );
        let options = [
            ("header", "true"),
            ("sep", ";"),
            ("nullValue", "NA"),
            ("multiLine", "true"),
            ("comment", "%"),
        ];
        assert_eq!(
            printed(&read(SPARK, &options, "%\nid;name\nNA;\"a\nb\"").unwrap()),
            ["NULL|a\nb"]
        );
    }

    #[test]
    fn spark_reads_two_quotes_as_an_empty_string_once_null_has_another_spelling() {
        let text = "1,\"\"\n2,\n\"3\",NA";
        assert_eq!(
            printed(&read(SPARK, &[], text).unwrap()),
            ["1|NULL", "2|NULL", "3|NA"]
        );
        assert_eq!(
            printed(&read(SPARK, &[("nullValue", "NA")], text).unwrap()),
            ["1|", "2|NULL", "3|NULL"]
        );
    }

    #[test]
    fn plain_causes_get_a_hint() {
        let failure = |text| read(FLINK, &[], text).unwrap_err().into_message();
        assert!(
            failure("id,name\n1,Ann")
                .ends_with("a header, which Flink does not expect: remove it.")
        );
        assert!(failure("1;Ann").ends_with("add 'csv.field-delimiter' = ';'."));
        assert!(failure(",Ann").ends_with("add 'csv.null-literal' = ''."));
        assert!(
            read(SPARK, &[], "1,\"a\nb\"").unwrap().warnings[0].ends_with("add multiLine 'true'.")
        );
        assert!(
            read(SPARK, &[], "1,\"a\"\"b\"").unwrap().warnings[0].ends_with("add escape '\"'.")
        );
        let swapped = read(SPARK, &[("header", "true")], "name,id\n1,2").unwrap();
        assert!(swapped.warnings[0].contains("the header has `name` where the table has `id`"));
    }

    #[test]
    fn warnings_past_the_first_few_are_counted() {
        let table = read(SPARK, &[], &"x,y\n".repeat(12)).unwrap();
        assert_eq!(
            table.warnings[WARNINGS_MAX..],
            ["t.csv has 7 more such problems."]
        );
    }
}
