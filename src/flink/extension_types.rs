//! The data that an extension puts into the runtime's own queues and logs.
//!
//! The runtime has to carry an extension's events and messages without knowing what they are. A
//! type parameter would do that, but would then appear on every task, operator and picture. A
//! `dyn Any` would need a downcast wherever the extension reads its own data back.
//!
//! A program has only one extension, so the types are bound once, at compile time. This module
//! declares them, and the extension says what they are by implementing [`ExtensionTypes`] for
//! [`Installed`]. The runtime relies on nothing but the bounds below.

use std::fmt::Debug;

pub trait ExtensionTypes {
    /// Something that the extension writes in the job's log.
    type Event: Clone + Debug + Routine;
    /// Something that one of the extension's operators says of its own work, or of one row.
    type OperatorEvent: Clone + Debug;
    /// A message from the extension to one of its operators.
    type Signal: Copy + Debug;
    /// Something that a scenario can ask of the extension while the job runs.
    type Action: Clone + Debug;
}

/// Tells apart the events that a long run has any number of, which a full log leaves out.
pub trait Routine {
    fn is_routine(&self) -> bool;
}

/// Stands for the extension that this program is built with.
pub enum Installed {}

pub type ExtensionEvent = <Installed as ExtensionTypes>::Event;
pub type ExtensionOperatorEvent = <Installed as ExtensionTypes>::OperatorEvent;
pub type ExtensionSignal = <Installed as ExtensionTypes>::Signal;
pub type ExtensionAction = <Installed as ExtensionTypes>::Action;
