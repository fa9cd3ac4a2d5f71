//! What the optimizer can know about NULLs without evaluating anything.
//!
//! If `price * 2 > 10` is NULL whenever `price` is, then a filter on it also guarantees
//! `price IS NOT NULL`. If an expression can never be NULL, a test for that can be dropped. These
//! answers show in plans, so they copy Spark's even where Spark is more cautious than it need be.

use super::expression::case_arms;
use super::{
    Arithmetic, Attribute, CastMode, ClockReading, Comparison, Expr, ExprOp, SubqueryKind, cast,
};
use crate::data::DataType;

impl Expr {
    /// Whether a NULL in any argument makes the result NULL. Spark calls this `nullIntolerant`.
    pub fn is_null_intolerant(&self) -> bool {
        match &self.op {
            ExprOp::Cast(_) | ExprOp::Arithmetic(_) | ExprOp::Negate | ExprOp::Not => true,
            ExprOp::Compare(comparison) => *comparison != Comparison::NullSafeEqual,
            ExprOp::Function(function) => function.is_strict(),
            _ => false,
        }
    }

    /// Whether the result can be NULL, given a test of whether a column can.
    pub fn is_nullable(&self, column_is_nullable: &impl Fn(&Attribute) -> bool) -> bool {
        let is_nullable = |arg: &Expr| arg.is_nullable(column_is_nullable);
        match &self.op {
            ExprOp::Column(column) => column_is_nullable(column),
            ExprOp::Literal(value) => value.is_null(),
            ExprOp::IsNull | ExprOp::IsNotNull | ExprOp::Compare(Comparison::NullSafeEqual) => {
                false
            }
            ExprOp::Subquery(_, kind) => *kind != SubqueryKind::Exists,
            ExprOp::Coalesce => self.args.iter().all(is_nullable),
            ExprOp::Case => {
                let lacks_else = self.args.len().is_multiple_of(2);
                lacks_else || case_arms(&self.args).any(|arm| is_nullable(arm.result))
            }
            _ => self.makes_nulls() || self.args.iter().any(is_nullable),
        }
    }

    /// Whether this node can be NULL although none of its arguments is.
    fn makes_nulls(&self) -> bool {
        // Without ANSI mode, a division by zero and a decimal that overflows are both NULL.
        let is_decimal = matches!(self.data_type, DataType::Decimal(_));
        match &self.op {
            ExprOp::Arithmetic(
                Arithmetic::Divide | Arithmetic::Remainder | Arithmetic::IntegerDivide,
            ) => true,
            ExprOp::Arithmetic(_) => is_decimal,
            ExprOp::Cast(CastMode::Try) => true,
            ExprOp::Cast(_) => {
                is_decimal || cast::can_return_null(self.args[0].data_type, self.data_type)
            }
            ExprOp::Clock(ClockReading::Watermark) | ExprOp::Variable(_) => true,
            ExprOp::Function(function) => function.makes_nulls(&self.args),
            _ => false,
        }
    }
}
