//! Plans the reading of a stored table. Spark's `FileSourceStrategy`.
//!
//! A scan is planned together with the filter and the projection above it, so that it reads only
//! the columns that they use, and only the files in which a row can pass the filter.
//!
//! The files are then shared between tasks, as in Spark's `FilePartition`. Large files are cut into
//! *splits*, and small splits are packed together. Each split counts for some extra bytes, the
//! *open cost*, so that no task gets thousands of tiny files.

use std::cmp::Reverse;
use std::rc::Rc;

use super::started_stages::StartedStages;
use crate::base::settings::{self, Settings, SizeLimit};
use crate::base::sorting::Sorting;
use crate::expr::{Expr, NamedExpr};
use crate::plan::{Node, Plan, Table};
use crate::spark::physical::{FileScan, FileSplit, PhysicalOp, PhysicalPlan, Scan, ScanSource};

/// Plans `top` if it is a stored table, perhaps filtered and then perhaps projected.
pub fn plan_file_scan(
    top: &Rc<Plan>,
    started: &StartedStages<'_>,
    settings: &Settings,
) -> Option<Rc<PhysicalPlan>> {
    let (projection, filtered) = match &top.node {
        Node::Project(items) => (Some(items.as_slice()), top.input()),
        _ => (None, top),
    };
    let (condition, relation) = match &filtered.node {
        Node::Filter(condition) => (Some(condition), filtered.input()),
        _ => (None, filtered),
    };
    let Node::Scan(table, _) = &relation.node else {
        return None;
    };
    if started.contains(filtered) || started.contains(relation) {
        return None;
    }

    let mut files = FileScan {
        table: table.clone(),
        columns: columns_to_read(relation, projection, condition),
        tasks: plan_tasks(table, settings),
        is_checked: false,
        skipped: Vec::new(),
    };
    if let Some(condition) = condition
        && settings.get(&settings::FILE_SKIPPING)
    {
        skip_files(&mut files, relation, condition);
    }
    let output = files
        .columns
        .iter()
        .map(|&position| relation.output[position].clone())
        .collect();
    let scan = Scan {
        name: relation.describe_sources(),
        tasks: files.tasks.len() as u32,
        source: ScanSource::Files(Rc::new(files)),
    };

    let mut plan = PhysicalPlan::new(
        PhysicalOp::Scan(scan),
        Vec::new(),
        output,
        Some(relation.id),
    );
    if table.format.is_columnar() {
        plan = plan.wrap(PhysicalOp::ColumnarToRow, Some(relation.id));
    }
    // A file that is not skipped can still hold rows that fail the filter.
    if let Some(condition) = condition {
        plan = plan.wrap(PhysicalOp::Filter(condition.clone()), Some(filtered.id));
    }
    if let Some(items) = projection {
        plan = plan.wrap(PhysicalOp::Project(items.to_vec()), Some(top.id));
    }
    Some(plan)
}

/// Checks `condition` against each file's least and greatest values, and skips the files in which
/// no row can pass it.
fn skip_files(files: &mut FileScan, relation: &Plan, condition: &Expr) {
    for (number, file) in files.table.files.iter().enumerate() {
        files.is_checked |= file.extents.iter().any(Option::is_some);
        if !condition.may_hold_within(&relation.output, &file.extents) {
            files.skipped.push(number);
        }
    }
}

/// The positions of the table's columns that the projection or the filter uses.
fn columns_to_read(
    relation: &Plan,
    projection: Option<&[NamedExpr]>,
    condition: Option<&Expr>,
) -> Vec<usize> {
    let all = 0..relation.output.len();
    let Some(items) = projection else {
        return all.collect();
    };
    let exprs = items.iter().map(|item| &item.expr).chain(condition);
    let used: Vec<_> = exprs.flat_map(Expr::columns).collect();
    all.filter(|&position| used.contains(&&relation.output[position]))
        .collect()
}

/// The splits that each task reads.
fn plan_tasks(table: &Table, settings: &Settings) -> Vec<Vec<FileSplit>> {
    let open_cost = bytes_or_zero(settings.get(&settings::FILE_OPEN_COST));
    let bytes_with_open_costs = |opens: usize| {
        let open_costs = open_cost.saturating_mul(opens as u64);
        table.size().0.saturating_add(open_costs)
    };

    // A small table is still cut finely enough to keep every slot busy.
    let tasks_wanted = settings
        .get(&settings::FILE_LEAST_TASKS)
        .unwrap_or(settings.get(&settings::DEFAULT_PARALLELISM));
    let even_share = bytes_with_open_costs(table.files.len()) / u64::from(tasks_wanted);
    let configured_max = bytes_or_zero(settings.get(&settings::FILE_SPLIT_SIZE));
    let task_bytes_max = even_share.max(open_cost).min(configured_max).max(1);

    let mut splits = cut_into_splits(table, task_bytes_max);
    splits.order_by_key(|split| Reverse(split.length()));
    let tasks = pack(&splits, task_bytes_max, open_cost);

    if let Some(tasks_max) = settings.get(&settings::FILE_MOST_TASKS)
        && tasks.len() > tasks_max as usize
    {
        let larger_share = bytes_with_open_costs(splits.len()).div_ceil(tasks_max.into());
        return pack(&splits, larger_share, open_cost);
    }
    tasks
}

/// A negative size turns nothing off in a scan's settings. It counts as zero.
fn bytes_or_zero(size: SizeLimit) -> u64 {
    size.0.unwrap_or_default().0
}

/// Cuts each file into splits of at most `split_bytes_max`. A file whose rows have no known offsets
/// cannot be cut.
fn cut_into_splits(table: &Table, split_bytes_max: u64) -> Vec<FileSplit> {
    let mut splits = Vec::new();
    for (number, file) in table.files.iter().enumerate() {
        let length = file.size.0;
        let step = match file.offsets {
            Some(_) => split_bytes_max,
            None => u64::MAX,
        };
        let mut start = 0;
        while start < length {
            let end = start.saturating_add(step).min(length);
            splits.push(FileSplit {
                file: number,
                bytes: start..end,
            });
            start = end;
        }
    }
    splits
}

/// Fills one task after another with `splits`. With the largest splits first, this is the "next fit
/// decreasing" way to pack bins.
fn pack(splits: &[FileSplit], task_bytes_max: u64, open_cost: u64) -> Vec<Vec<FileSplit>> {
    let mut tasks: Vec<Vec<FileSplit>> = Vec::new();
    let mut filled: u64 = 0;
    for split in splits {
        let fits = filled.saturating_add(split.length()) <= task_bytes_max;
        match tasks.last_mut() {
            Some(task) if fits => task.push(split.clone()),
            _ => {
                tasks.push(vec![split.clone()]);
                filled = 0;
            }
        }
        filled = filled
            .saturating_add(split.length())
            .saturating_add(open_cost);
    }
    tasks
}
