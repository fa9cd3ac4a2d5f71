//! A line on the terminal that says how far long work has got. The wall clock decides only when
//! that line is redrawn, and so cannot affect a run.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use crate::base::error::Result;
use crate::run::Run;
use crate::scenario::Scenario;
use crate::sim::Time;

/// Work that is over sooner than this shows nothing.
const QUIET: Duration = Duration::from_secs(1);
const REFRESH: Duration = Duration::from_millis(200);

/// The progress line. It shows nothing unless standard error is a terminal, and is wiped when
/// dropped.
pub struct Progress {
    began: Instant,
    is_on_terminal: bool,
    /// The width of the longest line so far, which the next one has to cover.
    width: usize,
}

impl Progress {
    pub fn begin() -> Progress {
        Progress {
            began: Instant::now(),
            is_on_terminal: io::stderr().is_terminal(),
            width: 0,
        }
    }

    /// Returns a check that stays true until the line is due to be redrawn.
    pub fn until_due(&self) -> impl FnMut() -> bool + use<> {
        let due = self
            .is_on_terminal
            .then(|| (self.began + QUIET).max(Instant::now() + REFRESH));
        move || due.is_none_or(|due| Instant::now() < due)
    }

    pub fn show(&mut self, place: &str) {
        let line = format!("Running for {} s: {place}", self.began.elapsed().as_secs());
        self.width = self.width.max(line.len());
        let _ = write!(io::stderr(), "\r{line:0$}", self.width);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.width > 0 {
            let _ = write!(io::stderr(), "\r{:1$}\r", "", self.width);
        }
    }
}

pub fn run_to_end(scenario: &Scenario) -> Result<Run> {
    let mut progress = Progress::begin();
    let mut run = Run::start(scenario)?;
    while !run.advance_to(Time::NEVER, progress.until_due()) {
        progress.show(&format!("at {} of simulated time", run.now()));
    }
    Ok(run)
}
