//! Runs the scripts in `testscripts/` on an LSM tree whose keys are words and whose values are
//! numbers.
//!
//! | Command | What it does |
//! |---|---|
//! | `tree memtable=N [merge_files=N] [merge_ms=N]` | Starts a tree. Without `merge_files` it never compacts. |
//! | `put KEY=VALUE ...` | Writes values |
//! | `add KEY=AMOUNT ...` | Writes merge operands |
//! | `delete KEY ...` | Writes tombstones |
//! | `get KEY ...` | Prints the path of a read of each key, and its answer |
//! | `flush` | Flushes the memtable, as a checkpoint does |
//! | `tick ms=N` | Moves the clock on, and lets compaction get on |
//! | `show` | Prints the memtable, and then the files from the newest to the oldest |
//!
//! Flushes and compactions are printed as they happen. Run with `UPDATE_GOLDENFILES=1` to rewrite
//! the output under each `---`, and then review it.

use std::error::Error;
use std::path::Path;

use goldenscript::Command;

use super::entry::{LsmEntry, LsmItem, LsmKey};
use super::event::LsmEvent;
use super::options::LsmOptions;
use super::tree::LsmTree;
use crate::data::{Row, Value};
use crate::flink::state::{EntryKey, Key, KeyGroup, KeyNamespace, StateId};
use crate::flink::time::EventTime;

test_each_file::test_each_path! { in "src/flink/state/lsm/testscripts" as scripts => run_script }

fn run_script(path: &Path) {
    goldenscript::run(
        &mut LsmScript {
            tree: None,
            now: EventTime(0),
        },
        path,
    )
    .expect("the script runs");
}

struct LsmScript {
    tree: Option<LsmTree>,
    now: EventTime,
}

impl goldenscript::Runner for LsmScript {
    fn run(&mut self, command: &Command) -> Result<String, Box<dyn Error>> {
        if command.name == "tree" {
            self.tree = Some(LsmTree::open(parse_options(command)?, Vec::new()));
            return Ok(String::new());
        }
        let tree = self.tree.as_mut().ok_or("a script starts with `tree`")?;
        let mut lines = Vec::new();
        match command.name.as_str() {
            "put" | "add" | "delete" => write(tree, command)?,
            "get" => lines.extend(command.args.iter().map(|word| show_read(tree, &word.value))),
            "flush" => tree.flush(),
            "tick" => {
                let ms = command
                    .consume_args()
                    .lookup_parse("ms")?
                    .ok_or("expected ms=N")?;
                self.now = self.now.plus(ms);
                tree.compact(self.now);
            }
            "show" => lines = show_tree(tree),
            other => return Err(format!("unknown command {other}").into()),
        }
        lines.extend(tree.take_events().into_iter().map(show_event));
        Ok(lines.join("\n"))
    }
}

fn parse_options(command: &Command) -> Result<LsmOptions, Box<dyn Error>> {
    let mut arguments = command.consume_args();
    let options = LsmOptions {
        memtable_entries: arguments
            .lookup_parse("memtable")?
            .ok_or("expected memtable=N")?,
        compaction_files: arguments.lookup_parse("merge_files")?,
        compaction_ms: arguments.lookup_parse("merge_ms")?.unwrap_or(0),
    };
    arguments.reject_rest()?;
    Ok(options)
}

fn write(tree: &mut LsmTree, command: &Command) -> Result<(), Box<dyn Error>> {
    for argument in &command.args {
        let entry = match command.name.as_str() {
            "put" => LsmEntry::Put(vec![Value::Int(argument.parse()?)]),
            "add" => LsmEntry::Merge(argument.parse()?),
            _ => LsmEntry::Delete,
        };
        tree.write(key_of(argument.name()), entry);
    }
    Ok(())
}

fn key_of(word: &str) -> LsmKey {
    let key = Key::new(KeyGroup(0), [Value::Text(word.into())]);
    LsmKey {
        namespace: KeyNamespace::new(key, None),
        entry: EntryKey::new(StateId::Operator(0), Row::new()),
    }
}

/// In the order of [`LsmTree::runs`].
fn run_names(tree: &LsmTree) -> impl Iterator<Item = String> {
    let files = tree
        .files()
        .iter()
        .rev()
        .map(|file| format!("file {}", file.name()));
    std::iter::once("memtable".into()).chain(files)
}

fn show_read(tree: &LsmTree, word: &str) -> String {
    let key = key_of(word);
    let mut steps = Vec::new();
    for (name, found) in run_names(tree).zip(tree.read_path(&key)) {
        steps.push(format!(
            "{name} has {}",
            found.map_or("nothing".into(), show_entry)
        ));
    }
    let answer = tree
        .get(&key)
        .map_or("absent".into(), |row| row[0].cell().int().to_string());
    format!("{word} is {answer}: {}", steps.join(", "))
}

fn show_tree(tree: &LsmTree) -> Vec<String> {
    let mut lines = Vec::new();
    for (place, (mut name, run)) in run_names(tree).zip(tree.runs()).enumerate() {
        if place > 0 {
            let position = tree.files().len() - place;
            let status = if tree.is_compacting(position) {
                ", being merged"
            } else {
                ""
            };
            name += &format!(" (tier {}{status})", tree.files()[position].tier());
        }
        let items: Vec<String> = run.iter().map(show_item).collect();
        lines.push(format!("{name}: [{}]", items.join(", ")));
    }
    lines
}

fn show_item(LsmItem { key, entry }: &LsmItem) -> String {
    let word = key.namespace.key().values()[0].cell().text();
    format!("{word} {}", show_entry(entry))
}

fn show_entry(entry: &LsmEntry) -> String {
    match entry {
        LsmEntry::Put(row) => row[0].cell().int().to_string(),
        LsmEntry::Delete => "tombstone".into(),
        LsmEntry::Merge(amount) => format!("{amount:+}"),
    }
}

fn show_event(event: LsmEvent) -> String {
    match event {
        LsmEvent::Flushed {
            file,
            is_full: true,
            ..
        } => format!("flushed file {file}, because the memtable was full"),
        LsmEvent::Flushed {
            file,
            is_full: false,
            ..
        } => format!("flushed file {file} early, on request"),
        LsmEvent::Compacted {
            file,
            files,
            before,
            after,
        } => {
            format!(
                "merged {files} files into file {file}, which keeps {after} of their {before} \
                 entries"
            )
        }
    }
}
