//! Cuts CSV into records as Spark does, which uses the `CsvParser` of the univocity library.
//!
//! That parser departs from RFC 4180 inside quotes. There a quote has to follow the `escape`
//! character, which by default is the backslash, so a doubled quote is *not* one quote. After a
//! quote that is neither escaped nor at the end of the field, Spark gives up on the quoting: the
//! field keeps its quotes, and ends at the next delimiter.
//!
//! | In the file | By the standard | In Spark, by default |
//! |---|---|---|
//! | `"a, b"` | `a, b` | `a, b` |
//! | `"a""b"` | `a"b` | `"a""b"` |
//! | `"a\"b"` | not valid | `a"b` |
//!
//! A line break ends a record even inside quotes, unless the option `multiLine` is on. That is what
//! lets Spark split a file between tasks at any line.

use csv::StringRecord;

use super::records::{CsvRecord, CsvSyntax};
use crate::base::error::{Error, Result};
use crate::formats::text::{count_line_breaks, found_in, normalize_lines};

/// From which ends of a field Spark cuts whitespace. It never cuts any from inside quotes.
#[derive(Clone, Copy, Default)]
pub struct Trimming {
    pub start: bool,
    pub end: bool,
}

/// Cuts the `text` of `file` into records, and skips blank lines and comments.
pub fn records(
    syntax: CsvSyntax,
    trimming: Trimming,
    file: &str,
    text: &str,
) -> Result<Vec<CsvRecord>> {
    let text = normalize_lines(text);
    // With multiLine, a line of spaces is a record.
    let keeps_spaces = syntax.multi_line && !trimming.start;
    let mut records: Vec<CsvRecord> = Vec::new();
    let mut scratch = String::new();
    let mut rest = text.as_str();
    let mut line = 1;
    while let Some((first_line, later_lines)) = rest.split_once('\n') {
        let is_blank = if keeps_spaces {
            first_line.is_empty()
        } else {
            first_line.chars().all(is_whitespace)
        };
        if is_blank || first_line.bytes().next() == syntax.comment {
            rest = later_lines;
            line += 1;
            continue;
        }

        // With multiLine, a record may run up to the line break that `normalize_lines` has added.
        let source = if syntax.multi_line {
            &rest[..rest.len() - 1]
        } else {
            first_line
        };
        // Most records are as wide as the one before, so this spares growing them field by field.
        let expected_fields = records.last().map_or(0, |last| last.fields.len());
        let fields = StringRecord::with_capacity(first_line.len(), expected_fields);
        let mut parser = RecordParser {
            syntax,
            trimming,
            rest: source,
        };
        let Some(record) = parser.record(line, fields, &mut scratch) else {
            return Err(refusal(file, line));
        };
        records.push(record);

        let record_length = source.len() - parser.rest.len();
        let (consumed, after) = rest.split_at(record_length + 1);
        line += if syntax.multi_line {
            count_line_breaks(consumed.as_bytes())
        } else {
            1
        };
        rest = after;
    }
    Ok(records)
}

/// The error for the one form of quoting on which Weir does not follow univocity.
fn refusal(file: &str, line: u64) -> Error {
    let error = Error::unsupported(
        "an unescaped quote right before the escape character in a quoted CSV field",
    );
    let mut error = found_in(error, file, line);
    error.message += " If the file doubles its quotes, add escape '\"'.";
    error
}

/// Spark counts every control character as whitespace.
fn is_whitespace(next: char) -> bool {
    next <= ' '
}

/// How a field turned out to be quoted.
#[derive(Clone, Copy, PartialEq)]
enum FieldQuoting {
    Unquoted,
    Closed,
    /// The text ended inside the quotes.
    Unclosed,
    /// The field has a quote that is not escaped, and keeps it.
    Abandoned,
}

/// Parses one record. Its methods return `None` for the form that Weir [refuses](refusal).
struct RecordParser<'t> {
    syntax: CsvSyntax,
    trimming: Trimming,
    rest: &'t str,
}

impl<'t> RecordParser<'t> {
    /// Reads up to the line break that ends the record, into the empty `fields`. Each field is put
    /// together in `value`, which is reused so that no field needs an allocation.
    fn record(&mut self, line: u64, fields: StringRecord, value: &mut String) -> Option<CsvRecord> {
        let mut record = CsvRecord {
            line,
            fields,
            has_unclosed_quote: false,
            has_unescaped_quote: false,
            quoted: Vec::new(),
        };
        loop {
            value.clear();
            match self.field(value)? {
                FieldQuoting::Unquoted => {}
                FieldQuoting::Closed => {
                    record.quoted.resize(record.fields.len(), false);
                    record.quoted.push(true);
                }
                FieldQuoting::Unclosed => record.has_unclosed_quote = true,
                FieldQuoting::Abandoned => record.has_unescaped_quote = true,
            }
            record.fields.push_field(value);
            if !self.eat(self.syntax.delimiter) {
                return Some(record);
            }
        }
    }

    #[inline(always)]
    fn field(&mut self, value: &mut String) -> Option<FieldQuoting> {
        if self.trimming.start {
            self.take_whitespace();
        }
        if let Some(quote) = self.syntax.quote
            && self.eat(quote)
        {
            return self.quoted_field(quote, value);
        }
        value.push_str(self.take_rest_of_field());
        self.trim_end(value);
        Some(FieldQuoting::Unquoted)
    }

    /// Reads what follows an opening quote.
    fn quoted_field(&mut self, quote: u8, value: &mut String) -> Option<FieldQuoting> {
        // A lone quote at the very end is kept as the value.
        if self.rest.is_empty() {
            value.push(quote.into());
        }
        // Without an escape character, Spark takes the quotes at the start of a field as escaped,
        // unless the field is just `""`.
        if self.syntax.escape.is_none() {
            let ends_after_next =
                matches!(self.rest.as_bytes(), [_, second, ..] if self.ends_field(*second));
            while !ends_after_next && self.eat(quote) {
                value.push(quote.into());
            }
        }

        // With the quote as its own escape character, quotes are doubled as in the standard.
        let doubles_quotes = self.syntax.escape == Some(quote);
        let escape = if doubles_quotes {
            None
        } else {
            self.syntax.escape
        };
        loop {
            value.push_str(self.take_until(|byte| byte == quote || Some(byte) == escape));
            if let Some(escape) = escape
                && self.eat(escape)
            {
                // Before any other character the escape stands for itself, as in `"C:\data"`.
                if self.eat(quote) {
                    value.push(quote.into());
                } else if self.eat(escape) || !self.rest.is_empty() {
                    value.push(escape.into());
                }
            } else if !self.eat(quote) {
                return Some(FieldQuoting::Unclosed);
            } else if doubles_quotes && self.eat(quote) {
                value.push(quote.into());
            } else {
                return self.after_quote(quote, value);
            }
        }
    }

    /// Reads what follows a quote that may close the field. Of several quotes in a row, only the
    /// last can.
    fn after_quote(&mut self, quote: u8, value: &mut String) -> Option<FieldQuoting> {
        let mut quoting = FieldQuoting::Closed;
        while self.eat(quote) {
            value.push(quote.into());
            quoting = FieldQuoting::Abandoned;
        }
        if let Some(escape) = self.syntax.escape
            && self.eat(escape)
        {
            return None;
        }
        let gap = self.take_whitespace();
        if self
            .rest
            .bytes()
            .next()
            .is_none_or(|next| self.ends_field(next))
        {
            return Some(quoting);
        }

        // More text follows, so the quotes were not quoting after all. Both are put back.
        let tail = self.take_rest_of_field();
        value.insert(0, quote.into());
        value.push(quote.into());
        value.push_str(gap);
        value.push_str(tail);
        // At the end of the text, Spark adds a quote if the second character after a gap is one and
        // the first is not.
        let first_quote = tail.chars().position(|next| next == char::from(quote));
        if self.rest.is_empty() && !gap.is_empty() && first_quote == Some(1) {
            value.push(quote.into());
        }
        self.trim_end(value);
        Some(FieldQuoting::Abandoned)
    }

    fn trim_end(&self, value: &mut String) {
        if self.trimming.end {
            value.truncate(value.trim_end_matches(is_whitespace).len());
        }
    }

    fn ends_field(&self, byte: u8) -> bool {
        byte == self.syntax.delimiter || byte == b'\n'
    }

    fn take_rest_of_field(&mut self) -> &'t str {
        let delimiter = self.syntax.delimiter;
        self.take_until(|byte| byte == delimiter || byte == b'\n')
    }

    /// Stops at the end of the field, since a tab may be both whitespace and the delimiter.
    fn take_whitespace(&mut self) -> &'t str {
        let delimiter = self.syntax.delimiter;
        self.take_until(|byte| !is_whitespace(byte.into()) || byte == delimiter || byte == b'\n')
    }

    fn take_until(&mut self, stops: impl Fn(u8) -> bool) -> &'t str {
        let end = self.rest.bytes().position(stops).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(end);
        self.rest = rest;
        taken
    }

    /// Consumes `wanted` if it comes next.
    fn eat(&mut self, wanted: u8) -> bool {
        let Some(rest) = self.rest.strip_prefix(char::from(wanted)) else {
            return false;
        };
        self.rest = rest;
        true
    }
}
