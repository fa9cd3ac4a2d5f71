//! The files that can be exported, and their names.
//!
//! A file is named after the scenario's title.

use crate::scenario::link::Panel;

#[derive(Clone, Copy, PartialEq)]
pub enum ExportFile {
    /// A picture of a panel.
    Svg(Panel),
    Png(Panel),
    /// The result, at the end of the run.
    Csv,
    /// The whole playground in one file, which opens this scenario.
    Html,
    /// The scenario.
    Toml,
    Json,
    /// A folder that runs the scenario on real Spark or Flink.
    Zip,
}

impl ExportFile {
    pub fn format(self) -> &'static str {
        match self {
            ExportFile::Svg(_) => "SVG",
            ExportFile::Png(_) => "PNG",
            ExportFile::Csv => "CSV",
            ExportFile::Html => "HTML",
            ExportFile::Toml => "TOML",
            ExportFile::Json => "JSON",
            ExportFile::Zip => "ZIP",
        }
    }

    pub(super) fn name(self, stem: &str) -> String {
        // An imported file gives the scenario its title, so without a suffix the result would be
        // saved over that file.
        let suffix = if self == ExportFile::Csv {
            "-result"
        } else {
            ""
        };
        format!("{stem}{suffix}.{}", self.format().to_lowercase())
    }
}
