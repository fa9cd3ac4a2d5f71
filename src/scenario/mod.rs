//! The scenario: everything that a run depends on.
//!
//! A run is a pure function of its scenario, so a scenario is all that has to be saved or shared.
//! It holds the script, the data files, the settings, the seed, and whatever the user did during
//! the run, as timed actions:
//!
//! ```toml
//! version = 1
//! mode = "stream"
//! sql = "SELECT word, COUNT(*) FROM (VALUES ('a'), ('b')) AS words(word) GROUP BY word"
//! settings = { "parallelism.default" = 2 }
//! actions = [{ at_ms = 100, do = "crash" }]
//! ```
//!
//! A *lesson* is a scenario that also has steps, knobs and choices. The format is kept for ever,
//! because links to scenarios are: serde's names here must not change. `docs/scenarios.md` is the
//! format's manual.
//!
//! | File | Its job |
//! |---|---|
//! | `definition`, `action` | The fields of a scenario. Read these first. |
//! | `file`, `link` | Reading a scenario from TOML, JSON or a link |
//! | `step`, `choice`, `tabs` | The fields that only a lesson has |
//! | `at_step`, `choose` | Applying a step or a choice to a scenario, and undoing that |
//! | `contrast` | A variation of a scenario, to compare it with |
//! | `lessons` | The built-in lessons |

mod action;
mod at_step;
mod choice;
mod choose;
mod contrast;
mod definition;
mod fields;
mod file;
pub mod lessons;
pub mod link;
mod step;
mod tabs;

pub use action::Action;
pub use at_step::LessonPart;
pub use choice::Choice;
pub use contrast::Contrast;
pub use definition::{Mode, Scenario};
pub use step::LessonStep;
pub use tabs::{LowerTab, UpperTab};
