//! From SQL text to a syntax tree, for both Spark's dialect and Flink's.
//!
//! Spark generates its parser from an ANTLR grammar, and Flink extends Calcite's, which JavaCC
//! generates. Weir's is written by hand, in two steps.
//!
//! # The lexer
//!
//! The [`lexer`](crate::base::lexer) cuts the text into tokens, by always taking the longest piece
//! that forms one:
//!
//! ```text
//! SELECT price*2 FROM t -- doubled
//!
//! Word     Word    Symbol  Number  Word   Word  Comment       End
//! SELECT   price   *       2       FROM   t     -- doubled
//! ```
//!
//! A token is only a kind and a span of the text. Keywords are plain words, because most of them
//! can be names too, and only the parser knows which is meant. The lexer never fails: what it
//! cannot read becomes an `Invalid` token, so the editor can colour text that is half typed.
//!
//! # Recursive descent
//!
//! The [`parser`] has a method for each rule of the grammar. A method looks at the next few tokens
//! to choose among its alternatives, consumes the tokens of its own, and calls other methods for
//! its parts. The calls in progress are thus the path from the root of the tree to the current
//! token:
//!
//! ```text
//! statement                 query      = [WITH ...] body [ORDER BY ...] [LIMIT ...]
//! +- query                  select     = SELECT items [FROM tables] [WHERE expression] ...
//!    +- select              table      = name | "(" query ")" | ...
//!       +- table
//!          +- query ...
//! ```
//!
//! The parser never backtracks, so the first token that fits no alternative is the place of the
//! mistake, and the method that finds it knows what was expected.
//!
//! # Precedence climbing
//!
//! A method for each level of precedence would make a dozen that are nearly alike. Instead one
//! method parses all infix operators, and is told the *floor*: the precedence that an operator has
//! to exceed to be part of its expression. It parses an operand, and then, for as long as such an
//! operator follows, calls itself for the right operand with that operator's precedence as the
//! floor:
//!
//! ```text
//! a - b * c - d
//!
//! floor lowest   reads `a`, and takes `-`
//!   floor `-`    reads `b`, and takes `*`, which is higher
//!     floor `*`  reads `c`, and stops at `-`, which is lower
//!   floor `-`    has (b * c), and stops at `-`, which is equal
//! floor lowest   has (a - (b * c)), and takes `-`
//!   floor `-`    reads `d`, and stops at the end
//! floor lowest   returns ((a - (b * c)) - d)
//! ```
//!
//! Stopping at an equal precedence is what makes operators associate to the left.
//!
//! # What comes out
//!
//! The tree, in [`ast`], says what was written, with no name looked up. [`dataflow`] adds the tree
//! of Weir's own `dataflow` notation, which neither engine has. The parser knows the shape of more
//! SQL than Weir runs, so that it can tell a mistake (`PARSE_SYNTAX_ERROR`) from valid SQL that
//! Weir lacks (`WEIR_UNSUPPORTED`).
//!
//! Read `parser/cursor.rs` first, then `parser/query.rs` for recursive descent, and
//! `parser/expression.rs` for precedence climbing.

pub mod ast;
pub mod dataflow;
mod keywords;
mod parser;

pub use keywords::{is_keyword, is_reserved, keywords};
pub use parser::parse;
