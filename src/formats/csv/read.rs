//! Converts the records of a CSV file to rows, and accounts for every field that does not make it.
//!
//! Fields are matched to columns by position, and never by the names in a header. What becomes of a
//! record that does not fit depends on the table's mode, as in Spark's `FailureSafeParser`:
//!
//! | Fault | PERMISSIVE | DROPMALFORMED | Flink's `ignore-parse-errors` |
//! |---|---|---|---|
//! | A bad field | NULL | dropped if the query reads it | NULL |
//! | Too few fields | padded | dropped if the query reads all columns | padded |
//! | Too many fields | cut off | dropped if the query reads all columns | skipped |
//!
//! Under FAILFAST, and in Flink by default, any fault fails the query.

use super::faults::{CsvFault, FaultMessages};
use super::options::CsvFormat;
use super::records::CsvRecord;
use crate::base::error::{Class, Result};
use crate::data::{DataType, Field, Value, datetime};
use crate::formats::field::{self, FieldReading};
use crate::formats::file_rows::{FileRows, FileRowsBuilder};
use crate::formats::malformed::Noticed;
use crate::formats::option::ParseMode;
use crate::formats::text::found_in;

impl CsvFormat {
    /// Reads `text` into rows with these `fields`. Messages refer to the text as `file`.
    pub fn read(&self, file: &str, text: &str, fields: &[Field]) -> Result<FileRows> {
        let mut reader = CsvReader {
            format: self,
            fields,
            messages: FaultMessages {
                format: self,
                file,
                fields,
            },
            output: FileRowsBuilder::new(fields),
        };
        let mut records = self.records(file, text)?.into_iter();
        if self.has_header
            && let Some(header) = records.next()
        {
            reader.check_header(&header);
        }
        for record in records {
            reader.read_record(&record)?;
        }
        Ok(reader.output.finish(file))
    }

    #[inline(always)]
    fn read_field(&self, text: &str, data_type: DataType) -> FieldReading {
        if self.dialect.is_spark() {
            FieldReading::exact_or_malformed(self.times.read(self.dialect, text, data_type))
        } else {
            field::read_as_flink(self.dialect, text, data_type)
        }
    }
}

/// What becomes of a record with a fault, if the query goes on.
#[derive(Clone, Copy, PartialEq)]
enum FaultOutcome {
    Keep,
    /// The record is kept, for those scans that do not notice the fault.
    KeepUnless(Noticed),
    Skip,
}

/// The reading of one file.
struct CsvReader<'a> {
    format: &'a CsvFormat,
    fields: &'a [Field],
    messages: FaultMessages<'a>,
    output: FileRowsBuilder,
}

impl CsvReader<'_> {
    /// Warns if the header has the table's columns in another order. That swaps their values,
    /// perhaps without any field being malformed.
    fn check_header(&mut self, header: &CsvRecord) {
        let dialect = self.format.dialect;
        for (name, field) in header.fields.iter().zip(self.fields) {
            let has_name = |field: &Field| dialect.same_name(name, &field.name);
            if !has_name(field) && self.fields.iter().any(has_name) {
                let place = self.messages.place(header);
                self.output.warn(|| {
                    format!(
                        "{place}: the header has `{name}` where the table has `{}`. Spark reads \
                         columns by position.",
                        field.name
                    )
                });
                return;
            }
        }
    }

    /// Adds the record's row to the output, unless a fault has it skipped.
    fn read_record(&mut self, record: &CsvRecord) -> Result<()> {
        let format = self.format;
        if format.dialect.is_spark() {
            self.warn_of_quotes(record);
        }
        if let Some(fault) = self.shape_fault(record)
            && self.handle_fault(record, fault)? == FaultOutcome::Skip
        {
            return Ok(());
        }

        let mut row = vec![Value::Null; self.fields.len()];
        for (column, (text, field)) in record.fields.iter().zip(self.fields).enumerate() {
            if format.spells_null(text) {
                let is_quoted_empty = text.is_empty() && record.is_quoted(column);
                if !(is_quoted_empty && format.keeps_quoted_empty_strings()) {
                    continue;
                }
            }
            let located = |refusal| found_in(refusal, self.messages.file, record.line);
            match format.read_field(text, field.data_type) {
                FieldReading::Exact(value) => row[column] = value,
                FieldReading::Altered(value) => {
                    self.warn_of_altered_value(record, column, &value);
                    row[column] = value;
                }
                FieldReading::TooFine => return Err(located(datetime::nanoseconds_refusal())),
                FieldReading::Malformed => {
                    format
                        .times
                        .check_year(format.dialect, text, field.data_type)
                        .map_err(located)?;
                    // No mode skips a record for a bad field, so the field is left NULL.
                    self.handle_fault(record, CsvFault::BadField { column })?;
                }
            }
        }
        self.output.push(&row, record.line);
        Ok(())
    }

    /// Spark accepts any quoting in every mode, so odd quotes are only worth a warning.
    fn warn_of_quotes(&mut self, record: &CsvRecord) {
        if record.has_unescaped_quote {
            self.output.warn(|| self.messages.unescaped_quote(record));
        }
        if record.has_unclosed_quote {
            self.warn(
                record,
                CsvFault::UnclosedQuote,
                "The field takes all that follows.",
            );
        }
    }

    fn warn_of_altered_value(&mut self, record: &CsvRecord, column: usize, value: &Value) {
        self.output.warn(|| {
            let problem = self.messages.problem(record, CsvFault::BadField { column });
            let printed = self
                .format
                .dialect
                .print(value.cell(), self.fields[column].data_type);
            format!(
                "{problem} It is read as {}.",
                printed.as_deref().unwrap_or("NULL")
            )
        });
    }

    /// What is wrong with the record as a whole, before any field is converted.
    fn shape_fault(&self, record: &CsvRecord) -> Option<CsvFault> {
        let is_flink = !self.format.dialect.is_spark();
        let found = record.fields.len();
        let expected = self.fields.len();
        // Flink's parser allows one delimiter after the last field.
        let has_trailing_delimiter =
            is_flink && found == expected + 1 && record.fields[expected].is_empty();
        if is_flink && record.has_unclosed_quote {
            Some(CsvFault::UnclosedQuote)
        } else if found < expected {
            Some(CsvFault::TooFewFields)
        } else if found > expected && !has_trailing_delimiter {
            Some(CsvFault::TooManyFields)
        } else {
            None
        }
    }

    /// Fails or warns, as the table's mode says, and returns what becomes of the record.
    fn handle_fault(&mut self, record: &CsvRecord, fault: CsvFault) -> Result<FaultOutcome> {
        use FaultOutcome::{Keep, KeepUnless, Skip};

        let is_spark = self.format.dialect.is_spark();
        let is_multi_line = self.format.syntax().multi_line;
        let (outcome, consequence) = match self.format.mode {
            ParseMode::FailFast => {
                let message =
                    self.messages.problem(record, fault) + &self.messages.hint(record, fault);
                return Err(Class::MalformedRecordInParsing.error(message));
            }
            ParseMode::Permissive => match fault {
                CsvFault::BadField { .. } => (Keep, "It is read as NULL."),
                CsvFault::TooFewFields => (Keep, "The missing fields are NULL."),
                CsvFault::TooManyFields if is_spark => (Keep, "The extra fields are left out."),
                CsvFault::TooManyFields => (Skip, "The row is skipped."),
                CsvFault::UnclosedQuote => (Skip, "The rest of the file is skipped."),
            },
            ParseMode::DropMalformed => match fault {
                CsvFault::BadField { column } => (
                    KeepUnless(Noticed::InColumn(column)),
                    "A query that reads this column skips the row.",
                ),
                // With multiLine, Spark cuts a record into all its fields whatever the query reads.
                _ if is_multi_line => (Skip, "The row is skipped."),
                _ => (
                    KeepUnless(Noticed::InWholeRow),
                    "A query that reads every column skips the row.",
                ),
            },
        };
        if let KeepUnless(noticed) = outcome {
            self.output.mark_next_row(noticed);
        }
        self.warn(record, fault, consequence);
        Ok(outcome)
    }

    fn warn(&mut self, record: &CsvRecord, fault: CsvFault, consequence: &str) {
        self.output.warn(|| {
            let problem = self.messages.problem(record, fault);
            let hint = self.messages.hint(record, fault);
            format!("{problem} {consequence}{hint}")
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Dialect;
    use crate::formats::file_rows::WARNINGS_MAX;
    use crate::formats::testing::{FLINK, SPARK, format, printed};

    /// A good record, a bad field, a short record, a long record and an empty field.
    const FAULTY: &str = "1,Ann\nx,Bo\n3\n4,Di,extra\n5,\n";

    /// Reads `text` as a table `(id INT, name STRING)`.
    fn read(dialect: Dialect, options: &[(&str, &str)], text: &str) -> Result<FileRows> {
        let fields = [
            Field::new("id".into(), DataType::Int),
            Field::new("name".into(), DataType::String),
        ];
        format(dialect, options).read("t.csv", text, &fields)
    }

    fn rows(dialect: Dialect, options: &[(&str, &str)], text: &str) -> Vec<String> {
        printed(&read(dialect, options, text).unwrap())
    }

    #[test]
    fn permissive_mode_keeps_every_row_and_warns() {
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
    }

    #[test]
    fn what_dropmalformed_drops_depends_on_the_columns_read() {
        let table = read(SPARK, &[("mode", "dropMalformed")], FAULTY).unwrap();
        let dropped = |columns: &[usize]| -> Vec<usize> {
            let noticed = table
                .malformed
                .iter()
                .filter(|fault| fault.is_dropped(columns, 2));
            noticed.map(|fault| fault.row).collect()
        };
        assert_eq!(dropped(&[0, 1]), [1, 2, 3]);
        assert_eq!(dropped(&[0]), [1]);
        assert!(dropped(&[1]).is_empty());
        assert_eq!(table.warnings.len(), 3);
    }

    #[test]
    fn failfast_names_the_first_fault() {
        let error = read(SPARK, &[("mode", "FAILFAST")], FAULTY).unwrap_err();
        assert_eq!(
            error.to_string(),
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
    fn flinks_options_change_quotes_comments_and_nulls() {
        let options = [
            ("csv.null-literal", ""),
            ("csv.allow-comments", "true"),
            ("csv.quote-character", "'"),
        ];
        assert_eq!(
            rows(FLINK, &options, "#\n,\n2,'a,\nb',"),
            ["NULL|NULL", "2|a,\nb"]
        );
        let options = [("csv.disable-quote-character", "true")];
        assert_eq!(rows(FLINK, &options, "1,\"a"), ["1|\"a"]);
    }

    #[test]
    fn sparks_options_change_delimiters_comments_and_nulls() {
        let options = [
            ("header", "true"),
            ("sep", ";"),
            ("nullValue", "NA"),
            ("multiLine", "true"),
            ("comment", "%"),
        ];
        assert_eq!(
            rows(SPARK, &options, "%\nid;name\nNA;\"a\nb\""),
            ["NULL|a\nb"]
        );
    }

    #[test]
    fn spark_reads_two_quotes_as_an_empty_string_once_null_has_another_spelling() {
        let text = "1,\"\"\n2,\n\"3\",NA";
        assert_eq!(rows(SPARK, &[], text), ["1|NULL", "2|NULL", "3|NA"]);
        assert_eq!(
            rows(SPARK, &[("nullValue", "NA")], text),
            ["1|", "2|NULL", "3|NULL"]
        );
    }

    #[test]
    fn a_failure_with_a_plain_cause_gets_a_hint() {
        let failure = |text| read(FLINK, &[], text).unwrap_err().into_message();
        assert!(
            failure("id,name\n1,Ann")
                .ends_with("a header, which Flink does not expect: remove it.")
        );
        assert!(failure("1;Ann").ends_with("add 'csv.field-delimiter' = ';'."));
        assert!(failure(",Ann").ends_with("add 'csv.null-literal' = ''."));
    }

    #[test]
    fn a_warning_about_quotes_names_the_missing_option() {
        let warning = |text| read(SPARK, &[], text).unwrap().warnings.remove(0);
        assert!(warning("1,\"a\nb\"").ends_with("add multiLine 'true'."));
        assert!(warning("1,\"a\"\"b\"").ends_with("add escape '\"'."));
    }

    #[test]
    fn a_header_in_another_order_gets_a_warning() {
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
