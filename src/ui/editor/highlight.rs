//! The coloured copy of an editor's text, with its mistake underlined.
//!
//! The colours come from the engine's own lexers, so the editor and the parser never disagree about
//! where a string or a comment ends.

use yew::prelude::*;

use crate::base::error::Span;
use crate::base::lexer::{self as sql_lexer, Token, TokenKind};
use crate::base::settings::Engine;
use crate::snapshots::lexer::{self as system_lexer, SystemToken, SystemTokenKind};
use crate::sql::is_keyword;

struct ColouredToken {
    span: Span,
    class: Option<&'static str>,
}

pub fn view(text: &str, engine: Engine, mistake: Option<Span>) -> Html {
    let mut pieces = Vec::new();
    let mut drawn_until = 0;
    for ColouredToken { span, class } in coloured_tokens(text, engine) {
        let Some(gap) = text.get(drawn_until..span.start) else {
            continue;
        };
        let word = span.of(text);
        // The space before a token is underlined only together with that token.
        let gap_is_wrong = !gap.is_empty() && covers(mistake, drawn_until, span.end);
        let word_is_wrong = !word.is_empty() && covers(mistake, span.start, span.end);
        pieces.push(html! {
            <>
                <span class={gap_is_wrong.then_some("mistake")}>{gap}</span>
                if is_missing_before(span, mistake, engine) {
                    <span class="mistake missing" />
                }
                <span class={classes!(class, word_is_wrong.then_some("mistake"))}>{word}</span>
            </>
        });
        drawn_until = span.end;
    }
    html! { <>{for pieces}{&text[drawn_until..]}</> }
}

fn covers(mistake: Option<Span>, start: usize, end: usize) -> bool {
    mistake.is_some_and(|mistake| mistake.start <= start && end <= mistake.end)
}

/// Whether the mistake is that something is missing before a token. Such a mistake has no text of
/// its own to underline, so it gets a marker.
fn is_missing_before(token: Span, mistake: Option<Span>, engine: Engine) -> bool {
    let Some(mistake) = mistake else {
        return false;
    };
    let is_end_of_sql = token.start == token.end && engine != Engine::Processes;
    mistake.start == mistake.end && (mistake.start == token.start || is_end_of_sql)
}

/// Each token of `text`, with its colour. The last token is empty, and stands at the end.
fn coloured_tokens(text: &str, engine: Engine) -> Vec<ColouredToken> {
    match engine {
        Engine::Spark | Engine::Flink => {
            let tokens = sql_lexer::tokens(text, engine).into_iter();
            tokens.map(|token| colour_sql(token, text)).collect()
        }
        Engine::Processes => {
            let tokens = system_lexer::tokens(text);
            tokens.map(|token| colour_system(token, text)).collect()
        }
    }
}

fn colour_sql(token: Token, text: &str) -> ColouredToken {
    let span = token.span;
    let class = match token.kind {
        TokenKind::Word if is_keyword(span.of(text)) => Some("keyword"),
        TokenKind::String => Some("string"),
        TokenKind::Number => Some("number"),
        TokenKind::Comment | TokenKind::Hint => Some("comment"),
        _ => None,
    };
    ColouredToken { span, class }
}

fn colour_system(token: SystemToken, text: &str) -> ColouredToken {
    let span = token.span;
    let class = match token.kind {
        SystemTokenKind::Word if system_lexer::KEYWORDS.contains(&span.of(text)) => Some("keyword"),
        SystemTokenKind::Amount => Some("number"),
        SystemTokenKind::Comment => Some("comment"),
        _ => None,
    };
    ColouredToken { span, class }
}
