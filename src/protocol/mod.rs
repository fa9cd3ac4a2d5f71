//! What an engine hands to the page: plain data, which depends on no engine.

mod facts;
mod ids;
mod moment;
mod note;
pub mod scene;

pub use facts::Facts;
pub use ids::{
    ChannelId, CheckpointId, MessageId, NodeId, Place, ProcessId, RowId, StageId, Subtask,
    VertexId, WindowId,
};
pub use moment::Moment;
pub use note::{Note, Subject, Tone};
pub use scene::{Anchor, Font, Point, Scene, Shape};
