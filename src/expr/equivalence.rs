//! When Spark takes two expressions for the same, although they are written differently: `x * y`
//! and `y * x`.
//!
//! This decides whether a SELECT may use an expression as a grouping key, and which keys of
//! grouping sets are one key.

use super::{Arithmetic, Comparison, Expr, ExprOp};

const COMMUTATIVE_FUNCTIONS: [&str; 5] = ["&", "|", "^", "greatest", "least"];

impl Expr {
    /// Whether the two differ at most in the order of operands that may be swapped. Spark calls
    /// this `semanticEquals`.
    pub fn means_the_same(&self, other: &Expr) -> bool {
        if self.data_type != other.data_type {
            return false;
        }
        if let (Some((own, own_operands)), Some((theirs, their_operands))) =
            (self.ordering(), other.ordering())
        {
            return own == theirs && match_in_order(&own_operands, &their_operands);
        }
        if self.op != other.op {
            return false;
        }
        if self.is_commutative() {
            return match_in_any_order(self.chained_operands(), other.chained_operands());
        }
        let own: Vec<&Expr> = self.args.iter().collect();
        let theirs: Vec<&Expr> = other.args.iter().collect();
        match self.op {
            ExprOp::Compare(_) => match_in_any_order(own, theirs),
            ExprOp::In => {
                own[0].means_the_same(theirs[0])
                    && match_in_any_order(own[1..].to_vec(), theirs[1..].to_vec())
            }
            _ => match_in_order(&own, &theirs),
        }
    }

    /// A test of order, perhaps negated, as `<` or `<=` and its operands.
    fn ordering(&self) -> Option<(Comparison, [&Expr; 2])> {
        match (&self.op, self.args.as_slice()) {
            (ExprOp::Compare(less @ (Comparison::Less | Comparison::LessOrEqual)), [a, b]) => {
                Some((*less, [a, b]))
            }
            (ExprOp::Compare(Comparison::Greater), [a, b]) => Some((Comparison::Less, [b, a])),
            (ExprOp::Compare(Comparison::GreaterOrEqual), [a, b]) => {
                Some((Comparison::LessOrEqual, [b, a]))
            }
            (ExprOp::Not, [negated]) => match negated.ordering()? {
                (Comparison::Less, [a, b]) => Some((Comparison::LessOrEqual, [b, a])),
                (_, [a, b]) => Some((Comparison::Less, [b, a])),
            },
            _ => None,
        }
    }

    fn is_commutative(&self) -> bool {
        match &self.op {
            ExprOp::And
            | ExprOp::Or
            | ExprOp::Arithmetic(Arithmetic::Add | Arithmetic::Multiply) => true,
            ExprOp::Function(function) => COMMUTATIVE_FUNCTIONS.contains(&function.name),
            _ => false,
        }
    }

    /// The operands of `a + (b + c)` are `a`, `b` and `c`.
    fn chained_operands(&self) -> Vec<&Expr> {
        let mut operands = Vec::new();
        for arg in &self.args {
            if arg.op == self.op && arg.data_type == self.data_type {
                operands.extend(arg.chained_operands());
            } else {
                operands.push(arg);
            }
        }
        operands
    }
}

fn match_in_order(own: &[&Expr], theirs: &[&Expr]) -> bool {
    own.len() == theirs.len() && own.iter().zip(theirs).all(|(a, b)| a.means_the_same(b))
}

fn match_in_any_order(own: Vec<&Expr>, mut unmatched: Vec<&Expr>) -> bool {
    if own.len() != unmatched.len() {
        return false;
    }
    for expr in own {
        let Some(position) = unmatched
            .iter()
            .position(|other| expr.means_the_same(other))
        else {
            return false;
        };
        unmatched.remove(position);
    }
    true
}
