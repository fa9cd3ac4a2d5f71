//! A Flink table's WITH clause: where its rows come from and when, or what it does with them as a
//! sink.
//!
//! Weir connects to nothing, and yet the connector decides much of a job's result. A Kafka topic
//! never ends, so its last window never fires. A file sink hides its rows until a checkpoint, and a
//! `print` sink repeats them after a crash. So each connector is described here, and the script's
//! own `INSERT ... VALUES` stand in for what it holds.
//!
//! | File | Its job |
//! |---|---|
//! | `kinds.rs` | The connectors, and what each can do |
//! | `option_lists.rs`, `formats.rs` | The options of each connector and format, by how Weir treats them |
//! | `declaration.rs` | Holds a table against those lists, so that no option is passed over unseen |
//! | `feed.rs`, `range.rs`, `datagen.rs` | A table as a source |
//! | `sink.rs` | A table as a sink |
//! | `values.rs` | Reads an option's value |

mod datagen;
mod declaration;
mod feed;
mod formats;
mod kinds;
mod option_lists;
mod range;
mod sink;
mod values;

use std::rc::Rc;

use declaration::Declaration;
pub use feed::{ConnectorOptions, WatermarkEmission};
use kinds::Connector;
pub use range::{End, StartupMode};
pub use sink::{Accepts, Guarantee, RollingPolicy, SinkTable};

use super::table::{TableOptions, files_under};
use super::{Table, TableFile};
use crate::base::error::{Class, Error, Result};
use crate::base::files::Files;
use crate::base::units::Bytes;
use crate::data::Batch;

/// The name of the partition that holds the rows which a script inserts.
pub(super) const INSERTED: &str = "VALUES";

/// A table that the script reads without having given it rows.
pub(super) fn load(
    options: &TableOptions<'_>,
    files: &Files,
    warnings: &mut Vec<String>,
) -> Result<Table> {
    let declaration = Declaration::of_source(options, warnings)?;
    match declaration.connector {
        Connector::FileSystem => of_files(&declaration, files, warnings),
        Connector::DataGen => empty(&declaration),
        _ if options.flag("weir.stay-open")? == Some(true) => stand_in(&declaration),
        _ => {
            let message = format!(
                "Weir connects to nothing, so the `{connector}` table `{name}` has no rows. Give \
                 it some before the query, with INSERT INTO {name} VALUES (...), or put them in a \
                 file and write {example}.",
                connector = declaration.name.text,
                name = options.create.name.text,
                example = options.example(),
            );
            Err(Class::WeirUnsupported.at(declaration.name.span, message))
        }
    }
}

/// A table whose rows the script gives itself. Those stand in for whatever its connector would have
/// reached.
pub(super) fn load_for_insert(
    options: &TableOptions<'_>,
    files: &Files,
    warnings: &mut Vec<String>,
) -> Result<Table> {
    let declaration = Declaration::of_source(options, warnings)?;
    let has_files = options
        .get("path")
        .is_some_and(|path| files_under(path, files).is_ok());
    let table = match declaration.connector {
        Connector::FileSystem if has_files => of_files(&declaration, files, warnings)?,
        Connector::DataGen => empty(&declaration)?,
        _ => stand_in(&declaration)?,
    };
    if let StartupMode::Latest { remedy } = table.feed().start
        && table.feed().skips_inserted_rows()
    {
        warnings.push(format!(
            "The source of `{}` starts at the latest record, so it skips the rows that were \
             inserted before the job. To read them, write {remedy}.",
            table.name
        ));
    }
    Ok(table)
}

fn empty(declaration: &Declaration<'_>) -> Result<Table> {
    let options = declaration.options;
    let mut table = Table::stored(options.dialect, options.create, options.declared_fields())?;
    table.feed = Some(Rc::new(ConnectorOptions::new(declaration, &table.fields)?));
    Ok(table)
}

fn of_files(
    declaration: &Declaration<'_>,
    files: &Files,
    warnings: &mut Vec<String>,
) -> Result<Table> {
    let options = declaration.options;
    // Flink would read only folders such as `dt=2025-01-01`, and take those columns from the
    // folders' names.
    if let Some(column) = options.create.partitioned_by.first() {
        return Err(
            Error::unsupported("reading the files of a table with PARTITIONED BY").at(column.span),
        );
    }
    let format_name = options.require("format")?;
    if declaration
        .format
        .and_then(|format| format.reader(options.dialect))
        .is_none()
    {
        return Err(options.refusal("format", format_name));
    }
    let mut table = empty(declaration)?;
    let feed = table.feed.clone().expect("it has just been given one");
    table.read_files(
        &feed.format,
        &files_under(options.require("path")?, files)?,
        warnings,
    )?;
    Ok(table)
}

/// An outside table, with one partition that has no rows yet.
fn stand_in(declaration: &Declaration<'_>) -> Result<Table> {
    let mut table = empty(declaration)?;
    let no_rows = Batch::from_rows(table.fields.iter().map(|field| field.data_type), []);
    append_inserted(&mut table, no_rows);
    Ok(table)
}

/// Adds rows to the partition of those that the script inserts, and starts it if there is none.
pub(super) fn append_inserted(table: &mut Table, rows: Batch) {
    match table
        .partitions
        .last_mut()
        .filter(|last| last.file == INSERTED)
    {
        Some(last) => last.rows.extend(&rows),
        None => table.partitions.push(TableFile {
            file: INSERTED.into(),
            size: Bytes(0),
            rows,
            offsets: None,
            extents: vec![None; table.fields.len()],
            kinds: Vec::new(),
            malformed: Vec::new(),
        }),
    }
}
