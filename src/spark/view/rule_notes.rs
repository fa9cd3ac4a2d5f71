//! Sentences for the decisions of the adaptive rules, other than those about a join's algorithm.
//!
//! Each note quotes the numbers that its rule compared, and names the rule for the report.

use crate::base::units::counted;
use crate::data::Dialect;
use crate::engine::optimizer_notes;
use crate::engine::wording::and_list;
use crate::plan::optimizer::RewriteReason;
use crate::protocol::{Moment, Note, Subject, Tone};
use crate::spark::adaptive::{
    CoalesceOutcome, Coalescing, Elimination, LocalRead, LocalReadOutcome,
};
use crate::spark::physical::{SkewFinding, SkewOutcome};

pub fn eliminated(elimination: &Elimination, dialect: Dialect) -> Note {
    let emptied = |title: &str, why: String| {
        Tone::Decision
            .note(title, why)
            .by("AQEPropagateEmptyRelation", true)
            .being(Moment::Emptied)
            .marked("empty")
    };
    let rewritten = |reason: &RewriteReason| optimizer_notes::note(reason, dialect);
    match elimination {
        Elimination::EmptyStage { stage, effect } => emptied(
            optimizer_notes::emptied(*effect),
            format!("Stage {stage} turned out to be empty."),
        ),
        Elimination::NullInNotIn { stage } => emptied(
            "NOT IN can give no row.",
            format!("Stage {stage} holds a NULL, and no value is known to differ from that."),
        ),
        Elimination::Limit(reason) => rewritten(reason).by("EliminateLimits", true),
        Elimination::OneRow => rewritten(&RewriteReason::OneRow).by("OptimizeOneRowPlan", true),
    }
}

pub fn skew(finding: &SkewFinding) -> Note {
    let why = format!("{}{}", largest_partition(finding), skew_conclusion(finding));
    let note = if finding.is_split() {
        Tone::Decision.note("Skew split.", why).marked("split")
    } else {
        Tone::Quiet.note("No skew split.", why)
    };
    note.by("OptimizeSkewedPartitions", finding.is_split())
        .being(Moment::SkewChecked)
        .about(Subject::Stage(finding.stage))
}

/// The start of a sentence, which compares the largest partition with the median.
fn largest_partition(finding: &SkewFinding) -> String {
    let SkewFinding { stage, largest, .. } = finding;
    // Spark counts an empty median partition as one byte.
    let comparison = match finding.median.0 {
        0 | 1 => "while most are empty".into(),
        median => format!("{:.1} times the median", largest.0 as f64 / median as f64),
    };
    format!("The largest partition of stage {stage} is {largest}, {comparison}")
}

/// The rest of that sentence, which says what came of it.
fn skew_conclusion(finding: &SkewFinding) -> String {
    let threshold = finding.threshold;
    match finding.outcome {
        SkewOutcome::Split {
            partitions,
            pieces,
            target,
        } => {
            let subject = match partitions {
                1 => "It is".into(),
                _ => format!("{partitions} are"),
            };
            format!(", and over {threshold}. {subject} cut into {pieces} pieces of about {target}.")
        }
        SkewOutcome::NotSkewed => format!("; to be skewed it would have to pass {threshold}."),
        SkewOutcome::ForbiddenByJoinType => {
            ", but this type of join needs that side whole to tell which rows match.".into()
        }
        SkewOutcome::OnePiece { target } => format!(
            ", but it can be cut only between mappers, and that gives no second piece of about \
             {target}."
        ),
        SkewOutcome::NeedsShuffle => ", but a later operator needs each key in one task, so a \
                                      split would cost another shuffle."
            .into(),
        SkewOutcome::Off => ", but splitting is off.".into(),
    }
}

pub fn coalescing(coalescing: &Coalescing) -> Note {
    let Coalescing {
        partitions, total, ..
    } = coalescing;
    let stages = match coalescing.stages.as_slice() {
        [only] => format!("stage {only}"),
        several => format!("stages {}", and_list(several)),
    };
    let noun = if coalescing.is_split {
        "partitions and pieces"
    } else {
        "partitions"
    };
    let note = match coalescing.outcome {
        CoalesceOutcome::Merged { tasks, target } => {
            let title = format!(
                "{partitions} {noun} became {}.",
                counted(tasks.into(), "task")
            );
            let why = format!(
                "The shuffle files of {stages} come to {total}, and a task may read {target}."
            );
            Tone::Decision.note(title, why).being(Moment::Coalesced)
        }
        CoalesceOutcome::LargeEnough { target } => {
            let why = format!("No two neighbouring partitions of {stages} fit in {target}.");
            Tone::Quiet.note("Not coalesced.", why)
        }
        CoalesceOutcome::Off => {
            let why = format!(
                "Coalescing is off, so the {total} of {stages} stay in {partitions} {noun}."
            );
            Tone::Quiet.note("Not coalesced.", why)
        }
    };
    let is_merged = matches!(coalescing.outcome, CoalesceOutcome::Merged { .. });
    note.by("CoalesceShufflePartitions", is_merged)
        .about(Subject::Stage(coalescing.stages[0]))
}

pub fn local_read(read: &LocalRead) -> Note {
    let stage = read.stage;
    let note = match read.outcome {
        LocalReadOutcome::Local { tasks } => {
            let tasks = counted(tasks.into(), "task");
            let mappers = counted(read.mappers.into(), "mapper");
            let why = format!(
                "Stage {stage} is no longer needed by key, so its {mappers} are read in place, by \
                 {tasks}."
            );
            Tone::Decision
                .note("Local read.", why)
                .being(Moment::LocalRead)
        }
        LocalReadOutcome::PartitioningNeeded => {
            let why = format!(
                "An operator after the join counts on stage {stage} being partitioned by key."
            );
            Tone::Quiet.note("No local read.", why)
        }
        LocalReadOutcome::Off => {
            let why =
                format!("The local shuffle reader is off, so stage {stage} crosses the network.");
            Tone::Quiet.note("No local read.", why)
        }
    };
    note.by("OptimizeShuffleWithLocalRead", read.is_applied())
        .about(Subject::Stage(stage))
}
