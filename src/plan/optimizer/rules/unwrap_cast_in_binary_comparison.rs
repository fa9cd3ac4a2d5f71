//! Compares a number with a constant in the number's own type. The analyzer widens the narrower
//! operand, but statistics and the extents of files describe columns, and say nothing of a cast.
//!
//! ```text
//! Filter (cast(n AS DECIMAL(11,1)) > 2.5)        =>    Filter (n > 2)
//! ```
//!
//! - **Catalyst:** `UnwrapCastInBinaryComparison`.
//! - **Does not apply** if the cast can lose digits, if the constant is outside the range of the
//!   number's type, or to an equality with a constant that the type cannot hold exactly.
//! - **Order:** it follows `ConstantFolding`, which turns the other operand into a literal.

use std::rc::Rc;

use crate::data::{DataType, Value};
use crate::expr::{Comparison, Expr, ExprOp};
use crate::plan::Plan;
use crate::plan::optimizer::reason::RewriteReason;
use crate::plan::optimizer::rewriting::rewrite_condition;
use crate::plan::optimizer::rule::{Rule, RuleContext};

pub const RULE: Rule = Rule::new("UnwrapCastInBinaryComparison", rewrite).spark_only();

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    rewrite_condition(plan, |condition| {
        condition.rewrite(&mut |test| {
            let unwrapped = Expr {
                span: test.span,
                ..without_cast(test)?
            };
            context.because(RewriteReason::Simplified {
                from: test.clone(),
                to: unwrapped.clone(),
            });
            Some(unwrapped)
        })
    })
}

/// `test` without its cast, if it compares a widened number with constants.
fn without_cast(test: &Expr) -> Option<Expr> {
    let (comparison, cast, constants) = match (&test.op, test.args.as_slice()) {
        (ExprOp::Compare(comparison), [left, right]) if left.as_literal().is_some() => {
            (comparison.mirrored(), right, &test.args[..1])
        }
        (ExprOp::Compare(comparison), [left, _]) => (*comparison, left, &test.args[1..]),
        (ExprOp::In, [tested, listed @ ..]) => (Comparison::Equal, tested, listed),
        _ => return None,
    };
    let (ExprOp::Cast(_), [number]) = (&cast.op, cast.args.as_slice()) else {
        return None;
    };
    let factor = widening_factor(number.data_type, cast.data_type)?;

    let mut args = vec![number.clone()];
    for constant in constants {
        let digits = narrow_digits(constant.as_literal()?, comparison, factor)?;
        args.push(literal_of(digits, number.data_type)?);
    }
    let op = match test.op {
        ExprOp::In => ExprOp::In,
        _ => ExprOp::Compare(comparison),
    };
    Some(Expr::predicate(op, args))
}

/// The power of ten by which a cast multiplies a number's unscaled digits, if the cast is between
/// exact types and loses nothing.
fn widening_factor(from: DataType, to: DataType) -> Option<i128> {
    let narrow = from.as_decimal()?;
    let wide = to.as_decimal()?;
    let keeps_whole_part = wide.precision - wide.scale >= narrow.precision - narrow.scale;
    let keeps_fraction = wide.scale >= narrow.scale;
    // An integer type has only some of the numbers of its precision, as BIGINT has of 19 digits.
    let may_overflow = to.is_integer() && !from.is_integer();
    (keeps_whole_part && keeps_fraction && !may_overflow)
        .then(|| 10_i128.pow((wide.scale - narrow.scale).into()))
}

/// The digits of the narrow constant that lets the same numbers pass: for whole numbers, `> 2.5` is
/// `> 2`, and `>= 2.5` is `>= 3`.
fn narrow_digits(constant: &Value, comparison: Comparison, factor: i128) -> Option<i128> {
    if constant.is_null() {
        return None;
    }
    let digits = constant.cell().unscaled();
    let floor = digits.div_euclid(factor);
    if digits % factor == 0 {
        return Some(floor);
    }
    match comparison {
        Comparison::Greater | Comparison::LessOrEqual => Some(floor),
        Comparison::GreaterOrEqual | Comparison::Less => Some(floor + 1),
        Comparison::Equal | Comparison::NullSafeEqual => None,
    }
}

/// The literal with these unscaled digits, if `data_type` can hold it.
fn literal_of(digits: i128, data_type: DataType) -> Option<Expr> {
    let value = match data_type {
        DataType::Decimal(decimal) => {
            let fits = digits.abs() < 10_i128.pow(decimal.precision.into());
            fits.then_some(Value::Decimal(digits))?
        }
        _ => {
            let whole = i64::try_from(digits).ok()?;
            (data_type.wrap(whole) == whole).then_some(Value::Int(whole))?
        }
    };
    Some(Expr::literal(value, data_type))
}
