//! Recognises exchanges that compute the same rows, so that only the first of them has to run.
//!
//! Two uses of one view have different column ids. A fingerprint leaves those out, and names each
//! column by its position in the operator's input.

use std::rc::Rc;

use crate::data::Direction;
use crate::expr::aggregate::AggregateFunction;
use crate::expr::{Attribute, ColumnId, Expr, Named};
use crate::plan::SortKey;
use crate::spark::physical::{
    AggregateInput, Physical, PhysicalOp, Read, Scan, ScanSource, ShufflePartitioning, Slice,
};

#[derive(PartialEq)]
pub struct Fingerprint {
    label: String,
    facts: Vec<Fact>,
    inputs: Vec<Fingerprint>,
}

#[derive(PartialEq)]
enum Fact {
    Expr(Expr),
    Number(u64),
    Slice(Slice),
    Ranking(&'static str),
    Direction(Direction),
    Call(AggregateFunction, bool, AggregateInput),
    Scan(ScanSource, u32),
    Reads(Vec<Read>),
    Window(crate::plan::window::WindowCalls),
}

fn positional(expr: &Expr, layout: &[Attribute]) -> Expr {
    let renamed = |column: &Attribute| {
        Attribute {
            id: ColumnId(column.position_in(layout) as u64),
            ..column.clone()
        }
        .expr()
    };
    expr.rewrite(&mut |node| node.as_column().map(renamed))
}

fn by_position<'e>(exprs: impl IntoIterator<Item = &'e Expr>, layout: &[Attribute]) -> Vec<Fact> {
    exprs
        .into_iter()
        .map(|expr| Fact::Expr(positional(expr, layout)))
        .collect()
}

impl Fingerprint {
    pub fn of(node: &Physical) -> Fingerprint {
        let layout: Vec<Attribute> = node
            .inputs
            .iter()
            .flat_map(|input| input.output.clone())
            .collect();
        let items = |items: &[Named], layout: &[Attribute]| {
            by_position(items.iter().map(|item| &item.expr), layout)
        };
        let order = |keys: &[SortKey]| -> Vec<Fact> {
            let directions = keys.iter().map(|key| Fact::Direction(key.direction));
            by_position(keys.iter().map(|key| &key.expr), &layout)
                .into_iter()
                .chain(directions)
                .collect()
        };
        let parts: Vec<Vec<Fact>> = match &node.op {
            PhysicalOp::Scan(Scan { source, tasks, .. }) => {
                vec![vec![Fact::Scan(source.clone(), *tasks)]]
            }
            PhysicalOp::Project(projected) => vec![items(projected, &layout)],
            PhysicalOp::Filter(condition) => vec![by_position([condition], &layout)],
            PhysicalOp::Aggregate(aggregate) => {
                let keys = aggregate.key_exprs();
                let calls = aggregate.calls.iter().flat_map(|(named, feed)| {
                    [
                        vec![Fact::Call(
                            named.call.function.clone(),
                            named.call.distinct,
                            *feed,
                        )],
                        by_position(&named.sources(*feed), &layout),
                    ]
                });
                let results = aggregate
                    .results
                    .as_ref()
                    .map(|results| items(results, &aggregate.finished_layout()));
                [by_position(&keys, &layout)]
                    .into_iter()
                    .chain(calls)
                    .chain(results)
                    .collect()
            }
            PhysicalOp::Join(join) => {
                vec![
                    by_position(join.keys.iter().flatten(), &layout),
                    by_position(&join.rest, &layout),
                ]
            }
            PhysicalOp::Sort { keys, global } => {
                vec![order(keys), vec![Fact::Number((*global).into())]]
            }
            PhysicalOp::TopK {
                keys,
                slice,
                items: projected,
            } => {
                vec![
                    order(keys),
                    vec![Fact::Slice(*slice)],
                    items(projected, &layout),
                ]
            }
            PhysicalOp::Expand(copies) => copies
                .iter()
                .map(|copy| by_position(copy, &layout))
                .collect(),
            PhysicalOp::Window(window) => {
                let mut window = window.clone();
                window
                    .exprs_mut()
                    .into_iter()
                    .for_each(|expr| *expr = positional(expr, &layout));
                window
                    .calls
                    .iter_mut()
                    .for_each(|call| call.column.id = ColumnId(0));
                vec![vec![Fact::Window(window)]]
            }
            PhysicalOp::Limit(_, slice) => vec![vec![Fact::Slice(*slice)]],
            PhysicalOp::GroupLimit { limit, is_final } => {
                let numbers = vec![
                    Fact::Number(limit.limit),
                    Fact::Number((*is_final).into()),
                    Fact::Ranking(limit.ranking.name()),
                ];
                vec![
                    by_position(&limit.partition, &layout),
                    order(&limit.order),
                    numbers,
                ]
            }
            PhysicalOp::Replicate(count) => vec![by_position([&count.expr()], &layout)],
            PhysicalOp::Exchange(partitioning) => match &partitioning.scheme {
                ShufflePartitioning::Hash(keys) => vec![by_position(keys, &layout)],
                ShufflePartitioning::Range(keys) => vec![order(keys)],
                ShufflePartitioning::Single | ShufflePartitioning::RoundRobin => Vec::new(),
            },
            PhysicalOp::BroadcastExchange(keys) => vec![by_position(keys, &layout)],
            PhysicalOp::Stage { id, .. } => vec![vec![Fact::Number(id.0.into())]],
            PhysicalOp::ShuffleRead(reads) => vec![vec![Fact::Reads(reads.clone())]],
            PhysicalOp::Union { .. } | PhysicalOp::Coalesce(_) | PhysicalOp::ColumnarToRow => {
                Vec::new()
            }
        };
        // Each part ends in its length, so that two lists cannot be mistaken for each other by
        // being cut elsewhere.
        let facts = parts.into_iter().flat_map(|part| {
            let length = Fact::Number(part.len() as u64);
            part.into_iter().chain([length])
        });
        Fingerprint {
            label: node.label(),
            facts: facts.collect(),
            inputs: node
                .inputs
                .iter()
                .map(|input| Fingerprint::of(input))
                .collect(),
        }
    }
}

/// Marks the later of equal exchanges, as Spark's plan does when it is not adaptive.
pub fn mark_repeats(plan: &Physical, seen: &mut Vec<Fingerprint>) -> Rc<Physical> {
    if plan.is_exchange() {
        let fingerprint = Fingerprint::of(plan);
        if seen.contains(&fingerprint) {
            return plan.as_reused();
        }
        seen.push(fingerprint);
    }
    plan.with_inputs(
        plan.inputs
            .iter()
            .map(|input| mark_repeats(input, seen))
            .collect(),
    )
}
