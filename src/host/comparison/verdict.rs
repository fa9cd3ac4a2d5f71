//! Whether two finished runs have the same result, in one sentence.
//!
//! Results are compared as multisets: the order of the rows does not count, but a duplicate does.

use crate::base::units::{counted, percent};
use crate::run::accuracy::Difference;
use crate::run::{Run, TextRow};

/// What a run is compared with.
#[derive(Clone, Copy)]
pub(super) enum Counterpart {
    /// The same job when it sheds no rows. Its result is right by definition, so the verdict says
    /// how much of that result the run has.
    ExactAnswer,
    /// Any other run, described in words that can follow "as" or "than".
    Described(&'static str),
}

#[derive(Clone, PartialEq)]
pub struct ComparisonVerdict {
    pub is_same: bool,
    pub sentence: String,
    /// The distinct rows that this run has more often than the other.
    pub extra: Vec<TextRow>,
    /// The distinct rows that this run has less often than the other.
    pub missing: Vec<TextRow>,
}

impl ComparisonVerdict {
    /// Returns `None` if either run failed, or has a result that is too long to compare.
    pub(super) fn new(run: &Run, other: &Run, counterpart: Counterpart) -> Option<Self> {
        let mut difference = run.difference_from(other)?;
        let is_same = difference.extra.is_empty() && difference.missing.is_empty();
        let name = match counterpart {
            Counterpart::ExactAnswer => "the exact answer",
            Counterpart::Described(name) => name,
        };
        let sentence = match counterpart {
            _ if is_same => format!(
                "It ends with the same {} as {name}, in {} against {}.",
                counted(difference.rows, "row"),
                run.now(),
                other.now()
            ),
            Counterpart::ExactAnswer => describe_accuracy(&difference, name),
            Counterpart::Described(_) => describe_difference(&difference, name),
        };
        difference.extra.dedup();
        difference.missing.dedup();
        Some(ComparisonVerdict {
            is_same,
            sentence,
            extra: difference.extra,
            missing: difference.missing,
        })
    }
}

fn describe_accuracy(difference: &Difference, name: &str) -> String {
    let wrong = difference.extra.len() as u64;
    let right = difference.rows - wrong;
    let expected = counted(right + difference.missing.len() as u64, "row");
    let mut sentence =
        format!("Of the {expected} of {name}, it has {right}, and {wrong} that are wrong.");
    if let Some(share) = difference.total {
        sentence += &format!(
            " Its last column adds up to {} of that answer's.",
            percent(share)
        );
    }
    sentence
}

fn describe_difference(difference: &Difference, name: &str) -> String {
    let extra = difference.extra.len() as u64;
    let missing = difference.missing.len() as u64;
    let comparative = match (extra, missing) {
        (_, 0) => "more",
        (0, _) => "fewer",
        _ => "other",
    };
    let rows = counted(extra.max(missing), "row");
    format!("It ends with {rows} {comparative} than {name}.")
}
