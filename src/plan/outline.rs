//! Plans as indented lines, for the page's plan views and for `explain()`.

use std::fmt;

use super::estimate::{Estimate, Estimator};
use super::window::WindowCalls;
use super::{Aggregate, GroupLimit, Node, Plan, Script, SortKey, TemporalJoin, Windows};
use crate::base::error::comma_list;
use crate::expr::{Expr, ExprOp, Naming};
use crate::protocol::NodeId;

/// A tree of operators, each with a name and details.
#[derive(Clone, Debug, PartialEq)]
pub struct Outline {
    pub name: String,
    pub detail: String,
    pub estimate: Option<Estimate>,
    pub inputs: Vec<Outline>,
}

impl Outline {
    pub fn new(
        name: impl Into<String>,
        detail: impl Into<String>,
        inputs: Vec<Outline>,
    ) -> Outline {
        Outline {
            name: name.into(),
            detail: detail.into(),
            estimate: None,
            inputs,
        }
    }

    pub fn then(self, name: &str, detail: String) -> Outline {
        Outline::new(name, detail, vec![self])
    }

    fn write(&self, out: &mut fmt::Formatter<'_>, indent: &str) -> fmt::Result {
        let gap = if self.detail.is_empty() || self.detail.starts_with("(keys=") {
            ""
        } else {
            " "
        };
        write!(out, "{}{gap}{}", self.name, self.detail)?;
        if let Some(estimate) = &self.estimate {
            let rows = estimate
                .rows
                .map_or(String::new(), |rows| format!(", rowCount={rows}"));
            write!(out, ", Statistics(sizeInBytes={}{rows})", estimate.size())?;
        }
        writeln!(out)?;
        for (position, input) in self.inputs.iter().enumerate() {
            let (branch, below) = if position + 1 == self.inputs.len() {
                ("+- ", "   ")
            } else {
                (":- ", ":  ")
            };
            write!(out, "{indent}{branch}")?;
            input.write(out, &format!("{indent}{below}"))?;
        }
        Ok(())
    }
}

/// Drawn with Spark's `+-` and `:-` branches.
impl fmt::Display for Outline {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(out, "")
    }
}

pub fn sort_keys(keys: &[SortKey], naming: Naming) -> String {
    comma_list(
        keys.iter()
            .map(|SortKey { expr, direction }| format!("{} {direction}", naming.expr(expr))),
    )
}

pub fn window_detail(window: &WindowCalls, naming: Naming) -> String {
    format!(
        "[{}], [{}], [{}]",
        comma_list(window.calls.iter().map(|call| {
            format!(
                "{}({}) AS {}",
                call.function.name(),
                naming.exprs(&call.function.inputs()),
                naming.column(&call.column)
            )
        })),
        naming.exprs(&window.partition),
        sort_keys(&window.order, naming)
    )
}

pub fn copies_detail(copies: &[Vec<Expr>], naming: Naming) -> String {
    comma_list(
        copies
            .iter()
            .map(|copy| format!("[{}]", naming.exprs(copy))),
    )
}

pub fn group_limit_detail(
    GroupLimit {
        partition,
        order,
        ranking,
        limit,
    }: &GroupLimit,
    naming: Naming,
) -> String {
    format!(
        "[{}], [{}], {}(), {limit}",
        naming.exprs(partition),
        sort_keys(order, naming),
        ranking.name()
    )
}

/// The name and the details of one node.
fn describe(plan: &Plan, naming: Naming) -> (&'static str, String) {
    let output = naming.columns(&plan.output);
    match &plan.node {
        Node::Range(range) => (
            "Range",
            format!(
                "[{output}] {} rows from {}, step {}",
                range.rows, range.start, range.step
            ),
        ),
        Node::Values(rows) => (
            "LocalRelation",
            format!(
                "{}[{output}]",
                if rows.rows() == 0 { "<empty>, " } else { "" }
            ),
        ),
        Node::OneRow => ("OneRowRelation", String::new()),
        Node::Scan(table, _) => (
            "LogicalRelation",
            format!("{}[{output}] {}", table.name, table.format),
        ),
        Node::Watermark { time, expr } => (
            "Watermark",
            format!("for {} as {}", naming.column(time), naming.bare(expr)),
        ),
        Node::Stream(_, name) => ("Stream", format!("{name}[{output}]")),
        Node::State(_) => ("State", format!("[{output}]")),
        Node::Alias(name) => ("SubqueryAlias", name.to_string()),
        Node::Hint(hint) => ("ResolvedHint", format!("{hint:?}")),
        Node::Repartition(by) => {
            let partitions = by
                .partitions
                .map_or(String::new(), |partitions| format!(", {partitions}"));
            (
                "Repartition",
                format!("{:?} [{}]{partitions}", by.kind, naming.exprs(&by.keys)),
            )
        }
        Node::Empty => ("EmptyRelation", format!("[{output}]")),
        Node::Project(items) => ("Project", format!("[{}]", naming.items(items))),
        Node::Filter(condition) => ("Filter", naming.expr(condition)),
        Node::Join(join) => {
            let mark = join
                .mark
                .as_ref()
                .map_or(String::new(), |mark| format!("({})", naming.column(mark)));
            let parts = [format!("{:?}{mark}", join.kind)]
                .into_iter()
                .chain(join.condition.iter().map(|it| naming.expr(it)));
            (
                if join.is_lateral {
                    "LateralJoin"
                } else {
                    "Join"
                },
                comma_list(parts),
            )
        }
        Node::Aggregate(Aggregate {
            keys,
            calls,
            results,
        }) => {
            let calls = comma_list(calls.iter().map(|named| named.call.describe(naming)));
            (
                "Aggregate",
                format!(
                    "[{}], [{calls}], [{}]",
                    naming.columns(keys),
                    naming.items(results)
                ),
            )
        }
        Node::Windows(Windows {
            shape,
            time,
            offset_ms,
            ..
        }) => (
            shape.name(),
            format!(
                "{}, {}, offset {offset_ms} ms",
                naming.column(time),
                shape.lengths()
            ),
        ),
        Node::TemporalJoin(TemporalJoin { join, time, .. }) => (
            "TemporalJoin",
            format!(
                "{:?}, as of {}, {}",
                join.kind,
                naming.column(time),
                naming.exprs(&join.condition)
            ),
        ),
        Node::Recognize(clause) => {
            let pattern = comma_list(clause.pattern.iter().map(|term| &term.variable));
            (
                "Match",
                format!(
                    "[{}], [{pattern}], [{}]",
                    naming.columns(&clause.partition),
                    naming.items(&clause.measures)
                ),
            )
        }
        Node::Sort(keys) => ("Sort", format!("[{}], true", sort_keys(keys, naming))),
        Node::LocalSort(keys) => ("Sort", format!("[{}], false", sort_keys(keys, naming))),
        Node::Limit(rows) => ("GlobalLimit", rows.to_string()),
        Node::LocalLimit(rows) => ("LocalLimit", rows.to_string()),
        Node::Offset(rows) => ("Offset", rows.to_string()),
        Node::Window(window) => ("Window", window_detail(window, naming)),
        Node::GroupLimit(limit) => ("WindowGroupLimit", group_limit_detail(limit, naming)),
        Node::Replicate(count) => (
            "Generate",
            format!("replicaterows({})", naming.column(count)),
        ),
        Node::Expand(copies) => ("Expand", copies_detail(copies, naming)),
        Node::Union => ("Union", String::new()),
    }
}

impl Script {
    /// One of this script's logical plans. A subquery is shown under the node that uses it.
    pub fn outline(&self, plan: &Plan) -> Outline {
        self.outline_with(plan, &|_| None)
    }

    /// The optimised plan, with each node's estimate.
    pub fn estimated_outline(&self) -> Outline {
        self.outline_with(&self.optimized, &|plan| {
            Some(Estimator::new(&self.settings).of(plan))
        })
    }

    fn outline_with(&self, plan: &Plan, estimate: &dyn Fn(&Plan) -> Option<Estimate>) -> Outline {
        let mut inputs: Vec<Outline> = plan
            .inputs
            .iter()
            .map(|input| self.outline_with(input, estimate))
            .collect();
        // Spark writes a limit as two nodes: one for each partition, and one for all.
        if let Node::Limit(rows) = plan.node {
            inputs = vec![Outline {
                estimate: estimate(plan.input()),
                ..Outline::new("LocalLimit", rows.to_string(), inputs)
            }];
        }
        let subquery = |expr: &Expr| {
            let ExprOp::Subquery(id, _) = expr.op else {
                return None;
            };
            // Only the nodes of optimised plans are numbered.
            let optimized = self
                .scalars
                .iter()
                .find(|(known, _)| *known == id && plan.id != NodeId::default());
            let inner = optimized.map_or(&self.subqueries[id.0 as usize].plan, |(_, inner)| inner);
            Some(
                self.outline_with(inner, estimate)
                    .then("Subquery", format!("#{}", id.0)),
            )
        };
        inputs.splice(
            ..0,
            plan.node
                .exprs()
                .iter()
                .flat_map(Expr::nodes)
                .filter_map(subquery),
        );
        let (name, detail) = describe(plan, Naming::in_plans(self.dialect));
        Outline {
            estimate: estimate(plan),
            ..Outline::new(name, detail, inputs)
        }
    }
}
