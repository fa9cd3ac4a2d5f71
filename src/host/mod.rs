//! The engine's side of the page: everything that the page shows, as plain Rust.
//!
//! Nothing here touches the DOM or reads a clock. The page calls the verbs of a
//! [`Player`](player::Player) and draws what the player holds, so all of its behaviour is tested
//! natively. Read `player/mod.rs` first.
//!
//! | File            | Its job                                                        |
//! |-----------------|----------------------------------------------------------------|
//! | `player/`       | The draft, its run and the playhead                            |
//! | `loaded_run.rs` | One scenario's timeline, and the checks that run beside it     |
//! | `comparison/`   | How two runs differ                                            |
//! | `pictures.rs`   | The picture of a run, whichever engine runs it                 |
//! | `facts.rs`      | What the inspector says about the selection                    |
//! | `completion.rs` | What the editor suggests at the caret                          |

pub mod comparison;
pub mod completion;
pub mod facts;
mod loaded_run;
pub mod pictures;
pub mod player;

pub use loaded_run::{LoadedRun, UnfitAction};
