//! A streaming script's tables and sink, for real Flink.

use std::rc::Rc;

use serde_json::{Value as Json, json};

use super::draft::FolderParts;
use super::expectation::Incomparability;
use super::omission::OmissionReason;
use super::rewrite::{ScriptRewrite, quoted};
use super::{durations, stand_in, timing};
use crate::base::error::{Class, Error, Result, Span, comma_list};
use crate::base::settings;
use crate::data::Field;
use crate::flink::runtime::Job;
use crate::plan::{Node, Script, Table};
use crate::scenario::{Mode, Scenario};
use crate::sql::ast::{CreateTable, Name, Query, Statement, StatementKind};

/// Flink reads a file all at once. A rehearsal has no use for checkpoints, so its sink must not
/// wait for one.
static REHEARSAL: [(&settings::SettingInfo, &str); 5] = [
    (settings::SINK_KIND.info(), "plain"),
    (settings::SOURCE_RATE.info(), "1000000"),
    (settings::BUFFER_ROWS.info(), "1024"),
    (settings::CHANNEL_LATENCY.info(), "1 ms"),
    (settings::CHECKPOINT_INTERVAL.info(), "0"),
];

/// A table's WITH clause.
#[derive(Clone, Default)]
struct Options(Vec<(String, String)>);

impl Options {
    fn of(create: &CreateTable) -> Options {
        let mut options = Options::default();
        create
            .options
            .iter()
            .for_each(|option| options.set(&option.key.text, &option.value.text));
        options
    }

    fn connector(name: &str) -> Options {
        Options(vec![("connector".into(), name.into())])
    }

    /// Empty if it is not given.
    fn get(&self, key: &str) -> &str {
        self.0
            .iter()
            .find(|(own, _)| own == key)
            .map_or("", |(_, value)| value)
    }

    fn set(&mut self, key: &str, value: &str) {
        match self.0.iter_mut().find(|(own, _)| own == key) {
            Some((_, old)) => *old = value.into(),
            None => self.0.push((key.into(), value.into())),
        }
    }

    fn clause(&self) -> String {
        let pairs = self
            .0
            .iter()
            .map(|(key, value)| format!("{} = {}", quoted(key, "'"), quoted(value, "'")));
        format!("WITH ({})", comma_list(pairs))
    }
}

fn refusal(table: &Name, cause: &str) -> Error {
    Class::WeirUnsupported.at(
        table.span,
        format!("The scenario cannot be exported: `{}` {cause}.", table.text),
    )
}

/// Gives the scenario that Flink will in effect run.
pub fn translate(
    draft: &mut FolderParts,
    scenario: &Scenario,
    statements: &[Statement],
    job: &Job,
) -> Result<Scenario> {
    let script = &job.blueprint.script;
    let (last, setup) = statements
        .split_last()
        .expect("the script has been planned");
    let (mut declared, mut sink): (Vec<&str>, _) = (Vec::new(), None);
    for statement in setup {
        match &statement.kind {
            StatementKind::CreateTable(create) => {
                let name = &create.name;
                if declared.contains(&name.text.as_str()) {
                    return Err(refusal(
                        name,
                        "is declared twice. Give each table a name of its own",
                    ));
                }
                declared.push(&name.text);
                let is_sink = script
                    .sink
                    .as_ref()
                    .is_some_and(|sink| sink.name.text == name.text);
                let options = match (table_read(script, &name.text), is_sink) {
                    (Some(_), true) => return Err(refusal(name, "is both read and written")),
                    (Some(table), false) => source(draft, scenario, create, table, job)?,
                    (None, true) => {
                        sink = Some((statement.span, create));
                        continue;
                    }
                    (None, false) => {
                        draft.omit(OmissionReason::UnreadTable, name.text.clone());
                        Options::connector("blackhole")
                    }
                };
                redeclare(&mut draft.script, statement.span, &options);
            }
            StatementKind::Insert { .. } => {
                draft.script.replace_by_comment(
                    statement.span,
                    "Left out: an INSERT, whose rows are in data/.",
                );
            }
            StatementKind::CreateView { .. } => durations::mend_hints(draft, statement.span),
            _ => {}
        }
    }
    durations::mend_hints(draft, last.span);
    timing::describe(draft, job);

    // The rehearsal keeps the sink as it is declared, since its key decides which rows it ends
    // with.
    let mut rehearsal = Scenario::new(Mode::Stream, draft.script.finish());
    rehearsal.files.extend(draft.data.iter().cloned());
    rehearsal
        .settings
        .extend(REHEARSAL.map(|(setting, value)| (setting.key.to_owned(), value.to_owned())));
    if let (Some((span, create)), StatementKind::Insert { columns, query, .. }) = (sink, &last.kind)
    {
        let options = sink_options(draft, create);
        redeclare(&mut draft.script, span, &options);
        draft.manifest["sink"] = describe_sink(&draft.script, columns, query, job);
    }
    Ok(rehearsal)
}

fn table_read<'s>(script: &'s Script, name: &str) -> Option<&'s Rc<Table>> {
    let plans = [&script.analyzed]
        .into_iter()
        .chain(script.subqueries.iter().map(|subquery| &subquery.plan));
    plans
        .flat_map(|plan| plan.nodes())
        .find_map(|plan| match &plan.node {
            Node::Scan(table, _) if table.name == name => Some(table),
            _ => None,
        })
}

/// The declared options, without those that the real connector would refuse or ignore.
fn real_options(draft: &mut FolderParts, create: &CreateTable) -> Options {
    let mut options = Options::of(create);
    let is_file = options.get("connector") == "filesystem";
    options.0.retain(|(key, _)| {
        let is_weirs_own = key.starts_with("weir.") || key.contains(".weir.");
        let is_lacking =
            is_weirs_own || key.starts_with(if is_file { "scan." } else { "scan.watermark." });
        if is_lacking {
            draft.omit(
                OmissionReason::TableOption,
                format!("{key} of {}", create.name.text),
            );
        }
        !is_lacking
    });
    for (key, value) in &mut options.0 {
        *value = durations::option_value(draft, &create.name.text, key, value);
    }
    options
}

fn source(
    draft: &mut FolderParts,
    scenario: &Scenario,
    create: &CreateTable,
    table: &Rc<Table>,
    job: &Job,
) -> Result<Options> {
    let (name, feed) = (&create.name.text, table.feed());
    if job
        .blueprint
        .graph
        .sources()
        .any(|(_, source)| source.is_passive && source.name() == name)
    {
        return Err(refusal(
            &create.name,
            "is looked up by key, which takes a database. Flink cannot do it in a file",
        ));
    }
    let mut options = real_options(draft, create);
    let (connector, path) = (
        options.get("connector").to_owned(),
        options.get("path").to_owned(),
    );
    let is_file = connector == "filesystem";
    let holds_all = is_file
        && table
            .partitions
            .iter()
            .all(|it| scenario.files.contains_key(&it.file));
    // Flink reads one file after another, where Weir reads them side by side.
    let needs_merging =
        feed.arrival_column.is_some() || (table.partitions.len() > 1 && timing::heeds_order(job));

    if let Some(generator) = &feed.generator {
        let is_weirs_own = create
            .options
            .iter()
            .any(|option| option.key.text.contains(".weir."));
        if !is_weirs_own
            || generator
                .rows
                .is_none_or(|rows| rows > stand_in::GENERATED_ROWS_MAX)
        {
            if timing::reads_random_column(&job.blueprint.script, table) {
                draft.doubt(Incomparability::Random);
            }
            return Ok(options);
        }
    }
    let extension = if options.get("format") == "csv" {
        "csv"
    } else {
        "json"
    };
    let copy = (holds_all && !needs_merging)
        .then(|| draft.copy(name, &path, extension, &scenario.files))
        .flatten();
    let mut declared = Json::Null;
    let path = match copy {
        Some(copy) => copy,
        None => {
            let file = stand_in::file(table, job).map_err(|error| error.at(create.name.span))?;
            if is_file {
                draft.take_files(&path, &scenario.files);
                declared = options
                    .0
                    .iter()
                    .map(|(key, value)| json!([key, value]))
                    .collect();
            }
            match holds_all {
                true => draft.omit(OmissionReason::Partitions, name.clone()),
                false => draft.omit(OmissionReason::Source, format!("{connector} of {name}")),
            }
            options = Options::connector("filesystem");
            options.set("format", file.format);
            let folder = draft.folder("data", name);
            draft
                .data
                .push((format!("{folder}/part-0.json"), file.text));
            folder
        }
    };
    options.set("path", &path);
    let stays_open = feed.stays_open(&job.blueprint.script.settings);
    // A folder that is watched never ends, as a topic does not.
    options
        .0
        .retain(|(key, _)| stays_open || key != "source.monitor-interval");
    if stays_open && options.get("source.monitor-interval").is_empty() {
        options.set("source.monitor-interval", "1 s");
    }
    draft.list_table(name, &path, declared);
    Ok(options)
}

fn sink_options(draft: &mut FolderParts, create: &CreateTable) -> Options {
    let (name, mut options) = (&create.name.text, real_options(draft, create));
    match options.get("connector").to_owned().as_str() {
        "print" => {}
        "blackhole" => draft.doubt(Incomparability::Blackhole),
        "filesystem" => {
            draft.omit(
                OmissionReason::Location,
                format!("{} of {name}", options.get("path")),
            );
            let path = draft.folder("output", name);
            options.set("path", &path);
            draft.list_table(name, &path, Json::Null);
        }
        outside => {
            draft.omit(OmissionReason::Sink, format!("{outside} of {name}"));
            options = Options::connector("print");
        }
    }
    options
}

/// A check cannot read a sink back. It runs a query for the rows that the sink would get.
fn describe_sink(script: &ScriptRewrite, columns: &[Name], query: &Query, job: &Job) -> Json {
    let Script {
        fields, dialect, ..
    } = &*job.blueprint.script;
    let item = |(position, field): (usize, &Field)| {
        let given = if columns.is_empty() {
            Some(position)
        } else {
            columns.iter().position(|it| it.text == field.name)
        };
        let value = given.map_or("NULL".to_owned(), |given| format!("c{given}"));
        format!(
            "CAST({value} AS {}) AS {}",
            dialect.column_type(field.data_type, field.length),
            quoted(&field.name, "`")
        )
    };
    let given = if columns.is_empty() {
        fields.len()
    } else {
        columns.len()
    };
    let select = format!(
        "SELECT {} FROM ({}) AS given ({})",
        comma_list(fields.iter().enumerate().map(item)),
        script.edited(query.span),
        comma_list((0..given).map(|position| format!("c{position}"))),
    );
    json!({ "query": select, "key": job.blueprint.graph.sink().upsert_key })
}

/// Gives a table these options and no others. No connector here has a message's metadata, so that
/// becomes a column.
fn redeclare(script: &mut ScriptRewrite, statement: Span, options: &Options) {
    let tokens = script.tokens_in(statement);
    let words: Vec<String> = tokens
        .iter()
        .map(|token| script.text(*token).to_uppercase())
        .collect();
    let is = |position: usize, word: &str| words.get(position).is_some_and(|own| own == word);
    let closing = |from: usize| {
        (from..words.len())
            .find(|at| is(*at, ")"))
            .unwrap_or(words.len() - 1)
    };
    let (mut clause, mut depth, mut at) = (options.clause(), 0, 0);
    while at < words.len() {
        let first = at;
        match (words[at].as_str(), depth) {
            ("(", _) => depth += 1,
            (")", _) => depth -= 1,
            ("METADATA", 1) if !is(at - 1, "(") && !is(at - 1, ",") => {
                at += if is(at + 1, "FROM") { 2 } else { 0 };
                at += usize::from(is(at + 1, "VIRTUAL"));
                script.replace(
                    (tokens[first - 1].end..tokens[at].end).into(),
                    String::new(),
                );
            }
            ("WITH", 0) => {
                at = closing(at);
                script.replace(tokens[first].to(tokens[at]), std::mem::take(&mut clause));
            }
            ("LIKE", 0) => {
                at = if is(at + 2, "(") { closing(at) } else { at + 1 };
                let choices = words
                    .get(first + 3..at)
                    .unwrap_or_default()
                    .chunks(2)
                    .map(|pair| pair.join(" "));
                let kept: String = choices
                    .filter(|choice| !choice.ends_with("OPTIONS"))
                    .map(|it| it + " ")
                    .collect();
                let (with, base) = (std::mem::take(&mut clause), script.text(tokens[first + 1]));
                script.replace(
                    tokens[first].to(tokens[at]),
                    format!("{with} LIKE {base} ({kept}EXCLUDING OPTIONS)"),
                );
            }
            _ => {}
        }
        at += 1;
    }
}
