//! Sentences for a batch run.

use super::join_notes;
use crate::base::units::counted;
use crate::data::Dialect;
use crate::engine::optimizer_notes;
use crate::engine::wording::and_list;
use crate::expr::Naming;
use crate::plan::optimizer::RewriteReason;
use crate::protocol::{Moment, Note, Subject, Tone};
use crate::spark::BatchEvent;
use crate::spark::adaptive::coalesce::{self, Coalescing};
use crate::spark::adaptive::local_read::{self, LocalRead};
use crate::spark::adaptive::skew::{self, Skew};

pub fn note(event: &BatchEvent, dialect: Dialect) -> Note {
    match event {
        BatchEvent::JoinPlanned(choice) => {
            join_notes::planned(choice).about(Subject::Join(choice.join))
        }
        BatchEvent::AdaptiveOff => Tone::Quiet
            .note(
                "Adaptive execution is off.",
                "The first plan will run as it is, whatever the stages measure.",
            )
            .by("AdaptiveExecution", false),
        BatchEvent::StageFinished {
            stage,
            rows,
            size,
            is_broadcast,
        } => {
            let verb = if *is_broadcast {
                "It broadcast"
            } else {
                "It shuffled"
            };
            let note = Tone::Progress.note(
                format!("Stage {stage} finished."),
                format!("{verb} {}, {size}.", counted(*rows, "row")),
            );
            note.being(Moment::StageFinished)
                .marked(format!("stage {stage}"))
                .about(Subject::Stage(*stage))
        }
        BatchEvent::JoinReplanned(replanning) => {
            join_notes::replanned(replanning).about(Subject::Join(replanning.choice.join))
        }
        BatchEvent::Emptied { stage, effect } => emptied(
            optimizer_notes::emptied(*effect),
            format!("Stage {stage} turned out to be empty."),
        ),
        BatchEvent::NullInNotIn { stage } => emptied(
            "NOT IN can give no row.",
            format!("Stage {stage} holds a NULL, and no value is known to differ from that."),
        ),
        BatchEvent::Shrunk(reason) => {
            let rule = if let RewriteReason::OneRow = reason {
                "OptimizeOneRowPlan"
            } else {
                "EliminateLimits"
            };
            optimizer_notes::note(reason, Naming::plain(dialect)).by(rule, true)
        }
        BatchEvent::FilesChecked {
            stage,
            table,
            skipped,
            files,
        } => {
            let files = counted(*files as u64, "file");
            let note = match skipped {
                0 => Tone::Quiet.note(
                    "No file skipped.",
                    format!("By their least and greatest values, each file of {table} can match."),
                ),
                _ => Tone::Decision.note(
                    format!("{skipped} of {files} skipped."),
                    format!(
                        "The least and greatest values that {table} keeps for them rule out the \
                         filter."
                    ),
                ),
            };
            note.by("SkipFiles", *skipped > 0)
                .being(Moment::FilesChecked)
                .about(Subject::Stage(*stage))
        }
        BatchEvent::SubqueryFinished { subquery, row } => {
            let values = row
                .cells(0)
                .zip(row.types())
                .map(|(cell, of)| dialect.print(cell, of).unwrap_or("NULL".into()));
            let why = format!("The query goes on with {} in its place.", and_list(values));
            Tone::Progress
                .note(format!("Subquery #{} finished.", subquery.0), why)
                .marked("subquery")
        }
        BatchEvent::Slowed { stage, factor } => Tone::Trouble
            .note(
                format!("Stage {stage} slowed."),
                format!("Its work takes {factor} times as long."),
            )
            .marked("slow")
            .about(Subject::Stage(*stage)),
        BatchEvent::SlowingMissed { stage } => Note {
            is_warning: true,
            ..Tone::Quiet.note(
                "Nothing to slow.",
                format!("Stage {stage} had no work left, or never came to be."),
            )
        },
        BatchEvent::StageCancelled { stage } => Tone::Quiet.note(
            format!("Stage {stage} cancelled."),
            "The new plan does not read it.",
        ),
        BatchEvent::StageReused { stage } => Tone::Decision
            .note(
                format!("Stage {stage} reused."),
                "Another exchange of the plan would compute the same rows.",
            )
            .by("ReuseExchange", true)
            .about(Subject::Stage(*stage)),
        BatchEvent::Skew(found) => skewed(found)
            .by("OptimizeSkewedPartitions", found.is_split())
            .being(Moment::SkewChecked)
            .about(Subject::Stage(found.stage)),
        BatchEvent::Coalescing(coalescing) => {
            coalesced(coalescing).about(Subject::Stage(coalescing.stages[0]))
        }
        BatchEvent::LocalRead(read) => local(read).about(Subject::Stage(read.stage)),
        BatchEvent::FinalPlan { stage } => {
            let why = format!("Stage {stage} gives the result, so no measurement is left to come.");
            Tone::Quiet
                .note("The plan is final.", why)
                .being(Moment::FinalPlan)
                .marked("final plan")
        }
        BatchEvent::Finished { rows } => Tone::Progress
            .note(
                "Query finished.",
                format!("It gave {}.", counted(*rows, "row")),
            )
            .being(Moment::Finished),
    }
}

fn emptied(title: &str, why: String) -> Note {
    Tone::Decision
        .note(title, why)
        .by("AQEPropagateEmptyRelation", true)
        .being(Moment::Emptied)
        .marked("empty")
}

fn skewed(
    Skew {
        stage,
        largest,
        median,
        threshold,
        outcome,
    }: &Skew,
) -> Note {
    // Spark counts an empty median partition as one byte.
    let beside = match median.0 {
        0 | 1 => "while most are empty".into(),
        bytes => format!("{:.1} times the median", largest.0 as f64 / bytes as f64),
    };
    let size = format!("The largest partition of stage {stage} is {largest}, {beside}");
    let why = match outcome {
        skew::SkewOutcome::Split {
            partitions,
            pieces,
            target,
        } => {
            let why = format!(
                "{size}, and over {threshold}. {} cut into {pieces} pieces of about {target}.",
                if *partitions == 1 {
                    "It is".into()
                } else {
                    format!("{partitions} are")
                }
            );
            return Tone::Decision.note("Skew split.", why).marked("split");
        }
        skew::SkewOutcome::NotSkewed => {
            format!("{size}; to be skewed it would have to pass {threshold}.")
        }
        skew::SkewOutcome::JoinType => {
            format!("{size}, but this type of join needs that side whole to tell which rows match.")
        }
        skew::SkewOutcome::OnePiece { target } => {
            format!(
                "{size}, but it can be cut only between mappers, and that gives no second piece \
                 of about {target}."
            )
        }
        skew::SkewOutcome::NeedsShuffle => {
            format!(
                "{size}, but a later operator needs each key in one task, so a split would cost \
                 another shuffle."
            )
        }
        skew::SkewOutcome::Off => format!("{size}, but splitting is off."),
    };
    Tone::Quiet.note("No skew split.", why)
}

fn coalesced(
    Coalescing {
        stages,
        partitions,
        is_split,
        total,
        outcome,
    }: &Coalescing,
) -> Note {
    let whose = format!(
        "{} {}",
        if stages.len() == 1 { "stage" } else { "stages" },
        and_list(stages)
    );
    let note = match outcome {
        coalesce::CoalesceOutcome::Merged { tasks, target } => Tone::Decision
            .note(
                format!(
                    "{partitions} {} became {}.",
                    if *is_split {
                        "partitions and pieces"
                    } else {
                        "partitions"
                    },
                    counted((*tasks).into(), "task")
                ),
                format!(
                    "The shuffle files of {whose} come to {total}, and a task may read {target}."
                ),
            )
            .being(Moment::Coalesced),
        coalesce::CoalesceOutcome::LargeEnough { target } => Tone::Quiet.note(
            "Not coalesced.",
            format!("No two neighbouring partitions of {whose} fit in {target}."),
        ),
        coalesce::CoalesceOutcome::Off => Tone::Quiet.note(
            "Not coalesced.",
            format!(
                "Coalescing is off, so the {total} of {whose} stay in {partitions} partitions."
            ),
        ),
    };
    note.by(
        "CoalesceShufflePartitions",
        matches!(outcome, coalesce::CoalesceOutcome::Merged { .. }),
    )
}

fn local(read: &LocalRead) -> Note {
    let LocalRead {
        stage,
        mappers,
        outcome,
    } = read;
    let note = match outcome {
        local_read::LocalReadOutcome::Local { tasks } => {
            let (tasks, mappers) = (
                counted((*tasks).into(), "task"),
                counted((*mappers).into(), "mapper"),
            );
            let why = format!(
                "Stage {stage} is no longer needed by key, so its {mappers} are read in place, by \
                 {tasks}."
            );
            Tone::Decision
                .note("Local read.", why)
                .being(Moment::LocalRead)
        }
        local_read::LocalReadOutcome::PartitioningNeeded => Tone::Quiet.note(
            "No local read.",
            format!("An operator after the join counts on stage {stage} being partitioned by key."),
        ),
        local_read::LocalReadOutcome::Off => Tone::Quiet.note(
            "No local read.",
            format!("The local shuffle reader is off, so stage {stage} crosses the network."),
        ),
    };
    note.by("OptimizeShuffleWithLocalRead", read.is_applied())
}
