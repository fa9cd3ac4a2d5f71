//! ORDER BY, SORT BY and DISTRIBUTE BY: the clauses that only move rows.

use std::rc::Rc;

use super::Analyzer;
use super::expression::ExpressionContext;
use super::scope::NameScope;
use super::select::by_position;
use crate::base::error::{Class, Result};
use crate::data::Direction;
use crate::expr::{Expr, Named};
use crate::plan::{Node, Plan, Repartition, RepartitionKind, SortKey};
use crate::sql::ast::{self, ExprKind, Query};

#[derive(Clone, Copy, Default)]
pub struct Arrangement<'a> {
    distribute_by: &'a [ast::ParsedExpr],
    order_by: &'a [(ast::ParsedExpr, Direction)],
    sorts_locally: bool,
}

impl Arrangement<'_> {
    pub fn of(query: &Query) -> Arrangement<'_> {
        Arrangement {
            distribute_by: &query.distribute_by,
            order_by: &query.order_by,
            sorts_locally: query.sorts_locally,
        }
    }

    /// `keys` are those that [`Analyzer::arrangement_keys`] gave.
    pub fn apply(self, mut plan: Rc<Plan>, mut keys: Vec<SortKey>) -> Rc<Plan> {
        let spread: Vec<Expr> = keys
            .drain(..self.distribute_by.len())
            .map(|key| key.expr)
            .collect();
        if !spread.is_empty() {
            plan = plan.then(Node::Repartition(Repartition {
                kind: RepartitionKind::Hash,
                keys: spread,
                partitions: None,
            }));
        }
        match self.order_by.first() {
            Some((first, _)) if self.sorts_locally => {
                plan.then(Node::LocalSort(keys)).at(first.span)
            }
            Some((first, _)) => plan.then(Node::Sort(keys)).at(first.span),
            None => plan,
        }
    }
}

impl<'a> Analyzer<'a> {
    /// The keys to distribute by, then those to sort by.
    pub(super) fn arrangement_keys(
        &mut self,
        arrangement: Arrangement<'a>,
        items: &[Named],
        is_distinct: bool,
        place: &mut ExpressionContext<'_, 'a>,
    ) -> Result<Vec<SortKey>> {
        let mut keys = Vec::new();
        for syntax in arrangement.distribute_by {
            keys.push(SortKey {
                expr: self.expr(syntax, place)?,
                direction: Direction::ASCENDING,
            });
        }
        // After DISTINCT, the columns that were not selected are gone.
        let input = if is_distinct {
            &NameScope::default()
        } else {
            place.scope
        };
        let sorts_by_all = match arrangement.order_by {
            [(only, _)] => !arrangement.sorts_locally && self.is_keyword_all(only, items, input),
            _ => false,
        };
        for (syntax, direction) in arrangement.order_by {
            let exprs = match by_position(syntax, items, Class::OrderByPosOutOfRange) {
                _ if sorts_by_all => items.iter().map(|item| item.expr.clone()).collect(),
                Some(item) => vec![item?],
                None => vec![self.expr(syntax, place)?],
            };
            let key = |expr: Expr| SortKey {
                expr: Expr {
                    span: Some(syntax.span),
                    ..expr
                },
                direction: *direction,
            };
            keys.extend(exprs.into_iter().map(key));
        }
        Ok(keys)
    }

    /// Whether the only key of ORDER BY or GROUP BY is Spark's keyword ALL. A column of that name
    /// comes first.
    pub(super) fn is_keyword_all(
        &self,
        key: &ast::ParsedExpr,
        items: &[Named],
        input: &NameScope,
    ) -> bool {
        let is_all = |name: &str| name.eq_ignore_ascii_case("all");
        let mut columns = items
            .iter()
            .map(|item| &item.column)
            .chain(input.star(self.dialect, None));
        self.dialect.is_spark()
            && matches!(&key.kind, ExprKind::Column { table: None, name } if is_all(&name.text))
            && !columns.any(|column| is_all(&column.name))
    }
}
