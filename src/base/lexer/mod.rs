//! Cuts SQL text into tokens, like Spark's `SqlBaseLexer`. The parser and the editor's colouring
//! both read these. So does a scenario, to find the files that its script names, which is why the
//! lexer lies in this layer and not beside the parser.
//!
//! `logos` turns the patterns on [`TokenKind`] into a state machine that takes the longest match.
//! Some tokens are beyond a regular expression, like a comment that nests, or differ between the
//! dialects, like a string with a backslash. For those the pattern matches only the opening, and a
//! function of this file reads the rest.

mod escapes;

use logos::{Lexer, Logos};

pub use self::escapes::unquote;
use crate::base::error::Span;
use crate::base::settings::Engine;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(extras = Option<Engine>)]
#[logos(skip r"[ \t\r\n\x0c\u{a0}\u{feff}]+")]
pub enum TokenKind {
    /// A keyword, or a name without quotes.
    #[regex(r"[A-Za-z_][A-Za-z0-9_$]*")]
    Word,
    /// A name in backticks.
    #[regex(r"`([^`]|``)*`")]
    QuotedName,
    /// Digits with any suffix, such as Spark's `1L` or `2.5BD`.
    #[regex(r"[0-9.]", from_digit_or_dot)]
    Number,
    #[regex(r#"['"]"#, string)]
    #[regex(r#"[rR]['"]"#, raw_string)]
    String,
    #[token("--", line_comment)]
    #[token("/*", block_comment)]
    Comment,
    /// A whole `/*+ ... */`, whose inside the parser has cut up separately.
    #[token("/*+", block_comment)]
    Hint,
    #[regex(r"<=>|<<|>>>|>>|<>|<=|>=|!=|==|=>|\|\||::|[-+*/%=<>(),;:\[\]{}&|^~!?@$]")]
    Symbol,
    /// A character that SQL has no use for, or a string or comment that never ends.
    Invalid,
    /// Follows the last token, so that the parser always has one to look at.
    End,
}

/// A piece of the text. It holds no copy: `span.of(sql)` is what it says.
#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub span: Span,
}

/// Every token of `sql`, comments included, and last an `End`.
pub fn tokens(sql: &str, engine: Engine) -> Vec<Token> {
    let mut tokens = Vec::new();
    for (kind, range) in TokenKind::lexer_with_extras(sql, Some(engine)).spanned() {
        tokens.push(Token {
            kind: kind.unwrap_or(TokenKind::Invalid),
            span: range.into(),
        });
    }
    let end = sql.trim_end().len();
    tokens.push(Token {
        kind: TokenKind::End,
        span: (end..end).into(),
    });
    tokens
}

/// Where the last statement begins, with the comments above it. The page shows that statement
/// apart, as the query.
pub fn last_statement_start(sql: &str, engine: Engine) -> usize {
    let is_trailing = |token: &Token| {
        matches!(token.kind, TokenKind::End | TokenKind::Comment) || token.span.of(sql) == ";"
    };
    // Between braces, a semicolon ends only a statement of a program.
    let mut open_braces = 0;
    for token in tokens(sql, engine)
        .into_iter()
        .rev()
        .skip_while(is_trailing)
    {
        match token.span.of(sql) {
            "}" => open_braces += 1,
            "{" => open_braces -= 1,
            ";" if open_braces <= 0 => return sql.len() - sql[token.span.end..].trim_start().len(),
            _ => {}
        }
    }
    0
}

fn is_spark(lexer: &Lexer<'_, TokenKind>) -> bool {
    lexer.extras == Some(Engine::Spark)
}

/// Reads on from an opening quote, and returns whether the string is closed. A doubled quote stands
/// for one, and in Spark a backslash escapes whatever follows it.
fn string(lexer: &mut Lexer<'_, TokenKind>) -> bool {
    let quote = lexer.slice().as_bytes()[0];
    let rest = lexer.remainder().as_bytes();
    let mut length = 0;
    while let Some(&byte) = rest.get(length) {
        let is_escape = byte == b'\\' && is_spark(lexer);
        let is_doubled_quote = byte == quote && rest.get(length + 1) == Some(&quote);
        if is_escape || is_doubled_quote {
            length += 2;
        } else if byte == quote {
            lexer.bump(length + 1);
            return true;
        } else {
            length += 1;
        }
    }
    false
}

/// Reads the rest of Spark's `r'\d'`, in which nothing is an escape.
fn raw_string(lexer: &mut Lexer<'_, TokenKind>) -> bool {
    let quote = &lexer.slice()[1..];
    match lexer.remainder().find(quote) {
        Some(closing) if is_spark(lexer) => {
            lexer.bump(closing + 1);
            true
        }
        _ => false,
    }
}

/// Reads a number, the symbol `.`, or in Spark a name that starts with digits, such as
/// `2023_total`.
fn from_digit_or_dot(lexer: &mut Lexer<'_, TokenKind>) -> TokenKind {
    let text = &lexer.source()[lexer.span().start..];
    let number_length = unsuffixed_number_length(text);
    let (kind, length) = if number_length == 0 {
        (TokenKind::Symbol, 1)
    } else if is_spark(lexer) {
        spark_number_or_name(text, number_length)
    } else {
        // Flink has no suffixes. Taking the letters along lets the parser reject the whole of `1x`.
        let letters = prefix_length(&text[number_length..], u8::is_ascii_alphabetic);
        (TokenKind::Number, number_length + letters)
    };
    // The pattern has consumed the first character already.
    lexer.bump(length - 1);
    kind
}

/// How many bytes at the start of `text` all belong.
fn prefix_length(text: &str, belongs: impl Fn(&u8) -> bool) -> usize {
    text.bytes().take_while(belongs).count()
}

/// The length of the `12`, `1.5`, `.5` or `1e-3` that `text` starts with, or else 0.
fn unsuffixed_number_length(text: &str) -> usize {
    let digits_at = |start: usize| prefix_length(&text[start..], u8::is_ascii_digit);
    let mut length = digits_at(0);
    if text[length..].starts_with('.') {
        length += 1 + digits_at(length + 1);
    }
    if &text[..length] == "." {
        return 0;
    }
    if text[length..].starts_with(['e', 'E']) {
        let has_sign = text[length + 1..].starts_with(['+', '-']);
        let exponent_start = length + 1 + usize::from(has_sign);
        if digits_at(exponent_start) > 0 {
            length = exponent_start + digits_at(exponent_start);
        }
    }
    length
}

/// The kind and the length of the token at the start of `text`, whose first `unsuffixed_length`
/// bytes are a number. Spark takes the longer of two readings, so `1L` is a number and `1Lx` is a
/// name.
fn spark_number_or_name(text: &str, unsuffixed_length: usize) -> (TokenKind, usize) {
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let (number, rest) = text.split_at(unsuffixed_length);
    let number_length = number.len() + suffix_length(number, rest);
    let name_length = prefix_length(text, is_in_name);
    if name_length > number_length {
        return (TokenKind::Word, name_length);
    }
    let runs_into_name = prefix_length(&text[number_length..], is_in_name) > 0;
    if !(number.contains('.') && runs_into_name) {
        return (TokenKind::Number, number_length);
    }
    // The point of `t.1st` stands between two names, so the token ends before it or is the point.
    match name_length {
        0 => (TokenKind::Symbol, 1),
        _ => (TokenKind::Number, name_length),
    }
}

/// The length of the type suffix of `number` at the start of `rest`, or 0 if it has none.
fn suffix_length(number: &str, rest: &str) -> usize {
    let is_whole = number.bytes().all(|byte| byte.is_ascii_digit());
    let suffixes: &[&str] = if is_whole {
        &["BD", "D", "F", "L", "S", "Y"]
    } else {
        &["BD", "D", "F"]
    };
    for suffix in suffixes {
        if rest
            .get(..suffix.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(suffix))
        {
            return suffix.len();
        }
    }
    0
}

/// Reads to the end of the line. In Spark, a backslash there carries the comment on to the next.
fn line_comment(lexer: &mut Lexer<'_, TokenKind>) {
    loop {
        let rest = lexer.remainder();
        lexer.bump(rest.find(['\n', '\r']).unwrap_or(rest.len()));
        let is_continued = lexer.slice().ends_with('\\') && lexer.remainder().starts_with('\n');
        if !(is_continued && is_spark(lexer)) {
            return;
        }
        lexer.bump(1);
    }
}

/// Reads on from a `/*`, and returns whether the comment is closed. In Spark, block comments nest,
/// though a hint inside one opens nothing.
fn block_comment(lexer: &mut Lexer<'_, TokenKind>) -> bool {
    let nests = is_spark(lexer);
    let rest = lexer.remainder().as_bytes();
    let mut depth = 1;
    let mut length = 0;
    while depth > 0 {
        match rest[length..] {
            [] => return false,
            [b'*', b'/', ..] => {
                depth -= 1;
                length += 2;
            }
            [b'/', b'*', ..] if nests && rest.get(length + 2) != Some(&b'+') => {
                depth += 1;
                length += 2;
            }
            _ => length += 1,
        }
    }
    lexer.bump(length);
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backslash_escapes_in_spark_alone() {
        let first = |sql: &str, engine| unquote(tokens(sql, engine)[0].span.of(sql), engine);
        assert_eq!(first(r"'it\'s \u00e9' x", Engine::Spark), "it's é");
        assert_eq!(first(r"'c:\' x", Engine::Flink), r"c:\");
        assert_eq!(first("'it''s'", Engine::Flink), "it's");
    }

    #[test]
    fn the_query_starts_after_the_last_real_semicolon() {
        let sql = "SET a=1;\n-- why; not\nSELECT ';';; -- end";
        assert_eq!(
            &sql[last_statement_start(sql, Engine::Spark)..],
            "-- why; not\nSELECT ';';; -- end"
        );
        assert_eq!(last_statement_start("SELECT 1", Engine::Spark), 0);
    }

    #[test]
    fn a_semicolon_in_a_nested_comment_ends_a_statement_only_in_flink() {
        let sql = "/* a /* b */ ; -- */\nSELECT 1";
        assert_eq!(last_statement_start(sql, Engine::Spark), 0);
        assert_eq!(
            &sql[last_statement_start(sql, Engine::Flink)..],
            "-- */\nSELECT 1"
        );
    }
}
