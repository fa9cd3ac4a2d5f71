//! Cuts delimited text into records by the standard, RFC 4180, as Flink and Weir's import do.
//!
//! A field in quotes may hold delimiters and line breaks, and a doubled quote in it stands for one
//! quote. The `csv` crate does the parsing. This file adds what the crate does not report: the line
//! on which each record starts, which fields stood in quotes, and whether a quote was left open.

use csv::{ByteRecord, Reader, ReaderBuilder, StringRecord};

use crate::formats::text::{count_line_breaks, normalize_lines};

/// The delimiters that people's files use. Those that are rarer inside values come first.
pub const COMMON_DELIMITERS: [u8; 4] = *b"\t;,|";

/// The characters that give a file its structure, all of them ASCII.
#[derive(Clone, Copy, Debug)]
pub struct CsvSyntax {
    pub delimiter: u8,
    pub quote: Option<u8>,
    /// The character that makes the next quote part of the value. Only Spark has one.
    pub escape: Option<u8>,
    /// A line that starts with this character is skipped.
    pub comment: Option<u8>,
    /// Whether a quoted field may hold a line break. Only Spark can forbid that.
    pub multi_line: bool,
}

/// One row of a file, as text.
pub struct CsvRecord {
    /// The line on which the record starts, counting from 1.
    pub line: u64,
    /// The fields, without their quotes and escapes.
    pub fields: StringRecord,
    /// Whether the last field opens a quote that nothing closes.
    pub has_unclosed_quote: bool,
    /// Whether a quoted field holds a quote that is not escaped, which Spark then keeps.
    pub has_unescaped_quote: bool,
    /// Which fields stood in quotes. Fields beyond the end of this list did not.
    pub(super) quoted: Vec<bool>,
}

impl CsvRecord {
    /// Whether a field stood in quotes, which is all that tells an empty string from a missing
    /// value.
    pub fn is_quoted(&self, column: usize) -> bool {
        self.quoted.get(column) == Some(&true)
    }
}

impl CsvSyntax {
    /// RFC 4180, with any delimiter.
    pub fn standard(delimiter: u8) -> CsvSyntax {
        CsvSyntax {
            delimiter,
            quote: Some(b'"'),
            escape: None,
            comment: None,
            multi_line: true,
        }
    }

    /// Cuts `text` into records, and skips blank lines and comments.
    pub fn records(self, text: &str) -> Vec<CsvRecord> {
        let text = normalize_lines(text);
        let bytes = text.as_bytes();
        let mut reader = self.reader(bytes);
        let mut records = Vec::new();
        let mut fields = ByteRecord::new();
        let mut line = 1;
        let mut start = 0;
        while reader
            .read_byte_record(&mut fields)
            .expect("bytes in memory, in records of any length, always read")
        {
            // What the reader has consumed includes any blank lines and comments before the record,
            // and so does its own line number.
            let end = reader.position().byte() as usize;
            while start < end && self.starts_skipped_line(bytes[start]) {
                start += first_line(&bytes[start..end]).len();
                line += 1;
            }
            let source = &bytes[start..end];
            let line_count = count_line_breaks(source);

            let is_blank = fields.len() == 1 && first_line(source).trim_ascii().is_empty();
            if !is_blank {
                // An open quote swallows even the line break that would have ended the record.
                let has_unclosed_quote = count_line_breaks(fields.as_slice()) == line_count;
                let owned_fields = if has_unclosed_quote {
                    fields.iter().map(<[u8]>::trim_ascii_end).collect()
                } else {
                    fields.clone()
                };
                records.push(CsvRecord {
                    line,
                    fields: StringRecord::from_byte_record_lossy(owned_fields),
                    has_unclosed_quote,
                    has_unescaped_quote: false,
                    quoted: self.quoted_fields(source),
                });
            }
            line += line_count;
            start = end;
        }
        records
    }

    fn reader(self, bytes: &[u8]) -> Reader<&[u8]> {
        ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(self.delimiter)
            .quoting(self.quote.is_some())
            .quote(self.quote.unwrap_or(b'"'))
            .comment(self.comment)
            .from_reader(bytes)
    }

    fn starts_skipped_line(self, first_byte: u8) -> bool {
        first_byte == b'\n' || Some(first_byte) == self.comment
    }

    /// For each field in the source text of one record, whether it starts and ends with a quote.
    fn quoted_fields(self, source: &[u8]) -> Vec<bool> {
        let Some(quote) = self.quote.filter(|quote| source.contains(quote)) else {
            return Vec::new();
        };
        let mut quoted = Vec::new();
        let mut field_start = 0;
        let mut is_inside_quotes = false;
        for (index, &byte) in source.iter().enumerate() {
            // A quote has a meaning only in a field that starts with one.
            if byte == quote && source[field_start] == quote {
                is_inside_quotes = !is_inside_quotes;
            } else if !is_inside_quotes && (byte == self.delimiter || byte == b'\n') {
                quoted.push(source[field_start] == quote && source[index - 1] == quote);
                field_start = index + 1;
            }
        }
        quoted
    }
}

/// The first line of `bytes`, with its line break.
fn first_line(bytes: &[u8]) -> &[u8] {
    match bytes.iter().position(|&byte| byte == b'\n') {
        Some(line_break) => &bytes[..=line_break],
        None => bytes,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::csv::spark_records::{self, Trimming};

    fn split_as_spark(syntax: CsvSyntax, text: &str) -> Vec<String> {
        let records = spark_records::records(syntax, Trimming::default(), "t.csv", text);
        records.unwrap().iter().map(describe).collect()
    }

    fn split(syntax: CsvSyntax, text: &str) -> Vec<String> {
        syntax.records(text).iter().map(describe).collect()
    }

    fn describe(record: &CsvRecord) -> String {
        let fields = record.fields.iter().collect::<Vec<_>>().join("|");
        let open = if record.has_unclosed_quote {
            " (open)"
        } else {
            ""
        };
        format!("{}: {fields}{open}", record.line)
    }

    #[test]
    fn lines_are_counted_through_blanks_comments_and_quoted_breaks() {
        let text =
            "\u{feff}a,b\r\n\r\n# it's \"odd\r\n\"x\r\n\r\ny\",2\r\n  \r\n\"\"\r\nz,\"3\r\n#";
        let mut syntax = CsvSyntax::standard(b',');
        syntax.comment = Some(b'#');
        let by_standard = ["1: a|b", "4: x\n\ny|2", "8: ", "9: z|3\n# (open)"];
        assert_eq!(split(syntax, text), by_standard);

        // To Spark with multiLine, the spaces on line 7 are a record.
        syntax.escape = Some(b'"');
        let by_spark = ["1: a|b", "4: x\n\ny|2", "7:   ", "8: ", "9: z|3\n# (open)"];
        assert_eq!(split_as_spark(syntax, text), by_spark);
    }

    #[test]
    fn without_multi_line_a_quote_ends_with_its_line() {
        let mut syntax = CsvSyntax::standard(b',');
        syntax.multi_line = false;
        let records = split_as_spark(syntax, "1,\"x\ny\"\n2,z");
        assert_eq!(records, ["1: 1|x (open)", "2: y\"", "3: 2|z"]);
    }

    #[test]
    fn a_backslash_escapes_only_a_quote_or_itself() {
        let mut syntax = CsvSyntax::standard(b',');
        syntax.escape = Some(b'\\');
        let records = split_as_spark(syntax, r#""a\"b","C:\data","x\\",p\q"#);
        assert_eq!(records, [r#"1: a"b|C:\data|x\|p\q"#]);
    }
}
