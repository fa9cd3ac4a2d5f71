//! A task: one parallel instance of a chain of operators. This is Flink's `StreamTask`.
//!
//! Rows pass through a task from left to right:
//!
//! ```text
//!   channels ═► InputGate ─► Mailbox ─► HeadOperator ─► OperatorChain ─► RecordWriter ═► channels
//!               picks an     what is    a source, a     stateless        deals rows out
//!               input; has   left to    stateful        operators        to receivers
//!               the least    handle     operator or
//!               watermark               a sink
//!                  ▲
//!                  └── SubtaskCheckpointer: blocks inputs, and holds the snapshot being taken
//! ```
//!
//! A task does one thing at a time, as Flink's does on its one thread, so an operator needs no
//! locks and a snapshot never finds it halfway through a row. The task works in *steps*. A step
//! handles up to about a thousand rows, and then keeps the task busy for as long as those cost.
//!
//! The structs in the picture hold a task's state. Three others borrow it to do its work:
//!
//! | Struct | Does |
//! |---|---|
//! | [`MailboxProcessor`] | Decides what the task does next. Read this first. |
//! | [`StreamTask`] | Takes a step, and sends its output |
//! | [`BarrierProcessor`] | Carries out the task's side of a checkpoint |

mod barriers;
mod head;
mod input_gate;
mod journal;
mod lifecycle;
mod mailbox;
mod mailbox_processor;
mod metrics;
mod operator_chain;
mod operator_driver;
mod record_writer;
mod step;
mod stream_task;
mod work_clock;

pub use barriers::BarrierProcessor;
pub use head::HeadOperator;
pub use journal::replay;
pub use lifecycle::{ExecutionState, Task, TaskChannels};
pub use mailbox::PendingInput;
pub use mailbox_processor::{MailboxProcessor, TurnRules};
pub use metrics::TIME_SAMPLES_KEPT;
pub use step::JournalEntry;
pub use stream_task::StreamTask;
