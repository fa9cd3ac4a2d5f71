//! An event in words. The log, the report and the timeline's marks are all made of notes.

use super::ids::{
    ChannelId, CheckpointId, MessageId, NodeId, ProcessId, RowId, StageId, Subtask, WindowId,
};
use super::moment::Moment;
use crate::base::invariant::Invariant;
use crate::sim::Time;

/// An event in words: what happened, and why.
#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    pub at: Time,
    pub title: String,
    pub why: String,
    pub tone: Tone,
    /// For a decision: the name of the rule, and whether it changed anything.
    pub rule: Option<(&'static str, bool)>,
    pub moment: Option<Moment>,
    /// Its label on the timeline, if it deserves one.
    pub mark: Option<String>,
    pub subject: Option<Subject>,
    /// Whether a headless run should hear of it too.
    pub is_warning: bool,
    /// The invariant that it shows to be broken.
    pub breaks: Option<Invariant>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tone {
    /// Routine, or something that did not happen.
    Quiet,
    Decision,
    Progress,
    Barrier,
    Trouble,
}

/// Something in the picture that can be selected.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subject {
    Task(Subtask),
    Channel(Subtask, Subtask),
    Row(RowId),
    Window(Subtask, WindowId),
    Checkpoint(CheckpointId),
    Coordinator,
    Stage(StageId),
    Join(NodeId),
    Process(ProcessId),
    ProcessChannel(ChannelId),
    Message(MessageId),
    /// All the processes and channels together.
    System,
}

impl Subject {
    /// Whether what is said of `other` is also about this.
    pub fn includes(self, other: Subject) -> bool {
        match (self, other) {
            (Subject::Task(task), Subject::Window(of, _)) => task == of,
            (Subject::Window(task, window), Subject::Window(of, its)) => {
                (task.vertex, window) == (of.vertex, its)
            }
            _ => self == other,
        }
    }
}

impl Tone {
    pub fn name(self) -> &'static str {
        match self {
            Tone::Quiet => "quiet",
            Tone::Decision => "decision",
            Tone::Progress => "progress",
            Tone::Barrier => "barrier",
            Tone::Trouble => "trouble",
        }
    }

    pub fn note(self, title: impl Into<String>, why: impl Into<String>) -> Note {
        let (title, why) = (title.into(), why.into());
        Note {
            at: Time::START,
            title,
            why,
            tone: self,
            rule: None,
            moment: None,
            mark: None,
            subject: None,
            is_warning: false,
            breaks: None,
        }
    }
}

impl Note {
    pub fn by(self, rule: &'static str, applied: bool) -> Note {
        Note {
            rule: Some((rule, applied)),
            ..self
        }
    }

    pub fn being(self, moment: Moment) -> Note {
        Note {
            moment: Some(moment),
            ..self
        }
    }

    pub fn marked(self, mark: impl Into<String>) -> Note {
        Note {
            mark: Some(mark.into()),
            ..self
        }
    }

    pub fn about(self, subject: Subject) -> Note {
        Note {
            subject: Some(subject),
            ..self
        }
    }

    pub fn breaking(self, invariant: Invariant) -> Note {
        Note {
            breaks: Some(invariant),
            is_warning: true,
            ..self.being(Moment::Violation).marked("violation")
        }
    }

    pub fn sentence(&self) -> String {
        format!("{} {}", self.title, self.why).trim_end().into()
    }
}
