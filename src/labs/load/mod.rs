//! What a job can do under pressure.
//!
//! A stream does not slow down for its reader. When rows come faster than a job can handle them,
//! backpressure only moves the queue to the sources, where the lag grows. To do better the job has
//! to do less work, get more cores, or share its work out more evenly.
//!
//! Three policies form a control loop, which runs once in each *period*:
//!
//! ```text
//!   the job ──► meter ──────► model ───────────► reorder      moves filters forward
//!      ▲        counts rows   predicts the load  shedding     drops rows
//!      │        and time      of any plan        autoscaler   adds and removes subtasks
//!      └──────────────────────────────────────────────┘
//! ```
//!
//! The others act on single rows, turns and failures:
//!
//! | Module | Idea |
//! |---|---|
//! | [`spreading`] | Shares the rows of a hot key among several subtasks |
//! | [`shared_cores`] | Makes the tasks that are placed on one core take turns |
//! | [`migration`] | Moves keyed state while the job runs |
//! | [`rereading`] | Counts what a rescale has to read of that state |
//! | [`standby`] | Keeps the state at hand, so that a crash restarts one task only |
//!
//! Read `meter.rs` and `model.rs` first.

pub(super) mod advice;
pub(super) mod autoscaler;
mod declines;
mod event;
mod flow_count;
mod meter;
mod migration;
mod model;
mod policies;
mod reorder;
pub(super) mod rereading;
mod row_key;
mod shared_cores;
mod shedding;
mod spreading;
mod standby;

pub(super) use declines::Declines;
pub use event::{
    KeyGroupMove, LoadEvent, LoadPolicy, PolicyObstacle, Rereading, RoadRow, SampledKey, Sizing,
};
pub use flow_count::FlowCount;
pub use meter::{LatencyPoint, Meter, MeterSample};
pub(super) use migration::Migrator;
pub use migration::{Handover, Migration};
pub use model::LoadModel;
pub use policies::{Autoscaler, Policies, StandbyScheme};
pub(super) use reorder::Reorderer;
pub(super) use shared_cores::SharedCores;
pub(super) use shedding::Shedder;
pub use shedding::{Dropper, RoadMap};
pub use spreading::Spreader;
pub(super) use spreading::Spreaders;
pub use standby::Standby;
pub(super) use standby::Standbys;

pub use crate::base::settings::{MigrationStrategy, Partitioner};
