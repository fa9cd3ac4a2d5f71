//! The functions that only Flink has, or that it defines in a way of its own.

pub mod addresses;
pub mod calendar;
pub mod enforcer;
pub mod json_building;
mod json_path;
pub mod json_reading;
pub mod predicates;
pub mod strings;
pub mod time_text;

use crate::base::error::Result;
use crate::data::{DataType, Dialect};
use crate::expr::{Expr, typing};

/// Functions that work out the type of a bare NULL. The others refuse one.
const TAKING_NULL: [&str; 6] = [
    "btrim",
    "elt",
    "endswith",
    "printf",
    "startswith",
    "translate",
];

/// Functions that take a BIGINT where an INT would do. The others refuse one.
const NARROWING: [&str; 2] = ["overlay", "regexp_extract"];

/// Flink widens a number or a time for a function, but never turns text into anything else or back.
pub fn check_conversions(
    dialect: Dialect,
    name: &str,
    given: &[Expr],
    typed: &[Expr],
) -> Result<()> {
    let prints_any_value = name.starts_with("json_");
    let converts = |(from, to): (DataType, DataType)| match to {
        _ if from == to || from == DataType::Null || prints_any_value => true,
        DataType::Int if from == DataType::BigInt => NARROWING.contains(&name),
        _ if to.is_integer() => from.is_integer(),
        _ if to.is_numeric() => from.is_numeric(),
        _ => to.is_datetime() && from != DataType::String,
    };
    if !TAKING_NULL.contains(&name) && !name.starts_with("json_") {
        given
            .iter()
            .try_for_each(|arg| typing::refuse_bare_null(dialect, arg))?;
    }
    match given
        .iter()
        .zip(typed)
        .map(|(from, to)| (from.data_type, to.data_type))
        .all(converts)
    {
        true => Ok(()),
        false => Err(typing::mismatch(dialect, &format!("`{name}`"), given)),
    }
}
