//! A recursive-descent parser. This file is the cursor over tokens; the grammar is in the files
//! beside it.

mod call;
mod expression;
mod grouping;
mod hint;
mod interval;
mod json;
mod like;
mod literal;
mod pipeline;
mod pivot;
mod program;
mod query;
mod recognize;
mod reserved;
mod statement;
mod table;
mod window;

use std::sync::LazyLock;

use regex_lite::Regex;

use super::ast::{Name, Statement};
use super::lexer::{self, Token, TokenKind};
use crate::base::error::{Class, Error, Result, Span};
use crate::base::limits;
use crate::base::settings::Engine;

/// Words that end an expression or a table, and so cannot be an alias without AS.
const CLAUSE_WORDS: &str = "AND ANTI AS BETWEEN CLUSTER CROSS DISTRIBUTE ELSE END EXCEPT FETCH \
                            FOR FROM FULL GROUP HAVING IN INNER INTERSECT IS JOIN LATERAL LEFT \
                            LIKE LIMIT MATCH_RECOGNIZE MINUS NATURAL NOT OFFSET ON OR ORDER PIVOT \
                            QUALIFY RIGHT SELECT SEMI SORT TABLESAMPLE THEN UNION UNPIVOT USING \
                            WHEN WHERE WINDOW WITH";

const OTHER_KEYWORDS: &str = "ALL ANALYZE ASC BY CASE CAST CREATE DAY DESC DESCRIPTOR DISTINCT \
                              EXISTS FALSE FILTER HOUR INTERVAL MINUTE NULL OPTIONS OUTER REPLACE \
                              SECOND SET TABLE TEMP TEMPORARY TRUE TUMBLE VALUES VIEW WATERMARK";

/// Those of boxes and their programs. Many make good names too, so they are coloured only in
/// capitals.
const BOX_WORDS: &str = "ACCUMULATING ADD AGGREGATE ALLOWED AT BATCH BATCHES BROADCAST CHECKPOINT \
                         COMPONENTS COUNTER DEFAULT DELETE DISCARDING EARLY EMIT EVERY FEEDBACK \
                         FLAT GLOBAL IF INITIALIZE INSERT INTO ITERATE ITERATION KEY LAST LATE \
                         LATENESS LIST LOOP MAP MATCHED MERGE PROCESS PROCESSING REDUCE \
                         RETRACTING RETURN RETURNS ROW ROWS SPANNER SPLIT STATE STRETCH TERMINATE \
                         TIMEOUT TIMER TO TRIGGER UPDATE UPSERT VALUE";

fn listed(words: &str, word: &str) -> bool {
    words
        .split(' ')
        .any(|listed| listed.eq_ignore_ascii_case(word))
}

/// Those that the editor colours and completes.
pub fn keywords() -> impl Iterator<Item = &'static str> {
    CLAUSE_WORDS.split(' ').chain(OTHER_KEYWORDS.split(' '))
}

/// Whether the editor colours this word.
pub fn is_keyword(word: &str) -> bool {
    is_sql_keyword(word) || BOX_WORDS.split(' ').any(|capitals| capitals == word)
}

fn is_sql_keyword(word: &str) -> bool {
    listed(CLAUSE_WORDS, word) || listed(OTHER_KEYWORDS, word)
}

/// Whether a name has to be quoted.
pub fn is_reserved(word: &str, engine: Engine) -> bool {
    is_sql_keyword(word) || (engine == Engine::Flink && reserved::in_flink(word))
}

/// Parses a script of statements separated by semicolons.
pub fn parse(sql: &str, engine: Engine) -> Result<Vec<Statement>> {
    let tokens: Vec<Token> = lexer::tokens(sql, engine)
        .into_iter()
        .filter(|token| token.kind != TokenKind::Comment)
        .collect();
    if engine == Engine::Spark {
        refuse_variables(sql, &tokens)?;
    }
    let mut parser = Parser {
        sql,
        engine,
        tokens,
        position: 0,
        depth: 0,
        tables: Vec::new(),
        sides: Vec::new(),
    };
    let mut statements = Vec::new();
    while parser.peek().kind != TokenKind::End {
        if !parser.eat(";") {
            statements.push(parser.statement()?);
            if parser.peek().kind != TokenKind::End && !parser.at(";") {
                let error = parser.expected("the end of the statement");
                // The name of the next pipeline has been taken for an alias.
                let hint = if parser.at("=") {
                    " Is a `;` missing before the name to its left?"
                } else {
                    ""
                };
                let message = format!("{}{hint}", error.message);
                return Err(error.with_message(message));
            }
        }
    }
    Ok(statements)
}

/// Before it parses a statement, Spark replaces each `${name}` by that variable's value, or by
/// nothing if there is no such variable. It does so inside strings too, where taking the text as it
/// stands would give other rows.
fn refuse_variables(sql: &str, tokens: &[Token]) -> Result<()> {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$\{\S+?\}").expect("the pattern is valid"));
    if !sql.contains("${") {
        return Ok(());
    }
    for span in VARIABLE
        .find_iter(sql)
        .map(|found| Span::from(found.range()))
    {
        let token = tokens.get(tokens.partition_point(|token| token.span.end <= span.start));
        let is_in_comment = token.is_none_or(|token| token.span.start > span.start);
        if !is_in_comment {
            return Err(Error::unsupported(format!(
                "the substitution of variables, as in `{}`",
                span.of(sql)
            ))
            .at(span));
        }
    }
    Ok(())
}

struct Parser<'a> {
    sql: &'a str,
    engine: Engine,
    tokens: Vec<Token>,
    position: usize,
    depth: u64,
    /// Each table that has been declared, and the position just after its CREATE.
    tables: Vec<(String, usize)>,
    /// The side outputs of the pipeline in hand.
    sides: Vec<Name>,
}

impl<'a> Parser<'a> {
    fn ahead(&self, distance: usize) -> Token {
        self.tokens[(self.position + distance).min(self.tokens.len() - 1)]
    }

    fn peek(&self) -> Token {
        self.ahead(0)
    }

    fn text(&self) -> &'a str {
        self.peek().span.of(self.sql)
    }

    fn advance(&mut self) -> Token {
        let token = self.peek();
        self.position += 1;
        token
    }

    /// From `start` to the end of the token last taken.
    fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.position.min(self.tokens.len()) - 1].span)
    }

    fn is(&self, distance: usize, word: &str) -> bool {
        self.ahead(distance)
            .span
            .of(self.sql)
            .eq_ignore_ascii_case(word)
    }

    /// Whether the next tokens are these keywords or symbols, given with spaces between them.
    fn at(&self, words: &str) -> bool {
        words
            .split(' ')
            .enumerate()
            .all(|(distance, word)| self.is(distance, word))
    }

    fn eat(&mut self, words: &str) -> bool {
        let found = self.at(words);
        if found {
            self.position += words.split(' ').count();
        }
        found
    }

    fn expect(&mut self, words: &str) -> Result<()> {
        if self.eat(words) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{words}`")))
        }
    }

    fn expected(&self, wanted: &str) -> Error {
        let Token { kind, span } = self.peek();
        let message = match (kind, self.text()) {
            (TokenKind::End, _) => format!("Expected {wanted}, but the text ends here."),
            (TokenKind::Invalid, "'" | "\"") => "This string has no closing quote.".into(),
            (TokenKind::Invalid, "/*") if self.engine == Engine::Spark => {
                let message =
                    "This comment has no closing `*/`. Each `/*` inside it needs one of its own.";
                return Class::UnclosedBracketedComment.at(span, message);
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
        Class::ParseSyntaxError.at(span, message)
    }

    /// Refuses valid SQL that Weir lacks, if the next tokens are one of `openings`.
    fn refuse(&self, openings: &[&str]) -> Result<()> {
        match openings.iter().find(|opening| self.at(opening)) {
            Some(opening) => Err(self.unsupported(opening.trim_end_matches(" ("))),
            None => Ok(()),
        }
    }

    fn unsupported(&self, feature: &str) -> Error {
        Error::unsupported(feature).at(self.peek().span)
    }

    fn at_name(&self) -> bool {
        match self.peek().kind {
            TokenKind::Word if listed(CLAUSE_WORDS, self.text()) => {
                self.engine == Engine::Flink && !self.at_reserved()
            }
            TokenKind::Word => true,
            kind => kind == TokenKind::QuotedName,
        }
    }

    fn at_reserved(&self) -> bool {
        self.engine == Engine::Flink
            && self.peek().kind == TokenKind::Word
            && reserved::in_flink(self.text())
    }

    /// A name, for places where a keyword cannot be meant. Spark takes any word for one, and Flink
    /// does not.
    fn any_name(&mut self) -> Result<Name> {
        if self.at_reserved() {
            let message = format!(
                "Flink reserves the word {0}. As a name it needs backticks: `{0}`.",
                self.text()
            );
            return Err(Class::ParseSyntaxError.at(self.peek().span, message));
        }
        self.any_word()
    }

    /// Any word or quoted name, such as that of a function, a type or a unit.
    fn any_word(&mut self) -> Result<Name> {
        let text = match (self.peek().kind, self.text()) {
            (TokenKind::Word, word) => word.to_owned(),
            (TokenKind::QuotedName, quoted) => quoted[1..quoted.len() - 1].replace("``", "`"),
            _ => return Err(self.expected("a name")),
        };
        Ok(Name {
            text,
            span: self.advance().span,
        })
    }

    fn string(&mut self) -> Result<Name> {
        if self.peek().kind != TokenKind::String {
            return Err(self.expected("a string in single quotes"));
        }
        if self.engine == Engine::Flink && self.text().starts_with('"') {
            let message = "Flink writes strings in 'single quotes' and names in `backticks`.";
            return Err(Class::ParseSyntaxError.at(self.peek().span, message));
        }
        Ok(Name {
            text: lexer::unquote(self.text(), self.engine),
            span: self.advance().span,
        })
    }

    fn comma_separated<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn parenthesised<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let inner = inner(self)?;
        self.expect(")")?;
        Ok(inner)
    }

    fn list<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.parenthesised(|parser| parser.comma_separated(item))
    }

    /// Parses one level further in. Loops that build a chain call [`Parser::deepen`] within it.
    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.depth;
        self.deepen()?;
        let inner = inner(self);
        self.depth = outer;
        inner
    }

    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        limits::NESTING
            .check(self.depth)
            .map_err(|error| error.at(self.peek().span))
    }
}
