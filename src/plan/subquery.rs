//! Subqueries in expressions, and the columns that they read from the query around them.
//!
//! An expression holds only a subquery's id, and its plan is kept in a list beside the query. A
//! *correlated* subquery reads columns of the outer row, which Catalyst calls `OuterReference`s.
//! Here they are the subquery's parameters, and the expression passes them as its last arguments:
//!
//! ```text
//! c.name IN (SELECT buyer FROM orders WHERE city = c.city)        subquery#0(c.name, c.city)
//! ```
//!
//! So a rule sees everything that the subquery needs of a row, and can move it like any other
//! expression without looking inside.

use std::rc::Rc;

use super::exprs::{define, push_unique};
use super::{Node, Plan};
use crate::expr::{Attribute, Expr, ExprOp, NamedExpr, SubqueryId, SubqueryKind};

/// The plan behind an [`ExprOp::Subquery`], like that of Catalyst's `SubqueryExpression`.
#[derive(Clone)]
pub struct Subquery {
    pub plan: Rc<Plan>,
    /// The outer columns that the plan reads.
    pub parameters: Vec<Attribute>,
    /// Which of the plan's columns is its value. It is 0 except for merged subqueries, which share
    /// one plan, and have consecutive ids in the order of their columns.
    pub column: usize,
}

impl Subquery {
    /// The id under which this subquery's plan runs, given its `own` id.
    pub fn first_id(&self, own: SubqueryId) -> SubqueryId {
        SubqueryId(own.0 - self.column as u32)
    }

    /// The values before IN, among the arguments of this subquery's expression.
    pub(super) fn tested_values<'e>(&self, args: &'e [Expr]) -> &'e [Expr] {
        &args[..args.len() - self.parameters.len()]
    }

    /// The plan, with the expression's arguments in the place of its parameters.
    pub(super) fn bind(&self, args: &[Expr]) -> Rc<Plan> {
        let given = &args[self.tested_values(args).len()..];
        let bindings: Vec<NamedExpr> = self
            .parameters
            .iter()
            .zip(given)
            .map(|(parameter, value)| define(parameter, value.clone()))
            .collect();
        self.plan.with_all_exprs(&mut |expr| expr.inline(&bindings))
    }
}

impl Expr {
    /// Whether this is a subquery that has to become a join. Every subquery has to, except for a
    /// scalar that is the same for all rows.
    pub fn needs_join(&self) -> bool {
        match self.op {
            ExprOp::Subquery(_, SubqueryKind::Value) => !self.args.is_empty(),
            ExprOp::Subquery(..) => true,
            _ => false,
        }
    }

    pub fn has_part_that_needs_join(&self) -> bool {
        self.nodes().any(Expr::needs_join)
    }
}

impl Plan {
    /// The outer columns of this plan, each once: those that it reads and nothing in it produces.
    pub fn free_columns(&self) -> Vec<Attribute> {
        // The right side of a lateral join reads the left side, which is no outer reference.
        let lateral: Vec<&Attribute> = self
            .nodes()
            .filter(|plan| matches!(&plan.node, Node::Join(join) if join.is_lateral))
            .flat_map(|join| &join.left().output)
            .collect();
        let mut free = Vec::new();
        for column in self.nodes().flat_map(Plan::own_free_columns) {
            if !lateral.contains(&&column) {
                push_unique(&mut free, column);
            }
        }
        free
    }

    /// The columns that this node itself reads and its inputs do not have.
    pub(super) fn own_free_columns(&self) -> Vec<Attribute> {
        let mut available = self.input_columns();
        let mut read: Vec<Attribute> = self
            .node
            .exprs()
            .iter()
            .flat_map(Expr::columns)
            .cloned()
            .collect();
        if let Node::Aggregate(aggregate) = &self.node {
            available.extend(aggregate.call_columns());
            read.extend_from_slice(&aggregate.keys);
        }
        read.retain(|column| !available.contains(column));
        read
    }
}
