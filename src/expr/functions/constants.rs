//! Arguments whose values are needed during analysis.
//!
//! The type of `round(price, 2)` depends on the 2, and `extract` has to refuse an unknown field
//! before any row is read. Signatures and checks get such values here.

use crate::data::{Dialect, Value};
use crate::expr::{Evaluator, Expr};

/// The value of `arg`, or `None` if it is not constant or its evaluation fails.
pub fn constant(dialect: Dialect, arg: &Expr) -> Option<Value> {
    if !arg.is_constant() {
        return None;
    }
    Evaluator::constant(dialect, arg).ok()
}
