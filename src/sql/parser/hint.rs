//! Hints: `/*+ NAME(arguments), ... */` after SELECT.
//!
//! A hint looks like a comment, so that engines without hints can skip it, and the lexer takes it
//! whole as it does a comment. Its inside is cut into tokens here, and read by a second parser.

use super::cursor::Parser;
use crate::base::error::{Result, Span};
use crate::base::lexer::{self, Token, TokenKind};
use crate::sql::ast::Hint;

impl Parser<'_> {
    pub fn hints(&mut self) -> Result<Vec<Hint>> {
        let mut hints = Vec::new();
        while self.at_kind(TokenKind::Hint) {
            let comment = self.advance();
            let mut inner = self.with_tokens(self.tokens_inside(comment));
            while !inner.at_kind(TokenKind::End) {
                hints.push(inner.hint()?);
                inner.eat(",");
            }
        }
        Ok(hints)
    }

    /// The tokens inside a hint, with spans in the whole script so that errors can point at them.
    fn tokens_inside(&self, comment: Span) -> Vec<Token> {
        let start = comment.start + "/*+".len();
        let end = comment.end - "*/".len();
        let mut tokens = lexer::tokens(&self.sql[start..end], self.engine);
        tokens.retain(|token| token.kind != TokenKind::Comment);
        for token in &mut tokens {
            token.span.start += start;
            token.span.end += start;
        }
        tokens
    }

    /// `name [([argument, ...])]`.
    fn hint(&mut self) -> Result<Hint> {
        let name = self.name()?;
        let arguments = if self.eat("( )") {
            Vec::new()
        } else {
            self.optional_list(Self::expression)?
        };
        Ok(Hint { name, arguments })
    }
}
