//! The scalar functions: how a call is resolved, typed and evaluated, and the functions themselves.
//!
//! Each family of functions has a file, which starts with a table. This is a row of `strings.rs`:
//!
//! ```text
//! in_both("repeat", 2..=2)                               dialects, name, number of arguments
//!     .help("The string n times.")                       its line in the reference and the editor
//!     .strict(takes!(String, Int => String), repeat),    its signature, and its kernel
//! ```
//!
//! A call such as `REPEAT(id, 2)` meets that row three times:
//!
//! 1. **Resolution.** The analyzer calls [`resolve()`], which finds the row by its name and
//!    dialect. Where the engines disagree on what a name means, each has a row of its own.
//! 2. **Typing.** The row's *signature* casts the arguments to the types that the function works
//!    on, here `id` to a STRING, and decides the result's type. The outcome is an
//!    [`Expr`](super::Expr) that points at the row.
//! 3. **Evaluation.** The evaluator computes the arguments for a whole batch, and
//!    [`Function::call`] runs the *kernel* on each row of them. A kernel can trust the types, so it
//!    simply reads `call.text(0)` and `call.int(1)`.
//!
//! A function has one of three kinds of body:
//!
//! - `strict`: a NULL in any argument makes the result NULL, so the kernel never sees one.
//! - `lenient`: the kernel sees NULLs too, as `concat_ws` must in order to skip them.
//! - `rewrite`: the call is short for another expression, and is replaced by it during analysis.
//!   `nvl(a, b)` becomes a COALESCE, and so evaluates `b` only where it is needed.
//!
//! The counterparts are Spark's `FunctionRegistry`, where a rewrite is a `RuntimeReplaceable`, and
//! Flink's `BuiltInFunctionDefinitions`.
//!
//! Read `definition.rs` first, then `resolve.rs`, and then a small family such as `bits.rs`.
//! `registry.rs` lists the families, and `flink/` has those that only Flink has.

// The machinery.
mod column_names;
mod constants;
mod definition;
mod invocation;
mod registry;
mod resolve;
mod results;
mod signature;
mod unsupported;

// What several families share.
mod calendar_unit;
mod characters;
mod decimal_pattern;
mod digits;
mod java_regex;
mod pattern_cache;
mod printf;
mod url_parser;

// The families.
mod assertions;
mod bits;
mod calendar;
mod conditional;
mod conversions;
mod encodings;
pub mod flink;
mod formatting;
mod hashes;
mod intervals;
mod json;
mod like;
mod luhn;
mod masking;
mod maths;
mod number_formats;
mod regex;
mod rounding;
mod searching;
mod sketches;
mod soundex;
mod strings;
mod time_builders;
mod time_fields;
mod time_text;
mod urls;
mod zones;

pub use definition::Function;
pub(super) use definition::{Notation, ResultLength};
pub use registry::all;
pub use resolve::{check_arity, resolve};
pub(super) use sketches::sketch_item;
