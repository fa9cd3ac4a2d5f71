//! Translates a batch script's tables for real Spark.
//!
//! Weir looks at a table's files only when the table is read, but Spark does so as soon as it is
//! declared. So each table either gets a path inside the folder, or is commented out.

use serde_json::Value as Json;

use super::builder::FolderBuilder;
use super::expectation::Incomparability;
use super::omission::OmissionReason;
use crate::base::error::{Class, Result};
use crate::plan::Script;
use crate::scenario::Scenario;
use crate::sql::ast::{CreateTable, Name, Statement, StatementKind};

const FILE_FORMATS: [&str; 4] = ["csv", "json", "parquet", "orc"];

/// Where an exported table keeps its rows.
#[derive(Clone, Copy, PartialEq)]
enum ExportedLocation {
    /// In copies of the scenario's files, which a run must not change.
    Data,
    /// In files that the script itself writes.
    Output,
    /// Nowhere, because the table is left out.
    Omitted,
}

pub fn translate(
    folder: &mut FolderBuilder,
    scenario: &Scenario,
    statements: &[Statement],
    script: &Script,
) -> Result<()> {
    // Weir counts the bytes of a shuffle as they are before compression.
    folder.manifest["defaults"]["spark.shuffle.compress"] = "false".into();
    if let Some(last) = statements.last()
        && let StatementKind::Explain(..) = last.kind
    {
        folder.doubt(Incomparability::Explain);
    }
    let mut tables: Vec<(&str, ExportedLocation)> = Vec::new();
    for statement in statements {
        let is_in = |table: &Name, wanted: ExportedLocation| {
            let latest = tables
                .iter()
                .rfind(|(name, _)| script.dialect.same_name(name, &table.text));
            latest.is_some_and(|(_, location)| *location == wanted)
        };
        match &statement.kind {
            StatementKind::CreateTable(create) => {
                let location = relocate(folder, scenario, create);
                if location == ExportedLocation::Omitted {
                    folder.script.comment_out(statement.span);
                    folder.omit(OmissionReason::UnreadTable, create.name.text.clone());
                }
                tables.push((&create.name.text, location));
            }
            StatementKind::Drop { name, .. } if is_in(name, ExportedLocation::Omitted) => {
                folder.script.comment_out(statement.span);
            }
            StatementKind::Insert { table, .. } if is_in(table, ExportedLocation::Data) => {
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

/// Moves a table's path into the folder.
fn relocate(
    folder: &mut FolderBuilder,
    scenario: &Scenario,
    create: &CreateTable,
) -> ExportedLocation {
    let mut extension = "parquet";
    for format in option_values(create, "format") {
        match FILE_FORMATS
            .iter()
            .find(|known| known.eq_ignore_ascii_case(&format.text))
        {
            Some(known) => extension = known,
            None => return ExportedLocation::Omitted,
        }
    }
    let Some(declared) = option_values(create, "path").last() else {
        return if create.is_view {
            ExportedLocation::Omitted
        } else {
            ExportedLocation::Output
        };
    };
    let name = &create.name.text;
    let (location, path) = if create.query.is_some() {
        folder.omit(
            OmissionReason::Location,
            format!("{} of {name}", declared.text),
        );
        (
            ExportedLocation::Output,
            folder.new_subfolder("output", name),
        )
    } else if let Some(copy) = folder.copy(name, &declared.text, extension, &scenario.files) {
        (ExportedLocation::Data, copy)
    } else {
        return ExportedLocation::Omitted;
    };
    for value in option_values(create, "path") {
        folder.script.replace(value.span, format!("'{path}'"));
    }
    folder.list_table(name, &path, Json::Null);
    location
}

/// Lists every value that a table gives to an option. The last one counts.
fn option_values<'c>(create: &'c CreateTable, key: &str) -> impl Iterator<Item = &'c Name> {
    create
        .options
        .iter()
        .filter(move |option| option.key.text.eq_ignore_ascii_case(key))
        .map(|option| &option.value)
}
