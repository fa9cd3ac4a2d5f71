//! Cuts delimited text into records that know their line.

use csv::{ByteRecord, ReaderBuilder, StringRecord};

use crate::base::error::Error;

/// The delimiters that people's files use. Those that are rarer inside values come first.
pub const COMMON_DELIMITERS: [u8; 4] = *b"\t;,|";

/// The characters that give a file its structure, all of them ASCII.
#[derive(Clone, Copy, Debug)]
pub struct CsvSyntax {
    pub delimiter: u8,
    pub quote: Option<u8>,
    /// Only Spark has one.
    pub escape: Option<u8>,
    pub comment: Option<u8>,
    /// Whether a quoted field may hold a line break. Only Spark can forbid that.
    pub multi_line: bool,
}

pub struct CsvRecord {
    /// Where the record starts, from 1.
    pub line: u64,
    pub fields: StringRecord,
    /// The last field opens a quote that nothing closes.
    pub unclosed: bool,
    /// A quoted field holds a quote that is not escaped, which Spark then keeps.
    pub has_unescaped_quote: bool,
    /// Which fields stood in quotes. Those past its end did not.
    pub(super) quoted: Vec<bool>,
}

impl CsvRecord {
    /// Quotes are all that tells an empty string from a missing value.
    pub fn is_quoted(&self, column: usize) -> bool {
        self.quoted.get(column) == Some(&true)
    }
}

/// The text without a byte-order mark, and with every line ended by `\n`.
pub fn plain_lines(text: &str) -> String {
    match text.trim_start_matches('\u{feff}') {
        text if text.contains('\r') => text.replace("\r\n", "\n").replace('\r', "\n") + "\n",
        text => [text, "\n"].concat(),
    }
}

pub fn line_breaks(text: &[u8]) -> u64 {
    text.iter().filter(|&&byte| byte == b'\n').count() as u64
}

/// A value as a message shows it: quoted, on one line and not too long.
pub fn shown(value: &str) -> String {
    const CHARS_MAX: usize = 60;
    let start: String = value.chars().take(CHARS_MAX).collect();
    format!(
        "'{}{}'",
        start.replace('\n', "\\n"),
        if start.len() < value.len() { "…" } else { "" }
    )
}

/// Adds the place to a refusal of something in a file.
pub fn found_in(mut refusal: Error, file: &str, line: u64) -> Error {
    refusal.message += &format!(" See {file}, line {line}.");
    refusal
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

    /// Every record but blank lines and comments, with quotes as in RFC 4180. Spark has rules of
    /// its own.
    pub fn records(self, text: &str) -> Vec<CsvRecord> {
        let text = plain_lines(text);
        let bytes = text.as_bytes();
        let mut line = 1;
        let mut reader = ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(self.delimiter)
            .quoting(self.quote.is_some())
            .quote(self.quote.unwrap_or(b'"'))
            .comment(self.comment)
            .from_reader(bytes);
        let (mut records, mut fields, mut start) = (Vec::new(), ByteRecord::new(), 0);
        while reader
            .read_byte_record(&mut fields)
            .expect("bytes in memory, in records of any length, always read")
        {
            let end = reader.position().byte() as usize;
            // The reader's own line number is that of the blank lines and comments before a record.
            let mut lines = bytes[start..end]
                .split_inclusive(|&byte| byte == b'\n')
                .peekable();
            while lines
                .next_if(|text| text[0] == b'\n' || Some(text[0]) == self.comment)
                .is_some()
            {
                line += 1;
            }
            let is_blank =
                fields.len() == 1 && lines.peek().is_none_or(|text| text.trim_ascii().is_empty());
            let (line_count, length) = lines.fold((0, 0), |(count, length), text| {
                (count + 1, length + text.len())
            });
            if !is_blank {
                // An open quote swallows even the line break that would have ended the record.
                let unclosed = line_breaks(fields.as_slice()) == line_count;
                let quoted = self.quoted_fields(&bytes[end - length..end]);
                records.push(CsvRecord {
                    line,
                    fields: as_text(&fields, unclosed),
                    unclosed,
                    has_unescaped_quote: false,
                    quoted,
                });
            }
            (line, start) = (line + line_count, end);
        }
        records
    }

    /// For each field of one record, whether it starts and ends with a quote. The `csv` crate does
    /// not tell.
    fn quoted_fields(self, record: &[u8]) -> Vec<bool> {
        let Some(quote) = self.quote.filter(|quote| record.contains(quote)) else {
            return Vec::new();
        };
        let mut quoted = Vec::new();
        let mut start = 0;
        let mut is_inside = false;
        for (at, &byte) in record.iter().enumerate() {
            if byte == quote && record[start] == quote {
                is_inside = !is_inside;
            } else if !is_inside && (byte == self.delimiter || byte == b'\n') {
                quoted.push(record[start] == quote && record[at - 1] == quote);
                start = at + 1;
            }
        }
        quoted
    }
}

fn as_text(fields: &ByteRecord, unclosed: bool) -> StringRecord {
    let fields = if unclosed {
        fields.iter().map(<[u8]>::trim_ascii_end).collect()
    } else {
        fields.clone()
    };
    StringRecord::from_byte_record_lossy(fields)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::spark_records::{self, Trimming};

    fn split_as_spark(syntax: CsvSyntax, text: &str) -> Vec<String> {
        shown_records(&spark_records::records(syntax, Trimming::default(), "t.csv", text).unwrap())
    }

    fn split(syntax: CsvSyntax, text: &str) -> Vec<String> {
        shown_records(&syntax.records(text))
    }

    fn shown_records(records: &[CsvRecord]) -> Vec<String> {
        let show = |record: &CsvRecord| {
            let fields = record.fields.iter().collect::<Vec<_>>().join("|");
            format!(
                "{}: {fields}{}",
                record.line,
                if record.unclosed { " (open)" } else { "" }
            )
        };
        records.iter().map(show).collect()
    }

    #[test]
    fn lines_are_counted_through_blanks_comments_and_quoted_breaks() {
        let syntax = CsvSyntax {
            comment: Some(b'#'),
            ..CsvSyntax::standard(b',')
        };
        let text =
            "\u{feff}a,b\r\n\r\n# it's \"odd\r\n\"x\r\n\r\ny\",2\r\n  \r\n\"\"\r\nz,\"3\r\n#";
        assert_eq!(
            split(syntax, text),
            ["1: a|b", "4: x\n\ny|2", "8: ", "9: z|3\n# (open)"]
        );
        let in_spark = ["1: a|b", "4: x\n\ny|2", "7:   ", "8: ", "9: z|3\n# (open)"];
        assert_eq!(
            split_as_spark(
                CsvSyntax {
                    escape: Some(b'"'),
                    ..syntax
                },
                text
            ),
            in_spark
        );
    }

    #[test]
    fn without_multi_line_a_quote_ends_with_its_line() {
        let syntax = CsvSyntax {
            multi_line: false,
            ..CsvSyntax::standard(b',')
        };
        assert_eq!(
            split_as_spark(syntax, "1,\"x\ny\"\n2,z"),
            ["1: 1|x (open)", "2: y\"", "3: 2|z"]
        );
    }

    #[test]
    fn a_backslash_escapes_only_a_quote_or_itself() {
        let syntax = CsvSyntax {
            escape: Some(b'\\'),
            ..CsvSyntax::standard(b',')
        };
        assert_eq!(
            split_as_spark(syntax, r#""a\"b","C:\data","x\\",p\q"#),
            [r#"1: a"b|C:\data|x\|p\q"#]
        );
    }
}
