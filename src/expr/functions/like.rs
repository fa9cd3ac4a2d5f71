//! LIKE and its relatives. In a pattern, `%` stands for any text and `_` for one character.
//!
//! Spark translates a pattern to a regular expression. Weir matches it directly, by a greedy scan
//! that remembers only one place to go back to. To match `a%bc` against `abxbc`:
//!
//! ```text
//! a     matches a
//! %     takes nothing, for a start
//! bc    fails on "bx", so % takes "b"; fails on "xb", so % takes "bx"; matches "bc"
//! ```

use super::definition::{Function, Notation, in_both, in_spark};
use super::invocation::Invocation;
use super::signature::takes;
use crate::base::error::{Class, Result};
use crate::data::{Batch, Cell, Column, DataType, Value, Values};

pub static FUNCTIONS: &[Function] = &[
    in_spark("ilike", 2..=3)
        .help("`like`, ignoring letter case.")
        .strict(takes!(String => Boolean), ilike),
    in_both("like", 2..=3)
        .help("Written `s LIKE pattern [ESCAPE c]`: `%` is any text and `_` one character.")
        .strict(takes!(String => Boolean), like)
        .by_column(like_column)
        .written_as(Notation::Like),
    in_spark("likeall", 2..=usize::MAX)
        .help("Written `s LIKE ALL (patterns)`.")
        .lenient(takes!(String => Boolean), like_all),
    in_spark("likeany", 2..=usize::MAX)
        .help("Written `s LIKE ANY (patterns)`.")
        .lenient(takes!(String => Boolean), like_any),
];

/// Spark's escape character, unless the call names another. Flink has none by default.
const SPARK_ESCAPE: char = '\\';

fn like(call: &Invocation<'_>) -> Result<Value> {
    is_like(call.text(0), call.text(1), escape_of(call)?).map(Value::Bool)
}

fn ilike(call: &Invocation<'_>) -> Result<Value> {
    let text = call.text(0).to_lowercase();
    let pattern = call.text(1).to_lowercase();
    is_like(&text, &pattern, escape_of(call)?).map(Value::Bool)
}

/// An OR over the patterns, in three-valued logic.
fn like_any(call: &Invocation<'_>) -> Result<Value> {
    like_several(call, Value::Bool(true), Value::Bool(false))
}

/// An AND over the patterns, in three-valued logic.
fn like_all(call: &Invocation<'_>) -> Result<Value> {
    like_several(call, Value::Bool(false), Value::Bool(true))
}

/// The answer is `decisive` as soon as that of one pattern is. If none is, the answer is NULL if
/// any pattern is NULL, and `otherwise` if not.
fn like_several(call: &Invocation<'_>, decisive: Value, otherwise: Value) -> Result<Value> {
    let Cell::Text(text) = call.arg(0) else {
        return Ok(Value::Null);
    };
    let mut answer = otherwise;
    for pattern in call.cells().skip(1) {
        if pattern.is_null() {
            answer = Value::Null;
        } else if Value::Bool(is_like(text, pattern.text(), Some(SPARK_ESCAPE))?) == decisive {
            return Ok(decisive);
        }
    }
    Ok(answer)
}

fn escape_of(call: &Invocation<'_>) -> Result<Option<char>> {
    match call.optional_text(2) {
        Some(escape) => escape_character(escape).map(Some),
        None if call.dialect.is_spark() => Ok(Some(SPARK_ESCAPE)),
        None => Ok(None),
    }
}

/// The character that an ESCAPE clause names.
pub fn escape_character(escape: &str) -> Result<char> {
    escape.parse().map_err(|_| {
        let message = format!("An escape is one character, and '{escape}' is not.");
        Class::InvalidEscapeChar.error(message)
    })
}

fn is_like(text: &str, pattern: &str, escape: Option<char>) -> Result<bool> {
    if let Some(escape) = escape {
        check_escapes(pattern, escape)?;
    }
    Ok(matches_pattern(text, pattern, escape))
}

fn check_escapes(pattern: &str, escape: char) -> Result<()> {
    let mut rest = pattern.chars();
    while let Some(character) = rest.next() {
        if character != escape {
            continue;
        }
        let escaped = rest.next();
        if !escaped.is_some_and(|escaped| ['%', '_', escape].contains(&escaped)) {
            let message = format!(
                "In the pattern '{pattern}', `{escape}` may only stand before `%`, `_` or itself."
            );
            return Err(Class::InvalidFormat.error(message));
        }
    }
    Ok(())
}

/// Matches left to right. On a mismatch the latest `%` takes one more character. An earlier one
/// never needs to, since the latest can take whatever that would have.
fn matches_pattern(text: &str, pattern: &str, escape: Option<char>) -> bool {
    let mut text = text.chars();
    let mut pattern = pattern.chars();
    // What is left of the text and of the pattern after the latest `%`.
    let mut after_wildcard = None;
    loop {
        let is_match = match pattern.next() {
            None if text.as_str().is_empty() => return true,
            None => false,
            Some(next) if Some(next) == escape => text.next() == pattern.next(),
            Some('%') => {
                after_wildcard = Some((text.clone(), pattern.clone()));
                true
            }
            Some('_') => text.next().is_some(),
            Some(wanted) => text.next() == Some(wanted),
        };
        if is_match {
            continue;
        }
        let Some((text_after, pattern_after)) = &mut after_wildcard else {
            return false;
        };
        if text_after.next().is_none() {
            return false;
        }
        text = text_after.clone();
        pattern = pattern_after.clone();
    }
}

/// The fast path for one pattern on all rows, with no wildcard but `%`. Such a pattern is a prefix,
/// a suffix, and some pieces to find in turn between them.
fn like_column(args: &Batch, result: DataType) -> Option<Column> {
    let [texts, patterns] = args.columns() else {
        return None;
    };
    let Cell::Text(pattern) = patterns.cells().next()? else {
        return None;
    };
    let is_constant =
        || **patterns == Column::repeat(DataType::String, Cell::Text(pattern), args.rows());
    if pattern.contains(['_', SPARK_ESCAPE]) || !is_constant() {
        return None;
    }
    let pieces: Vec<&str> = pattern.split('%').collect();
    let [prefix, between @ .., suffix] = &pieces[..] else {
        return None;
    };

    let is_match = |text: Cell<'_>| {
        let Cell::Text(text) = text else {
            return false;
        };
        let inside = text
            .strip_prefix(prefix)
            .and_then(|rest| rest.strip_suffix(suffix));
        inside.is_some_and(|inside| contains_in_turn(inside, between))
    };
    let verdicts = texts.cells().map(is_match).collect();
    Some(Column::from_kernel(
        result,
        Values::Bool(verdicts),
        &[texts],
    ))
}

fn contains_in_turn(mut text: &str, pieces: &[&str]) -> bool {
    for piece in pieces {
        // Most rows fail, and `contains` is far quicker than a search that says where.
        if text.contains(piece)
            && let Some((_, after)) = text.split_once(piece)
        {
            text = after;
        } else {
            return false;
        }
    }
    true
}
