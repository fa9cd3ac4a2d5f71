//! Finds the cheapest order for a set of inner joins by dynamic programming, as System R did
//! (Selinger and others).
//!
//! The best plan for a set of tables joins the best plans of two smaller sets. So the sets are
//! solved by rising size, and only one plan is kept for each. A plan costs the rows and bytes of
//! its intermediate results.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::reorder_joins::connects;
use super::{RewriteReason, Rule, RuleContext};
use crate::base::settings;
use crate::expr::{Attribute, Expr, Named};
use crate::plan::estimate::{Estimate, Estimator};
use crate::plan::{Join, JoinKind, Node, Plan};

pub const RULE: Rule = Rule {
    on_each_node: false,
    ..Rule::spark("CostBasedJoinReorder", rewrite)
};

/// One way to join some of the tables.
#[derive(Clone)]
struct Candidate {
    /// A bit for each table.
    tables: u32,
    plan: Rc<Plan>,
    estimate: Estimate,
    /// The rows and the bytes of all joins below the top one.
    cost: [f64; 2],
}

struct Search<'a> {
    conditions: Vec<Expr>,
    output: &'a [Attribute],
    estimator: Estimator<'a>,
    row_weight: f64,
}

/// The join that this node is, or merely narrows, if that may be reordered.
fn movable_join(plan: &Rc<Plan>) -> Option<(&Rc<Plan>, &Expr)> {
    match &plan.node {
        Node::Join(Join {
            kind,
            condition: Some(condition),
            hints: [None, None],
            ..
        }) if kind.is_inner() => Some((plan, condition)),
        Node::Project(items) if items.iter().all(Named::is_passthrough) => {
            movable_join(plan.input())
        }
        _ => None,
    }
}

fn flatten(plan: &Rc<Plan>, tables: &mut Vec<Rc<Plan>>, conditions: &mut Vec<Expr>) {
    let Some((join, condition)) = movable_join(plan) else {
        return tables.push(plan.clone());
    };
    join.inputs
        .iter()
        .for_each(|input| flatten(input, tables, conditions));
    conditions.extend(condition.conjuncts());
}

/// The tables' names, in parentheses as they are joined.
fn shape(plan: &Rc<Plan>) -> String {
    let side = |input: &Rc<Plan>| {
        if movable_join(input).is_some() {
            format!("({})", shape(input))
        } else {
            shape(input)
        }
    };
    movable_join(plan).map_or_else(
        || plan.describe_sources(),
        |(join, _)| join.inputs.iter().map(side).collect::<Vec<_>>().join(" ⋈ "),
    )
}

fn intermediate_rows(plan: &Rc<Plan>, estimator: Estimator<'_>) -> u128 {
    let inner = movable_join(plan)
        .into_iter()
        .flat_map(|(join, _)| &join.inputs)
        .filter(|it| movable_join(it).is_some());
    let rows = |join: &Rc<Plan>| {
        estimator
            .of(join)
            .rows
            .unwrap_or(0)
            .saturating_add(intermediate_rows(join, estimator))
    };
    inner.map(rows).fold(0, u128::saturating_add)
}

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    if context.settings.get_if_applicable(&settings::COST_BASED) != Some(true)
        || !context.settings.get(&settings::REORDER_JOINS)
    {
        return None;
    }
    let (mut tables, mut conditions) = (Vec::new(), Vec::new());
    flatten(plan, &mut tables, &mut conditions);
    let is_in_reach =
        (3..=context.settings.get(&settings::REORDER_MOST_TABLES) as usize).contains(&tables.len());
    let estimator = Estimator::new(&context.settings);
    match tables
        .iter()
        .find(|table| estimator.of(table).rows.is_none())
        .filter(|_| is_in_reach)
    {
        Some(table) => context.because(RewriteReason::NoRowCount {
            table: table.describe_sources(),
        }),
        None if is_in_reach => {
            let tables = tables
                .iter()
                .map(|table| rewrite(table, context).unwrap_or_else(|| table.clone()))
                .collect();
            let row_weight = context.settings.get(&settings::REORDER_ROW_WEIGHT);
            let best = Search {
                conditions,
                output: &plan.output,
                estimator,
                row_weight,
            }
            .best(tables)?
            .keeping(&plan.output);
            let (order, rows, rows_as_written) = (
                shape(&best),
                intermediate_rows(&best, estimator),
                intermediate_rows(plan, estimator),
            );
            let is_new = order != shape(plan);
            context.because(if is_new {
                RewriteReason::OrderedByCost {
                    order,
                    rows,
                    rows_as_written,
                }
            } else {
                RewriteReason::OrderKept { rows }
            });
            return Some(best);
        }
        None => {}
    }
    plan.with_changed_inputs(|input| rewrite(input, context))
}

impl Search<'_> {
    /// `None` if some tables have no condition between them.
    fn best(&self, tables: Vec<Rc<Plan>>) -> Option<Rc<Plan>> {
        let alone = |(number, plan): (usize, Rc<Plan>)| Candidate {
            tables: 1 << number,
            estimate: self.estimator.of(&plan),
            plan,
            cost: [0.0; 2],
        };
        let count = tables.len();
        let mut by_size: Vec<Vec<Candidate>> = vec![
            Vec::new(),
            tables.into_iter().enumerate().map(alone).collect(),
        ];
        for size in 2..=count {
            let (mut found, mut places): (Vec<Candidate>, BTreeMap<u32, usize>) =
                Default::default();
            for smaller in 1..=size / 2 {
                for (position, one) in by_size[smaller].iter().enumerate() {
                    let others =
                        by_size[size - smaller]
                            .iter()
                            .skip(if smaller == size - smaller {
                                position
                            } else {
                                0
                            });
                    for joined in others.filter_map(|other| self.join(one, other)) {
                        match *places.entry(joined.tables).or_insert(found.len()) {
                            place if place == found.len() => found.push(joined),
                            place if self.is_cheaper(&joined, &found[place]) => {
                                found[place] = joined
                            }
                            _ => {}
                        }
                    }
                }
            }
            by_size.push(found);
        }
        by_size[count].pop().map(|best| best.plan)
    }

    /// A weighted geometric mean, so that neither rows nor bytes win by their scale.
    fn is_cheaper(&self, a: &Candidate, b: &Candidate) -> bool {
        let ratio = |part: usize, weight: f64| libm::pow(a.cost[part] / b.cost[part], weight);
        !b.cost.contains(&0.0) && ratio(0, self.row_weight) * ratio(1, 1.0 - self.row_weight) < 1.0
    }

    fn join(&self, one: &Candidate, other: &Candidate) -> Option<Candidate> {
        if one.tables & other.tables != 0 {
            return None;
        }
        let parts = self
            .conditions
            .iter()
            .filter(|part| connects(part, &one.plan, &other.plan));
        let node = Node::Join(Join::new(
            JoinKind::Inner,
            Some(Expr::conjunction(parts.cloned().collect())?),
        ));
        // The deeper side goes left.
        let sides = if one.tables.count_ones() >= other.tables.count_ones() {
            [one, other]
        } else {
            [other, one]
        };
        let join = Plan::new(node, sides.map(|side| side.plan.clone()).into());
        let mut estimate = self
            .estimator
            .above(&join, &sides.map(|side| side.estimate.clone()));

        let tables = one.tables | other.tables;
        let is_open = |part: &&Expr| {
            !part.reads_only(&join.output) && part.columns().any(|it| join.output.contains(it))
        };
        let later: Vec<&Attribute> = self
            .conditions
            .iter()
            .filter(is_open)
            .flat_map(Expr::columns)
            .chain(self.output)
            .collect();
        let plan = join.keeping(
            &join
                .output
                .iter()
                .filter(|column| later.contains(column))
                .cloned()
                .collect::<Vec<_>>(),
        );
        if !Rc::ptr_eq(&plan, &join) {
            estimate = self.estimator.above(&plan, &[estimate]);
        }
        let spent = |side: &Candidate| match side.tables.count_ones() {
            1 => [0.0; 2],
            _ => [
                side.cost[0] + side.estimate.rows.unwrap_or(0) as f64,
                side.cost[1] + side.estimate.bytes as f64,
            ],
        };
        Some(Candidate {
            tables,
            plan,
            estimate,
            cost: [0, 1].map(|part| spent(one)[part] + spent(other)[part]),
        })
    }
}
