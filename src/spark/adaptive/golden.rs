//! Runs the scripts in `testscripts/`. Each tells the story of one adaptive rule on a small query.
//!
//! | Command | What it does |
//! |---|---|
//! | `> SET ...`, `> CREATE ...` | Adds a statement to those that run before each later query |
//! | `show RULE...` | Names the rules whose decisions are printed, as a report names them |
//! | `> SELECT ...` | Runs a query, and prints its stages and those decisions, with the reasons |
//! | `plans` | Prints the query's initial plan and its final plan |
//! | `considered` | Prints why each algorithm won or lost, for the final plan's topmost join |
//! | `partitions STAGE` | Prints the reported size of each partition that the stage wrote |
//! | `tasks` | Prints what each task of the result stage read |
//!
//! Two rule names in a report are not classes of Spark. `AdaptiveJoinSelection` is a later round of
//! `JoinSelection`, and `OptimizeSkewedPartitions` stands for both of the skew rules.
//!
//! A statement goes on after a line that ends in `\`. To write the output under each `---` afresh,
//! run the tests with `UPDATE_GOLDENFILES=1`, and then read the difference.

use std::error::Error;
use std::path::Path;
use std::rc::Rc;

use goldenscript::{Command, Runner};
use test_each_file::test_each_path;

use crate::base::error::comma_list;
use crate::protocol::{Moment, Note};
use crate::spark::execution::Execution;
use crate::spark::physical::{PhysicalOp, PhysicalPlan, ShufflePartitionSpec};
use crate::spark::view::{event_notes, facts};

test_each_path! { in "src/spark/adaptive/testscripts" as scripts => run_script }

fn run_script(path: &Path) {
    goldenscript::run(&mut AdaptiveRunner::default(), path).expect("the script runs");
}

type ScriptOutput = Result<String, Box<dyn Error>>;

/// A note whose title and reason together are longer than this is wrapped.
const LINE_WIDTH: usize = 100;

#[derive(Default)]
struct AdaptiveRunner {
    /// The statements that run before each query.
    setup: String,
    shown_rules: Vec<String>,
    /// The latest query, which has run to its end.
    execution: Option<Execution>,
}

impl Runner for AdaptiveRunner {
    fn run(&mut self, command: &Command) -> ScriptOutput {
        let mut arguments = command.consume_args();
        let first_word = command.name.split_whitespace().next().unwrap_or_default();
        let printed = match first_word {
            "SET" | "CREATE" => {
                self.setup += &format!("{};\n", command.name);
                String::new()
            }
            "SELECT" => {
                let sql = format!("{}{}", self.setup, command.name);
                let execution = Execution::run_to_end(&sql).map_err(|error| error.to_string())?;
                story(self.execution.insert(execution), &self.shown_rules)
            }
            "show" => {
                let rules = arguments.rest_pos().into_iter();
                self.shown_rules = rules.map(|rule| rule.value.clone()).collect();
                String::new()
            }
            "plans" => plans(self.latest()?),
            "considered" => considered(self.latest()?)?,
            "partitions" => {
                let stage = arguments.next_pos().ok_or("`partitions` needs a stage")?;
                partitions(self.latest()?, stage.parse()?)?
            }
            "tasks" => tasks(self.latest()?),
            unknown => return Err(format!("unknown command `{unknown}`").into()),
        };
        arguments.reject_rest()?;
        Ok(printed)
    }
}

impl AdaptiveRunner {
    fn latest(&self) -> Result<&Execution, &'static str> {
        self.execution.as_ref().ok_or("no query has run yet")
    }
}

/// The notes that the page's log would show, without the decisions of rules that are not shown.
fn story(execution: &Execution, shown_rules: &[String]) -> String {
    let mut text = String::new();
    for timed in execution.trace.iter() {
        let Note {
            title,
            why,
            rule,
            moment,
            ..
        } = event_notes::note(&timed.event, execution.script.dialect);
        match rule {
            Some((rule, _)) if shown_rules.iter().any(|shown| shown == rule) => {
                text += &wrapped(&format!("[{rule}] {title} {why}"))
            }
            None if moment != Some(Moment::FinalPlan) => {
                text += &wrapped(&format!("{title} {why}"))
            }
            _ => {}
        }
    }
    text
}

/// `text` as whole lines, of which all but the first are indented.
fn wrapped(text: &str) -> String {
    let mut lines = Vec::new();
    let mut line = String::new();
    for word in text.split(' ') {
        if line.len() + word.len() > LINE_WIDTH {
            lines.push(line);
            line = "    ".into();
        }
        line += word;
        line += " ";
    }
    lines.push(line);
    lines
        .iter()
        .map(|line| format!("{}\n", line.trim_end()))
        .collect()
}

fn plans(execution: &Execution) -> String {
    let before = print_plan(&execution.initial_plan);
    let after = print_plan(execution.current_plan());
    format!("Initial plan:\n{before}Final plan:\n{after}")
}

fn print_plan(plan: &Rc<PhysicalPlan>) -> String {
    let mut text = String::new();
    for (depth, node) in plan.shown_nodes() {
        let indent = "  ".repeat(depth as usize + 1);
        text += &match &node.op {
            PhysicalOp::Stage { id, .. } => format!("{indent}{} {id}\n", node.label()),
            PhysicalOp::Scan(scan) => format!("{indent}{} ({})\n", node.label(), scan.name),
            _ => format!("{indent}{}\n", node.label()),
        };
    }
    text
}

fn considered(execution: &Execution) -> ScriptOutput {
    let join = facts::of_join(execution, None).ok_or("the plan has no join")?;
    let line = |note: &Note| wrapped(&format!("{}: {}", note.title, note.why));
    Ok(join.considered.iter().map(line).collect())
}

fn partitions(execution: &Execution, stage: usize) -> ScriptOutput {
    let sizes = execution
        .stages
        .get(stage)
        .ok_or("no such stage")?
        .partition_sizes();
    let sizes = comma_list(sizes.iter().map(ToString::to_string));
    Ok(wrapped(&format!("Stage {stage} wrote: {sizes}")))
}

/// One line for each task, with its read of each shuffle that an adaptive rule has regrouped.
fn tasks(execution: &Execution) -> String {
    let mut reads_by_task: Vec<Vec<String>> = Vec::new();
    for node in execution.plan.nodes() {
        let PhysicalOp::ShuffleRead(reads) = &node.op else {
            continue;
        };
        let stage = node.input().stage_id().expect("a read sits on a stage");
        reads_by_task.resize(reads_by_task.len().max(reads.len()), Vec::new());
        for (task_reads, read) in reads_by_task.iter_mut().zip(reads) {
            task_reads.push(format!("stage {stage} {}", print_read(read)));
        }
    }
    if reads_by_task.is_empty() {
        let tasks = execution.plan.partitions();
        return format!("Each of {tasks} tasks reads one whole partition.\n");
    }
    let mut text = String::new();
    for (task, reads) in reads_by_task.iter().enumerate() {
        text += &format!("Task {task} reads {}\n", reads.join(", and "));
    }
    text
}

fn print_read(read: &ShufflePartitionSpec) -> String {
    match read {
        ShufflePartitionSpec::Coalesced { reducers } if reducers.len() == 1 => {
            format!("partition {}", reducers.start)
        }
        ShufflePartitionSpec::Coalesced { reducers } => format!("partitions {reducers:?}"),
        ShufflePartitionSpec::Skew { reducer, mappers } => {
            format!("partition {reducer} from mappers {mappers:?}")
        }
        ShufflePartitionSpec::Local { mapper, reducers } => {
            format!("mapper {mapper}, partitions {reducers:?}")
        }
        ShufflePartitionSpec::LocalCoalesced { mappers, .. } => {
            format!("mappers {mappers:?}, all partitions")
        }
    }
}
