//! The parts of a folder, as they are gathered.

use serde_json::{Value as Json, json};

use super::expectation::Incomparability;
use super::omission::{Omission, OmissionReason};
use super::rewrite::ScriptRewrite;
use crate::base::files::Files;
use crate::base::settings::Engine;
use crate::scenario::Scenario;

const NAME_LETTERS_MAX: usize = 40;

pub struct FolderParts {
    pub script: ScriptRewrite,
    /// The fields of `manifest.json` that only one engine has. `runner/job.py` describes them.
    pub manifest: Json,
    pub tables: Vec<Json>,
    /// The files under `data/`.
    pub data: Vec<(String, String)>,
    pub omissions: Vec<Omission>,
    pub doubts: Vec<Incomparability>,
    /// Each `path` of the scenario that has been copied, and where to.
    copies: Vec<(String, String)>,
    read_files: Vec<String>,
    folders: Vec<String>,
}

impl FolderParts {
    pub fn new(scenario: &Scenario, engine: Engine) -> FolderParts {
        let (tables, data, omissions, doubts, copies, read_files, folders) = Default::default();
        let (script, manifest) = (ScriptRewrite::new(&scenario.sql, engine), json!({}));
        FolderParts {
            script,
            manifest,
            tables,
            data,
            omissions,
            doubts,
            copies,
            read_files,
            folders,
        }
    }

    pub fn omit(&mut self, reason: OmissionReason, name: String) {
        let omission = Omission { reason, name };
        if !self.omissions.contains(&omission) {
            self.omissions.push(omission);
        }
    }

    pub fn doubt(&mut self, doubt: Incomparability) {
        if !self.doubts.contains(&doubt) {
            self.doubts.push(doubt);
        }
    }

    /// Tells `run.py` of a table with a path. `declared` are its own options, if its file is in
    /// another format.
    pub fn list_table(&mut self, name: &str, path: &str, declared: Json) {
        self.tables
            .push(json!({ "name": name, "path": path, "declared": declared }));
    }

    /// A new folder under `parent`, named after a table.
    pub fn folder(&mut self, parent: &str, table: &str) -> String {
        let folder = unique(&format!("{parent}/{}", plain(table)), |taken| {
            self.folders.iter().any(|it| it == taken)
        });
        self.folders.push(folder.clone());
        folder
    }

    /// Copies the scenario's files at `path`, and gives their new path. `None` if there are none.
    pub fn copy(
        &mut self,
        table: &str,
        path: &str,
        extension: &str,
        files: &Files,
    ) -> Option<String> {
        if let Some((_, copy)) = self.copies.iter().find(|(original, _)| original == path) {
            return Some(copy.clone());
        }
        let found = self.take_files(path, files);
        let folder = found.first().map(|_| self.folder("data", table))?;
        // By number, so that they keep their order. Their own names could mean anything to an
        // engine or a file system.
        let digits = found.len().to_string().len();
        for (number, text) in found.into_iter().enumerate() {
            self.data.push((
                format!("{folder}/part-{number:0digits$}.{extension}"),
                text.to_owned(),
            ));
        }
        self.copies.push((path.to_owned(), folder.clone()));
        Some(folder)
    }

    /// The texts of the scenario's files at `path`, which from now on count as read.
    pub fn take_files<'f>(&mut self, path: &str, files: &'f Files) -> Vec<&'f str> {
        let folder = format!("{}/", path.trim_end_matches('/'));
        let found = files
            .iter()
            .filter(|(name, _)| *name == path || name.starts_with(&folder));
        found
            .inspect(|(name, _)| self.read_files.push((*name).clone()))
            .map(|(_, text)| text.as_str())
            .collect()
    }

    pub fn omit_unread_files(&mut self, scenario: &Scenario) {
        for name in scenario.files.keys() {
            if !self.read_files.contains(name) {
                self.omit(OmissionReason::UnreadFile, name.clone());
            }
        }
    }
}

/// A name that is one part of a path on every system, and that neither engine takes for hidden or
/// for a pattern.
fn plain(name: &str) -> String {
    let letter = |next: char| {
        if next.is_ascii_alphanumeric() {
            next.to_ascii_lowercase()
        } else {
            '_'
        }
    };
    let letters: String = name.chars().take(NAME_LETTERS_MAX).map(letter).collect();
    let plain = letters.trim_start_matches('_');
    let is_windows_device = ["con", "prn", "aux", "nul", "com", "lpt"]
        .contains(&plain.trim_end_matches(char::is_numeric));
    if plain.is_empty() || is_windows_device {
        format!("table_{plain}")
    } else {
        plain.to_owned()
    }
}

fn unique(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let (mut name, mut number) = (wanted.to_owned(), 1);
    while is_taken(&name) {
        number += 1;
        name = format!("{wanted}-{number}");
    }
    name
}
