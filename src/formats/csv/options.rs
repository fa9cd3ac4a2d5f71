//! The options of a CSV table: Spark's `CSVOptions` and Flink's `CsvFormatOptions`.
//!
//! The engines have different names and defaults for much the same settings, so both are mapped to
//! one [`CsvFormat`]. An option is never ignored. One that the real engine has and Weir lacks is
//! refused as unsupported, and any other is taken for a typing mistake.

use super::records::{CsvRecord, CsvSyntax};
use super::spark_records::{self, Trimming};
use crate::base::error::{Class, Error, Result, did_you_mean};
use crate::data::Dialect;
use crate::formats::option::{GivenOption, ParseMode};
use crate::formats::time_formats::TimeFormats;

/// The names of an engine's options, with spaces between them.
struct OptionNames {
    supported: &'static str,
    unsupported: &'static str,
}

const SPARK_OPTIONS: OptionNames = OptionNames {
    supported: "header sep delimiter quote escape nullValue inferSchema comment multiLine mode \
                encoding charset dateFormat timestampFormat timestampNTZFormat \
                ignoreLeadingWhiteSpace ignoreTrailingWhiteSpace",
    unsupported: "charToEscapeQuoteEscaping columnNameOfCorruptRecord compression emptyValue \
                  enableDateTimeParsingFallback enforceSchema escapeQuotes extension \
                  ignoreCorruptFiles ignoreMissingFiles lineSep locale maxCharsPerColumn \
                  maxColumns modifiedAfter modifiedBefore nanValue negativeInf pathGlobFilter \
                  positiveInf preferDate quoteAll recursiveFileLookup samplingRatio \
                  singleVariantColumn timeZone unescapedQuoteHandling",
};

const FLINK_OPTIONS: OptionNames = OptionNames {
    supported: "csv.field-delimiter csv.quote-character csv.disable-quote-character \
                csv.allow-comments csv.null-literal csv.ignore-parse-errors",
    unsupported: "csv.allow-trailing-comma csv.array-element-delimiter csv.empty-string-as-null \
                  csv.escape-character csv.fail-on-missing-columns csv.ignore-trailing-unmappable \
                  csv.trim-spaces",
};

/// How a CSV table is read, according to its CREATE statement.
#[derive(Clone)]
pub struct CsvFormat {
    pub(super) dialect: Dialect,
    pub(super) has_header: bool,
    pub(super) infers_schema: bool,
    pub(super) mode: ParseMode,
    pub(super) times: TimeFormats,
    syntax: CsvSyntax,
    /// This is kept apart from `syntax.quote`, so that the order of Flink's two quote options does
    /// not matter.
    is_quote_disabled: bool,
    trimming: Trimming,
    /// The text that stands for NULL.
    null_literal: Option<String>,
}

impl CsvFormat {
    /// The format with the engine's defaults.
    pub fn new(dialect: Dialect) -> CsvFormat {
        let mut format = CsvFormat {
            dialect,
            has_header: false,
            infers_schema: false,
            mode: ParseMode::FailFast,
            times: TimeFormats::default(),
            syntax: CsvSyntax::standard(b','),
            is_quote_disabled: false,
            trimming: Trimming::default(),
            null_literal: None,
        };
        if dialect.is_spark() {
            format.mode = ParseMode::Permissive;
            format.syntax.escape = Some(b'\\');
            format.syntax.multi_line = false;
        }
        format
    }

    /// Applies one option other than the path, the connector and the format. Flink's keys come with
    /// their `csv.` prefix, and Spark's in any letter case.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let option = GivenOption { key, value };
        if self.dialect.is_spark() {
            self.set_spark(option)
        } else {
            self.set_flink(option)
        }
    }

    fn set_spark(&mut self, option: GivenOption<'_>) -> Result<()> {
        if self.times.try_set(option)? {
            return Ok(());
        }
        match option.key.to_lowercase().as_str() {
            "header" => self.has_header = option.flag()?,
            "sep" | "delimiter" => self.syntax.delimiter = option.delimiter()?,
            "quote" => self.syntax.quote = option.character_or_none()?,
            "escape" => self.syntax.escape = option.character_or_none()?,
            "comment" => self.syntax.comment = option.character_or_none()?,
            "multiline" => self.syntax.multi_line = option.flag()?,
            "nullvalue" => self.null_literal = Some(option.value.to_owned()),
            "inferschema" => self.infers_schema = option.flag()?,
            "mode" => self.mode = option.mode()?,
            "ignoreleadingwhitespace" => self.trimming.start = option.flag()?,
            "ignoretrailingwhitespace" => self.trimming.end = option.flag()?,
            "encoding" | "charset" => {
                if !option.value.replace('-', "").eq_ignore_ascii_case("utf8") {
                    return Err(Error::unsupported("encodings other than UTF-8"));
                }
            }
            _ => return Err(self.unknown_option(option.key, &SPARK_OPTIONS)),
        }
        Ok(())
    }

    fn set_flink(&mut self, option: GivenOption<'_>) -> Result<()> {
        match option.key {
            "csv.field-delimiter" => self.syntax.delimiter = option.delimiter()?,
            "csv.quote-character" => self.syntax.quote = Some(option.character()?),
            "csv.disable-quote-character" => self.is_quote_disabled = option.flag()?,
            "csv.allow-comments" => self.syntax.comment = option.flag()?.then_some(b'#'),
            "csv.null-literal" => self.null_literal = Some(option.value.to_owned()),
            "csv.ignore-parse-errors" => {
                self.mode = if option.flag()? {
                    ParseMode::Permissive
                } else {
                    ParseMode::FailFast
                };
            }
            _ => return Err(self.unknown_option(option.key, &FLINK_OPTIONS)),
        }
        Ok(())
    }

    fn unknown_option(&self, key: &str, names: &OptionNames) -> Error {
        let unsupported = || names.unsupported.split(' ');
        if let Some(real) = unsupported().find(|real| self.dialect.same_name(real, key)) {
            return Error::unsupported(format_args!("the table option `{real}`"));
        }
        let hint = did_you_mean(key, unsupported().chain(names.supported.split(' ')));
        Class::WeirInvalidQuery.error(format!("A CSV table has no option `{key}`.{hint}"))
    }

    /// The syntax that results from all the options.
    pub fn syntax(&self) -> CsvSyntax {
        let mut syntax = self.syntax;
        if self.is_quote_disabled {
            syntax.quote = None;
        }
        syntax
    }

    /// Cuts a file into records, by the rules of the table's engine.
    pub(super) fn records(&self, file: &str, text: &str) -> Result<Vec<CsvRecord>> {
        if self.dialect.is_spark() {
            spark_records::records(self.syntax(), self.trimming, file, text)
        } else {
            Ok(self.syntax().records(text))
        }
    }

    /// Whether `text` spells NULL. To Spark an empty field always does, and to Flink only if the
    /// table says so.
    pub(super) fn spells_null(&self, text: &str) -> bool {
        self.null_literal.as_deref() == Some(text) || (text.is_empty() && self.dialect.is_spark())
    }

    /// Whether `""` is an empty string, although an empty field spells NULL. Spark reads it as one,
    /// and then makes it NULL only if `nullValue` is empty, as it is by default.
    pub(super) fn keeps_quoted_empty_strings(&self) -> bool {
        self.null_literal
            .as_ref()
            .is_some_and(|null| !null.is_empty())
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
        assert_eq!(delimiter(";"), b';');
        assert_eq!(delimiter("\t"), b'\t');
        assert_eq!(delimiter("\\t"), b'\t');
        assert_eq!(delimiter("\\u0001"), 1);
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
