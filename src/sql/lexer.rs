//! Cuts SQL text into tokens. The parser and the editor's colouring both read these.

use logos::{Lexer, Logos};

use crate::base::error::Span;
use crate::base::settings::Engine;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(extras = Option<Engine>)]
#[logos(skip r"[ \t\r\n\x0c\u{a0}\u{feff}]+")]
pub enum TokenKind {
    #[regex(r"[A-Za-z_][A-Za-z0-9_$]*")]
    Word,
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
    #[token("/*+", block_comment)]
    Hint,
    #[regex(r"<=>|<<|>>>|>>|<>|<=|>=|!=|==|=>|\|\||::|[-+*/%=<>(),;:\[\]{}&|^~!?@$]")]
    Symbol,
    /// A character that SQL has no use for, or a string or comment that never ends.
    Invalid,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub span: Span,
}

/// Every token of `sql`, comments included, and last an `End`.
pub fn tokens(sql: &str, engine: Engine) -> Vec<Token> {
    let end = Token {
        kind: TokenKind::End,
        span: (sql.trim_end().len()..sql.trim_end().len()).into(),
    };
    let lexer = TokenKind::lexer_with_extras(sql, Some(engine)).spanned();
    lexer
        .map(|(kind, span)| Token {
            kind: kind.unwrap_or(TokenKind::Invalid),
            span: span.into(),
        })
        .chain([end])
        .collect()
}

/// Where the last statement begins, with the comments above it. The page shows it apart, as the
/// query.
pub fn last_statement_start(sql: &str, engine: Engine) -> usize {
    let tokens = tokens(sql, engine).into_iter().rev();
    let mut tokens = tokens.skip_while(|token| {
        matches!(token.kind, TokenKind::End | TokenKind::Comment) || token.span.of(sql) == ";"
    });
    // Between braces, a semicolon ends only a statement of a program.
    let mut depth = 0;
    let is_outermost = |token: &Token| {
        depth += i32::from(token.span.of(sql) == "}") - i32::from(token.span.of(sql) == "{");
        depth <= 0 && token.span.of(sql) == ";"
    };
    let Some(semicolon) = tokens.find(is_outermost) else {
        return 0;
    };
    sql.len() - sql[semicolon.span.end..].trim_start().len()
}

fn string(lexer: &mut Lexer<'_, TokenKind>) -> bool {
    let quote = lexer.slice().as_bytes()[0];
    let rest = lexer.remainder().as_bytes();
    let mut length = 0;
    while let Some(&byte) = rest.get(length) {
        let escapes = byte == b'\\' && lexer.extras == Some(Engine::Spark);
        let doubled = byte == quote && rest.get(length + 1) == Some(&quote);
        if byte == quote && !doubled {
            lexer.bump(length + 1);
            return true;
        }
        length += if escapes || doubled { 2 } else { 1 };
    }
    false
}

/// Spark's `r'\d'`, in which nothing is an escape.
fn raw_string(lexer: &mut Lexer<'_, TokenKind>) -> bool {
    let end = lexer
        .remainder()
        .find(&lexer.slice()[1..])
        .filter(|_| lexer.extras == Some(Engine::Spark));
    end.map(|end| lexer.bump(end + 1)).is_some()
}

/// A number, the symbol `.`, or in Spark a name that starts with digits, such as `2023_total`.
fn from_digit_or_dot(lexer: &mut Lexer<'_, TokenKind>) -> TokenKind {
    let text = &lexer.source()[lexer.span().start..];
    let digits = unsuffixed_number(text);
    let (kind, length) = match lexer.extras {
        _ if digits == 0 => (TokenKind::Symbol, 1),
        Some(Engine::Spark) => number_or_name(text, digits),
        _ => (
            TokenKind::Number,
            digits + prefix_length(&text[digits..], u8::is_ascii_alphabetic),
        ),
    };
    lexer.bump(length - 1);
    kind
}

fn prefix_length(text: &str, belongs: impl Fn(&u8) -> bool) -> usize {
    text.bytes().take_while(belongs).count()
}

/// The length of the `12`, `1.5`, `.5` or `1e-3` that `text` starts with, or else 0.
fn unsuffixed_number(text: &str) -> usize {
    let digits_at = |start: usize| prefix_length(&text[start..], u8::is_ascii_digit);
    let mut length = digits_at(0);
    if text[length..].starts_with('.') {
        length += 1 + digits_at(length + 1);
    }
    if &text[..length] == "." {
        return 0;
    }
    if text[length..].starts_with(['e', 'E']) {
        let exponent = length + 1 + usize::from(text[length + 1..].starts_with(['+', '-']));
        if digits_at(exponent) > 0 {
            length = exponent + digits_at(exponent);
        }
    }
    length
}

/// Spark takes the longer of the two readings. `text` starts with a number that has this many
/// `digits`.
fn number_or_name(text: &str, digits: usize) -> (TokenKind, usize) {
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let is_whole = text[..digits].bytes().all(|byte| byte.is_ascii_digit());
    let suffixes: &[&str] = if is_whole {
        &["BD", "D", "F", "L", "S", "Y"]
    } else {
        &["BD", "D", "F"]
    };
    let follows = |suffix: &&&str| {
        text[digits..]
            .get(..suffix.len())
            .is_some_and(|it| it.eq_ignore_ascii_case(suffix))
    };
    let number = digits
        + suffixes
            .iter()
            .find(follows)
            .map_or(0, |suffix| suffix.len());
    let name = prefix_length(text, is_in_name);
    if name > number {
        (TokenKind::Word, name)
    } else if text[..digits].contains('.') && prefix_length(&text[number..], is_in_name) > 0 {
        // The point of `t.1st` stands between two names.
        if name == 0 {
            (TokenKind::Symbol, 1)
        } else {
            (TokenKind::Number, name)
        }
    } else {
        (TokenKind::Number, number)
    }
}

/// In Spark, a backslash at the end of the line carries the comment on to the next.
fn line_comment(lexer: &mut Lexer<'_, TokenKind>) {
    loop {
        lexer.bump(
            lexer
                .remainder()
                .find(['\n', '\r'])
                .unwrap_or(lexer.remainder().len()),
        );
        let goes_on = lexer.slice().ends_with('\\') && lexer.remainder().starts_with('\n');
        if !goes_on || lexer.extras != Some(Engine::Spark) {
            return;
        }
        lexer.bump(1);
    }
}

/// In Spark, block comments nest. A hint inside a comment opens nothing.
fn block_comment(lexer: &mut Lexer<'_, TokenKind>) -> bool {
    let nests = lexer.extras == Some(Engine::Spark);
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

/// The text that a string token stands for.
pub fn unquote(token: &str, engine: Engine) -> String {
    if token.starts_with(['r', 'R']) {
        return token[2..token.len() - 1].to_owned();
    }
    let quote = char::from(token.as_bytes()[0]);
    let mut chars = token[1..token.len() - 1].chars();
    let mut text = String::new();
    while let Some(next) = chars.next() {
        match next {
            '\\' if engine == Engine::Spark => unescape(&mut chars, &mut text),
            _ if next == quote => text.extend(chars.next()),
            _ => text.push(next),
        }
    }
    text
}

fn unescape(chars: &mut std::str::Chars<'_>, text: &mut String) {
    if let Some((named, length)) = numbered_character(chars.as_str()) {
        chars.nth(length - 1);
        return text.push(named);
    }
    match chars.next() {
        Some('b') => text.push('\x08'),
        Some('n') => text.push('\n'),
        Some('r') => text.push('\r'),
        Some('t') => text.push('\t'),
        Some('0') => text.push('\0'),
        Some('Z') => text.push('\x1a'),
        // These keep their backslash, so that LIKE still sees them escaped.
        Some(wildcard @ ('%' | '_')) => text.extend(['\\', wildcard]),
        other => text.extend(other),
    }
}

/// Reads `101`, `u00e9`, `U0001F600` or a surrogate pair from behind a backslash. Also gives its
/// length.
fn numbered_character(escape: &str) -> Option<(char, usize)> {
    let number = |digits: std::ops::Range<usize>, radix| {
        u32::from_str_radix(escape.get(digits)?, radix).ok()
    };
    let (code, length) = match escape.as_bytes() {
        [b'0' | b'1', ..] => (number(0..3, 8)?, 3),
        [b'U', ..] => (number(1..9, 16)?, 9),
        [b'u', _, _, _, _, b'\\', b'u', ..]
            if let (high @ 0xd800..0xdc00, Some(low @ 0xdc00..0xe000)) =
                (number(1..5, 16)?, number(7..11, 16)) =>
        {
            (0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00), 11)
        }
        [b'u', ..] => (number(1..5, 16)?, 5),
        _ => return None,
    };
    Some((char::from_u32(code)?, length))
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
