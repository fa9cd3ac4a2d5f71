//! The logical join, and the questions that rules and planners ask about one.
//!
//! The kinds of join differ only in what becomes of a row that matches nothing, and in whether the
//! right side's columns come out. Nearly every rule about joins turns on the first of these:
//!
//! | Kind | Keeps unmatched rows of | Output |
//! |---|---|---|
//! | Inner, cross | Neither side | Both sides |
//! | Left outer, left single | The left | Both sides, the right padded with NULLs |
//! | Right outer | The right | Both sides, the left padded |
//! | Full outer | Both sides | Both sides, either padded |
//! | Left semi | Neither side | The left rows that match, once each |
//! | Left anti | The left | The left rows that do not match |
//! | Existence | The left | Each left row, and whether it matches |

use super::exprs::{is_about, is_null};
use crate::data::{DataType, Value};
use crate::expr::{Attribute, Comparison, Expr, ExprOp};
use crate::sql::ast::JoinKind;

/// A join of two inputs, like Catalyst's `Join`.
#[derive(Clone, Debug)]
pub struct Join {
    pub kind: JoinKind,
    /// Without a condition, every pair of rows matches.
    pub condition: Option<Expr>,
    /// The Boolean column in which an existence join emits its answer.
    pub mark: Option<Attribute>,
    /// Whether the right side still reads columns of the left. The optimizer removes that.
    pub is_lateral: bool,
    /// The hint of each side, at its [`Side::index`].
    pub hints: [Option<JoinHint>; 2],
}

/// The algorithm that a query asks for, like Catalyst's `JoinStrategyHint`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JoinHint {
    Broadcast,
    Merge,
    ShuffleHash,
    Cartesian,
}

/// One of the two inputs of a join.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
}

impl Side {
    pub const BOTH: [Side; 2] = [Side::Left, Side::Right];

    pub fn other(self) -> Side {
        match self {
            Side::Left => Side::Right,
            Side::Right => Side::Left,
        }
    }

    /// The position among a join's inputs.
    pub fn index(self) -> usize {
        self as usize
    }

    pub fn name(self) -> &'static str {
        match self {
            Side::Left => "left",
            Side::Right => "right",
        }
    }
}

impl JoinKind {
    /// Whether a row of `side` that matches nothing still reaches the output.
    pub fn keeps_unmatched(self, side: Side) -> bool {
        match self {
            JoinKind::Inner | JoinKind::Cross | JoinKind::LeftSemi => false,
            JoinKind::LeftOuter
            | JoinKind::LeftSingle
            | JoinKind::LeftAnti
            | JoinKind::Existence => side == Side::Left,
            JoinKind::RightOuter => side == Side::Right,
            JoinKind::FullOuter => true,
        }
    }

    /// Whether an output row may have no row of `side`, and so NULL in any column of that side.
    pub(super) fn pads(self, side: Side) -> bool {
        self.keeps_unmatched(side.other())
    }

    /// Whether it uses its right side only to test the left, as semi and anti joins do.
    pub fn is_semi_or_anti(self) -> bool {
        matches!(self, JoinKind::LeftSemi | JoinKind::LeftAnti)
    }

    /// Whether it emits each left row at most once. The row then has to meet all of its matches in
    /// one place, so only the right side can be the build side.
    pub fn decides_per_left_row(self) -> bool {
        self.is_semi_or_anti() || matches!(self, JoinKind::LeftSingle | JoinKind::Existence)
    }

    pub fn is_inner(self) -> bool {
        matches!(self, JoinKind::Inner | JoinKind::Cross)
    }
}

impl Join {
    pub fn new(kind: JoinKind, condition: Option<Expr>) -> Join {
        Join {
            kind,
            condition,
            mark: None,
            is_lateral: false,
            hints: [None; 2],
        }
    }

    /// The parts of the condition between its ANDs.
    pub(super) fn conjuncts(&self) -> Vec<Expr> {
        self.condition.iter().flat_map(Expr::conjuncts).collect()
    }

    /// The same join, on all of these conditions instead of its own.
    pub(super) fn with_conditions(&self, conditions: Vec<Expr>) -> Join {
        Join {
            condition: Expr::conjunction(conditions),
            ..self.clone()
        }
    }

    pub(super) fn has_hint(&self) -> bool {
        self.hints.iter().any(Option::is_some)
    }

    /// Splits the condition into the keys that must be equal, with a list for each side, and
    /// whatever else it asks. Only a join with keys can be hashed or sorted. The counterpart is
    /// Catalyst's `ExtractEquiJoinKeys`.
    pub fn keys(&self, left: &[Attribute], right: &[Attribute]) -> ([Vec<Expr>; 2], Option<Expr>) {
        let mut left_keys = Vec::new();
        let mut right_keys = Vec::new();
        let mut rest = Vec::new();
        for part in self.conjuncts() {
            match equated_keys(&part, left, right) {
                Some([left_key, right_key]) if part.op == ExprOp::Compare(Comparison::Equal) => {
                    left_keys.push(left_key.clone());
                    right_keys.push(right_key.clone());
                }
                Some([left_key, right_key]) => {
                    left_keys.extend(null_safe_keys(left_key));
                    right_keys.extend(null_safe_keys(right_key));
                }
                None => rest.push(part),
            }
        }
        ([left_keys, right_keys], Expr::conjunction(rest))
    }

    /// The keys of a one-column NOT IN: an anti join on `a = b OR isnull(a = b)`, in which a NULL
    /// on either side counts as a match. The counterpart is Catalyst's
    /// `ExtractSingleColumnNullAwareAntiJoin`.
    pub fn null_aware_keys(
        &self,
        left: &[Attribute],
        right: &[Attribute],
    ) -> Option<[Vec<Expr>; 2]> {
        let condition = self.condition.as_ref()?;
        let (ExprOp::Or, [equal, is_unknown]) = (&condition.op, condition.args.as_slice()) else {
            return None;
        };
        let is_not_in = self.kind == JoinKind::LeftAnti
            && is_unknown.op == ExprOp::IsNull
            && is_unknown.args[0] == *equal;
        let (keys, rest) = Join::new(self.kind, Some(equal.clone())).keys(left, right);
        (is_not_in && rest.is_none() && keys[0].len() == 1).then_some(keys)
    }
}

/// The left key and the right key, if `condition` equates something of each side by `=` or `<=>`.
fn equated_keys<'e>(
    condition: &'e Expr,
    left: &[Attribute],
    right: &[Attribute],
) -> Option<[&'e Expr; 2]> {
    let ExprOp::Compare(Comparison::Equal | Comparison::NullSafeEqual) = condition.op else {
        return None;
    };
    let [a, b] = condition.args.as_slice() else {
        return None;
    };
    [[a, b], [b, a]]
        .into_iter()
        .find(|[left_key, right_key]| is_about(left_key, left) && is_about(right_key, right))
}

/// The keys for one operand of `<=>`. A NULL key matches nothing in a join, so the operand becomes
/// two keys that are never NULL: its value with a stand-in for NULL, and whether it is NULL.
fn null_safe_keys(key: &Expr) -> Vec<Expr> {
    let stand_in = match key.data_type {
        DataType::Null => return vec![is_null(key.clone())],
        DataType::Boolean => Value::Bool(false),
        DataType::Float | DataType::Double => Value::Float(0.0),
        DataType::Decimal(_) => Value::Decimal(0),
        DataType::String | DataType::Binary => Value::Text("".into()),
        _ => Value::Int(0),
    };
    let stand_in = Expr::literal(stand_in, key.data_type);
    let filled = Expr::new(ExprOp::Coalesce, vec![key.clone(), stand_in], key.data_type);
    vec![filled, is_null(key.clone())]
}
