//! Cuts the text of a system into tokens, for the parser and for the editor's colours.

use logos::Logos;

use crate::base::error::Span;

pub const KEYWORDS: [&str; 9] = [
    "process", "channel", "has", "token", "tokens", "in", "sends", "receives", "on",
];

#[derive(Clone, Copy, Debug, PartialEq, Logos)]
#[logos(skip r"[ \t\r]+")]
pub enum SystemTokenKind {
    #[regex(
        r"[A-Za-z_\u{c0}-\u{1fff}\u{3040}-\u{d7ff}][A-Za-z0-9_'′\u{c0}-\u{1fff}\u{3040}-\u{d7ff}]*"
    )]
    Word,
    /// Wider than what is allowed, so that `-5` and `$1.50` can be refused for what they are.
    #[regex(r"-?\$?-?[0-9][0-9.,]*")]
    Amount,
    #[token("->")]
    Arrow,
    #[token("<->")]
    BothWays,
    #[token(":")]
    Colon,
    #[regex(r"#[^\n]*")]
    Comment,
    #[token("\n")]
    LineEnd,
    Stray,
}

#[derive(Clone, Copy, Debug)]
pub struct SystemToken {
    pub kind: SystemTokenKind,
    pub span: Span,
}

/// The last is always the end of a line.
pub fn tokens(text: &str) -> impl Iterator<Item = SystemToken> {
    let all = SystemTokenKind::lexer(text)
        .spanned()
        .map(|(kind, span)| SystemToken {
            kind: kind.unwrap_or(SystemTokenKind::Stray),
            span: span.into(),
        });
    all.chain([SystemToken {
        kind: SystemTokenKind::LineEnd,
        span: (text.len()..text.len()).into(),
    }])
}
