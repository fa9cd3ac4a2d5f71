//! The `OPTIONS` of a table that the script writes to.
//!
//! Spark hands a table's options both to the writer of its files and to their reader. An option can
//! so change which rows come back: `pathGlobFilter` hides files, and `partitionOverwriteMode`
//! decides what `INSERT OVERWRITE` deletes. Each option is therefore followed, known to change no
//! row, or refused by name.

use super::{FileFormat, TableOptions};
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
    pub multi_line: bool,
    /// Whether the CSV delimiter is a space or a control character, such as a tab.
    pub has_blank_delimiter: bool,
}

impl WriteOptions {
    pub fn read(options: &TableOptions<'_>, format: FileFormat) -> Result<WriteOptions> {
        let mut read = WriteOptions {
            overwrite_mode: OverwriteMode::Static,
            null_value: String::new(),
            trims_start: true,
            trims_end: true,
            multi_line: false,
            has_blank_delimiter: false,
        };
        for option in &options.create.options {
            read.set(option, format)
                .map_err(|error| error.at(option.key.span.to(option.value.span)))?;
        }
        Ok(read)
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
            ("header", FileFormat::Csv) => _ = flag(option)?,
            // The table's columns are known, and all of its files have the same ones.
            ("inferschema" | "mergeschema", _) => _ = flag(option)?,
            // No row that Spark itself wrote is malformed.
            ("mode", _) => {}
            // Only CSV looks at these.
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
            ("compression", _) if codecs(format).contains(&value.to_lowercase().as_str()) => {}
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

/// The delimiter, if CSV reads back each field as it was written. With a quote as the delimiter,
/// for one, it does not.
fn safe_delimiter(value: &str) -> Option<u8> {
    match value.as_bytes() {
        b"\\t" => Some(b'\t'),
        b"\\u0001" => Some(1),
        &[delimiter] if !b"\"\\\r\n\0".contains(&delimiter) => Some(delimiter),
        _ => None,
    }
}

/// The codecs that Spark can write without further libraries.
fn codecs(format: FileFormat) -> &'static [&'static str] {
    match format {
        FileFormat::Parquet => &[
            "none",
            "uncompressed",
            "snappy",
            "gzip",
            "lz4",
            "lz4_raw",
            "zstd",
        ],
        FileFormat::Orc => &[
            "none",
            "uncompressed",
            "snappy",
            "zlib",
            "lzo",
            "lz4",
            "zstd",
        ],
        FileFormat::Csv | FileFormat::Json => &[
            "none",
            "uncompressed",
            "bzip2",
            "deflate",
            "gzip",
            "lz4",
            "snappy",
        ],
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
    option
        .value
        .text
        .to_lowercase()
        .parse()
        .map_err(|_| invalid(option, "'true' or 'false'"))
}

fn invalid(Property { key, value }: &Property, expected: &str) -> Error {
    Class::WeirInvalidQuery.error(format!(
        "The option `{}` takes {expected}, not '{}'.",
        key.text, value.text
    ))
}
