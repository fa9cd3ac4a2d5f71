//! Frees a subquery from the columns of the query around it, so that it can run once instead of
//! once for each outer row. The counterpart is Catalyst's `DecorrelateInnerQuery`, and the idea is
//! from Neumann and Kemper's "Unnesting Arbitrary Queries".
//!
//! The conditions that read outer columns are pulled up, operator by operator, until they can be
//! the condition of a join. An equality passes an aggregate by becoming one of its keys:
//!
//! ```text
//! Aggregate [max(amount)]                         Aggregate by [customer], [max(amount)]
//! +- Filter (customer = outer c.id)         =>    +- orders
//!    +- orders                                    to be joined on (customer = c.id)
//! ```
//!
//! That does not work for `amount < c.credit`, where each outer row selects another set of rows.
//! Such a condition is made local: the subquery is joined with the *domain*, the distinct values of
//! those outer columns, and reads them there. What is left to pull up is the equality of the domain
//! with the outer columns, and that can pass anything.

use std::rc::Rc;

use super::rule::RuleContext;
use crate::base::error::{Error, Result};
use crate::data::{DataType, Value};
use crate::expr::{Attribute, Comparison, Expr, ExprOp, NamedExpr, columns_of, typing};
use crate::plan::exprs::{compare, define, inline_into, push_unique};
use crate::plan::outline::node_name;
use crate::plan::window::WindowCalls;
use crate::plan::{
    Aggregate, FrameBound, Join, JoinKind, Node, Plan, Side, WindowCall, WindowFunction,
};

/// A plan that reads no outer column, with the conditions that were pulled out of it.
pub struct Decorrelated {
    pub plan: Rc<Plan>,
    /// These read the plan's columns and the outer ones, and select the rows that belong to each
    /// outer row.
    pub conditions: Vec<Expr>,
}

/// Who deals with the COUNT bug. An aggregate without GROUP BY emits a row even for no input, with
/// a COUNT of 0. Once it is grouped by the correlated columns, an outer row that selects nothing
/// finds no group at all.
#[derive(Clone, Copy, PartialEq)]
pub enum MissingGroups {
    /// The decorrelated plan must have a row for every outer row.
    Restore,
    /// The caller puts the aggregate's value for no input in the place of a missing match.
    LeaveToCaller,
}

/// Pulls out of `subquery` whatever reads the columns of `outer`.
pub fn decorrelate(
    subquery: &Rc<Plan>,
    outer: &Rc<Plan>,
    missing_groups: MissingGroups,
    context: &mut RuleContext,
) -> Result<Decorrelated> {
    let free = subquery.free_columns();
    if !free.iter().all(|column| outer.output.contains(column)) {
        let what = "a subquery that reads a column from further out than the rows around it";
        return Err(Error::unsupported(what).at(subquery.span));
    }
    let mut pulled = Decorrelator { outer, context }
        .pull_with(subquery, missing_groups)
        .map_err(|error| error.at(subquery.span))?;
    if let Some(span) = subquery.span {
        pulled.plan = pulled.plan.at(span);
    }
    Ok(pulled)
}

impl Decorrelated {
    /// The plan's columns that a condition equates with something of the outer query. The rows of
    /// one outer row agree on these, so they can serve as grouping or partition keys.
    fn keys(&self) -> impl Iterator<Item = &Attribute> {
        self.conditions
            .iter()
            .filter_map(|condition| equated_column(condition, &self.plan.output))
    }

    fn has_only_equalities(&self) -> bool {
        self.keys().count() == self.conditions.len()
    }

    fn columns_in_conditions(&self) -> Vec<Attribute> {
        self.conditions
            .iter()
            .flat_map(Expr::columns)
            .cloned()
            .collect()
    }

    /// The same conditions, pulled above one more node.
    fn then(self, node: Node) -> Decorrelated {
        Decorrelated {
            plan: self.plan.then(node),
            conditions: self.conditions,
        }
    }
}

/// The column among `inner`, if `condition` only says that it equals something of the outer query.
fn equated_column<'e>(condition: &'e Expr, inner: &[Attribute]) -> Option<&'e Attribute> {
    let ExprOp::Compare(Comparison::Equal | Comparison::NullSafeEqual) = condition.op else {
        return None;
    };
    let [left, right] = condition.args.as_slice() else {
        return None;
    };
    let inner_column = |operand: &'e Expr, other: &Expr| {
        let column = operand.as_column()?;
        let other_is_outer = other.columns().all(|read| !inner.contains(read));
        (inner.contains(column) && other_is_outer).then_some(column)
    };
    inner_column(left, right).or_else(|| inner_column(right, left))
}

/// The distinct values of some outer columns, under new ids. Catalyst's `DomainJoin` stands for a
/// join with it.
struct Domain {
    plan: Rc<Plan>,
    /// Maps each outer column to the domain's copy of it.
    renaming: Vec<NamedExpr>,
}

impl Domain {
    /// The conditions that match each outer row with its row of the domain. NULL is one of the
    /// values, so they are null-safe.
    fn conditions(&self) -> Vec<Expr> {
        self.renaming
            .iter()
            .map(|item| {
                compare(
                    item.expr.clone(),
                    Comparison::NullSafeEqual,
                    item.column.expr(),
                )
            })
            .collect()
    }

    /// Joins the domain with `inner`, whose conditions then read the domain for the outer columns.
    fn join(&self, kind: JoinKind, inner: Decorrelated) -> Decorrelated {
        let local = inner
            .conditions
            .iter()
            .map(|part| part.inline(&self.renaming))
            .collect();
        let join = Join::new(kind, Expr::conjunction(local));
        Decorrelated {
            plan: Plan::new(Node::Join(join), vec![self.plan.clone(), inner.plan]),
            conditions: self.conditions(),
        }
    }
}

/// The walk over one subquery.
struct Decorrelator<'a> {
    /// The rows around the subquery, from which domains are computed.
    outer: &'a Rc<Plan>,
    context: &'a mut RuleContext,
}

impl Decorrelator<'_> {
    fn pull(&mut self, plan: &Rc<Plan>) -> Result<Decorrelated> {
        self.pull_with(plan, MissingGroups::Restore)
    }

    fn pull_with(&mut self, plan: &Rc<Plan>, missing: MissingGroups) -> Result<Decorrelated> {
        if plan.free_columns().is_empty() {
            return Ok(Decorrelated {
                plan: plan.clone(),
                conditions: Vec::new(),
            });
        }
        match &plan.node {
            // The join that takes the subquery's place would not keep an order anyway.
            Node::Alias(_) | Node::Hint(_) | Node::Sort(_) => self.pull_with(plan.input(), missing),
            Node::Filter(condition) => self.pull_from_filter(plan, condition),
            Node::Project(items) => self.pull_through_projection(plan, items, missing),
            Node::Aggregate(aggregate) => self.pull_through_aggregate(plan, aggregate, missing),
            Node::Limit(rows) => self.pull_through_limit(plan.input(), *rows),
            Node::Join(join) if can_pull_through(plan, join) => self.pull_through_join(plan, join),
            Node::Window(window) if plan.own_free_columns().is_empty() => {
                self.pull_through_window(plan, window)
            }
            Node::Union => self.pull_through_union(plan),
            other => {
                let obstacle = obstacle_name(other);
                Err(Error::unsupported(format!(
                    "outer columns under {obstacle} in a subquery"
                )))
            }
        }
    }

    /// A filter keeps its local conditions, and gives up the correlated ones.
    fn pull_from_filter(&mut self, plan: &Plan, condition: &Expr) -> Result<Decorrelated> {
        let input = self.pull(plan.input())?;
        let (local, correlated): (Vec<Expr>, Vec<Expr>) = condition
            .conjuncts()
            .into_iter()
            .partition(|part| part.reads_only(&plan.input().output));
        if correlated.iter().any(Expr::has_part_that_needs_join) {
            return Err(Error::unsupported(
                "a subquery that reads a column from two levels out",
            ));
        }
        Ok(Decorrelated {
            plan: input.plan.filtered(local),
            conditions: [input.conditions, correlated].concat(),
        })
    }

    /// A projection has to pass on the columns that the pulled conditions read.
    fn pull_through_projection(
        &mut self,
        plan: &Plan,
        items: &[NamedExpr],
        missing: MissingGroups,
    ) -> Result<Decorrelated> {
        let mut input = self.pull_with(plan.input(), missing)?;
        let mut items = items.to_vec();
        let outer_columns = plan.own_free_columns();
        if !outer_columns.is_empty() {
            // The items themselves read outer columns, which only a domain can supply.
            let domain = self.domain(&[input.columns_in_conditions(), outer_columns].concat());
            input = domain.join(JoinKind::Inner, input);
            items = inline_into(&items, &domain.renaming);
        }
        let needed = input.columns_in_conditions();
        for column in &input.plan.output {
            if needed.contains(column) && !plan.output.contains(column) {
                items.push(NamedExpr::passthrough(column));
            }
        }
        Ok(input.then(Node::Project(items)))
    }

    fn pull_through_join(&mut self, plan: &Plan, join: &Join) -> Result<Decorrelated> {
        let left = self.pull(plan.left())?;
        let right = self.pull(plan.right())?;
        let available = plan.input_columns();
        let (local, correlated): (Vec<Expr>, Vec<Expr>) = join
            .conjuncts()
            .into_iter()
            .partition(|part| part.reads_only(&available));
        let node = Node::Join(join.with_conditions(local));
        Ok(Decorrelated {
            plan: plan.rebuilt(node, vec![left.plan, right.plan]),
            conditions: [left.conditions, right.conditions, correlated].concat(),
        })
    }

    /// The rows of each outer row become window partitions of their own.
    fn pull_through_window(&mut self, plan: &Plan, window: &WindowCalls) -> Result<Decorrelated> {
        let input = self.pull_as_equalities(plan.input())?;
        let mut window = window.clone();
        window.partition.extend(input.keys().map(Attribute::expr));
        Ok(input.then(Node::Window(window)))
    }

    /// The rows of each outer row become groups of their own.
    fn pull_through_aggregate(
        &mut self,
        plan: &Plan,
        original: &Aggregate,
        missing: MissingGroups,
    ) -> Result<Decorrelated> {
        if !plan.own_free_columns().is_empty() {
            return Err(Error::unsupported(
                "an outer column among the aggregates or keys of a subquery",
            ));
        }
        let input = self.pull_as_equalities(plan.input())?;
        let mut aggregate = original.clone();
        let mut new_results = Vec::new();
        for key in input.keys() {
            push_unique(&mut aggregate.keys, key.clone());
            if !plan.output.contains(key) {
                push_unique(&mut new_results, NamedExpr::passthrough(key));
            }
        }

        let over_nothing = aggregate.calls_over_nothing(self.context.dialect)?;
        if original.keys.is_empty() && missing == MissingGroups::Restore {
            return self.aggregate_for_every_outer_row(input, aggregate, over_nothing);
        }
        aggregate.results.extend(new_results);
        Ok(input.then(Node::Aggregate(aggregate)))
    }

    /// Avoids the COUNT bug: a left join from the domain has a row for every outer row, and where
    /// it finds no group, each call takes the value that it has `over_nothing`.
    fn aggregate_for_every_outer_row(
        &mut self,
        input: Decorrelated,
        aggregate: Aggregate,
        over_nothing: Vec<NamedExpr>,
    ) -> Result<Decorrelated> {
        let computed = [aggregate.keys.clone(), columns_of(&over_nothing)].concat();
        let grouped = input.then(Node::Aggregate(Aggregate {
            keys: aggregate.keys,
            calls: aggregate.calls,
            results: computed.iter().map(NamedExpr::passthrough).collect(),
        }));
        let domain = self.domain(&grouped.columns_in_conditions());
        let padded = domain.join(JoinKind::LeftOuter, grouped);

        let mut filled_calls = Vec::new();
        for NamedExpr { expr, column } in over_nothing {
            let filled = typing::coalesce(self.context.dialect, vec![column.expr(), expr])?;
            filled_calls.push(define(&column, filled));
        }
        let mut items = inline_into(&aggregate.results, &filled_calls);
        items.extend(domain.plan.output.iter().map(NamedExpr::passthrough));
        Ok(padded.then(Node::Project(items)))
    }

    /// The inputs of a union have different conditions, so each meets its own in a join with the
    /// domain.
    fn pull_through_union(&mut self, plan: &Plan) -> Result<Decorrelated> {
        let outer_columns = plan.free_columns();
        let mut inputs = Vec::new();
        let mut domains = Vec::new();
        for input in &plan.inputs {
            let pulled = self.pull(input)?;
            let domain = self.domain(&outer_columns);
            let joined = domain.join(JoinKind::Inner, pulled).plan;
            inputs.push(joined.keeping(&[&input.output[..], &domain.plan.output].concat()));
            domains.push(domain);
        }
        // A union's columns are named after those of its first input.
        let output = [&plan.output[..], &domains[0].plan.output].concat();
        Ok(Decorrelated {
            plan: Plan::with_output(Node::Union, inputs, output),
            conditions: domains[0].conditions(),
        })
    }

    /// A limit for each outer row becomes a filter on `row_number()` within that row's partition.
    fn pull_through_limit(&mut self, limited: &Rc<Plan>, rows: u64) -> Result<Decorrelated> {
        // The projection that drops the sort keys is left out, since the window needs them.
        let drops_sort_keys =
            limited.only_selects_columns() && matches!(limited.input().node, Node::Sort(_));
        let sorted = if drops_sort_keys {
            limited.input()
        } else {
            limited
        };
        let order = match &sorted.node {
            Node::Sort(keys) => keys.clone(),
            _ => Vec::new(),
        };
        let input = self.pull_as_equalities(sorted)?;

        let number = self.context.columns.make("row_number", DataType::Int);
        let window = WindowCalls {
            partition: input.keys().map(Attribute::expr).collect(),
            order,
            calls: vec![WindowCall {
                function: WindowFunction::RowNumber,
                frame: [FrameBound::Unbounded, FrameBound::Rows(0)],
                column: number.clone(),
            }],
        };
        let limit = Expr::literal(Value::Int(rows as i64), DataType::BigInt);
        let dialect = self.context.dialect;
        let is_kept = typing::compare(dialect, Comparison::LessOrEqual, number.expr(), limit)?;
        Ok(input.then(Node::Window(window)).then(Node::Filter(is_kept)))
    }

    /// Decorrelates the input of an operator that only equalities can pass. If there are other
    /// conditions, it joins a domain in.
    fn pull_as_equalities(&mut self, plan: &Rc<Plan>) -> Result<Decorrelated> {
        let pulled = self.pull(plan)?;
        if pulled.has_only_equalities() {
            return Ok(pulled);
        }
        let domain = self.domain(&pulled.columns_in_conditions());
        Ok(domain.join(JoinKind::Inner, pulled))
    }

    /// The domain of the outer columns among `read`.
    fn domain(&mut self, read: &[Attribute]) -> Domain {
        let mut renaming: Vec<NamedExpr> = Vec::new();
        let mut copies = Vec::new();
        for column in &self.outer.output {
            let is_new = renaming.iter().all(|item| item.column != *column);
            if is_new && read.contains(column) {
                let copy = self.context.columns.make(&column.name, column.data_type);
                renaming.push(define(column, copy.expr()));
                copies.push(define(&copy, column.expr()));
            }
        }
        Domain {
            plan: self.outer.then(Node::Project(copies)).distinct(),
            renaming,
        }
    }
}

/// What the user wrote, or else what a plan calls the operator, for one that conditions cannot be
/// pulled through.
fn obstacle_name(node: &Node) -> String {
    let written = match node {
        Node::Join(join) if join.is_lateral => "a lateral join",
        Node::Join(join) if join.kind.is_semi_or_anti() => {
            "a semi or anti join, INTERSECT or EXCEPT"
        }
        Node::Join(_) => "an outer join",
        Node::Expand(_) => "grouping sets or UNPIVOT",
        Node::Replicate(_) => "INTERSECT ALL or EXCEPT ALL",
        Node::Window(_) => "a window function",
        Node::Offset(_) => "an OFFSET",
        other => return format!("a {} operator", node_name(other)),
    };
    written.to_owned()
}

/// Conditions can leave an inner join from anywhere. They can leave any other join only from a left
/// side that is never padded, since elsewhere they decide which rows find a match.
fn can_pull_through(plan: &Plan, join: &Join) -> bool {
    if join.kind.is_inner() && !join.is_lateral {
        return true;
    }
    plan.right().free_columns().is_empty()
        && plan.own_free_columns().is_empty()
        && !join.kind.pads(Side::Left)
}
