//! How Flink derives the n of CHAR(n) and VARCHAR(n).

use super::{CastMode, Expr, ExprOp};
use crate::data::{DataType, Length, Value};

impl Expr {
    /// The length that Flink gives this expression's type.
    pub fn length(&self) -> Length {
        self.own_length().unwrap_or_default()
    }

    /// `None` for a bare NULL, which takes the length of whatever it stands beside.
    fn own_length(&self) -> Option<Length> {
        let either = |args: &mut dyn Iterator<Item = &Expr>| {
            args.filter_map(Expr::own_length).reduce(Length::or)
        };
        let arg = |position: usize| self.args[position].length();
        let number = || {
            if let Some(Value::Int(number)) = self.args[1].as_literal() {
                *number as u32
            } else {
                0
            }
        };
        Some(match &self.op {
            _ if self.data_type == DataType::Null => return None,
            _ if self.data_type != DataType::String => Length::Any,
            ExprOp::Column(column) => column.length,
            // Java counts in UTF-16.
            ExprOp::Literal(Value::Text(text)) => {
                Length::Exactly(text.encode_utf16().count() as u32)
            }
            ExprOp::Literal(_) => return None,
            ExprOp::Cast(CastMode::Implicit) | ExprOp::Shared | ExprOp::Coalesce => {
                either(&mut self.args.iter())?
            }
            ExprOp::Case => either(&mut self.args.chunks(2).map(|arm| &arm[arm.len() - 1]))?,
            ExprOp::Function(function) => match function.name {
                "upper" | "lower" | "initcap" => arg(0),
                "substring" | "substr" | "left" | "right" | "ltrim" | "rtrim" => arg(0).varying(),
                "trim" => arg(self.args.len() - 1).varying(),
                "||" => arg(0).then(arg(1)),
                "overlay" => arg(0).then(arg(1)).varying(),
                "greatest" | "least" => either(&mut self.args.iter())?,
                "elt" => either(&mut self.args[1..].iter())?,
                "cast_char" => Length::Exactly(number()),
                "cast_varchar" => Length::at_most(number()),
                "md5" => Length::Exactly(32),
                "sha1" => Length::Exactly(40),
                "sha224" => Length::Exactly(56),
                "sha256" => Length::Exactly(64),
                "sha384" => Length::Exactly(96),
                "sha512" => Length::Exactly(128),
                "sha2" => Length::AtMost(128),
                _ => Length::Any,
            },
            _ => Length::Any,
        })
    }
}
