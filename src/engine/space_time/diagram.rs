//! What a space-time diagram shows, as plain data with no coordinates. An engine's view fills this
//! in from its trace.

use crate::protocol::{Subject, Tone};
use crate::sim::Time;

#[derive(Clone, Debug, PartialEq)]
pub struct Diagram {
    /// The times at the left and right edges. What lies outside them is clipped.
    pub from: Time,
    pub to: Time,
    pub now: Time,
    pub lanes: Vec<DiagramLane>,
    pub arrows: Vec<Arrow>,
    pub cut: Option<DiagramCut>,
}

/// The time line of one process or task.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DiagramLane {
    pub name: String,
    /// What a click on the lane selects.
    pub subject: Option<Subject>,
    pub intervals: Vec<LaneInterval>,
    pub incidents: Vec<Incident>,
}

/// A stretch of time for which a lane was blocked, halted, down or recording.
#[derive(Clone, Debug, PartialEq)]
pub struct LaneInterval {
    pub from: Time,
    /// The end, or `None` while the stretch lasts.
    pub to: Option<Time>,
    pub tone: Tone,
    pub label: String,
}

/// Something that happened on one lane. It is drawn as a cross if its tone is trouble, and
/// otherwise as a dot.
#[derive(Clone, Debug, PartialEq)]
pub struct Incident {
    pub at: Time,
    pub tone: Tone,
    pub label: String,
}

/// A message, marker or barrier on its way from one lane to another.
#[derive(Clone, Debug, PartialEq)]
pub struct Arrow {
    /// A position in [`Diagram::lanes`], as `to_lane` is.
    pub from_lane: usize,
    pub to_lane: usize,
    pub sent: Time,
    pub arrival: ArrowEnd,
    pub kind: ArrowKind,
    pub role: ArrowRole,
    pub subject: Option<Subject>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ArrowEnd {
    At(Time),
    /// The message is still on its way. If its time of arrival is known, that sets the arrow's
    /// slope.
    Due(Option<Time>),
    /// The message vanished on the way, at this time.
    Never(Time),
}

#[derive(Clone, Debug, PartialEq)]
pub enum ArrowKind {
    /// A message, with a few letters to write on it or none.
    Message(Option<String>),
    Marker,
    Barrier,
}

/// How an arrow relates to the cut. Later variants are drawn over earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ArrowRole {
    Ordinary,
    /// Sent before the cut, received after it, and kept in the snapshot.
    Stored,
    /// Gone in a crash, or missing from a snapshot that should hold it.
    Lost,
    /// Sent after the cut, and yet received before it or kept in the snapshot.
    Orphan,
    /// Received before the cut, and kept in the snapshot as well.
    Doubled,
}

/// The line that a snapshot draws through the lanes.
#[derive(Clone, Debug, PartialEq)]
pub struct DiagramCut {
    pub label: String,
    pub tone: Tone,
    /// When each lane recorded its state, if it has.
    pub times: Vec<Option<Time>>,
}
