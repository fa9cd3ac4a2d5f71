//! MATCH_RECOGNIZE: finds consecutive rows that fit a pattern, such as `A B+ C`.
//!
//! Rows wait for the watermark, and are then taken in order. Each row may start a *partial match*,
//! and every partial match under way either takes the row, as its present variable or as a later
//! one, or dies. That is a nondeterministic finite automaton (NFA), with one partial match for each
//! way in which the rows so far can be read:
//!
//! ```text
//! row    fits      partial matches     complete
//! 1      A         A₁
//! 2      A, B      A₁B₂   A₂
//! 3      B, C      A₁B₂B₃   A₂B₃       A₁B₂C₃
//! ```
//!
//! A complete match is emitted only once no partial match that started earlier is still alive. It
//! then ends every one that started before the row at which AFTER MATCH SKIP goes on.
//!
//! `operator.rs` feeds the rows in, `nfa.rs` is the automaton, and `partial_match.rs` one of its
//! states.

mod nfa;
mod operator;
mod partial_match;

pub use operator::CepOperator;
