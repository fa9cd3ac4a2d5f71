//! Reads the files that a script's tables name.
//!
//! A scenario file may come from a stranger, and `weir link` and `weir export` pass on whatever it
//! has read. So it may read only below its own folder. A script given with `--sql` is the user's
//! own, and may read any path.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use crate::base::error::{Class, Error, Result};
use crate::base::files::is_under;
use crate::run::Run;
use crate::scenario::Scenario;

/// Where a script's tables may find their files.
pub enum FileAccess {
    /// A link and a built-in lesson read nothing.
    Nowhere,
    /// A scenario file reads its own folder and the folders inside it, except for hidden files. The
    /// path has its symbolic links resolved.
    Below(PathBuf),
    /// A script that was given with `--sql` reads any path.
    Anywhere,
}

impl FileAccess {
    pub fn of_scenario_file(file: &Path) -> Result<FileAccess> {
        let folder = Path::new(".").join(file.parent().unwrap_or(Path::new("")));
        folder
            .canonicalize()
            .map(FileAccess::Below)
            .map_err(|error| unreadable(&folder, error))
    }

    /// Reads each file or folder that a table names and the scenario does not hold.
    pub fn add_files_to(&self, scenario: &mut Scenario) -> Result<()> {
        let folder = match self {
            FileAccess::Nowhere => return Ok(()),
            FileAccess::Below(folder) => folder,
            FileAccess::Anywhere => Path::new(""),
        };
        let mut out_of_reach = Vec::new();
        for name in scenario.paths_named() {
            let mut held = scenario.files.keys();
            if held.any(|file| is_under(file, &name)) {
                continue;
            }
            let path = folder.join(&name);
            let files = files_at(&name, &path);
            if !self.allows(&path) || !files.iter().all(|(_, file)| self.allows(file)) {
                out_of_reach.push(name);
                continue;
            }
            for (name, file) in files {
                scenario.files.insert(name, read(&file)?);
            }
        }
        refuse_if_needed(scenario, &out_of_reach)
    }

    fn allows(&self, path: &Path) -> bool {
        let folder = match self {
            FileAccess::Nowhere => return false,
            FileAccess::Anywhere => return true,
            FileAccess::Below(folder) => folder,
        };
        match path.canonicalize() {
            // The folder may be someone's home, where hidden files hold their keys.
            Ok(resolved) => resolved
                .strip_prefix(folder)
                .is_ok_and(|below| !below.iter().any(is_hidden)),
            // A path that leads outside gets the same answer whether or not there is a file at its
            // end.
            Err(_) => {
                path.starts_with(folder)
                    && path.components().all(|part| part != Component::ParentDir)
            }
        }
    }
}

fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

/// Lists the file at `path`, or the files in the folder there, each with its name in the scenario.
fn files_at(name: &str, path: &Path) -> Vec<(String, PathBuf)> {
    if path.is_file() {
        return vec![(name.to_owned(), path.to_owned())];
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path).into_iter().flatten().flatten() {
        let file_name = entry.file_name().to_string_lossy().into_owned();
        // Both engines pass over hidden files and markers such as _SUCCESS.
        if entry.path().is_file() && !file_name.starts_with(['.', '_']) {
            let folder = name.trim_end_matches('/');
            files.push((format!("{folder}/{file_name}"), entry.path()));
        }
    }
    files
}

/// Fails if the query needs a path that is out of reach. A sink has a path too, which is never read
/// and so may be anywhere. Only planning can tell the two apart.
fn refuse_if_needed(scenario: &Scenario, out_of_reach: &[String]) -> Result<()> {
    if out_of_reach.is_empty() {
        return Ok(());
    }
    let missing = match Run::start(scenario) {
        Err(error) if error.class == Class::PathNotFound => error,
        _ => return Ok(()),
    };
    let is_blamed = |name: &&String| missing.message.contains(&format!("`{name}`"));
    let Some(name) = out_of_reach.iter().find(is_blamed) else {
        return Ok(());
    };
    Err(missing.with_message(format!(
        "`{name}` is hidden or outside the folder of the scenario file, and a scenario reads only \
         below its own folder. Move the data there, or pass it with --table."
    )))
}

pub fn unreadable(path: &Path, error: io::Error) -> Error {
    Class::PathNotFound.error(format!("{} cannot be read: {error}.", path.display()))
}

pub fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).map_err(|error| match error.kind() {
        ErrorKind::InvalidData => Class::WeirInvalidData.error(format!(
            "{} is not UTF-8 text. Save it as UTF-8.",
            path.display()
        )),
        _ => unreadable(path, error),
    })
}
