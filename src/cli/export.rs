//! `weir export`, which writes the folder that `export::cluster` builds. Every check comes before
//! the first write, so a refusal leaves the disk as it was.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use clap::Args;

use super::{progress, terminal};
use crate::base::error::{Class, Error, Result};
use crate::base::units::counted;
use crate::export::cluster::{Export, Folder};
use crate::run::Run;
use crate::scenario::Scenario;

#[derive(Args)]
pub struct ExportOptions {
    /// The folder to write. It has to be new or empty.
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Writes into a folder that is not empty, over any files of the same names.
    #[arg(long)]
    force: bool,
    /// Does not run the query in Weir first, so `run.py --check` has nothing to compare with.
    #[arg(long)]
    no_result: bool,
}

/// Writes the folder, and returns a summary to print.
pub fn export(scenario: &Scenario, options: &ExportOptions) -> Result<String> {
    let out = &options.out;
    if !options.force && !entries(out)?.is_empty() {
        let out = out.display();
        return Err(refusal(format!(
            "{out} is not empty. Name another folder, or add --force."
        )));
    }
    let run = if options.no_result {
        Run::start(scenario)?
    } else {
        progress::run_to_end(scenario)?
    };
    let mut export = Export::new(scenario, &run)?;
    export.work(|| true);
    let folder = export.finish();
    check_no_stray_data(&folder, out)?;
    for (path, text) in &folder.files {
        let path = out.join(path);
        write_file(&path, text).map_err(|error| unwritable(&path, error))?;
    }
    if let Some(failure) = &run.failure {
        terminal::warn(&format!("the query fails in Weir: {failure}"));
    }
    Ok(summary(&folder, out))
}

fn write_file(path: &Path, text: &str) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    fs::write(path, text)
}

fn refusal(message: String) -> Error {
    Class::WeirCannotWrite.error(message)
}

fn unwritable(path: &Path, error: io::Error) -> Error {
    refusal(format!("{} cannot be written: {error}.", path.display()))
}

/// Lists a folder. One that does not exist yet is empty.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed =
        fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    match listed {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        listed => listed.map_err(|error| unwritable(folder, error)),
    }
}

/// Refuses to export beside a table's old files. A table reads every file in its folder, so one
/// that is left from an earlier export would add rows.
fn check_no_stray_data(folder: &Folder, out: &Path) -> Result<()> {
    let data: Vec<PathBuf> = folder
        .files
        .iter()
        .filter(|(path, _)| path.starts_with("data/"))
        .map(|(path, _)| out.join(path))
        .collect();
    let mut tables: Vec<&Path> = data.iter().filter_map(|file| file.parent()).collect();
    tables.dedup();
    for table in tables {
        for file in entries(table)? {
            if !data.contains(&file) {
                let stray = file.display();
                return Err(refusal(format!(
                    "{stray} would be read as part of a table. Remove it first."
                )));
            }
        }
    }
    Ok(())
}

fn summary(folder: &Folder, out: &Path) -> String {
    let files = counted(folder.files.len() as u64, "file");
    let mut text = format!(
        "Wrote {files} to {}. Its README.txt says how to run them.",
        out.display()
    );
    text += if folder.left_out.is_empty() {
        "\nNothing was left out."
    } else {
        "\nLeft out:"
    };
    for sentence in &folder.left_out {
        text += &format!("\n- {sentence}");
    }
    if !folder.doubts.is_empty() {
        text += "\nThe rows cannot be compared with Weir's:";
    }
    for sentence in &folder.doubts {
        text += &format!("\n- {sentence}");
    }
    text
}
