//! The `OPTIONS` of a table that the script writes to.
//!
//! Spark hands a table's options both to the writer of its files and to their reader. So an option
//! can change which rows come back: `pathGlobFilter` hides files, and `partitionOverwriteMode`
//! decides what `INSERT OVERWRITE` deletes. Each option is therefore followed, known to change no
//! row, or refused by name.

use super::file::FileFormat;
use super::options::CreateTableOptions;
use crate::base::error::{Class, Error, Result};
use crate::sql::ast::Property;

/// What `INSERT OVERWRITE` deletes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum OverwriteMode {
    /// The whole table.
    Static,
    /// Only the partitions that get new rows.
    Dynamic,
}

/// The options that decide which rows a table reads back.
pub(super) struct WriteOptions {
    pub overwrite_mode: OverwriteMode,
    /// The text that stands for NULL in a CSV file.
    pub null_value: String,
    /// Spark's CSV writer, unlike its reader, trims strings unless it is told not to.
    pub trims_start: bool,
    pub trims_end: bool,
    /// Whether a quoted CSV field can span several lines.
    pub multi_line: bool,
    /// Whether the CSV delimiter is a space or a control character, such as a tab.
    pub has_blank_delimiter: bool,
}

impl WriteOptions {
    /// Reads a table's options, and refuses any whose effect Weir cannot reproduce.
    pub fn read(options: &CreateTableOptions<'_>, format: FileFormat) -> Result<WriteOptions> {
        let mut parsed = WriteOptions {
            overwrite_mode: OverwriteMode::Static,
            null_value: String::new(),
            trims_start: true,
            trims_end: true,
            multi_line: false,
            has_blank_delimiter: false,
        };
        for option in &options.create.options {
            parsed
                .set(option, format)
                .map_err(|error| error.at(option.key.span.to(option.value.span)))?;
        }
        Ok(parsed)
    }

    fn set(&mut self, option: &Property, format: FileFormat) -> Result<()> {
        let key = &option.key.text;
        let value = &option.value.text;
        match (key.to_lowercase().as_str(), format) {
            ("format" | "path", _) => {}
            ("partitionoverwritemode", _) => self.overwrite_mode = overwrite_mode(option)?,
            ("nullvalue", FileFormat::Csv) => self.null_value = value.clone(),
            ("ignoreleadingwhitespace", FileFormat::Csv) => self.trims_start = flag(option)?,
            ("ignoretrailingwhitespace", FileFormat::Csv) => self.trims_end = flag(option)?,
            ("multiline", FileFormat::Csv) => self.multi_line = flag(option)?,
            // The reader skips the header that the writer adds.
            ("header", FileFormat::Csv) => check_is_flag(option)?,
            // The table's columns are known, and all of its files have the same ones.
            ("inferschema" | "mergeschema", _) => check_is_flag(option)?,
            // No row that Spark itself wrote is malformed.
            ("mode", _) => {}
            // Only CSV reads these options, so the other formats ignore them.
            (
                "header" | "sep" | "delimiter" | "escape",
                FileFormat::Json | FileFormat::Parquet | FileFormat::Orc,
            ) => {}
            ("sep" | "delimiter", FileFormat::Csv)
                if let Some(delimiter) = safe_delimiter(value) =>
            {
                self.has_blank_delimiter = delimiter <= b' ';
            }
            ("escape", FileFormat::Csv) if matches!(value.as_str(), "\\" | "\"") => {}
            ("compression", _) if is_built_in_codec(format, value) => {}
            ("sep" | "delimiter" | "escape" | "compression", _) => {
                return Err(Error::unsupported(format!(
                    "the option `{key}` = '{value}' in a table stored as {format}"
                )));
            }
            _ => {
                return Err(Error::unsupported(format!(
                    "the option `{key}` in a table stored as {format}"
                )));
            }
        }
        Ok(())
    }
}

/// Parses a delimiter with which CSV reads back each field as it was written. Returns `None` for
/// any other, such as a quote.
fn safe_delimiter(value: &str) -> Option<u8> {
    match value.as_bytes() {
        b"\\t" => Some(b'\t'),
        b"\\u0001" => Some(1),
        &[delimiter] if !b"\"\\\r\n\0".contains(&delimiter) => Some(delimiter),
        _ => None,
    }
}

/// Whether Spark can write `format` with this codec, without further libraries.
fn is_built_in_codec(format: FileFormat, codec: &str) -> bool {
    match codec.to_lowercase().as_str() {
        "none" | "uncompressed" | "snappy" | "lz4" => true,
        "gzip" => format != FileFormat::Orc,
        "zstd" => format.is_columnar(),
        "lz4_raw" => format == FileFormat::Parquet,
        "zlib" | "lzo" => format == FileFormat::Orc,
        "bzip2" | "deflate" => !format.is_columnar(),
        _ => false,
    }
}

fn overwrite_mode(option: &Property) -> Result<OverwriteMode> {
    match option.value.text.to_lowercase().as_str() {
        "static" => Ok(OverwriteMode::Static),
        "dynamic" => Ok(OverwriteMode::Dynamic),
        _ => Err(invalid(option, "'static' or 'dynamic'")),
    }
}

fn flag(option: &Property) -> Result<bool> {
    let value = option.value.text.to_lowercase();
    value
        .parse()
        .map_err(|_| invalid(option, "'true' or 'false'"))
}

/// Validates a boolean option whose value changes no row.
fn check_is_flag(option: &Property) -> Result<()> {
    flag(option)?;
    Ok(())
}

fn invalid(Property { key, value }: &Property, expected: &str) -> Error {
    Class::WeirInvalidQuery.error(format!(
        "The option `{}` takes {expected}, not '{}'.",
        key.text, value.text
    ))
}
