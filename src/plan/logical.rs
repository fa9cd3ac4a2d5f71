//! The logical plan: a tree of operators that says what to compute, with nothing yet about how. The
//! counterparts are Catalyst's `LogicalPlan` and Calcite's `RelNode`.
//!
//! ```text
//! SELECT name FROM people WHERE age > 30          Project [name#1]
//!                                                 +- Filter (age#2 > 30)
//!                                                    +- Scan people [name#1, age#2]
//! ```
//!
//! Rows flow from the leaves to the root. Each column has an id that is unique in the query, such
//! as `#2`, and expressions refer to columns by id. A [`Plan`] is immutable and shares its inputs,
//! so a rewrite builds new nodes above the parts that it keeps.

use std::rc::Rc;

use super::exprs::push_unique;
use super::outlet::Outlet;
use super::window::WindowCalls;
use super::{
    Aggregate, GroupLimit, Join, JoinHint, MatchRecognize, Range, Repartition, Side, SortKey,
    Table, TemporalJoin, TimeWindows,
};
use crate::base::error::Span;
use crate::data::Batch;
use crate::expr::{Attribute, Expr, NamedExpr, columns_of};
use crate::protocol::NodeId;

/// An operator together with everything below it.
#[derive(Clone, Debug)]
pub struct Plan {
    /// Unset until the optimizer is done, when [`Plan::numbered`] assigns it.
    pub id: NodeId,
    pub node: Node,
    pub inputs: Vec<Rc<Plan>>,
    /// The columns of the rows that it emits.
    pub output: Vec<Attribute>,
    /// The SQL that it came from, where a later refusal may need to point at it.
    pub span: Option<Span>,
    /// The view, table or alias whose rows these are, for pictures and sentences.
    pub source_name: Option<Rc<str>>,
}

/// What one operator does.
#[derive(Clone, Debug)]
pub enum Node {
    Range(Range),
    /// Rows that are known during planning, like Catalyst's `LocalRelation`.
    Values(Batch),
    /// One row without columns, which is what a SELECT without FROM reads.
    OneRow,
    /// Reads the table's columns at these positions.
    Scan(Rc<Table>, Vec<usize>),
    /// An output of an operator of Weir's own `dataflow` notation, with the name of its pipeline.
    Stream(Outlet, Rc<str>),
    /// Inside a program, the rows of the state at this position.
    State(usize),
    /// Marks `time` as the event time, and derives watermarks from `expr`.
    Watermark {
        time: Attribute,
        expr: Expr,
    },
    /// Names its input, as `AS o` does.
    Alias(Rc<str>),
    /// Asks the join above for an algorithm.
    Hint(JoinHint),
    Repartition(Repartition),
    /// No rows, as a finished stage has shown during adaptive execution.
    Empty,
    /// Computes these columns from each row.
    Project(Vec<NamedExpr>),
    /// Keeps the rows for which the condition is TRUE, and drops those for which it is FALSE or
    /// NULL.
    Filter(Expr),
    Join(Join),
    Aggregate(Aggregate),
    /// Assigns rows to windows of time, as TUMBLE does.
    TimeWindows(TimeWindows),
    TemporalJoin(TemporalJoin),
    Recognize(Box<MatchRecognize>),
    Sort(Vec<SortKey>),
    /// Sorts each partition by itself.
    LocalSort(Vec<SortKey>),
    Limit(u64),
    /// Limits each partition by itself.
    LocalLimit(u64),
    /// Skips this many rows.
    Offset(u64),
    /// Adds a column for each call with an OVER clause.
    Window(WindowCalls),
    GroupLimit(GroupLimit),
    /// Repeats each row as often as this column says, for INTERSECT ALL and EXCEPT ALL.
    Replicate(Attribute),
    /// Emits each row once for each of these lists of expressions, as for GROUPING SETS.
    Expand(Vec<Vec<Expr>>),
    /// The rows of all its inputs, with duplicates. Columns are matched by position.
    Union,
}

impl Node {
    /// The columns that this node makes of its inputs, or `None` if it has columns of its own.
    fn derive_output(&self, inputs: &[Rc<Plan>]) -> Option<Vec<Attribute>> {
        let input_and = |added: &[Attribute]| [&inputs[0].output[..], added].concat();
        let output = match self {
            Node::Range(_)
            | Node::Values(_)
            | Node::OneRow
            | Node::Scan(..)
            | Node::Stream(..)
            | Node::State(_)
            | Node::Union
            | Node::Expand(_)
            | Node::Empty => return None,
            Node::Project(items) => columns_of(items),
            Node::Aggregate(aggregate) => columns_of(&aggregate.results),
            Node::Join(Join {
                mark: Some(mark), ..
            }) => input_and(std::slice::from_ref(mark)),
            Node::Join(join) if join.kind.is_semi_or_anti() => inputs[0].output.clone(),
            Node::Join(_) | Node::TemporalJoin(_) => input_and(&inputs[1].output),
            Node::Window(window) => input_and(&window.columns()),
            Node::TimeWindows(windows) => input_and(&windows.columns),
            Node::Recognize(clause) => {
                [clause.partition.clone(), columns_of(&clause.measures)].concat()
            }
            _ => inputs[0].output.clone(),
        };
        Some(output)
    }

    /// Every expression that the node evaluates over its input.
    fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        fn of_items(items: &mut [NamedExpr]) -> impl Iterator<Item = &mut Expr> {
            items.iter_mut().map(|item| &mut item.expr)
        }
        fn of_keys(keys: &mut [SortKey]) -> impl Iterator<Item = &mut Expr> {
            keys.iter_mut().map(|key| &mut key.expr)
        }
        match self {
            Node::Watermark { expr, .. } | Node::Filter(expr) => vec![expr],
            Node::Project(items) => of_items(items).collect(),
            Node::Join(join) | Node::TemporalJoin(TemporalJoin { join, .. }) => {
                join.condition.iter_mut().collect()
            }
            Node::Recognize(clause) => {
                let operands = clause.probes.iter_mut().map(|probe| &mut probe.operand);
                of_keys(&mut clause.order).chain(operands).collect()
            }
            Node::Aggregate(aggregate) => {
                let arguments = aggregate
                    .calls
                    .iter_mut()
                    .flat_map(|named| named.call.exprs_mut());
                arguments.chain(of_items(&mut aggregate.results)).collect()
            }
            Node::Window(window) => window.exprs_mut(),
            Node::Expand(copies) => copies.iter_mut().flatten().collect(),
            Node::Repartition(repartition) => repartition.keys.iter_mut().collect(),
            Node::Sort(keys) | Node::LocalSort(keys) => of_keys(keys).collect(),
            Node::GroupLimit(limit) => limit
                .partition
                .iter_mut()
                .chain(of_keys(&mut limit.order))
                .collect(),
            _ => Vec::new(),
        }
    }

    /// The same node with `change` applied to each of its expressions.
    pub fn map_exprs(&self, change: &mut impl FnMut(&Expr) -> Expr) -> Node {
        let mut node = self.clone();
        for expr in node.exprs_mut() {
            *expr = change(expr);
        }
        node
    }

    pub fn exprs(&self) -> Vec<Expr> {
        self.clone()
            .exprs_mut()
            .into_iter()
            .map(|expr| expr.clone())
            .collect()
    }
}

/// Building plans from the leaves up.
impl Plan {
    /// A node that has columns of its own: a leaf, a union or an expand.
    pub fn with_output(node: Node, inputs: Vec<Rc<Plan>>, output: Vec<Attribute>) -> Rc<Plan> {
        Rc::new(Plan {
            id: NodeId::default(),
            node,
            inputs,
            output,
            span: None,
            source_name: None,
        })
    }

    /// A node whose columns follow from its inputs.
    pub fn new(node: Node, inputs: Vec<Rc<Plan>>) -> Rc<Plan> {
        let output = node
            .derive_output(&inputs)
            .expect("leaves and unions are made by `with_output`");
        Plan::with_output(node, inputs, output)
    }

    /// A new node on top of this plan.
    pub fn then(self: &Rc<Plan>, node: Node) -> Rc<Plan> {
        Plan::new(node, vec![self.clone()])
    }

    /// A filter on top of this plan, unless there is nothing to test.
    pub fn filtered(self: &Rc<Plan>, conditions: Vec<Expr>) -> Rc<Plan> {
        match Expr::conjunction(conditions) {
            Some(condition) => self.then(Node::Filter(condition)),
            None => self.clone(),
        }
    }

    /// A projection to just these columns, in this order, unless the plan has them so already.
    pub fn keeping(self: &Rc<Plan>, columns: &[Attribute]) -> Rc<Plan> {
        if self.output == columns {
            return self.clone();
        }
        self.then(Node::Project(
            columns.iter().map(NamedExpr::passthrough).collect(),
        ))
    }

    /// A projection to the plan's own columns, followed by `items`.
    pub fn adding(self: &Rc<Plan>, items: impl IntoIterator<Item = NamedExpr>) -> Rc<Plan> {
        let own = self.output.iter().map(NamedExpr::passthrough);
        self.then(Node::Project(own.chain(items).collect()))
    }

    /// DISTINCT, which is a GROUP BY of every column.
    pub fn distinct(self: &Rc<Plan>) -> Rc<Plan> {
        let mut keys = Vec::new();
        for column in &self.output {
            push_unique(&mut keys, column.clone());
        }
        let results = self.output.iter().map(NamedExpr::passthrough).collect();
        self.then(Node::Aggregate(Aggregate {
            keys,
            calls: Vec::new(),
            results,
        }))
    }

    /// The same plan, marked as coming from this piece of SQL.
    pub fn at(self: Rc<Plan>, span: Span) -> Rc<Plan> {
        Rc::new(Plan {
            span: Some(span),
            ..Rc::unwrap_or_clone(self)
        })
    }
}

/// Rewriting plans. A rebuilt node keeps the id, the span and the name of the one that it replaces.
impl Plan {
    /// Another node over other inputs, in this node's place.
    pub fn rebuilt(&self, node: Node, inputs: Vec<Rc<Plan>>) -> Rc<Plan> {
        let output = node
            .derive_output(&inputs)
            .unwrap_or_else(|| self.output.clone());
        Rc::new(Plan {
            id: self.id,
            node,
            inputs,
            output,
            span: self.span,
            source_name: self.source_name.clone(),
        })
    }

    pub(super) fn with_node(&self, node: Node) -> Rc<Plan> {
        self.rebuilt(node, self.inputs.clone())
    }

    pub fn with_inputs(&self, inputs: Vec<Rc<Plan>>) -> Rc<Plan> {
        self.rebuilt(self.node.clone(), inputs)
    }

    pub(super) fn with_input(&self, input: Rc<Plan>) -> Rc<Plan> {
        self.with_inputs(vec![input])
    }

    /// This node with each input replaced for which `change` returns a plan, or `None` if there is
    /// no such input.
    pub fn with_changed_inputs(
        &self,
        mut change: impl FnMut(&Rc<Plan>) -> Option<Rc<Plan>>,
    ) -> Option<Rc<Plan>> {
        let mut inputs = self.inputs.clone();
        let mut is_changed = false;
        for input in &mut inputs {
            if let Some(changed) = change(input) {
                *input = changed;
                is_changed = true;
            }
        }
        is_changed.then(|| self.with_inputs(inputs))
    }

    /// Splits this node's `aggregate` into one that only aggregates, and a projection above it that
    /// computes the results.
    pub fn with_results_apart(&self, aggregate: &Aggregate) -> Rc<Plan> {
        let bare = Aggregate::bare(aggregate.keys.clone(), aggregate.calls.clone());
        self.with_node(Node::Aggregate(bare))
            .then(Node::Project(aggregate.results.clone()))
    }

    /// The whole plan with `change` applied to each of its expressions.
    pub fn with_all_exprs(&self, change: &mut impl FnMut(&Expr) -> Expr) -> Rc<Plan> {
        let inputs = self
            .inputs
            .iter()
            .map(|input| input.with_all_exprs(change))
            .collect();
        self.rebuilt(self.node.map_exprs(change), inputs)
    }

    /// Gives each node its own id, inputs first, counting on from the `last` one given.
    pub fn numbered(&self, last: &mut NodeId) -> Rc<Plan> {
        let inputs = self
            .inputs
            .iter()
            .map(|input| input.numbered(last))
            .collect();
        last.0 += 1;
        Rc::new(Plan {
            id: *last,
            inputs,
            ..self.clone()
        })
    }
}

/// Looking at plans.
impl Plan {
    /// The first input, which for most nodes is the only one.
    pub fn input(&self) -> &Rc<Plan> {
        &self.inputs[0]
    }

    /// One input of a join.
    pub(super) fn side(&self, side: Side) -> &Rc<Plan> {
        &self.inputs[side.index()]
    }

    pub(super) fn left(&self) -> &Rc<Plan> {
        self.side(Side::Left)
    }

    pub(super) fn right(&self) -> &Rc<Plan> {
        self.side(Side::Right)
    }

    /// The columns of all inputs, which are those that the node's expressions can read.
    pub(super) fn input_columns(&self) -> Vec<Attribute> {
        self.inputs
            .iter()
            .flat_map(|input| &input.output)
            .cloned()
            .collect()
    }

    /// Whether this is a projection that computes nothing, and only drops or reorders columns.
    pub(super) fn only_selects_columns(&self) -> bool {
        matches!(&self.node, Node::Project(items) if items.iter().all(NamedExpr::is_passthrough))
    }

    /// Whether this is a projection that emits its input as it is.
    pub(super) fn is_noop_projection(&self) -> bool {
        self.only_selects_columns() && self.output == self.input().output
    }

    /// This node and all below it, parents first.
    pub fn nodes(&self) -> impl Iterator<Item = &Plan> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            let plan = stack.pop()?;
            stack.extend(plan.inputs.iter().rev().map(Rc::as_ref));
            Some(plan)
        })
    }

    /// What a sentence calls these rows: the names of the tables that they come from.
    pub fn describe_sources(&self) -> String {
        if let Some(name) = &self.source_name {
            return name.to_string();
        }
        match self.node {
            Node::Range(_) => "range".to_owned(),
            _ if self.inputs.is_empty() => "values".to_owned(),
            _ => {
                let names: Vec<String> = self
                    .inputs
                    .iter()
                    .map(|input| input.describe_sources())
                    .collect();
                names.join(" + ")
            }
        }
    }
}
