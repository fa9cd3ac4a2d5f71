//! Runs the scripts in `testscripts/`. There is one for each rule, which shows the rule at work on
//! real queries. The commands are:
//!
//! - `rule NAME` chooses the rule to watch.
//! - `engine spark` or `engine flink` chooses the dialect, which is Spark's at first, and forgets
//!   the statements so far.
//! - `> CREATE ...`, `> SET ...` and `> ANALYZE ...` are kept, and stand before each later query.
//! - `> QUERY` optimizes a query, with all rules. For each pass of the watched rule, it prints the
//!   plan before, the rule's reasons and the plan after. The rule must change the plan.
//! - `[declines] > QUERY` is a query that the rule must leave alone. It prints any reason that the
//!   rule gave, and the plan that the other rules ended with.
//! - `! > QUERY` is a query that must be refused.
//!
//! To write the output anew, run the tests with `UPDATE_GOLDENFILES=1`, and then read the diff.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::rc::Rc;

use goldenscript::{Command, Runner};
use test_each_file::test_each_path;

use super::{Pass, all_rules};
use crate::base::files::Files;
use crate::base::settings::Engine;
use crate::engine::optimizer_notes;
use crate::plan::{Plan, Script, compile};

type ScriptResult<T> = Result<T, Box<dyn Error>>;

test_each_path! { in "src/plan/optimizer/testscripts" as scripts => run_script }

fn run_script(path: &Path) {
    goldenscript::run(&mut RuleRunner::new(), path).expect("the script runs");
}

#[test]
fn every_rule_has_a_script_in_which_it_fires_and_declines() {
    let scripts = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/plan/optimizer/testscripts");
    for rule in all_rules() {
        let name = rule.name();
        let path = scripts.join(snake_case(name));
        let Ok(script) = std::fs::read_to_string(&path) else {
            panic!("{name} needs a script at {}", path.display());
        };
        let mut runner = RuleRunner::new();
        goldenscript::generate(&mut runner, &script).expect("the script runs");
        assert!(
            runner.fired.contains(&name.to_owned()),
            "{name} never fires in its script"
        );
        assert!(
            runner.declined.contains(&name.to_owned()),
            "{name} never declines in its script"
        );
    }
}

fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase());
    }
    snake
}

struct RuleRunner {
    rule: String,
    engine: Engine,
    /// The statements that stand before each query.
    setup: String,
    /// The watched rule of each query that it changed.
    fired: Vec<String>,
    /// The watched rule of each query that it left alone.
    declined: Vec<String>,
}

impl Runner for RuleRunner {
    fn run(&mut self, command: &Command) -> ScriptResult<String> {
        let first_word = command.name.split(' ').next().unwrap_or_default();
        match first_word {
            "rule" => self.watch(only_argument(command)?)?,
            "engine" => {
                self.engine = match only_argument(command)? {
                    "spark" => Engine::Spark,
                    "flink" => Engine::Flink,
                    other => return Err(format!("there is no engine {other}").into()),
                };
                self.setup.clear();
            }
            "CREATE" | "SET" | "ANALYZE" => writeln!(self.setup, "{};", command.name)?,
            _ if command.tags.contains("declines") => return self.show_declining(&command.name),
            _ => return self.show_firing(&command.name),
        }
        Ok(String::new())
    }
}

fn only_argument(command: &Command) -> ScriptResult<&str> {
    let mut arguments = command.consume_args();
    let argument = arguments.next_pos().ok_or("an argument is missing")?;
    arguments.reject_rest()?;
    Ok(&argument.value)
}

impl RuleRunner {
    fn new() -> RuleRunner {
        RuleRunner {
            rule: String::new(),
            engine: Engine::Spark,
            setup: String::new(),
            fired: Vec::new(),
            declined: Vec::new(),
        }
    }

    fn watch(&mut self, name: &str) -> ScriptResult<()> {
        if !all_rules().any(|rule| rule.name() == name) {
            return Err(format!("there is no rule {name}").into());
        }
        self.rule = name.to_owned();
        Ok(())
    }

    fn plan(&self, query: &str) -> ScriptResult<Script> {
        let sql = format!("{}{query}", self.setup);
        let no_jobs = |_| panic!("these scripts only plan, so they cannot fill a table");
        let script = compile(self.engine, &sql, &BTreeMap::new(), &Files::new(), no_jobs);
        Ok(script.map_err(|error| error.message.to_string())?)
    }

    fn passes<'s>(&self, script: &'s Script) -> Vec<&'s Pass> {
        script
            .passes
            .iter()
            .filter(|pass| pass.rule == self.rule)
            .collect()
    }

    fn show_firing(&mut self, query: &str) -> ScriptResult<String> {
        let script = self.plan(query)?;
        let passes = self.passes(&script);
        assert!(
            passes.iter().any(|pass| pass.is_applied()),
            "{} ignores {query}",
            self.rule
        );
        self.fired.push(self.rule.clone());

        let mut output = String::new();
        let mut last_shown: Option<&Rc<Plan>> = None;
        for pass in passes {
            if !last_shown.is_some_and(|shown| Rc::ptr_eq(shown, &pass.before)) {
                let heading = match last_shown {
                    _ if pass.in_subquery => "In a subquery:",
                    None => "Before:",
                    Some(_) => "Later, after other rules:",
                };
                writeln!(output, "{heading}")?;
                write_plan(&mut output, &script, &pass.before)?;
            }
            writeln!(output, "After {}:", self.rule)?;
            write_reasons(&mut output, &script, pass)?;
            write_plan(&mut output, &script, &pass.after)?;
            last_shown = Some(&pass.after);
        }
        Ok(output)
    }

    fn show_declining(&mut self, query: &str) -> ScriptResult<String> {
        let script = self.plan(query)?;
        let passes = self.passes(&script);
        assert!(
            !passes.iter().any(|pass| pass.is_applied()),
            "{} changes {query}",
            self.rule
        );
        self.declined.push(self.rule.clone());

        let mut output = format!("{} declines. The optimized plan:\n", self.rule);
        for pass in passes {
            write_reasons(&mut output, &script, pass)?;
        }
        write_plan(&mut output, &script, &script.optimized)?;
        Ok(output)
    }
}

fn write_reasons(output: &mut String, script: &Script, pass: &Pass) -> std::fmt::Result {
    for note in optimizer_notes::of_pass(pass, script) {
        writeln!(output, "  * {} {}", note.title, note.why)?;
    }
    Ok(())
}

fn write_plan(output: &mut String, script: &Script, plan: &Plan) -> std::fmt::Result {
    for line in script.outline(plan).to_string().lines() {
        writeln!(output, "    {line}")?;
    }
    Ok(())
}
