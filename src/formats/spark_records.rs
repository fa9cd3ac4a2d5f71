//! Cuts CSV into records as Spark's reader, univocity, does.
//!
//! It differs from RFC 4180 inside quotes. There a quote has to follow the `escape` character,
//! which by default is the backslash, so a doubled quote is *not* one quote. After a quote that
//! neither is escaped nor ends the field, Spark gives up on the quoting: the field keeps its quotes
//! and ends at the next delimiter.

use csv::StringRecord;

use super::records::{CsvRecord, CsvSyntax, found_in, line_breaks, plain_lines};
use crate::base::error::{Error, Result};

/// From which ends of a field Spark cuts whitespace. It never cuts any from inside quotes.
#[derive(Clone, Copy, Default)]
pub struct Trimming {
    pub start: bool,
    pub end: bool,
}

/// Every record of `file` but blank lines and comments.
pub fn records(
    syntax: CsvSyntax,
    trimming: Trimming,
    file: &str,
    text: &str,
) -> Result<Vec<CsvRecord>> {
    let text = plain_lines(text);
    let mut records: Vec<CsvRecord> = Vec::new();
    let mut value = String::new();
    let mut rest = text.as_str();
    let mut line = 1;
    while let Some((first_line, later_lines)) = rest.split_once('\n') {
        // With multiLine, a line of spaces is a record.
        let keeps_spaces = syntax.multi_line && !trimming.start;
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
        // The last line break of the text is one that `plain_lines` has added.
        let source = if syntax.multi_line {
            &rest[..rest.len() - 1]
        } else {
            first_line
        };
        let mut cursor = Cursor {
            syntax,
            trimming,
            rest: source,
        };
        // Most records are as wide as the one before, so this spares growing each one field by
        // field.
        let fields = StringRecord::with_capacity(
            first_line.len(),
            records.last().map_or(0, |last| last.fields.len()),
        );
        records.push(
            cursor
                .record(line, fields, &mut value)
                .ok_or_else(|| refusal(file, line))?,
        );
        let (taken, after) = rest.split_at(source.len() - cursor.rest.len() + 1);
        line += if syntax.multi_line {
            line_breaks(taken.as_bytes())
        } else {
            1
        };
        rest = after;
    }
    Ok(records)
}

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

/// How a field ended.
#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    None,
    Closed,
    Unclosed,
    Abandoned,
}

struct Cursor<'t> {
    syntax: CsvSyntax,
    trimming: Trimming,
    rest: &'t str,
}

impl<'t> Cursor<'t> {
    /// Reads up to the line break that ends the record. `None` if the record has a form that Weir
    /// refuses. `fields` is empty, and `value` is room to put one field together in.
    fn record(&mut self, line: u64, fields: StringRecord, value: &mut String) -> Option<CsvRecord> {
        let mut record = CsvRecord {
            line,
            fields,
            unclosed: false,
            has_unescaped_quote: false,
            quoted: Vec::new(),
        };
        loop {
            if self.trimming.start {
                self.whitespace();
            }
            value.clear();
            let quote = self.syntax.quote;
            let quoting = match quote {
                Some(quote) if self.eat(Some(quote)) => self.quoted(quote, value)?,
                _ => {
                    value.push_str(self.up_to_delimiter());
                    self.trim_end(value);
                    Quoting::None
                }
            };
            if quoting == Quoting::Closed {
                record.quoted.resize(record.fields.len(), false);
                record.quoted.push(true);
            }
            record.unclosed |= quoting == Quoting::Unclosed;
            record.has_unescaped_quote |= quoting == Quoting::Abandoned;
            record.fields.push_field(value);
            if !self.eat(Some(self.syntax.delimiter)) {
                return Some(record);
            }
        }
    }

    fn up_to_delimiter(&mut self) -> &'t str {
        let delimiter = self.syntax.delimiter;
        self.take_until(|byte| byte == delimiter || byte == b'\n')
    }

    fn trim_end(&self, value: &mut String) {
        if self.trimming.end {
            value.truncate(value.trim_end_matches(is_whitespace).len());
        }
    }

    /// Reads what follows an opening quote.
    fn quoted(&mut self, quote: u8, value: &mut String) -> Option<Quoting> {
        let escape = self.syntax.escape.filter(|escape| *escape != quote);
        if self.rest.is_empty() {
            value.push(quote.into());
        }
        // Without an escape character, Spark takes the quotes at the start of a field that is not
        // just `""` as escaped.
        let is_empty = matches!(self.rest.as_bytes(), [_, next, ..] if [self.syntax.delimiter, b'\n'].contains(next));
        while self.syntax.escape.is_none() && !is_empty && self.eat(Some(quote)) {
            value.push(quote.into());
        }
        loop {
            value.push_str(self.take_until(|byte| byte == quote || Some(byte) == escape));
            if let Some(escape) = escape
                && self.eat(Some(escape))
            {
                // Before any other character the escape stands for itself, as in `"C:\data"`.
                if self.eat(Some(quote)) {
                    value.push(quote.into());
                } else if self.eat(Some(escape)) || !self.rest.is_empty() {
                    value.push(escape.into());
                }
            } else if !self.eat(Some(quote)) {
                return Some(Quoting::Unclosed);
            } else if self.syntax.escape == Some(quote) && self.eat(Some(quote)) {
                value.push(quote.into());
            } else {
                return self.after_quote(quote, value);
            }
        }
    }

    /// Reads what follows a quote that may close the field. Of several quotes in a row, only the
    /// last can.
    fn after_quote(&mut self, quote: u8, value: &mut String) -> Option<Quoting> {
        let mut quoting = Quoting::Closed;
        while self.eat(Some(quote)) {
            value.push(quote.into());
            quoting = Quoting::Abandoned;
        }
        if self.eat(self.syntax.escape) {
            return None;
        }
        let gap = self.whitespace();
        if self
            .rest
            .bytes()
            .next()
            .is_none_or(|next| next == self.syntax.delimiter || next == b'\n')
        {
            return Some(quoting);
        }
        let after_gap = self.up_to_delimiter();
        value.insert(0, quote.into());
        value.push(quote.into());
        value.push_str(gap);
        value.push_str(after_gap);
        // At the end of the text, Spark adds a quote if the second character after a gap is one and
        // the first is not.
        let mut quotes = after_gap.chars().map(|next| next == char::from(quote));
        if self.rest.is_empty()
            && !gap.is_empty()
            && quotes.next() == Some(false)
            && quotes.next() == Some(true)
        {
            value.push(quote.into());
        }
        self.trim_end(value);
        Some(Quoting::Abandoned)
    }

    fn whitespace(&mut self) -> &'t str {
        let delimiter = self.syntax.delimiter;
        self.take_until(|byte| !is_whitespace(byte.into()) || byte == delimiter || byte == b'\n')
    }

    fn take_until(&mut self, stops: impl Fn(u8) -> bool) -> &'t str {
        let taken;
        (taken, self.rest) = self
            .rest
            .split_at(self.rest.bytes().position(stops).unwrap_or(self.rest.len()));
        taken
    }

    fn eat(&mut self, wanted: Option<u8>) -> bool {
        let rest = wanted.and_then(|wanted| self.rest.strip_prefix(char::from(wanted)));
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }
}
