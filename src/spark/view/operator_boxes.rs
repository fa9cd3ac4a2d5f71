//! What the box of each operator but a join says: what it does, and what it has done so far.

use super::card_stack::Drawn;
use super::stage_tree::StageCard;
use crate::base::error::comma_list;
use crate::base::units::{counted, thousands};
use crate::expr::{self, Expr, Naming};
use crate::plan::{Script, SortKey};
use crate::protocol::Shape;
use crate::protocol::scene::{point, rect};
use crate::spark::Stage;
use crate::spark::physical::labels::read_kind;
use crate::spark::physical::{
    AggregateInput, FileScan, Physical, PhysicalOp, Scan, ScanSource, ShufflePartitioning,
};

/// More files than this are only counted.
const FILES_DRAWN_MAX: usize = 48;

/// Adds the box of the card's operator at `position`, and gives the height of its middle.
pub fn add(
    drawn: &mut Drawn,
    card: &StageCard<'_>,
    position: usize,
    node: &Physical,
    reader: Option<&StageCard<'_>>,
    script: &Script,
) -> f64 {
    let naming = Naming::plain(script.dialect);
    let sorted_by = |keys: &[SortKey]| naming.exprs(keys.iter().map(|key| &key.expr));
    let rows_at = |position: usize| card.stage.map_or(0, |stage| stage.rows_out[position]);
    // An operator's first input comes right after it.
    let (rows_out, rows_in) = (rows_at(position), || rows_at(position + 1));
    let kept = || {
        (rows_in() > 0).then(|| format!("keeps {:.1}%", 100.0 * rows_out as f64 / rows_in() as f64))
    };
    let (title, detail) = match &node.op {
        _ if node.is_reused => (
            node.name().into(),
            Some("the same rows, not run again".into()),
        ),
        PhysicalOp::Scan(Scan {
            source: ScanSource::Files(files),
            name,
            ..
        }) if files.is_checked => {
            let skipped = format!(
                "{} of {} skipped",
                files.skipped.len(),
                counted(files.table.partitions.len() as u64, "file")
            );
            let detail = format!("{skipped} · {}", counted(rows_out, "row"));
            let strip = file_strip(files, drawn.inner_width() - 18.0);
            return drawn.add_box_with(
                "",
                &format!("{}: {name}", node.name()),
                Some(&detail),
                strip,
            );
        }
        PhysicalOp::Scan(scan) => (
            format!("{}: {}", node.name(), scan.name),
            Some(format!("{} read", counted(rows_out, "row"))),
        ),
        PhysicalOp::Filter(condition) => match as_written(condition, script) {
            Some(written) => (
                format!("Filter {written}"),
                kept().or(Some("no row seen yet".into())),
            ),
            None if condition.conjuncts().iter().all(is_not_null) => {
                ("Filter out NULLs (inferred)".into(), None)
            }
            None => (format!("Filter {}", naming.bare(condition)), kept()),
        },
        PhysicalOp::Aggregate(aggregate) => {
            let step = match (
                &aggregate.results,
                aggregate
                    .calls
                    .iter()
                    .any(|(_, feed)| *feed == AggregateInput::Accumulators),
            ) {
                (None, _) => " (partial)",
                (Some(_), true) => " (final)",
                (Some(_), false) => "",
            };
            (format!("{}{step}", node.name()), None)
        }
        PhysicalOp::ShuffleRead(reads) => {
            let (partitions, tasks) = (
                counted(node.input().partitions(), "partition"),
                counted(reads.len() as u64, "task"),
            );
            let title = format!("Read {}", read_kind(reads));
            return drawn.add_box(
                "decision tinted-box",
                &title,
                Some(&format!("{partitions} → {tasks}")),
            );
        }
        PhysicalOp::Exchange(partitioning) => {
            let title = match &partitioning.scheme {
                ShufflePartitioning::Single => "Exchange to one task".into(),
                ShufflePartitioning::RoundRobin => "Exchange round-robin".into(),
                ShufflePartitioning::Hash(keys) => format!("Exchange hash({})", naming.exprs(keys)),
                ShufflePartitioning::Range(keys) => format!("Exchange range({})", sorted_by(keys)),
            };
            let (class, sizes) = sizes(card, reader);
            return drawn.add_box(class, &title, Some(&sizes));
        }
        PhysicalOp::BroadcastExchange(_) => {
            let detail = if card.inputs.is_empty() {
                sizes(card, reader).1
            } else {
                "a copy for every task".into()
            };
            return drawn.add_box("decision tinted-box", node.name(), Some(&detail));
        }
        PhysicalOp::Sort { keys, .. } => (format!("Sort by {}", sorted_by(keys)), None),
        PhysicalOp::TopK { slice, keys, .. } => (
            node.name().into(),
            Some(format!("{slice} by {}", sorted_by(keys))),
        ),
        PhysicalOp::Limit(_, slice) => (format!("{} {slice}", node.name()), None),
        PhysicalOp::Window(window) => {
            let functions = comma_list(window.calls.iter().map(|call| call.function.name()));
            let over = match &window.partition[..] {
                [] => "over all rows, in one task".into(),
                keys => format!("for each {}", naming.exprs(keys)),
            };
            (format!("Window {functions}"), Some(over))
        }
        PhysicalOp::GroupLimit { limit, is_final } => {
            let bound = format!("{} ≤ {}", limit.ranking.name(), limit.limit);
            let title = format!(
                "{} ({})",
                node.name(),
                if *is_final { "final" } else { "partial" }
            );
            (title, Some(comma_list([bound].into_iter().chain(kept()))))
        }
        PhysicalOp::Expand(copies) => (
            node.name().into(),
            Some(format!("{} copies of every row", copies.len())),
        ),
        PhysicalOp::Replicate(_) => (
            "Generate repeated rows".into(),
            Some(format!(
                "{} → {}",
                thousands(rows_in()),
                counted(rows_out, "row")
            )),
        ),
        PhysicalOp::Union { .. } => (
            format!("Union of {} sides", node.inputs.len()),
            Some(counted(rows_out, "row")),
        ),
        PhysicalOp::Coalesce(tasks) => (
            format!("Coalesce to {}", counted((*tasks).into(), "task")),
            None,
        ),
        _ => (node.name().into(), None),
    };
    drawn.add_box("", &title, detail.as_deref())
}

/// A block for each file, hollow if it is skipped, and the height that they take.
fn file_strip(files: &FileScan, width: f64) -> (Vec<Shape>, f64) {
    let count = files.table.partitions.len();
    if count > FILES_DRAWN_MAX {
        return (Vec::new(), 0.0);
    }
    let pitch = (width / count as f64).min(26.0);
    let block = |file: usize| {
        let class = if files.skipped.contains(&file) {
            "file-block skipped"
        } else {
            "file-block"
        };
        rect(
            point(pitch * file as f64, 0.0),
            pitch * 0.8,
            9.0,
            2.0,
            class,
        )
    };
    ((0..count).map(block).collect(), 16.0)
}

/// The estimate that a join was planned by beside the measurement, highlighted where the planner
/// was far too gloomy.
fn sizes(card: &StageCard<'_>, reader: Option<&StageCard<'_>>) -> (&'static str, String) {
    let joins = reader.into_iter().flat_map(StageCard::nodes);
    let mut sides = joins
        .filter_map(|(_, node)| Some(node.inputs.iter().zip(&node.as_join()?.choice.sides)))
        .flatten();
    let estimate = sides
        .find(|(input, _)| input.computes() == card.top.computes())
        .map(|(_, side)| side.estimate);
    match (
        estimate,
        card.stage
            .and_then(Stage::measured)
            .map(|stats| stats.data_size),
    ) {
        (Some(estimate), Some(size)) => (
            if size.0 < estimate.0 / 4 {
                "trouble tinted-box"
            } else {
                ""
            },
            format!("est. {estimate} → {size}"),
        ),
        (Some(estimate), None) => ("", format!("estimated at {estimate}")),
        (None, Some(size)) => ("", format!("{size} measured")),
        (None, None) => ("", "not yet measured".into()),
    }
}

fn is_not_null(test: &Expr) -> bool {
    matches!(test.op, expr::ExprOp::IsNotNull)
}

/// The user's own words for a condition, which stay short after views have been expanded into it.
fn as_written(condition: &Expr, script: &Script) -> Option<String> {
    let words = |part: &Expr| {
        Some(
            part.span?
                .of(&script.sql)
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" "),
        )
    };
    let mut parts: Vec<String> = condition.conjuncts().iter().filter_map(words).collect();
    parts.dedup();
    (!parts.is_empty()).then(|| parts.join(" AND "))
}
