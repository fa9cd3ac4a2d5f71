//! The recursive-descent parser, whose method the parent module explains.
//!
//! There is one [`Parser`], and each file adds the methods for one part of the grammar. Start with
//! [`cursor`], which has the few verbs that all of them are written in. From the top of a script
//! down, the parts are then [`statement`], [`query`], [`table`], [`expression`] and [`primary`].
//!
//! One parser serves both dialects, and asks which it is reading wherever they differ. A method's
//! comment gives its syntax, with `[optional]` parts and `a | b` for a choice. Unless it says
//! otherwise, a method starts at its first token, and stops before the first that is not its own.

mod call;
mod create;
mod cursor;
mod data_type;
mod expression;
mod grouping;
mod hint;
mod interval;
mod json;
mod like;
mod literal;
mod merge;
mod pipeline;
mod pivot;
mod predicate;
mod primary;
mod program;
mod query;
mod recognize;
mod statement;
mod table;
mod window;

use std::sync::LazyLock;

use cursor::Parser;
use regex_lite::Regex;

use super::ast::Statement;
use crate::base::error::{Error, Result, Span};
use crate::base::lexer::{self, Token, TokenKind};
use crate::base::settings::Engine;

/// Parses a script of statements separated by semicolons.
pub fn parse(sql: &str, engine: Engine) -> Result<Vec<Statement>> {
    let mut tokens = lexer::tokens(sql, engine);
    tokens.retain(|token| token.kind != TokenKind::Comment);
    if engine == Engine::Spark {
        refuse_variables(sql, &tokens)?;
    }
    Parser::new(sql, engine, tokens).script()
}

/// Before it parses a statement, Spark replaces each `${name}` by that variable's value, or by
/// nothing if there is no such variable. It does so inside strings too, where taking the text as it
/// stands would produce other rows.
fn refuse_variables(sql: &str, tokens: &[Token]) -> Result<()> {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$\{\S+?\}").expect("the pattern is valid"));
    if !sql.contains("${") {
        return Ok(());
    }
    for found in VARIABLE.find_iter(sql) {
        let span = Span::from(found.range());
        // Comments have been dropped, so a variable that starts in no token is in one.
        let next = tokens.partition_point(|token| token.span.end <= span.start);
        let is_in_token = tokens
            .get(next)
            .is_some_and(|token| token.span.start <= span.start);
        if is_in_token {
            let feature = format!("the substitution of variables, as in `{}`", found.as_str());
            return Err(Error::unsupported(feature).at(span));
        }
    }
    Ok(())
}
