//! A batch script's tables, for real Spark.

use serde_json::Value as Json;

use super::draft::FolderParts;
use super::expectation::Incomparability;
use super::omission::OmissionReason;
use crate::base::error::{Class, Result};
use crate::plan::Script;
use crate::scenario::Scenario;
use crate::sql::ast::{CreateTable, Name, Statement, StatementKind};

const FORMATS: [&str; 4] = ["csv", "json", "parquet", "orc"];

/// Where a table's rows are, once it is exported.
#[derive(Clone, Copy, PartialEq)]
enum Home {
    Data,
    Output,
    Nowhere,
}

pub fn translate(
    draft: &mut FolderParts,
    scenario: &Scenario,
    statements: &[Statement],
    script: &Script,
) -> Result<()> {
    // Weir counts the bytes of a shuffle as they are before compression.
    draft.manifest["defaults"]["spark.shuffle.compress"] = "false".into();
    if matches!(
        statements.last().map(|it| &it.kind),
        Some(StatementKind::Explain(..))
    ) {
        draft.doubt(Incomparability::Explain);
    }
    let mut homes: Vec<(&str, Home)> = Vec::new();
    for statement in statements {
        let home_of = |table: &Name| {
            homes
                .iter()
                .rfind(|(name, _)| script.dialect.same_name(name, &table.text))
                .map(|(_, home)| *home)
        };
        match &statement.kind {
            StatementKind::CreateTable(create) => {
                let home = place(draft, scenario, create);
                if home == Home::Nowhere {
                    draft.script.comment_out(statement.span);
                    draft.omit(OmissionReason::UnreadTable, create.name.text.clone());
                }
                homes.push((&create.name.text, home));
            }
            StatementKind::Drop { name, .. } if home_of(name) == Some(Home::Nowhere) => {
                draft.script.comment_out(statement.span);
            }
            StatementKind::Insert { table, .. } if home_of(table) == Some(Home::Data) => {
                let message = format!(
                    "The scenario cannot be exported: on Spark this would change the files of \
                     `{}`. Copy them first, with CREATE TABLE ... AS SELECT, and insert into the \
                     copy.",
                    table.text
                );
                return Err(Class::WeirUnsupported.at(table.span, message));
            }
            _ => {}
        }
    }
    Ok(())
}

/// Weir looks at a table only when it is read, and Spark as soon as it is declared.
fn place(draft: &mut FolderParts, scenario: &Scenario, create: &CreateTable) -> Home {
    let values = |key: &'static str| {
        create
            .options
            .iter()
            .filter(move |option| option.key.text.eq_ignore_ascii_case(key))
            .map(|it| &it.value)
    };
    let known = |format: &Name| {
        FORMATS
            .into_iter()
            .find(|known| known.eq_ignore_ascii_case(&format.text))
    };
    if values("format").any(|format| known(format).is_none()) {
        return Home::Nowhere;
    }
    let (name, extension) = (
        &create.name.text,
        values("format")
            .next_back()
            .and_then(known)
            .unwrap_or("parquet"),
    );
    let (home, path) = match values("path").next_back() {
        None => {
            return if create.is_view {
                Home::Nowhere
            } else {
                Home::Output
            };
        }
        Some(path) if create.query.is_some() => {
            draft.omit(OmissionReason::Location, format!("{} of {name}", path.text));
            (Home::Output, draft.folder("output", name))
        }
        Some(path) => match draft.copy(name, &path.text, extension, &scenario.files) {
            Some(copy) => (Home::Data, copy),
            None => return Home::Nowhere,
        },
    };
    values("path").for_each(|given| draft.script.replace(given.span, format!("'{path}'")));
    draft.list_table(name, &path, Json::Null);
    home
}
