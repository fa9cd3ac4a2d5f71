//! Translates a streaming script's tables and sink for real Flink.
//!
//! An exported folder must run with no Kafka and no database beside it. So each source becomes a
//! `filesystem` table over files in `data/`, unless Flink's own `datagen` can produce it. A sink
//! that would write outside the folder becomes `print`, or a path under `output/`.

use std::rc::Rc;

use serde_json::{Value as Json, json};

use super::builder::FolderBuilder;
use super::expectation::Incomparability;
use super::omission::OmissionReason;
use super::rewrite::{ScriptRewrite, quoted};
use super::with_clause::{WithClause, redeclare};
use super::{durations, stand_in, timing};
use crate::base::error::{Class, Error, Result, Span, comma_list};
use crate::base::settings::{self, SettingInfo};
use crate::flink::runtime::Job;
use crate::plan::{Node, Script, Table};
use crate::scenario::{Mode, Scenario};
use crate::sql::ast::{CreateTable, Name, Query, Statement, StatementKind};

/// The settings that make Weir's rehearsal behave as the exported job will. Flink reads a file all
/// at once, so the source is fast. A rehearsal takes no checkpoints, so its sink must not wait for
/// one.
static REHEARSAL_SETTINGS: [(&SettingInfo, &str); 5] = [
    (settings::SINK_KIND.info(), "plain"),
    (settings::SOURCE_RATE.info(), "1000000"),
    (settings::BUFFER_ROWS.info(), "1024"),
    (settings::CHANNEL_LATENCY.info(), "1 ms"),
    (settings::CHECKPOINT_INTERVAL.info(), "0"),
];

/// The option that makes Flink's `filesystem` source watch its folder for ever.
const MONITOR_INTERVAL: &str = "source.monitor-interval";

/// Rewrites the script for Flink, and returns the scenario that Flink will in effect run, for Weir
/// to rehearse.
pub fn translate(
    folder: &mut FolderBuilder,
    scenario: &Scenario,
    statements: &[Statement],
    job: &Job,
) -> Result<Scenario> {
    let script = &*job.plan().script;
    let graph = &job.plan().graph;
    let mut translation = FlinkTranslation {
        folder,
        scenario,
        job,
        script,
    };
    let (last, setup) = statements
        .split_last()
        .expect("the script has been planned");
    let sink = translation.translate_setup(setup)?;
    durations::mend_hints(translation.folder, last.span);
    timing::describe(translation.folder, job);

    // The rehearsal is made before the sink is replaced, because the declared sink's key decides
    // which rows the run ends with.
    let rehearsal = translation.rehearsal();
    if let Some(sink) = sink
        && let StatementKind::Insert { columns, query, .. } = &last.kind
    {
        let options = sink_options(folder, sink.create);
        redeclare(&mut folder.script, sink.statement, &options);
        folder.manifest["sink"] = json!({
            "query": sink_query(&folder.script, script, columns, query),
            "key": graph.sink(graph.result_sink()).upsert_key,
        });
    }
    Ok(rehearsal)
}

/// The `CREATE TABLE` of the table that the job writes.
struct SinkDeclaration<'s> {
    statement: Span,
    create: &'s CreateTable,
}

/// What every step of [`translate`] works on.
struct FlinkTranslation<'a> {
    folder: &'a mut FolderBuilder,
    scenario: &'a Scenario,
    job: &'a Job,
    script: &'a Script,
}

impl FlinkTranslation<'_> {
    /// Translates the statements before the last. The sink's declaration is left alone, and
    /// returned.
    fn translate_setup<'s>(
        &mut self,
        setup: &'s [Statement],
    ) -> Result<Option<SinkDeclaration<'s>>> {
        let mut declared: Vec<&str> = Vec::new();
        let mut sink = None;
        for statement in setup {
            match &statement.kind {
                StatementKind::CreateTable(create) => {
                    let name = &create.name;
                    if declared.contains(&name.text.as_str()) {
                        let cause = "is declared twice. Give each table a name of its own";
                        return Err(refusal(name, cause));
                    }
                    declared.push(&name.text);
                    if !self.is_sink(name) {
                        self.translate_input(statement.span, create)?;
                    } else if scanned_table(self.script, &name.text).is_some() {
                        return Err(refusal(name, "is both read and written"));
                    } else {
                        sink = Some(SinkDeclaration {
                            statement: statement.span,
                            create,
                        });
                    }
                }
                StatementKind::Insert { .. } => {
                    let comment = "Left out: an INSERT, whose rows are in data/.";
                    self.folder
                        .script
                        .replace_by_comment(statement.span, comment);
                }
                StatementKind::CreateView { .. } => {
                    durations::mend_hints(self.folder, statement.span)
                }
                _ => {}
            }
        }
        Ok(sink)
    }

    fn is_sink(&self, name: &Name) -> bool {
        let sink = self.script.sink.as_ref();
        sink.is_some_and(|sink| sink.name.text == name.text)
    }

    /// Redeclares a table other than the sink. A table that the query never reads needs no storage.
    fn translate_input(&mut self, statement: Span, create: &CreateTable) -> Result<()> {
        let name = &create.name.text;
        let options = match scanned_table(self.script, name) {
            Some(table) => self.source_options(create, table)?,
            None => {
                self.folder.omit(OmissionReason::UnreadTable, name.clone());
                WithClause::for_connector("blackhole")
            }
        };
        redeclare(&mut self.folder.script, statement, &options);
        Ok(())
    }

    /// Returns the options with which Flink reads the rows that Weir read from `table`.
    fn source_options(&mut self, create: &CreateTable, table: &Rc<Table>) -> Result<WithClause> {
        let name = &create.name.text;
        if self.is_lookup_table(name) {
            let cause = "is looked up by key, which takes a database. Flink cannot do it in a file";
            return Err(refusal(&create.name, cause));
        }
        let mut options = real_options(self.folder, create);
        if stays_a_generator(create, table) {
            if timing::reads_random_column(self.script, table) {
                self.folder.doubt(Incomparability::Random);
            }
            return Ok(options);
        }

        // `run.py` is told the declared options of a file table whose format has been changed.
        let mut declared = Json::Null;
        let path = match self.copy_files(name, table, &options) {
            Some(path) => path,
            None => {
                if options.is_filesystem() {
                    declared = options.to_json();
                }
                self.write_stand_in(create, table, &mut options)?
            }
        };
        options.set("path", &path);

        // A job that watches a folder never ends, like one that reads a topic.
        if !table.connector().stays_open(&self.script.settings) {
            options.remove(MONITOR_INTERVAL);
        } else if options.get(MONITOR_INTERVAL).is_empty() {
            options.set(MONITOR_INTERVAL, "1 s");
        }
        self.folder.list_table(name, &path, declared);
        Ok(options)
    }

    fn is_lookup_table(&self, name: &str) -> bool {
        let mut sources = self.job.plan().graph.sources();
        sources.any(|(_, source)| source.is_passive && source.name() == name)
    }

    /// Whether the scenario's files hold every row of the table.
    fn is_all_in_files(&self, table: &Table, options: &WithClause) -> bool {
        let files = &self.scenario.files;
        options.is_filesystem()
            && table
                .files
                .iter()
                .all(|partition| files.contains_key(&partition.path))
    }

    /// Copies the table's own files into the folder, if Flink would get the same result from them,
    /// and returns their new path.
    fn copy_files(&mut self, name: &str, table: &Table, options: &WithClause) -> Option<String> {
        // Flink reads one file after another, whereas Weir reads them side by side.
        let needs_merging = table.connector().arrival_column.is_some()
            || (table.files.len() > 1 && timing::depends_on_order(self.job));
        if needs_merging || !self.is_all_in_files(table, options) {
            return None;
        }
        let extension = match options.get("format") {
            "csv" => "csv",
            _ => "json",
        };
        self.folder
            .copy(name, options.get("path"), extension, &self.scenario.files)
    }

    /// Writes the table's rows into one file, replaces `options` by those that read its format, and
    /// returns its folder.
    fn write_stand_in(
        &mut self,
        create: &CreateTable,
        table: &Rc<Table>,
        options: &mut WithClause,
    ) -> Result<String> {
        let name = &create.name.text;
        let file = stand_in::file(table, self.script, self.job.plan().seed)
            .map_err(|error| error.at(create.name.span))?;
        if options.is_filesystem() {
            self.folder
                .take_files(options.get("path"), &self.scenario.files);
        }
        if self.is_all_in_files(table, options) {
            self.folder.omit(OmissionReason::Partitions, name.clone());
        } else {
            let connector = options.get("connector");
            self.folder
                .omit(OmissionReason::Source, format!("{connector} of {name}"));
        }
        *options = WithClause::for_connector("filesystem");
        options.set("format", file.format);
        let path = self.folder.new_subfolder("data", name);
        self.folder
            .data
            .push((format!("{path}/part-0.json"), file.text));
        Ok(path)
    }

    /// The script and the files as they are so far, as a scenario.
    fn rehearsal(&self) -> Scenario {
        let mut rehearsal = Scenario::new(Mode::Stream, self.folder.script.finish());
        rehearsal.files.extend(self.folder.data.iter().cloned());
        for (setting, value) in REHEARSAL_SETTINGS {
            rehearsal
                .settings
                .insert(setting.key.to_owned(), value.to_owned());
        }
        rehearsal
    }
}

fn refusal(table: &Name, cause: &str) -> Error {
    let message = format!("The scenario cannot be exported: `{}` {cause}.", table.text);
    Class::WeirUnsupported.at(table.span, message)
}

/// Finds the table of this name, if the query or one of its subqueries scans it.
fn scanned_table<'s>(script: &'s Script, name: &str) -> Option<&'s Rc<Table>> {
    let subqueries = script.subqueries.iter().map(|subquery| &subquery.plan);
    let plans = std::iter::once(&script.analyzed).chain(subqueries);
    plans
        .flat_map(|plan| plan.nodes())
        .find_map(|plan| match &plan.node {
            Node::Scan(table, _) if table.name == name => Some(table),
            _ => None,
        })
}

/// Whether a table is exported as a `datagen` table. A generator with options of Weir's own becomes
/// a file instead, unless it has too many rows for one.
fn stays_a_generator(create: &CreateTable, table: &Table) -> bool {
    let Some(generator) = &table.connector().generator else {
        return false;
    };
    let has_own_options = create
        .options
        .iter()
        .any(|option| option.key.text.contains(".weir."));
    let fits_in_a_file = generator
        .rows
        .is_some_and(|rows| rows <= stand_in::GENERATED_ROWS_MAX);
    !(has_own_options && fits_in_a_file)
}

/// Returns the declared options, without those that the real connector would refuse or ignore.
fn real_options(folder: &mut FolderBuilder, create: &CreateTable) -> WithClause {
    let table = &create.name.text;
    let declared = WithClause::declared_by(create);
    let unsupported_prefix = if declared.is_filesystem() {
        "scan."
    } else {
        "scan.watermark."
    };
    let mut supported = Vec::new();
    for (key, value) in declared.iter() {
        let is_weirs_own = key.starts_with("weir.") || key.contains(".weir.");
        if is_weirs_own || key.starts_with(unsupported_prefix) {
            folder.omit(OmissionReason::TableOption, format!("{key} of {table}"));
        } else {
            supported.push((key, value));
        }
    }
    let mut options = WithClause::default();
    for (key, value) in supported {
        options.set(key, &durations::option_value(folder, table, key, value));
    }
    options
}

/// Returns options for the sink with which it writes nothing outside the folder.
fn sink_options(folder: &mut FolderBuilder, create: &CreateTable) -> WithClause {
    let name = &create.name.text;
    let mut options = real_options(folder, create);
    match options.get("connector") {
        "print" => {}
        "blackhole" => folder.doubt(Incomparability::Blackhole),
        "filesystem" => {
            folder.omit(
                OmissionReason::Location,
                format!("{} of {name}", options.get("path")),
            );
            let path = folder.new_subfolder("output", name);
            options.set("path", &path);
            folder.list_table(name, &path, Json::Null);
        }
        external => {
            folder.omit(OmissionReason::Sink, format!("{external} of {name}"));
            options = WithClause::for_connector("print");
        }
    }
    options
}

/// Builds a query for the rows that `INSERT INTO sink (columns) query` would write.
/// `run.py --check` runs this query, because it cannot read a sink back.
fn sink_query(rewrite: &ScriptRewrite, script: &Script, columns: &[Name], query: &Query) -> String {
    // An INSERT that lists no columns fills all of them, in order.
    let fills_all = columns.is_empty();
    let mut items = Vec::new();
    for (position, field) in script.fields.iter().enumerate() {
        let source = if fills_all {
            Some(position)
        } else {
            columns.iter().position(|column| column.text == field.name)
        };
        let value = source.map_or("NULL".to_owned(), |source| format!("c{source}"));
        let data_type = script.dialect.column_type(field.data_type, field.length);
        items.push(format!(
            "CAST({value} AS {data_type}) AS {}",
            quoted(&field.name, "`")
        ));
    }
    let query_columns = if fills_all {
        script.fields.len()
    } else {
        columns.len()
    };
    let aliases = (0..query_columns).map(|position| format!("c{position}"));
    format!(
        "SELECT {} FROM ({}) AS given ({})",
        comma_list(items),
        rewrite.edited(query.span),
        comma_list(aliases)
    )
}
