//! What the word at the caret may be going to be: a table, a column, a function, a keyword or a
//! setting.
//!
//! It goes by tokens alone, since a script that is being typed seldom parses.

use crate::base::error::Span;
use crate::base::settings::{Engine, REGISTRY};
use crate::base::sorting::Sorting;
use crate::data::Dialect;
use crate::expr::{aggregate, functions};
use crate::sql::lexer::{Token, TokenKind, tokens};
use crate::sql::{is_keyword, is_reserved, keywords};

const OFFERS_MAX: usize = 8;

/// In the order in which they are offered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SuggestionKind {
    Column,
    Table,
    Setting,
    Keyword,
    Function,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Suggestion {
    pub sort: SuggestionKind,
    pub text: String,
    pub help: &'static str,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Completion {
    /// What an offer takes the place of.
    pub span: Span,
    pub offers: Vec<Suggestion>,
}

/// `context` is the rest of the script. `None` if there is nothing to offer.
pub fn complete(engine: Engine, context: &str, text: &str, caret: usize) -> Option<Completion> {
    let before = text.get(..caret).filter(|_| engine != Engine::Processes)?;
    let start_of = |is_inside: fn(char) -> bool| before.trim_end_matches(is_inside).len();
    let key_start = start_of(|next| next.is_ascii_alphanumeric() || ".-_".contains(next));
    let last_word = |end: usize| {
        before[..end]
            .trim_end_matches([' ', '\''])
            .rsplit([' ', '\n', ';', '('])
            .next()
            .unwrap_or_default()
    };
    let (start, mut offers) = if last_word(key_start).eq_ignore_ascii_case("SET") {
        let own = REGISTRY.iter().filter(|setting| setting.engine == engine);
        (
            key_start,
            own.map(|it| Suggestion {
                sort: SuggestionKind::Setting,
                text: it.key.into(),
                help: it.help,
            })
            .collect(),
        )
    } else {
        let start = start_of(|next| next.is_ascii_alphanumeric() || next == '_');
        let is_prose = |token: &Token| {
            let never_ends =
                token.kind == TokenKind::Invalid && token.span.of(text).starts_with('\'');
            matches!(
                token.kind,
                TokenKind::String | TokenKind::Comment | TokenKind::Invalid
            ) && token.span.start < caret
                && (caret <= token.span.end || never_ends)
        };
        if tokens(text, engine).iter().any(is_prose) {
            return None;
        }
        let mut offers: Vec<Suggestion> = declared(engine, context)
            .into_iter()
            .chain(declared(engine, text))
            .collect();
        if ["FROM", "JOIN", "TABLE", "INTO"]
            .iter()
            .any(|word| last_word(start).eq_ignore_ascii_case(word))
        {
            offers.retain(|offer| offer.sort == SuggestionKind::Table);
        } else if before[..start].ends_with('.') {
            offers.retain(|offer| offer.sort == SuggestionKind::Column);
        } else {
            offers.extend(built_in(engine));
        }
        (start, offers)
    };
    let typed = before[start..].to_lowercase();
    let fits = |offer: &Suggestion| match offer.text.trim_matches('`').to_lowercase() {
        name if offer.sort == SuggestionKind::Setting => name.contains(&typed) && name != typed,
        name => name.starts_with(&typed) && (name != typed || offer.text.starts_with('`')),
    };
    offers.retain(fits);
    offers.order_by(|a, b| (a.sort, a.text.len(), &a.text).cmp(&(b.sort, b.text.len(), &b.text)));
    offers.dedup();
    offers.truncate(OFFERS_MAX);
    (!offers.is_empty()).then(|| Completion {
        span: (start..caret).into(),
        offers,
    })
}

fn built_in(engine: Engine) -> impl Iterator<Item = Suggestion> {
    let scalars = functions::all()
        .filter(move |it| it.only_in.is_none_or(|only| only == engine))
        .map(|it| (it.name, it.help));
    let named = scalars
        .chain(aggregate::names(Dialect::in_utc(engine)))
        .filter(|(name, _)| name.starts_with(char::is_alphabetic));
    let calls = named.map(|(name, help)| Suggestion {
        sort: SuggestionKind::Function,
        text: name.to_uppercase(),
        help,
    });
    keywords()
        .map(|word| Suggestion {
            sort: SuggestionKind::Keyword,
            text: word.into(),
            help: "",
        })
        .chain(calls)
}

/// The tables, views, streams and columns that a script names, spelt as it does, less the quotes
/// that they do not need.
pub fn declared(engine: Engine, sql: &str) -> Vec<Suggestion> {
    // The first statement begins as all others do.
    let sql = &format!(";{sql}");
    let mut all = tokens(sql, engine);
    all.retain(|token| !matches!(token.kind, TokenKind::Comment | TokenKind::Hint));
    let (mut offers, mut depth, mut is_in_create) = (Vec::new(), 0_i32, false);
    for [before, token, after] in all
        .array_windows()
        .map(|three| three.map(|it| (it.kind, it.span.of(sql))))
    {
        let is = |(_, word): (TokenKind, &str), any: &[&str]| {
            any.iter().any(|one| word.eq_ignore_ascii_case(one))
        };
        depth += i32::from(is(before, &["("])) - i32::from(is(before, &[")"]));
        is_in_create = is(before, &["CREATE"])
            || (is_in_create && !(depth == 0 && is(before, &["WITH", "USING", "AS", ";"])));
        let is_name = token.0 == TokenKind::QuotedName
            || (token.0 == TokenKind::Word
                && !is_keyword(token.1)
                && !is(token, &["PRIMARY", "IF"]));
        let sort = match depth {
            _ if !is_name => continue,
            0 if is_in_create && is(before, &["TABLE", "VIEW", "EXISTS"]) => SuggestionKind::Table,
            0 if is(before, &[";"]) && is(after, &["="]) => SuggestionKind::Table,
            _ if is(before, &["WITH", ","]) && is(after, &["AS"]) && depth == 0 => {
                SuggestionKind::Table
            }
            1 if is_in_create && is(before, &["(", ","]) => SuggestionKind::Column,
            _ if is(before, &["AS"]) && !is(after, &["(", ")"]) => SuggestionKind::Column,
            _ => continue,
        };
        let bare = token.1.trim_matches('`');
        let is_plain = matches!(
            tokens(bare, engine)[..],
            [
                Token {
                    kind: TokenKind::Word,
                    ..
                },
                _
            ]
        ) && !is_reserved(bare, engine);
        offers.push(Suggestion {
            sort,
            text: if is_plain { bare } else { token.1 }.into(),
            help: "",
        });
    }
    offers
}

#[cfg(test)]
mod tests {
    use super::*;

    const SETUP: &str = "CREATE TABLE `clicks` (page STRING, `paid at` TIMESTAMP(3), `value` \
                         DECIMAL(5, 2)) WITH ('a' = 'b');
        CREATE VIEW closed AS SELECT CAST(page AS INT) AS page_number FROM clicks;";

    fn offered(engine: Engine, text: &str) -> Vec<String> {
        complete(engine, SETUP, text, text.len()).map_or(Vec::new(), |it| {
            it.offers.into_iter().map(|offer| offer.text).collect()
        })
    }

    #[test]
    fn what_is_offered_depends_on_what_comes_before() {
        assert_eq!(
            offered(Engine::Flink, "SELECT * FROM cl"),
            ["clicks", "closed"]
        );
        assert_eq!(
            offered(Engine::Flink, "SELECT c.pa"),
            ["page", "`paid at`", "page_number"]
        );
        assert_eq!(
            offered(Engine::Flink, "SELECT 'é', val")[..2],
            ["`value`", "VALUES"]
        );
        assert_eq!(
            offered(
                Engine::Flink,
                "seen = clicks; sent = seen; SELECT * FROM se"
            ),
            ["seen", "sent"]
        );
        assert_eq!(offered(Engine::Spark, "SELECT coal"), ["COALESCE"]);
        assert_eq!(
            offered(Engine::Flink, "SET 'min-pa"),
            ["execution.checkpointing.min-pause"]
        );
        assert_eq!(
            offered(Engine::Spark, "set spark.sql.shuffle."),
            ["spark.sql.shuffle.partitions"]
        );
    }

    #[test]
    fn nothing_is_offered_in_a_comment_or_a_string() {
        assert!(offered(Engine::Spark, "SELECT 1 -- pa").is_empty());
        assert_eq!(
            complete(Engine::Spark, SETUP, "SELECT 'pa' FROM t", 10),
            None
        );
    }
}
