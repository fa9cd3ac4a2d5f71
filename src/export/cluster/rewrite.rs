//! Changes parts of a script, and leaves the rest as its author laid it out.
//!
//! Edits are collected and applied only at the end, so the spans in the syntax tree stay valid
//! while the script is being translated.

use crate::base::error::Span;
use crate::base::lexer::{self, Token, TokenKind};
use crate::base::settings::Engine;

const BYTE_ORDER_MARK: char = '\u{feff}';

pub struct ScriptRewrite {
    sql: String,
    /// The script's tokens, without the comments.
    tokens: Vec<Token>,
    /// Each span to replace and its new text, in the script's order. No two overlap.
    edits: Vec<(Span, String)>,
}

impl ScriptRewrite {
    pub fn new(sql: &str, engine: Engine) -> ScriptRewrite {
        let mut tokens = lexer::tokens(sql, engine);
        let mut sql = sql.to_owned();
        if sql.starts_with(BYTE_ORDER_MARK) {
            // As many spaces as the mark has bytes keep every span in its place.
            sql.replace_range(..BYTE_ORDER_MARK.len_utf8(), "   ");
        }
        tokens.retain(|token| !matches!(token.kind, TokenKind::Comment | TokenKind::End));
        ScriptRewrite {
            sql,
            tokens,
            edits: Vec::new(),
        }
    }

    pub fn text(&self, span: Span) -> &str {
        span.of(&self.sql)
    }

    pub fn line_of(&self, span: Span) -> usize {
        self.sql[..span.start].matches('\n').count() + 1
    }

    pub fn tokens_in(&self, span: Span) -> Vec<Span> {
        self.tokens_from(span.start)
            .take_while(|token| token.end <= span.end)
            .collect()
    }

    fn tokens_from(&self, start: usize) -> impl Iterator<Item = Span> {
        let first = self
            .tokens
            .partition_point(|token| token.span.start < start);
        self.tokens[first..].iter().map(|token| token.span)
    }

    pub fn replace(&mut self, span: Span, text: String) {
        let position = self
            .edits
            .partition_point(|(other, _)| other.start <= span.start);
        self.edits.insert(position, (span, text));
    }

    pub fn prepend(&mut self, text: String) {
        self.edits.insert(0, (Span::default(), text));
    }

    /// Puts a comment in place of a statement and its semicolon.
    pub fn replace_by_comment(&mut self, statement: Span, comment: &str) {
        let semicolon = self
            .tokens_from(statement.end)
            .next()
            .filter(|next| self.text(*next) == ";");
        let span = statement.to(semicolon.unwrap_or(statement));
        let lines: Vec<String> = comment
            .split(['\n', '\r'])
            .map(|line| format!("-- {line}"))
            .collect();
        let line_end = if self.sql[span.end..].starts_with(['\n', '\r']) {
            ""
        } else {
            "\n"
        };
        // Spark continues a comment on the next line if it ends in a backslash.
        let text = lines.join("\n").replace("\\\n", "\\ \n");
        self.replace(span, text + line_end);
    }

    pub fn comment_out(&mut self, statement: Span) {
        self.replace_by_comment(statement, &format!("Left out: {};", self.text(statement)));
    }

    /// Returns the whole script, with the edits so far.
    pub fn finish(&self) -> String {
        format!("{}\n", self.edited((0..self.sql.len()).into()).trim())
    }

    /// Returns a part of the script, with the edits so far that lie inside it.
    pub fn edited(&self, part: Span) -> String {
        let mut text = String::new();
        let mut copied = part.start;
        let is_inside = |span: &Span| part.start <= span.start && span.end <= part.end;
        for (span, replacement) in self.edits.iter().filter(|(span, _)| is_inside(span)) {
            text += &self.sql[copied..span.start];
            text += replacement;
            copied = span.end;
        }
        text + &self.sql[copied..part.end]
    }
}

/// Puts `mark` around `text` and doubles it inside. Flink's strings and both engines' names are
/// quoted in this way.
pub fn quoted(text: &str, mark: &str) -> String {
    format!("{mark}{}{mark}", text.replace(mark, &mark.repeat(2)))
}
