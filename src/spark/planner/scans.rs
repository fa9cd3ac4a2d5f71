//! Plans the reading of a table: only the columns that are used, only the files that can match, in
//! tasks of even size.

use std::rc::Rc;

use super::Planner;
use crate::base::settings;
use crate::base::sorting::Sorting;
use crate::expr::{Attribute, Expr};
use crate::plan::{Node, Plan, Table};
use crate::spark::physical::{FileScan, Physical, PhysicalOp, Scan, ScanSource, Split};

impl Planner<'_> {
    /// `None` unless `top` is a table, perhaps filtered, perhaps projected.
    pub(super) fn file_scan(&self, top: &Rc<Plan>) -> Option<Rc<Physical>> {
        let (items, below) = if let Node::Project(items) = &top.node {
            (Some(items), top.input())
        } else {
            (None, top)
        };
        let (condition, relation) = if let Node::Filter(test) = &below.node {
            (Some(test), below.input())
        } else {
            (None, below)
        };
        let Node::Scan(table, _) = &relation.node else {
            return None;
        };
        if self.has_started(below) || self.has_started(relation) {
            return None;
        }
        let exprs = || {
            items
                .into_iter()
                .flatten()
                .map(|item| &item.expr)
                .chain(condition)
        };
        let is_read = |column: &Attribute| {
            items.is_none() || exprs().flat_map(Expr::columns).any(|read| read == column)
        };
        let columns: Vec<usize> = (0..relation.output.len())
            .filter(|&at| is_read(&relation.output[at]))
            .collect();
        let output = columns
            .iter()
            .map(|&at| relation.output[at].clone())
            .collect();

        let condition_to_skip_by =
            condition.filter(|_| self.settings.get(&settings::FILE_SKIPPING));
        let may_match = |file: usize| {
            condition_to_skip_by.is_none_or(|test| {
                test.may_hold_within(&relation.output, &table.partitions[file].extents)
            })
        };
        let skipped = (0..table.partitions.len())
            .filter(|&file| !may_match(file))
            .collect();
        let is_checked = condition_to_skip_by.is_some()
            && table
                .partitions
                .iter()
                .flat_map(|file| &file.extents)
                .any(Option::is_some);
        let files = FileScan {
            table: table.clone(),
            columns,
            tasks: self.tasks(table),
            is_checked,
            skipped,
        };
        let scan = Scan {
            name: relation.describe_sources(),
            tasks: files.tasks.len() as u32,
            source: ScanSource::Files(Rc::new(files)),
        };

        let mut plan = Physical::leaf(PhysicalOp::Scan(scan), output, Some(relation.id));
        if table.format.is_columnar() {
            plan = plan.then(PhysicalOp::ColumnarToRow, Some(relation.id));
        }
        plan = condition.into_iter().fold(plan, |plan, test| {
            plan.then(PhysicalOp::Filter(test.clone()), Some(below.id))
        });
        Some(items.into_iter().fold(plan, |plan, items| {
            plan.then(PhysicalOp::Project(items.clone()), Some(top.id))
        }))
    }

    /// Cuts the files into splits of one slot's share at most, and packs those into tasks, largest
    /// first.
    fn tasks(&self, table: &Table) -> Vec<Vec<Split>> {
        let size = |setting: &settings::Setting<settings::SizeLimit>| {
            self.settings.get(setting).0.unwrap_or_default().0
        };
        let (open_cost, files) = (size(&settings::FILE_OPEN_COST), &table.partitions);
        let slots = match self
            .settings
            .get(&settings::FILE_LEAST_TASKS)
            .unwrap_or_default()
        {
            0 => self.settings.get(&settings::DEFAULT_PARALLELISM),
            given => given,
        };
        let share = table
            .size()
            .0
            .saturating_add(open_cost.saturating_mul(files.len() as u64))
            / u64::from(slots);
        let most = share
            .max(open_cost)
            .min(size(&settings::FILE_SPLIT_SIZE))
            .max(1);

        let mut splits = Vec::new();
        for (file, partition) in files.iter().enumerate() {
            let (length, step) = (
                partition.size.0,
                if partition.offsets.is_some() {
                    most
                } else {
                    u64::MAX
                },
            );
            let start = |piece: u64| piece.saturating_mul(step).min(length);
            splits.extend((0..length.div_ceil(step)).map(|piece| Split {
                file,
                bytes: start(piece)..start(piece + 1),
            }));
        }
        splits.order_by_key(|split| std::cmp::Reverse(length(split)));

        let tasks = packed(&splits, most, open_cost);
        match self
            .settings
            .get(&settings::FILE_MOST_TASKS)
            .unwrap_or_default()
        {
            wanted @ 1.. if tasks.len() > wanted as usize => {
                let total = table
                    .size()
                    .0
                    .saturating_add(open_cost.saturating_mul(splits.len() as u64));
                packed(&splits, total.div_ceil(wanted.into()), open_cost)
            }
            _ => tasks,
        }
    }
}

fn length(split: &Split) -> u64 {
    split.bytes.end - split.bytes.start
}

fn packed(splits: &[Split], most: u64, open_cost: u64) -> Vec<Vec<Split>> {
    let (mut tasks, mut filled): (Vec<Vec<Split>>, u64) = Default::default();
    for split in splits {
        if tasks.is_empty() || filled.saturating_add(length(split)) > most {
            tasks.push(Vec::new());
            filled = 0;
        }
        filled = filled
            .saturating_add(length(split))
            .saturating_add(open_cost);
        tasks
            .last_mut()
            .expect("a task was just opened")
            .push(split.clone());
    }
    tasks
}
