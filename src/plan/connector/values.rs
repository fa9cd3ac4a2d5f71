//! Parses the value of a Flink table's option, as Flink's typed `ConfigOption`s do.
//!
//! Each method returns `None` if the table does not have the option, and an error that points at
//! the value if the value is malformed.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use crate::base::error::{Class, Error, Result, comma_list, did_you_mean};
use crate::base::{limits, settings};
use crate::plan::table::CreateTableOptions;
use crate::sql::ast::Name;

impl CreateTableOptions<'_> {
    /// Parses an option's value with `parse`. If that fails, the error says that the option takes
    /// what `expected` describes.
    pub(super) fn parsed<T>(
        &self,
        key: &str,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some(Name { text, span }) = self.get(key) else {
            return Ok(None);
        };
        let Some(value) = parse(text.trim()) else {
            let message = format!("The option `{key}` takes {expected}, not '{text}'.");
            return Err(Class::WeirInvalidQuery.at(*span, message));
        };
        Ok(Some(value))
    }

    pub(super) fn flag(&self, key: &str) -> Result<Option<bool>> {
        self.parsed(key, "'true' or 'false'", |text| {
            text.to_lowercase().parse().ok()
        })
    }

    /// Reads a flag that is off by default.
    pub(super) fn is_enabled(&self, key: &str) -> Result<bool> {
        Ok(self.flag(key)? == Some(true))
    }

    pub(super) fn number_in<T>(&self, key: &str, range: RangeInclusive<T>) -> Result<Option<T>>
    where
        T: FromStr + PartialOrd + fmt::Display,
    {
        let expected = format!("a number from {} to {}", range.start(), range.end());
        self.parsed(key, &expected, |text| {
            text.parse().ok().filter(|number| range.contains(number))
        })
    }

    pub(super) fn duration_ms(&self, key: &str) -> Result<Option<u64>> {
        self.parsed(
            key,
            "a duration such as 5 s, up to a year",
            parse_duration_ms,
        )
    }

    /// Reads an option whose value is one of a few words, in any case. `supported` gives the
    /// meaning of those that Weir can act on. `unsupported` has the others that Flink takes,
    /// separated by spaces.
    pub(super) fn choice<T: Copy>(
        &self,
        key: &str,
        supported: &[(&str, T)],
        unsupported: &str,
    ) -> Result<Option<T>> {
        let Some(Name { text, span }) = self.get(key) else {
            return Ok(None);
        };
        let is_given = |word: &str| word.eq_ignore_ascii_case(text.trim());
        if let Some((_, meaning)) = supported.iter().find(|(word, _)| is_given(word)) {
            return Ok(Some(*meaning));
        }
        if unsupported.split_whitespace().any(is_given) {
            return Err(self.unsupported_value(key));
        }

        let mut words: Vec<&str> = supported.iter().map(|(word, _)| *word).collect();
        words.extend(unsupported.split_whitespace());
        let hint = did_you_mean(text, words.iter().copied());
        let message = format!(
            "The option `{key}` takes one of {}, not '{text}'.{hint}",
            comma_list(words)
        );
        Err(Class::WeirInvalidQuery.at(*span, message))
    }

    /// Like [`CreateTableOptions::choice`], for an option whose supported words all mean the same
    /// to Weir.
    pub(super) fn check_one_of(
        &self,
        key: &str,
        supported: &[&str],
        unsupported: &str,
    ) -> Result<()> {
        let supported: Vec<(&str, ())> = supported.iter().map(|word| (*word, ())).collect();
        self.choice(key, &supported, unsupported)?;
        Ok(())
    }

    /// The error for an option whose value Flink takes and Weir cannot act on.
    pub(super) fn unsupported_value(&self, key: &str) -> Error {
        let value = self.get(key);
        let text = value.map_or("", |value| &value.text);
        let span = value.map(|value| value.span);
        Error::unsupported(format!("the table option '{key}' = '{text}'")).at(span)
    }
}

/// Parses a duration such as `5 s`, of at most a year.
pub(super) fn parse_duration_ms(text: &str) -> Option<u64> {
    settings::millis(&text.to_lowercase()).filter(|millis| *millis <= limits::TIME_MS.max)
}
