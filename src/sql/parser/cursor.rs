//! The parser's place among the tokens, and the verbs that the grammar is written in:
//!
//! | Verb | If the words come next | If they do not |
//! |---|---|---|
//! | `at("ORDER BY")` | Returns true | Returns false |
//! | `eat("ORDER BY")` | Consumes them, and returns true | Returns false |
//! | `expect("ORDER BY")` | Consumes them | Fails with a syntax error |
//! | `refuse(&["TABLESAMPLE"])` | Fails, as Weir lacks this | Does nothing |
//!
//! Each takes one or more keywords or symbols, with a space between tokens, and ignores case. On
//! top of these are combinators such as [`Parser::list`], which take the method that parses an
//! item.

use crate::base::error::{Class, Error, Result, Span};
use crate::base::lexer::{self, Token, TokenKind};
use crate::base::limits;
use crate::base::settings::Engine;
use crate::sql::ast::Name;
use crate::sql::keywords::{is_clause_word, is_listed, is_reserved_in_flink};

pub struct Parser<'a> {
    pub sql: &'a str,
    pub engine: Engine,
    /// The tokens without comments. The last is always an `End`.
    tokens: Vec<Token>,
    /// The index of the next token.
    position: usize,
    /// How deeply the tree is nested here, which is limited so that no script overflows the stack.
    depth: u64,
    /// The tables that have been declared so far, for `CREATE TABLE ... LIKE` to read again.
    pub declared_tables: Vec<DeclaredTable>,
    /// The side outputs that the pipeline being parsed has named so far.
    pub side_outputs: Vec<Name>,
}

/// A place among the tokens that the parser can return to.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct TokenPosition(usize);

pub struct DeclaredTable {
    pub name: String,
    /// Just after the CREATE of its statement.
    pub start: TokenPosition,
}

/// Looking at tokens.
impl<'a> Parser<'a> {
    pub fn new(sql: &'a str, engine: Engine, tokens: Vec<Token>) -> Parser<'a> {
        Parser {
            sql,
            engine,
            tokens,
            position: 0,
            depth: 0,
            declared_tables: Vec::new(),
            side_outputs: Vec::new(),
        }
    }

    /// A parser for other tokens of the same text, which starts at this one's depth.
    pub fn with_tokens(&self, tokens: Vec<Token>) -> Parser<'a> {
        Parser {
            depth: self.depth,
            ..Parser::new(self.sql, self.engine, tokens)
        }
    }

    pub fn is_spark(&self) -> bool {
        self.engine == Engine::Spark
    }

    pub fn is_flink(&self) -> bool {
        self.engine == Engine::Flink
    }

    /// The token this far after the next one. Beyond the text, that is the `End`.
    pub fn ahead(&self, distance: usize) -> Token {
        self.tokens[(self.position + distance).min(self.tokens.len() - 1)]
    }

    pub fn text_ahead(&self, distance: usize) -> &'a str {
        self.ahead(distance).span.of(self.sql)
    }

    /// The text of the next token.
    pub fn text(&self) -> &'a str {
        self.text_ahead(0)
    }

    /// The span of the next token.
    pub fn here(&self) -> Span {
        self.ahead(0).span
    }

    /// The span of the token that was consumed last.
    pub fn previous(&self) -> Span {
        self.tokens[self.position.min(self.tokens.len()) - 1].span
    }

    /// The span from `start` to the end of the token that was consumed last.
    pub fn since(&self, start: Span) -> Span {
        start.to(self.previous())
    }

    pub fn is_ahead(&self, distance: usize, word: &str) -> bool {
        self.text_ahead(distance).eq_ignore_ascii_case(word)
    }

    /// Whether the next tokens are these `words`.
    pub fn at(&self, words: &str) -> bool {
        words
            .split(' ')
            .enumerate()
            .all(|(distance, word)| self.is_ahead(distance, word))
    }

    pub fn at_any(&self, alternatives: &[&str]) -> bool {
        alternatives.iter().any(|words| self.at(words))
    }

    /// Whether the next token is one of the single words in `list`.
    pub fn at_one_of(&self, list: &str) -> bool {
        is_listed(list, self.text())
    }

    pub fn at_kind(&self, kind: TokenKind) -> bool {
        self.ahead(0).kind == kind
    }

    /// Whether the text goes on with `symbol`, which the lexer has cut into several tokens, as it
    /// does `->`. Unlike [`Parser::at`], this allows no space between them.
    pub fn at_joined(&self, symbol: &str) -> bool {
        self.sql[self.here().start..].starts_with(symbol)
    }

    /// How many opening parentheses come next.
    pub fn opening_parentheses(&self) -> usize {
        (0..)
            .take_while(|&distance| self.is_ahead(distance, "("))
            .count()
    }

    /// The distance to the first of the symbols in `list` that is not inside further parentheses,
    /// looking from the distance `from`. Some forms can be told apart only by such a search.
    pub fn find_unnested(&self, from: usize, list: &[&str]) -> Option<usize> {
        let mut depth = 0;
        for distance in from..self.tokens.len().saturating_sub(self.position) {
            match self.text_ahead(distance) {
                symbol if depth == 0 && list.contains(&symbol) => return Some(distance),
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
        }
        None
    }
}

/// Consuming tokens.
impl Parser<'_> {
    /// Consumes the next token, whatever it is, and returns its span.
    pub fn advance(&mut self) -> Span {
        let span = self.here();
        self.position += 1;
        span
    }

    pub fn position(&self) -> TokenPosition {
        TokenPosition(self.position)
    }

    pub fn jump_to(&mut self, position: TokenPosition) {
        self.position = position.0;
    }

    pub fn eat(&mut self, words: &str) -> bool {
        let is_there = self.at(words);
        if is_there {
            self.position += words.split(' ').count();
        }
        is_there
    }

    /// Consumes the first of the `alternatives` that comes next, if any does.
    pub fn eat_any(&mut self, alternatives: &[&str]) -> bool {
        for words in alternatives {
            if self.eat(words) {
                return true;
            }
        }
        false
    }

    /// Like [`Parser::eat_any`], for alternatives that each stand for a value.
    pub fn eat_choice<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        for (words, value) in choices {
            if self.eat(words) {
                return Some(*value);
            }
        }
        None
    }

    pub fn expect(&mut self, words: &str) -> Result<()> {
        if self.eat(words) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{words}`")))
        }
    }
}

/// Errors, all of which point at the next token.
impl Parser<'_> {
    pub fn syntax_error(&self, message: impl Into<String>) -> Error {
        Class::ParseSyntaxError.at(self.here(), message)
    }

    /// The error for finding the next token instead of what is `wanted`. If the lexer could not
    /// read that token, the reason for that is the more useful message.
    pub fn expected(&self, wanted: &str) -> Error {
        let message = match (self.ahead(0).kind, self.text()) {
            (TokenKind::End, _) => format!("Expected {wanted}, but the text ends here."),
            (TokenKind::Invalid, "'" | "\"") => "This string has no closing quote.".into(),
            (TokenKind::Invalid, "/*") if self.is_spark() => {
                let message =
                    "This comment has no closing `*/`. Each `/*` inside it needs one of its own.";
                return Class::UnclosedBracketedComment.at(self.here(), message);
            }
            (TokenKind::Invalid, "/*" | "/*+") => "This comment has no closing `*/`.".into(),
            (TokenKind::Invalid, "‘" | "’" | "“" | "”") => {
                "This is a curly quote. SQL needs a straight one: '.".into()
            }
            (TokenKind::Invalid, text) if text.starts_with('`') => {
                "This name has no closing backtick.".into()
            }
            (TokenKind::Invalid, text) if text.chars().all(char::is_alphabetic) => {
                format!("A name that contains `{text}` has to be written in backticks.")
            }
            (_, text) => format!("Expected {wanted}, but found `{text}`."),
        };
        self.syntax_error(message)
    }

    /// Like [`Parser::expected`], with a sentence of `advice` appended.
    pub fn expected_with_advice(&self, wanted: &str, advice: &str) -> Error {
        let error = self.expected(wanted);
        let message = format!("{}{advice}", error.message);
        error.with_message(message)
    }

    /// The error for valid SQL that Weir lacks.
    pub fn unsupported(&self, feature: &str) -> Error {
        Error::unsupported(feature).at(self.here())
    }

    /// Fails for this `reason` if one of `openings` comes next, each of which starts SQL that is
    /// well formed but not allowed here.
    pub fn reject(&self, openings: &[&str], reason: &str) -> Result<()> {
        if self.at_any(openings) {
            return Err(Class::WeirInvalidQuery.at(self.here(), reason));
        }
        Ok(())
    }

    /// Fails if one of `openings` comes next, each of which starts valid SQL that Weir lacks.
    pub fn refuse(&self, openings: &[&str]) -> Result<()> {
        match openings.iter().find(|opening| self.at(opening)) {
            Some(opening) => Err(self.unsupported(opening.trim_end_matches(" ("))),
            None => Ok(()),
        }
    }
}

/// Names and strings.
impl Parser<'_> {
    /// Whether a name comes next, where a keyword could also be meant. In `FROM t WHERE`, the WHERE
    /// is no alias.
    pub fn at_name(&self) -> bool {
        match self.ahead(0).kind {
            TokenKind::Word if is_clause_word(self.text()) => {
                self.is_flink() && !self.at_reserved()
            }
            TokenKind::Word | TokenKind::QuotedName => true,
            _ => false,
        }
    }

    /// Whether the dialect is Flink's, and reserves the next word.
    pub fn at_reserved(&self) -> bool {
        self.is_flink() && self.at_kind(TokenKind::Word) && is_reserved_in_flink(self.text())
    }

    /// A name, where no keyword can be meant. Spark takes any word for one, and Flink does not.
    pub fn name(&mut self) -> Result<Name> {
        if self.at_reserved() {
            let word = self.text();
            return Err(self.syntax_error(format!(
                "Flink reserves the word {word}. As a name it needs backticks: `{word}`."
            )));
        }
        self.word()
    }

    /// Any word or quoted name, even a reserved one, such as that of a function, a type or a unit.
    pub fn word(&mut self) -> Result<Name> {
        let text = match (self.ahead(0).kind, self.text()) {
            (TokenKind::Word, word) => word.to_owned(),
            (TokenKind::QuotedName, quoted) => quoted[1..quoted.len() - 1].replace("``", "`"),
            _ => return Err(self.expected("a name")),
        };
        Ok(Name::written_at(self.advance(), text))
    }

    pub fn string(&mut self) -> Result<Name> {
        if !self.at_kind(TokenKind::String) {
            return Err(self.expected("a string in single quotes"));
        }
        if self.is_flink() && self.text().starts_with('"') {
            let message = "Flink writes strings in 'single quotes' and names in `backticks`.";
            return Err(self.syntax_error(message));
        }
        let text = lexer::unquote(self.text(), self.engine);
        Ok(Name::written_at(self.advance(), text))
    }

    pub fn string_or(&mut self, other: impl FnOnce(&mut Self) -> Result<Name>) -> Result<Name> {
        if self.at_kind(TokenKind::String) {
            self.string()
        } else {
            other(self)
        }
    }
}

/// Combinators.
impl Parser<'_> {
    /// `[words item]`.
    pub fn optional<T>(
        &mut self,
        words: &str,
        item: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        if self.eat(words) {
            item(self).map(Some)
        } else {
            Ok(None)
        }
    }

    /// `item, item, ...`, with at least one.
    pub fn comma_separated<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// `[words item, item, ...]`.
    pub fn optional_items<T>(
        &mut self,
        words: &str,
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        if self.eat(words) {
            self.comma_separated(item)
        } else {
            Ok(Vec::new())
        }
    }

    /// `(inner)`.
    pub fn parenthesized<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let parsed = inner(self)?;
        self.expect(")")?;
        Ok(parsed)
    }

    /// `(item, item, ...)`.
    pub fn list<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.parenthesized(|parser| parser.comma_separated(item))
    }

    /// `[(item, item, ...)]`.
    pub fn optional_list<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.at("(") {
            self.list(item)
        } else {
            Ok(Vec::new())
        }
    }

    /// `item | (item, item, ...)`.
    pub fn one_or_list<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        if self.at("(") {
            self.list(item)
        } else {
            Ok(vec![item(self)?])
        }
    }

    /// Parses `inner` one level deeper. Every recursion of the grammar passes through here.
    pub fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer_depth = self.depth;
        self.deepen()?;
        let parsed = inner(self);
        self.depth = outer_depth;
        parsed
    }

    /// Counts one more level, until the enclosing [`Parser::nested`] ends. A loop that builds a
    /// chain, as of joins, calls this for each link, since later passes recurse along the chain.
    pub fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        limits::NESTING
            .check(self.depth)
            .map_err(|error| error.at(self.here()))
    }
}
