//! What a scenario has and its export lacks.

use crate::base::error::comma_list;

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
    /// One for each reason. They are printed on terminals, so a name keeps no control character.
    pub fn sentences(all: &[Omission]) -> Vec<String> {
        let mut reasons: Vec<OmissionReason> = Vec::new();
        for omission in all {
            if !reasons.contains(&omission.reason) {
                reasons.push(omission.reason);
            }
        }
        let sentence = |reason: OmissionReason| {
            let names = all
                .iter()
                .filter(|it| it.reason == reason)
                .map(|it| it.name.replace(char::is_control, "?"));
            format!("{}: {}.", reason.heading(), comma_list(names))
        };
        reasons.into_iter().map(sentence).collect()
    }
}
