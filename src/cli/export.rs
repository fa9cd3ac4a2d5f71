//! `weir export`.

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

pub fn export(
    scenario: &Scenario,
    ExportOptions {
        out,
        force,
        no_result,
    }: &ExportOptions,
) -> Result<String> {
    if !force && !entries(out)?.is_empty() {
        return Err(refusal(format!(
            "{} is not empty. Name another folder, or add --force.",
            out.display()
        )));
    }
    let run = if *no_result {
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
        let written =
            fs::create_dir_all(path.parent().unwrap_or(out)).and_then(|()| fs::write(&path, text));
        written.map_err(|error| unwritable(&path, error))?;
    }
    if let Some(failure) = &run.failure {
        terminal::warn(&format!("the query fails in Weir: {failure}"));
    }
    Ok(summary(&folder, out))
}

fn refusal(message: String) -> Error {
    Class::WeirCannotWrite.error(message)
}

fn unwritable(path: &Path, error: io::Error) -> Error {
    refusal(format!("{} cannot be written: {error}.", path.display()))
}

/// None for a folder that does not exist yet.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    match fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
    {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        listed => listed.map_err(|error| unwritable(folder, error)),
    }
}

/// A table reads every file in its folder, so one from an earlier export would add rows.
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
        if let Some(stray) = entries(table)?
            .into_iter()
            .find(|file| !data.contains(file))
        {
            return Err(refusal(format!(
                "{} would be read as part of a table. Remove it first.",
                stray.display()
            )));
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
    folder
        .left_out
        .iter()
        .for_each(|sentence| text += &format!("\n- {sentence}"));
    text += if folder.doubts.is_empty() {
        ""
    } else {
        "\nThe rows cannot be compared with Weir's:"
    };
    folder
        .doubts
        .iter()
        .for_each(|sentence| text += &format!("\n- {sentence}"));
    text
}
