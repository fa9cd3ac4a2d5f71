//! Flink's own tests: SIMILAR TO, OVERLAPS, BETWEEN SYMMETRIC, and those of what a string holds.

use regex_lite::Regex;

use crate::base::error::{Class, Result};
use crate::data::{Cell, DataType, Dialect, Value};
use crate::expr::functions::Body::{self, Lenient, Rewrite, Strict};
use crate::expr::functions::call::Arguments;
use crate::expr::functions::recent::Recent;
use crate::expr::functions::{Function, Typed, like};
use crate::expr::{Arithmetic, Comparison, Expr, ExprOp, cast, typing};

const SIMILAR: Body = Strict(takes!(String => Boolean), is_similar);
const OVERLAPS: Body = Rewrite(overlaps);
const SYMMETRIC: Body = Rewrite(between_either_way);
const ALPHA: Body = Lenient(anything, |call| {
    holds(call, false, |text| text.chars().all(char::is_alphabetic))
});
const DIGITS: Body = Lenient(anything, |call| {
    holds(call, call.type_of(0).is_integer(), |text| {
        text.chars().all(|c| c.is_ascii_digit())
    })
});
const DECIMAL: Body = Lenient(anything, |call| {
    let is_number = |text: &str| {
        cast::value(
            call.dialect,
            Cell::Text(text),
            DataType::String,
            DataType::Double,
        )
        .is_ok()
    };
    holds(call, call.type_of(0).is_numeric(), is_number)
});

pub static FUNCTIONS: &[Function] = &[
    Function::flink(
        "between_symmetric",
        3..=3,
        "Written `x BETWEEN SYMMETRIC a AND b`.",
        SYMMETRIC,
    ),
    Function::flink(
        "is_alpha",
        1..=1,
        "Whether the string is all letters.",
        ALPHA,
    ),
    Function::flink(
        "is_decimal",
        1..=1,
        "Whether the string is a number.",
        DECIMAL,
    ),
    Function::flink(
        "is_digit",
        1..=1,
        "Whether the string is all digits.",
        DIGITS,
    ),
    Function::flink(
        "overlaps",
        4..=4,
        "Written `(start, end or length) OVERLAPS (start, end or length)`.",
        OVERLAPS,
    ),
    Function::flink(
        "similar",
        2..=3,
        "Written `s SIMILAR TO pattern [ESCAPE c]`.",
        SIMILAR,
    ),
];

thread_local! {
    static COMPILED: Recent<Regex> = const { Recent::new() };
}

fn anything(_: Dialect, args: Vec<Expr>) -> Typed {
    Some((args, DataType::Boolean))
}

/// What is no string is judged `by_type`, even if it is NULL.
fn holds(call: &Arguments<'_>, by_type: bool, test: impl Fn(&str) -> bool) -> Result<Value> {
    Ok(Value::Bool(match call.arg(0) {
        Cell::Text("") => false,
        Cell::Text(text) => test(text),
        _ => by_type,
    }))
}

fn is_at_most(dialect: Dialect, a: &Expr, b: &Expr) -> Result<Expr> {
    typing::compare(dialect, Comparison::LessOrEqual, a.clone(), b.clone())
}

fn between_either_way(dialect: Dialect, args: Vec<Expr>) -> Result<Expr> {
    let between = |low: &Expr, high: &Expr| -> Result<Expr> {
        Ok(Expr::predicate(
            ExprOp::And,
            vec![
                is_at_most(dialect, low, &args[0])?,
                is_at_most(dialect, &args[0], high)?,
            ],
        ))
    };
    Ok(Expr::predicate(
        ExprOp::Or,
        vec![between(&args[1], &args[2])?, between(&args[2], &args[1])?],
    ))
}

/// Both ends belong to a period, and may be given in either order.
fn overlaps(dialect: Dialect, args: Vec<Expr>) -> Result<Expr> {
    let period = |start: &Expr, end: &Expr| -> Result<[Expr; 2]> {
        if !start.data_type.is_datetime() && !start.data_type.is_time_of_day() {
            return Err(typing::mismatch(dialect, "OVERLAPS", &args));
        }
        let end = match end.data_type.is_interval() {
            true => typing::arithmetic(dialect, Arithmetic::Add, start.clone(), end.clone())?,
            false => end.clone(),
        };
        let in_order = is_at_most(dialect, start, &end)?;
        let either = |a: &Expr, b: &Expr| {
            typing::case(dialect, vec![in_order.clone(), a.clone(), b.clone()])
        };
        Ok([either(start, &end)?, either(&end, start)?])
    };
    let (a, b) = (period(&args[0], &args[1])?, period(&args[2], &args[3])?);
    Ok(Expr::predicate(
        ExprOp::And,
        vec![
            is_at_most(dialect, &a[0], &b[1])?,
            is_at_most(dialect, &b[0], &a[1])?,
        ],
    ))
}

fn is_similar(call: &Arguments<'_>) -> Result<Value> {
    let escape = call
        .optional(2)
        .map(|escape| like::escape_character(escape.text()))
        .transpose()?;
    let invalid =
        || Class::InvalidFormat.error(format!("'{}' is no pattern for SIMILAR TO.", call.text(1)));
    let compile = |source: &str| {
        Regex::new(source).map_err(|error| Class::InvalidFormat.error(error.to_string()))
    };
    let source = as_regex(call.text(1), escape).ok_or_else(invalid)?;
    let regex = COMPILED
        .with(|compiled| compiled.get(&source, compile))
        .map_err(|_| invalid())?;
    Ok(Value::Bool(regex.is_match(call.text(0))))
}

/// The pattern is a regular expression with the wildcards of LIKE. In Flink a dot is one too.
fn as_regex(pattern: &str, escape: Option<char>) -> Option<String> {
    let (mut regex, mut rest, mut in_class) = (String::new(), pattern.chars(), false);
    while let Some(character) = rest.next() {
        match character {
            _ if Some(character) == escape => {
                regex += &regex_lite::escape(&rest.next()?.to_string())
            }
            '[' if in_class && let Some((name, after)) = rest.as_str().split_once(']') => {
                regex += &format!("[{}]", name.to_lowercase().replace("whitespace", "space"));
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
