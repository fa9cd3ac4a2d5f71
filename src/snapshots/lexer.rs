//! Cuts the text of a system into tokens. The parser and the editor's highlighting share this
//! lexer, so it never fails: a character that it does not know becomes a stray token.

use logos::Logos;

use crate::base::error::Span;

/// The words that the editor highlights.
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
    /// This pattern is wider than what the parser allows, so that it can say what is wrong with
    /// `-5` or `$1.50`.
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

/// Lists the tokens of `text`. The last is always the end of a line.
pub fn tokens(text: &str) -> impl Iterator<Item = SystemToken> {
    let all = SystemTokenKind::lexer(text)
        .spanned()
        .map(|(kind, span)| SystemToken {
            kind: kind.unwrap_or(SystemTokenKind::Stray),
            span: span.into(),
        });
    let end = SystemToken {
        kind: SystemTokenKind::LineEnd,
        span: (text.len()..text.len()).into(),
    };
    all.chain([end])
}
