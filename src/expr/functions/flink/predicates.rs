//! Flink's own tests: BETWEEN SYMMETRIC, OVERLAPS, SIMILAR TO, and those of what a string holds.
//!
//! The first three have syntax of their own, which the parser turns into calls of the functions
//! here.

use regex_lite::Regex;

use crate::base::error::{Class, Result};
use crate::data::{Cell, DataType, Dialect, Value};
use crate::expr::functions::definition::{Function, in_flink};
use crate::expr::functions::invocation::Invocation;
use crate::expr::functions::like;
use crate::expr::functions::pattern_cache::PatternCache;
use crate::expr::functions::signature::{TypedCall, takes, uncast};
use crate::expr::{Arithmetic, Comparison, Expr, ExprOp, cast, typing};

pub static FUNCTIONS: &[Function] = &[
    in_flink("between_symmetric", 3..=3)
        .help("Written `x BETWEEN SYMMETRIC a AND b`.")
        .rewrite(between_symmetric),
    in_flink("is_alpha", 1..=1)
        .help("Whether the string is all letters.")
        .lenient(any_value, is_alpha),
    in_flink("is_decimal", 1..=1)
        .help("Whether the string is a number.")
        .lenient(any_value, is_decimal),
    in_flink("is_digit", 1..=1)
        .help("Whether the string is all digits.")
        .lenient(any_value, is_digit),
    in_flink("overlaps", 4..=4)
        .help("Written `(start, end or length) OVERLAPS (start, end or length)`.")
        .rewrite(overlaps),
    in_flink("similar", 2..=3)
        .help("Written `s SIMILAR TO pattern [ESCAPE c]`.")
        .strict(takes!(String => Boolean), is_similar),
];

thread_local! {
    static REGEXES: PatternCache<Regex> = const { PatternCache::new() };
}

fn any_value(_: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    uncast(args, DataType::Boolean)
}

fn is_alpha(call: &Invocation<'_>) -> Result<Value> {
    Ok(Value::Bool(match call.arg(0) {
        Cell::Text(text) => !text.is_empty() && text.chars().all(char::is_alphabetic),
        _ => false,
    }))
}

/// A value that is no string is judged by its type, even if it is NULL.
fn is_digit(call: &Invocation<'_>) -> Result<Value> {
    Ok(Value::Bool(match call.arg(0) {
        Cell::Text(text) => !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()),
        _ => call.type_of(0).is_integer(),
    }))
}

/// A value that is no string is judged by its type, even if it is NULL.
fn is_decimal(call: &Invocation<'_>) -> Result<Value> {
    Ok(Value::Bool(match call.arg(0) {
        Cell::Text("") => false,
        text @ Cell::Text(_) => {
            cast::value(call.dialect, text, DataType::String, DataType::Double).is_ok()
        }
        _ => call.type_of(0).is_numeric(),
    }))
}

fn is_at_most(dialect: Dialect, left: &Expr, right: &Expr) -> Result<Expr> {
    typing::compare(
        dialect,
        Comparison::LessOrEqual,
        left.clone(),
        right.clone(),
    )
}

/// `x BETWEEN a AND b OR x BETWEEN b AND a`.
fn between_symmetric(dialect: Dialect, args: Vec<Expr>) -> Result<Expr> {
    let value = &args[0];
    let is_between = |low: &Expr, high: &Expr| -> Result<Expr> {
        let tests = vec![
            is_at_most(dialect, low, value)?,
            is_at_most(dialect, value, high)?,
        ];
        Ok(Expr::predicate(ExprOp::And, tests))
    };
    let forwards = is_between(&args[1], &args[2])?;
    let backwards = is_between(&args[2], &args[1])?;
    Ok(Expr::predicate(ExprOp::Or, vec![forwards, backwards]))
}

/// The expressions for the two ends of one side of OVERLAPS. Both belong to the period.
struct PeriodEnds {
    earlier: Expr,
    later: Expr,
}

/// Two periods overlap if each starts no later than the other ends.
fn overlaps(dialect: Dialect, args: Vec<Expr>) -> Result<Expr> {
    let first = period_at(dialect, &args, 0)?;
    let second = period_at(dialect, &args, 2)?;
    let tests = vec![
        is_at_most(dialect, &first.earlier, &second.later)?,
        is_at_most(dialect, &second.earlier, &first.later)?,
    ];
    Ok(Expr::predicate(ExprOp::And, tests))
}

/// The period whose start is at `position`, followed by its end or its length. The end may be the
/// earlier of the two.
fn period_at(dialect: Dialect, args: &[Expr], position: usize) -> Result<PeriodEnds> {
    let start = args[position].clone();
    if !start.data_type.is_datetime() && !start.data_type.is_time_of_day() {
        return Err(typing::mismatch(dialect, "OVERLAPS", args));
    }
    let mut end = args[position + 1].clone();
    if end.data_type.is_interval() {
        end = typing::arithmetic(dialect, Arithmetic::Add, start.clone(), end)?;
    }
    let is_in_order = is_at_most(dialect, &start, &end)?;
    Ok(PeriodEnds {
        earlier: typing::case(
            dialect,
            vec![is_in_order.clone(), start.clone(), end.clone()],
        )?,
        later: typing::case(dialect, vec![is_in_order, end, start])?,
    })
}

fn is_similar(call: &Invocation<'_>) -> Result<Value> {
    let pattern = call.text(1);
    let escape = call
        .optional_text(2)
        .map(like::escape_character)
        .transpose()?;
    if let Some(source) = similar_to_regex(pattern, escape)
        && let Ok(regex) = REGEXES.with(|cache| cache.get(&source, compile))
    {
        return Ok(Value::Bool(regex.is_match(call.text(0))));
    }
    Err(Class::InvalidFormat.error(format!("'{pattern}' is no pattern for SIMILAR TO.")))
}

fn compile(source: &str) -> Result<Regex> {
    Regex::new(source).map_err(|error| Class::InvalidFormat.error(error.to_string()))
}

/// The pattern of SIMILAR TO is a regular expression with the wildcards of LIKE, and has to match
/// the whole string. In Flink a dot is a wildcard too. `None` if the pattern ends in its escape.
fn similar_to_regex(pattern: &str, escape: Option<char>) -> Option<String> {
    let mut regex = String::new();
    let mut rest = pattern.chars();
    let mut in_class = false;
    while let Some(character) = rest.next() {
        match character {
            _ if Some(character) == escape => {
                let escaped = rest.next()?;
                regex += &regex_lite::escape(&escaped.to_string());
            }
            // A named class, as in `[[:ALPHA:]]`.
            '[' if in_class && let Some((name, after)) = rest.as_str().split_once(']') => {
                let name = name.to_lowercase().replace("whitespace", "space");
                regex += &format!("[{name}]");
                rest = after.chars();
            }
            '[' | ']' => {
                in_class = character == '[';
                regex.push(character);
            }
            '%' if !in_class => regex += "(?s:.*)",
            '_' if !in_class => regex.push('.'),
            '\\' | '$' => regex.extend(['\\', character]),
            _ => regex.push(character),
        }
    }
    Some(format!("^(?:{regex})$"))
}
