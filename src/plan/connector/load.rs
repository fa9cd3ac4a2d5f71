//! Gives a Flink source its rows.
//!
//! A `filesystem` table reads the scenario's files, and a `datagen` table makes its rows while the
//! job runs. Any other connector would reach a system outside, so its table holds only the rows
//! that the script inserts.

use std::rc::Rc;

use super::declaration::Declaration;
use super::kinds::Connector;
use super::range::StartupMode;
use super::source::ConnectorOptions;
use super::validation::validate_source;
use crate::base::error::{Class, Error, Result};
use crate::base::files::Files;
use crate::data::Batch;
use crate::plan::table::{CreateTableOptions, files_under};
use crate::plan::{Table, TableFile};

/// Loads a table that the script reads without having inserted into it.
pub(in crate::plan) fn load(
    options: &CreateTableOptions<'_>,
    files: &Files,
    warnings: &mut Vec<String>,
) -> Result<Table> {
    let declaration = validate_source(options, warnings)?;
    match declaration.connector {
        Connector::FileSystem => read_files(&declaration, files, warnings),
        Connector::DataGen => without_partitions(&declaration),
        // The scenario's actions can add rows while the job runs.
        _ if options.is_enabled("weir.stay-open")? => with_empty_partition(&declaration),
        _ => {
            let message = format!(
                "Weir connects to nothing, so the `{connector}` table `{name}` has no rows. Give \
                 it some before the query, with INSERT INTO {name} VALUES (...), or put them in a \
                 file and write {example}.",
                connector = declaration.connector_name.text,
                name = options.create.name.text,
                example = options.example(),
            );
            Err(Class::WeirUnsupported.at(declaration.connector_name.span, message))
        }
    }
}

/// Loads a table that the script is about to give rows, and that therefore may have none yet.
pub(in crate::plan) fn load_for_insert(
    options: &CreateTableOptions<'_>,
    files: &Files,
    warnings: &mut Vec<String>,
) -> Result<Table> {
    let declaration = validate_source(options, warnings)?;
    let has_files = options
        .get("path")
        .is_some_and(|path| files_under(path, files).is_ok());
    let table = match declaration.connector {
        Connector::FileSystem if has_files => read_files(&declaration, files, warnings)?,
        Connector::DataGen => without_partitions(&declaration)?,
        _ => with_empty_partition(&declaration)?,
    };
    if let StartupMode::Latest { remedy } = table.connector().start
        && table.connector().skips_inserted_rows()
    {
        warnings.push(format!(
            "The source of `{}` starts at the latest record, so it skips the rows that were \
             inserted before the job. To read them, write {remedy}.",
            table.name
        ));
    }
    Ok(table)
}

/// Adds rows to the partition that holds the script's inserts, and creates it if there is none.
pub(in crate::plan) fn append_inserted(table: &mut Table, rows: Batch) {
    match table.files.last_mut() {
        Some(last) if last.is_inserted() => last.rows.extend(&rows),
        _ => table.files.push(TableFile::inserted(rows)),
    }
}

fn without_partitions(declaration: &Declaration<'_>) -> Result<Table> {
    let options = declaration.options;
    let mut table = Table::empty(options.dialect, options.create, options.declared_fields())?;
    table.connector = Some(Rc::new(ConnectorOptions::new(declaration, &table.fields)?));
    Ok(table)
}

fn with_empty_partition(declaration: &Declaration<'_>) -> Result<Table> {
    let mut table = without_partitions(declaration)?;
    let no_rows = Batch::from_rows(table.fields.iter().map(|field| field.data_type), []);
    append_inserted(&mut table, no_rows);
    Ok(table)
}

fn read_files(
    declaration: &Declaration<'_>,
    files: &Files,
    warnings: &mut Vec<String>,
) -> Result<Table> {
    let options = declaration.options;
    // Flink would read only folders such as `dt=2025-01-01`, and take those columns from the
    // folders' names.
    if let Some(column) = options.create.partitioned_by.first() {
        let feature = "reading the files of a table with PARTITIONED BY";
        return Err(Error::unsupported(feature).at(column.span));
    }
    let format_name = options.require("format")?;
    let can_decode = declaration
        .format
        .is_some_and(|format| format.reader(options.dialect).is_some());
    if !can_decode {
        return Err(options.unreadable("format", format_name));
    }

    let mut table = without_partitions(declaration)?;
    let source = table
        .connector
        .clone()
        .expect("a Flink table has a connector");
    let found = files_under(options.require("path")?, files)?;
    table.read_files(&source.format, &found, warnings)?;
    Ok(table)
}
