//! The tabs of the page, as a lesson's step or a link names them. Their names are part of the
//! scenario format.

use serde::{Deserialize, Serialize};

/// The tables and charts under the picture.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LowerTab {
    Chart,
    /// What a box or a state backend holds, drawn.
    Inside,
    Result,
    Shuffles,
    Versions,
    Explain,
    Changelog,
    State,
    Rows,
    BatchAnswer,
    Checkpoints,
    Snapshot,
    SpaceTime,
    Latency,
    Load,
    /// What a policy under pressure goes by.
    Policy,
    /// Throughput, lag and latency over time.
    Rates,
    Reordered,
    /// Between two runs that are compared.
    Differences,
}

/// The views that a step can be about.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum UpperTab {
    Data,
    Parsed,
    Analyzed,
    Optimized,
    InitialPlan,
    /// The current plan's stages, or a stream's dataflow.
    Main,
    Partitions,
    /// The scenario as TOML.
    File,
}
