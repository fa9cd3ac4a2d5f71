//! Exports a scenario as a folder that runs on real Spark or Flink. `docs/clusters.md` is its
//! manual.
//!
//! The Python in `python/` is the same for every scenario. A scenario's own text reaches it only as
//! data: the script, the tables' files and two JSON files. A real engine can also do what Weir only
//! pretends to, such as write to a path, so every path, connector and setting of the script is
//! either kept inside the folder or left out by name.
//!
//! Start at [`Export::new`], which goes through these steps:
//!
//! 1. [`settings`] decides which `SET` statements the real engine gets.
//! 2. [`spark`] or [`flink`] moves each table's storage into the folder.
//! 3. [`expectation`] records Weir's result, for `run.py --check` to compare with.
//! 4. A streaming export is then *rehearsed*: Weir runs the exported script. If that changes the
//!    rows, they depend on something that was left out, and the folder says so.

mod builder;
mod durations;
mod expectation;
mod flink;
mod omission;
mod rewrite;
mod settings;
mod spark;
mod stand_in;
mod target;
mod timing;
mod with_clause;
mod zip;

use builder::FolderBuilder;
use expectation::Incomparability;
use omission::{Omission, OmissionReason};
use serde_json::{Value as Json, json};
use target::ExportTarget;

use crate::base::error::{Class, Result, Span};
use crate::base::lexer::tokens;
use crate::base::settings::Engine;
use crate::base::time::Time;
use crate::expr::aggregate::Sketch;
use crate::run::{Run, World};
use crate::scenario::Scenario;
use crate::sql::ast::{Statement, StatementKind};
use crate::sql::parse;

/// An export that is under way. Call [`Export::work`] until it is done, and then
/// [`Export::finish`].
pub struct Export {
    target: &'static ExportTarget,
    folder: FolderBuilder,
    /// Weir's result, if it has one.
    expected: Option<Json>,
    /// Weir's run of the script as it is exported, which shows whether the result depends on what
    /// was left out.
    rehearsal: Option<Run>,
}

/// A finished export.
pub struct Folder {
    /// The path and text of each file. A path stays inside the folder, and has `/` between its
    /// parts.
    pub files: Vec<(String, String)>,
    /// A sentence for each kind of thing that was left out, which names them all.
    pub left_out: Vec<String>,
    /// The reasons why the real rows cannot be compared with Weir's, if there are any.
    pub doubts: Vec<&'static str>,
}

impl Export {
    /// Translates a scenario, of which `run` is a run. Unless that run has succeeded, the folder
    /// gets no result to check against.
    pub fn new(scenario: &Scenario, run: &Run) -> Result<Export> {
        let Some(script) = run.script() else {
            let message = "Processes exist only in the simulator: they have no SQL for Spark or \
                           Flink to run.";
            return Err(Class::WeirUnsupported.error(message));
        };
        let sql = &scenario.sql;
        let engine = script.settings.engine();
        let statements = parse(sql, engine)?;
        if let Some(span) = first_own_statement(&statements).or_else(|| first_sketch(sql, engine)) {
            let message = "Pipelines, MERGE INTO, CREATE AGGREGATE and sketches are Weir's own, \
                           so no real engine can run this script.";
            return Err(Class::WeirUnsupported.at(span, message).located_in(sql));
        }

        let mut folder = FolderBuilder::new(scenario, engine);
        settings::translate(&mut folder, scenario, &statements, &script.settings);
        omit_earlier_queries(&mut folder, &statements);
        omit_actions(&mut folder, scenario);
        let (target, to_rehearse) = match &run.world {
            World::Stream(stream) => {
                let exported = flink::translate(&mut folder, scenario, &statements, stream.job())
                    .map_err(|error| error.located_in(sql))?;
                (&target::FLINK, Some(exported))
            }
            _ => {
                spark::translate(&mut folder, scenario, &statements, script)
                    .map_err(|error| error.located_in(sql))?;
                (&target::SPARK, None)
            }
        };
        folder.omit_unread_files(scenario);

        let mut export = Export {
            target,
            folder,
            expected: None,
            rehearsal: None,
        };
        match expectation::of(run) {
            Ok(expected) => export.expected = Some(expected),
            Err(doubt) => export.folder.doubt(doubt),
        }
        // A result that is already in doubt will not be compared, so it needs no rehearsal.
        if let Some(exported) = to_rehearse
            && export.folder.doubts.is_empty()
        {
            match Run::start(&exported) {
                Ok(rehearsal) => export.rehearsal = Some(rehearsal),
                Err(_) => export.folder.doubt(Incomparability::Staged),
            }
        }
        Ok(export)
    }

    /// Advances the rehearsal while `may_go_on` allows. Returns true once there is no more to do.
    pub fn work(&mut self, may_go_on: impl FnMut() -> bool) -> bool {
        match &mut self.rehearsal {
            Some(rehearsal) => rehearsal.advance_to(Time::NEVER, may_go_on),
            None => true,
        }
    }

    pub fn finish(mut self) -> Folder {
        self.compare_with_rehearsal();
        let Export {
            target,
            folder,
            expected,
            ..
        } = self;
        let left_out = Omission::sentences(&folder.omissions);
        let doubts: Vec<&str> = folder.doubts.iter().map(|doubt| doubt.sentence()).collect();
        let mut manifest = folder.manifest;
        manifest["engine"] = target.name.to_lowercase().into();
        manifest["requirement"] = target.requirement.into();
        manifest["tables"] = folder.tables.into();
        manifest["left_out"] = json!(left_out);
        manifest["doubts"] = json!(doubts);

        let mut files: Vec<(String, String)> = Vec::new();
        let mut add = |path: &str, text: String| files.push((path.to_owned(), text));
        add("README.txt", target.readme(&left_out, &doubts));
        add("requirements.txt", format!("{}\n", target.requirement));
        add("query.sql", folder.script.finish());
        add("manifest.json", format!("{manifest:#}\n"));
        add(
            "expected.json",
            format!("{}\n", expected.unwrap_or(Json::Null)),
        );
        for (path, text) in target.python_files() {
            add(path, text.to_owned());
        }
        files.extend(folder.data);
        Folder {
            files,
            left_out,
            doubts,
        }
    }

    /// Notes a doubt if the rehearsal ended with other rows than the scenario's own run did.
    fn compare_with_rehearsal(&mut self) {
        if let Some(rehearsal) = &self.rehearsal
            && let Some(expected) = &mut self.expected
            && !expectation::is_met(expected, rehearsal)
        {
            expected["unstaged_rows"] = match rehearsal.failure {
                None => expectation::rows(rehearsal),
                Some(_) => Json::Null,
            };
            self.folder.doubt(Incomparability::Staged);
        }
    }
}

impl Folder {
    /// Packs the files into a ZIP archive, inside a folder of this name.
    pub fn zipped(&self, name: &str) -> Result<Vec<u8>> {
        zip::archive(name, &self.files)
    }
}

/// Finds the first statement of a kind that only Weir has.
fn first_own_statement(statements: &[Statement]) -> Option<Span> {
    statements
        .iter()
        .find_map(|statement| match statement.kind {
            StatementKind::Pipeline(_) | StatementKind::CreateAggregate(_) => Some(statement.span),
            _ => None,
        })
}

/// Finds the first call of a sketch function, which only Weir has.
fn first_sketch(sql: &str, engine: Engine) -> Option<Span> {
    tokens(sql, engine).windows(2).find_map(|pair| {
        let name = pair[0].span.of(sql);
        let is_call = pair[1].span.of(sql) == "(";
        let is_sketch = Sketch::FUNCTIONS
            .iter()
            .any(|sketch| sketch.eq_ignore_ascii_case(name));
        (is_call && is_sketch).then_some(pair[0].span)
    })
}

/// Weir runs only a script's last query, so the real engine must not run the others either.
fn omit_earlier_queries(folder: &mut FolderBuilder, statements: &[Statement]) {
    for earlier in &statements[..statements.len() - 1] {
        if let StatementKind::Query(_) | StatementKind::Explain(..) = earlier.kind {
            folder.script.comment_out(earlier.span);
            let line = folder.script.line_of(earlier.span);
            folder.omit(
                OmissionReason::EarlierQuery,
                format!("the one on line {line}"),
            );
        }
    }
}

fn omit_actions(folder: &mut FolderBuilder, scenario: &Scenario) {
    for action in &scenario.actions {
        let as_written = json!(action);
        let name = as_written["do"].as_str().unwrap_or_default();
        folder.omit(
            OmissionReason::Action,
            format!("{name} at {} ms", action.at_ms()),
        );
    }
}
