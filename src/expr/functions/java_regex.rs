//! Java's regular expressions, on top of `regex-lite`.
//!
//! Both engines use `java.util.regex`. Like it, `regex-lite` takes `\w`, `\d`, `\s` and letter case
//! to mean ASCII, so most patterns mean the same in both. This file bridges the rest: it respells
//! some patterns, and copies Java's way of finding matches and of expanding a replacement.
//!
//! What only Java has, such as look-around and back-references, is refused as unsupported. So is
//! what `regex-lite` would silently take for something else.

use std::ops::Range;

use regex_lite::{Captures, Regex};

use crate::base::error::{Class, Error, Result};
use crate::base::limits;

/// Words in those messages of `regex-lite` that are about a pattern which Java refuses too. Its
/// errors have no kinds to match on.
const SIGNS_OF_A_MISTAKE: [&str; 6] = [
    "unclosed",
    "closing",
    "unmatched",
    "unopened",
    "must be applied",
    "invalid range",
];

/// The classes that Java writes as `\p{Alpha}`, and `regex-lite` as `[[:alpha:]]`.
const POSIX_CLASSES: &str =
    "ASCII Alnum Alpha Blank Cntrl Digit Graph Lower Print Punct Space Upper XDigit";

pub fn compile(pattern: &str) -> Result<Regex> {
    Regex::new(&respell(pattern)?).map_err(|error| {
        let reason = error.to_string();
        if SIGNS_OF_A_MISTAKE.iter().any(|sign| reason.contains(sign)) {
            let message = format!("'{pattern}' is no regular expression: {reason}.");
            Class::InvalidParameterValue.error(message)
        } else {
            Error::unsupported(format!("the regular expression '{pattern}' ({reason})"))
        }
    })
}

/// Java's `pattern` as `regex-lite` spells it.
fn respell(pattern: &str) -> Result<String> {
    let mut respelt = String::new();
    let mut rest = pattern.chars();
    let mut in_class = false;
    while let Some(character) = rest.next() {
        match character {
            '\\' if let Some((class, after)) = posix_class(rest.as_str()) => {
                respelt += &if in_class {
                    class
                } else {
                    format!("[{class}]")
                };
                rest = after.chars();
            }
            '\\' => {
                respelt.push(character);
                if let Some(escaped) = rest.next() {
                    respelt.push(escaped);
                }
            }
            '[' if in_class => {
                return Err(Error::unsupported(
                    "classes within classes in a regular expression",
                ));
            }
            '[' | ']' => {
                in_class = character == '[';
                respelt.push(character);
            }
            // `a*+` would be read as `(a*)+`, which matches more.
            '*' | '+' | '?' | '}' if !in_class && rest.as_str().starts_with('+') => {
                return Err(Error::unsupported(
                    "possessive quantifiers in a regular expression",
                ));
            }
            _ => respelt.push(character),
        }
    }
    Ok(respelt)
}

/// Reads the `p{Alpha}` after a backslash. Returns `[:alpha:]`, and the rest of the pattern.
fn posix_class(escaped: &str) -> Option<(String, &str)> {
    let braced = escaped.strip_prefix(['p', 'P'])?;
    let (name, after) = braced.strip_prefix('{')?.split_once('}')?;
    if !POSIX_CLASSES.split(' ').any(|known| known == name) {
        return None;
    }
    let negation = if escaped.starts_with('P') { "^" } else { "" };
    Some((format!("[:{negation}{}:]", name.to_lowercase()), after))
}

/// One match of a regular expression.
pub struct RegexMatch<'t> {
    /// Where it lies in the text, in bytes.
    pub range: Range<usize>,
    pub groups: Captures<'t>,
}

/// Every match. As in Java, and unlike in `regex-lite`, an empty match may directly follow another.
pub fn matches<'t>(regex: &Regex, text: &'t str) -> impl Iterator<Item = RegexMatch<'t>> {
    let mut next_start = Some(0);
    std::iter::from_fn(move || {
        let groups = regex.captures_at(text, next_start?)?;
        let range = groups.get(0)?.range();
        next_start = if range.is_empty() {
            // Searching from the same place would find the same match for ever.
            let skipped = text[range.end..].chars().next();
            skipped.map(|skipped| range.end + skipped.len_utf8())
        } else {
            Some(range.end)
        };
        Some(RegexMatch { range, groups })
    })
}

/// Appends a replacement to `output`. In it, `$1` and `${name}` are groups, and a backslash makes
/// the next character plain.
pub fn expand(replacement: &str, groups: &Captures<'_>, output: &mut String) -> Result<()> {
    let invalid = || {
        let message = format!("'{replacement}' has a stray `\\`, or names no group.");
        Class::InvalidRegexpReplace.error(message)
    };
    let mut rest = replacement.chars();
    while let Some(character) = rest.next() {
        match character {
            '\\' => output.push(rest.next().ok_or_else(invalid)?),
            '$' => {
                let (group, after) = group_reference(rest.as_str(), groups).ok_or_else(invalid)?;
                output.push_str(group);
                limits::STRING_BYTES.check(output.len() as u64)?;
                rest = after.chars();
            }
            plain => output.push(plain),
        }
    }
    Ok(())
}

/// Reads what follows a `$`. Returns the text of the group that it names, and the rest.
fn group_reference<'t, 'r>(
    reference: &'r str,
    groups: &Captures<'t>,
) -> Option<(&'t str, &'r str)> {
    let (group, after) = if let Some(named) = reference.strip_prefix('{') {
        let (name, after) = named.split_once('}')?;
        (groups.name(name), after)
    } else {
        let (index, after) = group_number(reference, groups.len())?;
        (groups.get(index), after)
    };
    Some((group.map_or("", |group| group.as_str()), after))
}

/// Reads as many digits as still name a group. With three groups, `$12` is group 1 and then a "2".
fn group_number(reference: &str, group_count: usize) -> Option<(usize, &str)> {
    let mut longest = None;
    let mut digit_count = 1;
    while let Some((digits, after)) = reference.split_at_checked(digit_count)
        && let Ok(index) = digits.parse::<usize>()
        && index < group_count
    {
        longest = Some((index, after));
        digit_count += 1;
    }
    longest
}
