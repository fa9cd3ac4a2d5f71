//! Typed expressions, their evaluation, and the functions and aggregates that they call.
//!
//! The parser's tree holds only what the user wrote. An [`Expr`] is what the analyzer makes of
//! that: each name is bound to a column or a function, each node has a type, and each conversion is
//! an explicit node. With an INT `quantity` and a DOUBLE `price`, `quantity * price > 100` becomes:
//!
//! ```text
//! Compare(>): BOOLEAN
//! ├── Arithmetic(*): DOUBLE
//! │   ├── Cast: DOUBLE ── Column(quantity#1): INT
//! │   └── Column(price#2): DOUBLE
//! └── Cast: DOUBLE ── Literal(100): INT
//! ```
//!
//! The counterparts are Catalyst's `Expression` in Spark, and Calcite's `RexNode` in Flink. Both
//! engines compile such trees to Java code. Weir interprets them, but a whole column at a time, so
//! the cost of looking at a node is paid once for each batch and not for each row.
//!
//! One tree and one evaluator serve both engines. Where the engines differ, as on overflow or
//! division by zero, the code asks a [`Dialect`](crate::data::Dialect).
//!
//! Read `expression.rs` first, and then follow an expression through its life:
//!
//! 1. [`typing`] builds the nodes, and inserts the casts.
//! 2. The optimizer asks about them: `nullability.rs`, `equivalence.rs` and `length.rs`.
//! 3. `eval.rs` evaluates them. It tries the tight loops in `kernels.rs`, and falls back on the
//!    exact rules in `arithmetic.rs`, `comparison.rs` and `cast/`.
//! 4. `display.rs` prints them in plans and as column names.
//!
//! [`functions`] has the scalar functions, and [`aggregate`] the aggregate ones.

pub mod aggregate;
mod arithmetic;
mod attribute;
mod cast;
pub mod char_padding;
mod comparison;
mod display;
mod equivalence;
mod eval;
mod expression;
pub mod functions;
mod kernels;
mod length;
mod nullability;
mod operand;
mod time_arithmetic;
pub mod typing;

pub use attribute::{Attribute, ColumnId, types_of};
pub use display::Naming;
pub use eval::Evaluator;
pub use expression::{
    CastMode, ClockReading, Expr, ExprOp, NamedExpr, SubqueryId, Variable, columns_of,
};

pub use crate::sql::ast::{Arithmetic, Comparison, SubqueryKind};
