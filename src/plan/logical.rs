//! The logical plan: what to compute, with nothing yet about how.

use std::rc::Rc;

use super::dataflow::Outlet;
use super::window::WindowCalls;
use super::{GroupLimit, MatchRecognize, Table, TemporalJoin, Windows};
use crate::base::error::Span;
use crate::data::{Batch, DataType, Direction, Value};
use crate::expr::aggregate::NamedCall;
use crate::expr::{Attribute, Comparison, Expr, ExprOp, Named, columns_of};
use crate::protocol::NodeId;
pub use crate::sql::ast::JoinKind;

#[derive(Clone, Debug)]
pub struct Plan {
    pub id: NodeId,
    pub node: Node,
    pub inputs: Vec<Rc<Plan>>,
    pub output: Vec<Attribute>,
    /// The SQL that it came from, where a later refusal may need to point at it.
    pub span: Option<Span>,
    /// The view, table or alias whose rows these are, for the picture.
    pub source_name: Option<Rc<str>>,
}

#[derive(Clone, Debug)]
pub enum Node {
    Range(Range),
    Values(Batch),
    /// What a SELECT without FROM reads.
    OneRow,
    /// Reads the table's columns at these positions.
    Scan(Rc<Table>, Vec<usize>),
    /// An output of a box, with the name of its pipeline.
    Stream(Outlet, Rc<str>),
    /// The rows of the state at this position, inside a program.
    State(usize),
    /// Marks `time` as event time, and derives watermarks from `expr`.
    Watermark {
        time: Attribute,
        expr: Expr,
    },
    Alias(Rc<str>),
    /// Asks the join above for an algorithm.
    Hint(JoinHint),
    Repartition(Repartition),
    /// No rows, as a finished stage has shown.
    Empty,
    Project(Vec<Named>),
    Filter(Expr),
    Join(Join),
    Aggregate(Aggregate),
    Windows(Windows),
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
    Window(WindowCalls),
    GroupLimit(GroupLimit),
    /// Repeats each row as often as this column says.
    Replicate(Attribute),
    /// Gives each row once for each of these lists of expressions.
    Expand(Vec<Vec<Expr>>),
    Union,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    pub start: i64,
    pub step: i64,
    pub rows: u64,
    pub tasks: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Join {
    pub kind: JoinKind,
    pub condition: Option<Expr>,
    /// The column in which an existence join gives its answer.
    pub mark: Option<Attribute>,
    /// Whether the right side still reads columns of the left.
    pub is_lateral: bool,
    pub hints: [Option<JoinHint>; 2],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JoinHint {
    Broadcast,
    Merge,
    ShuffleHash,
    Cartesian,
}

/// Moves rows between partitions because a hint says so.
#[derive(Clone, Debug)]
pub struct Repartition {
    pub kind: RepartitionKind,
    /// Without keys, rows are dealt out in turn.
    pub keys: Vec<Expr>,
    pub partitions: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RepartitionKind {
    Hash,
    Range,
    /// By hash, but evenness matters more than keeping a key together.
    Rebalance,
    /// Into fewer partitions, without a shuffle.
    Coalesce,
}

#[derive(Clone, Debug)]
pub struct Aggregate {
    pub keys: Vec<Attribute>,
    pub calls: Vec<NamedCall>,
    /// The output, in terms of the keys and the calls' columns.
    pub results: Vec<Named>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SortKey {
    pub expr: Expr,
    pub direction: Direction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
}

impl Side {
    pub const BOTH: [Side; 2] = [Side::Left, Side::Right];

    pub fn other(self) -> Side {
        if self == Side::Left {
            Side::Right
        } else {
            Side::Left
        }
    }

    /// The position among a join's inputs.
    pub fn index(self) -> usize {
        self as usize
    }

    pub fn name(self) -> &'static str {
        if self == Side::Left { "left" } else { "right" }
    }
}

impl JoinKind {
    /// Whether a row of `side` that matches nothing still reaches the output.
    pub fn keeps_unmatched(self, side: Side) -> bool {
        match side {
            Side::Left => {
                !self.is_inner() && !matches!(self, JoinKind::RightOuter | JoinKind::LeftSemi)
            }
            Side::Right => matches!(self, JoinKind::RightOuter | JoinKind::FullOuter),
        }
    }

    /// Semi and anti joins use their right side only to test the left.
    pub fn only_tests(self) -> bool {
        matches!(self, JoinKind::LeftSemi | JoinKind::LeftAnti)
    }

    /// Whether each left row has to meet all of its matches in one place, so that only the right
    /// side can be built.
    pub fn decides_per_left_row(self) -> bool {
        self.only_tests() || matches!(self, JoinKind::LeftSingle | JoinKind::Existence)
    }

    pub fn is_inner(self) -> bool {
        matches!(self, JoinKind::Inner | JoinKind::Cross)
    }
}

/// Keys that are equal where `key` is equal or both are NULL, which keys themselves never are.
fn never_null(key: &Expr) -> Vec<Expr> {
    let stand_in = match key.data_type {
        DataType::Null => return vec![Expr::predicate(ExprOp::IsNull, vec![key.clone()])],
        DataType::Boolean => Value::Bool(false),
        DataType::Float | DataType::Double => Value::Float(0.0),
        DataType::Decimal(_) => Value::Decimal(0),
        DataType::String => Value::Text("".into()),
        _ => Value::Int(0),
    };
    let filled = Expr::new(
        ExprOp::Coalesce,
        vec![key.clone(), Expr::literal(stand_in, key.data_type)],
        key.data_type,
    );
    vec![filled, Expr::predicate(ExprOp::IsNull, vec![key.clone()])]
}

impl Join {
    pub fn new(kind: JoinKind, condition: Option<Expr>) -> Join {
        Join {
            kind,
            condition,
            mark: None,
            is_lateral: false,
            hints: [None; 2],
        }
    }

    /// Splits the condition into the keys that each side must match on, and whatever else it asks.
    pub fn keys(&self, left: &[Attribute], right: &[Attribute]) -> ([Vec<Expr>; 2], Option<Expr>) {
        let (mut keys, mut rest) = ([Vec::new(), Vec::new()], Vec::new());
        for part in self.condition.iter().flat_map(Expr::conjuncts) {
            let sides = |a: &Expr, b: &Expr| {
                !a.reads_only(&[])
                    && !b.reads_only(&[])
                    && a.reads_only(left)
                    && b.reads_only(right)
            };
            let pair = match (&part.op, part.args.as_slice()) {
                (ExprOp::Compare(Comparison::Equal | Comparison::NullSafeEqual), [a, b])
                    if sides(a, b) =>
                {
                    [a, b]
                }
                (ExprOp::Compare(Comparison::Equal | Comparison::NullSafeEqual), [a, b])
                    if sides(b, a) =>
                {
                    [b, a]
                }
                _ => {
                    rest.push(part);
                    continue;
                }
            };
            for (keys, key) in keys.iter_mut().zip(pair) {
                keys.extend(if part.op == ExprOp::Compare(Comparison::Equal) {
                    vec![key.clone()]
                } else {
                    never_null(key)
                });
            }
        }
        (keys, Expr::conjunction(rest))
    }

    /// The keys of a one-column NOT IN: an anti join in which a NULL on either side counts as a
    /// match.
    pub fn null_aware_keys(
        &self,
        left: &[Attribute],
        right: &[Attribute],
    ) -> Option<[Vec<Expr>; 2]> {
        let condition = self
            .condition
            .as_ref()
            .filter(|condition| condition.op == ExprOp::Or)?;
        let [equal, unknown] = condition.args.as_slice() else {
            return None;
        };
        let is_not_in = self.kind == JoinKind::LeftAnti
            && unknown.op == ExprOp::IsNull
            && unknown.args[0] == *equal;
        let (keys, rest) = Join::new(self.kind, Some(equal.clone())).keys(left, right);
        (is_not_in && rest.is_none() && keys[0].len() == 1).then_some(keys)
    }
}

impl Node {
    /// The columns that this node makes of its inputs. `None` for those that name their own.
    fn output(&self, inputs: &[Rc<Plan>]) -> Option<Vec<Attribute>> {
        Some(match self {
            Node::Range(_)
            | Node::Values(_)
            | Node::OneRow
            | Node::Scan(..)
            | Node::Stream(..)
            | Node::State(_)
            | Node::Union
            | Node::Expand(_)
            | Node::Empty => {
                return None;
            }
            Node::Project(items) | Node::Aggregate(Aggregate { results: items, .. }) => {
                columns_of(items)
            }
            Node::Join(Join {
                mark: Some(mark), ..
            }) => [inputs[0].output.clone(), vec![mark.clone()]].concat(),

            Node::Join(join) if !join.kind.only_tests() => {
                [&inputs[0].output[..], &inputs[1].output].concat()
            }
            Node::Window(window) => [inputs[0].output.clone(), window.columns()].concat(),
            Node::Windows(windows) => [&inputs[0].output[..], &windows.columns].concat(),
            Node::TemporalJoin(_) => [&inputs[0].output[..], &inputs[1].output].concat(),
            Node::Recognize(clause) => {
                [clause.partition.clone(), columns_of(&clause.measures)].concat()
            }
            _ => inputs[0].output.clone(),
        })
    }

    /// The same node with `change` applied to each of its expressions.
    pub fn map_exprs(&self, change: &mut impl FnMut(&Expr) -> Expr) -> Node {
        let mut node = self.clone();
        let exprs: Vec<&mut Expr> = match &mut node {
            Node::Watermark { expr, .. } | Node::Filter(expr) => vec![expr],
            Node::Project(items) => items.iter_mut().map(|item| &mut item.expr).collect(),
            Node::Join(join) | Node::TemporalJoin(TemporalJoin { join, .. }) => {
                join.condition.iter_mut().collect()
            }
            Node::Recognize(clause) => {
                let MatchRecognize { order, probes, .. } = &mut **clause;
                let keys = order.iter_mut().map(|key| &mut key.expr);
                keys.chain(probes.iter_mut().map(|probe| &mut probe.operand))
                    .collect()
            }
            Node::Aggregate(Aggregate { calls, results, .. }) => {
                let arguments = calls.iter_mut().flat_map(|named| named.call.exprs_mut());
                arguments
                    .chain(results.iter_mut().map(|item| &mut item.expr))
                    .collect()
            }
            Node::Window(window) => window.exprs_mut(),
            Node::Expand(copies) => copies.iter_mut().flatten().collect(),
            Node::Repartition(repartition) => repartition.keys.iter_mut().collect(),
            Node::Sort(keys) | Node::LocalSort(keys) => {
                keys.iter_mut().map(|key| &mut key.expr).collect()
            }
            Node::GroupLimit(GroupLimit {
                partition, order, ..
            }) => partition
                .iter_mut()
                .chain(order.iter_mut().map(|key| &mut key.expr))
                .collect(),
            _ => Vec::new(),
        };
        exprs.into_iter().for_each(|expr| *expr = change(expr));
        node
    }

    pub fn exprs(&self) -> Vec<Expr> {
        let mut exprs = Vec::new();
        self.map_exprs(&mut |expr| {
            exprs.push(expr.clone());
            expr.clone()
        });
        exprs
    }
}

impl Plan {
    /// A leaf or a union, which bring their own columns.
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

    pub fn new(node: Node, inputs: Vec<Rc<Plan>>) -> Rc<Plan> {
        let output = node
            .output(&inputs)
            .expect("leaves and unions are made by `with_output`");
        Plan::with_output(node, inputs, output)
    }

    /// A new node on top of this one.
    pub fn then(self: &Rc<Plan>, node: Node) -> Rc<Plan> {
        Plan::new(node, vec![self.clone()])
    }

    /// A filter on top of this node, unless there is nothing to test.
    pub fn filtered(self: &Rc<Plan>, conditions: Vec<Expr>) -> Rc<Plan> {
        Expr::conjunction(conditions).map_or_else(
            || self.clone(),
            |condition| self.then(Node::Filter(condition)),
        )
    }

    /// Just these of its columns, in this order.
    pub fn keeping(self: &Rc<Plan>, columns: &[Attribute]) -> Rc<Plan> {
        if self.output == columns {
            self.clone()
        } else {
            self.then(Node::Project(columns.iter().map(Named::same).collect()))
        }
    }

    pub fn at(self: Rc<Plan>, span: Span) -> Rc<Plan> {
        Rc::new(Plan {
            span: Some(span),
            ..Rc::unwrap_or_clone(self)
        })
    }

    /// This node's place in the plan, taken by another node over other inputs.
    pub fn rebuilt(&self, node: Node, inputs: Vec<Rc<Plan>>) -> Rc<Plan> {
        let output = node.output(&inputs).unwrap_or_else(|| self.output.clone());
        Rc::new(Plan {
            id: self.id,
            node,
            inputs,
            output,
            span: self.span,
            source_name: self.source_name.clone(),
        })
    }

    pub fn with_inputs(&self, inputs: Vec<Rc<Plan>>) -> Rc<Plan> {
        self.rebuilt(self.node.clone(), inputs)
    }

    /// This node over the inputs that `change` gives for its own. `None` if it gives none.
    pub fn with_changed_inputs(
        &self,
        change: impl FnMut(&Rc<Plan>) -> Option<Rc<Plan>>,
    ) -> Option<Rc<Plan>> {
        let changed: Vec<_> = self.inputs.iter().map(change).collect();
        let is_changed = changed.iter().any(Option::is_some);
        is_changed.then(|| {
            self.with_inputs(
                changed
                    .into_iter()
                    .zip(&self.inputs)
                    .map(|(new, old)| new.unwrap_or(old.clone()))
                    .collect(),
            )
        })
    }

    pub fn input(&self) -> &Rc<Plan> {
        &self.inputs[0]
    }

    /// DISTINCT, which is a GROUP BY of every column.
    pub fn distinct(self: &Rc<Plan>) -> Rc<Plan> {
        let mut keys: Vec<Attribute> = Vec::new();
        self.output
            .iter()
            .for_each(|column| keys.extend((!keys.contains(column)).then(|| column.clone())));
        let results = self.output.iter().map(Named::same).collect();
        self.then(Node::Aggregate(Aggregate {
            keys,
            calls: Vec::new(),
            results,
        }))
    }

    /// This node's `aggregate` as one that only aggregates, under a projection that computes its
    /// results.
    pub fn with_results_apart(&self, aggregate: &Aggregate) -> Rc<Plan> {
        let computed = aggregate
            .keys
            .iter()
            .chain(aggregate.calls.iter().map(|named| &named.column));
        let bare = Node::Aggregate(Aggregate {
            results: computed.map(Named::same).collect(),
            ..aggregate.clone()
        });
        self.rebuilt(bare, self.inputs.clone())
            .then(Node::Project(aggregate.results.clone()))
    }

    /// Its own columns, and then these.
    pub fn adding(self: &Rc<Plan>, items: impl IntoIterator<Item = Named>) -> Rc<Plan> {
        self.then(Node::Project(
            self.output.iter().map(Named::same).chain(items).collect(),
        ))
    }

    /// This node and all below it, parents first.
    pub fn nodes(&self) -> impl Iterator<Item = &Plan> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            stack
                .pop()
                .inspect(|plan| stack.extend(plan.inputs.iter().rev().map(Rc::as_ref)))
        })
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

    /// Gives each node its own id, after the `last` one given.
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

    /// What a sentence calls these rows: the names of the tables that they come from.
    pub fn describe_sources(&self) -> String {
        match (&self.source_name, self.inputs.as_slice()) {
            (Some(name), _) => name.to_string(),
            (None, []) => if matches!(self.node, Node::Range(_)) {
                "range"
            } else {
                "values"
            }
            .into(),
            (None, inputs) => inputs
                .iter()
                .map(|input| input.describe_sources())
                .collect::<Vec<_>>()
                .join(" + "),
        }
    }
}
