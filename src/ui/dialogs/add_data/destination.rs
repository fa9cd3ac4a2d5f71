//! Where a new table goes, and what it is called there.
//!
//! It either joins the scenario on screen, or gets a new scenario that selects all of its rows.

use std::rc::Rc;

use js_sys::JsString;
use yew::prelude::*;

use crate::base::settings::Engine;
use crate::data::Dialect;
use crate::formats::import::Import;
use crate::host::completion::{SuggestionKind, declared_names};
use crate::host::player::Player;
use crate::scenario::{Mode, Scenario};
use crate::sql::is_reserved;
use crate::ui::browser::upload::Upload;
use crate::ui::message::{PageMessage, PageSender, RunChange};

/// What the dialog has to know of the scenario on screen.
#[derive(PartialEq)]
pub struct OpenScenario {
    dialect: Dialect,
    /// Its tables, and the tables that its files would be named after.
    taken_names: Vec<String>,
    is_lesson: bool,
}

impl OpenScenario {
    /// Returns `None` if no SQL is running, so that there is nothing to add a table to.
    pub fn of(player: &Player) -> Option<OpenScenario> {
        let dialect = player.current_run()?.script()?.dialect;
        let scenario = player.scenario();
        let tables = declared_names(scenario.mode.engine(), player.draft().script().setup())
            .into_iter()
            .filter(|name| name.kind == SuggestionKind::Table)
            .map(|name| name.text);
        let files = scenario
            .files
            .keys()
            .filter_map(|name| name.strip_suffix(".csv"));
        Some(OpenScenario {
            dialect,
            taken_names: tables.chain(files.map(str::to_owned)).collect(),
            is_lesson: !scenario.steps.is_empty(),
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Destination<'a> {
    New(Engine),
    Open(&'a OpenScenario),
}

impl<'a> Destination<'a> {
    /// The destinations in the order of their menu.
    pub fn all(open: Option<&'a OpenScenario>) -> Vec<Destination<'a>> {
        let mut all = vec![
            Destination::New(Engine::Spark),
            Destination::New(Engine::Flink),
        ];
        if let Some(open) = open {
            all.push(Destination::Open(open));
        }
        all
    }

    /// The destination at a position of the menu, or else the most likely one.
    pub fn chosen(position: Option<usize>, open: Option<&'a OpenScenario>) -> Destination<'a> {
        match (position, open) {
            (Some(position), _) => Destination::all(open)[position],
            (None, None) => Destination::New(Engine::Spark),
            (None, Some(open)) if !open.is_lesson => Destination::Open(open),
            // A lesson has no use for the user's data, but does hint at the user's engine.
            (None, Some(lesson)) if lesson.dialect.is_spark() => Destination::New(Engine::Spark),
            (None, Some(_)) => Destination::New(Engine::Flink),
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Destination::New(Engine::Spark) => "a new Spark SQL scenario",
            Destination::New(_) => "a new Flink SQL scenario",
            Destination::Open(_) => "this scenario",
        }
    }

    pub fn dialect(self) -> Dialect {
        match self {
            Destination::New(engine) => Dialect::in_utc(engine),
            Destination::Open(open) => open.dialect,
        }
    }

    pub fn has_taken(self, table_name: &str) -> bool {
        let Destination::Open(open) = self else {
            return false;
        };
        let mut taken = open.taken_names.iter().map(|name| name.trim_matches('`'));
        taken.any(|name| open.dialect.same_name(name, table_name.trim()))
    }

    /// A listener that puts a table here.
    pub fn on_add(
        self,
        import: &Rc<Import>,
        table_name: &str,
        send: &PageSender,
    ) -> Callback<MouseEvent> {
        let import = import.clone();
        if let Destination::Open(_) = self {
            return send.on(RunChange::AddTable(import));
        }
        // The scenario copies the data, so it is not made before the click.
        let table_name = table_name.to_owned();
        let dialect = self.dialect();
        send.reform(move |_| {
            PageMessage::OpenScenario(Rc::new(selecting_all(&import, &table_name, dialect)))
        })
    }
}

fn selecting_all(import: &Import, table_name: &str, dialect: Dialect) -> Scenario {
    let mode = if dialect.is_spark() {
        Mode::Batch
    } else {
        Mode::Stream
    };
    let escaped_name = table_name.replace('`', "``");
    let sql = format!("{}\nSELECT *\nFROM `{escaped_name}`", import.statement);
    let mut scenario = Scenario::new(mode, sql);
    scenario.title = Some(table_name.into());
    scenario
        .files
        .insert(import.file_name.clone(), import.contents.clone());
    scenario
}

/// Makes a name that needs no quotes from the name of a file: "Café sales.csv" becomes
/// `cafe_sales`.
pub fn default_table_name(upload: &Upload) -> String {
    let stem = upload
        .name
        .rsplit_once('.')
        .map_or("data", |(stem, _)| stem);
    let plain = without_accents(stem.to_lowercase());
    let words: Vec<&str> = plain
        .split(|character: char| !character.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let name = words.join("_");
    if name.starts_with(char::is_alphabetic) && !is_reserved(&name, Engine::Flink) {
        name
    } else {
        format!("my_{name}")
    }
}

/// Splits each accent from its letter, with the browser's Unicode tables, and drops it.
fn without_accents(text: String) -> String {
    let is_combining_accent = |character: char| ('\u{300}'..'\u{370}').contains(&character);
    let decomposed = String::from(JsString::from(text).normalize("NFD"));
    decomposed.replace(is_combining_accent, "")
}
