//! The values of table options. Every option is written as a string, and this file converts those
//! strings, with an error that names the option.

use crate::base::error::{Class, Error, Result};

/// What becomes of a record that does not fit its table: Spark's `ParseMode`. Flink's CSV format
/// fails fast by default, and is permissive with `ignore-parse-errors`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ParseMode {
    /// Whatever cannot be read becomes NULL.
    Permissive,
    /// The record is dropped by the queries that notice the fault.
    DropMalformed,
    /// The query fails.
    FailFast,
}

/// An option as the statement wrote it.
#[derive(Clone, Copy)]
pub struct GivenOption<'a> {
    pub key: &'a str,
    pub value: &'a str,
}

impl GivenOption<'_> {
    pub fn flag(self) -> Result<bool> {
        let flag = self.value.to_lowercase().parse();
        flag.map_err(|_| self.invalid("'true' or 'false'"))
    }

    pub fn mode(self) -> Result<ParseMode> {
        match self.value.to_uppercase().as_str() {
            "PERMISSIVE" => Ok(ParseMode::Permissive),
            "DROPMALFORMED" => Ok(ParseMode::DropMalformed),
            "FAILFAST" => Ok(ParseMode::FailFast),
            _ => Err(self.invalid("PERMISSIVE, DROPMALFORMED or FAILFAST")),
        }
    }

    /// Reads a delimiter, which may be written `\t` or `\u0001`. Both engines undo Java's escapes
    /// in it, after SQL has undone its own.
    pub fn delimiter(self) -> Result<u8> {
        if self.value == "\\t" {
            return Ok(b'\t');
        }
        if let Some(hex) = self.value.strip_prefix("\\u")
            && let Ok(code) = u8::from_str_radix(hex, 16)
            && code.is_ascii()
            && !b"\r\n".contains(&code)
        {
            return Ok(code);
        }
        if self.value.len() > 1 {
            return Err(Error::unsupported(
                "a delimiter other than one ASCII character",
            ));
        }
        self.character()
    }

    /// Reads a character that can be switched off, by the empty string or by NUL.
    pub fn character_or_none(self) -> Result<Option<u8>> {
        match self.value {
            "" | "\0" => Ok(None),
            _ => self.character().map(Some),
        }
    }

    /// Reads one ASCII character that is not a line break.
    pub fn character(self) -> Result<u8> {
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

    /// The error for a value that is not what the option takes.
    pub fn invalid(self, expected: &str) -> Error {
        let GivenOption { key, value } = self;
        let message = format!("The option `{key}` takes {expected}, not '{value}'.");
        Class::WeirInvalidQuery.error(message)
    }
}
