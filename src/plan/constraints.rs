//! The conditions that every row of a plan is known to meet, and what follows from them. The
//! counterparts are Catalyst's `QueryPlanConstraints` and `ConstraintHelper`.
//!
//! Facts start at filters and at the conditions of inner joins, and travel upwards for as long as
//! their columns do. Two kinds of inference add to them:
//!
//! ```text
//! a > 5                  implies    a IS NOT NULL
//! a > 5 AND a = b        implies    b > 5
//! ```
//!
//! `InferFiltersFromConstraints` turns new facts into filters, and `PruneFilters` drops a filter
//! that is a fact already.

use super::exprs::{define, in_terms_of, is_about, push_condition, renaming};
use super::{Join, JoinKind, Node, Plan, Side};
use crate::data::Value;
use crate::expr::{Attribute, Comparison, Expr, ExprOp, NamedExpr};

/// Equalities multiply the facts, so past this many they are no longer used to derive more.
const FACTS_MAX: usize = 100;

/// These functions do return NULL for a NULL argument, but Spark infers nothing from that.
const FUNCTIONS_WITHOUT_INFERENCE: [&str; 3] = ["concat", "round", "bround"];

impl Plan {
    /// Conditions on the output columns that every row is known to meet.
    pub(super) fn constraints(&self) -> Vec<Expr> {
        let mut facts = match &self.node {
            Node::Filter(condition) => {
                with_consequences(&[self.input().constraints(), condition.conjuncts()].concat())
            }
            Node::Project(items) => self.constraints_through(items),
            Node::Aggregate(aggregate) => self.constraints_through(&aggregate.results),
            Node::Join(join) => self.join_constraints(join),
            Node::Union => self.union_constraints(),
            Node::Expand(_) | Node::Recognize(_) => Vec::new(),
            _ if self.inputs.is_empty() => Vec::new(),
            _ => self.input().constraints(),
        };
        facts.retain(|fact| is_about(fact, &self.output));
        facts
    }

    /// The input's facts in terms of `items`. After `SELECT a + 1 AS b, a AS c`, the fact
    /// `a + 1 > 5` holds both as `b > 5` and as `c + 1 > 5`.
    fn constraints_through(&self, items: &[NamedExpr]) -> Vec<Expr> {
        let below = self.input().constraints();
        let mut renamed_columns = items.to_vec();
        renamed_columns.retain(|item| item.expr.as_column().is_some());
        let mut facts = Vec::new();
        for definitions in [items, &renamed_columns] {
            for fact in &below {
                push_condition(&mut facts, in_terms_of(fact, definitions));
            }
        }
        facts
    }

    /// A side's facts survive unless the side is padded. The condition is a fact if every row that
    /// comes out has met it.
    fn join_constraints(&self, join: &Join) -> Vec<Expr> {
        let mut facts = Vec::new();
        for side in Side::BOTH {
            if !join.kind.pads(side) {
                facts.extend(self.side(side).constraints());
            }
        }
        if join.kind.is_inner() || join.kind == JoinKind::LeftSemi {
            facts.extend(join.conjuncts());
        }
        with_consequences(&facts)
    }

    /// The facts that hold for every input.
    fn union_constraints(&self) -> Vec<Expr> {
        let facts_of = |input: &Plan| -> Vec<Expr> {
            let to_union = renaming(&input.output, &self.output);
            input
                .constraints()
                .iter()
                .map(|fact| fact.inline(&to_union))
                .collect()
        };
        let mut shared = facts_of(self.input());
        for input in &self.inputs[1..] {
            let facts = facts_of(input);
            shared.retain(|fact| fact.is_among(&facts));
        }
        shared
    }
}

/// The `given` facts and what follows from them, each once. Facts with a subquery that is to become
/// a join are left out, since each copy of one would need that join again.
pub fn with_consequences(given: &[Expr]) -> Vec<Expr> {
    let mut given = given.to_vec();
    given.retain(|fact| !fact.has_part_that_needs_join());

    let mut derived = given.clone();
    if given.len() <= FACTS_MAX {
        for fact in &given {
            derived.extend(facts_by_substitution(fact, &given));
        }
    }
    let not_null: Vec<Expr> = derived
        .iter()
        .flat_map(Expr::columns_proved_not_null)
        .map(|column| Expr::predicate(ExprOp::IsNotNull, vec![column.expr()]))
        .collect();

    let mut facts = Vec::new();
    for fact in derived.into_iter().chain(not_null) {
        push_condition(&mut facts, fact);
    }
    facts
}

/// If `equality` is `a = b`, the other `facts` with `b` for `a`, and then with `a` for `b`.
fn facts_by_substitution(equality: &Expr, facts: &[Expr]) -> Vec<Expr> {
    let (ExprOp::Compare(Comparison::Equal), [a, b]) = (&equality.op, equality.args.as_slice())
    else {
        return Vec::new();
    };
    let mut derived = Vec::new();
    for substitution in [substitution(a, b), substitution(b, a)].iter().flatten() {
        for fact in facts {
            let is_the_equality = equality.is_among(std::slice::from_ref(fact));
            if fact.op != ExprOp::IsNotNull && !is_the_equality {
                // Nobody wrote the new fact, so it has no place in the SQL.
                derived.push(Expr {
                    span: None,
                    ..fact.inline(std::slice::from_ref(substitution))
                });
            }
        }
    }
    derived
}

/// Lets `to` stand for `from`, if `from` is a column and `to` is a column or the cast of one.
fn substitution(from: &Expr, to: &Expr) -> Option<NamedExpr> {
    let column = from.as_column()?;
    let uncast = match to.op {
        ExprOp::Cast(_) => &to.args[0],
        _ => to,
    };
    // Equal doubles can still be told apart, as 0.0 and -0.0 can.
    let is_safe = uncast.as_column().is_some() && !column.data_type.is_floating();
    is_safe.then(|| define(column, to.clone()))
}

impl Comparison {
    /// The comparison that says the same with its operands swapped.
    pub fn mirrored(self) -> Comparison {
        match self {
            Comparison::Less => Comparison::Greater,
            Comparison::LessOrEqual => Comparison::GreaterOrEqual,
            Comparison::Greater => Comparison::Less,
            Comparison::GreaterOrEqual => Comparison::LessOrEqual,
            Comparison::Equal | Comparison::NullSafeEqual => self,
        }
    }
}

impl Expr {
    /// The columns that cannot be NULL in a row for which this condition is TRUE.
    pub(super) fn columns_proved_not_null(&self) -> Vec<Attribute> {
        match self.op {
            ExprOp::And => self
                .args
                .iter()
                .flat_map(Expr::columns_proved_not_null)
                .collect(),
            ExprOp::IsNotNull => null_intolerant_columns(&self.args[0]),
            _ => null_intolerant_columns(self),
        }
    }

    /// Reads `column < 5`, and also `5 > column`, as that column, `<` and 5.
    pub(super) fn as_test_of_column(&self) -> Option<(&Attribute, Comparison, &Value)> {
        let (ExprOp::Compare(comparison), [left, right]) = (&self.op, self.args.as_slice()) else {
            return None;
        };
        match left.as_column() {
            Some(column) => Some((column, *comparison, right.as_literal()?)),
            None => Some((
                right.as_column()?,
                comparison.mirrored(),
                left.as_literal()?,
            )),
        }
    }

    /// Whether this condition is one of `facts`, where `a < b` counts as `b > a`.
    pub(super) fn is_among(&self, facts: &[Expr]) -> bool {
        facts.iter().any(|fact| match (&self.op, &fact.op) {
            (ExprOp::Compare(own), ExprOp::Compare(other)) if self.args[0] != fact.args[0] => {
                *own == other.mirrored() && self.args.iter().eq(fact.args.iter().rev())
            }
            _ => self == fact,
        })
    }
}

/// The columns in which a NULL makes the whole of `expr` NULL.
fn null_intolerant_columns(expr: &Expr) -> Vec<Attribute> {
    match &expr.op {
        ExprOp::Column(column) => vec![column.clone()],
        ExprOp::Function(function) if FUNCTIONS_WITHOUT_INFERENCE.contains(&function.name) => {
            Vec::new()
        }
        _ if expr.is_null_intolerant() => {
            expr.args.iter().flat_map(null_intolerant_columns).collect()
        }
        _ => Vec::new(),
    }
}
