//! How Flink derives the n of CHAR(n) and VARCHAR(n).
//!
//! In Flink the length is part of a string's type. The literal `'abc'` is a CHAR(3), and
//! `'abc' || 'de'` is a CHAR(5). The length shows in a result's schema, and decides whether a cast
//! has anything to cut or pad. Weir keeps it out of [`DataType`], and works it out on demand.

use super::expression::case_arms;
use super::functions::ResultLength;
use super::{CastMode, Expr, ExprOp};
use crate::data::{DataType, Length, Value};

impl Expr {
    /// The length that Flink gives this expression's type.
    pub fn length(&self) -> Length {
        self.own_length().unwrap_or_default()
    }

    /// `None` for a NULL, which takes the length of whatever it stands beside.
    fn own_length(&self) -> Option<Length> {
        match self.data_type {
            DataType::Null => return None,
            DataType::String => {}
            _ => return Some(Length::Any),
        }
        match &self.op {
            ExprOp::Column(column) => Some(column.length),
            // Java counts in UTF-16.
            ExprOp::Literal(Value::Text(text)) => {
                Some(Length::Exactly(text.encode_utf16().count() as u32))
            }
            ExprOp::Literal(_) => None,
            ExprOp::Cast(CastMode::Implicit) | ExprOp::Shared | ExprOp::Coalesce => {
                length_of_any(&self.args)
            }
            ExprOp::Case => length_of_any(case_arms(&self.args).map(|arm| arm.result)),
            ExprOp::Function(function) => length_of_call(function.length_rule(), &self.args),
            _ => Some(Length::Any),
        }
    }
}

/// The length of a value that may be any one of `choices`.
fn length_of_any<'a>(choices: impl IntoIterator<Item = &'a Expr>) -> Option<Length> {
    choices
        .into_iter()
        .filter_map(Expr::own_length)
        .reduce(Length::union)
}

fn length_of_call(rule: ResultLength, args: &[Expr]) -> Option<Length> {
    let length = |position: usize| args[position].length();
    let cast_target = || match args[1].as_literal() {
        Some(Value::Int(characters)) => *characters as u32,
        _ => 0,
    };
    Some(match rule {
        ResultLength::Any => Length::Any,
        ResultLength::Exactly(characters) => Length::Exactly(characters),
        ResultLength::AtMost(characters) => Length::AtMost(characters),
        ResultLength::SameAsFirst => length(0),
        ResultLength::PartOfFirst => length(0).as_varying(),
        ResultLength::PartOfLast => length(args.len() - 1).as_varying(),
        ResultLength::Concatenation => length(0).concat(length(1)),
        ResultLength::PartOfConcatenation => length(0).concat(length(1)).as_varying(),
        ResultLength::OneOfArguments { from } => length_of_any(&args[from..])?,
        ResultLength::CastToChar => Length::Exactly(cast_target()),
        ResultLength::CastToVarchar => Length::at_most(cast_target()),
    })
}
