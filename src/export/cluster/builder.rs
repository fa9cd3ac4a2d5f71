//! Gathers the parts of an exported folder: the rewritten script, the data files, and the lists of
//! what was left out. It also chooses every path, so that no name from a scenario can lead outside
//! the folder.

use serde_json::{Value as Json, json};

use super::expectation::Incomparability;
use super::omission::{Omission, OmissionReason};
use super::rewrite::ScriptRewrite;
use crate::base::files::Files;
use crate::base::settings::Engine;
use crate::scenario::Scenario;

const NAME_LETTERS_MAX: usize = 40;

/// Windows reserves these file names, some with a digit after them.
const WINDOWS_DEVICES: [&str; 6] = ["con", "prn", "aux", "nul", "com", "lpt"];

pub struct FolderBuilder {
    pub script: ScriptRewrite,
    /// The fields of `manifest.json` that only one engine has. `runner/job.py` describes them.
    pub manifest: Json,
    /// The manifest's entry for each table that has a path.
    pub tables: Vec<Json>,
    /// The path and text of each file under `data/`.
    pub data: Vec<(String, String)>,
    pub omissions: Vec<Omission>,
    pub doubts: Vec<Incomparability>,
    /// Each `path` of the scenario that has been copied, and the path of its copy.
    copies: Vec<(String, String)>,
    /// The names of the scenario's files that some table reads.
    read_files: Vec<String>,
    subfolders: Vec<String>,
}

impl FolderBuilder {
    pub fn new(scenario: &Scenario, engine: Engine) -> FolderBuilder {
        FolderBuilder {
            script: ScriptRewrite::new(&scenario.sql, engine),
            manifest: json!({}),
            tables: Vec::new(),
            data: Vec::new(),
            omissions: Vec::new(),
            doubts: Vec::new(),
            copies: Vec::new(),
            read_files: Vec::new(),
            subfolders: Vec::new(),
        }
    }

    /// Notes that the export lacks something that the scenario has.
    pub fn omit(&mut self, reason: OmissionReason, name: String) {
        let omission = Omission { reason, name };
        if !self.omissions.contains(&omission) {
            self.omissions.push(omission);
        }
    }

    /// Notes a reason why the real rows cannot be compared with Weir's.
    pub fn doubt(&mut self, doubt: Incomparability) {
        if !self.doubts.contains(&doubt) {
            self.doubts.push(doubt);
        }
    }

    /// Tells `run.py` of a table with a path. If the table's file has been written in another
    /// format, `declared` holds the options that the script declared.
    pub fn list_table(&mut self, name: &str, path: &str, declared: Json) {
        self.tables
            .push(json!({ "name": name, "path": path, "declared": declared }));
    }

    /// Chooses an unused path under `parent`, named after a table.
    pub fn new_subfolder(&mut self, parent: &str, table: &str) -> String {
        let wanted = format!("{parent}/{}", safe_file_name(table));
        let mut path = wanted.clone();
        let mut number = 1;
        while self.subfolders.contains(&path) {
            number += 1;
            path = format!("{wanted}-{number}");
        }
        self.subfolders.push(path.clone());
        path
    }

    /// Copies the scenario's files at `path` and returns their new path, or `None` if there are no
    /// such files.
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
        let texts = self.take_files(path, files);
        if texts.is_empty() {
            return None;
        }
        let subfolder = self.new_subfolder("data", table);
        // The copies are numbered, which keeps their order. Their own names could mean anything to
        // an engine or a file system.
        let digits = texts.len().to_string().len();
        for (number, text) in texts.into_iter().enumerate() {
            let name = format!("{subfolder}/part-{number:0digits$}.{extension}");
            self.data.push((name, text.to_owned()));
        }
        self.copies.push((path.to_owned(), subfolder.clone()));
        Some(subfolder)
    }

    /// Marks the scenario's files at `path` as read, and returns their texts.
    pub fn take_files<'f>(&mut self, path: &str, files: &'f Files) -> Vec<&'f str> {
        let prefix = format!("{}/", path.trim_end_matches('/'));
        let mut texts = Vec::new();
        for (name, text) in files {
            if name == path || name.starts_with(&prefix) {
                self.read_files.push(name.clone());
                texts.push(text.as_str());
            }
        }
        texts
    }

    pub fn omit_unread_files(&mut self, scenario: &Scenario) {
        for name in scenario.files.keys() {
            if !self.read_files.contains(name) {
                self.omit(OmissionReason::UnreadFile, name.clone());
            }
        }
    }
}

/// Makes a name that is one part of a path on every system, and that neither engine takes for a
/// hidden file or a pattern.
fn safe_file_name(name: &str) -> String {
    let start: String = name.chars().take(NAME_LETTERS_MAX).collect();
    let letters = start
        .replace(|letter: char| !letter.is_ascii_alphanumeric(), "_")
        .to_ascii_lowercase();
    let safe = letters.trim_start_matches('_');
    let is_windows_device = WINDOWS_DEVICES.contains(&safe.trim_end_matches(char::is_numeric));
    if safe.is_empty() || is_windows_device {
        format!("table_{safe}")
    } else {
        safe.to_owned()
    }
}
