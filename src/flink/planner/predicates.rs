//! Recognises the shapes of expression from which the planner can draw a conclusion.
//!
//! A comparison with a constant can limit a rank, or show that a sum only rises. A time plus a
//! constant can bound an interval join, or the frame of an OVER.

use crate::data::{DataType, Value};
use crate::expr::{Arithmetic, Attribute, CastMode, Comparison, Expr, ExprOp};

/// The units of `TIMESTAMPADD` that have a fixed length, in milliseconds.
const FIXED_UNITS: [(&str, i64); 5] = [
    ("SECOND", 1000),
    ("MINUTE", 60_000),
    ("HOUR", 3_600_000),
    ("DAY", 86_400_000),
    ("WEEK", 604_800_000),
];

/// `column <comparison> constant`.
pub(super) struct ConstantBound<'e> {
    pub column: &'e Attribute,
    pub comparison: Comparison,
    pub constant: &'e Value,
}

impl<'e> ConstantBound<'e> {
    /// Recognises the comparison whichever way round it was written.
    pub fn of(predicate: &'e Expr) -> Option<ConstantBound<'e>> {
        let (&ExprOp::Compare(comparison), [left, right]) =
            (&predicate.op, predicate.args.as_slice())
        else {
            return None;
        };
        let bound = |column: &'e Expr, comparison: Comparison, constant: &'e Expr| {
            Some(ConstantBound {
                column: column_under_casts(column)?,
                comparison,
                constant: constant.as_literal()?,
            })
        };
        bound(left, comparison, right).or_else(|| bound(right, comparison.mirrored(), left))
    }

    fn excludes_negatives(&self) -> bool {
        let is_lower_bound = matches!(
            self.comparison,
            Comparison::Greater | Comparison::GreaterOrEqual
        );
        let is_at_least_zero = match self.constant {
            Value::Int(0..) | Value::Decimal(0..) => true,
            Value::Float(constant) => *constant >= 0.0,
            _ => false,
        };
        is_lower_bound && is_at_least_zero
    }
}

fn column_under_casts(expr: &Expr) -> Option<&Attribute> {
    match expr.op {
        ExprOp::Cast(CastMode::Implicit) => column_under_casts(&expr.args[0]),
        _ => expr.as_column(),
    }
}

/// The columns that are not negative in any row that meets `condition`.
pub(super) fn never_negative(condition: &Expr) -> Vec<Attribute> {
    let conjuncts = condition.conjuncts();
    let bounds = conjuncts.iter().filter_map(ConstantBound::of);
    bounds
        .filter(ConstantBound::excludes_negatives)
        .map(|bound| bound.column.clone())
        .collect()
}

/// A column plus a constant length of time, as in `ts - INTERVAL '5' MINUTE`.
pub(super) struct ShiftedTime<'e> {
    pub column: &'e Attribute,
    pub shift_ms: i64,
}

impl<'e> ShiftedTime<'e> {
    pub fn of(expr: &'e Expr) -> Option<ShiftedTime<'e>> {
        match (&expr.op, expr.args.as_slice()) {
            (ExprOp::Column(column), _) => Some(ShiftedTime {
                column,
                shift_ms: 0,
            }),
            (ExprOp::Cast(CastMode::Implicit), [time])
                if is_same_kind(time.data_type, expr.data_type) =>
            {
                ShiftedTime::of(time)
            }
            (ExprOp::Arithmetic(Arithmetic::Add), [left, right]) => {
                let sum = |time: &'e Expr, interval: &Expr| {
                    ShiftedTime::plus(time, interval_ms(interval)?)
                };
                sum(left, right).or_else(|| sum(right, left))
            }
            (ExprOp::Arithmetic(Arithmetic::Subtract), [time, interval]) => {
                ShiftedTime::plus(time, -interval_ms(interval)?)
            }
            (ExprOp::Function(function), [unit, count, time])
                if function.name == "timestampadd" =>
            {
                ShiftedTime::plus(time, units_ms(unit, count)?)
            }
            _ => None,
        }
    }

    fn plus(time: &'e Expr, more_ms: i64) -> Option<ShiftedTime<'e>> {
        let ShiftedTime { column, shift_ms } = ShiftedTime::of(time)?;
        Some(ShiftedTime {
            column,
            shift_ms: shift_ms.saturating_add(more_ms),
        })
    }
}

/// The length of a constant interval. Months have no fixed length.
fn interval_ms(interval: &Expr) -> Option<i64> {
    match (interval.as_literal()?, interval.data_type) {
        (Value::Int(micros), DataType::Interval(fields)) if !fields.counts_months() => {
            Some(micros / 1000)
        }
        _ => None,
    }
}

/// The length of time that the first two arguments of `TIMESTAMPADD` stand for.
fn units_ms(unit: &Expr, count: &Expr) -> Option<i64> {
    let (Value::Text(unit), &Value::Int(count)) = (unit.as_literal()?, count.as_literal()?) else {
        return None;
    };
    let (_, unit_ms) = FIXED_UNITS
        .into_iter()
        .find(|(name, _)| unit.eq_ignore_ascii_case(name))?;
    count.checked_mul(unit_ms)
}

/// Whether two types differ at most in precision.
pub(super) fn is_same_kind(first: DataType, second: DataType) -> bool {
    std::mem::discriminant(&first) == std::mem::discriminant(&second)
}
