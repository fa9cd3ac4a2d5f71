//! Drops each column as soon as nothing above reads it. Narrower rows mean smaller shuffles and
//! smaller estimates.

use std::rc::Rc;

use super::{RewriteReason, Rule, RuleContext};
use crate::base::settings;
use crate::expr::aggregate::NamedCall;
use crate::expr::{Attribute, Expr, Named};
use crate::plan::window::WindowCalls;
use crate::plan::{Aggregate, Node, Plan};

pub const RULE: Rule = Rule {
    on_each_node: false,
    ..Rule::shared("ColumnPruning", rewrite)
};

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let mut pruner = Pruner {
        narrows_scans: !context.dialect.is_spark(),
        keeps_changelog_keys: context
            .settings
            .get_if_applicable(&settings::CDC_DUPLICATES)
            == Some(true),
        changed: false,
        never_read: Vec::new(),
    };
    let pruned = pruner.prune(plan, &plan.output);
    if pruner.changed && !pruner.never_read.is_empty() {
        context.because(RewriteReason::Pruned {
            columns: pruner.never_read,
        });
    }
    pruner.changed.then_some(pruned)
}

struct Pruner {
    /// Spark leaves that to the physical plan, and until then estimates a table by all its columns.
    narrows_scans: bool,
    /// Flink recognises a repeated change by its primary key, whether the query reads the key or
    /// not.
    keeps_changelog_keys: bool,
    changed: bool,
    never_read: Vec<Attribute>,
}

fn with_reads<'e>(
    needed: &[Attribute],
    exprs: impl IntoIterator<Item = &'e Expr>,
) -> Vec<Attribute> {
    needed
        .iter()
        .cloned()
        .chain(exprs.into_iter().flat_map(|expr| expr.columns().cloned()))
        .collect()
}

impl Pruner {
    /// A plan that gives the `needed` columns, and others only where passing them on costs nothing.
    fn prune(&mut self, plan: &Rc<Plan>, needed: &[Attribute]) -> Rc<Plan> {
        let is_table = matches!(plan.node, Node::Scan(..) | Node::Watermark { .. });
        let key = if is_table && self.keeps_changelog_keys {
            plan.changelog_key()
        } else {
            None
        };
        let with_key = key.map(|key| [needed, &key].concat());
        let needed = with_key.as_deref().unwrap_or(needed);
        let kept: Vec<usize> = (0..plan.output.len())
            .filter(|&position| needed.contains(&plan.output[position]))
            .collect();
        let of = |columns: &[Attribute]| -> Vec<Attribute> {
            kept.iter()
                .map(|&position| columns[position].clone())
                .collect()
        };
        match &plan.node {
            Node::Range(_)
            | Node::Values(_)
            | Node::OneRow
            | Node::Empty
            | Node::Stream(..)
            | Node::State(_) => plan.clone(),
            Node::Scan(..) if !self.narrows_scans => {
                self.never_read.extend(
                    plan.output
                        .iter()
                        .filter(|column| !needed.contains(column))
                        .cloned(),
                );
                plan.clone()
            }
            Node::Scan(table, columns) => {
                self.note_dropped(plan.output.iter().filter(|column| !needed.contains(column)));
                let node = Node::Scan(
                    table.clone(),
                    kept.iter().map(|&position| columns[position]).collect(),
                );
                Rc::new(Plan {
                    node,
                    output: of(&plan.output),
                    ..Plan::clone(plan)
                })
            }
            Node::Project(items) => {
                let items = self.needed_items(items, needed);
                let input = self.prune(
                    plan.input(),
                    &with_reads(&[], items.iter().map(|item| &item.expr)),
                );
                plan.rebuilt(Node::Project(items), vec![input])
            }
            Node::Aggregate(Aggregate {
                keys,
                calls,
                results,
            }) => {
                let results = self.needed_items(results, needed);
                let read = with_reads(&[], results.iter().map(|item| &item.expr));
                // On a stream, a user aggregate also decides how many rows there are.
                let is_needed = |named: &&NamedCall| {
                    read.contains(&named.column)
                        || (self.narrows_scans && named.call.user().is_some())
                };
                let calls: Vec<_> = calls.iter().filter(is_needed).cloned().collect();
                let input = self.narrow(
                    plan.input(),
                    &with_reads(keys, calls.iter().flat_map(|named| named.call.exprs())),
                );
                plan.rebuilt(
                    Node::Aggregate(Aggregate {
                        keys: keys.clone(),
                        calls,
                        results,
                    }),
                    vec![input],
                )
            }
            Node::Join(join) => {
                let needed = with_reads(needed, &join.condition);
                plan.with_inputs(
                    plan.inputs
                        .iter()
                        .map(|input| self.narrow(input, &needed))
                        .collect(),
                )
            }
            Node::Union => {
                self.changed |= kept.len() < plan.output.len();
                let inputs = plan.inputs.iter().map(|input| {
                    self.prune(input, &of(&input.output))
                        .keeping(&of(&input.output))
                });
                Rc::new(Plan {
                    inputs: inputs.collect(),
                    output: of(&plan.output),
                    ..Plan::clone(plan)
                })
            }
            Node::Replicate(_) => {
                plan.with_inputs(vec![self.prune(plan.input(), &plan.input().output)])
            }
            Node::GroupLimit(_) => plan.with_inputs(vec![
                self.narrow(plan.input(), &with_reads(needed, &plan.node.exprs())),
            ]),
            Node::Sort(keys) | Node::LocalSort(keys) => plan.with_inputs(vec![self.narrow(
                plan.input(),
                &with_reads(needed, keys.iter().map(|key| &key.expr)),
            )]),
            Node::Repartition(by) => plan.with_inputs(vec![
                self.narrow(plan.input(), &with_reads(needed, &by.keys)),
            ]),
            Node::Window(window) => {
                let window = WindowCalls {
                    calls: window
                        .calls
                        .iter()
                        .filter(|call| needed.contains(&call.column))
                        .cloned()
                        .collect(),
                    ..window.clone()
                };
                self.changed |= plan.input().output.len() + window.calls.len() < plan.output.len();
                if window.calls.is_empty() {
                    return self.prune(plan.input(), needed);
                }
                let input = self.narrow(plan.input(), &with_reads(needed, &window.exprs()));
                plan.rebuilt(Node::Window(window), vec![input])
            }
            Node::Expand(copies) => {
                self.changed |= kept.len() < plan.output.len();
                let copies: Vec<Vec<Expr>> = copies
                    .iter()
                    .map(|copy| {
                        kept.iter()
                            .map(|&position| copy[position].clone())
                            .collect()
                    })
                    .collect();
                let input = self.narrow(plan.input(), &with_reads(&[], copies.iter().flatten()));
                Rc::new(Plan {
                    node: Node::Expand(copies),
                    inputs: vec![input],
                    output: of(&plan.output),
                    ..Plan::clone(plan)
                })
            }
            Node::Limit(_)
            | Node::LocalLimit(_)
            | Node::Offset(_)
            | Node::Alias(_)
            | Node::Hint(_) => plan.with_inputs(vec![self.narrow(plan.input(), needed)]),
            Node::Filter(condition) => plan.with_inputs(vec![
                self.prune(plan.input(), &with_reads(needed, [condition])),
            ]),
            Node::Watermark { time, expr } => plan.with_inputs(vec![
                self.prune(plan.input(), &with_reads(needed, [&time.expr(), expr])),
            ]),
            Node::Windows(windows) => {
                let needed = [
                    needed,
                    &windows.partition,
                    std::slice::from_ref(&windows.time),
                ]
                .concat();
                plan.with_inputs(vec![self.prune(plan.input(), &needed)])
            }
            Node::TemporalJoin(temporal) => {
                let mut needed = with_reads(needed, &temporal.join.condition);
                needed.extend(
                    temporal
                        .version_time
                        .iter()
                        .chain([&temporal.time])
                        .cloned(),
                );
                plan.with_inputs(
                    plan.inputs
                        .iter()
                        .map(|input| self.narrow(input, &needed))
                        .collect(),
                )
            }
            Node::Recognize(clause) => plan.with_inputs(vec![self.narrow(
                plan.input(),
                &with_reads(&clause.partition, &plan.node.exprs()),
            )]),
        }
    }

    /// A plan that gives the `needed` columns and no others, for operators that hold or move every
    /// column they get.
    fn narrow(&mut self, plan: &Rc<Plan>, needed: &[Attribute]) -> Rc<Plan> {
        let pruned = self.prune(plan, needed);
        let wanted: Vec<Attribute> = pruned
            .output
            .iter()
            .filter(|column| needed.contains(column))
            .cloned()
            .collect();
        self.changed |= wanted.len() < pruned.output.len();
        pruned.keeping(&wanted)
    }

    fn needed_items(&mut self, items: &[Named], needed: &[Attribute]) -> Vec<Named> {
        let (kept, dropped): (Vec<Named>, Vec<Named>) = items
            .iter()
            .cloned()
            .partition(|item| needed.contains(&item.column));
        self.changed |= !dropped.is_empty();
        self.note_dropped(
            dropped
                .iter()
                .filter(|item| !item.is_passthrough())
                .map(|item| &item.column),
        );
        kept
    }

    fn note_dropped<'c>(&mut self, columns: impl Iterator<Item = &'c Attribute>) {
        let known = self.never_read.len();
        self.never_read.extend(columns.cloned());
        self.changed |= self.never_read.len() > known;
    }
}
