//! Hints: `/*+ NAME(arguments), ... */` after SELECT.

use super::Parser;
use crate::base::error::{Result, Span};
use crate::sql::ast::Hint;
use crate::sql::lexer::{self, Token, TokenKind};

impl Parser<'_> {
    pub(super) fn hints(&mut self) -> Result<Vec<Hint>> {
        let mut hints = Vec::new();
        while self.peek().kind == TokenKind::Hint {
            // The lexer takes a hint whole, as it does a comment, so its inside is cut into tokens
            // here.
            let whole = self.advance().span;
            let inside = Span {
                start: whole.start + "/*+".len(),
                end: whole.end - "*/".len(),
            };
            let placed = |token: Token| Token {
                span: (token.span.start + inside.start..token.span.end + inside.start).into(),
                ..token
            };
            let tokens = lexer::tokens(inside.of(self.sql), self.engine).into_iter();
            let tokens = tokens
                .filter(|token| token.kind != TokenKind::Comment)
                .map(placed)
                .collect();
            let mut inner = Parser {
                tokens,
                position: 0,
                tables: Vec::new(),
                sides: Vec::new(),
                ..*self
            };
            while inner.peek().kind != TokenKind::End {
                let name = inner.any_name()?;
                let has_arguments = !inner.eat("( )") && inner.at("(");
                hints.push(Hint {
                    name,
                    arguments: if has_arguments {
                        inner.list(Parser::expression)?
                    } else {
                        Vec::new()
                    },
                });
                inner.eat(",");
            }
        }
        Ok(hints)
    }
}
