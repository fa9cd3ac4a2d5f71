//! What the word at the caret may be going to be: a table, a column, a function, a keyword or a
//! setting.
//!
//! A script that is being typed seldom parses, so this goes by tokens alone. The word before the
//! caret's says which kinds of name fit: after `FROM` only tables, after a dot only columns, and
//! after `SET` only settings. The names themselves are guessed from the tokens around them too.

use crate::base::error::Span;
use crate::base::lexer::{Token, TokenKind, tokens};
use crate::base::settings::{Engine, REGISTRY};
use crate::base::sorting::Sorting;
use crate::data::Dialect;
use crate::expr::{aggregate, functions};
use crate::sql::{is_keyword, is_reserved, keywords};

const SUGGESTIONS_MAX: usize = 8;
const WORDS_BEFORE_A_TABLE: [&str; 4] = ["FROM", "JOIN", "TABLE", "INTO"];

/// Suggestions are listed in the order of their kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SuggestionKind {
    Column,
    Table,
    Setting,
    Keyword,
    Function,
}

impl SuggestionKind {
    pub fn name(self) -> &'static str {
        match self {
            SuggestionKind::Column => "column",
            SuggestionKind::Table => "table",
            SuggestionKind::Setting => "setting",
            SuggestionKind::Keyword => "keyword",
            SuggestionKind::Function => "function",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Suggestion {
    pub kind: SuggestionKind,
    pub text: String,
    pub help: &'static str,
}

impl Suggestion {
    fn new(kind: SuggestionKind, text: impl Into<String>, help: &'static str) -> Suggestion {
        Suggestion {
            kind,
            text: text.into(),
            help,
        }
    }

    /// Whether this is worth suggesting for `typed`, which is in lower case.
    fn completes(&self, typed: &str) -> bool {
        let name = self.text.trim_matches('`').to_lowercase();
        if name == typed {
            // The name is complete, but may still lack its quotes.
            return self.text.starts_with('`');
        }
        match self.kind {
            // Keys share long prefixes, so any part of a key finds it.
            SuggestionKind::Setting => name.contains(typed),
            _ => name.starts_with(typed),
        }
    }

    fn rank(&self) -> impl Ord {
        (self.kind, self.text.len(), &self.text)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Completion {
    /// The part of the text that a suggestion replaces.
    pub span: Span,
    pub suggestions: Vec<Suggestion>,
}

/// Suggests endings for the word that ends at `caret` in `text`. `context` is the rest of the
/// script. Returns `None` if there is nothing to suggest.
pub fn complete(engine: Engine, context: &str, text: &str, caret: usize) -> Option<Completion> {
    if engine == Engine::Processes {
        return None;
    }
    let up_to_caret = text.get(..caret)?;
    let before_key = up_to_caret.trim_end_matches(is_in_setting_key);
    let is_setting = last_word(before_key).eq_ignore_ascii_case("SET");
    if !is_setting && is_in_string_or_comment(engine, text, caret) {
        return None;
    }

    let before_word = if is_setting {
        before_key
    } else {
        up_to_caret.trim_end_matches(is_in_name)
    };
    let mut suggestions = if is_setting {
        settings(engine)
    } else {
        names_after(before_word, engine, context, text)
    };
    let typed = up_to_caret[before_word.len()..].to_lowercase();
    suggestions.retain(|suggestion| suggestion.completes(&typed));
    suggestions.order_by(|one, other| one.rank().cmp(&other.rank()));
    suggestions.dedup();
    suggestions.truncate(SUGGESTIONS_MAX);
    if suggestions.is_empty() {
        return None;
    }
    Some(Completion {
        span: (before_word.len()..caret).into(),
        suggestions,
    })
}

fn is_in_setting_key(character: char) -> bool {
    character.is_ascii_alphanumeric() || ".-_".contains(character)
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// The last word of a text. It looks past an opening quote, as in Flink's `SET 'key`.
fn last_word(text: &str) -> &str {
    let trimmed = text.trim_end_matches([' ', '\'']);
    trimmed
        .rsplit([' ', '\n', ';', '('])
        .next()
        .unwrap_or_default()
}

fn is_in_string_or_comment(engine: Engine, text: &str, caret: usize) -> bool {
    let surrounds_caret = |token: &Token| {
        let never_ends = token.kind == TokenKind::Invalid && token.span.of(text).starts_with('\'');
        token.span.start < caret && (caret <= token.span.end || never_ends)
    };
    tokens(text, engine)
        .iter()
        .filter(|token| {
            matches!(
                token.kind,
                TokenKind::String | TokenKind::Comment | TokenKind::Invalid
            )
        })
        .any(surrounds_caret)
}

fn settings(engine: Engine) -> Vec<Suggestion> {
    REGISTRY
        .iter()
        .filter(|setting| setting.engine == engine)
        .map(|setting| Suggestion::new(SuggestionKind::Setting, setting.key, setting.help))
        .collect()
}

/// The names that can follow `before_word`.
fn names_after(before_word: &str, engine: Engine, context: &str, text: &str) -> Vec<Suggestion> {
    let mut names = declared_names(engine, context);
    names.extend(declared_names(engine, text));
    if is_one_of(last_word(before_word), &WORDS_BEFORE_A_TABLE) {
        names.retain(|name| name.kind == SuggestionKind::Table);
    } else if before_word.ends_with('.') {
        names.retain(|name| name.kind == SuggestionKind::Column);
    } else {
        names.extend(keywords().map(|word| Suggestion::new(SuggestionKind::Keyword, word, "")));
        names.extend(function_names(engine));
    }
    names
}

fn function_names(engine: Engine) -> impl Iterator<Item = Suggestion> {
    let scalars = functions::all()
        .filter(move |function| function.only_in.is_none_or(|only| only == engine))
        .map(|function| (function.name, function.help));
    scalars
        .chain(aggregate::names(Dialect::in_utc(engine)))
        // Operators are functions too, but there is nothing to complete in `+`.
        .filter(|(name, _)| name.starts_with(char::is_alphabetic))
        .map(|(name, help)| Suggestion::new(SuggestionKind::Function, name.to_uppercase(), help))
}

/// The tables, views, streams and columns that a script declares. Each is spelt as in the script,
/// but without quotes that it does not need.
pub fn declared_names(engine: Engine, sql: &str) -> Vec<Suggestion> {
    // With this, the first statement follows a semicolon as all others do.
    let sql = &format!(";{sql}");
    let mut tokens = tokens(sql, engine);
    tokens.retain(|token| !matches!(token.kind, TokenKind::Comment | TokenKind::Hint));

    let mut names = Vec::new();
    let mut place = PlaceInStatement::default();
    for [before, token, after] in tokens.array_windows() {
        let before = before.span.of(sql);
        place.move_past(before);
        let text = token.span.of(sql);
        if is_name(token.kind, text)
            && let Some(kind) = place.kind_declared_between(before, after.span.of(sql))
        {
            names.push(Suggestion::new(
                kind,
                without_needless_quotes(text, engine),
                "",
            ));
        }
    }
    names
}

/// As much of a parser's state as it takes to recognize a declaration.
#[derive(Default)]
struct PlaceInStatement {
    /// How many parentheses are open.
    depth: i32,
    /// Whether this is the part of a `CREATE` that has the name and the columns.
    is_in_create: bool,
}

impl PlaceInStatement {
    fn move_past(&mut self, token: &str) {
        match token {
            "(" => self.depth += 1,
            ")" => self.depth -= 1,
            _ => {}
        }
        if is_one_of(token, &["CREATE"]) {
            self.is_in_create = true;
        } else if self.depth == 0 && is_one_of(token, &["WITH", "USING", "AS", ";"]) {
            self.is_in_create = false;
        }
    }

    /// What a name between two tokens declares, if anything.
    fn kind_declared_between(&self, before: &str, after: &str) -> Option<SuggestionKind> {
        let follows = |words: &[&str]| is_one_of(before, words);
        let precedes = |words: &[&str]| is_one_of(after, words);
        match self.depth {
            // CREATE TABLE name
            0 if self.is_in_create && follows(&["TABLE", "VIEW", "EXISTS"]) => {
                Some(SuggestionKind::Table)
            }
            // name = source -> ..., in Weir's own dataflow notation
            0 if follows(&[";"]) && precedes(&["="]) => Some(SuggestionKind::Table),
            // WITH name AS (...)
            0 if follows(&["WITH", ","]) && precedes(&["AS"]) => Some(SuggestionKind::Table),
            // CREATE TABLE t (name INT, ...)
            1 if self.is_in_create && follows(&["(", ","]) => Some(SuggestionKind::Column),
            // expression AS name, but not the type in CAST(x AS DECIMAL(5, 2))
            _ if follows(&["AS"]) && !precedes(&["(", ")"]) => Some(SuggestionKind::Column),
            _ => None,
        }
    }
}

fn is_name(kind: TokenKind, text: &str) -> bool {
    match kind {
        TokenKind::QuotedName => true,
        // PRIMARY KEY and IF NOT EXISTS start where a name could.
        TokenKind::Word => !is_keyword(text) && !is_one_of(text, &["PRIMARY", "IF"]),
        _ => false,
    }
}

fn without_needless_quotes(name: &str, engine: Engine) -> &str {
    let bare = name.trim_matches('`');
    let is_one_word =
        matches!(&tokens(bare, engine)[..], [word, _end] if word.kind == TokenKind::Word);
    if is_one_word && !is_reserved(bare, engine) {
        bare
    } else {
        name
    }
}

fn is_one_of(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SETUP: &str = "CREATE TABLE `clicks` (page STRING, `paid at` TIMESTAMP(3), `value` \
                         DECIMAL(5, 2)) WITH ('a' = 'b');
        CREATE VIEW closed AS SELECT CAST(page AS INT) AS page_number FROM clicks;";

    /// What is suggested with the caret at the end of `text`.
    fn suggested(engine: Engine, text: &str) -> Vec<String> {
        let completion = complete(engine, SETUP, text, text.len());
        let suggestions = completion
            .into_iter()
            .flat_map(|completion| completion.suggestions);
        suggestions.map(|suggestion| suggestion.text).collect()
    }

    #[test]
    fn after_from_only_tables_views_and_streams_are_suggested() {
        assert_eq!(
            suggested(Engine::Flink, "SELECT * FROM cl"),
            ["clicks", "closed"]
        );
        let with_streams = "seen = clicks; sent = seen; SELECT * FROM se";
        assert_eq!(suggested(Engine::Flink, with_streams), ["seen", "sent"]);
    }

    #[test]
    fn after_a_dot_only_columns_are_suggested() {
        assert_eq!(
            suggested(Engine::Flink, "SELECT c.pa"),
            ["page", "`paid at`", "page_number"]
        );
    }

    #[test]
    fn elsewhere_columns_come_before_keywords_and_functions() {
        assert_eq!(
            suggested(Engine::Flink, "SELECT 'é', val")[..2],
            ["`value`", "VALUES"]
        );
        assert_eq!(suggested(Engine::Spark, "SELECT coal"), ["COALESCE"]);
    }

    #[test]
    fn after_set_any_part_of_a_key_finds_it() {
        assert_eq!(
            suggested(Engine::Flink, "SET 'min-pa"),
            ["execution.checkpointing.min-pause"]
        );
        assert_eq!(
            suggested(Engine::Spark, "set spark.sql.shuffle."),
            ["spark.sql.shuffle.partitions"]
        );
    }

    #[test]
    fn nothing_is_suggested_in_a_comment_or_a_string() {
        assert!(suggested(Engine::Spark, "SELECT 1 -- pa").is_empty());
        assert_eq!(
            complete(Engine::Spark, SETUP, "SELECT 'pa' FROM t", 10),
            None
        );
    }
}
