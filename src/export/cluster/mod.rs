//! A scenario as a folder that runs on real Spark or Flink. `docs/clusters.md` is its manual.
//!
//! The Python in `python/` is the same for every scenario. A scenario's own words reach it only as
//! data: the script, the tables' files and two JSON files. A real engine can also do what Weir only
//! pretends to, such as write to a path, so every path, connector and setting of the script is
//! either kept inside the folder or left out by name.

mod draft;
mod durations;
mod expectation;
mod flink;
mod omission;
mod rewrite;
mod settings;
mod spark;
mod stand_in;
mod timing;
mod zip;

use draft::FolderParts;
use expectation::Incomparability;
use omission::{Omission, OmissionReason};
use serde_json::{Value as Json, json};

use crate::base::error::{Class, Result};
use crate::expr::aggregate::Sketch;
use crate::run::{Run, World};
use crate::scenario::Scenario;
use crate::sim::Time;
use crate::sql::ast::StatementKind;
use crate::sql::lexer::tokens;
use crate::sql::parse;

const RUNNER: [(&str, &str); 5] = [
    ("run.py", include_str!("python/run.py")),
    ("runner/check.py", include_str!("python/runner/check.py")),
    ("runner/job.py", include_str!("python/runner/job.py")),
    ("runner/script.py", include_str!("python/runner/script.py")),
    (
        "runner/terminal.py",
        include_str!("python/runner/terminal.py"),
    ),
];
const SPARK_RUNNER: (&str, &str) = ("runner/spark.py", include_str!("python/runner/spark.py"));
const FLINK_RUNNER: (&str, &str) = ("runner/flink.py", include_str!("python/runner/flink.py"));

/// The real engine that a folder is for.
struct Target {
    name: &'static str,
    /// The Python package, of the version that Weir follows.
    requirement: &'static str,
    submit: &'static str,
    runner: (&'static str, &'static str),
}

const SPARK: Target = Target {
    name: "Spark",
    requirement: "pyspark==4.3.0",
    submit: "spark-submit run.py",
    runner: SPARK_RUNNER,
};
const FLINK: Target = Target {
    name: "Flink",
    requirement: "apache-flink==2.3.0",
    submit: "flink run -py run.py",
    runner: FLINK_RUNNER,
};

/// An export that is under way. [`Export::work`] takes it to its end.
pub struct Export {
    target: &'static Target,
    draft: FolderParts,
    sql: String,
    /// Weir's result, if it has one.
    expected: Option<Json>,
    /// Weir's run of the script as it is exported, which shows whether the result depends on what
    /// was left out.
    rehearsal: Option<Run>,
}

pub struct Folder {
    /// Each has a path that stays inside the folder, with `/` between its parts.
    pub files: Vec<(String, String)>,
    /// A sentence for each kind of thing that was left out, which names them all.
    pub left_out: Vec<String>,
    /// Why the real rows cannot be compared with Weir's. Empty if they can.
    pub doubts: Vec<&'static str>,
}

impl Export {
    /// `run` is the scenario's. Unless it has ended well, the folder gets no result to check
    /// against.
    pub fn new(scenario: &Scenario, run: &Run) -> Result<Export> {
        let Some(script) = run.script() else {
            let message = "Processes exist only in the simulator: they have no SQL for Spark or \
                           Flink to run.";
            return Err(Class::WeirUnsupported.error(message));
        };
        let statements = parse(&scenario.sql, script.settings.engine())?;
        let is_weirs_own = |kind: &StatementKind| {
            matches!(
                kind,
                StatementKind::Pipeline(_) | StatementKind::CreateAggregate(_)
            )
        };
        let words = tokens(&scenario.sql, script.settings.engine());
        let calls = words
            .windows(2)
            .filter(|pair| pair[1].span.of(&scenario.sql) == "(")
            .map(|pair| pair[0].span);
        let sketches = calls.filter(|name| {
            Sketch::FUNCTIONS
                .iter()
                .any(|own| own.eq_ignore_ascii_case(name.of(&scenario.sql)))
        });
        if let Some(span) = statements
            .iter()
            .filter(|it| is_weirs_own(&it.kind))
            .map(|it| it.span)
            .chain(sketches)
            .next()
        {
            let message = "Pipelines, MERGE INTO, CREATE AGGREGATE and sketches are Weir's own, \
                           so no real engine can run this script.";
            return Err(Class::WeirUnsupported
                .at(span, message)
                .located_in(&scenario.sql));
        }
        let mut draft = FolderParts::new(scenario, script.settings.engine());
        settings::translate(&mut draft, scenario, &statements, &script.settings);
        for earlier in &statements[..statements.len() - 1] {
            if let StatementKind::Query(_) | StatementKind::Explain(..) = earlier.kind {
                draft.script.comment_out(earlier.span);
                draft.omit(
                    OmissionReason::EarlierQuery,
                    format!("the one on line {}", draft.script.line_of(earlier.span)),
                );
            }
        }
        for action in &scenario.actions {
            let name = json!(action)["do"].as_str().unwrap_or_default().to_owned();
            draft.omit(
                OmissionReason::Action,
                format!("{name} at {} ms", action.at_ms()),
            );
        }
        let (target, rehearsal) = match &run.world {
            World::Stream(job) => flink::translate(&mut draft, scenario, &statements, job)
                .map(|it| (&FLINK, Some(it))),
            _ => {
                spark::translate(&mut draft, scenario, &statements, script).map(|()| (&SPARK, None))
            }
        }
        .map_err(|error| error.located_in(&scenario.sql))?;
        draft.omit_unread_files(scenario);

        let expected = expectation::of(run)
            .map_err(|doubt| draft.doubt(doubt))
            .ok();
        let rehearsal = rehearsal.filter(|_| draft.doubts.is_empty());
        let rehearsal = rehearsal.and_then(|it| {
            Run::start(&it)
                .map_err(|_| draft.doubt(Incomparability::Staged))
                .ok()
        });
        Ok(Export {
            target,
            sql: draft.script.finish(),
            draft,
            expected,
            rehearsal,
        })
    }

    /// Works while `may_go_on` allows. True once there is no more to do.
    pub fn work(&mut self, may_go_on: impl FnMut() -> bool) -> bool {
        self.rehearsal
            .as_mut()
            .is_none_or(|run| run.advance_to(Time::NEVER, may_go_on))
    }

    pub fn finish(self) -> Folder {
        let Export {
            target,
            mut draft,
            sql,
            mut expected,
            rehearsal,
        } = self;
        if let Some((run, expected)) = rehearsal.zip(expected.as_mut())
            && !expectation::is_met(expected, &run)
        {
            expected["unstaged_rows"] = run
                .failure
                .is_none()
                .then(|| expectation::rows(&run))
                .into();
            draft.doubt(Incomparability::Staged);
        }
        let left_out = Omission::sentences(&draft.omissions);
        let doubts: Vec<&str> = draft.doubts.iter().map(|doubt| doubt.sentence()).collect();
        let mut manifest = draft.manifest;
        manifest["engine"] = target.name.to_lowercase().into();
        manifest["requirement"] = target.requirement.into();
        manifest["tables"] = draft.tables.into();
        manifest["left_out"] = json!(left_out);
        manifest["doubts"] = json!(doubts);

        let mut files: Vec<(String, String)> = Vec::new();
        let mut add = |path: &str, text: String| files.push((path.to_owned(), text));
        add("README.txt", readme(target, &left_out, &doubts));
        add("requirements.txt", format!("{}\n", target.requirement));
        add("query.sql", sql);
        add("manifest.json", format!("{manifest:#}\n"));
        add(
            "expected.json",
            format!("{}\n", expected.unwrap_or_default()),
        );
        for (path, text) in RUNNER.iter().chain([&target.runner]) {
            add(path, (*text).to_owned());
        }
        files.append(&mut draft.data);
        Folder {
            files,
            left_out,
            doubts,
        }
    }
}

impl Folder {
    /// A ZIP archive, with all the files in a folder of this name.
    pub fn zipped(&self, name: &str) -> Result<Vec<u8>> {
        zip::archive(name, &self.files)
    }
}

fn readme(target: &Target, left_out: &[String], doubts: &[&str]) -> String {
    let mut text = include_str!("README.txt")
        .replace("{engine}", target.name)
        .replace("{submit}", target.submit);
    text += if left_out.is_empty() {
        "\nNothing was left out.\n"
    } else {
        "\nLeft out:\n"
    };
    left_out
        .iter()
        .for_each(|sentence| text += &format!("- {sentence}\n"));
    text += if doubts.is_empty() {
        ""
    } else {
        "\nThe rows cannot be compared with Weir's:\n"
    };
    doubts
        .iter()
        .for_each(|sentence| text += &format!("- {sentence}\n"));
    text
}
