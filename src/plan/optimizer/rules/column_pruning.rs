//! Drops each column as soon as nothing above reads it. Narrower rows mean smaller shuffles, and
//! smaller estimates, which can make a side small enough to broadcast.
//!
//! ```text
//! Project [name]                        Project [name]
//! +- Sort [age]                   =>    +- Sort [age]
//!    +- people [name, age, bio]            +- Project [name, age]
//!                                             +- people [name, age, bio]
//! ```
//!
//! The rule makes one walk from the root. Each operator is told which columns are needed above it,
//! adds those that it reads itself, and asks its inputs for these.
//!
//! - **Catalyst:** `ColumnPruning`.
//! - **Does not apply** below a filter, which only passes rows on, so that a projection there would
//!   save nothing. A grouping key stays even if nobody reads it, since it decides the groups.
//! - **Order:** it runs after filters have been pushed down, which frees the columns they read.

use std::rc::Rc;

use crate::base::settings;
use crate::data::Dialect;
use crate::expr::{Attribute, Expr, NamedExpr};
use crate::plan::optimizer::reason::RewriteReason;
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::window::WindowCalls;
use crate::plan::{Aggregate, Node, Plan};

pub const RULE: Rule = Rule::new("ColumnPruning", rewrite).on_whole_plan();

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let cdc_duplicates = context
        .settings
        .get_if_applicable(&settings::CDC_DUPLICATES);
    let mut pruner = Pruner {
        dialect: context.dialect,
        keeps_changelog_keys: cdc_duplicates == Some(true),
        is_changed: false,
        never_read: Vec::new(),
    };
    let pruned = pruner.prune(plan, &plan.output);
    if !pruner.is_changed {
        return None;
    }
    if !pruner.never_read.is_empty() {
        context.because(RewriteReason::Pruned {
            columns: pruner.never_read,
        });
    }
    Some(pruned)
}

struct Pruner {
    dialect: Dialect,
    /// Whether a table's primary key is needed even if the query does not read it. Flink recognises
    /// a repeated change by that key.
    keeps_changelog_keys: bool,
    is_changed: bool,
    /// The stored or computed columns that no operator reads at all.
    never_read: Vec<Attribute>,
}

impl Pruner {
    /// A plan that emits the `needed` columns, and others only where passing them on costs nothing.
    fn prune(&mut self, plan: &Rc<Plan>, needed: &[Attribute]) -> Rc<Plan> {
        let needed = &self.with_changelog_key(plan, needed);
        let needed_or_read = || with_reads(needed, &plan.node.exprs());
        match &plan.node {
            Node::Range(_)
            | Node::Values(_)
            | Node::OneRow
            | Node::Empty
            | Node::Stream(..)
            | Node::State(_) => plan.clone(),

            // These make columns, and can make fewer.
            Node::Scan(..) => self.prune_scan(plan, needed),
            Node::Project(items) => self.prune_projection(plan, items, needed),
            Node::Aggregate(aggregate) => self.prune_aggregate(plan, aggregate, needed),
            Node::Window(window) => self.prune_window(plan, window, needed),
            Node::Expand(copies) => self.prune_expand(plan, copies, needed),
            Node::Union => self.prune_union(plan, needed),

            // These hold or move every column that they get, so they should get no spare one.
            Node::Join(_)
            | Node::Sort(_)
            | Node::LocalSort(_)
            | Node::Repartition(_)
            | Node::GroupLimit(_)
            | Node::Limit(_)
            | Node::LocalLimit(_)
            | Node::Offset(_)
            | Node::Alias(_)
            | Node::Hint(_) => self.narrow_inputs(plan, &needed_or_read()),
            Node::TemporalJoin(temporal) => {
                let mut needed = needed_or_read();
                needed.extend(temporal.version_time.clone());
                needed.push(temporal.time.clone());
                self.narrow_inputs(plan, &needed)
            }
            Node::Recognize(clause) => {
                self.narrow_inputs(plan, &with_reads(&clause.partition, &plan.node.exprs()))
            }

            // These only pass rows on.
            Node::Filter(_) => self.prune_input(plan, &needed_or_read()),
            Node::Watermark { time, expr } => {
                self.prune_input(plan, &with_reads(needed, [&time.expr(), expr]))
            }
            Node::TimeWindows(windows) => {
                let time = std::slice::from_ref(&windows.time);
                self.prune_input(plan, &[needed, &windows.partition[..], time].concat())
            }
            Node::Replicate(_) => self.prune_input(plan, &plan.input().output),
        }
    }

    /// A plan that emits the `needed` columns and no others, with a projection on top if necessary.
    fn narrow(&mut self, plan: &Rc<Plan>, needed: &[Attribute]) -> Rc<Plan> {
        let pruned = self.prune(plan, needed);
        let kept = select(&pruned.output, &positions_of(needed, &pruned));
        self.is_changed |= kept.len() < pruned.output.len();
        pruned.keeping(&kept)
    }

    fn prune_input(&mut self, plan: &Plan, needed: &[Attribute]) -> Rc<Plan> {
        plan.with_input(self.prune(plan.input(), needed))
    }

    fn narrow_inputs(&mut self, plan: &Plan, needed: &[Attribute]) -> Rc<Plan> {
        let inputs = plan.inputs.iter().map(|input| self.narrow(input, needed));
        plan.with_inputs(inputs.collect())
    }

    fn with_changelog_key(&self, plan: &Plan, needed: &[Attribute]) -> Vec<Attribute> {
        let is_table = matches!(plan.node, Node::Scan(..) | Node::Watermark { .. });
        let mut needed = needed.to_vec();
        if self.keeps_changelog_keys
            && is_table
            && let Some(key) = plan.changelog_key()
        {
            needed.extend(key);
        }
        needed
    }

    fn prune_scan(&mut self, plan: &Rc<Plan>, needed: &[Attribute]) -> Rc<Plan> {
        let Node::Scan(table, columns) = &plan.node else {
            unreachable!("only a scan is pruned as one")
        };
        let unread = plan.output.iter().filter(|column| !needed.contains(column));
        self.never_read.extend(unread.cloned());
        // Spark narrows a scan only in the physical plan, and until then estimates a table by all
        // of its columns.
        if self.dialect.is_spark() {
            return plan.clone();
        }
        let kept = positions_of(needed, plan);
        self.is_changed |= kept.len() < plan.output.len();
        Rc::new(Plan {
            node: Node::Scan(table.clone(), select(columns, &kept)),
            output: select(&plan.output, &kept),
            ..Plan::clone(plan)
        })
    }

    fn prune_projection(
        &mut self,
        plan: &Plan,
        items: &[NamedExpr],
        needed: &[Attribute],
    ) -> Rc<Plan> {
        let items = self.needed_items(items, needed);
        let read = with_reads(&[], items.iter().map(|item| &item.expr));
        let input = self.prune(plan.input(), &read);
        plan.rebuilt(Node::Project(items), vec![input])
    }

    fn prune_aggregate(
        &mut self,
        plan: &Plan,
        aggregate: &Aggregate,
        needed: &[Attribute],
    ) -> Rc<Plan> {
        let results = self.needed_items(&aggregate.results, needed);
        let read_by_results = with_reads(&[], results.iter().map(|item| &item.expr));
        let mut calls = aggregate.calls.clone();
        calls.retain(|named| {
            // On a stream, a user-defined aggregate also decides how many rows there are.
            let decides_rows = !self.dialect.is_spark() && named.call.user().is_some();
            decides_rows || read_by_results.contains(&named.column)
        });
        let keys = aggregate.keys.clone();
        let read = with_reads(&keys, calls.iter().flat_map(|named| named.call.exprs()));
        let input = self.narrow(plan.input(), &read);
        plan.rebuilt(
            Node::Aggregate(Aggregate {
                keys,
                calls,
                results,
            }),
            vec![input],
        )
    }

    fn prune_window(
        &mut self,
        plan: &Plan,
        original: &WindowCalls,
        needed: &[Attribute],
    ) -> Rc<Plan> {
        let mut window = original.clone();
        window.calls.retain(|call| needed.contains(&call.column));
        self.is_changed |= window.calls.len() < original.calls.len();
        if window.calls.is_empty() {
            return self.prune(plan.input(), needed);
        }
        let input = self.narrow(plan.input(), &with_reads(needed, &window.exprs()));
        plan.rebuilt(Node::Window(window), vec![input])
    }

    fn prune_expand(
        &mut self,
        plan: &Plan,
        copies: &[Vec<Expr>],
        needed: &[Attribute],
    ) -> Rc<Plan> {
        let kept = positions_of(needed, plan);
        self.is_changed |= kept.len() < plan.output.len();
        let copies: Vec<Vec<Expr>> = copies.iter().map(|copy| select(copy, &kept)).collect();
        let input = self.narrow(plan.input(), &with_reads(&[], copies.iter().flatten()));
        Rc::new(Plan {
            node: Node::Expand(copies),
            inputs: vec![input],
            output: select(&plan.output, &kept),
            ..plan.clone()
        })
    }

    /// A union matches columns by position, so every input has to keep exactly the same positions.
    fn prune_union(&mut self, plan: &Plan, needed: &[Attribute]) -> Rc<Plan> {
        let kept = positions_of(needed, plan);
        self.is_changed |= kept.len() < plan.output.len();
        let mut inputs = Vec::new();
        for input in &plan.inputs {
            let columns = select(&input.output, &kept);
            inputs.push(self.prune(input, &columns).keeping(&columns));
        }
        Rc::new(Plan {
            inputs,
            output: select(&plan.output, &kept),
            ..plan.clone()
        })
    }

    fn needed_items(&mut self, items: &[NamedExpr], needed: &[Attribute]) -> Vec<NamedExpr> {
        let mut kept = Vec::new();
        for item in items {
            if needed.contains(&item.column) {
                kept.push(item.clone());
                continue;
            }
            self.is_changed = true;
            // A column that is only passed on here is reported by the operator that makes it.
            if !item.is_passthrough() {
                self.never_read.push(item.column.clone());
            }
        }
        kept
    }
}

/// The `needed` columns, and those that `exprs` read.
fn with_reads<'e>(
    needed: &[Attribute],
    exprs: impl IntoIterator<Item = &'e Expr>,
) -> Vec<Attribute> {
    let mut columns = needed.to_vec();
    columns.extend(exprs.into_iter().flat_map(Expr::columns).cloned());
    columns
}

/// Where the output of `plan` has one of the `needed` columns.
fn positions_of(needed: &[Attribute], plan: &Plan) -> Vec<usize> {
    (0..plan.output.len())
        .filter(|&position| needed.contains(&plan.output[position]))
        .collect()
}

fn select<T: Clone>(items: &[T], positions: &[usize]) -> Vec<T> {
    positions
        .iter()
        .map(|&position| items[position].clone())
        .collect()
}
