//! The box of each operator but a join: what the operator does, and what it has done so far.
//!
//! The words are shorter than those of `EXPLAIN`, and the figures move while the stage runs.

use super::card_canvas::{CardBox, CardCanvas, TEXT_INSET};
use super::context::PictureContext;
use super::stage_tree::{CardOperator, StageCard};
use crate::base::error::comma_list;
use crate::base::units::{Bytes, counted, thousands};
use crate::expr::{Expr, ExprOp, Naming};
use crate::plan::window::WindowCalls;
use crate::plan::{Script, SortKey};
use crate::protocol::scene::{point, rect};
use crate::spark::physical::labels::read_kind;
use crate::spark::physical::{
    FileScan, Partitioning, PhysicalAggregate, PhysicalOp, PhysicalPlan, Scan,
    ShufflePartitionSpec, ShufflePartitioning,
};

/// More files than this are only counted.
const FILES_DRAWN_MAX: usize = 48;
const FILE_PITCH_MAX: f64 = 26.0;
const FILE_STRIP_HEIGHT: f64 = 16.0;
/// An exchange is highlighted if its size was estimated at more than this many times the truth.
const OVERESTIMATE_FACTOR: u64 = 4;

/// Adds the box of an `operator` of `card`, and returns the y of its middle. `reader` is the card
/// that this one's rows go to.
pub fn add(
    canvas: &mut CardCanvas,
    card: &StageCard<'_>,
    operator: CardOperator<'_>,
    reader: Option<&StageCard<'_>>,
    context: &PictureContext<'_>,
) -> f64 {
    let script = &context.execution.script;
    let describer = OperatorDescriber {
        card,
        reader,
        node: operator.node,
        position: operator.position,
        script,
        naming: Naming::plain(script.dialect),
        footer_width: canvas.inner_width() - 2.0 * TEXT_INSET,
    };
    canvas.set_codegen_groups(card.codegen_id(operator).as_slice());
    canvas.add_box(describer.describe())
}

/// One operator, with all that its box may mention.
struct OperatorDescriber<'a> {
    card: &'a StageCard<'a>,
    reader: Option<&'a StageCard<'a>>,
    node: &'a PhysicalPlan,
    position: usize,
    script: &'a Script,
    naming: Naming,
    footer_width: f64,
}

impl OperatorDescriber<'_> {
    fn describe(&self) -> CardBox {
        let name = self.node.name();
        if self.node.is_reused {
            return CardBox::new(name).with_detail("the same rows, not run again");
        }
        match &self.node.op {
            PhysicalOp::Scan(scan) => self.scan(scan),
            PhysicalOp::Filter(condition) => self.filter(condition),
            PhysicalOp::Aggregate(aggregate) => self.aggregate(aggregate),
            PhysicalOp::ShuffleRead(reads) => self.shuffle_read(reads),
            PhysicalOp::Exchange(partitioning) => self.shuffle(partitioning),
            PhysicalOp::BroadcastExchange(_) => self.broadcast(),
            PhysicalOp::Window(window) => self.window(window),
            PhysicalOp::Sort { keys, .. } => {
                CardBox::new(format!("Sort by {}", self.sort_keys(keys)))
            }
            PhysicalOp::TopK { slice, keys, .. } => {
                CardBox::new(name).with_detail(format!("{slice} by {}", self.sort_keys(keys)))
            }
            PhysicalOp::Limit(_, slice) => CardBox::new(format!("{name} {slice}")),
            PhysicalOp::GroupLimit { limit, is_final } => {
                let step = if *is_final { "final" } else { "partial" };
                let mut details = vec![format!("{} ≤ {}", limit.ranking.name(), limit.limit)];
                details.extend(self.share_kept());
                CardBox::new(format!("{name} ({step})")).with_detail(comma_list(details))
            }
            PhysicalOp::Expand(copies) => {
                CardBox::new(name).with_detail(format!("{} copies of every row", copies.len()))
            }
            PhysicalOp::Replicate(_) => {
                let rows_out = counted(self.rows_out(), "row");
                let detail = format!("{} → {rows_out}", thousands(self.rows_in()));
                CardBox::new("Generate repeated rows").with_detail(detail)
            }
            PhysicalOp::Union { .. } => {
                let title = format!("Union of {} sides", self.node.inputs.len());
                CardBox::new(title).with_detail(counted(self.rows_out(), "row"))
            }
            PhysicalOp::Coalesce(tasks) => {
                CardBox::new(format!("Coalesce to {}", counted((*tasks).into(), "task")))
            }
            _ => CardBox::new(name),
        }
    }

    fn scan(&self, scan: &Scan) -> CardBox {
        let content = CardBox::new(format!("{}: {}", self.node.name(), scan.name));
        let rows = counted(self.rows_out(), "row");
        match self.node.as_file_scan() {
            Some(files) if files.is_checked => {
                let all = counted(files.table.files.len() as u64, "file");
                let detail = format!("{} of {all} skipped · {rows}", files.skipped.len());
                with_file_strip(content.with_detail(detail), files, self.footer_width)
            }
            _ => content.with_detail(format!("{rows} read")),
        }
    }

    fn filter(&self, condition: &Expr) -> CardBox {
        if let Some(written) = as_written(condition, self.script) {
            let detail = self.share_kept().unwrap_or("no row seen yet".into());
            return CardBox::new(format!("Filter {written}")).with_detail(detail);
        }
        let is_not_null = |part: &Expr| matches!(part.op, ExprOp::IsNotNull);
        if condition.conjuncts().iter().all(is_not_null) {
            return CardBox::new("Filter out NULLs (inferred)");
        }
        CardBox {
            detail: self.share_kept(),
            ..CardBox::new(format!("Filter {}", self.naming.bare(condition)))
        }
    }

    fn aggregate(&self, aggregate: &PhysicalAggregate) -> CardBox {
        let step = match aggregate.results {
            None => " (partial)",
            Some(_) if aggregate.merges_accumulators() => " (final)",
            Some(_) => "",
        };
        CardBox::new(format!("{}{step}", self.node.name()))
    }

    fn window(&self, window: &WindowCalls) -> CardBox {
        let functions = comma_list(window.calls.iter().map(|call| call.function.name()));
        let over = match window.partition.as_slice() {
            [] => "over all rows, in one task".into(),
            keys => format!("for each {}", self.naming.exprs(keys)),
        };
        CardBox::new(format!("Window {functions}")).with_detail(over)
    }

    fn shuffle_read(&self, reads: &[ShufflePartitionSpec]) -> CardBox {
        let partitions = counted(self.node.input().partitions(), "partition");
        let tasks = counted(reads.len() as u64, "task");
        CardBox::new(format!("Read {}", read_kind(reads)))
            .with_detail(format!("{partitions} → {tasks}"))
            .with_class("decision tinted-box")
    }

    fn shuffle(&self, partitioning: &Partitioning) -> CardBox {
        let title = match &partitioning.scheme {
            ShufflePartitioning::Single => "Exchange to one task".into(),
            ShufflePartitioning::RoundRobin => "Exchange round-robin".into(),
            ShufflePartitioning::Hash(keys) => {
                format!("Exchange hash({})", self.naming.exprs(keys))
            }
            ShufflePartitioning::Range(keys) => format!("Exchange range({})", self.sort_keys(keys)),
        };
        let content = CardBox::new(title).with_detail(self.sizes());
        match (self.estimated_size(), self.measured_size()) {
            (Some(estimate), Some(size)) if size.0 < estimate.0 / OVERESTIMATE_FACTOR => {
                content.with_class("trouble tinted-box")
            }
            _ => content,
        }
    }

    fn broadcast(&self) -> CardBox {
        // If the broadcast reads an earlier stage, that stage's card has the sizes.
        let detail = if self.card.inputs.is_empty() {
            self.sizes()
        } else {
            "a copy for every task".into()
        };
        CardBox::new(self.node.name())
            .with_detail(detail)
            .with_class("decision tinted-box")
    }

    /// The estimate that a join was planned by, beside the measurement.
    fn sizes(&self) -> String {
        match (self.estimated_size(), self.measured_size()) {
            (Some(estimate), Some(size)) => format!("est. {estimate} → {size}"),
            (Some(estimate), None) => format!("estimated at {estimate}"),
            (None, Some(size)) => format!("{size} measured"),
            (None, None) => "not yet measured".into(),
        }
    }

    /// What the card's output was estimated at, if it is a side of a join on the reader's card.
    fn estimated_size(&self) -> Option<Bytes> {
        for operator in self.reader?.operators() {
            let Some(join) = operator.node.as_join() else {
                continue;
            };
            for (input, side) in operator.node.inputs.iter().zip(join.choice.sides.iter()) {
                if input.logical_node() == self.card.top.logical_node() {
                    return Some(side.estimate);
                }
            }
        }
        None
    }

    fn measured_size(&self) -> Option<Bytes> {
        Some(self.card.stage?.measured()?.data_size)
    }

    fn sort_keys(&self, keys: &[SortKey]) -> String {
        self.naming.exprs(keys.iter().map(|key| &key.expr))
    }

    fn rows_out(&self) -> u64 {
        self.rows_emitted_at(self.position)
    }

    /// In a stage's list of nodes, an operator's first input comes right after it.
    fn rows_in(&self) -> u64 {
        self.rows_emitted_at(self.position + 1)
    }

    fn rows_emitted_at(&self, position: usize) -> u64 {
        self.card
            .stage
            .map_or(0, |stage| stage.rows_out()[position])
    }

    /// The share of its input that the operator has emitted, once it has had any.
    fn share_kept(&self) -> Option<String> {
        if self.rows_in() == 0 {
            return None;
        }
        let percent = 100.0 * self.rows_out() as f64 / self.rows_in() as f64;
        Some(format!("keeps {percent:.1}%"))
    }
}

/// Adds a footer with a block for each file, which is hollow if the file is skipped.
fn with_file_strip(mut content: CardBox, files: &FileScan, width: f64) -> CardBox {
    let count = files.table.files.len();
    if count > FILES_DRAWN_MAX {
        return content;
    }
    let pitch = (width / count as f64).min(FILE_PITCH_MAX);
    for file in 0..count {
        let class = if files.skipped.contains(&file) {
            "file-block skipped"
        } else {
            "file-block"
        };
        let corner = point(pitch * file as f64, 0.0);
        content
            .footer
            .push(rect(corner, pitch * 0.8, 9.0, 2.0, class));
    }
    content.footer_height = FILE_STRIP_HEIGHT;
    content
}

/// The user's own words for a condition, which stay short even after views have been expanded into
/// it. `None` if the optimizer made up all of its parts.
fn as_written(condition: &Expr, script: &Script) -> Option<String> {
    let mut parts = Vec::new();
    for span in condition.conjuncts().iter().filter_map(|part| part.span) {
        let words: Vec<&str> = span.of(&script.sql).split_whitespace().collect();
        parts.push(words.join(" "));
    }
    // One written test, such as a BETWEEN, can have become several parts.
    parts.dedup();
    (!parts.is_empty()).then(|| parts.join(" AND "))
}
