//! The options of a CSV table, under each engine's names.

use super::records::{CsvRecord, CsvSyntax};
use super::spark_records::{self, Trimming};
use super::time_formats::TimeFormats;
use crate::base::error::{Class, Error, Result, did_you_mean};
use crate::base::settings::Engine;
use crate::data::Dialect;

const SPARK_OPTIONS: &str = "header sep delimiter quote escape nullValue inferSchema comment \
                             multiLine mode encoding charset dateFormat timestampFormat \
                             timestampNTZFormat ignoreLeadingWhiteSpace ignoreTrailingWhiteSpace";
const SPARK_UNSUPPORTED: &str = "charToEscapeQuoteEscaping columnNameOfCorruptRecord compression emptyValue \
     enableDateTimeParsingFallback enforceSchema escapeQuotes extension ignoreCorruptFiles \
     ignoreMissingFiles lineSep locale maxCharsPerColumn maxColumns modifiedAfter modifiedBefore \
     nanValue negativeInf pathGlobFilter positiveInf preferDate quoteAll recursiveFileLookup \
     samplingRatio singleVariantColumn timeZone unescapedQuoteHandling";
const FLINK_OPTIONS: &str = "csv.field-delimiter csv.quote-character csv.disable-quote-character \
                             csv.allow-comments csv.null-literal csv.ignore-parse-errors";
const FLINK_UNSUPPORTED: &str = "csv.allow-trailing-comma csv.array-element-delimiter \
                                 csv.empty-string-as-null csv.escape-character \
                                 csv.fail-on-missing-columns csv.ignore-trailing-unmappable \
                                 csv.trim-spaces";

/// What becomes of a record that does not fit the table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ParseMode {
    /// What cannot be read is NULL.
    Permissive,
    DropMalformed,
    FailFast,
}

/// A CSV table's options, as its CREATE statement gives them.
#[derive(Clone)]
pub struct CsvFormat {
    pub(super) times: TimeFormats,
    trimming: Trimming,
    pub(super) dialect: Dialect,
    pub(super) header: bool,
    pub(super) infer_schema: bool,
    pub(super) mode: ParseMode,
    syntax: CsvSyntax,
    /// Apart from `syntax.quote`, so that the order of Flink's two quote options does not matter.
    quote_disabled: bool,
    null_literal: Option<String>,
}

impl CsvFormat {
    /// The engine's defaults.
    pub fn new(dialect: Dialect) -> CsvFormat {
        let standard = CsvSyntax::standard(b',');
        let (syntax, mode) = match dialect.engine {
            Engine::Spark => (
                CsvSyntax {
                    escape: Some(b'\\'),
                    multi_line: false,
                    ..standard
                },
                ParseMode::Permissive,
            ),
            Engine::Flink | Engine::Processes => (standard, ParseMode::FailFast),
        };
        CsvFormat {
            times: TimeFormats::default(),
            trimming: Trimming::default(),
            dialect,
            header: false,
            infer_schema: false,
            mode,
            syntax,
            quote_disabled: false,
            null_literal: None,
        }
    }

    /// One option other than path, connector and format. Flink's keys have their `csv.` prefix;
    /// Spark's may be in any letter case.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let option = GivenOption { key, value };
        match self.dialect.engine {
            Engine::Spark => self.set_spark(option),
            Engine::Flink | Engine::Processes => self.set_flink(option),
        }
    }

    fn set_spark(&mut self, option: GivenOption<'_>) -> Result<()> {
        match option.key.to_lowercase().as_str() {
            "header" => self.header = option.flag()?,
            "sep" | "delimiter" => self.syntax.delimiter = option.delimiter()?,
            "quote" => self.syntax.quote = option.character_or_none()?,
            "escape" => self.syntax.escape = option.character_or_none()?,
            "comment" => self.syntax.comment = option.character_or_none()?,
            "multiline" => self.syntax.multi_line = option.flag()?,
            "nullvalue" => self.null_literal = Some(option.value.to_owned()),
            "inferschema" => self.infer_schema = option.flag()?,
            "mode" => self.mode = option.mode()?,
            "ignoreleadingwhitespace" => self.trimming.start = option.flag()?,
            "ignoretrailingwhitespace" => self.trimming.end = option.flag()?,
            _ if self.times.set(option.key, option.value)? => {}
            "encoding" | "charset"
                if option.value.replace('-', "").eq_ignore_ascii_case("utf8") => {}
            "encoding" | "charset" => return Err(Error::unsupported("encodings other than UTF-8")),
            _ => return Err(self.refusal(option.key, SPARK_OPTIONS, SPARK_UNSUPPORTED)),
        }
        Ok(())
    }

    fn set_flink(&mut self, option: GivenOption<'_>) -> Result<()> {
        match option.key {
            "csv.field-delimiter" => self.syntax.delimiter = option.delimiter()?,
            "csv.quote-character" => self.syntax.quote = Some(option.character()?),
            "csv.disable-quote-character" => self.quote_disabled = option.flag()?,
            "csv.allow-comments" => self.syntax.comment = option.flag()?.then_some(b'#'),
            "csv.null-literal" => self.null_literal = Some(option.value.to_owned()),
            "csv.ignore-parse-errors" => {
                self.mode = if option.flag()? {
                    ParseMode::Permissive
                } else {
                    ParseMode::FailFast
                }
            }
            _ => return Err(self.refusal(option.key, FLINK_OPTIONS, FLINK_UNSUPPORTED)),
        }
        Ok(())
    }

    fn refusal(&self, key: &str, supported: &str, unsupported: &str) -> Error {
        if let Some(real) = unsupported
            .split(' ')
            .find(|real| self.dialect.same_name(real, key))
        {
            return Error::unsupported(format_args!("the table option `{real}`"));
        }
        let hint = did_you_mean(key, unsupported.split(' ').chain(supported.split(' ')));
        Class::WeirInvalidQuery.error(format!("A CSV table has no option `{key}`.{hint}"))
    }

    pub(super) fn syntax(&self) -> CsvSyntax {
        CsvSyntax {
            quote: self.syntax.quote.filter(|_| !self.quote_disabled),
            ..self.syntax
        }
    }

    pub(super) fn records(&self, file: &str, text: &str) -> Result<Vec<CsvRecord>> {
        if self.dialect.is_spark() {
            spark_records::records(self.syntax(), self.trimming, file, text)
        } else {
            Ok(self.syntax().records(text))
        }
    }

    pub(super) fn is_null(&self, text: &str) -> bool {
        self.null_literal.as_deref() == Some(text) || (text.is_empty() && self.dialect.is_spark())
    }

    /// Spark reads `""` as an empty string, and then makes it NULL only if `nullValue` is empty, as
    /// it is by default.
    pub(super) fn is_empty_string(&self, text: &str, is_quoted: bool) -> bool {
        text.is_empty()
            && is_quoted
            && self
                .null_literal
                .as_ref()
                .is_some_and(|null| !null.is_empty())
    }
}

/// An option as it was written.
#[derive(Clone, Copy)]
pub(super) struct GivenOption<'a> {
    pub key: &'a str,
    pub value: &'a str,
}

impl GivenOption<'_> {
    pub fn flag(self) -> Result<bool> {
        self.value
            .to_lowercase()
            .parse()
            .map_err(|_| self.invalid("'true' or 'false'"))
    }

    pub fn mode(self) -> Result<ParseMode> {
        match self.value.to_uppercase().as_str() {
            "PERMISSIVE" => Ok(ParseMode::Permissive),
            "DROPMALFORMED" => Ok(ParseMode::DropMalformed),
            "FAILFAST" => Ok(ParseMode::FailFast),
            _ => Err(self.invalid("PERMISSIVE, DROPMALFORMED or FAILFAST")),
        }
    }

    /// Both engines undo Java's escapes in a delimiter, after SQL has undone its own.
    fn delimiter(self) -> Result<u8> {
        let code = self
            .value
            .strip_prefix("\\u")
            .and_then(|hex| u8::from_str_radix(hex, 16).ok());
        match (self.value, code) {
            ("\\t", _) => Ok(b'\t'),
            (_, Some(code)) if code.is_ascii() && !b"\r\n".contains(&code) => Ok(code),
            (longer, _) if longer.len() > 1 => Err(Error::unsupported(
                "a delimiter other than one ASCII character",
            )),
            _ => self.character(),
        }
    }

    fn character_or_none(self) -> Result<Option<u8>> {
        if matches!(self.value, "" | "\0") {
            Ok(None)
        } else {
            self.character().map(Some)
        }
    }

    fn character(self) -> Result<u8> {
        match self.value.as_bytes() {
            [b'\n' | b'\r'] => Err(self.invalid("a character other than a line break")),
            [byte] => Ok(*byte),
            _ if self.value.chars().count() == 1 => Err(Error::unsupported(format_args!(
                "a character outside ASCII for `{}`",
                self.key
            ))),
            _ => Err(self.invalid("one character")),
        }
    }

    pub fn invalid(self, expected: &str) -> Error {
        Class::WeirInvalidQuery.error(format!(
            "The option `{}` takes {expected}, not '{}'.",
            self.key, self.value
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::testing::{FLINK, SPARK, format};

    #[test]
    fn delimiters_may_be_escaped() {
        let delimiter = |value| {
            format(FLINK, &[("csv.field-delimiter", value)])
                .syntax()
                .delimiter
        };
        assert_eq!(
            [";", "\t", "\\t", "\\u0001"].map(delimiter),
            [b';', b'\t', b'\t', 1]
        );
    }

    #[test]
    fn refusals_tell_a_typo_from_a_missing_feature() {
        let refusal = |dialect, key, value| {
            CsvFormat::new(dialect)
                .set(key, value)
                .unwrap_err()
                .to_string()
        };
        assert_eq!(
            refusal(SPARK, "heder", "true"),
            "[WEIR_INVALID_QUERY] A CSV table has no option `heder`. Did you mean `header`?"
        );
        assert_eq!(
            refusal(SPARK, "LINESEP", ";"),
            "[WEIR_UNSUPPORTED] Weir does not support the table option `lineSep` yet."
        );
        assert!(
            refusal(SPARK, "Header", "yes")
                .ends_with("`Header` takes 'true' or 'false', not 'yes'.")
        );
        assert!(
            refusal(FLINK, "field-delimiter", ";").ends_with("Did you mean `csv.field-delimiter`?")
        );
    }
}
