//! What a scenario has and its export lacks.

use crate::base::error::comma_list;

#[derive(Clone, Copy, PartialEq)]
pub enum Reason {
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
    pub reason: Reason,
    pub name: String,
}

impl Reason {
    fn heading(self) -> &'static str {
        match self {
            Reason::SimulatorSetting => "Settings that only the simulator has",
            Reason::ClusterSetting => "Settings that are the cluster's to make",
            Reason::ReplacedSetting => "Values that another replaces, since Weir runs the whole script with one",
            Reason::RejectedValue => "Values that the real engine rejects, each replaced by the nearest that it takes",
            Reason::InvalidSetting => "Settings that have no effect in Weir, and a value that the real engine rejects",
            Reason::Action => "Actions, which only the simulator takes",
            Reason::TableOption => "Table options that the real connector lacks",
            Reason::Source => "Connectors, each replaced by a file of the rows that Weir read",
            Reason::Partitions => "Partitioning, since each of these tables has all its rows in one file",
            Reason::Sink => "Connectors, each replaced by `print`",
            Reason::Location => "Paths, each replaced by one in the output folder",
            Reason::UnreadTable => "The storage of tables that the query does not use",
            Reason::UnreadFile => "Files that the query does not read",
            Reason::EarlierQuery => "Queries before the last, which Weir does not run",
        }
    }
}

impl Omission {
    /// One for each reason. They are printed on terminals, so a name keeps no control character.
    pub fn sentences(all: &[Omission]) -> Vec<String> {
        let mut reasons: Vec<Reason> = Vec::new();
        for omission in all {
            if !reasons.contains(&omission.reason) {
                reasons.push(omission.reason);
            }
        }
        let sentence = |reason: Reason| {
            let names = all.iter().filter(|it| it.reason == reason).map(|it| it.name.replace(char::is_control, "?"));
            format!("{}: {}.", reason.heading(), comma_list(names))
        };
        reasons.into_iter().map(sentence).collect()
    }
}
