//! Compares a number with a constant in the number's own type. Statistics describe columns, and say
//! nothing of a cast.

use std::rc::Rc;

use super::{RewriteReason, Rule, RuleContext};
use crate::data::{DataType, Value};
use crate::expr::{Comparison, Expr, ExprOp};
use crate::plan::{Node, Plan};

pub const RULE: Rule = Rule::spark("UnwrapCastInBinaryComparison", rewrite);

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let (Node::Filter(_) | Node::Join(_)) = plan.node else {
        return None;
    };
    let node = plan.node.map_exprs(&mut |condition| {
        condition.rewrite(&mut |test| {
            let bare = Expr {
                span: test.span,
                ..unwrapped(test)?
            };
            context.because(RewriteReason::Simplified {
                from: test.clone(),
                to: bare.clone(),
            });
            Some(bare)
        })
    });
    (node.exprs() != plan.node.exprs()).then(|| plan.rebuilt(node, plan.inputs.clone()))
}

fn unwrapped(test: &Expr) -> Option<Expr> {
    let (comparison, cast, constants) = match (&test.op, test.args.as_slice()) {
        (ExprOp::Compare(comparison), [a, b]) if a.as_literal().is_some() => {
            (comparison.mirrored(), b, &test.args[..1])
        }
        (ExprOp::Compare(comparison), [a, _]) => (*comparison, a, &test.args[1..]),
        (ExprOp::In, [tested, listed @ ..]) => (Comparison::Equal, tested, listed),
        _ => return None,
    };
    let (ExprOp::Cast(_), [number]) = (&cast.op, cast.args.as_slice()) else {
        return None;
    };
    let (own, wide) = (number.data_type.as_decimal()?, cast.data_type.as_decimal()?);
    let has_room = wide.precision - wide.scale >= own.precision - own.scale;
    // A BIGINT has only some of the numbers of 19 digits.
    if !has_room
        || wide.scale < own.scale
        || (cast.data_type.is_integer() && !number.data_type.is_integer())
    {
        return None;
    }
    let unit = 10_i128.pow((wide.scale - own.scale).into());
    let narrowed = constants
        .iter()
        .map(|constant| narrowed(constant, comparison, unit, number.data_type));
    let args = [Some(number.clone())]
        .into_iter()
        .chain(narrowed)
        .collect::<Option<_>>()?;
    Some(Expr::predicate(
        if test.op == ExprOp::In {
            ExprOp::In
        } else {
            ExprOp::Compare(comparison)
        },
        args,
    ))
}

/// The constant of type `to` that lets the same values pass. A step of that type is `unit` of the
/// constant's.
fn narrowed(constant: &Expr, comparison: Comparison, unit: i128, to: DataType) -> Option<Expr> {
    let digits = constant
        .as_literal()
        .filter(|value| !value.is_null())?
        .cell()
        .unscaled();
    let (floor, is_exact) = (digits.div_euclid(unit), digits % unit == 0);
    let digits = match comparison {
        _ if is_exact => floor,
        Comparison::Greater | Comparison::LessOrEqual => floor,
        Comparison::GreaterOrEqual | Comparison::Less => floor + 1,
        Comparison::Equal | Comparison::NullSafeEqual => return None,
    };
    let value = match to {
        DataType::Decimal(of) => {
            (digits.abs() < 10_i128.pow(of.precision.into())).then_some(Value::Decimal(digits))
        }
        _ => i64::try_from(digits)
            .ok()
            .filter(|whole| to.wrap(*whole) == *whole)
            .map(Value::Int),
    };
    Some(Expr::literal(value?, to))
}
