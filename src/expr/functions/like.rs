//! LIKE and its relatives.

use super::Body::{self, Lenient, Strict};
use super::call::Arguments;
use super::{Function, Signature};
use crate::base::error::{Class, Result};
use crate::data::{Batch, Cell, Column, DataType, Value, Values};

const TEST: Signature = takes!(String => Boolean);
const LIKE: Body = Strict(TEST, |call| like(call, call.text(0), call.text(1)));
const ILIKE: Body = Strict(TEST, |call| {
    like(
        call,
        &call.text(0).to_lowercase(),
        &call.text(1).to_lowercase(),
    )
});
const ALL: Body = Lenient(TEST, |call| like_several(call, false));
const ANY: Body = Lenient(TEST, |call| like_several(call, true));

pub static FUNCTIONS: &[Function] = &[
    Function::spark("ilike", 2..=3, "`like`, ignoring letter case.", ILIKE),
    Function::new(
        "like",
        2..=3,
        "Written `s LIKE pattern [ESCAPE c]`: `%` is any text and `_` one character.",
        LIKE,
    )
    .by_column(like_column),
    Function::spark(
        "likeall",
        2..=usize::MAX,
        "Written `s LIKE ALL (patterns)`.",
        ALL,
    ),
    Function::spark(
        "likeany",
        2..=usize::MAX,
        "Written `s LIKE ANY (patterns)`.",
        ANY,
    ),
];

fn like(call: &Arguments<'_>, text: &str, pattern: &str) -> Result<Value> {
    let escape = match call.optional(2).map(Cell::text) {
        None => call.dialect.is_spark().then_some('\\'),
        Some(escape) => Some(escape_character(escape)?),
    };
    check_escapes(pattern, escape)?;
    Ok(Value::Bool(matches_pattern(text, pattern, escape)))
}

/// One pattern for all rows, with no wildcard but `%`, is a list of pieces to find in turn.
fn like_column(args: &Batch, result: DataType) -> Option<Column> {
    let [texts, patterns] = args.columns() else {
        return None;
    };
    let Cell::Text(pattern) = patterns.cells().next()? else {
        return None;
    };
    if pattern.contains(['_', '\\'])
        || **patterns != Column::repeat(DataType::String, Cell::Text(pattern), args.rows())
    {
        return None;
    }
    let pieces: Vec<&str> = pattern.split('%').collect();
    let [first, between @ .., last] = &pieces[..] else {
        return None;
    };
    let rest_of = |text: Cell<'_>| {
        let Cell::Text(text) = text else { return None };
        let inside = text.strip_prefix(first)?.strip_suffix(last)?;
        // `contains` is far quicker than a search that says where.
        between
            .iter()
            .try_fold(inside, |rest, piece| {
                Some(rest)
                    .filter(|rest| rest.contains(piece))?
                    .split_once(piece)
                    .map(|it| it.1)
            })
            .map(str::len)
    };
    Some(Column::computed(
        result,
        Values::Bool(texts.cells().map(|text| rest_of(text).is_some()).collect()),
        &[texts],
    ))
}

pub fn escape_character(escape: &str) -> Result<char> {
    escape.parse().map_err(|_| {
        Class::InvalidEscapeChar.error(format!(
            "An escape is one character, and '{escape}' is not."
        ))
    })
}

/// An OR or an AND over the patterns, in three-valued logic. One `decisive` answer settles it.
fn like_several(call: &Arguments<'_>, decisive: bool) -> Result<Value> {
    let Cell::Text(text) = call.arg(0) else {
        return Ok(Value::Null);
    };
    for pattern in call
        .args
        .cells(call.row)
        .skip(1)
        .filter(|pattern| !pattern.is_null())
    {
        check_escapes(pattern.text(), Some('\\'))?;
        if matches_pattern(text, pattern.text(), Some('\\')) == decisive {
            return Ok(Value::Bool(decisive));
        }
    }
    Ok(if call.args.cells(call.row).any(Cell::is_null) {
        Value::Null
    } else {
        Value::Bool(!decisive)
    })
}

fn check_escapes(pattern: &str, escape: Option<char>) -> Result<()> {
    let Some(escape) = escape else { return Ok(()) };
    let mut rest = pattern.chars();
    while rest.any(|character| character == escape) {
        if !rest
            .next()
            .is_some_and(|escaped| ['%', '_', escape].contains(&escaped))
        {
            let message = format!(
                "In the pattern '{pattern}', `{escape}` may only stand before `%`, `_` or itself."
            );
            return Err(Class::InvalidFormat.error(message));
        }
    }
    Ok(())
}

/// Matches left to right. On a mismatch the latest `%` takes one more character; earlier ones never
/// need to.
fn matches_pattern(text: &str, pattern: &str, escape: Option<char>) -> bool {
    let (mut text, mut pattern) = (text.chars(), pattern.chars());
    let mut latest_wildcard = None;
    loop {
        let matched = match pattern.next() {
            next @ Some(_) if next == escape => text.next() == pattern.next(),
            Some('%') => {
                latest_wildcard = Some((text.clone(), pattern.clone()));
                true
            }
            Some('_') => text.next().is_some(),
            None if text.as_str().is_empty() => return true,
            wanted => wanted.is_some() && text.next() == wanted,
        };
        if !matched {
            let Some((skipped, after)) = &mut latest_wildcard else {
                return false;
            };
            if skipped.next().is_none() {
                return false;
            }
            (text, pattern) = (skipped.clone(), after.clone());
        }
    }
}
