//! The files that a scenario carries with it. The engine never reads a disk: a table's `path` names
//! these, so a run is the same wherever it is opened.
//!
//! A path is a file or a folder of files. Knowing the paths in a script tells which files have to
//! travel with it.

use std::collections::BTreeMap;

use super::lexer::{self, Token, TokenKind};
use super::settings::Engine;

/// The text of each file, by its path.
pub type Files = BTreeMap<String, String>;

/// Whether a table with this `path` reads the file: the path is the file itself, or a folder that
/// holds it.
pub fn is_under(file: &str, path: &str) -> bool {
    let below_folder = file.strip_prefix(path.trim_end_matches('/'));
    file == path || below_folder.is_some_and(|rest| rest.starts_with('/'))
}

/// Every `path` option and `LOCATION` in a script.
///
/// This reads tokens and not the syntax tree, because a script with a mistake in it is shared too,
/// and needs its files.
pub fn paths_named(engine: Engine, sql: &str) -> Vec<String> {
    let mut tokens = lexer::tokens(sql, engine);
    // Spark's options may leave out the `=`, so it is dropped to make both forms look alike.
    tokens.retain(|token| token.kind != TokenKind::Comment && token.span.of(sql) != "=");
    let text_of = |token: &Token| match token.kind {
        TokenKind::String => lexer::unquote(token.span.of(sql), engine),
        _ => token.span.of(sql).trim_matches('`').to_owned(),
    };
    let introduces_a_path =
        |token: &Token| matches!(text_of(token).to_lowercase().as_str(), "path" | "location");
    let is_value = |token: &Token| matches!(token.kind, TokenKind::String | TokenKind::Number);

    let mut paths = Vec::new();
    for [key, value] in tokens.array_windows() {
        if introduces_a_path(key) && is_value(value) {
            paths.push(text_of(value));
        }
    }
    paths.retain(|path| !path.is_empty());
    paths
}
