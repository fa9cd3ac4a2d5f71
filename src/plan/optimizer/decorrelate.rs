//! Frees a subquery from the columns of the query around it, so that it can run once instead of
//! once a row.
//!
//! The conditions that read outer columns are pulled up, operator by operator, until they can be
//! the condition of a join. An equality passes an aggregate by becoming one of its keys. Anything
//! else that cannot be pulled is made local: the subquery is joined with the *domain*, the distinct
//! values of those outer columns, and reads them there.

use std::rc::Rc;

use super::RuleContext;
use crate::base::error::{Error, Result};
use crate::data::{DataType, Value};
use crate::expr::{Attribute, Comparison, Expr, ExprOp, Named, columns_of, typing};
use crate::plan::window::WindowCalls;
use crate::plan::{
    Aggregate, FrameBound, Join, JoinKind, Node, Plan, Side, SortKey, WindowCall, WindowFunction,
};

/// A plan, and the conditions on its columns and the outer ones that pick each outer row's share of
/// it.
type Pulled = (Rc<Plan>, Vec<Expr>);

/// The subquery's own column, if `condition` only says that it equals something of the outer query.
fn equated<'e>(condition: &'e Expr, own: &[Attribute]) -> Option<&'e Attribute> {
    let (ExprOp::Compare(Comparison::Equal | Comparison::NullSafeEqual), [a, b]) =
        (&condition.op, condition.args.as_slice())
    else {
        return None;
    };
    let inner = |(inner, outer): (&'e Expr, &Expr)| {
        inner.as_column().filter(|column| {
            own.contains(column) && outer.columns().all(|read| !own.contains(read))
        })
    };
    [(a, b), (b, a)].into_iter().find_map(inner)
}

/// The distinct values of some outer columns, under new names.
struct Domain {
    plan: Rc<Plan>,
    /// From each outer column to its new name.
    renaming: Vec<Named>,
}

impl Domain {
    fn conditions(&self) -> Vec<Expr> {
        self.renaming
            .iter()
            .map(|item| {
                Expr::predicate(
                    ExprOp::Compare(Comparison::NullSafeEqual),
                    vec![item.expr.clone(), item.column.expr()],
                )
            })
            .collect()
    }

    fn localised(&self, conditions: &[Expr]) -> Option<Expr> {
        Expr::conjunction(
            conditions
                .iter()
                .map(|condition| condition.inline(&self.renaming))
                .collect(),
        )
    }
}

impl RuleContext {
    /// With `caller_fills_in`, an aggregate need give no row to an outer row that has no share of
    /// its input.
    pub(super) fn decorrelate(
        &mut self,
        plan: &Rc<Plan>,
        outer: &Rc<Plan>,
        caller_fills_in: bool,
    ) -> Result<Pulled> {
        let placed = |error: Error| error.at(plan.span);
        if !plan
            .free_columns()
            .iter()
            .all(|column| outer.output.contains(column))
        {
            return Err(placed(Error::unsupported(
                "a subquery that reads a column from further out than the rows around it",
            )));
        }
        let (pulled, conditions) = self.pull(plan, outer, caller_fills_in).map_err(placed)?;
        Ok((plan.span.into_iter().fold(pulled, Plan::at), conditions))
    }

    fn pull(&mut self, plan: &Rc<Plan>, outer: &Rc<Plan>, caller_fills_in: bool) -> Result<Pulled> {
        if plan.free_columns().is_empty() {
            return Ok((plan.clone(), Vec::new()));
        }
        let is_local = |part: &Expr| {
            part.reads_only(
                &plan
                    .inputs
                    .iter()
                    .flat_map(|input| input.output.clone())
                    .collect::<Vec<_>>(),
            )
        };
        match &plan.node {
            Node::Alias(_) | Node::Hint(_) | Node::Sort(_) => {
                self.pull(plan.input(), outer, caller_fills_in)
            }
            Node::Filter(condition) => {
                let (input, conditions) = self.pull(plan.input(), outer, false)?;
                let (local, correlated): (Vec<Expr>, Vec<Expr>) =
                    condition.conjuncts().into_iter().partition(is_local);
                if correlated.iter().any(Expr::has_part_that_needs_join) {
                    return Err(Error::unsupported(
                        "a subquery that reads a column from two levels out",
                    ));
                }
                Ok((input.filtered(local), [conditions, correlated].concat()))
            }
            Node::Project(_) => {
                let pulled = self.pull(plan.input(), outer, caller_fills_in)?;
                let ((input, conditions), Node::Project(mut items)) =
                    self.localise(plan, pulled, outer, false)
                else {
                    unreachable!("the node keeps its kind")
                };
                let read = input.output.iter().filter(|own| {
                    conditions
                        .iter()
                        .flat_map(Expr::columns)
                        .any(|column| column == *own)
                });
                items.extend(
                    read.filter(|column| !plan.output.contains(column))
                        .map(Named::same),
                );
                Ok((input.then(Node::Project(items)), conditions))
            }
            Node::Aggregate(_) => self.pull_through_aggregate(plan, outer, caller_fills_in),
            Node::Limit(rows) => self.pull_through_limit(plan.input(), *rows, outer),
            Node::Join(join)
                if (join.kind.is_inner() && !join.is_lateral)
                    || (plan.inputs[1].free_columns().is_empty()
                        && plan.own_free_columns().is_empty()
                        && !join.kind.keeps_unmatched(Side::Right)) =>
            {
                let ((left, of_left), (right, of_right)) = (
                    self.pull(&plan.inputs[0], outer, false)?,
                    self.pull(&plan.inputs[1], outer, false)?,
                );
                let (local, correlated): (Vec<Expr>, Vec<Expr>) = join
                    .condition
                    .iter()
                    .flat_map(Expr::conjuncts)
                    .partition(is_local);
                let join = Node::Join(Join {
                    condition: Expr::conjunction(local),
                    ..join.clone()
                });
                Ok((
                    plan.rebuilt(join, vec![left, right]),
                    [of_left, of_right, correlated].concat(),
                ))
            }
            // Each outer row's share is a partition of its own.
            Node::Window(_) if plan.own_free_columns().is_empty() => {
                let pulled = self.pull(plan.input(), outer, false)?;
                let ((input, conditions), Node::Window(mut window)) =
                    self.localise(plan, pulled, outer, true)
                else {
                    unreachable!("the node keeps its kind")
                };
                window.partition.extend(
                    conditions
                        .iter()
                        .filter_map(|it| equated(it, &input.output))
                        .map(Attribute::expr),
                );
                Ok((input.then(Node::Window(window)), conditions))
            }
            Node::Union => self.pull_through_union(plan, outer),
            _ => Err(Error::unsupported(
                "outer columns under grouping sets or an outer join of a subquery",
            )),
        }
    }

    fn domain<'c>(
        &mut self,
        outer: &Rc<Plan>,
        read: impl Iterator<Item = &'c Attribute> + Clone,
    ) -> Domain {
        let mut renaming: Vec<Named> = Vec::new();
        for column in &outer.output {
            if read.clone().any(|read| read == column)
                && renaming.iter().all(|item| item.column != *column)
            {
                renaming.push(Named {
                    expr: self.columns.make(&column.name, column.data_type).expr(),
                    column: column.clone(),
                });
            }
        }
        let fresh = renaming.iter().filter_map(|item| {
            Some(Named {
                expr: item.column.expr(),
                column: item.expr.as_column()?.clone(),
            })
        });
        Domain {
            plan: outer.then(Node::Project(fresh.collect())).distinct(),
            renaming,
        }
    }

    /// Joins in the domain if `plan`'s own node reads outer columns, or needs its conditions to be
    /// equalities and they are not. Gives the node's new input, and the node reading that.
    fn localise(
        &mut self,
        plan: &Plan,
        (input, conditions): Pulled,
        outer: &Rc<Plan>,
        needs_equalities: bool,
    ) -> (Pulled, Node) {
        let own = plan.own_free_columns();
        if own.is_empty()
            && (!needs_equalities
                || conditions
                    .iter()
                    .all(|condition| equated(condition, &input.output).is_some()))
        {
            return ((input, conditions), plan.node.clone());
        }
        let read: Vec<Attribute> = conditions
            .iter()
            .flat_map(Expr::columns)
            .cloned()
            .chain(own)
            .collect();
        let domain = self.domain(outer, read.iter());
        let joined = Plan::new(
            Node::Join(Join::new(JoinKind::Inner, domain.localised(&conditions))),
            vec![domain.plan.clone(), input],
        );
        (
            (joined, domain.conditions()),
            plan.node
                .map_exprs(&mut |expr| expr.inline(&domain.renaming)),
        )
    }

    fn pull_through_aggregate(
        &mut self,
        plan: &Plan,
        outer: &Rc<Plan>,
        caller_fills_in: bool,
    ) -> Result<Pulled> {
        if !plan.own_free_columns().is_empty() {
            return Err(Error::unsupported(
                "an outer column among the aggregates or keys of a subquery",
            ));
        }
        let pulled = self.pull(plan.input(), outer, false)?;
        let ((input, conditions), Node::Aggregate(mut aggregate)) =
            self.localise(plan, pulled, outer, true)
        else {
            unreachable!("the node keeps its kind")
        };
        let was_global = aggregate.keys.is_empty();
        let mut added: Vec<Attribute> = Vec::new();
        for key in conditions
            .iter()
            .filter_map(|condition| equated(condition, &input.output))
        {
            aggregate
                .keys
                .extend((!aggregate.keys.contains(key)).then(|| key.clone()));
            added.extend((!plan.output.contains(key) && !added.contains(key)).then(|| key.clone()));
        }

        // A global aggregate has a row even for no input, and a grouped one has not: COUNT would
        // give NULL for 0.
        let over_nothing = aggregate.calls_over_nothing(self.dialect)?;
        if !was_global || caller_fills_in {
            aggregate.results.extend(added.iter().map(Named::same));
            return Ok((input.then(Node::Aggregate(aggregate)), conditions));
        }
        let passed = aggregate
            .keys
            .iter()
            .cloned()
            .chain(columns_of(&over_nothing))
            .map(|column| Named::same(&column))
            .collect();
        let grouped = input.then(Node::Aggregate(Aggregate {
            results: passed,
            ..aggregate.clone()
        }));
        let read: Vec<Attribute> = conditions.iter().flat_map(Expr::columns).cloned().collect();
        let domain = self.domain(outer, read.iter());
        let every_value = Plan::new(
            Node::Join(Join::new(
                JoinKind::LeftOuter,
                domain.localised(&conditions),
            )),
            vec![domain.plan.clone(), grouped],
        );
        let filled = |item: Named| {
            Ok(Named {
                expr: typing::coalesce(self.dialect, vec![item.column.expr(), item.expr])?,
                column: item.column,
            })
        };
        let filled = over_nothing
            .into_iter()
            .map(filled)
            .collect::<Result<Vec<Named>>>()?;
        let results = aggregate.results.into_iter().map(|item| Named {
            expr: item.expr.inline(&filled),
            ..item
        });
        Ok((
            every_value.then(Node::Project(
                results
                    .chain(domain.plan.output.iter().map(Named::same))
                    .collect(),
            )),
            domain.conditions(),
        ))
    }

    /// The sides have different conditions, so each meets its own in a join with the domain.
    fn pull_through_union(&mut self, plan: &Plan, outer: &Rc<Plan>) -> Result<Pulled> {
        let (read, mut sides, mut first) = (plan.free_columns(), Vec::new(), None);
        for side in &plan.inputs {
            let ((rows, conditions), domain) = (
                self.pull(side, outer, false)?,
                self.domain(outer, read.iter()),
            );
            let join = Node::Join(Join::new(JoinKind::Inner, domain.localised(&conditions)));
            sides.push(
                Plan::new(join, vec![domain.plan.clone(), rows])
                    .keeping(&[&side.output[..], &domain.plan.output].concat()),
            );
            first.get_or_insert(domain);
        }
        let first = first.expect("a union has sides");
        Ok((
            Plan::with_output(
                Node::Union,
                sides,
                [&plan.output[..], &first.plan.output].concat(),
            ),
            first.conditions(),
        ))
    }

    /// A limit for each outer row is a row number within each value of the keys.
    fn pull_through_limit(
        &mut self,
        below: &Rc<Plan>,
        rows: u64,
        outer: &Rc<Plan>,
    ) -> Result<Pulled> {
        // The projection that drops the sort keys is left out, since the keys are needed here.
        let sorted = match &below.node {
            Node::Project(items)
                if items.iter().all(Named::is_passthrough)
                    && matches!(below.input().node, Node::Sort(_)) =>
            {
                below.input()
            }
            _ => below,
        };
        let order: Vec<SortKey> = if let Node::Sort(keys) = &sorted.node {
            keys.clone()
        } else {
            Vec::new()
        };
        let pulled = self.pull(sorted, outer, false)?;
        let ((input, conditions), _) =
            self.localise(&sorted.then(Node::Limit(rows)), pulled, outer, true);
        let partition = conditions
            .iter()
            .filter_map(|condition| equated(condition, &input.output))
            .map(Attribute::expr)
            .collect();
        let (numbered, number) = self.numbered(&input, partition, order);
        let limit = Expr::literal(Value::Int(rows as i64), DataType::BigInt);
        Ok((
            numbered.filtered(vec![typing::compare(
                self.dialect,
                Comparison::LessOrEqual,
                number.expr(),
                limit,
            )?]),
            conditions,
        ))
    }

    /// Numbers the rows of each partition.
    fn numbered(
        &mut self,
        plan: &Rc<Plan>,
        partition: Vec<Expr>,
        order: Vec<SortKey>,
    ) -> (Rc<Plan>, Attribute) {
        let column = self.columns.make("row_number", DataType::Int);
        let call = WindowCall {
            function: WindowFunction::RowNumber,
            frame: [FrameBound::Unbounded, FrameBound::Rows(0)],
            column: column.clone(),
        };
        (
            plan.then(Node::Window(WindowCalls {
                partition,
                order,
                calls: vec![call],
            })),
            column,
        )
    }
}
