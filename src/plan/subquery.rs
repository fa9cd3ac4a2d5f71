//! Subqueries that expressions stand on, and the columns that they read from the query around them.

use std::rc::Rc;

use super::{Node, Plan};
use crate::expr::{Attribute, Expr, ExprOp, Named, SubqueryId, SubqueryKind};

#[derive(Clone)]
pub struct Subquery {
    pub plan: Rc<Plan>,
    /// The outer columns that it reads, as it names them. Its expression's last arguments give
    /// their values, so rules can move that expression like any other.
    pub parameters: Vec<Attribute>,
    /// Which of the plan's columns is its value. Merged subqueries share a plan, and have ids in
    /// that order.
    pub column: usize,
}

impl Subquery {
    /// The id under which the plan of the subquery `own` runs.
    pub fn first_id(&self, own: SubqueryId) -> SubqueryId {
        SubqueryId(own.0 - self.column as u32)
    }
    /// The values before IN, and the plan with `args` in place of its parameters.
    pub fn applied_to<'e>(&self, args: &'e [Expr]) -> (&'e [Expr], Rc<Plan>) {
        let (values, given) = args.split_at(args.len() - self.parameters.len());
        let bind = |(expr, column): (&Expr, &Attribute)| Named {
            expr: expr.clone(),
            column: column.clone(),
        };
        let bound: Vec<Named> = given.iter().zip(&self.parameters).map(bind).collect();
        (
            values,
            self.plan.with_all_exprs(&mut |expr| expr.inline(&bound)),
        )
    }
}

impl Expr {
    /// Whether it is a subquery that has to become a join: any but a single value that is the same
    /// for all rows.
    pub fn needs_join(&self) -> bool {
        matches!(self.op, ExprOp::Subquery(_, kind) if kind != SubqueryKind::Value || !self.args.is_empty())
    }

    pub fn has_part_that_needs_join(&self) -> bool {
        self.nodes().any(Expr::needs_join)
    }
}

impl Plan {
    /// The columns that the plan reads and nothing in it produces, each once.
    pub fn free_columns(&self) -> Vec<Attribute> {
        let is_lateral = |plan: &&Plan| matches!(&plan.node, Node::Join(join) if join.is_lateral);
        let bound: Vec<&Attribute> = self
            .nodes()
            .filter(is_lateral)
            .flat_map(|join| &join.input().output)
            .collect();
        let mut free: Vec<Attribute> = Vec::new();
        for column in self.nodes().flat_map(Plan::own_free_columns) {
            free.extend((!free.contains(&column) && !bound.contains(&&column)).then_some(column));
        }
        free
    }

    /// Those that this node itself reads.
    pub fn own_free_columns(&self) -> Vec<Attribute> {
        let mut known: Vec<Attribute> = self
            .inputs
            .iter()
            .flat_map(|input| input.output.clone())
            .collect();
        let mut read: Vec<Attribute> = self
            .node
            .exprs()
            .iter()
            .flat_map(Expr::columns)
            .cloned()
            .collect();
        if let Node::Aggregate(aggregate) = &self.node {
            known.extend(aggregate.calls.iter().map(|named| named.column.clone()));
            read.extend(aggregate.keys.clone());
        }
        read.retain(|column| !known.contains(column));
        read
    }
}
