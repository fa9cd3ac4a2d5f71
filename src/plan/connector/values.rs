//! Reads the value of a table's option. Each reader gives `None` if the option is not there.

use std::fmt;
use std::str::FromStr;

use crate::base::error::{Class, Error, Result, comma_list, did_you_mean};
use crate::base::{limits, settings};
use crate::plan::table::TableOptions;
use crate::sql::ast::Name;

impl TableOptions<'_> {
    /// An option's value, as `read` makes it out. `expected` describes what it takes.
    pub(super) fn parsed<T>(
        &self,
        key: &str,
        expected: &str,
        read: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let parse = |value: &Name| {
            let message = format!("The option `{key}` takes {expected}, not '{}'.", value.text);
            read(value.text.trim()).ok_or_else(|| Class::WeirInvalidQuery.at(value.span, message))
        };
        self.get(key).map(parse).transpose()
    }

    pub(super) fn flag(&self, key: &str) -> Result<Option<bool>> {
        self.parsed(key, "'true' or 'false'", |text| {
            text.to_lowercase().parse().ok()
        })
    }

    pub(super) fn within<T>(&self, key: &str, least: T, most: T) -> Result<Option<T>>
    where
        T: FromStr + PartialOrd + fmt::Display + Copy,
    {
        let expected = format!("a number from {least} to {most}");
        self.parsed(key, &expected, |text| {
            text.parse()
                .ok()
                .filter(|number| (least..=most).contains(number))
        })
    }

    pub(super) fn millis(&self, key: &str) -> Result<Option<u64>> {
        let read = |text: &str| {
            settings::millis(&text.to_lowercase()).filter(|millis| *millis <= limits::TIME_MS.most)
        };
        self.parsed(key, "a duration such as 5 s, up to a year", read)
    }

    /// One of the `known` words. `unsupported` has the other words that Flink takes, with spaces
    /// between them.
    pub(super) fn choice<T: Copy>(
        &self,
        key: &str,
        known: &[(&str, T)],
        unsupported: &str,
    ) -> Result<Option<T>> {
        let Some(Name { text, span }) = self.get(key) else {
            return Ok(None);
        };
        let is_given = |word: &str| word.eq_ignore_ascii_case(text.trim());
        if let Some((_, choice)) = known.iter().find(|(word, _)| is_given(word)) {
            return Ok(Some(*choice));
        }
        if unsupported.split_whitespace().any(is_given) {
            return Err(self.unsupported_value(key));
        }
        let words = || {
            known
                .iter()
                .map(|(word, _)| *word)
                .chain(unsupported.split_whitespace())
        };
        let hint = did_you_mean(text, words());
        let message = format!(
            "The option `{key}` takes one of {}, not '{text}'.{hint}",
            comma_list(words())
        );
        Err(Class::WeirInvalidQuery.at(*span, message))
    }

    /// Refuses the value that an option has.
    pub(super) fn unsupported_value(&self, key: &str) -> Error {
        let value = self.get(key);
        let text = value.map_or("", |value| &value.text);
        Error::unsupported(format!("the table option '{key}' = '{text}'"))
            .at(value.map(|value| value.span))
    }
}
