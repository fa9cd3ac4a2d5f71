//! When Spark takes two expressions for the same, although they are written differently.
//!
//! `SELECT y * x ... GROUP BY x * y` is valid only because the analyzer sees that both products are
//! one value. The same test decides which keys of grouping sets are one key. It looks only at the
//! order of operands, and does no algebra: `x + x` and `2 * x` stay different.
//!
//! Spark's `semanticEquals` rewrites both sides to a canonical form and compares those. Weir
//! compares the two trees directly.

use super::{Arithmetic, Comparison, Expr, ExprOp};

/// A test of order in its one canonical form, `smaller < larger` or `smaller <= larger`.
struct OrderTest<'a> {
    smaller: &'a Expr,
    larger: &'a Expr,
    allows_equal: bool,
}

impl<'a> OrderTest<'a> {
    /// The canonical form of `expr`, if it is a test of order or the negation of one.
    fn of(expr: &'a Expr) -> Option<OrderTest<'a>> {
        match (&expr.op, expr.args.as_slice()) {
            (ExprOp::Compare(comparison), [left, right]) => {
                let (smaller, larger) = match comparison {
                    Comparison::Less | Comparison::LessOrEqual => (left, right),
                    Comparison::Greater | Comparison::GreaterOrEqual => (right, left),
                    Comparison::Equal | Comparison::NullSafeEqual => return None,
                };
                let allows_equal = matches!(
                    comparison,
                    Comparison::LessOrEqual | Comparison::GreaterOrEqual
                );
                Some(OrderTest {
                    smaller,
                    larger,
                    allows_equal,
                })
            }
            // `NOT (a < b)` is `b <= a`.
            (ExprOp::Not, [negated]) => {
                let test = OrderTest::of(negated)?;
                Some(OrderTest {
                    smaller: test.larger,
                    larger: test.smaller,
                    allows_equal: !test.allows_equal,
                })
            }
            _ => None,
        }
    }

    fn means_the_same(&self, other: &OrderTest<'_>) -> bool {
        self.allows_equal == other.allows_equal
            && self.smaller.semantic_equals(other.smaller)
            && self.larger.semantic_equals(other.larger)
    }
}

impl Expr {
    /// Whether the two differ at most in the order of operands that may be swapped.
    pub fn semantic_equals(&self, other: &Expr) -> bool {
        if self.data_type != other.data_type {
            return false;
        }
        if let Some(own) = OrderTest::of(self)
            && let Some(theirs) = OrderTest::of(other)
        {
            return own.means_the_same(&theirs);
        }
        if self.op != other.op {
            return false;
        }
        if self.is_commutative() {
            return match_in_any_order(&self.chained_operands(), &other.chained_operands());
        }
        let own: Vec<&Expr> = self.args.iter().collect();
        let theirs: Vec<&Expr> = other.args.iter().collect();
        match self.op {
            // Only the tests of equality are left, and those are symmetric.
            ExprOp::Compare(_) => match_in_any_order(&own, &theirs),
            ExprOp::In => {
                own[0].semantic_equals(theirs[0]) && match_in_any_order(&own[1..], &theirs[1..])
            }
            _ => match_in_order(&own, &theirs),
        }
    }

    fn is_commutative(&self) -> bool {
        match &self.op {
            ExprOp::And | ExprOp::Or => true,
            ExprOp::Arithmetic(Arithmetic::Add | Arithmetic::Multiply) => true,
            ExprOp::Function(function) => function.is_commutative(),
            _ => false,
        }
    }

    /// The operands of a chain of one operator. Those of `a + (b + c)` are `a`, `b` and `c`.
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
    own.len() == theirs.len() && own.iter().zip(theirs).all(|(a, b)| a.semantic_equals(b))
}

/// Whether each of `own` has a partner of its own among `theirs`, with none left over.
fn match_in_any_order(own: &[&Expr], theirs: &[&Expr]) -> bool {
    if own.len() != theirs.len() {
        return false;
    }
    let mut unmatched = theirs.to_vec();
    for expr in own {
        let partner = unmatched
            .iter()
            .position(|other| expr.semantic_equals(other));
        let Some(partner) = partner else {
            return false;
        };
        unmatched.remove(partner);
    }
    true
}
