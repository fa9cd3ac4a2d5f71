//! Plans as indented lines, in the form of Spark's `EXPLAIN`:
//!
//! ```text
//! Join Inner, (customer#2 = id#4)
//! :- Filter (amount#3 > 100)
//! :  +- LogicalRelation orders[customer#2, amount#3] csv
//! +- LogicalRelation customers[id#4] csv
//! ```
//!
//! An [`Outline`] is little more than text, so the syntax tree, logical plans and physical plans
//! all become one, and the page needs one way to draw and compare them.

use std::fmt;

use super::estimate::Estimate;
use super::window::WindowCalls;
use super::{Aggregate, GroupLimit, Join, Node, Plan, Repartition, SortKey, WindowCall};
use crate::base::error::comma_list;
use crate::expr::{Expr, Naming};

/// The operators that the readers of an outline treat apart, whatever their names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OutlineKind {
    /// A filter or a limit of a logical plan, which the optimizer tries to push down.
    FilterOrLimit,
    /// Spark writes this like a call: `HashAggregate(keys=[...], ...)`.
    PhysicalAggregate,
    Other,
}

/// A tree of operators, each with a name and details.
#[derive(Clone, Debug, PartialEq)]
pub struct Outline {
    pub kind: OutlineKind,
    pub name: String,
    pub detail: String,
    /// Set only where the plan is shown with its costs.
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
            kind: OutlineKind::Other,
            name: name.into(),
            detail: detail.into(),
            estimate: None,
            inputs,
        }
    }

    pub(super) fn leaf(name: impl Into<String>, detail: impl Into<String>) -> Outline {
        Outline::new(name, detail, Vec::new())
    }

    pub fn of_kind(self, kind: OutlineKind) -> Outline {
        Outline { kind, ..self }
    }

    /// A new operator on top of this one.
    pub fn then(self, name: &str, detail: String) -> Outline {
        Outline::new(name, detail, vec![self])
    }

    /// Writes this operator's line, and then its inputs, whose lines start with `indent`.
    fn write(&self, out: &mut fmt::Formatter<'_>, indent: &str) -> fmt::Result {
        let is_attached = self.detail.is_empty() || self.kind == OutlineKind::PhysicalAggregate;
        let gap = if is_attached { "" } else { " " };
        write!(out, "{}{gap}{}", self.name, self.detail)?;
        if let Some(estimate) = &self.estimate {
            write!(out, ", Statistics(sizeInBytes={}", estimate.size())?;
            if let Some(rows) = estimate.rows {
                write!(out, ", rowCount={rows}")?;
            }
            write!(out, ")")?;
        }
        writeln!(out)?;

        let Some((last, others)) = self.inputs.split_last() else {
            return Ok(());
        };
        for input in others {
            write!(out, "{indent}:- ")?;
            input.write(out, &format!("{indent}:  "))?;
        }
        write!(out, "{indent}+- ")?;
        last.write(out, &format!("{indent}   "))
    }
}

impl fmt::Display for Outline {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(out, "")
    }
}

pub(super) fn node_kind(node: &Node) -> OutlineKind {
    match node {
        Node::Filter(_) | Node::Limit(_) | Node::LocalLimit(_) | Node::GroupLimit(_) => {
            OutlineKind::FilterOrLimit
        }
        _ => OutlineKind::Other,
    }
}

/// The name of a logical operator, which is Catalyst's wherever Spark has the operator.
pub(super) fn node_name(node: &Node) -> &'static str {
    match node {
        Node::Range(_) => "Range",
        Node::Values(_) => "LocalRelation",
        Node::OneRow => "OneRowRelation",
        Node::Scan(..) => "LogicalRelation",
        Node::Watermark { .. } => "Watermark",
        Node::Stream(..) => "Stream",
        Node::State(_) => "State",
        Node::Alias(_) => "SubqueryAlias",
        Node::Hint(_) => "ResolvedHint",
        Node::Repartition(_) => "Repartition",
        Node::Empty => "EmptyRelation",
        Node::Project(_) => "Project",
        Node::Filter(_) => "Filter",
        Node::Join(join) if join.is_lateral => "LateralJoin",
        Node::Join(_) => "Join",
        Node::Aggregate(_) => "Aggregate",
        Node::TimeWindows(windows) => windows.shape.name(),
        Node::TemporalJoin(_) => "TemporalJoin",
        Node::Recognize(_) => "Match",
        Node::Sort(_) | Node::LocalSort(_) => "Sort",
        Node::Limit(_) => "GlobalLimit",
        Node::LocalLimit(_) => "LocalLimit",
        Node::Offset(_) => "Offset",
        Node::Window(_) => "Window",
        Node::GroupLimit(_) => "WindowGroupLimit",
        Node::Replicate(_) => "Generate",
        Node::Expand(_) => "Expand",
        Node::Union => "Union",
    }
}

/// What follows the name of a logical operator on its line.
pub(super) fn node_detail(plan: &Plan, naming: Naming) -> String {
    let output = naming.columns(&plan.output);
    match &plan.node {
        Node::OneRow | Node::Union => String::new(),
        Node::Range(range) => {
            format!(
                "[{output}] {} rows from {}, step {}",
                range.rows, range.start, range.step
            )
        }
        Node::Values(rows) if rows.rows() == 0 => format!("<empty>, [{output}]"),
        Node::Values(_) | Node::State(_) | Node::Empty => format!("[{output}]"),
        Node::Scan(table, _) => format!("{}[{output}] {}", table.name, table.format),
        Node::Watermark { time, expr } => {
            format!("for {} as {}", naming.column(time), naming.bare(expr))
        }
        Node::Stream(_, name) => format!("{name}[{output}]"),
        Node::Alias(name) => name.to_string(),
        Node::Hint(hint) => format!("{hint:?}"),
        Node::Repartition(repartition) => repartition_detail(repartition, naming),
        Node::Project(items) => format!("[{}]", naming.items(items)),
        Node::Filter(condition) => naming.expr(condition),
        Node::Join(join) => join_detail(join, naming),
        Node::Aggregate(aggregate) => aggregate_detail(aggregate, naming),
        Node::TimeWindows(windows) => {
            let time = naming.column(&windows.time);
            format!(
                "{time}, {}, offset {} ms",
                windows.shape.lengths(),
                windows.offset_ms
            )
        }
        Node::TemporalJoin(temporal) => {
            let time = naming.column(&temporal.time);
            let condition = naming.exprs(&temporal.join.condition);
            format!("{:?}, as of {time}, {condition}", temporal.join.kind)
        }
        Node::Recognize(clause) => {
            let partition = naming.columns(&clause.partition);
            let pattern = comma_list(clause.pattern.iter().map(|term| &term.variable));
            format!(
                "[{partition}], [{pattern}], [{}]",
                naming.items(&clause.measures)
            )
        }
        // The last word is Catalyst's `global` flag.
        Node::Sort(keys) => format!("[{}], true", sort_keys(keys, naming)),
        Node::LocalSort(keys) => format!("[{}], false", sort_keys(keys, naming)),
        Node::Limit(rows) | Node::LocalLimit(rows) | Node::Offset(rows) => rows.to_string(),
        Node::Window(window) => window_detail(window, naming),
        Node::GroupLimit(limit) => group_limit_detail(limit, naming),
        Node::Replicate(count) => format!("replicaterows({})", naming.column(count)),
        Node::Expand(copies) => copies_detail(copies, naming),
    }
}

fn repartition_detail(repartition: &Repartition, naming: Naming) -> String {
    let mut detail = format!(
        "{:?} [{}]",
        repartition.kind,
        naming.exprs(&repartition.keys)
    );
    if let Some(partitions) = repartition.partitions {
        detail += &format!(", {partitions}");
    }
    detail
}

fn join_detail(join: &Join, naming: Naming) -> String {
    let mut detail = format!("{:?}", join.kind);
    if let Some(mark) = &join.mark {
        detail += &format!("({})", naming.column(mark));
    }
    if let Some(condition) = &join.condition {
        detail += &format!(", {}", naming.expr(condition));
    }
    detail
}

/// `[keys], [calls], [results]`.
fn aggregate_detail(aggregate: &Aggregate, naming: Naming) -> String {
    let keys = naming.columns(&aggregate.keys);
    let calls = comma_list(
        aggregate
            .calls
            .iter()
            .map(|named| named.call.describe(naming)),
    );
    format!(
        "[{keys}], [{calls}], [{}]",
        naming.items(&aggregate.results)
    )
}

pub fn sort_keys(keys: &[SortKey], naming: Naming) -> String {
    comma_list(
        keys.iter()
            .map(|key| format!("{} {}", naming.expr(&key.expr), key.direction)),
    )
}

/// `[calls], [partition], [order]`.
pub fn window_detail(window: &WindowCalls, naming: Naming) -> String {
    let describe = |call: &WindowCall| {
        let arguments = naming.exprs(&call.function.inputs());
        format!(
            "{}({arguments}) AS {}",
            call.function.name(),
            naming.column(&call.column)
        )
    };
    let calls = comma_list(window.calls.iter().map(describe));
    let partition = naming.exprs(&window.partition);
    format!(
        "[{calls}], [{partition}], [{}]",
        sort_keys(&window.order, naming)
    )
}

/// The values of each copy that an expand makes of a row.
pub fn copies_detail(copies: &[Vec<Expr>], naming: Naming) -> String {
    comma_list(
        copies
            .iter()
            .map(|copy| format!("[{}]", naming.exprs(copy))),
    )
}

/// `[partition], [order], ranking, limit`.
pub fn group_limit_detail(limit: &GroupLimit, naming: Naming) -> String {
    let partition = naming.exprs(&limit.partition);
    let order = sort_keys(&limit.order, naming);
    format!(
        "[{partition}], [{order}], {}(), {}",
        limit.ranking.name(),
        limit.limit
    )
}
