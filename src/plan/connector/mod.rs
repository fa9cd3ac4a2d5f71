//! A Flink table's WITH clause: where a source's rows come from and when, and what a sink does with
//! the rows that it is given.
//!
//! Weir connects to nothing, and yet the connector decides much of a job's result. A Kafka topic
//! never ends, so its last window never fires. A file sink hides its rows until a checkpoint, and a
//! `print` sink repeats them after a crash. So each connector is described here, and the script's
//! own `INSERT ... VALUES` stand in for what it holds.
//!
//! In Flink, `FactoryUtil` finds a connector's factory by name and validates the options, and the
//! factory creates a `DynamicTableSource` or a `DynamicTableSink`. Here the results are plain
//! descriptions: [`ConnectorOptions`] for a source, and [`SinkTable`] for a sink.
//!
//! Read `kinds.rs` first, and then `source.rs` and `sink.rs`.
//!
//! | File | Its job |
//! |---|---|
//! | `kinds.rs` | The connectors, and what each can do |
//! | `formats.rs` | The formats, and their options |
//! | `treatment.rs`, `option_lists.rs` | Each connector's options, by how Weir treats them |
//! | `declaration.rs`, `validation.rs` | Reads a CREATE TABLE, and checks every option in it |
//! | `values.rs` | Parses an option's value |
//! | `source.rs`, `range.rs`, `datagen.rs` | A table as a source |
//! | `load.rs` | Gives a source its rows |
//! | `sink.rs` | A table as a sink |

mod datagen;
mod declaration;
mod formats;
mod kinds;
mod load;
mod option_lists;
mod range;
mod sink;
mod source;
mod treatment;
mod validation;
mod values;

pub(super) use load::{append_inserted, load, load_for_insert};
pub use range::{End, StartupMode};
pub use sink::{Accepts, Guarantee, RollingPolicy, SinkTable};
pub use source::{ConnectorOptions, WatermarkEmission};
