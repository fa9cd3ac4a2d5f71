//! Writes expressions for a sentence: as briefly as possible, but so that different things never
//! read the same.
//!
//! A sentence usually leaves out tables and the casts that the analyzer added. That would make
//! `k = k` of a join's condition, and `x = 5` of both `CAST(x AS BIGINT) = 5` and its simpler form.
//! So columns that share a name get their tables, as in `b.k = a.k`, or else the ids that plans
//! show, as in `k#3 = k#1`. Two expressions that differ only in their casts show those.

use crate::data::Dialect;
use crate::expr::{Attribute, Expr, Naming};
use crate::plan::{Node, Plan, Script};

pub(super) struct Quoter<'a> {
    dialect: Dialect,
    /// The plans as they were analyzed, which still have the aliases of their tables.
    plans: Vec<&'a Plan>,
}

impl<'a> Quoter<'a> {
    /// A quoter that knows of no table.
    pub fn new(dialect: Dialect) -> Quoter<'a> {
        Quoter {
            dialect,
            plans: Vec::new(),
        }
    }

    pub fn of(script: &'a Script) -> Quoter<'a> {
        let mut plans = vec![&*script.analyzed];
        plans.extend(script.subqueries.iter().map(|subquery| &*subquery.plan));
        Quoter {
            dialect: script.dialect,
            plans,
        }
    }

    pub fn expr(&self, expr: &Expr) -> String {
        let among: Vec<&Attribute> = expr.columns().collect();
        Naming::plain(self.dialect).bare(&self.qualified(expr, &among))
    }

    /// Writes two forms of one expression, so that the reader sees how they differ.
    pub fn contrast(&self, before: &Expr, after: &Expr) -> (String, String) {
        let among: Vec<&Attribute> = before.columns().chain(after.columns()).collect();
        let before = self.qualified(before, &among);
        let after = self.qualified(after, &among);
        let mut naming = Naming::plain(self.dialect);
        if naming.bare(&before) == naming.bare(&after) {
            naming = Naming::plain_with_casts(self.dialect);
        }
        (naming.bare(&before), naming.bare(&after))
    }

    pub fn columns(&self, columns: &[Attribute]) -> Vec<String> {
        let among: Vec<&Attribute> = columns.iter().collect();
        columns
            .iter()
            .map(|column| self.name(column, &among))
            .collect()
    }

    /// `expr`, with each column renamed so that it differs from all others `among` these.
    fn qualified(&self, expr: &Expr, among: &[&Attribute]) -> Expr {
        expr.rewrite(&mut |part| {
            let column = part.as_column()?;
            let renamed = Attribute {
                name: self.name(column, among).into(),
                ..column.clone()
            };
            Some(renamed.expr())
        })
    }

    fn name(&self, column: &Attribute, among: &[&Attribute]) -> String {
        let namesakes: Vec<&Attribute> = among
            .iter()
            .copied()
            .filter(|other| other.name == column.name && *other != column)
            .collect();
        if namesakes.is_empty() {
            return column.name.to_string();
        }
        let is_apart = |table: &&str| {
            namesakes
                .iter()
                .all(|other| self.tables_of(other).all(|theirs| theirs != *table))
        };
        match self.tables_of(column).find(is_apart) {
            Some(table) => format!("{table}.{}", column.name),
            None => Naming::in_plans(self.dialect).column(column),
        }
    }

    /// The names and aliases of the tables that have `column`, from the outermost inwards.
    fn tables_of(&self, column: &Attribute) -> impl Iterator<Item = &str> {
        let nodes = self.plans.iter().flat_map(|plan| plan.nodes());
        nodes.filter_map(move |plan| match &plan.node {
            Node::Alias(name) if plan.output.contains(column) => Some(&**name),
            _ => None,
        })
    }
}
