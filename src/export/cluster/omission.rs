//! What a scenario has and its export lacks. Nothing is dropped silently: the folder's README and
//! the command both list each omission under its reason.

use crate::base::error::comma_list;

/// Why something was left out. [`OmissionReason::heading`] explains each variant.
#[derive(Clone, Copy, PartialEq)]
pub enum OmissionReason {
    SimulatorSetting,
    ClusterSetting,
    ReplacedSetting,
    RejectedValue,
    InvalidSetting,
    Action,
    TableOption,
    Source,
    Partitions,
    Sink,
    Location,
    UnreadTable,
    UnreadFile,
    EarlierQuery,
}

#[derive(PartialEq)]
pub struct Omission {
    pub reason: OmissionReason,
    /// The thing that was left out, such as a setting's key or a file's name.
    pub name: String,
}

impl OmissionReason {
    fn heading(self) -> &'static str {
        match self {
            OmissionReason::SimulatorSetting => "Settings that only the simulator has",
            OmissionReason::ClusterSetting => "Settings that are the cluster's to make",
            OmissionReason::ReplacedSetting => {
                "Values that another replaces, since Weir runs the whole script with one"
            }
            OmissionReason::RejectedValue => {
                "Values that the real engine rejects, each replaced by the nearest that it takes"
            }
            OmissionReason::InvalidSetting => {
                "Settings that have no effect in Weir, and a value that the real engine rejects"
            }
            OmissionReason::Action => "Actions, which only the simulator takes",
            OmissionReason::TableOption => "Table options that the real connector lacks",
            OmissionReason::Source => {
                "Connectors, each replaced by a file of the rows that Weir read"
            }
            OmissionReason::Partitions => {
                "Partitioning, since each of these tables has all its rows in one file"
            }
            OmissionReason::Sink => "Connectors, each replaced by `print`",
            OmissionReason::Location => "Paths, each replaced by one in the output folder",
            OmissionReason::UnreadTable => "The storage of tables that the query does not use",
            OmissionReason::UnreadFile => "Files that the query does not read",
            OmissionReason::EarlierQuery => "Queries before the last, which Weir does not run",
        }
    }
}

impl Omission {
    /// Writes one sentence for each reason, in order of first appearance. The sentences are printed
    /// on terminals, so control characters in names are replaced.
    pub fn sentences(all: &[Omission]) -> Vec<String> {
        let mut groups: Vec<(OmissionReason, Vec<String>)> = Vec::new();
        for omission in all {
            let name = omission.name.replace(char::is_control, "?");
            match groups
                .iter_mut()
                .find(|(reason, _)| *reason == omission.reason)
            {
                Some((_, names)) => names.push(name),
                None => groups.push((omission.reason, vec![name])),
            }
        }
        groups
            .into_iter()
            .map(|(reason, names)| format!("{}: {}.", reason.heading(), comma_list(names)))
            .collect()
    }
}
